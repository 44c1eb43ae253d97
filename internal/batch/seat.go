package batch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/window"
)

// maxKeptReplies bounds the buffer that a recycled batch holds on to.
const maxKeptReplies = 256 << 10

// A batch is the calls that share one round trip. It has its own copy of their requests and
// replies, so that the goroutine which runs it need not touch its callers' memory, and they
// can decode their replies on as many processors as there are.
type batch struct {
	// Callers wait on sleepers, in the order of their seats, so one call wakes them all. One
	// that finds its seat unfinished then goes on to wait with its context.
	sleepers sync.Cond
	roster
	flight window.Flight // guarded like the roster

	batcher *Batcher
	slot    **batch // where batcher keeps it while it is open
	progress

	replies  []byte // where the seats' replies are copied to
	nudger   nudger
	finished atomic.Int32  // the seats before this one are not waiting
	proceed  chan struct{} // ends the leader's lingering

	// holders is how many of its callers and its runner still use the batch. They are only added
	// when it ends, so until then the number is 0 or less.
	_       cacheLine
	holders atomic.Int32
}

// A roster is the calls of a batch. traffic.mu guards it, and the state of each seat. Once the
// batch is sealed, no seat is added and wire belongs to its runner.
type roster struct {
	seats     []seat
	wire      []byte // the requests, in the order of the seats
	enough    int    // calls for its leader to stop lingering
	probe     bool   // one of the calls has Probe set
	lingering bool   // its leader waits for more calls
	watched   bool   // its callers have been told to watch their contexts
	stalled   bool   // it has had to wait for a connection
	thinned   bool   // one of the calls has left before it was sent
	sent      bool
}

// A seat is one call's part in a batch.
type seat struct {
	call    *Call         // only to be used while state is waiting
	wake    chan struct{} // nil unless its caller watches its context
	replies []byte        // that have come, as they were on the wire
	size    int32         // of its request, or 0 if that was not sent
	due     uint8         // replies that have yet to come
	state   seatState
}

type seatState uint8

const (
	waiting  seatState = iota
	answered           // its caller is woken, to decode seat.replies
	failed             // the same, and Call.err says why they are not all there
	evicted            // its caller is woken, to send it again
	left               // its caller is gone
)

var batches = sync.Pool{New: func() any {
	g := &batch{proceed: make(chan struct{}, 1)}
	g.sleepers.L = (*unlocker)(g)
	return g
}}

// An unlocker has sync.Cond.Wait release traffic.mu for good. A woken caller needs only its
// own seat, and all of a batch's callers would queue for the lock at once.
type unlocker batch

func (*unlocker) Lock()     {}
func (u *unlocker) Unlock() { u.batcher.traffic.mu.Unlock() }

func newBatch(b *Batcher, slot **batch) *batch {
	g := batches.Get().(*batch)
	g.batcher = b
	g.slot = slot
	return g
}

// add gives c the next seat. traffic.mu is held.
func (g *batch) add(c *Call, place window.Place) int {
	if c.Probe {
		g.probe = true
	}
	if g.stalled {
		c.beginWait()
	}
	g.flight.Add(place)
	g.wire = append(g.wire, c.Request...)
	g.seats = append(g.seats, seat{call: c, size: int32(len(c.Request)), due: uint8(c.Replies)})
	return len(g.seats) - 1
}

// hasFinished reports whether a seat is known to be no longer waiting. It needs no lock.
func (g *batch) hasFinished(seat int) bool { return seat < int(g.finished.Load()) }

// awaitOrLeave waits until the call is done, or gives up its seat and returns the error of ctx.
// Watching a context costs more than the rest of a call, so this is only used when that
// could end the wait: once the batch has stalled or, if interruptible, proves slow.
func (g *batch) awaitOrLeave(ctx context.Context, c *Call, seat int) error {
	t := g.batcher.traffic
	wake := make(chan struct{})
	t.mu.Lock()
	s := &g.seats[seat]
	s.wake = wake
	isWaiting := s.state == waiting
	t.mu.Unlock()
	if !isWaiting {
		return nil
	}
	select {
	case <-wake:
		return nil
	case <-ctx.Done():
	}
	if g.leave(c, seat) {
		g.letGo()
		return ctx.Err()
	}
	<-wake // it is too late to leave, so only the result can end the wait
	return nil
}

// leave gives up a seat, and reports false if it is too late for that.
func (g *batch) leave(c *Call, seat int) bool {
	b := g.batcher
	b.traffic.mu.Lock()
	defer b.traffic.mu.Unlock()
	s := &g.seats[seat]
	mayLeave := s.state == waiting && (!g.sent || b.cfg.Interruptible)
	if !mayLeave {
		return false
	}
	s.state = left
	c.Sent = g.sent
	if !g.sent {
		g.thinned = true
	}
	if g.stalled && !g.sent {
		c.endWait()
	}
	return true
}

// collect decodes the replies of a call that is done, and returns its error.
func (g *batch) collect(c *Call, seat int) error {
	defer g.letGo()
	s := &g.seats[seat]
	switch s.state {
	case evicted:
		return errEvicted
	case answered:
		c.Sent = true
	}
	if err := c.decode(g.conn, s.replies); err != nil {
		c.Garbled = isGarbled(err)
		return err
	}
	return c.err
}

// finish ends the wait of a seat, but wakes its caller only if that watches its context.
// traffic.mu is held.
func (s *seat) finish(state seatState) {
	s.state = state
	if s.wake != nil {
		close(s.wake)
	}
}

// alert has the callers watch their contexts from now on. traffic.mu is held.
func (g *batch) alert() {
	g.watched = true
	g.sleepers.Broadcast()
}

// letGo records that a caller, or the runner, is done with g. The last one recycles it.
func (g *batch) letGo() {
	if g.holders.Add(-1) == 0 {
		g.batcher.traffic.endWaking(g)
		g.recycle()
	}
}

// recycle empties g and keeps it, with its memory, for a later batch.
func (g *batch) recycle() {
	clear(g.seats)
	if cap(g.replies) > maxKeptReplies {
		g.replies = nil
	}
	g.roster = roster{seats: g.seats[:0], wire: g.wire[:0]}
	g.progress = progress{}
	g.replies = g.replies[:0]
	g.finished.Store(0)
	g.batcher = nil
	g.slot = nil
	batches.Put(g)
}

// progress is how far a batch's runner has got. Nobody else writes to it.
type progress struct {
	conn   *pool.Conn    // stays set after it has been given back
	setUp  time.Duration // of conn
	landed bool          // its places have been given back
	next   int           // the seat that the next reply is for
}
