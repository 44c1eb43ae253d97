package redis

import (
	"errors"
	"fmt"
	"slices"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// An address can pass from a node of this cluster to a server of somebody else's, as
// those of pods do. So a cluster is recognized by its nodes' IDs.

// A strangerError refuses a connection to a server that is not of this cluster.
type strangerError struct {
	addr   string
	ranges []ClusterSlot // of its own cluster, if it has one
}

func (e *strangerError) Error() string {
	return fmt.Sprintf("redis: the server at %s is not a node of this cluster", e.addr)
}

func nodeIDs(ranges []ClusterSlot) map[string]bool {
	ids := map[string]bool{}
	for _, r := range ranges {
		for _, n := range r.Nodes {
			if n.ID != "" {
				ids[n.ID] = true
			}
		}
	}
	return ids
}

// listsAny reports whether ranges have one of the nodes in ids.
func listsAny(ranges []ClusterSlot, ids map[string]bool) bool {
	return slices.ContainsFunc(ranges, func(r ClusterSlot) bool {
		return slices.ContainsFunc(r.Nodes, func(n ClusterNode) bool { return ids[n.ID] })
	})
}

// adaptNode is the shardSet's adapt.
func (r *clusterRouter) adaptNode(addr string, opt *Options) {
	opt.vet.masterIsEmpty = func() bool { return r.masterIsEmpty(addr) }
	if r.opt.ClusterSlots != nil { // the nodes may be standalone servers
		return
	}
	opt.follows = true
	opt.vet.check = func(cn *pool.Conn, opt *Options) error { return r.check(addr, cn, opt) }
	opt.ownSlot = func() int {
		if m := r.slots.Load(); m != nil {
			return m.anySlotOf(addr)
		}
		return 0
	}
}

// check refuses a stranger, and a replica that has nothing to read yet.
func (r *clusterRouter) check(addr string, cn *pool.Conn, opt *Options) error {
	m := r.slots.Load()
	if m == nil {
		return nil
	}
	if err := checkMember(m, addr, cn, opt); err != nil {
		return err
	}
	if r.opt.ReadOnly && m.isReplica(addr) {
		return checkSynced(cn, opt, true)
	}
	return nil
}

func (r *clusterRouter) masterIsEmpty(replica string) bool {
	m := r.slots.Load()
	if m == nil {
		return false
	}
	master := m.masterOfReplica(replica)
	if master == nil {
		return false
	}
	keys, err := master.prober().DBSize(r.shards.ctx).Result()
	return err == nil && keys == 0
}

func checkMember(m *slotMap, addr string, cn *pool.Conn, opt *Options) error {
	if len(m.ids) == 0 {
		return nil
	}
	id, err := ask(cn, opt, proto.String, "cluster", "myid")
	if m.ids[id] || cn.Broken() || turnedAway(err) {
		return err
	}
	// A node that is new, or will not give its ID, is known by the company it keeps.
	var slots ClusterSlotsCmd
	_, err = ask(cn, opt, func(r *proto.Reader) (struct{}, error) { return struct{}{}, slots.readReply(r) }, "cluster", "slots")
	switch {
	case cn.Broken(), isRefusal(serverText(err)), hasCode(err, "BUSY"):
		return err
	case listsAny(slots.val, m.ids):
		return nil
	}
	return &strangerError{addr: addr, ranges: slots.val}
}

// rebuilt returns the slots of a cluster that has taken the place of this one, when
// none of its nodes gave any. That takes most of the seeds, and no sign of life
// from the old nodes.
func (r *clusterRouter) rebuilt(failures []answer) (answer, bool) {
	var foreign []answer
	for _, a := range failures {
		var stranger *strangerError
		isSeed := slices.Contains(r.seeds, a.origin)
		switch {
		case IsAuthError(a.err) && !isSeed: // a stranger with another password says the same
		case serverText(a.err) != "":
			return answer{}, false
		case isSeed && errors.As(a.err, &stranger) && checkSlots(stranger.ranges) == nil:
			foreign = append(foreign, answer{ranges: stranger.ranges, origin: a.origin})
		}
	}
	for _, candidate := range foreign {
		ids, backers := nodeIDs(candidate.ranges), 0
		for _, a := range foreign {
			if listsAny(a.ranges, ids) {
				backers++
			}
		}
		if 2*backers > len(r.seeds) {
			return candidate, true
		}
	}
	return answer{}, false
}
