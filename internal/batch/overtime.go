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

// Overtime implements pool.Patience.
func (p *patience) Overtime(sent pool.Departure) time.Duration {
	b := p.batcher
	t := b.traffic
	t.mu.Lock()
	roundsLeft := p.rounds()
	mostRounds := roundsLeft
	isFromWindow := sent.Number > 0
	if isFromWindow {
		mostRounds = max(roundsLeft, p.backlog.mostSince(sent.Number))
	}
	heard := p.backlog.heard
	restBegan := max(t.landedAt, sent.At)
	t.mu.Unlock()

	timeout := b.cfg.ReadTimeout
	now := t.now()
	silentSince := sent.At
	if sent.HasReplies {
		silentSince = now - timeout
	}
	// If the server has answered a call that was sent well after that, it is the connection
	// that has failed.
	isOvertaken := heard-silentSince > timeout/2
	if isOvertaken {
		return 0
	}
	forAll := b.timeFor(mostRounds) - (now - sent.At)
	forTheRest := b.timeFor(roundsLeft) - (now - restBegan)
	return min(timeout, forAll, forTheRest)
}

// timeFor returns how long the last caller of so many rounds would be given on a pool. It is for
// a ReadTimeout that has passed, which is too short to overflow.
func (b *Batcher) timeFor(rounds int) time.Duration {
	inLine := time.Duration(rounds-1) * b.cfg.ReadTimeout
	if limit := b.pool.Timeout(); limit > 0 {
		inLine = min(inLine, limit)
	}
	return inLine + b.cfg.ReadTimeout
}

// expect starts the timeout of the next reply on cn.
func (b *Batcher) expect(cn *pool.Conn, sent pool.Departure, mayPause bool) {
	if mayPause {
		cn.ExpectWith(b.cfg.ReadTimeout, &b.withWrites, sent)
	} else {
		cn.ExpectWith(b.cfg.ReadTimeout, &b.withReads, sent)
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
