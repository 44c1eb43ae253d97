package redisotel_test

import (
	"context"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	"go.opentelemetry.io/otel/attribute"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

const password = "hunter2"

var (
	ctx = context.Background()

	server, second *redistest.Server
	cluster        *redistest.Cluster
	sentinel       *redistest.Sentinel
)

func TestRedisOtel(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	RunSpecs(t, "redisotel")
}

var _ = BeforeSuite(func() {
	server = redistest.Start(GinkgoT())
	second = redistest.Start(GinkgoT())
	cluster = redistest.StartCluster(GinkgoT(), 3, 0)
	sentinel = redistest.StartSentinel(GinkgoT(), 0, 1)
})

var _ = BeforeEach(func() { Expect(Connect(redis.Options{Addr: server.Addr()}).FlushAll(ctx).Err()).To(Succeed()) })

// A kind makes a client, and tells which server has a key.
type kind func() (rdb redis.UniversalClient, homeOf func(key string) string)

func addrOf(node *redis.Client, err error) string {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return node.Options().Addr
}

func newRing() (redis.UniversalClient, func(string) string) {
	ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": server.Addr(), "b": second.Addr()}, HeartbeatFrequency: -1})
	return ring, func(key string) string { return addrOf(ring.GetShardClientForKey(key)) }
}

var kinds = []TableEntry{
	Entry("Client", kind(func() (redis.UniversalClient, func(string) string) {
		return Connect(redis.Options{Addr: server.Addr()}), func(string) string { return server.Addr() }
	})),
	Entry("failover client", kind(func() (redis.UniversalClient, func(string) string) {
		rdb := ConnectFailover(redis.FailoverOptions{MasterName: sentinel.MasterName(), SentinelAddrs: sentinel.Addrs()})
		return Closing(rdb), func(string) string { return sentinel.Master().Addr() }
	})),
	Entry("Ring", kind(newRing)),
	Entry("Cluster", kind(func() (redis.UniversalClient, func(string) string) {
		rdb := ConnectCluster(redis.ClusterOptions{Addrs: cluster.Addrs()})
		return rdb, func(key string) string { return addrOf(rdb.MasterForKey(ctx, key)) }
	})),
}

type attrs = map[string]any

func asMap(list []attribute.KeyValue) attrs {
	m := attrs{}
	for _, kv := range list {
		m[string(kv.Key)] = kv.Value.AsInterface()
	}
	return m
}

func include(want attrs) types.GomegaMatcher {
	var all []types.GomegaMatcher
	for k, v := range want {
		all = append(all, HaveKeyWithValue(k, BeEquivalentTo(v)))
	}
	return And(all...)
}

// at matches the attributes with the given prefix that name addr.
func at(prefix, addr string) types.GomegaMatcher {
	host, digits, _ := net.SplitHostPort(addr)
	port, _ := strconv.Atoi(digits)
	return include(attrs{prefix + ".address": host, prefix + ".port": port})
}

// byName returns a loopback address with a name in place of its IP address.
func byName(addr string) string { return strings.Replace(addr, "127.0.0.1", "localhost", 1) }
