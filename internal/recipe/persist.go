package recipe

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/redwing-go/redis"
)

// loginPatience is how long logins may be refused before the password counts as wrong, and
// not as late. A secret that Kubernetes mounts can be two minutes behind.
const loginPatience = 5 * time.Minute

var outageBackoff = Backoff{Min: 10 * time.Millisecond, Max: 2 * time.Second}

// Persist runs step until it succeeds, ctx ends, or it fails in a way that waiting
// will not cure. It returns the last error, and logs the others as msg.
func Persist(ctx context.Context, log *slog.Logger, msg string, step func() error) error {
	var refusedSince time.Time // zero unless the last failure was a refused login
	for failures := 1; ; failures++ {
		err := step()
		if err == nil || ctx.Err() != nil || isFatal(err) {
			return err
		}
		switch {
		case !redis.IsAuthError(err):
			refusedSince = time.Time{}
		case refusedSince.IsZero():
			refusedSince = time.Now()
		case time.Since(refusedSince) >= loginPatience:
			return fmt.Errorf("the login has been refused for %v: %w", loginPatience, err)
		}
		log.WarnContext(ctx, msg, "error", err)
		if !Sleep(ctx, outageBackoff.After(failures)) {
			return err
		}
	}
}

// isFatal reports whether no waiting will cure err.
func isFatal(err error) bool {
	deniedInScript := Replied(err, "The user executing the script") || Replied(err, "ACL failure in script")
	denied := redis.IsPermissionError(err) || deniedInScript
	return denied || errors.Is(err, redis.ErrClosed) || Replied(err, "WRONGTYPE")
}

// Replied reports whether err is an error reply that holds text. Redis 6.2 puts a
// script's error in the middle of its own.
func Replied(err error, text string) bool {
	var reply redis.Error
	return errors.As(err, &reply) && strings.Contains(reply.Error(), text)
}
