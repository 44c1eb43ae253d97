package batch

import (
	"runtime"
	"slices"
	"time"
)

// A leader that lingers for longer than a timeSlice, and a fairWait for each call that it has
// gathered, was kept by work that had no call to add.
const (
	timeSlice = 10 * time.Millisecond // for which Go lets a goroutine compute before it runs another
	fairWait  = 100 * time.Microsecond
)

const (
	// farAway is a round trip that is longer than the work on a large batch.
	farAway = 500 * time.Microsecond
	// ampleBatch is a number of calls beyond which sharing saves little more.
	ampleBatch = 128
)

// linger makes g's leader wait a moment, so that more calls can join. Callers that an earlier
// batch has just woken often call again, so it waits until they have all run, or g is worth
// sending. It does not wait for those that are woken later. If there is nobody to wait for, it
// yields the processor once.
//
// In a process that is busy computing, either would send the leader to the back of a long queue.
// There it does neither, and calls share only while they wait for a connection.
//
// t.mu is held, except during the wait.
func (t *traffic) linger(g *batch) {
	if !t.lingers.isDue() {
		return
	}
	g.enough = t.worthSending()
	expectsMore := len(t.waking) > 0 && len(g.seats) < g.enough
	if expectsMore {
		g.lingering = true
		g.lastAwaited = t.ended
		t.lingerers = append(t.lingerers, g)
	}
	t.mu.Unlock()

	began := t.now()
	if expectsMore {
		<-g.proceed
	} else {
		runtime.Gosched()
	}
	took := t.now() - began

	t.mu.Lock()
	wasKept := took > timeSlice+time.Duration(len(g.seats))*fairWait
	switch {
	case wasKept:
		t.lingers.failed()
	case !expectsMore:
		t.lingers.succeeded() // only a yield shows that the queue is short
	}
}

// worthSending returns how many calls a batch should linger for. With half of all callers, the
// server works on one half while this process works on the other. Far away, both would mostly
// wait for the network, so a crowd goes in quarters. t.mu is held.
func (t *traffic) worthSending() int {
	callers := t.window.InFlight()
	for _, g := range t.waking {
		callers += int(g.holders.Load())
	}
	half := (callers + 1) / 2
	if t.window.Baseline() < farAway {
		return half
	}
	return min(half, max(callers/4, ampleBatch))
}

// rouse ends the lingering of g's leader. t.mu is held.
func (t *traffic) rouse(g *batch) {
	if !g.lingering {
		return
	}
	g.lingering = false
	g.proceed <- struct{}{}
	t.lingerers = without(t.lingerers, g)
}

// beginWaking records that g has ended. t.mu is held.
func (t *traffic) beginWaking(g *batch) {
	const runner = 1
	g.holders.Add(int32(len(g.seats)) + runner)
	if g.hadLarge {
		return // its callers may take too long over their replies to be waited for
	}
	t.ended++
	g.number = t.ended
	t.waking = append(t.waking, g)
}

// endWaking records that the callers of g have all run, and rouses the leaders that have
// nobody else to wait for.
func (t *traffic) endWaking(g *batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waking = without(t.waking, g)
	for len(t.lingerers) > 0 {
		oldest := t.lingerers[0]
		stillAwaits := len(t.waking) > 0 && t.waking[0].number <= oldest.lastAwaited
		if stillAwaits {
			return
		}
		t.rouse(oldest)
	}
}

func without(list []*batch, g *batch) []*batch {
	return slices.DeleteFunc(list, func(other *batch) bool { return other == g })
}
