package pubsub_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
)

var _ = inBothProtocols("Channel", func() {
	It("holds 100 messages, and keeps the rest waiting in order", func() {
		ps := confirmed(rdb.Subscribe(ctx, "a"), 1)
		ch := ps.Channel()
		Expect(ps.ChannelSize(5)).To(BeIdenticalTo(ch))
		Expect(ps.Ping(ctx)).To(Succeed())
		for i := range 300 {
			publish(rdb, "a", i)
		}
		Eventually(ch).Should(HaveLen(100))
		for _, payload := range numbered("", 300) {
			Eventually(ch, patience, time.Millisecond).Should(Receive(Equal(message("a", payload))))
		}
		Expect(ps.Gaps()).NotTo(Receive())
	})

	It("drops what finds no room in time, and says so", func() {
		ps := confirmed(rdb.Subscribe(ctx, "a"), 1)
		ch := ps.Channel(redis.WithChannelSize(1), redis.WithChannelSendTimeout(time.Millisecond))
		publish(rdb, "a", "kept")
		publish(rdb, "a", "dropped")
		Eventually(ps.Gaps()).Should(Receive())
		Expect(logs).To(gbytes.Say("dropped a Pub/Sub message.*channel=a"))

		Expect(ch).To(Receive(Equal(message("a", "kept"))))
		publish(rdb, "a", "later")
		Eventually(ch).Should(Receive(Equal(message("a", "later"))))
	})

	It("shows confirmations if asked, but neither pongs nor errors", func() {
		proxy := faultproxy.Start(GinkgoT(), server.Addr())
		ps := Connect(withDefaults(redis.Options{Addr: proxy.Addr()})).Subscribe(ctx, "a")
		Expect(ps.Ping(ctx)).To(Succeed())
		ch := ps.ChannelWithSubscriptions()
		Eventually(ch).Should(Receive(Equal(subscription("subscribe", "a", 1))))
		proxy.CutAll()
		Eventually(ps.Gaps()).Should(Receive())
		publish(rdb, "a", "hi")

		Eventually(ch).Should(HaveLen(2))
		Expect([]any{<-ch, <-ch}).To(Equal([]any{subscription("subscribe", "a", 1), message("a", "hi")}))
	})

	It("gives a closed channel for the second kind, and takes odd options", func() {
		ps := rdb.Subscribe(ctx, "a")
		Expect(ps.Channel(nil, redis.WithChannelSize(-1))).To(HaveCap(0))
		Expect(ps.ChannelWithSubscriptions()).To(BeClosed())
		Expect(logs).To(gbytes.Say("cannot serve both"))
	})
})

var _ = Describe("the health check", func() {
	var proxy *faultproxy.Proxy
	var ps *redis.PubSub
	BeforeEach(func() {
		proxy = faultproxy.Start(GinkgoT(), server.Addr())
		ps = confirmed(Connect(withDefaults(redis.Options{Addr: proxy.Addr()})).Subscribe(ctx, "a"), 1)
	})
	eager := redis.WithChannelHealthCheckInterval(10 * time.Millisecond)

	It("replaces a connection that goes silent", func() {
		ch := ps.Channel(eager)
		proxy.FreezeExisting()
		Eventually(ps.Gaps()).Should(Receive())
		publish(rdb, "a", "hi")
		Eventually(ch).Should(Receive(Equal(message("a", "hi"))))
		Eventually(logs).Should(gbytes.Say("did not answer the Pub/Sub health check"))
	})

	It("keeps a connection that answers, or that waits for a slow consumer", func() {
		ch := ps.Channel(eager, redis.WithChannelSize(0))
		Expect(rdb.Do(ctx, "config", "resetstat").Err()).To(Succeed())
		Eventually(rdb.Do).WithArguments(ctx, "info", "commandstats").Should(
			WithTransform((*redis.Cmd).Val, MatchRegexp(`cmdstat_ping:calls=\d\d`)))
		for i := range 100 {
			publish(rdb, "a", i)
		}
		Consistently(proxy.Accepted, 1200*time.Millisecond).Should(Equal(1))
		Eventually(ch).Should(Receive(Equal(message("a", "0"))))
	})

	It("can be turned off", func() {
		ps.Channel(redis.WithChannelHealthCheckInterval(0), redis.WithChannelPingTimeout(time.Millisecond))
		proxy.FreezeExisting()
		Consistently(proxy.Accepted).Should(Equal(1))
	})

	It("gives up on a new connection that is silent too", func() {
		proxy = faultproxy.Start(GinkgoT(), server.Addr())
		ps = confirmed(Connect(withDefaults(redis.Options{Addr: proxy.Addr(), ReadTimeout: time.Hour})).Subscribe(ctx, "a"), 1)
		proxy.Freeze()
		ch := ps.Channel(eager, redis.WithChannelPingTimeout(10*time.Millisecond), redis.WithChannelReconnectTimeout(20*time.Millisecond))
		Eventually(proxy.Accepted).Should(BeNumerically(">", 3))
		Expect(ch).NotTo(BeClosed())
	})
})
