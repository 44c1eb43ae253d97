package lock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/redwing-go/redis"
)

// notableSilence tells a server that has stalled from a try that began just before the deadline.
const notableSilence = 250 * time.Millisecond

// timeoutError is a net.Error so that it is a timeout under a type assertion.
type timeoutError struct{ error }

func (e timeoutError) Unwrap() error { return e.error }
func (timeoutError) Timeout() bool   { return true }
func (timeoutError) Temporary() bool { return true }

func timeoutf(format string, a ...any) error { return timeoutError{fmt.Errorf(format, a...)} }

func silence(d time.Duration) error {
	return timeoutf("the server did not answer for %v", d.Round(time.Millisecond))
}

// andSilence returns what stood in the way, given that the last try was cut short after d.
func andSilence(obstacle error, d time.Duration) error {
	switch {
	case obstacle == nil:
		return silence(d)
	case errors.Is(obstacle, ErrHeld) && d >= notableSilence:
		return fmt.Errorf("%w, and then %w", obstacle, silence(d))
	}
	return obstacle
}

func failed(key string, err error) error { return fmt.Errorf("lock: acquire %q: %w", key, err) }

// gaveUp returns the error of a call whose context has ended. obstacle is nil if no
// server was asked.
func gaveUp(ctx context.Context, key string, obstacle error) error {
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case obstacle == nil:
		return timeoutError{failed(key, ctx.Err())}
	}
	return timeoutError{failed(key, fmt.Errorf("%w: %w", ctx.Err(), obstacle))}
}

// isWorthWaiting reports whether Acquire tries again after err. Without a deadline it
// does not wait for a server that is down, or a wrong address would hang its caller.
func isWorthWaiting(ctx context.Context, err error) bool {
	if errors.Is(err, ErrHeld) || isStall(err) {
		return true
	}
	_, hasDeadline := ctx.Deadline()
	isOutage := redis.IsUnavailable(err) && !redis.IsOOMError(err)
	mayPass := isOutage || redis.IsAuthError(err) || errors.Is(err, redis.ErrOutcomeUnknown)
	return hasDeadline && mayPass
}

// isStall reports whether a server was too slow, or too busy, to answer.
func isStall(err error) bool {
	timedOut := errors.As(err, new(timeoutError)) || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded)
	return timedOut || errors.Is(err, redis.ErrPoolTimeout) || redis.HasErrorPrefix(err, "BUSY ")
}
