package redis

import (
	"context"
	"errors"
)

type topicKind uint8

const (
	channelTopic topicKind = iota
	patternTopic
	shardTopic
)

// A topic is what can be subscribed to.
type topic struct {
	kind topicKind
	name string
}

func (k topicKind) topics(names []string) []topic {
	topics := make([]topic, len(names))
	for i, name := range names {
		topics[i] = topic{k, name}
	}
	return topics
}

// A topicRouter returns a client's current routes, or ErrClosed once the client
// is closed. One PubSub calls it, from one goroutine at a time.
type topicRouter func(ctx context.Context) (*topicRoutes, error)

// topicRoutes is all that Pub/Sub knows of a kind of client. Its functions run
// under the subscriber's lock.
type topicRoutes struct {
	// homes returns the nodes on which t must be subscribed to.
	homes func(t topic) []*node
	// valid ends when the routes change, or the client is closed.
	valid context.Context
	// doubt, if set, is told that a node could not be reached, or else that it
	// lost a connection or turned a topic away.
	doubt func(n *node, unreachable bool)
	// relay, if set, returns the node to hear a message from when every node has it.
	relay func() *node
	// slotted says that shard channels live in slots, which can move.
	slotted bool
}

// routeTopics is the topicRouter of a single server. A backend that changes its
// node closes the old one.
func (c *Client) routeTopics(ctx context.Context) (*topicRoutes, error) {
	n, err := c.backend.current(ctx)
	if err != nil {
		return nil, err
	}
	if errors.Is(context.Cause(n.pool.Closing()), ErrClosed) {
		return nil, ErrClosed
	}
	home := []*node{n}
	return &topicRoutes{homes: func(topic) []*node { return home }, valid: n.pool.Closing()}, nil
}

// Subscribe returns a PubSub for the given channels, which may be none. It does
// not wait for the server: the first Receive gives its confirmation, or the
// error. The PubSub outlives ctx, and must be closed.
func (c *Client) Subscribe(ctx context.Context, channels ...string) *PubSub {
	return newPubSub(ctx, c.routeTopics, c.opt.log, channelTopic, channels)
}

// PSubscribe is Subscribe for the channels that match glob patterns.
func (c *Client) PSubscribe(ctx context.Context, patterns ...string) *PubSub {
	return newPubSub(ctx, c.routeTopics, c.opt.log, patternTopic, patterns)
}

// SSubscribe is Subscribe for shard channels. It needs Redis 7.
func (c *Client) SSubscribe(ctx context.Context, channels ...string) *PubSub {
	return newPubSub(ctx, c.routeTopics, c.opt.log, shardTopic, channels)
}
