package options_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("UniversalOptions", func() {
	It("pass on the fields of each kind", func() {
		opt := &redis.UniversalOptions{
			Addrs: []string{"a:1", " ", "b:1"}, MasterName: "m", SentinelUsername: "u", SentinelPassword: "p",
			MaxRedirects: 5, ReadOnly: true, RouteByLatency: true, RouteRandomly: true,
			ClusterStateReloadInterval: -1, UseDisconnectedReplicas: true,
		}
		Expect(opt.Simple()).To(Equal(&redis.Options{Addr: "a:1"}))
		Expect(opt.Cluster()).To(Equal(&redis.ClusterOptions{
			Addrs: []string{"a:1", "b:1"}, MaxRedirects: 5, ReadOnly: true, RouteByLatency: true, RouteRandomly: true,
			ClusterStateReloadInterval: -1,
		}))
		Expect(opt.Failover()).To(Equal(&redis.FailoverOptions{
			SentinelAddrs: []string{"a:1", "b:1"}, MasterName: "m", SentinelUsername: "u", SentinelPassword: "p",
			ReplicaOnly: true, RouteByLatency: true, RouteRandomly: true, UseDisconnectedReplicas: true,
		}))
		Expect(opt.Addrs).To(Equal([]string{"a:1", " ", "b:1"}))
	})

	It("default to the local ports, also when nil", func() {
		for _, opt := range []*redis.UniversalOptions{nil, {}} {
			Expect(opt.Simple().Addr).To(Equal("127.0.0.1:6379"))
			Expect(opt.Cluster().Addrs).To(ConsistOf("127.0.0.1:6379"))
			Expect(opt.Failover().SentinelAddrs).To(ConsistOf("127.0.0.1:26379"))
		}
	})
})

var _ = Describe("NewUniversalClient", func() {
	expectWorking := func(opt *redis.UniversalOptions, kind redis.UniversalClient) {
		GinkgoHelper()
		c := Closing(redis.NewUniversalClient(opt))
		Expect(c).To(BeAssignableToTypeOf(kind))
		for _, key := range []string{"a", "b", "c"} {
			Expect(c.Set(ctx, key, key, 0).Err()).To(Succeed())
			Expect(c.Get(ctx, key).Result()).To(Equal(key))
		}
	}

	It("makes a Client for one address", func() {
		addr := redistest.Start(GinkgoT()).Addr()
		expectWorking(&redis.UniversalOptions{Addrs: []string{addr}}, &redis.Client{})
		expectWorking(&redis.UniversalOptions{Addrs: []string{addr, ""}, RouteRandomly: true}, &redis.Client{})
	})

	It("makes a ClusterClient for several, or with IsClusterMode", func() {
		addrs := redistest.StartCluster(GinkgoT(), 2, 0).Addrs()
		expectWorking(&redis.UniversalOptions{Addrs: addrs}, &redis.ClusterClient{})
		expectWorking(&redis.UniversalOptions{Addrs: addrs[:1], IsClusterMode: true}, &redis.ClusterClient{})
	})

	It("asks sentinels if there is a MasterName", func() {
		set := redistest.StartSentinel(GinkgoT(), 0, 2)
		addrs, name := set.Addrs(), set.MasterName()
		expectWorking(&redis.UniversalOptions{Addrs: addrs, MasterName: name}, &redis.Client{})
		expectWorking(&redis.UniversalOptions{Addrs: addrs, MasterName: name, IsClusterMode: true}, &redis.ClusterClient{})
		expectWorking(&redis.UniversalOptions{Addrs: addrs, MasterName: name, RouteRandomly: true}, &redis.ClusterClient{})
		expectWorking(&redis.UniversalOptions{Addrs: addrs, MasterName: name, RouteByLatency: true}, &redis.ClusterClient{})
	})
})
