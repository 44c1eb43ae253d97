package cluster

import (
	"context"
	"slices"

	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

// zoneKey is where Valkey 9.1 has a node's availability zone in CLUSTER SLOTS.
const zoneKey = "availability-zone"

// locateNodes finds out in the background which of m's nodes are in the client's zone. With
// again it asks those that have answered too. It returns a channel for each question, which
// is closed at its end.
func (r *Router) locateNodes(m *slotMap, again bool) (asked []<-chan struct{}) {
	if r.cfg.Zone == nil {
		return nil
	}
	for _, s := range m.nodes {
		switch {
		case m.zones[s] != "":
			r.cfg.Zone.Note(&s.Place, m.zones[s])
		case again, !s.Place.IsKnown():
			asked = append(asked, s.Locate(r.cfg.Zone))
		}
	}
	return asked
}

// lacksZones reports whether the client has a zone, and does not know where a node of m is.
func (r *Router) lacksZones(m *slotMap) bool {
	return r.cfg.Zone != nil && slices.ContainsFunc(m.nodes, func(s *shard.Shard) bool { return !s.Place.IsKnown() })
}

// awaitZones waits a little for what locateNodes has asked.
func awaitZones(ctx context.Context, asked []<-chan struct{}) {
	ctx, cancel := context.WithTimeout(ctx, topology.ZoneWait)
	defer cancel()
	for _, ended := range asked {
		select {
		case <-ended:
		case <-ctx.Done():
		}
	}
}
