package commands_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = describe("JSON", func() {
	zero, two, three := int64(0), int64(2), int64(3)

	onKvrocks(func() {
		BeforeEach(func() {
			Expect(rdb.JSONSet(ctx, "j", "$", `{"a":[1,2,3,2],"b":true,"o":{"m":1,"n":2},"s":"hi"}`).Result()).To(Equal("OK"))
		})

		It("stores text as it is, and marshals other values", func() {
			Must(rdb.JSONSetMode(ctx, "k", "$", struct{ N []int }{[]int{1}}, ""))
			Must(rdb.JSONSetWithArgs(ctx, "k", "$.S", []byte(`"x"`), nil))
			Expect(rdb.JSONGet(ctx, "k").Result()).To(MatchJSON(`{"N":[1],"S":"x"}`))
			Expect(rdb.JSONGet(ctx, "k", "$.N").Expanded()).To(Equal([]any{[]any{1.0}}))
			Expect(rdb.JSONSet(ctx, "k", "$", make(chan int)).Err()).To(MatchError(ContainSubstring("unsupported type: chan int")))
		})

		It("tells a missing key from a missing path and from an error", func() {
			Expect(rdb.JSONGet(ctx, "none").Err()).To(Equal(redis.Nil))
			Expect(rdb.JSONGet(ctx, "none").Expanded()).To(BeNil())
			Expect(rdb.JSONGet(ctx, "j", "$.none").Result()).To(Equal("[]"))
			Must(rdb.Set(ctx, "plain", "v", 0))
			Expect(rdb.JSONGet(ctx, "plain").Expanded()).Error().To(MatchError(ContainSubstring("WRONGTYPE")))
		})

		It("lays out a document", func() {
			Must(rdb.JSONSet(ctx, "k", "$", `{"n":1}`))
			Expect(rdb.JSONGetWithArgs(ctx, "k", &redis.JSONGetArgs{Indent: "  ", Newline: "\n", Space: " "}).Result()).To(Equal("{\n  \"n\": 1\n}"))
		})

		It("writes and reads several keys", func() {
			Expect(rdb.JSONMSet(ctx, "k", "$", `{"n":1}`, "l", "$", `{"n":2}`).Result()).To(Equal("OK"))
			Expect(rdb.JSONMSetArgs(ctx, []redis.JSONSetArgs{{Key: "l", Path: "$.n", Value: 3}}).Result()).To(Equal("OK"))
			Expect(rdb.JSONMGet(ctx, "$.n", "k", "none", "l").Result()).To(Equal([]any{"[1]", nil, "[3]"}))
		})

		It("merges, clears and deletes", func() {
			Expect(rdb.JSONMerge(ctx, "j", "$.o", `{"m":null,"p":3}`).Result()).To(Equal("OK"))
			Expect(rdb.JSONClear(ctx, "j", "$.a").Result()).To(Equal(int64(1)))
			Expect(rdb.JSONDel(ctx, "j", "$.b").Result()).To(Equal(int64(1)))
			Expect(rdb.JSONForget(ctx, "j", "$.s").Result()).To(Equal(int64(1)))
			Expect(rdb.JSONGet(ctx, "j").Result()).To(MatchJSON(`{"a":[],"o":{"n":2,"p":3}}`))
		})

		It("edits scalars", func() {
			Expect(rdb.JSONNumIncrBy(ctx, "j", "$.o.n", 0.5).Result()).To(Equal("[2.5]"))
			Expect(rdb.JSONToggle(ctx, "j", "$.b").Result()).To(Equal([]*int64{&zero}))
			Expect(rdb.JSONStrAppend(ctx, "j", "$.s", `"!"`).Result()).To(Equal([]*int64{&three}))
			Expect(rdb.JSONStrLen(ctx, "j", "$.*").Result()).To(ConsistOf(BeNil(), BeNil(), BeNil(), Equal(&three)))
		})

		It("describes values", func() {
			Expect(rdb.JSONType(ctx, "j", "$.*").Result()).To(ConsistOf("array", "boolean", "object", "string"))
			Expect(rdb.JSONObjKeys(ctx, "j", "$.o").Result()).To(Equal([]any{[]any{"m", "n"}}))
			Expect(rdb.JSONObjLen(ctx, "j", "$.o").Result()).To(Equal([]*int64{&two}))
			Expect(rdb.JSONDebugMemory(ctx, "j", "$").Result()).To(BeNumerically(">", 10))
		})

		It("searches arrays", func() {
			stop := 3
			Expect(rdb.JSONArrLen(ctx, "j", "$.a").Result()).To(Equal([]int64{4}))
			Expect(rdb.JSONArrIndex(ctx, "j", "$.a", 2).Result()).To(Equal([]int64{1}))
			Expect(rdb.JSONArrIndexWithArgs(ctx, "j", "$.a", &redis.JSONArrIndexArgs{Start: 2}, 2).Result()).To(Equal([]int64{3}))
			Expect(rdb.JSONArrIndexWithArgs(ctx, "j", "$.a", &redis.JSONArrIndexArgs{Start: 2, Stop: &stop}, 2).Result()).To(Equal([]int64{-1}))
		})

		It("edits arrays", func() {
			stop := 2
			Expect(rdb.JSONArrAppend(ctx, "j", "$.a", 5, `"six"`).Result()).To(Equal([]int64{6}))
			Expect(rdb.JSONArrInsert(ctx, "j", "$.a", 1, "null").Result()).To(Equal([]int64{7}))
			Expect(rdb.JSONArrPop(ctx, "j", "$.a", -1).Result()).To(Equal([]string{`"six"`}))
			Expect(rdb.JSONArrTrim(ctx, "j", "$.a").Result()).To(Equal([]int64{6}))
			Expect(rdb.JSONArrTrimWithArgs(ctx, "j", "$.a", &redis.JSONArrTrimArgs{Start: 1, Stop: &stop}).Result()).To(Equal([]int64{2}))
			Expect(rdb.JSONGet(ctx, "j", "$.a").Result()).To(Equal("[[null,2]]"))
		})
	})

	Context("with the replies of Redis", func() {
		It("sets on a condition, however the mode is typed", func() {
			client, fake := answering("json.set", "$-1|", "_|")
			Expect(client.JSONSetMode(ctx, "j", "$", 1, " nx ").Err()).To(Equal(redis.Nil))
			Expect(client.JSONSetWithArgs(ctx, "j", "$", 1, &redis.JSONSetArgsOptions{Mode: "XX", FPHA: redis.FPHATypeFP16}).Err()).To(Equal(redis.Nil))
			Expect(fake.Commands()).To(ContainElements(
				[]string{"json.set", "j", "$", "1", "NX"},
				[]string{"json.set", "j", "$", "1", "XX", "FPHA", "FP16"}))

			Expect(client.JSONSetMode(ctx, "j", "$", 1, "always").Err()).To(MatchError(ContainSubstring(`must be NX or XX, not "always"`)))
			Expect(fake.Count("json.set")).To(Equal(2))
		})

		It("gives sums as JSON text under both protocols", func() {
			client, _ := answering("json.numincrby", "$12|[null,4,2.5]|", "*3|_|:4|,2.5|")
			cmd := client.JSONNumIncrBy(ctx, "j", "$..n", 1)
			Expect(cmd.Result()).To(Equal("[null,4,2.5]"))
			Expect(cmd.Expanded()).To(Equal([]any{nil, map[int]any{2: 4.0, 3: int64(4)}[protocol], 2.5}))
			cmd.SetVal("true")
			Expect(cmd.Expanded()).To(BeTrue())
		})

		It("gives types in the protocol's own shape", func() {
			client, _ := answering("json.type", "*1|$5|array|", "*1|*1|$5|array|")
			Expect(client.JSONType(ctx, "j", "$.a").Result()).To(Equal(map[int][]any{2: {"array"}, 3: {[]any{"array"}}}[protocol]))
		})

		It("adds up the memory of all matches", func() {
			client, _ := answering("json.debug", "*2|:8|:24|", "*2|:8|:24|")
			Expect(client.JSONDebugMemory(ctx, "j", "$.*").Result()).To(Equal(int64(32)))
		})

		It("takes the lone value that a path without $ gets", func() {
			client, _ := scripted(map[string]string{
				"json.arrlen": ":2\r\n", "json.strlen": ":2\r\n", "json.debug": ":8\r\n",
				"json.arrpop": "$1\r\n7\r\n", "json.type": "+array\r\n", "json.toggle": "$4\r\ntrue\r\n",
			})
			Expect(client.JSONToggle(ctx, "j", ".b").Result()).To(HaveExactElements(HaveValue(Equal(int64(1)))))
			Expect(client.JSONArrLen(ctx, "j", ".a").Result()).To(Equal([]int64{2}))
			Expect(client.JSONStrLen(ctx, "j", ".s").Result()).To(Equal([]*int64{&two}))
			Expect(client.JSONDebugMemory(ctx, "j", ".a").Result()).To(Equal(int64(8)))
			Expect(client.JSONArrPop(ctx, "j", ".a", 0).Result()).To(Equal([]string{"7"}))
			Expect(client.JSONType(ctx, "j", ".a").Result()).To(Equal([]any{"array"}))
		})
	})
})
