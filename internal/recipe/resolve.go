package recipe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redwing-go/redis"
)

const (
	resolveTries = 8
	// resolveFor ends the tries early if they are slow, so that a caller does not wait
	// through more than two timeouts of a hung server.
	resolveFor = 2 * time.Second
)

var resolveBackoff = Backoff{Min: time.Millisecond, Max: 100 * time.Millisecond}

// Own returns the context for a recipe's own commands. A caller's idempotency key is for
// the caller's writes: a renewal under it would be taken for a repeat. WithReplicas still holds.
func Own(ctx context.Context) context.Context { return redis.AtMostOnce(ctx) }

// MayHaveRun reports whether a write with this error has been applied, or may have.
func MayHaveRun(err error) bool {
	return err == nil || errors.Is(err, redis.ErrOutcomeUnknown) || errors.Is(err, redis.ErrNotReplicated)
}

// Resolve runs an idempotent step, and again for a while if its outcome is unknown.
// It returns the last command, and the error of an earlier one that may have run
// as doubt. If the command failed and there is doubt, its error wraps that too.
func Resolve(ctx context.Context, step func() *redis.Cmd) (cmd *redis.Cmd, doubt error) {
	began := time.Now()
	cmd = step()
	if !errors.Is(cmd.Err(), redis.ErrOutcomeUnknown) {
		return cmd, nil
	}
	doubt = cmd.Err()
	for tries := 1; tries < resolveTries; tries++ {
		if !Sleep(ctx, resolveBackoff.After(tries)) {
			break
		}
		cmd = step()
		isSettled := cmd.Err() == nil || isFatal(cmd.Err())
		if isSettled || time.Since(began) > resolveFor {
			break
		}
	}
	if err := cmd.Err(); err != nil && !errors.Is(err, redis.ErrOutcomeUnknown) {
		cmd.SetErr(fmt.Errorf("%w, and then: %w", doubt, err))
	}
	return cmd, doubt
}
