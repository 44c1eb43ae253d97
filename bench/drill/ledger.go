package main

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A write appends an ID that no other has to a list. Applied twice, it shows twice.
type write struct{ list, id string }

// An outcome is the figures of one run, or of several.
type outcome struct {
	calls, failed int
	lost          int // writes that were acknowledged, and are nowhere
	doubled       int // writes that are there more than once
	stall         time.Duration
	causes        map[string]int // how many calls failed with each error
}

func (o *outcome) add(other outcome) {
	o.calls += other.calls
	o.failed += other.failed
	o.lost += other.lost
	o.doubled += other.doubled
	o.stall = max(o.stall, other.stall)
}

// String gives the figures, and the commonest errors.
func (o outcome) String() string {
	const mostShown = 5
	lines := []string{fmt.Sprintf("%d calls, %d failed, %d lost, %d doubled, longest stall %v",
		o.calls, o.failed, o.lost, o.doubled, o.stall.Round(time.Millisecond))}
	causes := slices.SortedFunc(maps.Keys(o.causes), func(a, b string) int { return o.causes[b] - o.causes[a] })
	for _, cause := range causes[:min(len(causes), mostShown)] {
		lines = append(lines, fmt.Sprintf("\t%d × %s", o.causes[cause], cause))
	}
	return strings.Join(lines, "\n")
}

// A ledger is what a service has been told by its client. It is safe for concurrent use.
type ledger struct {
	lastID atomic.Int64

	mu           sync.Mutex // guards the fields below
	seen         outcome
	acknowledged []write
	taken        []write // from the queues, by the workers
}

func newLedger() *ledger { return &ledger{seen: outcome{causes: map[string]int{}}} }

func (l *ledger) newWrite(list string) write {
	return write{list, strconv.FormatInt(l.lastID.Add(1), 10)}
}

// noteCall counts a call that has ended with err.
func (l *ledger) noteCall(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen.calls++
	if err != nil {
		l.seen.failed++
		l.seen.causes[err.Error()]++
	}
}

func (l *ledger) noteWait(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen.stall = max(l.seen.stall, d)
}

// noteWrite takes the result of a write. One that has failed may be there or not, but not twice.
func (l *ledger) noteWrite(w write, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.acknowledged = append(l.acknowledged, w)
	}
}

func (l *ledger) noteTaken(job write) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.taken = append(l.taken, job)
}

// audit compares the ledger with the writes that the servers have in the end.
func (l *ledger) audit(stored []write) outcome {
	l.mu.Lock()
	defer l.mu.Unlock()
	copies := map[write]int{}
	for _, w := range slices.Concat(stored, l.taken) {
		copies[w]++
	}
	result := l.seen
	for _, w := range l.acknowledged {
		if copies[w] == 0 {
			result.lost++
		}
	}
	for _, n := range copies {
		if n > 1 {
			result.doubled++
		}
	}
	return result
}
