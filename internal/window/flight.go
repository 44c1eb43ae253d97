package window

import (
	"slices"
	"time"
)

// A Flight is the places of calls that go to the server together. Its zero value is empty.
// It must not be copied.
type Flight struct {
	holdings []holding
	inline   [1]holding    // holds the first, so that Add touches less memory
	left     time.Duration // when it was sent
	calm     bool          // few calls were in flight then, and none that may be slow
}

// A holding is a Flight's places for one kind.
type holding struct {
	record         *record
	earned, shared int
	answeredBefore int64 // record.answered when the Flight was sent
}

// Add puts p into the Flight.
func (f *Flight) Add(p Place) {
	h := f.holdingOf(p.record)
	if p.earned {
		h.earned++
	} else {
		h.shared++
	}
}

func (f *Flight) holdingOf(r *record) *holding {
	for i := range f.holdings {
		if f.holdings[i].record == r {
			return &f.holdings[i]
		}
	}
	if f.holdings == nil {
		f.holdings = f.inline[:0]
	}
	f.holdings = append(f.holdings, holding{record: r})
	return &f.holdings[len(f.holdings)-1]
}

// SentAt returns the time of its last Depart.
func (f *Flight) SentAt() time.Duration { return f.left }

// IsHarmless reports whether all of its calls are Quick and ReadOnly.
func (f *Flight) IsHarmless() bool {
	return !slices.ContainsFunc(f.holdings, func(h holding) bool { return !h.record.isHarmless() })
}

// Depart records that f is being sent.
func (w *Window) Depart(f *Flight, now time.Duration) {
	f.left = now
	f.calm = w.varying == 0 && w.inFlight <= w.size
	for i := range f.holdings {
		h := &f.holdings[i]
		h.answeredBefore = h.record.answered
	}
}

// An Arrival is how a Flight has ended.
type Arrival struct {
	At time.Duration
	// Answered says that the server has run every call.
	Answered bool
	// ReadTimeout is how long the calls were allowed to take. 0 or less is no limit.
	ReadTimeout time.Duration
	// SetUp is how long their connection took to make, which is at least a round trip.
	SetUp time.Duration
}

// Learn adjusts the places of f's kinds to the time that f has taken since Depart.
func (w *Window) Learn(f *Flight, a Arrival) {
	took := max(a.At-f.left, 1)
	if a.Answered {
		w.noteRoundTrip(took, a.SetUp, f.calm)
	}
	for _, h := range f.holdings {
		r := h.record
		if a.Answered {
			r.answered += int64(h.earned + h.shared)
			r.answeredAt = a.At
		}
		s := sample{calls: r.answered - h.answeredBefore, took: took, target: w.target(r.kind, a.ReadTimeout)}
		switch {
		case took > s.target:
			r.shrink(s, w.size)
		case a.Answered:
			r.grow(s, a.At)
		}
	}
}

// Release frees f's places, gives them to those who wait, and leaves f empty.
func (w *Window) Release(f *Flight) {
	for _, h := range f.holdings {
		w.free(h)
	}
	w.serveShared()
	w.serveCapped()
	for _, h := range f.holdings {
		w.serveEarned(h.record)
	}
	clear(f.holdings)
	f.holdings = f.holdings[:0]
}

func (w *Window) free(h holding) {
	calls := h.earned + h.shared
	h.record.earned -= h.earned
	h.record.inFlight -= calls
	w.shared -= h.shared
	w.inFlight -= calls
	if !h.record.kind.Quick {
		w.varying -= calls
	}
	if h.record.kind.IsAtStake() {
		w.staked -= h.earned
	}
	if !h.record.isHarmless() {
		w.risky -= calls
	}
}
