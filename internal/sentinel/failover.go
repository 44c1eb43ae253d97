package sentinel

import (
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
)

// shunFor is how long a replica that failed is passed over, if the sentinels see
// nothing wrong with it.
const shunFor = 30 * time.Second

// Failover is the node.Backend whose node is the one that the sentinels point to.
type Failover struct {
	sentinels   *group
	template    node.Config // of each node, but for its address
	replicaOnly bool
	done        chan struct{} // closed with the client

	node atomic.Pointer[node.Node] // nil until the sentinels answer; written under mu

	mu      sync.Mutex // guards the fields below
	closed  bool
	shunned map[string]time.Time // when each replica last failed
	retired node.Stats           // the counters of earlier nodes
}

var _ node.Backend = (*Failover)(nil)

// NewFailover returns the backend of the master or, with replicaOnly, of one of its
// replicas. It does not dial before its first call, or Start.
func NewFailover(cfg Config, template node.Config, replicaOnly bool) *Failover {
	f := &Failover{template: template, replicaOnly: replicaOnly, done: make(chan struct{}), shunned: map[string]time.Time{}}
	f.sentinels = newGroup(cfg, purpose{writes: !replicaOnly, readsReplicas: replicaOnly}, f.follow)
	return f
}

// Start has the sentinels asked now.
func (f *Failover) Start() { f.sentinels.start() }

// Current implements node.Backend.
func (f *Failover) Current(ctx context.Context) (*node.Node, error) {
	if n := f.node.Load(); n != nil {
		return n, nil
	}
	if _, err := f.sentinels.await(ctx); err != nil {
		return nil, err
	}
	f.follow()
	if n := f.node.Load(); n != nil {
		return n, nil
	}
	return nil, pool.ErrClosed
}

// Admit implements node.Backend.
func (f *Failover) Admit(ctx context.Context, j command.Job) error {
	if f.replicaOnly {
		return nil
	}
	return f.sentinels.hold.wait(ctx, j)
}

// View implements attempt.Router.
func (f *Failover) View(ctx context.Context, j command.Job) (attempt.Picker, error) {
	if err := f.Admit(ctx, j); err != nil {
		return nil, err
	}
	return f.Current(ctx)
}

// Heard implements attempt.Router.
func (f *Failover) Heard(s attempt.Server, j command.Job) {
	n := s.(*node.Node)
	if !f.replicaOnly {
		n.Heard(n, j)
	}
	// One broken connection is no reason to leave a replica: the retry tries a new one.
	nodeIsDown := j.Any(func(c *command.State) bool { return c.Blame() == command.Node })
	if j.Any(f.doubtsSentinels) {
		f.sentinels.refresh()
	}
	if nodeIsDown && f.replicaOnly {
		f.shun(n)
	}
}

// doubtsSentinels reports whether c's failure may mean that they have news.
func (f *Failover) doubtsSentinels(c *command.State) bool {
	blame := c.Blame()
	isExpected := f.replicaOnly && blame == command.Topology // a replica refuses writes
	return blame.DoubtsTopology() && !isExpected
}

// Closing implements attempt.Router.
func (f *Failover) Closing() <-chan struct{} { return f.done }

// Recall implements node.Memory.
func (f *Failover) Recall(ctx context.Context, c command.Item) bool {
	n := f.node.Load()
	return n != nil && n.Recall(ctx, c)
}

// Cache implements node.Backend.
func (f *Failover) Cache() *node.Cache { return f.template.Cache }

// Log implements node.Backend.
func (f *Failover) Log() *eventlog.Logger { return f.template.Log }

// shun leaves a replica that has failed, without waiting for the sentinels to notice.
func (f *Failover) shun(n *node.Node) {
	if n.Pool() != f.node.Load().Pool() {
		return
	}
	f.mu.Lock()
	f.shunned[n.Addr()] = time.Now()
	f.mu.Unlock()
	f.follow()
}

// follow moves to the server that the client should use now.
func (f *Failover) follow() {
	to, moved := f.move()
	if moved && f.replicaOnly {
		f.template.Log.Event(context.Background(), slog.LevelInfo, "reading from another server", slog.String("addr", to))
	}
}

func (f *Failover) move() (to string, moved bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old := f.node.Load()
	var from string
	if old != nil {
		from = old.Addr()
	}
	to = f.choose(f.sentinels.servers(), from)
	if f.closed || to == from {
		return from, false
	}
	cfg := f.template
	cfg.Addr = to
	cfg.SkipsPrimaryWatch = true
	cfg.Vet = f.sentinels.vet(to, nil)
	n := node.New(cfg)
	f.node.Store(n)
	if old != nil {
		_ = old.Close(node.ErrFailedOver) // it is open: only Close and move close nodes
		f.retired.AddCounters(old.Stats())
	}
	n.Pool().Warm()
	return to, true
}

// choose keeps to the replica in use for as long as it is fit. f.mu is held.
func (f *Failover) choose(set replicaSet, inUse string) string {
	all := append([]string{set.master}, set.replicas...)
	maps.DeleteFunc(f.shunned, func(addr string, at time.Time) bool {
		return time.Since(at) > shunFor || !slices.Contains(all, addr)
	})
	fit := slices.DeleteFunc(slices.Clone(set.replicas), func(addr string) bool { return !f.shunned[addr].IsZero() })
	switch {
	case slices.Contains(fit, inUse):
		return inUse
	case len(fit) > 0:
		return fit[rand.N(len(fit))]
	}
	// The master or, if that has failed too, the one that did so longest ago.
	return slices.MinFunc(all, func(a, b string) int { return f.shunned[a].Compare(f.shunned[b]) })
}

// Stats implements node.Backend.
func (f *Failover) Stats() node.Stats {
	f.mu.Lock()
	defer f.mu.Unlock()
	stats := f.retired
	if n := f.node.Load(); n != nil {
		stats.Add(n.Stats())
	}
	return stats
}

// Close implements node.Backend.
func (f *Failover) Close(cause error) error {
	f.sentinels.close()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return pool.ErrClosed
	}
	f.closed = true
	close(f.done)
	if n := f.node.Load(); n != nil {
		return n.Close(cause)
	}
	return nil
}

// AwaitClosed implements node.Backend.
func (f *Failover) AwaitClosed() {
	if n := f.node.Load(); n != nil {
		n.AwaitClosed()
	}
}
