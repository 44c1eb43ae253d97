package modules_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

// A script has a node's replies, by the name of the command or by its first two words.
type script map[string]string

func (s script) start() *fakeserver.Server {
	return fakeserver.Start(GinkgoT(), func(conn *fakeserver.Conn, args []string) bool {
		reply, ok := s[strings.ToLower(strings.Join(args[:min(2, len(args))], " "))]
		if !ok {
			reply, ok = s[args[0]]
		}
		if !ok && args[0] == "cluster" {
			conn.Write("+cluster_state:ok\r\n")
			return true
		}
		conn.Write(wire(reply))
		return ok
	})
}

// halves returns the slots of two masters. With {b} in its name, a key or an index is on the first.
func halves(first, second *fakeserver.Server) []redis.ClusterSlot {
	return []redis.ClusterSlot{
		{Start: 0, End: 8191, Nodes: []redis.ClusterNode{{Addr: first.Addr()}}},
		{Start: 8192, End: 16383, Nodes: []redis.ClusterNode{{Addr: second.Addr()}}},
	}
}

func clusterOf(slots func() []redis.ClusterSlot) *redis.ClusterClient {
	return ConnectCluster(redis.ClusterOptions{
		ReadOnly:     true,
		PoolSize:     1,
		ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) { return slots(), nil },
	})
}

var topologies = map[string]func(a, b script) redis.UniversalClient{
	"Ring": func(a, b script) redis.UniversalClient {
		return ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": a.start().Addr(), "b": b.start().Addr()}})
	},
	"cluster": func(a, b script) redis.UniversalClient {
		slots := halves(a.start(), b.start())
		return clusterOf(func() []redis.ClusterSlot { return slots })
	},
}

// series returns a reply to TS.MRANGE in RESP3 or RESP2, in which each series has one sample.
func series(protocol int, names ...string) string {
	head, layout := "%", "+%s|*3|%%0|%%1|+aggregators|*0|*1|*2|:1|,2|"
	if protocol == 2 {
		head = "*"
		layout = "*3|+%s|*0|*1|*2|:1|+2|"
	}
	reply := fmt.Sprintf("%s%d|", head, len(names))
	for _, name := range names {
		reply += fmt.Sprintf(layout, name)
	}
	return reply
}

var _ = Describe("On scripted nodes", func() {
	filters := []string{"a=b"}
	grouped := &redis.TSMRangeOptions{GroupByLabel: "g", Reducer: "sum"}
	haveKeys := func(keys ...string) OmegaMatcher {
		return WithTransform(func(m map[string][]any) []string { return slices.Collect(maps.Keys(m)) }, ConsistOf(keys))
	}

	for name, connect := range topologies {
		Context("a "+name, func() {
			for _, protocol := range []int{2, 3} {
				It(fmt.Sprintf("merges series, each once, from RESP%d", protocol), func() {
					client := connect(script{"ts.mrange": series(protocol, "x", "both")}, script{"ts.mrange": series(protocol, "both", "y")})
					merged := Must(client.TSMRange(ctx, 0, 9, filters)).Val()
					Expect(merged).To(haveKeys("x", "y", "both"))
					Expect(merged["y"][2]).To(Equal([]any{[]any{int64(1), 2.0}}))
				})
			}

			It("merges lists of keys, labels and indexes", func() {
				lists := func(reply string) script {
					return script{"ts.queryindex": reply, "ts.querylabels": reply, "ft._list": reply}
				}
				client := connect(lists("~2|+a|+b|"), lists("*2|+b|+c|"))
				Expect(client.TSQueryIndex(ctx, filters).Result()).To(ConsistOf("a", "b", "c"))
				Expect(client.TSQueryLabels(ctx, nil).Result()).To(ConsistOf("a", "b", "c"))
				Expect(client.FT_List(ctx).Result()).To(ConsistOf("a", "b", "c"))
			})

			It("fails if one node does", func() {
				client := connect(script{"ts.mget": "%0|"}, script{})
				Expect(client.TSMGet(ctx, filters).Err()).To(MatchError(ContainSubstring("unknown command")))
			})

			It("merges groups that are each on one node, and refuses one that is on several", func() {
				first := script{"ts.mrange": series(3, "g=1"), "ts.queryindex": "*1|+x|"}
				apart := connect(first, script{"ts.mrange": series(3, "g=2"), "ts.queryindex": "*1|+y|"})
				Expect(apart.TSMRangeWithArgs(ctx, 0, 9, filters, grouped).Result()).To(haveKeys("g=1", "g=2"))
				split := connect(first, script{"ts.mrange": series(3, "g=1"), "ts.queryindex": "*1|+y|"})
				Expect(split.TSMRangeWithArgs(ctx, 0, 9, filters, grouped).Err()).To(MatchError(ContainSubstring("series on several shards")))
				copied := connect(script{"ts.mrange": series(3, "g=1"), "ts.queryindex": "*2|+x|+y|"}, script{"ts.mrange": series(3, "g=2"), "ts.queryindex": "*2|+x|+z|"})
				Expect(copied.TSMRangeWithArgs(ctx, 0, 9, filters, grouped).Err()).To(MatchError(ContainSubstring("series on several shards")))
			})

			It("searches standalone servers only where a hash tag keeps the index on one", func() {
				standalone := script{
					"cluster info": "-ERR This instance has cluster support disabled|", "ft.create": "+OK|", "ft.search": "*1|:0|",
					"ft.aliasadd": "+OK|", "watch": "+OK|", "unwatch": "+OK|",
				}
				client := connect(standalone, standalone)
				refusal := MatchError(ContainSubstring("would miss the keys on other shards"))
				create := func(index string, prefixes ...any) error {
					return client.FTCreate(ctx, index, &redis.FTCreateOptions{Prefix: prefixes}, &redis.FieldSchema{FieldName: "prefix", FieldType: redis.SearchFieldTypeTag}).Err()
				}
				Expect(create("{b}i", "{b}:", "x{b}")).To(Succeed())
				Must(client.FTSearch(ctx, "{b}i", "*"))

				Expect(create("{b}i")).To(refusal)
				Expect(create("{b}i", "{b}:", "{c}:")).To(refusal)
				Expect(create("{b}i", "b")).To(refusal)
				Expect(create("b", "{b}:")).To(refusal)
				Expect(client.Do(ctx, "FT.CREATE", "{b}i", "PREFIX", 1, "{b}", "PREFIX", 1, "c", "SCHEMA").Err()).To(refusal)
				Must(client.FTAliasAdd(ctx, "{b}i", "{b}alias"))
				Expect(client.FTAliasAdd(ctx, "{b}i", "alias").Err()).To(refusal)
				Expect(client.FTAliasUpdate(ctx, "{b}i", "{c}alias").Err()).To(refusal)
				Expect(client.FTSearch(ctx, "i", "*").Err()).To(refusal)
				Expect(client.Do(ctx, "FT.PROFILE", "i", "SEARCH", "QUERY", "*").Err()).To(refusal)
				Expect(ExecErr(client.TxPipelined(ctx, func(tx redis.Pipeliner) error { return tx.FTInfo(ctx, "i").Err() }))).To(refusal)
				Expect(client.Watch(ctx, func(tx *redis.Tx) error { return tx.FTSearch(ctx, "i", "*").Err() }, "k")).To(refusal)
				Expect(client.Watch(ctx, func(tx *redis.Tx) error { return tx.TSMGet(ctx, filters).Err() }, "k")).
					To(MatchError(ContainSubstring("is for every master")))

				var outcomes []error
				for i := range 8 { // keys on both nodes
					outcomes = append(outcomes, client.Watch(ctx, func(tx *redis.Tx) error { return tx.FTSearch(ctx, "{"+Key(0)+"}i", "*").Err() }, Key(i)))
				}
				Expect(outcomes[0]).To(Succeed())
				Expect(outcomes).To(ContainElement(MatchError(ContainSubstring("not with the keys of Watch"))))
			})
		})
	}

	It("a cluster takes the groups of a node that sees all series, and a Ring only if they are its own", func() {
		first := script{"ts.mrange": series(3, "g=1"), "ts.queryindex": "*1|+x|"}
		second := script{"ts.mrange": series(3, "g=1", "g=2"), "ts.queryindex": "*2|+x|+{x}2|"}
		Expect(topologies["cluster"](first, second).TSMRangeWithArgs(ctx, 0, 9, filters, grouped).Result()).To(haveKeys("g=1", "g=2"))
		Expect([]error{ // x belongs to one of the two
			topologies["Ring"](first, second).TSMRangeWithArgs(ctx, 0, 9, filters, grouped).Err(),
			topologies["Ring"](second, first).TSMRangeWithArgs(ctx, 0, 9, filters, grouped).Err(),
		}).To(ConsistOf(BeNil(), MatchError(ContainSubstring("series on several shards"))))
	})

	It("a Ring takes a series from its own shard, and not a stale copy", func() {
		withValue := func(value string) script {
			return script{"ts.mget": "%1|+k|*2|%0|*2|:1|," + value + "|", "ts.get": "*2|:1|," + value + "|"}
		}
		for _, ring := range []redis.UniversalClient{topologies["Ring"](withValue("1"), withValue("2")), topologies["Ring"](withValue("2"), withValue("1"))} {
			own := Must(ring.TSGet(ctx, "k")).Val().Value
			Expect(ring.TSMGet(ctx, filters).Val()["k"][1]).To(Equal([]any{int64(1), own}))
		}
	})

	It("a Ring of one shard searches any index", func() {
		ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": script{"ft.search": "*1|:0|"}.start().Addr()}})
		Must(ring.FTSearch(ctx, "i", "*"))
	})

	It("a cluster splits TS.MADD, and keeps the order of the results", func() {
		client := topologies["cluster"](script{"ts.madd": "*2|:1|-ERR TSDB: refused|"}, script{"ts.madd": "*1|:2|"})
		added, err := client.TSMAdd(ctx, [][]any{{"{b}1", 1, 0}, {"{a}", 2, 0}, {"{b}1", 3, 0}}).Result()
		Expect(err).To(MatchError("ERR TSDB: refused"))
		Expect(added).To(Equal([]int64{1, 2, 0}))
	})

	modules := func(version string) string {
		return fakeserver.Bulk("# Modules\r\nmodule:name=search,ver=" + version + ",api=1\r\n")
	}
	DescribeTable("a cluster searches unless its nodes say that they search alone", func(node script, isWhole bool) {
		node["ft.search"] = "*1|:0|"
		err := topologies["cluster"](node, node).FTSearch(ctx, "i", "*").Err()
		Expect(err == nil).To(Equal(isWhole), "%v", err)
	},
		Entry("Redis 8", script{"info": modules("80002"), "ft.config": "%0|"}, true),
		Entry("RediSearch 2 with its coordinator", script{"info": modules("21020"), "ft.config": "%1|+PARTITIONS|+AUTO|"}, true),
		Entry("RediSearch 2 without", script{"info": modules("21020"), "ft.config": "%0|"}, false),
		Entry("Valkey with its coordinator", script{"config": "%1|+search.use-coordinator|+yes|"}, true),
		Entry("Valkey without", script{"config": "%1|+search.use-coordinator|+no|"}, false),
		Entry("nodes that will not say", script{"info": "-NOPERM no|"}, true),
		Entry("nodes from ClusterSlots that may be standalone", script{"cluster info": "-NOPERM no|"}, false),
	)

	It("a cluster does not take a passing error for an answer", func() {
		busy := script{"info": "-BUSY Redis is busy running a script.|", "ft.search": "*1|:0|"}
		Expect(topologies["cluster"](busy, busy).FTSearch(ctx, "i", "*").Err()).To(MatchError(HavePrefix("BUSY")))
	})

	It("a cluster searches within Watches that have all its connections, but opens no cursor of another slot's index", func() {
		node := script{"ft.search": "*1|:0|", "watch": "+OK|", "unwatch": "+OK|"}
		client := topologies["cluster"](node, node)
		var watching sync.WaitGroup
		watching.Add(2)
		Together(2, func(i int) {
			Expect(client.Watch(ctx, func(tx *redis.Tx) error {
				watching.Done()
				watching.Wait()
				Must(tx.FTSearch(ctx, "i", "*"))
				return tx.FTAggregateWithArgs(ctx, "i", "*", &redis.FTAggregateOptions{WithCursor: true}).Err()
			}, []string{"{a}", "{b}"}[i])).To(MatchError(ContainSubstring("not with the keys of Watch")))
		})
	})

	It("a cluster puts no question of its own into an open MULTI, and asks once that has ended", func() {
		node := script{"watch": "+OK|", "unwatch": "+OK|", "multi": "+OK|", "discard": "+OK|", "ft.search": "*1|:0|"}
		Expect(topologies["cluster"](node, node).Watch(ctx, func(tx *redis.Tx) error {
			Expect(tx.Process(ctx, redis.NewStatusCmd(ctx, "multi"))).To(Succeed())
			Expect(tx.FTSearch(ctx, "i", "*").Err()).To(MatchError(ContainSubstring("cannot after MULTI")))
			Expect(tx.Process(ctx, redis.NewStatusCmd(ctx, "discard"))).To(Succeed())
			return tx.FTSearch(ctx, "i", "*").Err()
		}, "k")).To(Succeed())
	})

	It("a cluster tells of a sample that was refused, when the others are not replicated", func() {
		unreplicated := func(reply string) script {
			return script{"ts.madd": reply, "wait": ":0|", "set": "+OK|", "del": ":1|"}
		}
		client := topologies["cluster"](unreplicated("*1|-ERR TSDB: refused|"), unreplicated("*1|:2|"))
		added, err := client.TSMAdd(redis.WithReplicas(ctx, 1, time.Millisecond), [][]any{{"{b}", 1, 0}, {"{a}", 2, 0}}).Result()
		Expect(err).To(And(MatchError(redis.ErrNotReplicated), MatchError(ContainSubstring("TSDB: refused"))))
		Expect(added).To(Equal([]int64{0, 2}))
	})

	Describe("a cluster's cursor", func() {
		node := script{
			"ft.aggregate": "*2|*1|:0|:7|", "ft.cursor read": "*2|*1|:0|:7|", "ft.cursor del": "+OK|", "ft.search": "*1|:0|",
			"ft.hybrid": "%2|+SEARCH|:8|+VSIM|:9|", "readonly": "+OK|",
		}
		withCursor := &redis.FTAggregateOptions{WithCursor: true}

		It("is read on the node that made it, after the slot of its index has moved", func() {
			maker, heir := node.start(), node.start()
			var slots atomic.Value
			slots.Store(halves(maker, heir))
			client := clusterOf(func() []redis.ClusterSlot { return slots.Load().([]redis.ClusterSlot) })
			Expect(client.FTAggregateWithArgs(ctx, "{b}", "*", withCursor).Result()).To(HaveField("CursorID", 7))
			Must(client.FTHybridWithArgs(ctx, "{b}", &redis.FTHybridOptions{WithCursor: true}))

			slots.Store(halves(heir, maker))
			client.ReloadState(ctx)
			Eventually(func() int {
				Must(client.FTSearch(ctx, "{b}", "*"))
				return heir.Count("ft.search")
			}).ShouldNot(BeZero())
			Must(client.FTCursorRead(ctx, "{b}", 7, 0))
			Must(client.FTCursorRead(ctx, "{b}", 9, 0))
			Must(client.FTCursorDel(ctx, "{b}", 7))
			Expect(maker.Count("ft.cursor")).To(Equal(3))
		})

		It("is opened on the master, while other queries go to a replica", func() {
			master, replica := node.start(), node.start()
			client := clusterOf(func() []redis.ClusterSlot {
				return []redis.ClusterSlot{{End: 16383, Nodes: []redis.ClusterNode{{Addr: master.Addr()}, {Addr: replica.Addr()}}}}
			})
			Must(client.FTSearch(ctx, "i", "*"))
			Must(client.FTAggregateWithArgs(ctx, "i", "*", nil))
			Must(client.FTAggregateWithArgs(ctx, "i", "*", withCursor))
			Must(client.FTCursorRead(ctx, "i", 7, 0))
			Must(client.FTCursorRead(ctx, "i", 12345, 0))
			Expect([]int{replica.Count("ft.search"), replica.Count("ft.aggregate"), replica.Count("ft.cursor")}).To(Equal([]int{1, 1, 0}))
		})
	})
})
