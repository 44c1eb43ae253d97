package commands_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

type samples = []redis.TSTimestampValue

var _ = describe("Time series", func() {
	onModule("ts.add", func() {
		inRoom := func(room string) *redis.TSOptions {
			return &redis.TSOptions{Labels: map[string]string{"type": "temp", "room": room}}
		}
		temps := []string{"type=temp"}

		BeforeEach(func() {
			Must(rdb.TSCreateWithArgs(ctx, "a", inRoom("hall")))
			Expect(rdb.TSAdd(ctx, "a", time.UnixMilli(10), 1).Result()).To(Equal(int64(10)))
			Must(rdb.TSAddWithArgs(ctx, "b", 10, 5, inRoom("attic")))
			Expect(rdb.TSMAdd(ctx, [][]any{{"a", 20, 2.5}, {"a", 30, 4}}).Result()).To(Equal([]int64{20, 30}))
		})

		It("reads samples and buckets", func() {
			Expect(rdb.TSGet(ctx, "a").Result()).To(Equal(redis.TSTimestampValue{Timestamp: 30, Value: 4}))
			Expect(rdb.TSRange(ctx, "a", 10, 20).Result()).To(Equal(samples{{Timestamp: 10, Value: 1}, {Timestamp: 20, Value: 2.5}}))
			Expect(rdb.TSRevRange(ctx, "a", 0, 20).Result()).To(Equal(samples{{Timestamp: 20, Value: 2.5}, {Timestamp: 10, Value: 1}}))
			Expect(rdb.TSRangeWithArgs(ctx, "a", 0, 99, &redis.TSRangeOptions{Aggregator: redis.Sum, BucketDuration: 25}).Result()).
				To(Equal(samples{{Timestamp: 0, Value: 3.5}, {Timestamp: 25, Value: 4}}))
			Expect(rdb.TSRevRangeWithArgs(ctx, "a", 0, 99, &redis.TSRevRangeOptions{FilterByValue: []int{0, 3}, Count: 1}).Result()).
				To(Equal(samples{{Timestamp: 20, Value: 2.5}}))
			Expect(rdb.TSDel(ctx, "a", 0, 20).Result()).To(Equal(int64(2)))
		})

		It("adds the other samples when one fails", func() {
			added, err := rdb.TSMAdd(ctx, [][]any{{"a", 40, 1}, {"a", 10, 1}, {"b", 40, 1}}).Result()
			Expect(err).To(MatchError(ContainSubstring("DUPLICATE_POLICY")))
			Expect(added).To(Equal([]int64{40, 0, 40}))
		})

		It("keeps a label that is named like an option which is set", func() {
			Must(rdb.TSCreateWithArgs(ctx, "c", &redis.TSOptions{Retention: 5000, Labels: map[string]string{"retention": "30"}}))
			Expect(rdb.TSInfo(ctx, "c").Result()).To(HaveKeyWithValue("retentionTime", int64(5000)))
		})

		It("counts up and down", func() {
			Must(rdb.TSIncrByWithArgs(ctx, "n", 5, &redis.TSIncrDecrOptions{Timestamp: 1, Uncompressed: true}))
			Must(rdb.TSDecrByWithArgs(ctx, "n", 1, &redis.TSIncrDecrOptions{Timestamp: 2}))
			Must(rdb.TSIncrBy(ctx, "n", 0.5))
			Must(rdb.TSDecrBy(ctx, "n", 2))
			Expect(rdb.TSGet(ctx, "n").Result()).To(HaveField("Value", 2.5))
		})

		It("has rules and settings, and describes them", func() {
			Must(rdb.TSCreate(ctx, "mean"))
			Must(rdb.TSCreate(ctx, "top"))
			Must(rdb.TSCreateRule(ctx, "a", "mean", redis.Avg, 100))
			Must(rdb.TSCreateRuleWithArgs(ctx, "a", "top", redis.Max, 100, &redis.TSCreateRuleOptions{AlignTimestamp: 5}))
			Must(rdb.TSDeleteRule(ctx, "a", "mean"))
			Must(rdb.TSAlter(ctx, "a", &redis.TSAlterOptions{IgnoreMaxValDiff: 0.25, Labels: map[string]string{"k": "v"}}))
			Must(rdb.TSAdd(ctx, "a", 40, 9))
			Expect(rdb.TSGetWithArgs(ctx, "top", &redis.TSGetOptions{Latest: true}).Result()).To(Equal(redis.TSTimestampValue{Timestamp: 5, Value: 9}))
			Expect(rdb.TSInfo(ctx, "a").Result()).To(And(
				HaveKeyWithValue("labels", map[any]any{"k": "v"}),
				HaveKeyWithValue("rules", map[any]any{"top": []any{int64(100), "MAX", int64(5)}}),
				HaveKeyWithValue("sourceKey", BeNil()),
				HaveKeyWithValue("ignoreMaxValDiff", 0.25)))
			Expect(rdb.TSInfoWithArgs(ctx, "a", &redis.TSInfoOptions{Debug: true}).Result()).
				To(HaveKeyWithValue("Chunks", ConsistOf(HaveKeyWithValue("bytesPerSample", BeAssignableToTypeOf(0.0)))))
		})

		It("finds series by their labels", func() {
			none := map[any]any{}
			raw := map[any]any{"aggregators": []any{}}
			first := func(value float64) []any { return []any{int64(10), value} }
			Expect(rdb.TSQueryIndex(ctx, temps).Result()).To(ConsistOf("a", "b"))
			Expect(rdb.TSMGet(ctx, []string{"room=attic"}).Result()).To(Equal(map[string][]any{"b": {none, first(5)}}))
			Expect(rdb.TSMGetWithArgs(ctx, temps, &redis.TSMGetOptions{SelectedLabels: []any{"room", "floor"}}).Result()).
				To(HaveKeyWithValue("b", []any{map[any]any{"room": "attic", "floor": nil}, first(5)}))
			both := map[string][]any{"a": {none, raw, []any{first(1)}}, "b": {none, raw, []any{first(5)}}}
			Expect(rdb.TSMRange(ctx, 0, 10, temps).Result()).To(Equal(both))
			Expect(rdb.TSMRevRange(ctx, 0, 10, temps).Result()).To(Equal(both))
			Expect(rdb.TSMRevRangeWithArgs(ctx, 0, 10, temps, &redis.TSMRevRangeOptions{Aggregator: redis.StdP, BucketDuration: 10}).Result()).
				To(HaveKeyWithValue("a", []any{none, map[any]any{"aggregators": []any{"std.p"}}, []any{first(0)}}))
			Expect(rdb.TSMRangeWithArgs(ctx, 0, 10, temps, &redis.TSMRangeOptions{WithLabels: true, GroupByLabel: "type", Reducer: redis.Sum}).Result()).
				To(Equal(map[string][]any{"type=temp": {
					map[any]any{"type": "temp"}, map[any]any{"reducers": []any{"sum"}}, map[any]any{"sources": []any{"a", "b"}}, []any{first(6)},
				}}))
		})

		Context("of Redis 8.10", func() {
			BeforeEach(func() { NeedsModule(rdb, "ts.read") })

			It("reads several series side by side, and their labels", func() {
				type rows = []redis.TSNRangePivotRow
				keys := []string{"a", "b"}
				Expect(rdb.TSNRange(ctx, keys, "-", 10).Result()).To(Equal(rows{{Timestamp: 10, Values: []float64{1, 5}}}))
				Expect(rdb.TSNRevRange(ctx, keys[:1], 25, "+").Result()).To(Equal(rows{{Timestamp: 30, Values: []float64{4}}}))
				options := redis.TSNRangeOptions{Aggregators: [][]redis.Aggregator{{redis.Min, redis.Max}, {redis.Count}}, BucketDuration: 100}
				Expect(rdb.TSNRangeWithArgs(ctx, keys, "-", "+", &options).Result()).To(Equal(rows{{Values: []float64{1, 4, 1}}}))
				Expect(rdb.TSNRevRangeWithArgs(ctx, keys[:1], "-", "+", &redis.TSNRevRangeOptions{Count: 1}).Result()).To(HaveLen(1))
				Expect(rdb.TSQueryLabels(ctx, nil).Result()).To(ConsistOf("room", "type"))
				Expect(rdb.TSQueryLabelValues(ctx, "room", temps).Result()).To(ConsistOf("hall", "attic"))
				Expect(rdb.TSRead(ctx, "a", redis.TSReadLatest).Result()).To(Equal(samples{{Timestamp: 30, Value: 4}}))
			})

			It("waits for samples past ReadTimeout, and until it is cancelled", func() {
				needsPlainCalls()
				client := Connect(redis.Options{Addr: moduleServer.Addr(), Protocol: protocol, ReadTimeout: 200 * time.Millisecond})
				brief := &redis.TSReadOptions{Block: true, Timeout: 400 * time.Millisecond, MinCount: 9}
				Expect(client.TSReadWithArgs(ctx, "a", 30, brief).Result()).To(HaveLen(1))

				isBlocked := func() string { return rdb.Info(ctx, "clients").Val() }
				waiting, cancel := Cancellable()
				results := make(chan *redis.TSTimestampValueSliceCmd, 1)
				wait := func() {
					go func() {
						results <- client.TSReadWithArgs(waiting, "a", redis.TSReadNew, &redis.TSReadOptions{Block: true})
					}()
					Eventually(isBlocked).Should(ContainSubstring("blocked_clients:1"))
				}
				wait()
				Must(rdb.TSAdd(ctx, "a", 40, 7))
				Expect((<-results).Result()).To(Equal(samples{{Timestamp: 40, Value: 7}}))
				wait()
				cancel()
				Expect((<-results).Err()).To(MatchError(context.Canceled))
			})
		})
	})
})
