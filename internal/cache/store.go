// Package cache keeps replies in memory for as long as the server's CLIENT
// TRACKING vouches for them. It knows a read as an encoded request and its keys. It
// does not know which commands may be cached, or how to decode their replies.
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

// An entry is one read, from when it is asked for until it is removed.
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
	const (
		smallestStack = 2 << 10
		goldenRatio   = 0x9e3779b97f4a7c15 // the multiplier of Fibonacci hashing
	)
	var local byte
	stack := uint64(uintptr(unsafe.Pointer(&local))) / smallestStack
	return (stack * goldenRatio) >> 32
}

func (e *entry) expired() bool { return e.expires != 0 && now() >= e.expires }

// miss returns the Fetch that will answer id, and whether it is a new one that the
// caller must send. It makes a new one only if mayAsk is set. It returns nil if the
// read is to go past the cache.
func (s *Store) miss(session *Session, id ID, keys []string, mayAsk bool) (f *Fetch, isNew bool) {
	hash := maphash.String(seed, id.Rest)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.Misses++
	if s.isWriting(keys) {
		return nil, false
	}
	if e := s.table.find(session, id, hash); e != nil {
		switch {
		case e.fetch != nil: // another caller has asked already
			return e.fetch, false
		case e.expired():
			s.remove(e)
		case e.reply == nil: // its reply was too large to keep
			e.touch()
			return nil, false
		default: // stored since the caller looked
			return finished(e.reply), false
		}
	}
	if !mayAsk {
		return nil, false
	}
	e := &entry{session: session, id: ID{id.Command, strings.Clone(id.Rest)}, hash: hash, links: make([]link, len(keys))}
	e.fetch = &Fetch{entry: e, done: make(chan struct{}), askedAt: now(), ttlsDue: len(keys)}
	for i, key := range keys {
		if key == id.Rest {
			key = e.id.Rest // one copy serves both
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
	if size > s.maxEntryBytes() {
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
	e.fetch = nil
	e.reply = reply
	e.expires = expires
	e.size = size
	s.admit(e)
}

// maxEntryBytes keeps one entry from pushing out too many others.
func (s *Store) maxEntryBytes() int64 { return s.maxBytes / 8 }

// tooLargeFor is how long a read whose reply was too large goes past the cache.
const tooLargeFor = time.Minute

// noteTooLarge stores an entry without a reply in e's place. While that lasts, the read
// takes a pooled connection and does not hold up the session. The note depends on no
// key, and is made even if e was invalidated: a large value mostly stays large, and a
// reply that is slow enough to delay a heartbeat has its own entry dropped.
func (s *Store) noteTooLarge(e *entry) {
	if e.session.Ended() || s.table.find(e.session, e.id, e.hash) != nil {
		return
	}
	note := &entry{session: e.session, id: e.id, hash: e.hash, expires: now() + tooLargeFor}
	note.size = note.footprint()
	if note.size <= s.maxEntryBytes() {
		s.table.insert(note)
		s.admit(note)
	}
}

// admit lets hits see e, whose reply and expiry must be set, and evicts what no longer fits.
func (s *Store) admit(e *entry) {
	e.session.kept++
	e.state.Store(stored)
	s.policy.admit(e, &s.table)
	for s.bytes() > s.maxBytes && s.policy.len() > 0 {
		victim := s.policy.victim(&s.table)
		s.remove(victim)
		s.stats.Evictions++
	}
}

// longest is more than any process lives, and short enough to add to the clock.
const longest = 50 * 365 * 24 * time.Hour

// earlier returns the earlier of two times, where 0 is never.
func earlier(a, b time.Duration) time.Duration {
	switch {
	case a == 0:
		return b
	case b == 0:
		return a
	}
	return min(a, b)
}

// allocated bounds what the runtime sets aside for n bytes: an eighth more for the
// size class, rounded up to a multiple of 16.
func allocated(n int) int64 { return int64(n+n/8+15) / 16 * 16 }

// footprint returns the memory of an entry, its reply aside.
func (e *entry) footprint() int64 {
	size := allocated(int(unsafe.Sizeof(*e)))
	size += allocated(len(e.id.Rest))
	size += allocated(len(e.links) * int(unsafe.Sizeof(link{})))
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
	was := e.state.Swap(removed)
	if was == removed {
		return
	}
	if was == stored {
		e.session.kept--
	}
	s.table.remove(e)
	e.queue.remove(e)
	for i := range e.links {
		s.unlink(&e.links[i])
	}
	mostlyEmpty := len(s.byKey) <= s.mostKeys/4
	worthShrinking := s.mostKeys > minBuckets || len(s.byKey) == 0
	if mostlyEmpty && worthShrinking {
		// A map keeps its size, and so does a clone of it.
		smaller := make(map[string]*link, len(s.byKey))
		for key, l := range s.byKey {
			smaller[key] = l
		}
		s.byKey = smaller
		s.mostKeys = len(smaller)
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

// invalidateKey removes what depends on key. If the invalidation was heard on a session,
// that session's entries whose replies have not begun are spared: those replies come
// after the invalidation, and so have the new value.
func (s *Store) invalidateKey(key string, heardOn *Session) {
	for l := s.byKey[key]; l != nil; l = l.next {
		e := l.entry
		isNewer := e.session == heardOn && e.state.Load() == asked
		if !isNewer {
			s.invalidate(e)
		}
	}
}

// invalidateAll removes the entries of session, or of all if that is nil.
func (s *Store) invalidateAll(session *Session) {
	queues := []*queue{&s.pending, &s.policy.trial, &s.policy.main}
	if session != nil && session.kept == 0 {
		// Only pending can have any. Otherwise each failed dial to one server would
		// search all the entries of the others.
		queues = queues[:1]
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

// heard acts on an invalidation of keys that arrived on session.
func (s *Store) heard(session *Session, keys []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		s.invalidateKey(key, session)
	}
}

// drop removes all of session's entries.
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
		s.writing[key]--
		if s.writing[key] == 0 {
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
	stats.Entries = int64(s.policy.len())
	if stats.Entries > 0 {
		stats.Bytes = s.bytes()
	}
	return stats
}
