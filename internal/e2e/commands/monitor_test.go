package commands_test

import (
	"context"
	"errors"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = describe("Monitor", func() {
	const patience = 20 * time.Second
	var (
		client *redis.Client
		lines  chan string
	)
	monitors := func() int { return strings.Count(Must(rdb.ClientList(ctx)).Val(), " flags=O ") }
	BeforeEach(func() {
		DeferCleanup(testkit.Goroutines().ExpectNoLeaks)
		DeferCleanup(func() { Eventually(monitors, patience).Should(BeZero()) })
		client = Connect(redis.Options{Addr: server.Addr(), Protocol: protocol, PoolSize: 1})
		lines = make(chan string)
	})

	It("reports commands of any length, beside the pool", func() {
		Must(client.Ping(ctx))
		monitor := Must(client.Monitor(ctx, lines))
		long := strings.Repeat("x", 1<<20+1)
		Must(client.Set(ctx, "k", long, 0))
		Expect(lines).NotTo(Receive())
		monitor.Start()
		monitor.Start()
		Eventually(lines, patience).Should(Receive(Equal("OK")))
		Eventually(lines, patience).Should(Receive(HaveSuffix(`"set" "k" "` + long + `"`)))

		Must(client.Del(ctx, "k"))
		monitor.Stop()
		close(lines)
		monitor.Stop()
		Expect(monitor.Err()).NotTo(HaveOccurred())
		Expect(client.PoolStats().TotalConns).To(Equal(uint32(1)))
		Expect(client.Ping(ctx).Result()).To(Equal("PONG"))
	})

	It("outlasts ReadTimeout", func() {
		var monitor *redis.MonitorCmd
		Eventually(func() error {
			monitor = client.WithTimeout(50*time.Millisecond).Monitor(ctx, lines)
			return monitor.Err()
		}, patience).Should(Succeed())
		monitor.Start()
		Eventually(lines, patience).Should(Receive())
		Consistently(lines, 120*time.Millisecond).ShouldNot(Receive())
		Must(rdb.Echo(ctx, "late"))
		Eventually(lines, patience).Should(Receive(HaveSuffix(`"late"`)))
	})

	for state, reach := range map[string]func(*redis.MonitorCmd){
		"before Start":       func(*redis.MonitorCmd) {},
		"while nobody reads": (*redis.MonitorCmd).Start,
		"while the server is quiet": func(m *redis.MonitorCmd) {
			m.Start()
			Eventually(lines, patience).Should(Receive())
		},
	} {
		DescribeTable("ends "+state,
			func(by string, want error) {
				running := testkit.Goroutines()
				ctx, cancel := context.WithCancel(ctx)
				defer cancel()
				conn, open := client.Conn(), client.Monitor
				if by == "Conn.Close" {
					open = conn.Monitor
				}
				monitor := Must(open(ctx, lines))
				reach(monitor)
				map[string]func(){
					"Stop": monitor.Stop, "the context": cancel,
					"Close": func() { client.Close() }, "Conn.Close": func() { conn.Close() },
				}[by]()
				running.ExpectNoLeaks()
				Expect(monitor.Err() == want).To(BeTrue(), "the error is %v", monitor.Err())
				Eventually(monitors, patience).Should(BeZero())
			},
			Entry(nil, "Stop", nil),
			Entry(nil, "the context", context.Canceled),
			Entry(nil, "Close", redis.ErrClosed),
			Entry(nil, "Conn.Close", redis.ErrClosed),
		)
	}

	It("tells that its connection was lost", func() {
		id := Must(client.ClientID(ctx)).Val() // Monitor takes the idle connection
		monitor := Must(client.Monitor(ctx, make(chan string, 10)))
		monitor.Start()
		Expect(rdb.Do(ctx, "client", "kill", "id", id).Int()).To(Equal(1))
		Eventually(monitor.Err, patience).Should(MatchError("EOF"))
	})

	It("holds one connection if a hook runs it twice, and none if a hook then fails it", func() {
		var verdict error
		client.AddHook(Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			return errors.Join(next(ctx, cmd), next(ctx, cmd), verdict)
		}})
		monitor := Must(client.Monitor(ctx, lines))
		Eventually(monitors, patience).Should(Equal(1))
		monitor.Stop()
		verdict = errors.New("refused")
		Expect(client.Monitor(ctx, lines).Err()).To(MatchError(verdict))
		Expect(client.PoolStats().TotalConns).To(BeZero())
	})

	It("fails clearly where it cannot work", func() {
		Expect(client.Monitor(ctx, nil).Err()).To(MatchError("redis: Monitor: the channel is nil"))
		pipe := client.Pipeline().(*redis.Pipeline)
		queued := pipe.Monitor(ctx, lines)
		queued.Start()
		queued.Stop()
		_, err := pipe.Exec(ctx)
		Expect(err).To(MatchError(ContainSubstring("cannot run in a pipeline")))

		Must(rdb.ACLSetUser(ctx, "bob", "on", ">pw"))
		defer rdb.ACLDelUser(ctx, "bob")
		bob := Connect(redis.Options{Addr: server.Addr(), Protocol: protocol, Username: "bob", Password: "pw"})
		Expect(bob.Monitor(ctx, lines).Err()).To(Satisfy(redis.IsPermissionError))
		Expect(bob.PoolStats().TotalConns).To(BeZero())
	})
})
