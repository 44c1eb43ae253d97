package options_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

// wrapped hides a connection's type, as a counting or tracing wrapper does.
type wrapped struct{ net.Conn }

var _ = Describe("A password", func() {
	Describe("with TLSConfig and a Dialer", func() {
		plain := new(net.Dialer).DialContext

		It("goes over TLS once, whether or not the Dialer applies it", func() {
			server := redistest.Start(GinkgoT(), redistest.WithTLS(), redistest.WithPassword(secret))
			secured := (&tls.Dialer{Config: server.TLSConfig()}).DialContext
			wrapping := func(dial redis.DialHook) redis.DialHook {
				return func(ctx context.Context, network, addr string) (net.Conn, error) {
					conn, err := dial(ctx, network, addr)
					return &wrapped{wrapped{conn}}, err
				}
			}
			for _, dial := range []redis.DialHook{plain, secured, wrapping(plain), wrapping(secured)} {
				Must(Connect(redis.Options{Addr: server.Addr(), Password: secret, TLSConfig: server.TLSConfig(), Dialer: dial}).Ping(ctx))
			}
		})

		It("is never sent in clear, to a server or to a sentinel", func() {
			fake := fakeserver.Start(GinkgoT(), nil)
			config, brief := &tls.Config{MinVersion: tls.VersionTLS12}, 200*time.Millisecond
			hooked := Connect(redis.Options{Addr: fake.Addr(), Password: secret, TLSConfig: config, DialTimeout: brief, MaxRetries: -1})
			hooked.AddHook(dialingWith(plain))
			for _, c := range []redis.UniversalClient{
				hooked,
				Connect(redis.Options{Addr: fake.Addr(), Password: secret, TLSConfig: config, Dialer: plain, DialTimeout: brief, MaxRetries: -1}),
				Closing(redis.NewUniversalClient(&redis.UniversalOptions{
					Addrs: []string{fake.Addr()}, MasterName: "m", SentinelPassword: secret,
					TLSConfig: config, Dialer: plain, DialTimeout: brief, MaxRetries: -1, Logger: Quiet,
				})),
			} {
				Expect(c.Ping(ctx).Err()).To(MatchError(ContainSubstring("TLS")))
			}
			Expect(fmt.Sprint(fake.Commands())).NotTo(ContainSubstring(secret))
		})
	})

	DescribeTable("in an address is in no error, log or description", func(form string) {
		addr, logs := fmt.Sprintf(form, secret), NewLog()
		var dials DialLog
		single := Closing(hookedTo(&dials, &redis.Options{Addr: addr, Logger: logs.Logger}))
		dialing := Connect(redis.Options{Addr: addr, Dialer: NoDial, Logger: logs.Logger})
		cluster := ConnectCluster(redis.ClusterOptions{Addrs: []string{addr}, Dialer: NoDial, Logger: logs.Logger})
		ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{addr: addr}, Dialer: NoDial, Logger: logs.Logger})
		failover := ConnectFailover(redis.FailoverOptions{MasterName: "m", SentinelAddrs: []string{addr}, Dialer: NoDial, Logger: logs.Logger})
		for _, c := range []redis.UniversalClient{single, dialing, cluster, ring, failover} {
			Expect(c.Ping(ctx).Err()).To(MatchError(And(ContainSubstring("host:port"), Not(ContainSubstring(secret)))))
		}
		shown := fmt.Sprint(single, single.Options().Addr, cluster.Options().Addrs, ring.Options().Addrs[addr], redis.Options{Addr: addr})
		Expect(shown + logs.String()).NotTo(ContainSubstring(secret))
		Expect(dials.All()).To(BeEmpty())
	},
		Entry(nil, "h.test:6380,Password=%s,ssl=True"), Entry(nil, "h.test:7000?auth=%s"), Entry(nil, "h.test:7000:%s"),
		Entry(nil, "h.test:7000 %s"), Entry(nil, "%s@h.test"), Entry(nil, "redis://:%s@h.test"),
	)

	It("is not printed or logged with any kind of options", func() {
		for _, opt := range []any{
			redis.Options{Password: secret, PoolSize: 7},
			&redis.Options{Password: secret, PoolSize: 7, Dialer: NoDial, TLSConfig: &tls.Config{ServerName: secret, MinVersion: tls.VersionTLS12}},
			&redis.ClusterOptions{Password: secret, PoolSize: 7, Addrs: []string{":" + secret + "@h"}},
			&redis.RingOptions{Password: secret, PoolSize: 7},
			&redis.FailoverOptions{Password: secret, SentinelPassword: secret, PoolSize: 7},
			redis.UniversalOptions{Password: secret, SentinelPassword: secret, PoolSize: 7},
		} {
			for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q"} {
				Expect(fmt.Sprintf(verb, opt)).To(And(ContainSubstring("PoolSize:7"), Not(ContainSubstring(secret))))
			}
			logs := gbytes.NewBuffer()
			slog.New(slog.NewTextHandler(logs, nil)).Info("", "opt", opt, "within", struct{ Redis any }{opt})
			slog.New(slog.NewJSONHandler(logs, nil)).Info("", "opt", opt, "within", struct{ Redis any }{opt})
			Expect(string(logs.Contents())).To(And(ContainSubstring("opt.PoolSize=7"), ContainSubstring(`"PoolSize":7`), Not(ContainSubstring(secret))))
		}
	})
})
