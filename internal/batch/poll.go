package batch

import (
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

// pollFor is how long a lone caller looks for its reply before it sleeps. That is about what
// it costs to put a thread to sleep and wake it, so a server that answers sooner is heard
// sooner at little more expense.
const pollFor = 50 * time.Microsecond

// maxSkips is how many calls sleep for each that polls, where polling does not pay.
const maxSkips = 1 << 10

// polling keeps all of a process's clients to one processor's worth of it.
var polling atomic.Bool

// A backoff makes polling rare while it fails. Only the goroutine that has set polling uses it.
type backoff struct {
	skips int // calls that are not to poll before the next that does
	step  int // what skips becomes after the next failure
}

// poll waits a moment for a reply on cn without sleeping, if that has worked lately.
func (t *traffic) poll(cn *pool.Conn) {
	if *pollUS == 0 || !polling.CompareAndSwap(false, true) {
		return
	}
	defer polling.Store(false)
	p := &t.polls
	switch {
	case p.skips > 0:
		p.skips--
	case cn.Poll(time.Duration(*pollUS) * time.Microsecond):
		p.step /= 2
	default:
		p.skips = p.step
		p.step = min(2*p.step+1, maxSkips)
	}
}
