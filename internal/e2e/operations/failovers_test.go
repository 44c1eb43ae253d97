package operations_test

import (
	"context"
	"net"
	"strings"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

// A pair is a master and its replica, which change places.
type pair struct{ master, replica *redis.Client }

func pairOf(master, replica *redistest.Server) *pair {
	return &pair{Connect(redis.Options{Addr: master.Addr()}), Connect(redis.Options{Addr: replica.Addr()})}
}

func startPair(opts ...redistest.Option) *pair {
	GinkgoHelper()
	p := pairOf(redistest.Start(GinkgoT(), opts...), redistest.Start(GinkgoT(), opts...))
	host, port, _ := net.SplitHostPort(p.master.Options().Addr)
	Must(p.replica.Do(ctx, "replicaof", host, port))
	p.awaitLink()
	return p
}

func (p *pair) awaitLink() {
	GinkgoHelper()
	Eventually(func() string { return p.replica.Info(ctx, "replication").Val() }).Should(ContainSubstring("master_link_status:up"))
	Eventually(func() string { return p.master.Info(ctx, "replication").Val() }).Should(ContainSubstring("state=online"))
}

// swap runs a command that makes the two change places, and waits until they have.
func (p *pair) swap(on *redis.Client, args ...any) {
	GinkgoHelper()
	Must(on.Do(ctx, args...))
	*p = pair{master: p.replica, replica: p.master}
	p.awaitLink()
}

func (p *pair) awaitBlocked(n int) {
	GinkgoHelper()
	(&deployment{admins: []*redis.Client{p.master}}).awaitBlocked(n)
}

// awaitAge returns once the master is clearly older than any server that starts later.
func (p *pair) awaitAge() {
	GinkgoHelper()
	Eventually(func() string { return p.master.Info(ctx, "server").Val() }).ShouldNot(MatchRegexp(`uptime_in_seconds:[012]\r`))
}

// restartEmpty makes an address lead to a new Valkey master.
func restartEmpty(addr *faultproxy.Proxy) {
	addr.Retarget(redistest.Start(GinkgoT(), testkit.Valkey(GinkgoT())).Addr())
	addr.CutAll()
}

// dialUnless returns a Dialer that reaches target through a proxy, unless a fault is due.
func dialUnless(due <-chan error, target string, via *faultproxy.Proxy) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, kind, addr string) (net.Conn, error) {
		if addr == target {
			select {
			case fault := <-due:
				return nil, fault
			default:
			}
		}
		return network{target: via}.dial(ctx, kind, addr)
	}
}

// expectWaitsToSurvive fails unless a pop and a read that are blocked get what comes after failOver.
func expectWaitsToSurvive(c client, p *pair, failOver func()) {
	GinkgoHelper()
	popped := Async(func() *redis.StringSliceCmd { return c.BLPop(ctx, 0, "{k}jobs") })
	tailed := Async(func() *redis.XStreamSliceCmd { return c.XRead(ctx, &redis.XReadArgs{Streams: []string{"{k}log", "$"}}) })
	p.awaitBlocked(2)
	failOver()
	Must(p.master.XAdd(ctx, &redis.XAddArgs{Stream: "{k}log", Values: []any{"a", 1}}))
	Must(p.master.RPush(ctx, "{k}jobs", "job"))
	Expect(Await(popped).Result()).To(Equal([]string{"{k}jobs", "job"}))
	Expect(Await(tailed).Result()).To(ConsistOf(HaveField("Messages", HaveLen(1))))
}

var _ = Describe("blocking commands on a master that is demoted", func() {
	It("go on waiting on a cluster's new one, through more failovers than MaxRetries", func() {
		nodes := redistest.StartCluster(GinkgoT(), 1, 1)
		p := pairOf(nodes.Nodes()[0], nodes.Nodes()[1])
		expectWaitsToSurvive(ConnectCluster(redis.ClusterOptions{Addrs: nodes.Addrs(), MaxRetries: 1}), p, func() {
			for range 2 {
				p.swap(p.replica, "cluster", "failover", "takeover")
				p.awaitBlocked(2)
				Elapse(longSilence)
			}
		})
	})

	It("go on waiting on the one that the sentinels name", func() {
		own := redistest.StartSentinel(GinkgoT(), 1, 1)
		p := pairOf(own.Master(), own.Replicas()[0])
		expectWaitsToSurvive(ConnectFailover(redis.FailoverOptions{MasterName: own.MasterName(), SentinelAddrs: own.Addrs()}), p, func() {
			Must(ConnectSentinel(redis.Options{Addr: own.Addrs()[0]}).Failover(ctx, own.MasterName()))
			Eventually(func() string { return own.Master().Addr() }).Should(Equal(p.replica.Options().Addr))
			p.master = p.replica
		})
	})

	It("go on waiting where the client's address now leads, and a WAIT fails", func() {
		p := startPair()
		name := faultproxy.Start(GinkgoT(), p.master.Options().Addr)
		c := Connect(redis.Options{Addr: name.Addr()})
		expectWaitsToSurvive(c, p, func() {
			waited := Async(func() error { return c.Wait(ctx, 2, 0).Err() })
			p.awaitBlocked(3)
			name.Retarget(p.replica.Options().Addr)
			Must(p.replica.Do(ctx, "replicaof", "no", "one"))
			host, port, _ := net.SplitHostPort(p.replica.Options().Addr)
			p.swap(p.master, "replicaof", host, port)
			Expect(Await(waited)).To(HaveOccurred())
		})
	})
})

var _ = Describe("Valkey's REDIRECT", func() {
	var p *pair
	BeforeEach(func() { p = startPair(testkit.Valkey(GinkgoT())) })

	DescribeTable("is followed after each FAILOVER, with no failed call", func(connect func(addr string) client) {
		c := connect(p.master.Options().Addr)
		load := startLoad(c, 8)
		for range 2 {
			p.swap(p.master, "failover")
			Must(c.Eval(ctx, "return redis.call('INCR', KEYS[1])", []string{"scripted"}))
			Expect(c.TxPipelined(ctx, func(tx redis.Pipeliner) error { return tx.Incr(ctx, "queued").Err() })).To(HaveLen(1))
			load.awaitProgress()
		}
		Expect(load.stop()).To(BeEmpty())
		Expect(p.master.MGet(ctx, "scripted", "queued").Result()).To(HaveEach("2"))
	},
		Entry("by a Client", func(addr string) client { return Connect(redis.Options{Addr: addr}) }),
		Entry("by a Ring", func(addr string) client { return ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": addr}}) }),
	)

	It("is followed by a script, a transaction and blocking commands that meet it first", func() {
		c := Ready(Connect(redis.Options{Addr: p.master.Options().Addr}))
		p.swap(p.master, "failover")
		Expect(c.Eval(ctx, "return redis.call('INCR', KEYS[1])", []string{"n"}).Result()).To(BeEquivalentTo(1))
		p.swap(p.master, "failover")
		Expect(c.TxPipelined(ctx, func(tx redis.Pipeliner) error { return tx.Incr(ctx, "n").Err() })).To(ConsistOf(HaveField("Val()", int64(2))))
		p.swap(p.master, "failover")
		Expect(c.Eval(ctx, "#!lua\nreturn redis.call('INCR', KEYS[1])", []string{"n"}).Result()).To(BeEquivalentTo(3))
		expectWaitsToSurvive(c, p, func() { p.swap(p.master, "failover") })
	})

	It("is not asked for by a client that was pointed at a replica, or that has made its server one", func() {
		for _, c := range []*redis.Client{Connect(redis.Options{Addr: p.replica.Options().Addr}), p.replica} {
			Expect(c.Get(ctx, "k").Err()).To(Equal(redis.Nil))
			Expect(c.FlushAll(ctx).Err()).To(Satisfy(redis.IsReadOnlyError))
		}
	})

	It("is not taken from a script's own error", func() {
		elsewhere := fakeserver.Start(GinkgoT(), nil)
		script := "redis.call('INCR', KEYS[1]) return redis.error_reply(ARGV[1])"
		Expect(p.master.Eval(ctx, script, []string{"n"}, "REDIRECT "+elsewhere.Addr()).Err()).To(say("REDIRECT"))
		Expect(p.master.Get(ctx, "n").Result()).To(Equal("1"))
		Expect(elsewhere.Accepted()).To(BeZero())
	})

	DescribeTable("is given up once the client's own address leads to a primary again", func(befall func(*faultproxy.Proxy)) {
		p.awaitAge()
		own := p.master
		other := faultproxy.Start(GinkgoT(), p.replica.Options().Addr)
		c := Ready(Connect(redis.Options{
			Addr: own.Options().Addr, Dialer: network{p.replica.Options().Addr: other}.dial, ReadTimeout: 500 * time.Millisecond,
			RetryFor: time.Minute,
		}))
		p.swap(p.master, "failover")
		Must(c.Set(ctx, "home", "the other", 0))
		Must(own.Do(ctx, "replicaof", "no", "one"))
		Must(own.Set(ctx, "home", "its own", 0))
		befall(other)
		Elapse(longSilence)
		Expect(c.Get(ctx, "home").Result()).To(Equal("its own"))
	},
		Entry("and the other is gone", takeDown),
		Entry("and the other has restarted", restartEmpty),
		Entry("and the other hangs", (*faultproxy.Proxy).Freeze),
	)

	DescribeTable("is given up if its target has restarted some time before that", func(acl ...any) {
		p.awaitAge()
		own := p.master
		other := faultproxy.Start(GinkgoT(), p.replica.Options().Addr)
		for _, admin := range []*redis.Client{p.master, p.replica} {
			for range 30 { // as a server in use has had
				Expect(Ready(Connect(*admin.Options())).Close()).To(Succeed())
			}
			Must(admin.Do(ctx, append([]any{"acl", "setuser", "default"}, acl...)...))
		}
		c := Ready(Connect(redis.Options{
			Addr: own.Options().Addr, Dialer: network{p.replica.Options().Addr: other}.dial, ConnMaxLifetime: 100 * time.Millisecond,
		}))
		Must(own.Do(ctx, "failover"))
		Eventually(func() any { return own.Do(ctx, "role").Val() }).Should(ContainElement("connected"))
		Must(c.Set(ctx, "k", "data", 0))
		Eventually(func() string { return own.Get(ctx, "k").Val() }).Should(Equal("data"))
		Must(own.ConfigSet(ctx, "masterauth", "wrong"))
		Must(own.ClientKillByFilter(ctx, "type", "master"))
		restartEmpty(other)
		Elapse(longSilence)
		Expect(c.Get(ctx, "k").Err()).To(Equal(redis.Nil))

		Must(own.Do(ctx, "replicaof", "no", "one"))
		Elapse(longSilence)
		Expect(c.Get(ctx, "k").Result()).To(Equal("data"))
	},
		Entry("by its run ID", "+info"),
		Entry("by its client IDs, without INFO", "-info"),
	)

	It("is given up if the server that a review had found has restarted", func() {
		p.awaitAge()
		own := p.master
		third := Connect(redis.Options{Addr: redistest.Start(GinkgoT(), testkit.Valkey(GinkgoT())).Addr()})
		proxies := network{}
		for _, server := range []*redis.Client{p.replica, third} {
			proxies[server.Options().Addr] = faultproxy.Start(GinkgoT(), server.Options().Addr)
		}
		c := Ready(Connect(redis.Options{Addr: own.Options().Addr, Dialer: proxies.dial}))
		p.swap(p.master, "failover")
		Must(c.Set(ctx, "k", "old", 0))
		host, port, _ := net.SplitHostPort(third.Options().Addr)
		Must(own.Do(ctx, "replicaof", host, port))
		(&pair{master: third, replica: own}).awaitLink()
		takeDown(proxies[p.master.Options().Addr])
		Elapse(longSilence)
		Must(c.Set(ctx, "k", "data", 0))
		Elapse(longSilence)
		Must(own.Do(ctx, "replicaof", "no", "one"))
		restartEmpty(proxies[third.Options().Addr])
		Expect(c.Get(ctx, "k").Result()).To(Equal("data"))
	})

	DescribeTable("holds while the new primary works", func(befall func(own *faultproxy.Proxy)) {
		own := faultproxy.Start(GinkgoT(), p.master.Options().Addr)
		c := Ready(Connect(redis.Options{Addr: own.Addr(), ConnMaxLifetime: 100 * time.Millisecond}))
		p.swap(p.master, "failover")
		Must(c.Incr(ctx, "n"))
		befall(own)
		Elapse(longSilence)
		Expect(c.Incr(ctx, "n").Result()).To(BeEquivalentTo(2))
	},
		Entry("and the old one is gone", takeDown),
		Entry("and the old one has restarted as an empty master", restartEmpty),
		Entry("though it stalls beyond ReadTimeout, and the old one has restarted", func(own *faultproxy.Proxy) {
			restartEmpty(own)
			Must(p.master.ClientPause(ctx, longSilence+4*time.Second))
		}),
		Entry("and the old one redirects to somewhere else", func(own *faultproxy.Proxy) {
			own.Retarget(startPair(testkit.Valkey(GinkgoT())).replica.Options().Addr)
		}),
	)

	It("holds if both have restarted, and the old primary last", func() {
		own := faultproxy.Start(GinkgoT(), p.master.Options().Addr)
		other := faultproxy.Start(GinkgoT(), p.replica.Options().Addr)
		c := Ready(Connect(redis.Options{
			Addr: own.Addr(), Dialer: network{p.replica.Options().Addr: other}.dial, ConnMaxLifetime: 100 * time.Millisecond,
		}))
		p.swap(p.master, "failover")
		Must(c.Incr(ctx, "n"))
		restarted := redistest.Start(GinkgoT(), testkit.Valkey(GinkgoT()))
		restartEmpty(own)
		Must(Connect(redis.Options{Addr: restarted.Addr()}).Set(ctx, "k", "data", 0))
		other.Retarget(restarted.Addr())
		other.CutAll()
		Elapse(longSilence)
		Expect(c.Get(ctx, "k").Result()).To(Equal("data"))
	})

	DescribeTable("holds through a passing fault, when the old primary has restarted", func(faults ...error) {
		own := faultproxy.Start(GinkgoT(), p.master.Options().Addr)
		other := faultproxy.Start(GinkgoT(), p.replica.Options().Addr)
		due := make(chan error, len(faults))
		c := Ready(Connect(redis.Options{
			Addr: own.Addr(), Dialer: dialUnless(due, p.replica.Options().Addr, other), ConnMaxLifetime: 100 * time.Millisecond,
		}))
		p.swap(p.master, "failover")
		Must(c.Set(ctx, "k", "data", 0))
		restartEmpty(own)
		Elapse(longSilence)
		for _, fault := range faults {
			due <- fault
		}
		Expect(c.Get(ctx, "k").Result()).To(Equal("data"))
		Expect(due).To(BeEmpty())
	},
		Entry("of the client's own", syscall.EMFILE, syscall.EMFILE),
		Entry("that looks as if the new one were gone", syscall.ECONNREFUSED),
	)

	It("is given up if its target comes back empty during a review", func() {
		p.awaitAge()
		own := p.master
		other := faultproxy.Start(GinkgoT(), p.replica.Options().Addr)
		due := make(chan error, 1)
		c := Ready(Connect(redis.Options{Addr: own.Options().Addr, Dialer: dialUnless(due, p.replica.Options().Addr, other)}))
		p.swap(p.master, "failover")
		Must(c.Set(ctx, "k", "data", 0))
		Elapse(longSilence)
		Must(own.Do(ctx, "replicaof", "no", "one"))
		due <- syscall.ECONNREFUSED
		restartEmpty(other)
		Expect(c.Get(ctx, "k").Result()).To(Equal("data"))
		Expect(due).To(BeEmpty())
	})

	It("is not followed to an address out of reach if the client's own already leads to the primary", func() {
		name := faultproxy.Start(GinkgoT(), p.master.Options().Addr)
		closed := faultproxy.Start(GinkgoT(), p.replica.Options().Addr)
		closed.Refuse()
		c := Ready(Connect(redis.Options{Addr: name.Addr(), Dialer: network{p.replica.Options().Addr: closed}.dial}))
		name.Retarget(p.replica.Options().Addr)
		p.swap(p.master, "failover")
		Expect(c.Incr(ctx, "n").Result()).To(BeEquivalentTo(1))
	})
})

var _ = Describe("a slot that is being trimmed", func() {
	DescribeTable("is waited for, beyond MaxRetries", func(name string, run func(redis.Cmdable) error) {
		var fake *fakeserver.Server
		fake = fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
			switch {
			case !strings.EqualFold(args[0], name):
				return false
			case fake.Count(name) <= 6:
				c.Write("-TRYAGAIN Slot is being trimmed\r\n")
			default:
				c.Write(":1\r\n")
			}
			return true
		})
		Expect(run(ConnectCluster(redis.ClusterOptions{
			MaxRetryBackoff: 10 * time.Millisecond,
			ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) {
				return []redis.ClusterSlot{{End: 16383, Nodes: []redis.ClusterNode{{Addr: fake.Addr()}}}}, nil
			},
		}))).To(Succeed())
	},
		Entry("by a write", "incr", func(c redis.Cmdable) error { return c.Incr(ctx, "k").Err() }),
		Entry("by a script", "eval", func(c redis.Cmdable) error { return c.Eval(ctx, "return 1", []string{"k"}).Err() }),
	)
})
