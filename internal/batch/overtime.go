package batch

import (
	"math"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

// The two ways in which a Batcher is a pool.Patience. A server that has paused writes goes on
// answering reads, so those say nothing of whether a write's connection is dead.
type (
	patienceWithReads  Batcher
	patienceWithWrites Batcher
)

// Overtime lets a read wait out the slow calls that are ahead of it.
func (p *patienceWithReads) Overtime(granted time.Duration) time.Duration {
	t := p.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	return (*Batcher)(p).overtime(granted, t.window.SlowRounds(), t.heard.anything)
}

// Overtime lets a write wait out a stall too, since it cannot be sent again.
func (p *patienceWithWrites) Overtime(granted time.Duration) time.Duration {
	t := p.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	return (*Batcher)(p).overtime(granted, t.window.RiskyRounds(), t.heard.write)
}

// expect starts the timeout of the next reply on cn.
func (b *Batcher) expect(cn *pool.Conn, mayPause bool) {
	if mayPause {
		cn.ExpectWith(b.cfg.ReadTimeout, (*patienceWithWrites)(b))
	} else {
		cn.ExpectWith(b.cfg.ReadTimeout, (*patienceWithReads)(b))
	}
}

// overtime returns how much longer an overdue reply may take. When a server stalls, or quick
// calls turn slow, it has more of them than a pool would have sent. A pool's last caller would
// get a ReadTimeout for each round before its own, within the pool's timeout, so these calls do
// too. But if the server answers others like them, it is their connection that has failed.
func (b *Batcher) overtime(granted time.Duration, rounds int, lastHeard time.Duration) time.Duration {
	timeout := b.cfg.ReadTimeout
	answersOthers := b.traffic.now()-lastHeard < timeout/2
	hasHadItsRounds := int(granted/timeout) >= rounds-1
	if answersOthers || hasHadItsRounds {
		return 0
	}
	if limit := b.pool.Timeout(); limit > 0 {
		return min(timeout, limit-granted)
	}
	return timeout
}

// coveredByOvertime returns how many calls beyond a pool's can be in flight, such that they are
// all answered in time whenever the pool's would have been.
func coveredByOvertime(p *pool.ConnPool, readTimeout time.Duration) int {
	isUnlimited := readTimeout <= 0 || p.Timeout() <= 0
	if isUnlimited {
		return math.MaxInt32
	}
	extraRounds := float64(p.Timeout()) / float64(readTimeout)
	return int(min(extraRounds*float64(p.Size()), math.MaxInt32))
}
