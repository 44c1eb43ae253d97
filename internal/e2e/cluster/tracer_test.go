package cluster_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// A tracer tells which nodes a client sends a call to.
type tracer struct {
	*redis.ClusterClient
}

type traceKey struct{}

func trace(opt redis.ClusterOptions) tracer {
	c := ConnectCluster(withDefaults(opt))
	c.OnNewNode(func(node *redis.Client) {
		note := func(ctx context.Context) {
			if addrs, ok := ctx.Value(traceKey{}).(*Journal[string]); ok {
				addrs.Add(node.Options().Addr)
			}
		}
		node.AddHook(Hook{
			Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
				note(ctx)
				return next(ctx, cmd)
			},
			Pipeline: func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
				note(ctx)
				return next(ctx, cmds)
			},
		})
	})
	return tracer{c}
}

// tried returns the node of each attempt at call, which must succeed.
func tried(ctx context.Context, call func(context.Context) error) []string {
	GinkgoHelper()
	addrs := new(Journal[string])
	Expect(call(context.WithValue(ctx, traceKey{}, addrs))).To(Succeed())
	return addrs.All()
}

// reader returns the node that answers a read of key.
func (c tracer) reader(ctx context.Context, key string) string {
	GinkgoHelper()
	addrs := tried(ctx, func(ctx context.Context) error { return c.Exists(ctx, key).Err() })
	return addrs[len(addrs)-1]
}

// writeThrough sets key, and waits until every replica has it and is in the slot map.
func writeThrough(ctx context.Context, of *redistest.Cluster, key, value string) {
	GinkgoHelper()
	c := ConnectCluster(withDefaults(redis.ClusterOptions{Addrs: of.Addrs()}))
	Expect(c.Set(ctx, key, value, 0).Err()).To(Succeed())
	replicas := len(of.Replicas()) / len(of.Masters())
	Eventually(func() int64 { return c.Wait(ctx, replicas, time.Second).Val() }).Should(BeEquivalentTo(replicas))
	for _, node := range of.Nodes() {
		asked := direct(node)
		Eventually(func() []redis.ClusterSlot { return asked.ClusterSlots(ctx).Val() }).
			Should(HaveEach(HaveField("Nodes", HaveLen(1+replicas))))
	}
}

// promote has heir replace its master, and waits until that has synced as its replica.
func promote(ctx context.Context, heir, master *redistest.Server) {
	GinkgoHelper()
	promoted, demoted := direct(heir), direct(master)
	offset := func(node *redis.Client) string {
		return node.InfoMap(ctx, "replication").Item("Replication", "master_repl_offset")
	}
	Eventually(func(g Gomega) { g.Expect(offset(promoted)).To(Equal(offset(demoted))) }).Should(Succeed())
	// It asks for no votes, which Redis 6.2 withholds for a while after a failover.
	Expect(promoted.Do(ctx, "cluster", "failover", "takeover").Err()).To(Succeed())
	Eventually(func() string { return demoted.Info(ctx, "replication").Val() }).Should(ContainSubstring("master_link_status:up"))
}
