package redis

import (
	"cmp"

	"github.com/redwing-go/redis/internal/shard"
)

// PoolLimits are the bounds that a client's options put on its connections.
type PoolLimits struct {
	// MaxConns is MaxActiveConns or, without that, PoolSize, which blocking commands may exceed.
	MaxConns     int
	MaxIdleConns int // the most that are kept open while not in use
	MinIdleConns int // the least
}

// PoolLimits returns the bounds of what PoolStats counts.
func (c *Client) PoolLimits() PoolLimits {
	cfg := c.opt.poolConfig()
	most := cmp.Or(cfg.MaxActive, cfg.Size)
	mostIdle := min(cmp.Or(cfg.MaxIdle, cfg.Size), most)
	return PoolLimits{MaxConns: most, MaxIdleConns: mostIdle, MinIdleConns: min(cfg.MinIdle, cfg.Size, mostIdle)}
}

// PoolLimits returns the sum over all shards.
func (r *Ring) PoolLimits() PoolLimits { return poolLimitsOf(r.router.Shards()) }

// PoolLimits returns the sum over the nodes that the client knows now. It asks no server.
func (c *ClusterClient) PoolLimits() PoolLimits { return poolLimitsOf(c.router.Shards()) }

func poolLimitsOf(shards *shard.Set) (sum PoolLimits) {
	for _, s := range shards.All() {
		limits := clientOf(s).PoolLimits()
		sum.MaxConns += limits.MaxConns
		sum.MaxIdleConns += limits.MaxIdleConns
		sum.MinIdleConns += limits.MinIdleConns
	}
	return sum
}
