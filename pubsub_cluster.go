package redis

import (
	"context"
	"maps"
	"slices"

	"github.com/redwing-go/redis/internal/topology"
)

// clusterTopics routes one PubSub. A shard channel goes to its slot's master.
// Every node hears the other channels, so those and the patterns stay together on
// one master, for as long as it works. Keyspace notifications come from all.
type clusterTopics struct {
	router *clusterRouter
	anchor *shard // that master, or nil; guarded by the subscriber's lock
}

func (c *clusterTopics) route(ctx context.Context) (*topicRoutes, error) {
	r := c.router
	valid := r.shards.layout.current() // first, so that no later change is missed
	m, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	nodes, err := r.shards.nodesBehind(ctx, m.masters)
	if err != nil {
		return nil, err
	}
	all := slices.Collect(maps.Values(nodes))
	anchor := func(preferred *shard) *node {
		if nodes[c.anchor] == nil {
			c.chooseAnchor(m, preferred)
		}
		return nodes[c.anchor]
	}
	return &topicRoutes{
		valid:   valid,
		slotted: true,
		relay:   func() *node { return anchor(nil) },
		homes: func(t topic) []*node {
			s, err := r.shardOf(m, topology.Slot(t.name), false)
			// The servers that ClusterSlots names may be standalone ones, which pass nothing on.
			bySlot := t.kind == shardTopic || t.kind == channelTopic && r.opt.ClusterSlots != nil
			switch {
			case t.hearsNotifications():
				return all
			case !bySlot:
				return []*node{anchor(s)}
			case err != nil:
				return nil
			}
			return []*node{nodes[s]}
		},
		doubt: func(n *node, unreachable bool) {
			for s := range nodes {
				if unreachable && nodes[s].pool == n.pool {
					c.avoid(s)
				}
			}
			r.reloader.Request()
		},
	}, nil
}

// chooseAnchor prefers the master that Publish sends the first channel to, since
// Publish counts only the subscribers there.
func (c *clusterTopics) chooseAnchor(m *slotMap, preferred *shard) {
	if c.anchor = preferred; preferred == nil || preferred.failing.Load() {
		c.anchor = anyOf(m.masters)
	}
}

func (c *clusterTopics) avoid(s *shard) {
	if s.failing.Store(true); c.anchor == s {
		c.anchor = nil
	}
}

func (c *ClusterClient) subscribe(ctx context.Context, kind topicKind, names []string) *PubSub {
	topics := &clusterTopics{router: c.router}
	return newPubSub(ctx, topics.route, c.router.shards.opt.log, kind, names)
}

// Subscribe is Client.Subscribe, on one master at a time. Keyspace notifications
// are heard from every master.
func (c *ClusterClient) Subscribe(ctx context.Context, channels ...string) *PubSub {
	return c.subscribe(ctx, channelTopic, channels)
}

// PSubscribe is Subscribe for the channels that match glob patterns.
func (c *ClusterClient) PSubscribe(ctx context.Context, patterns ...string) *PubSub {
	return c.subscribe(ctx, patternTopic, patterns)
}

// SSubscribe is Subscribe for shard channels, which may be in any slots, and are
// followed when those move. It needs Redis 7.
func (c *ClusterClient) SSubscribe(ctx context.Context, channels ...string) *PubSub {
	return c.subscribe(ctx, shardTopic, channels)
}
