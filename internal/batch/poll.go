package batch

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

const (
	// sleepCost is about what it takes to put a thread to sleep and wake it. A round trip polls
	// for that long, and as long again for each of its calls, up to maxPoll. So a server that is
	// very near is heard sooner, for about the CPU time that a pool would spend on sleeping.
	sleepCost = 25 * time.Microsecond
	maxPoll   = 125 * time.Microsecond
	// lostCore is the length of a poll that has shown other programs to want the core.
	lostCore = time.Millisecond
	// maxPollers is how many goroutines of a process may poll at once. A busy client mostly
	// has two batches in flight.
	maxPollers = 2
)

var pollers atomic.Int32

// poll waits a moment for the first reply to so many calls, without sleeping.
func (t *traffic) poll(cn *pool.Conn, calls int) {
	isCrowded := pollers.Add(1) > maxPollers
	defer pollers.Add(-1)
	// A sole processor that polls does not notice any other connection.
	if isCrowded || runtime.GOMAXPROCS(0) == 1 {
		return
	}
	began := t.now()
	hasArrived := cn.Poll(min(time.Duration(1+calls)*sleepCost, maxPoll))
	hasPaid := hasArrived && t.now()-began < lostCore

	t.mu.Lock()
	defer t.mu.Unlock()
	if hasPaid {
		t.polls.succeeded()
	} else {
		t.polls.failed()
	}
}
