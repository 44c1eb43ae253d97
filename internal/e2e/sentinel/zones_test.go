package sentinel_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// who returns the name of the server that answers a read.
func who(ctx context.Context, c redis.Cmdable) (string, error) { return c.Get(ctx, "who").Result() }

// named returns a server that has its name in the key "who". It replicates nothing, so each
// read and each write shows where it went.
func named(name string, opts ...redistest.Option) *redistest.Server {
	s := redistest.Start(GinkgoT(), opts...)
	Must(direct(s).Set(ctx, "who", name, 0))
	return s
}

var _ = Describe("Zone", func() {
	var (
		a, b, c  *redistest.Server // a is the master
		sentinel *scripted
	)
	start := func(server func(zone string) *redistest.Server) {
		a = server("a")
		b = server("b")
		c = server("c")
		sentinel = script(a, 1)
		sentinel.list(linked(b), linked(c))
	}
	zoned := func(zone string) redis.FailoverOptions {
		opt := options(sentinel.Addr())
		opt.Zone = zone
		return opt
	}
	settlesOn := func(ctx context.Context, client redis.Cmdable, names ...string) {
		GinkgoHelper()
		Eventually(who).WithArguments(ctx, client).MustPassRepeatedly(10).Should(BeElementOf(names))
	}

	DescribeTable("is as Valkey reports it, also without INFO",
		func(protocol int) {
			start(func(zone string) *redistest.Server {
				s := named(zone, testkit.Valkey(GinkgoT()), redistest.WithArgs("--availability-zone", zone))
				Must(direct(s).Do(ctx, "acl", "setuser", "default", "-info"))
				return s
			})
			for _, zone := range []string{"a", "b", "c"} {
				opt := zoned(zone)
				opt.Protocol = protocol
				settlesOn(ctx, ConnectFailover(opt), zone)
				settlesOn(ctx, ConnectFailoverCluster(opt), zone)
			}
			universal := Closing(redis.NewUniversalClient(&redis.UniversalOptions{
				MasterName: "mymaster", Addrs: []string{sentinel.Addr()}, Zone: " C", Protocol: protocol, Logger: logs.Logger,
			}))
			settlesOn(ctx, universal, "c")
		},
		Entry("in RESP2", 2),
		Entry("in RESP3", 3),
	)

	Context("by ZoneOf", func() {
		BeforeEach(func() { start(func(zone string) *redistest.Server { return named(zone) }) })
		connect := func(zone string, replicaOnly bool) *redis.Client {
			zones := map[string]string{a.Addr(): "a", b.Addr(): "b", c.Addr(): "c"}
			opt := zoned(zone)
			opt.ReplicaOnly = replicaOnly
			opt.ZoneOf = func(addr string) string { return zones[addr] }
			return ConnectFailover(opt)
		}

		It("leaves on the master all but plain reads", func() {
			client := connect("c", false)
			settlesOn(ctx, client, "c")
			Must(client.Set(ctx, "k", "v", 0))
			Expect(direct(a).Get(ctx, "k").Result()).To(Equal("v"))
			Expect(Must(client.Scan(ctx, 0, "k", 0)).String()).To(HaveSuffix("[k]"))
			if a.AtLeast("7") {
				sha := Must(client.ScriptLoad(ctx, "return 1")).Val()
				Expect(client.EvalShaRO(ctx, sha, nil).Int()).To(Equal(1))
			}
			Expect(client.Watch(ctx, func(tx *redis.Tx) error { return tx.Get(ctx, "k").Err() }, "k")).To(Succeed())
		})

		It("prefers a master in the zone to replicas outside, unless a replica is asked for", func() {
			client := connect("a", false)
			settlesOn(ctx, client, "a")
			settlesOn(redis.FromReplica(ctx), client, "b", "c")
			settlesOn(ctx, connect("a", true), "b", "c")
			a.Kill()
			Expect(who(ctx, client)).To(BeElementOf("b", "c"))
		})

		DescribeTable("leaves the zone while its replica is away",
			func(replicaOnly bool) {
				client := connect("c", replicaOnly)
				settlesOn(ctx, client, "c")
				sentinel.list(linked(b))
				settlesOn(ctx, client, "b")
				sentinel.list(linked(b), linked(c))
				settlesOn(ctx, client, "c")
				c.Kill()
				Expect(who(ctx, client)).To(Equal("b"))
			},
			Entry("for reads", false),
			Entry("with ReplicaOnly", true),
		)

		It("follows a failover", func() {
			client := connect("a", false)
			settlesOn(ctx, client, "a")
			sentinel.list(linked(a), linked(c))
			sentinel.failOver(b, 2)
			settlesOn(redis.FromMaster(ctx), client, "b")
			settlesOn(ctx, client, "a")
			Expect(client.Close()).To(Succeed())
			for _, s := range []*redistest.Server{a, b, c} {
				Eventually(connections(s)).Should(BeZero())
			}
		})

		It("survives a ZoneOf that panics", func() {
			opt := zoned("a")
			opt.ZoneOf = func(string) string { panic("no map") }
			Expect(who(ctx, ConnectFailover(opt))).To(BeElementOf("b", "c"))
			Eventually(logs.String).Should(ContainSubstring("no map"))
		})
	})
})

var _ = Describe("FromMaster and FromReplica", func() {
	var (
		master, replica *redistest.Server
		sentinel        *scripted
	)
	toMaster, toReplica := redis.FromMaster(ctx), redis.FromReplica(ctx)
	BeforeEach(func() {
		master = named("master")
		replica = named("replica")
		sentinel = script(master, 1)
		sentinel.list(linked(replica))
	})
	// first runs a read and more, and returns the server that answered.
	first := func(ctx context.Context, p redis.Pipeliner, more string) (string, error) {
		read := p.Get(ctx, "who")
		p.Do(ctx, more, "who")
		_, err := p.Exec(ctx)
		return read.Val(), err
	}

	DescribeTable("choose for one call, also with a cache",
		func(replicaOnly bool, usual string) {
			opt := options(sentinel.Addr())
			opt.ReplicaOnly = replicaOnly
			opt.Cache = &redis.CacheOptions{}
			single := ConnectFailover(opt)
			for _, c := range []redis.Cmdable{single, single.WithTimeout(time.Minute), ConnectFailoverCluster(opt)} {
				for range 2 {
					Expect(who(toReplica, c)).To(Equal("replica"))
					Expect(who(toMaster, c)).To(Equal("master"))
					Expect(who(ctx, c)).To(Equal(usual))
				}
				Expect(first(toReplica, c.Pipeline(), "ttl")).To(Equal("replica"))
				Expect(first(toMaster, c.Pipeline(), "persist")).To(Equal("master"))
				Expect(first(toMaster, c.TxPipeline(), "persist")).To(Equal("master"))
			}
			Expect(single.CacheStats().Hits).NotTo(BeZero())
		},
		Entry("by default", false, "master"),
		Entry("with ReplicaOnly", true, "replica"),
	)

	It("keep writes and transactions on the master, and reads too while there is no replica", func() {
		c := ConnectFailover(options(sentinel.Addr()))
		Expect(first(toReplica, c.Pipeline(), "persist")).To(Equal("master"))
		Expect(first(toReplica, c.TxPipeline(), "ttl")).To(Equal("master"))
		Expect(who(toReplica, c)).To(Equal("replica"))
		replica.Kill()
		Expect(who(toReplica, c)).To(Equal("master"))
	})

	It("hold a write of a ReplicaOnly client for the new master", func() {
		c := ConnectFailover(replicaOnly(sentinel.Addr()))
		Expect(who(ctx, c)).To(Equal("replica"))
		sentinel.announce("+try-failover", master)
		written := Async(func() error { return c.Set(toMaster, "k", "v", 0).Err() })
		Consistently(written).ShouldNot(Receive())
		sentinel.failOver(replica, 2)
		Expect(Await(written)).To(Succeed())
		Expect(direct(replica).Get(ctx, "k").Result()).To(Equal("v"))
	})
})

var _ = It("moves scripts off a demoted Valkey master", func() {
	master, heir := named("master", testkit.Valkey(GinkgoT())), named("heir", testkit.Valkey(GinkgoT()))
	sentinel := script(master, 1)
	clients := []redis.Cmdable{ConnectFailover(options(sentinel.Addr())), ConnectFailoverCluster(replicaOnly(sentinel.Addr()))}
	incr := func(c redis.Cmdable) error {
		return c.Eval(ctx, `return redis.call('incr', KEYS[1])`, []string{"n"}).Err()
	}
	for _, c := range clients {
		Expect(incr(c)).To(Succeed())
	}
	replicate(master, heir)
	sentinel.name(heir, 2) // with no event
	for _, c := range clients {
		Eventually(incr).WithArguments(c).Should(Succeed())
	}
	Expect(direct(heir).Get(ctx, "n").Int()).To(Equal(len(clients)))
})
