package writes_test

import (
	"context"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("in a cluster", func() {
	var (
		c        *redis.ClusterClient
		slot     int
		from, to *redistest.Server
	)
	BeforeEach(func() {
		c = ConnectCluster(with(redis.Options{}, redis.ClusterOptions{Addrs: cluster.Addrs()}))
		Must(c.FlushAll(ctx))
		slot = int(Must(c.ClusterKeySlot(ctx, "n")).Val())
		from = cluster.Masters()[0]
		to = cluster.Masters()[1]
		if cluster.MasterOf(slot) != from {
			from, to = to, from
		}
	})
	open := func() {
		Must(direct(to).Do(ctx, "cluster", "setslot", slot, "importing", direct(from).ClusterMyID(ctx).Val()))
		Must(direct(from).Do(ctx, "cluster", "setslot", slot, "migrating", direct(to).ClusterMyID(ctx).Val()))
	}
	move := func(keys ...string) {
		host, port, _ := net.SplitHostPort(to.Addr())
		for _, key := range keys {
			Must(direct(from).Migrate(ctx, host, port, key, 0, time.Minute))
		}
	}
	finish := func() { Expect(cluster.MigrateSlot(slot, to)).To(Succeed()) }
	AfterEach(func() {
		if cluster.MasterOf(slot) == from { // or a spec that has failed would leave it open
			finish()
		}
	})

	DescribeTable("Once finds a lost reply after a migration has moved", func(migrate func()) {
		faulty.loseReply(receiptText, open, migrate)
		Expect(c.Incr(once, "n").Result()).To(BeEquivalentTo(1))
		finish()
		Expect(c.Get(ctx, "n").Int()).To(Equal(1))
	},
		Entry("nothing yet", func() {}),
		Entry("only the key", func() { move("n") }),
		Entry("only the receipt", func() { move(receiptsOn(direct(from))...) }),
		Entry("the whole slot", finish),
	)

	It("Once waits for a migration to end, and bars a late attempt meanwhile", func() {
		Must(c.Incr(once, "n"))
		deliver := faulty.holdRequest(receiptText, open)
		sum := Async(func() *redis.IntCmd { return c.Incr(once, "n") })
		Eventually(receiptsOn).WithArguments(direct(to)).ShouldNot(BeEmpty())
		Expect(deliver()).To(HavePrefix("-"))
		Consistently(sum).ShouldNot(Receive())
		finish()
		Expect(Await(sum).Result()).To(BeEquivalentTo(2))
	})

	DescribeTable("a Watch under Once waits for it too, after it has moved", func(migrate func()) {
		Must(c.Incr(once, "n"))
		open()
		migrate()
		sum := Async(func() (sum int64) {
			Expect(c.Watch(ctx, func(tx *redis.Tx) (err error) {
				sum, err = countIn(once, tx.TxPipeline(), "n")
				return err
			}, "n")).To(Succeed())
			return sum
		})
		Consistently(sum, 300*time.Millisecond).ShouldNot(Receive())
		finish()
		Expect(Await(sum)).To(BeEquivalentTo(2))
	}, Entry("nothing yet", func() {}), Entry("the key", func() { move("n") }))

	It("a pipeline's read still follows a write that has waited for it, or gone without its receipt", func() {
		Must(c.Set(ctx, "n", 0, 0))
		open()
		incrAndGet := func(terms context.Context) string {
			p := c.Pipeline()
			p.Incr(terms, "n")
			if terms == once {
				p.Expire(redis.Idempotent(ctx), "n", time.Hour)
			}
			got := p.Get(ctx, "n")
			Expect(ExecErr(p.Exec(ctx))).To(Succeed())
			return got.Val()
		}
		Expect(incrAndGet(redis.PreferOnce(ctx))).To(Equal("1"))
		got := Async(func() string { return incrAndGet(once) })
		Consistently(got).ShouldNot(Receive())
		finish()
		Expect(Await(got)).To(Equal("2"))
	})

	// neighbour returns a key that stays on the master which the slot leaves.
	neighbour := func() string {
		for i := 0; ; i++ {
			if cluster.MasterOf(int(Must(c.ClusterKeySlot(ctx, Key(i))).Val())) == from {
				return Key(i)
			}
		}
	}

	It("a redirect of a pipeline's first write costs the others nothing", func() {
		other := neighbour()
		Must(c.ScriptFlush(ctx))
		finish()
		p := c.Pipeline()
		p.Incr(once, "n")
		p.Incr(once, other)
		sum := p.Incr(ctx, other)
		Expect(ExecErr(p.Exec(ctx))).To(Succeed())
		Expect(sum.Val()).To(BeEquivalentTo(2))
	})

	It("WithReplicas names another marker, if the first write of a pipeline is redirected", func() {
		other := neighbour()
		finish()
		Must(direct(from).ConfigResetStat(ctx))
		p := c.Pipeline()
		p.SAdd(ctx, "n", "a")
		p.SAdd(ctx, other, "a")
		Expect(ExecErr(p.Exec(replicated))).To(Succeed())
		Expect(TimesRun(direct(from), "set")).To(Equal(1))
		Expect(TimesRun(direct(from), "wait")).To(Equal(2))
	})

	It("PreferOnce and WithReplicas do not wait for it", func() {
		Must(c.SAdd(ctx, "n", "a"))
		open()
		Expect(c.SAdd(redis.PreferOnce(ctx), "n", "b").Result()).To(BeEquivalentTo(1))
		Expect(c.SAdd(replicated, "n", "b").Result()).To(BeZero())
		move("n")
		Expect(c.SAdd(redis.PreferOnce(ctx), "n", "c").Result()).To(BeEquivalentTo(1))
		finish()
	})

	It("WithReplicas asks the key's own master", func() {
		for i := range 10 {
			Must(c.Incr(replicated, Key(i)))
			Expect(c.Incr(redis.WithReplicas(ctx, 2, time.Millisecond), Key(i)).Err()).To(MatchError(redis.ErrNotReplicated))
		}
	})

	It("Once fails as a plain call does on keys in two slots, and refuses a script without one", func() {
		Expect(c.Rename(once, "a", "b").Err()).To(Equal(c.Rename(ctx, "a", "b").Err()))
		Expect(c.Eval(once, "return 1", nil).Err()).To(MatchError(ContainSubstring("has no key")))
	})
})

var _ = Describe("after a failover", func() {
	var (
		master, replica *redistest.Server
		address         *faultproxy.Proxy
		c               *redis.Client
	)
	BeforeEach(func() {
		var replicas []*redistest.Server
		master, replicas = startReplicated(1)
		replica = replicas[0]
		address = faultproxy.Start(GinkgoT(), master.Addr())
		c = connect(redis.Options{Addr: address.Addr()})
	})
	// promote gives the replica the address, and a replica of its own.
	promote := func() {
		Must(direct(replica).Do(ctx, "replicaof", "no", "one"))
		Must(direct(replica).ConfigSet(ctx, "repl-diskless-sync-delay", "0"))
		host, port, _ := net.SplitHostPort(replica.Addr())
		redistest.Start(GinkgoT(), redistest.WithArgs("--replicaof", host, port))
		address.Retarget(replica.Addr())
		master.Kill()
	}

	It("Once finds the receipt on the promoted replica", func() {
		reached := func() { Eventually(receiptsOn).WithArguments(direct(replica)).ShouldNot(BeEmpty()) }
		faulty.loseReply(receiptText, reached, promote)
		Expect(c.Incr(redis.Once(replicated), "n").Result()).To(BeEquivalentTo(1))
		Expect(direct(replica).Get(ctx, "n").Int()).To(Equal(1))
	})

	It("Once with WithReplicas applies there what only the dead master had", func() {
		Must(direct(replica).Do(ctx, "replicaof", "no", "one"))
		owner := direct(master)
		Eventually(func() string { return owner.Info(ctx, "replication").Val() }).Should(ContainSubstring("connected_slaves:0"))
		p := c.Pipeline()
		p.RPush(ctx, "list", "first")
		between := p.LLen(ctx, "list")
		p.RPush(ctx, "list", "second")
		after := p.LLen(ctx, "list")
		result := Async(func() error { return ExecErr(p.Exec(redis.Once(replicated))) })
		Eventually(func() int64 { return owner.LLen(ctx, "list").Val() }).Should(BeEquivalentTo(2))
		promote()
		Expect(Await(result)).To(Succeed())
		Expect([]int64{between.Val(), after.Val()}).To(Equal([]int64{1, 2}))
		Expect(direct(replica).LRange(ctx, "list", 0, -1).Result()).To(Equal([]string{"first", "second"}))
	})
})

var _ = It("Once follows a Valkey primary to its successor", func() {
	master, replicas := startReplicated(1, testkit.Valkey(GinkgoT()))
	owner := direct(master)
	c := connect(redis.Options{Addr: master.Addr()})
	faulty.loseReply(receiptText, func() {
		Must(owner.Do(ctx, "failover"))
		role := func() string { return owner.Info(ctx, "replication").Val() }
		Eventually(role).Should(And(ContainSubstring("role:slave"), ContainSubstring("no-failover")))
	})
	Expect(c.Incr(once, "n").Result()).To(BeEquivalentTo(1))
	Expect(direct(replicas[0]).Get(ctx, "n").Int()).To(Equal(1))
})

var _ = Describe("Once asks no other server of a Ring than the one that had the write", func() {
	var ring *redis.Ring
	BeforeEach(func() {
		ring = ConnectRing(with(redis.Options{}, redis.RingOptions{Addrs: map[string]string{"a": server.Addr()}, HeartbeatFrequency: -1}))
		Must(direct(second).FlushAll(ctx))
	})

	DescribeTable("after SetAddrs has given it", func(name string) {
		faulty.loseReply(receiptText, func() { ring.SetAddrs(map[string]string{name: second.Addr()}) })
		Expect(ring.Incr(once, "n").Err()).To(MatchError(redis.ErrOutcomeUnknown))
		Expect(direct(second).DBSize(ctx).Result()).To(BeZero())
	}, Entry("another shard", "b"), Entry("another address", "a"))

	It("under a Watch", func() {
		grown := map[string]string{"a": server.Addr(), "b": second.Addr()}
		key := KeyOn(ConnectRing(redis.RingOptions{Addrs: grown, HeartbeatFrequency: -1}), second.Addr())
		err := ring.Watch(ctx, func(tx *redis.Tx) error {
			ring.SetAddrs(grown)
			faulty.loseReply(receiptText)
			_, err := countIn(once, tx.TxPipeline(), key)
			return err
		}, key)
		Expect(err).To(MatchError(redis.ErrOutcomeUnknown))
	})
})

var _ = It("Once lets no other shard of a Ring stand in", func() {
	proxy := faultproxy.Start(GinkgoT(), second.Addr())
	ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": server.Addr(), "b": proxy.Addr()}, HeartbeatFrequency: 20 * time.Millisecond})
	key := KeyOn(ring, proxy.Addr())
	proxy.Refuse()
	proxy.CutAll()
	set := func(terms context.Context) error { return ring.Set(terms, key, "v", 0).Err() }
	Eventually(set).WithArguments(ctx).Should(Succeed())
	Expect(set(once)).To(And(MatchError(ContainSubstring("the receipts that Once needs")), Satisfy(redis.IsUnavailable)))
	Expect(set(redis.PreferOnce(ctx))).To(Succeed())
})
