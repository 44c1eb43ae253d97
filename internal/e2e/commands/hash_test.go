package commands_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = scriptedOnly("HIMPORT needs Redis 8.10", "HImportPrepare", "HImportSet", "HImportDiscard", "HImportDiscardAll")

var _ = describe("hashes", func() {
	BeforeEach(func() { Expect(rdb.HSet(ctx, "h", "a", 1, "b", 22).Result()).To(BeEquivalentTo(2)) })

	expectFieldToLive := func(field string) {
		GinkgoHelper()
		Expect(rdb.HTTL(ctx, "h", field).Result()).To(HaveExactElements(BeNumerically("~", 3600, 1200)))
	}

	It("reads fields", func() {
		Expect(rdb.HGet(ctx, "h", "a").Result()).To(Equal("1"))
		Expect(rdb.HGet(ctx, "h", "c").Err()).To(Equal(redis.Nil))
		Expect(rdb.HMGet(ctx, "h", "b", "c").Result()).To(Equal([]any{"22", nil}))
		Expect(rdb.HGetAll(ctx, "h").Result()).To(Equal(map[string]string{"a": "1", "b": "22"}))
		Expect(rdb.HGetAll(ctx, "missing").Result()).To(Equal(map[string]string{}))
		Expect(rdb.HKeys(ctx, "h").Result()).To(ConsistOf("a", "b"))
		Expect(rdb.HVals(ctx, "h").Result()).To(ConsistOf("1", "22"))
		Expect(rdb.HLen(ctx, "h").Result()).To(BeEquivalentTo(2))
		Expect(rdb.HStrLen(ctx, "h", "b").Result()).To(BeEquivalentTo(2))
		Expect(rdb.HExists(ctx, "h", "a").Result()).To(BeTrue())
		Expect(rdb.HExists(ctx, "h", "c").Result()).To(BeFalse())
	})

	It("writes fields", func() {
		Expect(rdb.HMSet(ctx, "h", map[string]any{"c": 3}).Result()).To(BeTrue())
		Expect(rdb.HSetNX(ctx, "h", "c", 0).Result()).To(BeFalse())
		Expect(rdb.HSetNX(ctx, "h", "d", 4).Result()).To(BeTrue())
		Expect(rdb.HIncrBy(ctx, "h", "c", -5).Result()).To(BeEquivalentTo(-2))
		Expect(rdb.HIncrByFloat(ctx, "h", "d", 0.25).Result()).To(Equal(4.25))
		Expect(rdb.HDel(ctx, "h", "a", "b", "e").Result()).To(BeEquivalentTo(2))
		Expect(rdb.HGetAll(ctx, "h").Result()).To(Equal(map[string]string{"c": "-2", "d": "4.25"}))
	})

	It("picks random fields", func() {
		Expect(rdb.HRandField(ctx, "h", -5).Result()).To(And(HaveLen(5), HaveEach(BeElementOf("a", "b"))))
		Expect(rdb.HRandFieldWithValues(ctx, "h", 5).Result()).
			To(ConsistOf(redis.KeyValue{Key: "a", Value: "1"}, redis.KeyValue{Key: "b", Value: "22"}))
		Expect(rdb.HRandFieldWithValues(ctx, "missing", 5).Result()).To(Equal([]redis.KeyValue{}))
	})

	It("scans", func() {
		Expect(rdb.HScan(ctx, "h", 0, "b", 5).Iterator().Vals(ctx)).To(HaveExactElements("b", "22"))
	})

	It("scans without values", func() {
		needsVersion("7.4")
		Expect(rdb.HScanNoValues(ctx, "h", 0, "", 0).Iterator().Vals(ctx)).To(ConsistOf("a", "b"))
	})

	It("sets and removes the expiration of fields", func() {
		needsCommand("hexpire")
		for _, expire := range []func() *redis.IntSliceCmd{
			func() *redis.IntSliceCmd { return rdb.HExpire(ctx, "h", time.Hour, "a", "c") },
			func() *redis.IntSliceCmd { return rdb.HPExpire(ctx, "h", time.Hour, "a", "c") },
			func() *redis.IntSliceCmd { return rdb.HExpireAt(ctx, "h", inAnHour, "a", "c") },
			func() *redis.IntSliceCmd { return rdb.HPExpireAt(ctx, "h", inAnHour, "a", "c") },
		} {
			Expect(expire().Result()).To(Equal([]int64{1, -2}))
			expectFieldToLive("a")
			Expect(rdb.HPersist(ctx, "h", "a", "b").Result()).To(Equal([]int64{1, -1}))
		}
	})

	It("expires fields on a condition, and tells when", func() {
		needsCommand("hexpire")
		at := inAnHour.Truncate(time.Second)
		Expect(rdb.HExpireWithArgs(ctx, "h", time.Hour, redis.HExpireArgs{XX: true}, "a").Result()).To(Equal([]int64{0}))
		Expect(rdb.HPExpireWithArgs(ctx, "h", 2*time.Hour, redis.HExpireArgs{NX: true}, "a").Result()).To(Equal([]int64{1}))
		Expect(rdb.HExpireAtWithArgs(ctx, "h", at, redis.HExpireArgs{GT: true}, "a").Result()).To(Equal([]int64{0}))
		Expect(rdb.HPExpireAtWithArgs(ctx, "h", at, redis.HExpireArgs{LT: true}, "a").Result()).To(Equal([]int64{1}))
		Expect(rdb.HExpireTime(ctx, "h", "a", "b").Result()).To(Equal([]int64{at.Unix(), -1}))
		Expect(rdb.HPExpireTime(ctx, "h", "a", "c").Result()).To(Equal([]int64{at.UnixMilli(), -2}))
		Expect(rdb.HPTTL(ctx, "h", "a").Result()).To(HaveExactElements(BeNumerically("~", 3_600_000, 1_200_000)))
	})

	It("gets fields and deletes them", func() {
		needsCommand("hgetdel")
		Expect(rdb.HGetDel(ctx, "h", "a", "c").Result()).To(Equal([]string{"1", ""}))
		Expect(rdb.HKeys(ctx, "h").Result()).To(Equal([]string{"b"}))
	})

	It("gets fields and changes their expiration", func() {
		needsCommand("hgetex")
		hour := &redis.HGetEXOptions{ExpirationType: redis.HGetEXExpirationEX, ExpirationVal: 3600}
		Expect(rdb.HGetEXWithArgs(ctx, "h", hour, "a").Result()).To(Equal([]string{"1"}))
		Expect(rdb.HGetEX(ctx, "h", "a", "c").Result()).To(Equal([]string{"1", ""}))
		expectFieldToLive("a")
		Must(rdb.HGetEXWithArgs(ctx, "h", &redis.HGetEXOptions{ExpirationType: "persist"}, "a"))
		Expect(rdb.HTTL(ctx, "h", "a").Result()).To(Equal([]int64{-1}))
	})

	It("sets fields with an expiration", func() {
		needsCommand("hsetex")
		opt := &redis.HSetEXOptions{Condition: redis.HSetEXFNX, ExpirationType: redis.HSetEXExpirationPXAT, ExpirationVal: inAnHour.UnixMilli()}
		Expect(rdb.HSetEXWithArgs(ctx, "h", opt, "a", "0").Result()).To(BeZero())
		Expect(rdb.HSetEXWithArgs(ctx, "h", opt, "c", "3").Result()).To(BeEquivalentTo(1))
		opt = &redis.HSetEXOptions{Condition: redis.HSetEXFXX, ExpirationType: redis.HSetEXExpirationKEEPTTL}
		Expect(rdb.HSetEXWithArgs(ctx, "h", opt, "c", "4").Result()).To(BeEquivalentTo(1))
		expectFieldToLive("c")
		Expect(rdb.HSetEX(ctx, "h", "d", "5", "e", "6").Result()).To(BeEquivalentTo(1))
		Expect(rdb.HMGet(ctx, "h", "a", "c", "e").Result()).To(Equal([]any{"1", "4", "6"}))
	})

	It("refuses options that it would have to drop", func() {
		expectRefused(rdb.HExpireWithArgs(ctx, "h", time.Hour, redis.HExpireArgs{XX: true, GT: true}, "a"), "one condition, not [XX GT]")
		expectRefused(rdb.HGetEXWithArgs(ctx, "h", &redis.HGetEXOptions{ExpirationVal: 5}, "a"), "expiration mode of HGETEX")
		expectRefused(rdb.HSetEXWithArgs(ctx, "h", &redis.HSetEXOptions{ExpirationVal: 5}, "a", "1"), "expiration mode of HSETEX")
		expectRefused(rdb.HSetEX(ctx, "h", "a", "1", "fnx"), "a value for each name")
	})

	It("imports hashes on one connection", func() {
		client, fake := scripted(map[string]string{"himport": "+OK\r\n"})
		expectRefused(client.HImportPrepare(ctx, "users", "name"), "use Conn")
		conn := client.Conn()
		DeferCleanup(conn.Close)
		Expect(conn.HImportPrepare(ctx, "users", "name", "age").Result()).To(Equal("OK"))
		Expect(conn.HImportSet(ctx, "user:1", "users", "Ada", 36).Result()).To(Equal("OK"))
		Expect(fake.Commands()).To(ContainElements(
			[]string{"himport", "prepare", "users", "name", "age"},
			[]string{"himport", "set", "user:1", "users", "Ada", "36"}))
	})

	It("discards fieldsets", func() {
		client, fake := scripted(map[string]string{"himport": ":1\r\n"})
		conn := client.Conn()
		DeferCleanup(conn.Close)
		Expect(conn.HImportDiscard(ctx, "users").Result()).To(BeEquivalentTo(1))
		Expect(conn.HImportDiscardAll(ctx).Result()).To(BeEquivalentTo(1))
		Expect(fake.Commands()).To(ContainElements([]string{"himport", "discard", "users"}, []string{"himport", "discardall"}))
	})
})
