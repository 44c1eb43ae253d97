package receipt

import (
	"slices"
	"sync"
)

// maxSpentBytes bounds the names that wait to be deleted. Those that are forgotten expire.
const maxSpentBytes = 4 << 20

// Spent has the receipts on one server that nobody will ask for, since their replies have
// come. Each later write deletes one in its own slot, so they do not pile up, and no
// round trip is made for them. Its zero value is empty, and it is safe for concurrent use.
type Spent struct {
	mu     sync.Mutex // guards the fields below
	bySlot map[int][]any
	bytes  int
}

// add takes a name as an argument, which is a string.
func (s *Spent) add(slot int, name any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bySlot == nil || s.bytes > maxSpentBytes {
		s.bySlot = map[int][]any{}
		s.bytes = 0
	}
	s.bySlot[slot] = append(s.bySlot[slot], name)
	s.bytes += len(name.(string))
}

// take returns the name of a receipt in slot, or nil.
func (s *Spent) take(slot int) any {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := s.bySlot[slot]
	if len(names) == 0 {
		return nil
	}
	last := len(names) - 1
	name := names[last]
	s.bySlot[slot] = slices.Delete(names, last, last+1)
	s.bytes -= len(name.(string))
	return name
}
