package command_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/proto"
)

// receive has q read wire as its reply, all of which must be consumed.
func receive(q *query, wire string) {
	GinkgoHelper()
	r := proto.NewReader(strings.NewReader(wire+"+next\r\n"), 4096)
	r.Begin()
	q.Item().Receive(r)
	Expect(r.Finish()).To(Succeed())
	r.Begin()
	Expect(proto.Read(r, proto.String)).To(Equal("next"))
}

var _ = Describe("an Item", func() {
	DescribeTable("notes whether a WAIT got its numbers, and leaves the reply to its owner",
		func(line, wire string, value any, satisfied bool) {
			q := prepared(line)
			receive(q, wire)
			Expect(q.Val).To(Equal(value))
			Expect(q.IsSatisfied()).To(Equal(satisfied))
		},
		Entry("enough", "wait 2 0", ":2\r\n", int64(2), true),
		Entry("more", "wait 2 0", ":3\r\n", int64(3), true),
		Entry("too few", "wait 2 0", ":1\r\n", int64(1), false),
		Entry("both of WAITAOF's", "waitaof 1 2 0", "*2\r\n:1\r\n:2\r\n", []any{int64(1), int64(2)}, true),
		Entry("only its first", "waitaof 1 2 0", "*2\r\n:1\r\n:1\r\n", []any{int64(1), int64(1)}, false),
		Entry("only its second", "waitaof 1 2 0", "*2\r\n:0\r\n:2\r\n", []any{int64(0), int64(2)}, false),
		Entry("no numbers", "waitaof 0 0 0", "*0\r\n", []any{}, false),
		Entry("QUEUED", "wait 0 0", "+QUEUED\r\n", "QUEUED", false),
	)

	It("does not let an earlier answer satisfy a WAIT that has failed since", func() {
		q := prepared("wait 1 0")
		receive(q, ":1\r\n")
		receive(q, "-ERR not on a replica\r\n")
		Expect(q.Err).To(Equal(reply("ERR not on a replica")))
		Expect(q.IsSatisfied()).To(BeFalse())
	})

	It("removes an echo only from the error of a command with a password", func() {
		const echo = "-ERR unknown command 'x', with args beginning with: 'sesame'\r\n"
		auth, get := prepared("auth sesame"), prepared("get sesame")
		receive(auth, echo)
		receive(get, echo)
		Expect(auth.Err).To(MatchError("ERR unknown command 'x'"))
		Expect(get.Err).To(MatchError(ContainSubstring("sesame")))
	})

	It("takes a reply from memory", func() {
		q := prepared("get k")
		q.Item().AnswerWith([]byte("$1\r\nv\r\n"))
		Expect(q.Val).To(Equal("v"))
		Expect(q.Fate()).To(Equal(command.Answered))
		q.Item().AnswerWith([]byte("_\r\n"))
		Expect(q.Err).To(Equal(proto.Nil))
		Expect(q.Val).To(BeNil())
	})
})

var _ = DescribeTable("an Origin differs from another",
	func(other command.Origin, want bool) {
		here := command.Origin{Addr: "a", RunID: "1"}
		Expect(here.DiffersFrom(other)).To(Equal(want))
		Expect(other.DiffersFrom(here)).To(Equal(want))
	},
	Entry("after a restart", command.Origin{Addr: "a", RunID: "2"}, true),
	Entry("not by a second address", command.Origin{Addr: "b", RunID: "1"}, false),
	Entry("by its address, without a run ID", command.Origin{Addr: "b"}, true),
	Entry("not by a missing run ID", command.Origin{Addr: "a"}, false),
)
