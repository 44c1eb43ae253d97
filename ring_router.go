package redis

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/dgryski/go-rendezvous"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/topology"
)

var _ scatterer = (*ringRouter)(nil)

var errRingDown = errors.New("redis: all ring shards are down")

type rendezvousHash struct{ *rendezvous.Rendezvous }

func newRendezvous(shards []string) ConsistentHash {
	return rendezvousHash{rendezvous.New(shards, xxhash.Sum64String)}
}

func (h rendezvousHash) Get(key string) string { return h.Lookup(key) }

// ringRouter keeps a Ring's view of its shards up to date.
type ringRouter struct {
	opt    *RingOptions
	shards *shardSet
	view   atomic.Pointer[ringView]

	mu     sync.Mutex // guards the fields below, and serializes changes of view
	byName map[string]*shard
	broken error          // why the last setAddrs failed
	misses map[*shard]int // heartbeats failed in a row
}

func newRingRouter(opt *RingOptions, shards *shardSet) *ringRouter {
	r := &ringRouter{opt: opt, shards: shards}
	r.setAddrs(opt.Addrs)
	if opt.HeartbeatFrequency > 0 {
		go r.heartbeat()
	}
	return r
}

func (r *ringRouter) setAddrs(addrs map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	misses := map[*shard]int{}
	r.byName, r.broken = map[string]*shard{}, nil
	for name, addr := range addrs {
		addr, err := r.shards.cleanAddr(addr)
		var s *shard
		if err == nil {
			s, err = r.shards.get(addr)
		}
		if err != nil {
			r.broken = fmt.Errorf("%w (shard %q)", err, shownAddr(name))
			continue
		}
		r.byName[name], misses[s] = s, r.misses[s]
	}
	r.misses = misses
	r.publish()
	r.shards.keepOnly(r.view.Load().all)
}

// publish runs whenever the set of live shards may have changed. r.mu is held.
func (r *ringRouter) publish() {
	v := &ringView{liveByName: map[string]*shard{}}
	var liveNames, layout []string
	for _, name := range slices.Sorted(maps.Keys(r.byName)) {
		s := r.byName[name]
		up, first := r.misses[s] < missesForDown, !slices.Contains(v.all, s)
		if first {
			v.all = append(v.all, s)
		}
		if first && up {
			v.live = append(v.live, s)
		}
		if up {
			v.liveByName[name], liveNames = s, append(liveNames, name)
		}
		layout = append(layout, name, s.addr)
	}
	v.digest = xxhash.Sum64String(strings.Join(layout, "\x00"))
	switch v.err = r.shards.unusable(); {
	case v.err != nil:
	case r.broken != nil:
		v.err = r.broken
	case len(liveNames) == 0:
		v.err = errRingDown
	default:
		if v.hash = r.opt.NewConsistentHash(liveNames); v.hash == nil {
			v.err = errors.New("redis: NewConsistentHash returned nil")
		}
	}
	if old := r.view.Swap(v); old != nil && (old.digest != v.digest || !maps.Equal(old.liveByName, v.liveByName)) {
		r.changed(v)
	}
}

// changed runs when keys have moved from one shard to another.
func (r *ringRouter) changed(v *ringView) {
	r.shards.changed()
	r.shards.opt.log.event(r.shards.ctx, slog.LevelInfo, "ring changed",
		slog.Int("shards", len(r.byName)), slog.Int("live", len(v.liveByName)))
}

func (r *ringRouter) closing() <-chan struct{} { return r.shards.ctx.Done() }

func (r *ringRouter) close() {
	r.shards.close()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byName = nil
	r.view.Store(&ringView{err: ErrClosed})
}

func (r *ringRouter) pick(ctx context.Context, j job) (server, error) {
	return r.view.Load().pick(ctx, j)
}
func (r *ringRouter) heard(server, job) {}

func (r *ringRouter) forPipeline(context.Context, job) (picker, error) { return r.view.Load(), nil }

func (r *ringRouter) homes(*cmdinfo.Command) func(string) (home, error) {
	v := r.view.Load()
	return func(key string) (home, error) {
		s, err := v.shardOf(key)
		return home{shard: s}, err
	}
}

// reach includes the shards that are down where leaving them out would hide keys.
func (r *ringRouter) reach(_ context.Context, facts *cmdinfo.Command, _ bool) ([]*shard, uint64, error) {
	v := r.view.Load()
	if needsEveryNode(facts) {
		return v.all, v.digest, v.err
	}
	return v.live, v.digest, v.err
}

// A ringView is the shards at one moment. It is immutable.
type ringView struct {
	err        error // why there is no shard to be had
	hash       ConsistentHash
	liveByName map[string]*shard
	all, live  []*shard // each server once
	digest     uint64   // of all names and addresses
}

func (v *ringView) pick(_ context.Context, j job) (server, error) {
	if s := boundTo(j.at(0)); s != nil {
		return s, nil
	}
	for c := range j.all {
		if key, ok := c.routingKey(); ok {
			s, err := v.shardOf(key)
			if err == nil && c.hasMoreKeys() && !v.allOn(s, c.appendKeys(make([]string, 0, 8))) {
				err = errKeysApart(c)
			}
			return s, err
		}
	}
	return v.anyShard()
}

// hasMoreKeys reports whether the command may have keys other than the one that
// routes it, for which the caller has not vouched with SetFirstKeyPos.
func (c *baseCmd) hasMoreKeys() bool { return len(c.args) > 2 && c.keyPos <= 0 }

func errKeysApart(c *baseCmd) error {
	return finalError{fmt.Errorf("redis: the keys of %s are on different shards: give them the same {hash tag}", c.facts.Name)}
}

func (v *ringView) allOn(s *shard, keys []string) bool {
	return shareTag(keys) || !slices.ContainsFunc(keys, func(key string) bool {
		other, _ := v.shardOf(key)
		return other != s
	})
}

func (v *ringView) shardOf(key string) (*shard, error) {
	if v.err != nil {
		return nil, v.failure()
	}
	name := v.hash.Get(topology.HashTag(key))
	if s := v.liveByName[name]; s != nil {
		return s, nil
	}
	return nil, finalError{fmt.Errorf("redis: the ConsistentHash chose %q, which is no live shard", name)}
}

func (v *ringView) anyShard() (*shard, error) {
	if v.err != nil {
		return nil, v.failure()
	}
	return anyOf(v.live), nil
}

func (v *ringView) failure() error {
	if errors.Is(v.err, errRingDown) {
		return v.err // one may be back for the next attempt
	}
	return finalError{v.err}
}

// anyOf returns one of shards at random, and one that works if there is any.
func anyOf(shards []*shard) *shard {
	start := rand.N(len(shards))
	for i := range shards {
		if s := shards[(start+i)%len(shards)]; !s.failing.Load() {
			return s
		}
	}
	return shards[start]
}
