package batch

import "time"

// A backlog remembers what an overdue reply may have been waiting behind.
type backlog struct {
	// peaks are in the order of their departures. One that a later one equals is dropped, so
	// their rounds fall, and there are no more of them than the first has rounds.
	peaks []peak
	heard time.Duration // when the latest call that has been answered was sent
}

// A peak is the calls in flight at one departure, as the rounds in which a pool would have sent them.
type peak struct {
	departure uint64 // its number
	rounds    int
}

// note records the rounds in flight at the latest departure.
func (l *backlog) note(d uint64, rounds int) {
	for len(l.peaks) > 0 && l.peaks[len(l.peaks)-1].rounds <= rounds {
		l.peaks = l.peaks[:len(l.peaks)-1]
	}
	l.peaks = append(l.peaks, peak{d, rounds})
}

// mostSince returns the most rounds that were in flight at d, or at a later departure.
func (l *backlog) mostSince(d uint64) int {
	for _, p := range l.peaks {
		if p.departure >= d {
			return p.rounds
		}
	}
	return 0
}

// hear records that a call which was sent at the given time has been answered.
func (l *backlog) hear(sentAt time.Duration) { l.heard = max(l.heard, sentAt) }
