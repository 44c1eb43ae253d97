package client_test

import (
	"context"
	"math"
	"net"
	"runtime"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gstruct"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var _ = Describe("Options", func() {
	filled := func(opt redis.Options) *redis.Options {
		opt.Dialer = NoDial
		return Connect(opt).Options()
	}

	It("has defaults", func() {
		size := 10 * runtime.GOMAXPROCS(0)
		Expect(*filled(redis.Options{})).To(gstruct.MatchFields(gstruct.IgnoreExtras, gstruct.Fields{
			"Network": Equal("tcp"), "Addr": Equal("localhost:6379"), "Protocol": Equal(3),
			"PoolSize": Equal(size), "MaxConcurrentDials": Equal(size), "PoolTimeout": Equal(4 * time.Second),
			"DialTimeout": Equal(5 * time.Second), "ReadTimeout": Equal(3 * time.Second), "WriteTimeout": Equal(3 * time.Second),
			"MaxRetries": Equal(3), "MinRetryBackoff": Equal(8 * time.Millisecond), "MaxRetryBackoff": Equal(512 * time.Millisecond),
			"ConnMaxIdleTime": Equal(30 * time.Minute), "ReadBufferSize": Equal(32 << 10), "WriteBufferSize": Equal(32 << 10),
		}))
	})

	DescribeTable("derives the other timeouts from ReadTimeout",
		func(given, read, pool time.Duration) {
			opt := filled(redis.Options{ReadTimeout: given})
			Expect([]time.Duration{opt.ReadTimeout, opt.WriteTimeout, opt.PoolTimeout}).To(Equal([]time.Duration{read, read, pool}))
		},
		Entry(nil, time.Second, time.Second, 2*time.Second),
		Entry(nil, time.Duration(-1), time.Duration(0), 30*time.Second),
		Entry(nil, time.Duration(-2), time.Duration(-1), 30*time.Second),
	)

	It("reads back what is turned off as 0", func() {
		opt := filled(redis.Options{MaxRetries: -1, MinRetryBackoff: -1, MaxRetryBackoff: -1})
		Expect([]any{opt.MaxRetries, opt.MinRetryBackoff, opt.MaxRetryBackoff}).To(HaveEach(BeZero()))
	})

	DescribeTable("cleans an address",
		func(given, want string) {
			Expect(Connect(redis.Options{Addr: given}).String()).To(Equal("Redis<" + want + " db:0>"))
		},
		Entry(nil, " cache.invalid ", "cache.invalid:6379"),
		Entry(nil, "cache.invalid: 7000", "cache.invalid:7000"),
		Entry(nil, "::1", "[::1]:6379"),
		Entry(nil, "[::1]", "[::1]:6379"),
	)

	DescribeTable("fails every call if it is invalid",
		func(opt redis.Options, why string) {
			client := Connect(onServer(opt))
			err := client.Ping(ctx).Err()
			Expect(err).To(MatchError(ContainSubstring(why)))
			Expect(client.Conn().Ping(ctx).Err()).To(MatchError(err.Error()))
			Expect(err.Error() + client.String()).NotTo(ContainSubstring("hunter2"))
		},
		Entry(nil, redis.Options{Protocol: 4}, "Protocol is 4"),
		Entry(nil, redis.Options{DB: -1}, "DB is -1"),
		Entry(nil, redis.Options{PoolSize: -1}, "PoolSize is -1"),
		Entry(nil, redis.Options{ReadBufferSize: -1}, "ReadBufferSize"),
		Entry(nil, redis.Options{ReadBufferSize: math.MaxInt}, "1 GiB"),
		Entry(nil, redis.Options{WriteBufferSize: -1}, "WriteBufferSize"),
		Entry(nil, redis.Options{Network: "pigeon"}, "pigeon"),
		Entry(nil, redis.Options{Addr: "a:b:c"}, "not host:port"),
		Entry(nil, redis.Options{Addr: "redis://:hunter2@host", Dialer: NoDial}, "use ParseURL"),
	)

	It("is copied, and the first call dials the default address", func() {
		var dialed Journal[string]
		opt := &redis.Options{MaxRetries: -1, Logger: Quiet}
		opt.Dialer = func(_ context.Context, network, addr string) (net.Conn, error) {
			dialed.Add(network + " " + addr)
			return nil, errBoom
		}
		client := redis.NewClient(opt)
		defer client.Close()
		Expect(opt.Addr).To(BeEmpty())
		opt.Addr = "changed"
		Consistently(dialed.All, 20*time.Millisecond).Should(BeEmpty())
		Expect(client.Ping(ctx).Err()).To(Equal(errBoom))
		Expect(dialed.All()).To(Equal([]string{"tcp localhost:6379"}))
	})

	It("may be nil", func() {
		client := redis.NewClient(nil)
		Expect(client.Options().Addr).To(Equal("localhost:6379"))
		Expect(client.Close()).To(Succeed())
	})

	It("works with the smallest buffers, and with UnstableResp3", func() {
		client := Connect(redis.Options{Addr: server.Addr(), ReadBufferSize: 1, WriteBufferSize: 1, UnstableResp3: true})
		Together(8, func(i int) {
			value := strings.Repeat(Key(i), 1000)
			Expect(client.Echo(ctx, value).Result()).To(Equal(value))
		})
		Expect(client.BatchStats()).To(Equal(redis.BatchStats{Batches: 8, Calls: 8}))
	})

	It("reports connection failures to Logger, at a limited rate", func() {
		out := NewLog()
		client := Connect(redis.Options{Addr: server.Addr(), Dialer: NoDial, Logger: out.Logger})
		Expect(client.Ping(ctx).Err()).To(Equal(ErrNoDial))
		Expect(out.Count("cannot connect")).To(Equal(1))
	})

	DescribeTable("tries MaxRetries more times, with backoff",
		func(opt redis.Options, attempts int, pauses time.Duration) {
			fake := fakeserver.Start(GinkgoT(), fakeserver.Replies(map[string]string{"incr": "-LOADING wait\r\n"}))
			opt.Addr = fake.Addr()
			started := time.Now()
			Expect(Connect(onServer(opt)).Incr(ctx, "k").Err()).To(MatchError("LOADING wait"))
			Expect(fake.Count("incr")).To(Equal(attempts))
			Expect(time.Since(started)).To(BeNumerically(">=", pauses))
		},
		Entry("by default", redis.Options{}, 4, 24*time.Millisecond),
		Entry("never", redis.Options{MaxRetries: -1}, 1, time.Duration(0)),
		Entry("with a floor", redis.Options{MaxRetries: 1, MinRetryBackoff: 80 * time.Millisecond}, 2, 80*time.Millisecond),
		Entry("with no pause", redis.Options{MaxRetries: 50, MinRetryBackoff: time.Hour, MaxRetryBackoff: -1}, 51, time.Duration(0)),
	)
})
