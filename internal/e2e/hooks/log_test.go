package hooks_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
)

// restoreDefaultLoggers returns what undoes changes to the process's loggers.
func restoreDefaultLoggers() func() {
	structured, out, flags := slog.Default(), log.Writer(), log.Flags()
	return func() {
		redis.SetLogger(nil)
		slog.SetDefault(structured)
		log.SetOutput(out)
		log.SetFlags(flags)
	}
}

type printer struct{ out *gbytes.Buffer }

func (p printer) Printf(_ context.Context, format string, v ...any) {
	fmt.Fprintf(p.out, format+"\n", v...)
}

var _ = Describe("the log", func() {
	forEachKind(func(connect kind) {
		It("is silent while all is well", func() {
			rdb := connect(redis.UniversalOptions{})
			Together(16, func(i int) { Must(rdb.Set(ctx, Key(i), i, 0)) })
			Expect(rdb.Close()).To(Succeed())
			Expect(string(logs.Contents())).To(BeEmpty())
		})

		It("tells of an outage in a few lines, and of its end", func() {
			var n network
			rdb := connect(redis.UniversalOptions{Dialer: n.dial, MaxRetries: -1})
			get := func() error { return rdb.Get(ctx, "missing").Err() }
			Expect(get()).To(Equal(redis.Nil))
			started := time.Now()
			n.down.Store(true)
			Together(20, func(int) {
				for range 4 {
					Expect(get()).To(And(HaveOccurred(), Not(Equal(redis.Nil))))
				}
			})
			n.down.Store(false)
			Eventually(get).Should(Equal(redis.Nil))

			home := HaveKeyWithValue("addr", rdb.homeOf("missing"))
			var warnings []line
			Expect(logged("cannot connect")).To(ContainElement(And(home, HaveKeyWithValue("level", "WARN"), HaveKey("error")), &warnings))
			Expect(len(warnings)).To(BeNumerically("<=", 1+time.Since(started)/(5*time.Second)))
			Eventually(logged).WithArguments("reconnected").Should(ContainElement(And(home, HaveKeyWithValue("level", "INFO"))))
		})

		// The suite fails any spec that logs the password.
		It("tells of a wrong password without showing it", func() {
			Expect(connect(redis.UniversalOptions{Password: password + "!"}).Get(ctx, "k").Err()).To(Satisfy(redis.IsAuthError))
			Expect(logs).To(gbytes.Say("WRONGPASS"))
		})

		It("tells of dropped messages, but not what they held", func() {
			rdb := connect(redis.UniversalOptions{})
			sub := rdb.Subscribe(ctx, "news")
			defer sub.Close()
			Expect(sub.Receive(ctx)).To(BeAssignableToTypeOf(&redis.Subscription{}))
			sub.Channel(redis.WithChannelSize(1), redis.WithChannelSendTimeout(time.Millisecond))
			Eventually(func() []line {
				Must(rdb.Publish(ctx, "news", password))
				return logged("dropped a Pub/Sub message: the Go channel is full")
			}).Should(ContainElement(HaveKeyWithValue("channel", "news")))
		})
	})

	It("names each server that is down, not just the first", func() {
		var n network
		n.down.Store(true)
		newRing(redis.UniversalOptions{Dialer: n.dial, MaxRetries: -1}).Ping(ctx)
		Expect(logged("cannot connect")).To(ContainElements(HaveKeyWithValue("addr", server.Addr()), HaveKeyWithValue("addr", second.Addr())))
	})

	It("tells of a Ring's shards as they go and come", func() {
		proxy := faultproxy.Start(GinkgoT(), second.Addr())
		ring := ConnectRing(redis.RingOptions{
			Addrs:    map[string]string{"a": server.Addr(), "b": proxy.Addr()},
			Password: password, Logger: logger, HeartbeatFrequency: 10 * time.Millisecond,
		})
		Must(ring.Ping(ctx))
		proxy.Refuse()
		proxy.CutAll()
		Eventually(logged).WithArguments("ring changed").Should(ContainElement(HaveKeyWithValue("live", 1.0)))
		Expect(proxy.Accept()).To(Succeed())
		Eventually(logged).WithArguments("ring changed").Should(ContainElement(HaveKeyWithValue("live", 2.0)))
		for _, msg := range []string{"ring shard is down", "ring shard is up"} {
			Eventually(logged).WithArguments(msg).Should(ContainElement(HaveKeyWithValue("addr", proxy.Addr())))
		}
	})

	Describe("without Options.Logger", func() {
		var standard, custom *gbytes.Buffer
		BeforeEach(func() {
			DeferCleanup(restoreDefaultLoggers())
			standard = gbytes.NewBuffer()
			custom = gbytes.NewBuffer()
			log.SetOutput(standard)
			redis.SetLogger(printer{custom})
		})
		failOnce := func(logger *slog.Logger) {
			var n network
			n.down.Store(true)
			rdb := Closing(redis.NewClient(&redis.Options{Addr: server.Addr(), Password: password, Dialer: n.dial, MaxRetries: -1, Logger: logger}))
			Expect(rdb.Ping(ctx).Err()).To(HaveOccurred())
			n.down.Store(false)
			Eventually(func() error { return rdb.Ping(ctx).Err() }).Should(Succeed())
		}

		It("sends only warnings to SetLogger's logger", func() {
			failOnce(nil)
			Expect(string(custom.Contents())).To(HavePrefix(fmt.Sprintf("redis: cannot connect addr=%q error=%q\n", server.Addr(), errUnreachable)))
			Expect(custom).NotTo(gbytes.Say("reconnected"))
			Expect(standard.Contents()).To(BeEmpty())
		})

		It("goes to the log package after SetLogger(nil)", func() {
			redis.SetLogger(nil)
			failOnce(nil)
			Expect(standard).To(gbytes.Say("redis: cannot connect"))
			Expect(custom.Contents()).To(BeEmpty())
		})

		It("is not used by a client that has one", func() {
			failOnce(logger)
			Expect(logged("cannot connect")).NotTo(BeEmpty())
			Expect(append(custom.Contents(), standard.Contents()...)).To(BeEmpty())
		})
	})
})
