package ring

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/topology"
)

var (
	errShardChanging = fault.Shed(errors.New("redis: the key's ring shard is leaving or returning"))
	errShardChanged  = fault.Unavailable(errors.New("redis: the key's ring shard left or returned during the call"))
	errShardOut      = fault.Shed(errors.New("redis: a ring shard is out, so a command for all keys would miss some"))
)

// await returns the view once no shard that j needs is leaving or returning. It waits no
// longer than for a connection.
func (r *Router) await(ctx context.Context, j *command.Job) (*view, error) {
	v := r.view.Load()
	if v.isSteady() {
		return v, nil
	}
	r.startPolling()
	expired := time.After(r.cfg.WaitLimit)
	for v.uninformed || j.Any(v.holdsUp) {
		select {
		case <-v.replaced:
			v = r.view.Load()
		case <-ctx.Done():
			return nil, fault.Final(ctx.Err())
		case <-expired:
			if v.uninformed {
				return v, nil
			}
			return nil, fault.Held("a ring shard's leaving or returning", r.cfg.WaitLimit)
		}
	}
	return v, nil
}

// holdsUp reports whether c has to wait for the next view. There is no point in that for
// a shard that something hinders.
func (v *view) holdsUp(c *command.State) bool {
	return slices.ContainsFunc(v.changingFor(c), func(name string) bool { return v.changing[name] == nil })
}

// changingFor returns the shards that are leaving or returning, and that c has to do with.
func (v *view) changingFor(c *command.State) (names []string) {
	if len(v.changing) == 0 || v.after == nil {
		return nil
	}
	if isForAllKeys(c) {
		return v.changingNames
	}
	keys := c.Keys()
	if key, ok := c.RoutingKey(); ok {
		keys = append(keys, key)
	}
	for _, key := range keys {
		tag := topology.HashTag(key)
		name := v.after.Get(tag)
		_, isChanging := v.changing[name]
		switch {
		case isChanging:
			names = append(names, name)
		case v.hash != nil && name != v.hash.Get(tag): // the Hash moves the other shards' keys too
			return v.changingNames
		}
	}
	return names
}

func isForAllKeys(c *command.State) bool {
	fanout := c.Facts().Fanout
	isForAllShards := fanout == cmdinfo.AllMasters || fanout == cmdinfo.Cursor
	return isForAllShards && c.Is(cmdinfo.ReplicaOK|cmdinfo.Flushes)
}

// obstacleTo returns why c cannot be served as the shards stand, or nil.
func (v *view) obstacleTo(c *command.State) error {
	if names := v.changingFor(c); len(names) > 0 {
		return errors.Join(errShardChanging, v.changing[names[0]])
	}
	if len(v.out) == 0 {
		return nil
	}
	// The shard's own keys are out of date, and a flush would take the ledgers with it.
	if isForAllKeys(c) {
		return errShardOut
	}
	if name, ok := c.SearchName(); ok && v.isDisplaced(name) {
		return errIndexAway
	}
	if v.full && c.Overwrites() && v.hasDisplacedKeys(c) {
		return errLedgerFull
	}
	return nil
}
