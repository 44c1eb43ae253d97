package redis

import (
	"cmp"
	"context"
	"maps"
	"slices"
)

// routeTopics puts a channel on the shard that Publish sends it to, and patterns
// and keyspace notifications on every live shard.
func (r *ringRouter) routeTopics(ctx context.Context) (*topicRoutes, error) {
	valid := r.shards.layout.current() // first, so that no later change is missed
	v := r.view.Load()
	nodes, err := r.shards.nodesBehind(ctx, v.live)
	if err = cmp.Or(err, v.err); err != nil {
		return nil, err
	}
	all := slices.Collect(maps.Values(nodes))
	return &topicRoutes{valid: valid, homes: func(t topic) []*node {
		if t.kind == patternTopic || t.hearsNotifications() {
			return all
		}
		if s, err := v.shardOf(t.name); err == nil {
			return []*node{nodes[s]}
		}
		return nil
	}}, nil
}

// Subscribe is Client.Subscribe. Each channel is heard on the shard that Publish
// sends it to, and follows when that changes.
func (r *Ring) Subscribe(ctx context.Context, channels ...string) *PubSub {
	return newPubSub(ctx, r.router.routeTopics, r.router.shards.opt.log, channelTopic, channels)
}

// PSubscribe is Subscribe for glob patterns, which are heard on every live shard.
func (r *Ring) PSubscribe(ctx context.Context, patterns ...string) *PubSub {
	return newPubSub(ctx, r.router.routeTopics, r.router.shards.opt.log, patternTopic, patterns)
}

// SSubscribe is Subscribe for shard channels. It needs Redis 7.
func (r *Ring) SSubscribe(ctx context.Context, channels ...string) *PubSub {
	return newPubSub(ctx, r.router.routeTopics, r.router.shards.opt.log, shardTopic, channels)
}
