package sharded

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit/clientkit"
)

// A Recorder keeps "dial" for each dial that its Hook sees, and each command's full name.
type Recorder struct{ clientkit.Journal[string] }

// Count returns how many entries contain text.
func (r *Recorder) Count(text string) int {
	return len(slices.DeleteFunc(r.All(), func(entry string) bool { return !strings.Contains(entry, text) }))
}

// Hook returns the hook that writes to r.
func (r *Recorder) Hook() redis.Hook {
	hook := clientkit.Around(func(cmds []redis.Cmder, next func() error) error {
		for _, cmd := range cmds {
			r.Add(cmd.FullName())
		}
		return next()
	})
	hook.Dial = func(ctx context.Context, network, addr string, next redis.DialHook) (net.Conn, error) {
		r.Add("dial")
		return next(ctx, network, addr)
	}
	return hook
}
