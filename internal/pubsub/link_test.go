package pubsub

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("resubscription", func() {
	rigIt("restores the wanted topics in order, and then signals one gap", func(r *rig) {
		for _, name := range []string{"a3", "a2", "a1"} {
			r.start(Channel, name, r.a)
		}
		r.start(Channel, "b1", r.b)
		Expect(r.Unsubscribe(ctx, Channel, []string{"a2"})).To(Succeed())
		Expect(r.a.heard()).To(Equal([]string{"unsubscribe a2"}))
		r.a.last().Close()
		bubble.Pass(repairPauses.Max)
		Expect(r.a.heard()).To(Equal([]string{"subscribe a3", "subscribe a1"}))
		Expect(r.b.heard()).To(BeEmpty())

		r.a.push("subscribe a3 1")
		Expect(r.Gaps()).NotTo(Receive())
		r.a.push("subscribe a1 2")
		Expect(r.Gaps()).To(Receive())
		Expect(r.events()).To(HaveExactElements(HavePrefix("error"), "subscribe a3 2", "subscribe a1 3"))
	})

	rigIt("moves a topic with its route, and hides the unsubscription", func(r *rig) {
		r.start(Channel, "a1", r.a)
		r.swap()
		Expect(r.a.heard()).To(Equal([]string{"unsubscribe a1"}))
		Expect(r.b.heard()).To(Equal([]string{"subscribe a1"}))
		r.a.push("unsubscribe a1 0")
		r.b.push("subscribe a1 1")
		Expect(r.events()).To(Equal([]string{"subscribe a1 1"}))
		Expect(r.Gaps()).To(Receive())
	})

	rigIt("asks again for a shard channel that the server has ended or redirected", func(r *rig) {
		r.start(ShardChannel, "a1", r.a)
		for _, reply := range []string{fakemember.Bulks("sunsubscribe", "a1", "0"), "-MOVED 1 b:1\r\n"} {
			r.a.write(reply)
			bubble.Pass(repairPauses.Max)
			Expect(r.a.heard()).To(Equal([]string{"ssubscribe a1"}))
		}
		Expect(r.events()).To(BeEmpty())
		r.a.push("ssubscribe a1 1")
		Expect(r.Gaps()).To(Receive())
	})

	rigIt("does not ask again for what is refused for good", func(r *rig) {
		Expect(r.Subscribe(ctx, Channel, []string{"a1", "a2"})).To(Succeed())
		r.a.heard()
		r.a.write("-NOPERM no\r\n")
		bubble.Pass(2 * repairPauses.Max)
		Expect(r.a.heard()).To(BeEmpty())
		Expect(r.events()).To(Equal([]string{"error: NOPERM no"}))
	})

	rigIt("keeps a quiet link that answers pings, and replaces one that does not", func(r *rig) {
		r.start(Channel, "a1", r.a)
		bubble.Pass(DefaultHealth.Interval)
		Expect(r.a.heard()).To(Equal([]string{"ping"}))
		bubble.Pass(time.Millisecond)
		r.a.write("+PONG\r\n")
		bubble.Pass(DefaultHealth.Interval)
		Expect(r.a.heard()).To(Equal([]string{"ping"}))
		Expect(r.events()).To(BeEmpty())

		bubble.Pass(DefaultHealth.pongLimit() + repairPauses.Max)
		Expect(r.a.heard()).To(Equal([]string{"subscribe a1"}))
		Expect(r.events()).To(ConsistOf(ContainSubstring("health check")))
	})

	rigIt("ends at Close", func(r *rig) {
		r.start(Channel, "a1", r.a)
		r.Close()
		bubble.Pass(time.Minute)
		Expect(r.a.heard()).To(BeEmpty())
		Expect(r.Gaps()).To(BeClosed())
		Expect(r.Receive(ctx, 0, false).Err).To(MatchError(pool.ErrClosed))
		Expect(r.Subscribe(ctx, Channel, []string{"a2"})).To(MatchError(pool.ErrClosed))
	})
})
