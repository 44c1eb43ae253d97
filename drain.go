package redis

import (
	"cmp"
	"context"
)

// Drain closes the client without failing the calls that have begun. From now on it refuses new
// calls with ErrClosed. Blocking commands, WAIT aside, end with ErrClosed too, or with what they
// had already popped. Other calls may finish, and so may the function of a Watch. Then Drain
// calls Close.
//
// If ctx ends first, it calls Close then, and returns the error of ctx.
func (c *Client) Drain(ctx context.Context) error { return c.drain(ctx, c.Close) }

// Drain is Client.Drain. Of the calls on a node's own client, it waits only for those within
// ForEachMaster and its kin.
func (c *ClusterClient) Drain(ctx context.Context) error { return c.drain(ctx, c.Close) }

// Drain is Client.Drain. Of the calls on a shard's own client, it waits only for those within
// ForEachShard.
func (r *Ring) Drain(ctx context.Context) error { return r.drain(ctx, r.Close) }

// Drain is Client.Drain.
func (c *SentinelClient) Drain(ctx context.Context) error { return c.client.Drain(ctx) }

func (c *baseClient) drain(ctx context.Context, closeClient func() error) error {
	cutShort := c.calls.Drain(ctx)
	return cmp.Or(closeClient(), cutShort)
}
