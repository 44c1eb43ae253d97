package redis

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

// A stand-in lacks the values of the shard that is out. It may answer a read with a miss,
// and take a write that replaces or deletes a whole value, which puts the key on record.
// Any other write could build on nothing, and its result would then replace the real
// value, so it is refused.

// maxWrittenKeys is how many keys one shard takes in place of another. Their names stay
// in the ledger until that one returns, even if they expire.
const maxWrittenKeys = 1_000_000

var (
	errValueAway  = errors.New("redis: the key's ring shard is out, and the command depends on the value there: other shards take only its reads, plain SETs and DELs")
	errLeftOver   = errors.New("redis: the key's ring shard is out, and its stand-in has a value of unknown age: SET or DEL the key")
	errLedgerFull = fmt.Errorf("redis: the key's ring shard is out, and %d keys have been written in its place: bring it back, or remove it with SetAddrs", maxWrittenKeys)
)

// keysByShard groups keys by the server that is to hear of them.
type keysByShard map[*shard][]string

func (m keysByShard) add(s *shard, key string) { m[s] = append(m[s], key) }

func (c *baseCmd) overwrites() bool { return c.facts != nil && c.facts.Overwrites(c.args) }

// onlyLooks reports whether c is a read that neither waits for a write nor prepares one.
func (c *baseCmd) onlyLooks() bool {
	return c.is(cmdinfo.ReadOnly) && !c.is(cmdinfo.Watch) && !c.blocks()
}

// standInFor returns the shard that serves key in place of its own, or nil.
func (v *ringView) standInFor(key string) *shard {
	s, err := v.shardOf(key)
	if err != nil || s == v.byName[v.homeOf(key)] {
		return nil
	}
	return s
}

// ownerOf returns the own shard of a key that is displaced, and otherwise nil.
func (v *ringView) ownerOf(key string) *shard {
	if len(v.out) == 0 || !v.isDisplaced(key) {
		return nil
	}
	return v.byName[v.homeOf(key)]
}

func (v *ringView) isDisplaced(key string) bool { return v.standInFor(key) != nil }

func (v *ringView) hasDisplacedKeys(c *baseCmd) bool {
	return len(v.out) > 0 && slices.ContainsFunc(c.storedKeys(), v.isDisplaced)
}

// findLeftovers returns the displaced keys that j reads, and for which their stand-ins
// have a value that the Ring did not write during this outage.
func (v *ringView) findLeftovers(ctx context.Context, j job) (map[string]bool, error) {
	read := keysByShard{}
	for c := range j.all {
		if !c.onlyLooks() || v.obstacleTo(c) != nil {
			continue
		}
		for _, key := range c.storedKeys() {
			if s := v.standInFor(key); s != nil {
				read.add(s, key)
			}
		}
	}
	leftovers := map[string]bool{}
	for s, keys := range read {
		found, err := ledgerOf(s).unrecorded(ctx, v.out, keys)
		if err != nil {
			return nil, fmt.Errorf("redis: %s cannot stand in for a ring shard that is out: %w", s.addr, err)
		}
		for _, key := range found {
			leftovers[key] = true
		}
	}
	return leftovers, nil
}

// unrecorded returns those of keys that exist, and are on the record of no shard that is out.
func (l ledger) unrecorded(ctx context.Context, out, keys []string) (found []string, err error) {
	var exists []*IntCmd
	var recorded []*BoolSliceCmd
	err = l.run(ctx, func(c cmdable) {
		// In this order, a key that is written meanwhile does not pass for a leftover.
		for _, key := range keys {
			exists = append(exists, c.Exists(ctx, key))
		}
		for _, name := range out {
			recorded = append(recorded, c.SMIsMember(ctx, writtenKey+name, keys))
		}
	})
	for i, key := range keys {
		hasKey := func(set *BoolSliceCmd) bool { return i < len(set.Val()) && set.Val()[i] }
		if exists[i].Val() > 0 && !slices.ContainsFunc(recorded, hasKey) {
			found = append(found, key)
		}
	}
	return found, err
}
