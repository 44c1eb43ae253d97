// Package cluster says which node of a Redis Cluster a command goes to, and notices when
// that changes. It knows slots, redirects and replicas. It does not know how a command is
// sent, or how often.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

const (
	// settleLimit is how long a retry waits for the reload that its failure asked for.
	settleLimit = 500 * time.Millisecond
	// absentFor is the nodes' Membership.AbsentFor.
	absentFor = time.Second
)

// Config is what a Router is made from.
type Config struct {
	Shards shard.Config
	// Seeds are asked for the slot map when no known node answers.
	Seeds []string
	// Slots, unless it is nil, is asked in place of CLUSTER SLOTS. The nodes may then be
	// standalone servers.
	Slots func(context.Context) ([]topology.Range, error)
	// ReloadInterval is the time between reloads while nothing suggests a change, or 0 or
	// less for none.
	ReloadInterval time.Duration
	Reads          ReadPolicy
	// Zone, unless it is nil, is where reads prefer to go.
	Zone *topology.Zone
	// OneMaster says that a standalone server has all slots, so they limit nothing.
	OneMaster bool
	Gate      node.Gate
}

// mayBeStandalone reports whether the nodes may know nothing of each other, or of slots.
func (c *Config) mayBeStandalone() bool { return c.Slots != nil }

func (c *Config) readsReplicas() bool { return c.Reads != FromMaster }

// A Router sends commands by the slot map, and by the redirects that correct it until it
// has been reloaded. It is an attempt.Router and an attempt.Planner.
type Router struct {
	cfg      Config
	shards   *shard.Set
	fanout   *shard.Fanout
	seeds    []string // clean, and each once
	reloader *topology.Reloader
	checked  time.Time // when nodes were last probed; only reload uses it

	slots    atomic.Pointer[slotMap]     // nil before the first load, and after Close
	unlisted atomic.Pointer[unlisted]    // as of the last command for every node
	urgedFor atomic.Uint64               // the digest of the map that a promotion last outdated
	gainer   atomic.Pointer[shard.Shard] // of the last MOVED: it is the first to know
	// searchesAsOne is the digest of the last map whose masters were found to search together.
	searchesAsOne atomic.Pointer[uint64]

	installing    sync.Mutex // held while a slot map is made and put in force; guards readsReplicas
	readsReplicas bool       // by the options, or since a call has wished to

	mu sync.Mutex // guards redirected
	// redirected has the nodes that were sent a command which the slot map did not lead to them.
	redirected map[*shard.Shard]bool
}

// New returns a Router that has not dialled yet.
func New(cfg Config) *Router {
	r := &Router{cfg: cfg, readsReplicas: cfg.readsReplicas(), redirected: map[*shard.Shard]bool{}}
	shards := cfg.Shards
	for _, given := range cfg.Seeds {
		addr, err := shards.CleanAddr(given)
		if err != nil {
			shards.Invalid = errors.Join(shards.Invalid, err)
		}
		if !slices.Contains(r.seeds, addr) {
			r.seeds = append(r.seeds, addr)
		}
	}
	if len(cfg.Seeds) == 0 && cfg.Slots == nil {
		shards.Invalid = errors.Join(shards.Invalid, errors.New("redis: cluster has no nodes"))
	}
	r.shards = shard.NewSet(shards)
	r.fanout = shard.NewFanout(r)
	r.reloader = topology.NewReloader(r.shards.Context(), r.reload)
	r.shards.Adapt = r.adaptNode
	r.shards.Troubled = r.reloader.Request
	return r
}

// Shards returns the nodes.
func (r *Router) Shards() *shard.Set { return r.shards }

// Reload has the slot map reloaded soon. It does not wait.
func (r *Router) Reload() { r.reloader.Request() }

// Refresh reloads the slot map now. A failure is logged.
func (r *Router) Refresh() { _ = r.reloader.Refresh(r.shards.Context()) }

// Evict closes the node at addr without letting its calls finish.
func (r *Router) Evict(addr string, cause error) { r.shards.Evict(addr, cause) }

// Close closes every node.
func (r *Router) Close() {
	r.shards.Close()
	r.slots.Store(nil)
}

// Closing implements attempt.Router.
func (r *Router) Closing() <-chan struct{} { return r.shards.Context().Done() }

// View implements attempt.Router.
func (r *Router) View(ctx context.Context, j command.Job) (attempt.Picker, error) {
	if err := r.cfg.Gate.Pass(ctx, j); err != nil {
		return nil, err
	}
	if j.Any(awaitsReload) {
		r.settle(ctx)
	}
	m, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	reads := r.cfg.Reads.given(topology.WishOf(ctx))
	if reads != FromMaster && m.readers == nil {
		m, err = r.beginReadingReplicas()
		if err != nil {
			return nil, err
		}
	}
	switch {
	case j.Kind == command.Pipeline:
		return newPipelineRoute(m, &j, reads), nil
	case reads != r.cfg.Reads:
		return wishedRoute{slots: m, reads: reads}, nil
	}
	return m, nil
}

// Heard implements attempt.Router.
func (r *Router) Heard(_ attempt.Server, j command.Job) {
	if j.Any(func(c *command.State) bool { return c.Blame().DoubtsTopology() }) {
		r.reloader.Request()
	}
}

// awaitsReload reports whether c has failed in a way that only a new slot map can cure.
// A redirect that names a node cures itself.
func awaitsReload(c *command.State) bool {
	if !c.Blame().DoubtsTopology() {
		return false
	}
	_, canFollow := movedTo(c.Err)
	return !canFollow
}

// settle waits a little for the reloads that have been asked for.
func (r *Router) settle(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	r.reloader.Settle(limited)
}

// Recall implements node.Memory.
func (r *Router) Recall(ctx context.Context, c command.Item) bool {
	key, isKeyed := c.Keyed()
	m := r.slots.Load()
	if !isKeyed || m == nil {
		return false
	}
	reads := r.cfg.Reads.given(topology.WishOf(ctx))
	s, err := m.shardOf(topology.Slot(key), reads.of(c.State))
	return err == nil && s.Member.Recall(ctx, c)
}

// MasterOf returns the master that has key.
func (r *Router) MasterOf(ctx context.Context, key string) (*shard.Shard, error) {
	return r.shardOf(ctx, key, FromMaster)
}

// ReaderOf returns the node that reads of key go to when they may go to a replica.
func (r *Router) ReaderOf(ctx context.Context, key string) (*shard.Shard, error) {
	if r.cfg.readsReplicas() {
		return r.shardOf(ctx, key, r.cfg.Reads)
	}
	return r.shardOf(ctx, key, FromReplica)
}

func (r *Router) shardOf(ctx context.Context, key string, reads ReadPolicy) (*shard.Shard, error) {
	m, err := r.current(ctx)
	if err != nil {
		return nil, err
	}
	return m.shardOf(topology.Slot(key), reads)
}

// current returns the slot map, which it loads if there is none yet.
func (r *Router) current(ctx context.Context) (*slotMap, error) {
	if m := r.slots.Load(); m != nil {
		return m, nil
	}
	return r.loaded(ctx, r.reloader.Join)
}

// fresh returns a slot map that is no older than the call, if one can be had.
func (r *Router) fresh(ctx context.Context) (*slotMap, error) {
	return r.loaded(ctx, r.reloader.Refresh)
}

func (r *Router) loaded(ctx context.Context, awaitLoad func(context.Context) error) (*slotMap, error) {
	if over := cmp.Or(r.shards.Unusable(), ctx.Err()); over != nil {
		return nil, fault.Final(over)
	}
	err := awaitLoad(ctx)
	if over := cmp.Or(r.shards.Unusable(), ctx.Err()); over != nil {
		return nil, fault.Final(over)
	}
	if m := r.slots.Load(); m != nil {
		return m, nil
	}
	return nil, cmp.Or(err, pool.ErrClosed)
}
