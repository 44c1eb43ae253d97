package writes_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("Once", func() {
	Context("over maxmemory", func() {
		var full, c *redis.Client
		BeforeEach(func() {
			s := redistest.Start(GinkgoT())
			full = direct(s)
			c = connect(redis.Options{Addr: s.Addr()})
			Must(c.RPush(once, "jobs", "a", "b"))
			Must(full.Del(ctx, receiptsOn(full)...))
			Must(full.ConfigSet(ctx, "maxmemory", "1"))
		})

		DescribeTable("leaves neither write nor receipt of", func(count counting) {
			for _, terms := range []context.Context{once, redis.OnceWithKey(ctx, "id", time.Hour)} {
				_, plain := count(ctx, c, "n")
				_, err := count(terms, c, "n")
				Expect(err).To(And(HaveOccurred(), Equal(plain)))
				Expect(full.Keys(ctx, "*").Result()).To(ConsistOf("jobs"))
			}
			Must(full.ConfigSet(ctx, "maxmemory", "0"))
			Expect(count(redis.OnceWithKey(ctx, "id", time.Hour), c, "n")).To(BeEquivalentTo(1))
		}, countings)

		It("keeps the receipt of a write that frees memory", func() {
			faulty.loseReply(receiptText)
			Expect(c.LPop(once, "jobs").Result()).To(Equal("a"))
			faulty.loseReply(receiptText)
			Expect(c.Eval(once, "local selected = redis.call('lpop', KEYS[1]) return selected", []string{"jobs"}).Text()).To(Equal("b"))
		})

		It("bars a late attempt, which would find room", func() {
			deliver := faulty.holdRequest(receiptText)
			err := c.RPush(once, "jobs", "c").Err()
			Expect(err).To(Satisfy(redis.IsOOMError))
			Expect(err).NotTo(MatchError(redis.ErrOutcomeUnknown))
			Must(full.ConfigSet(ctx, "maxmemory", "0"))
			Expect(deliver()).To(ContainSubstring("!"))
			Expect(full.LLen(ctx, "jobs").Result()).To(BeEquivalentTo(2))
		})
	})

	It("stays in doubt if the server may have evicted the receipt", func() {
		s := redistest.Start(GinkgoT(), redistest.WithArgs("--maxmemory-policy", "volatile-lru"))
		owner := direct(s)
		c := connect(redis.Options{Addr: s.Addr()})
		Must(c.Incr(once, "n"))
		faulty.holdRequest(receiptText)
		Expect(c.Incr(once, "n").Result()).To(BeEquivalentTo(2), "it has evicted nothing so far")

		faulty.loseReply(receiptText, func() {
			Must(owner.ConfigSet(ctx, "maxmemory", "1"))
			Eventually(receiptsOn).WithArguments(owner).Should(BeEmpty())
			Must(owner.ConfigSet(ctx, "maxmemory", "0"))
		})
		Expect(c.Incr(once, "n").Err()).To(And(MatchError(redis.ErrOutcomeUnknown), MatchError(ContainSubstring("evicts"))))
		Expect(owner.Get(ctx, "n").Int()).To(Equal(3))

		By("and on a successor, which is as full and has counted no eviction")
		Must(owner.ConfigResetStat(ctx))
		Must(owner.Set(ctx, "ballast", make([]byte, 20<<20), 0))
		Must(owner.ConfigSet(ctx, "maxmemory", "40mb"))
		faulty.holdRequest(receiptText)
		Expect(c.Incr(once, "n").Err()).To(MatchError(redis.ErrOutcomeUnknown))
	})

	Context("with an ACL", func() {
		var owner *redis.Client
		limited := func(rules ...any) *redis.Client {
			s := redistest.Start(GinkgoT())
			owner = direct(s)
			Must(owner.Do(ctx, append([]any{"acl", "setuser", "app", "on", ">secret", "~app:*", "+@all"}, rules...)...))
			return connect(redis.Options{Addr: s.Addr(), Username: "app", Password: "secret"})
		}

		DescribeTable("needs only the user's own keys for", func(count counting) {
			c := limited("-@dangerous")
			for _, key := range []string{"app:n", "app:{tag}", "app:{"} {
				faulty.loseReply(receiptText)
				Expect(count(once, c, key)).To(BeEquivalentTo(1))
			}
		}, countings)

		DescribeTable("makes no write whose receipt is forbidden by", func(rules ...any) {
			c := limited(rules...)
			Expect(c.Incr(once, "app:n").Err()).To(Satisfy(redis.IsPermissionError))
			Expect(owner.DBSize(ctx).Result()).To(BeZero())
			Expect(c.Incr(redis.PreferOnce(ctx), "app:n").Result()).To(BeEquivalentTo(1))
		}, Entry("its command", "-set"), Entry("its key", "resetkeys", "~app:n"), Entry("a ban on scripts", "-@scripting"))

		DescribeTable("lets PreferOnce go without a receipt that is forbidden, in", func(count counting) {
			Expect(count(redis.PreferOnce(ctx), limited("-set"), "app:n")).To(BeEquivalentTo(1))
		}, countings)

		It("keeps PreferOnce in order with a write that has no receipt", func() {
			p := limited("-@scripting").Pipeline()
			p.Incr(redis.PreferOnce(ctx), "app:n")
			sum := p.IncrBy(ctx, "app:n", 10)
			Expect(ExecErr(p.Exec(ctx))).To(Succeed())
			Expect(sum.Val()).To(BeEquivalentTo(11))

			p.Incr(redis.PreferOnce(ctx), "app:n")
			both := p.MGet(ctx, "app:n", "app:other")
			p.Incr(ctx, "app:other")
			Expect(ExecErr(p.Exec(ctx))).To(Succeed())
			Expect(both.Val()).To(Equal([]any{"12", nil}))

			p.Incr(ctx, "app:n")
			p.FlushDB(ctx)
			Expect(ExecErr(p.Exec(redis.PreferOnce(ctx)))).To(Succeed())
			Expect(owner.DBSize(ctx).Result()).To(BeZero())
		})

		It("refuses a command in the server's words, and does not keep that", func() {
			c := limited("-incr")
			keyed := redis.OnceWithKey(ctx, "id", time.Hour)
			Expect(c.Incr(keyed, "app:n").Err()).To(Equal(c.Incr(ctx, "app:n").Err()))
			Must(owner.Do(ctx, "acl", "setuser", "app", "+incr"))
			Expect(c.Incr(keyed, "app:n").Result()).To(BeEquivalentTo(1))
		})

		It("discards a transaction with a forbidden command", func() {
			_, err := countIn(once, limited("-decrby").TxPipeline(), "app:n")
			if !server.AtLeast("7") { // where a script cannot ask what its user may do
				Expect(err).To(Satisfy(redis.IsPermissionError))
				return
			}
			Expect(err).To(Satisfy(redis.IsExecAbortError))
			Expect(owner.Exists(ctx, "app:n").Result()).To(BeZero())
		})

		It("goes on when the user loses the right to an earlier write's receipt", func() {
			c := limited("~old:*")
			Must(c.Incr(once, "old:{a}"))
			Must(owner.Do(ctx, "acl", "setuser", "app", "resetkeys", "~app:*"))
			Expect(c.Incr(once, "app:{a}").Result()).To(BeEquivalentTo(1))
		})
	})
})
