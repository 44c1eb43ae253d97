package redis

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/redwing-go/redis/internal/topology"
)

var errRingDown = errors.New("redis: all ring shards are down")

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

func (s standing) equal(other standing) bool {
	bothHindered := func(a, b error) bool { return (a == nil) == (b == nil) }
	return s.uninformed == other.uninformed && s.full == other.full && s.anyReturning == other.anyReturning &&
		slices.Equal(s.out, other.out) && maps.EqualFunc(s.changing, other.changing, bothHindered)
}

// A ringView is the shards at one moment. It is immutable.
type ringView struct {
	standing
	err                error // why there is no shard to be had
	byName, liveByName map[string]*shard
	all, live          []*shard // each server once
	digest             uint64   // of all names and addresses
	era                int      // rises whenever a shard enters another phase
	replaced           chan struct{}

	hash  ConsistentHash // over the live shards
	after ConsistentHash // and those that are changing; nil if calls are not to wait for them
	homes ConsistentHash // over all
}

// place makes the view's hashes, and returns its error.
func (v *ringView) place(newHash func([]string) ConsistentHash, names, liveNames []string) (err error) {
	over := func(names []string) ConsistentHash {
		if v.hash != nil && len(names) == len(liveNames) {
			return v.hash
		}
		hash := newHash(slices.Clone(names))
		if hash == nil {
			err = errors.New("redis: NewConsistentHash returned nil")
		}
		return hash
	}
	if len(liveNames) == 0 && !v.anyReturning {
		return errRingDown
	}
	if len(liveNames) > 0 {
		v.hash = over(liveNames)
	}
	v.after = over(slices.Sorted(slices.Values(slices.Concat(liveNames, v.changingNames))))
	v.homes = over(names)
	if err == nil && len(liveNames) == 0 {
		return errRingDown
	}
	return err
}

// homeOf returns the name of the shard that has key when all are live.
func (v *ringView) homeOf(key string) string {
	if v.homes == nil {
		return ""
	}
	return v.homes.Get(topology.HashTag(key))
}

func (v *ringView) pick(_ context.Context, j job) (server, error) {
	if len(v.liveByName) < len(v.byName) && v.err == nil {
		for c := range j.all {
			if err := v.obstacleTo(c); err != nil {
				return nil, err
			}
		}
	}
	if p, ok := j.at(0).(*piece); ok && p.to != nil {
		if p.era != v.era && !v.stillHas(p.to, j) {
			return v.soleShard(j)
		}
		return p.to, nil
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

// soleShard is for a job whose keys have moved since it was put together for one shard.
func (v *ringView) soleShard(j job) (*shard, error) {
	var keys []string
	for i := range j.len() {
		cmd := j.at(i)
		own := cmd.base().storedKeys()
		opensTx := j.kind == txJob && i == 0
		if boundTo(cmd) != nil && len(own) == 0 && !opensTx {
			return nil, finalError{errShardChanged} // it is for that very server
		}
		keys = append(keys, own...)
	}
	s, err := v.shardOf(keys[0])
	if err == nil && !v.allOn(s, keys) {
		err = finalError{errShardChanged}
	}
	return s, err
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
