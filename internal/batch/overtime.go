package batch

import (
	"math"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/window"
)

// longestRound keeps the sum of many ReadTimeouts from overflowing.
const longestRound = time.Hour

// A backlog is the calls in flight that an overdue reply may be waiting for. When a server stalls,
// or quick calls turn slow, it has more of them than a pool would have sent. A pool's last caller
// would get a ReadTimeout for each round before its own, so the backlog gets as long.
type backlog struct {
	until time.Duration // when that time is up
	heard time.Duration // when the latest call that has been answered was sent
}

// depart records that f is being sent. traffic.mu is held.
func (b *Batcher) depart(f *window.Flight) {
	t := b.traffic
	now := t.now()
	t.window.Depart(f, now)
	b.extend(&t.beforeReads, t.window.SlowRounds(), now)
	b.extend(&t.beforeWrites, t.window.RiskyRounds(), now)
}

// extend gives l the time of so many rounds from now, as far as the pool's timeout allows.
func (b *Batcher) extend(l *backlog, rounds int, now time.Duration) {
	if rounds <= 1 {
		return
	}
	round := min(b.cfg.ReadTimeout, longestRound)
	inLine := time.Duration(rounds-1) * round
	if limit := b.pool.Timeout(); limit > 0 {
		inLine = min(inLine, limit)
	}
	l.until = max(l.until, now+inLine+round)
}

// settle updates the backlogs once a flight has landed. t.mu is held.
func (t *traffic) settle(sentAt time.Duration, isAnswered, isWrite bool) {
	if isAnswered {
		t.beforeReads.heard = max(t.beforeReads.heard, sentAt)
	}
	// A server that has paused writes goes on answering reads.
	if isAnswered && isWrite {
		t.beforeWrites.heard = max(t.beforeWrites.heard, sentAt)
	}
	if t.window.SlowRounds() == 0 {
		t.beforeReads.until = 0
	}
	if t.window.RiskyRounds() == 0 {
		t.beforeWrites.until = 0
	}
}

// A patience lets a Batcher's overdue replies wait out a backlog.
type patience struct {
	batcher *Batcher
	backlog *backlog
}

// Overtime implements pool.Patience.
func (p *patience) Overtime(granted time.Duration) time.Duration {
	b := p.batcher
	b.traffic.mu.Lock()
	l := *p.backlog
	b.traffic.mu.Unlock()

	now := b.traffic.now()
	// If the server has answered a call that was sent well after this one, it is the
	// connection that has failed.
	isOvertaken := now-l.heard < b.cfg.ReadTimeout/2
	if isOvertaken {
		return 0
	}
	more := min(b.cfg.ReadTimeout, l.until-now)
	if limit := b.pool.Timeout(); limit > 0 {
		return min(more, limit-granted)
	}
	return more
}

// expect starts the timeout of the next reply on cn.
func (b *Batcher) expect(cn *pool.Conn, mayPause bool) {
	if mayPause {
		cn.ExpectWith(b.cfg.ReadTimeout, &b.withWrites)
	} else {
		cn.ExpectWith(b.cfg.ReadTimeout, &b.withReads)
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
