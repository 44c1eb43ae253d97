package shard

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/address"
	"github.com/redwing-go/redis/internal/cache"
	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
)

// A node that has left the topology is closed once it is idle.
const (
	drainCheck = time.Second // outlasts the calls that have picked it, and not yet sent
	drainLimit = 30 * time.Second
)

// Config is what a Set is made from.
type Config struct {
	// Invalid, unless it is nil, is why no call can succeed.
	Invalid error
	// Shared is what all the nodes get.
	Shared node.Membership
	// NewMember makes the client of the node at addr. It runs the user's code, one call at a time.
	NewMember func(addr string, m node.Membership) (Member, error)
	// HasDialer says that an address may be any name.
	HasDialer bool
}

// A name tells a Set's nodes apart.
type name struct {
	addr     string
	isReader bool
}

func (s *Shard) name() name { return name{s.Addr, s.IsReader} }

// A Set owns the nodes of a Ring or a cluster: one for each address, and perhaps a reader.
type Set struct {
	// Adapt, if set, completes the membership of the node at addr. The router sets it, and
	// Troubled, before any node is made.
	Adapt func(addr string, m *node.Membership)
	// Troubled, if set, is told that a node was found failing while no call was there to see it.
	Troubled func()

	cfg    Config
	ctx    context.Context // ends with pool.ErrClosed
	cancel context.CancelCauseFunc

	making sync.Mutex // held while a node is made

	mu        sync.Mutex // guards the fields below
	byName    map[name]*Shard
	gone      node.Stats      // the counters of nodes that were closed
	layout    context.Context // nil until someone asks for it
	endLayout context.CancelFunc
}

// NewSet returns a Set without nodes.
func NewSet(cfg Config) *Set {
	set := &Set{cfg: cfg, byName: map[name]*Shard{}}
	set.ctx, set.cancel = context.WithCancelCause(context.Background())
	return set
}

// Context ends when the set is closed.
func (set *Set) Context() context.Context { return set.ctx }

// Log returns the client's logger.
func (set *Set) Log() *eventlog.Logger { return set.cfg.Shared.Log }

// Unusable returns why no call can succeed, or nil.
func (set *Set) Unusable() error {
	if set.ctx.Err() != nil {
		return pool.ErrClosed
	}
	return set.cfg.Invalid
}

// CleanAddr returns an address that the user gave as its node will have it.
func (c *Config) CleanAddr(addr string) (string, error) {
	if address.IsBlank(addr) {
		return "", address.ErrBlank
	}
	_, clean, err := address.Normalize("", addr, c.HasDialer)
	return clean, err
}

// Named is Get for an address that may not be in its clean form.
func (set *Set) Named(addr string) (*Shard, error) { return set.named(addr, false) }

// Reader is Named for the reader at addr.
func (set *Set) Reader(addr string) (*Shard, error) { return set.named(addr, true) }

func (set *Set) named(addr string, isReader bool) (*Shard, error) {
	clean, err := set.cfg.CleanAddr(addr)
	if err != nil {
		return nil, err
	}
	return set.get(name{clean, isReader})
}

// Get returns the node at addr, which it makes or takes back into use if need be.
func (set *Set) Get(addr string) (*Shard, error) { return set.get(name{addr: addr}) }

func (set *Set) get(n name) (*Shard, error) {
	if s := set.revive(n); s != nil {
		return s, nil
	}
	set.making.Lock()
	defer set.making.Unlock()
	if s := set.revive(n); s != nil {
		return s, nil
	}
	if set.ctx.Err() != nil {
		return nil, pool.ErrClosed
	}
	membership := set.cfg.Shared
	membership.Shard = n.addr
	membership.SendsReadOnly = n.isReader
	if set.Adapt != nil {
		set.Adapt(n.addr, &membership)
	}
	member, err := set.cfg.NewMember(n.addr, membership)
	if err != nil {
		return nil, err
	}
	return set.add(&Shard{Addr: n.addr, Member: member, IsReader: n.isReader, set: set})
}

// add keeps s, unless the set was closed while it was made.
func (set *Set) add(s *Shard) (*Shard, error) {
	set.mu.Lock()
	defer set.mu.Unlock()
	set.byName[s.name()] = s
	if set.ctx.Err() != nil {
		set.drop(s, pool.ErrClosed)
		return nil, pool.ErrClosed
	}
	return s, nil
}

func (set *Set) revive(n name) *Shard {
	set.mu.Lock()
	defer set.mu.Unlock()
	s := set.byName[n]
	if s != nil {
		s.stopDraining()
	}
	return s
}

// All returns the nodes that are open, also those that are draining.
func (set *Set) All() []*Shard {
	set.mu.Lock()
	defer set.mu.Unlock()
	return slices.Collect(maps.Values(set.byName))
}

// KeepOnly retires all other nodes. Those that work finish their calls first.
// Those that do not are closed at once, so that their callers turn elsewhere.
func (set *Set) KeepOnly(keep []*Shard) {
	kept := make(map[*Shard]bool, len(keep))
	for _, s := range keep {
		kept[s] = true
	}
	set.mu.Lock()
	defer set.mu.Unlock()
	for _, s := range set.byName {
		switch {
		case kept[s]:
		case s.Failing():
			set.drop(s, node.ErrRetired)
		case s.retirement == nil:
			set.drain(s)
		}
	}
}

// Evict closes the node at addr, if there is one, without letting its calls finish.
func (set *Set) Evict(addr string, cause error) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if s := set.byName[name{addr: addr}]; s != nil {
		set.drop(s, cause)
	}
}

// drain closes s once it is idle. set.mu is held.
func (set *Set) drain(s *Shard) {
	began := time.Now()
	var timer *time.Timer
	timer = time.AfterFunc(drainCheck, func() {
		set.mu.Lock()
		defer set.mu.Unlock()
		if s.retirement != timer {
			return
		}
		conns := s.Member.Backend().Stats().Pool
		isBusy := conns.Total > conns.Idle || conns.Pending > 0
		if isBusy && !s.Failing() && time.Since(began) < drainLimit {
			timer.Reset(drainCheck)
		} else {
			set.drop(s, node.ErrRetired)
		}
	})
	s.retirement = timer
}

// stopDraining is called with set.mu held.
func (s *Shard) stopDraining() {
	if s.retirement != nil {
		s.retirement.Stop()
		s.retirement = nil
	}
}

// drop closes s and forgets it. set.mu is held.
func (set *Set) drop(s *Shard, cause error) {
	s.stopDraining()
	delete(set.byName, s.name())
	backend := s.Member.Backend()
	_ = backend.Close(cause) // the user may have closed it
	set.gone.AddCounters(backend.Stats())
}

// Close closes every node, and waits for their blocking pops.
func (set *Set) Close() {
	set.cancel(pool.ErrClosed)
	set.mu.Lock()
	shards := slices.Collect(maps.Values(set.byName))
	for _, s := range shards {
		set.drop(s, pool.ErrClosed)
	}
	set.mu.Unlock()
	for _, s := range shards {
		s.Member.Backend().AwaitClosed()
	}
}

// Stats returns the sum over all nodes, past and present.
func (set *Set) Stats() node.Stats {
	set.mu.Lock()
	defer set.mu.Unlock()
	sum := set.gone
	for _, s := range set.byName {
		sum.Add(s.Member.Backend().Stats())
	}
	return sum
}

// caches returns the cache that the nodes share, which may be nil, and those that the
// user has given to single ones.
func (set *Set) caches() []*node.Cache {
	shared := set.cfg.Shared.Cache
	caches := []*node.Cache{shared}
	for _, s := range set.All() {
		if own := s.Member.Backend().Cache(); own != shared {
			caches = append(caches, own)
		}
	}
	return caches
}

// CacheStats returns the sum over all nodes.
func (set *Set) CacheStats() (sum cache.Stats) {
	for _, c := range set.caches() {
		stats := c.Stats()
		sum.Hits += stats.Hits
		sum.Misses += stats.Misses
		sum.Evictions += stats.Evictions
		sum.Invalidations += stats.Invalidations
		sum.Entries += stats.Entries
		sum.Bytes += stats.Bytes
	}
	return sum
}

// Changed is for when keys and channels may have moved from one node to another.
func (set *Set) Changed() {
	for _, c := range set.caches() {
		c.Clear()
	}
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.layout != nil {
		set.endLayout()
		set.layout = nil
	}
}

// Layout returns a context that ends at the next Changed, or with the set.
func (set *Set) Layout() context.Context {
	set.mu.Lock()
	defer set.mu.Unlock()
	if set.layout == nil {
		set.layout, set.endLayout = context.WithCancel(set.ctx)
	}
	return set.layout
}

// NodesBehind returns the node that each shard uses now, for a subscriber.
func (set *Set) NodesBehind(ctx context.Context, shards []*Shard) (map[*Shard]*node.Node, error) {
	nodes := make(map[*Shard]*node.Node, len(shards))
	for _, s := range shards {
		n, err := s.Node(ctx)
		isClosed := errors.Is(err, pool.ErrClosed) || (err == nil && n.Pool().Closing().Err() != nil)
		if isClosed {
			err = node.ErrRetired // one node's end is not the client's
		}
		if err != nil {
			return nil, cmp.Or(set.Unusable(), err)
		}
		nodes[s] = n
	}
	return nodes, set.Unusable()
}
