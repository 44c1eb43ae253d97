package attempt_test

import (
	"context"
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
)

// A planner fails with each of errs, and then has pieces sent one after another. The
// original job gets the gravest of their errors.
type planner struct {
	errs            []error
	pieces          []command.Item
	asked, finished int
}

func (p *planner) Plan(_ context.Context, j command.Job) (*attempt.Plan, error) {
	p.asked++
	if p.asked <= len(p.errs) {
		return nil, p.errs[p.asked-1]
	}
	if p.pieces == nil {
		return nil, nil
	}
	plan := &attempt.Plan{Finish: func() {
		p.finished++
		all := command.Pipelined(p.pieces)
		j.First().Err = all.Err()
	}}
	for _, piece := range p.pieces {
		plan.Jobs = append(plan.Jobs, command.One(piece))
	}
	return plan, nil
}

var _ = Describe("a call with a Planner", func() {
	plan := func(r *rig, pieces ...command.Item) *planner {
		p := &planner{pieces: pieces}
		r.Planner = p
		return p
	}

	simulate("sends a job that needs no plan as it is, and asks only once", plain, func(r *rig) {
		p := plan(r)
		Expect(r.runOne(told("del a", loading))).To(Succeed())
		Expect(r.jobs).To(Equal([]string{"del a", "del a"}))
		Expect(p.asked).To(Equal(1))
	})

	simulate("runs the jobs in turn, whatever becomes of each, as one call", plain, func(r *rig) {
		p := plan(r, cut("del a"), cut("exists b"), ran("del c"))
		err := r.runOne(cmd("del a b c"))
		Expect(err).To(Equal(fault.InDoubt(io.EOF)), "the pieces are concluded before Finish")
		Expect(r.jobs).To(Equal([]string{"del a", "exists b", "exists b", "del c"}))
		Expect(r.pauses()).To(Equal(verdict{0, pause, 0}))
		Expect(p.finished).To(Equal(1))
		r.expectOneCall(err)
	})

	simulate("gives each job a budget of its own", plain, func(r *rig) {
		plan(r, cmd("del a", times(3, refuse(loading))...), cmd("del b", times(3, refuse(loading))...))
		Expect(r.runOne(cmd("del a b"))).To(Succeed())
		Expect(r.jobs).To(HaveLen(8))
	})

	simulate("retries the planning, as one call", plain, func(r *rig) {
		p := plan(r, ran("del a"), ran("del b"))
		p.errs = []error{io.EOF, loading}
		Expect(r.runOne(cmd("del a b"))).To(Succeed())
		Expect(p.asked).To(Equal(3))
		Expect(r.jobs).To(Equal([]string{"del a", "del b"}))
		r.expectOneCall(nil)
	})

	DescribeTable("sends nothing if the planning keeps failing",
		func(err error, asked int) {
			withRig(plain, func(r *rig) {
				p := plan(r, ran("del a"))
				p.errs = []error{err, err, err, err}
				Expect(r.runOne(cmd("del a b"))).To(BeIdenticalTo(io.EOF))
				Expect(p.asked).To(Equal(asked))
				Expect(r.views).To(BeZero())
				r.expectOneCall(io.EOF)
			})
		},
		Entry("within the budget", io.EOF, 4),
		Entry("at once for a final error", fault.Final(io.EOF), 1),
	)

	simulate("keeps what has run when its context ends between two jobs", plain, func(r *rig) {
		ending, cancel := context.WithCancel(ctx)
		defer cancel()
		runAndCancel := func(c command.Item) {
			answer(":1\r\n")(c)
			cancel()
		}
		p := plan(r, cmd("del a", runAndCancel), ran("del b"), ran("del c"))
		Expect(r.Run(ending, command.One(cmd("del a b c")))).To(Equal(context.Canceled))
		Expect(r.jobs).To(Equal([]string{"del a"}))
		Expect(p.pieces[0].HasWritten()).To(BeTrue())
		Expect(p.pieces[0].Err).To(Succeed())
		Expect(p.pieces[1:]).To(HaveEach(HaveField("Err", context.Canceled)))
		Expect(p.finished).To(Equal(1))
		r.expectOneCall(context.Canceled)
	})
})
