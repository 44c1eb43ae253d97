package writes_test

import (
	"context"
	"math"
	"time"

	"github.com/alicebob/miniredis/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
)

// A counting is a call that adds 1 to key, and returns the sum.
type counting func(ctx context.Context, c redis.UniversalClient, key string) (int64, error)

var countings = []TableEntry{
	Entry("a command", counting(func(ctx context.Context, c redis.UniversalClient, key string) (int64, error) {
		return c.Incr(ctx, key).Result()
	})),
	Entry("a script", counting(func(ctx context.Context, c redis.UniversalClient, key string) (int64, error) {
		reply, err := incr.Run(ctx, c, []string{key}).Result()
		sum, _ := reply.(int64)
		return sum, err
	})),
	Entry("a pipeline", counting(func(ctx context.Context, c redis.UniversalClient, key string) (int64, error) {
		return countIn(ctx, c.Pipeline(), key)
	})),
	Entry("a transaction", counting(func(ctx context.Context, c redis.UniversalClient, key string) (int64, error) {
		return countIn(ctx, c.TxPipeline(), key)
	})),
	Entry("a command that has the context in a pipeline", counting(func(own context.Context, c redis.UniversalClient, key string) (int64, error) {
		p := c.Pipeline()
		sum := p.Incr(own, key)
		_, err := p.Exec(ctx)
		return sum.Val(), err
	})),
	Entry("a watched transaction", counting(func(ctx context.Context, c redis.UniversalClient, key string) (sum int64, err error) {
		err = redis.WatchRetry(ctx, c, 2, func(tx *redis.Tx) error {
			sum, err = countIn(ctx, tx.TxPipeline(), key)
			return err
		}, key)
		return sum, err
	})),
}

func countIn(terms context.Context, p redis.Pipeliner, key string) (int64, error) {
	p.IncrBy(ctx, key, 3)
	sum := p.DecrBy(ctx, key, 2)
	_, err := p.Exec(terms)
	return sum.Val(), err
}

const receiptText = ":redwing-once:"

var _ = onEach("Once", func(connect connector) {
	DescribeTable("returns the reply that was lost, of", func(count counting) {
		c := connect(redis.Options{PoolSize: 1})
		faulty.loseReply(receiptText)
		Expect(count(once, c, "n")).To(BeEquivalentTo(1))
		Expect(count(once, c, "n")).To(BeEquivalentTo(2))
		Expect(c.Get(ctx, "n").Int()).To(Equal(2))
	}, countings)

	DescribeTable("bars an attempt that arrives late, of", func(count counting) {
		c := connect(redis.Options{MaxRetries: -1})
		Expect(count(once, c, "n")).To(BeEquivalentTo(1))
		deliver := faulty.holdRequest(receiptText)
		Expect(count(once, c, "n")).To(BeEquivalentTo(2))
		Expect(count(once, c, "n")).To(BeEquivalentTo(3))
		Expect(deliver()).To(MatchRegexp(`!|QUEUED`), "it is barred, or its WATCH has failed")
		Expect(c.Get(ctx, "n").Int()).To(Equal(3))
	}, countings)

	It("keeps the reply of a read that a later write of its pipeline has outdated", func() {
		c := connect(redis.Options{Cache: &redis.CacheOptions{}})
		for _, p := range []redis.Pipeliner{c.Pipeline(), c.TxPipeline()} {
			Must(c.RPush(ctx, "jobs", "a", "b"))
			jobs := p.LRange(ctx, "jobs", 0, -1)
			deleted := p.Del(ctx, "jobs")
			faulty.loseReply(receiptText)
			Expect(ExecErr(p.Exec(once))).To(Succeed())
			Expect(jobs.Val()).To(Equal([]string{"a", "b"}))
			Expect(deleted.Val()).To(BeEquivalentTo(1))
		}
	})

	It("counts each key of a command that is split", func() {
		c := connect(redis.Options{})
		var keys []string
		for i := range 20 {
			keys = append(keys, Key(i))
			Must(c.Set(ctx, Key(i), i, 0))
		}
		faulty.loseReply(receiptText)
		Expect(c.Del(once, keys...).Result()).To(BeEquivalentTo(20))
	})

	It("keeps a receipt beside a key with any braces", func() {
		c := connect(redis.Options{})
		for _, key := range []string{"", "{", "}", "{}", "}{", "a{}b", "{a}", "{a", "a}", "{{a}}", "\x00\xff\r\n"} {
			faulty.loseReply(receiptText)
			Expect(c.Incr(once, key).Result()).To(BeEquivalentTo(1), "%q", key)
		}
	})

	It("publishes once", func() {
		c := connect(redis.Options{})
		sub := Closing(c.Subscribe(ctx, "news"))
		Expect(sub.Receive(ctx)).To(BeAssignableToTypeOf(&redis.Subscription{}))
		faulty.loseReply(receiptText)
		Expect(c.Publish(once, "news", "first").Result()).To(BeEquivalentTo(1))
		Must(c.Publish(ctx, "news", "second"))
		Expect(sub.ReceiveMessage(ctx)).To(HaveField("Payload", "first"))
		Expect(sub.ReceiveMessage(ctx)).To(HaveField("Payload", "second"))
	})

	It("shows hooks the caller's command, once", func() {
		c := connect(redis.Options{})
		var seen Journal[string]
		c.AddHook(Around(func(cmds []redis.Cmder, next func() error) error {
			err := next()
			seen.Add(cmds[0].String())
			return err
		}))
		faulty.loseReply(receiptText)
		Must(c.IncrBy(once, "n", 5))
		Expect(seen.All()).To(Equal([]string{"incrby n 5: 5"}))
	})

	It("is nothing to reads", func() {
		c := connect(redis.Options{})
		Expect(c.Get(redis.OnceWithKey(ctx, "", 0), "k").Err()).To(Equal(redis.Nil))
		Expect(ExecErr(c.TxPipelined(once, func(p redis.Pipeliner) error { return p.Exists(ctx, "k").Err() }))).To(Succeed())
		Expect(receiptsOn(c)).To(BeEmpty())
	})
})

var _ = Describe("Once", func() {
	It("shows a node's hooks the caller's command", func() {
		c := ConnectCluster(with(redis.Options{}, redis.ClusterOptions{Addrs: cluster.Addrs()}))
		var seen Journal[string]
		c.OnNewNode(func(node *redis.Client) {
			node.AddHook(Hook{Process: func(_ context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
				if cmd.Name() != "cluster" {
					seen.Add(cmd.Name())
				}
				return next(ctx, cmd) // without the caller's context
			}})
		})
		faulty.loseReply(receiptText)
		Expect(c.Incr(once, "hooked").Result()).To(BeEquivalentTo(1))
		Expect(seen.All()).To(ContainElement("incr"))
		Expect(seen.All()).NotTo(ContainElement(HavePrefix("eval")))
	})

	It("can be set by a hook", func() {
		c := connect(redis.Options{})
		c.AddHook(Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
			return next(redis.Once(ctx), cmd)
		}})
		faulty.loseReply(receiptText)
		Expect(c.Incr(ctx, "n").Result()).To(BeEquivalentTo(1))
	})

	It("leaves the commands of OnConnect alone", func() {
		c := connect(redis.Options{OnConnect: func(ctx context.Context, cn *redis.Conn) error {
			return cn.Incr(ctx, "connections").Err()
		}})
		Expect(c.Incr(once, "n").Result()).To(BeEquivalentTo(1))
	})

	It("outlasts a timeout, whose attempt arrives afterwards", func() {
		proxy := faultproxy.Start(GinkgoT(), server.Addr())
		c := Connect(redis.Options{Addr: proxy.Addr(), ReadTimeout: 300 * time.Millisecond})
		Must(c.Incr(once, "n"))
		proxy.FreezeExisting()
		Expect(c.Incr(once, "n").Result()).To(BeEquivalentTo(2))
		proxy.Thaw()
		Eventually(proxy.Open).Should(BeEquivalentTo(c.PoolStats().TotalConns))
		Consistently(func() (int, error) { return admin.Get(ctx, "n").Int() }).Should(Equal(2))
	})

	It("asks for longer than MaxRetries lasts", func() {
		c := connect(redis.Options{})
		faulty.loseReply(receiptText, faulty.goDown)
		sum := Async(func() *redis.IntCmd { return c.Incr(once, "n") })
		Consistently(sum, 500*time.Millisecond).ShouldNot(Receive())
		faulty.isDown.Store(false)
		Expect(Await(sum).Result()).To(BeEquivalentTo(1))
	})

	DescribeTable("stays in doubt past", func(opt redis.Options, terms func() context.Context) {
		c := connect(opt)
		Must(c.Incr(once, "warm"))
		faulty.loseReply(receiptText, faulty.goDown)
		Expect(c.Incr(terms(), "n").Err()).To(MatchError(redis.ErrOutcomeUnknown))
		Expect(admin.Get(ctx, "n").Int()).To(Equal(1))
	},
		Entry("its deadline", redis.Options{}, func() context.Context { return redis.Once(Within(time.Second)) }),
		Entry("RetryFor", redis.Options{RetryFor: 200 * time.Millisecond}, func() context.Context { return once }),
		Entry("the brief patience of PreferOnce", redis.Options{}, func() context.Context { return redis.PreferOnce(ctx) }),
	)

	It("stays in doubt if the client is closed", func() {
		c := connect(redis.Options{})
		lost := make(chan struct{})
		faulty.loseReply(receiptText, faulty.goDown, func() { close(lost) })
		result := Async(func() error { return c.Incr(once, "n").Err() })
		Eventually(lost).Should(BeClosed())
		Expect(c.Close()).To(Succeed())
		Expect(Await(result)).To(MatchError(redis.ErrOutcomeUnknown))
	})

	It("does not send the write again once the receipt could have expired", func() {
		c := connect(redis.Options{})
		faulty.loseReply(receiptText, func() { Eventually(receiptsOn).WithArguments(admin).Should(BeEmpty()) })
		Expect(c.Incr(redis.OnceWithKey(ctx, "id", 100*time.Millisecond), "n").Err()).To(MatchError(redis.ErrOutcomeUnknown))
		Expect(admin.Get(ctx, "n").Int()).To(Equal(1))
	})

	It("does not believe an answer that came after the receipt could have expired", func() {
		c := connect(redis.Options{ReadTimeout: time.Minute})
		faulty.loseReply(receiptText, func() { Must(admin.ClientPause(ctx, 1500*time.Millisecond)) })
		Expect(c.Incr(redis.OnceWithKey(ctx, "id", time.Second), "n").Err()).To(MatchError(redis.ErrOutcomeUnknown))
		Expect(admin.Get(ctx, "n").Int()).To(Equal(1))
	})

	It("fails as any call does if it was never sent", func() {
		faulty.goDown()
		err := connect(redis.Options{}).Incr(once, "n").Err()
		Expect(redis.IsUnavailable(err)).To(BeTrue(), "%v", err)
	})

	It("reports a watched transaction that has not run as failed", func() {
		c := connect(redis.Options{})
		var deliver func() string
		err := c.Watch(ctx, func(tx *redis.Tx) error {
			deliver = faulty.holdRequest(receiptText)
			_, err := countIn(once, tx.TxPipeline(), "n")
			return err
		}, "n")
		Expect(err).To(Equal(redis.TxFailedErr))
		deliver()
		Expect(admin.Exists(ctx, "n").Result()).To(BeZero())
	})

	It("obeys a WATCH", func() {
		err := connect(redis.Options{}).Watch(ctx, func(tx *redis.Tx) error {
			Must(admin.Set(ctx, "n", 10, 0))
			_, err := countIn(once, tx.TxPipeline(), "n")
			return err
		}, "n")
		Expect(err).To(Equal(redis.TxFailedErr))
		Expect(admin.Get(ctx, "n").Int()).To(Equal(10))
	})

	It("finds an integer as it was", func() {
		c := connect(redis.Options{})
		for _, step := range []int64{1e8, 1e15, 1<<53 - 1, math.MaxInt64, -1} {
			Must(c.Del(ctx, "n"))
			faulty.loseReply(receiptText)
			Expect(c.IncrBy(once, "n", step).Result()).To(Equal(step))
		}
		for source, want := range map[string]int64{"return 1e15": 1e15, "return math.ceil(-0.3)": 0} {
			faulty.loseReply(receiptText)
			Expect(c.Eval(once, source, []string{"n"}).Result()).To(Equal(want))
		}
	})

	It("works on a Conn, and in the client's database", func() {
		cn := Closing(connect(redis.Options{DB: 3, PoolSize: 1}).Conn())
		faulty.loseReply(receiptText)
		Expect(cn.Incr(once, "n").Result()).To(BeEquivalentTo(1))
		Expect(cn.Incr(once, "n").Result()).To(BeEquivalentTo(2))
		Expect(receiptsOn(admin)).To(BeEmpty())
	})

	It("works after the server has forgotten its scripts", func() {
		c := connect(redis.Options{})
		for i := range 2 {
			Expect(c.Incr(once, "a").Result()).To(BeEquivalentTo(i + 1))
			Must(admin.ScriptFlush(ctx))
			Expect(countIn(once, c.Pipeline(), "b")).To(BeEquivalentTo(i + 1))
			Must(admin.ScriptFlush(ctx))
			Expect(countIn(once, c.TxPipeline(), "c")).To(BeEquivalentTo(i + 1))
			Must(admin.ScriptFlush(ctx))
			Expect(incr.EvalSha(once, c, []string{"d"}).Int()).To(Equal(i + 1))
		}
	})

	It("runs a script through a Scripter that hides the client", func() {
		hidden := struct{ redis.Scripter }{connect(redis.Options{})}
		faulty.loseReply(receiptText)
		Expect(incr.Run(once, hidden, []string{"n"}).Int()).To(Equal(1))
	})

	It("counts exactly under random cuts", func() {
		proxy := faultproxy.Start(GinkgoT(), server.Addr())
		c := Connect(redis.Options{Addr: proxy.Addr(), MaxRetries: 50, MaxRetryBackoff: 10 * time.Millisecond})
		proxy.CutRandomly(uint64(GinkgoRandomSeed()), 60_000)
		var sums Journal[int64]
		Together(32, func(int) {
			for range 100 {
				sums.Add(Must(c.Incr(once, "n")).Val())
			}
		})
		isSeen := map[int64]bool{}
		for _, sum := range sums.All() {
			isSeen[sum] = true
		}
		Expect(isSeen).To(HaveLen(3200))
		Expect(admin.Get(ctx, "n").Int()).To(Equal(3200))
		Expect(proxy.Accepted()).To(BeNumerically(">", c.PoolStats().TotalConns))
	})

	It("works on miniredis", func() {
		mini := miniredis.RunT(GinkgoT())
		c := connect(redis.Options{Addr: mini.Addr()})
		faulty.loseReply(receiptText)
		Expect(c.Incr(once, "n").Result()).To(BeEquivalentTo(1))
		Expect(incr.Run(once, c, []string{"n"}).Int()).To(Equal(2))
		Expect(countIn(once, c.TxPipeline(), "n")).To(BeEquivalentTo(3))
		Expect(c.GetSet(once, "k", "v").Err()).To(Equal(redis.Nil))
		Expect(c.Incr(once, "k").Err()).To(MatchError(ContainSubstring("not an integer")))
		for range 2 {
			Expect(c.Set(redis.OnceWithKey(ctx, "id", time.Hour), "k", "w", 0).Result()).To(Equal("OK"))
		}
	})
})
