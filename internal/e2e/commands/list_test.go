package commands_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = describe("lists", func() {
	BeforeEach(func() { Expect(rdb.RPush(ctx, "l", []string{"a", "b", "c", "b"}).Result()).To(BeEquivalentTo(4)) })

	expectList := func(key string, elements ...string) {
		GinkgoHelper()
		Expect(rdb.LRange(ctx, key, 0, -1).Result()).To(HaveExactElements(elements))
	}
	expectPopped := func(cmd *redis.KeyValuesCmd, elements ...string) {
		GinkgoHelper()
		key, popped, err := cmd.Result()
		Expect(err).NotTo(HaveOccurred())
		Expect(key).To(Equal("l"))
		Expect(popped).To(Equal(elements))
	}

	It("pushes", func() {
		Expect(rdb.LPushX(ctx, "m", 0).Result()).To(BeZero())
		Expect(rdb.RPushX(ctx, "m", 0).Result()).To(BeZero())
		Expect(rdb.LPush(ctx, "m", 1, 2).Result()).To(BeEquivalentTo(2))
		Expect(rdb.LPushX(ctx, "m", 3).Result()).To(BeEquivalentTo(3))
		Expect(rdb.RPushX(ctx, "m", 4).Result()).To(BeEquivalentTo(4))
		expectList("m", "3", "2", "1", "4")
	})

	It("pops", func() {
		Expect(rdb.LPop(ctx, "l").Result()).To(Equal("a"))
		Expect(rdb.RPop(ctx, "l").Result()).To(Equal("b"))
		Expect(rdb.RPopCount(ctx, "l", 1).Result()).To(Equal([]string{"c"}))
		Expect(rdb.LPopCount(ctx, "l", 5).Result()).To(Equal([]string{"b"}))
		Expect(rdb.LPop(ctx, "l").Err()).To(Equal(redis.Nil))
		Expect(rdb.RPopCount(ctx, "l", 1).Err()).To(Equal(redis.Nil))
	})

	It("finds elements", func() {
		Expect(rdb.LLen(ctx, "l").Result()).To(BeEquivalentTo(4))
		Expect(rdb.LIndex(ctx, "l", -2).Result()).To(Equal("c"))
		Expect(rdb.LIndex(ctx, "l", 4).Err()).To(Equal(redis.Nil))
		Expect(rdb.LPos(ctx, "l", "b", redis.LPosArgs{Rank: 2}).Result()).To(BeEquivalentTo(3))
		Expect(rdb.LPos(ctx, "l", "c", redis.LPosArgs{MaxLen: 2}).Err()).To(Equal(redis.Nil))
		Expect(rdb.LPosCount(ctx, "l", "b", 0, redis.LPosArgs{Rank: -1}).Result()).To(Equal([]int64{3, 1}))
	})

	It("edits", func() {
		Expect(rdb.LInsertBefore(ctx, "l", "c", 1).Result()).To(BeEquivalentTo(5))
		Expect(rdb.LInsertAfter(ctx, "l", "c", 2).Result()).To(BeEquivalentTo(6))
		Expect(rdb.LInsert(ctx, "l", "After ", "z", 3).Result()).To(BeEquivalentTo(-1))
		Expect(rdb.LRem(ctx, "l", -1, "b").Result()).To(BeEquivalentTo(1))
		Expect(rdb.LSet(ctx, "l", 1, "B").Result()).To(Equal("OK"))
		Expect(rdb.LTrim(ctx, "l", 1, -1).Result()).To(Equal("OK"))
		expectList("l", "B", "1", "c", "2")
	})

	It("moves elements", func() {
		Expect(rdb.LMove(ctx, "l", "m", " left", "RIGHT").Result()).To(Equal("a"))
		Expect(rdb.RPopLPush(ctx, "l", "m").Result()).To(Equal("b"))
		Expect(rdb.BRPopLPush(ctx, "l", "m", time.Minute).Result()).To(Equal("c"))
		Expect(rdb.BLMove(ctx, "l", "m", "LEFT", "RIGHT", time.Minute).Result()).To(Equal("b"))
		expectList("m", "c", "b", "a", "b")
		Expect(rdb.LMove(ctx, "l", "m", "LEFT", "LEFT").Err()).To(Equal(redis.Nil))
	})

	It("pops from the first list that has elements", func() {
		needsCommand("lmpop")
		expectPopped(rdb.LMPop(ctx, "LEFT", 2, "empty", "l"), "a", "b")
		expectPopped(rdb.BLMPop(ctx, time.Minute, "right", 5, "empty", "l"), "b", "c")
		Expect(rdb.LMPop(ctx, "left", 1, "l").Err()).To(Equal(redis.Nil))
	})

	It("waits for an element", func() {
		Expect(rdb.BRPop(ctx, time.Minute, "empty", "l").Result()).To(Equal([]string{"l", "b"}))
		popped := make(chan []string, 1)
		go func() { popped <- rdb.BLPop(ctx, 0, "later").Val() }()
		Eventually(func() (string, error) { return rdb.Do(ctx, "info", "clients").Text() }, time.Minute).
			Should(ContainSubstring("blocked_clients:1"))
		Must(rdb.RPush(ctx, "later", "x"))
		Eventually(popped, time.Minute).Should(Receive(Equal([]string{"later", "x"})))
	})

	It("gives Nil after a timeout of less than a second", func() {
		Expect(rdb.BLPop(ctx, time.Millisecond, "empty").Err()).To(Equal(redis.Nil))
	})
})
