package cluster

import (
	"context"
	"strings"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/shard"
)

// SearchesApart implements shard.Keyspace. The Search of Redis 8 asks the other masters by itself,
// and so is any that does not say otherwise taken to, since an ACL or a proxy may refuse to tell.
// Only that answer is remembered, so that a refusal ends as soon as the servers are put right.
func (r *Router) SearchesApart(ctx context.Context) (bool, error) {
	m, err := r.current(ctx)
	if err != nil || len(m.masters) < 2 {
		return false, err
	}
	if known := r.searchesAsOne.Load(); known != nil && *known == m.digest {
		return false, nil
	}
	isApart, err := searchesAlone(ctx, shard.AnyOf(m.masters))
	if err == nil && !isApart {
		digest := m.digest // a pointer into m would keep all of it
		r.searchesAsOne.Store(&digest)
	}
	return isApart, err
}

// searchesAlone asks a node whether it is one of the kinds that search only their own keys.
func searchesAlone(ctx context.Context, s *shard.Shard) (bool, error) {
	cluster := command.NewQuery(proto.String, "cluster", "info")
	modules := command.NewQuery(proto.String, "info", "modules")
	partitions := command.NewQuery(proto.Len, "ft.config", "get", "partitions") // a setting of the coordinator
	valkey := command.NewQuery(proto.MapOf(proto.String), "config", "get", "search.use-coordinator")
	questions := []command.Item{cluster.Item(), modules.Item(), partitions.Item(), valkey.Item()}
	_ = s.Member.RunPrivately(ctx, command.Pipelined(questions)) // the errors are on the commands
	for _, q := range questions {
		if q.Fate() != command.Answered || q.WasRefused() {
			return false, q.Err
		}
	}

	isStandalone := fault.HasPrefix(cluster.Err, "This instance has cluster support disabled")
	isRediSearch2 := strings.HasPrefix(proto.ParseInfo(modules.Val)["Modules"]["search"], "ver=2")
	lacksCoordinator := isRediSearch2 && partitions.Err == nil && partitions.Val == 0
	return isStandalone || lacksCoordinator || valkey.Val["search.use-coordinator"] == "no", nil
}
