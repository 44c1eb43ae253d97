// Package ratelimit limits how often something happens, across processes and by the
// server's clock. It counts events by key, and knows nothing of what a key stands for.
//
//	limiter := ratelimit.NewGCRA(rdb, 100, time.Minute)
//	res, err := limiter.Allow(ctx, "user:1")
//
// [NewSlidingWindow] is exact, and stores each event. [NewGCRA] smooths events to a
// rate, and stores two numbers. Refused events do not count in either.
//
// # Lost replies
//
// A call whose reply is lost counts once, and gets its answer: a sliding window asks again,
// and GCRA goes by a receipt (see [redis.PreferOnce]). If the server stays out of reach, the
// error matches [redis.ErrOutcomeUnknown]: the call may have counted, but is not allowed.
// Neither admits more than its limit, unless the server loses data.
//
// # Keys
//
// A limiter's settings are part of its keys, with times in microseconds. So limiters
// with equal settings share a key's count, and others do not.
//
//	redwing:{ratelimit:KEY}:window:LIMIT:WINDOW      sorted set: each event by its time
//	redwing:{ratelimit:KEY}:gcra:LIMIT:PERIOD:BURST  string: "TIME DEBT"
//
// An event adds min(PERIOD, 2^52/BURST) to the debt, which drains at the limiter's
// rate. A key expires as soon as it would no longer affect an answer.
package ratelimit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/recipe"
)

// ErrTooMany reports a call for more events than the limiter can ever allow at once.
var ErrTooMany = errors.New("ratelimit: more events than can be allowed at once")

// Result is a limiter's answer.
type Result struct {
	// Allowed reports whether the events may happen. If so, they have been counted.
	Allowed bool
	// Remaining is how many more events would be allowed now.
	Remaining int
	// RetryAfter is how long until a refused call would be allowed, if no other
	// comes first. It is 0 for an allowed one.
	RetryAfter time.Duration
}

// A Limiter counts events for each key. It is safe for concurrent use. If its
// constructor got a bad argument, every call fails and says which.
type Limiter struct {
	decide func(ctx context.Context, key string, n int) (Result, error)
	most   int // events in one call
	err    error

	burst      *int
	failOpen   bool
	noReceipts bool
	logger     *slog.Logger
}

// An Option changes a Limiter.
type Option func(*Limiter)

// WithBurst sets how many events a GCRA limiter allows at once. The default is its
// limit.
func WithBurst(n int) Option { return func(l *Limiter) { l.burst = &n } }

// WithoutReceipts makes a GCRA limiter up to twice as fast, and spares the server any write
// for a refused call. A call whose reply is lost then fails with redis.ErrOutcomeUnknown.
func WithoutReceipts() Option { return func(l *Limiter) { l.noReceipts = true } }

// WithFailOpen makes Middleware serve requests while Redis fails.
func WithFailOpen() Option { return func(l *Limiter) { l.failOpen = true } }

// WithLogger sets where Middleware reports errors. The default is slog.Default.
func WithLogger(logger *slog.Logger) Option { return func(l *Limiter) { l.logger = logger } }

func newLimiter(rdb redis.UniversalClient, limit int, period time.Duration, opts []Option) *Limiter {
	l := &Limiter{}
	for _, opt := range opts {
		if opt != nil {
			opt(l)
		}
	}
	switch {
	case recipe.IsNil(rdb):
		l.err = errors.New("ratelimit: the client is nil")
	case limit < 1:
		l.err = fmt.Errorf("ratelimit: the limit must be at least 1, not %d", limit)
	case period < time.Millisecond:
		l.err = fmt.Errorf("ratelimit: the window or period must be at least 1ms, not %v", period)
	}
	return l
}

// Allow is AllowN for one event.
func (l *Limiter) Allow(ctx context.Context, key string) (Result, error) {
	return l.AllowN(ctx, key, 1)
}

// AllowN allows and counts n events, or none. An n of 0 only reads Remaining. One
// that could never be allowed fails with ErrTooMany.
func (l *Limiter) AllowN(ctx context.Context, key string, n int) (Result, error) {
	switch {
	case l.decide == nil:
		return Result{}, l.unusable()
	case n < 0:
		return Result{}, fmt.Errorf("ratelimit: the number of events is negative: %d", n)
	case n > l.most:
		return Result{}, fmt.Errorf("%w: %d, and the most is %d", ErrTooMany, n, l.most)
	}
	res, err := l.decide(ctx, key, n)
	if err != nil {
		return Result{}, fmt.Errorf("ratelimit: %w", err)
	}
	return res, nil
}

func (l *Limiter) unusable() error {
	return cmp.Or(l.err, errors.New("ratelimit: a Limiter must come from NewSlidingWindow or NewGCRA"))
}

// Wait is WaitN for one event.
func (l *Limiter) Wait(ctx context.Context, key string) error { return l.WaitN(ctx, key, 1) }

// WaitN waits until n events are allowed, and counts them. If ctx's deadline would
// come first, it fails at once with an error that matches context.DeadlineExceeded.
// Those who wait are served in no particular order.
func (l *Limiter) WaitN(ctx context.Context, key string, n int) error {
	for {
		res, err := l.AllowN(ctx, key, n)
		if err != nil || res.Allowed {
			return err
		}
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < res.RetryAfter {
			return fmt.Errorf("ratelimit: a wait of %v is too long: %w", res.RetryAfter, context.DeadlineExceeded)
		}
		if !recipe.Sleep(ctx, res.RetryAfter) {
			return ctx.Err()
		}
	}
}
