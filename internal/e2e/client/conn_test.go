package client_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("connection state", func() {
	DescribeTable("is refused on a pooled client, with what to use",
		func(instead string, args ...any) {
			Expect(rdb.Do(ctx, args...).Err()).To(MatchError(HaveSuffix("use " + instead)))
		},
		Entry(nil, "Conn", "SELECT", 1),
		Entry(nil, "Conn", "client", "Reply", "off"),
		Entry(nil, "TxPipeline", "multi"),
		Entry(nil, "Watch", "watch", "k"),
		Entry(nil, "Subscribe", "subscribe", "c"),
	)

	It("works in a Conn or a pipeline, and never reaches the pool", func() {
		client := Connect(redis.Options{Addr: server.Addr(), PoolSize: 1})
		conn := client.Conn()
		Must(conn.Select(ctx, 1))
		Must(conn.Incr(ctx, "k"))
		Expect(conn.Close()).To(Succeed())
		Expect(client.Get(ctx, "k").Err()).To(Equal(redis.Nil))

		pipe := client.Pipeline()
		pipe.Select(ctx, 1)
		get := pipe.Get(ctx, "k")
		Expect(pipe.Exec(ctx)).To(HaveLen(2))
		Expect(get.Val()).To(Equal("1"))
		Expect(client.Get(ctx, "k").Err()).To(Equal(redis.Nil))
	})
})

var _ = Describe("Conn", func() {
	It("keeps one connection, and returns it to the pool", func() {
		conn := rdb.Conn()
		id := Must(conn.ClientID(ctx)).Val()
		Expect(rdb.ClientID(ctx).Result()).NotTo(Equal(id))
		Together(4, func(int) { Expect(conn.ClientID(ctx).Result()).To(Equal(id)) })
		Expect(conn.Close()).To(Succeed())
		Expect(rdb.ClientID(ctx).Result()).To(Equal(id))
		Expect([]error{conn.Ping(ctx).Err(), conn.Close()}).To(HaveEach(redis.ErrClosed))
	})

	It("ends its wait for the pool when it is closed", func() {
		client := Connect(redis.Options{Addr: server.Addr(), PoolSize: 1, PoolTimeout: time.Hour})
		holder, waiter := client.Conn(), client.Conn()
		Must(holder.Ping(ctx))
		result := make(chan error, 1)
		go func() { result <- waiter.Ping(ctx).Err() }()
		Eventually(client.PoolStats).Should(HaveField("PendingRequests", BeEquivalentTo(1)))

		Expect(waiter.Close()).To(Succeed())
		Eventually(result).Should(Receive(Equal(redis.ErrClosed)))
		Expect(holder.Close()).To(Succeed())
		Must(client.Ping(ctx))
	})

	It("reconnects only while it has no state", func() {
		conn := rdb.Conn()
		defer conn.Close()
		kill := func() { Must(rdb.ClientKillByFilter(ctx, "id", fmt.Sprint(Must(conn.ClientID(ctx)).Val()))) }
		kill()
		Must(conn.Select(ctx, 1))
		kill()
		Expect(conn.Incr(ctx, "k").Err()).To(MatchError(ContainSubstring("connection was lost")))
		Expect(rdb.DBSize(ctx).Result()).To(BeZero())
	})

	It("adds nothing to a transaction that is written by hand", func() {
		conn := Connect(redis.Options{Addr: server.Addr(), Protocol: 2}).Conn()
		Must(conn.Do(ctx, "multi"))
		Must(conn.Do(Within(time.Minute), "blpop", "k", 0))
		Expect(conn.Do(ctx, "exec").Slice()).To(Equal([]any{nil}))
	})

	It("ends its call when it is closed", func() {
		conn := rdb.Conn()
		pop := Async(func() error { return conn.BLPop(ctx, 0, "k").Err() })
		Eventually(func() string { return rdb.Info(ctx, "clients").Val() }).Should(ContainSubstring("blocked_clients:1"))
		Expect(conn.Close()).To(Succeed())
		Expect(Await(pop)).To(Equal(redis.ErrClosed))
	})
})
