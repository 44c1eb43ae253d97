package cache

import "sync/atomic"

const minBuckets = 16

// A table finds entries by ID. One goroutine may change it while any number
// search it; a search that meets a resize may miss an entry.
type table struct {
	buckets atomic.Pointer[[]atomic.Pointer[entry]]
	len     int
	ghosts  []uint32 // part of the hash of each bucket's last entry to fail its trial
}

func (t *table) bucket(hash uint64) *atomic.Pointer[entry] {
	buckets := *t.buckets.Load()
	return &buckets[hash&uint64(len(buckets)-1)] // the length is a power of two
}

func (t *table) find(session *Session, id ID, hash uint64) *entry {
	for e := t.bucket(hash).Load(); e != nil; e = e.chain.Load() {
		if e.hash == hash && e.session == session && e.id == id {
			return e
		}
	}
	return nil
}

// bucketCount is for the goroutine that changes the table. Each bucket has one ghost.
func (t *table) bucketCount() int { return len(t.ghosts) }

func (t *table) insert(e *entry) {
	t.len++
	// Chains are kept short, because a search waits for memory at each entry that it passes.
	if t.len > t.bucketCount()/2 {
		t.resize(2 * t.bucketCount())
	}
	t.put(e)
}

func (t *table) put(e *entry) {
	bucket := t.bucket(e.hash)
	e.chain.Store(bucket.Load())
	bucket.Store(e)
}

func (t *table) remove(e *entry) {
	at := t.bucket(e.hash)
	for at.Load() != e {
		at = &at.Load().chain
	}
	at.Store(e.chain.Load())
	t.len--
	isSparse := t.len < t.bucketCount()/8
	if isSparse && t.bucketCount() > minBuckets {
		t.resize(t.bucketCount() / 2)
	}
}

func (t *table) resize(n int) {
	buckets := make([]atomic.Pointer[entry], n)
	old := t.buckets.Swap(&buckets)
	t.ghosts = make([]uint32, n)
	if old == nil {
		return
	}
	for i := range *old {
		for e := (*old)[i].Load(); e != nil; {
			next := e.chain.Load()
			t.put(e)
			e = next
		}
	}
}

// ghost returns where it is noted that e failed its trial, and the mark that says so.
func (t *table) ghost(e *entry) (slot *uint32, mark uint32) {
	slot = &t.ghosts[e.hash&uint64(len(t.ghosts)-1)]
	mark = uint32(e.hash>>32) | 1 // never 0, which is an empty slot
	return slot, mark
}

func (t *table) bytes() int64 {
	const pointerSize, ghostSize = 8, 4
	return int64(t.bucketCount()) * (pointerSize + ghostSize)
}
