package batch

import (
	"context"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/window"
)

// admit gives c a place in the window. traffic.mu is held, except during a wait.
func (b *Batcher) admit(ctx context.Context, c *Call, kind window.Kind) (window.Place, error) {
	if place, ok := b.traffic.window.Admit(kind, b.traffic.now); ok {
		return place, nil
	}
	return b.awaitPlace(ctx, c, kind)
}

// awaitPlace is admit for a call that has to stand in line.
func (b *Batcher) awaitPlace(ctx context.Context, c *Call, kind window.Kind) (window.Place, error) {
	t := b.traffic
	w := t.window.Enqueue(kind, t.now())
	t.mu.Unlock()
	c.beginWait()
	b.pool.BeginWait()
	cause := b.awaitReady(ctx, w, c.Waited)
	c.endWait()

	t.mu.Lock()
	t.window.Fail(w, cause)
	cameTooLate := w.Err == nil && ctx.Err() != nil
	if cameTooLate {
		c.flight.Add(w.Place)
		t.window.Release(&c.flight)
		w.Err = ctx.Err()
	}
	b.pool.EndWait(c.Waited, w.Err)
	return w.Place, w.Err
}

// awaitReady returns why it has stopped waiting for w, or nil if that is ready.
func (b *Batcher) awaitReady(ctx context.Context, w *window.Waiter, waited time.Duration) error {
	var expired <-chan time.Time
	if timeout := b.pool.Timeout(); timeout > 0 {
		timer := time.NewTimer(timeout - waited)
		defer timer.Stop()
		expired = timer.C
	}
	closing := b.pool.Closing()
	select {
	case <-w.Ready:
		return nil
	case <-closing.Done():
		return context.Cause(closing)
	case <-expired:
		return pool.ErrTimeout
	case <-ctx.Done():
		return ctx.Err()
	}
}

// getConn waits for a connection. If the server proves to be down, the calls that were in line
// for the window by then fail too, as they would in line for the pool.
func (b *Batcher) getConn(ctx context.Context, patience time.Duration) (*pool.Conn, error) {
	t := b.traffic
	began := t.now()
	cn, err := b.pool.GetWithin(ctx, patience)
	if err != nil && ctx.Err() == nil && b.pool.IsOutage(err) {
		t.mu.Lock()
		t.window.FailAll(began, err)
		t.mu.Unlock()
	}
	return cn, err
}
