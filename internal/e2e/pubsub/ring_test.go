package pubsub_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

// expectHeard publishes on each channel once every one has a subscriber, and
// expects just those messages on ch.
func expectHeard(ch <-chan *redis.Message, send func(channel string, payload any) *redis.IntCmd, channels []string) {
	GinkgoHelper()
	for _, channel := range channels {
		Eventually(func() int64 { return send(channel, "probe").Val() }).Should(BeEquivalentTo(1), channel)
	}
	for _, channel := range channels {
		Expect(send(channel, "real").Result()).To(BeEquivalentTo(1))
	}
	var heard []string
	for len(heard) < len(channels) {
		if m := Await(ch); m.Payload == "real" {
			heard = append(heard, m.Channel)
		}
	}
	Expect(heard).To(ConsistOf(channels))
}

var _ = It("hears a Ring's keyspace notifications from every shard", func() {
	notifying := redistest.WithArgs("--notify-keyspace-events", "E$")
	ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{
		"a": redistest.Start(GinkgoT(), notifying).Addr(), "b": redistest.Start(GinkgoT(), notifying).Addr(),
	}})
	ps := confirmed(ring.Subscribe(ctx, "__keyevent@0__:set"), 1)
	for _, key := range numbered("key", 10) {
		Expect(ring.Set(ctx, key, 1, 0).Err()).To(Succeed())
		Expect(next(ps)).To(HaveField("Payload", key))
	}
})

var _ = inBothProtocols("a Ring", func() {
	var (
		proxies  map[string]*faultproxy.Proxy
		ring     *redis.Ring
		channels = numbered("ring", 20)
	)
	addrs := func(names ...string) map[string]string {
		byName := map[string]string{}
		for _, name := range names {
			byName[name] = proxies[name].Addr()
		}
		return byName
	}
	send := func(channel string, payload any) *redis.IntCmd { return ring.Publish(ctx, channel, payload) }
	BeforeEach(func() {
		proxies = map[string]*faultproxy.Proxy{}
		for _, name := range []string{"x", "y", "z"} {
			proxies[name] = faultproxy.Start(GinkgoT(), redistest.Start(GinkgoT()).Addr())
		}
		ring = ConnectRing(redis.RingOptions{Addrs: addrs("x", "y"), Protocol: protocol, Logger: logs.Logger, HeartbeatFrequency: 20 * time.Millisecond})
	})

	It("hears every channel, and answers as one server would", func() {
		ps := ring.Subscribe(ctx)
		expectNothingMore(ps)
		Expect(ps.Subscribe(ctx, channels...)).To(Succeed())
		confirmed(ps, len(channels))
		Expect(ps.PSubscribe(ctx, "other*")).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("psubscribe", "other*", len(channels)+1)))
		expectNothingMore(ps)

		for i, other := range numbered("other", len(channels)) {
			Expect(send(channels[i], i).Result()).To(BeEquivalentTo(1))
			Expect(next(ps)).To(HaveField("Channel", channels[i]))
			Expect(send(other, i).Result()).To(BeEquivalentTo(1))
			Expect(next(ps)).To(HaveField("Channel", other))
		}

		Expect(ps.Unsubscribe(ctx)).To(Succeed())
		confirmed(ps, len(channels))
		Expect(ps.PUnsubscribe(ctx)).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("punsubscribe", "other*", 0)))
		expectNothingMore(ps)
		Expect(ps.Gaps()).NotTo(Receive())
	})

	It("hears shard channels", func() {
		needsShardChannels()
		expectHeard(ring.SSubscribe(ctx, channels...).Channel(), func(channel string, payload any) *redis.IntCmd {
			return ring.SPublish(ctx, channel, payload)
		}, channels)
	})

	It("follows SetAddrs, and leaves no subscription behind", func() {
		byName, byPattern := ring.Subscribe(ctx, channels...), ring.PSubscribe(ctx, "other*")
		for _, names := range [][]string{{"x", "y", "z"}, {"z"}} {
			ring.SetAddrs(addrs(names...))
			expectHeard(byName.Channel(), send, channels)
			expectHeard(byPattern.Channel(), send, numbered("other", 20))
			Eventually(byName.Gaps()).Should(Receive())
			Eventually(func() (total int) {
				for _, proxy := range proxies {
					total += len(Connect(withDefaults(redis.Options{Addr: proxy.Addr()})).PubSubChannels(ctx, "*").Val())
				}
				return total
			}).Should(Equal(len(channels)))
		}
	})

	It("moves off a shard that is down, and back, also if all were down", func() {
		ch := ring.Subscribe(ctx, channels...).Channel()
		for down, name := range []string{"x", "y"} {
			expectHeard(ch, send, channels)
			proxies[name].Refuse()
			proxies[name].CutAll()
			Eventually(ring.Len).Should(Equal(1 - down))
		}
		Expect(failure(ring.Subscribe(ctx, "a"))).To(MatchError(ContainSubstring("all ring shards are down")))

		Expect(proxies["x"].Accept()).To(Succeed())
		Expect(proxies["y"].Accept()).To(Succeed())
		Eventually(ring.Len).Should(Equal(2))
		expectHeard(ch, send, channels)
	})

	It("is not held up by a shard that hangs", func() {
		patient := ConnectRing(redis.RingOptions{Addrs: addrs("x", "y"), Protocol: protocol, Logger: logs.Logger, ReadTimeout: time.Hour, HeartbeatFrequency: -1})
		byShard := map[string]string{}
		for _, channel := range channels {
			shard, err := patient.GetShardClientForKey(channel)
			Expect(err).NotTo(HaveOccurred())
			byShard[shard.Options().Addr] = channel
		}
		stuck, fine := byShard[proxies["x"].Addr()], byShard[proxies["y"].Addr()]
		proxies["x"].Freeze()
		brief, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		defer cancel()
		ps := patient.Subscribe(brief, stuck)

		Expect(ps.Subscribe(ctx, fine)).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("subscribe", fine, 1)))
		proxies["x"].Thaw()
		Expect(next(ps)).To(Equal(subscription("subscribe", stuck, 2)))
	})

	It("ends its PubSubs when it is closed", func() {
		empty, busy := ring.Subscribe(ctx).Channel(), ring.Subscribe(ctx, channels...).Channel()
		Expect(ring.Close()).To(Succeed())
		Eventually(empty).Should(BeClosed())
		Eventually(busy).Should(BeClosed())
	})
})
