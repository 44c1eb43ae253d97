package commands_test

import (
	"slices"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = describe("sets", func() {
	BeforeEach(func() {
		Must(rdb.SAdd(ctx, "abc", "a", "b", "c"))
		Must(rdb.SAdd(ctx, "bcd", []string{"b", "c", "d"}))
	})

	It("adds, removes and moves members", func() {
		Expect(rdb.SAdd(ctx, "abc", "a", 1).Result()).To(BeEquivalentTo(1))
		Expect(rdb.SCard(ctx, "abc").Result()).To(BeEquivalentTo(4))
		Expect(rdb.SRem(ctx, "abc", []string{"b", "c", "x"}).Result()).To(BeEquivalentTo(2))
		Expect(rdb.SMove(ctx, "abc", "to", 1).Result()).To(BeTrue())
		Expect(rdb.SMove(ctx, "abc", "to", 1).Result()).To(BeFalse())
		Expect(rdb.SMembers(ctx, "abc").Result()).To(Equal([]string{"a"}))
		Expect(rdb.SMembers(ctx, "to").Result()).To(Equal([]string{"1"}))
	})

	It("tells membership", func() {
		Expect(rdb.SIsMember(ctx, "abc", "a").Result()).To(BeTrue())
		Expect(rdb.SIsMember(ctx, "abc", "d").Result()).To(BeFalse())
		Expect(rdb.SMIsMember(ctx, "abc", "d", "a").Result()).To(Equal([]bool{false, true}))
		Expect(rdb.SMembersMap(ctx, "abc").Result()).To(Equal(map[string]struct{}{"a": {}, "b": {}, "c": {}}))
	})

	It("treats a missing set as empty", func() {
		Expect(rdb.SMembers(ctx, "none").Result()).To(Equal([]string{}))
		Expect(rdb.SMembersMap(ctx, "none").Result()).To(Equal(map[string]struct{}{}))
		Expect(rdb.SPopN(ctx, "none", 2).Result()).To(Equal([]string{}))
		Expect(rdb.SPop(ctx, "none").Err()).To(Equal(redis.Nil))
		Expect(rdb.SRandMember(ctx, "none").Err()).To(Equal(redis.Nil))
	})

	It("combines sets", func() {
		Expect(rdb.SDiff(ctx, "abc", "bcd").Result()).To(ConsistOf("a"))
		Expect(rdb.SInter(ctx, "abc", "bcd").Result()).To(ConsistOf("b", "c"))
		Expect(rdb.SUnion(ctx, "abc", "bcd").Result()).To(ConsistOf("a", "b", "c", "d"))

		Expect(rdb.SInterStore(ctx, "to", "abc", "bcd").Result()).To(BeEquivalentTo(2))
		Expect(rdb.SUnionStore(ctx, "to", "abc", "bcd").Result()).To(BeEquivalentTo(4))
		Expect(rdb.SDiffStore(ctx, "to", "bcd", "abc").Result()).To(BeEquivalentTo(1))
		Expect(rdb.SMembers(ctx, "to").Result()).To(ConsistOf("d"))
	})

	It("counts an intersection", func() {
		needsCommand("sintercard")
		Expect(rdb.SInterCard(ctx, 0, "abc", "bcd").Result()).To(BeEquivalentTo(2))
		Expect(rdb.SInterCard(ctx, 1, "abc", "bcd").Result()).To(BeEquivalentTo(1))
	})

	It("picks and pops at random", func() {
		Expect(rdb.SRandMember(ctx, "abc").Result()).To(BeElementOf("a", "b", "c"))
		Expect(rdb.SRandMemberN(ctx, "abc", 5).Result()).To(ConsistOf("a", "b", "c"))
		Expect(rdb.SRandMemberN(ctx, "abc", -5).Result()).To(HaveLen(5))

		first := Must(rdb.SPop(ctx, "abc")).Val()
		Expect(append(Must(rdb.SPopN(ctx, "abc", 5)).Val(), first)).To(ConsistOf("a", "b", "c"))
		Expect(rdb.SCard(ctx, "abc").Result()).To(BeZero())
	})

	It("scans a set over several pages", func() {
		var members []string
		for i := range 300 {
			members = append(members, "m"+strconv.Itoa(i))
		}
		Must(rdb.SAdd(ctx, "big", members))

		scan := Must(rdb.SScan(ctx, "big", 0, "m29?", 20))
		_, cursor := scan.Val()
		Expect(cursor).NotTo(BeZero())
		it := scan.Iterator()
		Expect(slices.Compact(slices.Sorted(it.Vals(ctx)))).To(Equal(members[290:]))
		Expect(it.Err()).To(Succeed())
	})
})
