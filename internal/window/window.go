// Package window bounds the work that one server has in hand. It knows calls by their kind,
// and how long each kind has lately taken. It knows no connection, and reads no clock.
//
// A server answers only once it has run all that it has read, so every call in flight waits
// for all the others. Any call may take one of a few shared places, as many as a pool has
// connections. Beyond those, a kind of call has only the places that it has earned by being
// answered quickly. So the server has the work that a pool would give it, and a little more.
package window

import (
	"container/list"
	"maps"
	"time"
)

// spareKinds is how many kinds a Window may remember beyond twice those that are in use.
const spareKinds = 1024

// A Kind is the calls that are expected to take the server equally long. Those of the zero
// Kind never earn places.
type Kind struct {
	ID uint64
	// Quick says that the server's work depends only on the size of the request and its reply.
	Quick bool
	// ReadOnly says that a lost reply leaves nothing in doubt.
	ReadOnly bool
}

// IsAtStake reports whether a burst of this kind can prove slow, and then leave writes in doubt.
func (k Kind) IsAtStake() bool { return !k.Quick && !k.ReadOnly }

// A Window hands out places. It is not safe for concurrent use. Its methods take the time
// as the distance from any fixed moment.
type Window struct {
	size     int // of shared places
	shared   int // of those, the ones that are taken
	inFlight int // calls that have a place
	varying  int // of those, the ones that are not Quick
	risky    int // and the ones that are not harmless

	maxStaked int       // earned places that the kinds which are at stake may have, all together
	staked    int       // of those, the ones that are taken
	capped    []*record // that have asked for a turn under the cap, in order

	line    list.List // of *Waiter, in order of arrival
	records map[Kind]*record
	recent  [32]*record // by Kind.ID; spares most calls a search of records
	sweepAt int         // the number of records at which the idle ones are forgotten

	baseline time.Duration // what a round trip takes with nothing slow in it
}

// New returns a Window with size shared places. The kinds that are at stake get at most maxStaked
// more between them, however quick they have been.
func New(size, maxStaked int) Window {
	return Window{size: size, maxStaked: maxStaked, records: map[Kind]*record{}, sweepAt: spareKinds, baseline: unknown}
}

// MaxStaked returns what New was given. It may be called at any time.
func (w *Window) MaxStaked() int { return w.maxStaked }

// InFlight returns the number of calls that have a place.
func (w *Window) InFlight() int { return w.inFlight }

// Baseline returns what a round trip takes with nothing slow in it, or less than 0 before the first.
func (w *Window) Baseline() time.Duration { return w.baseline }

// SlowRounds returns in how many rounds a pool would have sent the calls in flight that are
// not Quick.
func (w *Window) SlowRounds() int { return w.rounds(w.varying) }

// RiskyRounds is SlowRounds for those and the writes.
func (w *Window) RiskyRounds() int { return w.rounds(w.risky) }

func (w *Window) rounds(calls int) int { return (calls + w.size - 1) / w.size }

// A Place is one call's room in a Window.
type Place struct {
	// Brief says that the call is expected to take the server little time: it is Quick, or
	// others of its kind have been answered in time.
	Brief bool

	earned bool // it is not one of the shared places
	record *record
}

// Admit gives a call a place, if there is one. It calls now only if it needs the time.
func (w *Window) Admit(kind Kind, now func() time.Duration) (p Place, ok bool) {
	r := w.recordOf(kind)
	if r.inFlight == 0 {
		r.lapse(now)
	}
	return w.take(r)
}

// take prefers an earned place, which leaves the shared ones to calls that have no other.
func (w *Window) take(r *record) (p Place, ok bool) {
	p = Place{Brief: r.kind.Quick || r.earned < r.limit, earned: w.hasEarnedPlace(r), record: r}
	switch {
	case p.earned && r.kind.IsAtStake():
		r.earned++
		w.staked++
	case p.earned:
		r.earned++
	case w.shared < w.size:
		w.shared++
	default:
		return Place{}, false
	}
	r.inFlight++
	w.inFlight++
	if !r.kind.Quick {
		w.varying++
	}
	if !r.isHarmless() {
		w.risky++
	}
	return p, true
}

func (w *Window) hasEarnedPlace(r *record) bool {
	isCapped := r.kind.IsAtStake() && w.staked >= w.maxStaked
	return r.earned < r.limit && !isCapped
}

func (w *Window) recordOf(kind Kind) *record {
	recent := &w.recent[kind.ID%uint64(len(w.recent))]
	if *recent != nil && (*recent).kind == kind {
		return *recent
	}
	r := w.records[kind]
	if r == nil {
		w.sweep()
		r = &record{kind: kind}
		w.records[kind] = r
	}
	*recent = r
	return r
}

// sweep bounds the records of a program that makes ever new kinds, such as scripts.
func (w *Window) sweep() {
	if len(w.records) < w.sweepAt {
		return
	}
	maps.DeleteFunc(w.records, func(_ Kind, r *record) bool { return r.inFlight == 0 && r.line.Len() == 0 })
	clear(w.recent[:])
	w.sweepAt = 2*len(w.records) + spareKinds
}
