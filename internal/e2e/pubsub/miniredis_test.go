package pubsub_test

import (
	"github.com/alicebob/miniredis/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = inBothProtocols("miniredis", func() {
	It("serves a subscriber, also after a restart", func() {
		mini := miniredis.RunT(GinkgoT())
		client := Connect(withDefaults(redis.Options{Addr: mini.Addr()}))
		ps := client.Subscribe(ctx, "a")
		Expect(ps.PSubscribe(ctx, "p*")).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("subscribe", "a", 1)))
		Expect(next(ps)).To(Equal(subscription("psubscribe", "p*", 2)))
		expectNothingMore(ps)
		publish(client, "p1", "hi")
		Expect(next(ps)).To(Equal(&redis.Message{Channel: "p1", Pattern: "p*", Payload: "hi"}))

		mini.Close()
		Expect(mini.Restart()).To(Succeed())
		Expect(nextAfterErrors(ps)).To(Equal(subscription("subscribe", "a", 1)))
		confirmed(ps, 1)
		mini.Publish("a", "again")
		Expect(next(ps)).To(Equal(message("a", "again")))

		Expect(ps.PUnsubscribe(ctx)).To(Succeed())
		Expect(ps.Unsubscribe(ctx)).To(Succeed())
		Expect(ps.Unsubscribe(ctx)).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("punsubscribe", "p*", 1)))
		Expect(next(ps)).To(Equal(subscription("unsubscribe", "a", 0)))
		Expect(next(ps)).To(Equal(subscription("unsubscribe", "", 0)))
		expectNothingMore(ps)
	})
})
