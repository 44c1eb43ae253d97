package cluster

import (
	"context"

	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/shard"
)

// Health asks every node of the slot map, masters first. One that does not say its role has the
// one that the map gives it. A surprise has the map reloaded, which an idle client would not do
// for a while.
func (r *Router) Health(ctx context.Context) ([]node.Health, error) {
	m, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	all := shard.Health(ctx, m.nodes)
	for i := range all {
		listed := node.Master
		if i >= len(m.masters) {
			listed = node.Replica
		}
		if all[i].Role == "" {
			all[i].Role = listed
		}
		if all[i].Err != nil || all[i].Role != listed {
			r.Reload()
		}
	}
	return all, nil
}
