package ring_test

import (
	"cmp"
	"context"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/e2e/sharded"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

func TestRing(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(sharded.Patience)
	RunSpecs(t, "Ring")
}

var (
	names   = []string{"a", "b", "c"}
	servers = map[string]*redistest.Server{}
	direct  = map[string]*redis.Client{}
)

var _ = BeforeSuite(func() {
	for _, name := range names {
		servers[name] = redistest.Start(GinkgoT())
		direct[name] = Connect(redis.Options{Addr: servers[name].Addr()})
	}
})

var _ = BeforeEach(func(ctx context.Context) {
	for _, c := range direct {
		Expect(c.FlushAll(ctx).Err()).To(Succeed())
	}
})

func addrsOf(names ...string) map[string]string {
	addrs := map[string]string{}
	for _, name := range names {
		addrs[name] = servers[name].Addr()
	}
	return addrs
}

// withDefaults fills in what opt leaves out: all the servers, and a timeout that a
// busy machine does not reach.
func withDefaults(opt redis.RingOptions) redis.RingOptions {
	if opt.Addrs == nil {
		opt.Addrs = addrsOf(names...)
	}
	opt.ReadTimeout = cmp.Or(opt.ReadTimeout, 10*time.Second)
	return opt
}

func shardFor(r *redis.Ring, key string) *redis.Client {
	GinkgoHelper()
	c, err := r.GetShardClientForKey(key)
	Expect(err).NotTo(HaveOccurred())
	return c
}

func addrFor(r *redis.Ring, key string) string {
	GinkgoHelper()
	return shardFor(r, key).Options().Addr
}

func allStores() []redis.Cmdable { return []redis.Cmdable{direct["a"], direct["b"], direct["c"]} }

var _ = Describe("like a cluster", func() {
	sharded.Specs(func(s sharded.Setup) sharded.Client {
		return ConnectRing(withDefaults(redis.RingOptions{Protocol: s.Protocol, Limiter: s.Limiter, NewClient: func(opt *redis.Options) *redis.Client {
			c := redis.NewClient(opt)
			if s.OnNode != nil {
				s.OnNode(c)
			}
			return c
		}}))
	})
})
