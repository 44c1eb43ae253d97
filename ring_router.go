package redis

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/dgryski/go-rendezvous"

	"github.com/redwing-go/redis/internal/address"
	"github.com/redwing-go/redis/internal/cmdinfo"
)

var _ scatterer = (*ringRouter)(nil)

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

	polling sync.Once
	pollNow chan struct{}

	mu       sync.Mutex // guards the fields below, and serializes changes of view
	byName   map[string]*shard
	broken   error // why the last setAddrs failed
	health   map[*shard]*shardHealth
	absences map[string]*absence // has every name
	informed bool                // the ledgers have had their chance to be read
}

func newRingRouter(opt *RingOptions, shards *shardSet) *ringRouter {
	r := &ringRouter{opt: opt, shards: shards, pollNow: make(chan struct{}, 1)}
	r.setAddrs(opt.Addrs)
	if opt.HeartbeatFrequency > 0 {
		go r.heartbeat()
	}
	return r
}

func (r *ringRouter) setAddrs(addrs map[string]string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	byName, health, absences := map[string]*shard{}, map[*shard]*shardHealth{}, map[string]*absence{}
	r.broken = nil
	for name, addr := range addrs {
		addr, err := r.shards.cleanAddr(addr)
		var s *shard
		if err == nil {
			s, err = r.shards.get(addr)
		}
		if err != nil {
			r.broken = fmt.Errorf("%w (shard %q)", err, address.Shown(name))
			continue
		}
		byName[name] = s
		health[s] = cmp.Or(r.health[s], new(shardHealth))
		absences[name] = cmp.Or(r.absences[name], &absence{holders: map[string]bool{}})
	}
	r.byName, r.health, r.absences = byName, health, absences
	r.reconsider()
	r.publish()
	r.shards.keepOnly(r.view.Load().all)
	r.pollSoon()
}

// reconsider applies what the ledgers have said to a new set of shards. If none of them has
// been read, calls wait for that. r.mu is held.
func (r *ringRouter) reconsider() {
	anyPolled := slices.ContainsFunc(slices.Collect(maps.Values(r.health)), func(h *shardHealth) bool { return h.polled })
	hasNoLedgers := r.opt.HeartbeatFrequency <= 0 || len(r.health) < 2
	r.informed = hasNoLedgers || r.informed && anyPolled
	for name := range r.byName {
		r.advance(name)
	}
}

// standing returns where the shards stand now. r.mu is held.
func (r *ringRouter) standing() standing {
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
			now.changing[name], now.changingNames = a.obstacle, append(now.changingNames, name)
			now.anyReturning = now.anyReturning || a.phase == returning
		}
	}
	for _, h := range r.health {
		for _, name := range now.out {
			now.full = now.full || h.report.entries[name].written >= maxWrittenKeys
		}
	}
	return now
}

// publish runs whenever the shards or their standing may have changed. r.mu is held.
func (r *ringRouter) publish() {
	v := &ringView{standing: r.standing(), byName: r.byName, liveByName: map[string]*shard{}, replaced: make(chan struct{})}
	names := slices.Sorted(maps.Keys(r.byName))
	var liveNames, layout []string
	for _, name := range names {
		s := r.byName[name]
		if !slices.Contains(v.all, s) {
			v.all = append(v.all, s)
		}
		if r.absences[name].phase == inService {
			v.liveByName[name], liveNames = s, append(liveNames, name)
			if !slices.Contains(v.live, s) {
				v.live = append(v.live, s)
			}
		}
		layout = append(layout, name, s.addr)
	}
	v.digest = xxhash.Sum64String(strings.Join(layout, "\x00"))
	v.err = cmp.Or(r.shards.unusable(), r.broken)
	if v.err == nil {
		v.err = v.place(r.opt.NewConsistentHash, names, liveNames)
	}
	v.uninformed = v.uninformed && v.err == nil

	old := r.view.Load()
	if old != nil {
		v.era = old.era
		if !slices.Equal(old.out, v.out) || !slices.Equal(old.changingNames, v.changingNames) {
			v.era++
		}
	}
	r.replace(v)
	if old != nil && (old.digest != v.digest || !maps.Equal(old.liveByName, v.liveByName)) {
		r.changed(v)
	}
}

// replace puts v in force, and wakes the calls that wait for that. r.mu is held.
func (r *ringRouter) replace(v *ringView) {
	if old := r.view.Swap(v); old != nil {
		close(old.replaced)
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
	r.replace(&ringView{err: ErrClosed, replaced: make(chan struct{})})
}

func (r *ringRouter) pick(ctx context.Context, j job) (server, error) {
	admitted, err := r.admit(ctx, j)
	if err != nil {
		return nil, err
	}
	return admitted.pick(ctx, j)
}

func (r *ringRouter) heard(server, job) {}

func (r *ringRouter) forPipeline(ctx context.Context, j job) (picker, error) {
	admitted, err := r.admit(ctx, j)
	if err != nil || len(admitted.view.out) == 0 {
		return admitted.view, err // which, unlike an admission, is a picker without an allocation
	}
	return admitted, err
}

func (r *ringRouter) homes(ctx context.Context, cmd Cmder) func(string) (home, error) {
	v, err := r.await(ctx, job{cmd: cmd})
	return func(key string) (home, error) {
		if err != nil {
			return home{}, err
		}
		s, err := v.shardOf(key)
		return home{shard: s, era: v.era, owner: v.ownerOf(key)}, err
	}
}

// reach includes the shards that are down where leaving them out would hide keys, or
// vouch for writes there.
func (r *ringRouter) reach(ctx context.Context, facts *cmdinfo.Command, _ bool) ([]*shard, uint64, error) {
	v := r.view.Load()
	if facts.Is(cmdinfo.Vouches) {
		return v.all, v.digest, cmp.Or(v.err, coverInherited(ctx, v.all))
	}
	if needsEveryNode(facts) {
		return v.all, v.digest, v.err
	}
	return v.live, v.digest, v.err
}
