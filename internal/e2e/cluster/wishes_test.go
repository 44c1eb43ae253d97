package cluster_test

import (
	"context"
	"net"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var _ = Describe("FromMaster and FromReplica", func() {
	key, other := tagOn(2, 3), tagOn(0, 3)
	BeforeEach(func(ctx context.Context) { writeThrough(ctx, cluster, key, "v") })

	DescribeTable("choose for one call",
		func(ctx context.Context, opt redis.ClusterOptions) {
			c := trace(opt)
			master, replica := masters()[2].Addr(), replicaOf(2).Addr()
			toMaster, toReplica := redis.FromMaster(redis.FromReplica(ctx)), redis.FromReplica(redis.FromMaster(ctx))
			Expect(c.reader(toMaster, key)).To(Equal(master))
			Expect(c.reader(toReplica, key)).To(Equal(replica))

			mget := func(ctx context.Context) error { return c.MGet(ctx, key, other).Err() }
			Expect(tried(toMaster, mget)).To(ConsistOf(master, masters()[0].Addr()))
			Expect(tried(toReplica, mget)).To(ConsistOf(replica, replicaOf(0).Addr()))

			run := func(p redis.Pipeliner, commands ...string) func(context.Context) error {
				return func(ctx context.Context) error {
					for _, name := range commands {
						p.Do(ctx, name, key)
					}
					return ExecErr(p.Exec(ctx))
				}
			}
			Expect(tried(toMaster, run(c.Pipeline(), "get", "ttl"))).To(ConsistOf(master))
			Expect(tried(toReplica, run(c.Pipeline(), "get", "ttl"))).To(ConsistOf(replica))
			Expect(tried(toReplica, run(c.Pipeline(), "persist", "get"))).To(ConsistOf(master))
			Expect(tried(toReplica, run(c.TxPipeline(), "get"))).To(ConsistOf(master))
			Expect(tried(toReplica, func(ctx context.Context) error { return c.Persist(ctx, key).Err() })).To(ConsistOf(master))
			Expect(tried(toReplica, func(ctx context.Context) error { return c.HScan(ctx, key+"h", 0, "", 0).Err() })).To(ConsistOf(master))
		},
		Entry("by default", redis.ClusterOptions{}),
		Entry("with ReadOnly", redis.ClusterOptions{ReadOnly: true}),
		Entry("with RouteRandomly", redis.ClusterOptions{RouteRandomly: true}),
		Entry("with RouteByLatency", redis.ClusterOptions{RouteByLatency: true}),
		Entry("with Zone", redis.ClusterOptions{Zone: "a"}),
	)

	It("leave other calls as they were", func(ctx context.Context) {
		c := trace(redis.ClusterOptions{})
		held, err := c.SlaveForKey(ctx, key)
		Expect(err).NotTo(HaveOccurred())
		Expect(c.reader(redis.FromReplica(ctx), key)).To(Equal(replicaOf(2).Addr()))
		Expect(c.reader(ctx, key)).To(Equal(masters()[2].Addr()))
		Expect(held.Get(ctx, key).Err()).To(MatchError(HavePrefix("MOVED")))
	})

	It("change nothing on a Client or a Ring", func(ctx context.Context) {
		addr := masters()[2].Addr()
		Expect(Connect(redis.Options{Addr: addr}).Get(redis.FromReplica(ctx), key).Result()).To(Equal("v"))
		ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": addr}})
		Expect(ring.Get(redis.FromReplica(ctx), key).Result()).To(Equal("v"))
	})

	It("do not share what the cache has from a replica", func(ctx context.Context) {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{ReadOnly: true, Cache: &redis.CacheOptions{}}))
		hitsOf := func(ctx context.Context) uint64 {
			before := c.CacheStats().Hits
			Expect(c.Get(ctx, key).Result()).To(Equal("v"))
			return c.CacheStats().Hits - before
		}
		Eventually(hitsOf).WithArguments(ctx).Should(BeEquivalentTo(1))
		Expect(hitsOf(redis.FromMaster(ctx))).To(BeZero())
		Eventually(hitsOf).WithArguments(redis.FromMaster(ctx)).Should(BeEquivalentTo(1))
	})

	It("pass over a replica that has not synced", func(ctx context.Context) {
		replica := replicaOf(2).Addr()
		id := direct(replicaOf(2)).ClusterMyID(ctx).Val()
		empty := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
			replies := map[string]string{
				"readonly": "+OK\r\n",
				"get":      "_\r\n",
				"info":     fakeserver.Bulk("# Replication\r\nrole:slave\r\nmaster_link_down_since_seconds:-1\r\n"),
				"cluster":  fakeserver.Bulk(id),
			}
			reply, ok := replies[args[0]]
			if ok {
				c.Write(reply)
			}
			return ok
		})
		c := warm(ctx, redis.ClusterOptions{Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if addr == replica {
				addr = empty.Addr()
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		}})
		Expect(c.Get(redis.FromReplica(ctx), key).Result()).To(Equal("v"))
		Expect(empty.Count("info")).NotTo(BeZero())
		Expect(empty.Count("get")).To(BeZero())
	})
})
