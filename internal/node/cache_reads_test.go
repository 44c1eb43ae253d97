package node_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("Recall", func() {
	var n *node.Node
	BeforeEach(func() {
		n = open(redistest.Start(GinkgoT()).Addr(), func(cfg *node.Config) {
			cfg.Cache = node.NewCache(node.CacheConfig{MaxBytes: 1 << 20})
		})
		value(n, "set k v")
		Eventually(func() bool {
			n.Send(ctx, command.One(keyedGet("k").Item()))
			return n.Recall(ctx, keyedGet("k").Item())
		}, patience).Should(BeTrue())
	})

	It("answers a keyed command that has been read, without an attempt", func() {
		q := keyedGet("k")
		Expect(n.Recall(ctx, q.Item())).To(BeTrue())
		Expect(q.Val).To(Equal("v"))
		Expect(q).To(And(haveFate(command.Answered), HaveField("IsCached()", true), HaveField("Addr()", n.Addr())))
		Expect(q.Attempts()).To(BeZero())
	})

	It("leaves any other command untouched", func() {
		declines := func(ctx context.Context, memory node.Memory, q *query) {
			GinkgoHelper()
			before := q.State
			Expect(memory.Recall(ctx, q.Item())).To(BeFalse())
			Expect(q.State).To(Equal(before))
			Expect(q.Val).To(BeNil())
		}
		ended, cancel := context.WithCancel(ctx)
		cancel()
		declines(ctx, n, keyedGet("unread"))
		declines(ctx, n, command.NewQuery(proto.Any, "get", "k"))
		declines(ended, n, keyedGet("k"))
		declines(node.WithoutCache(ctx), n, keyedGet("k"))
		declines(ctx, node.Expire(n), keyedGet("k"))
		declines(ctx, open(n.Addr()), keyedGet("k"))
	})

	DescribeTable("forgets at once",
		func(event func()) {
			event()
			Expect(n.Recall(ctx, keyedGet("k").Item())).To(BeFalse())
		},
		Entry("what the node has written", func() { value(n, "del k") }),
		Entry("all, when the node is renewed", func() { n.Renew() }),
		Entry("all, when the node is closed", func() { n.Close(node.ErrRetired) }),
	)
})
