package modules_test

import (
	"context"
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/redistest"
)

const keys = 12

// startWith returns a server that has the command of a module, or skips the spec.
func startWith(command string) *redistest.Server {
	server := redistest.Start(GinkgoT(), testkit.Modules())
	NeedsModule(Connect(redis.Options{Addr: server.Addr()}), command)
	return server
}

var _ = Describe("Time series on real shards", func() {
	all := []string{"kind=load"}
	sumBy := func(label string) *redis.TSMRangeOptions {
		return &redis.TSMRangeOptions{GroupByLabel: label, Reducer: "sum"}
	}
	fill := func(client redis.UniversalClient) {
		var samples [][]any
		for i := range keys {
			Must(client.TSCreateWithArgs(ctx, Key(i), &redis.TSOptions{Labels: map[string]string{"kind": "load", "host": fmt.Sprint(i)}}))
			samples = append(samples, []any{Key(i), 1, 2})
		}
		Expect(client.TSMAdd(redis.Once(ctx), samples).Result()).To(HaveLen(keys))
	}
	expectWhole := func(client redis.UniversalClient) {
		Expect(client.TSQueryIndex(ctx, all).Result()).To(HaveLen(keys))
		Expect(client.TSMGet(ctx, all).Result()).To(HaveLen(keys))
		Expect(client.TSMRevRange(ctx, 0, 9, all).Result()).To(HaveLen(keys))
		Expect(client.TSMRangeWithArgs(ctx, 0, 9, all, sumBy("host")).Result()).To(HaveLen(keys))
	}
	apart := MatchError(ContainSubstring("series on several shards"))

	for _, protocol := range []int{2, 3} {
		It(fmt.Sprintf("are merged on a Ring, in RESP%d", protocol), func() {
			ring := ConnectRing(redis.RingOptions{Protocol: protocol, Addrs: map[string]string{"a": startWith("ts.add").Addr(), "b": startWith("ts.add").Addr()}})
			fill(ring)
			expectWhole(ring)
			Expect(ring.TSMRangeWithArgs(ctx, 0, 9, all, sumBy("kind")).Err()).To(apart)
		})

		It(fmt.Sprintf("are whole on a cluster, whether or not the module knows of it, in RESP%d", protocol), func() {
			startWith("ts.add")
			cluster := ConnectCluster(redis.ClusterOptions{Protocol: protocol, Addrs: redistest.StartCluster(GinkgoT(), 3, 0, testkit.Modules()).Addrs()})
			fill(cluster)
			expectWhole(cluster)
			beTheSum := HaveKeyWithValue("kind=load", ContainElement([]any{[]any{int64(1), 2.0 * keys}}))
			if sum, err := cluster.TSMRangeWithArgs(ctx, 0, 9, all, sumBy("kind")).Result(); err != nil {
				Expect(err).To(apart)
			} else { // from Redis 8.10 on, the server tells the module
				Expect(sum).To(beTheSum)
			}

			Expect(cluster.ForEachMaster(ctx, func(ctx context.Context, node *redis.Client) error {
				return node.Do(ctx, "timeseries.refreshcluster").Err()
			})).To(Succeed())
			expectWhole(cluster)
			Expect(cluster.TSMRangeWithArgs(ctx, 0, 9, all, sumBy("kind")).Result()).To(beTheSum)
		})
	}
})

var _ = Describe("Search on real servers", func() {
	number := &redis.FieldSchema{FieldName: "n", FieldType: redis.SearchFieldTypeNumeric}

	for _, protocol := range []int{2, 3} {
		It(fmt.Sprintf("covers a cluster, and keeps a cursor while the slot of its index moves, in RESP%d", protocol), func() {
			startWith("ft.search")
			servers := redistest.StartCluster(GinkgoT(), 3, 0, testkit.Modules())
			cluster := ConnectCluster(redis.ClusterOptions{Protocol: protocol, Addrs: servers.Addrs()})
			Eventually(func() error { return cluster.FTCreate(ctx, "i", nil, number).Err() }, "20s").Should(Succeed())
			for i := range keys {
				Must(cluster.HSet(ctx, Key(i), "n", i))
			}
			Expect(cluster.FTSearch(ctx, "i", "*").Result()).To(HaveField("Total", keys))
			Expect(cluster.FTInfo(ctx, "i").Result()).To(And(HaveField("NumDocs", keys), HaveField("Attributes", ConsistOf(HaveField("Type", "NUMERIC")))))
			lastPage := &redis.FTSearchOptions{SortBy: []redis.FTSearchSortBy{{FieldName: "n", Asc: true}}, LimitOffset: keys - 1, Limit: keys}
			Expect(cluster.FTSearchWithArgs(ctx, "i", "*", lastPage).Val().Docs).To(ConsistOf(HaveField("ID", Key(keys-1))))
			Expect(cluster.FT_List(ctx).Result()).To(ConsistOf("i"))

			page := Must(cluster.FTAggregateWithArgs(ctx, "i", "*", &redis.FTAggregateOptions{
				LoadAll: true, WithCursor: true, WithCursorOptions: &redis.FTAggregateWithCursor{Count: 2},
			})).Val()
			slot := topology.Slot("i")
			heir := servers.MasterOf((slot + topology.Slots/2) % topology.Slots)
			Expect(servers.MigrateSlot(slot, heir)).To(Succeed())
			Expect(cluster.Get(ctx, "i").Err()).To(Equal(redis.Nil))
			Eventually(func() (*redis.Client, error) { return cluster.MasterForKey(ctx, "i") }).Should(HaveField("Options().Addr", heir.Addr()))
			Expect(cluster.FTCursorRead(ctx, "i", page.CursorID, keys).Result()).To(HaveKeyWithValue("results", HaveLen(keys-2)))
		})

		It(fmt.Sprintf("answers in a transaction under Once, in RESP%d", protocol), func() {
			client := Connect(redis.Options{Addr: startWith("ft.search").Addr(), Protocol: protocol})
			Must(client.FTCreate(ctx, "i", nil, number))
			tx := client.TxPipeline()
			tx.HSet(ctx, "k", "n", 1)
			options := &redis.FTSearchOptions{WithSortKeys: true, WithPayloads: true}
			found := tx.FTSearchWithArgs(ctx, "i", "*", options)
			rows := tx.FTAggregateWithArgs(ctx, "i", "*", &redis.FTAggregateOptions{LoadAll: true})
			info := tx.FTInfo(ctx, "i")
			Expect(tx.Exec(redis.Once(ctx))).Error().NotTo(HaveOccurred())
			Expect(found.Val()).To(Equal(client.FTSearchWithArgs(ctx, "i", "*", options).Val()))
			Expect(rows.Val().Rows).To(ConsistOf(HaveField("Fields", HaveKeyWithValue("n", "1"))))
			Expect(info.Val().NumDocs).To(Equal(1))
		})
	}
})

var _ = It("finds the keys of the modules' commands where the modules do", func() {
	client := Connect(redis.Options{Addr: startWith("bf.add").Addr()})
	for _, s := range loadScenarios() {
		for _, e := range s.resp3 {
			if e.Call == "" || e.Send == nil || e.Error != "" {
				continue
			}
			args := command.Strings(e.Send)
			declared, err := client.CommandGetKeys(ctx, args...).Result()
			if err != nil { // it has none, or the server lacks it
				continue
			}
			var found []string
			for _, pos := range cmdinfo.Lookup(args).AppendKeys(nil, args) {
				found = append(found, e.Send[pos])
			}
			Expect(found).To(ContainElements(declared), e.Call) // some declare only their first
		}
	}
})
