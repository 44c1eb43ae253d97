package cluster

import (
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("a Watch", func() {
	moved := fakemember.Refuse("MOVED 3300 high:1")
	ask := fakemember.Refuse("ASK 3300 high:1")
	broken := fakemember.Lose(io.EOF)

	var r *Router
	var g *guard
	BeforeEach(func() {
		r = loaded(Config{}, halves...)
		g = &guard{router: r}
		Expect(g.Choose(ctx, fakemember.One("watch b {b}2"))).To(HaveField("Addr", "low:1"))
	})
	after := func(line string, outcome fakemember.Outcome) {
		j := fakemember.One(line)
		outcome.Befall(j.First(), "low:1")
		g.After(j)
	}

	It("refuses keys of several slots for good", func() {
		Expect(g.Choose(ctx, fakemember.One("watch a b"))).Error().To(MatchError(errWatchSlots))
		Expect(g.obstacle).To(BeNil())
	})

	DescribeTable("takes for an obstacle",
		func(line string, outcome fakemember.Outcome, want string) {
			after(line, outcome)
			after("get b", fakemember.Refuse("CLUSTERDOWN later"))
			Expect(g.obstacle.Err).To(MatchError(HavePrefix(want)))
			Expect(g.wrote).To(BeFalse())
		},
		Entry("a redirect of WATCH", "watch b", ask, "ASK"),
		Entry("a node that is down at WATCH", "watch b", broken, "EOF"),
		Entry("its slot's move", "incr b", moved, "MOVED"),
		Entry("a later ASK, which it does not follow", "get b", ask, "TRYAGAIN"),
	)

	DescribeTable("has no obstacle in",
		func(line string, outcome fakemember.Outcome, wrote bool) {
			after(line, outcome)
			Expect(g.obstacle).To(BeNil())
			Expect(g.wrote).To(Equal(wrote))
		},
		Entry("a key of another slot", "get a", moved, false),
		Entry("a read that is lost", "get b", broken, false),
		Entry("a write that is lost", "incr b", broken, true),
		Entry("a write that ran", "incr b", fakemember.OK(), true),
	)

	It("does not count the writes of a transaction that was aborted", func() {
		j := fakemember.Tx("incr b")
		fakemember.OK().Befall(j.Many[1], "low:1")
		fakemember.Refuse("EXECABORT discarded").Befall(j.Last(), "low:1")
		g.After(j)
		Expect(g.wrote).To(BeFalse())
	})

	It("lets only the watched keys into a slot that is being imported", func() {
		after("watch b", ask)
		g = &guard{router: r, earlier: g.obstacle}
		Expect(g.Choose(ctx, fakemember.One("watch b"))).To(HaveField("Addr", "high:1"))
		asks := func(j command.Job) bool {
			Expect(g.Before(ctx, nil, nil, j)).To(Succeed())
			return j.First().IsAsking()
		}
		Expect(asks(fakemember.One("get b"))).To(BeTrue())
		Expect(asks(fakemember.One("get {b}2"))).To(BeFalse())
		Expect(asks(fakemember.Tx("incr b"))).To(BeTrue())
		Expect(asks(fakemember.Tx("incr b", "incr {b}2"))).To(BeFalse())

		after("get {b}2", fakemember.Refuse("MOVED 3300 low:1"))
		Expect(g.obstacle.Err).To(Equal(fault.Migrating))
	})

	DescribeTable("runs again where the slot has moved",
		func(first string, want ...string) {
			var runs []string
			loop := &attempt.Loop{Router: r, Policy: attempt.Policy{FollowsRedirects: true, MaxRedirects: 3}}
			r.rerun(ctx, loop, func(next *guard) error {
				g = next
				s, err := g.Choose(ctx, fakemember.One("watch b"))
				Expect(err).NotTo(HaveOccurred())
				runs = append(runs, s.Addr)
				after(first, fakemember.OK())
				if s.Addr == "high:1" {
					return nil
				}
				after("decr b", moved)
				return g.obstacle.Err
			})
			Expect(runs).To(Equal(want))
		},
		Entry("after a read", "get b", "low:1", "high:1"),
		Entry("but not after a write", "incr b", "low:1"),
	)
})
