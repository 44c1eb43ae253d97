package sentinel_test

import (
	"net"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("SentinelClient", func() {
	DescribeTable("inspects and configures a sentinel",
		func(protocol int) {
			set, other := redistest.StartSentinel(GinkgoT(), 1, 2), redistest.Start(GinkgoT())
			c := ConnectSentinel(redis.Options{Addr: set.Addrs()[0], Protocol: protocol})
			host, port, _ := net.SplitHostPort(set.Master().Addr())
			_, peerPort, _ := net.SplitHostPort(set.Addrs()[1])

			Expect(c.String()).To(ContainSubstring(set.Addrs()[0]))
			Expect(c.Ping(ctx).Result()).To(Equal("PONG"))
			Expect(c.GetMasterAddrByName(ctx, "mymaster").Result()).To(Equal([]string{host, port}))
			Expect(c.GetMasterAddrByName(ctx, "none").Err()).To(Equal(redis.Nil))
			Expect(c.Master(ctx, "mymaster").Result()).To(HaveKeyWithValue("port", port))
			Expect(c.Replicas(ctx, "mymaster").Result()).To(ConsistOf(HaveKeyWithValue("name", set.Replicas()[0].Addr())))
			Expect(c.Sentinels(ctx, "mymaster").Result()).To(ConsistOf(HaveKeyWithValue("port", peerPort)))
			Eventually(func() (string, error) { return c.CkQuorum(ctx, "mymaster").Result() }).Should(HavePrefix("OK 2 usable"))

			events := Closing(c.PSubscribe(ctx, "+mon*"))
			Expect(events.Receive(ctx)).To(HaveField("Kind", "psubscribe"))
			host, port, _ = net.SplitHostPort(other.Addr())
			Expect(c.Monitor(ctx, "other", host, port, "1").Result()).To(Equal("OK"))
			Expect(events.ReceiveMessage(ctx)).To(HaveField("Payload", HavePrefix("master other")))
			Expect(c.Masters(ctx).Result()).To(HaveLen(2))
			Expect(c.Set(ctx, "other", "quorum", "3").Result()).To(Equal("OK"))
			Expect(c.Master(ctx, "other").Result()).To(HaveKeyWithValue("quorum", "3"))
			Expect(c.Failover(ctx, "other").Err()).To(MatchError(HavePrefix("NOGOODSLAVE")))
			Expect(c.Reset(ctx, "oth*").Result()).To(BeEquivalentTo(1))
			Expect(c.FlushConfig(ctx).Result()).To(Equal("OK"))
			Expect(c.Remove(ctx, "other").Result()).To(Equal("OK"))

			masters := redis.NewSliceCmd(ctx, "sentinel", "masters")
			Expect(c.Process(ctx, masters)).To(Succeed())
			Expect(masters.Val()).To(HaveLen(1))
		},
		Entry("RESP2", 2), Entry("RESP3", 3),
	)

	DescribeTable("fills in the sentinels' port",
		func(addr, want string) {
			Expect(ConnectSentinel(redis.Options{Addr: addr}).String()).To(Equal("Redis<" + want + " db:0>"))
		},
		Entry(nil, " host ", "host:26379"), Entry(nil, "host:", "host:26379"), Entry(nil, "::1", "[::1]:26379"),
		Entry(nil, "host:6379", "host:6379"), Entry(nil, "/run/sentinel.sock", "/run/sentinel.sock"),
	)
})
