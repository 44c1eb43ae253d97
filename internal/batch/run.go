package batch

import (
	"errors"
	"time"

	"github.com/redwing-go/redis/internal/window"
)

// holdUp is how long reads wait behind a large reply before they go elsewhere.
const holdUp = 10 * time.Millisecond

// errEvicted sends a read out of a batch that is held up, to go on its own.
var errEvicted = errors.New("batch: evicted")

// run sends the batch and reads its replies. inCaller says that it runs in its leader's goroutine.
func (g *batch) run(inCaller bool) {
	b := g.batcher
	g.setUp = g.conn.SetUp
	calls := g.depart()
	if calls > 0 {
		b.traffic.count(calls)
	}
	if b.cfg.Interruptible {
		g.nudger.start(g)
	}
	if err := g.conn.Send(g.wire, b.cfg.WriteTimeout); err != nil {
		g.end(err)
		return
	}
	if g.polls {
		b.traffic.poll(g.conn, calls)
	}
	g.read(inCaller)
}

// depart decides which calls are sent, and returns how many they are.
func (g *batch) depart() (calls int) {
	t := g.batcher.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	g.sent = true
	g.polls = t.polls.isDue()
	g.departure = t.depart(&g.flight)
	if !g.stalled && !g.thinned {
		return len(g.seats)
	}

	unsorted := g.wire
	g.wire = g.wire[:0]
	for i := range g.seats {
		s := &g.seats[i]
		request := unsorted[:s.size]
		unsorted = unsorted[s.size:]
		if s.state != waiting {
			s.size = 0
			s.due = 0
			continue
		}
		if g.stalled {
			s.call.endWait()
		}
		g.wire = append(g.wire, request...)
		calls++
	}
	return calls
}

// read copies the replies to their seats. Each is buffered whole first, so a caller never
// waits on the network once it is woken.
func (g *batch) read(inCaller bool) {
	r := g.conn.Reader
	for g.advance() {
		size, framed := r.Ready(largeReply)
		if !framed {
			g.departure.HasReplies = len(g.replies) > 0
			g.batcher.expect(g.conn, g.departure, g.mayPause())
			g.wake() // those who have their replies need not wait for the network
			size, framed = r.Frame(largeReply)
		}
		var err error
		switch {
		case framed:
			g.keep(r.Take(size))
		case r.Err() != nil:
			err = r.Err()
		case inCaller:
			// The reply is large, and must not keep the leader.
			go g.read(false)
			return
		default:
			err = g.readLarge()
		}
		if err != nil {
			g.end(err)
			return
		}
	}
	g.end(nil)
}

// advance goes on to the first seat that has a reply due, and reports whether there is one.
func (g *batch) advance() bool {
	for g.next < len(g.seats) && g.seats[g.next].due == 0 {
		g.next++
	}
	return g.next < len(g.seats)
}

// keep adds a reply to those of the next seat.
func (g *batch) keep(reply []byte) {
	s := &g.seats[g.next]
	size := len(s.replies) + len(reply)
	if room := cap(g.replies) - len(g.replies); room < len(reply) {
		// The other seats keep the old buffer, which their callers may be reading.
		capacity := max(size, min(2*cap(g.replies), maxKeptReplies))
		if s.due > 1 {
			capacity = max(capacity, 2*size) // or each reply would copy those before it
		}
		g.replies = append(make([]byte, 0, capacity), s.replies...)
	}
	g.replies = append(g.replies, reply...)
	s.replies = g.replies[len(g.replies)-size:]
	s.due--
}

// wake wakes the callers that have all their replies.
func (g *batch) wake() {
	woken := int(g.finished.Load())
	if woken == g.next {
		return
	}
	t := g.batcher.traffic
	t.mu.Lock()
	g.answer()
	t.mu.Unlock()
	firstSleeper := max(woken, 1) // the leader is none
	for range g.next - firstSleeper {
		g.sleepers.Signal()
	}
}

// answer finishes the seats that have all their replies. traffic.mu is held.
func (g *batch) answer() {
	for i := int(g.finished.Load()); i < g.next; i++ {
		if s := &g.seats[i]; s.state == waiting {
			s.finish(answered)
		}
	}
	g.finished.Store(int32(g.next))
}

// end returns the connection, wakes the callers that are left, and fails those that have replies due.
func (g *batch) end(err error) {
	b := g.batcher
	if b.cfg.Interruptible {
		g.nudger.stop()
	}
	if err != nil {
		g.conn.Close(err)
	}
	written := g.conn.Sent()
	b.pool.Put(g.conn) // first, so that the callers' next calls find it
	arrival := b.arrival(g.setUp, err == nil && !g.thinned)

	t := b.traffic
	t.mu.Lock()
	g.land(arrival)
	t.beginWaking(g)
	g.answer()
	if err != nil {
		g.failRest(written, err)
	}
	t.mu.Unlock()
	g.sleepers.Broadcast()
	g.letGo()
}

// failRest fails the calls that have replies due. traffic.mu is held.
func (g *batch) failRest(written int, err error) {
	offset := 0
	for i := range g.seats {
		s := &g.seats[i]
		if s.state == waiting {
			wasBeingRead := i == g.next
			s.call.Sent = written > offset
			s.call.Garbled = wasBeingRead && isGarbled(err)
			s.call.err = err
			s.finish(failed)
		}
		offset += int(s.size)
	}
}

// land gives the batch's places back, unless it has done so. traffic.mu is held.
func (g *batch) land(arrival window.Arrival) {
	if !g.hadLarge {
		g.batcher.traffic.land(&g.flight, arrival, g.mayPause())
	}
}

// readLarge reads a reply that may take long. Meanwhile the reads behind it are let go.
func (g *batch) readLarge() error {
	b := g.batcher
	t := b.traffic
	s := &g.seats[g.next]
	arrival := b.arrival(g.setUp, false)
	t.mu.Lock()
	g.land(arrival) // the server has done its work
	g.hadLarge = true
	isAwaited := s.state == waiting
	if isAwaited {
		t.large.set(s.call.Request, true)
	}
	t.mu.Unlock()
	defer g.evictAfter(holdUp)()

	r := g.conn.Reader
	switch {
	case !isAwaited:
		r.Begin()
		if err := r.Finish(); err != nil {
			return err
		}
		s.replies = nil
		s.due--
		return nil
	case b.cfg.Interruptible:
		// The caller may leave at any moment, so the reply cannot go straight to it.
		size, framed := r.Frame(0)
		if !framed {
			return r.Err()
		}
		g.keep(r.Take(size))
		return nil
	}
	earlier := s.replies
	s.replies = nil
	if err := s.call.Decode(g.conn, earlier); err != nil {
		return err
	}
	if err := s.call.receive(g.conn, r); err != nil {
		return err
	}
	s.due--
	return nil
}

// evictAfter sends the reads behind the next seat out of the batch, unless stop is called
// within the delay. Their replies are discarded.
func (g *batch) evictAfter(delay time.Duration) (stop func()) {
	t := g.batcher.traffic
	behind := g.seats[g.next+1:]
	finished := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(finished)
		t.mu.Lock()
		defer t.mu.Unlock()
		for i := range behind {
			if s := &behind[i]; s.state == waiting && s.call.Kind.ReadOnly {
				s.finish(evicted)
			}
		}
		g.alert()
	})
	return func() {
		fired := !timer.Stop()
		if fired {
			<-finished
		}
	}
}
