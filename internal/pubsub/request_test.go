package pubsub

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("answers over several links", func() {
	rigIt("come once, when all have answered", func(r *rig) {
		Expect(r.Subscribe(ctx, Pattern, []string{"x*"})).To(Succeed())
		r.a.push("psubscribe x* 1")
		Expect(r.events()).To(BeEmpty())
		r.b.push("psubscribe x* 1")
		Expect(r.events()).To(Equal([]string{"psubscribe x* 1"}))

		Expect(r.Ping(ctx)).To(Succeed())
		r.b.write("+PONG\r\n")
		Expect(r.events()).To(BeEmpty())
		r.a.write("+PONG\r\n")
		Expect(r.events()).To(Equal([]string{"pong"}))
	})

	rigIt("count as one server would, with shard channels apart", func(r *rig) {
		r.start(Channel, "a1", r.a)
		r.start(ShardChannel, "a2", r.a)
		Expect(r.Subscribe(ctx, Pattern, []string{"b*"})).To(Succeed())
		r.b.push("psubscribe b* 1")
		Expect(r.Unsubscribe(ctx, Channel, nil)).To(Succeed())
		r.a.push("unsubscribe a1 0")
		Expect(r.events()).To(Equal([]string{"psubscribe b* 2", "unsubscribe a1 1"}))
		Expect(r.Names()).To(Equal([]string{"b*", "a2"}))
	})

	rigIt("are the error of any link that refuses", func(r *rig) {
		Expect(r.Subscribe(ctx, Pattern, []string{"x*"})).To(Succeed())
		r.a.write("-NOPERM no\r\n")
		r.b.push("psubscribe x* 1")
		Expect(r.events()).To(Equal([]string{"error: NOPERM no"}))
	})

	rigIt("do not wait for a link that is lost", func(r *rig) {
		Expect(r.Subscribe(ctx, Pattern, []string{"x*"})).To(Succeed())
		r.a.push("psubscribe x* 1")
		r.b.last().Close()
		bubble.Pass(0)
		Expect(r.events()).To(HaveExactElements("psubscribe x* 1", HavePrefix("error")))
	})

	rigIt("are asked for in one command a link, or in one a shard channel", func(r *rig) {
		Expect(r.Subscribe(ctx, Channel, []string{"a1", "b1", "a2"})).To(Succeed())
		Expect(r.Subscribe(ctx, ShardChannel, []string{"a1", "a2"})).To(Succeed())
		Expect(r.a.heard()).To(Equal([]string{"subscribe a1 a2", "ssubscribe a1", "ssubscribe a2"}))
		Expect(r.b.heard()).To(Equal([]string{"subscribe b1"}))
	})
})
