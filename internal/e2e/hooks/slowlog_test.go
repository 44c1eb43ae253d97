package hooks_test

import (
	"log/slog"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gstruct"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// logAll makes every call that does not block count as slow.
func logAll(rdb subject) subject {
	rdb.AddHook(redis.NewSlowLogHook(logger, time.Nanosecond))
	return rdb
}

var _ = Describe("the slow log", func() {
	forEachKind(func(connect kind) {
		It("has a command's name, key, server, duration and error", func() {
			rdb := connect(redis.UniversalOptions{})
			Must(rdb.Set(ctx, "text", "v", 0))
			logAll(rdb).LPush(ctx, "text", password)
			Expect(logged("slow command")).To(ConsistOf(gstruct.MatchAllKeys(gstruct.Keys{
				"time": Not(BeEmpty()), "level": Equal("WARN"), "msg": Not(BeEmpty()),
				"command": Equal("lpush"), "key": Equal("text"), "addr": Equal(rdb.homeOf("text")),
				"duration": BeNumerically(">", 0), "waited": BeNumerically(">=", 0), "attempts": Equal(1.0),
				"error": HavePrefix("WRONGTYPE Operation against"),
			})))
		})

		It("has one line for a pipeline or a transaction, and Nil is no error", func() {
			rdb := logAll(connect(redis.UniversalOptions{}))
			for _, pipe := range []redis.Pipeliner{rdb.Pipeline(), rdb.TxPipeline()} {
				pipe.Get(ctx, "{t}missing")
				pipe.Set(ctx, "{t}a", password, 0)
				pipe.Set(ctx, "{t}b", password, 0)
				Expect(ExecErr(pipe.Exec(ctx))).To(Equal(redis.Nil))
			}
			for _, msg := range []string{"slow pipeline", "slow transaction"} {
				Expect(logged(msg)).To(ConsistOf(And(Not(HaveKey("error")), gstruct.MatchKeys(gstruct.IgnoreExtras, gstruct.Keys{
					"command": Equal("get,set"), "count": Equal(3.0), "key": Equal("{t}missing"), "addr": Equal(rdb.homeOf("t")),
				}))))
			}
			Expect(logged("slow command")).To(BeEmpty())
		})
	})

	// blockFor makes each call seem to wait on the server, and none for a connection.
	blockFor := func(rdb subject, threshold, wait time.Duration) subject {
		rdb.AddHook(redis.NewSlowLogHook(logger, threshold))
		rdb.AddHook(Around(func([]redis.Cmder, func() error) error {
			Elapse(wait)
			return nil
		}))
		return rdb
	}

	It("leaves out calls under the threshold", func() {
		blockFor(newClient(redis.UniversalOptions{}), time.Hour, 0).Ping(ctx)
		Expect(logs.Contents()).To(BeEmpty())
	})

	It("leaves out the wait of a blocking command, which in a transaction does not wait", func() {
		rdb := blockFor(newClient(redis.UniversalOptions{}), time.Millisecond, 2*time.Millisecond)
		pop := func(p redis.Pipeliner) error { return p.BLPop(ctx, 0, "l").Err() }
		rdb.BLPop(ctx, 0, "l")
		rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{"s", "$"}})
		rdb.Pipelined(ctx, pop)
		Expect(logs.Contents()).To(BeEmpty())
		rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{"s", "0"}, Block: -1})
		rdb.TxPipelined(ctx, pop)
		Expect(logged("slow command")).To(HaveLen(1))
		Expect(logged("slow transaction")).To(HaveLen(1))
	})

	It("has a blocking command that waited for a connection", func() {
		var n network
		n.delay.Store(int64(20 * time.Millisecond))
		rdb := newClient(redis.UniversalOptions{Dialer: n.dial})
		rdb.AddHook(redis.NewSlowLogHook(logger, 10*time.Millisecond))
		rdb.Do(ctx, "blpop", "missing", 0.01)
		Expect(logged("slow command")).To(ConsistOf(HaveKeyWithValue("waited", BeNumerically(">=", 20*time.Millisecond))))
	})

	It("uses the default logger for nil", func() {
		DeferCleanup(restoreDefaultLoggers())
		slog.SetDefault(logger)
		rdb := newClient(redis.UniversalOptions{})
		rdb.AddHook(redis.NewSlowLogHook(nil, time.Nanosecond))
		rdb.Ping(ctx)
		Expect(logged("slow command")).To(ConsistOf(Not(HaveKey("key"))))
	})

	// The suite fails any spec that logs the password.
	DescribeTable("keeps out a value that the server repeats", func(text string, args ...any) {
		Expect(logAll(newClient(redis.UniversalOptions{})).Do(ctx, args...).Err()).To(HaveOccurred())
		Expect(logged("slow command")).To(ConsistOf(HaveKeyWithValue("error", MatchRegexp(text))))
		Expect(strings.ToLower(string(logs.Contents()))).NotTo(ContainSubstring(password))
	},
		Entry(nil, "^ERR unknown command", "auht", password),
		Entry(nil, "^ERR unknown command", "auth "+password),
		Entry(nil, "^ERR unknown command", " auth\t"+password),
		Entry(nil, "^ERR ", "config", "set requirepass "+password),
		Entry(nil, "^ERR ", "config", "set", password, "x"),
		Entry(nil, "^ERR ", "acl", "setuser", "ada", password),
		Entry(nil, "^ERR ", "client", password+strings.Repeat("x", 500)),
		Entry(nil, `^NO \(redacted\)$`, "eval", "return redis.error_reply('NO ' .. ARGV[1])", 0, password+"\nmore"),
		Entry(nil, `^\(redacted\)$`, "eval", "return redis.error_reply(ARGV[1]:upper() .. ' no')", 0, password),
	)

	It("keeps a line short, and names each server of a pipeline", func() {
		rdb := logAll(newRing(redis.UniversalOptions{}))
		rdb.Pipelined(ctx, func(p redis.Pipeliner) error {
			p.Get(ctx, strings.Repeat("k", 1<<16))
			for i := range 100 {
				p.Do(ctx, "odd"+Key(i), Key(i))
			}
			return nil
		})
		Expect(len(logs.Contents())).To(BeNumerically("<", 1024))
		Expect(logged("slow pipeline")).To(ConsistOf(HaveKeyWithValue("addr", And(ContainSubstring(server.Addr()), ContainSubstring(second.Addr())))))
	})
})
