package pubsub_test

import (
	"context"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("a Cluster", Ordered, ContinueOnFailure, func() {
	var (
		cluster  *redistest.Cluster
		channels = numbered("shard", 20)
	)
	BeforeAll(func() { cluster = redistest.StartCluster(GinkgoT(), 3, 1) })

	// The subscriber's client learns of changes only through its PubSub.
	var listener, sender *redis.ClusterClient
	open := func(protocol int) *redis.ClusterClient {
		return ConnectCluster(redis.ClusterOptions{Addrs: cluster.Addrs(), Protocol: protocol, Logger: logs.Logger, ClusterStateReloadInterval: -1})
	}
	BeforeEach(func() {
		listener = open(3)
		sender = open(3)
	})
	send := func(channel string, payload any) *redis.IntCmd { return sender.SPublish(ctx, channel, payload) }
	migrate := func(channel string) {
		GinkgoHelper()
		slot := topology.Slot(channel)
		others := slices.DeleteFunc(cluster.Masters(), func(s *redistest.Server) bool { return s == cluster.MasterOf(slot) })
		Expect(cluster.MigrateSlot(slot, others[0])).To(Succeed())
	}

	It("hears keyspace notifications from every master, and other messages still once", func() {
		Expect(sender.ConfigSet(ctx, "notify-keyspace-events", "KE$").Err()).To(Succeed())
		DeferCleanup(func() { Expect(sender.ConfigSet(ctx, "notify-keyspace-events", "").Err()).To(Succeed()) })
		byEvent := confirmed(listener.Subscribe(ctx, "__keyevent@0__:set"), 1)
		byKey := confirmed(listener.PSubscribe(ctx, "__keyspace@0__:key*"), 1)
		wide := confirmed(listener.PSubscribe(ctx, "*:key*"), 1)
		for _, key := range numbered("key", 20) {
			Expect(sender.Set(ctx, key, 1, 0).Err()).To(Succeed())
			Expect(next(byEvent)).To(HaveField("Payload", key))
			Expect(next(byKey)).To(HaveField("Channel", "__keyspace@0__:"+key))
			Expect(next(wide)).To(HaveField("Channel", "__keyspace@0__:"+key))
			publish(sender, "plain:"+key, "hi")
			Expect(next(wide)).To(HaveField("Channel", "plain:"+key))
		}
		expectNothingMore(wide)
	})

	It("hears channels and patterns once, from whichever node", func() {
		ps := listener.Subscribe(ctx)
		Expect(ps.Subscribe(ctx, channels...)).To(Succeed())
		Expect(ps.PSubscribe(ctx, "other*")).To(Succeed())
		confirmed(ps, len(channels)+1)
		Expect(sender.Publish(ctx, channels[0], "first").Result()).To(BeEquivalentTo(1))
		Expect(next(ps)).To(Equal(message(channels[0], "first")))
		for _, channel := range slices.Concat(channels, numbered("other", 20)) {
			publish(sender, channel, "hi")
			Expect(next(ps)).To(HaveField("Channel", channel))
		}
		expectNothingMore(ps)
	})

	DescribeTable("hears shard channels in all slots, and follows those that move", func(protocol int) {
		needsShardChannels()
		ps := confirmed(open(protocol).SSubscribe(ctx, channels...), len(channels))
		for _, channel := range channels[:2] {
			migrate(channel)
			Expect(next(ps)).To(Equal(subscription("ssubscribe", channel, len(channels))))
			Expect(ps.Gaps()).To(Receive())
		}
		for _, channel := range channels {
			Expect(send(channel, "hi").Result()).To(BeEquivalentTo(1))
			Expect(next(ps)).To(Equal(message(channel, "hi")))
		}
		Expect(ps.SUnsubscribe(ctx)).To(Succeed())
		confirmed(ps, len(channels))
		expectNothingMore(ps)
		Expect(send(channels[0], "unheard").Result()).To(BeZero())
	}, Entry("RESP2", 2), Entry("RESP3", 3))

	It("subscribes and unsubscribes by a slot map that is out of date", func() {
		needsShardChannels()
		ps := listener.SSubscribe(ctx)
		expectNothingMore(ps)
		migrate("never")
		migrate("stale")
		Expect(ps.SUnsubscribe(ctx, "never")).To(Succeed())
		Expect(ps.SSubscribe(ctx, "stale")).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("sunsubscribe", "never", 0)))
		Expect(next(ps)).To(Equal(subscription("ssubscribe", "stale", 1)))
		Expect(send("stale", "hi").Result()).To(BeEquivalentTo(1))
		Expect(next(ps)).To(Equal(message("stale", "hi")))
	})

	It("tells a Client of one node that its slot has gone", func() {
		needsShardChannels()
		ps := confirmed(Connect(withDefaults(redis.Options{Addr: cluster.MasterOf(topology.Slot("plain")).Addr()})).SSubscribe(ctx, "plain"), 1)
		migrate("plain")
		Expect(next(ps)).To(Equal(subscription("sunsubscribe", "plain", 0)))
		Expect(ps.SSubscribe(ctx, "plain")).To(Succeed())
		Expect(failure(ps)).To(MatchError(HavePrefix("MOVED")))
	})

	It("survives the death of a master", func() {
		needsShardChannels()
		sharded, plain := listener.SSubscribe(ctx, channels...), confirmed(listener.Subscribe(ctx, channels[0]), 1)
		expectHeard(sharded.Channel(), send, channels)
		cluster.MasterOf(topology.Slot(channels[0])).Kill()

		Expect(nextAfterErrors(plain)).To(Equal(subscription("subscribe", channels[0], 1)))
		Eventually(sharded.Gaps()).Should(Receive())
		expectHeard(sharded.Channel(), send, channels)
		publish(sender, channels[0], "hi")
		Expect(nextAfterErrors(plain)).To(Equal(message(channels[0], "hi")))

		Expect(listener.Close()).To(Succeed())
		Eventually(sharded.Channel()).Should(BeClosed())
	})
})

var _ = It("hears every channel on standalone servers that ClusterSlots names", func() {
	slots := []redis.ClusterSlot{
		{End: 8191, Nodes: []redis.ClusterNode{{Addr: server.Addr()}}},
		{Start: 8192, End: 16383, Nodes: []redis.ClusterNode{{Addr: redistest.Start(GinkgoT()).Addr()}}},
	}
	client := ConnectCluster(redis.ClusterOptions{
		Logger:       logs.Logger,
		ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) { return slots, nil },
	})
	channels := numbered("standalone", 20)
	expectHeard(client.Subscribe(ctx, channels...).Channel(), func(channel string, payload any) *redis.IntCmd {
		return client.Publish(ctx, channel, payload)
	}, channels)
})
