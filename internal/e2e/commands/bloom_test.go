package commands_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = scriptedOnly("Kvrocks cannot dump a filter", "BFScanDump", "BFLoadChunk")

var _ = describe("Bloom filters", func() {
	onBoth := func(body func()) {
		onKvrocks(body)
		onModule("bf.add", body)
	}
	onBoth(func() {
		It("adds and tests elements", func() {
			Expect(rdb.BFReserve(ctx, "b", 0.0001, 100).Result()).To(Equal("OK"))
			Expect(rdb.BFAdd(ctx, "b", 1).Result()).To(BeTrue())
			Expect(rdb.BFMAdd(ctx, "b", []string{"1", "2"}).Result()).To(Equal([]bool{false, true}))
			Expect(rdb.BFExists(ctx, "b", "2").Result()).To(BeTrue())
			Expect(rdb.BFMExists(ctx, "b", 1, 3).Result()).To(Equal([]bool{true, false}))
			Expect(rdb.BFCard(ctx, "b").Result()).To(Equal(int64(2)))

			Expect(rdb.BFMAdd(ctx, "b", nil).Result()).To(Equal([]bool{true}))
			Expect(rdb.BFExists(ctx, "b", "").Result()).To(BeTrue())
		})

		It("describes a filter, whole and by field", func() {
			Expect(rdb.BFReserveExpansion(ctx, "b", 0.01, 100, 4).Result()).To(Equal("OK"))
			Must(rdb.BFMAdd(ctx, "b", "x", "y"))
			size := Must(rdb.BFInfoSize(ctx, "b")).Val().Size
			Expect(size).To(BeNumerically(">", 0))
			Expect(rdb.BFInfo(ctx, "b").Result()).To(Equal(redis.BFInfo{Capacity: 100, Size: size, Filters: 1, ItemsInserted: 2, ExpansionRate: 4}))
			Expect(rdb.BFInfoCapacity(ctx, "b").Result()).To(Equal(redis.BFInfo{Capacity: 100}))
			Expect(rdb.BFInfoFilters(ctx, "b").Result()).To(Equal(redis.BFInfo{Filters: 1}))
			Expect(rdb.BFInfoItems(ctx, "b").Result()).To(Equal(redis.BFInfo{ItemsInserted: 2}))
			Expect(rdb.BFInfoExpansion(ctx, "b").Result()).To(Equal(redis.BFInfo{ExpansionRate: 4}))
			Expect(rdb.BFInfoArg(ctx, "b", " capacity").Result()).To(Equal(redis.BFInfo{Capacity: 100}))
			Expect(rdb.BFInfoCapacity(ctx, "none").Err()).To(MatchError(ContainSubstring("not found")))
		})

		It("creates a filter with options", func() {
			Expect(rdb.BFReserveWithArgs(ctx, "b", &redis.BFReserveOptions{Capacity: 50, Error: 0.1, Expansion: 3}).Result()).To(Equal("OK"))
			Expect(rdb.BFInfo(ctx, "b").Result()).To(And(HaveField("Capacity", int64(50)), HaveField("ExpansionRate", int64(3))))

			Expect(rdb.BFInsert(ctx, "i", &redis.BFInsertOptions{NoCreate: true}, "x").Err()).To(MatchError(ContainSubstring("not found")))
			Expect(rdb.BFInsert(ctx, "i", &redis.BFInsertOptions{Capacity: 60, Error: 0.1, Expansion: 5}, "x", "x").Result()).To(Equal([]bool{true, false}))
			Expect(rdb.BFInfo(ctx, "i").Result()).To(And(HaveField("Capacity", int64(60)), HaveField("ExpansionRate", int64(5))))
		})

		It("reports a full filter that does not scale", func() {
			Expect(rdb.BFReserveNonScaling(ctx, "b", 0.0001, 1).Result()).To(Equal("OK"))
			Expect(rdb.BFInfoExpansion(ctx, "b").Result()).To(BeZero())
			Expect(rdb.BFMAdd(ctx, "b", "x", "y", "z").Err()).To(MatchError(ContainSubstring("full")))
			Expect(rdb.BFCard(ctx, "b").Result()).To(Equal(int64(1)))
		})
	})

	onModule("bf.add", func() {
		It("keeps the results so far when a filter fills", func() {
			Must(rdb.BFReserveNonScaling(ctx, "b", 0.0001, 2))
			added, err := rdb.BFMAdd(ctx, "b", "a", "b", "c", "d").Result()
			Expect(err).To(MatchError("ERR non scaling filter is full"))
			Expect(added).To(Equal([]bool{true, true, false}))
			Expect(rdb.BFInsert(ctx, "b", nil, "a", "y").Val()).To(Equal([]bool{false, false}))
		})

		It("copies a filter", func() {
			Must(rdb.BFAdd(ctx, "b", "a"))
			copyFilter(rdb.BFScanDump, rdb.BFLoadChunk)
			Expect(rdb.BFMExists(ctx, "copy", "a", "z").Result()).To(Equal([]bool{true, false}))
		})
	})

	Context("with the replies of Redis", func() {
		It("reads booleans", func() {
			client, _ := answering("bf.mexists", "*2|:1|:0|", "*2|#t|#f|")
			Expect(client.BFMExists(ctx, "b", "x", "y").Result()).To(Equal([]bool{true, false}))
		})

		It("describes a filter", func() {
			const fields = "+Capacity|:100|+Size|:240|+Number of filters|:1|+Number of items inserted|:2|+Expansion rate|"
			client, _ := answering("bf.info", "*10|"+fields+"$-1|", "%5|"+fields+"_|")
			Expect(client.BFInfo(ctx, "b").Result()).To(Equal(redis.BFInfo{Capacity: 100, Size: 240, Filters: 1, ItemsInserted: 2}))

			client, _ = answering("bf.info", "*1|:2|", "%1|+Number of items inserted|:2|")
			Expect(client.BFInfoItems(ctx, "b").Result()).To(Equal(redis.BFInfo{ItemsInserted: 2}))
		})

		It("dumps and loads chunks", func() {
			client, _ := answering("bf.scandump", "*2|:9|$3|\x00\r\n|", "*2|:9|$3|\x00\r\n|")
			Expect(client.BFScanDump(ctx, "b", 1).Result()).To(Equal(redis.ScanDump{Iter: 9, Data: "\x00\r\n"}))

			client, fake := answering("bf.loadchunk", "+OK|", "+OK|")
			Expect(client.BFLoadChunk(ctx, "b", 9, "\x00\r\n").Result()).To(Equal("OK"))
			Expect(fake.Commands()).To(ContainElement([]string{"bf.loadchunk", "b", "9", "\x00\r\n"}))
		})
	})
})
