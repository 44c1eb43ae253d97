package batch

import (
	"math"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

// A patience gives a Batcher's overdue replies more time. When a server stalls, or quick calls
// turn slow, it has more of them than a pool would have sent. A pool's last caller would get a
// ReadTimeout for each round before its own, within the pool's timeout, so these calls do too.
type patience struct {
	batcher *Batcher
	backlog *backlog
	rounds  func() int // that are in flight now; traffic.mu is held
}

// Overtime implements pool.Patience. d is 0 for a call that has no place in the window.
func (p *patience) Overtime(d departure, granted time.Duration) time.Duration {
	b := p.batcher
	t := b.traffic
	t.mu.Lock()
	rounds := p.rounds()
	if d > 0 {
		rounds = max(rounds, p.backlog.mostSince(d))
	}
	heard := p.backlog.heard
	t.mu.Unlock()

	timeout := b.cfg.ReadTimeout
	began := t.now() - granted - timeout
	// If the server has answered a call that was sent well after this wait began, it is the
	// connection that has failed.
	isOvertaken := heard > began+timeout/2
	hasHadItsRounds := int(granted/timeout) >= rounds-1
	if isOvertaken || hasHadItsRounds {
		return 0
	}
	if limit := b.pool.Timeout(); limit > 0 {
		return min(timeout, limit-granted)
	}
	return timeout
}

// expect starts the timeout of the next reply on cn.
func (b *Batcher) expect(cn *pool.Conn, d departure, mayPause bool) {
	if mayPause {
		cn.ExpectWith(b.cfg.ReadTimeout, &b.withWrites, d)
	} else {
		cn.ExpectWith(b.cfg.ReadTimeout, &b.withReads, d)
	}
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
