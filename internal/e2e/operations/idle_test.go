package operations_test

import (
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

// longSilence is more than a connection is trusted for.
const longSilence = 1100 * time.Millisecond

// fillPool leaves c with n idle connections to the server of the key "{k}".
func fillPool(d *deployment, c client, n int) {
	GinkgoHelper()
	popped := Async(func() bool {
		Together(n, func(int) { Must(c.BLPop(ctx, 0, "{k}jobs")) })
		return true
	})
	d.awaitBlocked(n)
	Must(d.connect(redis.Options{}).RPush(ctx, "{k}jobs", make([]any, n)...))
	Await(popped)
}

var _ = onEach("connections that the network has dropped without a word", func(d *deployment) {
	It("fail no write after a long silence", func() {
		network := d.network()
		c := d.connect(redis.Options{Dialer: network.dial, MaxRetries: -1, ReadTimeout: time.Minute})
		fillPool(d, c, 12)
		network.each((*faultproxy.Proxy).FreezeExisting)
		Elapse(longSilence)
		Together(12, func(int) { Must(c.Incr(ctx, "{k}n")) })
		Expect(c.Get(ctx, "{k}n").Result()).To(Equal("12"))
	})

	It("fail one write between them, if they were in use a moment ago", func() {
		network := d.network()
		c := d.connect(redis.Options{Dialer: network.dial, ReadTimeout: 500 * time.Millisecond})
		fillPool(d, c, 12)
		network.each((*faultproxy.Proxy).FreezeExisting)
		Expect(c.Incr(ctx, "{k}n").Err()).To(Or(beUnknown(), Succeed()))
		for range 12 {
			Must(c.Incr(ctx, "{k}n"))
		}
	})
})

var _ = on("a Client, an idle connection", &single, func(d *deployment) {
	It("is kept if it proves to be alive, also where the user may not PING", func() {
		d.addUser("app", "pw", "-ping")
		c := d.connect(redis.Options{Username: "app", Password: "pw"})
		id := Must(c.ClientID(ctx)).Val()
		Elapse(longSilence)
		Expect(c.ClientID(ctx).Result()).To(Equal(id))
	})

	It("of a Conn is replaced if it has no state, and otherwise leaves no write in doubt", func() {
		network := d.network()
		c := d.connect(redis.Options{Dialer: network.dial, ReadTimeout: 500 * time.Millisecond}).(*redis.Client)
		plain := Ready(Closing(c.Conn()))
		selected := Closing(c.Conn())
		Must(selected.Select(ctx, 1))
		network.each((*faultproxy.Proxy).FreezeExisting)
		Elapse(longSilence)
		Must(plain.Incr(ctx, "n"))
		Expect(selected.Incr(ctx, "n").Err()).To(And(say("connection was lost"), Not(beUnknown())))
	})

	It("of a Conn gets no PING within MULTI", func() {
		conn := Closing(d.connect(redis.Options{}).(*redis.Client).Conn())
		Must(conn.Do(ctx, "multi"))
		Elapse(longSilence)
		Must(conn.Do(ctx, "incr", "n"))
		Expect(conn.Do(ctx, "exec").Result()).To(HaveLen(1))
	})
})

var _ = onEach("blocking workers", func(d *deployment) {
	It("keep their connections between jobs, however many they are", func() {
		c := d.connect(redis.Options{PoolSize: 2})
		fillPool(d, c, 30)
		dialled := c.PoolStats().Misses
		for range 3 {
			fillPool(d, c, 30)
		}
		Expect(c.PoolStats().Misses).To(Equal(dialled))
	})
})

var _ = on("a Client, a command that blocks for long", &single, func(d *deployment) {
	It("is sent again within half a minute, unseen, and can still be unblocked by the user", func() {
		c := d.connect(redis.Options{MaxRetries: -1}).(*redis.Client)
		conn := Closing(c.Conn())
		id := Must(conn.ClientID(ctx)).Val()
		unblocked := Async(func() error { return conn.BLPop(ctx, 0, "none").Err() })
		popped := Async(func() *redis.StringSliceCmd { return c.BLPop(ctx, time.Hour, "jobs") })
		tailed := Async(func() error { return c.XRead(ctx, &redis.XReadArgs{Streams: []string{"log", "$"}}).Err() })
		d.awaitBlocked(3)
		Elapse(27 * time.Second)
		Expect(d.connections("flags=b")).To(And(HaveLen(3), HaveEach(MatchRegexp(` idle=\d `))))

		Must(c.ClientUnblock(ctx, id))
		Must(c.RPush(ctx, "jobs", "job"))
		Must(c.XAdd(ctx, &redis.XAddArgs{Stream: "log", Values: []any{"a", 1}}))
		Expect(Await(unblocked)).To(Equal(redis.Nil))
		Expect(Await(popped).String()).To(Equal("blpop jobs 3600: [jobs job]"))
		Expect(Await(tailed)).To(Succeed())
	})
})

var _ = DescribeTable("a server that is full leaves no write in doubt", func(opt redis.Options) {
	opt.Addr = redistest.Start(GinkgoT(), redistest.WithArgs("--maxclients", "3")).Addr()
	admin := Ready(Connect(redis.Options{Addr: opt.Addr}))
	c := Connect(opt)
	var errs Journal[error]
	Together(32, func(int) {
		for range 10 {
			if err := c.Incr(ctx, "n").Err(); err != nil {
				errs.Add(err)
			}
		}
	})
	for _, err := range errs.All() {
		Expect(errors.Is(err, redis.ErrOutcomeUnknown)).To(BeFalse(), "%v", err)
		Expect(err).To(beUnavailable())
	}
	Expect(admin.Get(ctx, "n").Int()).To(Equal(320 - len(errs.All())))
},
	Entry("by default", redis.Options{}),
	Entry("with the least of handshakes", redis.Options{Protocol: 2, DisableIdentity: true, DisableBatching: true}),
)

var _ = Describe("a long blocking command", func() {
	DescribeTable("is sent with a timeout that no balancer takes for idleness", func(timeout time.Duration) {
		server := redistest.Start(GinkgoT())
		c := Connect(redis.Options{Addr: server.Addr()})
		lines := make(chan string, 100)
		monitor := Must(c.Monitor(ctx, lines))
		defer monitor.Stop()
		monitor.Start()
		popped := Async(func() error { return c.BLPop(ctx, timeout, "jobs").Err() })
		Eventually(lines).Should(Receive(HaveSuffix(`"blpop" "jobs" "25"`)))
		Must(c.RPush(ctx, "jobs", "job"))
		Expect(Await(popped)).To(Succeed())
	},
		Entry("if it has none", time.Duration(0)),
		Entry("if its own is an hour", time.Hour),
	)
})
