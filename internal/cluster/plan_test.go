package cluster

import (
	"context"
	"errors"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("a plan", func() {
	crossSlot := MatchError(fault.CrossSlot)
	forEveryMaster := MatchError(ContainSubstring("is for every master"))

	DescribeTable("keeps a transaction to one slot",
		func(cfg Config, j command.Job, verdict OmegaMatcher) {
			Expect(fault.Bare(loaded(cfg, halves...).checkOneSlot(&j))).To(verdict)
		},
		Entry("one tag", Config{}, fakemember.Tx("incr a", "del {a}1 {a}2", "ping"), Succeed()),
		Entry("no keys", Config{}, fakemember.Tx(), Succeed()),
		Entry("two commands", Config{}, fakemember.Tx("incr a", "incr b"), crossSlot),
		Entry("a later key", Config{}, fakemember.Tx("mset a 1 b 2"), crossSlot),
		Entry("a message", Config{}, fakemember.Tx("incr a", "publish b x"), Succeed()),
		Entry("a message that no server passes on", standalone(halves...), fakemember.Tx("incr a", "publish b x"), crossSlot),
		Entry("a flush", Config{}, fakemember.Tx("flushdb"), forEveryMaster),
		Entry("a scan", Config{}, fakemember.Tx("scan 0"), forEveryMaster),
		Entry("anything with one master", Config{OneMaster: true}, fakemember.Tx("incr a", "incr b", "flushdb"), Succeed()),
	)

	It("splits by slot, also within one node", func() {
		plan, err := loaded(Config{}, halves...).Plan(ctx, fakemember.One("mget b c {b}2"))
		Expect(err).NotTo(HaveOccurred())
		Expect(fakemember.Lines(plan.Jobs[0])).To(Equal([]string{"mget b {b}2", "mget c"}))
	})

	It("leaves MSET whole, and anything for one master", func() {
		Expect(loaded(Config{}, halves...).Plan(ctx, fakemember.One("mset a 1 b 2"))).To(BeNil())
		Expect(loaded(Config{OneMaster: true}, halves...).Plan(ctx, fakemember.One("mget a b"))).To(BeNil())
	})

	It("waits at the gate before it binds pieces", func() {
		shut := errors.New("shut")
		r := loaded(Config{Gate: func(context.Context, command.Job) error { return shut }}, halves...)
		Expect(r.Plan(ctx, fakemember.One("flushdb"))).Error().To(MatchError(shut))
	})
})
