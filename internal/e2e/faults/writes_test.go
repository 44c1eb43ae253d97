package faults_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("a lost reply", func() {
	It("is not answered by sending a write again", func() {
		client := Ready(Connect(redis.Options{Addr: proxy.Addr()}))
		proxy.DropNextReply()
		Expect(client.Incr(ctx, "k").Err()).To(And(beUnknown(), MatchError(io.EOF)))
		Expect(client.Get(ctx, "k").Int()).To(Equal(1))
	})

	It("is with ReplayWrites", func() {
		client := Ready(Connect(redis.Options{Addr: proxy.Addr(), ReplayWrites: true}))
		proxy.DropNextReply()
		Expect(client.Incr(ctx, "k").Result()).To(BeEquivalentTo(2))
	})

	It("stays in doubt if the replay cannot be sent", func() {
		client := Ready(Connect(redis.Options{Addr: proxy.Addr(), ReplayWrites: true}))
		proxy.Refuse()
		proxy.DropNextReply()
		Expect(client.Incr(ctx, "k").Err()).To(beUnknown())
	})

	It("is retried for a read, and leaves no doubt if that fails", func() {
		client := Ready(Connect(redis.Options{Addr: proxy.Addr()}))
		proxy.DropNextReply()
		Expect(client.Get(ctx, "k").Err()).To(Equal(redis.Nil))
		proxy.Refuse()
		proxy.DropNextReply()
		Expect(client.Get(ctx, "k").Err()).To(And(HaveOccurred(), Not(beUnknown())))
	})

	It("costs a pipeline only its writes", func() {
		pipe := Ready(Connect(redis.Options{Addr: proxy.Addr()})).Pipeline()
		incr, get := pipe.Incr(ctx, "k"), pipe.Get(ctx, "k")
		proxy.DropNextReply()
		Expect(ExecErr(pipe.Exec(ctx))).To(beUnknown())
		Expect(incr.Err()).To(beUnknown())
		Expect(get.Int()).To(Equal(1))
	})

	It("costs a transaction all its commands, unless it only reads", func() {
		pipe := Ready(Connect(redis.Options{Addr: proxy.Addr()})).TxPipeline()
		incr, get := pipe.Incr(ctx, "k"), pipe.Get(ctx, "k")
		proxy.DropNextReply()
		_, err := pipe.Exec(ctx)
		Expect([]error{err, incr.Err(), get.Err()}).To(HaveEach(beUnknown()))

		pipe = Ready(Connect(redis.Options{Addr: proxy.Addr()})).TxPipeline()
		get = pipe.Get(ctx, "k")
		proxy.DropNextReply()
		Expect(pipe.Exec(ctx)).To(HaveLen(1))
		Expect(get.Int()).To(Equal(1))
	})
})

var _ = Describe("a refusal", func() {
	It("moves a write to the new master when the old one says READONLY", func() {
		demoted := redistest.Start(GinkgoT())
		proxy.Retarget(demoted.Addr())
		client := Ready(Connect(redis.Options{Addr: proxy.Addr()}))
		host, port, _ := net.SplitHostPort(fakeserver.Start(GinkgoT(), nil).Addr())
		Must(client.Do(ctx, "replicaof", host, port))
		proxy.Retarget(server.Addr())
		Must(client.Incr(ctx, "k"))
		Expect(admin.Get(ctx, "k").Int()).To(Equal(1))
	})

	It("is retried for only the refused commands of a pipeline", func() {
		var seen sync.Map
		client, fake := scripted(redis.Options{}, "incr", func(c *fakeserver.Conn, args []string) {
			if _, again := seen.LoadOrStore(args[1], true); args[1] == "b" && !again {
				c.Write("-TRYAGAIN later\r\n")
			} else {
				c.Write(":1\r\n")
			}
		})
		pipe := client.Pipeline()
		for _, key := range []string{"a", "b", "c"} {
			pipe.Incr(ctx, key)
		}
		Expect(pipe.Exec(ctx)).To(HaveEach(HaveField("Val()", int64(1))))
		Expect(fake.Count("incr")).To(Equal(4))
	})

	It("is not assumed of a script that writes and then returns one", func() {
		const script = `redis.call("incr", KEYS[1]) return redis.error_reply("TRYAGAIN later")`
		Expect(admin.Eval(ctx, script, []string{"k"}).Err()).To(MatchError("TRYAGAIN later"))
		Expect(admin.Get(ctx, "k").Int()).To(Equal(1))
	})
})

var _ = DescribeTable("under random cuts and timeouts, 200 callers apply each write at most once",
	func(opt redis.Options) {
		const callers, calls = 200, 20
		opt.ReadTimeout = 250 * time.Millisecond
		opt.PoolTimeout = time.Minute
		client := Ready(Connect(viaProxy(opt)))
		proxy.CutRandomly(1, 4000)

		var errs [callers * calls]error
		Together(callers, func(caller int) {
			random := rand.New(rand.NewPCG(3, uint64(caller)))
			for i := caller * calls; i < (caller+1)*calls; i++ {
				if i%1000 == 5 {
					proxy.FreezeExisting()
				}
				limited, cancel := context.WithTimeout(ctx, time.Duration(random.IntN(1000))*time.Millisecond)
				var runner redis.Cmdable = client
				if i%5 == 0 {
					runner = []redis.Pipeliner{client.Pipeline(), client.TxPipeline()}[i%2]
				}
				incr, echo := runner.IncrBy(limited, Key(i), int64(i+1)), runner.Echo(limited, Key(i))
				if pipe, ok := runner.(redis.Pipeliner); ok {
					pipe.Exec(limited)
				}
				cancel()
				if incr.Err() == nil {
					Expect(incr.Val()).To(BeEquivalentTo(i + 1))
				}
				errs[i] = incr.Err()
				if echo.Err() == nil {
					Expect(echo.Val()).To(Equal(Key(i)))
				}
			}
		})
		client.Close()
		proxy.Close()

		var keys []string
		for i := range errs {
			keys = append(keys, Key(i))
		}
		var acknowledged, unknown int
		for i, stored := range Must(admin.MGet(ctx, keys...)).Val() {
			switch once := strconv.Itoa(i + 1); {
			case errs[i] == nil:
				acknowledged++
				Expect(stored).To(Equal(once))
			case errors.Is(errs[i], redis.ErrOutcomeUnknown):
				unknown++
				Expect(stored).To(Or(BeNil(), Equal(once)))
			default:
				Expect(stored).To(BeNil(), "after %v", errs[i])
			}
		}
		Expect([]int{acknowledged, unknown}).To(HaveEach(BeNumerically(">", 10)))
	},
	Entry("batched", redis.Options{}),
	Entry("batched, with ContextTimeoutEnabled", redis.Options{ContextTimeoutEnabled: true}),
	Entry("not batched", redis.Options{DisableBatching: true}),
)
