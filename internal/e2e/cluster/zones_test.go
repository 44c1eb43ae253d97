package cluster_test

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("Zone, as Valkey reports it", Ordered, func() {
	var (
		own              *redistest.Cluster
		master, inB, inC string
	)

	BeforeAll(func(ctx context.Context) {
		own = redistest.StartCluster(GinkgoT(), 1, 2, testkit.Valkey(GinkgoT()))
		master = own.Addrs()[0]
		inB = own.Addrs()[1]
		inC = own.Addrs()[2]
		for i, zone := range []string{"zone-a", "Zone-B", "zone-c"} {
			Expect(direct(own.Nodes()[i]).ConfigSet(ctx, "cluster-node-timeout", "60000").Err()).To(Succeed())
			setZone(ctx, own.Nodes()[i], zone)
		}
		writeThrough(ctx, own, "k", "v")
	})

	// settlesOn checks that reads come to go to the given nodes alone, and to each of them.
	settlesOn := func(ctx context.Context, c tracer, addrs ...string) {
		GinkgoHelper()
		Eventually(func() []string {
			seen := map[string]bool{}
			for range 30 {
				seen[c.reader(ctx, "k")] = true
			}
			return slices.Collect(maps.Keys(seen))
		}).Should(ConsistOf(addrs))
	}
	zoned := func(zone string, opt redis.ClusterOptions) tracer {
		opt.Addrs = own.Addrs()
		opt.Zone = zone
		opt.ClusterStateReloadInterval = 100 * time.Millisecond
		return trace(opt)
	}

	It("reads from the replica in the zone, however that is spelled, and writes to the master", func(ctx context.Context) {
		c := zoned(" ZONE-b\n", redis.ClusterOptions{ZoneOf: func(string) string { return "zone-b" }})
		settlesOn(ctx, c, inB)
		Expect(tried(ctx, func(ctx context.Context) error { return c.Incr(ctx, "n").Err() })).To(ConsistOf(master))
		settlesOn(redis.FromMaster(ctx), c, master)
	})

	It("prefers a master in the zone to replicas outside, unless a replica is asked for", func(ctx context.Context) {
		c := zoned("zone-a", redis.ClusterOptions{})
		settlesOn(ctx, c, master)
		settlesOn(redis.FromReplica(ctx), c, inB, inC)
		settlesOn(ctx, zoned("zone-a", redis.ClusterOptions{ReadOnly: true}), inB, inC)
	})

	It("uses any replica if no node is in the zone, and none if the zone is blank", func(ctx context.Context) {
		settlesOn(ctx, zoned("elsewhere", redis.ClusterOptions{}), inB, inC)
		settlesOn(ctx, zoned(" ", redis.ClusterOptions{}), master)
	})

	It("leaves the zone while its replica does not work", func(ctx context.Context) {
		proxies, dial := proxied(own.Addrs()...)
		c := zoned("zone-b", redis.ClusterOptions{Dialer: dial})
		settlesOn(ctx, c, inB)
		proxies[inB].Refuse()
		proxies[inB].CutAll()
		settlesOn(ctx, c, inC)
		Expect(proxies[inB].Accept()).To(Succeed())
		settlesOn(ctx, c, inB)
	})

	DescribeTable("asks nodes whose slot map has no zones",
		func(ctx context.Context, protocol int, rules ...any) {
			slots := []redis.ClusterSlot{{End: 16383}}
			for _, zone := range []string{"a", "b", "c"} {
				server := redistest.Start(GinkgoT(), testkit.Valkey(GinkgoT()), redistest.WithArgs("--availability-zone", zone))
				Expect(direct(server).Do(ctx, append([]any{"acl", "setuser", "default"}, rules...)...).Err()).To(Succeed())
				slots[0].Nodes = append(slots[0].Nodes, redis.ClusterNode{Addr: server.Addr()})
			}
			c := trace(redis.ClusterOptions{
				Addrs: []string{}, Zone: "c", Protocol: protocol,
				ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) { return slots, nil },
			})
			settlesOn(ctx, c, slots[0].Nodes[2].Addr)
		},
		Entry("in RESP3, without INFO", 3, "-info"),
		Entry("in RESP2", 2),
		Entry("in RESP2, without INFO", 2, "-info"),
	)

	It("follows a change of zone, and has RouteRandomly and RouteByLatency choose within it", func(ctx context.Context) {
		proxies, dial := proxied(own.Addrs()...)
		c := zoned("zone-a", redis.ClusterOptions{})
		settlesOn(ctx, c, master)
		setZone(ctx, own.Nodes()[2], "zone-a")
		settlesOn(ctx, c, inC)
		settlesOn(ctx, zoned("zone-a", redis.ClusterOptions{RouteRandomly: true}), master, inC)

		proxies[master].SetLatency(60 * time.Millisecond)
		proxies[inC].SetLatency(5 * time.Millisecond)
		settlesOn(ctx, zoned("zone-a", redis.ClusterOptions{RouteByLatency: true, Dialer: dial}), inC)
	})

	It("follows a failover", func(ctx context.Context) {
		c := zoned("zone-a", redis.ClusterOptions{})
		settlesOn(ctx, c, inC)
		promote(ctx, own.Nodes()[2], own.Nodes()[0])
		settlesOn(ctx, c, master) // which is the zone's replica now
	})
})

func setZone(ctx context.Context, node *redistest.Server, zone string) {
	GinkgoHelper()
	Expect(direct(node).ConfigSet(ctx, "availability-zone", zone).Err()).To(Succeed())
}

var _ = Describe("ZoneOf", func() {
	key := tagOn(2, 3)
	BeforeEach(func(ctx context.Context) { writeThrough(ctx, cluster, key, "v") })

	It("places servers that report no zone, and is asked once for each", func(ctx context.Context) {
		var calls atomic.Int64
		master := masters()[2].Addr()
		c := trace(redis.ClusterOptions{Zone: "a", ClusterStateReloadInterval: time.Millisecond, ZoneOf: func(addr string) string {
			calls.Add(1)
			return map[string]string{master: " A "}[addr]
		}})
		Eventually(c.reader).WithArguments(ctx, key).MustPassRepeatedly(10).Should(Equal(master))
		Eventually(calls.Load).Should(BeEquivalentTo(len(cluster.Nodes())))
		Consistently(calls.Load, "700ms").Should(BeEquivalentTo(len(cluster.Nodes())))
	})

	It("may panic", func(ctx context.Context) {
		logs := NewLog()
		c := trace(redis.ClusterOptions{Zone: "a", Logger: logs.Logger, ZoneOf: func(string) string { panic("no map") }})
		Expect(c.reader(ctx, key)).To(Equal(replicaOf(2).Addr()))
		Eventually(logs.String).Should(And(ContainSubstring("ZoneOf failed"), ContainSubstring("no map")))
	})

	It("may hang", func(ctx context.Context) {
		c := trace(redis.ClusterOptions{Zone: "a", ZoneOf: func(string) string {
			<-ctx.Done()
			return ""
		}})
		Expect(c.reader(ctx, key)).To(Equal(replicaOf(2).Addr()))
	})
})
