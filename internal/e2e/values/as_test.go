package values_test

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

type upper string

var _ redis.Scanner = (*upper)(nil)

func (u *upper) ScanRedis(s string) error {
	*u = upper(strings.ToUpper(s))
	return nil
}

var _ = DescribeTableSubtree("As", func(protocol int) {
	ada := user{ID: 7, Name: "Ada", Age: 36}
	lua := func(script string) *redis.Cmd { return rdb.Eval(ctx, script, nil) }

	BeforeEach(func() {
		rdb = Connect(redis.Options{Addr: server.Addr(), Protocol: protocol})
		Must(rdb.HSet(ctx, "ada", ada))
	})

	It("converts what Lua returns", func() {
		Expect(redis.As[[]int](lua("return {1, '2', 3}"))).To(Equal([]int{1, 2, 3}))
		Expect(redis.As[[][]string](lua("return {{1, 'a'}, {}}"))).To(Equal([][]string{{"1", "a"}, {}}))
		Expect(redis.As[[]*int](lua("return {1, false, 3}"))).To(Equal([]*int{ptr(1), nil, ptr(3)}))
		Expect(redis.As[bool](lua("return true"))).To(BeTrue())
		Expect(redis.As[float64](lua("return '2.5'"))).To(Equal(2.5))
		Expect(redis.As[[]user](rdb.Eval(ctx, "return {redis.call('hgetall', KEYS[1])}", []string{"ada"}))).To(Equal([]user{ada}))
		Expect(redis.As[redis.JSON[[]int]](lua("return cjson.encode({1, 2})"))).To(HaveField("V", []int{1, 2}))
	})

	It("converts the value of a typed reply", func() {
		Must(rdb.ZAdd(ctx, "z", redis.Z{Score: 3, Member: "a"}))
		Expect(redis.As[*user](rdb.HGetAll(ctx, "ada"))).To(Equal(&ada))
		Expect(redis.As[upper](rdb.HGet(ctx, "ada", "name"))).To(Equal(upper("ADA")))
		Expect(redis.As[uint8](rdb.HLen(ctx, "ada"))).To(Equal(uint8(3)))
		Expect(redis.As[int](rdb.HExists(ctx, "ada", "id"))).To(Equal(1))
		Expect(redis.As[int](rdb.ZScore(ctx, "z", "a"))).To(Equal(3))
		Expect(redis.As[time.Duration](rdb.TTL(ctx, "z"))).To(Equal(time.Duration(-1)))
		Expect(redis.As[[]redis.Z](rdb.ZRangeWithScores(ctx, "z", 0, -1))).To(Equal([]redis.Z{{Score: 3, Member: "a"}}))
		Expect(redis.As[map[string]int](rdb.Do(ctx, "zrange", "z", 0, -1, "withscores"))).To(Equal(map[string]int{"a": 3}))
		Expect(redis.As[int](redis.NewStringResult("4", nil))).To(Equal(4))
	})

	It("converts the list of a reply in parts, and the bytes in a buffer", func() {
		Must(rdb.Set(ctx, "n", 42, 0))
		Expect(redis.As[user](rdb.HScan(ctx, "ada", 0, "", 0))).To(Equal(ada))
		Expect(redis.As[int](rdb.GetToBuffer(ctx, "n", make([]byte, 8)))).To(Equal(42))
		popped := redis.NewKeyValuesCmd(ctx)
		popped.SetVal("list", []string{"1", "2"})
		Expect(redis.As[[]int](popped)).To(Equal([]int{1, 2}))
	})

	It("gives the values of HMGet their names", func() {
		cmd := rdb.HMGet(ctx, "ada", "age", "other", "id")
		Expect(redis.As[user](cmd)).To(Equal(user{ID: 7, Age: 36}))
		Expect(redis.As[map[string]int](cmd)).To(Equal(map[string]int{"age": 36, "id": 7}))
		Expect(redis.As[[]*int](cmd)).To(Equal([]*int{ptr(36), nil, ptr(7)}))
		Expect(errOf(redis.As[[]int](cmd))).To(failWith("element 1", "use *int"))
	})

	It("gives the values of HGetEX their names", func() {
		if !server.AtLeast("8.0") {
			Skip("HGETEX needs Redis 8")
		}
		Expect(redis.As[user](rdb.HGetEX(ctx, "ada", "name", "other", "id"))).To(Equal(user{ID: 7, Name: "Ada"}))
	})

	It("gives Nil, unwrapped, for a miss", func() {
		Expect([]error{
			errOf(redis.As[*int](rdb.Get(ctx, "missing"))),
			errOf(redis.As[redis.JSON[cart]](rdb.Get(ctx, "missing"))),
			errOf(redis.As[[]int](lua("return false"))),
			errOf(redis.As[user](rdb.HGetAll(ctx, "missing"))),
			errOf(redis.As[*user](rdb.Do(ctx, "hgetall", "missing"))),
			errOf(redis.As[user](rdb.HMGet(ctx, "missing", "id"))),
		}).To(HaveEach(BeIdenticalTo(redis.Nil)))
		Expect(redis.As[map[string]int](rdb.HGetAll(ctx, "missing"))).To(Equal(map[string]int{}))
		Expect(redis.As[[]int](rdb.LRange(ctx, "missing", 0, -1))).To(Equal([]int{}))
	})

	It("gives an error and no value if any part fails", func() {
		Expect(errOf(redis.As[int](rdb.Get(ctx, "ada")))).To(MatchError(HavePrefix("WRONGTYPE")))
		Expect(errOf(redis.As[[]int8](lua("return {1, 300}")))).To(failWith("element 1", "int8"))
		Expect(errOf(redis.As[[]int](lua("return {1, redis.error_reply('BAD luck')}")))).To(failWith("element 1", "BAD luck"))
		Expect(errOf(redis.As[int](lua("return {1}")))).To(failWith("does not fit int"))
		Expect(errOf(redis.As[time.Time](lua("return {}")))).To(failWith("time.Time"))
		Expect(errOf(redis.As[int](nil))).To(failWith("nil"))
		Expect(errOf(redis.As[int]((*redis.IntCmd)(nil)))).To(failWith("nil"))
	})

	It("returns a copy", func() {
		cmd := rdb.HGetAll(ctx, "ada")
		clear(as[map[string]string](cmd))
		Expect(cmd.Val()).To(HaveLen(3))
	})
}, func(protocol int) string { return fmt.Sprint("RESP", protocol) }, Entry(nil, 2), Entry(nil, 3))

var _ = Describe("JSON", func() {
	It("is stored as plain JSON, and as one value", func() {
		Must(rdb.RPush(ctx, "l", redis.JSON[[]int]{V: []int{1, 2}}))
		Must(rdb.RPush(ctx, "l", redis.JSON[user]{V: user{ID: 1}}, redis.JSON[*cart]{}, redis.JSON[version]{V: version{1, 2}}))
		Expect(rdb.LRange(ctx, "l", 0, -1).Result()).To(Equal([]string{`[1,2]`, `{"ID":1,"Name":"","Age":0}`, `null`, `"v1.2"`}))
	})

	It("replaces its value, but not with part of a bad one", func() {
		Must(rdb.MSet(ctx, "good", `{"a":1}`, "bad", `{"b":2,"c":"x"}`))
		counts := redis.JSON[map[string]int]{V: map[string]int{"old": 0}}
		Expect(rdb.Get(ctx, "good").Scan(&counts)).To(Succeed())
		Expect(rdb.Get(ctx, "bad").Scan(&counts)).To(failWith("JSON[map[string]int]", "cannot unmarshal string"))
		Expect(counts.V).To(Equal(map[string]int{"a": 1}))
	})
})
