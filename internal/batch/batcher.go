// Package batch lets concurrent callers share round trips: group commit over a
// pool, with no fixed delay and no background goroutine. It knows a request as bytes, a
// number of replies and a kind. It does not know commands, and leaves retries to its caller.
//
// A caller takes a place in the server's window, and waits in line if there is none. Then it
// adds its encoded request to the open batch, or opens one and leads it. The leader lets
// other callers run, takes a connection, closes the batch, writes it and reads the replies,
// waking callers as theirs arrive. If it has to wait for a connection, may leave before the end,
// or meets a large reply, a goroutine takes over and the leader waits like the others.
package batch

import (
	"context"
	"errors"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/window"
)

// maxCalls caps a batch, so that its first reply does not wait on too many others.
const maxCalls = 512

// longCall is the number of commands from which a call gains too little by sharing
// a round trip, and gets a connection to itself.
const longCall = 32

// Config is what a Batcher is made from.
type Config struct {
	ReadTimeout  time.Duration // 0 or less is none
	WriteTimeout time.Duration
	MaxBytes     int // of a batch; 0 turns batching off

	// Interruptible lets a context end a call that has been sent.
	Interruptible bool
}

// Stats count round trips, and the calls that they carried.
type Stats struct{ Batches, Calls uint64 }

// Batcher runs calls on a pool's connections.
type Batcher struct {
	cfg     Config
	pool    *pool.ConnPool
	traffic *traffic

	// isUncovered says that its overtime covers fewer calls than the window would let through,
	// so that its writes which can turn slow have to go as on a pool.
	isUncovered bool

	withReads, withWrites patience

	// The batches that calls can join, guarded by traffic.mu. Reads have their own, so that
	// none waits behind a write that the server has paused.
	openReads, openWrites *batch
}

// New returns a Batcher on p.
func New(p *pool.ConnPool, cfg Config) *Batcher {
	return newBatcher(p, newTraffic(p.Size(), coveredByOvertime(p, cfg.ReadTimeout)), cfg)
}

// With returns a Batcher on the same pool, with another Config.
func (b *Batcher) With(cfg Config) *Batcher { return newBatcher(b.pool, b.traffic, cfg) }

func newBatcher(p *pool.ConnPool, t *traffic, cfg Config) *Batcher {
	b := &Batcher{cfg: cfg, pool: p, traffic: t}
	b.isUncovered = coveredByOvertime(p, cfg.ReadTimeout) < t.window.MaxStaked()
	b.withReads = patience{b, &t.beforeReads, t.window.SlowRounds}
	b.withWrites = patience{b, &t.beforeWrites, t.window.RiskyRounds}
	return b
}

// Stats returns a snapshot.
func (b *Batcher) Stats() Stats {
	return Stats{Batches: b.traffic.batches.Load(), Calls: b.traffic.calls.Load()}
}

// Count adds a round trip that the Batcher has not made to its Stats.
func (b *Batcher) Count(calls int) { b.traffic.count(calls) }

// Do runs c, in a batch if others are calling too. An error means that not all
// of its replies were read; c.Sent and c.Received say how far it got. Once Do
// has returned, nothing uses c.
func (b *Batcher) Do(ctx context.Context, c *Call) error {
	if b.cfg.MaxBytes == 0 {
		return b.pooled(ctx, c)
	}
	t := b.traffic
	if c.Alone || b.isTooBigToShare(c) || t.large.has(c.Request) {
		return b.apart(ctx, c)
	}
	kind := c.Kind
	if b.isUncovered && kind.IsAtStake() {
		kind = window.Kind{} // which earns no places
	}
	isInHurry := b.cfg.Interruptible && isUrgent(ctx)

	t.mu.Lock()
	place, err := b.admit(ctx, c, kind)
	if err != nil {
		t.mu.Unlock()
		return err
	}
	// A call that may be slow gets a connection to itself, so that none queues behind it,
	// unless the pool might refuse it one.
	mayShare := place.Brief || b.pool.IsCapped()
	if t.isLone() || !mayShare {
		return b.alone(ctx, c, place)
	}
	g, seat := b.join(c, place)
	switch isLeader := seat == 0; {
	case isLeader:
		g.lead(ctx)
	case isInHurry || g.watched:
		t.mu.Unlock()
	default:
		g.sleepers.Wait()
	}

	// Each of the cases above has unlocked t.mu.
	if !g.hasFinished(seat) {
		if err := g.awaitOrLeave(ctx, c, seat); err != nil {
			return err
		}
	}
	err = g.collect(c, seat)
	if err != nil && errors.Is(err, errEvicted) {
		return b.again(ctx, c)
	}
	return err
}

func (b *Batcher) isTooBigToShare(c *Call) bool {
	return len(c.Request) > b.cfg.MaxBytes || c.Replies >= longCall
}

// again sends a read that was evicted from its batch.
func (b *Batcher) again(ctx context.Context, c *Call) error {
	if !b.cfg.Interruptible {
		// The call has been sent once, and from then on its context may not end it.
		ctx = context.WithoutCancel(ctx)
	}
	return b.apart(ctx, c)
}

// join gives c a seat in an open batch, or the first in a new one. traffic.mu is held.
func (b *Batcher) join(c *Call, place window.Place) (g *batch, seat int) {
	open := &b.openReads
	if c.MayPause {
		open = &b.openWrites
	}
	g = *open
	isFull := g != nil && (len(g.seats) == maxCalls || len(g.wire)+len(c.Request) > b.cfg.MaxBytes)
	if isFull {
		b.traffic.rouse(g)
	}
	if isFull || g == nil {
		g = newBatch(b, open)
		*open = g
	}
	seat = g.add(c, place)
	if g.lingering && len(g.seats) >= g.enough {
		b.traffic.rouse(g)
	}
	return g, seat
}
