package faults_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("cancelling a blocking command", func() {
	// cancelPop cancels a BLPop once it has blocked and meanwhile has run.
	cancelPop := func(client redis.Cmdable, meanwhile func()) *redis.StringSliceCmd {
		GinkgoHelper()
		limited, cancel := Cancellable()
		pop := Async(func() *redis.StringSliceCmd { return client.BLPop(limited, 0, "k") })
		awaitBlocked(1)
		meanwhile()
		cancel()
		return Await(pop)
	}

	DescribeTable("returns the context's error, and takes no later element",
		func(opt redis.Options) {
			client := Ready(Connect(viaProxy(opt)))
			Expect(cancelPop(client, func() {}).Err()).To(Equal(context.Canceled))
			Must(client.RPush(ctx, "k", "v"))
			Expect(client.LLen(ctx, "k").Result()).To(BeEquivalentTo(1))
		},
		Entry("by default", redis.Options{}),
		Entry("in RESP2", redis.Options{Protocol: 2}),
		Entry("with ContextTimeoutEnabled", redis.Options{ContextTimeoutEnabled: true}),
		Entry("with no connection to spare", redis.Options{PoolSize: 1, MaxActiveConns: 1}),
	)

	It("works on a Conn", func() {
		Expect(cancelPop(Ready(Connect(redis.Options{Addr: proxy.Addr()})).Conn(), func() {}).Err()).To(Equal(context.Canceled))
	})

	It("works at a distance, where a new connection takes longer than the usual grace", func() {
		proxy.SetLatency(40 * time.Millisecond)
		Expect(cancelPop(Ready(Connect(redis.Options{Addr: proxy.Addr()})), func() {}).Err()).To(Equal(context.Canceled))
	})

	It("returns an element that is on its way", func() {
		pop := cancelPop(Ready(Connect(redis.Options{Addr: proxy.Addr()})), func() {
			proxy.FreezeExisting()
			Must(admin.RPush(ctx, "k", "v"))
			time.AfterFunc(50*time.Millisecond, proxy.Thaw)
		})
		Expect(pop.Result()).To(Equal([]string{"k", "v"}))
	})

	It("ends each blocking command of a pipeline, and keeps the other results", func() {
		limited, cancel := Cancellable()
		pipe := Ready(Connect(redis.Options{Addr: proxy.Addr()})).Pipeline()
		first, incr, second := pipe.BLPop(ctx, 0, "k"), pipe.Incr(ctx, "n"), pipe.BLPop(ctx, 0, "k")
		done := Async(func() error { _, err := pipe.Exec(limited); return err })
		awaitBlocked(1)
		cancel()
		Expect([]error{Await(done), first.Err(), second.Err()}).To(HaveEach(BeIdenticalTo(context.Canceled)))
		Expect(incr.Result()).To(BeEquivalentTo(1))
	})

	It("unblocks a pipeline that only blocks long after", func() {
		client := Ready(Connect(redis.Options{Addr: proxy.Addr(), ReadTimeout: time.Minute}))
		Expect(client.BLPop(ctx, -time.Minute, "k").Err()).To(Equal(redis.Nil)) // the connection is now ready for pops
		proxy.FreezeExisting()
		time.AfterFunc(2300*time.Millisecond, proxy.Thaw)
		limited, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		pipe := client.Pipeline()
		pipe.Ping(ctx)
		pipe.BLPop(ctx, 0, "k")
		Expect(ExecErr(pipe.Exec(limited))).To(Equal(context.DeadlineExceeded))
	})

	It("copes with a proxy that hangs up on CLIENT ID", func() {
		fake := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
			if args[0] == "client" {
				c.Close()
			}
			return fakeserver.Replies(map[string]string{"blpop": "*-1\r\n"})(c, args)
		})
		client := Connect(redis.Options{Addr: fake.Addr(), Protocol: 2, DisableIdentity: true})
		limited, _ := Cancellable()
		Expect(client.BLPop(limited, time.Second, "k").Err()).To(Equal(redis.Nil))
		Expect(fake.Count("client")).To(Equal(1))
	})

	It("still unblocks after one CLIENT ID was cut", func() {
		client := Ready(Connect(redis.Options{Addr: proxy.Addr(), Protocol: 2, DisableIdentity: true}))
		Expect(cancelPop(client, func() {}).Err()).To(Equal(context.Canceled))
		proxy.CutAll()
		Must(client.Ping(ctx))
		proxy.DropNextReply()
		Expect(cancelPop(client, func() {}).Err()).To(Equal(context.Canceled))
	})

	It("unblocks nobody on another server that has come to have the address", func() {
		first, second := redistest.Start(GinkgoT()), redistest.Start(GinkgoT())
		proxy.Retarget(first.Addr())
		limited, cancel := Cancellable()
		client := Connect(redis.Options{Addr: proxy.Addr()})
		pop := Async(func() error { return client.BLPop(limited, 0, "k").Err() })
		Eventually(blockedOn(Connect(redis.Options{Addr: first.Addr()}))).Should(Equal(1))

		strangers := Connect(redis.Options{Addr: second.Addr()})
		theirs := Async(func() bool {
			Together(20, func(int) { Expect(strangers.BLPop(ctx, 0, "k").Err()).To(Equal(redis.ErrClosed)) })
			return true
		})
		Eventually(blockedOn(strangers)).Should(Equal(20))
		proxy.Retarget(second.Addr())
		cancel()
		Expect(Await(pop)).To(MatchError(context.Canceled))
		Expect(blockedOn(strangers)()).To(Equal(20))
		Expect(strangers.Close()).To(Succeed())
		Await(theirs)
	})

	It("keeps the replies in step, and the element, while writes are paused", func() {
		paused := redistest.Start(GinkgoT())
		client, other := Connect(redis.Options{Addr: paused.Addr()}), Connect(redis.Options{Addr: paused.Addr()})
		Must(client.RPush(ctx, "k", "v"))
		Must(client.RPush(ctx, "mine", "a", "b"))
		Must(other.Do(ctx, "client", "pause", 1000, "write"))
		limited, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		popped, _ := client.BLPop(limited, 0, "k").Result()
		Expect(client.LRange(ctx, "mine", 0, -1).Result()).To(Equal([]string{"a", "b"}))
		Must(other.Set(ctx, "after the pause", 1, 0))
		Expect(len(popped)/2 + int(Must(other.LLen(ctx, "k")).Val())).To(Equal(1))
	})

	It("returns, in doubt, from a silent server", func() {
		Expect(cancelPop(Ready(Connect(redis.Options{Addr: proxy.Addr()})), proxy.Freeze).Err()).To(And(MatchError(context.Canceled), beUnknown()))
	})

	It("loses no element to a racing push", func() {
		const workers, rounds = 6, 100
		client := Ready(Connect(redis.Options{Addr: server.Addr()}))
		var doubts, cancelled atomic.Int32
		Together(workers, func(worker int) {
			random := rand.New(rand.NewPCG(4, uint64(worker)))
			for i := worker * rounds; i < (worker+1)*rounds; i++ {
				limited, cancel := context.WithCancel(ctx)
				pop := Async(func() error { return client.BLPop(limited, 0, Key(i)).Err() })
				time.AfterFunc(time.Duration(random.IntN(2000))*time.Microsecond, cancel)
				Elapse(time.Duration(random.IntN(3000)) * time.Microsecond)
				Must(admin.RPush(ctx, Key(i), "v"))
				switch err := <-pop; {
				case errors.Is(err, redis.ErrOutcomeUnknown): // the machine stalled for the whole grace
					doubts.Add(1)
				case err != nil:
					cancelled.Add(1)
					Expect(err).To(Equal(context.Canceled))
					Expect(admin.LLen(ctx, Key(i)).Result()).To(BeEquivalentTo(1))
				default:
					Expect(admin.LLen(ctx, Key(i)).Result()).To(BeZero())
				}
			}
		})
		Expect(cancelled.Load()).NotTo(BeZero())
		Expect(doubts.Load()).To(BeNumerically("<=", 2*workers))
	})
})

var _ = It("serves a Get while more callers block than the pool has connections", func() {
	client := Ready(Connect(redis.Options{Addr: proxy.Addr(), PoolSize: 2}))
	limited, cancel := Cancellable()
	done := Async(func() bool {
		Together(100, func(int) { Expect(client.BLPop(limited, 0, "k").Err()).To(MatchError(context.Canceled)) })
		return true
	})
	awaitBlocked(100)
	Expect(client.Get(ctx, "missing").Err()).To(Equal(redis.Nil))
	cancel()
	Await(done)
	awaitBlocked(0)
})

// BenchmarkCancel measures the time from cancelling a BLPop to its return.
func BenchmarkCancel(b *testing.B) {
	client := redis.NewClient(&redis.Options{Addr: redistest.Start(b).Addr()})
	defer client.Close()
	var slowest time.Duration
	for b.Loop() {
		limited, cancel := context.WithTimeout(ctx, 5*time.Millisecond)
		deadline, _ := limited.Deadline()
		if err := client.BLPop(limited, 0, "k").Err(); err != context.DeadlineExceeded {
			b.Fatal(err)
		}
		slowest = max(slowest, time.Since(deadline))
		cancel()
	}
	b.ReportMetric(slowest.Seconds()*1000, "max-ms")
}

var _ = It("sends a cut pop again with ReplayWrites, and what follows it in a pipeline", func() {
	direct := Connect(redis.Options{Addr: server.Addr()})
	pipe := Ready(Connect(redis.Options{Addr: proxy.Addr(), ReplayWrites: true})).Pipeline()
	pop := pipe.BLPop(ctx, 0, "queue")
	pipe.Set(ctx, "behind", "v", 0)
	done := Async(func() error { return ExecErr(pipe.Exec(ctx)) })
	Eventually(blockedOn(direct)).Should(Equal(1))
	accepted := proxy.Accepted()
	proxy.CutAll()
	Eventually(proxy.Accepted).Should(BeNumerically(">", accepted))
	Must(direct.RPush(ctx, "queue", "x", "x")) // the cut connection may still take one
	Expect(Await(done)).To(Succeed())
	Expect(pop.Val()).To(Equal([]string{"queue", "x"}))
	Expect(direct.Get(ctx, "behind").Result()).To(Equal("v"))
})
