package sentinel_test

import (
	"context"
	"net"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

func silent() *fakeserver.Server {
	return fakeserver.Start(GinkgoT(), func(*fakeserver.Conn, []string) bool { return true })
}

var _ = Describe("Finding the master", func() {
	DescribeTable("does not wait for a first sentinel that",
		func(fault func(*redistest.Server)) {
			set := redistest.StartSentinel(GinkgoT(), 0, 2)
			fault(set.Sentinels()[0])
			opt := options(set.Addrs()...)
			opt.DialTimeout = time.Hour
			opt.ReadTimeout = time.Hour
			limited, cancel := context.WithTimeout(ctx, 30*time.Second)
			defer cancel()

			started := time.Now()
			Expect(ConnectFailover(opt).Set(limited, "k", "v", 0).Err()).To(Succeed())
			AddReportEntry("first command", time.Since(started), ReportEntryVisibilityFailureOrVerbose)
			Expect(direct(set.Master()).Get(ctx, "k").Val()).To(Equal("v"))
		},
		Entry("is dead", (*redistest.Server).Kill),
		Entry("is silent", func(s *redistest.Server) { Expect(s.Pause()).To(Succeed()) }),
	)

	It("names each sentinel's fault, and recovers with the sentinels", func() {
		set, plain := redistest.StartSentinel(GinkgoT(), 0, 1), redistest.Start(GinkgoT())
		set.Sentinels()[0].Kill()
		c := ConnectFailover(options(set.Addrs()[0], plain.Addr()))
		Expect(c.Ping(ctx).Err()).To(MatchError(And(
			ContainSubstring(`master "mymaster"`),
			MatchRegexp("sentinel %s: [^;]*refused", set.Addrs()[0]),
			ContainSubstring("sentinel %s: it is not a sentinel", plain.Addr()))))
		Eventually(logs).Should(gbytes.Say(`WARN msg="redis: cannot use sentinel"`))

		Expect(set.Sentinels()[0].Restart()).To(Succeed())
		Eventually(servedBy(c)).Should(Equal(set.Master().Addr()))
	})

	It("tells an unknown master from a missing key", func() {
		opt := options(redistest.StartSentinel(GinkgoT(), 0, 1).Addrs()...)
		opt.MasterName = "other"
		err := ConnectFailover(opt).Get(ctx, "k").Err()
		Expect(err).To(MatchError(ContainSubstring(`knows no master named "other"`)))
		Expect(err).NotTo(MatchError(redis.Nil))
	})

	It("keeps working with no sentinel left", func() {
		set := redistest.StartSentinel(GinkgoT(), 0, 1)
		master := direct(set.Master())
		l := startLoad(ConnectFailover(options(set.Addrs()...)))
		set.Sentinels()[0].Kill()
		Eventually(logs).Should(gbytes.Say("cannot use sentinel"))
		Expect(l.settle(master).LastBad).To(BeZero())
	})

	It("times out if all are silent", func() {
		opt := options(silent().Addr())
		opt.ReadTimeout = 50 * time.Millisecond
		opt.MaxRetries = -1
		err, ok := ConnectFailover(opt).Ping(ctx).Err().(net.Error) //nolint:errorlint // programs assert it
		Expect(ok && err.Timeout()).To(BeTrue())
	})

	It("stops waiting when the context ends or the client is closed", func() {
		sentinel := silent()
		opt := options(sentinel.Addr())
		opt.ReadTimeout = time.Hour
		c := ConnectFailover(opt)
		waiting := make(chan error)
		go func() { waiting <- c.Ping(ctx).Err() }()

		brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
		defer cancel()
		Expect(c.Ping(brief).Err()).To(BeIdenticalTo(context.DeadlineExceeded))
		Expect(c.Close()).To(Succeed())
		Eventually(waiting).Should(Receive(BeIdenticalTo(redis.ErrClosed)))
		Expect(c.Ping(ctx).Err()).To(BeIdenticalTo(redis.ErrClosed))
		Expect(c.Close()).To(BeIdenticalTo(redis.ErrClosed))
	})

	DescribeTable("refuses a garbled address",
		func(reply string) {
			opt := options(fakeserver.Start(GinkgoT(), fakeserver.Replies(map[string]string{"sentinel": reply})).Addr())
			opt.MaxRetries = -1
			opt.ClientName = ""
			Expect(ConnectFailover(opt).Ping(ctx).Err()).To(MatchError(MatchRegexp("as the master's address|array")))
		},
		Entry("empty", words()), Entry("without a port", words("127.0.0.1")),
		Entry("blank", words("", "")), Entry("a number", ":1\r\n"),
	)
})

var _ = Describe("FailoverOptions", func() {
	DescribeTable("that are invalid fail every call, and dial nothing",
		func(change func(*redis.FailoverOptions), message string) {
			var dials DialLog
			opt := options("sentinel:26379")
			opt.Dialer = dials.Dial
			opt.MinIdleConns = 1
			change(&opt)
			err := ConnectFailover(opt).Ping(ctx).Err()
			Expect(err).To(MatchError(And(ContainSubstring(message), Not(ContainSubstring("secret")))))
			Expect(dials.All()).To(BeEmpty())
		},
		Entry(nil, func(o *redis.FailoverOptions) { o.MasterName = " " }, "MasterName is empty"),
		Entry(nil, func(o *redis.FailoverOptions) { o.SentinelAddrs = []string{" "} }, "SentinelAddrs is empty"),
		Entry(nil, func(o *redis.FailoverOptions) { o.SentinelAddrs = []string{"redis://:secret@h"} }, "not a URL"),
		Entry(nil, func(o *redis.FailoverOptions) { o.Protocol = 4 }, "Protocol is 4"),
		Entry(nil, func(o *redis.FailoverOptions) { o.RouteRandomly = true }, "NewFailoverClusterClient"),
	)

	It("may be nil, which is an error of each call", func() {
		Expect(Closing(redis.NewFailoverClient(nil)).Ping(ctx).Err()).To(MatchError(ContainSubstring("MasterName is empty")))
		Expect(Closing(redis.NewFailoverClusterClient(nil)).Get(ctx, "k").Err()).To(MatchError(ContainSubstring("MasterName is empty")))
	})

	It("may have stray spaces, blanks and repeats, and are copied", func() {
		set := redistest.StartSentinel(GinkgoT(), 0, 1)
		opt := options(" "+set.Addrs()[0]+"\n", "", set.Addrs()[0])
		opt.MasterName = " mymaster "
		c := Closing(redis.NewFailoverClient(&opt))
		opt.SentinelAddrs[0] = ""
		opt.SentinelAddrs[2] = ""
		opt.MasterName = ""
		Expect(servedBy(c)()).To(Equal(set.Master().Addr()))
		Expect(c.String()).To(Equal("Redis<FailoverClient db:0>"))
	})

	It("cause no dial before the first call, except for MinIdleConns", func() {
		set := redistest.StartSentinel(GinkgoT(), 0, 1)
		var dials DialLog
		lazy := options(set.Addrs()...)
		lazy.Dialer = dials.Dial
		ConnectFailover(lazy)

		eager := options(set.Addrs()...)
		eager.MinIdleConns = 3
		c := ConnectFailover(eager)
		Eventually(connections(set.Master())).Should(Equal(3))
		Expect(dials.All()).To(BeEmpty())

		Expect(c.Close()).To(Succeed())
		Eventually(connections(set.Master())).Should(BeZero())
		Eventually(connections(set.Sentinels()[0])).Should(BeZero())
	})

	It("keep the sentinels' credentials and the data's settings apart, over TLS", func() {
		set := redistest.StartSentinel(GinkgoT(), 0, 1, redistest.WithTLS(), redistest.WithPassword("root-secret"))
		root := func(s *redistest.Server) *redis.Client {
			return Connect(redis.Options{Addr: s.Addr(), Password: "root-secret", TLSConfig: s.TLSConfig()})
		}
		Expect(root(set.Master()).Do(ctx, "acl", "setuser", "app", "on", ">app-secret", "~*", "+@all", "-@dangerous", "+client").Err()).To(Succeed())
		Expect(root(set.Sentinels()[0]).Do(ctx, "acl", "setuser", "finder", "on", ">finder-secret", "+sentinel|get-master-addr-by-name", "+client").Err()).To(Succeed())

		var connects atomic.Int32
		opt := options(set.Addrs()...)
		opt.TLSConfig = set.Master().TLSConfig()
		opt.DB = 2
		opt.Cache = &redis.CacheOptions{}
		opt.CredentialsProvider = func() (string, string) { return "app", "app-secret" }
		opt.SentinelUsername = "finder"
		opt.SentinelPassword = "finder-secret"
		opt.OnConnect = func(ctx context.Context, cn *redis.Conn) error {
			connects.Add(1)
			return cn.Get(ctx, "k").Err() // which a sentinel would refuse
		}
		seeded := root(set.Master()).Conn()
		Expect(seeded.Select(ctx, 2).Err()).To(Succeed())
		Expect(seeded.Set(ctx, "k", "v", 0).Err()).To(Succeed())
		Expect(ConnectFailover(opt).Get(ctx, "k").Result()).To(Equal("v"))
		Expect(connects.Load()).To(BeNumerically(">", 0))

		opt.SentinelPassword = "wrong-secret"
		err := ConnectFailover(opt).Ping(ctx).Err()
		Expect(redis.IsAuthError(err)).To(BeTrue(), "%v", err)
		Expect(err.Error() + logs.String()).NotTo(ContainSubstring("secret"))
	})
})
