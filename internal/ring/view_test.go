package ring

import (
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("placement", func() {
	keys := []string{"k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7", "k8", "k9", "", "user:1000", "{k0}x", "{}k0", "ключ"}

	// People's data is where these say, so they must never change.
	DescribeTable("is a stored format",
		func(names, want string) {
			addrs := map[string]string{}
			for name := range strings.FieldsSeq(names) {
				addrs[name] = name + ":1"
			}
			r := forSpec(alwaysOK)
			r.SetAddrs(addrs)
			var homes []string
			for _, key := range keys {
				s, err := r.ShardOf(key)
				Expect(err).NotTo(HaveOccurred())
				homes = append(homes, strings.TrimSuffix(s.Addr, ":1"))
			}
			Expect(homes).To(Equal(strings.Fields(want)))
		},
		Entry("over two shards", "a b", "a a a b b a b a a a b b a b b"),
		Entry("over three", "a b c", "c c a c b a b c a a c b c b b"),
		Entry("over five", "shard1 shard2 shard3 shard4 shard5",
			"shard5 shard1 shard3 shard1 shard4 shard3 shard5 shard1 shard1 shard2 shard3 shard4 shard5 shard3 shard5"),
	)
})

var _ = Describe("a view", func() {
	var r *Router
	BeforeEach(func() { r = forSpec(alwaysOK) })

	It("displaces the keys of a shard that is out, and no others", func() {
		before := r.view.Load()
		force(r, outOfService, "c")
		v := r.view.Load()
		Expect(v.digest).To(Equal(before.digest))
		Expect(v.era).To(BeNumerically(">", before.era))
		Expect(r.Len()).To(Equal(2))
		for n := range 500 {
			key := strconv.Itoa(n)
			home, _ := before.shardOf(key)
			now, _ := v.shardOf(key)
			Expect(now != home).To(Equal(home.Addr == "c:1"))
			Expect(v.ownerOf(key) == home).To(Equal(home.Addr == "c:1"))
		}
	})

	It("refuses a command whose keys are apart", func() {
		Expect(picked(r, fakemember.One("sunion k0 k3"))).To(Equal("c:1"))
		Expect(picked(r, fakemember.One("sunion k0 k2"))).Error().To(MatchError(ContainSubstring("different shards")))
	})

	It("lets a call try again while all shards are down", func() {
		force(r, outOfService, "a", "b", "c")
		_, err := picked(r, fakemember.One("get k0"))
		Expect(err).To(MatchError(errRingDown))
		Expect(err).NotTo(Satisfy(fault.IsFinal))
		Expect(r.Live()).To(BeEmpty())
	})

	It("fails for good with a bad hash or address, until that is put right", func() {
		r.SetAddrs(map[string]string{"a": "a:1", "b": " "})
		Expect(r.ShardOf("k2")).Error().To(And(Satisfy(fault.IsFinal), MatchError(ContainSubstring(`shard "b"`))))
		r.SetAddrs(abc)
		Expect(r.ShardOf("k2")).To(HaveField("Addr", "a:1"))

		r.cfg.NewHash = func([]string) Hash { return nil }
		r.SetAddrs(abc)
		Expect(r.ShardOf("k2")).Error().To(MatchError(errNilHash))
		r.cfg.NewHash = func([]string) Hash { return NewRendezvous([]string{"z"}) }
		r.SetAddrs(abc)
		Expect(r.ShardOf("k2")).Error().To(MatchError(ContainSubstring(`chose "z"`)))
	})

	It("moves a piece with its keys, unless they have parted", func() {
		pieceOnC := func(line string) command.Job {
			plan, err := r.Plan(ctx, fakemember.One(line))
			Expect(err).NotTo(HaveOccurred())
			return command.One(plan.Jobs[0].First())
		}
		together, parting := pieceOnC("mget k0 k1 k4"), pieceOnC("mget k0 k3 k4")
		Expect(picked(r, together)).To(Equal("c:1"))
		force(r, outOfService, "c")
		Expect(picked(r, together)).To(Equal("a:1"))
		Expect(picked(r, parting)).Error().To(MatchError(errShardChanged))
	})

	It("moves a piece that has failed on a shard which SetAddrs has removed", func() {
		plan, err := r.Plan(ctx, fakemember.One("mset k0 v k4 v"))
		Expect(err).NotTo(HaveOccurred())
		piece := command.One(plan.Jobs[0].First())
		Expect(picked(r, piece)).To(Equal("c:1"))
		piece.First().Tried(new(pool.Remote), 0)
		r.SetAddrs(map[string]string{"a": "a:1", "b": "b:1"})
		Expect(picked(r, piece)).To(Equal("a:1"))
	})
})
