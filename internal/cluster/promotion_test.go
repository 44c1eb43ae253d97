package cluster

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
	"github.com/redwing-go/redis/internal/topology"
)

var _ = Describe("a redirect from low:1", func() {
	// The keys "b" and "a" are in the two ranges of low:1, and "c" is on high:1.
	ranges := []topology.Range{
		span(0, 4000, "low:1", "low:2", "low:3"),
		span(4001, 8191, "high:1", "high:2"),
		span(8192, 16383, "low:1", "low:2", "low:3"),
	}

	// stuck returns a Router that has ranges in force, and can get no newer ones from its nodes.
	stuck := func(cfg Config) *Router {
		r := scripted(cfg, func(string, string) fakemember.Outcome { return fakemember.Refuse("ERR not now") })
		DeferCleanup(r.Close)
		Expect(r.install(answer{ranges: ranges, origin: "low:1"})).To(Succeed())
		return r
	}
	afterHearing := func(cfg Config, j command.Job) *slotMap {
		r := stuck(cfg)
		r.Heard(shardAt(r, "low:1"), j)
		return r.slots.Load()
	}
	mastersOf := func(m *slotMap) (addrs []string) {
		for _, key := range []string{"b", "c", "a"} {
			addrs = append(addrs, picked(m, fakemember.One("incr "+key)))
		}
		return addrs
	}

	DescribeTable("gives all its slots to the node named, before any reload, only if that was its replica",
		func(reply string, want ...string) {
			Expect(mastersOf(afterHearing(Config{}, turnedAway("incr b", reply)))).To(Equal(want))
		},
		Entry(nil, "MOVED 3300 low:3", "low:3", "high:1", "low:3"),
		Entry(nil, "MOVED 3300 :2", "low:2", "high:1", "low:2"),
		Entry(nil, "MOVED 3300 high:1", "low:1", "high:1", "low:1"),
		Entry(nil, "MOVED 3300 high:2", "low:1", "high:1", "low:1"),
		Entry(nil, "MOVED 3300 new:1", "low:1", "high:1", "low:1"),
		Entry(nil, "ASK 3300 low:2", "low:1", "high:1", "low:1"),
	)

	It("counts within a transaction", func() {
		j := fakemember.Tx("incr b")
		fakemember.Refuse("MOVED 3300 low:2").Befall(j.Many[1], "low:1")
		Expect(mastersOf(afterHearing(Config{}, j))).To(Equal([]string{"low:2", "high:1", "low:2"}))
	})

	It("counts within a Watch", func() {
		g := &guard{router: stuck(Config{})}
		Expect(g.Choose(ctx, fakemember.One("watch b"))).To(HaveField("Addr", "low:1"))
		g.After(turnedAway("watch b", "MOVED 3300 low:2"))
		Expect(mastersOf(g.router.slots.Load())).To(Equal([]string{"low:2", "high:1", "low:2"}))
	})

	It("keeps the old master as a replica", func() {
		m := afterHearing(Config{Reads: FromReplica}, turnedAway("incr b", "MOVED 3300 low:2"))
		Expect(addrsOf(m.nodesOf(3300))).To(Equal([]string{"low:2", "low:1", "low:3"}))
		Expect(m.masterOf(3300).IsReader).To(BeFalse())
	})

	It("leaves a map that the user supplies", func() {
		m := afterHearing(standalone(ranges...), turnedAway("incr b", "MOVED 3300 low:2"))
		Expect(mastersOf(m)).To(Equal([]string{"low:1", "high:1", "low:1"}))
	})
})
