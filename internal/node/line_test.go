package node_test

import (
	"context"
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

var _ = Describe("a Line", func() {
	var line node.Line
	BeforeEach(func() {
		n := open(scripted(map[string]string{
			"incr": "-WRONGTYPE no\r\n",
			"get":  "",
			"info": "-ERR max number of clients reached\r\n",
		}).Addr())
		cn, err := n.Connect(ctx)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { cn.Close(pool.ErrClosed) })
		line = n.Line(cn)
	})

	// roundTrip returns the replies that were read, by their numbers.
	roundTrip := func(commands ...[]string) (map[int]any, error) {
		replies := map[int]any{}
		err := line.RoundTrip(commands, func(i int) (err error) {
			replies[i], err = line.Reader.Reply()
			return err
		})
		return replies, err
	}

	It("has the replies of a round trip read in turn", func() {
		Expect(roundTrip([]string{"ping", "a"}, []string{"ping", "b"})).To(Equal(map[int]any{0: "a", 1: "b"}))
		Expect(roundTrip([]string{"ping", "c"})).To(Equal(map[int]any{0: "c"}))
	})

	It("stops a round trip at the first error", func() {
		replies, err := roundTrip([]string{"ping"}, []string{"incr", "k"}, []string{"ping"})
		Expect(err).To(Equal(reply("WRONGTYPE no")))
		Expect(replies).NotTo(HaveKey(2))
	})

	DescribeTable("tells an answer from its own end",
		func(name string, want any, ended bool) {
			_, err := node.Ask(line, proto.String, name, "k")
			Expect(err).To(MatchError(want))
			Expect(line.EndedBy(err)).To(Equal(ended))
		},
		Entry("an error reply", "incr", "WRONGTYPE no", false),
		Entry("a hang-up", "get", io.EOF, true),
		Entry("being turned away", "info", ContainSubstring("max number"), true),
	)

	It("stays in step after a reply of the wrong type", func() {
		Expect(node.Ask(line, proto.String, "hello", "3")).Error().To(HaveOccurred())
		Expect(node.Ask(line, proto.String, "ping")).To(Equal("PONG"))
	})

	It("is closed by a context only until it is told to stop", func() {
		early, cancelEarly := context.WithCancel(ctx)
		line.CloseOnDone(early)()
		cancelEarly()
		Expect(node.Ask(line, proto.String, "ping")).To(Equal("PONG"))

		line.CloseOnDone(early)()
		Expect(line.Err()).To(MatchError(context.Canceled))
	})
})
