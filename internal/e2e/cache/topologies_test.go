package cache_test

import (
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// expectOneCache checks hits, both kinds of invalidation and the shared budget,
// on a client with a budget of 64 KiB and one without a cache.
func expectOneCache(client cachingClient, plain redis.Cmdable) {
	GinkgoHelper()
	keys := []string{"a", "b", "c", "d", "e", "f"}
	for _, key := range keys {
		Must(plain.Set(ctx, key, "1", 0))
		warm(client, key, "1")
	}
	Must(client.MGet(ctx, keys...))
	Expect(redis.ExecutionOf(Must(client.MGet(ctx, keys...))).Cached).To(BeTrue())

	Must(client.Del(ctx, "a", "b"))
	Must(client.Set(ctx, "c", "2", 0))
	Expect(client.MGet(ctx, keys...).Result()).To(Equal([]any{nil, nil, "2", "1", "1", "1"}))
	Must(plain.Set(ctx, "d", "3", 0))
	Eventually(valueOf(client, "d")).Should(Equal("3"))

	for i := range 600 {
		Expect(client.Exists(ctx, strconv.Itoa(i)).Result()).To(BeZero())
	}
	Expect(client.CacheStats().Evictions).NotTo(BeZero())
	Expect(client.CacheStats().Bytes).To(BeNumerically("<=", 64<<10))
}

var _ = Describe("other kinds of client", func() {
	budget := &redis.CacheOptions{MaxBytes: 64 << 10}

	It("Ring: has one cache, which a change of shards empties", func() {
		addrs := map[string]string{"one": server.Addr(), "two": redistest.Start(GinkgoT()).Addr()}
		ring := ConnectRing(redis.RingOptions{Addrs: addrs, Cache: budget})
		expectOneCache(ring, ConnectRing(redis.RingOptions{Addrs: addrs}))

		ring.SetAddrs(map[string]string{"one": server.Addr()})
		Expect(entries(ring)()).To(BeZero())
	})

	It("Ring: shows a hit to the hooks of its shard", func() {
		ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{"one": server.Addr()}, Cache: budget, HeartbeatFrequency: -1})
		Must(other.Set(ctx, "k", "v", 0))
		warm(ring, "k", "v")
		Expect(redis.ExecutionOf(Must(ring.Get(ctx, "k")))).To(Equal(redis.Execution{Addr: server.Addr(), Cached: true}))

		var seen Journal[string]
		ring.GetShardClients()[0].AddHook(Around(func(cmds []redis.Cmder, next func() error) error {
			seen.Add(cmds[0].Name())
			return next()
		}))
		Expect(redis.ExecutionOf(Must(ring.Get(ctx, "k"))).Cached).To(BeTrue())
		Expect(seen.All()).To(Equal([]string{"get"}))

		Expect(ring.Close()).To(Succeed())
		Expect(ring.Get(ctx, "k").Err()).To(Equal(redis.ErrClosed))
	})

	It("Cluster: has one cache, which follows a slot that moves", func() {
		nodes := redistest.StartCluster(GinkgoT(), 3, 0)
		cluster := ConnectCluster(redis.ClusterOptions{Addrs: nodes.Addrs(), Cache: budget})
		plain := ConnectCluster(redis.ClusterOptions{Addrs: nodes.Addrs()})
		expectOneCache(cluster, plain)

		// A missing key leaves nothing on the old node to be invalidated.
		for key, old := range map[string]string{"present": "old", "absent": ""} {
			if old != "" {
				Must(plain.Set(ctx, key, old, 0))
			}
			Expect(cluster.Get(ctx, key).Val()).To(Equal(old))
			slot := int(Must(plain.ClusterKeySlot(ctx, key)).Val())
			to := nodes.Nodes()[0]
			if to == nodes.MasterOf(slot) {
				to = nodes.Nodes()[1]
			}
			Expect(nodes.MigrateSlot(slot, to)).To(Succeed())
			Must(plain.Set(ctx, key, "new", 0))
			Eventually(valueOf(cluster, key)).Should(Equal("new"))
		}
	})

	It("Sentinel: drops the old master's entries at a failover", func() {
		setup := redistest.StartSentinel(GinkgoT(), 1, 1)
		opt := redis.FailoverOptions{MasterName: setup.MasterName(), SentinelAddrs: setup.Addrs()}
		plain := ConnectFailover(opt)
		opt.Cache = budget
		client := ConnectFailover(opt)
		expectOneCache(client, plain)

		warm(client, "e", "1")
		sentinel := ConnectSentinel(redis.Options{Addr: setup.Addrs()[0]})
		Eventually(func() error { return sentinel.Failover(ctx, setup.MasterName()).Err() }).Should(Succeed())
		Eventually(entries(client)).Should(BeZero())
		Must(Connect(redis.Options{Addr: setup.Master().Addr()}).Set(ctx, "e", "new", 0))
		warm(client, "e", "new")
	})
})
