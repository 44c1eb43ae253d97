package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

var errNoSlots = fault.Unavailable(errors.New("redis: the cluster has no slots assigned"))

// A slotMap says which nodes serve each slot. It is immutable.
type slotMap struct {
	router  *Router
	rangeOf [topology.Slots]uint16 // an index into ranges
	ranges  [][]*shard.Shard       // each a master and its replicas; the first is empty
	// readers is like ranges, with the replicas as reads reach them. It is nil while none do.
	readers [][]*shard.Shard

	masters []*shard.Shard // by their lowest slot
	nodes   []*shard.Shard // the masters, and then the replicas
	all     []*shard.Shard // those, and then the readers that are not among them
	// byAnnounced has nil for an address that several nodes share, as those of unknown hosts do.
	byAnnounced map[string]*shard.Shard
	ids         map[string]bool         // of the nodes, where they were given
	zones       map[*shard.Shard]string // of the nodes, where they were given
	source      answer                  // what it was made of
	digest      uint64                  // of which master has which slots
}

// checkRanges returns why ranges are no slot map, or nil.
func checkRanges(ranges []topology.Range) error {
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

// newSlotMap makes a map of an answer whose ranges have passed checkRanges.
// r.installing is held.
func (r *Router) newSlotMap(a answer) (*slotMap, error) {
	m := &slotMap{
		router:      r,
		ranges:      [][]*shard.Shard{nil},
		byAnnounced: map[string]*shard.Shard{},
		ids:         nodeIDs(a.ranges),
		zones:       map[*shard.Shard]string{},
		source:      a,
	}
	byStart := func(a, b topology.Range) int { return cmp.Compare(a.Start, b.Start) }
	for _, slots := range slices.SortedStableFunc(slices.Values(a.ranges), byStart) {
		if len(slots.Nodes) == 0 {
			continue
		}
		if err := m.addRange(slots); err != nil {
			return nil, err
		}
	}
	if r.readsReplicas {
		if err := m.addReaders(); err != nil {
			return nil, err
		}
	}
	m.listNodes()
	return m, nil
}

func (m *slotMap) addRange(slots topology.Range) error {
	nodes := make([]*shard.Shard, len(slots.Nodes))
	for i, n := range slots.Nodes {
		s, err := m.router.member(topology.Resolve(n.Addr, m.source.origin, n.NetworkingMetadata), i > 0)
		if err != nil {
			return err
		}
		nodes[i] = s
		m.zones[s] = n.NetworkingMetadata[zoneKey]
		if other, seen := m.byAnnounced[n.Addr]; seen && other != s {
			m.byAnnounced[n.Addr] = nil
		} else {
			m.byAnnounced[n.Addr] = s
		}
	}
	for slot := slots.Start; slot <= slots.End; slot++ {
		m.rangeOf[slot] = uint16(len(m.ranges))
	}
	m.ranges = append(m.ranges, nodes)
	return nil
}

// member returns the node at addr as a slot map lists it. Only where the options have reads go
// to replicas is that a reader: no other client is to depend on READONLY, or on their sync.
func (r *Router) member(addr string, isReplica bool) (*shard.Shard, error) {
	if isReplica && r.cfg.readsReplicas() {
		return r.reader(addr)
	}
	return r.shards.Named(addr)
}

// reader returns the node by which reads reach the replica at addr.
func (r *Router) reader(addr string) (*shard.Shard, error) {
	if r.cfg.mayBeStandalone() { // it needs no READONLY
		return r.shards.Named(addr)
	}
	return r.shards.Reader(addr)
}

// addReaders fills in readers.
func (m *slotMap) addReaders() error {
	m.readers = make([][]*shard.Shard, len(m.ranges))
	for i, nodes := range m.ranges {
		m.readers[i] = slices.Clone(nodes)
		for at := 1; at < len(nodes); at++ {
			reader, err := m.router.reader(nodes[at].Addr)
			if err != nil {
				return err
			}
			m.readers[i][at] = reader
		}
	}
	return nil
}

// listNodes fills in masters, nodes, all and digest.
func (m *slotMap) listNodes() {
	listed := map[*shard.Shard]bool{}
	list := func(s *shard.Shard) {
		if !listed[s] {
			listed[s] = true
			m.all = append(m.all, s)
		}
	}
	var layout []byte
	var last *shard.Shard
	for slot := range topology.Slots {
		if master := m.masterOf(slot); master != nil && master != last {
			last = master
			list(master)
			layout = fmt.Appendln(layout, slot, master.Addr)
		}
	}
	m.masters = slices.Clip(m.all)
	m.digest = xxhash.Sum64(layout)
	for _, s := range slices.Concat(m.ranges...) {
		list(s)
	}
	m.nodes = slices.Clip(m.all)
	for _, s := range slices.Concat(m.readers...) {
		list(s)
	}
}

// nodesOf returns the slot's master and then its replicas, if it has any.
func (m *slotMap) nodesOf(slot int) []*shard.Shard {
	if slot == noSlot {
		return nil
	}
	return m.ranges[m.rangeOf[slot]]
}

// masterOf returns nil for a slot that nobody serves.
func (m *slotMap) masterOf(slot int) *shard.Shard {
	if nodes := m.nodesOf(slot); len(nodes) > 0 {
		return nodes[0]
	}
	return nil
}

// anySlotOf returns one of the slots of the master at addr, at random.
// Each is as likely, or one that follows a gap would come up time and again.
func (m *slotMap) anySlotOf(addr string) int {
	chosen := rand.N(topology.Slots)
	owned := 0
	for slot := range topology.Slots {
		if master := m.masterOf(slot); master == nil || master.Addr != addr {
			continue
		}
		owned++
		if rand.N(owned) == 0 {
			chosen = slot
		}
	}
	return chosen
}

func (m *slotMap) replicas() []*shard.Shard { return m.nodes[len(m.masters):] }

// nodeAt returns the node at addr, or nil if it is not listed.
func (m *slotMap) nodeAt(addr string) *shard.Shard {
	if at := slices.IndexFunc(m.nodes, func(s *shard.Shard) bool { return s.Addr == addr }); at >= 0 {
		return m.nodes[at]
	}
	return nil
}

// isReplica reports whether the node at addr is listed as a replica.
func (m *slotMap) isReplica(addr string) bool {
	return slices.ContainsFunc(m.replicas(), func(s *shard.Shard) bool { return s.Addr == addr })
}

// masterOfReplica returns the master of the replica at addr, or nil.
func (m *slotMap) masterOfReplica(addr string) *shard.Shard {
	for _, nodes := range m.ranges {
		if slices.IndexFunc(nodes, func(s *shard.Shard) bool { return s.Addr == addr }) > 0 {
			return nodes[0]
		}
	}
	return nil
}

// together reports whether one master has all the keys.
func (m *slotMap) together(keys []string) bool {
	return shard.SharePlace(keys, func(key string) *shard.Shard { return m.masterOf(topology.Slot(key)) })
}

// locate returns the address of the node that a redirect from origin names.
func (m *slotMap) locate(announced, origin string) string {
	if s := m.byAnnounced[announced]; s != nil {
		return s.Addr
	}
	return topology.Resolve(announced, origin, nil)
}
