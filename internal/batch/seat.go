package batch

import (
	"context"

	"github.com/redwing-go/redis/internal/window"
)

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
	switch {
	case s.state == evicted:
		return errEvicted
	case s.state == answered:
		c.Sent = true
	case len(s.replies) == 0:
		return c.err // g may still be looking for a connection
	}
	if err := c.Decode(g.conn, s.replies); err != nil {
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
