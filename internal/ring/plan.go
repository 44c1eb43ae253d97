package ring

import (
	"context"
	"slices"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/shard"
)

// Plan implements attempt.Planner. A transaction becomes one on each shard that it has keys on.
func (r *Router) Plan(ctx context.Context, j command.Job) (*attempt.Plan, error) {
	spread, err := r.fanout.Plan(ctx, j)
	if err != nil || j.Kind != command.Transaction {
		return spread, err
	}
	whole := j
	if spread != nil {
		whole = spread.Jobs[0]
	}
	if isEmpty := whole.Len() <= 2; isEmpty || staysTogether(whole.Many) {
		return spread, nil
	}
	parts, err := r.divide(ctx, whole.Queued())
	if err != nil {
		return nil, err
	}
	multi := j.First()
	exec := j.Last()
	return &attempt.Plan{Jobs: parts, Finish: func() {
		multi.Err = nil
		exec.Err = execErr(parts)
		if spread != nil {
			spread.Finish()
		}
	}}, nil
}

// staysTogether reports whether commands have one place, however the shards change.
func staysTogether(items []command.Item) bool {
	var keys []string
	for _, c := range items {
		if shard.BoundTo(c) != nil {
			return false
		}
		if key, ok := c.RoutingKey(); ok {
			keys = append(c.AppendKeys(keys), key)
		}
	}
	return shard.ShareTag(keys)
}

// divide returns a transaction for each shard, with its commands in their order. It checks
// them all, so that none runs if one cannot.
func (r *Router) divide(ctx context.Context, queued []command.Item) (parts []command.Job, err error) {
	all := command.Pipelined(queued)
	v, err := r.await(ctx, &all)
	if err != nil {
		return nil, err
	}
	if len(v.out) > 0 {
		o, err := r.newOutage(ctx, v, &all)
		if err != nil {
			return nil, err
		}
		if err := o.refusal(&all); err != nil {
			return nil, err
		}
	}
	var byShard command.Groups[*shard.Shard, command.Item]
	for _, c := range queued {
		alone := command.One(c)
		s, err := v.pick(&alone)
		if err != nil {
			return nil, err
		}
		byShard.Add(s, c)
	}
	for _, group := range byShard.List {
		multi := shard.NewPiece([]any{"multi"}, group.To)
		multi.Era = v.era
		exec := shard.NewPiece([]any{"exec"}, nil)
		items := slices.Concat([]command.Item{multi.Item()}, group.Values, []command.Item{exec.Item()})
		parts = append(parts, command.Job{Kind: command.Transaction, Many: items})
	}
	return parts, nil
}

// execErr returns the error that stands for the EXECs of a transaction's parts.
func execErr(parts []command.Job) (err error) {
	wrote := false
	for _, part := range parts {
		exec := part.Last()
		err = fault.Graver(err, exec.Err)
		wrote = wrote || (exec.Err == nil && slices.ContainsFunc(part.Queued(), command.Item.IsWrite))
	}
	if wrote {
		return fault.PartlyApplied(err)
	}
	return err
}

// Homes implements shard.Keyspace.
func (r *Router) Homes(ctx context.Context, c command.Item) (func(string) (shard.Home, error), error) {
	j := command.One(c)
	v, err := r.await(ctx, &j)
	if err != nil {
		return nil, err
	}
	return func(key string) (shard.Home, error) {
		s, err := v.shardOf(key)
		return shard.Home{Shard: s, Era: v.era, Owner: v.ownerOf(key)}, err
	}, nil
}

// Reach implements shard.Keyspace. It includes the shards that are down where leaving them
// out would hide keys, or vouch for writes there.
func (r *Router) Reach(ctx context.Context, facts *cmdinfo.Command, _ bool) ([]*shard.Shard, uint64, error) {
	v := r.view.Load()
	switch {
	case v.err != nil:
		return nil, 0, v.failure()
	case facts.Is(cmdinfo.Vouches):
		return v.all, v.digest, v.coverInherited(ctx)
	case shard.NeedsEveryNode(facts):
		return v.all, v.digest, nil
	}
	return v.live, v.digest, nil
}

// SearchesApart implements shard.Keyspace.
func (r *Router) SearchesApart(context.Context, *node.Pinned) (bool, error) {
	return len(r.view.Load().all) > 1, nil
}

// coverInherited makes the shards' next WAIT cover the values that have been moved to them.
func (v *view) coverInherited(ctx context.Context) error {
	for s, server := range v.servers {
		key := server.inherited.Load()
		if key == nil {
			continue
		}
		n, err := s.Node(ctx)
		if err != nil {
			return err
		}
		n.NoteForeignWrite(*key)
	}
	return nil
}
