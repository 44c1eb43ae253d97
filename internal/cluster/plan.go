package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

// Plan implements attempt.Planner. A transaction is never split.
func (r *Router) Plan(ctx context.Context, j command.Job) (*attempt.Plan, error) {
	if j.Kind == command.Transaction {
		if err := r.checkOneSlot(&j); err != nil {
			return nil, err
		}
		return nil, r.fanout.CheckWhole(ctx, j, nil)
	}
	if !shard.MaySpread(&j) {
		return nil, nil
	}
	// The gate comes first, since a piece is bound to the master of the moment.
	if err := r.cfg.Gate.Pass(ctx, j); err != nil {
		return nil, err
	}
	return r.fanout.Plan(ctx, j)
}

// checkOneSlot returns why no one node can run a transaction, or nil.
func (r *Router) checkOneSlot(j *command.Job) error {
	if r.cfg.OneMaster {
		return nil
	}
	var keys []string
	for _, c := range j.Items() {
		facts := c.Facts()
		isForMany := shard.IsBroadcast(facts) || facts.Fanout == cmdinfo.Cursor
		if isForMany && shard.NeedsEveryNode(facts) {
			return fault.Final(fmt.Errorf("redis: %s is for every master, and a transaction runs on one: use a pipeline", facts.Name))
		}
		isPassedOn := c.Is(cmdinfo.AnyNode) && !r.cfg.mayBeStandalone()
		key, ok := c.RoutingKey()
		if isPassedOn || !ok {
			continue
		}
		keys = append(keys, key)
		if c.HasMoreKeys() {
			keys = c.AppendKeys(keys)
		}
	}
	if !shareSlot(keys) {
		return fault.Final(node.CrossSlot(keys))
	}
	return nil
}

func shareSlot(keys []string) bool { return shard.SharePlace(keys, topology.Slot) }

// Homes implements shard.Keyspace. It leaves MSET whole, since that is atomic.
func (r *Router) Homes(_ context.Context, c command.Item) (func(string) (shard.Home, error), error) {
	if c.Facts().Merge == cmdinfo.AllSucceeded || r.cfg.OneMaster {
		return nil, nil
	}
	return func(key string) (shard.Home, error) { return shard.Home{Slot: topology.Slot(key)}, nil }, nil
}

// Reach implements shard.Keyspace.
func (r *Router) Reach(ctx context.Context, facts *cmdinfo.Command, fresh bool) ([]*shard.Shard, uint64, error) {
	// A node that is about to get slots needs the scripts too.
	isForScripts := facts.Is(cmdinfo.ScriptCache)
	if !shard.NeedsEveryNode(facts) && !isForScripts {
		return r.reachInUse(ctx, facts)
	}
	all, err := r.members(ctx, fresh || isForScripts)
	switch {
	case err != nil:
		return nil, 0, err
	case facts.Fanout == cmdinfo.AllNodes:
		return slices.Concat(all.Masters, all.Replicas), all.digest, nil
	}
	return all.Masters, all.digest, nil
}

// reachInUse is Reach for a command that concerns the nodes which calls go to.
func (r *Router) reachInUse(ctx context.Context, facts *cmdinfo.Command) ([]*shard.Shard, uint64, error) {
	m, err := r.current(ctx)
	switch {
	case err != nil:
		return nil, 0, err
	case facts.Fanout == cmdinfo.AllNodes:
		return m.nodes, m.digest, nil
	case facts.Is(cmdinfo.Vouches):
		return slices.Concat(m.masters, r.redirectedTo(m)), m.digest, nil
	}
	return m.masters, m.digest, nil
}

// redirectedTo returns the nodes that have taken writes by a redirect, and that m does not
// have as masters yet.
func (r *Router) redirectedTo(m *slotMap) []*shard.Shard {
	open := r.shards.All()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(open, func(s *shard.Shard) bool { return !r.redirected[s] || slices.Contains(m.masters, s) })
}
