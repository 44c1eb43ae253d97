package values_test

import (
	"context"
	"fmt"
	"iter"
	"math"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

// many is enough for several pages, and for the server to stop packing a
// collection into one.
const many = 700

// drain returns the elements of seq, and checks that none follows an error.
func drain[T any](seq iter.Seq2[T, error]) (all []T, failure error) {
	GinkgoHelper()
	for v, err := range seq {
		Expect(failure).NotTo(HaveOccurred())
		failure = err
		if err == nil {
			all = append(all, v)
		} else {
			Expect(v).To(BeZero())
		}
	}
	return all, failure
}

// distinct is drain as a set, since a scan may repeat an element.
func distinct[T comparable](seq iter.Seq2[T, error]) (map[T]bool, error) {
	all, err := drain(seq)
	set := map[T]bool{}
	for _, v := range all {
		set[v] = true
	}
	return set, err
}

// fill runs add many times in a pipeline, and returns the set of its results.
func fill[T comparable](c redis.Cmdable, add func(pipe redis.Pipeliner, i int) T) map[T]bool {
	GinkgoHelper()
	pipe, added := c.Pipeline(), map[T]bool{}
	for i := range many {
		added[add(pipe, i)] = true
	}
	Expect(pipe.Exec(ctx)).Error().NotTo(HaveOccurred())
	return added
}

func addKey(pipe redis.Pipeliner, i int) string {
	key := fmt.Sprint("key:", i)
	pipe.Set(ctx, key, i, 0)
	return key
}

func addEntry(pipe redis.Pipeliner, i int) string {
	id := fmt.Sprint(i+1, "-0")
	pipe.XAdd(ctx, &redis.XAddArgs{Stream: "stream", ID: id, Values: []any{"n", i}})
	return id
}

var _ = Describe("iterators", func() {
	It("go through the keys that match, as often as asked", func() {
		Must(rdb.Set(ctx, "other", 1, 0))
		want := fill(rdb, addKey)
		keys := redis.ScanKeys(ctx, rdb, "key:*")
		Expect(distinct(keys)).To(Equal(want))
		Expect(distinct(keys)).To(Equal(want))
		Expect(distinct(redis.ScanKeys(ctx, rdb, ""))).To(HaveLen(many + 1))
	})

	It("go through a hash", func() {
		want := fill(rdb, func(pipe redis.Pipeliner, i int) redis.KeyValue {
			pair := redis.KeyValue{Key: fmt.Sprint("f", i), Value: strconv.Itoa(-i)}
			pipe.HSet(ctx, "hash", pair.Key, pair.Value)
			return pair
		})
		Expect(distinct(redis.ScanHash(ctx, rdb, "hash", ""))).To(Equal(want))
		Expect(distinct(redis.ScanHash(ctx, rdb, "hash", "f5"))).To(Equal(map[redis.KeyValue]bool{{Key: "f5", Value: "-5"}: true}))
	})

	It("go through a set", func() {
		want := fill(rdb, func(pipe redis.Pipeliner, i int) string {
			pipe.SAdd(ctx, "set", fmt.Sprint("m", i))
			return fmt.Sprint("m", i)
		})
		Expect(distinct(redis.ScanSet(ctx, rdb, "set", ""))).To(Equal(want))
	})

	It("go through a sorted set, infinite scores included", func() {
		want := fill(rdb, func(pipe redis.Pipeliner, i int) redis.Z {
			z := redis.Z{Member: fmt.Sprint("m", i), Score: 1 / float64(i)}
			pipe.ZAdd(ctx, "zset", z)
			return z
		})
		Expect(distinct(redis.ScanSortedSet(ctx, rdb, "zset", ""))).To(And(Equal(want), HaveKey(redis.Z{Member: "m0", Score: math.Inf(1)})))
	})

	DescribeTable("go through a range of a stream in order", func(start, stop string, first, count int) {
		fill(rdb, addEntry)
		want := make([]redis.XMessage, count)
		for i := range want {
			want[i] = redis.XMessage{ID: fmt.Sprint(first+i, "-0"), Values: map[string]any{"n": strconv.Itoa(first + i - 1)}}
		}
		Expect(drain(redis.ScanStream(ctx, rdb, "stream", start, stop))).To(Equal(want))
	},
		Entry("all of it", "-", "+", 1, many),
		Entry("one that ends with a page", "11", "266", 11, 256),
		Entry("one without its ends", "(10-0", "(267-0", 11, 256),
	)

	It("end at the last ID that a stream can have", func() {
		fill(rdb, addEntry)
		Must(rdb.XAdd(ctx, &redis.XAddArgs{Stream: "stream", ID: "18446744073709551615-18446744073709551615", Values: []any{"n", 0}}))
		Expect(drain(redis.ScanStream(ctx, rdb, "stream", strconv.Itoa(many-254), "+"))).To(HaveLen(256))
	})

	It("ask for no page that the loop does not need", func() {
		fake := fakeserver.Start(GinkgoT(), fakeserver.Replies(map[string]string{"hscan": "*2\r\n+9\r\n*2\r\n+f\r\n+v\r\n"}))
		pairs := redis.ScanHash(ctx, Connect(redis.Options{Addr: fake.Addr(), Protocol: 3}), "hash", "")
		Expect(fake.Count("hscan")).To(BeZero())
		for pair, err := range pairs {
			Expect(pair, err).To(Equal(redis.KeyValue{Key: "f", Value: "v"}))
			break
		}
		Expect(fake.Count("hscan")).To(Equal(1))
	})

	It("end with the error of a later page", func() {
		fill(rdb, addKey)
		cancellable, cancel := context.WithCancel(ctx)
		defer cancel()
		var errs []error
		for _, err := range redis.ScanKeys(cancellable, rdb, "") {
			cancel()
			errs = append(errs, err)
		}
		Expect(errs[0]).To(Succeed())
		Expect(errs[len(errs)-1]).To(Equal(context.Canceled))
	})

	It("are empty for a missing key, and fail for one of another type", func() {
		Must(rdb.Set(ctx, "string", 1, 0))
		Expect(drain(redis.ScanHash(ctx, rdb, "missing", ""))).To(BeEmpty())
		Expect(drain(redis.ScanStream(ctx, rdb, "missing", "-", "+"))).To(BeEmpty())
		Expect([]error{
			errOf(drain(redis.ScanHash(ctx, rdb, "string", ""))),
			errOf(drain(redis.ScanSet(ctx, rdb, "string", ""))),
			errOf(drain(redis.ScanSortedSet(ctx, rdb, "string", ""))),
			errOf(drain(redis.ScanStream(ctx, rdb, "string", "-", "+"))),
		}).To(HaveEach(MatchError(HavePrefix("WRONGTYPE"))))
	})

	It("report a malformed page", func() {
		fake := fakeserver.Start(GinkgoT(), fakeserver.Replies(map[string]string{
			"hscan": "*2\r\n+0\r\n*1\r\n+f\r\n",
			"zscan": "*2\r\n+0\r\n*4\r\n+a\r\n+high\r\n+b\r\n+1\r\n",
		}))
		client := Connect(redis.Options{Addr: fake.Addr(), Protocol: 3})
		Expect(drain(redis.ScanHash(ctx, client, "k", ""))).Error().To(failWith(`no value for "f"`))
		Expect(drain(redis.ScanSortedSet(ctx, client, "k", ""))).Error().To(failWith(`"high"`, "not a number"))
	})

	It("refuse a pipeline and a nil client", func() {
		pipe := rdb.Pipeline()
		Expect(drain(redis.ScanKeys(ctx, pipe, ""))).Error().To(failWith("not a pipeline"))
		Expect(pipe.Len()).To(BeZero())
		Expect(drain(redis.ScanStream(ctx, nil, "k", "-", "+"))).Error().To(failWith("nil"))
	})
})
