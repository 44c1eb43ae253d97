package search_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
	"github.com/redwing-go/redis/search"
)

var (
	berlin = search.Point{Longitude: 13.4, Latitude: 52.52}
	paris  = search.Point{Longitude: 2.35, Latitude: 48.85}
	noon   = time.Date(2026, 1, 1, 12, 0, 0, 1000, time.UTC)

	catalogue = map[string]product{
		"runner": {
			audit: audit{noon}, Title: "Red running shoes", Body: pointerTo("light, for the road"), Brand: "Acme & Co.", Labels: []string{"sale", "a,b"},
			InStock: true, Price: 59.123456789012345, Serial: math.MaxUint64, Shop: &berlin, Look: []float32{1, 0},
			Sizes: redis.JSON[map[string]int]{V: map[string]int{"42": 3}}, Note: pointerTo(0),
		},
		"loafer": {audit: audit{noon.Add(time.Hour)}, Title: "Blue shoes", Brand: "Zed", Labels: []string{"Sale"}, Price: 120, Shop: &paris, Look: []float32{0, 1}},
		"hat":    {Title: "The red hat", Brand: "acme & co.", InStock: true, Price: 15, Look: []float32{0.75, 0.25}},
	}
)

func newServer() *redistest.Server { return redistest.Start(GinkgoT(), testkit.Modules()) }

var liveClients = map[string]func(protocol int) redis.UniversalClient{
	"server": func(protocol int) redis.UniversalClient {
		return Connect(redis.Options{Addr: newServer().Addr(), Protocol: protocol})
	},
	"Ring": func(protocol int) redis.UniversalClient {
		return ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": newServer().Addr(), "b": newServer().Addr()}, Protocol: protocol})
	},
	"cluster": func(protocol int) redis.UniversalClient {
		cluster := ConnectCluster(redis.ClusterOptions{Addrs: redistest.StartCluster(GinkgoT(), 3, 0, testkit.Modules()).Addrs(), Protocol: protocol})
		for _, index := range []string{"a", "b", "c"} { // one on each master, which has to learn of the others
			Eventually(func() error { return cluster.FTInfo(ctx, index).Err() }, "20s").ShouldNot(MatchError(ContainSubstring("CLUSTER")))
		}
		return cluster
	},
}

var _ = Describe("On a real", func() {
	for topology, connect := range liveClients {
		for _, protocol := range []int{2, 3} {
			Describe(fmt.Sprintf("%s, in RESP%d, an index", topology, protocol), Ordered, ContinueOnFailure, func() {
				var rdb redis.UniversalClient
				BeforeAll(func() {
					NeedsModule(Connect(redis.Options{Addr: newServer().Addr()}), "ft.search")
					rdb = connect(protocol)
				})
				name := "products"
				if topology == "Ring" {
					name = "{products}"
				}
				describeIndex(name, &rdb)
			})
		}
	}
})

var _ = It("needs only the rights that doc/acl.md lists", func() {
	page, err := os.ReadFile("../doc/acl.md")
	Expect(err).NotTo(HaveOccurred())
	rules := regexp.MustCompile("Package `search` needs `(.*?)`").FindSubmatch(page)
	server := newServer()
	admin := Connect(redis.Options{Addr: server.Addr()})
	NeedsModule(admin, "ft.search")
	Must(admin.ACLSetUser(ctx, "app", strings.Fields("on nopass -@all ~products:* "+string(rules[1]))...))

	index, err := search.NewIndex[product](ctx, Connect(redis.Options{Addr: server.Addr(), Username: "app"}), "products")
	Expect(err).NotTo(HaveOccurred())
	for i := range 1001 { // more than the first page of a cursor
		Expect(index.Put(ctx, Key(i), catalogue["hat"])).To(Succeed())
	}
	Expect(index.Get(ctx, Key(0))).To(Equal(catalogue["hat"]))
	Expect(ids(index.Search(ctx, search.Match("hat"), search.Limit(1)))).To(HaveLen(1))
	Expect(collect(index.Aggregate(ctx, search.Filter{}))).To(HaveLen(1001))
	Expect(index.Delete(ctx, Key(0))).To(Succeed())
})

func describeIndex(name string, client *redis.UniversalClient) {
	var rdb redis.UniversalClient
	var index *search.Index[product]
	BeforeEach(func() {
		rdb = *client
		Must(rdb.FlushAll(ctx))
		var err error
		index, err = search.NewIndex[product](ctx, rdb, name)
		Expect(err).NotTo(HaveOccurred())
		for id, doc := range catalogue {
			Expect(index.Put(ctx, id, doc)).To(Succeed())
		}
	})
	fill := func(n int) {
		for i := range n {
			Expect(index.Put(ctx, Key(i), product{Title: "filler", Serial: uint64(i)})).To(Succeed())
		}
	}

	It("gives documents back as they were put", func() {
		for id, doc := range catalogue {
			Expect(index.Get(ctx, id)).To(Equal(doc))
		}
		for _, order := range []string{"price", "serial", "brand", "title"} {
			hits, err := collect(index.Search(ctx, search.Filter{}, search.SortBy(order)))
			Expect(hits, err).To(HaveLen(3))
			for _, hit := range hits {
				Expect(hit.Doc).To(Equal(catalogue[hit.ID]), order)
			}
		}
	})

	It("replaces and deletes them", func() {
		Expect(index.Put(ctx, "runner", product{Title: "Sandals"})).To(Succeed())
		Expect(index.Get(ctx, "runner")).To(Equal(product{Title: "Sandals"}))
		Expect(index.Count(ctx, search.Tag("labels", "sale"))).To(BeZero())
		Expect(index.Delete(ctx, "runner", "hat", "none")).To(Succeed())
		Expect(index.Get(ctx, "hat")).Error().To(Equal(redis.Nil))
		Expect(index.Count(ctx, search.Filter{})).To(Equal(1))
	})

	It("selects by each kind of filter", func() {
		all := search.Filter{}
		none := search.Or()
		red := search.Match("red")
		for i, c := range []struct {
			filter search.Filter
			want   string
		}{
			{search.Match("RED shoe"), "runner"}, {search.Match("run", "title"), "runner"}, {search.Match("the", "title"), "hat"},
			{search.Match("the", "title", "body"), "runner hat"}, {search.Match("red|blue"), ""}, {search.Match("-red"), "runner hat"},
			{search.Match("sho*"), ""}, {search.Match("*"), ""},
			{search.Tag("brand", " ACME & co."), "runner hat"}, {search.Tag("brand", brand("Zed"), "x"), "loafer"}, {search.Tag[string]("brand"), ""},
			{search.Tag("labels", "Sale"), "loafer"}, {search.Tag("labels", "a,b"), "runner"}, {search.Tag("labels", "a", ""), ""},
			{search.Tag("InStock", false), "loafer"},
			{search.Between("price", 15, 60), "runner hat"}, {search.Above("price", 15), "runner loafer"}, {search.AtMost("price", 15.0), "hat"},
			{search.Below("price", math.Inf(1)), "runner loafer hat"}, {search.Between("price", -1e21, 1e-7), ""},
			{search.AtLeast("added", noon), "runner loafer"}, {search.Above("added", noon), "loafer"},
			{search.Within("shop", berlin, 1000), "runner"}, {search.Within("shop", search.Point{Longitude: -0.1, Latitude: 51.5}, 400_000), "loafer"},
			{search.And(red, search.Not(search.Match("red hat"))), "runner"}, {search.Or(search.And(red, search.Below("price", 20)), search.Tag("brand", "zed")), "hat loafer"},
			{search.Not(search.Or(red, none)), "loafer"}, {search.Not(search.Not(red)), "runner hat"}, {search.Not(search.Within("shop", paris, 1)), "runner hat"},
			{search.And(all, red), "runner hat"}, {search.And(red, none), ""}, {search.Or(red, all), "runner loafer hat"}, {search.Not(all), ""},
			{search.Not(none), "runner loafer hat"},
		} {
			Expect(ids(index.Search(ctx, c.filter))).To(ConsistOf(strings.Fields(c.want)), "case %d", i)
			Expect(ids(index.Nearest(ctx, "look", []float32{1, 1}, 5, c.filter))).To(ConsistOf(strings.Fields(c.want)), "case %d", i)
			Expect(index.Count(ctx, c.filter)).To(Equal(len(strings.Fields(c.want))), "case %d", i)
		}
	})

	It("finds a text and a tag by themselves, whatever their punctuation", func() {
		random := rand.New(rand.NewPCG(17, 1))
		parts := append(strings.Split(" \t\n!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", ""), "ab", "É", "7", "inf", "$p0", "=>", "日本", "’", "🍕", "\xff", "\r")
		for range 150 {
			words := "w"
			for range 1 + random.IntN(6) {
				words += parts[random.IntN(len(parts))]
			}
			Expect(index.Put(ctx, "odd", product{Title: words, Labels: []string{words}})).To(Succeed())
			Expect(ids(index.Search(ctx, search.Tag("labels", words)))).To(ConsistOf("odd"), "%q", words)
			Expect(ids(index.Search(ctx, search.Match(words, "title")))).To(ConsistOf("odd"), "%q", words)
			Expect(ids(index.Search(ctx, search.Match("x"+words)))).To(BeEmpty(), "%q", words)
		}
	})

	It("finds a word beside any space or punctuation, in the text and in the query", func() {
		for _, between := range []string{"\n", "\r\n", "\u00a0", "—", "…", "” “", "’", "、", `\`, `\-`, `\ `, `\\`, "🍕", "\x01"} {
			Expect(index.Put(ctx, "odd", product{Title: "big alpha" + between + "omega"})).To(Succeed())
			for _, words := range []string{"alpha", "omegas", "omega big", "“big”\nalpha"} {
				Expect(ids(index.Search(ctx, search.Match(words, "title")))).To(ConsistOf("odd"), "%q in %q", words, between)
				Expect(ids(index.Search(ctx, search.Match(words)))).To(ConsistOf("odd"), "%q in %q", words, between)
			}
			Expect(ids(index.Search(ctx, search.Match("omega", "body")))).To(BeEmpty())
		}
		Must(rdb.HSet(ctx, name+":plain", "title", "l’eau 20°C"))
		Expect(ids(index.Search(ctx, search.Match("20°C — l’eau", "title")))).To(ConsistOf("plain"))
	})

	It("ranks, sorts and pages", func() {
		Expect(collect(index.Search(ctx, search.Match("the")))).To(HaveEach(HaveField("Score", BeNumerically(">", 0))))
		Expect(ids(index.Search(ctx, search.Filter{}, search.SortByDescending("price"), search.Offset(1), search.Limit(1)))).To(Equal([]string{"runner"}))
		Expect(ids(index.Search(ctx, search.Filter{}, search.Limit(0)))).To(BeEmpty())
		fill(450)
		found, err := ids(index.Search(ctx, search.Match("filler"), search.SortBy("serial"), search.Offset(5)))
		Expect(found, err).To(HaveLen(445))
		for i, id := range found {
			Expect(id).To(Equal(Key(5 + i)))
		}
		unsorted, err := ids(index.Search(ctx, search.Match("filler")))
		Expect(unsorted, err).To(ContainElements(found))
	})

	It("finds the nearest first", func() {
		Expect(collect(index.Nearest(ctx, "look", []float32{1, 0}, 2, search.Filter{}))).To(Equal([]search.Hit[product]{
			{ID: "runner", Doc: catalogue["runner"]}, {ID: "hat", Doc: catalogue["hat"], Distance: 0.125},
		}))
	})

	It("aggregates all rows, and frees the cursor of a loop that is left", func() {
		fill(1100)
		sorted := redis.FTAggregateStep{SortBy: &redis.FTAggregateSortByStep{Fields: []redis.FTAggregateSortBy{{FieldName: "@serial", Desc: true}}}}
		rows, err := collect(index.Aggregate(ctx, search.Match("filler"), sorted))
		Expect(rows, err).To(HaveLen(1100))
		Expect(rows[0].Fields).To(HaveKeyWithValue("serial", "1099"))

		openCursors := func() int { return Must(rdb.FTInfo(ctx, name)).Val().CursorStats.IndexTotal }
		leaving, cancel := Cancellable()
		for _, err := range index.Aggregate(leaving, search.Filter{}, sorted) {
			Expect(err).NotTo(HaveOccurred())
			cancel()
			break
		}
		Eventually(openCursors).Should(BeZero())
	})

	It("aggregates values as they are stored, and sorts more groups than there are documents", func() {
		Expect(collect(index.Aggregate(ctx, search.Filter{}, groupBy("@brand"), where("@brand != ''"), sortBy("@brand"), limit(0, 2)))).To(HaveExactElements(
			HaveField("Fields", HaveKeyWithValue("brand", "Acme & Co.")), HaveField("Fields", HaveKeyWithValue("brand", "Zed"))))

		for i := range 3 {
			labels := make([]string, 500)
			for j := range labels {
				labels[j] = Key(500*i + j)
			}
			Expect(index.Put(ctx, Key(i), product{Title: "filler", Labels: labels})).To(Succeed())
		}
		load := redis.FTAggregateStep{Load: &redis.FTAggregateLoad{Field: "@labels"}}
		split := redis.FTAggregateStep{Apply: &redis.FTAggregateApply{Field: "split(@labels, '\x1f')", As: "label"}}
		Expect(collect(index.Aggregate(ctx, search.Match("filler"), load, split, groupBy("@label"), sortBy("@label")))).To(HaveLen(1500))
		Expect(collect(index.Aggregate(ctx, search.Match("nothing"), sortBy("@price")))).To(BeEmpty())
	})

	It("has fields that are named like the options of others", func() {
		type parcel struct {
			Title     string `search:"text"`
			Weight    int    `search:"numeric"`
			Kind      string `search:"tag"`
			Separator string `search:"text"`
		}
		parcels, err := search.NewIndex[parcel](ctx, rdb, name+"5")
		Expect(err).NotTo(HaveOccurred())
		Expect(parcels.Put(ctx, "a", parcel{Weight: 2})).To(Succeed())
		Expect(ids(parcels.Search(ctx, search.Above("Weight", 1)))).To(ConsistOf("a"))
	})

	It("is opened by many at once, and covers the documents that there are", func() {
		fill(300)
		var opening sync.WaitGroup
		for range 4 {
			opening.Go(func() {
				defer GinkgoRecover()
				second, err := search.NewIndex[product](ctx, rdb, name+"2", search.WithPrefix(name+":"))
				Expect(err).NotTo(HaveOccurred())
				Expect(second.Count(ctx, search.Filter{})).To(Equal(303))
			})
		}
		opening.Wait()
	})

	It("reports a schema that differs", func() {
		type other struct {
			Title string    `redis:"title" search:"text"`
			Look  []float32 `redis:"look" search:"vector,dim=3"`
		}
		Expect(search.NewIndex[other](ctx, rdb, name)).Error().To(And(
			MatchError(search.ErrSchemaDiffers),
			MatchError(ContainSubstring("the server lacks the field look VECTOR HNSW FLOAT32 dim=3 metric=COSINE")),
			MatchError(ContainSubstring("the server has the field title TEXT weight=2"))))
		Expect(search.NewIndex[other](ctx, rdb, name+"3", search.WithPrefix(name+"3:"))).NotTo(BeNil())
		Expect(search.NewIndex[other](ctx, rdb, name+"3", search.WithPrefix(name+"4:"))).Error().To(MatchError(search.ErrSchemaDiffers))
	})
}
