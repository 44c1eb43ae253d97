package values_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var _ = DescribeTable("the helpers work across the masters of", func(open func() redis.UniversalClient) {
	client := open()

	keys := fill(client, addKey)
	Expect(distinct(redis.ScanKeys(ctx, client, "key:*"))).To(Equal(keys))

	fill(client, addEntry)
	Expect(drain(redis.ScanStream(ctx, client, "stream", "-", "+"))).To(HaveLen(many))

	Must(client.Set(ctx, "n", 0, 0))
	rival := func() {
		if client.SetNX(ctx, "rival ran", 1, 0).Val() {
			Must(client.Set(ctx, "n", 10, 0))
		}
	}
	Expect(redis.WatchRetry(ctx, client, 2, increment(rival), "n")).To(Succeed())
	Expect(redis.As[map[string]int](client.MGet(ctx, "n", "key:1", "key:2"))).To(Equal(map[string]int{"n": 11, "key:1": 1, "key:2": 2}))
},
	Entry("a Ring", func() redis.UniversalClient {
		return ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": server.Addr(), "b": redistest.Start(GinkgoT()).Addr()}})
	}),
	Entry("a Cluster", func() redis.UniversalClient {
		return ConnectCluster(redis.ClusterOptions{Addrs: redistest.StartCluster(GinkgoT(), 3, 0).Addrs()})
	}),
)
