// Package shard is what a Ring and a cluster have in common: a set of nodes with their
// health, and commands that are split over several of them and merged again. It does not
// know which node has a key: a Keyspace says that.
package shard

import (
	"context"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/topology"
)

// suspicionPause is the least time between two checks of a node on which callers run out of time.
const suspicionPause = time.Second

// A Member is the client of one node, with the hooks and the limiter that the user has
// given it.
type Member interface {
	// Send passes a job through the hooks, to a single attempt.
	attempt.Server
	// Recall reports false if a hook or a limiter would have to see the command.
	node.Memory
	// Via returns the same server, but on a pinned connection.
	Via(conn attempt.Router) attempt.Server
	Backend() node.Backend

	// RunPrivately runs the engine's own commands, past the hooks. Like the questions
	// below, it never waits for ever.
	RunPrivately(ctx context.Context, j command.Job) error

	// These are calls of their own, which hooks see as the typed commands.
	Ping(ctx context.Context) *command.State
	ClusterSlots(ctx context.Context) ([]topology.Range, *command.State)
	ClusterNodes(ctx context.Context) (string, *command.State)
}

// A Shard is one node of a Set, as an attempt.Server.
type Shard struct {
	Addr   string // as the topology has it; the user may have given the Member another
	Member Member
	// IsReader says that its connections have sent READONLY. A replica serves those, and
	// so does a master that has become one, without a word. So only reads that may be stale
	// are sent to a reader, and the same address has another Shard for all else.
	IsReader bool
	Place    topology.Place

	set         *Set
	failing     atomic.Bool
	latency     atomic.Int64
	probing     Task
	locating    Task
	suspicion   Task
	suspectedAt atomic.Int64 // in Unix nanoseconds

	retirement *time.Timer // set while it drains; guarded by set.mu
}

// Send implements attempt.Server.
func (s *Shard) Send(ctx context.Context, j command.Job) { s.sendVia(ctx, s.Member, j) }

func (s *Shard) sendVia(ctx context.Context, member attempt.Server, j command.Job) {
	if p := PieceOf(j.First()); p != nil && p.Alone && j.Len() == 1 {
		j = command.One(j.First()) // to the node's hooks it is the single command that it was
	}
	member.Send(ctx, j)
	s.observe(j.Last().State)
}

// observe learns the node's health from a command that was sent to it.
func (s *Shard) observe(c *command.State) {
	blame := c.Blame()
	wasServed := c.Fate() == command.Answered && !c.IsCached()
	switch {
	case blame.FaultsServer():
		s.SetFailing(true)
	case blame == command.Deadline:
		s.suspect()
	case wasServed && s.Failing(): // a write to the flag would cost every call a cache line
		s.SetFailing(false)
	}
}

// suspect checks the node with the client's own timeouts. If all callers have shorter
// deadlines than those, nothing else would show that it hangs.
func (s *Shard) suspect() {
	now := time.Now().UnixNano()
	last := s.suspectedAt.Load()
	if time.Duration(now-last).Abs() < suspicionPause || !s.suspectedAt.CompareAndSwap(last, now) {
		return
	}
	s.Start(&s.suspicion, func(ctx context.Context) {
		if s.Ping(ctx) != nil && s.Failing() && s.set.Troubled != nil {
			s.set.Troubled()
		}
	})
}

// Failing reports whether the node's last call found it unreachable, or unable to serve.
func (s *Shard) Failing() bool { return s.failing.Load() }

// SetFailing is for what is learned of the node other than by a call.
func (s *Shard) SetFailing(failing bool) { s.failing.Store(failing) }

// Latency returns what Measure has found, or 0.
func (s *Shard) Latency() time.Duration { return time.Duration(s.latency.Load()) }

// Measure learns whether the node works, and how far away it is.
func (s *Shard) Measure(ctx context.Context) {
	least := time.Duration(math.MaxInt64)
	for range 3 { // the first may have to dial
		began := time.Now()
		if s.Ping(ctx) != nil {
			return
		}
		least = min(least, time.Since(began))
	}
	s.latency.Store(max(int64(least), 1))
}

// Locate brings Place up to date in the background. The channel is closed when that is over,
// and at once if the last run is still under way.
func (s *Shard) Locate(zone *topology.Zone) <-chan struct{} {
	ended := make(chan struct{})
	started := s.Start(&s.locating, func(ctx context.Context) {
		defer close(ended)
		zone.Locate(ctx, &s.Place, s.Addr, s.askZone)
	})
	if !started {
		close(ended)
	}
	return ended
}

func (s *Shard) askZone(ctx context.Context) (string, error) {
	n, err := s.Node(ctx)
	if err != nil {
		return "", err
	}
	return n.AskZone(ctx)
}

// Ping asks the node whether it works.
func (s *Shard) Ping(ctx context.Context) error { return s.asked(s.Member.Ping(ctx)) }

// Slots asks the node for the slot map.
func (s *Shard) Slots(ctx context.Context) ([]topology.Range, error) {
	ranges, c := s.Member.ClusterSlots(ctx)
	return ranges, s.asked(c)
}

// Nodes asks the node for the members of its cluster. It returns none if an ACL or a
// proxy refuses that.
func (s *Shard) Nodes(ctx context.Context) []topology.Node {
	text, c := s.Member.ClusterNodes(ctx)
	s.observe(c)
	return topology.ParseNodes(text)
}

// asked returns the error of one of the client's own questions.
func (s *Shard) asked(c *command.State) error {
	s.observe(c)
	return c.Err
}

// Node returns the node that the Member uses now.
func (s *Shard) Node(ctx context.Context) (*node.Node, error) { return s.Member.Backend().Current(ctx) }

// A Task is background work of which only one run is under way at a time.
type Task struct{ running atomic.Bool }

// Probe runs a check of the node's health in the background, unless the last one is still running.
func (s *Shard) Probe(check func(context.Context)) { s.Start(&s.probing, check) }

// Start runs work on the node in the background, unless task is still running.
func (s *Shard) Start(task *Task, work func(context.Context)) (started bool) {
	if !task.running.CompareAndSwap(false, true) {
		return false
	}
	go func() {
		defer task.running.Store(false)
		err := fault.Guard(func() error {
			work(s.set.ctx)
			return nil
		})
		if err != nil {
			s.set.Log().Event(s.set.ctx, slog.LevelWarn, "cannot check a node", slog.String("addr", s.Addr), slog.Any("error", err))
		}
	}()
	return true
}

// AnyOf returns one of shards at random, and one that works if there is any.
func AnyOf(shards []*Shard) *Shard {
	start := rand.N(len(shards))
	for i := range shards {
		if s := shards[(start+i)%len(shards)]; !s.Failing() {
			return s
		}
	}
	return shards[start]
}

// ForEach calls fn for all shards at once, waits for them, and returns the first of the
// gravest errors. A panic in fn is raised in the caller's goroutine.
func ForEach(shards []*Shard, fn func(*Shard) error) error {
	var mu sync.Mutex // guards gravest
	var gravest error
	attempt.Together(len(shards), func(i int) {
		err := fn(shards[i])
		mu.Lock()
		defer mu.Unlock()
		gravest = fault.Graver(gravest, err)
	})
	return gravest
}
