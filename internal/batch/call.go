package batch

import (
	"errors"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/window"
)

// A Receiver decodes the replies to a Call. For a large reply in a shared batch it runs in
// another goroutine than the caller's, so there it must neither block nor panic.
type Receiver interface {
	// Receive reads the next reply from r, between its Begin and Finish. The reply came
	// over cn, which somebody else may be using by now.
	Receive(cn *pool.Conn, r *proto.Reader)
}

// A Call is one caller's request: one or more commands that stay together.
type Call struct {
	Request  []byte
	Replies  int
	Receiver Receiver
	Kind     window.Kind // if it is ReadOnly, the call is harmless to send twice
	MayPause bool        // a server that has paused writes would hold it back
	SetsWait bool        // its Receiver decides how long to wait for each reply
	Alone    bool        // it may not share a connection
	Probe    bool        // it must not meet a connection that is known to be dead

	Sent     bool          // some of it may have reached the server; of an evicted read, its second time
	Garbled  bool          // the error is about a reply to it, and not to another call
	Received int           // replies that were read whole
	Waited   time.Duration // for a place in the window, and for a connection

	departure pool.Departure // unless it is in a batch; without a number if it has no place
	err       error          // why its batch could not answer it
	large     bool           // a reply was too large to share a batch
	polls     bool           // it may look for its reply without sleeping

	// A call that shares a batch seldom touches these, and Reset leaves them alone.
	since  time.Time     // when it would have begun to wait, had it waited all in one piece
	flight window.Flight // its place, if it is in no batch
}

// Reset readies c for another request.
func (c *Call) Reset() {
	c.Request = c.Request[:0]
	c.Replies = 0
	c.Kind = window.Kind{}
	c.MayPause = false
	c.SetsWait = false
	c.Alone = false
	c.Probe = false
	c.Sent = false
	c.Garbled = false
	c.Received = 0
	c.Waited = 0
	c.departure = pool.Departure{}
	c.err = nil
	c.large = false
	c.polls = false
}

// beginWait and endWait add the time between them to Waited.
func (c *Call) beginWait() { c.since = time.Now().Add(-c.Waited) }
func (c *Call) endWait()   { c.Waited = time.Since(c.since) }

// receive decodes one reply. After an error r is unusable.
func (c *Call) receive(cn *pool.Conn, r *proto.Reader) error {
	r.Begin()
	c.Receiver.Receive(cn, r)
	if err := r.Finish(); err != nil {
		return err
	}
	c.Received++
	return nil
}

// readers are for replies that are in memory. One in each Call would have left the processor's
// cache while its caller slept.
var readers = sync.Pool{New: func() any { return new(proto.Reader) }}

// Decode has the Receiver read replies that have come over cn, and are in memory.
func (c *Call) Decode(cn *pool.Conn, replies []byte) (err error) {
	r := readers.Get().(*proto.Reader)
	r.Load(replies)
	for err == nil && r.Buffered() > 0 {
		err = c.receive(cn, r)
	}
	readers.Put(r)
	return err
}

func isGarbled(err error) bool { return err != nil && errors.As(err, new(proto.ProtocolError)) }
