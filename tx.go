package redis

import "context"

// Tx is the connection on which Watch watches. Read through it, and then write
// through its TxPipelined. It is not safe for concurrent use.
type Tx struct {
	baseClient
	statefulCmdable
	opt    *Options
	pinned *pinned
}

var _ StatefulCmdable = (*Tx)(nil)

// Watch watches keys and calls fn, whose error it returns. A transaction that fn
// runs on tx fails with TxFailedErr if one of the keys has changed since.
func (c *Client) Watch(ctx context.Context, fn func(tx *Tx) error, keys ...string) error {
	return c.watch(ctx, c.hooks(), fn, keys)
}

func (c *Client) watch(ctx context.Context, hooks []Hook, fn func(*Tx) error, keys []string) error {
	if fn == nil {
		return errNilFunc
	}
	tx := &Tx{opt: c.opt, pinned: pin(c.backend)}
	tx.init(executor{router: tx.pinned, retry: c.opt.retryPolicy(), limiter: c.opt.Limiter, hold: c.opt.hold}, nil, hooks)
	tx.statefulCmdable = tx.Process
	defer tx.Close(ctx) //nolint:errcheck // fn may have closed it already
	if len(keys) > 0 {
		if err := tx.Watch(ctx, keys...).Err(); err != nil {
			return err
		}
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
	if tx.pinned.isWatching() {
		tx.Unwatch(ctx) // if it fails, the connection is closed instead
	}
	return tx.pinned.close()
}

// String names the server and the database.
func (tx *Tx) String() string { return tx.opt.describe() }
