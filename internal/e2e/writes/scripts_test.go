package writes_test

import (
	"context"

	"github.com/alicebob/miniredis/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// Parts of scripts.
const (
	selectByText     = "redis.call([[SELECT]], 1) "
	selectByArgument = "redis.call(ARGV[1], 1) "
	deleteReceipt    = "for _, selected in ipairs(redis.call('keys', KEYS[1] .. ':*')) do redis.call('del', selected) end "
	countRuns        = "return redis.call('incr', KEYS[1])"
)

var _ = Describe("Once", func() {
	byOnConnect := redis.Options{OnConnect: func(ctx context.Context, cn *redis.Conn) error { return cn.Select(ctx, 2).Err() }}

	DescribeTable("stays in the connection's database after a script that", func(opt redis.Options, source string, countsIn int) {
		c := connect(opt)
		script := redis.NewScript(source + countRuns)
		for i, terms := range []context.Context{once, keyed("alone")} {
			faulty.loseReply(receiptText)
			Expect(script.Run(terms, c, []string{"n"}, "select").Int()).To(Equal(i + 1))
		}
		p := c.TxPipeline()
		runs := script.Run(ctx, p, []string{"n"}, "select")
		p.Set(ctx, "after", "v", 0)
		faulty.loseReply(receiptText)
		Expect(ExecErr(p.Exec(once))).To(Succeed())
		Expect(runs.Int()).To(Equal(3))
		Expect(c.Get(ctx, "after").Result()).To(Equal("v"))
		Expect(Connect(redis.Options{Addr: server.Addr(), DB: countsIn}).Get(ctx, "n").Int()).To(Equal(3))
		Expect(admin.DBSize(ctx).Result()).To(BeZero())
		Expect(receiptsOn(Connect(redis.Options{Addr: server.Addr(), DB: 1}))).To(BeEmpty())
	},
		Entry("selects another", byOnConnect, selectByText, 1),
		Entry("selects another by an argument", byOnConnect, selectByArgument, 1),
		Entry("deletes its receipt", byOnConnect, deleteReceipt, 2),
		Entry("does both", redis.Options{DB: 2}, deleteReceipt+selectByText, 1),
	)

	It("runs a script that deletes its receipt on miniredis, whose databases have no end", func() {
		c := connect(redis.Options{Addr: miniredis.RunT(GinkgoT()).Addr()})
		faulty.loseReply(receiptText)
		Expect(c.Eval(once, deleteReceipt+countRuns, []string{"n"}).Int()).To(Equal(1))
	})

	It("replicates the receipt of a script that has turned replication off", func() {
		master, replicas := startReplicated(1)
		Must(direct(master).Eval(redis.Once(replicated), "redis['set' .. '_repl'](redis.REPL_NONE) return 7", []string{"n"}))
		replica := direct(replicas[0])
		Eventually(receiptsOn).WithArguments(replica).Should(HaveLen(1))
		Expect(replica.Get(ctx, receiptsOn(replica)[0]).Result()).To(Equal("7"))
	})

	It("runs a script of a pipeline that uses Lua's dots", func() {
		if !server.AtLeast("7") {
			Skip("the server does not take them")
		}
		p := connect(redis.Options{}).Pipeline()
		count := p.Eval(ctx, "return select('#', ...)", []string{"n"})
		Expect(ExecErr(p.Exec(once))).To(Succeed())
		Expect(count.Int()).To(BeZero())
	})

	It("reports a script of a pipeline that does not compile", func() {
		p := connect(redis.Options{}).Pipeline()
		bad := p.Eval(ctx, "return (", []string{"n"})
		sum := p.Incr(ctx, "n")
		Expect(ExecErr(p.Exec(once))).To(MatchError(bad.Err()))
		Expect(bad.Err()).To(MatchError(ContainSubstring("Error compiling script")))
		Expect(sum.Result()).To(BeEquivalentTo(1))
	})

	It("does not take a script's own error for a refusal", func() {
		c := connect(redis.Options{})
		for i, text := range []string{"READONLY You can't write against a read only replica.", "NOSCRIPT No matching script. Please use EVAL."} {
			script := redis.NewScript("redis.call('incr', KEYS[1]) return {err = ARGV[1]}")
			Expect(script.Run(once, c, []string{"n"}, text).Err()).To(MatchError(text))
			Expect(admin.Get(ctx, "n").Int()).To(Equal(i + 1))
		}
	})
})
