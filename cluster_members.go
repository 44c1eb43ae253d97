package redis

import (
	"context"
	"slices"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/topology"
)

// The slot map leaves out a master with no slots, and a replica that has had nothing
// to replicate. Both may be serving a moment later, so commands for every node go to
// them too. A master that is importing its first slot even has keys.

// unlisted holds the addresses of those nodes. It is immutable.
type unlisted struct{ masters, replicas []string }

// members returns all the masters and all the replicas. The masters with no slots come
// last. With fresh, the cluster is asked first.
func (r *clusterRouter) members(ctx context.Context, fresh bool) (m *slotMap, masters, replicas []*shard, err error) {
	if fresh {
		m, err = r.fresh(ctx)
	} else {
		m, err = r.current(ctx)
	}
	if err != nil {
		return nil, nil, nil, err
	}
	others := r.unlisted.Load()
	if fresh {
		others = r.findUnlisted(ctx, m)
		r.unlisted.Store(others)
	}
	if others == nil {
		return m, m.masters, m.replicas(), nil
	}
	masters, err = r.withShards(m, m.masters, others.masters)
	if err == nil {
		replicas, err = r.withShards(m, m.replicas(), others.replicas)
	}
	return m, masters, replicas, err
}

// withShards returns listed, followed by the nodes at addrs that m does not have.
func (r *clusterRouter) withShards(m *slotMap, listed []*shard, addrs []string) ([]*shard, error) {
	shards := slices.Clip(listed)
	for _, addr := range addrs {
		s, err := r.shards.get(addr)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(m.nodes, s) {
			shards = append(shards, s)
		}
	}
	return shards, nil
}

// findUnlisted returns nil where there is no CLUSTER NODES to be had.
func (r *clusterRouter) findUnlisted(ctx context.Context, m *slotMap) *unlisted {
	if r.opt.ClusterSlots != nil || len(m.ids) == 0 {
		return nil
	}
	source, err := r.shards.get(m.origin) // it has just answered, which another may not
	if err != nil {
		return nil
	}
	nodes := source.clusterNodes(ctx)
	byName := slices.ContainsFunc(nodes, func(n topology.Node) bool {
		return n.Hostname != "" && m.byAnnounced[n.Addr(true)] != nil
	})
	others := new(unlisted)
	for _, n := range nodes {
		if m.ids[n.ID] || !n.Reachable {
			continue
		}
		s, err := r.shards.get(topology.Resolve(n.Addr(byName), source.addr, nil))
		switch {
		case err != nil:
		case n.Master && !s.deniesBeingEmptyMaster(ctx):
			others.masters = append(others.masters, s.addr)
		case s.ask(ctx, NewStatusCmd(ctx, "ping")) == nil: // one that is loading takes no commands
			others.replicas = append(others.replicas, s.addr)
		}
	}
	slices.Sort(others.masters)
	return others
}

func (s *shard) clusterNodes(ctx context.Context) []topology.Node {
	cmd := NewStringCmd(ctx, "cluster", "nodes")
	_ = s.ask(ctx, cmd) // an ACL or a proxy may refuse it
	return topology.ParseNodes(cmd.Val())
}

// deniesBeingEmptyMaster asks the node itself. After a failover the others take the
// old master for one without slots, while it has a copy of the new one's keys.
func (s *shard) deniesBeingEmptyMaster(ctx context.Context) bool {
	return slices.ContainsFunc(s.clusterNodes(ctx), func(n topology.Node) bool {
		return n.Myself && (!n.Master || n.HasSlots)
	})
}

func (r *clusterRouter) reach(ctx context.Context, facts *cmdinfo.Command, fresh bool) ([]*shard, uint64, error) {
	if !needsEveryNode(facts) && !facts.Is(cmdinfo.ScriptCache) {
		return r.reachInUse(ctx, facts)
	}
	m, masters, replicas, err := r.members(ctx, fresh || facts.Is(cmdinfo.ScriptCache))
	switch {
	case err != nil:
		return nil, 0, err
	case facts.Fanout == cmdinfo.AllNodes:
		return slices.Concat(masters, replicas), m.digest, nil
	}
	return masters, m.digest, nil
}

// reachInUse is reach for a command that concerns the nodes which calls go to.
func (r *clusterRouter) reachInUse(ctx context.Context, facts *cmdinfo.Command) ([]*shard, uint64, error) {
	m, err := r.current(ctx)
	switch {
	case err != nil:
		return nil, 0, err
	case facts.Fanout == cmdinfo.AllNodes:
		return m.nodes, m.digest, nil
	case facts.Is(cmdinfo.Vouches):
		return slices.Concat(m.masters, r.redirectedTo(m)), m.digest, nil
	}
	return m.masters, m.digest, nil
}

// redirectedTo returns the nodes that have taken writes by a redirect, and that m does
// not have as masters yet.
func (r *clusterRouter) redirectedTo(m *slotMap) []*shard {
	return slices.DeleteFunc(r.shards.all(), func(s *shard) bool {
		return !s.tookRedirect.Load() || slices.Contains(m.masters, s)
	})
}
