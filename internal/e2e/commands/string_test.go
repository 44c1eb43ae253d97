package commands_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// inAnHour is a time far enough ahead that no spec sees it pass, with milliseconds.
var inAnHour = time.Now().Add(time.Hour).Truncate(time.Second).Add(250 * time.Millisecond)

// expectToLive checks that key expires in about an hour.
func expectToLive(key string) {
	GinkgoHelper()
	Expect(rdb.PTTL(ctx, key).Result()).To(BeNumerically("~", time.Hour, 20*time.Minute))
}

func expectNoExpiry(key string) {
	GinkgoHelper()
	Expect(rdb.TTL(ctx, key).Result()).To(Equal(time.Duration(-1)))
}

// expectRefused checks that the client itself failed cmd, and said why.
func expectRefused(cmd redis.Cmder, why string) {
	GinkgoHelper()
	Expect(cmd.Err()).To(MatchError(And(HavePrefix("redis: "), ContainSubstring(why))))
}

var _ = describe("strings", func() {
	It("sets and gets", func() {
		Expect(rdb.Get(ctx, "k").Err()).To(Equal(redis.Nil))
		Expect(rdb.Set(ctx, "k", "v", 0).Result()).To(Equal("OK"))
		Expect(rdb.Get(ctx, "k").Result()).To(Equal("v"))
		Expect(rdb.GetSet(ctx, "k", 2).Result()).To(Equal("v"))
		Expect(rdb.GetDel(ctx, "k").Result()).To(Equal("2"))
		Expect(rdb.GetDel(ctx, "k").Err()).To(Equal(redis.Nil))
		Expect(rdb.GetSet(ctx, "k", 3).Err()).To(Equal(redis.Nil))
	})

	It("sets, keeps and removes an expiration", func() {
		Must(rdb.Set(ctx, "k", 1, time.Hour+time.Millisecond))
		Must(rdb.Set(ctx, "k", 2, redis.KeepTTL))
		Expect(rdb.GetEx(ctx, "k", redis.KeepTTL).Result()).To(Equal("2"))
		expectToLive("k")
		Expect(rdb.GetEx(ctx, "k", 0).Result()).To(Equal("2"))
		expectNoExpiry("k")
		Must(rdb.GetEx(ctx, "k", time.Hour))
		expectToLive("k")
		Must(rdb.Set(ctx, "k", 3, 0))
		expectNoExpiry("k")
		Expect(rdb.SetEx(ctx, "k", 4, time.Hour).Result()).To(Equal("OK"))
		expectToLive("k")
	})

	It("edits a string in place", func() {
		Expect(rdb.Append(ctx, "k", "hello").Result()).To(BeEquivalentTo(5))
		Expect(rdb.SetRange(ctx, "k", 3, "ping").Result()).To(BeEquivalentTo(7))
		Expect(rdb.GetRange(ctx, "k", 1, -2).Result()).To(Equal("elpin"))
		Expect(rdb.StrLen(ctx, "k").Result()).To(BeEquivalentTo(7))
	})

	It("counts", func() {
		Expect(rdb.Incr(ctx, "n").Result()).To(BeEquivalentTo(1))
		Expect(rdb.IncrBy(ctx, "n", 10).Result()).To(BeEquivalentTo(11))
		Expect(rdb.Decr(ctx, "n").Result()).To(BeEquivalentTo(10))
		Expect(rdb.DecrBy(ctx, "n", 12).Result()).To(BeEquivalentTo(-2))
		Expect(rdb.IncrByFloat(ctx, "n", 0.5).Result()).To(Equal(-1.5))
		Expect(rdb.Incr(ctx, "n").Err()).To(MatchError(ContainSubstring("not an integer")))
	})

	It("sets and gets several keys", func() {
		Expect(rdb.MSet(ctx, map[string]int{"a": 1, "b": 2}).Result()).To(Equal("OK"))
		Expect(rdb.MSetNX(ctx, "b", 0, "c", 3).Result()).To(BeFalse())
		Expect(rdb.MSetNX(ctx, []string{"d", "4"}).Result()).To(BeTrue())
		Expect(rdb.MGet(ctx, "a", "b", "c", "d").Result()).To(Equal([]any{"1", "2", nil, "4"}))
	})

	It("uses the caller's buffers", func() {
		Expect(rdb.SetFromBuffer(ctx, "k", []byte("a\r\nb")).Result()).To(Equal("OK"))
		buf := []byte("......")
		cmd := rdb.GetToBuffer(ctx, "k", buf)
		Expect(cmd.Result()).To(Equal(4))
		Expect(cmd.Bytes()).To(BeEquivalentTo("a\r\nb"))
		Expect(buf).To(BeEquivalentTo("a\r\nb.."))
		expectRefused(rdb.GetToBuffer(ctx, "k", buf[:3]), "need 4 bytes, have 3")
		Expect(rdb.GetToBuffer(ctx, "missing", buf).Err()).To(Equal(redis.Nil))
	})

	It("sets only a missing key, or only an existing one", func() {
		Expect(rdb.SetXX(ctx, "k", 1, 0).Result()).To(BeFalse())
		Expect(rdb.SetNX(ctx, "k", 2, time.Hour).Result()).To(BeTrue())
		Expect(rdb.SetNX(ctx, "k", 3, 0).Result()).To(BeFalse())
		Expect(rdb.SetXX(ctx, "k", 4, redis.KeepTTL).Result()).To(BeTrue())
		Expect(rdb.Get(ctx, "k").Result()).To(Equal("4"))
		expectToLive("k")
	})

	It("does not take a lock whose time has run out", func() {
		Expect(rdb.SetNX(ctx, "k", 1, -time.Second).Err()).To(MatchError(ContainSubstring("invalid expire time")))
	})

	It("sets with options", func() {
		Expect(rdb.SetArgs(ctx, "k", 1, redis.SetArgs{Mode: "xx"}).Err()).To(Equal(redis.Nil))
		Expect(rdb.SetArgs(ctx, "k", 2, redis.SetArgs{Mode: " Nx ", TTL: time.Hour}).Result()).To(Equal("OK"))
		Expect(rdb.SetArgs(ctx, "k", 3, redis.SetArgs{Get: true, KeepTTL: true}).Result()).To(Equal("2"))
		expectToLive("k")
		for key, at := range map[string]time.Time{"ms": inAnHour, "s": inAnHour.Truncate(time.Second)} {
			Must(rdb.SetArgs(ctx, key, 1, redis.SetArgs{ExpireAt: at}))
			expectToLive(key)
		}
	})

	It("compares a value before it sets", func() {
		needsVersion("8.4")
		Must(rdb.Set(ctx, "k", 1, 0))
		Expect(rdb.SetIFEQ(ctx, "k", 2, 0, 0).Err()).To(Equal(redis.Nil))
		Expect(rdb.SetIFEQ(ctx, "k", 2, 1, 0).Result()).To(Equal("OK"))
		Expect(rdb.SetIFNE(ctx, "k", 3, 2, 0).Err()).To(Equal(redis.Nil))
		Expect(rdb.SetIFNE(ctx, "k", 3, 0, 0).Result()).To(Equal("OK"))
		Expect(rdb.SetIFEQGet(ctx, "k", 4, 3, 0).Result()).To(Equal("3"))
		Expect(rdb.SetIFNEGet(ctx, "k", 5, 0, time.Hour).Result()).To(Equal("4"))
		expectToLive("k")
		Expect(rdb.SetArgs(ctx, "k", 6, redis.SetArgs{Mode: "IfEq", MatchValue: 5}).Result()).To(Equal("OK"))
		Expect(rdb.DelExArgs(ctx, "k", redis.DelExArgs{Mode: "IFNE", MatchValue: 6}).Result()).To(BeZero())
		Expect(rdb.DelExArgs(ctx, "k", redis.DelExArgs{Mode: "IFEQ", MatchValue: 6}).Result()).To(BeEquivalentTo(1))
	})

	It("compares a digest before it sets", func() {
		needsVersion("8.4")
		digest := func() uint64 { return Must(rdb.Digest(ctx, "k")).Val() }
		Expect(rdb.Digest(ctx, "k").Err()).To(Equal(redis.Nil))
		Must(rdb.Set(ctx, "k", "ohmytext", 0))
		Expect(digest()).To(Equal(uint64(14248669812456762974)))
		Expect(rdb.SetIFDEQ(ctx, "k", 1, 7, 0).Err()).To(Equal(redis.Nil))
		Expect(rdb.SetIFDEQ(ctx, "k", 1, digest(), 0).Result()).To(Equal("OK"))
		Expect(rdb.SetIFDNE(ctx, "k", 2, digest(), 0).Err()).To(Equal(redis.Nil))
		Expect(rdb.SetIFDNE(ctx, "k", 2, 7, 0).Result()).To(Equal("OK"))
		Expect(rdb.SetIFDEQGet(ctx, "k", 3, digest(), 0).Result()).To(Equal("2"))
		Expect(rdb.SetIFDNEGet(ctx, "k", 4, 7, 0).Result()).To(Equal("3"))
		Expect(rdb.SetArgs(ctx, "k", 5, redis.SetArgs{Mode: "ifdeq", MatchDigest: digest(), Get: true}).Result()).To(Equal("4"))
		Expect(rdb.DelExArgs(ctx, "k", redis.DelExArgs{Mode: "IFDEQ", MatchDigest: digest()}).Result()).To(BeEquivalentTo(1))
	})

	It("sets several keys with an expiration", func() {
		needsCommand("msetex")
		args := redis.MSetEXArgs{Condition: redis.NX, Expiration: &redis.ExpirationOption{Mode: "ex", Value: 3600}}
		Expect(rdb.MSetEX(ctx, args, map[string]int{"a": 1, "b": 2}).Result()).To(BeEquivalentTo(1))
		Expect(rdb.MSetEX(ctx, args, "a", 3).Result()).To(BeZero())
		args = redis.MSetEXArgs{Condition: redis.XX, Expiration: &redis.ExpirationOption{Mode: redis.KEEPTTL}}
		Expect(rdb.MSetEX(ctx, args, "b", 4).Result()).To(BeEquivalentTo(1))
		Expect(rdb.MGet(ctx, "a", "b").Result()).To(Equal([]any{"1", "4"}))
		expectToLive("b")
	})

	It("counts within bounds", func() {
		needsCommand("increx")
		hour := &redis.ExpirationOption{Mode: redis.PX, Value: 3_600_000}
		Expect(rdb.IncrEXInt(ctx, "n", redis.IncrEXIntArgs{Expiration: hour, ENX: true}).Result()).
			To(Equal(redis.IncrEXIntResult{Value: 1, AppliedIncrement: 1}))
		expectToLive("n")
		args := redis.IncrEXIntArgs{By: 9, HasBy: true, UBound: 4, HasUBound: true}
		Expect(rdb.IncrEXInt(ctx, "n", args).Result()).To(Equal(redis.IncrEXIntResult{Value: 1}))
		args.Saturate = true
		Expect(rdb.IncrEXInt(ctx, "n", args).Result()).To(Equal(redis.IncrEXIntResult{Value: 4, AppliedIncrement: 3}))
		Expect(rdb.IncrEXFloat(ctx, "n", redis.IncrEXFloatArgs{
			By: -9, LBound: 1.5, HasLBound: true, Saturate: true, Expiration: &redis.ExpirationOption{Mode: redis.PERSIST},
		}).Result()).To(Equal(redis.IncrEXFloatResult{Value: 1.5, AppliedIncrement: -2.5}))
		expectNoExpiry("n")
	})

	It("finds the longest common subsequence", func() {
		needsCommand("lcs")
		Must(rdb.MSet(ctx, "a", "red wing", "b", "rewind"))
		Expect(rdb.LCS(ctx, &redis.LCSQuery{Key1: "a", Key2: "b"}).Result()).To(Equal(&redis.LCSMatch{MatchString: "rewin"}))
		Expect(rdb.LCS(ctx, &redis.LCSQuery{Key1: "a", Key2: "b", Len: true}).Result()).To(Equal(&redis.LCSMatch{Len: 5}))
		Expect(rdb.LCS(ctx, &redis.LCSQuery{Key1: "a", Key2: "b", Idx: true, MinMatchLen: 3, WithMatchLen: true}).Result()).
			To(Equal(&redis.LCSMatch{Len: 5, Matches: []redis.LCSMatchedPosition{
				{Key1: redis.LCSPosition{Start: 4, End: 6}, Key2: redis.LCSPosition{Start: 2, End: 4}, MatchLen: 3},
			}}))
	})

	It("refuses options that it would have to drop, and changes nothing", func() {
		Must(rdb.Set(ctx, "k", 1, 0))
		expectRefused(rdb.SetArgs(ctx, "k", 2, redis.SetArgs{MatchValue: 0}), "MatchValue needs Mode")
		expectRefused(rdb.SetArgs(ctx, "k", 2, redis.SetArgs{Mode: "IFNE", Get: true}), "needs a MatchValue")
		expectRefused(rdb.SetArgs(ctx, "k", 2, redis.SetArgs{TTL: redis.KeepTTL}), "set SetArgs.KeepTTL")
		expectRefused(rdb.DelExArgs(ctx, "k", redis.DelExArgs{MatchDigest: 7}), "MatchDigest needs Mode")
		expectRefused(rdb.DelExArgs(ctx, "k", redis.DelExArgs{Mode: "IFDNE"}), "needs a MatchDigest")
		expectRefused(rdb.MSetEX(ctx, redis.MSetEXArgs{}, "k", 2, "xx"), "a value for each name")
		expectRefused(rdb.MSetEX(ctx, redis.MSetEXArgs{}, struct{}{}), "can't marshal struct {}")
		expectRefused(rdb.MSetEX(ctx, redis.MSetEXArgs{Expiration: &redis.ExpirationOption{Value: 5}}, "k", 2), `or KEEPTTL, not ""`)
		expectRefused(rdb.IncrEXInt(ctx, "k", redis.IncrEXIntArgs{By: 5}), "By is 5, but HasBy is not set")
		expectRefused(rdb.IncrEXFloat(ctx, "k", redis.IncrEXFloatArgs{By: 1, UBound: 1}), "HasUBound")
		expectRefused(rdb.IncrEXInt(ctx, "k", redis.IncrEXIntArgs{Expiration: &redis.ExpirationOption{Mode: redis.KEEPTTL}}), `not "KEEPTTL"`)
		expectRefused(rdb.LCS(ctx, nil), "not nil")
		expectRefused(rdb.LCS(ctx, &redis.LCSQuery{Len: true, Idx: true}), "both Len and Idx")
		expectRefused(rdb.LCS(ctx, &redis.LCSQuery{WithMatchLen: true}), "need Idx")
		Expect(rdb.Get(ctx, "k").Result()).To(Equal("1"))
	})
})
