package values_test

import (
	"math"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

type job struct {
	Name string    `redis:"name"`
	Done chan bool `redis:"done"`
}

type cell[T any] struct {
	Content T `redis:"stored"`
}

// refuses checks that text fits no T, however it is read.
func refuses[T any](text, typeName string) {
	It(text+" into "+typeName, func() {
		Must(rdb.HSet(ctx, "h", "stored", text))
		Must(rdb.Set(ctx, "stored", text, 0))
		var (
			lone T
			list []T
			rec  cell[T]
		)
		inField := failWith("Content", typeName)
		Expect(rdb.Get(ctx, "stored").Scan(&lone)).To(failWith(typeName))
		Expect(rdb.HVals(ctx, "h").ScanSlice(&list)).To(failWith("element 0", typeName))
		Expect(rdb.HGetAll(ctx, "h").Scan(&rec)).To(inField)
		Expect(rdb.HMGet(ctx, "h", "stored").Scan(&rec)).To(inField)
		Expect(rdb.MGet(ctx, "stored").Scan(&rec)).To(inField)
		Expect(errOf(redis.As[T](rdb.Get(ctx, "stored")))).To(failWith(typeName))
		Expect(errOf(redis.As[cell[T]](rdb.HGetAll(ctx, "h")))).To(inField)
		Expect([]any{lone, list, rec}).To(HaveEach(BeZero()))
	})
}

var _ = Describe("a stored value is never cut to fit:", func() {
	refuses[int8]("128", "int8")
	refuses[uint16]("65536", "uint16")
	refuses[uint]("-1", "uint")
	refuses[int]("3.5", "int")
	refuses[userID]("9223372036854775808", "userID")
	refuses[float32]("1e39", "float32")
	refuses[float64]("1e309", "float64")
	refuses[[2]byte]("abc", "[2]uint8")
	refuses[time.Time]("yesterday", "time.Time")
	refuses[uuid]("short", "uuid")
	refuses[redis.JSON[int8]]("300", "JSON[int8]")
	refuses[chan int]("1", "chan int")
})

var _ = Describe("a bad value", func() {
	DescribeTable("fails its command, and the pipeline that holds it, before anything is sent",
		func(value any, parts ...string) {
			Expect(rdb.HSet(ctx, "h", value).Err()).To(failWith(parts...))
			Expect(rdb.Set(ctx, "k", value, 0).Err()).To(failWith(parts[0]))
			pipe := rdb.Pipeline()
			pipe.Incr(ctx, "n")
			pipe.HSet(ctx, "h", value)
			_, err := pipe.Exec(ctx)
			Expect(err).To(failWith(parts...))
			Expect(rdb.DBSize(ctx).Result()).To(BeZero())
		},
		Entry("a channel", make(chan int), "chan int"),
		Entry("a function", func() {}, "func()"),
		Entry("a complex number", 1i, "complex128"),
		Entry("a struct without tags", cart{}, "cart", "tag"),
		Entry("a nil struct pointer", (*user)(nil), "user", "nil pointer"),
		Entry("a nil marshaler", (*uuid)(nil), "uuid", "nil pointer"),
		Entry("a field of an unsupported type", job{}, "job", "Done", "chan bool"),
		Entry("an unsupported value in a field", cell[any]{[]int{1}}, "cell", "Content", "[]int"),
		Entry("a value that JSON lacks", redis.JSON[float64]{V: math.NaN()}, "JSON[float64]", "NaN"),
	)

	DescribeTable("is an error as the target of a scan",
		func(dst any, why string) {
			Must(rdb.HSet(ctx, "h", "id", 1))
			Expect(rdb.HGet(ctx, "h", "id").Scan(dst)).To(failWith(why))
			Expect(rdb.HVals(ctx, "h").ScanSlice(dst)).To(failWith(why))
			Expect(rdb.HGetAll(ctx, "h").Scan(dst)).To(failWith(why))
			Expect(rdb.HMGet(ctx, "h", "id").Scan(dst)).To(failWith(why))
		},
		Entry("nil", nil, "not a pointer"),
		Entry("a struct", user{}, "values_test.user: the target is not a pointer"),
		Entry("a nil pointer", (*user)(nil), "*values_test.user: nil pointer"),
		Entry("a pointer to a function", new(func()), "*func()"),
	)

	It("does not include a nil pointer to a plain type, which is stored as the zero value", func() {
		Must(rdb.RPush(ctx, "l", (*int)(nil), (*string)(nil), (*userID)(nil), nil))
		Expect(rdb.LRange(ctx, "l", 0, -1).Result()).To(Equal([]string{"0", "", "0", ""}))
	})
})
