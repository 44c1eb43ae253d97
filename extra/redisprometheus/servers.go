package redisprometheus

import (
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxServers = 256
	forgetIdle = 15 * time.Minute
)

// servers bounds the values of the server label, while addresses come and go.
type servers struct {
	limit int

	mu     sync.RWMutex // guards byAddr; held while a series is used, or deleted
	byAddr map[string]*usage
}

type usage struct {
	label string
	used  atomic.Bool // since the last scrape
	seen  time.Time   // the last scrape that found it used
}

// with runs record with the label for addr.
func (s *servers) with(addr string, record func(label string)) {
	s.mu.RLock()
	u := s.byAddr[addr]
	full := len(s.byAddr) >= s.limit
	if u != nil || full {
		defer s.mu.RUnlock()
		record(u.touch())
		return
	}
	s.mu.RUnlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	u = s.byAddr[addr] // another call may have added it meanwhile
	if u == nil && len(s.byAddr) < s.limit {
		u = &usage{label: strings.ToValidUTF8(addr, "\uFFFD")} // Prometheus panics on anything else
		s.byAddr[addr] = u
	}
	record(u.touch())
}

// touch returns u's label. u is nil for an address that found no room.
func (u *usage) touch() string {
	if u == nil {
		return other
	}
	if !u.used.Load() { // spares the cache line a write for each call
		u.used.Store(true)
	}
	return u.label
}

// expire forgets the servers that have been idle, and has drop delete their series.
func (s *servers) expire(now time.Time, drop func(label string)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for addr, u := range s.byAddr {
		wasUsed := u.used.Swap(false)
		if wasUsed {
			u.seen = now
		} else if now.Sub(u.seen) >= forgetIdle {
			delete(s.byAddr, addr)
			drop(u.label)
		}
	}
}
