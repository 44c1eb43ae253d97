package ring_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("a stand-in", func() {
	ctx := context.Background()
	dependsOnValue := MatchError(ContainSubstring("depends on the value there"))
	var (
		p          process
		away, near string // keys of the shard that goes out, and of another
	)
	BeforeEach(func() {
		p = newProcess(redis.RingOptions{})
		away, near = keyOn(p.Ring, servers["c"].Addr()), keyOn(p.Ring, servers["a"].Addr())
		Must(p.RPush(ctx, away, "x", "y"))
		p.set("c", true, 2)
	})
	expectIntact := func() {
		GinkgoHelper()
		p.set("c", false, 3)
		Expect(p.LRange(ctx, away, 0, -1).Result()).To(Equal([]string{"x", "y"}))
	}

	It("refuses the writes that build on a value that it lacks", func() {
		Expect(p.LLen(ctx, away).Result()).To(BeZero())
		for _, cmd := range []redis.Cmder{
			p.LPop(ctx, away), p.RPush(ctx, away, "z"), p.Incr(ctx, away), p.Expire(ctx, away, time.Hour),
			p.SetNX(ctx, away, "v", time.Hour), p.Set(ctx, away, "v", redis.KeepTTL), p.Eval(ctx, "return 1", []string{away}),
		} {
			Expect(cmd.Err()).To(dependsOnValue, cmd.Name())
		}
		Expect(p.Watch(ctx, func(*redis.Tx) error { return nil }, away)).To(dependsOnValue)
		expectIntact()
	})

	It("fails only such a write in a pipeline, and the whole of a transaction", func() {
		pipe := p.Pipeline()
		refused, served := pipe.LPop(ctx, away), pipe.Incr(ctx, near)
		Expect(ExecErr(pipe.Exec(ctx))).To(dependsOnValue)
		Expect(refused.Err()).To(dependsOnValue)
		Expect(served.Result()).To(BeEquivalentTo(1))

		tx := p.TxPipeline()
		tx.Incr(ctx, near)
		tx.Incr(ctx, keyOn(p.Ring, servers["b"].Addr()))
		tx.LPop(ctx, away)
		tx.Del(ctx, away)
		Expect(ExecErr(tx.Exec(ctx))).To(dependsOnValue)
		Expect(p.Get(ctx, near).Result()).To(Equal("1"))
		expectIntact()
	})

	It("makes no record of a write that is not sent", func() {
		Expect(p.Set(ctx, away, make(chan int), 0).Err()).To(HaveOccurred())
		expectIntact()
	})

	It("serves every command once the key has been replaced", func() {
		tx := p.TxPipeline()
		tx.Del(ctx, away)
		tx.HSet(ctx, away, "n", 1)
		Expect(ExecErr(tx.Exec(ctx))).To(Succeed())
		Expect(p.HIncrBy(ctx, away, "n", 1).Result()).To(BeEquivalentTo(2))
		p.set("c", false, 3)
		Expect(p.HGetAll(ctx, away).Result()).To(Equal(map[string]string{"n": "2"}))
	})

	It("keeps the writes of a process that has removed the shard, and lets its ledger go", func() {
		const record = "redwing:ring:written:c"
		Must(p.Set(ctx, "{"+away+"}other", 1, 0))
		standIn, err := p.GetShardClientForKey(away)
		Expect(err).NotTo(HaveOccurred())
		without := newProcess(redis.RingOptions{Addrs: addrsOf("a", "b")})
		Must(without.Set(ctx, away, "new", 0))
		Expect(p.Get(ctx, away).Err()).To(MatchError(ContainSubstring("a value of unknown age")))
		Expect(without.Get(ctx, away).Result()).To(Equal("new"))

		Expect(standIn.TTL(ctx, record).Result()).To(BeEquivalentTo(-1))
		p.SetAddrs(addrsOf("a", "b"))
		Eventually(func() time.Duration { return standIn.TTL(ctx, record).Val() }).Should(BeNumerically("~", 24*time.Hour, time.Minute))
		Eventually(func() []string { return without.Keys(ctx, "redwing:ring:absent").Val() }).Should(HaveLen(1))
	})
})
