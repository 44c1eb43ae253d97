package modules_test

import (
	"context"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("Builders", func() {
	var c *redis.Client
	var sent string
	BeforeEach(func() {
		sent = ""
		c = Connect(redis.Options{Dialer: NoDial})
		c.AddHook(Hook{Process: func(_ context.Context, cmd redis.Cmder, _ redis.ProcessHook) error {
			sent = strings.TrimSpace(fmt.Sprintln(cmd.Args()...))
			return nil
		}})
	})
	// request returns what the call with this outcome has sent.
	request := func(_ any, err error) (string, error) { return sent, err }

	It("search", func() {
		Expect(request(c.NewSearchBuilder(ctx, "i", "q").CountOnly().Run())).To(Equal("FT.SEARCH i q LIMIT 0 0 DIALECT 2"))
		Expect(request(c.NewSearchBuilder(ctx, "i", "q").
			NoContent().Verbatim().NoStopWords().WithScores().WithPayloads().WithSortKeys().
			Filter("f", 1, 2).GeoFilter("l", 1, 2, 3, "km").InKeys("a").InKeys("b").InFields("t").ReturnFields("a", "b").ReturnAs("c", "d").
			Slop(1).Timeout(2).InOrder().Language("l").Expander("e").Scorer("s").ExplainScore().Payload("p").
			SortBy("s", false).WithSortByCount().Limit(1, 2).Param("b", 1).ParamsMap(map[string]any{"a": 2}).Dialect(3).Run())).
			To(Equal("FT.SEARCH i q NOCONTENT VERBATIM NOSTOPWORDS WITHSCORES WITHPAYLOADS WITHSORTKEYS " +
				"FILTER f 1 2 GEOFILTER l 1 2 3 km INKEYS 2 a b INFIELDS 1 t RETURN 5 a b c AS d " +
				"SLOP 1 TIMEOUT 2 INORDER LANGUAGE l EXPANDER e SCORER s EXPLAINSCORE PAYLOAD p " +
				"SORTBY s DESC WITHCOUNT LIMIT 1 2 PARAMS 4 a 2 b 1 DIALECT 3"))
	})

	It("aggregate, in the order of the steps", func() {
		Expect(request(c.NewAggregateBuilder(ctx, "i", "q").Verbatim().Scorer("s").AddScores().LoadAll().Timeout(1).Dialect(3).Run())).
			To(Equal("FT.AGGREGATE i q VERBATIM SCORER s ADDSCORES LOAD * TIMEOUT 1 DIALECT 3"))
		Expect(request(c.NewAggregateBuilder(ctx, "i", "q").
			Load("a").Load("b", "c").Filter("f").Apply("y", "z").GroupBy("@a").Reduce(redis.SearchCount).ReduceAs(redis.SearchSum, "s", "@b").
			SortBy("s", true).SortBy("t", false).SortByMax(3).Limit(1, 2).SortBy("u", true).WithCursor(1, 2).Params(map[string]any{"a": 1}).Run())).
			To(Equal("FT.AGGREGATE i q LOAD 1 a LOAD 3 b AS c FILTER f APPLY y AS z GROUPBY 1 @a REDUCE COUNT 0 REDUCE SUM 1 @b AS s " +
				"SORTBY 4 s ASC t DESC MAX 3 LIMIT 1 2 SORTBY 2 u ASC WITHCURSOR COUNT 1 MAXIDLE 2 PARAMS 2 a 1 DIALECT 2"))
	})

	It("create an index", func() {
		field := &redis.FieldSchema{FieldName: "a", FieldType: redis.SearchFieldTypeTag}
		Expect(request(c.NewCreateIndexBuilder(ctx, "i").OnJSON().Schema(field).Run())).To(Equal("FT.CREATE i ON JSON SCHEMA a TAG"))
		Expect(request(c.NewCreateIndexBuilder(ctx, "i").
			OnHash().Prefix("p").Filter("f").DefaultLanguage("l").LanguageField("lf").Score(0.5).ScoreField("sf").PayloadField("pf").
			NoOffsets().Temporary(9).NoHL().NoFields().NoFreqs().StopWords("w").SkipInitialScan().Schema(field).Run())).
			To(Equal("FT.CREATE i ON HASH PREFIX 1 p FILTER f LANGUAGE l LANGUAGE_FIELD lf SCORE 0.5 SCORE_FIELD sf PAYLOAD_FIELD pf " +
				"NOOFFSETS TEMPORARY 9 NOHL NOFIELDS NOFREQS STOPWORDS 1 w SKIPINITIALSCAN SCHEMA a TAG"))
	})

	It("make the small calls", func() {
		Expect(request(c.NewDropIndexBuilder(ctx, "i").DeleteDocs().Run())).To(Equal("FT.DROPINDEX i DD"))
		Expect(request(c.NewSearchInfoBuilder(ctx, "i").Run())).To(Equal("FT.INFO i"))
		Expect(request(c.NewTagValsBuilder(ctx, "i", "f").Run())).To(Equal("FT.TAGVALS i f"))
		Expect(request(c.NewExplainBuilder(ctx, "i", "q").Dialect("3").Run())).To(Equal("FT.EXPLAIN i q DIALECT 3"))
		Expect(request(c.NewSpellCheckBuilder(ctx, "i", "q").Distance(2).Terms(true, "d").Dialect(1).Run())).
			To(Equal("FT.SPELLCHECK i q DISTANCE 2 TERMS INCLUDE d DIALECT 1"))
		Expect(request(c.NewSynUpdateBuilder(ctx, "i", 1).Terms("a", "b").SkipInitialScan().Run())).To(Equal("FT.SYNUPDATE i 1 SKIPINITIALSCAN a b"))
		Expect(request(c.NewAliasBuilder(ctx, "a").Add("i").Run())).To(Equal("FT.ALIASADD a i"))
		Expect(request(c.NewAliasBuilder(ctx, "a").Update("i").Run())).To(Equal("FT.ALIASUPDATE a i"))
		Expect(request(c.NewAliasBuilder(ctx, "a").Del().Run())).To(Equal("FT.ALIASDEL a"))
		Expect(request(c.NewDictBuilder(ctx, "d").Add("a").Run())).To(Equal("FT.DICTADD d a"))
		Expect(request(c.NewDictBuilder(ctx, "d").Del("a").Run())).To(Equal("FT.DICTDEL d a"))
		Expect(request(c.NewDictBuilder(ctx, "d").Dump().Run())).To(Equal("FT.DICTDUMP d"))
		Expect(request(c.NewCursorBuilder(ctx, "i", 5).Read().Count(2).Run())).To(Equal("FT.CURSOR READ i 5 COUNT 2"))
		Expect(request(c.NewCursorBuilder(ctx, "i", 5).Del().Run())).To(Equal("FT.CURSOR DEL i 5"))
		Expect(request(c.NewCursorBuilder(ctx, "i", 5).Action(" Read").Run())).To(Equal("FT.CURSOR READ i 5"))
	})

	It("name a mistake, and send nothing", func() {
		Expect(c.NewAliasBuilder(ctx, "a").Run()).Error().To(MatchError(ContainSubstring("must be add, update or del")))
		Expect(c.NewDictBuilder(ctx, "d").Action("drop").Run()).Error().To(MatchError(ContainSubstring(`"drop"`)))
		Expect(c.NewCursorBuilder(ctx, "i", 5).Run()).Error().To(MatchError(ContainSubstring("must be read or del")))
		Expect(c.NewAggregateBuilder(ctx, "i", "q").GroupBy("a").Apply("x").Reduce(redis.SearchCount).Run()).Error().To(MatchError(ContainSubstring("must follow a GroupBy")))
		Expect(c.NewAggregateBuilder(ctx, "i", "q").SortByMax(1).Run()).Error().To(MatchError(ContainSubstring("must follow a SortBy")))
		Expect(c.NewAggregateBuilder(ctx, "i", "q").GroupBy("a").Collect(redis.FTAggregateCollect{}).Run()).Error().To(MatchError(ContainSubstring("FieldsAll")))
		Expect(sent).To(BeEmpty())
	})

	It("of bare arguments leave out the command and the index", func() {
		Expect(redis.FTSearchQuery("q", &redis.FTSearchOptions{Limit: 3})).To(Equal(redis.SearchQuery{"q", "LIMIT", 0, 3, "DIALECT", 2}))
		Expect(redis.FTAggregateQuery("q", nil)).To(Equal(redis.AggregateQuery{"q"}))
		Expect(redis.FTAggregateQuery("q", &redis.FTAggregateOptions{Steps: []redis.FTAggregateStep{{}}})).Error().To(MatchError(ContainSubstring("exactly one")))
	})
})
