package batch

import (
	"slices"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

// holdUp is how long reads wait behind a large reply before they go elsewhere.
const holdUp = 10 * time.Millisecond

// A batch is the calls that share one round trip.
type batch struct {
	calls   []*Call
	bytes   int  // of their requests
	probe   bool // one of them has Probe set
	stalled bool // it has had to wait for a connection

	batcher *Batcher
	conn    *pool.Conn
	wire    []byte  // the requests of due
	due     []*Call // the calls that were sent, in that order
	next    int     // due[next] gets the next reply
	replied int     // replies that due[next] has had

	answered []*Call // have all their replies, and stay claimed until wake
	nudger   *nudger
	nudging  bool // nudger has been started
}

var batches = sync.Pool{New: func() any { return &batch{nudger: new(nudger)} }}

// release empties g and keeps it, with its memory, for a later batch.
func (g *batch) release() {
	clear(g.calls)
	clear(g.due)
	*g = batch{calls: g.calls[:0], due: g.due[:0], wire: g.wire[:0], answered: g.answered, nudger: g.nudger}
	batches.Put(g)
}

// dismiss fails the calls that have waited since before the given time, and
// forgets those whose callers have left.
func (g *batch) dismiss(before time.Time, err error) {
	g.calls = slices.DeleteFunc(g.calls, func(c *Call) bool {
		if c.since.After(before) {
			return c.state.Load() == abandoned
		}
		if c.state.CompareAndSwap(queued, claimed) {
			c.Waited = time.Since(c.since)
			c.finish(err)
		}
		return true
	})
}

// run sends the batch and reads its replies. leader is the call of the goroutine
// that it runs in, if it runs in a caller's.
func (g *batch) run(leader *Call) {
	// Concurrent calls may go in any order. Writes go first, because they cannot
	// be sent again if a large reply holds them up.
	g.gather(false)
	g.gather(true)
	if len(g.due) > 0 {
		g.batcher.count(len(g.due))
	}
	g.nudging = g.batcher.cfg.Interruptible
	if g.nudging {
		g.nudger.start(g.conn, g.due, g.stalled)
	}
	if err := g.conn.Send(g.wire, g.batcher.cfg.WriteTimeout); err != nil {
		g.end(err)
		return
	}
	g.read(leader != nil)
}

// gather adds either the reads or the writes to what is sent. It leaves out the
// calls whose callers have left.
func (g *batch) gather(readOnly bool) {
	for _, c := range g.calls {
		if c.ReadOnly != readOnly {
			continue
		}
		if !c.state.CompareAndSwap(queued, claimed) {
			continue
		}
		if g.stalled {
			c.Waited = time.Since(c.since)
		}
		c.offset = len(g.wire)
		c.state.Store(sent)
		g.wire = append(g.wire, c.Request...)
		g.due = append(g.due, c)
	}
}

// read hands out the replies. Each is buffered whole before its call is claimed,
// so a caller that wants to leave never waits on the network.
func (g *batch) read(inCaller bool) {
	cn := g.conn
	for g.next < len(g.due) {
		cn.Expect(g.batcher.cfg.ReadTimeout)
		framed := cn.Reader.Ready(largeReply)
		if !framed {
			g.wake() // those who have their replies need not wait for the network
			_, framed = cn.Reader.Frame(largeReply)
		}
		var err error
		switch {
		case framed:
			err = g.deliver(false)
		case cn.Reader.Err() != nil:
			err = cn.Reader.Err()
		case inCaller:
			// The reply is large, and must not keep the leader.
			go g.read(false)
			return
		default:
			err = g.deliverLarge()
		}
		if err != nil {
			g.end(err)
			return
		}
	}
	g.end(nil)
}

// deliver gives the next reply to its call, or to nobody if the caller has left.
func (g *batch) deliver(large bool) error {
	c := g.due[g.next]
	last := g.replied+1 == c.Replies
	var into Receiver
	if c.state.CompareAndSwap(sent, claimed) {
		into = c.Receiver
	}
	if err := receive(g.conn, into); err != nil {
		if into != nil {
			c.state.Store(sent)
		}
		return err
	}
	g.replied++
	if last {
		g.next++
		g.replied = 0
		if g.nudging {
			g.nudger.pass()
		}
	}
	if into == nil {
		return nil
	}
	c.Received++
	c.Sent = true
	if large {
		c.large = true
	}
	if !last {
		c.state.Store(sent)
		return nil
	}
	if g.next == len(g.due) {
		g.putConn() // first, so that the caller's next call finds it
	}
	g.answered = append(g.answered, c)
	return nil
}

// wake finishes the calls that have their replies. They are woken together, so
// that the next batch knows to wait for them.
func (g *batch) wake() {
	if len(g.answered) == 0 {
		return
	}
	g.batcher.waking.Add(int32(len(g.answered)))
	for _, c := range g.answered {
		c.woken = true
		c.finish(nil)
	}
	clear(g.answered)
	g.answered = g.answered[:0]
}

// deliverLarge is deliver for a reply that may take long. Meanwhile the reads
// behind it are let go.
func (g *batch) deliverLarge() error {
	behind := g.due[g.next+1:]
	evicted := make(chan struct{})
	timer := time.AfterFunc(holdUp, func() {
		evict(behind)
		close(evicted)
	})
	defer func() {
		fired := !timer.Stop()
		if fired {
			<-evicted
		}
	}()
	r := g.conn.Reader
	callerMayLeave := g.batcher.cfg.Interruptible && g.due[g.next].state.Load() == sent
	if callerMayLeave {
		// It could not leave a claimed call, so the whole reply is buffered first.
		if _, framed := r.Frame(0); !framed {
			return r.Err()
		}
	}
	return g.deliver(true)
}

// evict sends the reads among calls out of their batch. Their replies are discarded.
func evict(calls []*Call) {
	for _, c := range calls {
		if !c.ReadOnly {
			continue
		}
		if c.state.CompareAndSwap(sent, claimed) {
			c.err = errEvicted
			c.state.Store(abandoned)
			c.wake <- done
		}
	}
}

// putConn gives the connection back, and returns how many bytes may have been sent on it.
func (g *batch) putConn() (written int) {
	written = g.conn.Sent()
	g.batcher.pool.Put(g.conn)
	g.conn = nil
	return written
}

// end returns the connection, and fails the calls that have replies due.
func (g *batch) end(err error) {
	g.wake()
	if g.nudging {
		g.nudger.stop()
	}
	if g.conn != nil {
		if err != nil {
			g.conn.Close(err)
		}
		written := g.putConn()
		for i, c := range g.due[g.next:] {
			if c.state.CompareAndSwap(sent, claimed) {
				wasBeingRead := i == 0
				c.Sent = written > c.offset
				c.Garbled = wasBeingRead && isGarbled(err)
				c.finish(err)
			}
		}
	}
	g.release()
}
