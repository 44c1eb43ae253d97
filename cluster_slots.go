package redis

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/redwing-go/redis/internal/topology"
)

var errNoSlots = errors.New("redis: the cluster has no slots assigned")

// A slotMap says which nodes serve each slot. It is immutable.
type slotMap struct {
	rangeOf [topology.Slots]uint16 // an index into ranges
	ranges  [][]*shard             // each a master and its replicas; the first is empty

	masters     []*shard // by their lowest slot
	nodes       []*shard // the masters, and then the replicas
	byAnnounced map[string]*shard
	ids         map[string]bool // of the nodes, where they were given
	origin      string          // the address of the node that gave it
	digest      uint64          // of which master has which slots
}

// checkSlots returns why ranges are no slot map, or nil.
func checkSlots(ranges []ClusterSlot) error {
	if len(ranges) > topology.Slots {
		return fmt.Errorf("redis: the slot map has %d ranges, which is more than there are slots", len(ranges))
	}
	served := false
	for _, r := range ranges {
		if r.Start < 0 || r.End < r.Start || r.End >= topology.Slots {
			return fmt.Errorf("redis: the slot map has the range %d-%d, and slots go from 0 to %d", r.Start, r.End, topology.Slots-1)
		}
		served = served || len(r.Nodes) > 0
	}
	if !served {
		return errNoSlots
	}
	return nil
}

// newSlotMap makes a map of ranges, which have passed checkSlots.
func newSlotMap(ranges []ClusterSlot, shardAt func(ClusterNode) (*shard, error)) (*slotMap, error) {
	m := &slotMap{ranges: [][]*shard{nil}, byAnnounced: map[string]*shard{}, ids: nodeIDs(ranges)}
	for _, r := range slices.SortedStableFunc(slices.Values(ranges), func(a, b ClusterSlot) int { return cmp.Compare(a.Start, b.Start) }) {
		if len(r.Nodes) == 0 {
			continue
		}
		nodes := make([]*shard, len(r.Nodes))
		for i, n := range r.Nodes {
			s, err := shardAt(n)
			if err != nil {
				return nil, err
			}
			if other, seen := m.byAnnounced[n.Addr]; seen && other != s {
				m.byAnnounced[n.Addr] = nil // several hosts are unknown
			} else {
				m.byAnnounced[n.Addr] = s
			}
			nodes[i] = s
		}
		for slot := r.Start; slot <= r.End; slot++ {
			m.rangeOf[slot] = uint16(len(m.ranges))
		}
		m.ranges = append(m.ranges, nodes)
	}
	m.listNodes()
	return m, nil
}

func (m *slotMap) listNodes() {
	listed := map[*shard]bool{}
	list := func(s *shard) {
		if !listed[s] {
			listed[s], m.nodes = true, append(m.nodes, s)
		}
	}
	var layout []byte
	var last *shard
	for slot := range topology.Slots {
		if nodes := m.nodesOf(slot); len(nodes) > 0 && nodes[0] != last {
			last = nodes[0]
			list(last)
			layout = fmt.Appendln(layout, slot, last.addr)
		}
	}
	m.masters, m.digest = slices.Clip(m.nodes), xxhash.Sum64(layout)
	for _, nodes := range m.ranges {
		for _, s := range nodes {
			list(s)
		}
	}
}

// nodesOf returns the slot's master and then its replicas, if it has any.
func (m *slotMap) nodesOf(slot int) []*shard {
	if slot == noSlot {
		return nil
	}
	return m.ranges[m.rangeOf[slot]]
}

// anySlotOf returns one of the slots of the master at addr, at random.
func (m *slotMap) anySlotOf(addr string) int {
	start := rand.N(topology.Slots)
	for i := range topology.Slots {
		slot := (start + i) % topology.Slots
		if nodes := m.nodesOf(slot); len(nodes) > 0 && nodes[0].addr == addr {
			return slot
		}
	}
	return start
}

// isReplica reports whether the node at addr is listed as a replica.
func (m *slotMap) isReplica(addr string) bool {
	return slices.ContainsFunc(m.replicas(), func(s *shard) bool { return s.addr == addr })
}

// masterOfReplica returns the master of the replica at addr, or nil.
func (m *slotMap) masterOfReplica(addr string) *shard {
	for _, nodes := range m.ranges {
		if slices.IndexFunc(nodes, func(s *shard) bool { return s.addr == addr }) > 0 {
			return nodes[0]
		}
	}
	return nil
}

func (m *slotMap) replicas() []*shard { return m.nodes[len(m.masters):] }

// together reports whether one master has all the keys.
func (m *slotMap) together(keys []string) bool {
	master := func(key string) []*shard {
		nodes := m.nodesOf(topology.Slot(key))
		return nodes[:min(len(nodes), 1)]
	}
	return !slices.ContainsFunc(keys, func(key string) bool { return !slices.Equal(master(key), master(keys[0])) })
}

// locate returns the address of the node that a redirect from origin names.
func (m *slotMap) locate(announced, origin string) string {
	if s := m.byAnnounced[announced]; s != nil {
		return s.addr
	}
	return topology.Resolve(announced, origin, nil)
}
