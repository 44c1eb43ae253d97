package node

import (
	"context"
	"os"
	"sync/atomic"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/batch"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
)

// A Backend is the one server behind a client: a fixed node, or whichever is the master now.
type Backend interface {
	attempt.Router
	Memory
	// Current returns the node that is in use now.
	Current(ctx context.Context) (*Node, error)
	// Admit returns once j may be sent. View calls it, and so must whoever goes by Current.
	Admit(ctx context.Context, j command.Job) error
	// Cache returns nil if the cache is off.
	Cache() *Cache
	Log() *eventlog.Logger
	Stats() Stats
	// Close makes calls, also those in flight, fail with cause.
	Close(cause error) error
	// AwaitClosed waits, after Close, until the blocking pops have had their replies, and a
	// provider of credentials has been left.
	AwaitClosed()
}

// A Memory is the step before the attempt loop, which would cost a cache hit as much as
// finding it does.
type Memory interface {
	// Recall answers a keyed command from the cache if it can do that at once. If it
	// reports false, it has not touched the command.
	Recall(ctx context.Context, c command.Item) bool
}

// Stats are the figures of one node, or the sum of several.
type Stats struct {
	Pool  pool.Stats
	Batch batch.Stats
}

// Add adds other's figures to s.
func (s *Stats) Add(other Stats) {
	s.AddCounters(other)
	s.Pool.Total += other.Pool.Total
	s.Pool.Idle += other.Pool.Idle
	s.Pool.Pending += other.Pool.Pending
}

// AddCounters is Add for a node that has been closed, and so has no connections.
func (s *Stats) AddCounters(other Stats) {
	s.Pool.Hits += other.Pool.Hits
	s.Pool.Misses += other.Pool.Misses
	s.Pool.Timeouts += other.Pool.Timeouts
	s.Pool.Waits += other.Pool.Waits
	s.Pool.Waited += other.Pool.Waited
	s.Pool.Stale += other.Pool.Stale
	s.Batch.Batches += other.Batch.Batches
	s.Batch.Calls += other.Batch.Calls
}

// Retime returns a backend with the nodes and the connections of b, and other timeouts.
func Retime(b Backend, timeouts Timeouts) Backend { return &retimed{Backend: b, timeouts: timeouts} }

// Expire returns a backend like b on which every call times out without being sent.
func Expire(b Backend) Backend { return &retimed{Backend: b, expired: true} }

type retimed struct {
	Backend
	timeouts Timeouts
	expired  bool
	last     atomic.Pointer[Node] // the copy of the node that was last in use
}

func (t *retimed) View(ctx context.Context, j command.Job) (attempt.Picker, error) {
	if err := t.Admit(ctx, j); err != nil {
		return nil, err
	}
	return t.Current(ctx)
}

func (t *retimed) Current(ctx context.Context) (*Node, error) {
	if t.expired {
		return nil, fault.Final(os.ErrDeadlineExceeded)
	}
	n, err := t.Backend.Current(ctx)
	if err != nil {
		return nil, err
	}
	if last := t.last.Load(); last != nil && last.pool == n.pool {
		return last, nil
	}
	copied := n.withTimeouts(t.timeouts)
	t.last.Store(copied)
	return copied, nil
}

func (t *retimed) Recall(ctx context.Context, c command.Item) bool {
	return !t.expired && t.Backend.Recall(ctx, c)
}

func (n *Node) withTimeouts(timeouts Timeouts) *Node {
	cfg := *n.cfg
	cfg.Timeouts = timeouts
	copied := *n
	copied.cfg = &cfg
	copied.batcher = n.batcher.With(cfg.batchConfig())
	return &copied
}
