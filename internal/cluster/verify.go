package cluster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/topology"
)

// An address can pass from a node of this cluster to a server of somebody else's, as
// those of pods do. So a cluster is recognized by its nodes' IDs.

// A strangerError refuses a connection to a server that is not of this cluster.
type strangerError struct {
	addr   string
	ranges []topology.Range // of its own cluster, if it has one
}

func (e *strangerError) Error() string {
	return fmt.Sprintf("redis: the server at %s is not a node of this cluster", e.addr)
}

func nodeIDs(ranges []topology.Range) map[string]bool {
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
func listsAny(ranges []topology.Range, ids map[string]bool) bool {
	return slices.ContainsFunc(ranges, func(r topology.Range) bool {
		return slices.ContainsFunc(r.Nodes, func(n topology.Endpoint) bool { return ids[n.ID] })
	})
}

// adaptNode says what the cluster asks of the node at addr.
func (r *Router) adaptNode(addr string, m *node.Membership) {
	m.AbsentFor = absentFor
	m.Vet.MasterIsEmpty = func() bool { return r.masterIsEmpty(addr) }
	if r.cfg.mayBeStandalone() {
		return
	}
	isReader := m.SendsReadOnly
	m.SkipsPrimaryWatch = true
	m.Vet.Check = func(line node.Line) error { return r.check(addr, isReader, line) }
	m.OwnSlot = func() int {
		if slots := r.slots.Load(); slots != nil {
			return slots.anySlotOf(addr)
		}
		return 0
	}
}

// check refuses a stranger, and a replica that has nothing to read yet.
func (r *Router) check(addr string, isReader bool, line node.Line) error {
	m := r.slots.Load()
	if m == nil {
		return nil
	}
	if err := m.checkMember(addr, line); err != nil {
		return err
	}
	if isReader && m.isReplica(addr) {
		return line.CheckSynced(true, func() bool { return r.masterIsEmpty(addr) })
	}
	return nil
}

func (r *Router) masterIsEmpty(replica string) bool {
	m := r.slots.Load()
	if m == nil {
		return false
	}
	master := m.masterOfReplica(replica)
	if master == nil {
		return false
	}
	keys := command.NewQuery(proto.Int, "dbsize")
	err := master.Member.RunPrivately(r.shards.Context(), command.One(keys.Item()))
	return err == nil && keys.Val == 0
}

func (m *slotMap) checkMember(addr string, line node.Line) error {
	if len(m.ids) == 0 {
		return nil
	}
	id, err := node.Ask(line, proto.String, "cluster", "myid")
	if m.ids[id] || line.EndedBy(err) {
		return err
	}
	// A node that is new, or will not give its ID, is known by the company it keeps.
	ranges, err := node.Ask(line, topology.ReadRanges, "cluster", "slots")
	switch {
	case line.Broken(), fault.IsRefusal(err), fault.IsBusy(err):
		return err
	case err != nil:
		return fault.Unavailable(&strangerError{addr: addr})
	case listsAny(ranges, m.ids):
		return nil
	}
	return fault.Unavailable(&strangerError{addr: addr, ranges: ranges})
}

// rebuilt returns the slots of a cluster that has taken the place of this one, when
// none of its nodes gave any. That takes most of the seeds, and no sign of life
// from the old nodes.
func (r *Router) rebuilt(failures []answer) (answer, bool) {
	var foreign []answer
	for _, a := range failures {
		var stranger *strangerError
		isSeed := slices.Contains(r.seeds, a.origin)
		switch {
		case fault.IsAuth(a.err) && !isSeed: // a stranger with another password says the same
		case fault.IsReply(a.err):
			return answer{}, false
		case isSeed && errors.As(a.err, &stranger) && checkRanges(stranger.ranges) == nil:
			foreign = append(foreign, answer{ranges: stranger.ranges, origin: a.origin})
		}
	}
	for _, candidate := range foreign {
		ids := nodeIDs(candidate.ranges)
		backers := 0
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
