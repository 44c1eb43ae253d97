package commands_test

import (
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = describe("arrays", func() {
	BeforeEach(func() {
		needsCommand("arset")
		Expect(rdb.ARSet(ctx, "a", 1, "ant", "Bee").Result()).To(Equal(int64(2)))
		Expect(rdb.ARMSet(ctx, "a", redis.AREntry{Index: 1, Value: "ant"}, redis.AREntry{Index: 5, Value: "cat"}).Result()).To(Equal(int64(1)))
	})

	It("reads slots, empty ones too", func() {
		Expect(rdb.ARGet(ctx, "a", 2).Result()).To(Equal("Bee"))
		Expect(rdb.ARGet(ctx, "a", 3).Err()).To(Equal(redis.Nil))
		Expect(rdb.ARMGet(ctx, "a", 5, 0).Result()).To(Equal([]any{"cat", nil}))
		Expect(rdb.ARGetRange(ctx, "a", 0, 2).Result()).To(Equal([]any{nil, "ant", "Bee"}))
		Expect(rdb.ARCount(ctx, "a").Result()).To(Equal(uint64(3)))
		Expect(rdb.ARLen(ctx, "a").Result()).To(Equal(uint64(6)))
	})

	It("scans the slots in use", func() {
		Expect(rdb.ARScan(ctx, "a", 2, 9, nil).Result()).To(Equal([]redis.AREntry{{Index: 2, Value: "Bee"}, {Index: 5, Value: "cat"}}))
		Expect(rdb.ARScan(ctx, "a", 0, 9, &redis.ARScanArgs{Limit: 1}).Result()).To(Equal([]redis.AREntry{{Index: 1, Value: "ant"}}))
		Expect(rdb.ARScan(ctx, "none", 0, 9, nil).Result()).To(Equal([]redis.AREntry{}))
	})

	It("keeps indexes beyond an int64", func() {
		const last uint64 = math.MaxUint64 - 1
		Must(rdb.ARSet(ctx, "a", last, "z"))
		Expect(rdb.ARLen(ctx, "a").Result()).To(Equal(last + 1))
		Expect(rdb.ARScan(ctx, "a", 6, last, nil).Result()).To(Equal([]redis.AREntry{{Index: last, Value: "z"}}))
		z := &redis.ARGrepArgs{Predicates: []redis.ARGrepPredicate{{Type: redis.ARGrepExact, Value: "z"}}}
		Expect(rdb.ARGrep(ctx, "a", "-", "+", z).Result()).To(Equal([]uint64{last}))
	})

	It("searches", func() {
		args := &redis.ARGrepArgs{Predicates: []redis.ARGrepPredicate{
			{Type: redis.ARGrepMatch, Value: "a"}, {Type: redis.ARGrepGlob, Value: "[bc]*"},
		}}
		Expect(rdb.ARGrep(ctx, "a", "-", "+", args).Result()).To(Equal([]uint64{1, 5}))
		args.NoCase = true
		args.Limit = 2
		Expect(rdb.ARGrep(ctx, "a", "-", "+", args).Result()).To(Equal([]uint64{1, 2}))
		args.CombineAnd = true
		Expect(rdb.ARGrepWithValues(ctx, "a", "0", "9", args).Result()).To(Equal([]redis.AREntry{{Index: 5, Value: "cat"}}))
		Expect(args.Len()).To(Equal(8))

		args = &redis.ARGrepArgs{Predicates: []redis.ARGrepPredicate{{Type: redis.ARGrepRegex, Value: "e+$"}}}
		Expect(rdb.ARGrep(ctx, "a", "-", "+", args).Result()).To(Equal([]uint64{2}))
		Expect(rdb.ARGrep(ctx, "a", "-", "+", nil).Err()).To(MatchError(ContainSubstring("wrong number of arguments")))
	})

	It("deletes", func() {
		Expect(rdb.ARDel(ctx, "a", 0, 1).Result()).To(Equal(int64(1)))
		Expect(rdb.ARDelRange(ctx, "a", redis.ARRange{End: 2}, redis.ARRange{Start: 4, End: 9}).Result()).To(Equal(uint64(2)))
	})

	It("inserts at a cursor", func() {
		Expect(rdb.ARInsert(ctx, "log", "x", "y").Result()).To(Equal(uint64(1)))
		Expect(rdb.ARSeek(ctx, "log", 7).Result()).To(Equal(int64(1)))
		Expect(rdb.ARNext(ctx, "log").Result()).To(Equal(uint64(7)))

		Expect(rdb.ARRing(ctx, "ring", 3, "p", "q", "r", "s").Result()).To(Equal(uint64(0)))
		Expect(rdb.ARLastItems(ctx, "ring", 2, false).Result()).To(Equal([]any{"r", "s"}))
		Expect(rdb.ARLastItems(ctx, "ring", 2, true).Result()).To(Equal([]any{"s", "r"}))
	})

	It("describes itself", func() {
		Expect(rdb.ARInfo(ctx, "a").Result()).To(And(HaveKeyWithValue("count", int64(3)), Not(HaveKey("dense-slices"))))
		Expect(rdb.ARInfoFull(ctx, "a").Result()).To(HaveKey("dense-slices"))
	})

	It("aggregates a range", func() {
		Must(rdb.ARSet(ctx, "n", 0, "7", "14", "7", "100"))
		Expect(rdb.AROpSum(ctx, "n", 0, 2).Result()).To(Equal("28"))
		Expect(rdb.AROpMin(ctx, "n", 0, 2).Result()).To(Equal("7"))
		Expect(rdb.AROpMax(ctx, "n", 0, 2).Result()).To(Equal("14"))
		Expect(rdb.AROpAnd(ctx, "n", 0, 1).Result()).To(Equal(int64(6)))
		Expect(rdb.AROpOr(ctx, "n", 0, 1).Result()).To(Equal(int64(15)))
		Expect(rdb.AROpXor(ctx, "n", 0, 1).Result()).To(Equal(int64(9)))
		Expect(rdb.AROpMatch(ctx, "n", 0, 9, "7").Result()).To(Equal(int64(2)))
		Expect(rdb.AROpUsed(ctx, "n", 0, 9).Result()).To(Equal(int64(4)))
		Expect(rdb.AROpSum(ctx, "a", 0, 9).Err()).To(Equal(redis.Nil))
	})
})
