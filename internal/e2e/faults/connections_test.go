package faults_test

import (
	"context"
	"net"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("a connection that died while idle", func() {
	var mortal *redistest.Server
	BeforeEach(func() { mortal = redistest.Start(GinkgoT()) })

	// warm returns a client with several idle connections, and no retry to hide a failure.
	warm := func(opt redis.Options) *redis.Client {
		opt.Addr = mortal.Addr()
		opt.MaxRetries = -1
		opt.MinIdleConns = 4
		opt.PoolSize = 4
		client := Ready(Connect(opt))
		Eventually(client.PoolStats).Should(HaveField("IdleConns", uint32(4)))
		return client
	}
	expectWrites := func(client *redis.Client) {
		GinkgoHelper()
		Together(16, func(int) { Must(client.Incr(ctx, "k")) })
		Expect(client.PoolStats().StaleConns).NotTo(BeZero())
	}

	It("does not show after a restart", func() {
		client := warm(redis.Options{})
		Expect(mortal.Restart()).To(Succeed())
		expectWrites(client)
	})

	It("does not show a moment after CLIENT KILL", func() {
		killer := Ready(Connect(redis.Options{Addr: mortal.Addr()}))
		for range 20 {
			client := warm(redis.Options{})
			Must(killer.ClientKillByFilter(ctx, "type", "normal"))
			expectWrites(client)
		}
	})

	It("does not show after the server's timeout, even if a Dialer hides the socket", func() {
		plain := warm(redis.Options{})
		wrapped := warm(redis.Options{Dialer: func(_ context.Context, network, addr string) (net.Conn, error) {
			conn, err := net.Dial(network, addr)
			return struct{ net.Conn }{conn}, err
		}})
		watcher := Ready(Connect(redis.Options{Addr: mortal.Addr()}))
		Must(watcher.ConfigSet(ctx, "timeout", "1"))
		Eventually(func() string { return watcher.Info(ctx, "clients").Val() }).Should(ContainSubstring("connected_clients:1\r"))
		Must(watcher.ConfigSet(ctx, "timeout", "0"))
		expectWrites(plain)
		expectWrites(wrapped)
	})
})

var _ = DescribeTable("a late handshake reply shifts no other",
	func(late string) {
		fake := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
			if c.ID == 1 && args[0] == late {
				Elapse(300 * time.Millisecond)
			}
			return false
		})
		client := Connect(redis.Options{Addr: fake.Addr(), ReadTimeout: 200 * time.Millisecond, MaxRetries: 10})
		for i := range 3 {
			Expect(client.Do(ctx, "ping", Key(i)).Text()).To(Equal(Key(i)))
		}
	},
	Entry(nil, "hello"), Entry(nil, "client"),
)

var _ = Describe("while the server is down", func() {
	DescribeTable("1,000 callers cause few dials, and are served on its return",
		func(opt redis.Options) {
			var dials atomic.Int64
			opt.Dialer = func(_ context.Context, network, addr string) (net.Conn, error) {
				dials.Add(1)
				return net.Dial(network, addr)
			}
			client := Ready(Connect(viaProxy(opt)))
			proxy.Refuse()
			proxy.CutAll()
			Eventually(func() error { return client.Ping(ctx).Err() }).Should(MatchError(syscall.ECONNREFUSED))
			served := Async(func() bool {
				Together(1000, func(int) {
					for err := client.Incr(ctx, "k").Err(); err != nil; err = client.Incr(ctx, "k").Err() {
						Expect(err).NotTo(Or(beUnknown(), MatchError(redis.ErrClosed)))
					}
				})
				return true
			})
			Consistently(dials.Load, 2*time.Second).Should(BeNumerically("<=", 500))
			Expect(proxy.Accept()).To(Succeed())
			Await(served)
			Expect(admin.Get(ctx, "k").Int()).To(Equal(1000))
		},
		Entry("by default", redis.Options{}),
		Entry("with a connection for each", redis.Options{PoolSize: 1000, DisableBatching: true}),
	)

	It("a full one says so, and is retried", func() {
		full := redistest.Start(GinkgoT())
		occupant := Ready(Connect(redis.Options{Addr: full.Addr()}))
		Must(occupant.ConfigSet(ctx, "maxclients", "1"))
		Expect(Connect(redis.Options{Addr: full.Addr()}).Incr(ctx, "k").Err()).To(Satisfy(redis.IsMaxClientsError))
		patient := Connect(redis.Options{Addr: full.Addr(), MaxRetries: 100})
		time.AfterFunc(50*time.Millisecond, func() { occupant.Close() })
		Expect(patient.Incr(ctx, "k").Result()).To(BeEquivalentTo(1))
	})
})

// Every spec of the suite also checks that no goroutine is left.
var _ = Describe("Close", func() {
	closeDuring := func(client *redis.Client, underWay func(), calls ...func() error) (errs []error) {
		var results []<-chan error
		for _, call := range calls {
			results = append(results, Async(call))
		}
		underWay()
		Expect(client.Close()).To(Succeed())
		for _, result := range results {
			errs = append(errs, Await(result))
		}
		return errs
	}

	It("ends calls that are sent, and calls that wait for a connection", func() {
		client, fake := scripted(redis.Options{PoolSize: 2, ReadTimeout: -1, PoolTimeout: time.Hour}, "incr", func(*fakeserver.Conn, []string) {})
		incr := func() error { return client.Incr(ctx, "k").Err() }
		errs := closeDuring(client, func() { Eventually(fake.Count).WithArguments("incr").ShouldNot(BeZero()) }, slices.Repeat([]func() error{incr}, 50)...)
		Expect(errs).To(HaveEach(MatchError(redis.ErrClosed)))
		Expect(errs).To(ContainElement(beUnknown()))
	})

	It("ends blocking commands, on every kind of connection", func() {
		client := Ready(Connect(redis.Options{Addr: proxy.Addr()}))
		limited, _ := Cancellable()
		Expect(closeDuring(client, func() { awaitBlocked(4) },
			func() error { return client.BLPop(ctx, 0, "k").Err() },
			func() error { return client.WithTimeout(time.Second).BLPop(limited, 0, "k").Err() },
			func() error { return client.Conn().BLPop(ctx, 0, "k").Err() },
			func() error {
				return client.Watch(ctx, func(tx *redis.Tx) error { return tx.BLPop(ctx, 0, "k").Err() }, "w")
			},
		)).To(HaveEach(BeIdenticalTo(redis.ErrClosed)))
	})

	It("ends a handshake", func() {
		client, fake := scripted(redis.Options{ReadTimeout: time.Hour}, "hello", func(*fakeserver.Conn, []string) {})
		Expect(closeDuring(client, func() { Eventually(fake.Commands).ShouldNot(BeEmpty()) },
			func() error { return client.Incr(ctx, "k").Err() },
		)).To(HaveEach(BeIdenticalTo(redis.ErrClosed)))
	})

	It("ends the backoff of a Sentinel client", func() {
		sentinel := fakeserver.Start(GinkgoT(), nil) // it knows no master
		client := ConnectFailover(redis.FailoverOptions{
			MasterName: "m", SentinelAddrs: []string{sentinel.Addr()},
			MinRetryBackoff: time.Hour, MaxRetryBackoff: time.Hour,
		})
		Expect(closeDuring(client, func() { Eventually(sentinel.Count).WithArguments("sentinel").Should(BeNumerically(">", 2)) },
			func() error { return client.Get(ctx, "k").Err() },
		)).To(HaveEach(BeIdenticalTo(redis.ErrClosed)))
	})

	It("ends backoff", func() {
		client, fake := scripted(redis.Options{MinRetryBackoff: time.Hour, MaxRetryBackoff: time.Hour}, "get",
			func(c *fakeserver.Conn, _ []string) { c.Write("-LOADING wait\r\n") })
		Expect(closeDuring(client, func() { Eventually(fake.Count).WithArguments("get").Should(Equal(3)) },
			func() error { return client.Get(ctx, "k").Err() },
			func() error { return client.WithTimeout(time.Hour).Get(ctx, "k").Err() },
			func() error { return client.Conn().Get(ctx, "k").Err() },
		)).To(HaveEach(BeIdenticalTo(redis.ErrClosed)))
	})
})
