package attempt_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
)

var _ = Describe("a WAIT in a pipeline that is retried", func() {
	wait := func(replicas string) command.Item { return cmd("wait 1 0", answer(":"+replicas+"\r\n")) }

	DescribeTable("goes again if it follows a write that does",
		func(again string, items ...command.Item) {
			withRig(plain, func(r *rig) {
				Expect(r.runPipeline(items...)).To(Succeed())
				Expect(r.jobs[1:]).To(Equal([]string{again}))
			})
		},
		Entry("after the write", "incr a; wait 1 0", told("incr a", loading), wait("1")),
		Entry("having fallen short, with no write that ran", "incr a; wait 1 0", told("incr a", loading), wait("0")),
		Entry("having covered the write that ran", "incr b; wait 1 0", ran("incr a"), told("incr b", loading), wait("1")),
		Entry("not before the write", "incr a", wait("1"), told("incr a", loading)),
		Entry("not after a read", "get b", ran("incr a"), told("get b", loading), wait("0")),
	)

	simulate("fails if it fell short for a write that ran, which a second answer might not cover", plain, func(r *rig) {
		short := wait("0")
		err := r.runPipeline(ran("incr a"), told("incr b", loading), short)
		Expect(err).To(MatchError(ContainSubstring("WAIT fell short")))
		Expect(short.Err).To(Equal(err))
		Expect(r.jobs[1:]).To(Equal([]string{"incr b"}))
	})
})

var _ = Describe("a redirected write in a pipeline", func() {
	onlyRedirects := attempt.Policy{ReplayWrites: true, FollowsRedirects: true, MaxRedirects: 3}

	simulate("stays behind if a later one may have run, and has no retry left", onlyRedirects, func(r *rig) {
		Expect(r.runPipeline(told("set a 1", moved), cut("set a 2"))).NotTo(Succeed())
		Expect(r.jobs).To(HaveLen(1))
	})
})
