package cluster

import (
	"context"
	"maps"
	"slices"

	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pubsub"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

// Topics returns the router of one subscriber. A shard channel goes to its slot's master.
// Every node hears the other channels, so those and the patterns stay together on one
// master, the anchor, for as long as it works. Keyspace notifications come from all.
func (r *Router) Topics() pubsub.Router { return (&topicRouter{router: r}).route }

// A topicRouter is what one subscriber keeps from one slot map to the next.
type topicRouter struct {
	router *Router
	anchor *shard.Shard // nil until it is needed; guarded by the subscriber's lock
}

// topicRoutes are a subscriber's routes by one slot map.
type topicRoutes struct {
	*topicRouter
	slots *slotMap
	nodes map[*shard.Shard]*node.Node // of the masters
	all   []*node.Node
}

func (t *topicRouter) route(ctx context.Context) (*pubsub.Routes, error) {
	r := t.router
	valid := r.shards.Layout() // first, so that no later change is missed
	m, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := r.shards.NodesBehind(ctx, m.masters)
	if err != nil {
		return nil, err
	}
	routes := &topicRoutes{topicRouter: t, slots: m, nodes: nodes, all: slices.Collect(maps.Values(nodes))}
	return &pubsub.Routes{Homes: routes.homes, Valid: valid, Doubt: routes.doubt, Relay: routes.relay, Slotted: true}, nil
}

func (t *topicRoutes) homes(topic pubsub.Topic) []*node.Node {
	if topic.HearsNotifications() {
		return t.all
	}
	master, err := t.slots.shardOf(topology.Slot(topic.Name), FromMaster)
	// Standalone servers pass nothing on.
	staysOnNode := topic.Kind == pubsub.Channel && t.router.cfg.mayBeStandalone()
	switch {
	case topic.Kind != pubsub.ShardChannel && !staysOnNode:
		return []*node.Node{t.anchorOr(master)}
	case err != nil:
		return nil
	}
	return []*node.Node{t.nodes[master]}
}

func (t *topicRoutes) relay() *node.Node { return t.anchorOr(nil) }

// anchorOr returns the anchor. If there is none it takes preferred, the master that Publish
// sends the first channel to, since Publish counts only the subscribers there.
func (t *topicRoutes) anchorOr(preferred *shard.Shard) *node.Node {
	switch {
	case t.nodes[t.anchor] != nil:
	case preferred != nil && !preferred.Failing():
		t.anchor = preferred
	default:
		t.anchor = shard.AnyOf(t.slots.masters)
	}
	return t.nodes[t.anchor]
}

func (t *topicRoutes) doubt(doubted *node.Node, unreachable bool) {
	for s, n := range t.nodes {
		if !unreachable || n.Pool() != doubted.Pool() {
			continue
		}
		s.SetFailing(true)
		if t.anchor == s {
			t.anchor = nil
		}
	}
	t.router.Reload()
}
