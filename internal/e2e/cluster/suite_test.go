package cluster_test

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/e2e/sharded"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/redistest"
)

func TestCluster(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(sharded.Patience)
	RunSpecs(t, "Cluster")
}

// cluster has three masters with a replica each. No spec kills one of them.
var cluster *redistest.Cluster

var _ = BeforeSuite(func() {
	cluster = redistest.StartCluster(GinkgoT(), 3, 1)
	for _, node := range cluster.Nodes() { // so that a busy machine causes no failover
		Expect(direct(node).ConfigSet(context.Background(), "cluster-node-timeout", "60000").Err()).To(Succeed())
	}
})

var _ = BeforeEach(func(ctx context.Context) {
	for _, master := range masters() {
		Expect(direct(master).FlushAll(ctx).Err()).To(Succeed())
	}
})

func masters() []*redistest.Server { return cluster.Nodes()[:3] }

// replicaOf returns the replica of masters()[i].
func replicaOf(i int) *redistest.Server { return cluster.Nodes()[3+i] }

func direct(node *redistest.Server) *redis.Client {
	return Connect(redis.Options{Addr: node.Addr(), ReadTimeout: sharded.Patience})
}

// withDefaults fills in what opt leaves out: the first master as the seed, and a
// timeout that a busy machine does not reach.
func withDefaults(opt redis.ClusterOptions) redis.ClusterOptions {
	if opt.Addrs == nil {
		opt.Addrs = cluster.Addrs()[:1]
	}
	opt.ReadTimeout = cmp.Or(opt.ReadTimeout, 10*time.Second)
	return opt
}

// warm returns a client that has loaded the slot map, and keeps it until
// something fails.
func warm(ctx context.Context, opt redis.ClusterOptions) *redis.ClusterClient {
	GinkgoHelper()
	opt.ClusterStateReloadInterval = -1
	c := ConnectCluster(withDefaults(opt))
	Expect(c.Ping(ctx).Err()).To(Succeed())
	return c
}

// tagOn returns a hash tag that the given one of n masters has at first.
func tagOn(master, n int) string {
	for i := 0; ; i++ {
		if tag := fmt.Sprintf("{t%d}", i); topology.Slot(tag)*n/topology.Slots == master {
			return tag
		}
	}
}

func masterAddr(ctx context.Context, c *redis.ClusterClient, key string) string {
	GinkgoHelper()
	node, err := c.MasterForKey(ctx, key)
	Expect(err).NotTo(HaveOccurred())
	return node.Options().Addr
}

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// proxied returns a proxy for each of the addresses, and a Dialer that knows only those.
func proxied(addrs ...string) (map[string]*faultproxy.Proxy, dialer) {
	proxies := map[string]*faultproxy.Proxy{}
	for _, addr := range addrs {
		proxies[addr] = faultproxy.Start(GinkgoT(), addr)
	}
	return proxies, func(ctx context.Context, network, addr string) (net.Conn, error) {
		if proxies[addr] == nil {
			return nil, fmt.Errorf("no route to %s", addr)
		}
		return new(net.Dialer).DialContext(ctx, network, proxies[addr].Addr())
	}
}

// errorCount returns how often the nodes have replied with the error code.
func errorCount(ctx context.Context, code string, nodes ...*redistest.Server) (sum int) {
	for _, node := range nodes {
		var n int
		_, rest, _ := strings.Cut(direct(node).Info(ctx, "errorstats").Val(), "errorstat_"+code+":count=")
		_, _ = fmt.Sscan(rest, &n) // it is not listed if there was none
		sum += n
	}
	return sum
}

var _ = Describe("like a ring", func() {
	sharded.Specs(func(s sharded.Setup) sharded.Client {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{Protocol: s.Protocol, Limiter: s.Limiter}))
		c.OnNewNode(s.OnNode)
		return c
	})
})
