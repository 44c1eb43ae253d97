package redis

import (
	"cmp"
	"context"
	"strings"
)

// SentinelClient administers one sentinel. To use the servers that sentinels
// watch, see NewFailoverClient. It is safe for concurrent use.
type SentinelClient struct{ client *Client }

// NewSentinelClient returns a client for the sentinel in opt, which it copies.
// An Addr without a port gets 26379.
func NewSentinelClient(opt *Options) *SentinelClient {
	own := *cmp.Or(opt, &Options{})
	own.Addr = withSentinelPort(strings.TrimSpace(own.Addr), own.Dialer != nil)
	own.Cache, own.follows = nil, true
	return &SentinelClient{client: NewClient(&own)}
}

// AddHook adds h inside the hooks that are already there.
func (c *SentinelClient) AddHook(h Hook) { c.client.AddHook(h) }

// Process runs cmd through the hooks, and returns its error.
func (c *SentinelClient) Process(ctx context.Context, cmd Cmder) error {
	return c.client.Process(ctx, cmd)
}

// String names the sentinel.
func (c *SentinelClient) String() string { return c.client.String() }

// Close closes every connection and subscription.
func (c *SentinelClient) Close() error { return c.client.Close() }

// Subscribe returns a PubSub for the sentinel's events, such as "+switch-master".
func (c *SentinelClient) Subscribe(ctx context.Context, channels ...string) *PubSub {
	return c.client.Subscribe(ctx, channels...)
}

// PSubscribe is Subscribe for the events that match glob patterns.
func (c *SentinelClient) PSubscribe(ctx context.Context, patterns ...string) *PubSub {
	return c.client.PSubscribe(ctx, patterns...)
}

// Ping checks that the sentinel answers.
func (c *SentinelClient) Ping(ctx context.Context) *StringCmd {
	return run(ctx, c.client.cmdable, NewStringCmd(ctx, "ping"))
}

// GetMasterAddrByName returns the host and the port of a master, or Nil if the
// name is unknown.
func (c *SentinelClient) GetMasterAddrByName(ctx context.Context, name string) *StringSliceCmd {
	return run(ctx, c.client.cmdable, NewStringSliceCmd(ctx, "sentinel", "get-master-addr-by-name", name))
}

// Master returns the state of a master.
func (c *SentinelClient) Master(ctx context.Context, name string) *MapStringStringCmd {
	return run(ctx, c.client.cmdable, NewMapStringStringCmd(ctx, "sentinel", "master", name))
}

// Masters returns the state of every master, each in the protocol's own shape.
func (c *SentinelClient) Masters(ctx context.Context) *SliceCmd {
	return run(ctx, c.client.cmdable, NewSliceCmd(ctx, "sentinel", "masters"))
}

// Replicas returns the state of a master's replicas.
func (c *SentinelClient) Replicas(ctx context.Context, name string) *MapStringStringSliceCmd {
	return run(ctx, c.client.cmdable, NewMapStringStringSliceCmd(ctx, "sentinel", "replicas", name))
}

// Sentinels returns the state of the other sentinels that watch a master.
func (c *SentinelClient) Sentinels(ctx context.Context, name string) *MapStringStringSliceCmd {
	return run(ctx, c.client.cmdable, NewMapStringStringSliceCmd(ctx, "sentinel", "sentinels", name))
}

// CkQuorum fails unless enough sentinels are reachable to fail a master over.
func (c *SentinelClient) CkQuorum(ctx context.Context, name string) *StringCmd {
	return run(ctx, c.client.cmdable, NewStringCmd(ctx, "sentinel", "ckquorum", name))
}

// Failover starts a failover without asking the other sentinels.
func (c *SentinelClient) Failover(ctx context.Context, name string) *StatusCmd {
	return run(ctx, c.client.cmdable, NewStatusCmd(ctx, "sentinel", "failover", name))
}

// Monitor makes the sentinel watch another master.
func (c *SentinelClient) Monitor(ctx context.Context, name, ip, port, quorum string) *StringCmd {
	return run(ctx, c.client.cmdable, NewStringCmd(ctx, "sentinel", "monitor", name, ip, port, quorum))
}

// Set changes one of the sentinel's settings for a master.
func (c *SentinelClient) Set(ctx context.Context, name, option, value string) *StringCmd {
	return run(ctx, c.client.cmdable, NewStringCmd(ctx, "sentinel", "set", name, option, value))
}

// Remove makes the sentinel stop watching a master.
func (c *SentinelClient) Remove(ctx context.Context, name string) *StringCmd {
	return run(ctx, c.client.cmdable, NewStringCmd(ctx, "sentinel", "remove", name))
}

// Reset makes the sentinel forget the replicas and sentinels of the masters whose
// names match a glob pattern, and returns how many masters matched.
func (c *SentinelClient) Reset(ctx context.Context, pattern string) *IntCmd {
	return run(ctx, c.client.cmdable, NewIntCmd(ctx, "sentinel", "reset", pattern))
}

// FlushConfig makes the sentinel rewrite its configuration file.
func (c *SentinelClient) FlushConfig(ctx context.Context) *StatusCmd {
	return run(ctx, c.client.cmdable, NewStatusCmd(ctx, "sentinel", "flushconfig"))
}
