package operations_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/auth"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

// A vault is a provider of credentials that a spec changes.
type vault struct {
	mu        sync.Mutex
	current   auth.Credentials
	err       error
	listeners map[auth.CredentialsListener]bool
}

func newVault(user, password string) *vault {
	return &vault{current: auth.NewBasicCredentials(user, password), listeners: map[auth.CredentialsListener]bool{}}
}

func (v *vault) Subscribe(listener auth.CredentialsListener) (auth.Credentials, auth.UnsubscribeFunc, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.err != nil {
		return nil, nil, v.err
	}
	v.listeners[listener] = true
	return v.current, func() error {
		v.mu.Lock()
		defer v.mu.Unlock()
		delete(v.listeners, listener)
		return nil
	}, nil
}

func (v *vault) rotate(user, password string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.current = auth.NewBasicCredentials(user, password)
	for listener := range v.listeners {
		listener.OnNext(v.current)
	}
}

func (v *vault) fail(err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.err = err
	for listener := range v.listeners {
		listener.OnError(err)
	}
}

func (v *vault) subscribers() int {
	v.mu.Lock()
	defer v.mu.Unlock()
	return len(v.listeners)
}

// retire waits until no connection has a user's login, and deletes the user, which would cut any.
func (d *deployment) retire(user string) {
	GinkgoHelper()
	Eventually(d.connections).WithArguments("user=" + user).Should(BeEmpty())
	d.do("acl", "deluser", user)
}

// A broadcast is a stream of numbered messages, and a subscriber that checks them.
type broadcast struct {
	*redis.PubSub
	stopping  atomic.Bool
	published <-chan int
	heard     Journal[string]
}

func startBroadcast(d *deployment, c client) *broadcast {
	GinkgoHelper()
	b := &broadcast{PubSub: Closing(c.Subscribe(ctx, "news"))}
	Expect(b.Receive(ctx)).To(BeAssignableToTypeOf(&redis.Subscription{}))
	messages := b.ChannelWithSubscriptions()
	go func() {
		for m := range messages {
			if message, ok := m.(*redis.Message); ok {
				b.heard.Add(message.Payload)
			} else if m.(*redis.Subscription).Channel == "news" {
				b.heard.Add("subscribed again")
			}
		}
	}()
	publisher := d.connect(redis.Options{})
	b.published = Async(func() (n int) {
		for !b.stopping.Load() {
			pipe := publisher.Pipeline()
			for range 5 {
				pipe.Publish(ctx, "news", n)
				n++
			}
			_, _ = pipe.Exec(ctx)
			Elapse(100 * time.Microsecond)
		}
		return n
	})
	DeferCleanup(func() { b.stopping.Store(true) })
	return b
}

// expectWhole fails unless each message has come once, in order, and no gap was signalled.
func (b *broadcast) expectWhole() {
	GinkgoHelper()
	b.stopping.Store(true)
	published := Await(b.published)
	Eventually(func() bool {
		heard := b.heard.All()
		return len(heard) > 0 && heard[len(heard)-1] == strconv.Itoa(published-1)
	}).Should(BeTrue())
	for i, payload := range b.heard.All() {
		if payload != strconv.Itoa(i) {
			Fail("message " + strconv.Itoa(i) + " is " + payload)
		}
	}
	Expect(b.Gaps()).NotTo(Receive())
}

var _ = onEach("credentials that come as a stream", func(d *deployment) {
	DescribeTable("reach every connection, and fail no call", func(opt redis.Options, rules ...any) {
		for _, user := range []string{"v1", "v2", "v3"} {
			d.addUser(user, "pw-"+user, rules...)
		}
		secrets := newVault("v1", "pw-v1")
		opt.StreamingCredentialsProvider = secrets
		opt.MaxRetries = -1
		c := d.connect(opt)
		load := startLoad(c, 8)
		news := startBroadcast(d, c)
		popped := Async(func() *redis.StringSliceCmd { return c.BLPop(ctx, 0, "jobs") })
		tailed := Async(func() *redis.XStreamSliceCmd { return c.XRead(ctx, &redis.XReadArgs{Streams: []string{"log", "$"}}) })
		d.awaitBlocked(2)

		secrets.rotate("v2", "pw-v2")
		d.retire("v1")
		secrets.rotate("v3", "pw-v3")
		d.retire("v2")
		load.awaitProgress()

		Must(c.RPush(ctx, "jobs", "job"))
		Must(c.XAdd(ctx, &redis.XAddArgs{Stream: "log", Values: []any{"a", 1}}))
		Expect(Await(popped).Result()).To(Equal([]string{"jobs", "job"}))
		entries := Await(tailed)
		Expect(entries.Result()).To(ConsistOf(HaveField("Messages", HaveLen(1))))
		Expect(entries.Args()).To(ContainElement("$"))
		Expect(load.stop()).To(BeEmpty())
		news.expectWhole()

		Expect(c.Close()).To(Succeed())
		Expect(secrets.subscribers()).To(BeZero())
	},
		Entry("with the cache", redis.Options{Cache: &redis.CacheOptions{}}),
		Entry("in RESP2, for a user who may not unblock", redis.Options{Protocol: 2}, "-@admin", "+cluster"),
	)
})

var _ = on("a Client, credentials that come as a stream", &single, func(d *deployment) {
	var secrets *vault
	var log *Log
	var c *redis.Client
	BeforeEach(func() {
		d.addUser("v1", "pw-v1")
		d.addUser("v2", "pw-v2")
		secrets = newVault("v1", "pw-v1")
		log = NewLog()
		c = d.connect(redis.Options{StreamingCredentialsProvider: secrets, Password: "unused", Logger: log.Logger}).(*redis.Client)
	})

	It("reach connections that are idle, pinned, watching or monitoring, which stay open", func() {
		conn := Closing(c.Conn())
		Must(conn.Select(ctx, 2))
		lines := make(chan string, 1000)
		monitor := Must(c.Monitor(ctx, lines))
		defer monitor.Stop()
		monitor.Start()
		Expect(Await(lines)).To(Equal("OK"))
		Expect(c.Watch(ctx, func(tx *redis.Tx) error {
			idle := Must(c.ClientID(ctx)).Val()
			secrets.rotate("v2", "pw-v2")
			d.retire("v1")
			Expect(c.ClientID(ctx).Result()).To(Equal(idle))
			return ExecErr(tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, "watched").Err() }))
		}, "watched")).To(Succeed())
		Expect(conn.ClientInfo(ctx).Result()).To(HaveField("DB", 2))
		for line := ""; !strings.Contains(line, `"incr" "watched"`); line = Await(lines) {
			Expect(line).NotTo(Equal("OK"))
		}
	})

	It("reach a Conn that has said HELLO without a login", func() {
		conn := Closing(c.Conn())
		Must(conn.Hello(ctx, 3, "", "", "name"))
		secrets.rotate("v2", "pw-v2")
		Expect(conn.ACLWhoAmI(ctx).Result()).To(Equal("v2"))
	})

	DescribeTable("do not interrupt a pop that depends on the command before it", func(pop func(*redis.Conn) error) {
		conn := Closing(c.Conn())
		Must(conn.Do(ctx, "client", "tracking", "on", "optin"))
		popped := Async(func() error { return pop(conn) })
		d.awaitBlocked(1)
		secrets.rotate("v2", "pw-v2")
		Expect(Await(popped)).To(MatchError(redis.Nil))
		d.retire("v1")
		Must(conn.Ping(ctx))
	},
		Entry("in a pipeline", func(conn *redis.Conn) error {
			pipe := conn.Pipeline()
			pipe.Select(ctx, 1)
			pipe.BLPop(ctx, time.Second, "jobs")
			return ExecErr(pipe.Exec(ctx))
		}),
		Entry("in a call of its own", func(conn *redis.Conn) error {
			return errors.Join(conn.Do(ctx, "client", "caching", "yes").Err(), conn.BLPop(ctx, time.Second, "jobs").Err())
		}),
	)

	It("leave a Conn the login that its user gave it", func() {
		d.addUser("own", "pw")
		conn := Closing(c.Conn())
		Must(conn.AuthACL(ctx, "own", "pw"))
		secrets.rotate("v2", "pw-v2")
		Expect(conn.ACLWhoAmI(ctx).Result()).To(Equal("own"))
	})

	It("keep the old login while the server refuses the new one, and then take that", func() {
		load := startLoad(c, 1)
		cached := d.connect(redis.Options{StreamingCredentialsProvider: secrets, Cache: &redis.CacheOptions{}})
		cachedLoad := startLoad(cached, 1)
		lines := make(chan string)
		monitor := Must(d.connect(redis.Options{StreamingCredentialsProvider: secrets}).(*redis.Client).Monitor(ctx, lines))
		monitor.Start()
		go func() {
			for range lines { // only the login matters
			}
		}()
		defer close(lines)
		defer monitor.Stop()
		news := startBroadcast(d, c)
		popped := Async(func() error { return c.BLPop(ctx, 0, "jobs").Err() })
		d.awaitBlocked(1)
		load.awaitProgress()
		secrets.rotate("v2", "not-yet")
		Eventually(log.String).Should(ContainSubstring("cannot log in with new credentials"))
		load.awaitProgress()
		cachedLoad.awaitProgress()

		d.do("acl", "setuser", "v2", ">not-yet")
		d.retire("v1")
		Must(c.RPush(ctx, "jobs", "job"))
		Expect(Await(popped)).To(Succeed())
		Expect(load.stop()).To(BeEmpty())
		Expect(cachedLoad.stop()).To(BeEmpty())
		news.expectWhole()
		Expect(log.String()).NotTo(ContainSubstring("not-yet"))
	})

	It("do not make a blocking command outlast its timeout", func() {
		popped := Async(func() error { return c.BLPop(ctx, time.Second, "jobs").Err() })
		users := []string{"v1", "v2"}
		for i := 0; len(popped) == 0; i++ {
			Expect(i).To(BeNumerically("<", 200))
			secrets.rotate(users[i%2], "pw-"+users[i%2])
			Elapse(100 * time.Millisecond)
		}
		Expect(<-popped).To(Equal(redis.Nil))
	})

	It("lose and repeat no element of a pipeline's pops", func() {
		const jobs = 200
		users := []string{"v1", "v2"}
		popped := Async(func() (got []string) {
			for range jobs {
				pipe := c.Pipeline()
				pipe.Incr(ctx, "before")
				pop := pipe.BLPop(ctx, 0, "jobs")
				pipe.Incr(ctx, "after")
				if _, err := pipe.Exec(ctx); err != nil {
					return append(got, err.Error())
				}
				got = append(got, pop.Val()[1])
			}
			return got
		})
		var want []string
		for i := range jobs {
			secrets.rotate(users[i%2], "pw-"+users[i%2])
			Elapse(time.Duration(i%20) * 100 * time.Microsecond)
			want = append(want, strconv.Itoa(i))
			d.do("rpush", "jobs", i)
		}
		Expect(Await(popped)).To(Equal(want))
		Expect(c.MGet(ctx, "before", "after").Result()).To(HaveEach(strconv.Itoa(jobs)))
	})

	It("are asked for again after an error, and a later one is only logged", func() {
		sealed := errors.New("the vault is sealed")
		secrets.fail(sealed)
		Expect(c.Ping(ctx).Err()).To(MatchError(sealed))
		secrets.fail(nil)
		Must(c.Ping(ctx))
		secrets.fail(sealed)
		Expect(log.String()).To(ContainSubstring("the vault is sealed"))
		Must(Closing(c.Conn()).Ping(ctx))
		Must(c.Ping(ctx))
	})

	It("are refused if they are nil", func() {
		secrets.current = nil
		Expect(c.Ping(ctx).Err()).To(say("gave nil"))
		Expect(secrets.subscribers()).To(BeZero())
	})

	It("are given up on at Close, by a provider that takes a context", func() {
		slow := slowVault{vault: secrets, asked: make(chan struct{})}
		c := d.connect(redis.Options{StreamingCredentialsProvider: slow})
		pinged := Async(func() error { return c.Ping(ctx).Err() })
		Await(slow.asked)
		Expect(c.Close()).To(Succeed())
		Expect(Await(pinged)).To(Equal(redis.ErrClosed))
	})
})

// A slowVault never answers.
type slowVault struct {
	*vault
	asked chan struct{}
}

func (v slowVault) SubscribeWithContext(ctx context.Context, _ auth.CredentialsListener) (auth.Credentials, auth.UnsubscribeFunc, error) {
	v.asked <- struct{}{}
	<-ctx.Done()
	return nil, nil, ctx.Err()
}

var _ = onEach("ConnMaxLifetime", func(d *deployment) {
	DescribeTable("renews the logins of the cache and of Pub/Sub, with no message lost or repeated", func(opt redis.Options) {
		d.addUser("v1", "pw")
		d.addUser("v2", "pw")
		var user atomic.Value
		user.Store("v1")
		opt.CredentialsProvider = func() (string, string) { return user.Load().(string), "pw" }
		opt.ConnMaxLifetime = 50 * time.Millisecond
		opt.MaxRetries = -1
		c := d.connect(opt)
		load := startLoad(c, 4)
		news := startBroadcast(d, c)
		for i := range 100 { // subscriptions come and go during the handovers
			Expect(news.Subscribe(ctx, Key(i))).To(Succeed())
			Expect(news.Unsubscribe(ctx, Key(i-1))).To(Succeed())
			Elapse(5 * time.Millisecond)
		}
		user.Store("v2")
		d.retire("v1")
		Expect(load.stop()).To(BeEmpty())
		news.expectWhole()
		Eventually(func() []string { return c.PubSubChannels(ctx, "*").Val() }).Should(ContainElements("news", Key(99)))
		Eventually(func() []string { return c.PubSubChannels(ctx, "*").Val() }).ShouldNot(ContainElement(Key(98)))
	},
		Entry("with the cache", redis.Options{Cache: &redis.CacheOptions{}}),
		Entry("in RESP2", redis.Options{Protocol: 2}),
	)
})

var _ = on("a Client, ConnMaxLifetime", &single, func(d *deployment) {
	It("does not hang a consumer that is behind, and subscribes between two messages", func() {
		sub := Closing(d.connect(redis.Options{ConnMaxLifetime: 100 * time.Millisecond}).Subscribe(ctx, "news"))
		Expect(sub.Receive(ctx)).NotTo(BeNil())
		for i := range 500 {
			d.do("publish", "news", i)
		}
		Eventually(d.connections).WithArguments("sub=1").Should(HaveLen(2))
		Expect(sub.Subscribe(Within(10*time.Second), "more")).To(Succeed())
		for i := range 500 {
			Expect(sub.ReceiveMessage(ctx)).To(HaveField("Payload", strconv.Itoa(i)))
		}
		Expect(sub.Receive(ctx)).To(HaveField("Channel", "more"))
	})

	It("repeats none of messages that are all alike", func() {
		const ticks = 1000
		sub := Closing(d.connect(redis.Options{ConnMaxLifetime: 20 * time.Millisecond}).Subscribe(ctx, "news"))
		Expect(sub.Receive(ctx)).NotTo(BeNil())
		counted := Async(func() (n int) {
			for m := range sub.Channel() {
				if m.Payload != "tick" {
					break
				}
				n++
			}
			return n
		})
		for range ticks {
			d.do("publish", "news", "tick")
			Elapse(500 * time.Microsecond)
		}
		d.do("publish", "news", "end")
		Expect(Await(counted)).To(Equal(ticks))
	})

	It("signals a gap if the address has come to lead to another server", func() {
		network := d.network()
		sub := Closing(d.connect(redis.Options{Dialer: network.dial, ConnMaxLifetime: 50 * time.Millisecond}).Subscribe(ctx, "news"))
		Expect(sub.Receive(ctx)).NotTo(BeNil())
		network[d.servers[0].Addr()].Retarget(ring.servers[1].Addr())
		Eventually(sub.Gaps()).Should(Receive())
	})

	It("keeps a subscriber's connection while no other can be had", func() {
		network := d.network()
		log := NewLog()
		c := d.connect(redis.Options{Dialer: network.dial, ConnMaxLifetime: 200 * time.Millisecond, Logger: log.Logger})
		news := startBroadcast(d, c)
		network[d.servers[0].Addr()].Refuse()
		Eventually(log.String).Should(ContainSubstring("cannot renew a Pub/Sub connection"))
		news.expectWhole()
	})
})

var _ = Describe("a secret that is late", func() {
	var secret atomic.Value
	provider := func() (string, string) {
		if password := secret.Load().(string); password != "" {
			return "app", password
		}
		return "", ""
	}

	DescribeTable("is used as soon as it is there", func(opt redis.Options, anonymous string) {
		opt.Addr = redistest.Start(GinkgoT()).Addr()
		admin := Closing(Connect(redis.Options{Addr: opt.Addr}).Conn())
		Must(admin.ACLSetUser(ctx, "app", "on", ">pw", "~*", "+@all"))
		Must(admin.ACLSetUser(ctx, "default", anonymous))
		secret.Store("")
		opt.CredentialsProvider = provider
		c := Connect(opt)
		Expect(c.Incr(ctx, "n").Err()).To(Or(Satisfy(redis.IsAuthError), Satisfy(redis.IsPermissionError)))
		secret.Store("pw")
		Must(c.Incr(ctx, "n"))
	},
		Entry("by default", redis.Options{}, ">other"),
		Entry("with the least of handshakes", redis.Options{Protocol: 2, DisableIdentity: true}, ">other"),
		Entry("with OnConnect", redis.Options{OnConnect: func(context.Context, *redis.Conn) error { return nil }}, ">other"),
		Entry("where the default user has no password, and few rights", redis.Options{}, "-incr"),
	)
})

var _ = Describe("sentinels", func() {
	var opt redis.FailoverOptions
	var guard *deployment
	BeforeEach(func() {
		opt = redis.FailoverOptions{MasterName: sentinels.MasterName(), SentinelAddrs: sentinels.Addrs(), SentinelPassword: "unused"}
		guard = &deployment{admins: []*redis.Client{Connect(redis.Options{Addr: sentinels.Addrs()[0]})}}
		guard.addUser("v1", "pw")
		guard.addUser("v2", "pw")
	})

	It("get a provider's credentials", func() {
		opt.SentinelCredentialsProviderContext = func(context.Context) (string, string, error) { return "v1", "pw", nil }
		Ready(ConnectFailover(opt))
		Expect(guard.connections("user=v1")).NotTo(BeEmpty())
	})

	It("get those of a stream, on every connection", func() {
		secrets := newVault("v1", "pw")
		opt.SentinelStreamingCredentialsProvider = secrets
		c := Ready(ConnectFailover(opt))
		Eventually(guard.connections).WithArguments("user=v1").Should(HaveLen(2))
		secrets.rotate("v2", "pw")
		Eventually(guard.connections).WithArguments("user=v2").Should(HaveLen(2))
		Expect(c.Close()).To(Succeed())
		Eventually(secrets.subscribers).Should(BeZero())
	})
})

var _ = Describe("a Monitor whose credentials change", func() {
	DescribeTable("goes on, and tells no password", func(authReply, pingReply string, isRefused bool) {
		fake := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
			switch args[0] {
			case "monitor":
				c.Write("+OK\r\n")
			case "auth":
				c.Write(authReply)
			case "ping":
				c.Write(pingReply + "+a line\r\n")
			default:
				return false
			}
			return true
		})
		secrets := newVault("v1", "pw-v1")
		log := NewLog()
		lines := make(chan string, 100)
		monitor := Must(Connect(redis.Options{Addr: fake.Addr(), StreamingCredentialsProvider: secrets, Logger: log.Logger}).Monitor(ctx, lines))
		defer monitor.Stop()
		monitor.Start()
		Expect(Await(lines)).To(Equal("OK"))
		secrets.rotate("v2", "pw-v2")
		Expect(Await(lines)).To(Equal("a line"))
		Eventually(func() bool { return log.Count("cannot log in") > 0 }).Should(Equal(isRefused))
		Expect(log.String()).NotTo(ContainSubstring("pw-v2"))
	},
		Entry("if the server is busy", "+OK\r\n", "-BUSY Redis is busy running a script\r\n", false),
		Entry("if AUTH is unknown", "-ERR unknown command 'auth', with args beginning with: 'v2' 'pw-v2'\r\n", "+PONG\r\n", true),
		Entry("if AUTH gets no answer", "", "+PONG\r\n", true),
	)
})
