package batch

import (
	"context"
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
	epoch time.Time
	large largeSet
	_     [96]byte

	// mu guards the fields up to the padding, each Batcher's open batches, and what
	// calls add to those.
	mu             sync.Mutex
	window         window.Window
	waking         []*batch // that have ended, and whose callers have not all run since
	lingerers      []*batch // whose leaders wait for more calls
	lingers, polls backoff
	_              cacheLine

	batches, calls atomic.Uint64
}

func newTraffic(poolSize int) *traffic {
	return &traffic{epoch: time.Now(), window: *window.New(poolSize)}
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

// awaitPlace puts c in line for a place in the window. traffic.mu is held, except during the wait.
func (b *Batcher) awaitPlace(ctx context.Context, c *Call, kind window.Kind) (window.Place, error) {
	t := b.traffic
	w := t.window.Enqueue(kind, t.now())
	t.mu.Unlock()
	c.beginWait()
	b.pool.BeginWait()
	cause := b.awaitReady(ctx, w)
	c.endWait()

	t.mu.Lock()
	t.window.Fail(w, cause)
	if w.Err == nil && ctx.Err() != nil {
		c.flight.Add(w.Place)
		t.window.Release(&c.flight)
		w.Err = ctx.Err()
	}
	b.pool.EndWait(c.Waited, w.Err)
	return w.Place, w.Err
}

// awaitReady returns why it has stopped waiting for w, or nil if that is ready.
func (b *Batcher) awaitReady(ctx context.Context, w *window.Waiter) error {
	var expired <-chan time.Time
	if timeout := b.pool.Timeout(); timeout > 0 {
		timer := time.NewTimer(timeout)
		defer timer.Stop()
		expired = timer.C
	}
	select {
	case <-w.Ready:
		return nil
	case <-expired:
		return pool.ErrTimeout
	case <-ctx.Done():
		return ctx.Err()
	}
}

// getConn waits for a connection. If the server proves to be down, the calls that were in line
// for the window by then fail too, as they would in line for the pool.
func (b *Batcher) getConn(ctx context.Context, patience time.Duration) (*pool.Conn, error) {
	t := b.traffic
	began := t.now()
	cn, err := b.pool.GetWithin(ctx, patience)
	if err != nil && ctx.Err() == nil && b.pool.IsOutage(err) {
		t.mu.Lock()
		t.window.FailAll(began, err)
		t.mu.Unlock()
	}
	return cn, err
}

// arrival describes a round trip that ends now.
func (b *Batcher) arrival(setUp time.Duration, answered bool) window.Arrival {
	return window.Arrival{At: b.traffic.now(), Answered: answered, ReadTimeout: b.cfg.ReadTimeout, SetUp: setUp}
}

// land frees the places of calls that were sent, and learns from the time that they took.
// t.mu is held.
func (t *traffic) land(f *window.Flight, arrival window.Arrival) {
	t.window.Learn(f, arrival)
	t.window.Release(f)
}

// forfeit frees the places of calls that were not sent.
func (t *traffic) forfeit(f *window.Flight) {
	t.mu.Lock()
	t.window.Release(f)
	t.mu.Unlock()
}

// Overtime implements pool.Patience. A kind of call that has been quick can turn slow, and
// the server then has more of it than a pool would have sent. A pool's last caller would get
// a ReadTimeout for each round before its own, within the pool's timeout, so these calls do too.
func (b *Batcher) Overtime(granted time.Duration) time.Duration {
	t := b.traffic
	timeout := b.cfg.ReadTimeout
	t.mu.Lock()
	rounds := t.window.Rounds()
	silence := t.now() - t.window.LastAnswer()
	t.mu.Unlock()
	answersOthers := silence < timeout/2
	if answersOthers || granted/timeout >= time.Duration(rounds-1) {
		return 0
	}
	if limit := b.pool.Timeout(); limit > 0 {
		return min(timeout, limit-granted)
	}
	return timeout
}
