package window

import (
	"container/list"
	"time"
)

const (
	// varyingWork is how long the calls of one kind may keep the server beyond what a pool's
	// would. It is far more than is needed to keep the server from running dry.
	varyingWork = 20 * time.Millisecond
	// quickWork is the same for Quick kinds. What delays those is seldom their own work, but
	// a pause of this process, the network or the server, which fewer calls would not cure.
	quickWork = 200 * time.Millisecond
	// roundTrips is how many of the baseline a call may take on top of that.
	roundTrips = 2
	// timeoutShare keeps the work in flight to a quarter of ReadTimeout.
	timeoutShare = 4

	// growth is how many places a kind earns for each call that was answered in time.
	growth = 2
	// decay divides the places that a kind has not needed lately.
	decay = 2
	// memory is how long a kind keeps places that it does not use. A sudden burst says
	// nothing of its cost or of the server's health, so it starts as it would on a pool.
	memory = time.Second
	// maxPlaces bounds what one kind can earn.
	maxPlaces = 1 << 14

	// unknown is the baseline before the first reply.
	unknown = -1
	// baselineInertia is how many slower round trips it takes to move the baseline most of the way.
	baselineInertia = 16
)

// A record is what a Window knows of one Kind.
type record struct {
	kind     Kind
	limit    int       // places that it has earned
	earned   int       // of those, the ones that are taken
	inFlight int       // calls with a place of either sort
	isCapped bool      // it is in Window.capped
	line     list.List // of *Waiter, in order of arrival

	answered   int64         // calls, ever
	answeredAt time.Duration // the last of them
	neededAt   time.Duration // when limit was last set
}

// A sample says that the server answered so many calls of a kind while one Flight was out.
type sample struct {
	calls        int64
	took, target time.Duration
}

// fit returns how many calls the server would answer within the target.
func (s sample) fit() int {
	return int(min(float64(s.calls)*float64(s.target)/float64(s.took), maxPlaces))
}

// isHarmless reports whether a burst of this kind can neither prove slow nor leave writes in
// doubt. Such a kind need not grow by steps, and keeps its places while it is idle.
func (r *record) isHarmless() bool { return r.kind.Quick && r.kind.ReadOnly }

// grow learns from a Flight that was answered in time.
func (r *record) grow(s sample, now time.Duration) {
	if r.kind == (Kind{}) {
		return
	}
	places := s.fit()
	if r.isHarmless() {
		r.limit = max(r.limit, places)
		return
	}
	places = min(places, growth*int(s.calls))
	isUnused := now-r.neededAt > memory
	if places >= r.limit || isUnused {
		r.limit = max(places, r.limit/decay)
		r.neededAt = now
	}
}

// shrink learns from a Flight that was late. The shared places count towards what fits.
func (r *record) shrink(s sample, sharedPlaces int) {
	r.limit = min(r.limit, max(s.fit()-sharedPlaces, 0))
}

// lapse takes the places of a kind that has been idle.
func (r *record) lapse(now func() time.Duration) {
	if r.limit > 0 && !r.isHarmless() && now()-r.answeredAt > memory {
		r.limit = 0
	}
}

// target returns how long a Flight with calls of this kind should take at most.
func (w *Window) target(kind Kind, readTimeout time.Duration) time.Duration {
	work := varyingWork
	if kind.Quick {
		work = quickWork
	}
	target := work + roundTrips*max(w.baseline, 0)
	if readTimeout > 0 {
		return min(target, readTimeout/timeoutShare)
	}
	return target
}

// noteRoundTrip keeps the baseline, so that distance is not taken for work. Any round trip can
// lower it. Only a calm one can raise it, or a heavy load would come to excuse itself.
func (w *Window) noteRoundTrip(took, setUp time.Duration, calm bool) {
	switch {
	case w.baseline == unknown:
		w.baseline = min(took, setUp)
	case took < w.baseline:
		w.baseline = took
	case calm:
		w.baseline += (took - w.baseline) / baselineInertia
	}
}
