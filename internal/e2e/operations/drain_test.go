package operations_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
)

// beginDrain returns once c refuses calls.
func beginDrain(ctx context.Context, c client) <-chan error {
	GinkgoHelper()
	drained := Async(func() error { return c.Drain(ctx) })
	Eventually(c.Health).WithArguments(Cancelled()).Should(ConsistOf(HaveField("Err", redis.ErrClosed)))
	return drained
}

var _ = onEach("Drain", func(d *deployment) {
	It("leaves no write of a busy client in doubt", func() {
		c := d.connect(redis.Options{})
		var done atomic.Int64
		var errs Journal[error]
		ended := Async(func() bool {
			Together(64, func(int) {
				var err error
				for ; err == nil; err = c.Incr(ctx, "n").Err() {
					done.Add(1)
				}
				done.Add(-1)
				errs.Add(err)
			})
			return true
		})
		Eventually(done.Load).Should(BeNumerically(">", 1000))
		Expect(c.Drain(ctx)).To(Succeed())
		Await(ended)
		Expect(errs.All()).To(HaveEach(BeIdenticalTo(redis.ErrClosed)))
		Expect(d.connect(redis.Options{}).Get(ctx, "n").Int64()).To(Equal(done.Load()))
		Expect(c.PoolStats().TotalConns).To(BeZero())
	})

	It("refuses every kind of new call, and waits for one that is in a hook", func() {
		c := d.connect(redis.Options{Cache: &redis.CacheOptions{}})
		Must(c.Set(ctx, "cached", 1, 0))
		Must(c.Get(ctx, "cached"))
		entered := make(chan bool, 1)
		goOn := make(chan struct{})
		c.AddHook(Around(func(cmds []redis.Cmder, next func() error) error {
			if cmds[0].Name() == "incr" {
				entered <- true
				<-goOn
			}
			return next()
		}))
		counted := Async(func() error { return c.Incr(ctx, "n").Err() })
		Await(entered)
		drained := beginDrain(ctx, c)

		pipe := c.TxPipeline()
		queued := pipe.Decr(ctx, "n")
		_, subscribeErr := c.Subscribe(ctx, "news").Receive(ctx)
		Expect([]error{
			c.Get(ctx, "cached").Err(), ExecErr(pipe.Exec(ctx)), queued.Err(), subscribeErr,
			c.Watch(ctx, func(*redis.Tx) error { return nil }, "n"),
		}).To(HaveEach(BeIdenticalTo(redis.ErrClosed)))
		Expect(drained).NotTo(Receive())
		close(goOn)
		Expect(Await(counted)).To(Succeed())
		Expect(Await(drained)).To(Succeed())
	})

	It("lets the function of a Watch finish", func() {
		c := d.connect(redis.Options{})
		var drained <-chan error
		Expect(c.Watch(ctx, func(tx *redis.Tx) error {
			drained = beginDrain(ctx, c)
			return ExecErr(tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, "n").Err() }))
		}, "n")).To(Succeed())
		Expect(Await(drained)).To(Succeed())
	})

	It("ends blocking commands, and loses no element", func() {
		const workers = 20
		c := d.connect(redis.Options{})
		var popped Journal[string]
		ended := Async(func() bool {
			Together(workers, func(int) {
				job, err := c.BLPop(ctx, 0, "jobs").Result()
				if !errors.Is(err, redis.ErrClosed) || errors.Is(err, redis.ErrOutcomeUnknown) {
					Expect(err).NotTo(HaveOccurred())
					popped.Add(job[1])
				}
			})
			return true
		})
		tailed := Async(func() error { return c.XRead(ctx, &redis.XReadArgs{Streams: []string{"log", "$"}}).Err() })
		d.awaitBlocked(workers + 1)
		producer := Ready(d.connect(redis.Options{}))
		drained := Async(func() error { return c.Drain(ctx) })
		var pushed []string
		for i := range workers / 2 {
			pushed = append(pushed, strconv.Itoa(i))
			Must(producer.RPush(ctx, "jobs", i))
		}
		Expect(Await(drained)).To(Succeed())
		Await(ended)
		Expect(Await(tailed)).To(BeIdenticalTo(redis.ErrClosed))
		Expect(append(popped.All(), producer.LRange(ctx, "jobs", 0, -1).Val()...)).To(ConsistOf(pushed))
	})

	It("runs the rest of a pipeline whose pop it has ended", func() {
		c := d.connect(redis.Options{})
		pipe := c.Pipeline()
		pop := pipe.BLPop(ctx, 0, "{k}jobs")
		count := pipe.Incr(ctx, "{k}n")
		executed := Async(func() error { return ExecErr(pipe.Exec(ctx)) })
		d.awaitBlocked(1)
		Expect(c.Drain(ctx)).To(Succeed())
		Await(executed)
		Expect(pop.Err()).To(BeIdenticalTo(redis.ErrClosed))
		Expect(count.Result()).To(BeEquivalentTo(1))
	})

	It("ends a blocking command that is waiting to be tried again", func() {
		var dials DialLog
		c := d.connect(redis.Options{Dialer: dials.Dial, RetryFor: time.Hour, MinRetryBackoff: time.Hour, MaxRetryBackoff: time.Hour})
		popped := Async(func() error { return c.BLPop(ctx, 0, "jobs").Err() })
		Eventually(dials.All).ShouldNot(BeEmpty())
		Expect(c.Drain(Within(10 * time.Second))).To(Succeed())
		Expect(Await(popped)).To(BeIdenticalTo(redis.ErrClosed))
	})

	It("ends one of a pipeline that is waiting to be tried again", func() {
		var dials DialLog
		c := d.connect(redis.Options{Dialer: dials.Dial, RetryFor: time.Hour, MinRetryBackoff: time.Hour, MaxRetryBackoff: time.Hour})
		pipe := c.Pipeline()
		pipe.BLPop(ctx, 0, "jobs")
		executed := Async(func() error { return ExecErr(pipe.Exec(ctx)) })
		Eventually(dials.All).ShouldNot(BeEmpty())
		Expect(c.Drain(Within(10 * time.Second))).To(Succeed())
		Expect(Await(executed)).To(BeIdenticalTo(redis.ErrClosed))
	})

	It("ends one that is waiting for a connection to a server that hangs", func() {
		network := d.network()
		network.each((*faultproxy.Proxy).Freeze)
		c := d.connect(redis.Options{Dialer: network.dial, ReadTimeout: time.Hour})
		popped := Async(func() error { return c.BLPop(ctx, 0, "jobs").Err() })
		Eventually(func() (dials int) {
			network.each(func(p *faultproxy.Proxy) { dials += p.Accepted() })
			return dials
		}).ShouldNot(BeZero())
		Expect(c.Drain(Within(10 * time.Second))).To(Succeed())
		Expect(Await(popped)).To(BeIdenticalTo(redis.ErrClosed))
	})

	It("closes the client when its context ends, and says so", func() {
		network := d.network()
		c := d.connect(redis.Options{Dialer: network.dial, ReadTimeout: -1, DialTimeout: time.Minute})
		Must(c.Incr(ctx, "n"))
		network.each((*faultproxy.Proxy).Freeze)
		entered := make(chan bool, 1)
		c.AddHook(Around(func(_ []redis.Cmder, next func() error) error {
			entered <- true
			return next()
		}))
		counted := Async(func() error { return c.Incr(ctx, "n").Err() })
		Await(entered)
		Expect(c.Drain(Within(50 * time.Millisecond))).To(MatchError(context.DeadlineExceeded))
		Expect(Await(counted)).To(MatchError(redis.ErrClosed))
	})
})

var _ = on("a Client, Drain", &single, func(d *deployment) {
	It("covers its Conns, its copies with other timeouts, and hits of the cache", func() {
		c := d.connect(redis.Options{Cache: &redis.CacheOptions{}}).(*redis.Client)
		Must(c.Set(ctx, "cached", 1, 0))
		Must(c.Get(ctx, "cached"))
		conn := Ready(Closing(c.Conn()))
		waited := Async(func() error { return c.WithTimeout(time.Minute).Wait(ctx, 1, 0).Err() })
		d.awaitBlocked(1)
		drained := beginDrain(ctx, c)
		Expect(conn.Ping(ctx).Err()).To(BeIdenticalTo(redis.ErrClosed))
		Expect(c.Get(ctx, "cached").Err()).To(BeIdenticalTo(redis.ErrClosed))

		// A WAIT finishes a write, so it is left to end by itself.
		Consistently(waited, 50*time.Millisecond).ShouldNot(Receive())
		var id int64
		_, err := fmt.Sscanf(d.connections("flags=b")[0], "id=%d", &id)
		Expect(err).NotTo(HaveOccurred())
		d.do("client", "unblock", id)
		Expect(Await(waited)).To(Succeed())
		Expect(Await(drained)).To(Succeed())
		Expect(c.Drain(ctx)).To(BeIdenticalTo(redis.ErrClosed))
	})
})

var _ = Describe("a blocking read that only Drain could end", func() {
	It("asks nothing that a proxy might hang up on", func() {
		proxy := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
			switch args[0] {
			case "hello":
				c.Write("-ERR unknown command\r\n")
			case "xread":
				c.Write("*-1\r\n")
			case "client", "info":
				c.Close()
			default:
				return false
			}
			return true
		})
		c := Connect(redis.Options{Addr: proxy.Addr(), Protocol: 2, DisableIdentity: true, MaxRetries: -1})
		read := &redis.XReadArgs{Streams: []string{"log", "0"}, Block: time.Millisecond}
		Expect(c.XRead(context.Background(), read).Err()).To(Equal(redis.Nil))
	})
})
