package pubsub

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("ReadReply", func() {
	read := func(raw string) (Reply, error) {
		r := proto.NewReader(strings.NewReader(raw), 4096)
		r.KeepPushes = true
		return proto.Read(r, ReadReply)
	}
	array, bulks := fakemember.Array, fakemember.Bulks
	asPush := func(array string) string { return ">" + array[1:] }
	message := func(m Message) Event { return Event{Message: &m} }

	DescribeTable("reads, in RESP2 and in RESP3,",
		func(raw string, want Event) {
			Expect(read(raw)).To(Equal(Reply{Event: want}))
			Expect(read(asPush(raw))).To(Equal(Reply{Event: want}))
		},
		Entry("a message", bulks("message", "ch", "a\r\nb"), message(Message{Channel: "ch", Payload: "a\r\nb"})),
		Entry("a shard's message", bulks("smessage", "ch", ""), message(Message{Channel: "ch"})),
		Entry("a pattern's message", bulks("pmessage", "c*", "ch", "x"), message(Message{Pattern: "c*", Channel: "ch", Payload: "x"})),
		Entry("invalidated keys", array("+message\r\n", "+ch\r\n", bulks("k", "l")), message(Message{Channel: "ch", PayloadSlice: []string{"k", "l"}})),
		Entry("a flush", array("+message\r\n", "+ch\r\n", "$-1\r\n"), message(Message{Channel: "ch"})),
		Entry("a message with a field from the future", bulks("message", "ch", "x", "y"), message(Message{Channel: "ch", Payload: "x"})),
		Entry("a confirmation", array("+psubscribe\r\n", "+c*\r\n", ":2\r\n"), Event{Subscription: &Subscription{"psubscribe", "c*", 2}}),
		Entry("the end of no subscription", array("+unsubscribe\r\n", "_\r\n", ":0\r\n"), Event{Subscription: &Subscription{Kind: "unsubscribe"}}),
		Entry("a pong", bulks("pong", "x"), Event{Pong: &Pong{"x"}}),
	)

	It("takes a plain reply for a pong, and that to HELLO for one with a role", func() {
		Expect(read("+PONG\r\n")).To(Equal(Reply{Event: Event{Pong: &Pong{"PONG"}}}))
		reply, err := read("%1\r\n+role\r\n+replica\r\n")
		Expect(err).NotTo(HaveOccurred())
		Expect(reply.Pong).NotTo(BeNil())
		Expect(reply.Role.IsDemoted()).To(BeTrue())
	})

	It("passes over a push that is not about Pub/Sub", func() {
		Expect(read(asPush(bulks("invalidate", "k")))).To(BeZero())
	})

	It("returns an error reply as it is", func() {
		Expect(read("-NOPERM no\r\n")).Error().To(Equal(proto.RedisError("NOPERM no")))
		Expect(read("!9\r\nNOPERM no\r\n")).Error().To(Equal(proto.RedisError("NOPERM no")))
	})

	DescribeTable("calls malformed, and gets past,",
		func(raw string) {
			r := proto.NewReader(strings.NewReader(raw+"+next\r\n"), 4096)
			r.KeepPushes = true
			_, err := proto.Read(r, ReadReply)
			Expect(err).To(MatchError(ContainSubstring("malformed Pub/Sub reply")))
			Expect(err).NotTo(Satisfy(fault.IsReply))
			Expect(proto.Read(r, ReadReply)).To(HaveField("Pong.Payload", "next"))
		},
		Entry("a null", "_\r\n"),
		Entry("an empty array", array()),
		Entry("an unknown kind", bulks("rumour", "ch")),
		Entry("a kind that is an array", array(bulks("message"))),
		Entry("a message without a payload", bulks("message", "ch")),
		Entry("a push without a payload", asPush(bulks("pmessage", "c*", "ch"))),
		Entry("a null channel", array("+message\r\n", "_\r\n", "+x\r\n")),
		Entry("an error as a payload", array("+message\r\n", "+ch\r\n", "-ERR no\r\n")),
		Entry("a confirmation without a count", bulks("subscribe", "ch")),
		Entry("a count that is no number", bulks("subscribe", "ch", "many")),
	)
})
