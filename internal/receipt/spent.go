package receipt

import (
	"sync"

	"github.com/redwing-go/redis/internal/topology"
)

// maxSpentBytes bounds the names that wait to be deleted. Those that are forgotten expire.
const maxSpentBytes = 4 << 20

// Spent has the receipts on one server that nobody will ask for, since their replies have
// come. Each later write deletes one in its own slot, so they do not pile up, and no
// round trip is made for them. Its zero value is empty, and it is safe for concurrent use.
type Spent struct {
	mu     sync.Mutex // guards the fields below
	bySlot map[int][]string
	bytes  int
}

func (s *Spent) add(anchor, name string) {
	slot := topology.Slot(anchor)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bySlot == nil || s.bytes > maxSpentBytes {
		s.bySlot = map[int][]string{}
		s.bytes = 0
	}
	s.bySlot[slot] = append(s.bySlot[slot], name)
	s.bytes += len(name)
}

// take returns a receipt in the slot of anchor, or "".
func (s *Spent) take(anchor string) string {
	slot := topology.Slot(anchor)
	s.mu.Lock()
	defer s.mu.Unlock()
	names := s.bySlot[slot]
	if len(names) == 0 {
		return ""
	}
	last := len(names) - 1
	name := names[last]
	names[last] = ""
	s.bySlot[slot] = names[:last]
	s.bytes -= len(name)
	return name
}
