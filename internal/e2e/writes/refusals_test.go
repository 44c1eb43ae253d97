package writes_test

import (
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("Once", func() {
	DescribeTable("refuses before anything is sent", func(why string, call func(c *redis.Client) error) {
		c := Ready(connect(redis.Options{}))
		before := faulty.requests.Load()
		err := call(c)
		Expect(err).To(MatchError(ContainSubstring(why)))
		Expect(redis.ErrorKindOf(err)).To(BeElementOf("misuse", "bad_argument"))
		Expect(faulty.requests.Load()).To(Equal(before))
	},
		Entry("a blocking pop", "BLPOP: it blocks", func(c *redis.Client) error { return c.BLPop(once, time.Second, "k").Err() }),
		Entry("a function", "cannot call a function", func(c *redis.Client) error { return c.FCall(once, "f", []string{"k"}).Err() }),
		Entry("a bare hash", "without the script's source", func(c *redis.Client) error { return c.EvalSha(once, incr.Hash(), []string{"k"}).Err() }),
		Entry("a flush", "would delete the receipts", func(c *redis.Client) error { return c.FlushDB(once).Err() }),
		Entry("a command without a key", "has no key", func(c *redis.Client) error { return c.SlowLogReset(once).Err() }),
		Entry("an unknown command", "does not know the command", func(c *redis.Client) error { return c.Do(once, "my.incr", "k").Err() }),
		Entry("too many arguments", "at most 7900", func(c *redis.Client) error { return c.RPush(once, "k", make([]string, 7899)).Err() }),
		Entry("a script with too few keys", "number of keys", func(c *redis.Client) error { return c.Do(once, "eval", "return 1", 2, "k").Err() }),
		Entry("all of a pipeline with a blocking pop", "it blocks", func(c *redis.Client) error {
			return ExecErr(c.Pipelined(once, func(p redis.Pipeliner) error {
				return errors.Join(p.Incr(ctx, "n").Err(), p.BLPop(ctx, time.Second, "k").Err())
			}))
		}),
		Entry("a pipeline that selects", "state of its own", func(c *redis.Client) error {
			return ExecErr(c.Pipelined(once, func(p redis.Pipeliner) error {
				return errors.Join(p.Select(ctx, 1).Err(), p.Incr(ctx, "n").Err())
			}))
		}),
		Entry("a transaction with two idempotency keys", "different idempotency keys", func(c *redis.Client) error {
			return ExecErr(c.TxPipelined(once, func(p redis.Pipeliner) error {
				return errors.Join(p.Incr(redis.OnceWithKey(ctx, "a", time.Hour), "n").Err(), p.Incr(ctx, "n").Err())
			}))
		}),
		Entry("a pipeline with one command twice", "same Cmder twice", func(c *redis.Client) error {
			twin := redis.NewIntCmd(ctx, "incr", "n")
			return ExecErr(c.Pipelined(once, func(p redis.Pipeliner) error { return p.BatchProcess(ctx, twin, twin) }))
		}),
		Entry("an empty idempotency key", "not empty", func(c *redis.Client) error { return c.Incr(redis.OnceWithKey(ctx, "", time.Hour), "n").Err() }),
		Entry("no time to keep it", "above 0", func(c *redis.Client) error { return c.Incr(redis.OnceWithKey(ctx, "id", 0), "n").Err() }),
		Entry("fewer than no replicas", "not -1", func(c *redis.Client) error { return c.Incr(redis.WithReplicas(ctx, -1, 0), "n").Err() }),
		Entry("a timeout that has passed", "not -1s", func(c *redis.Client) error { return c.Incr(redis.WithReplicas(ctx, 1, -time.Second), "n").Err() }),
	)

	It("refuses a write on a Conn that has selected", func() {
		cn := Closing(connect(redis.Options{}).Conn())
		Must(cn.Select(once, 1))
		Expect(cn.Incr(once, "n").Err()).To(MatchError(ContainSubstring("state of its own")))
		Expect(cn.Incr(redis.PreferOnce(ctx), "n").Result()).To(BeEquivalentTo(1))
	})

	It("passes on as many arguments as it says", func() {
		c := connect(redis.Options{})
		Expect(c.RPush(once, "k", make([]string, 7898)).Result()).To(BeEquivalentTo(7898))
		Expect(ExecErr(c.TxPipelined(once, func(p redis.Pipeliner) error { return p.RPush(ctx, "k", make([]string, 7898)).Err() }))).To(Succeed())
		Expect(c.Eval(once, "return #ARGV", []string{"k"}, make([]string, 50_000)).Int()).To(Equal(50_000))
	})

	It("is undone by an inner AtMostOnce, and PreferOnce sends what it cannot cover", func() {
		c := connect(redis.Options{ReplayWrites: true})
		Must(c.RPush(ctx, "k", "a", "b"))
		Expect(c.BLPop(redis.AtMostOnce(once), time.Second, "k").Result()).To(Equal([]string{"k", "a"}))
		Expect(c.BLPop(redis.PreferOnce(ctx), time.Second, "k").Result()).To(Equal([]string{"k", "b"}))
		faulty.loseReply("incr")
		Expect(c.Incr(redis.AtMostOnce(once), "n").Err()).To(MatchError(redis.ErrOutcomeUnknown))
		Expect(admin.Get(ctx, "n").Int()).To(Equal(1))
	})
})
