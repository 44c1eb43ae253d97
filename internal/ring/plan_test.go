package ring

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("a transaction", func() {
	It("becomes one for each shard, in the order of its commands", func() {
		plan, err := forSpec(alwaysOK).Plan(ctx, fakemember.Tx("incr k0", "incr k2", "del k2 k3"))
		Expect(err).NotTo(HaveOccurred())
		Expect(plan.Jobs).To(HaveLen(2))
		Expect(fakemember.Lines(plan.Jobs[0])).To(Equal([]string{"multi", "incr k0", "del k3", "exec"}))
		Expect(fakemember.Lines(plan.Jobs[1])).To(Equal([]string{"multi", "incr k2", "del k2", "exec"}))
		Expect(shard.BoundTo(plan.Jobs[0].First()).Addr).To(Equal("c:1"))
		Expect(shard.BoundTo(plan.Jobs[1].First()).Addr).To(Equal("a:1"))
	})

	It("stays whole if it is empty, or its keys share a tag", func() {
		r := forSpec(alwaysOK)
		Expect(r.Plan(ctx, fakemember.Tx())).To(BeNil())
		Expect(r.Plan(ctx, fakemember.Tx("incr k0", "del {k0}1 {k0}2", "time"))).To(BeNil())
	})

	It("runs nowhere if one command cannot", func() {
		r := forSpec(alwaysOK)
		Expect(r.Plan(ctx, fakemember.Tx("incr k4", "rename k0 k2"))).Error().To(MatchError(ContainSubstring("different shards")))
		force(r, outOfService, "c")
		Expect(r.Plan(ctx, fakemember.Tx("incr k4", "incr k0"))).Error().To(MatchError(errValueAway))
	})

	DescribeTable("that fails on one shard",
		func(elsewhere string, inDoubt bool) {
			r := forSpec(func(addr, _ string) fakemember.Outcome {
				if addr == "c:1" {
					return fakemember.Fail(fakemember.ErrUnreachable)
				}
				return fakemember.OK()
			})
			loop := attempt.Loop{Router: r, Planner: r}
			err := loop.Run(ctx, fakemember.Tx("incr k0", elsewhere))
			Expect(err).To(MatchError(ContainSubstring(fakemember.ErrUnreachable.Error())))
			Expect(fault.IsInDoubt(err)).To(Equal(inDoubt))
		},
		Entry("is in doubt if another has written", "incr k2", true),
		Entry("is not if another has only read", "get k2", false),
	)
})
