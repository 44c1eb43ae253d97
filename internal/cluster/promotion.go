package cluster

import (
	"slices"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

// A master that redirects to its own replica has changed places with it. That goes into the slot
// map at once. A reload may be topology.Spacing away, and the old master is often stopped next,
// which would leave the writes in doubt that were still sent there.

// notePromotion corrects the slot map if a reply of from to j shows that it is no longer a master.
func (r *Router) notePromotion(from *shard.Shard, j command.Job) {
	if r.cfg.mayBeStandalone() { // the user has the say on the map
		return
	}
	// Whoever holds the lock is putting a newer map in force. If that is wrong too, the next MOVED tells.
	if !r.installing.TryLock() {
		return
	}
	defer r.installing.Unlock()
	m := r.slots.Load()
	if m == nil {
		return
	}
	if heir, ok := m.heirOf(from, j); ok {
		_ = fault.Guard(func() error { return r.install(m.source.promoting(heir)) }) // the reload reports a failure
	}
}

// heirOf returns the address of the replica of master to which that has redirected a command of j.
func (m *slotMap) heirOf(master *shard.Shard, j command.Job) (addr string, ok bool) {
	for _, c := range j.Items() {
		to, isRedirect := redirectOf(c.State)
		if !isRedirect || to.asking {
			continue
		}
		addr = m.locate(to.announced, to.origin)
		if m.masterOfReplica(addr) == master {
			return addr, true
		}
	}
	return "", false
}

// promoting returns a copy of a in which the replica at addr and its master have changed places.
func (a answer) promoting(addr string) answer {
	isHeir := func(n topology.Endpoint) bool {
		return topology.Resolve(n.Addr, a.origin, n.NetworkingMetadata) == addr
	}
	a.ranges = slices.Clone(a.ranges)
	for i, slots := range a.ranges {
		at := slices.IndexFunc(slots.Nodes, isHeir)
		if at <= 0 {
			continue
		}
		nodes := slices.Clone(slots.Nodes)
		nodes[0] = slots.Nodes[at]
		nodes[at] = slots.Nodes[0]
		a.ranges[i].Nodes = nodes
	}
	return a
}
