package sentinel

import (
	"context"
	"slices"
	"sync"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/topology"
)

// A SlotReader is the router that goes by a SlotSource.
type SlotReader interface {
	// Refresh reloads the slot map, and returns when it has.
	Refresh()
	// Evict closes the node at addr without letting its calls finish.
	Evict(addr string, cause error)
}

// A SlotSource presents the master and its replicas as a cluster with one range of slots,
// for a client that spreads its reads over them.
type SlotSource struct {
	// Reader must be set before the first call of Slots.
	Reader SlotReader

	sentinels *group

	mu     sync.Mutex // guards mapped
	mapped replicaSet // what the last slot map was made of
}

// NewSlotSource returns a source that does not dial before the first call of Slots.
func NewSlotSource(cfg Config) *SlotSource {
	s := new(SlotSource)
	s.sentinels = newGroup(cfg, true, s.follow)
	return s
}

// Slots returns the slot map. It also runs after calls fail, so it has the sentinels asked again.
func (s *SlotSource) Slots(ctx context.Context) ([]topology.Range, error) {
	s.sentinels.refresh()
	set, err := s.sentinels.await(ctx)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	old := s.mapped.master
	s.mapped = set
	s.mu.Unlock()
	if old != set.master {
		// The router would let it finish its writes, which it then discards.
		s.Reader.Evict(old, node.ErrFailedOver)
	}
	nodes := []topology.Endpoint{{Addr: set.master}}
	for _, addr := range set.replicas {
		nodes = append(nodes, topology.Endpoint{Addr: addr})
	}
	return []topology.Range{{End: topology.Slots - 1, Nodes: nodes}}, nil
}

// follow has the slot map reloaded if it is out of date.
func (s *SlotSource) follow() {
	set := s.sentinels.servers()
	s.mu.Lock()
	isCurrent := set.master == s.mapped.master && slices.Equal(set.replicas, s.mapped.replicas)
	s.mu.Unlock()
	if !isCurrent {
		s.Reader.Refresh()
	}
}

// Hold is the node.Gate that keeps writes back during a failover.
func (s *SlotSource) Hold(ctx context.Context, j command.Job) error {
	return s.sentinels.hold.wait(ctx, j)
}

// Enrol adds what the sentinels ask of the node at addr.
func (s *SlotSource) Enrol(addr string, m *node.Membership) {
	m.Gate = s.Hold
	m.Vet = s.sentinels.vet(addr, true, m.Vet.MasterIsEmpty)
}

// Close stops watching the sentinels.
func (s *SlotSource) Close() { s.sentinels.close() }
