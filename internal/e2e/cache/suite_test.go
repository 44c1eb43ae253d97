// Package cache_test checks the promises of the client-side cache on real servers.
package cache_test

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var (
	ctx = context.Background()

	server *redistest.Server
	proxy  *faultproxy.Proxy // in front of server
	rdb    *redis.Client     // has a cache, and goes through proxy
	other  *redis.Client     // has none, and goes straight to server
)

func TestCache(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(20 * time.Second)
	RunSpecs(t, "Cache")
}

var _ = BeforeSuite(func() { server = redistest.Start(GinkgoT()) })

var _ = BeforeEach(func() {
	other = Connect(redis.Options{Addr: server.Addr()})
	Must(other.FlushAll(ctx))
	Must(other.ConfigResetStat(ctx))
	proxy = faultproxy.Start(GinkgoT(), server.Addr())
	rdb = cached(redis.CacheOptions{})
})

func cached(opt redis.CacheOptions) *redis.Client {
	return Connect(redis.Options{Addr: proxy.Addr(), Cache: &opt})
}

// calls returns how often the server has run a command during this spec.
func calls(name string) int {
	GinkgoHelper()
	return TimesRun(other, name)
}

// A cachingClient is any kind of client.
type cachingClient interface {
	redis.Cmdable
	CacheStats() redis.CacheStats
}

// warm reads key until the cache serves it, and checks its value.
func warm(client cachingClient, key, want string) {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		before := client.CacheStats().Hits
		g.Expect(client.Get(ctx, key).Result()).To(Equal(want))
		g.Expect(client.CacheStats().Hits).To(BeNumerically(">", before))
	}).Should(Succeed())
}

func entries(client cachingClient) func() int64 {
	return func() int64 { return client.CacheStats().Entries }
}

func valueOf(client cachingClient, key string) func() (string, error) {
	return func() (string, error) { return client.Get(ctx, key).Result() }
}
