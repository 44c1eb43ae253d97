// Package batch lets concurrent callers share round trips: group commit over a
// pool, with no timer and no background goroutine. It knows a request as bytes and
// a number of replies. It does not know commands, and leaves retries to its caller.
//
// A caller adds its encoded request to the open batch, or opens one and leads
// it. The leader lets other callers run, takes a connection, closes the batch,
// writes it and reads the replies, waking callers as theirs arrive. Whenever that
// might keep the leader longer than its own call would, a goroutine takes over
// and the leader waits like the others.
package batch

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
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

// shared is what the Batchers on one pool have in common.
type shared struct {
	batches, calls atomic.Uint64
	large          largeSet
}

// Batcher runs calls on a pool's connections.
type Batcher struct {
	cfg    Config
	pool   *pool.ConnPool
	shared *shared

	// Every call reads the fields above and writes those below. The padding puts them
	// on different cache lines, so that the writes do not slow down the reads.
	_ [64]byte

	active atomic.Int32 // callers in Do
	waking atomic.Int32 // of those, the ones that have their replies and have yet to run

	mu        sync.Mutex // guards the fields below, and open's calls, bytes, probe and stalled
	open      *batch
	lingering *Call // open's leader, while it waits for more calls
}

// New returns a Batcher on p.
func New(p *pool.ConnPool, cfg Config) *Batcher {
	return &Batcher{cfg: cfg, pool: p, shared: new(shared)}
}

// With returns a Batcher on the same pool, with another Config.
func (b *Batcher) With(cfg Config) *Batcher {
	return &Batcher{cfg: cfg, pool: b.pool, shared: b.shared}
}

// Stats returns a snapshot.
func (b *Batcher) Stats() Stats {
	return Stats{Batches: b.shared.batches.Load(), Calls: b.shared.calls.Load()}
}

// count records one round trip.
func (b *Batcher) count(calls int) {
	b.shared.batches.Add(1)
	b.shared.calls.Add(uint64(calls))
}

// Do runs c, in a batch if others are calling too. An error means that not all
// of its replies were read; c.Sent and c.Received say how far it got. Once Do
// has returned, nothing uses c.Receiver.
func (b *Batcher) Do(ctx context.Context, c *Call) error {
	tooBigToShare := len(c.Request) > b.cfg.MaxBytes || c.Replies >= longCall
	if tooBigToShare {
		return b.Solo(ctx, c)
	}
	wasLarge := b.shared.large.has(c.Request)
	var err error
	if wasLarge {
		err = b.Solo(ctx, c)
	} else {
		err = b.share(ctx, c)
	}
	if c.large != wasLarge && err == nil {
		b.shared.large.set(c.Request, c.large)
	}
	return err
}

// share runs c in a batch, or by itself if nobody else is calling.
func (b *Batcher) share(ctx context.Context, c *Call) error {
	alone := b.active.Add(1) == 1
	defer b.active.Add(-1)
	if alone {
		return b.Solo(ctx, c)
	}
	if c.wake == nil {
		c.wake = make(chan signal, 2)
	}
	interruptible := b.cfg.Interruptible
	led, stalled := b.join(c)
	if led != nil {
		b.linger(led, c)
		b.lead(ctx, led, c, interruptible)
	}
	watchContext := stalled || (interruptible && isUrgent(ctx))
	err := c.await(ctx, watchContext, interruptible)
	if c.woken {
		b.awoke()
	}
	if err != nil && errors.Is(err, errEvicted) {
		c.Sent = false
		if !interruptible {
			// The call has been sent once, and from then on its context may not end it.
			ctx = context.WithoutCancel(ctx)
		}
		return b.Solo(ctx, c)
	}
	return err
}

// join adds c to the open batch. It returns the batch if c opened it, and reports
// whether the batch is waiting for a connection.
func (b *Batcher) join(c *Call) (led *batch, stalled bool) {
	b.mu.Lock()
	g := b.open
	hasRoom := g != nil && len(g.calls) < maxCalls && g.bytes+len(c.Request) <= b.cfg.MaxBytes
	if !hasRoom {
		b.rouse()
		g = batches.Get().(*batch)
		b.open = g
		led = g
	}
	g.calls = append(g.calls, c)
	g.bytes += len(c.Request)
	if c.Probe {
		g.probe = true
	}
	if b.lingering != nil && b.isWorthSending(g) {
		b.rouse()
	}
	stalled = g.stalled
	if stalled {
		c.since = time.Now()
	}
	b.mu.Unlock()
	return led, stalled
}

// seal stops g from growing.
func (b *Batcher) seal(g *batch) {
	b.mu.Lock()
	if b.open == g {
		b.open = nil
	}
	b.mu.Unlock()
}

// lead closes g and runs it. A goroutine does that if the leader, whose call is own,
// has to stay free to leave.
func (b *Batcher) lead(ctx context.Context, g *batch, own *Call, interruptible bool) {
	b.seal(g)
	g.batcher = b
	g.conn = b.pool.TryGet(g.probe)
	switch {
	case g.conn == nil:
		b.stall(g)
		go b.connect(context.WithoutCancel(ctx), g)
	case interruptible:
		go g.run(nil)
	default:
		g.run(own)
	}
}

// stall opens g again while it waits for a connection, and has its callers
// watch their contexts.
func (b *Batcher) stall(g *batch) {
	since := time.Now()
	for _, c := range g.calls {
		c.since = since
		c.wake <- stalled
	}
	b.mu.Lock()
	g.stalled = true
	if b.open == nil {
		b.open = g
	}
	b.mu.Unlock()
}

// connect waits for a connection and runs g on it. Each call waits as long as
// it would have on its own: those that joined late outlast the first timeout.
func (b *Batcher) connect(ctx context.Context, g *batch) {
	patience := b.pool.Timeout()
	for {
		// An error is for the calls that were waiting by this time.
		cutoff := time.Now()
		cn, err := b.pool.GetWithin(ctx, patience)
		b.seal(g)
		if err == nil {
			g.conn = cn
			g.run(nil)
			return
		}
		timedOut := errors.Is(err, pool.ErrTimeout)
		if timedOut {
			cutoff = time.Now().Add(-b.pool.Timeout())
		}
		g.dismiss(cutoff, err)
		if len(g.calls) == 0 {
			g.release()
			return
		}
		patience = b.pool.Timeout() - time.Since(g.calls[0].since)
	}
}

// Solo runs c on a pooled connection that it shares with no other call.
func (b *Batcher) Solo(ctx context.Context, c *Call) error {
	cn := b.pool.TryGet(c.Probe)
	if cn == nil {
		started := time.Now()
		var err error
		cn, err = b.pool.Get(ctx)
		c.Waited += time.Since(started)
		if err != nil {
			return err
		}
	}
	defer b.pool.Put(cn)
	return b.On(ctx, cn, c)
}

var errPanicked = errors.New("redis: a panic interrupted the reply")

// On runs c on cn, which the caller holds.
func (b *Batcher) On(ctx context.Context, cn *pool.Conn, c *Call) (err error) {
	if b.cfg.Interruptible && ctx.Done() != nil {
		stop := context.AfterFunc(ctx, func() { cn.Close(ctx.Err()) })
		defer func() {
			contextEnded := !stop()
			if contextEnded {
				cn.Close(ctx.Err()) // so that cn is not pooled before the callback runs
			}
		}()
	}
	b.count(1)
	err = errPanicked // stays only if exchange does not return
	defer func() {
		if err != nil {
			cn.Close(err)
		}
		c.Sent = cn.Sent() > 0
		c.Garbled = isGarbled(err)
	}()
	return b.exchange(cn, c)
}

// exchange writes c's request and reads its replies. After an error cn is unusable.
func (b *Batcher) exchange(cn *pool.Conn, c *Call) error {
	if err := cn.Send(c.Request, b.cfg.WriteTimeout); err != nil {
		return err
	}
	start := cn.Reader.Offset()
	for c.Received < c.Replies {
		cn.Expect(b.cfg.ReadTimeout)
		if err := receive(cn, c.Receiver); err != nil {
			return err
		}
		c.Received++
	}
	c.large = cn.Reader.Offset()-start > largeReply
	return nil
}

// receive reads one reply. If into is nil, it discards it.
func receive(cn *pool.Conn, into Receiver) error {
	cn.Reader.Begin()
	if into != nil {
		into.Receive(cn)
	}
	return cn.Reader.Finish()
}
