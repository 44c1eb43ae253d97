package redis

import (
	"context"
)

// PubSubCmdable is the commands on channels, other than subscribing.
type PubSubCmdable interface {
	Publish(ctx context.Context, channel string, message any) *IntCmd
	SPublish(ctx context.Context, channel string, message any) *IntCmd
	PubSubChannels(ctx context.Context, pattern string) *StringSliceCmd
	PubSubNumSub(ctx context.Context, channels ...string) *MapStringIntCmd
	PubSubNumPat(ctx context.Context) *IntCmd
	PubSubShardChannels(ctx context.Context, pattern string) *StringSliceCmd
	PubSubShardNumSub(ctx context.Context, channels ...string) *MapStringIntCmd
}

// Publish sends a message to a channel, and returns how many subscriptions on
// the server got it.
func (c cmdable) Publish(ctx context.Context, channel string, message any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "publish", channel, message))
}

// SPublish is Publish for a shard channel. It needs Redis 7.
func (c cmdable) SPublish(ctx context.Context, channel string, message any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "spublish", channel, message))
}

// PubSubChannels lists the channels that match pattern and have subscribers.
func (c cmdable) PubSubChannels(ctx context.Context, pattern string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, appendIf([]any{"pubsub", "channels"}, pattern != "*", pattern)...))
}

// PubSubNumSub counts each channel's subscribers, those by pattern aside.
func (c cmdable) PubSubNumSub(ctx context.Context, channels ...string) *MapStringIntCmd {
	return run(ctx, c, NewMapStringIntCmd(ctx, withStrings(channels, "pubsub", "numsub")...))
}

// PubSubNumPat counts the patterns that have subscribers.
func (c cmdable) PubSubNumPat(ctx context.Context) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "pubsub", "numpat"))
}

// PubSubShardChannels is PubSubChannels for shard channels. It needs Redis 7.
func (c cmdable) PubSubShardChannels(ctx context.Context, pattern string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, appendIf([]any{"pubsub", "shardchannels"}, pattern != "*", pattern)...))
}

// PubSubShardNumSub is PubSubNumSub for shard channels. It needs Redis 7.
func (c cmdable) PubSubShardNumSub(ctx context.Context, channels ...string) *MapStringIntCmd {
	return run(ctx, c, NewMapStringIntCmd(ctx, withStrings(channels, "pubsub", "shardnumsub")...))
}
