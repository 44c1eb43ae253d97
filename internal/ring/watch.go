package ring

import (
	"context"
	"errors"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/shard"
)

var errWatchShards = errors.New("redis: Watch requires all keys to be in the same shard")

// Watch returns a connection to the shard of the keys that it watches first.
func (r *Router) Watch() *shard.Watch { return r.shards.NewWatch(&guard{router: r}) }

// A guard is the shard.Guard of a Watch. No shard stands in for another there.
type guard struct {
	router *Router
	view   *view // by which the shard was chosen
}

// Choose implements shard.Guard.
func (g *guard) Choose(ctx context.Context, j command.Job) (*shard.Shard, error) {
	v, err := g.router.await(ctx, &j)
	if err != nil {
		return nil, err
	}
	if v.hasDisplacedKeys(j.First().State) {
		return nil, errValueAway // before a stand-in is chosen for good
	}
	g.view = v
	if keys := j.First().Keys(); len(keys) > 0 {
		return v.shardOf(keys[0])
	}
	return v.pick(&j) // a hook has kept the WATCH to itself
}

// Before implements shard.Guard.
func (g *guard) Before(ctx context.Context, s *shard.Shard, conn *node.Pinned, j command.Job) error {
	isElsewhere := func(c *command.State) bool { return c.KeyPos() <= 0 && g.view.anyElsewhere(s, c.AppendKeys(nil)) }
	if j.Any(isElsewhere) {
		return fault.Final(errWatchShards)
	}
	if err := g.router.fanout.CheckWhole(ctx, j, conn); err != nil {
		return err
	}
	v, err := g.router.await(ctx, &j)
	if err != nil {
		return err
	}
	if v.era != g.view.era && !v.stillHas(s, &j) {
		return fault.Final(errShardChanged)
	}
	for _, c := range j.Items() {
		if r := c.Receipt(); r != nil {
			r.Shard = s.Addr
		}
		if err := v.obstacleTo(c.State); err != nil {
			return err
		}
		if v.hasDisplacedKeys(c.State) {
			return fault.Final(errValueAway)
		}
		if name, ok := c.SearchName(); ok && v.anyElsewhere(s, []string{name}) {
			return shard.ErrWatchIndex
		}
	}
	return nil
}

// After implements shard.Guard.
func (g *guard) After(command.Job) {}
