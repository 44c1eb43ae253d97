// Package recent has a map that forgets its older entries, so that it can be written to
// for ever. It knows nothing of Redis.
package recent

import "sync"

// Remembered is how many of the latest writes a Map is sure to have. It holds at most twice that.
const Remembered = 8192

// A Map is safe for concurrent use. Its zero value is empty.
type Map[K comparable, V any] struct {
	mu       sync.Mutex // guards the fields below
	now, old map[K]V
}

// Put sets the value of key.
func (m *Map[K, V]) Put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.now == nil || len(m.now) >= Remembered {
		m.old = m.now
		m.now = map[K]V{}
	}
	m.now[key] = value
}

// Get returns the value of key, unless that has been forgotten.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if value, ok := m.now[key]; ok {
		return value, true
	}
	value, ok = m.old[key]
	return value, ok
}
