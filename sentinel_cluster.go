package redis

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/redwing-go/redis/internal/topology"
)

// NewFailoverClusterClient is NewFailoverClient for a program that also reads from
// replicas: writes go to the master, and reads where ReplicaOnly, RouteByLatency
// or RouteRandomly says. Since one master has every key, a command or a
// transaction may span slots. It does not dial.
func NewFailoverClusterClient(opt *FailoverOptions) *ClusterClient {
	opt = cmp.Or(opt, &FailoverOptions{})
	f, db := new(failoverCluster), opt.DB
	own := ClusterOptions{
		ReadOnly:     opt.ReplicaOnly,
		ClusterSlots: f.slots,
		NewClient: func(node *Options) *Client {
			vet := f.sentinels.vet(node.Addr)
			node.vet.check = vet.check
			node.vet.ended = vet.ended
			node.hold = &f.sentinels.hold
			node.DB = db
			return NewClient(node)
		},
	}
	copyFields(&own, opt)
	c := NewClusterClient(&own)
	f.router = c.router
	f.router.oneMaster = true
	f.sentinels = newSentinelGroup(opt, f.router.shards.opt, true, f.follow)
	c.exec.hold = &f.sentinels.hold
	context.AfterFunc(f.router.shards.ctx, f.sentinels.close)
	return c
}

// A failoverCluster presents what the sentinels know as a slot map.
type failoverCluster struct {
	router    *clusterRouter
	sentinels *sentinelGroup

	mu     sync.Mutex // guards mapped
	mapped replicaSet // what the last slot map was made of
}

// slots is the ClusterOptions.ClusterSlots, which also runs after calls fail.
func (f *failoverCluster) slots(ctx context.Context) ([]ClusterSlot, error) {
	f.sentinels.refresh()
	set, err := f.sentinels.await(ctx)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	old := f.mapped.master
	f.mapped = set
	f.mu.Unlock()
	if old != set.master {
		// Left to the router, it would be let finish writes that it then discards.
		f.router.shards.evict(old, errFailedOver)
	}
	nodes := []ClusterNode{{Addr: set.master}}
	for _, addr := range set.replicas {
		nodes = append(nodes, ClusterNode{Addr: addr})
	}
	return []ClusterSlot{{End: topology.Slots - 1, Nodes: nodes}}, nil
}

// follow reloads the slot map if it is out of date.
func (f *failoverCluster) follow() {
	set := f.sentinels.servers()
	f.mu.Lock()
	current := set.master == f.mapped.master && slices.Equal(set.replicas, f.mapped.replicas)
	f.mu.Unlock()
	if !current {
		_ = f.router.reloader.Refresh(f.router.shards.ctx) // the router logs a failure
	}
}
