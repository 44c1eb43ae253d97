package cluster

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
	"github.com/redwing-go/redis/internal/topology"
)

// picked returns the address that p has for j.
func picked(p attempt.Picker, j command.Job) string {
	GinkgoHelper()
	s, err := p.Pick(j)
	Expect(err).NotTo(HaveOccurred())
	return s.(*shard.Shard).Addr
}

// turnedAway returns a command to which low:1 has given an error reply.
func turnedAway(line, reply string) command.Job {
	j := fakemember.One(line)
	fakemember.Refuse(reply).Befall(j.First(), "low:1")
	return j
}

var _ = Describe("routing", func() {
	// reached returns the nodes that many tries lead to.
	reached := func(r *Router, j command.Job) []string {
		seen := map[string]bool{}
		for range 100 {
			seen[picked(r.slots.Load(), j)] = true
		}
		return slices.Sorted(maps.Keys(seen))
	}

	DescribeTable("goes by slot and by the read policy",
		func(reads ReadPolicy, j command.Job, want ...string) {
			Expect(reached(loaded(Config{Reads: reads}, halves...), j)).To(Equal(want))
		},
		Entry("a key", FromMaster, fakemember.One("get a"), "high:1"),
		Entry("a hash tag", FromMaster, fakemember.One("get a{b}"), "low:1"),
		Entry("a script's key", FromMaster, fakemember.One("eval a 1 b"), "low:1"),
		Entry("a slot's number", FromMaster, fakemember.One("cluster countkeysinslot 8192"), "high:1"),
		Entry("no key", FromMaster, fakemember.One("time"), "high:1", "low:1"),
		Entry("a transaction's key before its channel", FromMaster, fakemember.Tx("publish a x", "incr b"), "low:1"),
		Entry("a read from a replica", FromReplica, fakemember.One("get b"), "low:2"),
		Entry("a read from any", FromAny, fakemember.One("get b"), "low:1", "low:2"),
		Entry("a read from the nearest, before any is measured", FromNearest, fakemember.One("get b"), "low:1"),
		Entry("a write", FromReplica, fakemember.One("incr b"), "low:1"),
		Entry("a transaction that only reads", FromReplica, fakemember.Tx("get b"), "low:1"),
	)

	It("reads from the master while its replica fails", func() {
		r := loaded(Config{Reads: FromReplica}, halves...)
		shardAt(r, "low:2").SetFailing(true)
		Expect(reached(r, fakemember.One("get b"))).To(Equal([]string{"low:1"}))
	})

	bubble.It("reads from the nearest node that works", func() {
		ranges := []topology.Range{span(0, 16383, "low:1", "low:2", "low:3")}
		delays := map[string]time.Duration{"low:1": 30, "low:2": 10, "low:3": 20}
		r := scripted(Config{Reads: FromNearest}, func(addr, line string) fakemember.Outcome {
			bubble.Sleep(delays[addr])
			return serving(ranges)(addr, line)
		})
		defer r.Close()
		r.Refresh()
		bubble.Pass(time.Second)
		Expect(reached(r, fakemember.One("get b"))).To(Equal([]string{"low:2"}))
		shardAt(r, "low:2").SetFailing(true)
		Expect(reached(r, fakemember.One("get b"))).To(Equal([]string{"low:3"}))
	})

	It("asks any master about a slot that has none", func() {
		Expect(reached(loaded(Config{}, halves[0]), fakemember.One("get a"))).To(Equal([]string{"low:1"}))
	})

	It("refuses what standalone servers would get wrong", func() {
		Expect(loaded(standalone(halves[0])).slots.Load().Pick(fakemember.One("get a"))).Error().To(MatchError(ContainSubstring("no node for slot 15495")))
		Expect(loaded(standalone(halves...)).slots.Load().Pick(fakemember.One("sunion a b"))).Error().To(MatchError(ContainSubstring("different shards")))
	})

	DescribeTable("takes an error reply",
		func(reply, addr string, asking, waits bool) {
			j := turnedAway("get b", reply)
			j.First().SetAsking(!asking)
			Expect(picked(loaded(Config{}, halves...).slots.Load(), j)).To(Equal(addr))
			Expect(j.First().IsAsking()).To(Equal(asking))
			Expect(awaitsReload(j.First().State)).To(Equal(waits))
		},
		Entry(nil, "MOVED 3300 high:1", "high:1", false, false),
		Entry(nil, "MOVED 3300 new:1", "new:1", false, false),
		Entry(nil, "MOVED 3300 :7", "low:7", false, false),
		Entry(nil, "MOVED 3300 ?:7", "low:1", false, true),
		Entry(nil, "ASK 3300 high:1", "high:1", true, false),
		Entry(nil, "ASK 3300 ?:7", "low:7", true, false),
		Entry(nil, "CLUSTERDOWN The cluster is down", "low:1", false, true),
		Entry(nil, string(fault.Migrating), "low:1", false, false),
	)

	It("redirects a whole transaction, with ASKING before its MULTI", func() {
		j := fakemember.Tx("incr b")
		fakemember.Refuse("ASK 3300 high:1").Befall(j.Many[1], "low:1")
		Expect(picked(loaded(Config{}, halves...).slots.Load(), j)).To(Equal("high:1"))
		Expect(j.First().IsAsking()).To(BeTrue())
	})

	It("has WAIT ask a node that only a redirect has named", func() {
		r := loaded(Config{}, halves...)
		picked(r.slots.Load(), turnedAway("incr b", "ASK 3300 new:1"))
		nodes, _, err := r.Reach(ctx, cmdinfo.Named("wait"), false)
		Expect(err).NotTo(HaveOccurred())
		Expect(addrsOf(nodes)).To(Equal([]string{"low:1", "high:1", "new:1"}))
	})

	Describe("of a pipeline", func() {
		viewOf := func(reads ReadPolicy, lines ...string) attempt.Picker {
			p, err := loaded(Config{Reads: reads}, halves...).View(ctx, fakemember.Pipeline(lines...))
			Expect(err).NotTo(HaveOccurred())
			return p
		}

		It("uses replicas only if no command writes", func() {
			Expect(picked(viewOf(FromReplica, "get a", "get b"), fakemember.One("get b"))).To(Equal("low:2"))
			Expect(picked(viewOf(FromReplica, "incr a", "get b"), fakemember.One("get b"))).To(Equal("low:1"))
		})

		It("follows no ASK past a command that waits for the slot's migration", func() {
			p := viewOf(FromMaster, "incr b")
			Expect(picked(p, turnedAway("incr b", "ASK 3300 new:1"))).To(Equal("new:1"))
			Expect(picked(p, turnedAway("del b {b}2", string(fault.Migrating)))).To(Equal("low:1"))

			behind := turnedAway("incr b", "ASK 3300 new:1")
			Expect(picked(p, behind)).To(Equal("low:1"))
			Expect(behind.First().IsAsking()).To(BeFalse())
			Expect(picked(p, turnedAway("incr a", "ASK 15495 new:1"))).To(Equal("new:1"))
			Expect(picked(p, turnedAway("incr b", "MOVED 3300 new:1"))).To(Equal("new:1"))
		})
	})
})

var _ = Describe("a MOVED", func() {
	// reloadsAtOnce returns how often the map is loaded, within its spacing, after replies.
	reloadsAtOnce := func(replies ...string) int {
		var loads atomic.Int64
		r := scripted(Config{}, func(addr, line string) fakemember.Outcome {
			loads.Add(1)
			return serving(halves)(addr, line)
		})
		defer r.Close()
		r.Refresh()
		before := loads.Load()
		for _, reply := range replies {
			picked(r.slots.Load(), turnedAway("incr b", reply))
			bubble.Pass(0)
		}
		return int(loads.Load() - before)
	}

	bubble.It("to a replica has the map reloaded at once, but only once while that stays the same", func() {
		Expect(reloadsAtOnce("MOVED 3300 low:2", "MOVED 3300 low:2")).To(Equal(1))
	})

	bubble.It("to a master does not, and neither does an ASK", func() {
		Expect(reloadsAtOnce("MOVED 3300 high:1", "ASK 3300 low:2")).To(BeZero())
	})
})
