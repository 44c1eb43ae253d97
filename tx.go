package redis

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/shard"
)

// Tx is the connection on which Watch watches. Read through it, and then write
// through its TxPipelined. It is not safe for concurrent use.
type Tx struct {
	cmdable
	statefulCmdable
	baseClient
	conn     txConn
	describe func() string
}

// A txConn is the connection of a Tx.
type txConn interface {
	attempt.Router
	IsWatching() bool
	Close() error
}

var _ StatefulCmdable = (*Tx)(nil)

// Watch watches keys and calls fn, whose error it returns. A transaction that fn
// runs on tx fails with TxFailedErr if one of the keys has changed since.
func (c *Client) Watch(ctx context.Context, fn func(tx *Tx) error, keys ...string) error {
	return c.asOneCall(func() error { return c.newTx(node.Pin(c.backend), c.loop.Policy, c.String).watch(ctx, fn, keys) })
}

// newTx returns a Tx with the client's hooks and Limiter.
func (c *baseClient) newTx(conn txConn, policy attempt.Policy, describe func() string) *Tx {
	tx := &Tx{conn: conn, describe: describe}
	loop := attempt.Loop{Router: conn, Limiter: c.loop.Limiter, Policy: policy, Home: &c.loop}
	tx.cmdable = tx.init(wiring{loop: loop, hooks: c.hooks()})
	tx.statefulCmdable = statefulCmdable(tx.cmdable)
	return tx
}

// newShardTx is newTx for a Ring or a cluster, whose node is chosen by the first command.
func (c *baseClient) newShardTx(conn *shard.Watch, policy attempt.Policy) *Tx {
	return c.newTx(conn, policy, func() string {
		if s := conn.Shard(); s != nil {
			return clientOf(s).String()
		}
		return "Redis<no node>"
	})
}

// watch watches keys, calls fn, and closes tx.
func (tx *Tx) watch(ctx context.Context, fn func(*Tx) error, keys []string) error {
	defer tx.Close(ctx) //nolint:errcheck // fn may have closed it already
	if len(keys) > 0 {
		if err := tx.Watch(ctx, keys...).Err(); err != nil {
			return err
		}
	}
	if fn == nil {
		return errNilFunc
	}
	return fn(tx)
}

// Watch watches more keys.
func (tx *Tx) Watch(ctx context.Context, keys ...string) *StatusCmd {
	return run(ctx, tx.cmdable, NewStatusCmd(ctx, withStrings(keys, "watch")...))
}

// Unwatch stops watching all keys. The server accepts no argument to it.
func (tx *Tx) Unwatch(ctx context.Context, keys ...string) *StatusCmd {
	return run(ctx, tx.cmdable, NewStatusCmd(ctx, withStrings(keys, "unwatch")...))
}

// Close unwatches and returns the connection to the pool. Watch calls it.
func (tx *Tx) Close(ctx context.Context) error {
	if tx.conn.IsWatching() {
		tx.Unwatch(ctx) // if it fails, the connection is closed instead
	}
	return tx.conn.Close()
}

// String names the server and the database.
func (tx *Tx) String() string { return tx.describe() }

// conflictPauses start short, since a rival's transaction is over by the time
// that a conflict is known.
var conflictPauses = attempt.Backoff{Min: time.Millisecond, Max: 128 * time.Millisecond}

// WatchRetry is c.Watch, run again while it fails with TxFailedErr, up to attempts
// times in all. The pauses between them are random, and grow from 1 to 128 ms.
// It returns the last attempt's error, or that of ctx if it ends first.
//
// As fn may run several times, it should have no effect outside its transaction.
func WatchRetry(ctx context.Context, c UniversalClient, attempts int, fn func(tx *Tx) error, keys ...string) error {
	switch {
	case c == nil:
		return errNilClient
	case attempts < 1:
		return fmt.Errorf("redis: WatchRetry needs at least 1 attempt, not %d", attempts)
	}
	for tried := 1; ; tried++ {
		err := c.Watch(ctx, fn, keys...)
		if tried == attempts || !errors.Is(err, TxFailedErr) || errors.Is(err, ErrOutcomeUnknown) {
			return err
		}
		attempt.Sleep(ctx, conflictPauses.After(tried-1))
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}
