package ring

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/dgryski/go-rendezvous"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

var (
	errRingDown = fault.Unavailable(errors.New("redis: all ring shards are down"))
	errNilHash  = errors.New("redis: NewConsistentHash returned nil")
)

// A Hash returns the name of the shard for a key's hash tag.
type Hash interface{ Get(tag string) string }

type rendezvousHash struct{ *rendezvous.Rendezvous }

// NewRendezvous returns the default Hash. Where it puts a key is a stored format.
func NewRendezvous(names []string) Hash {
	return rendezvousHash{rendezvous.New(names, xxhash.Sum64String)}
}

func (h rendezvousHash) Get(tag string) string { return h.Lookup(tag) }

// standing says which shards are not in service.
type standing struct {
	uninformed bool     // the ledgers have not been read yet
	out        []string // sorted
	full       bool     // a ledger has no room for more keys
	// changing has the shards that are leaving or returning, with what hinders that.
	changing      map[string]error
	changingNames []string // sorted
	anyReturning  bool
}

func (s *standing) isSteady() bool { return !s.uninformed && len(s.changing) == 0 }

// absent returns the names of the shards that are not in service.
func (s *standing) absent() []string { return slices.Concat(s.out, s.changingNames) }

func (s *standing) equal(other standing) bool {
	hinderedAlike := func(a, b error) bool { return (a == nil) == (b == nil) }
	return s.uninformed == other.uninformed && s.full == other.full && s.anyReturning == other.anyReturning &&
		slices.Equal(s.out, other.out) && maps.EqualFunc(s.changing, other.changing, hinderedAlike)
}

// A view is the shards at one moment. It is immutable.
type view struct {
	standing
	err                error // why there is no shard to be had
	byName, liveByName map[string]*shard.Shard
	all, live          []*shard.Shard // each server once
	servers            map[*shard.Shard]*server
	digest             uint64 // of all names and addresses
	era                int    // rises whenever the shards that are out, or changing, are others
	replaced           chan struct{}

	hash  Hash // over the live shards
	after Hash // and those that are changing; nil if calls are not to wait for them
	homes Hash // over all
}

// newView returns a view that has no hashes yet.
func newView(now standing, byName map[string]*shard.Shard, servers map[*shard.Shard]*server) *view {
	v := &view{standing: now, byName: byName, servers: servers, liveByName: map[string]*shard.Shard{}, replaced: make(chan struct{})}
	absent := now.absent()
	var layout []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s := byName[name]
		layout = append(layout, name, s.Addr)
		v.all = appendOnce(v.all, s)
		if !slices.Contains(absent, name) {
			v.liveByName[name] = s
			v.live = appendOnce(v.live, s)
		}
	}
	v.digest = xxhash.Sum64String(strings.Join(layout, "\x00"))
	return v
}

func appendOnce(shards []*shard.Shard, s *shard.Shard) []*shard.Shard {
	if slices.Contains(shards, s) {
		return shards
	}
	return append(shards, s)
}

// place makes the view's hashes, and returns its error.
func (v *view) place(newHash func([]string) Hash) (err error) {
	live := slices.Collect(maps.Keys(v.liveByName))
	allDown := len(live) == 0
	if allDown && !v.anyReturning {
		return errRingDown
	}
	over := func(names []string) Hash {
		if v.hash != nil && len(names) == len(live) {
			return v.hash
		}
		hash := newHash(slices.Sorted(slices.Values(names)))
		if hash == nil {
			err = errNilHash
		}
		return hash
	}
	if !allDown {
		v.hash = over(live)
	}
	v.after = over(slices.Concat(live, v.changingNames))
	v.homes = over(slices.Collect(maps.Keys(v.byName)))
	if err == nil && allDown {
		return errRingDown
	}
	return err
}

// Pick implements attempt.Picker.
func (v *view) Pick(j command.Job) (attempt.Server, error) { return v.pick(&j) }

func (v *view) pick(j *command.Job) (*shard.Shard, error) {
	s, err := v.choose(j)
	// An outage deals with a receipt whose shard is out.
	if r := j.First().Receipt(); r != nil && err == nil && !v.isDisplaced(r.Anchor) {
		err = keepTrack(r, s)
	}
	return s, err
}

func (v *view) choose(j *command.Job) (*shard.Shard, error) {
	if anyAbsent := len(v.liveByName) < len(v.byName); anyAbsent && v.err == nil {
		for _, c := range j.Items() {
			if err := v.obstacleTo(c.State); err != nil {
				return nil, err
			}
		}
	}
	if p := shard.PieceOf(j.First()); p != nil && p.To != nil {
		failedOnRemovedShard := p.Attempts() > 0 && v.servers[p.To] == nil
		mayHaveMoved := p.Era != v.era || failedOnRemovedShard
		if mayHaveMoved && !v.stillHas(p.To, j) {
			return v.soleShard(j)
		}
		return p.To, nil
	}
	for _, c := range j.Items() {
		key, ok := c.RoutingKey()
		if !ok {
			continue
		}
		s, err := v.shardOf(key)
		if err == nil && c.HasMoreKeys() && !v.allOn(s, c.AppendKeys(make([]string, 0, 8))) {
			return nil, shard.KeysApart(c.State)
		}
		return s, err
	}
	if v.err != nil {
		return nil, v.failure()
	}
	return shard.AnyOf(v.live), nil
}

// keepTrack notes that a receipt goes to s, and lets no other server be asked for it.
func keepTrack(r *command.Receipt, s *shard.Shard) error {
	if r.Strayed && r.Shard != s.Addr {
		return fault.Final(errShardChanged)
	}
	r.Shard = s.Addr
	return nil
}

// soleShard is for a job whose keys have moved since it was put together for one shard.
func (v *view) soleShard(j *command.Job) (*shard.Shard, error) {
	var keys []string
	for i, c := range j.Items() {
		own := c.Keys()
		isForThatServer := shard.BoundTo(c) != nil && len(own) == 0 && !j.IsFrame(i)
		if isForThatServer {
			return nil, fault.Final(errShardChanged)
		}
		keys = append(keys, own...)
	}
	s, err := v.shardOf(keys[0])
	if err == nil && !v.allOn(s, keys) {
		return nil, fault.Final(errShardChanged)
	}
	return s, err
}

// stillHas reports whether s, which was chosen by an earlier view, has all of j's keys.
func (v *view) stillHas(s *shard.Shard, j *command.Job) bool {
	return !j.Any(func(c *command.State) bool { return v.anyElsewhere(s, c.Keys()) })
}

// allOn reports whether keys, of which one is known to be on s, all are.
func (v *view) allOn(s *shard.Shard, keys []string) bool {
	return shard.ShareTag(keys) || !v.anyElsewhere(s, keys)
}

func (v *view) anyElsewhere(s *shard.Shard, keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		other, _ := v.shardOf(key)
		return other != s
	})
}

// shardOf returns the server that has key now.
func (v *view) shardOf(key string) (*shard.Shard, error) {
	if v.err != nil {
		return nil, v.failure()
	}
	name := v.hash.Get(topology.HashTag(key))
	if s := v.liveByName[name]; s != nil {
		return s, nil
	}
	return nil, fault.Final(fmt.Errorf("redis: the ConsistentHash chose %q, which is no live shard", name))
}

// homeOf returns the name of the shard that has key when all are live.
func (v *view) homeOf(key string) string {
	if v.homes == nil {
		return ""
	}
	return v.homes.Get(topology.HashTag(key))
}

// failure returns the view's error, if it has one, as the attempt loop is to take it.
func (v *view) failure() error {
	mayPass := errors.Is(v.err, errRingDown) // one may be back for the next attempt
	if v.err == nil || mayPass {
		return v.err
	}
	return fault.Final(v.err)
}
