package redis

import (
	"context"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/shard"
)

// NodeHealth is how one server has just answered.
type NodeHealth struct {
	// Addr is the server's address. It is empty if the client could find no server to ask.
	Addr string
	// Role is "master" or "replica", or empty if it is not known.
	Role string
	// Latency is the time that a PING took, or 0 if it was not answered.
	Latency time.Duration
	// Err is nil if the server takes commands.
	Err error
}

// Health asks the client's server whether it serves, for a readiness probe. With Sentinel that
// is the server in use. There is always one result, which has ErrClosed once Drain or Close has
// been called.
//
// It goes past hooks, the Limiter, the cache and retries. It returns when ctx ends, and gives a
// server no longer than ReadTimeout.
func (c *Client) Health(ctx context.Context) []NodeHealth {
	return c.health(func() ([]node.Health, error) { return []node.Health{node.HealthOf(ctx, c.backend)}, nil })
}

// Health is Client.Health for every node that serves slots, all at once: first the masters, and
// then their replicas. There is at least one result.
func (c *ClusterClient) Health(ctx context.Context) []NodeHealth {
	return c.health(func() ([]node.Health, error) { return c.router.Health(ctx) })
}

// Health is Client.Health for the server of every shard, live or not, all at once. There is at
// least one result.
func (r *Ring) Health(ctx context.Context) []NodeHealth {
	return r.health(func() ([]node.Health, error) {
		all, err := r.router.All()
		return shard.Health(ctx, all), err
	})
}

// Health is Client.Health for the sentinel.
func (c *SentinelClient) Health(ctx context.Context) []NodeHealth { return c.client.Health(ctx) }

func (c *baseClient) health(ask func() ([]node.Health, error)) []NodeHealth {
	if c.calls.IsDraining() {
		return []NodeHealth{{Err: ErrClosed}}
	}
	answers, err := ask()
	if err != nil {
		return []NodeHealth{{Err: fault.Bare(err)}}
	}
	all := make([]NodeHealth, len(answers))
	for i, h := range answers {
		all[i] = NodeHealth{Addr: h.Addr, Role: string(h.Role), Latency: h.Latency, Err: h.Err}
	}
	return all
}
