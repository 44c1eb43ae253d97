package client_test

import (
	"crypto/tls"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("a Unix socket", func() {
	It("is recognised by its path", func() {
		client := Connect(redis.Options{Addr: redistest.Start(GinkgoT(), redistest.WithUnixSocket()).Addr()})
		Expect(client.Options().Network).To(Equal("unix"))
		Expect(client.Incr(ctx, "k").Result()).To(BeEquivalentTo(1))
	})
})

var _ = Describe("TLS", Ordered, func() {
	var secure *redistest.Server
	BeforeAll(func() { secure = redistest.Start(GinkgoT(), redistest.WithTLS()) })

	It("carries calls of any size, and notices a connection that was killed", func() {
		opt := redis.Options{Addr: secure.Addr(), TLSConfig: secure.TLSConfig(), MaxRetries: -1}
		client := Connect(onServer(opt))
		Together(8, func(i int) {
			value := strings.Repeat(Key(i), 1<<(2*i))
			Expect(client.Echo(ctx, value).Result()).To(Equal(value))
		})
		Must(Connect(onServer(opt)).ClientKillByFilter(ctx, "type", "normal"))
		Expect(client.Incr(ctx, "k").Result()).To(BeEquivalentTo(1))
	})

	It("does not take session tickets for a sign of death", func() {
		config := secure.TLSConfig()
		config.ClientSessionCache = tls.NewLRUClientSessionCache(1)
		// The server counts a connection once its handshake is over, which ends with the tickets.
		admin := Connect(redis.Options{Addr: secure.Addr(), TLSConfig: secure.TLSConfig(), PoolSize: 1})
		accepted := func() string { return Must(admin.InfoMap(ctx, "stats")).Item("Stats", "total_connections_received") }
		before := accepted()

		client := Connect(redis.Options{Addr: secure.Addr(), TLSConfig: config, Protocol: 2, DisableIdentity: true, MinIdleConns: 1, PoolSize: 1})
		Eventually(client.PoolStats).Should(HaveField("IdleConns", BeEquivalentTo(1)))
		Eventually(accepted).ShouldNot(Equal(before))
		Must(client.Set(ctx, "k", 1, 0))
		Expect(client.PoolStats().StaleConns).To(BeZero())
	})

	It("verifies the server", func() {
		err := Connect(redis.Options{Addr: secure.Addr(), TLSConfig: &tls.Config{}, MaxRetries: -1}).Ping(ctx).Err()
		Expect(err).To(BeAssignableToTypeOf(&tls.CertificateVerificationError{}))
	})

	It("is suggested to a client that lacks it", func() {
		Expect(Connect(redis.Options{Addr: secure.Addr()}).Ping(ctx).Err()).To(MatchError(ContainSubstring("TLS")))
	})
})

var _ = Describe("twemproxy", Ordered, func() {
	var addr string
	BeforeAll(func() { addr = testkit.StartTwemproxy(GinkgoT(), server.Addr()) })

	It("carries batches and pipelines", func() {
		client := Connect(redis.Options{Addr: addr, Protocol: 2, DisableIdentity: true})
		Together(32, func(i int) {
			Must(client.Set(ctx, Key(i), i, 0))
			pipe := client.Pipeline()
			pipe.Incr(ctx, Key(i))
			get := pipe.Get(ctx, Key(i))
			Expect(pipe.Exec(ctx)).To(HaveLen(2))
			Expect(get.Int()).To(Equal(i + 1))
		})
	})

	It("hangs up on other options, and the error says what to set", func() {
		Expect(Connect(redis.Options{Addr: addr}).Incr(ctx, "k").Err()).
			To(And(MatchError(ContainSubstring("set Protocol 2 and DisableIdentity")), Not(MatchError(redis.ErrOutcomeUnknown))))
		Expect(Connect(redis.Options{Addr: addr, Protocol: 2}).Ping(ctx).Err()).To(MatchError(ContainSubstring("set DisableIdentity")))
	})
})
