package batch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/pool"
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
	mu    sync.Mutex // guards the fields below
	timer *time.Timer
	conn  *pool.Conn
	due   []*Call // not yet answered
	told  bool    // their callers have been told to watch their contexts
}

func (n *nudger) start(conn *pool.Conn, due []*Call, told bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.conn = conn
	n.due = due
	n.told = told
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
	n.conn = nil
	n.due = nil
}

// pass forgets the first call, which has its replies. That must happen before the
// call is finished, since its caller may then use it again.
func (n *nudger) pass() {
	n.mu.Lock()
	n.due = n.due[1:]
	n.mu.Unlock()
}

// nudge runs when the timer fires.
func (n *nudger) nudge() {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case len(n.due) == 0:
		return
	case !n.told:
		n.told = true
		for _, c := range n.due {
			c.wake <- stalled
		}
	case !slices.ContainsFunc(n.due, isAwaited):
		n.conn.Close(errDeserted)
		return
	}
	n.timer.Reset(desertedCheck)
}

// isAwaited reports whether c's caller is still there.
func isAwaited(c *Call) bool { return c.state.Load() != abandoned }
