package window

import (
	"container/list"
	"time"
)

// A Waiter is a call that is in line for a place.
type Waiter struct {
	// Ready is closed once Place or Err is set.
	Ready chan struct{}
	Place Place
	Err   error

	since  time.Duration
	record *record
	// It stands in two lines: the Window's for a shared place, and its kind's for an earned one.
	forShared, forEarned *list.Element
}

// Enqueue puts a call in line that Admit has just refused.
func (w *Window) Enqueue(kind Kind, now time.Duration) *Waiter {
	waiter := &Waiter{Ready: make(chan struct{}), since: now, record: w.recordOf(kind)}
	waiter.forShared = w.line.PushBack(waiter)
	waiter.forEarned = waiter.record.line.PushBack(waiter)
	w.noteCapped(waiter.record)
	return waiter
}

// Fail ends a wait with err, unless it has ended.
func (w *Window) Fail(waiter *Waiter, err error) {
	if waiter.forShared == nil {
		return
	}
	waiter.Err = err
	w.dequeue(waiter)
}

// FailAll ends the waits that began no later than before.
func (w *Window) FailAll(before time.Duration, err error) {
	for w.line.Len() > 0 && first(&w.line).since <= before {
		w.Fail(first(&w.line), err)
	}
}

// serveShared gives places of either sort in order of arrival, until a waiter can have none.
func (w *Window) serveShared() {
	for w.line.Len() > 0 {
		if !w.grant(first(&w.line)) {
			return
		}
	}
}

// serveEarned gives a kind's waiters the places that it has earned.
func (w *Window) serveEarned(r *record) {
	for r.line.Len() > 0 && w.hasEarnedPlace(r) {
		w.grant(first(&r.line))
	}
	w.noteCapped(r)
}

// serveCapped shares the room under the cap among the kinds that wait for it, a place at a time.
func (w *Window) serveCapped() {
	for len(w.capped) > 0 && w.staked < w.maxStaked {
		r := w.capped[0]
		w.capped = w.capped[1:]
		r.isCapped = false
		if r.line.Len() > 0 && w.hasEarnedPlace(r) {
			w.grant(first(&r.line))
		}
		w.noteCapped(r)
	}
}

// noteCapped gives r a turn under the cap, if it has waiters and has earned places for them.
func (w *Window) noteCapped(r *record) {
	wantsTurn := r.kind.IsAtStake() && r.line.Len() > 0 && r.earned < r.limit
	if wantsTurn && !r.isCapped {
		r.isCapped = true
		w.capped = append(w.capped, r)
	}
}

// grant ends a wait with a place, and reports false if there is none.
func (w *Window) grant(waiter *Waiter) bool {
	place, ok := w.take(waiter.record)
	if ok {
		waiter.Place = place
		w.dequeue(waiter)
	}
	return ok
}

func (w *Window) dequeue(waiter *Waiter) {
	w.line.Remove(waiter.forShared)
	waiter.record.line.Remove(waiter.forEarned)
	waiter.forShared = nil
	close(waiter.Ready)
}

func first(line *list.List) *Waiter { return line.Front().Value.(*Waiter) }
