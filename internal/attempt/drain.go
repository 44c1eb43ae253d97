package attempt

import (
	"context"
	"errors"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/pool"
)

// This file ends the commands that wait for data when the client drains, while they are not on a
// connection. A Server ends those that are.

// drainOnlyKey is the context key of a Done channel that nothing but Drain closes.
type drainOnlyKey struct{}

// CallerMayCancel reports whether the context of an attempt can end for another reason than Drain.
func CallerMayCancel(ctx context.Context) bool {
	drainOnly, _ := ctx.Value(drainOnlyKey{}).(<-chan struct{})
	return ctx.Done() != nil && ctx.Done() != drainOnly
}

// persistUntilDrain is persist for a blocking command, which ends as if it were cancelled when
// the client drains, wherever it waits then.
func (l *Loop) persistUntilDrain(ctx context.Context, j *command.Job) {
	untilDrain, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.Draining, cancel)()
	if ctx.Done() == nil {
		untilDrain = context.WithValue(untilDrain, drainOnlyKey{}, untilDrain.Done())
	}
	l.persist(untilDrain, j, false)
	c := j.First()
	if errors.Is(c.Err, context.Canceled) && ctx.Err() == nil && l.Draining.Err() != nil {
		c.Err = pool.ErrClosed
	}
}

// draining returns a channel that is closed when the job's waits are to end, or nil if it has none.
func (c *call) draining() <-chan struct{} {
	waits := c.job.Kind != command.Transaction && c.job.Any((*command.State).WaitsForData)
	if !waits || c.loop.Draining == nil {
		return nil
	}
	return c.loop.Draining.Done()
}

// endWaits takes the commands that wait for data out of the job if the client is draining, and
// reports whether any are left to try again.
func (c *call) endWaits() bool {
	select {
	case <-c.draining():
	default:
		return true
	}
	var rest []command.Item
	for _, item := range c.job.Items() {
		if item.WaitsForData() {
			item.Reject(pool.ErrClosed)
		} else {
			rest = append(rest, item)
		}
	}
	c.job = command.Pipelined(rest)
	return len(rest) > 0
}
