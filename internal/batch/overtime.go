package batch

import (
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

// The two ways in which a Batcher is a pool.Patience. A server that has paused writes goes on
// answering reads, so those say nothing of whether a write's connection is dead.
type (
	patienceWithReads  Batcher
	patienceWithWrites Batcher
)

func (p *patienceWithReads) Overtime(granted time.Duration) time.Duration {
	return (*Batcher)(p).overtime(granted, p.traffic.window.LastAnswer)
}

func (p *patienceWithWrites) Overtime(granted time.Duration) time.Duration {
	return (*Batcher)(p).overtime(granted, p.traffic.window.LastWrite)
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
func (b *Batcher) overtime(granted time.Duration, lastAnswer func() time.Duration) time.Duration {
	t := b.traffic
	timeout := b.cfg.ReadTimeout
	t.mu.Lock()
	rounds := t.window.Rounds()
	silence := t.now() - lastAnswer()
	t.mu.Unlock()

	answersOthers := silence < timeout/2
	hasHadItsRounds := int(granted/timeout) >= rounds-1
	if answersOthers || hasHadItsRounds {
		return 0
	}
	if limit := b.pool.Timeout(); limit > 0 {
		return min(timeout, limit-granted)
	}
	return timeout
}
