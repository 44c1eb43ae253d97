// Package drain counts a client's calls, so that it can refuse new ones and wait for the rest.
// It knows nothing of what a call does.
package drain

import (
	"context"
	"sync/atomic"
)

// shut is added to a Gate's count when it begins to drain.
const shut = 1 << 62

// A Gate lets calls in until it is drained. A nil Gate always does, and counts nothing.
type Gate struct {
	draining, drained context.Context
	begin, finish     context.CancelFunc

	_     [64]byte // so that readers of the fields above do not share a cache line with calls
	calls atomic.Int64
	_     [64]byte
}

// New returns an open Gate.
func New() *Gate {
	g := new(Gate)
	g.draining, g.begin = context.WithCancel(context.Background())
	g.drained, g.finish = context.WithCancel(context.Background())
	return g
}

// Enter reports whether a call may begin. If so, Leave must follow.
func (g *Gate) Enter() bool {
	if g.IsDraining() { // or else a stream of refused calls could keep the count above 0
		return false
	}
	if g == nil || g.calls.Add(1) < shut {
		return true
	}
	g.Leave()
	return false
}

// Leave ends a call.
func (g *Gate) Leave() {
	if g != nil && g.calls.Add(-1) == shut {
		g.finish()
	}
}

// Draining returns a context that ends when Drain is called.
func (g *Gate) Draining() context.Context { return g.draining }

// IsDraining reports whether Drain has been called.
func (g *Gate) IsDraining() bool { return g != nil && g.draining.Err() != nil }

// Drain refuses new calls, and waits for those that have entered. It returns the error of ctx
// if that ends first.
func (g *Gate) Drain(ctx context.Context) error {
	inside := g.calls.Or(shut) &^ shut
	g.begin()
	if inside == 0 {
		g.finish()
	}
	select {
	case <-g.drained.Done():
	case <-ctx.Done():
	}
	if g.drained.Err() != nil {
		return nil
	}
	return ctx.Err()
}
