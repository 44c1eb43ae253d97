package commands_test

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = describe("vector sets", func() {
	vector := func(v ...float64) redis.Vector { return &redis.VectorValues{Val: v} }
	east, attribs := &redis.VectorRef{Name: "east"}, `{"year":1990}`

	BeforeEach(func() {
		needsVersion("8.4")
		needsCommand("vadd")
		Must(rdb.VAddWithArgs(ctx, "v", "east", vector(1, 0), &redis.VAddArgs{NoQuant: true, SetAttr: attribs}))
		Must(rdb.VAddWithArgs(ctx, "v", "north", vector(0, 1), &redis.VAddArgs{NoQuant: true}))
	})

	It("adds and removes elements", func() {
		Expect(rdb.VAdd(ctx, "w", "e", &redis.VectorFP32{Val: []byte{0, 0, 0x80, 0x3f, 0, 0, 0, 0}}).Result()).To(BeTrue())
		Expect(rdb.VAdd(ctx, "w", "e", vector(1, 0)).Result()).To(BeFalse())
		Expect(rdb.VCard(ctx, "w").Result()).To(Equal(int64(1)))
		Expect(rdb.VIsMember(ctx, "w", "e").Result()).To(BeTrue())
		Expect(rdb.VRem(ctx, "w", "e").Result()).To(BeTrue())
		Expect(rdb.VRem(ctx, "w", "e").Result()).To(BeFalse())
		Expect(rdb.VIsMember(ctx, "w", "e").Result()).To(BeFalse())
	})

	It("creates a set with options", func() {
		options := &redis.VAddArgs{Reduce: 2, Cas: true, Bin: true, EF: 50, M: 8}
		Expect(rdb.VAddWithArgs(ctx, "w", "e", vector(1, 2, 3), options).Result()).To(BeTrue())
		Expect(rdb.VDim(ctx, "w").Result()).To(Equal(int64(2)))
		Expect(rdb.VInfo(ctx, "w").Result()).To(And(HaveKeyWithValue("quant-type", "bin"), HaveKeyWithValue("hnsw-m", int64(8))))
		Expect(rdb.VInfo(ctx, "none").Err()).To(Equal(redis.Nil))
	})

	It("refuses a nil vector and two quantizations", func() {
		Expect(rdb.VAdd(ctx, "w", "e", nil).Err()).To(MatchError(ContainSubstring("the vector is nil")))
		Expect(rdb.VSim(ctx, "v", (*redis.VectorValues)(nil)).Err()).To(MatchError(ContainSubstring("the vector is nil")))
		Expect(rdb.VAddWithArgs(ctx, "w", "e", vector(1), &redis.VAddArgs{Q8: true, Bin: true}).Err()).
			To(MatchError(ContainSubstring("only one of NoQuant, Q8 and Bin")))
		Expect(rdb.VCard(ctx, "w").Result()).To(BeZero())
	})

	It("returns vectors", func() {
		Expect(rdb.VEmb(ctx, "v", "east", false).Result()).To(Equal(map[int][]any{2: {"1", "0"}, 3: {1.0, 0.0}}[protocol]))
		Expect(rdb.VEmb(ctx, "v", "east", true).Result()).To(ContainElements("f32", "\x00\x00\x80\x3f\x00\x00\x00\x00"))
	})

	It("keeps attributes", func() {
		Expect(rdb.VSetAttr(ctx, "v", "north", map[string]int{"year": 7}).Result()).To(BeTrue())
		Expect(rdb.VGetAttr(ctx, "v", "north").Result()).To(Equal(`{"year":7}`))
		Expect(rdb.VClearAttributes(ctx, "v", "north").Result()).To(BeTrue())
		Expect(rdb.VGetAttr(ctx, "v", "north").Err()).To(Equal(redis.Nil))
		Expect(rdb.VSetAttr(ctx, "v", "none", attribs).Result()).To(BeFalse())
	})

	It("lists elements", func() {
		Expect(rdb.VRandMember(ctx, "v").Result()).To(BeElementOf("east", "north"))
		Expect(rdb.VRandMemberCount(ctx, "v", 5).Result()).To(ConsistOf("east", "north"))
		Expect(rdb.VRange(ctx, "v", "(east", "+", -1).Result()).To(Equal([]string{"north"}))
	})

	It("lists neighbours in each of a random number of layers", func() {
		Expect(slices.Concat(Must(rdb.VLinks(ctx, "v", "east")).Val()...)).To(HaveEach("north"))
		Expect(slices.Concat(Must(rdb.VLinksWithScores(ctx, "v", "east")).Val()...)).To(HaveEach(redis.VectorScore{Name: "north", Score: 0.5}))
		Expect(rdb.VLinks(ctx, "v", "none").Err()).To(Equal(redis.Nil))
	})

	It("finds similar elements", func() {
		Expect(rdb.VSim(ctx, "v", vector(0, 3)).Result()).To(Equal([]string{"north", "east"}))
		Expect(rdb.VSimWithScores(ctx, "v", east).Result()).To(Equal([]redis.VectorScore{{Name: "east", Score: 1}, {Name: "north", Score: 0.5}}))
		Expect(rdb.VSimWithArgs(ctx, "v", vector(0, 3), &redis.VSimArgs{Filter: ".year > 1980", FilterEF: 9, EF: 9}).Result()).To(Equal([]string{"east"}))
		Expect(rdb.VSimWithArgs(ctx, "v", east, &redis.VSimArgs{Epsilon: 0.1}).Result()).To(Equal([]string{"east"}))
		Expect(rdb.VSimWithArgsWithScores(ctx, "v", east, &redis.VSimArgs{Count: 1, Truth: true, NoThread: true}).Result()).
			To(Equal([]redis.VectorScore{{Name: "east", Score: 1}}))
	})

	It("finds them with their attributes", func() {
		Expect(rdb.VSimWithArgsWithAttribs(ctx, "v", east, nil).Result()).
			To(Equal([]redis.VectorAttrib{{Name: "east", Attribs: &attribs}, {Name: "north"}}))
		Expect(rdb.VSimWithArgsWithScoresWithAttribs(ctx, "v", east, nil).Result()).
			To(Equal([]redis.VectorScoreAttrib{{Name: "east", Score: 1, Attribs: &attribs}, {Name: "north", Score: 0.5}}))
		Expect(rdb.VSimWithArgsWithScoresWithAttribs(ctx, "none", east, nil).Result()).To(Equal([]redis.VectorScoreAttrib{}))
	})

	It("fails on a reply that is not triples", func() {
		client, _ := scripted(map[string]string{"vsim": "*2\r\n+east\r\n+1\r\n"})
		Expect(client.VSimWithArgsWithScoresWithAttribs(ctx, "v", east, nil).Err()).To(MatchError(ContainSubstring("not triples")))
	})
})
