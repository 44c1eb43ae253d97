package operations_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var _ = onEach("a refused login", func(d *deployment) {
	DescribeTable("names what has strayed into it, and not the password", func(user, password, hint string) {
		d.addUser("app", "s3cret")
		err := d.connect(redis.Options{Username: user, Password: password}).Get(ctx, "k").Err()
		Expect(err).To(And(Satisfy(redis.IsAuthError), say(hint), Not(say("s3cret")), Not(beUnavailable())))
	},
		Entry(nil, "app", "s3cret\n", "the password ends in a newline"),
		Entry(nil, "app", `"s3cret"`, "the password is in quotes"),
		Entry(nil, "app", "s3cret ", "the password begins or ends with white space"),
		Entry(nil, "app\r\n", "s3cret", "the user name ends in a newline"),
	)
})

var _ = onEach("a script that keeps its server busy", func(d *deployment) {
	It("can be killed by a client that has no connection left, whatever its handshake", func() {
		d.do("config", "set", "lua-time-limit", "20")
		DeferCleanup(func() { d.do("config", "set", "lua-time-limit", "5000") })
		network := d.network()
		c := d.connect(redis.Options{Dialer: network.dial, Cache: &redis.CacheOptions{}, ClientName: "killer"})
		Must(c.Incr(ctx, "n"))
		ran := Async(func() error { return d.admins[0].Eval(ctx, "while true do end", nil).Err() })
		onlooker := Connect(redis.Options{Addr: d.servers[0].Addr()})
		Eventually(func() error { return onlooker.DBSize(ctx).Err() }).Should(And(say("BUSY"), beUnavailable()))
		network.each((*faultproxy.Proxy).CutAll)
		Eventually(func() error { return c.ScriptKill(ctx).Err() }).Should(Succeed())
		Expect(Await(ran)).To(say("killed"))
		Must(c.Incr(ctx, "n"))
	})
})

var _ = on("a cluster, keys in different slots", &cluster, func(d *deployment) {
	It("are named", func() {
		c := d.connect(redis.Options{})
		tx := c.TxPipeline()
		tx.Incr(ctx, "cart")
		tx.Incr(ctx, "stock")
		pipe := c.Pipeline()
		pipe.Rename(ctx, "cart", "stock")
		nameKeys := And(say(`"cart" is in slot`), say(`"stock" in slot`), say("{hash tag}"))
		Expect([]error{
			c.MSet(ctx, "cart", 1, "stock", 2).Err(), c.Eval(ctx, "return 1", []string{"cart", "{cart}2", "stock"}).Err(),
			ExecErr(tx.Exec(ctx)), ExecErr(pipe.Exec(ctx)),
		}).To(HaveEach(And(nameKeys, MatchError(redis.ErrCrossSlot), MatchError(HavePrefix(redis.ErrCrossSlot.Error())))))
		Expect(c.Watch(ctx, func(*redis.Tx) error { return nil }, "cart", "stock")).To(nameKeys)
	})
})

var _ = Describe("TLS on one side only", Ordered, func() {
	var secure *redistest.Server
	BeforeAll(func() {
		secure = redistest.Start(GinkgoT(), redistest.WithTLS(), redistest.WithArgs("--tls-auth-clients", "yes"))
	})
	ping := func(addr string, config *tls.Config) error {
		limit := 200 * time.Millisecond
		return Connect(redis.Options{Addr: addr, TLSConfig: config, DialTimeout: limit, ReadTimeout: limit, MaxRetries: -1}).Ping(ctx).Err()
	}

	It("is named to a client that has it", func() {
		err := ping(single.servers[0].Addr(), secure.TLSConfig())
		Expect(err).To(say("if that port is not for TLS"))
		Expect(err).NotTo(BeIdenticalTo(context.DeadlineExceeded))
	})

	It("is named to a client that lacks it, whether the port hangs up or stays silent", func() {
		Expect(ping(secure.Addr(), nil)).To(say("if it expects TLS"))
		silent := faultproxy.Start(GinkgoT(), secure.Addr())
		silent.Freeze()
		err := ping(silent.Addr(), nil)
		Expect(err).To(say("if it expects TLS"))
		Expect(err.(net.Error).Timeout()).To(BeTrue()) //nolint:errorlint // programs assert it
	})

	It("is named to a client without a certificate", func() {
		config := secure.TLSConfig()
		config.Certificates = nil
		Expect(ping(secure.Addr(), config)).To(MatchError(MatchRegexp("(?i)tls")))
	})
})

var _ = Describe("IsUnavailable", func() {
	DescribeTable("of a reply", func(text string, want bool) {
		fake := fakeserver.Start(GinkgoT(), fakeserver.Replies(map[string]string{"get": "-" + text + "\r\n"}))
		err := Connect(redis.Options{Addr: fake.Addr(), MaxRetries: -1}).Get(ctx, "k").Err()
		Expect(err).To(MatchError(text))
		Expect(redis.IsUnavailable(err)).To(Equal(want))
	},
		Entry(nil, "LOADING Redis is loading the dataset in memory", true),
		Entry(nil, "READONLY You can't write against a read only replica.", true),
		Entry(nil, "CLUSTERDOWN The cluster is down", true),
		Entry(nil, "TRYAGAIN Slot is being trimmed", true),
		Entry(nil, "MASTERDOWN Link with MASTER is down", true),
		Entry(nil, "NOREPLICAS Not enough good replicas to write.", true),
		Entry(nil, "OOM command not allowed when used memory > 'maxmemory'.", true),
		Entry(nil, "MISCONF Errors writing to the AOF file", true),
		Entry(nil, "ERR max number of clients reached", true),
		Entry(nil, "BUSYGROUP Consumer Group name already exists", false),
		Entry(nil, "WRONGTYPE Operation against a key holding the wrong kind of value", false),
		Entry(nil, "NOPERM this user has no permissions", false),
	)

	It("holds for the client's own limits, and not for the end of a call or a client", func() {
		Expect([]error{redis.ErrPoolTimeout, redis.ErrPoolExhausted}).To(HaveEach(beUnavailable()))
		for _, err := range []error{nil, redis.Nil, redis.TxFailedErr, redis.ErrClosed, context.Canceled, context.DeadlineExceeded, errors.New("mine")} {
			Expect(redis.IsUnavailable(err)).To(BeFalse(), "%v", err)
		}
	})

	on("a Client", &single, func(d *deployment) {
		It("holds for a read that is cut or times out, and not for a write in doubt", func() {
			network := d.network()
			c := d.connect(redis.Options{Dialer: network.dial, MaxRetries: -1, ReadTimeout: 300 * time.Millisecond})
			Ready(c)
			network.each((*faultproxy.Proxy).DropNextReply)
			Expect(c.Get(ctx, "n").Err()).To(beUnavailable())
			Ready(c)
			network.each((*faultproxy.Proxy).DropNextReply)
			Expect(c.Incr(ctx, "n").Err()).To(And(beUnknown(), Not(beUnavailable())))
			network.each((*faultproxy.Proxy).Freeze)
			Expect(c.Get(ctx, "n").Err()).To(beUnavailable())
		})
	})

	It("holds where no sentinel, node or shard can be reached", func() {
		closed := faultproxy.Start(GinkgoT(), single.servers[0].Addr())
		closed.Refuse()
		addrs := []string{closed.Addr()}
		down := ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": closed.Addr()}, HeartbeatFrequency: 10 * time.Millisecond})
		Eventually(down.Len).Should(BeZero())
		for _, c := range []client{
			ConnectFailover(redis.FailoverOptions{MasterName: "main", SentinelAddrs: addrs}), ConnectCluster(redis.ClusterOptions{Addrs: addrs}), down,
		} {
			Expect(c.Incr(ctx, "n").Err()).To(beUnavailable())
		}
	})
})
