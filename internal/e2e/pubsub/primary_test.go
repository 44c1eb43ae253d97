package pubsub_test

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var _ = inBothProtocols("a name that moves to a new primary", func() {
	var old *redistest.Server
	var name *faultproxy.Proxy
	BeforeEach(func() {
		old = redistest.Start(GinkgoT())
		name = faultproxy.Start(GinkgoT(), old.Addr())
	})
	// demote makes old a replica that gets nothing, and cuts no connection.
	demote := func() {
		GinkgoHelper()
		host, port, _ := net.SplitHostPort(fakeserver.Start(GinkgoT(), nil).Addr())
		Expect(Connect(withDefaults(redis.Options{Addr: old.Addr()})).Do(ctx, "replicaof", host, port).Err()).To(Succeed())
	}
	often := redis.WithChannelHealthCheckInterval(200 * time.Millisecond)

	It("is followed by publishers", func() {
		publisher := Connect(withDefaults(redis.Options{Addr: name.Addr()}))
		publish(publisher, "news", "before")
		confirmed(rdb.Subscribe(ctx, "news"), 1)
		demote()
		name.Retarget(server.Addr())
		Eventually(func() (int64, error) { return publisher.Publish(ctx, "news", "after").Result() }).Should(BeEquivalentTo(1))
	})

	DescribeTable("is told from a balancer, which costs subscribers nothing, over", func(prepare func()) {
		prepare()
		var dials atomic.Int32
		inTurn := func(ctx context.Context, network, _ string) (net.Conn, error) {
			behind := []string{server.Addr(), old.Addr()}
			return new(net.Dialer).DialContext(ctx, network, behind[dials.Add(1)%2])
		}
		ps := confirmed(Connect(withDefaults(redis.Options{Addr: name.Addr(), Dialer: inTurn})).Subscribe(ctx, "news"), 1)
		ps.Channel(often, redis.WithChannelPingTimeout(patience))
		Consistently(ps.Gaps(), 2*time.Second).ShouldNot(Receive())
	},
		Entry("a primary and a replica", demote),
		Entry("two primaries", func() {}),
	)

	It("is followed by subscribers, with a gap, and only once it has moved", func() {
		ps := confirmed(Connect(withDefaults(redis.Options{Addr: name.Addr()})).Subscribe(ctx, "news"), 1)
		messages := ps.Channel(often, redis.WithChannelPingTimeout(patience))
		demote()
		Consistently(ps.Gaps(), 700*time.Millisecond).ShouldNot(Receive())
		name.Retarget(server.Addr())
		Eventually(ps.Gaps()).Should(Receive())
		publish(rdb, "news", "after")
		Eventually(messages).Should(Receive(Equal(message("news", "after"))))
	})
})
