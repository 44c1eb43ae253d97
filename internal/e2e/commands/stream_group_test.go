package commands_test

import (
	"math"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// readGroup reads stream "s" for group "g" without waiting.
func readGroup(consumer, id string, count int64) *redis.XStreamSliceCmd {
	return rdb.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "g", Consumer: consumer, Streams: []string{"s", id}, Count: count, Block: -1})
}

// deliverThree makes a stream "s" of four entries, of which group "g" has
// delivered the first three to "ann".
func deliverThree() {
	GinkgoHelper()
	fillStream("s", 1, 4)
	Expect(rdb.XGroupCreate(ctx, "s", "g", "0").Result()).To(Equal("OK"))
	Expect(readGroup("ann", ">", 3).Result()).To(Equal([]redis.XStream{{Stream: "s", Messages: streamEntries(1, 2, 3)}}))
}

var _ = describe("consumer groups", func() {
	BeforeEach(deliverThree)
	pending := func(a redis.XPendingExtArgs) []redis.XPendingExt {
		a.Stream = "s"
		a.Group = "g"
		a.Start = "-"
		a.End = "+"
		a.Count = 10
		return Must(rdb.XPendingExt(ctx, &a)).Val()
	}
	// age makes a pending entry an hour idle.
	age := func(id string) {
		Must(rdb.Do(ctx, "xclaim", "s", "g", "ann", 0, id, "idle", time.Hour.Milliseconds(), "justid"))
	}

	It("creates, rewinds and deletes groups and consumers", func() {
		Expect(rdb.XGroupCreate(ctx, "s", "g", "0").Err()).To(MatchError(HavePrefix("BUSYGROUP")))
		Expect(rdb.XGroupCreateMkStream(ctx, "new", "g", "$").Result()).To(Equal("OK"))
		Expect(rdb.XGroupCreateConsumer(ctx, "s", "g", "bob").Result()).To(BeEquivalentTo(1))
		Expect(rdb.XGroupDelConsumer(ctx, "s", "g", "ann").Result()).To(BeEquivalentTo(3))
		Expect(rdb.XGroupSetID(ctx, "s", "g", "1").Result()).To(Equal("OK"))
		Expect(readGroup("bob", ">", 1).Result()).To(HaveExactElements(HaveField("Messages", streamEntries(2))))
		Expect(rdb.XGroupDestroy(ctx, "s", "g").Result()).To(BeEquivalentTo(1))
		Expect(readGroup("bob", ">", 1).Err()).To(MatchError(HavePrefix("NOGROUP")))
	})

	It("keeps entries pending until they are acknowledged", func() {
		Must(readGroup("bob", ">", 0))
		Expect(rdb.XPending(ctx, "s", "g").Result()).To(Equal(&redis.XPending{
			Count: 4, Lower: "1-0", Higher: "4-0", Consumers: map[string]int64{"ann": 3, "bob": 1}}))
		Expect(rdb.XAck(ctx, "s", "g", "1-0", "2-0", "3-0", "4-0", "9-0").Result()).To(BeEquivalentTo(4))
		Expect(rdb.XPending(ctx, "s", "g").Result()).To(Equal(&redis.XPending{Consumers: map[string]int64{}}))
		Expect(readGroup("ann", "0", 0).Result()).To(Equal([]redis.XStream{{Stream: "s", Messages: []redis.XMessage{}}}))
	})

	It("reads without acknowledgement, then times out", func() {
		args := &redis.XReadGroupArgs{Group: "g", Consumer: "bob", Streams: []string{"s", ">"}, NoAck: true, Block: time.Millisecond}
		Expect(rdb.XReadGroup(ctx, args).Result()).To(HaveExactElements(HaveField("Messages", streamEntries(4))))
		Expect(pending(redis.XPendingExtArgs{Consumer: "bob"})).To(BeEmpty())
		Expect(rdb.XReadGroup(ctx, args).Err()).To(Equal(redis.Nil))
	})

	It("lists idle entries", func() {
		age("2-0")
		Expect(pending(redis.XPendingExtArgs{Consumer: "ann"})).To(HaveLen(3))
		Expect(pending(redis.XPendingExtArgs{Idle: time.Hour})).To(HaveExactElements(And(
			HaveField("ID", "2-0"), HaveField("Consumer", "ann"), HaveField("RetryCount", int64(1)),
			HaveField("Idle", BeNumerically("~", time.Hour, 10*time.Minute)))))
	})

	It("claims given entries", func() {
		age("2-0")
		args := &redis.XClaimArgs{Stream: "s", Group: "g", Consumer: "bob", MinIdle: time.Hour, Messages: []string{"1-0", "2-0"}}
		Expect(rdb.XClaim(ctx, args).Result()).To(Equal(streamEntries(2)))
		args.MinIdle = 0
		Expect(rdb.XClaimJustID(ctx, args).Result()).To(Equal(args.Messages))
		Expect(pending(redis.XPendingExtArgs{Consumer: "bob"})).To(HaveLen(2))
	})

	It("claims page by page", func() {
		args := &redis.XAutoClaimArgs{Stream: "s", Group: "g", Consumer: "bob", Start: "0", Count: 2}
		entries, next, err := rdb.XAutoClaim(ctx, args).Result()
		Expect(entries, err).To(Equal(streamEntries(1, 2)))

		args.Start = next
		ids, next, err := rdb.XAutoClaimJustID(ctx, args).Result()
		Expect(ids, err).To(Equal([]string{"3-0"}))
		Expect(next).To(Equal("0-0"))
	})

	Context("when a pending entry is deleted", func() {
		BeforeEach(func() { Must(rdb.XDel(ctx, "s", "2-0")) })
		claim := &redis.XAutoClaimArgs{Stream: "s", Group: "g", Consumer: "bob", Start: "0"}

		It("reads it back without values", func() {
			want := streamEntries(1, 2, 3)
			want[1].Values = nil
			Expect(readGroup("ann", "0", 0).Result()).To(HaveExactElements(HaveField("Messages", want)))
		})
		It("claims the others", func() {
			args := &redis.XClaimArgs{Stream: "s", Group: "g", Consumer: "bob", Messages: []string{"1-0", "2-0", "3-0"}}
			Expect(rdb.XClaim(ctx, args).Result()).To(Equal(streamEntries(1, 3)))
			entries, _, err := rdb.XAutoClaim(ctx, claim).Result()
			Expect(entries, err).To(Equal(streamEntries(1, 3)))
		})
		It("names it while claiming", func() {
			needsVersion("7.0")
			entries, next, deleted, err := rdb.XAutoClaimWithDeleted(ctx, claim).Result()
			Expect(entries, err).To(Equal(streamEntries(1, 3)))
			Expect(next).To(Equal("0-0"))
			Expect(deleted).To(Equal([]string{"2-0"}))
		})
	})

	It("leaves out the nulls that Redis 6.2 gives for claimed entries that are deleted", func() {
		client, _ := scripted(map[string]string{
			"xautoclaim": "*2\r\n$3\r\n0-0\r\n*2\r\n$-1\r\n*2\r\n$3\r\n3-0\r\n*2\r\n$1\r\nn\r\n$1\r\n3\r\n",
		})
		entries, next, deleted, err := client.XAutoClaimWithDeleted(ctx, &redis.XAutoClaimArgs{}).Result()
		Expect(entries, err).To(Equal(streamEntries(3)))
		Expect(next).To(Equal("0-0"))
		Expect(deleted).To(BeEmpty())
	})

	It("acknowledges and deletes at once", func() {
		needsCommand("xackdel")
		Expect(rdb.XAckDel(ctx, "s", "g", "ACKED", "1-0", "9-0").Result()).To(Equal([]any{int64(1), int64(-1)}))
		Expect(rdb.XLen(ctx, "s").Result()).To(BeEquivalentTo(3))
	})

	It("claims idle entries while reading", func() {
		needsVersion("8.4")
		age("2-0")
		args := &redis.XReadGroupArgs{Group: "g", Consumer: "bob", Streams: []string{"s", ">"}, Claim: 30 * time.Minute}
		Expect(Must(rdb.XReadGroup(ctx, args)).Val()[0].Messages).To(HaveExactElements(
			And(HaveField("ID", "2-0"), HaveField("DeliveredCount", int64(1)),
				HaveField("MillisElapsedFromDelivery", BeNumerically(">=", time.Hour.Milliseconds()))),
			streamEntries(4)[0]))
	})

	It("releases entries", func() {
		needsPlainReads() // XPENDING gives a count of 2^63-1
		needsCommand("xnack")
		seven := uint64(7)
		for _, args := range []redis.XNackArgs{
			{Mode: redis.XNackModeSilent, IDs: []string{"1-0"}},
			{Mode: redis.XNackModeFail, IDs: []string{"2-0"}},
			{Mode: redis.XNackModeFatal, IDs: []string{"3-0"}},
			{Mode: "fail ", IDs: []string{"4-0"}, RetryCount: &seven, Force: true},
		} {
			args.Stream = "s"
			args.Group = "g"
			Expect(rdb.XNack(ctx, &args).Result()).To(BeEquivalentTo(1))
		}
		Expect(pending(redis.XPendingExtArgs{})).To(Equal([]redis.XPendingExt{
			{ID: "1-0", Idle: -time.Millisecond, RetryCount: 0},
			{ID: "2-0", Idle: -time.Millisecond, RetryCount: 1},
			{ID: "3-0", Idle: -time.Millisecond, RetryCount: math.MaxInt64},
			{ID: "4-0", Idle: -time.Millisecond, RetryCount: 7},
		}))
		Expect(Must(rdb.XInfoStreamFull(ctx, "s", 0)).Val().Groups).To(HaveExactElements(HaveField("NackedCount", uint64(4))))
	})
})
