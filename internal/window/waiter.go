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

// serve gives places to the front of a line, for as long as there are any.
func (w *Window) serve(line *list.List) {
	for line.Len() > 0 {
		waiter := first(line)
		isKindsLine := line != &w.line
		if isKindsLine && !w.hasEarnedPlace(waiter.record) {
			return // the shared places go in order of arrival
		}
		place, ok := w.take(waiter.record)
		if !ok {
			return
		}
		waiter.Place = place
		w.dequeue(waiter)
	}
}

func (w *Window) dequeue(waiter *Waiter) {
	w.line.Remove(waiter.forShared)
	waiter.record.line.Remove(waiter.forEarned)
	waiter.forShared = nil
	close(waiter.Ready)
}

func first(line *list.List) *Waiter { return line.Front().Value.(*Waiter) }
