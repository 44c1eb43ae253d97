package redis

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/topology"
)

var (
	errShardChanging = errors.New("redis: the key's ring shard is leaving or returning")
	errShardChanged  = errors.New("redis: the key's ring shard left or returned during the call")
	errShardOut      = errors.New("redis: a ring shard is out, so a command for all keys would miss some")
)

// An admission is the view to send a job by.
type admission struct {
	router    *ringRouter
	view      *ringView
	leftovers map[string]bool // among the displaced keys that the job reads
}

// admit returns once it is safe to send j.
func (r *ringRouter) admit(ctx context.Context, j job) (admission, error) {
	v, err := r.await(ctx, j)
	admitted := admission{router: r, view: v}
	if err == nil && len(v.out) > 0 {
		admitted.leftovers, err = v.findLeftovers(ctx, j)
	}
	return admitted, err
}

func (a admission) pick(ctx context.Context, j job) (server, error) {
	s, err := a.view.pick(ctx, j)
	if err != nil || len(a.view.out) == 0 {
		return s, err
	}
	if err := a.refusal(j); err != nil {
		return nil, err
	}
	return standIn{shard: s.(*shard), view: a.view, router: a.router}, nil
}

// refusal returns why the stand-ins cannot serve j, or nil.
func (a admission) refusal(j job) error {
	isLeftOver := func(key string) bool { return a.leftovers[key] }
	for c := range j.all {
		switch {
		case !a.view.hasDisplacedKeys(c), c.overwrites():
		case !c.onlyLooks():
			return finalError{errValueAway}
		case slices.ContainsFunc(c.storedKeys(), isLeftOver):
			return finalError{errLeftOver}
		}
	}
	return nil
}

// storedKeys returns the command's keys. Of an unknown one, that is the argument that
// routes it.
func (c *baseCmd) storedKeys() []string {
	if key, ok := c.routingKey(); ok && c.is(cmdinfo.Unknown) {
		return []string{key}
	}
	return c.appendKeys(nil)
}

// await returns the view once no shard that j needs is leaving or returning. It waits no
// longer than for a connection.
func (r *ringRouter) await(ctx context.Context, j job) (*ringView, error) {
	v := r.view.Load()
	if v.isSteady() {
		return v, nil
	}
	r.startPolling()
	limit := r.shards.opt.poolTimeout()
	expired := time.After(limit)
	for v.holdsUp(j) {
		select {
		case <-v.replaced:
			v = r.view.Load()
		case <-ctx.Done():
			return nil, finalError{ctx.Err()}
		case <-expired:
			if v.uninformed {
				return v, nil
			}
			return nil, finalError{heldError{"a ring shard's leaving or returning", limit}}
		}
	}
	return v, nil
}

// holdsUp reports whether j has to wait for the next view.
func (v *ringView) holdsUp(j job) bool {
	if v.uninformed {
		return true
	}
	for c := range j.all {
		for _, name := range v.changingFor(c) {
			if v.changing[name] == nil {
				return true
			}
		}
	}
	return false
}

// changingFor returns the shards that are leaving or returning, and that c has to do with.
func (v *ringView) changingFor(c *baseCmd) (names []string) {
	if len(v.changing) == 0 || v.after == nil {
		return nil
	}
	if c.isForAllKeys() {
		return v.changingNames
	}
	keys := c.storedKeys()
	if key, ok := c.routingKey(); ok {
		keys = append(keys, key)
	}
	for _, key := range keys {
		name := v.after.Get(topology.HashTag(key))
		if _, isChanging := v.changing[name]; isChanging {
			names = append(names, name)
		} else if v.hash != nil && name != v.hash.Get(topology.HashTag(key)) {
			return v.changingNames // the ConsistentHash moves the other shards' keys too
		}
	}
	return names
}

func (c *baseCmd) isForAllKeys() bool {
	isKeyless := c.facts != nil && (c.facts.Fanout == cmdinfo.AllMasters || c.facts.Fanout == cmdinfo.Cursor)
	return isKeyless && c.is(cmdinfo.ReplicaOK|cmdinfo.Flushes)
}

// obstacleTo returns why c cannot be served as the shards stand, or nil.
func (v *ringView) obstacleTo(c *baseCmd) error {
	if names := v.changingFor(c); len(names) > 0 {
		return finalError{errors.Join(errShardChanging, v.changing[names[0]])}
	}
	if len(v.out) == 0 {
		return nil
	}
	// The shard's own keys are out of date, and a flush would take the ledgers with it.
	if c.isForAllKeys() {
		return finalError{errShardOut}
	}
	if v.full && c.overwrites() && v.hasDisplacedKeys(c) {
		return finalError{errLedgerFull}
	}
	return nil
}

// stillHas reports whether s, which was chosen by an earlier view, has all of j's keys.
func (v *ringView) stillHas(s *shard, j job) bool {
	for c := range j.all {
		for _, key := range c.storedKeys() {
			if now, _ := v.shardOf(key); now != s {
				return false
			}
		}
	}
	return true
}
