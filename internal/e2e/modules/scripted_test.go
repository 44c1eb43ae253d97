package modules_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

// wire returns the bytes of a reply in which "|" ends each line.
func wire(reply string) string { return strings.ReplaceAll(reply, "|", "\r\n") }

// answering returns a client whose commands of this name all get one reply.
func answering(name, reply string) (*redis.Client, *fakeserver.Server) {
	server := fakeserver.Start(GinkgoT(), fakeserver.Replies(map[string]string{name: wire(reply)}))
	return Connect(redis.Options{Addr: server.Addr()}), server
}

func lastSent(server *fakeserver.Server) string {
	commands := server.Commands()
	return strings.Join(commands[len(commands)-1], " ")
}

// The shapes here are from the sources of RediSearch 2.x and 8.x, for what the recordings lack.
var _ = Describe("Replies of Search", func() {
	const timeout = "Timeout limit was reached"

	DescribeTable("show a timeout beside the documents so far", func(reply string) {
		client, _ := answering("ft.search", reply)
		Expect(client.FTSearch(ctx, "i", "q").Result()).To(Equal(redis.FTSearchResult{
			Total: 9, Docs: []redis.Document{{ID: "a", Fields: map[string]string{"f": "v"}}}, Warnings: []string{timeout},
		}))
	},
		Entry("as a warning", "%4|+new|*1|:1|+results|*1|%3|+new|%0|+id|+a|+extra_attributes|%1|+f|+v|+total_results|:9|+warning|*1|+"+timeout+"|"),
		Entry("as an error in RESP3", "%3|+total_results|:9|+results|*1|%2|+id|+a|+extra_attributes|%1|+f|+v|+error|*1|-"+timeout+"|"),
		Entry("as an error in RESP2", "*4|:9|+a|*2|+f|+v|-"+timeout+"|"),
	)

	DescribeTable("show a timeout beside the rows so far", func(reply string) {
		client, _ := answering("ft.aggregate", reply)
		Expect(client.FTAggregateWithArgs(ctx, "i", "q", nil).Result()).To(Equal(&redis.FTAggregateResult{
			Total: 1, Rows: []redis.AggregateRow{{Fields: map[string]any{"f": "v"}}}, Warnings: []string{timeout},
		}))
		Expect(client.FTAggregate(ctx, "i", "q").Result()).To(HaveKeyWithValue("warning", []any{timeout}))
	},
		Entry("in RESP3", "%3|+total_results|:1|+results|*1|%1|+extra_attributes|%1|+f|+v|+warning|*1|+"+timeout+"|"),
		Entry("in RESP2", "*3|:1|*2|+f|+v|-"+timeout+"|"),
		Entry("in RESP2, nested", "*3|:1|*2|+f|+v|*1|-"+timeout+"|"),
	)

	DescribeTable("keep a document that has expired meanwhile apart from the next", func(reply string) {
		client, _ := answering("ft.search", reply)
		Expect(client.FTSearch(ctx, "i", "q").Val().Docs).To(Equal([]redis.Document{
			{ID: "a", Fields: map[string]string{}}, {ID: "b", Fields: map[string]string{"f": "v"}},
		}))
	},
		Entry("in RESP2", "*5|:2|+a|$-1|+b|*2|+f|+v|"),
		Entry("in RESP3", "%1|+results|*2|%2|+id|+a|+extra_attributes|_|%2|+id|+b|+extra_attributes|%1|+f|+v|"),
	)

	DescribeTable("start at the offset, though a cluster's ignore it in RESP3", func(o redis.FTSearchOptions, total int, sent, want string) {
		reply := fmt.Sprintf("%%2|+total_results|:%d|+results|*%d|", total, len(sent))
		for _, id := range sent {
			reply += "%1|+id|+" + string(id) + "|"
		}
		client, _ := answering("ft.search", reply)
		got := ""
		for _, doc := range Must(client.FTSearchWithArgs(ctx, "i", "q", &o)).Val().Docs {
			got += doc.ID
		}
		Expect(got).To(Equal(want))
	},
		Entry("in the middle", redis.FTSearchOptions{LimitOffset: 1, Limit: 2}, 9, "abc", "bc"),
		Entry("on the last page", redis.FTSearchOptions{LimitOffset: 1}, 3, "abc", "bc"),
		Entry("past the end", redis.FTSearchOptions{LimitOffset: 5}, 3, "abc", ""),
		Entry("from a server that heeds it", redis.FTSearchOptions{LimitOffset: 1, Limit: 2}, 3, "bc", "bc"),
		Entry("from one that counts only the page", redis.FTSearchOptions{LimitOffset: 1, Limit: 2, DialectVersion: 4}, 2, "bc", "bc"),
	)

	It("put an error in place of a document's fields on that document", func() {
		client, _ := answering("ft.search", "%1|+results|*1|%2|+id|+a|+extra_attributes|-ERR cannot load|")
		Expect(client.FTSearch(ctx, "i", "q").Val().Docs).To(ConsistOf(HaveField("Error", MatchError("ERR cannot load"))))
	})

	DescribeTable("pass over what is unknown in a field's description", func(field string) {
		client, _ := answering("ft.info", "*4|+attributes|*1|"+field+"+total_indexing_time|+1.75|")
		Expect(client.FTInfo(ctx, "i").Result()).To(Equal(redis.FTInfoResult{
			Attributes: []redis.FTAttribute{{Identifier: "type", Type: "TAG", Sortable: true}}, TotalIndexingTime: 1,
		}))
	},
		Entry("in RESP2", "*12|+identifier|+type|+NEWFLAG|+new|*1|+dim|+SEPARATOR|+m|+type|+TAG|+size|:4|+SORTABLE|"),
		Entry("in RESP3", "%4|+identifier|+type|+new|+dim|+type|+TAG|+flags|*2|+NEWFLAG|+SORTABLE|"),
	)

	DescribeTable("of a hybrid search are the same", func(reply string) {
		client, server := answering("ft.hybrid", reply)
		Expect(client.FTHybridWithArgs(ctx, "i", &redis.FTHybridOptions{
			SearchExpressions: []redis.FTHybridSearchExpression{{Query: "q"}},
			VectorExpressions: []redis.FTHybridVectorExpression{{VectorField: "@v", VectorData: &redis.VectorFP32{Val: []byte("abcd")}, Method: " knn", MethodParams: []any{"K", 1}}},
			GroupBy:           &redis.FTHybridGroupBy{Fields: []string{"@a"}, ReduceFunc: "SUM", ReduceParams: []any{"@b"}},
			Load:              []string{"*"},
			ExplainScore:      true,
		}).Result()).To(Equal(redis.FTHybridResult{
			TotalResults: 1, Results: []map[string]any{{"score": []any{0.5, "why"}, "__key": "a"}}, Warnings: []string{timeout}, ExecutionTime: 1.5,
		}))
		Expect(lastSent(server)).To(Equal("ft.hybrid i SEARCH q VSIM @v $__vector_param_0 KNN 2 K 1 LOAD * " +
			"GROUPBY 1 @a REDUCE SUM 1 @b PARAMS 2 __vector_param_0 abcd EXPLAINSCORE"))
	},
		Entry("in RESP2", "*8|+total_results|:1|+results|*1|*4|+score|*2|+0.5|+why|+__key|+a|+warnings|*1|+"+timeout+"|+execution_time|+1.5|"),
		Entry("in RESP3", "%4|+total_results|:1|+results|*1|%2|+score|*2|,0.5|+why|+__key|+a|+warnings|*1|+"+timeout+"|+execution_time|,1.5|"),
	)

	It("give the cursors of a hybrid search", func() {
		client, _ := answering("ft.hybrid", "%3|+SEARCH|:7|+VSIM|:8|+warnings|*0|")
		Expect(client.FTHybridWithArgs(ctx, "i", &redis.FTHybridOptions{WithCursor: true}).CursorResult()).
			To(Equal(&redis.FTHybridCursorResult{SearchCursorID: 7, VsimCursorID: 8}))
	})

	DescribeTable("give collected rows", func(reply string) {
		client, server := answering("ft.aggregate", reply)
		result, err := client.NewAggregateBuilder(ctx, "i", "*").GroupBy("@g").Collect(redis.FTAggregateCollect{
			Fields: []string{"a", "@b"}, SortBy: []redis.FTAggregateSortBy{{FieldName: "a", Desc: true}}, Limit: &redis.FTAggregateCollectLimit{Count: 2}, As: "c",
		}).Run()
		Expect(err).NotTo(HaveOccurred())
		Expect(lastSent(server)).To(Equal("ft.aggregate i * GROUPBY 1 @g REDUCE COLLECT 11 FIELDS 2 @a @b SORTBY 2 @a DESC LIMIT 0 2 AS c DIALECT 2"))
		Expect(result.Rows[0].Collect("c")).To(Equal(redis.CollectColumn{{"a": "1"}}))
		Expect(result.Rows[0].Collect("other")).To(BeNil())
	},
		Entry("in RESP2", "*2|:1|*2|+c|*1|*2|+a|+1|"),
		Entry("in RESP3", "%1|+results|*1|%1|+extra_attributes|%1|+c|*1|%1|+a|+1|"),
	)

	It("are converted from what Do gives", func() {
		Expect(redis.ProcessAggregateResult([]any{int64(1), []any{"a", "b"}})).To(HaveField("Rows", ConsistOf(HaveField("Fields", HaveKeyWithValue("a", "b")))))
		for _, bad := range [][]any{nil, {"x"}, {int64(1), []any{"a"}}, {int64(1), "a"}, {int64(1), []any{1, 2}}} {
			Expect(redis.ProcessAggregateResult(bad)).Error().To(MatchError(HavePrefix("redis: ")), "%v", bad)
		}
	})

	It("fail only their own command if they have the wrong shape", func() {
		replies := []string{"+OK|", ":1|", "*0|", "*1|*0|", "*2|:1|:2|", "*2|*1|*0|+x|", "%1|+results|:1|", "%1|+results|*1|:1|", "*3|+a|+b|+c|", "*1|*1|+a|", "_|"}
		for _, reply := range replies {
			server := fakeserver.Start(GinkgoT(), func(conn *fakeserver.Conn, args []string) bool {
				isOfModule := strings.Contains(args[0], ".")
				if isOfModule {
					conn.Write(wire(reply))
				}
				return isOfModule
			})
			pipe := Connect(redis.Options{Addr: server.Addr()}).Pipeline()
			pipe.FTSearchWithArgs(ctx, "i", "q", &redis.FTSearchOptions{WithScores: true})
			pipe.FTAggregate(ctx, "i", "q")
			pipe.FTHybridWithArgs(ctx, "i", &redis.FTHybridOptions{ExplainScore: true})
			pipe.FTInfo(ctx, "i")
			pipe.FTSpellCheck(ctx, "i", "q")
			pipe.FTSynDump(ctx, "i")
			pipe.TSInfo(ctx, "k")
			pipe.TSRange(ctx, "k", 0, 1)
			pipe.TSNRange(ctx, []string{"k"}, 0, 1)
			pipe.TSMRangeWithArgs(ctx, 0, 1, nil, &redis.TSMRangeOptions{GroupByLabel: "a", WithLabels: true})
			ping := pipe.Ping(ctx)
			Expect(ExecErr(pipe.Exec(ctx))).To(HaveOccurred(), reply)
			Expect(ping.Result()).To(Equal("PONG"), reply)
		}
	})
})

var _ = Describe("A lost reply", func() {
	// hangingUp returns a client whose first command of a module gets no reply.
	hangingUp := func(opt redis.Options) (*redis.Client, *fakeserver.Server) {
		var server *fakeserver.Server
		started := make(chan struct{})
		server = fakeserver.Start(GinkgoT(), func(conn *fakeserver.Conn, args []string) bool {
			<-started
			switch {
			case !strings.Contains(args[0], "."):
				return false
			case server.Count(args[0]) == 1:
				conn.Close()
			case args[0] == "ts.read":
				conn.Write(wire("*0|"))
			default:
				conn.Write(wire("*1|:0|"))
			}
			return true
		})
		close(started)
		opt.Addr = server.Addr()
		return Connect(opt), server
	}

	It("is asked for again, if the command only reads", func() {
		client, _ := hangingUp(redis.Options{})
		Must(client.FTSearch(ctx, "i", "q"))
		Must(client.FTAggregate(ctx, "i", "q"))
		Must(client.CMSQuery(ctx, "k", "a"))
		Must(client.TSReadWithArgs(ctx, "k", 5, &redis.TSReadOptions{Block: true}))
	})

	It("is not if it waits for new samples", func() {
		client, server := hangingUp(redis.Options{})
		Expect(client.TSReadWithArgs(ctx, "k", redis.TSReadNew, &redis.TSReadOptions{Block: true, Timeout: time.Hour}).Err()).To(HaveOccurred())
		Expect(server.Commands()).To(ContainElement([]string{"ts.read", "k", "$", "BLOCK", "3600000", "1"}))
		Expect(server.Count("ts.read")).To(Equal(1))
	})

	for name, remedy := range map[string]func(context.Context) context.Context{"ReplayWrites": nil, "Idempotent": redis.Idempotent, "Once": redis.Once} {
		It(fmt.Sprintf("is not if it advances a cursor, even with %s", name), func() {
			client, server := hangingUp(redis.Options{ReplayWrites: true})
			calls := ctx
			if remedy != nil {
				calls = remedy(ctx)
			}
			Expect(client.FTCursorRead(calls, "i", 7, 0).Err()).To(MatchError(redis.ErrOutcomeUnknown))
			Expect(server.Count("ft.cursor")).To(Equal(1))
		})
	}
})

var _ = Describe("TOPK.INCRBY", func() {
	DescribeTable("is refused with a bad increment before its last pair", func(increment any) {
		client, server := answering("topk.incrby", "*2|-TopK: increment must be an integer|")
		refusal := MatchError(ContainSubstring("must be an integer from 0 to 100000"))
		Expect(client.TopKIncrBy(ctx, "t", "a", increment, "b", 1).Err()).To(refusal)
		Expect(client.Do(ctx, "TopK.IncrBy", "t", "a", 1, "b", increment, "c", 1).Err()).To(refusal)
		Expect(client.TopKIncrBy(redis.Once(ctx), "t", "a", increment, "b", 1).Err()).To(refusal)
		Expect(ExecErr(client.TxPipelined(ctx, func(tx redis.Pipeliner) error { return tx.TopKIncrBy(ctx, "t", "a", increment, "b", 1).Err() }))).To(refusal)
		Expect(server.Commands()).To(BeEmpty())
	},
		Entry(nil, -1), Entry(nil, 100_001), Entry(nil, 1.5), Entry(nil, "x"), Entry(nil, ""),
		Entry(nil, "+1"), Entry(nil, "01"), Entry(nil, " 1"), Entry(nil, time.Second),
	)

	It("is sent with the least and the greatest", func() {
		client, _ := answering("topk.incrby", "*3|_|_|_|")
		Expect(client.TopKIncrBy(ctx, "t", "a", 0, "b", []byte("100000"), "c", 1).Result()).To(HaveLen(3))
	})
})

var _ = It("keeps a partial result in a pipeline, and drops it on a later failure", func() {
	client, server := answering("bf.madd", "*2|#t|-ERR non scaling filter is full|")
	pipe := client.Pipeline()
	cmd := pipe.BFMAdd(ctx, "b", 1, 2, 3)
	Expect(ExecErr(pipe.Exec(ctx))).To(MatchError("ERR non scaling filter is full"))
	Expect(cmd.Val()).To(Equal([]bool{true, false}))
	Expect(redis.HasErrorPrefix(cmd.Err(), "non scaling")).To(BeTrue())

	server.Close()
	Expect(client.Process(Cancelled(), cmd)).NotTo(Succeed())
	Expect(cmd.Val()).To(BeNil())
})

var _ = It("waits for the replicas of a write that was applied in part", func() {
	server := script{"ts.madd": "*2|:1|-ERR TSDB: refused|", "wait": ":0|", "set": "+OK|", "del": ":1|"}.start()
	replicated := redis.WithReplicas(ctx, 1, time.Millisecond)
	added, err := Connect(redis.Options{Addr: server.Addr()}).TSMAdd(replicated, [][]any{{"a", 1, 0}, {"b", 1, 0}}).Result()
	Expect(err).To(And(MatchError(redis.ErrNotReplicated), MatchError(ContainSubstring("TSDB: refused"))))
	Expect(added).To(Equal([]int64{1, 0}))
})

var _ = It("opens a cursor once, even behind a large reply", func() {
	const callers, rounds = 16, 10
	large := fakeserver.Bulk(strings.Repeat("x", 1<<20))
	server := fakeserver.Start(GinkgoT(), func(conn *fakeserver.Conn, args []string) bool {
		switch args[0] {
		case "ft.aggregate":
			conn.Write(wire("*2|*1|:0|:7|"))
		case "get":
			conn.Write(large[:1<<19])
			Elapse(30 * time.Millisecond)
			conn.Write(large[1<<19:])
		default:
			return false
		}
		return true
	})
	client := Connect(redis.Options{Addr: server.Addr(), PoolSize: 2, MaxActiveConns: 2 * callers})
	Together(callers, func(i int) {
		for round := range rounds {
			if i == round {
				Must(client.Get(ctx, Key(i)))
			}
			Must(client.FTAggregateWithArgs(ctx, "i", "*", &redis.FTAggregateOptions{WithCursor: true}))
		}
	})
	Expect(server.Count("ft.aggregate")).To(Equal(callers * rounds))
})

var _ = It("refuses a key or a label that a series would take for an option", func() {
	client, server := answering("ts.create", "+OK|")
	labelled := func(name, value string) map[string]string { return map[string]string{name: value} }
	for _, cmd := range []redis.Cmder{
		client.TSCreateWithArgs(ctx, "k", &redis.TSOptions{Labels: labelled("retention", "30")}),
		client.TSAddWithArgs(ctx, "k", 1, 1, &redis.TSOptions{Labels: labelled("kind", "Ignore")}),
		client.TSAlter(ctx, "k", &redis.TSAlterOptions{Labels: labelled("duplicate_policy", "sum")}),
		client.TSIncrByWithArgs(ctx, "k", 1, &redis.TSIncrDecrOptions{Labels: labelled("timestamp", "5")}),
		client.TSAddWithArgs(ctx, "k", 1, 1, &redis.TSOptions{Labels: labelled("on_duplicate", "sum")}),
		client.TSCreateWithArgs(ctx, "k", &redis.TSOptions{Labels: labelled("format", "uncompressed")}),
		client.TSAlter(ctx, "labels", &redis.TSAlterOptions{Retention: 5}),
		client.TSDecrBy(ctx, "timestamp", 1),
		client.TSAdd(ctx, "retention", 1, 1),
	} {
		Expect(cmd.Err()).To(MatchError(ContainSubstring("for its option of that name")), "%v", cmd.Args())
	}
	Expect(server.Commands()).To(BeEmpty())
	Must(client.TSCreateWithArgs(ctx, "timestamp", &redis.TSOptions{Retention: 5, Labels: labelled("retention", "labels")}))
})
