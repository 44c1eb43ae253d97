package pubsub_test

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var _ = inBothProtocols("a lost connection", func() {
	It("is reported after the messages before it, and all kinds are subscribed to again", func() {
		needsShardChannels()
		ps := rdb.Subscribe(ctx)
		Expect(ps.ClientSetName(ctx, "victim")).To(Succeed())
		Expect(next(ps)).To(Equal(&redis.Pong{Payload: "OK"}))
		Expect(ps.SSubscribe(ctx, "s")).To(Succeed())
		Expect(ps.PSubscribe(ctx, "p*")).To(Succeed())
		Expect(ps.Subscribe(ctx, "a", "left")).To(Succeed())
		Expect(ps.Unsubscribe(ctx, "left")).To(Succeed())
		confirmed(ps, 5)
		publish(rdb, "a", "before")
		Expect(rdb.Do(ctx, "client", "kill", "id", idOf(rdb, "victim")).Int()).To(Equal(1))

		Eventually(ps.Gaps()).Should(Receive())
		publish(rdb, "p1", "after")
		Expect(rdb.SPublish(ctx, "s", "after").Err()).To(Succeed())
		Expect(next(ps)).To(Equal(message("a", "before")))
		Expect(failure(ps)).To(MatchError(io.EOF))
		Expect(next(ps)).To(Equal(subscription("subscribe", "a", 1)))
		Expect(next(ps)).To(Equal(subscription("psubscribe", "p*", 2)))
		Expect(next(ps)).To(Equal(subscription("ssubscribe", "s", 1)))
		Expect(next(ps)).To(HaveField("Pattern", "p*"))
		Expect(next(ps)).To(Equal(message("s", "after")))
		Expect(ps.Gaps()).NotTo(Receive())
		Expect(idOf(rdb, "victim")).NotTo(BeEmpty())
		Expect(logs).To(gbytes.Say(`(?s)lost a Pub/Sub connection.*resubscribed`))
	})

	It("is replaced after a restart, with the changes made meanwhile", func() {
		own := redistest.Start(GinkgoT(), redistest.WithPassword("secret"))
		client := Connect(withDefaults(redis.Options{Addr: own.Addr(), Password: "secret"}))
		ps := confirmed(client.Subscribe(ctx, "kept", "removed"), 2)
		own.Kill()
		Expect(failure(ps)).To(HaveOccurred())
		Expect(failure(ps)).To(MatchError(syscall.ECONNREFUSED))
		Expect(ps.Subscribe(ctx, "added")).To(MatchError(syscall.ECONNREFUSED))
		Expect(ps.Unsubscribe(ctx, "removed")).To(MatchError(syscall.ECONNREFUSED))
		Expect(ps.Gaps()).NotTo(Receive())

		Expect(own.Restart()).To(Succeed())
		Eventually(ps.Gaps()).Should(Receive())
		publish(client, "added", "hi")
		Expect(next(ps)).To(Equal(subscription("subscribe", "kept", 1)))
		Expect(next(ps)).To(Equal(subscription("subscribe", "added", 2)))
		Expect(next(ps)).To(Equal(message("added", "hi")))
	})

	It("is a gap also if the consumer subscribes again by itself", func() {
		proxy := faultproxy.Start(GinkgoT(), server.Addr())
		ps := confirmed(Connect(withDefaults(redis.Options{Addr: proxy.Addr()})).Subscribe(ctx, "a"), 1)
		proxy.CutAll()
		Expect(failure(ps)).To(HaveOccurred())
		Expect(ps.Subscribe(ctx, "a")).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("subscribe", "a", 1)))
		Expect(ps.Gaps()).To(Receive())
	})

	It("leaves the server with just what was asked for, wherever the cuts fall", func() {
		proxy := faultproxy.Start(GinkgoT(), server.Addr())
		proxy.CutRandomly(uint64(GinkgoRandomSeed()), 4000)
		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		ps := Connect(withDefaults(redis.Options{Addr: proxy.Addr()})).Subscribe(ctx)
		ps.ChannelSize(500)
		names, want := numbered("cut", 10), map[string]int64{}
		for _, name := range names {
			want[name] = 0
		}
		for range 500 {
			name := names[random.IntN(len(names))]
			want[name] = random.Int64N(2)
			_ = []func(context.Context, ...string) error{ps.Unsubscribe, ps.Subscribe}[want[name]](ctx, name) // it holds anyway
			publish(rdb, name, "noise")
		}
		proxy.CutRandomly(0, 0)
		Eventually(func() map[string]int64 { return rdb.PubSubNumSub(ctx, names...).Val() }).Should(Equal(want))
		Expect(proxy.Accepted()).To(BeNumerically(">", 1))
	})
})

var _ = Describe("a server that cannot be used", func() {
	It("is tried only while someone waits, until it has once been reached", func() {
		var dials atomic.Int32
		var reachable atomic.Bool
		before := testkit.Goroutines()
		ps := Connect(withDefaults(redis.Options{Addr: server.Addr(), Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			dials.Add(1)
			if !reachable.Load() {
				return nil, syscall.ECONNREFUSED
			}
			return new(net.Dialer).DialContext(ctx, network, addr)
		}})).Subscribe(ctx, "a")
		Expect(failure(ps)).To(MatchError(syscall.ECONNREFUSED))
		before.ExpectNoLeaks()
		Consistently(dials.Load, 300*time.Millisecond).Should(BeNumerically("<=", dials.Load()+1))

		reachable.Store(true)
		Expect(next(ps)).To(Equal(subscription("subscribe", "a", 1)))
	})

	It("names the cause", func() {
		Expect(failure(Connect(withDefaults(redis.Options{Addr: server.Addr(), DB: -1})).Subscribe(ctx, "a"))).To(MatchError(ContainSubstring("DB is -1")))
		stranger := Connect(withDefaults(redis.Options{Addr: server.Addr(), Username: "nobody", Password: "hunter2"}))
		Expect(failure(stranger.Subscribe(ctx, "a"))).To(MatchError(redis.IsAuthError, "IsAuthError"))
		Expect(logs.String()).NotTo(ContainSubstring("hunter2"))
	})

	It("holds up neither a context nor Close while it hangs", func() {
		proxy := faultproxy.Start(GinkgoT(), server.Addr())
		proxy.Freeze()
		ps := Connect(withDefaults(redis.Options{Addr: proxy.Addr(), ReadTimeout: time.Hour})).Subscribe(ctx)
		brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
		defer cancel()
		Expect(ps.Subscribe(brief, "a")).To(MatchError(context.DeadlineExceeded))
		time.AfterFunc(20*time.Millisecond, func() { _ = ps.Close() })
		Expect(ps.Subscribe(ctx, "b")).To(BeIdenticalTo(redis.ErrClosed))
	})
})

var _ = inBothProtocols("a refusal", func() {
	It("by an ACL costs no other channel, also after a reconnect", func() {
		Expect(rdb.Do(ctx, "acl", "setuser", "limited", "on", ">pw", "+@all", "resetchannels", "&ok*").Err()).To(Succeed())
		proxy := faultproxy.Start(GinkgoT(), server.Addr())
		ps := Connect(withDefaults(redis.Options{Addr: proxy.Addr(), Username: "limited", Password: "pw"})).Subscribe(ctx, "no", "nor")
		Expect(failure(ps)).To(MatchError(redis.IsPermissionError, "IsPermissionError"))
		Expect(ps.Subscribe(ctx, "ok")).To(Succeed())
		Expect(next(ps)).To(Equal(subscription("subscribe", "ok", 1)))
		Expect(logs).To(gbytes.Say("a Pub/Sub command failed.*NOPERM"))

		proxy.CutAll()
		Expect(nextAfterErrors(ps)).To(Equal(subscription("subscribe", "ok", 1)))
		expectNothingMore(ps)
	})
})

var _ = Describe("a scripted server", func() {
	const confirmation = ">3\r\n$9\r\nsubscribe\r\n$1\r\na\r\n:1\r\n"
	const hello = ">3\r\n$7\r\nmessage\r\n$1\r\na\r\n$5\r\nhello\r\n"

	// subscribed returns a confirmed PubSub, and the server's end of it.
	subscribed := func() (*redis.PubSub, *fakeserver.Conn) {
		conns := make(chan *fakeserver.Conn, 1)
		fake := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
			if args[0] != "subscribe" {
				return false
			}
			c.Write(confirmation)
			if c.ID == 1 {
				conns <- c
			}
			return true
		})
		return confirmed(Connect(withDefaults(redis.Options{Addr: fake.Addr()})).Subscribe(ctx, "a"), 1), <-conns
	}

	It("can pause at any byte of a message while a context ends", func() {
		ps, conn := subscribed()
		for cut := 1; cut < len(hello); cut++ {
			conn.Write(hello[:cut])
			brief, cancel := context.WithTimeout(ctx, 2*time.Millisecond)
			Expect(ps.Receive(brief)).Error().To(MatchError(context.DeadlineExceeded))
			cancel()
			Expect(ps.ReceiveTimeout(ctx, time.Millisecond)).Error().To(MatchError(os.ErrDeadlineExceeded))
			conn.Write(hello[cut:])
			Expect(next(ps)).To(Equal(message("a", "hello")))
		}
	})

	It("is replaced if it falls silent in mid-message", func() {
		ps, conn := subscribed()
		ps.Channel(redis.WithChannelHealthCheckInterval(100*time.Millisecond), redis.WithChannelPingTimeout(100*time.Millisecond))
		conn.Write(hello[:20])
		Eventually(ps.Gaps()).Should(Receive())
		Expect(logs).To(gbytes.Say("lost a Pub/Sub connection"))
	})

	DescribeTable("costs one error with a reply that makes no sense", func(reply string) {
		ps, conn := subscribed()
		conn.Write(reply + ">2\r\n$10\r\ninvalidate\r\n_\r\n" + hello)
		Expect(failure(ps)).To(MatchError(ContainSubstring("malformed Pub/Sub reply")))
		Expect(next(ps)).To(Equal(message("a", "hello")))
	},
		Entry("null", "_\r\n"),
		Entry("empty", "*0\r\n"),
		Entry("of an unknown kind", "*1\r\n+what\r\n"),
		Entry("too short", ">2\r\n+message\r\n+a\r\n"),
		Entry("with an error inside", ">3\r\n+message\r\n+a\r\n-ERR no\r\n"),
		Entry("with a count that is no number", ">3\r\n+subscribe\r\n+a\r\n+many\r\n"),
	)

	It("is replaced if it stops speaking RESP", func() {
		ps, conn := subscribed()
		conn.Write("HTTP/1.1 400\r\n")
		Expect(failure(ps)).To(HaveOccurred())
		Expect(next(ps)).To(Equal(subscription("subscribe", "a", 1)))
	})

	It("is asked again while it is busy", func() {
		var asked atomic.Int32
		fake := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
			if !slices.Equal(args, []string{"subscribe", "a"}) {
				return false
			}
			if asked.Add(1) < 3 {
				c.Write("-BUSY Redis is busy running a script.\r\n")
			} else {
				c.Write(confirmation)
			}
			return true
		})
		ps := Connect(withDefaults(redis.Options{Addr: fake.Addr()})).Subscribe(ctx, "a")
		Expect(failure(ps)).To(MatchError(HavePrefix("BUSY")))
		Expect(next(ps)).To(Equal(subscription("subscribe", "a", 1)))
		Expect(fake.Accepted()).To(Equal(1))
	})
})
