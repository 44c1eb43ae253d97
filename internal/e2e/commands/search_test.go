package commands_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// createShop indexes three products, with more fields if they are given.
func createShop(more ...*redis.FieldSchema) {
	schema := append([]*redis.FieldSchema{
		{FieldName: "kind", FieldType: redis.SearchFieldTypeTag},
		{FieldName: "price", FieldType: redis.SearchFieldTypeNumeric},
	}, more...)
	Must(rdb.FTCreate(ctx, "shop", &redis.FTCreateOptions{OnHash: true, Prefix: []any{"p:"}}, schema...))
	Must(rdb.HSet(ctx, "p:1", "title", "red running shoes", "kind", "shoes", "price", 60))
	Must(rdb.HSet(ctx, "p:2", "title", "blue shoes", "kind", "shoes", "price", 120))
	Must(rdb.HSet(ctx, "p:3", "title", "red hat", "kind", "hats", "price", 15))
}

var _ = describe("Search", func() {
	findsAndDescribes := func() {
		It("finds documents, and describes their index", func() {
			createShop()
			found := Must(rdb.FTSearchWithArgs(ctx, "shop", "@price:[$low 200]", &redis.FTSearchOptions{
				Params: map[string]any{"low": 20},
				Return: []redis.FTSearchReturn{{FieldName: "kind"}},
				SortBy: []redis.FTSearchSortBy{{FieldName: "price", Desc: true}},
			})).Val()
			shoes := map[string]string{"kind": "shoes"}
			Expect(found).To(Equal(redis.FTSearchResult{Total: 2, Docs: []redis.Document{{ID: "p:2", Fields: shoes}, {ID: "p:1", Fields: shoes}}, Warnings: []string{}}))
			Expect(rdb.FTSearch(ctx, "shop", "@kind:{hats}").Val().Docs).To(ConsistOf(HaveField("ID", "p:3")))
			Expect(rdb.FTTagVals(ctx, "shop", "kind").Result()).To(ConsistOf("shoes", "hats"))

			info := Must(rdb.FTInfo(ctx, "shop")).Val()
			Expect(info.IndexName).To(Equal("shop"))
			Expect(info.IndexDefinition.Prefixes).To(Equal([]string{"p:"}))
			Expect(info.Attributes).To(ConsistOf(HaveField("Identifier", "kind"), HaveField("Identifier", "price")))
			Expect(rdb.FT_List(ctx).Result()).To(ConsistOf("shop"))
			Must(rdb.FTDropIndex(ctx, "shop"))
			Expect(rdb.FT_List(ctx).Result()).To(BeEmpty())
		})
	}
	onKvrocks(findsAndDescribes)
	onModule("ft.search", findsAndDescribes)

	onModule("ft.search", func() {
		BeforeEach(func() { createShop(&redis.FieldSchema{FieldName: "title", FieldType: redis.SearchFieldTypeText}) })

		It("gives scores, sort keys and the raw reply", func() {
			cmd := Must(rdb.FTSearchWithArgs(ctx, "shop", "hat", &redis.FTSearchOptions{
				NoContent: true, WithScores: true, ExplainScore: true, WithPayloads: true, WithSortKeys: true,
				SortBy: []redis.FTSearchSortBy{{FieldName: "price"}},
			}))
			Expect(cmd.Val().Docs).To(ConsistOf(And(
				HaveField("Score", HaveValue(BeNumerically(">", 0))), HaveField("Payload", BeNil()), HaveField("SortKey", HaveValue(Equal("#15"))))))
			Expect(fmt.Sprint(cmd.RawVal())).To(ContainSubstring("Final"))
		})

		It("aggregates", func() {
			builder := rdb.NewAggregateBuilder(ctx, "shop", "*").GroupBy("@kind").ReduceAs(redis.SearchSum, "sum", "@price").SortBy("@sum", false)
			Expect(builder.Run()).To(Equal(&redis.FTAggregateResult{Total: 2, Warnings: []string{}, Rows: []redis.AggregateRow{
				{Fields: map[string]any{"kind": "shoes", "sum": "180"}}, {Fields: map[string]any{"kind": "hats", "sum": "15"}},
			}}))
			Expect(rdb.FTAggregate(ctx, "shop", "red").Result()).To(HaveKeyWithValue("total_results", int64(2)))
		})

		It("reads and frees a cursor", func() {
			cursor := Must(rdb.FTAggregateWithArgs(ctx, "shop", "*", &redis.FTAggregateOptions{
				Load: []redis.FTAggregateLoad{{Field: "@price"}}, WithCursor: true, WithCursorOptions: &redis.FTAggregateWithCursor{Count: 1},
			})).Val().CursorID
			Expect(rdb.FTCursorRead(ctx, "shop", cursor, 0).Result()).To(And(
				HaveKeyWithValue("cursor", int64(cursor)),
				HaveKeyWithValue("results", ConsistOf(HaveKeyWithValue("extra_attributes", map[any]any{"price": "120"})))))
			Expect(rdb.FTCursorDel(ctx, "shop", cursor).Result()).To(Equal("OK"))
			Expect(rdb.FTInfo(ctx, "shop").Val().CursorStats.IndexTotal).To(BeZero())
		})

		It("shows a warning in RESP3", func() {
			Must(rdb.FTConfigSet(ctx, "MAXPREFIXEXPANSIONS", 1))
			DeferCleanup(func() { Must(rdb.FTConfigSet(ctx, "MAXPREFIXEXPANSIONS", 200)) })
			Expect(rdb.FTConfigGet(ctx, "MAXPREFIXEXPANSIONS").Result()).To(Equal(map[string]any{"MAXPREFIXEXPANSIONS": "1"}))
			Must(rdb.HSet(ctx, "p:4", "title", "redder"))
			Expect(rdb.FTSearch(ctx, "shop", "re*").Val().Warnings).To(HaveLen(protocol - 2))
		})

		It("checks spelling, and keeps synonyms", func() {
			Expect(rdb.FTDictAdd(ctx, "words", "hit", "hut").Result()).To(Equal(int64(2)))
			Expect(rdb.FTDictDel(ctx, "words", "hit").Result()).To(Equal(int64(1)))
			Expect(rdb.FTDictDump(ctx, "words").Result()).To(ConsistOf("hut"))
			Expect(rdb.FTSpellCheck(ctx, "shop", "hot").Result()).To(ConsistOf(HaveField("Suggestions", ConsistOf(HaveField("Suggestion", "hat")))))
			Expect(rdb.NewSpellCheckBuilder(ctx, "shop", "hut").Terms(false, "words").Run()).To(BeEmpty())
			Must(rdb.FTSynUpdate(ctx, "shop", 1, []any{"hat", "cap"}))
			Expect(rdb.FTSynDump(ctx, "shop").Result()).To(ContainElement(redis.FTSynDumpResult{Term: "cap", Synonyms: []string{"1"}}))
		})

		It("explains, alters, aliases and drops an index", func() {
			Expect(rdb.FTExplain(ctx, "shop", "@price:[1 2]").Result()).To(HavePrefix("NUMERIC"))
			Expect(rdb.FTExplainCli(ctx, "shop", "red")).To(Succeed())
			Expect(rdb.FTExplainCli(ctx, "shop", "@price:[")).To(MatchError(ContainSubstring("Syntax error")))
			Must(rdb.FTAlter(ctx, "shop", true, []any{"size", "NUMERIC", "SORTABLE"}))
			Must(rdb.FTAliasAdd(ctx, "shop", "live"))
			Must(rdb.FTAliasUpdate(ctx, "shop", "live"))
			Expect(rdb.FTInfo(ctx, "live").Val().Attributes).To(ContainElement(And(HaveField("Attribute", "size"), HaveField("Sortable", true))))
			Must(rdb.FTAliasDel(ctx, "live"))
			Must(rdb.FTDropIndexWithArgs(ctx, "shop", &redis.FTDropIndexOptions{DeleteDocs: true}))
			Expect(rdb.Exists(ctx, "p:1").Result()).To(BeZero())
		})
	})
})
