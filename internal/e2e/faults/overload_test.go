package faults_test

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// spin keeps the server busy for ARGV[1] microseconds.
const spin = `local stop = os.clock() + ARGV[1]/1e6 while os.clock() < stop do end return 1`

func needsSpin() {
	if admin.Eval(ctx, "return os.clock()", nil).Err() != nil {
		Skip("this server's scripts have no os.clock")
	}
}

// accustom has callers share round trips, until the client expects call to be quick.
func accustom(client *redis.Client, callers int, call func()) {
	GinkgoHelper()
	Eventually(func() float64 {
		before := client.BatchStats()
		Together(callers, func(int) {
			for range 10 {
				call()
			}
		})
		after := client.BatchStats()
		return float64(after.Calls-before.Calls) / float64(after.Batches-before.Batches)
	}).Should(BeNumerically(">", 4))
}

var _ = Describe("a burst that is twice the work of a ReadTimeout", func() {
	const (
		callers = 150
		micros  = 10_000
	)
	var client *redis.Client

	BeforeEach(needsSpin)
	BeforeEach(func() {
		client = Ready(Connect(redis.Options{Addr: server.Addr(), PoolSize: 2, ReadTimeout: 750 * time.Millisecond, PoolTimeout: time.Minute}))
	})

	It("leaves no write in doubt, and lets another client in between", func() {
		Must(admin.ConfigResetStat(ctx))
		burst := Async(func() bool {
			Together(callers, func(int) { Must(client.Eval(ctx, spin, nil, micros)) })
			return true
		})
		Eventually(TimesRun).WithArguments(admin, "eval").Should(And(BeNumerically(">", callers/3), BeNumerically("<", callers)))
		Await(burst)
		Expect(TimesRun(admin, "eval")).To(Equal(callers))
	})

	It("runs no read twice", func() {
		Must(admin.ConfigResetStat(ctx))
		Together(callers, func(int) { Must(client.EvalRO(ctx, spin, nil, micros)) })
		Expect(TimesRun(admin, "eval_ro")).To(Equal(callers))
	})

	It("fails nobody though the same script has been quick", func() {
		accustom(client, callers, func() { Must(client.Eval(ctx, spin, nil, 0)) })
		Together(callers, func(int) { Must(client.Eval(ctx, spin, nil, micros)) })
	})
})

var _ = Describe("a script that has been quick", func() {
	BeforeEach(needsSpin)

	It("earns nothing for another script", func() {
		client := Connect(redis.Options{Addr: server.Addr(), PoolSize: 2, PoolTimeout: time.Minute})
		accustom(client, 32, func() { Must(client.Eval(ctx, "return 1", nil)) })
		before := client.BatchStats()
		Together(16, func(int) { Must(client.Eval(ctx, spin, nil, 25_000)) })
		Expect(client.BatchStats().Batches - before.Batches).To(BeEquivalentTo(16))
	})

	It("leaves no write in doubt when it turns slower than all timeouts together", func() {
		const callers = 400
		client := Connect(redis.Options{Addr: server.Addr(), PoolSize: 8, ReadTimeout: time.Second, PoolTimeout: time.Second})
		accustom(client, callers, func() { client.Eval(ctx, spin, nil, 0) })
		Must(admin.ConfigResetStat(ctx))
		var succeeded atomic.Int64
		Together(callers, func(int) {
			err := client.Eval(ctx, spin, nil, 10_000).Err()
			Expect(err).To(Or(Succeed(), BeIdenticalTo(redis.ErrPoolTimeout)))
			if err == nil {
				succeeded.Add(1)
			}
		})
		Expect(TimesRun(admin, "eval")).To(BeEquivalentTo(succeeded.Load()))
		Expect(succeeded.Load()).To(BeNumerically("<", callers))
	})
})

var _ = Describe("a server that has paused writes", func() {
	pause := func(length time.Duration) {
		Must(admin.Do(ctx, "client", "pause", length.Milliseconds(), "write"))
		DeferCleanup(func() { Must(admin.ClientUnpause(ctx)) })
	}

	DescribeTable("goes on answering every reader", func(heldBack ...any) {
		client := Connect(redis.Options{Addr: server.Addr(), PoolSize: 20, ReadTimeout: time.Minute})
		Must(client.Set(ctx, "k", "v", 0))
		var stop atomic.Bool
		var reads [60]atomic.Int64
		load := Async(func() bool {
			Together(len(reads)+4, func(i int) {
				for !stop.Load() {
					if i >= len(reads) {
						Must(client.Do(ctx, heldBack...))
						continue
					}
					Must(client.Get(ctx, "k"))
					reads[i].Add(1)
				}
			})
			return true
		})
		defer Await(load)
		defer stop.Store(true)
		defer admin.ClientUnpause(ctx)

		Eventually(reads[0].Load).Should(BeNumerically(">", 20))
		pause(time.Minute)
		Eventually(blockedOn(admin)).ShouldNot(BeZero())
		for i := range reads {
			Eventually(reads[i].Load).Should(BeNumerically(">", reads[i].Load()+2))
		}
	},
		Entry("beside a write", "incr", "n"),
		Entry("beside a read that is paused like one", "pfcount", "n"),
	)

	It("leaves no write in doubt that a pool would have kept waiting", func() {
		const readTimeout = 500 * time.Millisecond
		client := Connect(redis.Options{Addr: server.Addr(), PoolSize: 2, ReadTimeout: readTimeout, PoolTimeout: time.Minute})
		accustom(client, 64, func() { Must(client.Incr(ctx, "warm")) })
		pause(3 * readTimeout / 2)
		var doubted atomic.Int64
		Together(64, func(int) {
			if errors.Is(client.Incr(ctx, "n").Err(), redis.ErrOutcomeUnknown) {
				doubted.Add(1)
			}
		})
		Expect(doubted.Load()).To(BeNumerically("<=", 2))
		Expect(admin.Get(ctx, "n").Int()).To(BeNumerically(">=", 62))
	})
})

var _ = Describe("a crowd on a stalled server", func() {
	It("waits in the client, where giving up means that a write never ran", func() {
		const callers = 5000
		stalled := redistest.Start(GinkgoT())
		client := Ready(Connect(redis.Options{Addr: stalled.Addr(), PoolSize: 1, ReadTimeout: time.Minute}))
		Expect(stalled.Pause()).To(Succeed())
		waiting, giveUp := Cancellable()
		var gaveUp atomic.Int64
		crowd := Async(func() bool {
			Together(callers, func(int) {
				if err := client.Incr(waiting, "n").Err(); err != nil {
					Expect(err).To(BeIdenticalTo(context.Canceled))
					gaveUp.Add(1)
				}
			})
			return true
		})
		Eventually(client.PoolStats).Should(HaveField("PendingRequests", BeEquivalentTo(callers-1)))
		giveUp()
		Eventually(gaveUp.Load).Should(BeEquivalentTo(callers - 1))
		Expect(stalled.Resume()).To(Succeed())
		Await(crowd)
		Expect(client.Get(ctx, "n").Int()).To(Equal(1))
	})
})
