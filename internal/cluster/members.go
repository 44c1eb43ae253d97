package cluster

import (
	"context"
	"slices"

	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

// The slot map leaves out a master with no slots, and a replica that has had nothing
// to replicate. Both may be serving a moment later, so commands for every node go to
// them too. A master that is importing its first slot even has keys.

// unlisted holds the addresses of those nodes. It is immutable.
type unlisted struct{ masters, replicas []string }

// Members are all the nodes of a cluster. The masters with no slots come last.
type Members struct {
	Masters, Replicas []*shard.Shard

	digest uint64 // that of the slot map
}

// Members asks the cluster for its nodes.
func (r *Router) Members(ctx context.Context) (Members, error) { return r.members(ctx, true) }

// members returns the nodes as they were last known, or with fresh asks first.
func (r *Router) members(ctx context.Context, fresh bool) (Members, error) {
	load := r.current
	if fresh {
		load = r.fresh
	}
	m, err := load(ctx)
	if err != nil {
		return Members{}, err
	}
	others := r.unlisted.Load()
	if fresh {
		others = r.findUnlisted(ctx, m)
		r.unlisted.Store(others)
	}
	if others == nil {
		others = new(unlisted)
	}
	masters, err := r.withShards(m, m.masters, others.masters, false)
	if err != nil {
		return Members{}, err
	}
	replicas, err := r.withShards(m, m.replicas(), others.replicas, true)
	return Members{Masters: masters, Replicas: replicas, digest: m.digest}, err
}

// withShards returns listed, followed by the nodes at addrs that m does not have.
func (r *Router) withShards(m *slotMap, listed []*shard.Shard, addrs []string, areReplicas bool) ([]*shard.Shard, error) {
	shards := slices.Clip(listed)
	for _, addr := range addrs {
		if m.nodeAt(addr) != nil {
			continue
		}
		s, err := r.member(addr, areReplicas)
		if err != nil {
			return nil, err
		}
		shards = append(shards, s)
	}
	return shards, nil
}

// findUnlisted returns nil where there is no CLUSTER NODES to be had.
func (r *Router) findUnlisted(ctx context.Context, m *slotMap) *unlisted {
	if r.cfg.mayBeStandalone() || len(m.ids) == 0 {
		return nil
	}
	source, err := r.informant(m.source.origin) // it has just answered, which another may not
	if err != nil {
		return nil
	}
	nodes := source.Nodes(ctx)
	byName := slices.ContainsFunc(nodes, func(n topology.Node) bool {
		return n.Hostname != "" && m.byAnnounced[n.Addr(true)] != nil
	})
	others := new(unlisted)
	for _, n := range nodes {
		if m.ids[n.ID] || !n.Reachable {
			continue
		}
		s, err := r.member(topology.Resolve(n.Addr(byName), source.Addr, nil), !n.Master)
		switch {
		case err != nil:
		case n.Master && !deniesBeingEmptyMaster(ctx, s):
			others.masters = append(others.masters, s.Addr)
		case s.Ping(ctx) == nil: // one that is loading takes no commands
			others.replicas = append(others.replicas, s.Addr)
		}
	}
	slices.Sort(others.masters)
	return others
}

// deniesBeingEmptyMaster asks the node itself. After a failover the others take the
// old master for one without slots, while it has a copy of the new one's keys.
func deniesBeingEmptyMaster(ctx context.Context, s *shard.Shard) bool {
	return slices.ContainsFunc(s.Nodes(ctx), func(n topology.Node) bool {
		return n.Myself && (!n.Master || n.HasSlots)
	})
}
