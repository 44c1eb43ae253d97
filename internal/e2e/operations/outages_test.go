package operations_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

func takeDown(p *faultproxy.Proxy) {
	p.Refuse()
	p.CutAll()
}

func bringBack(p *faultproxy.Proxy) { Expect(p.Accept()).To(Succeed()) }

func beFailedFast() OmegaMatcher {
	return And(say("has stopped answering"), beUnavailable())
}

var _ = onEach("RetryFor", func(d *deployment) {
	DescribeTable("carries calls over a restart, but for the writes that were on the wire", func(failFast bool) {
		const callers = 32
		network := d.network()
		c := d.connect(redis.Options{Dialer: network.dial, RetryFor: 20 * time.Second, MaxRetries: -1, FailFast: failFast})
		load := startLoad(c, callers)
		network.each(takeDown)
		Elapse(time.Second)
		network.each(bringBack)
		load.awaitProgress()
		errs := load.stop()
		Expect(len(errs)).To(BeNumerically("<=", callers))
		Expect(errs).NotTo(ContainElement(Not(beUnknown())))

		var counted int64
		for i := range callers {
			n, _ := c.Get(ctx, Key(i)).Int64()
			counted += n
		}
		Expect(counted - load.done.Load()).To(And(BeNumerically(">=", 0), BeNumerically("<=", len(errs))))
	}, Entry("by itself", false), Entry("with FailFast", true))

	It("gives up after its time, or with the context", func() {
		network := d.network()
		c := Ready(d.connect(redis.Options{Dialer: network.dial, RetryFor: 300 * time.Millisecond}))
		network.each(takeDown)
		began := time.Now()
		Expect(c.Get(ctx, "k").Err()).To(beUnavailable())
		Expect(time.Since(began)).To(BeNumerically(">=", 300*time.Millisecond))

		patient := d.connect(redis.Options{Dialer: network.dial, RetryFor: time.Hour})
		Expect(patient.Get(Within(100*time.Millisecond), "k").Err()).To(MatchError(context.DeadlineExceeded))
	})
})

var _ = on("a Ring, RetryFor", &ring, func(d *deployment) {
	It("waits for a shard that is out, with the writes that no other can take", func() {
		network := d.network()
		c := ConnectRing(redis.RingOptions{
			Addrs:  map[string]string{"a": d.servers[0].Addr(), "b": d.servers[1].Addr()},
			Dialer: network.dial, HeartbeatFrequency: 20 * time.Millisecond, RetryFor: 20 * time.Second,
		})
		away := network[redis.ExecutionOf(Must(c.Incr(ctx, "n"))).Addr]
		takeDown(away)
		Eventually(c.Len).Should(Equal(1))
		incr := func(p redis.Pipeliner) error { return p.Incr(ctx, "n").Err() }
		calls := []<-chan error{
			Async(func() error { return c.Incr(ctx, "n").Err() }),
			Async(func() error { return ExecErr(c.Pipelined(ctx, incr)) }),
			Async(func() error { return ExecErr(c.TxPipelined(ctx, incr)) }),
			Async(func() error { return c.Watch(ctx, func(tx *redis.Tx) error { return tx.Incr(ctx, "n").Err() }, "n") }),
		}
		Elapse(300 * time.Millisecond)
		bringBack(away)
		for _, call := range calls {
			Expect(Await(call)).To(Succeed())
		}
		Expect(c.Get(ctx, "n").Result()).To(Equal("5"))
	})
})

var _ = onEach("FailFast", func(d *deployment) {
	It("sends one probe to a server that hangs and no call, until it answers", func() {
		network := d.network()
		c := d.connect(redis.Options{Dialer: network.dial, FailFast: true, ReadTimeout: 300 * time.Millisecond})
		hung := network[redis.ExecutionOf(Must(c.Incr(ctx, "n"))).Addr]
		hung.Freeze()
		Expect(c.Incr(ctx, "n").Err()).To(MatchError(func(err error) bool { return errors.As(err, new(net.Error)) }, "a timeout"))
		dialled := hung.Accepted()
		began := time.Now()
		Together(50, func(int) {
			for range 10 {
				Expect(c.Incr(ctx, "n").Err()).To(beFailedFast())
			}
		})
		probes := 2 + int(time.Since(began)/(300*time.Millisecond))
		Expect(hung.Accepted() - dialled).To(BeNumerically("<=", probes))
		Expect(c.Watch(ctx, func(*redis.Tx) error { return nil }, "n")).To(beFailedFast())
		Expect(c.Health(ctx)).To(ContainElement(HaveField("Err", beFailedFast())))

		hung.Thaw()
		Eventually(func() (int, error) { return c.Get(ctx, "n").Int() }).Should(BeNumerically("<=", 2))
	})

	It("stops dialling a port that is closed for each call", func() {
		network := d.network()
		c := d.connect(redis.Options{Dialer: network.dial, FailFast: true})
		Must(c.Incr(ctx, "n"))
		network.each(takeDown)
		Eventually(func() error { return c.Get(ctx, "n").Err() }).Should(beFailedFast())
		network.each(bringBack)
		Eventually(func() (int, error) { return c.Get(ctx, "n").Int() }).Should(Equal(1))
	})
})

var _ = Describe("FailFast", func() {
	spares := func(d *deployment) {
		It("does not touch the nodes that answer", func() {
			network := d.network()
			c := d.connect(redis.Options{Dialer: network.dial, FailFast: true, ReadTimeout: time.Second})
			keyAt := map[string]string{}
			for i := 0; len(keyAt) < 2; i++ {
				keyAt[redis.ExecutionOf(Must(c.Incr(ctx, Key(i)))).Addr] = Key(i)
			}
			hung := d.servers[0].Addr()
			network[hung].Freeze()
			Eventually(func() error { return c.Incr(ctx, keyAt[hung]).Err() }).Should(beFailedFast())
			Must(c.Incr(ctx, keyAt[d.servers[1].Addr()]))
		})
	}
	on("a Ring", &ring, spares)
	on("a cluster", &cluster, spares)

	on("a Client", &single, func(d *deployment) {
		It("releases the calls that were waiting for their turn", func() {
			network := d.network()
			c := Ready(d.connect(redis.Options{
				Dialer: network.dial, FailFast: true, PoolSize: 1, ReadTimeout: 300 * time.Millisecond, PoolTimeout: time.Hour,
			}))
			network.each((*faultproxy.Proxy).Freeze)
			var sent atomic.Int64
			Together(200, func(int) {
				if err := c.Eval(ctx, "return 1", nil).Err(); errors.Is(err, redis.ErrOutcomeUnknown) {
					sent.Add(1)
				} else {
					Expect(err).To(beFailedFast())
				}
			})
			Expect(sent.Load()).To(BeNumerically("<=", 3))
		})

		It("finds a hung server although no caller waits for ReadTimeout", func() {
			network := d.network()
			c := Ready(d.connect(redis.Options{Dialer: network.dial, FailFast: true, ContextTimeoutEnabled: true, ReadTimeout: 500 * time.Millisecond}))
			network.each((*faultproxy.Proxy).Freeze)
			Eventually(func() error { return c.Get(Within(20*time.Millisecond), "k").Err() }).Should(beFailedFast())
		})

		It("goes on with the connections that work while no new one can be made", func() {
			network := d.network()
			c := Ready(d.connect(redis.Options{Dialer: network.dial, FailFast: true, MaxRetries: -1})).(*redis.Client)
			held := Ready(c.Conn())
			network.each((*faultproxy.Proxy).Refuse)
			Expect(c.Ping(ctx).Err()).To(beUnavailable())
			Eventually(func() error { return c.Ping(ctx).Err() }).Should(beFailedFast())
			Expect(held.Close()).To(Succeed())
			Eventually(func() error { return c.Ping(ctx).Err() }).Should(Succeed())
		})

		It("takes neither an error reply nor a refused login for silence", func() {
			c := d.connect(redis.Options{FailFast: true, Username: "nobody", Password: "wrong"})
			for range 5 {
				Expect(c.Ping(ctx).Err()).To(Satisfy(redis.IsAuthError))
			}
		})
	})
})

var _ = onEach("Health", func(d *deployment) {
	It("lists each server with its role and latency", func() {
		var want []OmegaMatcher
		for _, s := range d.servers {
			want = append(want, And(
				HaveField("Addr", s.Addr()), HaveField("Role", "master"), HaveField("Latency", BeNumerically(">", 0)), HaveField("Err", BeNil()),
			))
		}
		Expect(d.connect(redis.Options{}).Health(ctx)).To(ConsistOf(want))
		Expect(d.connect(redis.Options{Protocol: 2}).Health(ctx)).To(ConsistOf(want))
	})

	It("names a server that hangs, within the context or ReadTimeout", func() {
		network := d.network()
		patient := Ready(d.connect(redis.Options{Dialer: network.dial, ReadTimeout: time.Hour}))
		hasty := Ready(d.connect(redis.Options{Dialer: network.dial, ReadTimeout: 500 * time.Millisecond}))
		hung := d.servers[0].Addr()
		network[hung].Freeze()
		Expect(patient.Health(Within(100 * time.Millisecond))).To(ContainElement(And(HaveField("Addr", hung), HaveField("Err", HaveOccurred()))))
		Expect(hasty.Health(ctx)).To(And(HaveLen(len(d.servers)), ContainElement(And(HaveField("Addr", hung), HaveField("Err", beUnavailable())))))
	})

	It("has an error for a client that reaches nothing, and for one that is closed", func() {
		c := d.connect(redis.Options{Dialer: NoDial})
		Expect(c.Health(ctx)).To(HaveEach(HaveField("Err", MatchError(ErrNoDial))))
		Expect(c.Close()).To(Succeed())
		Expect(c.Health(ctx)).To(HaveEach(HaveField("Err", redis.ErrClosed)))
	})
})

var _ = Describe("Health", func() {
	DescribeTable("tells a replica", func(protocol int) {
		c := Connect(redis.Options{Addr: sentinels.Replicas()[0].Addr(), Protocol: protocol})
		Expect(c.Health(ctx)).To(ConsistOf(And(HaveField("Role", "replica"), HaveField("Err", BeNil()))))
	}, Entry(nil, 2), Entry(nil, 3))

	It("fails a server that answers, and has no data to serve", func() {
		s := redistest.Start(GinkgoT(), redistest.WithArgs("--replica-serve-stale-data", "no"))
		nowhere := faultproxy.Start(GinkgoT(), s.Addr())
		nowhere.Freeze()
		host, port, _ := net.SplitHostPort(nowhere.Addr())
		c := Connect(redis.Options{Addr: s.Addr()})
		Must(c.Do(ctx, "replicaof", host, port))
		if !s.AtLeast("7") {
			Skip("this server answers PING without its data")
		}
		Expect(c.Health(ctx)).To(ConsistOf(HaveField("Err", Satisfy(redis.IsMasterDownError))))
	})
})

var _ = Describe("DialerRetries", func() {
	DescribeTable("is how often one dial is tried", func(opt redis.Options, want int) {
		var dials DialLog
		opt.Dialer = dials.Dial
		opt.MaxRetries = -1
		Expect(Connect(opt).Ping(ctx).Err()).To(MatchError(ErrNoDial))
		Expect(dials.All()).To(HaveLen(want))
	},
		Entry("once by default", redis.Options{}, 1),
		Entry("as given", redis.Options{DialerRetries: 3, DialerRetryTimeout: time.Millisecond}, 3),
		Entry("five times with just a pause", redis.Options{DialerRetryTimeout: time.Millisecond}, 5),
		Entry("once below 0", redis.Options{DialerRetries: -1, DialerRetryTimeout: time.Millisecond}, 1),
	)

	It("pauses as DialerRetryBackoff says, until Close", func() {
		var tries Journal[int]
		c := Connect(redis.Options{Dialer: NoDial, DialerRetryTimeout: time.Hour, DialerRetryBackoff: func(try int) time.Duration {
			tries.Add(try)
			return time.Duration(try/2) * time.Hour
		}})
		pinged := Async(func() error { return c.Ping(ctx).Err() })
		Eventually(tries.All).Should(Equal([]int{0, 1, 2}))
		Expect(c.Close()).To(Succeed())
		Expect(Await(pinged)).To(Equal(redis.ErrClosed))
	})

	It("has a constant and an exponential backoff", func() {
		Expect(redis.DialRetryBackoffConstant(time.Second)(7)).To(Equal(time.Second))
		backoff := redis.DialRetryBackoffExponential(time.Second, time.Minute)
		Expect(backoff(-1)).To(BeNumerically("~", 1500*time.Millisecond, 500*time.Millisecond))
		for try := range 100 {
			Expect(backoff(try)).To(And(BeNumerically(">=", time.Second), BeNumerically("<=", time.Minute)))
		}
	})
})
