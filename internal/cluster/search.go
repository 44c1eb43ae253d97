package cluster

import (
	"context"
	"strings"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

// SearchesApart implements shard.Keyspace. The Search of Redis 8 asks the other masters by itself.
// So does, for all we know, a cluster's node that an ACL or a proxy keeps from saying otherwise.
// Only that answer is remembered, so that a refusal ends as soon as the servers are put right.
func (r *Router) SearchesApart(ctx context.Context, held *node.Pinned) (bool, error) {
	m, err := r.current(ctx)
	if err != nil || len(m.masters) < 2 {
		return false, err
	}
	if known := r.searchesAsOne.Load(); known != nil && *known == m.digest {
		return false, nil
	}
	isApart, err := r.searchesAlone(ctx, shard.AnyOf(m.masters), held)
	if err == nil && !isApart {
		digest := m.digest // a pointer into m would keep all of it
		r.searchesAsOne.Store(&digest)
	}
	return isApart, err
}

// searchesAlone asks the node of held, or else s, whether it is of a kind that searches only its own keys.
func (r *Router) searchesAlone(ctx context.Context, s *shard.Shard, held *node.Pinned) (bool, error) {
	cluster := command.NewQuery(proto.String, "cluster", "info")
	modules := command.NewQuery(proto.String, "info", "modules")
	partitions := command.NewQuery(proto.Len, "ft.config", "get", "partitions") // a setting of the coordinator
	valkey := command.NewQuery(proto.MapOf(proto.String), "config", "get", "search.use-coordinator")
	questions := []command.Item{cluster.Item(), modules.Item(), partitions.Item(), valkey.Item()}
	if held != nil {
		held.RunPrivately(ctx, command.Pipelined(questions))
	} else {
		_ = s.Member.RunPrivately(ctx, command.Pipelined(questions)) // the errors are on the commands
	}
	for _, q := range questions {
		if q.Fate() != command.Answered || q.WasRefused() || fault.IsUnavailable(q.Err) {
			return false, q.Err
		}
	}

	isStandalone := r.cfg.mayBeStandalone() && cluster.Err != nil // only an answer shows that it is not
	isRediSearch2 := strings.HasPrefix(proto.ParseInfo(modules.Val)["Modules"]["search"], "ver=2")
	lacksCoordinator := isRediSearch2 && partitions.Err == nil && partitions.Val == 0
	return isStandalone || lacksCoordinator || valkey.Val["search.use-coordinator"] == "no", nil
}

// checkSearches returns why the node of the Watch cannot answer a job's queries whole, or nil. It
// knows the index of another slot only if the nodes search together, and a cursor of that index
// would be looked for elsewhere.
func (g *guard) checkSearches(ctx context.Context, conn *node.Pinned, j command.Job) error {
	r := g.router
	if err := r.fanout.CheckWhole(ctx, j, conn); err != nil || r.cfg.OneMaster {
		return err
	}
	for _, c := range j.Items() {
		name, ok := c.SearchName()
		if !ok || topology.Slot(name) == g.slot {
			continue
		}
		isApart, err := r.SearchesApart(ctx, conn)
		if err != nil {
			return err
		}
		if isApart || c.OpensCursor() || c.Is(cmdinfo.TakesCursor) {
			return shard.ErrWatchIndex
		}
	}
	return nil
}
