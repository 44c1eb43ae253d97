package command_test

import (
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
)

var _ = Describe("Forward and Return", func() {
	var q *query
	BeforeEach(func() {
		q = answered("incr k", moved)
		q.Forward()
	})

	It("show the hooks nothing of the last attempt", func() {
		Expect(q.Err).To(Succeed())
		Expect(q.Addr()).To(BeEmpty())
	})

	It("keep the fate of a command that was passed on, whatever error a hook puts on it", func() {
		q.Prepare()
		q.Tried(&addr, 0)
		q.Lose(io.EOF)
		q.Err = loading
		q.Return(&otherAddr)
		Expect(q.Fate()).To(Equal(command.Lost))
		Expect(q.Addr()).To(Equal(addr))
	})

	DescribeTable("judge a command that a hook kept back",
		func(err error, fate command.Fate, final bool, from string) {
			q.Err = err
			q.Supply()
			q.Return(&otherAddr)
			Expect(q.Fate()).To(Equal(fate))
			Expect(q.IsFinal()).To(Equal(final))
			Expect(q.Addr()).To(Equal(from))
		},
		Entry("with success", nil, command.Unsent, false, ""),
		Entry("with an error reply", loading, command.Answered, false, otherAddr),
		Entry("with another error", io.EOF, command.Unsent, true, ""),
	)
})

var _ = Describe("FailLeftOut", func() {
	forwarded := func(line string) *query {
		q := unsent(line, nil)
		q.Forward()
		return q
	}

	It("fails the commands without a result, and doubts the writes among them", func() {
		ran := answered("incr a", nil)
		supplied := forwarded("incr b")
		supplied.Supply()
		read := forwarded("get c")
		write := forwarded("incr d")
		jobOf(command.Pipeline, ran, supplied, read, write).FailLeftOut(io.EOF)

		Expect(ran.Err).To(Succeed())
		Expect(supplied.Err).To(Succeed())
		Expect(read.Err).To(Equal(io.EOF))
		Expect(read.MayHaveRun()).To(BeFalse())
		Expect(write.Err).To(Equal(io.EOF))
		Expect(write.MayHaveRun()).To(BeTrue())
		Expect(write.IsFinal()).To(BeTrue())
	})

	It("does not give a command the reply to another", func() {
		leftOut := forwarded("get b")
		jobOf(command.Pipeline, answered("get a", moved), leftOut).FailLeftOut(moved)
		Expect(leftOut.Err).To(MatchError(ContainSubstring(moved.Error())))
		Expect(fault.IsReply(leftOut.Err)).To(BeFalse())
	})

	It("does not fail a transaction whose commands all have results", func() {
		exec := forwarded("exec")
		get := forwarded("get k")
		get.Err = loading
		jobOf(command.Transaction, forwarded("multi"), get, exec).FailLeftOut(loading)
		Expect(exec.Err).To(Succeed())
	})

	DescribeTable("gives the error as it is to a job that was refused whole",
		func(kind command.Kind, lines []string, final bool) {
			var queries []*query
			for _, line := range lines {
				queries = append(queries, forwarded(line))
			}
			jobOf(kind, queries...).FailLeftOut(moved)
			for _, q := range queries {
				Expect(q.Err).To(Equal(moved))
				Expect(q.MayHaveRun()).To(BeFalse())
				Expect(q.IsFinal()).To(Equal(final))
			}
		},
		Entry("a pipeline of one", command.Pipeline, []string{"incr a"}, false),
		Entry("a pipeline of two, which is not to be repeated", command.Pipeline, []string{"incr a", "incr b"}, true),
		Entry("a transaction", command.Transaction, []string{"multi", "incr a", "exec"}, false),
	)
})
