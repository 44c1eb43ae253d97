package commands_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = describe("stream information", func() {
	BeforeEach(deliverThree)
	recent := func() OmegaMatcher { return BeTemporally("~", time.Now(), 10*time.Minute) }

	It("describes a stream", func() {
		Expect(rdb.XInfoStream(ctx, "s").Result()).To(And(
			HaveField("Length", int64(4)), HaveField("Groups", int64(1)), HaveField("LastGeneratedID", "4-0"),
			HaveField("RadixTreeKeys", int64(1)), HaveField("RadixTreeNodes", BeNumerically(">", 0)),
			HaveField("FirstEntry", streamEntries(1)[0]), HaveField("LastEntry", streamEntries(4)[0])))
	})

	It("describes an empty stream, and not a missing one", func() {
		Must(rdb.XTrimMaxLen(ctx, "s", 0))
		Expect(rdb.XInfoStream(ctx, "s").Result()).To(And(HaveField("FirstEntry", BeZero()), HaveField("LastEntry", BeZero())))
		info, err := rdb.XInfoStream(ctx, "none").Result()
		Expect(err).To(MatchError("ERR no such key"))
		Expect(info).To(BeNil())
	})

	It("describes groups and consumers", func() {
		Expect(rdb.XInfoGroups(ctx, "s").Result()).To(HaveExactElements(And(
			HaveField("Name", "g"), HaveField("Consumers", int64(1)), HaveField("Pending", int64(3)), HaveField("LastDeliveredID", "3-0"))))
		Eventually(func() ([]redis.XInfoConsumer, error) { return rdb.XInfoConsumers(ctx, "s", "g").Result() }, "30s").
			Should(HaveExactElements(And(
				HaveField("Name", "ann"), HaveField("Pending", int64(3)), HaveField("Idle", BeNumerically(">=", time.Millisecond)))))
	})

	It("describes a stream in full, up to a count", func() {
		info := Must(rdb.XInfoStreamFull(ctx, "s", 1)).Val()
		Expect(info).To(And(HaveField("Length", int64(4)), HaveField("LastGeneratedID", "4-0"), HaveField("Entries", streamEntries(1))))

		delivery := And(HaveField("ID", "1-0"), HaveField("DeliveryCount", int64(1)), HaveField("DeliveryTime", recent()))
		Expect(info.Groups).To(HaveExactElements(And(
			HaveField("Name", "g"), HaveField("LastDeliveredID", "3-0"), HaveField("PelCount", int64(3)),
			HaveField("Pending", HaveExactElements(And(delivery, HaveField("Consumer", "ann")))))))
		Expect(info.Groups[0].Consumers).To(HaveExactElements(And(
			HaveField("Name", "ann"), HaveField("SeenTime", recent()), HaveField("PelCount", int64(3)),
			HaveField("Pending", HaveExactElements(delivery)))))
	})

	It("tells a group's lag, and -1 once a deletion hides it", func() {
		needsVersion("7.0")
		expectLag := func(lag int64) {
			GinkgoHelper()
			group := HaveExactElements(And(HaveField("EntriesRead", int64(3)), HaveField("Lag", lag)))
			Expect(rdb.XInfoGroups(ctx, "s").Result()).To(group)
			Expect(rdb.XInfoStreamFull(ctx, "s", 0).Result()).To(HaveField("Groups", group))
		}
		fillStream("s", 5, 5)
		expectLag(2)
		Must(rdb.XDel(ctx, "s", "4-0"))
		expectLag(-1)

		history := And(HaveField("EntriesAdded", int64(5)), HaveField("MaxDeletedEntryID", "4-0"), HaveField("RecordedFirstEntryID", "1-0"))
		Expect(rdb.XInfoStream(ctx, "s").Result()).To(history)
		Expect(rdb.XInfoStreamFull(ctx, "s", 0).Result()).To(history)
	})

	It("tells a consumer that never got an entry", func() {
		needsVersion("7.2")
		Must(rdb.XGroupCreateConsumer(ctx, "s", "g", "bob"))
		Expect(rdb.XInfoConsumers(ctx, "s", "g").Result()).To(HaveExactElements(
			HaveField("Inactive", BeNumerically(">=", 0)), HaveField("Inactive", -time.Millisecond)))
		Expect(Must(rdb.XInfoStreamFull(ctx, "s", 0)).Val().Groups[0].Consumers).To(HaveExactElements(
			HaveField("ActiveTime", recent()), HaveField("ActiveTime", time.UnixMilli(-1))))
	})

	It("skips fields that it does not know", func() {
		client, _ := scripted(map[string]string{"xinfo": "*1\r\n*6\r\n+name\r\n+g\r\n+novel\r\n*2\r\n:1\r\n*1\r\n:2\r\n+pending\r\n:3\r\n"})
		Expect(client.XInfoGroups(ctx, "s").Result()).To(Equal([]redis.XInfoGroup{{Name: "g", Pending: 3}}))
	})
})
