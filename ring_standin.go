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
// Any other write would build on nothing, and its result would then replace the real
// value. So that is refused, unless the key is on record.

// maxWrittenKeys is how many keys one shard takes in place of another. Their names stay
// in the ledger until that one returns, even if they expire.
const maxWrittenKeys = 1_000_000

var (
	errValueAway  = errors.New("redis: the key's ring shard is out, and the command depends on the value there: only a plain SET or a DEL can take its place")
	errLeftOver   = errors.New("redis: the key's ring shard is out, and its stand-in has a value of unknown age: SET or DEL the key")
	errLedgerFull = fmt.Errorf("redis: the key's ring shard is out, and %d keys have been written in its place: bring it back, or remove it with SetAddrs", maxWrittenKeys)
)

// A keyState is what a stand-in has of another shard's key.
type keyState uint8

const (
	notHere  keyState = iota
	onRecord          // its latest value, or nothing if it was deleted
	leftOver          // a value that the Ring did not write during this outage
)

// A displacedKey is one that is served by a shard other than its own.
type displacedKey struct {
	key     string
	standIn *shard
}

// keysByShard groups keys by the server that is to hear of them.
type keysByShard map[*shard][]string

func (m keysByShard) add(s *shard, key string) { m[s] = append(m[s], key) }

// refusedCmds says why some commands of a job are not to be sent.
type refusedCmds map[*baseCmd]error

// of returns the first reason not to send j, or nil.
func (refused refusedCmds) of(j job) error {
	if len(refused) == 0 {
		return nil
	}
	for c := range j.all {
		if err := refused[c]; err != nil {
			return err
		}
	}
	return nil
}

func (c *baseCmd) overwrites() bool { return c.facts != nil && c.facts.Overwrites(c.args) }

func (v *ringView) displacedKeys(c *baseCmd) (keys []displacedKey) {
	for _, key := range c.storedKeys() {
		if s, err := v.shardOf(key); err == nil && s != v.byName[v.homeOf(key)] {
			keys = append(keys, displacedKey{key, s})
		}
	}
	return keys
}

// readyStandIns puts on record the keys that j is about to overwrite on stand-ins, and
// returns the commands that they cannot serve. A record dooms the key's own value, so none
// is made for a command that will not be sent.
func (v *ringView) readyStandIns(ctx context.Context, j job) (refusedCmds, error) {
	states, err := v.askStandIns(ctx, j)
	if err != nil {
		return nil, err
	}
	refused, overwritten := refusedCmds{}, keysByShard{}
	for i := range j.len() {
		c := j.at(i).base()
		keys := v.displacedKeys(c)
		_, err := v.pick(ctx, job{cmd: j.at(i)})
		switch {
		case err != nil:
			refused[c] = err
		case c.overwrites():
			for _, k := range keys {
				states[k.key] = onRecord
				overwritten.add(k.standIn, k.key)
			}
		default:
			if err := whyNotServed(c, keys, states); err != nil {
				refused[c] = finalError{err}
			}
		}
	}
	if len(overwritten) == 0 || j.kind == txJob && len(refused) > 0 {
		return refused, nil
	}
	if err := j.checkArgs(); err != nil {
		return nil, finalError{err}
	}
	for s, keys := range overwritten {
		if err := ledgerOf(s).record(ctx, v.out, keys); err != nil {
			return nil, cannotStandIn(s, err)
		}
	}
	return refused, nil
}

// whyNotServed is for a command that does not overwrite its keys.
func whyNotServed(c *baseCmd, keys []displacedKey, states map[string]keyState) error {
	leadsToWrite := !c.is(cmdinfo.ReadOnly) || c.is(cmdinfo.Watch)
	for _, k := range keys {
		switch {
		case states[k.key] == onRecord:
		case leadsToWrite:
			return errValueAway
		case states[k.key] == leftOver:
			return errLeftOver
		}
	}
	return nil
}

// askStandIns returns the states of the displaced keys whose values matter to j.
func (v *ringView) askStandIns(ctx context.Context, j job) (map[string]keyState, error) {
	needed := keysByShard{}
	for c := range j.all {
		if c.overwrites() || v.obstacleTo(c) != nil {
			continue
		}
		for _, k := range v.displacedKeys(c) {
			needed.add(k.standIn, k.key)
		}
	}
	states := map[string]keyState{}
	for s, keys := range needed {
		if err := ledgerOf(s).lookUp(ctx, v.out, keys, states); err != nil {
			return nil, cannotStandIn(s, err)
		}
	}
	return states, nil
}

func cannotStandIn(s *shard, err error) error {
	return fmt.Errorf("redis: %s cannot stand in for a ring shard that is out: %w", s.addr, err)
}

// lookUp adds to states those of keys, which are here in place of the shards that are out.
func (l ledger) lookUp(ctx context.Context, out, keys []string, states map[string]keyState) error {
	var exists []*IntCmd
	var recorded []*BoolSliceCmd
	err := l.run(ctx, func(c cmdable) {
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
		switch {
		case slices.ContainsFunc(recorded, hasKey):
			states[key] = onRecord
		case exists[i].Val() > 0:
			states[key] = leftOver
		}
	}
	return err
}

// recordScript has as its keys absentKey, the writtenKey of each shard that is out, and the
// keys to record. It takes the shards' names. A leftover must not get on record, so it goes.
const recordScript = `
redis.call('SADD', KEYS[1], unpack(ARGV))
for i = #ARGV + 2, #KEYS do
	local known = false
	for set = 2, #ARGV + 1 do
		known = redis.call('SADD', KEYS[set], KEYS[i]) == 0 or known
	end
	if not known then redis.call('UNLINK', KEYS[i]) end
end
return 1
`

// record notes that keys are here in place of the shards that are out.
func (l ledger) record(ctx context.Context, out, keys []string) error {
	if len(out) == 0 || len(keys) == 0 {
		return nil
	}
	_, err := l.decide(ctx, recordScript, slices.Concat([]string{absentKey}, writtenKeys(out), keys), out)
	return err
}
