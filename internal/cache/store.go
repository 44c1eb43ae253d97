// Package cache keeps replies in memory for as long as the server's CLIENT
// TRACKING vouches for them.
//
// A Store holds one client's entries within its budget. A Session is one
// connection that both fetches entries and hears of their invalidation, so the
// two are ordered, and its entries end with it. Hits take no lock.
package cache

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

var (
	seed  = maphash.MakeSeed()
	epoch = time.Now()
)

func now() time.Duration { return time.Since(epoch) }

// An ID names a read: a command and its one key, or no command and the whole
// encoded request.
type ID struct{ Command, Rest string }

// A Reply is the server's answer as it came over the wire. Never modify it.
type Reply []byte

// The states of an entry.
const (
	asked   = iota // the server has not begun to answer
	reading        // it has, so an invalidation may be about this answer
	stored
	removed
)

type entry struct {
	session *Session
	id      ID
	hash    uint64
	chain   atomic.Pointer[entry] // next in its bucket

	state   atomic.Uint32
	uses    atomic.Uint32 // recent hits, up to maxUses
	reply   Reply         // set before it is stored; nil if it is too large to keep
	expires time.Duration // likewise; 0 is never

	// The rest is guarded by the Store.
	fetch      *Fetch // until it is stored
	links      []link
	size       int64
	queue      *queue
	prev, next *entry
}

// A link puts an entry in the list of those that depend on one key.
type link struct {
	key        string
	entry      *entry
	prev, next *link
}

// Stats are a Store's counters and gauges.
type Stats struct {
	Hits, Misses, Evictions, Invalidations uint64
	Entries, Bytes                         int64
}

// Store is the entries of one client.
type Store struct {
	maxBytes int64
	maxAge   time.Duration
	table    table
	hits     [64]struct { // striped by goroutine, so that cores seldom share a line
		atomic.Uint64
		_ [56]byte
	}

	mu         sync.Mutex // guards the fields below, and changes to table
	byKey      map[string]*link
	mostKeys   int            // that byKey has held, which decides its size
	writing    map[string]int // this client's writes under way, by key
	writingAll int            // and those that may change any key
	pending    queue
	policy     policy
	stats      Stats
}

// NewStore returns a Store of at most maxBytes, whose entries last at most maxAge
// unless that is 0.
func NewStore(maxBytes int64, maxAge time.Duration) *Store {
	s := &Store{maxBytes: maxBytes, maxAge: maxAge, byKey: map[string]*link{}, writing: map[string]int{}}
	s.table.resize(minBuckets)
	return s
}

// hit returns the stored reply to id.
func (s *Store) hit(session *Session, id ID) (Reply, bool) {
	hash := maphash.String(seed, id.Rest)
	e := s.table.find(session, id, hash)
	if e == nil || e.state.Load() != stored || e.reply == nil || e.expired() {
		return nil, false
	}
	e.touch()
	s.hits[stripe()%uint64(len(s.hits))].Add(1)
	return e.reply, true
}

// stripe returns a number that tends to differ between goroutines, and to stay the
// same for each: a hash of where its stack is.
func stripe() uint64 {
	var local byte
	return uint64(uintptr(unsafe.Pointer(&local))>>11) * 0x9e3779b97f4a7c15 >> 32
}

func (e *entry) expired() bool { return e.expires != 0 && now() >= e.expires }

// miss returns the Fetch that will answer id, and whether it is a new one that
// the caller must send, which takes mayAsk. It returns nil if the read is to go
// past the cache.
func (s *Store) miss(session *Session, id ID, keys []string, mayAsk bool) (f *Fetch, isNew bool) {
	hash := maphash.String(seed, id.Rest)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.Misses++
	if s.isWriting(keys) {
		return nil, false
	}
	switch e := s.table.find(session, id, hash); {
	case e == nil:
	case e.fetch != nil:
		return e.fetch, false
	case e.expired():
		s.remove(e)
	case e.reply == nil:
		e.touch()
		return nil, false
	default: // stored since the caller looked
		return finished(e.reply), false
	}
	if !mayAsk {
		return nil, false
	}
	e := &entry{session: session, id: ID{id.Command, strings.Clone(id.Rest)}, hash: hash, links: make([]link, len(keys))}
	e.fetch = &Fetch{entry: e, done: make(chan struct{}), askedAt: now(), ttlsDue: len(keys)}
	for i, key := range keys {
		if key == id.Rest {
			key = e.id.Rest
		} else {
			key = strings.Clone(key)
		}
		s.link(&e.links[i], key, e)
	}
	s.table.insert(e)
	s.pending.push(e)
	return e.fetch, true
}

func (s *Store) isWriting(keys []string) bool {
	for _, key := range keys {
		if s.writing[key] > 0 {
			return true
		}
	}
	return s.writingAll > 0
}

func (s *Store) link(l *link, key string, e *entry) {
	*l = link{key: key, entry: e, next: s.byKey[key]}
	if l.next != nil {
		l.next.prev = l
	}
	s.byKey[key] = l
	s.mostKeys = max(s.mostKeys, len(s.byKey))
}

func (s *Store) unlink(l *link) {
	if l.next != nil {
		l.next.prev = l.prev
	}
	switch {
	case l.prev != nil:
		l.prev.next = l.next
	case l.next != nil:
		s.byKey[l.next.key] = l.next
	default:
		delete(s.byKey, l.key)
	}
}

// keep stores the reply to e, unless e was invalidated on the way.
func (s *Store) keep(e *entry, reply Reply, expires time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	size := e.footprint() + allocated(cap(reply))
	if size > s.maxBytes/8 {
		s.remove(e)
		s.noteTooLarge(e)
		return
	}
	if e.state.Load() == removed {
		return
	}
	if s.maxAge > 0 {
		expires = earlier(expires, e.fetch.askedAt+min(s.maxAge, longest))
	}
	s.pending.remove(e)
	e.fetch, e.reply, e.expires, e.size = nil, reply, expires, size
	s.admit(e)
}

// tooLargeFor is how long a read whose reply was too large goes past the cache.
const tooLargeFor = time.Minute

// noteTooLarge has the read take a pooled connection for a while, and not hold up
// its session. The note depends on no key, and is made even if e was invalidated:
// a large value mostly stays large, and a slow reply drops its own entry.
func (s *Store) noteTooLarge(e *entry) {
	if e.session.Ended() || s.table.find(e.session, e.id, e.hash) != nil {
		return
	}
	note := &entry{session: e.session, id: e.id, hash: e.hash, expires: now() + tooLargeFor}
	if note.size = note.footprint(); note.size <= s.maxBytes/8 {
		s.table.insert(note)
		s.admit(note)
	}
}

func (s *Store) admit(e *entry) {
	e.session.kept++
	e.state.Store(stored)
	s.policy.admit(e, &s.table)
	for s.bytes() > s.maxBytes && s.policy.len() > 0 {
		s.remove(s.policy.victim(&s.table))
		s.stats.Evictions++
	}
}

// longest is more than any process lives, and short enough to add to the clock.
const longest = 50 * 365 * 24 * time.Hour

// earlier returns the earlier of two times, where 0 is never.
func earlier(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}

// allocated bounds what the runtime sets aside for n bytes.
func allocated(n int) int64 { return int64(n+n/8+15) &^ 15 }

// footprint returns the memory of an entry, its reply aside.
func (e *entry) footprint() int64 {
	size := allocated(int(unsafe.Sizeof(*e))) + allocated(len(e.id.Rest)) + allocated(len(e.links)*int(unsafe.Sizeof(link{})))
	for _, l := range e.links {
		if l.key != e.id.Rest {
			size += allocated(len(l.key))
		}
	}
	return size
}

// mapSlot bounds what a key takes in byKey, when that is at its emptiest.
const mapSlot = 80

func (s *Store) bytes() int64 {
	return s.policy.bytes() + s.table.bytes() + int64(s.mostKeys)*mapSlot
}

func (s *Store) remove(e *entry) {
	switch e.state.Swap(removed) {
	case removed:
		return
	case stored:
		e.session.kept--
	}
	s.table.remove(e)
	e.queue.remove(e)
	for i := range e.links {
		s.unlink(&e.links[i])
	}
	if len(s.byKey) <= s.mostKeys/4 && (s.mostKeys > minBuckets || len(s.byKey) == 0) {
		// A map keeps its size, and so does a clone of it.
		smaller := make(map[string]*link, len(s.byKey))
		for key, l := range s.byKey {
			smaller[key] = l
		}
		s.byKey, s.mostKeys = smaller, len(smaller)
	}
}

// forget removes e without storing its reply.
func (s *Store) forget(e *entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(e)
}

func (s *Store) invalidate(e *entry) {
	if e.state.Load() == stored {
		s.stats.Invalidations++
	}
	s.remove(e)
}

// invalidateKey removes what depends on key. What a session has asked for and
// not begun to hear is newer than an invalidation on that session, and is spared.
func (s *Store) invalidateKey(key string, heardOn *Session) {
	for l := s.byKey[key]; l != nil; l = l.next {
		if e := l.entry; e.session != heardOn || e.state.Load() != asked {
			s.invalidate(e)
		}
	}
}

// invalidateAll removes the entries of session, or of all if that is nil.
func (s *Store) invalidateAll(session *Session) {
	queues := []*queue{&s.pending, &s.policy.trial, &s.policy.main}
	if session != nil && session.kept == 0 {
		queues = queues[:1] // each failed dial to one server must not search the others' entries
	}
	for _, q := range queues {
		for e := q.head; e != nil; {
			next := e.next
			if session == nil || e.session == session {
				s.invalidate(e)
			}
			e = next
		}
	}
}

func (s *Store) heard(session *Session, keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		s.invalidateKey(key, session)
	}
}

func (s *Store) drop(session *Session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.invalidateAll(session)
}

// holds reports whether any of session's entries is stored.
func (s *Store) holds(session *Session) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return session.kept > 0
}

// Clear removes every entry.
func (s *Store) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.invalidateAll(nil)
}

// BeginWrite removes what depends on keys, or on any key if all is set, and keeps
// reads of them out of the cache until EndWrite. So no read through the Store
// sees a value older than one that the client has written or read.
func (s *Store) BeginWrite(keys []string, all bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if all {
		s.writingAll++
		s.invalidateAll(nil)
	}
	for _, key := range keys {
		s.writing[key]++
		s.invalidateKey(key, nil)
	}
}

// EndWrite undoes the BeginWrite that had the same arguments.
func (s *Store) EndWrite(keys []string, all bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if all {
		s.writingAll--
	}
	for _, key := range keys {
		if s.writing[key]--; s.writing[key] == 0 {
			delete(s.writing, key)
		}
	}
	if len(s.writing) == 0 && len(keys) > minBuckets {
		s.writing = map[string]int{} // gives back what a large pipeline took
	}
}

// Stats returns a snapshot.
func (s *Store) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	for i := range s.hits {
		stats.Hits += s.hits[i].Load()
	}
	if stats.Entries = int64(s.policy.len()); stats.Entries > 0 {
		stats.Bytes = s.bytes()
	}
	return stats
}
