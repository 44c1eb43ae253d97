package options_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("An option", func() {
	DescribeTable("Username without a password logs in as that user, or fails", func(protocol int) {
		server := redistest.Start(GinkgoT())
		admin := Connect(redis.Options{Addr: server.Addr()})
		Must(admin.ACLSetUser(ctx, "open", "on", "nopass", "+@all"))
		Must(admin.ACLSetUser(ctx, "locked", "on", ">pw", "+@all"))
		whoAmI := func(user string) (string, error) {
			return Connect(redis.Options{Addr: server.Addr(), Username: user, Protocol: protocol}).Do(ctx, "acl", "whoami").Text()
		}
		Expect(whoAmI("open")).To(Equal("open"))
		Expect(whoAmI("default")).To(Equal("default"))
		Expect(whoAmI("locked")).Error().To(And(Satisfy(redis.IsAuthError), MatchError(ContainSubstring("no password"))))
	}, Entry(nil, 2), Entry(nil, 3))

	DescribeTable("Addr is dialed as", func(addr, want string) {
		var dials DialLog
		c := Closing(hookedTo(&dials, &redis.Options{Addr: addr, MaxRetries: -1, Logger: Quiet}))
		err := c.Ping(ctx).Err()
		if want == "" {
			Expect(err).To(MatchError(ContainSubstring("brackets")))
			Expect(dials.All()).To(BeEmpty())
		} else {
			Expect(dials.All()).To(Equal([]string{want}))
		}
	},
		Entry(nil, "::1", "[::1]:6379"),
		Entry(nil, "2001:db8::5", "[2001:db8::5]:6379"),
		Entry(nil, "2001:db8:0:0:0:0:0:5:7000", "[2001:db8:0:0:0:0:0:5]:7000"),
		Entry(nil, "2001:db8::5:26379", "[2001:db8::5]:26379"),
		Entry(nil, "2001:db8::5:7000", ""),
	)

	It("with a blank address in a list never dials this machine", func() {
		var dials DialLog
		newNode := func(opt *redis.Options) *redis.Client { return hookedTo(&dials, opt) }
		cluster := func(addrs ...string) error {
			return ConnectCluster(redis.ClusterOptions{Addrs: addrs, NewClient: newNode, MaxRetries: -1}).Ping(ctx).Err()
		}
		Expect(cluster("a.test:7000", " ")).To(MatchError(ErrNoDial.Error()))
		Expect(cluster("")).To(MatchError(ContainSubstring("no nodes")))
		ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{"b": ""}, NewClient: newNode})
		Expect(ring.Ping(ctx).Err()).To(MatchError(ContainSubstring(`blank (shard "b")`)))
		for _, opt := range []redis.UniversalOptions{{}, {IsClusterMode: true}, {MasterName: "m"}} {
			opt.Addrs = []string{""}
			opt.Dialer = dials.Dial
			Expect(Closing(redis.NewUniversalClient(&opt)).Ping(ctx).Err()).To(MatchError(ContainSubstring("blank")))
		}
		Expect(dials.All()).To(HaveEach("a.test:7000"))
	})

	It("DB is refused for a cluster, and so is a timeout that has passed", func() {
		c := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: []string{"a:1", "b:1"}, DB: 2, Dialer: NoDial})
		Expect(Closing(c).Ping(ctx).Err()).To(MatchError(ContainSubstring("DB is 2")))
		Expect(Connect(redis.Options{ReadTimeout: -time.Minute, Dialer: NoDial}).Ping(ctx).Err()).To(MatchError(ContainSubstring("ReadTimeout is -1m0s")))
	})

	It("pool_timeout=0 waits for as long as it takes", func() {
		opt, err := redis.ParseURL("redis://" + redistest.Start(GinkgoT()).Addr() + "?pool_size=1&pool_timeout=0")
		Expect(err).NotTo(HaveOccurred())
		c := Connect(*opt)
		held := c.Conn()
		Must(held.Ping(ctx))
		done := Async(func() bool {
			Together(3, func(int) { Must(c.Incr(ctx, "n")) })
			return true
		})
		Consistently(done).ShouldNot(Receive())
		Expect(held.Close()).To(Succeed())
		Await(done)
	})

	DescribeTable("Cache is what a Ring's NewClient makes it", func(change func(*redis.Options), entries int) {
		ring := ConnectRing(redis.RingOptions{
			Addrs: map[string]string{"a": redistest.Start(GinkgoT()).Addr()}, Cache: &redis.CacheOptions{},
			NewClient: func(opt *redis.Options) *redis.Client {
				change(opt)
				return redis.NewClient(opt)
			},
		})
		Expect([]error{ring.Get(ctx, "a").Err(), ring.Get(ctx, "b").Err()}).To(HaveEach(redis.Nil))
		Expect(ring.CacheStats().Entries).To(BeEquivalentTo(entries))
	},
		Entry("unchanged", func(*redis.Options) {}, 2),
		Entry("nil", func(opt *redis.Options) { opt.Cache = nil }, 0),
		Entry("narrower", func(opt *redis.Options) { opt.Cache.Prefixes = []string{"a"} }, 1),
	)
})
