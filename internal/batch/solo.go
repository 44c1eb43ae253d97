package batch

import (
	"context"
	"errors"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/window"
)

var errPanicked = errors.New("redis: a panic interrupted the reply")

// apart runs a call that may not share. Like any call on a pool, it takes one of the shared places.
func (b *Batcher) apart(ctx context.Context, c *Call) error {
	t := b.traffic
	t.mu.Lock()
	place, err := b.admit(ctx, c, window.Kind{})
	if err != nil {
		t.mu.Unlock()
		return err
	}
	return b.alone(ctx, c, place)
}

// alone runs c in its place, on a connection that it shares with no other call. It is called
// with traffic.mu held, and unlocks it.
func (b *Batcher) alone(ctx context.Context, c *Call, place window.Place) (err error) {
	t := b.traffic
	c.flight.Add(place)
	c.departure = t.depart(&c.flight)
	c.polls = place.Brief && t.polls.isDue()
	t.mu.Unlock()

	cn := b.pool.TryGet(c.Probe)
	if cn == nil {
		cn, err = b.awaitConn(ctx, c)
		if err != nil {
			t.forfeit(&c.flight)
			return err
		}
		t.mu.Lock()
		c.departure = t.depart(&c.flight)
		t.mu.Unlock()
	}
	defer func() {
		arrival := b.arrival(cn.SetUp, c.Received == c.Replies)
		b.pool.Put(cn)
		t.mu.Lock()
		isWrite := c.MayPause && !c.Alone // of a command that may not share, too little is known
		t.land(&c.flight, arrival, isWrite)
		t.mu.Unlock()
	}()
	err = b.On(ctx, cn, c)
	if err == nil && !b.isTooBigToShare(c) {
		t.large.set(c.Request, c.large)
	}
	return err
}

// pooled runs c as a plain pool would.
func (b *Batcher) pooled(ctx context.Context, c *Call) (err error) {
	cn := b.pool.TryGet(c.Probe)
	if cn == nil {
		cn, err = b.awaitConn(ctx, c)
		if err != nil {
			return err
		}
	}
	defer b.pool.Put(cn)
	return b.On(ctx, cn, c)
}

// awaitConn waits for a connection, for what is left of the pool's timeout.
func (b *Batcher) awaitConn(ctx context.Context, c *Call) (*pool.Conn, error) {
	c.beginWait()
	defer c.endWait()
	return b.getConn(ctx, b.pool.Timeout()-c.Waited)
}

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
	b.traffic.count(1)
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
	if c.departure.Number == 0 {
		c.departure.At = b.traffic.now()
	}
	if err := cn.Send(c.Request, b.cfg.WriteTimeout); err != nil {
		return err
	}
	if c.polls {
		b.traffic.poll(cn, 1)
	}
	start := cn.Reader.Offset()
	for c.Received < c.Replies {
		c.departure.HasReplies = c.Received > 0
		b.expect(cn, c.departure, c.MayPause)
		if !c.SetsWait {
			// Reading from within the decoders would make a new goroutine grow its stack.
			cn.Reader.Await()
		}
		if err := c.receive(cn, cn.Reader); err != nil {
			return err
		}
	}
	c.large = cn.Reader.Offset()-start > largeReply
	return nil
}
