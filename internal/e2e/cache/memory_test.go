package cache_test

import (
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// eachKey queues a command for each of n keys, in pipelines that the cache takes.
func eachKey(client *redis.Client, prefix string, n int, queue func(p redis.Pipeliner, key string)) {
	GinkgoHelper()
	p := client.Pipeline()
	for i := range n {
		queue(p, prefix+strconv.Itoa(i))
		if p.Len() == 100 || i == n-1 {
			Expect(p.Exec(ctx)).Error().NotTo(HaveOccurred())
		}
	}
}

func fill(prefix string, n, size int) {
	value := strings.Repeat("v", size)
	eachKey(other, prefix, n, func(p redis.Pipeliner, key string) { p.Set(ctx, key, value, 0) })
}

func readAll(prefix string, n int) {
	eachKey(rdb, prefix, n, func(p redis.Pipeliner, key string) { p.Get(ctx, key) })
}

var _ = Describe("the budget", func() {
	const budget = 1 << 20

	BeforeEach(func() {
		rdb = Connect(redis.Options{Addr: server.Addr(), Cache: &redis.CacheOptions{MaxBytes: budget}})
	})

	DescribeTable("holds, overhead counted, at ten times the data that fits",
		func(n, size int) {
			fill("k", n, size)
			readAll("k", 1)
			before := testkit.LiveHeap()
			readAll("k", n)
			stats := rdb.CacheStats()
			Expect(stats.Entries).To(BeNumerically("<", n/10))
			Expect(stats.Evictions).To(BeEquivalentTo(int64(n) - stats.Entries))
			Expect(stats.Bytes).To(BeNumerically("~", budget*0.95, budget*0.05))
			Expect(testkit.LiveHeap() - before).To(BeNumerically("<=", budget))
		},
		Entry("tiny values", 30_000, 8),
		Entry("values of 3 KiB", 3_500, 3<<10),
		Entry("values of 33 KiB", 330, 33<<10),
	)

	It("keeps the hot keys through a pass over cold ones", func() {
		fill("hot", 300, 1024)
		fill("cold", 7_000, 1024)
		for range 3 {
			readAll("hot", 300)
		}
		readAll("cold", 7_000)
		before := rdb.CacheStats()
		readAll("hot", 300)
		Expect(rdb.CacheStats().Hits - before.Hits).To(BeEquivalentTo(300))
	})

	It("passes over a reply that would push out much", func() {
		fill("large", 1, budget/4)
		for range 3 {
			Expect(rdb.Get(ctx, "large0").Result()).To(HaveLen(budget / 4))
		}
		Expect(rdb.CacheStats().Bytes).To(BeNumerically("<", 2048))
	})
})
