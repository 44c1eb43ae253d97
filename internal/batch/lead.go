package batch

import (
	"context"
	"errors"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

// lead closes g and runs it. A goroutine does that if the leader has to stay free to leave.
// It is called with traffic.mu held, and unlocks it.
func (g *batch) lead(ctx context.Context) {
	b := g.batcher
	b.traffic.linger(g)
	g.sealLocked()
	b.traffic.mu.Unlock()
	g.conn = b.pool.TryGet(g.probe)
	switch {
	case g.conn == nil:
		g.stall()
		go g.connect(context.WithoutCancel(ctx))
	case b.cfg.Interruptible:
		go g.run(false)
	default:
		g.run(true)
	}
}

// seal stops g from growing.
func (g *batch) seal() {
	t := g.batcher.traffic
	t.mu.Lock()
	g.sealLocked()
	t.mu.Unlock()
}

// sealLocked is seal for one who holds traffic.mu.
func (g *batch) sealLocked() {
	if *g.slot == g {
		*g.slot = nil
	}
}

// stall opens g again while it waits for a connection, and has its callers
// watch their contexts.
func (g *batch) stall() {
	t := g.batcher.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range g.seats {
		if s := &g.seats[i]; s.state == waiting {
			s.call.beginWait()
		}
	}
	g.stalled = true
	g.alert()
	if *g.slot == nil {
		*g.slot = g
	}
}

// connect waits for a connection and runs g on it. Each call waits as long as it would
// have on its own: those that came later outlast the first timeout.
func (g *batch) connect(ctx context.Context) {
	b := g.batcher
	for {
		began := time.Now()
		since, isAwaited := g.oldestWait()
		if !isAwaited {
			g.abort()
			return
		}
		cn, err := b.getConn(ctx, b.pool.Timeout()-began.Sub(since))
		g.seal()
		switch {
		case err == nil:
			g.conn = cn
			g.run(false)
			return
		case errors.Is(err, pool.ErrTimeout):
			g.dismiss(time.Now().Add(-b.pool.Timeout()), err)
		default:
			g.dismiss(began, err) // an error is for the calls that were waiting when the try began
		}
	}
}

// oldestWait returns since when the longest of g's calls has waited. If none is waiting any
// more, it seals g.
func (g *batch) oldestWait() (since time.Time, ok bool) {
	t := g.batcher.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range g.seats {
		s := &g.seats[i]
		if s.state == waiting && (!ok || s.call.since.Before(since)) {
			since = s.call.since
			ok = true
		}
	}
	if !ok {
		g.sealLocked()
	}
	return since, ok
}

// dismiss fails the calls that have waited since before the given time.
func (g *batch) dismiss(before time.Time, err error) {
	t := g.batcher.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	for i := range g.seats {
		s := &g.seats[i]
		if s.state == waiting && !s.call.since.After(before) {
			g.thinned = true
			s.call.endWait()
			s.call.err = err
			s.finish(failed)
		}
	}
}

// abort ends a batch that has no call left to send.
func (g *batch) abort() {
	t := g.batcher.traffic
	t.mu.Lock()
	t.window.Release(&g.flight)
	t.beginWaking(g)
	t.mu.Unlock()
	g.letGo()
}
