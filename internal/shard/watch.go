package shard

import (
	"context"
	"errors"
	"sync"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
)

// ErrWatchNoKeys is the error of a Watch that has no key to choose its node by.
var ErrWatchNoKeys = errors.New("redis: Watch requires at least one key")

// A Guard is a topology's say in a Watch. Before and After run beneath the node's hooks, so
// they see what is really sent.
type Guard interface {
	// Choose returns the node for the first job, which is the WATCH as the hooks have left it.
	Choose(ctx context.Context, j command.Job) (*Shard, error)
	// Before may refuse a job for that node, or mark its commands. conn is the Watch's.
	Before(ctx context.Context, s *Shard, conn *node.Pinned, j command.Job) error
	// After is told of each attempt there.
	After(j command.Job)
}

// A Watch is the connection of a Tx on a Ring or a cluster, as a router and as a server.
type Watch struct {
	set   *Set
	guard Guard

	mu     sync.Mutex // guards the fields below
	bound  *binding   // nil until the first job
	closed bool
}

// A binding is the connection that a Watch has settled on.
type binding struct {
	shard  *Shard
	conn   *node.Pinned
	server attempt.Server // conn, behind the node's hooks and the guard
}

// A guardedConn is a pinned connection behind a Guard.
type guardedConn struct {
	*node.Pinned
	shard *Shard
	guard Guard
}

func (c *guardedConn) View(ctx context.Context, j command.Job) (attempt.Picker, error) {
	if err := c.guard.Before(ctx, c.shard, c.Pinned, j); err != nil {
		return nil, err
	}
	_, err := c.Pinned.View(ctx, j)
	return c, err
}

func (c *guardedConn) Pick(command.Job) (attempt.Server, error) { return c, nil }

func (c *guardedConn) Send(ctx context.Context, j command.Job) {
	defer c.guard.After(j) // also if the user's writer panics
	c.Pinned.Send(ctx, j)
}

// NewWatch returns a Watch on one of the set's nodes, which must be closed.
func (set *Set) NewWatch(guard Guard) *Watch { return &Watch{set: set, guard: guard} }

func (w *Watch) current() *binding {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.bound
}

// bind chooses the connection by j, if there is none yet.
func (w *Watch) bind(ctx context.Context, j command.Job) error {
	if w.current() != nil {
		return nil
	}
	s, err := w.guard.Choose(ctx, j)
	if err != nil {
		return err
	}
	conn := node.Pin(s.Member.Backend()) // which takes nothing until it is used
	server := s.Member.Via(&guardedConn{Pinned: conn, shard: s, guard: w.guard})
	chosen := &binding{shard: s, conn: conn, server: server}

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return fault.Final(pool.ErrClosed)
	}
	if w.bound == nil {
		w.bound = chosen
	}
	return nil
}

// View implements attempt.Router.
func (w *Watch) View(ctx context.Context, j command.Job) (attempt.Picker, error) {
	return w, w.bind(ctx, j)
}

// Pick implements attempt.Picker.
func (w *Watch) Pick(command.Job) (attempt.Server, error) { return w, nil }

// Send implements attempt.Server.
func (w *Watch) Send(ctx context.Context, j command.Job) {
	b := w.current()
	wasWatching := b.conn.IsWatching()
	b.shard.sendVia(ctx, b.server, j)
	// The connection forbids this too, but a hook may have given it copies of the commands.
	usedWatch := wasWatching && (j.Kind == command.Transaction || !b.conn.IsWatching())
	if usedWatch {
		j.ForbidRetry() // another attempt would run unwatched
	}
}

// Heard implements attempt.Router. The guard has heard already.
func (w *Watch) Heard(attempt.Server, command.Job) {}

// Closing implements attempt.Router.
func (w *Watch) Closing() <-chan struct{} { return w.set.ctx.Done() }

// Shard returns the node that was chosen, or nil.
func (w *Watch) Shard() *Shard {
	if b := w.current(); b != nil {
		return b.shard
	}
	return nil
}

// IsWatching reports whether a WATCH is in force.
func (w *Watch) IsWatching() bool {
	b := w.current()
	return b != nil && b.conn.IsWatching()
}

// Close gives up the connection.
func (w *Watch) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return pool.ErrClosed
	}
	w.closed = true
	if w.bound == nil {
		return nil
	}
	return w.bound.conn.Close()
}
