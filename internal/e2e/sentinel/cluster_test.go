package sentinel_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("NewFailoverClusterClient", func() {
	It("writes to the master and reads from the replica, in its DB and across slots", func() {
		set := redistest.StartSentinel(GinkgoT(), 1, 1)
		opt := replicaOnly(set.Addrs()...)
		opt.DB = 3
		c := ConnectFailoverCluster(opt)
		calls := func(s *redistest.Server, command string) (string, error) {
			return infoField(direct(s), "commandstats", "cmdstat_"+command)
		}

		Expect(c.Watch(ctx, func(tx *redis.Tx) error { return tx.MSet(ctx, "a", 1, "b", 1).Err() }, "a", "b")).To(Succeed())
		Expect(c.TxPipelined(ctx, func(p redis.Pipeliner) error {
			p.Incr(ctx, "a")
			p.Incr(ctx, "b")
			return nil
		})).To(HaveLen(2))
		Eventually(func() ([]any, error) { return c.MGet(ctx, "a", "b").Result() }).Should(Equal([]any{"2", "2"}))
		Expect(calls(set.Master(), "mget")).To(BeEmpty())
		Expect(infoField(direct(set.Master()), "keyspace", "db3")).To(HavePrefix("keys=2,"))
		Expect(c.Del(ctx, "a", "b").Result()).To(BeEquivalentTo(2))
		Expect(calls(set.Master(), "del")).To(HavePrefix("calls=1,"))

		set.Replicas()[0].Kill()
		Expect(c.Get(ctx, "a").Err()).To(Equal(redis.Nil))
		Expect(c.Close()).To(Succeed())
		Eventually(connections(set.Sentinels()[0])).Should(BeZero())
	})

	It("reads from the nearest server, as replicas come and go", func() {
		master, far, near := redistest.Start(GinkgoT()), redistest.Start(GinkgoT()), redistest.Start(GinkgoT())
		for name, s := range map[string]*redistest.Server{"master": master, "far": far, "near": near} {
			Expect(direct(s).Set(ctx, "who", name, 0).Err()).To(Succeed())
		}
		behind := func(s *redistest.Server, latency time.Duration) string {
			proxy := faultproxy.Start(GinkgoT(), s.Addr())
			proxy.SetLatency(latency)
			return proxy.Addr()
		}
		sentinel := script(master, 1)
		sentinel.nameAddr(behind(master, 100*time.Millisecond), 1)
		farRecord := record(behind(far, 40*time.Millisecond), "slave", "master-link-status", "ok")
		sentinel.list(farRecord, linked(near))
		opt := options(sentinel.Addr())
		opt.RouteByLatency = true
		c := ConnectFailoverCluster(opt)
		who := func() (string, error) {
			c.ReloadState(ctx) // which measures again
			return c.Get(ctx, "who").Result()
		}

		Eventually(who).Should(Equal("near"))
		sentinel.list(farRecord)
		Eventually(who).Should(Equal("far"))
	})

	It("verifies the master's role", func() {
		master, replica := redistest.Start(GinkgoT()), redistest.Start(GinkgoT())
		replicate(replica, master)
		c := ConnectFailoverCluster(options(script(replica, 1).Addr()))
		Expect(c.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
			return node.Ping(ctx).Err()
		})).To(MatchError(ContainSubstring("its role is replica")))
	})
})
