package command_test

import (
	"context"
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

// A marshaler counts its calls, and fails with err.
type marshaler struct {
	calls int
	err   error
}

func (m *marshaler) MarshalBinary() ([]byte, error) {
	m.calls++
	return []byte("spelled"), m.err
}

var _ = Describe("MarshalArgs", func() {
	It("runs a marshaler once, and Restore gives the caller's values back", func() {
		value := new(marshaler)
		args := []any{"set", "k", value, "ex", 5}
		q := command.NewQuery(proto.Any, args...)
		originals, err := jobOf(command.Single, q).MarshalArgs()
		Expect(err).NotTo(HaveOccurred())
		for range 3 {
			Expect(q.AppendTo(nil)).To(Equal(proto.AppendCommand(nil, "set", "k", "spelled", "ex", "5")))
		}
		Expect(args[2]).To(BeIdenticalTo(value), "the caller's slice is not edited")

		originals.Restore()
		Expect(&q.Args()[0]).To(BeIdenticalTo(&args[0]))
		Expect(value.calls).To(Equal(1))
	})

	It("puts nothing aside for plain arguments", func() {
		Expect(jobOf(command.Pipeline, prepared("get a"), keyed("k")).MarshalArgs()).To(BeEmpty())
	})

	It("can be undone after a later command has failed it", func() {
		value := new(marshaler)
		good := command.NewQuery(proto.Any, "set", "a", value)
		bad := command.NewQuery(proto.Any, "set", "b", &marshaler{err: io.ErrShortWrite})
		originals, err := jobOf(command.Pipeline, good, bad).MarshalArgs()
		Expect(err).To(MatchError(io.ErrShortWrite))
		originals.Restore()
		Expect(good.Args()[2]).To(BeIdenticalTo(value))
	})

	It("finds a command without a name", func() {
		Expect(jobOf(command.Single, prepared("")).MarshalArgs()).Error().To(MatchError(command.ErrNoName))
	})
})

var _ = Describe("Conclude", func() {
	DescribeTable("judges a write whose reply was lost by what came after",
		func(next func(*query), inDoubt bool) {
			q := lost("incr k", io.EOF)
			next(q)
			cause := q.Err
			err := jobOf(command.Single, q).Conclude()
			Expect(err).To(MatchError(cause))
			Expect(err).To(BeIdenticalTo(q.Err))
			Expect(fault.IsInDoubt(err)).To(Equal(inDoubt))
		},
		Entry("nothing", func(*query) {}, true),
		Entry("a cancellation", func(q *query) { q.Reject(context.Canceled) }, true),
		Entry("a refusal", answerWith(loading), true),
		Entry("a redirect", answerWith(moved), true),
		Entry("a discarded transaction", answerWith(aborted), true),
		Entry("an attempt that ran", answerWith(reply("ERR not an integer")), false),
		Entry("proof that it did not run", (*query).RuleOut, false),
	)

	It("drops the values of the failed commands, but for a count of streamed bytes", func() {
		fine, failed, streamed := answered("get a", nil), lost("get b", io.EOF), lost("get c", io.EOF)
		streamed.SetStreams()
		for _, q := range []*query{fine, failed, streamed} {
			q.Val = 1
		}
		Expect(jobOf(command.Pipeline, fine, failed, streamed).Conclude()).To(BeIdenticalTo(io.EOF))
		Expect([]any{fine.Val, failed.Val, streamed.Val}).To(Equal([]any{1, nil, 1}))
	})

	It("returns a pipeline's gravest error", func() {
		j := jobOf(command.Pipeline, answered("get a", proto.Nil), answered("get b", loading), lost("incr c", io.EOF))
		Expect(j.Conclude()).To(MatchError(fault.ErrOutcomeUnknown))
	})

	It("returns why a transaction did not run, or else the error within it", func() {
		multi, wrong := answered("multi", nil), answered("incr", reply("ERR wrong"))
		Expect(jobOf(command.Transaction, multi, wrong, answered("exec", aborted)).Conclude()).To(Equal(aborted))
		Expect(jobOf(command.Transaction, multi, wrong, answered("exec", nil)).Conclude()).To(Equal(wrong.Err))
	})
})

func answerWith(err error) func(*query) {
	return func(q *query) {
		q.Err = err
		q.Answer()
	}
}

var _ = Describe("a Job", func() {
	It("has a frame only as a transaction", func() {
		frames := func(kind command.Kind) []bool {
			j := jobOf(kind, prepared("multi"), prepared("get a"), prepared("exec"))
			return []bool{j.IsFrame(0), j.IsFrame(1), j.IsFrame(2)}
		}
		Expect(frames(command.Transaction)).To(Equal([]bool{true, false, true}))
		Expect(frames(command.Pipeline)).To(HaveEach(false))
	})

	DescribeTable("fails all its commands",
		func(err error, final bool) {
			j := jobOf(command.Pipeline, answered("get a", moved), prepared("get b"))
			j.Fail(err)
			for _, c := range j.Items() {
				Expect(c.Err).To(BeIdenticalTo(io.EOF))
				Expect(c.Fate()).To(Equal(command.Unsent))
				Expect(c.IsFinal()).To(Equal(final))
			}
		},
		Entry("for now", io.EOF, false),
		Entry("for good", fault.Final(io.EOF), true),
	)
})
