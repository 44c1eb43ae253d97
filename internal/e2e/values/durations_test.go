package values_test

import (
	"context"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = DescribeTableSubtree("a duration that has passed", func(passed time.Duration) {
	It("leaves no key", func() {
		Must(rdb.Set(ctx, "source", "v", 0))
		dump := Must(rdb.Dump(ctx, "source")).Val()
		for name, call := range map[string]func() redis.Cmder{
			"Set":            func() redis.Cmder { return rdb.Set(ctx, "k", "v", passed) },
			"SetArgs":        func() redis.Cmder { return rdb.SetArgs(ctx, "k", "v", redis.SetArgs{TTL: passed}) },
			"GetEx":          func() redis.Cmder { return rdb.GetEx(ctx, "k", passed) },
			"Expire":         func() redis.Cmder { return rdb.Expire(ctx, "k", passed) },
			"PExpire":        func() redis.Cmder { return rdb.PExpire(ctx, "k", passed) },
			"RestoreReplace": func() redis.Cmder { return rdb.RestoreReplace(ctx, "k", passed, dump) },
		} {
			Must(rdb.Set(ctx, "k", "old", 0))
			Must(call())
			Expect(rdb.Exists(ctx, "k").Result()).To(BeZero(), name)
		}
		Must(rdb.Restore(ctx, "k", passed, dump))
		Expect(rdb.SetNX(ctx, "k", "v", passed).Val()).To(BeFalse())
		Expect(rdb.Exists(ctx, "k").Result()).To(BeZero())
	})

	It("leaves no field", func() {
		if !server.AtLeast("7.4") {
			Skip("field expiry needs Redis 7.4")
		}
		Must(rdb.HSet(ctx, "h", "a", 1, "b", 2))
		Must(rdb.HExpire(ctx, "h", passed, "a"))
		Must(rdb.HPExpire(ctx, "h", passed, "b"))
		Expect(rdb.Exists(ctx, "h").Result()).To(BeZero())
	})

	It("ends a wait at once", func(ctx context.Context) {
		calls := []redis.Cmder{
			rdb.BLPop(ctx, passed, "k"), rdb.BRPop(ctx, passed, "k"), rdb.BRPopLPush(ctx, "k", "j", passed),
			rdb.BLMove(ctx, "k", "j", "left", "left", passed), rdb.BZPopMin(ctx, passed, "k"), rdb.BZPopMax(ctx, passed, "k"),
			rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{"k", "0"}, Block: passed}),
		}
		if server.AtLeast("7") {
			calls = append(calls, rdb.BLMPop(ctx, passed, "left", 1, "k"), rdb.BZMPop(ctx, passed, "min", 1, "k"))
		}
		for _, cmd := range calls {
			Expect(cmd.Err()).To(Equal(redis.Nil), cmd.Name())
		}
		Expect(rdb.Wait(ctx, 1, passed).Result()).To(BeZero())
		Expect(rdb.Subscribe(ctx).ReceiveTimeout(ctx, passed)).Error().To(MatchError(os.ErrDeadlineExceeded))
		Expect(rdb.WithTimeout(passed).Set(ctx, "k", "v", 0).Err()).To(MatchError(os.ErrDeadlineExceeded))
		Expect(rdb.Exists(ctx, "k").Result()).To(BeZero())
	}, SpecTimeout(20*time.Second))
}, Entry("by a little", -500*time.Microsecond), Entry("by a lot", -90*time.Second))

var _ = It("keeps the negative durations that mean none", func() {
	for _, none := range []time.Duration{0, -2, -time.Second} {
		Must(rdb.Set(ctx, "k", "v", time.Hour))
		Must(rdb.GetEx(ctx, "k", min(none, redis.KeepTTL)))
		Must(rdb.Set(ctx, "k", "v", redis.KeepTTL))
		Expect(rdb.TTL(ctx, "k").Result()).To(BeNumerically(">", time.Minute))
		Must(rdb.Set(ctx, "k", "v", none))
		Expect(rdb.TTL(ctx, "k").Result()).To(BeEquivalentTo(-1))
	}
})

var _ = It("deletes no field for -1 s", func() {
	Must(rdb.HSet(ctx, "h", "a", 1))
	Expect(rdb.HExpire(ctx, "h", -time.Second, "a").Err()).To(HaveOccurred())
	Expect(rdb.HGet(ctx, "h", "a").Result()).To(Equal("1"))
})

var _ = It("leaves a command that is reused, and fails, no value", func() {
	Must(rdb.Set(ctx, "k", "v", 0))
	Must(rdb.RPush(ctx, "list", "a"))
	get, scan := Must(rdb.Get(ctx, "k")), Must(rdb.Scan(ctx, 0, "", 1000))
	inPipeline := Must(rdb.LRange(ctx, "list", 0, -1))
	ended, cancel := context.WithCancel(ctx)
	cancel()
	Expect(rdb.Process(ended, get)).To(MatchError(context.Canceled))
	Expect(rdb.Process(ended, scan)).To(MatchError(context.Canceled))
	pipe := rdb.TxPipeline()
	Expect(pipe.BatchProcess(ctx, inPipeline, redis.NewCmd(ctx, "nosuch"))).To(Succeed())
	_, err := pipe.Exec(ctx)
	Expect(err).To(Satisfy(redis.IsExecAbortError))
	page, _ := scan.Val()
	Expect([]any{get.Val(), page, inPipeline.Val()}).To(HaveEach(BeZero()))
})
