package attempt_test

import (
	"io"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("a pipeline on several servers", func() {
	// route sends the key a to the rig's server and b to the one that it returns. Any other
	// key fails with err.
	route := func(r *rig, err error) *server {
		other := new(server)
		r.pick = func(c command.Item) (attempt.Server, error) {
			switch c.Arg(1) {
			case "a":
				return &r.server, nil
			case "b":
				return other, nil
			}
			return nil, err
		}
		return other
	}

	simulate("goes to all at once, in order on each", plain, func(r *rig) {
		other := route(r, nil)
		r.delay = time.Second
		other.delay = time.Second
		started := time.Now()
		Expect(r.runPipeline(ran("set a 1"), ran("set a 2"), ran("set b 3"), ran("set a 4"), ran("set b 5"))).To(Succeed())
		Expect(r.jobs).To(Equal([]string{"set a 1; set a 2; set a 4"}))
		Expect(other.jobs).To(Equal([]string{"set b 3; set b 5"}))
		Expect(time.Since(started)).To(Equal(time.Second))
	})

	simulate("takes one view for each attempt, and tells the Router which server failed", plain, func(r *rig) {
		other := route(r, nil)
		Expect(r.runPipeline(ran("incr a"), told("incr b", loading), ran("get a"), told("get b", loading))).To(Succeed())
		Expect(r.views).To(Equal(2))
		Expect(r.jobs).To(HaveLen(1))
		Expect(other.jobs).To(Equal([]string{"incr b; get b", "incr b; get b"}))
		Expect(r.heard).To(HaveExactElements(BeIdenticalTo(other)))
	})

	simulate("fails only the commands that no server will ever take", plain, func(r *rig) {
		route(r, fault.Final(fault.CrossSlot))
		Expect(r.runPipeline(ran("get x"), ran("incr a"), ran("get y"), ran("get a"))).To(Equal(fault.CrossSlot))
		Expect(r.jobs).To(Equal([]string{"incr a; get a"}))
	})

	simulate("holds back all from a command that has no server for now", attempt.Policy{}, func(r *rig) {
		route(r, io.EOF)
		last := ran("get a")
		Expect(r.runPipeline(ran("incr a"), ran("get x"), last)).To(MatchError(io.EOF))
		Expect(r.jobs).To(Equal([]string{"incr a"}))
		Expect(last.Err).To(MatchError(io.EOF))
	})
})

var _ = Describe("a script that the server lacks", func() {
	hash := command.HashOf("source")
	script := func(outcomes ...outcome) command.Item {
		c := cmd("evalsha "+hash+" 0", outcomes...)
		c.SetSource("source")
		return c
	}

	simulate("is sent by its source at once, by a new view", attempt.Policy{}, func(r *rig) {
		Expect(r.runOne(script(refuse(fault.NoScript)))).To(Succeed())
		Expect(r.jobs).To(Equal([]string{"evalsha " + hash + " 0", "eval source 0"}))
		Expect(r.views).To(Equal(2))
		r.expectOneCall(nil)
	})

	simulate("keeps to its source in the retries", plain, func(r *rig) {
		Expect(r.runOne(script(refuse(fault.NoScript), refuse(loading)))).To(Succeed())
		Expect(r.jobs[1:]).To(Equal([]string{"eval source 0", "eval source 0"}))
	})

	simulate("fails in a pipeline, where it would run out of order", plain, func(r *rig) {
		Expect(r.runPipeline(script(refuse(fault.NoScript)), ran("get a"))).To(Equal(fault.NoScript))
		Expect(r.jobs).To(HaveLen(1))
	})
})

var _ = Describe("Together", func() {
	bubble.It("calls for each number, all at once", func() {
		for n := range 4 {
			calls := make([]int, n)
			started := time.Now()
			attempt.Together(n, func(i int) {
				bubble.Sleep(time.Second)
				calls[i]++
			})
			Expect(calls).NotTo(ContainElement(Not(Equal(1))))
			Expect(time.Since(started)).To(BeNumerically("<=", time.Second))
		}
	})

	DescribeTable("raises a panic in its caller, once the other calls have ended",
		func(panics func(i int) bool, others int) {
			bubble.Run(func() {
				var ended atomic.Int64
				fn := func(i int) {
					if panics(i) {
						panic("in a hook")
					}
					bubble.Sleep(time.Second)
					ended.Add(1)
				}
				Expect(func() { attempt.Together(3, fn) }).To(PanicWith("in a hook"))
				Expect(ended.Load()).To(BeEquivalentTo(others))
			})
		},
		Entry("of the first", func(i int) bool { return i == 0 }, 2),
		Entry("of another", func(i int) bool { return i == 2 }, 2),
		Entry("of all", func(int) bool { return true }, 0),
	)
})
