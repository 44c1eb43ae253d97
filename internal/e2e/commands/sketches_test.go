package commands_test

import (
	"context"
	"math"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// copyFilter copies the filter "b" to "copy".
func copyFilter(dump func(context.Context, string, int64) *redis.ScanDumpCmd, load func(context.Context, string, int64, any) *redis.StatusCmd) {
	for chunk := Must(dump(ctx, "b", 0)).Val(); chunk.Iter != 0; chunk = Must(dump(ctx, "b", chunk.Iter)).Val() {
		Must(load(ctx, "copy", chunk.Iter, chunk.Data))
	}
}

var _ = describe("Sketches", func() {
	onModule("cf.add", func() {
		It("adds to, counts in and deletes from a cuckoo filter", func() {
			Expect(rdb.CFAdd(ctx, "b", "a").Result()).To(BeTrue())
			Expect(rdb.CFAddNX(ctx, "b", "a").Result()).To(BeFalse())
			Expect(rdb.CFInsert(ctx, "b", nil, "a", "b").Result()).To(Equal([]bool{true, true}))
			Expect(rdb.CFInsertNX(ctx, "b", &redis.CFInsertOptions{NoCreate: true}, "b", "c").Result()).To(Equal([]int64{0, 1}))
			Expect(rdb.CFCount(ctx, "b", "a").Result()).To(Equal(int64(2)))
			Expect(rdb.CFDel(ctx, "b", "b").Result()).To(BeTrue())
			Expect(rdb.CFExists(ctx, "b", "b").Result()).To(BeFalse())
			Expect(rdb.CFCompact(ctx, "b").Result()).To(Equal("OK"))
			copyFilter(rdb.CFScanDump, rdb.CFLoadChunk)
			Expect(rdb.CFMExists(ctx, "copy", "a", "b", "c").Result()).To(Equal([]bool{true, false, true}))
		})

		It("creates a cuckoo filter with options", func() {
			Must(rdb.CFReserve(ctx, "plain", 64))
			Must(rdb.CFReserveBucketSize(ctx, "bucket", 64, 8))
			Must(rdb.CFReserveExpansion(ctx, "grows", 64, 4))
			Must(rdb.CFReserveMaxIterations(ctx, "moves", 64, 7))
			Must(rdb.CFReserveWithArgs(ctx, "all", &redis.CFReserveOptions{Capacity: 64, BucketSize: 4, MaxIterations: 9, Expansion: 2}))
			Expect(rdb.CFInfo(ctx, "plain").Result()).To(HaveField("NumBuckets", int64(32)))
			Expect(rdb.CFInfo(ctx, "bucket").Result()).To(HaveField("BucketSize", int64(8)))
			Expect(rdb.CFInfo(ctx, "grows").Result()).To(HaveField("ExpansionRate", int64(4)))
			Expect(rdb.CFInfo(ctx, "moves").Result()).To(HaveField("MaxIteration", int64(7)))
			Expect(rdb.CFInfo(ctx, "all").Result()).To(And(HaveField("NumBuckets", int64(16)), HaveField("MaxIteration", int64(9))))
		})

		It("counts in and merges count-min sketches", func() {
			Must(rdb.CMSInitByDim(ctx, "a", 2000, 7))
			Must(rdb.CMSInitByProb(ctx, "b", 0.001, 0.01))
			Must(rdb.CMSInitByDim(ctx, "sum", 2000, 7))
			Expect(rdb.CMSIncrBy(ctx, "a", "x", 2, "y", 3).Result()).To(Equal([]int64{2, 3}))
			Expect(rdb.CMSIncrBy(ctx, "b", map[string]int{"x": 5}).Result()).To(Equal([]int64{5}))
			Must(rdb.CMSMerge(ctx, "sum", "a", "b"))
			Expect(rdb.CMSQuery(ctx, "sum", "x", "y").Result()).To(Equal([]int64{7, 3}))
			Must(rdb.CMSMergeWithWeight(ctx, "sum", map[string]int64{"a": 2, "b": 3}))
			Expect(rdb.CMSInfo(ctx, "sum").Result()).To(And(HaveField("Width", int64(2000)), HaveField("Count", int64(25))))

			counts, err := rdb.CMSIncrBy(ctx, "a", "x", uint32(math.MaxUint32), "y", 1).Result()
			Expect(err).To(MatchError("CMS: INCRBY overflow"))
			Expect(counts).To(Equal([]int64{0, 4}))
		})

		It("keeps a top-k list", func() {
			Must(rdb.TopKReserve(ctx, "plain", 3))
			Expect(rdb.TopKInfo(ctx, "plain").Result()).To(Equal(redis.TopKInfo{K: 3, Width: 8, Depth: 7, Decay: 0.9}))
			Must(rdb.TopKReserveWithOptions(ctx, "t", 2, 1000, 5, 0.9))
			Expect(rdb.TopKAdd(ctx, "t", "a", "b", "a").Result()).To(Equal([]string{"", "", ""}))
			Expect(rdb.TopKIncrBy(ctx, "t", "c", 10, "a", 1).Result()).To(Equal([]string{"b", ""}))
			Expect(rdb.TopKIncrBy(ctx, "t", "c", -1, "a", 1).Err()).To(MatchError(ContainSubstring("from 0 to 100000")))
			Expect(rdb.TopKList(ctx, "t").Result()).To(Equal([]string{"c", "a"}))
			Expect(rdb.TopKListWithCount(ctx, "t").Result()).To(Equal(map[string]int64{"c": 10, "a": 3}))
			Expect(rdb.TopKQuery(ctx, "t", "a", "b").Result()).To(Equal([]bool{true, false}))
			Expect(rdb.TopKCount(ctx, "t", "c").Result()).To(Equal([]int64{10}))
		})

		It("estimates with a t-digest", func() {
			Must(rdb.TDigestCreate(ctx, "a"))
			Must(rdb.TDigestCreateWithCompression(ctx, "b", 200))
			Must(rdb.TDigestAdd(ctx, "a", 1, 2, 3))
			Must(rdb.TDigestAdd(ctx, "b", 4.5))
			Must(rdb.TDigestMerge(ctx, "t", &redis.TDigestMergeOptions{Compression: 50, Override: true}, "a", "b"))
			Expect(rdb.TDigestInfo(ctx, "t").Result()).To(And(HaveField("Compression", int64(50)), HaveField("Observations", int64(4))))
			Expect(rdb.TDigestMin(ctx, "t").Result()).To(Equal(1.0))
			Expect(rdb.TDigestMax(ctx, "t").Result()).To(Equal(4.5))
			Expect(rdb.TDigestQuantile(ctx, "t", 0, 1).Result()).To(Equal([]float64{1, 4.5}))
			Expect(rdb.TDigestCDF(ctx, "t", 2.5).Result()).To(Equal([]float64{0.5}))
			Expect(rdb.TDigestRank(ctx, "t", 0, 4).Result()).To(Equal([]int64{-1, 3}))
			Expect(rdb.TDigestRevRank(ctx, "t", 4).Result()).To(Equal([]int64{1}))
			Expect(rdb.TDigestByRank(ctx, "t", 0, 9).Result()).To(Equal([]float64{1, math.Inf(1)}))
			Expect(rdb.TDigestByRevRank(ctx, "t", 0).Result()).To(Equal([]float64{4.5}))
			Expect(rdb.TDigestTrimmedMean(ctx, "t", 0, 1).Result()).To(Equal(2.625))
			Must(rdb.TDigestReset(ctx, "t"))
			Expect(rdb.TDigestMin(ctx, "t").Result()).To(Satisfy(math.IsNaN))
		})
	})
})
