package sentinel_test

import (
	"context"
	"net"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

// A network leads each address through a proxy, so that it can be given to another server.
type network struct{ proxies sync.Map }

func (n *network) proxy(s *redistest.Server) *faultproxy.Proxy {
	proxy := faultproxy.Start(GinkgoT(), s.Addr())
	n.proxies.Store(s.Addr(), proxy)
	return proxy
}

func (n *network) dial(ctx context.Context, kind, addr string) (net.Conn, error) {
	if proxy, ok := n.proxies.Load(addr); ok {
		addr = proxy.(*faultproxy.Proxy).Addr()
	}
	return new(net.Dialer).DialContext(ctx, kind, addr)
}

func reuse(proxy *faultproxy.Proxy, by *redistest.Server) {
	proxy.Retarget(by.Addr())
	proxy.CutAll()
}

var _ = Describe("An address that passes to another deployment", Ordered, ContinueOnFailure, func() {
	var ours, theirs *redistest.Sentinel
	BeforeAll(func() {
		ours = redistest.StartSentinel(GinkgoT(), 0, 1)
		theirs = redistest.StartSentinel(GinkgoT(), 0, 1)
		for _, set := range []*redistest.Sentinel{ours, theirs} {
			sentinel := admin(set.Sentinels()[0])
			Eventually(func() string { return sentinel.Master(ctx, "mymaster").Val()["runid"] }).ShouldNot(BeEmpty())
		}
	})

	var master, sentinel *faultproxy.Proxy
	var opt redis.FailoverOptions
	BeforeEach(func() {
		var routes network
		master = routes.proxy(ours.Master())
		sentinel = routes.proxy(ours.Sentinels()[0])
		opt = options(ours.Addrs()...)
		opt.Dialer = routes.dial
		Must(direct(theirs.Master()).FlushAll(ctx))
	})

	DescribeTable("gets no write if it was the master's, from", func(open opener) {
		c := open(opt)
		Must(c.Set(ctx, "k", 1, 0))
		reuse(master, theirs.Master())
		Eventually(func() error { return c.Set(ctx, "k", 2, 0).Err() }).Should(MatchError(ContainSubstring("is not the one that the sentinels")))
		Expect(direct(theirs.Master()).DBSize(ctx).Result()).To(BeZero())
		reuse(master, ours.Master())
		Eventually(func() error { return c.Set(ctx, "k", 3, 0).Err() }).Should(Succeed())
	}, kinds)

	It("is not believed if it was a sentinel's, until nothing of the old one is left", func() {
		c := ConnectFailover(opt)
		Must(c.Set(ctx, "k", 1, 0))
		reuse(sentinel, theirs.Sentinels()[0])
		Eventually(logs).Should(gbytes.Say("another deployment"))
		Expect(servedBy(c)()).To(Equal(ours.Master().Addr()))

		master.Refuse()
		master.CutAll()
		Eventually(servedBy(c)).Should(Equal(theirs.Master().Addr()))
	})

	It("is believed if it was a sentinel's, and the new one names the same master", func() {
		c := ConnectFailover(opt)
		Must(c.Set(ctx, "k", 1, 0))
		successor := script(ours.Master(), 1)
		sentinel.Retarget(successor.Addr())
		sentinel.CutAll()
		Eventually(logs).Should(gbytes.Say("the sentinels are all new"))
		successor.failOver(theirs.Master(), 2)
		Eventually(servedBy(c)).Should(Equal(theirs.Master().Addr()))
	})

	It("is told from a master that has restarted", func() {
		c := ConnectFailover(opt)
		Must(c.Set(ctx, "k", 1, 0))
		ours.Master().Kill()
		Expect(ours.Master().Restart()).To(Succeed())
		Eventually(func() error { return c.Set(ctx, "k", 2, 0).Err() }).Should(Succeed())
	})
})

var _ = Describe("A replica that has not synced", func() {
	DescribeTable("is not read from", func(open opener, user string) {
		master := redistest.Start(GinkgoT(), redistest.WithArgs("--repl-diskless-sync", "yes", "--repl-diskless-sync-delay", "600"))
		host, port, _ := net.SplitHostPort(master.Addr())
		empty := redistest.Start(GinkgoT(), redistest.WithArgs("--replicaof", host, port))
		for _, s := range []*redistest.Server{master, empty} {
			Must(direct(s).ACLSetUser(ctx, "plain", "on", "nopass", "~*", "+@all", "-info"))
		}
		Must(direct(master).Set(ctx, "k", "v", 0))
		sentinel := script(master, 1)
		sentinel.list(linked(empty))
		opt := options(sentinel.Addr())
		opt.ReplicaOnly = true
		opt.Username = user
		c := open(opt)
		for range 20 {
			Expect(c.Get(ctx, "k").Result()).To(Equal("v"))
		}
	},
		Entry("by NewFailoverClient", func(opt redis.FailoverOptions) redis.UniversalClient { return ConnectFailover(opt) }, ""),
		Entry("by NewFailoverClusterClient, as a user without INFO", func(opt redis.FailoverOptions) redis.UniversalClient {
			return ConnectFailoverCluster(opt)
		}, "plain"),
	)
})

var _ = Describe("A user who may run neither INFO nor ROLE", func() {
	var master, replica *redistest.Server
	BeforeEach(func() {
		args := redistest.WithArgs("--repl-diskless-sync-delay", "0")
		master = redistest.Start(GinkgoT(), args)
		replica = redistest.Start(GinkgoT(), args)
		replicate(replica, master)
		for _, s := range []*redistest.Server{master, replica} {
			Must(direct(s).ACLSetUser(ctx, "plain", "on", "nopass", "~*", "+@all", "-info", "-role"))
		}
	})

	It("is not given a replica for the master", func() {
		opt := options(script(replica, 1).Addr())
		opt.Username = "plain"
		Expect(ConnectFailover(opt).Get(ctx, "k").Err()).To(MatchError(ContainSubstring("its role is replica")))
	})

	It("reaches a replica that is as empty as its master", func() {
		sentinel := script(master, 1)
		sentinel.list(linked(replica))
		opt := options(sentinel.Addr())
		opt.ReplicaOnly = true
		opt.Username = "plain"
		sha := Must(ConnectFailoverCluster(opt).ScriptLoad(ctx, "return 1")).Val()
		Expect(direct(replica).ScriptExists(ctx, sha).Result()).To(Equal([]bool{true}))
	})
})
