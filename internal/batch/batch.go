package batch

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/window"
)

// maxKeptReplies bounds the buffer that a recycled batch holds on to.
const maxKeptReplies = 256 << 10

// A batch is the calls that share one round trip. It has its own copy of their requests and
// replies, so that the goroutine which runs it need not touch its callers' memory, and they
// can decode their replies on as many processors as there are.
type batch struct {
	// Callers wait on sleepers, in the order of their seats, so one call wakes them all. One
	// that finds its seat unfinished then goes on to wait with its context.
	sleepers sync.Cond
	roster
	flight window.Flight // guarded like the roster

	batcher *Batcher
	slot    **batch // where batcher keeps it while it is open
	progress

	replies  []byte // where the seats' replies are copied to
	nudger   nudger
	finished atomic.Int32  // the seats before this one are not waiting
	proceed  chan struct{} // ends the leader's lingering

	// holders is how many of its callers and its runner still use the batch. beginWaking adds
	// them all when it ends. Callers that left earlier have been subtracted by then.
	_       cacheLine
	holders atomic.Int32
}

// A roster is the calls of a batch. traffic.mu guards it, and the state of each seat. Once the
// batch is sealed, no seat is added and wire belongs to its runner.
type roster struct {
	seats     []seat
	wire      []byte // the requests, in the order of the seats
	enough    int    // calls for its leader to stop lingering
	probe     bool   // one of the calls has Probe set
	lingering bool   // its leader waits for more calls
	watched   bool   // its callers have been told to watch their contexts
	stalled   bool   // it has had to wait for a connection
	thinned   bool   // one of the calls has left before it was sent
	sent      bool

	lastAwaited uint64 // the number of the last batch whose callers its leader lingers for
	number      uint64 // its own, in the order in which batches have ended
}

// progress is how far a batch's runner has got. Nobody else writes to it.
type progress struct {
	conn      *pool.Conn // stays set after it has been given back
	departure pool.Departure
	setUp     time.Duration // of conn
	polls     bool          // it may look for its replies without sleeping
	hadLarge  bool          // it has met a large reply, and given its places back then
	next      int           // the seat that the next reply is for
}

func allocateBatch() any {
	g := &batch{proceed: make(chan struct{}, 1)}
	g.sleepers.L = (*unlocker)(g)
	return g
}

// An unlocker has sync.Cond.Wait release traffic.mu for good. A woken caller needs only its
// own seat, and all of a batch's callers would queue for the lock at once.
type unlocker batch

func (*unlocker) Lock()     {}
func (u *unlocker) Unlock() { u.batcher.traffic.mu.Unlock() }

func newBatch(b *Batcher, slot **batch) *batch {
	g := b.traffic.spare.Get().(*batch)
	g.batcher = b
	g.slot = slot
	return g
}

// mayPause reports whether g is a batch of writes.
func (g *batch) mayPause() bool { return g.slot == &g.batcher.openWrites }

// letGo records that a caller, or the runner, is done with g. The last one recycles it.
func (g *batch) letGo() {
	if g.holders.Add(-1) == 0 {
		g.batcher.traffic.endWaking(g)
		g.recycle()
	}
}

// recycle empties g and keeps it, with its memory, for a later batch.
func (g *batch) recycle() {
	clear(g.seats)
	if cap(g.replies) > maxKeptReplies {
		g.replies = nil
	}
	g.roster = roster{seats: g.seats[:0], wire: g.wire[:0]}
	g.progress = progress{}
	g.replies = g.replies[:0]
	g.finished.Store(0)
	g.batcher.traffic.spare.Put(g)
}
