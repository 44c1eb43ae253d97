package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/address"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/topology"
)

const (
	noSlot = -1
	// settleLimit is how long a retry waits for the reload that its failure asked for.
	settleLimit = 500 * time.Millisecond
)

// clusterRouter sends commands by the slot map, and by the redirects that
// correct it until it has been reloaded.
type clusterRouter struct {
	opt      *ClusterOptions
	shards   *shardSet
	seeds    []string
	reloader *topology.Reloader
	checked  time.Time // when nodes were last probed; only reload uses it
	// oneMaster says that a standalone server has all slots, so they limit nothing.
	oneMaster bool

	slots    atomic.Pointer[slotMap]  // nil before the first load, and after close
	unlisted atomic.Pointer[unlisted] // as of the last command for every node
	gainer   atomic.Pointer[shard]    // of the last MOVED: it is the first to know
}

var _ scatterer = (*clusterRouter)(nil)

func newClusterRouter(opt *ClusterOptions, shards *shardSet) *clusterRouter {
	r := &clusterRouter{opt: opt, shards: shards}
	shards.adapt = r.adaptNode
	for i, given := range opt.Addrs {
		addr, err := shards.cleanAddr(given)
		if err != nil {
			opt.Addrs[i] = address.Invalid
			shards.opt.invalid = errors.Join(shards.opt.invalid, err)
		}
		if !slices.Contains(r.seeds, addr) {
			r.seeds = append(r.seeds, addr)
		}
	}
	if len(opt.Addrs) == 0 && opt.ClusterSlots == nil {
		shards.opt.invalid = errors.Join(shards.opt.invalid, errors.New("redis: cluster has no nodes"))
	}
	r.reloader = topology.NewReloader(shards.ctx, r.reload)
	return r
}

func (r *clusterRouter) closing() <-chan struct{} { return r.shards.ctx.Done() }

func (r *clusterRouter) close() {
	r.shards.close()
	r.slots.Store(nil)
}

// current returns the slot map, which it loads if there is none yet.
func (r *clusterRouter) current(ctx context.Context) (*slotMap, error) {
	if m := r.slots.Load(); m != nil {
		return m, nil
	}
	return r.loaded(ctx, r.reloader.Join)
}

// fresh returns a slot map that is no older than the call, if one can be had.
func (r *clusterRouter) fresh(ctx context.Context) (*slotMap, error) {
	return r.loaded(ctx, r.reloader.Refresh)
}

func (r *clusterRouter) loaded(ctx context.Context, wait func(context.Context) error) (*slotMap, error) {
	if err := cmp.Or(r.shards.unusable(), ctx.Err()); err != nil {
		return nil, finalError{err}
	}
	err := wait(ctx)
	if over := cmp.Or(r.shards.unusable(), ctx.Err()); over != nil {
		return nil, finalError{over}
	}
	if m := r.slots.Load(); m != nil {
		return m, nil
	}
	return nil, cmp.Or(err, ErrClosed)
}

// mapFor returns the slot map for an attempt at j. After a failure that may mean
// that the map is wrong, that is the reloaded one.
func (r *clusterRouter) mapFor(ctx context.Context, j job) (*slotMap, error) {
	for c := range j.all {
		if c.err != nil && c.addr != nil && (c.doubtsMap() || isBlindRedirect(c.err)) {
			limited, cancel := context.WithTimeout(ctx, settleLimit)
			r.reloader.Settle(limited)
			cancel()
			break
		}
	}
	return r.current(ctx)
}

// doubtsMap reports whether the command's error is one that a failover cures.
func (c *baseCmd) doubtsMap() bool {
	if c.fate == answered {
		return c.wasRefused() && !IsTryAgainError(c.err)
	}
	return c.addr != nil && !errors.Is(c.err, context.Canceled)
}

func isBlindRedirect(err error) bool {
	addr, _ := IsMovedError(err)
	return strings.HasPrefix(addr, topology.UnknownHost+":")
}

func (r *clusterRouter) heard(_ server, j job) {
	for c := range j.all {
		if c.err == nil || c.err == Nil {
			continue
		}
		if _, moved := IsMovedError(c.err); moved || c.doubtsMap() {
			r.reloader.Request()
			return
		}
	}
}

func (r *clusterRouter) pick(ctx context.Context, j job) (server, error) {
	m, err := r.mapFor(ctx, j)
	if err != nil {
		return nil, err
	}
	return r.route(m, j, j.kind == singleJob, true)
}

// route returns the node for a single command or a transaction. Unless mayRead
// is set, that is a master. Without mayAsk, an ASK is not followed.
func (r *clusterRouter) route(m *slotMap, j job, mayRead, mayAsk bool) (*shard, error) {
	first := j.at(0).base()
	first.marks &^= markAsking
	j.mark(markInCluster)
	if s := boundTo(j.at(0)); s != nil {
		return s, nil
	}
	for c := range j.all {
		if c.err != nil && c.fate == answered {
			if addr, ask := IsAskError(c.err); ask && mayAsk {
				first.marks |= markAsking // it lasts from MULTI to EXEC
				return r.follow(m.locate(addr, *c.addr))
			}
			if addr, moved := IsMovedError(c.err); moved && !isBlindRedirect(c.err) {
				s, err := r.follow(m.locate(addr, *c.addr))
				r.gainer.Store(s)
				return s, err
			}
		}
	}
	if r.opt.ClusterSlots != nil && first.hasMoreKeys() && !m.together(first.appendKeys(nil)) {
		return nil, errKeysApart(first) // a standalone server would not notice
	}
	return r.shardOf(m, j.slot(), mayRead && r.opt.ReadOnly && first.suitsReplica())
}

// follow returns the node that a redirect names.
func (r *clusterRouter) follow(addr string) (*shard, error) {
	s, err := r.shards.get(addr)
	if err == nil {
		s.tookRedirect.Store(true)
	}
	return s, err
}

func (c *baseCmd) suitsReplica() bool { return c.is(cmdinfo.ReplicaOK) }

// slot returns the slot that a single command or a transaction is for, or noSlot.
// A command that works on any node decides only if no other does.
func (j job) slot() int {
	preferred := noSlot
	for c := range j.all {
		slot := c.slot()
		if slot != noSlot && !c.is(cmdinfo.AnyNode) {
			return slot
		}
		if preferred == noSlot {
			preferred = slot
		}
	}
	return preferred
}

// slot returns the slot that the command is for, or noSlot.
func (c *baseCmd) slot() int {
	if key, ok := c.routingKey(); ok {
		return topology.Slot(key)
	}
	if c.is(cmdinfo.TakesSlot) {
		if slot, err := strconv.Atoi(c.stringArg(2)); err == nil && slot >= 0 && slot < topology.Slots {
			return slot
		}
	}
	return noSlot
}

// shardOf returns the slot's master, or with read the node that its reads go to.
func (r *clusterRouter) shardOf(m *slotMap, slot int, read bool) (*shard, error) {
	nodes := m.nodesOf(slot)
	switch {
	case len(nodes) == 0 && slot != noSlot && r.opt.ClusterSlots != nil:
		return nil, finalError{fmt.Errorf("redis: ClusterSlots gave no node for slot %d", slot)}
	case len(nodes) == 0:
		return anyOf(m.masters), nil // it knows where the slot is, or that it is nowhere
	case !read || len(nodes) == 1:
		return nodes[0], nil
	}
	var s *shard
	switch {
	case r.opt.RouteByLatency:
		s = nearest(nodes)
	case r.opt.RouteRandomly:
		s = anyOf(nodes)
	default:
		s = anyOf(nodes[1:])
	}
	if s.failing.Load() {
		return nodes[0], nil
	}
	return s, nil
}

// nearest returns the quickest of the nodes that work and have been measured,
// or else the first.
func nearest(nodes []*shard) *shard {
	best, least := nodes[0], int64(math.MaxInt64)
	for _, s := range nodes {
		if latency := s.latency.Load(); latency > 0 && latency < least && !s.failing.Load() {
			best, least = s, latency
		}
	}
	return best
}

// A pipelineRoute routes one attempt at a pipeline, so that its commands on one
// key stay in order: by one slot map, and to replicas only if none writes.
type pipelineRoute struct {
	router  *clusterRouter
	slots   *slotMap
	reads   bool
	stalled map[int]bool // slots in which a command is waiting for a migration
}

func (r *clusterRouter) forPipeline(ctx context.Context, j job) (picker, error) {
	m, err := r.mapFor(ctx, j)
	route := &pipelineRoute{router: r, slots: m, reads: r.opt.ReadOnly}
	for c := range j.all {
		route.reads = route.reads && c.suitsReplica()
	}
	return route, err
}

func (p *pipelineRoute) pick(_ context.Context, j job) (server, error) {
	c := j.cmd.base()
	if c.err != nil && IsTryAgainError(c.err) {
		if p.stalled == nil {
			p.stalled = map[int]bool{}
		}
		p.stalled[c.slot()] = true
	}
	return p.router.route(p.slots, j, p.reads, p.stalled == nil || !p.stalled[c.slot()])
}

// homes leaves MSET whole, since it is atomic.
func (r *clusterRouter) homes(_ context.Context, cmd Cmder) func(string) (home, error) {
	if cmd.base().facts.Merge == cmdinfo.AllSucceeded || r.oneMaster {
		return nil
	}
	return func(key string) (home, error) { return home{slot: topology.Slot(key)}, nil }
}
