// Package writes_test checks the guarantees that a context can ask of its writes.
package writes_test

import (
	"context"
	"net"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

func TestWrites(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(20 * time.Second)
	SetDefaultEventuallyPollingInterval(5 * time.Millisecond)
	RunSpecs(t, "Writes")
}

var (
	ctx  = context.Background()
	once = redis.Once(ctx)

	// server is shared, and emptied for each spec. One that changes more than its keys starts its own.
	server *redistest.Server
	admin  *redis.Client // of server, past the network
	faulty *network      // new for each spec

	second    *redistest.Server // the other shard of a Ring
	cluster   *redistest.Cluster
	sentinels *redistest.Sentinel

	incr = redis.NewScript("return redis.call('incr', KEYS[1])")
)

var _ = BeforeSuite(func() {
	server = redistest.Start(GinkgoT())
	second = redistest.Start(GinkgoT())
	cluster = redistest.StartCluster(GinkgoT(), 2, 1)
	sentinels = redistest.StartSentinel(GinkgoT(), 1, 1)
})

var _ = BeforeEach(func() {
	DeferCleanup(testkit.Goroutines().ExpectNoLeaks)
	admin = direct(server)
	Must(admin.FlushAll(ctx))
	faulty = new(network)
})

func direct(s *redistest.Server) *redis.Client { return Connect(redis.Options{Addr: s.Addr()}) }

// connect returns a client of the shared server, unless opt names another, over the faulty network.
func connect(opt redis.Options) *redis.Client {
	if opt.Addr == "" {
		opt.Addr = server.Addr()
	}
	opt.Dialer = faulty.dial
	return Connect(opt)
}

// A connector returns a client over the faulty network.
type connector func(redis.Options) redis.UniversalClient

// onEach declares specs for every kind of client, on servers without keys.
func onEach(text string, declare func(connect connector)) bool {
	on := func(name string, connect connector) {
		Context("on "+name, func() {
			BeforeEach(func() { Must(connect(redis.Options{}).FlushAll(ctx)) })
			declare(connect)
		})
	}
	return Describe(text, func() {
		on("a Client", func(opt redis.Options) redis.UniversalClient { return connect(opt) })
		on("Sentinel", func(opt redis.Options) redis.UniversalClient {
			return ConnectFailover(with(opt, redis.FailoverOptions{MasterName: sentinels.MasterName(), SentinelAddrs: sentinels.Addrs()}))
		})
		on("a Ring", func(opt redis.Options) redis.UniversalClient {
			shards := map[string]string{"a": server.Addr(), "b": second.Addr()}
			return ConnectRing(with(opt, redis.RingOptions{Addrs: shards, HeartbeatFrequency: -1}))
		})
		on("a cluster", func(opt redis.Options) redis.UniversalClient {
			return ConnectCluster(with(opt, redis.ClusterOptions{Addrs: cluster.Addrs()}))
		})
	})
}

// with returns own, with the faulty network and the fields that are set in common.
func with[O any](common redis.Options, own O) O {
	common.Dialer = faulty.dial
	return Merged(common, own)
}

func receiptsOn(c redis.Cmdable) []string {
	GinkgoHelper()
	return Must(c.Keys(ctx, "*:redwing-once:*")).Val()
}

// startReplicated returns a master whose replicas have caught up.
func startReplicated(replicas int, opts ...redistest.Option) (master *redistest.Server, all []*redistest.Server) {
	GinkgoHelper()
	master = redistest.Start(GinkgoT(), append(opts, redistest.WithArgs("--repl-diskless-sync-delay", "0"))...)
	host, port, _ := net.SplitHostPort(master.Addr())
	for range replicas {
		all = append(all, redistest.Start(GinkgoT(), append(opts, redistest.WithArgs("--replicaof", host, port))...))
	}
	Must(direct(master).Set(redis.WithReplicas(ctx, replicas, time.Minute), "ready", 1, 0))
	return master, all
}

// stall keeps s from answering until the returned function is called, or the spec ends.
func stall(s *redistest.Server) (resume func()) {
	GinkgoHelper()
	Expect(s.Pause()).To(Succeed())
	resume = func() { _ = s.Resume() } // it may have been killed
	DeferCleanup(resume)
	return resume
}

// awaitWaiting returns once c's server holds a WAIT.
func awaitWaiting(c *redis.Client) {
	GinkgoHelper()
	Eventually(func() string { return c.Info(ctx, "clients").Val() }).Should(MatchRegexp(`blocked_clients:[1-9]`))
}
