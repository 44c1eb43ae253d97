package acl_test

import (
	"context"
	"net"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/auth"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/maintnotifications"
	"github.com/redwing-go/redis/redistest"
)

const blockingRow = "Blocking commands"

var _ = feature("Any client", "checks an idle connection, and tells its health", func(t *trial) {
	c := Connect(t.options("+incr"))
	Expect(c.Incr(ctx, "app:n").Result()).To(BeEquivalentTo(1))
	Elapse(1100 * time.Millisecond)
	Expect(c.Incr(ctx, "app:n").Result()).To(BeEquivalentTo(2))
	t.awaitPing()
	Expect(c.Health(ctx)).To(ConsistOf(And(HaveField("Role", "master"), HaveField("Err", Succeed()))))
})

var _ = feature("DB", "is selected", func(t *trial) {
	opt := t.options("+incr")
	opt.DB = 2
	Must(Connect(opt).Incr(ctx, "app:n"))
	Expect(t.admin().Info(ctx, "keyspace").Val()).To(ContainSubstring("db2:keys=1"))
})

var _ = feature("ClientName", "is set", func(t *trial) {
	opt := t.options("+incr")
	opt.ClientName = "shop"
	Must(Connect(opt).Incr(ctx, "app:n"))
	Expect(t.admin().ClientList(ctx).Val()).To(ContainSubstring("name=shop"))
})

var _ = feature("Protocol 2", "cancels a pop, and tells its health", func(t *trial) {
	opt := t.options("+blpop", blockingRow)
	opt.Protocol = 2
	c := Connect(opt)
	expectCancel(t, c)
	role := ""
	if t.hasOptional {
		role = "master"
	}
	Expect(c.Health(ctx)).To(ConsistOf(And(HaveField("Role", role), HaveField("Err", Succeed()))))
})

var _ = feature("Transactions", "run", func(t *trial) {
	pipe := Connect(t.options("+incr")).TxPipeline()
	n := pipe.Incr(ctx, "app:n")
	Expect(ExecErr(pipe.Exec(ctx))).To(Succeed())
	Expect(n.Val()).To(BeEquivalentTo(1))
})

var _ = feature("Watch", "runs with and without a transaction", func(t *trial) {
	c := Connect(t.options("+incr", "Transactions"))
	Expect(c.Watch(ctx, func(*redis.Tx) error { return nil }, "app:n")).To(Succeed())
	Expect(c.Watch(ctx, func(tx *redis.Tx) error {
		return ExecErr(tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, "app:n").Err() }))
	}, "app:n")).To(Succeed())
	Expect(t.admin().Get(ctx, "app:n").Result()).To(Equal("1"))
})

var _ = feature("Script.Run", "loads its script", func(t *trial) {
	c := Connect(t.options(""))
	script := redis.NewScript("return 7")
	for range 2 {
		Expect(script.Run(ctx, c, nil).Int()).To(Equal(7))
	}
})

var _ = feature("ScriptKill", "ends a script", func(t *trial) {
	c := Connect(t.options(""))
	Must(t.admin().ConfigSet(ctx, "lua-time-limit", "10"))
	DeferCleanup(func() { Must(t.admin().ConfigSet(ctx, "lua-time-limit", "5000")) })
	endless := Async(func() error { return t.admin().Eval(ctx, "while true do end", nil).Err() })
	Eventually(func() error { return c.ScriptKill(ctx).Err() }).Should(Succeed())
	Expect(Await(endless)).To(MatchError(ContainSubstring("killed")))
})

var _ = feature("Cache", "serves hits, and sees a change", func(t *trial) {
	opt := t.options("+get")
	opt.Cache = &redis.CacheOptions{}
	c := Connect(opt)
	get := func() (string, error) { return c.Get(ctx, "app:k").Result() }
	Must(t.admin().Set(ctx, "app:k", "old", time.Hour))
	Eventually(func(g Gomega) {
		g.Expect(get()).To(Equal("old"))
		g.Expect(c.CacheStats().Hits).NotTo(BeZero())
	}).Should(Succeed())
	Must(t.admin().Set(ctx, "app:k", "new", time.Hour))
	Eventually(get).Should(Equal("new"))
})

var _ = feature(blockingRow, "are cancelled, log in again and are drained", func(t *trial) {
	opt := t.options("+blpop")
	logins := new(provider)
	opt.StreamingCredentialsProvider = logins
	c := Connect(opt)
	expectCancel(t, c)

	popped := Async(func() []string { return c.BLPop(ctx, 0, "app:jobs").Val() })
	t.awaitBlocked()
	logins.renew(t)
	Must(t.admin().RPush(ctx, "app:jobs", "job"))
	Expect(Await(popped)).To(Equal([]string{"app:jobs", "job"}))

	ended := Async(func() error { return c.BLPop(ctx, 0, "app:jobs").Err() })
	t.awaitBlocked()
	Expect(c.Drain(ctx)).To(Succeed())
	Expect(Await(ended)).To(Equal(redis.ErrClosed))
})

func expectCancel(t *trial, c *redis.Client) {
	GinkgoHelper()
	waiting, cancel := Cancellable()
	ended := Async(func() error { return c.BLPop(waiting, 0, "app:jobs").Err() })
	t.awaitBlocked()
	cancel()
	Expect(Await(ended)).To(Equal(context.Canceled))
}

// A provider gives one client the user's password, and then another.
type provider struct {
	mu       sync.Mutex // guards listener
	listener auth.CredentialsListener
}

func (p *provider) Subscribe(listener auth.CredentialsListener) (auth.Credentials, auth.UnsubscribeFunc, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.listener = listener
	return auth.NewBasicCredentials(user, password), func() error { return nil }, nil
}

// renew returns once the client has logged in again.
func (p *provider) renew(t *trial) {
	GinkgoHelper()
	Must(t.admin().Do(ctx, "acl", "setuser", user, ">newer"))
	p.mu.Lock()
	listener := p.listener
	p.mu.Unlock()
	listener.OnNext(auth.NewBasicCredentials(user, "newer"))
	Eventually(func() int { return TimesRun(t.admin(), "auth") }).ShouldNot(BeZero())
}

var _ = feature("Blocking XRead from $", "gets the next entry", func(t *trial) {
	c := Connect(t.options("+xread", blockingRow))
	read := Async(func() []redis.XStream {
		return c.XRead(ctx, &redis.XReadArgs{Streams: []string{"app:events", "$"}}).Val()
	})
	t.awaitBlocked()
	id := Must(t.admin().XAdd(ctx, &redis.XAddArgs{Stream: "app:events", Values: []string{"a", "b"}})).Val()
	Expect(Await(read)).To(ConsistOf(HaveField("Messages", ConsistOf(HaveField("ID", id)))))
})

var _ = feature("Wait", "covers a write on another connection", func(t *trial) {
	c := Connect(t.options("+incr", blockingRow))
	first := Closing(c.Conn())
	second := Closing(c.Conn())
	Must(first.Incr(ctx, "app:n"))
	Must(second.Incr(ctx, "app:n"))
	Expect(c.Wait(ctx, 0, time.Second).Result()).To(BeZero())
})

// expectOnce loses the reply to an INCR under terms.
func expectOnce(terms context.Context, t *trial) {
	t.spare("+info") // for a lost write that has not run
	opt := t.options("+incr")
	proxy := faultproxy.Start(GinkgoT(), opt.Addr)
	opt.Addr = proxy.Addr()
	c := Connect(opt)
	Expect(c.Incr(terms, "app:n").Result()).To(BeEquivalentTo(1))
	proxy.DropNextReply()
	Expect(c.Incr(terms, "app:n").Result()).To(BeEquivalentTo(2))
	Expect(t.admin().Get(ctx, "app:n").Int()).To(Equal(2))
}

var _ = feature("Once", "finds a lost reply", func(t *trial) { expectOnce(redis.Once(ctx), t) })

// addReplica gives the single server one.
func addReplica() {
	host, port, _ := net.SplitHostPort(server.Addr())
	Must(Connect(redis.Options{Addr: server.Addr()}).ConfigSet(ctx, "repl-diskless-sync-delay", "0"))
	redistest.Start(GinkgoT(), redistest.WithArgs("--replicaof", host, port))
}

var _ = feature("WithReplicas", "waits", func(t *trial) {
	addReplica()
	t.spare("+eval") // for a marker over maxmemory
	c := Connect(t.options("+sadd"))
	Expect(c.SAdd(redis.WithReplicas(ctx, 1, time.Minute), "app:s", "a").Result()).To(BeEquivalentTo(1))
})

var _ = feature("Once with WithReplicas", "finds a lost reply, and waits", func(t *trial) {
	addReplica()
	expectOnce(redis.WithReplicas(redis.Once(ctx), 1, time.Minute), t)
})

var _ = feature("Scans", "find the keys", func(t *trial) {
	c := Connect(t.options("+scan"))
	Must(t.admin().Set(ctx, "app:k", "v", 0))
	keys, _, err := c.Scan(ctx, 0, "", 100).Result()
	Expect(keys, err).To(ConsistOf("app:k"))
})

var _ = feature("Pub/Sub", "delivers, also after its health checks", func(t *trial) {
	sub := Closing(Connect(t.options("&app:*")).Subscribe(ctx, "app:news"))
	messages := sub.Channel(redis.WithChannelHealthCheckInterval(20 * time.Millisecond))
	listeners := func() int64 { return t.admin().PubSubNumSub(ctx, "app:news").Val()["app:news"] }
	Eventually(listeners).Should(BeEquivalentTo(1))
	t.awaitPing()
	Must(t.admin().Publish(ctx, "app:news", "hello"))
	Eventually(messages).Should(Receive(HaveField("Payload", "hello")))
	Expect(TimesRun(t.admin(), "subscribe")).To(Equal(1))
	Expect(sub.Unsubscribe(ctx, "app:news")).To(Succeed())
	Eventually(listeners).Should(BeZero())
})

// No packaged server has the notices, so this shows only that asking for them does no harm.
var _ = feature("Maintenance notices", "are asked for", func(t *trial) {
	opt := t.options("+incr")
	opt.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeAuto}
	Expect(Connect(opt).Incr(ctx, "app:n").Result()).To(BeEquivalentTo(1))
})
