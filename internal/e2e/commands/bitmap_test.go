package commands_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = describe("bitmaps", func() {
	BeforeEach(func() { Must(rdb.Set(ctx, "k", "\x00\xf0\x01", 0)) })

	It("gets and sets bits", func() {
		Expect(rdb.GetBit(ctx, "k", 8).Result()).To(BeEquivalentTo(1))
		Expect(rdb.SetBit(ctx, "k", 8, 0).Result()).To(BeEquivalentTo(1))
		Expect(rdb.GetBit(ctx, "k", 8).Result()).To(BeZero())
	})

	It("counts and finds bits by byte", func() {
		Expect(rdb.BitCount(ctx, "k", nil).Result()).To(BeEquivalentTo(5))
		Expect(rdb.BitCount(ctx, "k", &redis.BitCount{Start: 0, End: -2}).Result()).To(BeEquivalentTo(4))
		Expect(rdb.BitPos(ctx, "k", 1).Result()).To(BeEquivalentTo(8))
		Expect(rdb.BitPos(ctx, "k", 1, 2).Result()).To(BeEquivalentTo(23))
		Expect(rdb.BitPos(ctx, "k", 1, 0, 0).Result()).To(BeEquivalentTo(-1))
	})

	It("counts and finds bits in either unit, however it is typed", func() {
		needsVersion("7.0")
		Expect(rdb.BitCount(ctx, "k", &redis.BitCount{End: 9, Unit: redis.BitCountIndexBit}).Result()).To(BeEquivalentTo(2))
		Expect(rdb.BitCount(ctx, "k", &redis.BitCount{End: 9, Unit: " bit "}).Result()).To(BeEquivalentTo(2))
		Expect(rdb.BitCount(ctx, "k", &redis.BitCount{End: 9, Unit: redis.BitCountIndexByte}).Result()).To(BeEquivalentTo(5))
		Expect(rdb.BitPosSpan(ctx, "k", 1, 2, 20, "bit").Result()).To(BeEquivalentTo(8))
		Expect(rdb.BitPosSpan(ctx, "k", 1, 2, 20, " BYTE").Result()).To(BeEquivalentTo(23))
	})

	type bitOp = func(*redis.Client, context.Context, string, ...string) *redis.IntCmd
	DescribeTable("combines bitmaps", func(op bitOp, version string, want int) {
		needsVersion(version)
		Must(rdb.MSet(ctx, "a", []byte{0b11110000}, "b", []byte{0b11001100}, "c", []byte{0b10101010}))
		Expect(op(rdb, ctx, "to", "a", "b", "c").Result()).To(BeEquivalentTo(1))
		Expect(rdb.Get(ctx, "to").Bytes()).To(Equal([]byte{byte(want)}))
	},
		Entry("AND", (*redis.Client).BitOpAnd, "6.2", 0b10000000),
		Entry("OR", (*redis.Client).BitOpOr, "6.2", 0b11111110),
		Entry("XOR", (*redis.Client).BitOpXor, "6.2", 0b10010110),
		Entry("DIFF", (*redis.Client).BitOpDiff, "8.2", 0b00010000),
		Entry("DIFF1", (*redis.Client).BitOpDiff1, "8.2", 0b00001110),
		Entry("ANDOR", (*redis.Client).BitOpAndOr, "8.2", 0b11100000),
		Entry("ONE", (*redis.Client).BitOpOne, "8.2", 0b00010110),
	)

	It("inverts a bitmap", func() {
		Expect(rdb.BitOpNot(ctx, "to", "k").Result()).To(BeEquivalentTo(3))
		Expect(rdb.Get(ctx, "to").Result()).To(Equal("\xff\x0f\xfe"))
	})

	It("reads and writes bit fields", func() {
		Expect(rdb.BitField(ctx, "k", "set", "u8", 0, 7, "incrby", "u8", 0, 2).Result()).To(Equal([]int64{0, 9}))
		Expect(rdb.BitField(ctx, "k", []string{"overflow", "fail", "incrby", "u8", "0", "255", "get", "u8", "0"}).Result()).
			To(Equal([]int64{0, 9}))
		Expect(rdb.BitFieldRO(ctx, "k", "u8", 0, "i8", "#1").Result()).To(Equal([]int64{9, -16}))
		Expect(rdb.BitFieldRO(ctx, "k", []any{"u4", 8}).Result()).To(Equal([]int64{15}))
	})

	It("refuses arguments that make no command", func() {
		Expect(rdb.BitCount(ctx, "k", &redis.BitCount{Unit: "word"}).Err()).To(MatchError(ContainSubstring(`Unit is "word"`)))
		Expect(rdb.BitPos(ctx, "k", 1, 0, 1, 2).Err()).To(MatchError(ContainSubstring("not 3 positions")))
		Expect(rdb.BitFieldRO(ctx, "k", "u8", 0, "i4").Err()).To(MatchError(ContainSubstring("i4 has no offset")))
	})
})
