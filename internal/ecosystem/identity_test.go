package ecosystem_test

import (
	"reflect"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/redis/go-redis/v9"

	redwing "github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// This compiles only while both are constants.
const miss, conflict = redis.Nil, redis.TxFailedErr

var _ = DescribeTable("Both import paths name the same type",
	func(replaced, own reflect.Type) { Expect(replaced).To(BeIdenticalTo(own)) },
	Entry("for a client", reflect.TypeFor[redis.Client](), reflect.TypeFor[redwing.Client]()),
	Entry("for options", reflect.TypeFor[redis.ClusterOptions](), reflect.TypeFor[redwing.ClusterOptions]()),
	Entry("for an interface", reflect.TypeFor[redis.UniversalClient](), reflect.TypeFor[redwing.UniversalClient]()),
	Entry("for a function type", reflect.TypeFor[redis.ProcessHook](), reflect.TypeFor[redwing.ProcessHook]()),
	Entry("for a generic type", reflect.TypeFor[redis.JSON[int]](), reflect.TypeFor[redwing.JSON[int]]()),
	Entry("for a constructor", reflect.TypeOf(redis.NewRing), reflect.TypeOf(redwing.NewRing)),
)

var _ = onEachServer("A service that is half moved", func(start func() string) {
	It("passes clients and values between the import paths", func() {
		rdb := Closing(redwing.NewClient(&redis.Options{Addr: start()}))

		Expect(rdb.Set(ctx, "k", redis.JSON[[]int]{V: []int{1, 2}}, 0).Err()).To(Succeed())
		Expect(redis.As[redwing.JSON[[]int]](rdb.Get(ctx, "k"))).To(HaveField("V", []int{1, 2}))
	})

	It("compares errors with those of either", func() {
		rdb := redis.NewClient(&redis.Options{Addr: start()})

		Expect(rdb.Get(ctx, "k").Err()).To(And(BeIdenticalTo(miss), BeIdenticalTo(redwing.Nil)))
		err := rdb.Watch(ctx, func(tx *redwing.Tx) error {
			Expect(rdb.Incr(ctx, "k").Err()).To(Succeed())
			_, err := tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.Incr(ctx, "k").Err() })
			return err
		}, "k")
		Expect(err).To(And(BeIdenticalTo(conflict), BeIdenticalTo(redwing.TxFailedErr)))
		Expect(rdb.Close()).To(Succeed())
		Expect(rdb.Ping(ctx).Err()).To(And(BeIdenticalTo(redis.ErrClosed), BeIdenticalTo(redwing.ErrClosed)))
	})
})
