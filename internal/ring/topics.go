package ring

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pubsub"
)

// RouteTopics is the pubsub.Router. It puts a channel on the shard that Publish sends it
// to, and patterns and keyspace notifications on every live shard.
func (r *Router) RouteTopics(ctx context.Context) (*pubsub.Routes, error) {
	valid := r.shards.Layout() // first, so that no later change is missed
	v := r.view.Load()
	nodes, err := r.shards.NodesBehind(ctx, v.live)
	if err := cmp.Or(err, v.err); err != nil {
		return nil, err
	}
	all := slices.Collect(maps.Values(nodes))
	homes := func(t pubsub.Topic) []*node.Node {
		if t.Kind == pubsub.Pattern || t.HearsNotifications() {
			return all
		}
		if s, err := v.shardOf(t.Name); err == nil {
			return []*node.Node{nodes[s]}
		}
		return nil
	}
	return &pubsub.Routes{Homes: homes, Valid: valid}, nil
}
