package sentinel

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/topology"
)

// Failover is the node.Backend whose nodes are those that the sentinels point to: the
// master, and one server to read from.
type Failover struct {
	sentinels   *group
	template    node.Config // of each node, but for its address
	replicaOnly bool
	zones       *survey       // nil without a zone
	done        chan struct{} // closed with the client

	// The reader is a replica, or the master while there is none. Unless the client is
	// replicaOnly, the two seats then hold one node.
	master, reader seat
	// masterIsCheaper says that the master is in the client's zone, and the reader is not.
	masterIsCheaper atomic.Bool

	mu      sync.Mutex // guards the fields below
	closed  bool
	shunned map[string]time.Time // when each server last failed
	retired node.Stats           // the counters of earlier nodes
}

var _ node.Backend = (*Failover)(nil)

// A seat is a role that one server after another has for the client.
type seat struct {
	wanted atomic.Bool               // the seat stays empty until then
	node   atomic.Pointer[node.Node] // written under Failover.mu
}

// addr returns "" while the seat is empty.
func (s *seat) addr() string {
	if n := s.node.Load(); n != nil {
		return n.Addr()
	}
	return ""
}

// holds reports whether the seat has n, be it with other timeouts.
func (s *seat) holds(n *node.Node) bool {
	held := s.node.Load()
	return held != nil && held.Pool() == n.Pool()
}

// NewFailover returns the backend of the master or, with replicaOnly, of one of its
// replicas. It does not dial before its first call, or Start.
func NewFailover(cfg Config, template node.Config, replicaOnly bool) *Failover {
	template.SkipsPrimaryWatch = true
	f := &Failover{template: template, replicaOnly: replicaOnly, done: make(chan struct{}), shunned: map[string]time.Time{}}
	f.zones = newSurvey(cfg.Zone, template, f.follow)
	f.master.wanted.Store(!replicaOnly)
	f.reader.wanted.Store(replicaOnly || f.zones != nil)
	f.sentinels = newGroup(cfg, f.reader.wanted.Load(), f.follow)
	return f
}

// Start has the sentinels asked now.
func (f *Failover) Start() { f.sentinels.start() }

// seatFor returns where a call goes. With onlyReads, a replica could run all of it.
func (f *Failover) seatFor(wish topology.Wish, onlyReads bool) *seat {
	prefersReader := wish == topology.WishReplica || (f.zones != nil && !f.masterIsCheaper.Load())
	switch {
	case wish == topology.WishMaster:
		return &f.master
	case f.replicaOnly, onlyReads && prefersReader:
		return &f.reader
	}
	return &f.master
}

// needsMaster reports whether c must stay with the master while other reads go to a replica.
// A cursor means something only there, and so does the hash that SCRIPT LOAD has given.
func needsMaster(c *command.State) bool {
	runsByHash := c.Is(cmdinfo.Script) && !c.Is(cmdinfo.Inline|cmdinfo.Declared)
	return !c.SuitsReplica() || c.Is(cmdinfo.Scans) || runsByHash
}

// Current implements node.Backend. It is for a connection that may be used for anything.
func (f *Failover) Current(ctx context.Context) (*node.Node, error) {
	return f.nodeFor(ctx, topology.WishOf(ctx), false)
}

// nodeFor returns the node in the seat that seatFor names, which it fills if need be.
func (f *Failover) nodeFor(ctx context.Context, wish topology.Wish, onlyReads bool) (*node.Node, error) {
	s := f.seatFor(wish, onlyReads)
	if n := s.node.Load(); n != nil {
		return n, nil
	}
	if err := f.fill(ctx, s); err != nil {
		return nil, err
	}
	// The zones that have been learned meanwhile may speak for the master.
	if n := f.seatFor(wish, onlyReads).node.Load(); n != nil {
		return n, nil
	}
	return nil, pool.ErrClosed
}

// fill returns once s has a node, or the client is closed.
func (f *Failover) fill(ctx context.Context, s *seat) error {
	s.wanted.Store(true)
	if _, err := f.sentinels.await(ctx); err != nil {
		return err
	}
	f.follow()
	if s == &f.master {
		return nil
	}
	if err := f.zones.await(ctx); err != nil {
		return err
	}
	f.follow()
	return nil
}

// Admit implements node.Backend.
func (f *Failover) Admit(ctx context.Context, j command.Job) error {
	// A Conn or a Tx may be on the master by the wish of an earlier call.
	mayReachMaster := f.master.wanted.Load() || topology.WishOf(ctx) == topology.WishMaster
	if !mayReachMaster {
		return nil
	}
	return f.sentinels.hold.wait(ctx, j)
}

// View implements attempt.Router.
func (f *Failover) View(ctx context.Context, j command.Job) (attempt.Picker, error) {
	if err := f.Admit(ctx, j); err != nil {
		return nil, err
	}
	wish := topology.WishOf(ctx)
	mayUseReader := wish == topology.WishReplica || f.zones != nil
	onlyReads := mayUseReader && j.Kind != command.Transaction && !j.Any(needsMaster)
	return f.nodeFor(ctx, wish, onlyReads)
}

// Heard implements attempt.Router.
func (f *Failover) Heard(s attempt.Server, j command.Job) {
	n := s.(*node.Node)
	takesWrites := !f.replicaOnly || f.master.holds(n)
	if takesWrites {
		n.Heard(n, j)
	} else {
		n.Learn(&j)
	}
	if j.Any(func(c *command.State) bool { return doubtsSentinels(c, takesWrites) }) {
		f.sentinels.refresh()
	}
	// One broken connection is no reason to leave a replica: the retry tries a new one.
	nodeIsDown := j.Any(func(c *command.State) bool { return c.Blame() == command.Node })
	if nodeIsDown && f.reader.wanted.Load() {
		f.shun(n)
	}
}

// doubtsSentinels reports whether c's failure may mean that they have news.
func doubtsSentinels(c *command.State, takesWrites bool) bool {
	blame := c.Blame()
	isExpected := !takesWrites && blame == command.Topology // a replica refuses writes
	return blame.DoubtsTopology() && !isExpected
}

// Closing implements attempt.Router.
func (f *Failover) Closing() <-chan struct{} { return f.done }

// Recall implements node.Memory.
func (f *Failover) Recall(ctx context.Context, c command.Item) bool {
	n := f.seatFor(topology.WishOf(ctx), !needsMaster(c.State)).node.Load()
	return n != nil && n.Recall(ctx, c)
}

// Cache implements node.Backend.
func (f *Failover) Cache() *node.Cache { return f.template.Cache }

// Log implements node.Backend.
func (f *Failover) Log() *eventlog.Logger { return f.template.Log }

// nodes returns those in the seats, each once.
func (f *Failover) nodes() []*node.Node {
	seated := []*node.Node{f.master.node.Load(), f.reader.node.Load()}
	return slices.DeleteFunc(slices.Compact(seated), func(n *node.Node) bool { return n == nil })
}

// Stats implements node.Backend.
func (f *Failover) Stats() node.Stats {
	f.mu.Lock()
	defer f.mu.Unlock()
	stats := f.retired
	for _, n := range f.nodes() {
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
	f.zones.close()
	var err error
	for _, n := range f.nodes() {
		err = cmp.Or(n.Close(cause), err)
	}
	return err
}

// AwaitClosed implements node.Backend.
func (f *Failover) AwaitClosed() {
	for _, n := range slices.Concat(f.nodes(), f.zones.nodes()) {
		n.AwaitClosed()
	}
}
