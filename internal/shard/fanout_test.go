package shard

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("a Fanout", func() {
	ok := fakemember.OK()
	one := fakemember.Reply(fakemember.Int(1))
	down := fakemember.Fail(fakemember.ErrUnreachable)

	DescribeTable("replaces commands by pieces, in their places",
		func(j command.Job, kind command.Kind, lines ...string) {
			plan, err := newKeyspace(always(ok)).fanout.Plan(ctx, j)
			Expect(err).NotTo(HaveOccurred())
			Expect(plan.Jobs).To(HaveLen(1))
			Expect(plan.Jobs[0].Kind).To(Equal(kind))
			Expect(fakemember.Lines(plan.Jobs[0])).To(Equal(lines))
		},
		Entry("keys", fakemember.One("mget b1 a1 b2"), command.Pipeline, "mget b1 b2", "mget a1"),
		Entry("pairs", fakemember.One("mset a1 x b1 y a2 z"), command.Pipeline, "mset a1 x a2 z", "mset b1 y"),
		Entry("a pipeline", fakemember.Pipeline("get a1", "del a1 b1", "get b1"), command.Pipeline, "get a1", "del a1", "del b1", "get b1"),
		Entry("a transaction", fakemember.Tx("del a1 b1"), command.Transaction, "multi", "del a1", "del b1", "exec"),
		Entry("a broadcast", fakemember.One("dbsize"), command.Pipeline, "dbsize", "dbsize"),
		Entry("a setting in a pipeline", fakemember.Pipeline("select 1", "get a1"), command.Pipeline, "select 1", "select 1", "get a1"),
	)

	DescribeTable("leaves alone",
		func(line string) { Expect(newKeyspace(always(ok)).fanout.Plan(ctx, fakemember.One(line))).To(BeNil()) },
		Entry(nil, "get a1"),
		Entry(nil, "mget a1"),
		Entry(nil, "mget a{t} b{t}"),
		Entry(nil, "mset a1 x b1"),
		Entry(nil, "sunion a1 b1"),
		Entry(nil, "info"),
		Entry(nil, "select 1"),
		Entry(nil, "scan nonsense"),
	)

	It("refuses a pipeline that would take over a connection", func() {
		_, err := newKeyspace(always(ok)).fanout.Plan(ctx, fakemember.Pipeline("subscribe news"))
		Expect(err).To(Satisfy(fault.IsFinal))
		Expect(err).To(MatchError(ContainSubstring("concerns one connection")))
	})

	It("shows a node the piece of a single command as a single command", func() {
		k := newKeyspace(always(one))
		k.run(fakemember.One("del a1 b1"))
		k.run(fakemember.Pipeline("del a1 b1"))
		Expect(fake(k.masters[0]).Kinds()).To(Equal([]command.Kind{command.Single, command.Pipeline}))
	})

	Describe("when a piece fails", func() {
		It("gives no part of a read", func() {
			val, err := newKeyspace(answering(fakemember.Reply(fakemember.Bulks("x")), down)).do("mget a1 b1")
			Expect(val).To(BeNil())
			Expect(err).To(Equal(fakemember.ErrUnreachable))
		})

		It("admits that a write was applied in part", func() {
			_, err := newKeyspace(answering(down, one)).do("del a1 b1")
			Expect(err).To(MatchError(fault.ErrOutcomeUnknown))
			Expect(err).To(MatchError(ContainSubstring(fakemember.ErrUnreachable.Error())))
		})

		It("has no doubt about a write that reached no node", func() {
			Expect(newKeyspace(always(down)).do("del a1 b1")).Error().To(Equal(fakemember.ErrUnreachable))
		})

		It("takes one success where that is enough", func() {
			idle := fakemember.Refuse("NOTBUSY No scripts in execution right now.")
			Expect(newKeyspace(answering(idle, ok)).do("script kill")).To(Equal("OK"))
			Expect(newKeyspace(always(idle)).do("script kill")).Error().To(MatchError(HavePrefix("NOTBUSY")))
		})
	})

	It("fails only the WAIT that follows a write on a node which it did not ask", func() {
		j := fakemember.Pipeline("incr a1", "wait 1 0", "incr c1", "wait 1 0")
		newKeyspace(always(one)).run(j)
		Expect(j.Many[1].Err).To(Succeed())
		Expect(j.Many[3].Err).To(MatchError(errWaitBypassed))
	})
})
