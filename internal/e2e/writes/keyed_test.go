package writes_test

import (
	"context"
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

func keyed(id string) context.Context { return redis.OnceWithKey(ctx, id, time.Hour) }

var _ = onEach("OnceWithKey", func(connect connector) {
	DescribeTable("gives another client the first reply of", func(count counting) {
		first, other := connect(redis.Options{}), connect(redis.Options{Protocol: 2})
		faulty.loseReply(receiptText)
		Expect(count(keyed("a"), first, "n")).To(BeEquivalentTo(1))
		Expect(count(keyed("b"), first, "n")).To(BeEquivalentTo(2))
		Expect(count(keyed("a"), other, "n")).To(BeEquivalentTo(1))
		Expect(first.Get(ctx, "n").Int()).To(Equal(2))
	}, countings)

	It("tells a command that is split from one with other keys", func() {
		c := connect(redis.Options{})
		Must(c.Del(keyed("id"), "a", "b", "c"))
		Expect(c.Del(keyed("id"), "a", "b", "d").Err()).To(MatchError(redis.ErrKeyReused))
	})

	It("covers one call for each Redis key", func() {
		c := connect(redis.Options{})
		request := keyed("request")
		for range 2 {
			Expect(c.IncrBy(request, "a", 5).Result()).To(BeEquivalentTo(5))
			Expect(c.RPush(request, "b", "x").Result()).To(BeEquivalentTo(1))
		}
		Expect(c.IncrBy(request, "a", 6).Err()).To(MatchError(redis.ErrKeyReused))
		Expect(c.Expire(request, "a", time.Hour).Err()).To(MatchError(redis.ErrKeyReused))
		Expect(countIn(request, c.TxPipeline(), "a")).Error().To(MatchError(redis.ErrKeyReused))
		alone := func(p redis.Pipeliner) error { return p.IncrBy(ctx, "a", 5).Err() }
		Expect(ExecErr(c.TxPipelined(request, alone))).To(MatchError(redis.ErrKeyReused))
		Expect(c.Get(ctx, "a").Int()).To(Equal(5))
		Expect(c.TTL(ctx, "a").Result()).To(BeEquivalentTo(-1))
	})
})

var _ = Describe("OnceWithKey", func() {
	It("lets one of many that race through", func() {
		clients := []*redis.Client{connect(redis.Options{}), connect(redis.Options{})}
		Together(64, func(i int) { Expect(clients[i%2].Incr(keyed("id"), "n").Result()).To(BeEquivalentTo(1)) })
		Expect(admin.Get(ctx, "n").Int()).To(Equal(1))
	})

	It("applies equal commands of one pipeline each", func() {
		c := connect(redis.Options{})
		for range 2 {
			p := c.Pipeline()
			first, next := p.Incr(ctx, "n"), p.Incr(ctx, "n")
			Expect(ExecErr(p.Exec(keyed("id")))).To(Succeed())
			Expect([]int64{first.Val(), next.Val()}).To(Equal([]int64{1, 2}))
		}
	})

	It("takes a key for each command of a pipeline", func() {
		c := connect(redis.Options{})
		Must(c.RPush(keyed("2"), "log", "2"))
		p := c.Pipeline()
		for _, id := range []string{"1", "2", "3"} {
			p.RPush(keyed(id), "log", id)
		}
		Expect(ExecErr(p.Exec(ctx))).To(Succeed())
		Expect(admin.LRange(ctx, "log", 0, -1).Result()).To(Equal([]string{"2", "1", "3"}))
	})

	It("takes a Go map in any order for the same call", func() {
		c := connect(redis.Options{})
		pairs := map[string]any{}
		for i := range 20 {
			pairs[Key(i)] = i
		}
		for range 10 {
			Expect(c.HSet(keyed("id"), "hash", pairs).Result()).To(BeEquivalentTo(20))
			Expect(c.MSetNX(keyed("id"), pairs).Result()).To(BeTrue())
			Must(c.XAdd(keyed("id"), &redis.XAddArgs{Stream: "stream", MaxLen: 100, Approx: true, Values: pairs}))
		}
		Expect(admin.XLen(ctx, "stream").Result()).To(BeEquivalentTo(1))
		pairs[Key(3)] = "other"
		Expect(c.HSet(keyed("id"), "hash", pairs).Err()).To(MatchError(redis.ErrKeyReused))
	})

	It("takes a script by its hash or its source for the same call", func() {
		c := connect(redis.Options{})
		Expect(incr.Run(keyed("id"), c, []string{"n"}).Int()).To(Equal(1))
		Expect(incr.Eval(keyed("id"), c, []string{"n"}).Int()).To(Equal(1))
	})

	It("keeps an error, as it does any reply", func() {
		c := connect(redis.Options{})
		Must(admin.Set(ctx, "n", "text", 0))
		first := c.Incr(keyed("id"), "n").Err()
		Must(admin.Del(ctx, "n"))
		Expect(c.Incr(keyed("id"), "n").Err()).To(And(HaveOccurred(), Equal(first)))
	})

	It("forgets after keep", func() {
		c := connect(redis.Options{})
		brief := redis.OnceWithKey(ctx, "id", 50*time.Millisecond)
		Must(c.Incr(brief, "n"))
		Eventually(receiptsOn).WithArguments(admin).Should(BeEmpty())
		Expect(c.Incr(brief, "n").Result()).To(BeEquivalentTo(2))
	})

	It("bars only the attempt that came late", func() {
		c := connect(redis.Options{})
		Must(c.Incr(keyed("warm"), "warm"))
		deliver := faulty.holdRequest(receiptText)
		Expect(c.Incr(redis.OnceWithKey(ctx, "id", time.Minute), "n").Result()).To(BeEquivalentTo(1))
		name := Must(admin.Keys(ctx, "n:*")).Val()[0]
		Expect(admin.TTL(ctx, name).Result()).To(BeNumerically(">", 10*time.Minute), "it stands for the bar")
		Expect(deliver()).To(ContainSubstring(":1\r\n"))
		Expect(admin.Get(ctx, "n").Int()).To(Equal(1))
	})
})

var _ = Describe("a receipt", func() {
	// These are the stored format: a change would keep releases from finding each other's receipts.
	DescribeTable("has its documented name and content", func(key, name, content string) {
		Must(connect(redis.Options{}).IncrBy(keyed("order-17"), key, 5))
		Expect(receiptsOn(admin)).To(ConsistOf(name))
		Expect(admin.Get(ctx, name).Result()).To(Equal(content))
		Expect(admin.PTTL(ctx, name).Result()).To(BeNumerically("~", time.Hour, time.Minute))
	},
		Entry("beside a plain key", "stock", "stock:redwing-once:cwNzCtAUWwjfC7sM017p", "yOiu0E1u5XkMAVMW:5\r\n"),
		Entry("beside a key with a tag", "{shop}:stock", "{shop}:stock:redwing-once:cwNzCtAUWwjfC7sM0ejb", "T6K-3jloJQgPpA2Q:5\r\n"),
	)

	It("lives for a minute, or as long as the client may ask for it", func() {
		for retryFor, want := range map[time.Duration]time.Duration{0: time.Minute, 5 * time.Minute: 8 * time.Minute} {
			Must(admin.FlushAll(ctx))
			Must(connect(redis.Options{RetryFor: retryFor}).Incr(once, "n"))
			Expect(receiptsOn(admin)).To(ConsistOf(MatchRegexp(`^n:redwing-once:[\w-]{16}[0-9a-z]{4}$`)))
			Expect(admin.PTTL(ctx, receiptsOn(admin)[0]).Result()).To(BeNumerically("~", want, 20*time.Second))
		}
	})

	It("is deleted by a later write in its slot, so that they do not pile up", func() {
		c := connect(redis.Options{})
		Together(16, func(i int) {
			for n := range 300 {
				Must(c.Incr(once, fmt.Sprintf("{%d}:%d", n%5, 1000*i+n)))
			}
		})
		Expect(len(receiptsOn(admin))).To(BeNumerically("<=", 5*16))
	})
})

var _ = onEach("Idempotent", func(connect connector) {
	DescribeTable("sends again, without a receipt,", func(count counting) {
		c := connect(redis.Options{})
		faulty.loseReply("counter")
		Expect(count(redis.Idempotent(ctx), c, "counter")).To(BeEquivalentTo(2))
		Expect(receiptsOn(c)).To(BeEmpty())
	}, countings[:len(countings)-1])

	It("is what a script may say of itself", func() {
		c := connect(redis.Options{})
		keys := []string{"counter"}
		faulty.loseReply("counter")
		Expect(incr.Idempotent().Run(ctx, c, keys).Int()).To(Equal(2))

		faulty.loseReply("counter")
		p := c.Pipeline()
		sum := incr.Idempotent().Run(ctx, p, keys)
		Expect(ExecErr(p.Exec(ctx))).To(Succeed())
		Expect(sum.Int()).To(Equal(4))

		faulty.loseReply("counter")
		Expect(incr.Idempotent().Run(once, c, keys).Int()).To(Equal(5), "the context comes first")
		faulty.loseReply("counter")
		Expect(incr.Run(ctx, c, keys).Err()).To(MatchError(redis.ErrOutcomeUnknown), "the original is as it was")
	})
})

var _ = Describe("Idempotent", func() {
	It("sends just what the plain call does", func() {
		c := Ready(connect(redis.Options{}))
		sent := func(terms context.Context) string {
			m := faulty.arm(&mishap{text: "counter", then: func() {}})
			_ = c.Incr(terms, "counter").Err() // its reply is lost
			return string(m.request)
		}
		const plain = "*2\r\n$4\r\nincr\r\n$7\r\ncounter\r\n"
		Expect(sent(ctx)).To(Equal(plain))
		Expect(sent(redis.Idempotent(ctx))).To(Equal(plain))
	})

	It("does not repeat a transaction of which only a part is", func() {
		p := connect(redis.Options{}).TxPipeline()
		p.Set(redis.Idempotent(ctx), "k", "v", 0)
		p.Incr(ctx, "counter")
		faulty.loseReply("counter")
		Expect(ExecErr(p.Exec(ctx))).To(MatchError(redis.ErrOutcomeUnknown))
		Expect(admin.Get(ctx, "counter").Int()).To(Equal(1))
	})

	It("is not lent by a script to a hook's own write", func() {
		c := connect(redis.Options{})
		other := connect(redis.Options{})
		c.AddHook(Hook{Process: func(ctx context.Context, _ redis.Cmder, _ redis.ProcessHook) error {
			return other.Incr(ctx, "counter").Err()
		}})
		faulty.loseReply("counter")
		Expect(incr.Idempotent().Eval(ctx, c, []string{"n"}).Err()).To(MatchError(redis.ErrOutcomeUnknown))
	})

	It("admits the doubt when its retries run out", func() {
		c := connect(redis.Options{})
		faulty.loseReply("counter", faulty.goDown)
		Expect(c.Set(redis.Idempotent(ctx), "counter", 1, 0).Err()).To(MatchError(redis.ErrOutcomeUnknown))
	})
})
