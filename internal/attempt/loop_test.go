package attempt_test

import (
	"context"
	"errors"
	"io"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
)

var errLimited = errors.New("too many calls")

// A counter is an argument that is spelled as the number of times that it has been.
type counter struct{ n byte }

func (c *counter) MarshalText() ([]byte, error) {
	c.n++
	return []byte{'0' + c.n}, nil
}

var _ = Describe("Run", func() {
	simulate("shows the Limiter one call, and the Router each failed attempt", plain, func(r *rig) {
		Expect(r.runOne(cmd("get k", refuse(loading), lose(io.EOF)))).To(Succeed())
		Expect(r.jobs).To(HaveLen(3))
		Expect(r.heard).To(HaveLen(2))
		r.expectOneCall(nil)
	})

	simulate("reports the error that the caller gets", plain, func(r *rig) {
		err := r.runOne(cut("incr k"))
		Expect(err).To(MatchError(fault.ErrOutcomeUnknown))
		r.expectOneCall(err)
	})

	simulate("neither sends nor reports what the Limiter refuses", plain, func(r *rig) {
		r.limitErr = errLimited
		c := cmd("get k")
		Expect(r.runPipeline(c)).To(BeIdenticalTo(errLimited))
		Expect(c.Err).To(BeIdenticalTo(errLimited))
		Expect(r.views).To(BeZero())
		Expect(r.reported).To(BeEmpty())
	})

	simulate("still admits a write's doubt if the Limiter refuses a hook's second try", plain, func(r *rig) {
		c := cut("incr k")
		Expect(r.runOne(c)).To(MatchError(fault.ErrOutcomeUnknown))
		r.limitErr = errLimited
		Expect(r.runOne(c)).To(And(MatchError(errLimited), MatchError(fault.ErrOutcomeUnknown)))
	})

	simulate("marshals an argument once for all attempts, and gives it back", plain, func(r *rig) {
		value := new(counter)
		c := told("set k v", loading)
		c.Args()[2] = value
		Expect(r.runOne(c)).To(Succeed())
		Expect(r.jobs).To(Equal([]string{"set k 1", "set k 1"}))
		Expect(c.Args()[2]).To(BeIdenticalTo(value))
	})

	simulate("sends nothing of a job with a bad argument", plain, func(r *rig) {
		good, bad := cmd("incr a"), cmd("set b v")
		bad.Args()[2] = struct{}{}
		err := r.runPipeline(good, bad)
		Expect(err).To(HaveOccurred())
		Expect(good.Err).To(Equal(err))
		Expect(r.jobs).To(BeEmpty())
		r.expectOneCall(err)
	})

	simulate("retries a view that fails, until an error is final", plain, func(r *rig) {
		r.viewErrs = []error{io.EOF, fault.Final(io.ErrClosedPipe)}
		Expect(r.runOne(cmd("incr k"))).To(BeIdenticalTo(io.ErrClosedPipe))
		Expect(r.views).To(Equal(2))
	})

	simulate("ends a pause with its context, and admits that a write may have run", replaying, func(r *rig) {
		limited, cancel := context.WithTimeout(ctx, pause/2)
		defer cancel()
		started := time.Now()
		err := r.Run(limited, command.One(cut("incr k")))
		Expect(err).To(Equal(fault.InDoubt(context.DeadlineExceeded)))
		Expect(time.Since(started)).To(Equal(pause / 2))
		r.expectOneCall(err)
	})

	simulate("keeps the results of a pipeline whose retry the context cuts short", plain, func(r *rig) {
		limited, cancel := context.WithTimeout(ctx, pause/2)
		defer cancel()
		items := []command.Item{ran("incr a"), told("incr b", loading)}
		Expect(r.Run(limited, command.Pipelined(items))).To(Equal(context.DeadlineExceeded))
		Expect(items[0].Err).To(Succeed())
	})

	simulate("ends a pause when the client is closed", plain, func(r *rig) {
		time.AfterFunc(pause/2, func() { close(r.closing) })
		Expect(r.runOne(cmd("get k", refuse(loading), fail(pool.ErrClosed)))).To(Equal(pool.ErrClosed))
		Expect(r.pauses()).To(Equal([]time.Duration{pause / 2}))
	})
})

var _ = Describe("Once", func() {
	simulate("makes one attempt, without a plan", cluster, func(r *rig) {
		planner := new(planner)
		r.Planner = planner
		Expect(r.Once(ctx, command.One(told("get k", loading)))).To(Equal(loading))
		Expect(r.jobs).To(HaveLen(1))
		Expect(r.heard).To(HaveLen(1))
		Expect(planner.asked).To(BeZero())
		r.expectOneCall(loading)
	})

	simulate("makes none once its context has ended", plain, func(r *rig) {
		ended, cancel := context.WithCancel(ctx)
		cancel()
		Expect(r.Once(ended, command.One(cmd("get k")))).To(Equal(context.Canceled))
		Expect(r.jobs).To(BeEmpty())
		r.expectOneCall(context.Canceled)
	})

	simulate("makes the Limiter's refusal final for the loop above it", plain, func(r *rig) {
		r.limitErr = errLimited
		c := cmd("get k")
		Expect(r.Once(ctx, command.One(c))).To(BeIdenticalTo(errLimited))
		Expect(c.IsFinal()).To(BeTrue())
		Expect(r.jobs).To(BeEmpty())
	})
})

var _ = Describe("Do", func() {
	// work returns a function for Do that sends c, and is stopped by its failure.
	work := func(r *rig, c command.Item) func() *command.State {
		c.Prepare()
		return func() *command.State {
			r.Send(ctx, command.One(c))
			if c.Err == nil {
				return nil
			}
			return c.Obstacle()
		}
	}

	DescribeTable("repeats work as it would its obstacle, and leaves the Limiter out",
		func(outcomes []outcome, want verdict) {
			withRig(cluster, func(r *rig) {
				Expect(r.Do(ctx, work(r, cmd("incr k", outcomes...)))).To(Succeed())
				Expect(r.pauses()).To(Equal(want))
				Expect(r.asked).To(BeZero())
			})
		},
		Entry("none", nil, stop),
		Entry("a lost write", times(1, lose(io.EOF)), stop),
		Entry("a redirect", times(1, refuse(moved)), retryNow),
		Entry("refusals beyond the budget", times(9, refuse(loading)), verdict{pause, pause, pause}),
	)

	simulate("returns the error of its context", plain, func(r *rig) {
		limited, cancel := context.WithTimeout(ctx, pause/2)
		defer cancel()
		Expect(r.Do(limited, work(r, told("get k", loading)))).To(Equal(context.DeadlineExceeded))
		Expect(r.jobs).To(HaveLen(1))
	})
})
