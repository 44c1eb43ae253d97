package cache_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var _ = Describe("when tracking may have lapsed", func() {
	BeforeEach(func() { Must(other.Set(ctx, "k", "old", 0)) })

	DescribeTable("the entries go, and the cache recovers",
		func(fault func()) {
			rdb = Connect(redis.Options{Addr: proxy.Addr(), Cache: &redis.CacheOptions{}, ReadTimeout: time.Second})
			warm(rdb, "k", "old")
			fault()
			Must(other.Set(ctx, "k", "new", 0))
			Eventually(entries(rdb)).Should(BeZero())
			warm(rdb, "k", "new")
		},
		Entry("a cut", func() { proxy.CutAll() }),
		Entry("a silent connection", func() { proxy.FreezeExisting() }),
		Entry("CLIENT KILL", func() { Must(other.ClientKillByFilter(ctx, "type", "normal")) }),
	)

	It("finds a silent connection with no read timeout", func() {
		rdb = Connect(redis.Options{Addr: proxy.Addr(), Cache: &redis.CacheOptions{}, ReadTimeout: -1})
		warm(rdb, "k", "old")
		proxy.FreezeExisting()
		Eventually(entries(rdb)).Should(BeZero())
	})

	It("times a miss out as any read", func() {
		rdb = Connect(redis.Options{Addr: proxy.Addr(), Cache: &redis.CacheOptions{}, MaxRetries: -1})
		warm(rdb, "k", "old")
		proxy.Freeze()
		Expect(rdb.WithTimeout(20*time.Millisecond).Get(ctx, "cold").Err()).To(MatchError(func(err error) bool {
			timeout, ok := err.(interface{ Timeout() bool })
			return ok && timeout.Timeout()
		}, "is a timeout"))
	})

	It("keeps tracking while pooled connections come and go", func() {
		rdb = Connect(redis.Options{Addr: proxy.Addr(), Cache: &redis.CacheOptions{}, ConnMaxIdleTime: time.Millisecond, MaxActiveConns: 1})
		Must(rdb.Set(ctx, "k", "mine", 0))
		warm(rdb, "k", "mine")
		Eventually(func() uint32 { return rdb.PoolStats().TotalConns }).Should(BeZero())
		Must(other.Set(ctx, "k", "new", 0))
		Eventually(valueOf(rdb, "k")).Should(Equal("new"))
	})

	It("serves nothing after Close, and leaves no goroutine", func() {
		before := testkit.Goroutines()
		rdb = cached(redis.CacheOptions{})
		warm(rdb, "k", "old")
		Expect(rdb.Close()).To(Succeed())
		Expect(rdb.Get(ctx, "k").Err()).To(Equal(redis.ErrClosed))
		Expect(entries(rdb)()).To(BeZero())
		before.ExpectNoLeaks()
	})
})

var _ = Describe("where tracking cannot work", func() {
	DescribeTable("the first call names the cause",
		func(options func() redis.Options, cause string) {
			for _, call := range []func(*redis.Client) error{
				func(c *redis.Client) error { return c.Get(ctx, "k").Err() },
				func(c *redis.Client) error { return c.Ping(ctx).Err() },
			} {
				opt := options()
				if opt.Cache == nil {
					opt.Cache = &redis.CacheOptions{}
				}
				Expect(call(Connect(opt))).To(MatchError(MatchRegexp(cause)))
			}
		},
		Entry("Protocol 2", func() redis.Options { return redis.Options{Addr: server.Addr(), Protocol: 2} }, "Cache needs RESP3, and Protocol is 2"),
		Entry("a server without HELLO", func() redis.Options {
			fake := fakeserver.Start(GinkgoT(), fakeserver.Replies(map[string]string{"hello": "-ERR unknown command\r\n"}))
			return redis.Options{Addr: fake.Addr()}
		}, "Cache needs RESP3, and .* refused HELLO 3"),
		Entry("an ACL without CLIENT", func() redis.Options {
			Must(other.Do(ctx, "acl", "setuser", "limited", "on", ">secret", "~*", "+@all", "-client"))
			return redis.Options{Addr: server.Addr(), Username: "limited", Password: "secret"}
		}, "Cache needs CLIENT TRACKING, .* NOPERM"),
		Entry("a negative MaxBytes", func() redis.Options {
			return redis.Options{Addr: server.Addr(), Cache: &redis.CacheOptions{MaxBytes: -1}}
		}, "Cache.MaxBytes is -1"),
		Entry("a negative MaxAge", func() redis.Options {
			return redis.Options{Addr: server.Addr(), Cache: &redis.CacheOptions{MaxAge: -time.Second}}
		}, "Cache.MaxAge is -1s"),
	)

	It("keeps nothing whose expiry it may not ask for", func() {
		Must(other.Set(ctx, "k", "v", 0))
		Must(other.Do(ctx, "acl", "setuser", "timeless", "on", ">secret", "~*", "+@all", "-pttl"))
		rdb = Connect(redis.Options{Addr: server.Addr(), Username: "timeless", Password: "secret", Cache: &redis.CacheOptions{}})
		Expect(rdb.Get(ctx, "k").Result()).To(Equal("v"))
		Expect(entries(rdb)()).To(BeZero())
	})
})
