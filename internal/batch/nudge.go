package batch

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// nudgeAfter is how long a batch may run before callers that could leave it start
	// to watch their contexts. Most batches end sooner, which spares them that cost.
	nudgeAfter = 5 * time.Millisecond
	// desertedCheck is how often, after that, the batch checks whether any caller is left.
	desertedCheck = 100 * time.Millisecond
)

var errDeserted = errors.New("batch: every caller has left")

// isUrgent reports whether ctx has a deadline that a nudge might come too late for.
func isUrgent(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && time.Until(deadline) < 2*nudgeAfter
}

// A nudger looks after a batch whose callers may leave. If it is slow, the nudger
// tells them to watch their contexts, and closes the connection once all have left,
// so that a silent server does not keep it from the pool.
type nudger struct {
	mu    sync.Mutex // guards the fields below, and is taken before traffic.mu
	timer *time.Timer
	batch *batch // nil unless it is running
}

func (n *nudger) start(g *batch) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.batch = g
	if n.timer == nil {
		n.timer = time.AfterFunc(nudgeAfter, n.nudge)
	} else {
		n.timer.Reset(nudgeAfter)
	}
}

func (n *nudger) stop() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.timer.Stop()
	n.batch = nil
}

// nudge runs when the timer fires.
func (n *nudger) nudge() {
	n.mu.Lock()
	defer n.mu.Unlock()
	g := n.batch
	if g == nil {
		return
	}
	t := g.batcher.traffic
	t.mu.Lock()
	isDeserted := g.watched && !g.isAwaited()
	g.alert()
	t.mu.Unlock()
	if isDeserted {
		g.conn.Close(errDeserted)
		return
	}
	n.timer.Reset(desertedCheck)
}

// isAwaited reports whether any caller is still waiting. traffic.mu is held.
func (g *batch) isAwaited() bool {
	for i := range g.seats {
		if g.seats[i].state == waiting {
			return true
		}
	}
	return false
}
