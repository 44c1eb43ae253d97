package cache_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("a tracking connection that is held up", func() {
	const size = 1 << 20

	patient := func(timeout time.Duration) *redis.Client {
		client := Connect(redis.Options{Addr: proxy.Addr(), Cache: &redis.CacheOptions{MaxBytes: size}, ReadTimeout: timeout, MaxRetries: -1})
		warm(client, "k", "v")
		return client
	}
	inBackground := func(read func() string) <-chan string {
		result := make(chan string, 1)
		go func() { result <- read() }()
		return result
	}

	BeforeEach(func() { Must(other.MSet(ctx, "k", "v", "a", "1", "b", "2", "large", strings.Repeat("v", size))) })

	It("by a large reply lets other misses pass, and is spared that read afterwards", func() {
		rdb = patient(time.Minute)
		proxy.Throttle(size / 64)
		large := inBackground(func() string { return rdb.Get(ctx, "large").Val() })
		Eventually(func() int { return calls("get") }).Should(Equal(2))

		Eventually(inBackground(func() string { return rdb.Get(ctx, "a").Val() })).Should(Receive(Equal("1")))
		Eventually(inBackground(func() string {
			p := rdb.Pipeline()
			a, b := p.Get(ctx, "a"), p.Get(ctx, "b")
			_, _ = p.Exec(ctx) // a failure leaves the values empty
			return a.Val() + b.Val()
		})).Should(Receive(Equal("12")))
		Expect(large).NotTo(Receive())

		Eventually(entries(rdb)).Should(BeZero(), "invalidations are held up too")
		proxy.Throttle(0)
		Eventually(large).Should(Receive(HaveLen(size)))
		warm(rdb, "a", "1")
		fetches := calls("pttl")
		Expect(rdb.Get(ctx, "large").Result()).To(HaveLen(size))
		Expect(calls("pttl")).To(Equal(fetches))
	})

	It("is spared a read that was too large, though its key is written", func() {
		rdb = patient(time.Minute)
		for range 3 {
			Must(rdb.Append(ctx, "large", "v"))
			Must(rdb.Get(ctx, "large"))
		}
		Expect(calls("pttl")).To(Equal(2), "one for each key")
	})

	It("by silence is replaced, even with no read timeout", func() {
		rdb = patient(-1)
		proxy.FreezeExisting()
		Eventually(inBackground(func() string { return rdb.Get(ctx, "a").Val() })).Should(Receive(Equal("1")))
		warm(rdb, "b", "2")
	})

	It("does not cut short the longer wait of WithTimeout", func() {
		rdb = patient(500 * time.Millisecond)
		proxy.FreezeExisting()
		Expect(rdb.WithTimeout(time.Minute).Get(ctx, "a").Result()).To(Equal("1"))
	})
})
