package commands_test

import (
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// streamEntries returns the entries with these numbers, as fillStream adds them.
func streamEntries(numbers ...int) []redis.XMessage {
	entries := []redis.XMessage{}
	for _, n := range numbers {
		entries = append(entries, redis.XMessage{ID: strconv.Itoa(n) + "-0", Values: map[string]any{"n": strconv.Itoa(n)}})
	}
	return entries
}

// fillStream adds the entries numbered first to last.
func fillStream(key string, first, last int) {
	GinkgoHelper()
	pipe := rdb.Pipeline()
	for n := first; n <= last; n++ {
		pipe.XAdd(ctx, &redis.XAddArgs{Stream: key, ID: strconv.Itoa(n), Values: []any{"n", n}})
	}
	Expect(pipe.Exec(ctx)).Error().NotTo(HaveOccurred())
}

var _ = describe("streams", func() {
	BeforeEach(func() { fillStream("s", 1, 3) })
	all := func() []redis.XMessage { return Must(rdb.XRange(ctx, "s", "-", "+")).Val() }
	add := func(a redis.XAddArgs) *redis.StringCmd {
		a.Stream = "s"
		a.Values = []string{"n", "4"}
		return rdb.XAdd(ctx, &a)
	}

	Describe("adding", func() {
		It("takes values in every form", func() {
			type event struct {
				N int `redis:"n"`
			}
			for _, values := range []any{[]any{"n", 7}, []string{"n", "7"}, map[string]any{"n": 7}, map[string]string{"n": "7"}, event{7}, &event{7}} {
				id := Must(rdb.XAdd(ctx, &redis.XAddArgs{Stream: "s", Values: values})).Val()
				Expect(rdb.XRange(ctx, "s", id, id).Result()).To(Equal([]redis.XMessage{{ID: id, Values: map[string]any{"n": "7"}}}))
			}
			Expect(rdb.XLen(ctx, "s").Result()).To(BeEquivalentTo(9))
		})
		It("can leave a missing stream missing", func() {
			Expect(rdb.XAdd(ctx, &redis.XAddArgs{Stream: "none", NoMkStream: true, Values: []any{"n", 1}}).Err()).To(Equal(redis.Nil))
		})
		It("trims by length", func() {
			Expect(add(redis.XAddArgs{ID: "4", MaxLen: 2}).Result()).To(Equal("4-0"))
			Expect(all()).To(Equal(streamEntries(3, 4)))
		})
		It("trims by ID", func() {
			Must(add(redis.XAddArgs{ID: "4", MinID: "2"}))
			Expect(all()).To(Equal(streamEntries(2, 3, 4)))
		})
		It("trims only whole blocks when approximate", func() {
			Must(add(redis.XAddArgs{ID: "4", MaxLen: 1, Approx: true, Limit: redis.XTrimLimitDisabled}))
			Expect(all()).To(Equal(streamEntries(1, 2, 3, 4)))
		})
		It("drops a producer's duplicates", func() {
			needsCommand("xcfgset")
			Expect(rdb.XCfgSet(ctx, &redis.XCfgSetArgs{Stream: "s", Duration: 600, MaxSize: 50}).Result()).To(Equal("OK"))
			for _, args := range []redis.XAddArgs{{ProducerID: "p", IdempotentID: "i"}, {ProducerID: "q", IdempotentAuto: true}} {
				first := Must(add(args)).Val()
				Expect(add(args).Result()).To(Equal(first))
				Expect(add(args).Result()).To(Equal(first))
			}
			Must(add(redis.XAddArgs{ProducerID: "p", IdempotentID: "j"}))

			counts := And(HaveField("Length", int64(6)), HaveField("IDMPDuration", int64(600)), HaveField("IDMPMaxSize", int64(50)),
				HaveField("PIDsTracked", int64(2)), HaveField("IIDsTracked", int64(3)),
				HaveField("IIDsAdded", int64(3)), HaveField("IIDsDuplicates", int64(4)))
			Expect(rdb.XInfoStream(ctx, "s").Result()).To(counts)
			Expect(rdb.XInfoStreamFull(ctx, "s", 0).Result()).To(counts)
		})
	})

	It("reads ranges", func() {
		Expect(rdb.XRange(ctx, "s", "(1", "+").Result()).To(Equal(streamEntries(2, 3)))
		Expect(rdb.XRangeN(ctx, "s", "-", "+", 2).Result()).To(Equal(streamEntries(1, 2)))
		Expect(rdb.XRevRange(ctx, "s", "2", "-").Result()).To(Equal(streamEntries(2, 1)))
		Expect(rdb.XRevRangeN(ctx, "s", "+", "-", 1).Result()).To(Equal(streamEntries(3)))
		Expect(rdb.XRange(ctx, "none", "-", "+").Result()).To(Equal([]redis.XMessage{}))
	})

	Describe("reading", func() {
		It("takes the IDs in every form, and keeps the order of the streams", func() {
			fillStream("a", 1, 3)
			want := []redis.XStream{{Stream: "s", Messages: streamEntries(3)}, {Stream: "a", Messages: streamEntries(3)}}
			Expect(rdb.XReadStreams(ctx, "s", "a", "2", "2").Result()).To(Equal(want))
			Expect(rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{"s", "a", "2", "2"}}).Result()).To(Equal(want))
			Expect(rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{"s", "a"}, ID: "2"}).Result()).To(Equal(want))
			want[1].Messages = streamEntries(1)
			Expect(rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{"s", "a"}, IDs: []string{"2", "0"}, Count: 1}).Result()).To(Equal(want))
		})
		It("gives Nil if there is nothing new", func() {
			for _, block := range []time.Duration{-1, time.Microsecond} {
				Expect(rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{"s", "$"}, Block: block}).Err()).To(Equal(redis.Nil))
			}
		})
		It("waits for an entry", func() {
			read := make(chan *redis.XStreamSliceCmd, 1)
			go func() { read <- rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{"s", "$"}}) }()
			Eventually(func() (string, error) { return rdb.Do(ctx, "info", "clients").Text() }, "30s").
				Should(ContainSubstring("blocked_clients:1"))
			fillStream("s", 4, 4)
			Expect((<-read).Result()).To(Equal([]redis.XStream{{Stream: "s", Messages: streamEntries(4)}}))
		})
		It("sends the limits that no packaged server knows", func() {
			client, fake := scripted(map[string]string{"xread": "*-1\r\n"})
			Expect(client.XRead(ctx, &redis.XReadArgs{Streams: []string{"s", "0"}, MaxCount: 2, MaxSize: 3, Block: -1}).Err()).To(Equal(redis.Nil))
			Expect(fake.Commands()).To(ContainElement([]string{"xread", "maxcount", "2", "maxsize", "3", "streams", "s", "0"}))
		})
	})

	It("deletes and trims exactly", func() {
		fillStream("s", 4, 6)
		Expect(rdb.XDel(ctx, "s", "5-0", "9-0").Result()).To(BeEquivalentTo(1))
		Expect(rdb.XTrimMaxLen(ctx, "s", 4).Result()).To(BeEquivalentTo(1))
		Expect(rdb.XTrimMinID(ctx, "s", "4").Result()).To(BeEquivalentTo(2))
		Expect(all()).To(Equal(streamEntries(4, 6)))
	})

	// A block holds 100 entries.
	It("trims whole blocks, up to a limit", func() {
		fillStream("s", 4, 450)
		Expect(rdb.XTrimMaxLenApprox(ctx, "s", 1, 150).Result()).To(BeEquivalentTo(100))
		Expect(rdb.XTrimMinIDApprox(ctx, "s", "250", 0).Result()).To(BeEquivalentTo(100))
		Expect(rdb.XTrimMaxLenApprox(ctx, "s", 1, redis.XTrimLimitDisabled).Result()).To(BeEquivalentTo(200))
	})

	It("deletes and trims with regard to groups", func() {
		needsCommand("xdelex")
		fillStream("s", 4, 250)
		Must(rdb.XGroupCreate(ctx, "s", "g", "0"))
		Must(rdb.XReadGroup(ctx, &redis.XReadGroupArgs{Group: "g", Consumer: "c", Streams: []string{"s", ">"}}))

		Must(add(redis.XAddArgs{MaxLen: 1, Mode: "ACKED"}))
		Expect(rdb.XDelEx(ctx, "s", " acked", "1-0", "0-1").Result()).To(Equal([]any{int64(2), int64(-1)}))
		Expect(rdb.XTrimMaxLenMode(ctx, "s", 1, "ACKED").Result()).To(BeZero())
		Expect(rdb.XLen(ctx, "s").Result()).To(BeEquivalentTo(251))

		Expect(rdb.XTrimMaxLenApproxMode(ctx, "s", 1, 100, "KEEPREF").Result()).To(BeEquivalentTo(100))
		Expect(rdb.XTrimMinIDApproxMode(ctx, "s", "201", 0, "KEEPREF").Result()).To(BeEquivalentTo(100))
		Expect(rdb.XTrimMinIDMode(ctx, "s", "211", "DELREF").Result()).To(BeEquivalentTo(10))
		Expect(rdb.XDelEx(ctx, "s", "DELREF", "211-0").Result()).To(Equal([]any{int64(1)}))
		Expect(rdb.XPending(ctx, "s", "g").Result()).To(HaveField("Count", int64(239)))
	})

	It("refuses options that it would have to drop, and adds nothing", func() {
		for cmd, cause := range map[redis.Cmder]string{
			add(redis.XAddArgs{MaxLen: 1, MinID: "1"}):                                    "MaxLen excludes MinID",
			add(redis.XAddArgs{ProducerID: "p"}):                                          "ProducerID goes with",
			add(redis.XAddArgs{IdempotentID: "i"}):                                        "ProducerID goes with",
			add(redis.XAddArgs{IdempotentAuto: true}):                                     "ProducerID goes with",
			add(redis.XAddArgs{ProducerID: "p", IdempotentID: "i", IdempotentAuto: true}): "ProducerID goes with",

			rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{"s"}, ID: "0", IDs: []string{"0"}}): "ID excludes IDs",
			rdb.XRead(ctx, &redis.XReadArgs{Streams: []string{"s"}, IDs: []string{"0", "0"}}):     "2 IDs for 1 Streams",
		} {
			Expect(cmd.Err()).To(MatchError(ContainSubstring(cause)))
		}
		Expect(all()).To(Equal(streamEntries(1, 2, 3)))
	})

	It("refuses nil options", func() {
		for _, cmd := range []redis.Cmder{
			rdb.XAdd(ctx, nil), rdb.XCfgSet(ctx, nil), rdb.XRead(ctx, nil), rdb.XReadGroup(ctx, nil), rdb.XPendingExt(ctx, nil),
			rdb.XClaim(ctx, nil), rdb.XClaimJustID(ctx, nil), rdb.XNack(ctx, nil),
			rdb.XAutoClaim(ctx, nil), rdb.XAutoClaimJustID(ctx, nil), rdb.XAutoClaimWithDeleted(ctx, nil),
		} {
			Expect(cmd.Err()).To(MatchError(MatchRegexp(cmd.Name() + `.*\*redis\.X\w+Args is nil`)))
		}
	})
})
