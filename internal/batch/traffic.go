package batch

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/window"
)

// cacheLine keeps what many callers write away from what they read, or write at another time.
type cacheLine [64]byte

// traffic is what the Batchers on one pool have in common.
type traffic struct {
	// mu guards the fields up to the padding, each Batcher's open batches, and what
	// calls add to those.
	mu        sync.Mutex
	window    window.Window
	ended     uint64   // batches, ever
	waking    []*batch // that have ended, and whose callers have not all run since
	lingerers []*batch // whose leaders wait for more calls
	lingers   backoff
	polls     backoff

	// A read waits out slow calls. A write waits out a stall too, since it cannot be sent again.
	beforeReads, beforeWrites backlog
	departed                  uint64        // flights, ever
	landedAt                  time.Duration // the last one that a backlog counts

	batches, calls atomic.Uint64

	_     cacheLine
	epoch time.Time
	large largeSet
	spare sync.Pool // of *batch
}

func newTraffic(poolSize, maxStaked int) *traffic {
	return &traffic{window: window.New(poolSize, maxStaked), epoch: time.Now(), spare: sync.Pool{New: allocateBatch}}
}

// now reads only the monotonic clock, which halves the cost.
func (t *traffic) now() time.Duration { return time.Since(t.epoch) }

// count records one round trip.
func (t *traffic) count(calls int) {
	t.batches.Add(1)
	t.calls.Add(uint64(calls))
}

// isLone reports whether the call that was just admitted has nobody to share with. t.mu is held.
func (t *traffic) isLone() bool { return t.window.InFlight() == 1 && len(t.waking) == 0 }

// depart records that f is about to be sent. If it has to wait after all, it departs again.
// t.mu is held.
func (t *traffic) depart(f *window.Flight) pool.Departure {
	t.departed++
	sent := pool.Departure{Number: t.departed, At: t.now()}
	t.window.Depart(f, sent.At)
	t.beforeReads.note(sent.Number, t.window.SlowRounds())
	t.beforeWrites.note(sent.Number, t.window.RiskyRounds())
	return sent
}

// arrival describes a round trip that ends now.
func (b *Batcher) arrival(setUp time.Duration, answered bool) window.Arrival {
	return window.Arrival{At: b.traffic.now(), Answered: answered, ReadTimeout: b.cfg.ReadTimeout, SetUp: setUp}
}

// land frees the places of calls that were sent, and learns from the time that they took.
// isWrite says that a server which had paused writes would not have answered. t.mu is held.
func (t *traffic) land(f *window.Flight, arrival window.Arrival, isWrite bool) {
	if !f.IsHarmless() {
		t.landedAt = arrival.At
	}
	if arrival.Answered {
		t.beforeReads.hear(f.SentAt())
	}
	if arrival.Answered && isWrite {
		t.beforeWrites.hear(f.SentAt())
	}
	t.window.Learn(f, arrival)
	t.window.Release(f)
}

// forfeit frees the places of calls that were not sent.
func (t *traffic) forfeit(f *window.Flight) {
	t.mu.Lock()
	t.window.Release(f)
	t.mu.Unlock()
}
