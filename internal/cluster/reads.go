package cluster

import (
	"math"
	"time"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

// A ReadPolicy says where reads go. It chooses among the nodes in the client's zone, if one
// of those that it allows is there and works.
type ReadPolicy uint8

// The policies. Each falls back on the master.
const (
	FromMaster         ReadPolicy = iota
	FromReplica                   // any, at random
	FromZone                      // as FromReplica, but a master in the zone beats a replica outside
	FromAny                       // of the master and its replicas, at random
	FromNearest                   // of the master and its replicas
	fromNearestReplica            // what a wish makes of FromNearest
)

// given returns the policy for a call with a wish.
func (p ReadPolicy) given(wish topology.Wish) ReadPolicy {
	switch {
	case wish == topology.NoWish:
		return p
	case wish == topology.WishMaster:
		return FromMaster
	case p == FromNearest:
		return fromNearestReplica
	}
	return FromReplica
}

// of returns the policy for one command.
func (p ReadPolicy) of(c *command.State) ReadPolicy {
	if p == FromMaster || !c.SuitsReplica() {
		return FromMaster
	}
	return p
}

// choose returns one of a master and its replicas, of which there is at least one.
func (p ReadPolicy) choose(nodes []*shard.Shard) *shard.Shard {
	master := nodes[0]
	if p == FromReplica || p == fromNearestReplica {
		nodes = nodes[1:]
	}
	var room [8]*shard.Shard // spares the usual case an allocation
	if local := appendLocal(room[:0], nodes); len(local) > 0 {
		nodes = local
	}
	hasBothKinds := nodes[0] == master && len(nodes) > 1
	switch {
	case p == FromNearest, p == fromNearestReplica:
		return nearest(nodes)
	case p == FromZone && hasBothKinds:
		return shard.AnyOf(nodes[1:])
	}
	return shard.AnyOf(nodes)
}

// appendLocal appends the nodes that are in the client's zone, and work.
func appendLocal(dst, nodes []*shard.Shard) []*shard.Shard {
	for _, s := range nodes {
		if s.Place.InZone() && !s.Failing() {
			dst = append(dst, s)
		}
	}
	return dst
}

// nearest returns the quickest of the nodes that work and have been measured,
// or else the first.
func nearest(nodes []*shard.Shard) *shard.Shard {
	best := nodes[0]
	least := time.Duration(math.MaxInt64)
	for _, s := range nodes {
		if latency := s.Latency(); latency > 0 && latency < least && !s.Failing() {
			best = s
			least = latency
		}
	}
	return best
}
