package client_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"net"
	"reflect"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

type (
	userID   int64
	twoFaced struct{}
	audit    struct {
		By string `redis:"by"`
	}
	profile struct {
		audit
		ID       userID `redis:"id"`
		Note     string `redis:"note,omitempty"`
		Skipped  string `redis:"-"`
		Untagged string
	}
)

func (twoFaced) MarshalBinary() ([]byte, error) { return []byte("binary"), nil }
func (twoFaced) MarshalText() ([]byte, error)   { return []byte("text"), nil }

var _ = Describe("what go-redis programs rely on", func() {
	DescribeTable("an argument is sent as",
		func(value any, want string) { Expect(rdb.Echo(ctx, value).Result()).To(Equal(want)) },
		Entry(nil, nil, ""), Entry(nil, (*string)(nil), ""), Entry(nil, []byte(nil), ""), Entry(nil, (*int)(nil), "0"),
		Entry(nil, true, "1"), Entry(nil, false, "0"), Entry(nil, byte('a'), "97"), Entry(nil, 'a', "97"),
		Entry(nil, 1e-7, "0.0000001"), Entry(nil, math.Inf(1), "+Inf"), Entry(nil, float32(0.1), "0.10000000149011612"),
		Entry(nil, time.Second, "1000000000"),
		Entry(nil, time.Date(2024, 1, 2, 3, 4, 5, 6, time.FixedZone("", 3600)), "2024-01-02T03:04:05.000000006+01:00"),
		Entry(nil, net.IP{65, 66, 67, 68}, "ABCD"), Entry(nil, twoFaced{}, "binary"),
		Entry(nil, userID(7), "7"), Entry(nil, json.RawMessage(`{}`), "{}"),
		Entry(nil, big.NewInt(12), "12"),
	)

	It("flattens a sole slice, map or struct, but not in Do", func() {
		Must(rdb.HSet(ctx, "h", []string{"a", "1"}))
		Must(rdb.HSet(ctx, "h", map[string]any{"b": 2}))
		Must(rdb.HSet(ctx, "h", profile{audit: audit{By: "me"}, ID: 7, Skipped: "x", Untagged: "x"}))
		all := rdb.HGetAll(ctx, "h")
		Expect(all.Result()).To(Equal(map[string]string{"a": "1", "b": "2", "by": "me", "id": "7"}))
		var got profile
		Expect(all.Scan(&got)).To(Succeed())
		Expect(got).To(Equal(profile{audit: audit{By: "me"}, ID: 7}))
		Expect(rdb.Do(ctx, "del", []string{"h"}).Err()).To(MatchError(ContainSubstring("[]string")))
	})

	It("words expiries and timeouts", func() {
		p := rdb.Pipeline()
		block := func(d time.Duration) redis.Cmder {
			return p.XRead(ctx, &redis.XReadArgs{Streams: []string{"s", "0"}, Block: d})
		}
		Expect(p.Set(ctx, "k", 1, 1500*time.Millisecond).Args()).To(Equal([]any{"set", "k", 1, "px", int64(1500)}))
		for cmd, want := range map[redis.Cmder]string{
			p.Set(ctx, "k", 1, -time.Second):          "[set k 1]",
			p.Set(ctx, "k", 1, redis.KeepTTL):         "[set k 1 keepttl]",
			p.Set(ctx, "k", 1, time.Minute):           "[set k 1 ex 60]",
			p.Set(ctx, "k", 1, time.Nanosecond):       "[set k 1 px 1]",
			p.GetEx(ctx, "k", 0):                      "[getex k persist]",
			p.Expire(ctx, "k", 1900*time.Millisecond): "[expire k 1]",
			p.BLPop(ctx, time.Millisecond, "k"):       "[blpop k 1]",
			block(0):                                  "[xread block 0 streams s 0]",
			block(-1):                                 "[xread streams s 0]",
			block(time.Microsecond):                   "[xread block 1 streams s 0]",
		} {
			Expect(fmt.Sprint(cmd.Args())).To(Equal(want))
		}
	})

	for protocol, hash := range map[int]any{2: []any{"f", "1"}, 3: map[any]any{"f": "1"}} {
		It(fmt.Sprint("gives replies their shapes in RESP", protocol), func() {
			c := Connect(redis.Options{Addr: server.Addr(), Protocol: protocol})
			Must(c.Set(ctx, "k", "v", 0))
			Must(c.HSet(ctx, "h", "f", 1))
			Must(c.ZAdd(ctx, "z", redis.Z{Member: 7, Score: 1}))
			Must(c.XAdd(ctx, &redis.XAddArgs{Stream: "s", Values: []any{"n", 1}}))

			Expect(c.Get(ctx, "none").Err()).To(And(Equal(redis.Nil), MatchError("redis: nil")))
			Expect(c.Incr(ctx, "k").Err()).To(MatchError("ERR value is not an integer or out of range"))
			Expect(c.TTL(ctx, "k").Result()).To(Equal(time.Duration(-1)))
			Expect(c.TTL(ctx, "none").Result()).To(Equal(time.Duration(-2)))
			Expect(c.MGet(ctx, "k", "none").Result()).To(Equal([]any{"v", nil}))
			Expect(c.HMGet(ctx, "h", "none").Result()).To(Equal([]any{nil}))
			Expect(c.GeoPos(ctx, "z", "none").Result()).To(Equal([]*redis.GeoPos{nil}))
			Expect(c.ZMScore(ctx, "z", "none").Result()).To(Equal([]float64{0}))
			Expect(c.HGetAll(ctx, "none").Result()).To(Equal(map[string]string{}))
			Expect(c.LRange(ctx, "none", 0, -1).Result()).To(Equal([]string{}))
			Expect(c.SetNX(ctx, "k", 1, time.Minute).Result()).To(BeFalse())
			Expect(c.SetArgs(ctx, "k", 1, redis.SetArgs{Mode: "NX"}).Err()).To(Equal(redis.Nil))
			Expect(c.ZRangeWithScores(ctx, "z", 0, -1).Result()).To(Equal([]redis.Z{{Member: "7", Score: 1}}))
			Expect(c.XRange(ctx, "s", "-", "+").Result()).To(ConsistOf(HaveField("Values", map[string]any{"n": "1"})))
			Expect(c.Do(ctx, "hgetall", "h").Result()).To(Equal(hash))
			Expect(c.Eval(ctx, "return false", nil).Err()).To(Equal(redis.Nil))
			Expect(c.Get(ctx, "k").String()).To(Equal("get k: v"))
		})
	}

	It("leaves the slice from Bytes to the caller", func() {
		first, err := rdb.Echo(ctx, "first").Bytes()
		Must(rdb.Echo(ctx, "other"))
		Expect(first, err).To(BeEquivalentTo("first"))
	})

	It("refuses a command without a name, and sends one that it does not know", func() {
		Expect(rdb.Do(ctx).Err()).To(MatchError(ContainSubstring("no name")))
		Expect(rdb.Do(ctx, "my.command", "k").Err()).To(MatchError(HavePrefix("ERR unknown command")))
	})

	It("has the fields that mocks set by reflection", func() {
		for cmd, names := range map[redis.Cmder][]string{
			&redis.StringCmd{}: {"val"}, &redis.ScanCmd{}: {"page", "cursor"}, &redis.KeyValuesCmd{}: {"key", "val"},
			&redis.XAutoClaimCmd{}: {"start", "val"}, &redis.GeoLocationCmd{}: {"locations"},
		} {
			for _, name := range names {
				Expect(reflect.ValueOf(cmd).Elem().FieldByName(name).IsValid()).To(BeTrue(), "%T.%s", cmd, name)
			}
		}
	})
})
