package client_test

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("the pool", func() {
	conns := func(total, idle int) OmegaMatcher {
		return And(HaveField("TotalConns", uint32(total)), HaveField("IdleConns", uint32(idle)))
	}

	It("counts hits and misses", func() {
		client := Connect(redis.Options{Addr: server.Addr()})
		for range 3 {
			Must(client.Ping(ctx))
		}
		Expect(*client.PoolStats()).To(Equal(redis.PoolStats{Hits: 2, Misses: 1, TotalConns: 1, IdleConns: 1}))
	})

	It("reuses the newest connection, or the oldest with PoolFIFO", func() {
		for fifo, want := range map[bool]int{false: 2, true: 0} {
			client := Connect(redis.Options{Addr: server.Addr(), PoolFIFO: fifo})
			ids, release := hold(client, 3)
			release()
			Expect(client.ClientID(ctx).Result()).To(Equal(ids[want]))
		}
	})

	It("makes callers wait beyond PoolSize, until PoolTimeout or their context's end", func() {
		client := Connect(redis.Options{Addr: server.Addr(), PoolSize: 1, PoolTimeout: 50 * time.Millisecond})
		hold(client, 1)
		Expect(client.Incr(ctx, "k").Err()).To(Equal(redis.ErrPoolTimeout))
		Expect(client.PoolStats().Timeouts).To(BeEquivalentTo(1))

		client = Connect(redis.Options{Addr: server.Addr(), PoolSize: 1, PoolTimeout: time.Hour})
		_, release := hold(client, 1)
		Expect(client.Incr(Within(10*time.Millisecond), "k").Err()).To(Equal(context.DeadlineExceeded))
		waiter := Async(func() *redis.IntCmd { return client.Incr(ctx, "k") })
		Eventually(client.PoolStats).Should(HaveField("PendingRequests", uint32(1)))
		release()
		Expect(Await(waiter).Result()).To(BeEquivalentTo(1))
		Expect(client.PoolStats()).To(And(HaveField("WaitCount", uint32(1)), HaveField("WaitDurationNs", BeNumerically(">", 0))))
	})

	It("refuses calls beyond MaxActiveConns, blocking ones too", func() {
		client := Connect(redis.Options{Addr: server.Addr(), MaxActiveConns: 2})
		_, release := hold(client, 2)
		Expect(client.Ping(ctx).Err()).To(Equal(redis.ErrPoolExhausted))
		Expect(client.BLPop(ctx, 0, "k").Err()).To(Equal(redis.ErrPoolExhausted))
		release()
		Must(client.Ping(ctx))
	})

	It("keeps between MinIdleConns and MaxIdleConns", func() {
		client := Connect(redis.Options{Addr: server.Addr(), MinIdleConns: 2, MaxIdleConns: 3})
		Eventually(client.PoolStats).Should(conns(2, 2))
		_, release := hold(client, 4)
		Eventually(client.PoolStats).Should(And(HaveField("IdleConns", BeNumerically(">=", 2))))
		release()
		Expect(client.PoolStats()).To(conns(3, 3))
	})

	DescribeTable("closes old connections without traffic",
		func(opt redis.Options) {
			client, proxy := proxied(opt)
			Eventually(proxy.Open).Should(BeZero())
			Expect(client.PoolStats()).To(And(conns(0, 0), HaveField("StaleConns", uint32(1))))
		},
		Entry("by ConnMaxIdleTime", redis.Options{ConnMaxIdleTime: 30 * time.Millisecond}),
		Entry("by ConnMaxLifetime", redis.Options{ConnMaxIdleTime: -1, ConnMaxLifetime: 30 * time.Millisecond, ConnMaxLifetimeJitter: 10 * time.Millisecond}),
	)

	It("dials no more than MaxConcurrentDials at once", func() {
		var dialing, peak atomic.Int32
		proceed := make(chan struct{})
		defer close(proceed)
		client := Connect(redis.Options{Addr: server.Addr(), MinIdleConns: 5, MaxConcurrentDials: 1, Dialer: func(_ context.Context, network, addr string) (net.Conn, error) {
			peak.Store(max(peak.Load(), dialing.Add(1)))
			defer dialing.Add(-1)
			<-proceed
			return net.Dial(network, addr)
		}})
		for range 5 {
			Eventually(dialing.Load).ShouldNot(BeZero())
			Consistently(dialing.Load, 10*time.Millisecond, time.Millisecond).Should(BeNumerically("<=", 1))
			Eventually(proceed).Should(BeSent(struct{}{}))
		}
		Eventually(client.PoolStats).Should(conns(5, 5))
		Expect(peak.Load()).To(BeEquivalentTo(1))
	})

	DescribeTable("shares round trips",
		func(opt redis.Options, batches OmegaMatcher) {
			opt.PoolSize = 1
			client, proxy := proxied(opt)
			proxy.SetLatency(2 * time.Millisecond)
			Together(63, func(i int) { Expect(client.Echo(ctx, Key(i)).Result()).To(Equal(Key(i))) })
			Expect(client.BatchStats()).To(And(HaveField("Calls", uint64(64)), HaveField("Batches", batches)))
		},
		Entry("by default", redis.Options{}, BeNumerically("<", 64)),
		Entry("not with DisableBatching", redis.Options{DisableBatching: true}, BeEquivalentTo(64)),
	)

	It("fails every call after Close, a second Close too", func() {
		Expect(rdb.Close()).To(Succeed())
		_, pipeErr := rdb.Pipelined(ctx, func(p redis.Pipeliner) error { return p.Ping(ctx).Err() })
		Expect([]error{rdb.Incr(ctx, "k").Err(), rdb.Conn().Ping(ctx).Err(), pipeErr, rdb.Close()}).To(HaveEach(BeIdenticalTo(redis.ErrClosed)))
		Expect(redis.ErrClosed).To(MatchError("redis: client is closed"))
	})
})
