package recipe

import (
	"context"
	"math/rand/v2"
	"time"
)

// MinLease is the shortest lease that leaves time to renew it.
const MinLease = 10 * time.Millisecond

// Ceil returns how many units it takes to cover d.
func Ceil(d, unit time.Duration) int64 {
	if d%unit > 0 {
		return int64(d/unit) + 1
	}
	return int64(d / unit)
}

// Sleep waits for d, or until ctx ends. It reports whether ctx is still live.
func Sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err() == nil
}

// Linger returns a context that ends d later than ctx, for tidying up.
func Linger(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		Sleep(late, d)
		cancel()
	})
	return late, func() {
		stop()
		cancel()
	}
}

// Backoff is a pause that doubles from Min to Max.
type Backoff struct{ Min, Max time.Duration }

// After returns the pause after the given number of failures, from 1. It is up to
// half as long again at random, within Max, to part those who failed together.
func (b Backoff) After(failures int) time.Duration {
	ceiling := b.Max - b.Max/3 // leaves room for the random part
	doublings := max(failures-1, 0)
	pause := ceiling
	// Halving the ceiling cannot overflow, as doubling Min could.
	if b.Min <= ceiling>>doublings {
		pause = b.Min << doublings
	}
	mostJitter := min(pause/2, b.Max-pause)
	pause += rand.N(mostJitter + 1)
	return max(b.Min, pause)
}
