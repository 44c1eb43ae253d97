package ecosystem_test

import (
	"context"
	"errors"
	"net"
	"reflect"
	"strings"
	"time"

	"github.com/go-redis/redismock/v9"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/redis/go-redis/v9"

	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// offline keeps a mock, which has the default address, off the network.
var offline = Hook{Dial: func(_ context.Context, _, addr string, _ redis.DialHook) (net.Conn, error) {
	defer GinkgoRecover()
	Fail("the mock dialled " + addr)
	return nil, ErrNoDial
}}

// sample returns a value of a type that is not zero, but has zero structs.
func sample(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	switch {
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.CanFloat():
		v.SetFloat(1.5)
	case t.Kind() == reflect.Bool:
		v.SetBool(true)
	case t.Kind() == reflect.String, t == reflect.TypeFor[any]():
		v.Set(reflect.ValueOf("x").Convert(t))
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
	case t.Kind() == reflect.Slice:
		v.Set(reflect.Append(v, sample(t.Elem()), sample(t.Elem())))
	case t.Kind() == reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(sample(t.Key()), sample(t.Elem()))
	}
	return v
}

// callWithSamples calls fn with head and then samples, and returns its results
// and the samples.
func callWithSamples(fn reflect.Value, head ...reflect.Value) (results, samples []reflect.Value) {
	for i := len(head); i < fn.Type().NumIn(); i++ {
		samples = append(samples, sample(fn.Type().In(i)))
	}
	if fn.Type().IsVariadic() {
		return fn.CallSlice(append(head, samples...)), samples
	}
	return fn.Call(append(head, samples...)), samples
}

var _ = Describe("redismock", func() {
	var (
		rdb  *redis.Client
		mock redismock.ClientMock
	)

	BeforeEach(func() {
		rdb, mock = redismock.NewClientMock()
		rdb.AddHook(offline)
		DeferCleanup(rdb.Close)
	})

	AfterEach(func() { Expect(mock.ExpectationsWereMet()).To(Succeed()) })

	It("gives values, misses and errors", func() {
		down := errors.New("down")
		mock.ExpectGet("a").SetVal("1")
		mock.ExpectGet("b").RedisNil()
		mock.Regexp().ExpectSet("c", `^[a-z]+$`, time.Minute).SetErr(down)

		Expect(rdb.Get(ctx, "a").Int()).To(Equal(1))
		Expect(rdb.Get(ctx, "b").Err()).To(BeIdenticalTo(redis.Nil))
		Expect(rdb.Set(ctx, "c", "word", time.Minute).Err()).To(BeIdenticalTo(down))
		Expect(rdb.Get(ctx, "d").Err()).To(MatchError(ContainSubstring("[get d]' was not expected")))
	})

	It("follows a watched transaction", func() {
		mock.ExpectWatch("k")
		mock.ExpectGet("k").SetVal("1")
		mock.ExpectTxPipeline()
		mock.ExpectIncr("k").SetVal(2)
		mock.ExpectTxPipelineExec()

		var incr *redis.IntCmd
		Expect(rdb.Watch(ctx, func(tx *redis.Tx) error {
			Expect(tx.Get(ctx, "k").Int()).To(Equal(1))
			_, err := tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
				incr = pipe.Incr(ctx, "k")
				return nil
			})
			return err
		}, "k")).To(Succeed())
		Expect(incr.Result()).To(BeEquivalentTo(2))
	})

	It("feeds a scan iterator", func() {
		mock.ExpectScan(0, "*", 0).SetVal([]string{"a"}, 7)
		mock.ExpectScan(7, "*", 0).SetVal([]string{"b"}, 0)

		var keys []string
		for it := rdb.Scan(ctx, 0, "*", 0).Iterator(); it.Next(ctx); {
			keys = append(keys, it.Val())
		}
		Expect(keys).To(Equal([]string{"a", "b"}))
	})

	It("mocks a cluster", func() {
		cluster, clusterMock := redismock.NewClusterMock()
		cluster.AddHook(offline)
		DeferCleanup(cluster.Close)
		clusterMock.ExpectMGet("a", "b").SetVal([]any{"1", nil})
		clusterMock.ExpectDBSize().SetVal(3)

		Expect(cluster.MGet(ctx, "a", "b").Result()).To(Equal([]any{"1", nil}))
		Expect(cluster.DBSize(ctx).Result()).To(BeEquivalentTo(3))
	})

	// The mock writes unexported fields by name, so each reply type can break it.
	var commands []TableEntry
	for i, mockType := 0, reflect.TypeFor[redismock.ClientMock](); i < mockType.NumMethod(); i++ {
		name, isExpect := strings.CutPrefix(mockType.Method(i).Name, "Expect")
		if _, isCommand := reflect.TypeFor[redis.Cmdable]().MethodByName(name); isExpect && isCommand && name != "TxPipeline" {
			commands = append(commands, Entry(name, name))
		}
	}

	DescribeTable("sets the result of", func(name string) {
		expectation, _ := callWithSamples(reflect.ValueOf(mock).MethodByName("Expect" + name))
		_, want := callWithSamples(expectation[0].MethodByName("SetVal"))

		cmd, _ := callWithSamples(reflect.ValueOf(rdb).MethodByName(name), reflect.ValueOf(ctx))

		Expect(cmd[0].Interface().(redis.Cmder).Err()).To(Succeed())
		got := cmd[0].MethodByName("Result").Call(nil)
		for i := range want {
			if got[i].Kind() == reflect.Map && want[i].Kind() == reflect.Slice {
				Expect(got[i].Interface()).To(HaveLen(1)) // SetVal makes a map of the equal samples
				continue
			}
			Expect(got[i].Interface()).To(Equal(want[i].Interface()))
		}
	}, commands)
})
