package ecosystem_test

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-redis/cache/v9"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/redis/go-redis/v9"

	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = onEachServer("cache", func(start func() string) {
	type page struct {
		Title string
		Body  string // long enough to be compressed
	}
	home := page{"Home", strings.Repeat("welcome ", 1000)}

	It("stores, expires and deletes a struct", func() {
		rdb := Connect(redis.Options{Addr: start()})
		pages := cache.New(&cache.Options{Redis: rdb})
		var got page

		Expect(pages.Set(&cache.Item{Ctx: ctx, Key: "home", Value: home, TTL: time.Hour})).To(Succeed())
		Expect(pages.Get(ctx, "home", &got)).To(Succeed())
		Expect(got).To(Equal(home))
		Expect(rdb.TTL(ctx, "home").Result()).To(BeNumerically("~", time.Hour, time.Minute))
		Expect(pages.Delete(ctx, "home")).To(Succeed())
		Expect(pages.Get(ctx, "home", &got)).To(MatchError(cache.ErrCacheMiss))
	})

	It("computes a value once for many callers, on a Ring", func() {
		ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": start(), "b": start()}})
		pages := cache.New(&cache.Options{Redis: ring})
		var computed atomic.Int32

		Together(16, func(int) {
			var got page
			Expect(pages.Once(&cache.Item{Ctx: ctx, Key: "home", Value: &got, Do: func(*cache.Item) (any, error) {
				computed.Add(1)
				return home, nil
			}})).To(Succeed())
			Expect(got).To(Equal(home))
		})
		Expect(computed.Load()).To(BeEquivalentTo(1))
	})
})
