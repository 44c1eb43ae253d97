package shard

import (
	"context"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/node"
)

// Health asks all shards at once whether they serve.
func Health(ctx context.Context, shards []*Shard) []node.Health {
	all := make([]node.Health, len(shards))
	attempt.Together(len(shards), func(i int) {
		all[i] = node.HealthOf(ctx, shards[i].Member.Backend())
		all[i].Addr = shards[i].Addr
	})
	return all
}
