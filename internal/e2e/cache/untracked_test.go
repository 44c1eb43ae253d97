package cache_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("a change that sends no invalidation", func() {
	It("is noticed if it is SWAPDB, also by a user who may not run INFO", func() {
		Must(other.ACLSetUser(ctx, "plain", "on", ">secret", "~*", "+@all", "-info"))
		DeferCleanup(func() { Must(other.ACLDelUser(ctx, "plain")) })
		restricted := Connect(redis.Options{Addr: server.Addr(), Username: "plain", Password: "secret", Cache: &redis.CacheOptions{}})
		Must(other.Set(ctx, "k", "old", 0))
		Must(Connect(redis.Options{Addr: server.Addr(), DB: 1}).Set(ctx, "k", "new", 0))
		warm(rdb, "k", "old")
		warm(restricted, "k", "old")
		Must(other.Do(ctx, "swapdb", 0, 1))
		Eventually(valueOf(rdb, "k")).Should(Equal("new"))
		Eventually(valueOf(restricted, "k")).Should(Equal("new"))
	})

	It("is noticed if it is a BITFIELD that failed, and costs nothing while there is none", func() {
		Must(other.Set(ctx, "k", "a", 0))
		warm(rdb, "k", "a")
		before := calls("info")
		Eventually(func() int { before++; return calls("info") - before }).Should(BeNumerically(">", 0)) // each look counts too
		Consistently(entries(rdb)).Should(BeEquivalentTo(1))

		Must(other.Do(ctx, "bitfield", "k", "overflow", "fail", "incrby", "u8", 8, 300))
		Eventually(valueOf(rdb, "k")).Should(Equal("a\x00"))
	})
})
