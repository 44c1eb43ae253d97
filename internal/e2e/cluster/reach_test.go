package cluster_test

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("a command reaches the nodes that it is about:", func() {
	It("the counts of subscribers are the whole cluster's", func(ctx context.Context) {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{}))
		for _, node := range cluster.Nodes()[1:4] {
			Expect(direct(node).Subscribe(ctx, "news").Receive(ctx)).To(BeAssignableToTypeOf(&redis.Subscription{}))
		}
		Expect(c.PubSubNumSub(ctx, "news", "none").Result()).To(Equal(map[string]int64{"news": 3, "none": 0}))
		Expect(c.PubSubChannels(ctx, "*").Result()).To(Equal([]string{"news"}))
		if masters()[0].AtLeast("7") {
			Expect(c.SSubscribe(ctx, "shard").Receive(ctx)).To(BeAssignableToTypeOf(&redis.Subscription{}))
			for range 10 {
				Expect(c.PubSubShardNumSub(ctx, "shard").Result()).To(Equal(map[string]int64{"shard": 1}))
			}
		}
	})

	It("Touch, DebugObject and a collection's scan go to the key's master", func(ctx context.Context) {
		c, key := ConnectCluster(withDefaults(redis.ClusterOptions{ReadOnly: true})), tagOn(1, 3)
		Must(c.SAdd(ctx, key, "m"))
		for range 10 {
			// The server may have DEBUG turned off.
			for _, cmd := range []redis.Cmder{Must(c.Touch(ctx, key)), c.DebugObject(ctx, key), Must(c.SScan(ctx, key, 0, "", 0))} {
				Expect(redis.ExecutionOf(cmd).Addr).To(Equal(masters()[1].Addr()), cmd.Name())
			}
		}
	})

	It("the slots' statistics are ranked over all masters", func(ctx context.Context) {
		if !masters()[0].AtLeast("8") {
			Skip("CLUSTER SLOT-STATS needs Redis 8.2 or Valkey 8")
		}
		c := ConnectCluster(withDefaults(redis.ClusterOptions{}))
		for master, count := range []int{2, 3, 1} {
			for i := range count {
				Must(c.Set(ctx, fmt.Sprint(tagOn(master, 3), i), 1, 0))
			}
		}
		Expect(c.ClusterSlotStatsOrderBy(ctx, &redis.ClusterSlotStatsOrderByArgs{Metric: "KEY-COUNT", Limit: 2}).Result()).To(HaveExactElements(
			HaveField("Slot", BeEquivalentTo(topology.Slot(tagOn(1, 3)))), HaveField("KeyCount", BeEquivalentTo(2))))
		Expect(c.ClusterSlotStatsOrderBy(ctx, &redis.ClusterSlotStatsOrderByArgs{Metric: "key-count", Asc: true}).Result()).To(
			And(HaveLen(16), HaveEach(HaveField("KeyCount", BeZero()))))
	})

	It("a transaction may publish on any channel", func(ctx context.Context) {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{MaxRedirects: -1}))
		tx := c.TxPipeline()
		tx.Publish(ctx, tagOn(0, 3), "paid")
		set := tx.Set(ctx, tagOn(2, 3), "paid", 0)
		Expect(ExecErr(tx.Exec(ctx))).To(Succeed())
		Expect(set.Val()).To(Equal("OK"))
	})
})

var _ = Describe("a master that has no slots yet", Ordered, func() {
	var old, joiner *redistest.Server
	var from, to *redis.Client
	BeforeAll(func(ctx context.Context) {
		unknown := redistest.WithArgs("--rename-command", "append", "my.append")
		old = redistest.StartCluster(GinkgoT(), 1, 0, unknown).Nodes()[0]
		joiner = redistest.Start(GinkgoT(), unknown, redistest.WithArgs("--cluster-enabled", "yes"))
		from = direct(old)
		to = direct(joiner)
		host, port, _ := net.SplitHostPort(joiner.Addr())
		Must(from.ClusterMeet(ctx, host, port))
		Eventually(func() string { return from.ClusterNodes(ctx).Val() }).Should(ContainSubstring(Must(to.ClusterMyID(ctx)).Val()))
		Eventually(func() string { return to.ClusterInfo(ctx).Val() }).Should(ContainSubstring("cluster_state:ok"))
	})

	It("gets the commands for every node", func(ctx context.Context) {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{Addrs: []string{old.Addr()}}))
		hash := Must(c.ScriptLoad(ctx, "return 1")).Val()
		Expect(to.ScriptExists(ctx, hash).Result()).To(Equal([]bool{true}))
		Expect(c.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error { return node.ScriptFlush(ctx).Err() })).To(Succeed())
		Expect(to.ScriptExists(ctx, hash).Result()).To(Equal([]bool{false}))
	})

	It("has its keys counted, and its writes waited for, while it imports its first", func(ctx context.Context) {
		slot := topology.Slot("k")
		Must(to.Do(ctx, "cluster", "setslot", slot, "importing", Must(from.ClusterMyID(ctx)).Val()))
		Must(from.Do(ctx, "cluster", "setslot", slot, "migrating", Must(to.ClusterMyID(ctx)).Val()))
		c := warm(ctx, redis.ClusterOptions{Addrs: []string{old.Addr()}})
		Must(to.ConfigResetStat(ctx))
		Must(c.Set(ctx, "k", "v", 0))
		Must(c.Wait(ctx, 0, time.Second))
		Expect(to.Info(ctx, "commandstats").Result()).To(ContainSubstring("cmdstat_wait:"))
		Expect(c.DBSize(ctx).Result()).To(BeEquivalentTo(1))
		Expect(slices.Collect(c.Scan(ctx, 0, "", 0).Iterator().Vals(ctx))).To(Equal([]string{"k"}))
	})

	It("is not vouched for by a WAIT that was on its way before the redirect", func(ctx context.Context) {
		for _, write := range [][]any{
			{"set", "{k}2", "v"},
			{"getset", "{k}3", "v"},
			{"my.append", "{k}5", "v"},
			{"eval", "redis.call('set', KEYS[1], 'v') return {err = 'FAILED later'}", 1, "{k}4"},
		} {
			pipe := ConnectCluster(withDefaults(redis.ClusterOptions{Addrs: []string{old.Addr()}})).Pipeline()
			before := pipe.Do(ctx, "wait", 0, 0)
			redirected := pipe.Do(ctx, write...)
			behind := pipe.Do(ctx, "wait", 0, 0)
			Expect(ExecErr(pipe.Exec(ctx))).To(HaveOccurred())
			Expect(redis.ExecutionOf(redirected).Addr).To(Equal(joiner.Addr()))
			Expect(before.Err()).NotTo(HaveOccurred())
			Expect(behind.Err()).To(MatchError(ContainSubstring("a node it did not ask")))
			Expect(behind.Val()).To(BeNil())
		}
	})
})

var _ = Describe("Wait", func() {
	It("covers the writes on every connection to every master", func(ctx context.Context) {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{DisableBatching: true}))
		Together(30, func(i int) { Must(c.Set(ctx, Key(i), 1, 0)) })
		Eventually(func() (int64, error) { return c.Wait(ctx, 1, time.Second).Result() }).Should(BeEquivalentTo(1))

		node, err := c.MasterForKey(ctx, tagOn(1, 3))
		Expect(err).NotTo(HaveOccurred())
		held := node.Conn()
		DeferCleanup(held.Close)
		Expect(replicaOf(1).Pause()).To(Succeed())
		DeferCleanup(replicaOf(1).Resume)
		Must(held.Set(ctx, tagOn(1, 3), 1, 0))
		Expect(c.Wait(ctx, 1, 200*time.Millisecond).Result()).To(BeZero())
	})

	It("takes no command that replicas run too for a write", func(ctx context.Context) {
		pipe := ConnectCluster(withDefaults(redis.ClusterOptions{})).Pipeline()
		pipe.ConfigSet(ctx, "maxmemory", "0")
		pipe.Set(ctx, "k", "v", 0)
		pipe.Do(ctx, "wait", 0, 0)
		Expect(ExecErr(pipe.Exec(ctx))).To(Succeed())
	})

	It("covers a write before it in a pipeline that was redirected, and goes on after its marker's slot has moved", func(ctx context.Context) {
		c, key := warm(ctx, redis.ClusterOptions{}), tagOn(0, 3)
		source, err := c.MasterForKey(ctx, key)
		Expect(err).NotTo(HaveOccurred())
		held := source.Conn()
		DeferCleanup(held.Close)
		Must(held.Set(ctx, key, 1, 0))
		Expect(cluster.MigrateSlot(topology.Slot(key), masters()[1])).To(Succeed())
		DeferCleanup(func() { Expect(cluster.MigrateSlot(topology.Slot(key), masters()[0])).To(Succeed()) })
		Eventually(func() (int64, error) { return c.Wait(ctx, 1, time.Second).Result() }).Should(BeEquivalentTo(1))

		Expect(replicaOf(1).Pause()).To(Succeed())
		DeferCleanup(replicaOf(1).Resume)
		pipe := c.Pipeline()
		set, wait := pipe.Set(ctx, key, 2, 0), pipe.Do(ctx, "wait", 1, 200)
		Expect(ExecErr(pipe.Exec(ctx))).To(Succeed())
		Expect(redis.ExecutionOf(set).Attempts).To(Equal(2))
		Expect(wait.Int()).To(BeZero())
	})
})

var _ = Describe("an address that passes to a stranger", Ordered, ContinueOnFailure, func() {
	var other *redistest.Cluster
	BeforeAll(func() { other = redistest.StartCluster(GinkgoT(), 1, 0) })

	DescribeTable("gets no write", func(ctx context.Context, stranger func() *redistest.Server) {
		proxies, dial := proxied(cluster.Addrs()...)
		c, theirs := ConnectCluster(withDefaults(redis.ClusterOptions{Addrs: cluster.Addrs()[:1], Dialer: dial})), stranger()
		Must(c.Set(ctx, tagOn(0, 3), 1, 0))
		proxies[masters()[0].Addr()].Retarget(theirs.Addr())
		proxies[masters()[0].Addr()].CutAll()
		Eventually(func() error { return c.Set(ctx, tagOn(0, 3), 2, 0).Err() }).Should(MatchError(ContainSubstring("not a node of this cluster")))
		Expect(c.ForEachSlave(ctx, func(context.Context, *redis.Client) error { return nil })).To(Succeed()) // it reloads
		Must(c.Set(ctx, tagOn(1, 3), 1, 0))
		Expect(direct(theirs).DBSize(ctx).Result()).To(BeZero())
	},
		Entry("in another cluster", func() *redistest.Server { return other.Nodes()[0] }),
		Entry("on its own", func() *redistest.Server { return redistest.Start(GinkgoT()) }),
	)

	It("is followed once most seeds lead there, and no old node is left", func(ctx context.Context) {
		proxies, dial := proxied(append(cluster.Addrs(), other.Addrs()...)...)
		c := warm(ctx, redis.ClusterOptions{Addrs: cluster.Addrs()[:2], Dialer: dial})
		for _, addr := range cluster.Addrs()[1:] {
			proxies[addr].Refuse()
		}
		locked := proxies[masters()[2].Addr()] // which is no seed, and shows no sign of an old node
		locked.Retarget(redistest.Start(GinkgoT(), redistest.WithPassword("theirs")).Addr())
		Expect(locked.Accept()).To(Succeed())
		proxies[masters()[0].Addr()].Retarget(other.Addrs()[0])
		for _, proxy := range proxies {
			proxy.CutAll()
		}
		Consistently(func() error { return c.Set(ctx, "k", 1, 0).Err() }, 500*time.Millisecond).ShouldNot(Succeed())
		proxies[masters()[1].Addr()].Retarget(other.Addrs()[0])
		Expect(proxies[masters()[1].Addr()].Accept()).To(Succeed())
		Eventually(func() error { return c.Set(ctx, "k", 1, 0).Err() }).Should(Succeed())
		Expect(direct(other.Nodes()[0]).Get(ctx, "k").Result()).To(Equal("1"))
	})
})

var _ = It("reads nothing from a replica that has restarted empty", func(ctx context.Context) {
	own := redistest.StartCluster(GinkgoT(), 1, 1)
	master, replica := direct(own.Masters()[0]), own.Replicas()[0]
	c := warm(ctx, redis.ClusterOptions{Addrs: own.Addrs(), ReadOnly: true})
	Must(c.Set(ctx, "k", "v", 0))
	Eventually(func() string { return redis.ExecutionOf(c.Get(ctx, "k")).Addr }).Should(Equal(replica.Addr()))
	Must(master.ConfigSet(ctx, "repl-diskless-sync", "yes"))
	Must(master.ConfigSet(ctx, "repl-diskless-sync-delay", "600"))
	Must(master.ConfigSet(ctx, "repl-backlog-size", "16384")) // so that it cannot just catch up
	replica.Kill()
	Must(master.Set(ctx, "filler", make([]byte, 1<<20), 0))
	Expect(replica.Restart()).To(Succeed())
	Consistently(func() (string, error) { return c.Get(ctx, "k").Result() }, time.Second).Should(Equal("v"))
})

var _ = It("reaches a replica that is as empty as its master, for a user without INFO", func(ctx context.Context) {
	own := redistest.StartCluster(GinkgoT(), 1, 1)
	for _, node := range own.Nodes() {
		Must(direct(node).ACLSetUser(ctx, "plain", "on", "nopass", "~*", "+@all", "-info"))
	}
	c := ConnectCluster(withDefaults(redis.ClusterOptions{Addrs: own.Addrs(), ReadOnly: true, Username: "plain"}))
	Eventually(func() []bool {
		sha := Must(c.ScriptLoad(ctx, "return 1")).Val()
		return direct(own.Replicas()[0]).ScriptExists(ctx, sha).Val()
	}).Should(Equal([]bool{true}))
	Expect(c.ForEachShard(ctx, func(ctx context.Context, node *redis.Client) error { return node.Ping(ctx).Err() })).To(Succeed())
})
