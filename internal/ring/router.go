// Package ring says which of several independent servers a command goes to, and has the
// others stand in for one that is down. It knows the placement of keys, and the ledger by
// which all processes agree on who is out. It does not know how a command is sent, or how often.
package ring

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/shard"
)

// Config is what a Router is made from.
type Config struct {
	Shards shard.Config
	// Addrs maps the shards' names to their addresses.
	Addrs   map[string]string
	NewHash func(names []string) Hash
	// Heartbeat reports whether a server is alive. It runs every HeartbeatFrequency, unless
	// that is 0 or less.
	Heartbeat          func(context.Context, shard.Member) bool
	HeartbeatFrequency time.Duration
	// WaitLimit is the longest that a call waits for a shard to leave or return.
	WaitLimit time.Duration
}

// A Router keeps a view of the shards up to date. It is an attempt.Router and an attempt.Planner.
type Router struct {
	cfg    Config
	shards *shard.Set
	ctx    context.Context // ends at Close
	fanout *shard.Fanout
	view   atomic.Pointer[view]

	polling sync.Once
	pollNow chan struct{}

	mu       sync.Mutex // guards the fields below, and serializes changes of view
	byName   map[string]*shard.Shard
	servers  map[*shard.Shard]*server // views share this map and byName, so both are only ever replaced
	broken   error                    // why the last SetAddrs failed
	absences map[string]*absence      // has every name
	informed bool                     // the ledgers have had their chance to be read
}

// New returns a Router whose heartbeat runs until Close.
func New(cfg Config) *Router {
	r := &Router{cfg: cfg, shards: shard.NewSet(cfg.Shards), pollNow: make(chan struct{}, 1)}
	r.ctx = r.shards.Context()
	r.fanout = shard.NewFanout(r)
	r.SetAddrs(cfg.Addrs)
	if cfg.HeartbeatFrequency > 0 {
		go r.heartbeat()
	}
	return r
}

// SetAddrs replaces the shards.
func (r *Router) SetAddrs(addrs map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	byName := map[string]*shard.Shard{}
	servers := map[*shard.Shard]*server{}
	absences := map[string]*absence{}
	r.broken = checkAddrs(&r.cfg.Shards, addrs)
	for name, addr := range addrs {
		s, err := r.shards.Named(addr)
		if err != nil {
			r.broken = cmp.Or(r.broken, shardError(name, err))
			continue
		}
		byName[name] = s
		servers[s] = cmp.Or(r.servers[s], new(server))
		absences[name] = cmp.Or(r.absences[name], &absence{holders: map[string]bool{}})
	}
	r.byName = byName
	r.servers = servers
	r.absences = absences
	r.reconsider()
	r.publish()
	r.shards.KeepOnly(r.view.Load().all)
	r.pollSoon()
}

// reconsider applies what the ledgers have said to a new set of shards. If none of them has
// been read, calls wait for that. r.mu is held.
func (r *Router) reconsider() {
	anyPolled := slices.ContainsFunc(slices.Collect(maps.Values(r.servers)), func(s *server) bool { return s.polled })
	isStillInformed := r.informed && anyPolled
	hasNoLedgers := r.cfg.HeartbeatFrequency <= 0 || len(r.servers) < 2
	r.informed = isStillInformed || hasNoLedgers
	for name := range r.byName {
		r.advance(name)
	}
}

// standing returns where the shards stand now. r.mu is held.
func (r *Router) standing() standing {
	now := standing{uninformed: !r.informed}
	for _, name := range slices.Sorted(maps.Keys(r.absences)) {
		switch a := r.absences[name]; a.phase {
		case inService:
		case outOfService:
			now.out = append(now.out, name)
		case leaving, returning:
			if now.changing == nil {
				now.changing = map[string]error{}
			}
			now.changing[name] = a.obstacle
			now.changingNames = append(now.changingNames, name)
			now.anyReturning = now.anyReturning || a.phase == returning
		}
	}
	for _, s := range r.servers {
		for _, name := range now.out {
			now.full = now.full || s.report.entries[name].written >= maxWrittenKeys
		}
	}
	return now
}

// publish runs whenever the shards or their standing may have changed. r.mu is held.
func (r *Router) publish() {
	v := newView(r.standing(), r.byName, r.servers)
	v.err = cmp.Or(r.shards.Unusable(), r.broken)
	if v.err == nil {
		v.err = v.place(r.cfg.NewHash)
	}
	if v.err != nil {
		v.uninformed = false // calls have nothing to wait for
	}

	old := r.view.Load()
	if old == nil {
		r.replace(v)
		return
	}
	v.era = old.era
	if !slices.Equal(old.out, v.out) || !slices.Equal(old.changingNames, v.changingNames) {
		v.era++
	}
	r.replace(v)
	if keysMoved := old.digest != v.digest || !maps.Equal(old.liveByName, v.liveByName); keysMoved {
		r.shards.Changed()
		r.shards.Log().Event(r.ctx, slog.LevelInfo, "ring changed", slog.Int("shards", len(v.byName)), slog.Int("live", len(v.liveByName)))
	}
}

// replace puts v in force, and wakes the calls that wait for that. r.mu is held.
func (r *Router) replace(v *view) {
	if old := r.view.Swap(v); old != nil {
		close(old.replaced)
	}
}

// Close stops the heartbeat, and closes every shard.
func (r *Router) Close() {
	r.shards.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byName = nil
	r.replace(&view{err: pool.ErrClosed, replaced: make(chan struct{})})
}

// Shards returns the servers.
func (r *Router) Shards() *shard.Set { return r.shards }

// Len returns the number of live shards.
func (r *Router) Len() int { return len(r.view.Load().liveByName) }

// Live returns the servers of the live shards, each once, and why the ring is unusable if
// it is. That all are down is no error here.
func (r *Router) Live() ([]*shard.Shard, error) {
	v := r.view.Load()
	if errors.Is(v.err, errRingDown) {
		return v.live, nil
	}
	return v.live, v.err
}

// All returns the servers of all shards, live or not, or why there are none.
func (r *Router) All() ([]*shard.Shard, error) {
	v := r.view.Load()
	if len(v.all) == 0 {
		return nil, v.err
	}
	return v.all, nil
}

// ShardOf returns the server that has key now.
func (r *Router) ShardOf(key string) (*shard.Shard, error) { return r.view.Load().shardOf(key) }

// View implements attempt.Router.
func (r *Router) View(ctx context.Context, j command.Job) (attempt.Picker, error) {
	v, err := r.await(ctx, &j)
	if err != nil {
		return nil, err
	}
	if len(v.out) == 0 {
		return v, nil
	}
	return r.newOutage(ctx, v, &j)
}

// Heard implements attempt.Router. Only the heartbeat takes a shard out.
func (r *Router) Heard(attempt.Server, command.Job) {}

// Closing implements attempt.Router.
func (r *Router) Closing() <-chan struct{} { return r.ctx.Done() }

// Recall implements node.Memory, while every shard is in service.
func (r *Router) Recall(ctx context.Context, c command.Item) bool {
	key, isKeyed := c.Keyed()
	v := r.view.Load()
	if !isKeyed || !v.isSteady() || len(v.out) > 0 {
		return false
	}
	s, err := v.shardOf(key)
	return err == nil && s.Member.Recall(ctx, c)
}
