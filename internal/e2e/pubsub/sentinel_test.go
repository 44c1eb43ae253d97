package pubsub_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var _ = It("follows a Sentinel's master, though the old one lives on", func() {
	set := redistest.StartSentinel(GinkgoT(), 1, 1)
	opt := redis.FailoverOptions{MasterName: set.MasterName(), SentinelAddrs: set.Addrs(), Logger: logs.Logger}
	client := ConnectFailover(opt)
	ring := ConnectRing(redis.RingOptions{
		Addrs:     map[string]string{"only": set.Addrs()[0]},
		NewClient: func(*redis.Options) *redis.Client { return redis.NewFailoverClient(&opt) }, // the Ring closes it
	})
	subscribers := []*redis.PubSub{confirmed(client.Subscribe(ctx, "a"), 1), confirmed(ring.Subscribe(ctx, "a"), 1)}
	promoted := Connect(withDefaults(redis.Options{Addr: set.Replicas()[0].Addr()}))

	Expect(Connect(withDefaults(redis.Options{Addr: set.Addrs()[0]})).Do(ctx, "sentinel", "failover", set.MasterName()).Err()).To(Succeed())
	for _, ps := range subscribers {
		Expect(next(ps)).To(Equal(subscription("subscribe", "a", 1)))
		Expect(ps.Gaps()).To(Receive())
	}
	Expect(promoted.Publish(ctx, "a", "hi").Result()).To(BeEquivalentTo(2))
	for _, ps := range subscribers {
		Expect(next(ps)).To(Equal(message("a", "hi")))
	}
})
