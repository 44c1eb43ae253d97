package batch

import (
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

const (
	// pollFor is how long a lone caller looks for its reply before it sleeps. That is about what
	// it costs to put a thread to sleep and wake it, so a server that answers sooner is heard
	// sooner at little more expense.
	pollFor = 50 * time.Microsecond
	// loneStreak is how many calls in a row must have been alone before one polls. Where others
	// come and go, polling takes a processor that they could use.
	loneStreak = 64
)

// polling keeps all of a process's clients to one processor's worth of it.
var polling atomic.Bool

// poll waits a moment for a reply on cn without sleeping.
func (t *traffic) poll(cn *pool.Conn) {
	if !polling.CompareAndSwap(false, true) {
		return
	}
	hasArrived := cn.Poll(pollFor)
	polling.Store(false)

	t.mu.Lock()
	defer t.mu.Unlock()
	if hasArrived {
		t.polls.succeeded()
	} else {
		t.polls.failed()
	}
}
