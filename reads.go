package redis

import (
	"context"

	"github.com/redwing-go/redis/internal/topology"
)

// FromMaster returns a context whose calls go to the master, whatever ReadOnly,
// ReplicaOnly, Zone or an outer FromReplica says. Use it to read what has just been
// written. On a plain Client or a Ring it changes nothing.
func FromMaster(ctx context.Context) context.Context {
	return topology.WithWish(ctx, topology.WishMaster)
}

// FromReplica returns a context whose reads go to a replica, which may lag, or to the
// master if it has none that works. Writes, transactions, scans and pipelines with one of
// those go where they would without it. On a plain Client or a Ring it changes nothing.
func FromReplica(ctx context.Context) context.Context {
	return topology.WithWish(ctx, topology.WishReplica)
}
