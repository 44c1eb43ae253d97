package batch

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A Receiver decodes the replies to a Call. In a shared batch it runs in another
// caller's goroutine, so there it must neither block nor panic.
type Receiver interface {
	// Receive reads the next reply from cn.Reader, between its Begin and Finish.
	Receive(cn *pool.Conn)
}

// A Call is one caller's request: one or more commands that stay together.
type Call struct {
	Request  []byte
	Replies  int
	Receiver Receiver
	ReadOnly bool // it is harmless to send twice
	Probe    bool // it must not meet a connection that is known to be dead

	Sent     bool          // some of it may have reached the server
	Garbled  bool          // the error is about a reply to it, and not to another call
	Received int           // replies that were read whole
	Waited   time.Duration // for a connection

	state  atomic.Uint32
	wake   chan signal
	err    error
	woken  bool      // it counts in Batcher.waking
	offset int       // of Request in its batch
	since  time.Time // when it began to wait for a connection
	large  bool      // a reply was too large to share a batch
}

// The states of a Call in a batch. Whoever moves it to claimed owns its results
// and its Receiver until they move it on.
const (
	queued    = iota // not sent
	sent             // replies are due
	claimed          // the batch is writing to it; never for long if its caller may leave
	finished         // the caller is woken, and the batch has let go
	abandoned        // the caller is gone, and the batch may still read Request and Replies
)

// A signal is what a waiting caller is woken with.
type signal uint8

const (
	stalled signal = iota // the batch has to wait for a connection, or is slow
	proceed               // its leader has lingered for long enough
	done
)

// errEvicted sends a read out of a batch that is held up, to go on its own.
var errEvicted = errors.New("batch: evicted")

// Reset readies c for another request, and reports whether that is possible.
// It is not if a batch still refers to c.
func (c *Call) Reset() bool {
	if c.state.Load() == abandoned {
		return false
	}
	*c = Call{Request: c.Request[:0], Receiver: c.Receiver, wake: c.wake}
	return true
}

func isGarbled(err error) bool { return err != nil && errors.As(err, new(proto.ProtocolError)) }

// finish wakes the caller of a claimed call.
func (c *Call) finish(err error) {
	c.err = err
	c.state.Store(finished)
	c.wake <- done
}

// await waits for the call's result. Watching the context costs more than the
// rest of a call, so it is only done when that could end the wait: once the
// batch has stalled or, if interruptible, proves slow.
func (c *Call) await(ctx context.Context, watch, interruptible bool) error {
	for {
		var s signal
		if watch {
			select {
			case s = <-c.wake:
			case <-ctx.Done():
				if c.abandon(interruptible) {
					return ctx.Err()
				}
				watch = false // it is too late to leave, so only the result can end the wait
				continue
			}
		} else {
			s = <-c.wake
		}
		if s == done {
			return c.err
		}
		watch = true // the batch has stalled, or is slow
	}
}

// abandon gives up the call's place, and reports false if it is too late for that.
func (c *Call) abandon(evenIfSent bool) bool {
	for {
		state := c.state.Load()
		if state == claimed && evenIfSent {
			runtime.Gosched() // the batch is about to move it on
			continue
		}
		mayLeave := state == queued || (state == sent && evenIfSent)
		if !mayLeave {
			return false
		}
		if c.state.CompareAndSwap(state, abandoned) {
			c.Sent = state == sent
			return true
		}
	}
}
