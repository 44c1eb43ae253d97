package command_test

import (
	"io"
	"strings"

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
		q.Tried(at(addr), 0)
		q.Lose(io.EOF)
		q.Err = loading
		q.Return(otherAddr)
		Expect(q.Fate()).To(Equal(command.Lost))
		Expect(q.Addr()).To(Equal(addr))
	})

	DescribeTable("judge a command that a hook kept back",
		func(err error, fate command.Fate, final bool, from string) {
			q.Err = err
			q.Supply()
			q.Return(otherAddr)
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
		jobOf(command.Pipeline, ran, supplied, read, write).FailLeftOut(io.EOF, true)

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
		jobOf(command.Pipeline, answered("get a", moved), leftOut).FailLeftOut(moved, true)
		Expect(leftOut.Err).To(MatchError(ContainSubstring(moved.Error())))
		Expect(fault.IsReply(leftOut.Err)).To(BeFalse())
	})

	It("does not fail a transaction whose commands all have results", func() {
		exec := forwarded("exec")
		get := forwarded("get k")
		get.Err = loading
		jobOf(command.Transaction, forwarded("multi"), get, exec).FailLeftOut(loading, true)
		Expect(exec.Err).To(Succeed())
	})

	It("takes an error for a refusal if nothing was sent, whatever values the hook has set", func() {
		q := forwarded("incr a")
		q.Supply()
		jobOf(command.Pipeline, q).FailLeftOut(io.EOF, false)
		Expect(q.Err).To(Equal(io.EOF))
	})

	It("does not trust values that were copied back if no command explains the error", func() {
		q := forwarded("incr a")
		q.Supply()
		jobOf(command.Pipeline, q).FailLeftOut(io.EOF, true)
		Expect(q.Err).To(Equal(io.EOF))
		Expect(q.MayHaveRun()).To(BeTrue())
	})

	failAll := func(kind command.Kind, lines string, err error, reachedNode bool) (incr *query) {
		var queries []*query
		for line := range strings.SplitSeq(lines, "; ") {
			q := forwarded(line)
			queries = append(queries, q)
			if line == "incr a" {
				incr = q
			}
		}
		jobOf(kind, queries...).FailLeftOut(err, reachedNode)
		return incr
	}

	DescribeTable("passes on an error that is true of all the commands",
		func(kind command.Kind, lines string, err error, reachedNode bool) {
			incr := failAll(kind, lines, err, reachedNode)
			Expect(incr.Err).To(Equal(err))
			Expect(incr.MayHaveRun()).To(BeFalse())
			Expect(incr.IsFinal()).To(BeFalse())
		},
		Entry("a pipeline that was refused", command.Pipeline, "incr a; incr b", loading, false),
		Entry("a transaction that was refused", command.Transaction, "multi; incr a; exec", loading, false),
		Entry("the copy of one command", command.Pipeline, "incr a", moved, true),
		Entry("the copy of a transaction that lost its race", command.Transaction, "multi; incr a; exec", fault.TxFailed, true),
	)

	DescribeTable("neither repeats nor rules out a write after a reply to one of several copies",
		func(kind command.Kind, lines string, err error) {
			incr := failAll(kind, lines, err, true)
			Expect(fault.IsReply(incr.Err)).To(BeFalse())
			Expect(incr.MayHaveRun()).To(BeTrue())
			Expect(incr.IsFinal()).To(BeTrue())
		},
		Entry("in a pipeline", command.Pipeline, "incr a; incr b", moved),
		Entry("in a transaction", command.Transaction, "multi; incr a; eval s 0; exec", loading),
	)
})
