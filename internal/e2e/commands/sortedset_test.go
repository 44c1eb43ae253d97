package commands_test

import (
	"math"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// scored returns members of a sorted set from their names and scores, in turn.
func scored(pairs ...any) []redis.Z {
	zs := []redis.Z{}
	for i := 0; i < len(pairs); i += 2 {
		zs = append(zs, redis.Z{Member: pairs[i], Score: float64(pairs[i+1].(int))})
	}
	return zs
}

var _ = describe("sorted sets", func() {
	BeforeEach(func() { Must(rdb.ZAdd(ctx, "z", scored("a", 1, "b", 2, "c", 3)...)) })
	all := func(key string) []redis.Z { return Must(rdb.ZRangeWithScores(ctx, key, 0, -1)).Val() }

	Describe("adding", func() {
		update := scored("a", 0, "c", 4, "d", 5)

		It("adds and updates", func() {
			Expect(rdb.ZAdd(ctx, "z", update...).Result()).To(BeEquivalentTo(1))
			Expect(all("z")).To(Equal(scored("a", 0, "b", 2, "c", 4, "d", 5)))
		})
		It("only adds", func() {
			Expect(rdb.ZAddNX(ctx, "z", update...).Result()).To(BeEquivalentTo(1))
			Expect(all("z")).To(Equal(scored("a", 1, "b", 2, "c", 3, "d", 5)))
		})
		It("only updates", func() {
			Expect(rdb.ZAddXX(ctx, "z", update...).Result()).To(BeZero())
			Expect(all("z")).To(Equal(scored("a", 0, "b", 2, "c", 4)))
		})
		It("only lowers", func() {
			Expect(rdb.ZAddLT(ctx, "z", update...).Result()).To(BeEquivalentTo(1))
			Expect(all("z")).To(Equal(scored("a", 0, "b", 2, "c", 3, "d", 5)))
		})
		It("only raises", func() {
			Expect(rdb.ZAddGT(ctx, "z", update...).Result()).To(BeEquivalentTo(1))
			Expect(all("z")).To(Equal(scored("a", 1, "b", 2, "c", 4, "d", 5)))
		})
		It("combines options", func() {
			Expect(rdb.ZAddArgs(ctx, "z", redis.ZAddArgs{XX: true, GT: true, Ch: true, Members: update}).Result()).To(BeEquivalentTo(1))
			Expect(all("z")).To(Equal(scored("a", 1, "b", 2, "c", 4)))
		})
		It("increments", func() {
			Expect(rdb.ZIncrBy(ctx, "z", 0.5, "a").Result()).To(Equal(1.5))
			Expect(rdb.ZAddArgsIncr(ctx, "z", redis.ZAddArgs{Members: scored("a", 2)}).Result()).To(Equal(3.5))
			Expect(rdb.ZAddArgsIncr(ctx, "z", redis.ZAddArgs{NX: true, Members: scored("a", 2)}).Err()).To(Equal(redis.Nil))
		})
		It("keeps extreme scores, and returns members as strings", func() {
			want := []redis.Z{{Score: math.Inf(-1), Member: ""}, {Score: 1e-300, Member: "7"}, {Score: math.Inf(1), Member: "\r\n"}}
			Must(rdb.ZAdd(ctx, "far", want[0], redis.Z{Score: 1e-300, Member: 7}, want[2]))
			Expect(all("far")).To(Equal(want))
		})
	})

	It("counts and removes members", func() {
		Expect(rdb.ZRem(ctx, "z", []string{"a", "x"}).Result()).To(BeEquivalentTo(1))
		Expect(rdb.ZCard(ctx, "z").Result()).To(BeEquivalentTo(2))
	})

	It("tells scores and ranks", func() {
		Expect(rdb.ZScore(ctx, "z", "b").Result()).To(Equal(2.0))
		Expect(rdb.ZScore(ctx, "z", "x").Err()).To(Equal(redis.Nil))
		Expect(rdb.ZMScore(ctx, "z", "c", "x", "a").Result()).To(Equal([]float64{3, 0, 1}))
		Expect(rdb.ZRank(ctx, "z", "c").Result()).To(BeEquivalentTo(2))
		Expect(rdb.ZRevRank(ctx, "z", "a").Result()).To(BeEquivalentTo(2))
		Expect(rdb.ZRank(ctx, "z", "x").Err()).To(Equal(redis.Nil))
	})

	It("tells a rank with its score", func() {
		needsVersion("7.2")
		Expect(rdb.ZRankWithScore(ctx, "z", "c").Result()).To(Equal(redis.RankScore{Rank: 2, Score: 3}))
		Expect(rdb.ZRevRankWithScore(ctx, "z", "a").Result()).To(Equal(redis.RankScore{Rank: 2, Score: 1}))
		Expect(rdb.ZRankWithScore(ctx, "z", "x").Err()).To(Equal(redis.Nil))
	})

	It("picks at random and scans", func() {
		Expect(rdb.ZRandMember(ctx, "z", 5).Result()).To(ConsistOf("a", "b", "c"))
		Expect(rdb.ZRandMemberWithScores(ctx, "z", 5).Result()).To(ConsistOf(all("z")))
		page, cursor := Must(rdb.ZScan(ctx, "z", 0, "b*", 10)).Val()
		Expect(page).To(Equal([]string{"b", "2"}))
		Expect(cursor).To(BeZero())
	})

	Describe("ranges", func() {
		It("reads by position", func() {
			Expect(rdb.ZRange(ctx, "z", 1, -1).Result()).To(Equal([]string{"b", "c"}))
			Expect(rdb.ZRevRange(ctx, "z", 1, -1).Result()).To(Equal([]string{"b", "a"}))
			Expect(rdb.ZRevRangeWithScores(ctx, "z", 0, 1).Result()).To(Equal(scored("c", 3, "b", 2)))
			Expect(all("none")).To(Equal([]redis.Z{}))
		})
		It("reads by score", func() {
			by := &redis.ZRangeBy{Min: "(1", Max: "+inf"}
			Expect(rdb.ZRangeByScore(ctx, "z", by).Result()).To(Equal([]string{"b", "c"}))
			Expect(rdb.ZRevRangeByScore(ctx, "z", by).Result()).To(Equal([]string{"c", "b"}))
			Expect(rdb.ZCount(ctx, "z", by.Min, by.Max).Result()).To(BeEquivalentTo(2))
			by.Offset = 1
			by.Count = -1
			Expect(rdb.ZRangeByScoreWithScores(ctx, "z", by).Result()).To(Equal(scored("c", 3)))
			Expect(rdb.ZRevRangeByScoreWithScores(ctx, "z", by).Result()).To(Equal(scored("b", 2)))
		})
		It("reads by member", func() {
			Must(rdb.ZAdd(ctx, "z", scored("a", 0, "b", 0, "c", 0)...))
			by := &redis.ZRangeBy{Min: "(a", Max: "+", Count: 1}
			Expect(rdb.ZRangeByLex(ctx, "z", by).Result()).To(Equal([]string{"b"}))
			Expect(rdb.ZRevRangeByLex(ctx, "z", by).Result()).To(Equal([]string{"c"}))
			Expect(rdb.ZLexCount(ctx, "z", by.Min, by.Max).Result()).To(BeEquivalentTo(2))
			Expect(rdb.ZRangeArgs(ctx, redis.ZRangeArgs{Key: "z", Start: "-", Stop: "[b", ByLex: true}).Result()).To(Equal([]string{"a", "b"}))
			Expect(rdb.ZRemRangeByLex(ctx, "z", "-", "[b").Result()).To(BeEquivalentTo(2))
			Expect(all("z")).To(Equal(scored("c", 0)))
		})
		It("reads and stores any range", func() {
			args := redis.ZRangeArgs{Key: "z", Start: 3, Stop: "-inf", ByScore: true, Rev: true, Offset: 1, Count: 5}
			Expect(rdb.ZRangeArgs(ctx, args).Result()).To(Equal([]string{"b", "a"}))
			Expect(rdb.ZRangeArgsWithScores(ctx, args).Result()).To(Equal(scored("b", 2, "a", 1)))
			Expect(rdb.ZRangeStore(ctx, "to", args).Result()).To(BeEquivalentTo(2))
			Expect(all("to")).To(Equal(scored("a", 1, "b", 2)))
		})
		It("removes by position and by score", func() {
			Expect(rdb.ZRemRangeByRank(ctx, "z", 0, 0).Result()).To(BeEquivalentTo(1))
			Expect(rdb.ZRemRangeByScore(ctx, "z", "(2", "3").Result()).To(BeEquivalentTo(1))
			Expect(all("z")).To(Equal(scored("b", 2)))
		})
	})

	Describe("combining", func() {
		BeforeEach(func() { Must(rdb.ZAdd(ctx, "y", scored("b", 20, "c", 10, "d", 5)...)) })
		keys := []string{"z", "y"}

		It("unites", func() {
			store := redis.ZStore{Keys: keys, Weights: []float64{2, 1}}
			want := scored("a", 2, "d", 5, "c", 16, "b", 24)
			Expect(rdb.ZUnion(ctx, store).Result()).To(Equal([]string{"a", "d", "c", "b"}))
			Expect(rdb.ZUnionWithScores(ctx, store).Result()).To(Equal(want))
			Expect(rdb.ZUnionStore(ctx, "to", &store).Result()).To(BeEquivalentTo(4))
			Expect(all("to")).To(Equal(want))
		})
		It("intersects", func() {
			store := &redis.ZStore{Keys: keys, Aggregate: "Max "}
			Expect(rdb.ZInter(ctx, store).Result()).To(Equal([]string{"c", "b"}))
			Expect(rdb.ZInterWithScores(ctx, store).Result()).To(Equal(scored("c", 10, "b", 20)))
			Expect(rdb.ZInterStore(ctx, "to", store).Result()).To(BeEquivalentTo(2))
			Expect(all("to")).To(Equal(scored("c", 10, "b", 20)))
		})
		It("counts an intersection", func() {
			needsCommand("zintercard")
			Expect(rdb.ZInterCard(ctx, 0, keys...).Result()).To(BeEquivalentTo(2))
			Expect(rdb.ZInterCard(ctx, 1, keys...).Result()).To(BeEquivalentTo(1))
		})
		It("subtracts", func() {
			Expect(rdb.ZDiff(ctx, keys...).Result()).To(Equal([]string{"a"}))
			Expect(rdb.ZDiffWithScores(ctx, keys...).Result()).To(Equal(scored("a", 1)))
			Expect(rdb.ZDiffStore(ctx, "to", "y", "z").Result()).To(BeEquivalentTo(1))
			Expect(all("to")).To(Equal(scored("d", 5)))
		})
	})

	Describe("popping", func() {
		It("pops with and without a count", func() {
			Expect(rdb.ZPopMax(ctx, "z").Result()).To(Equal(scored("c", 3)))
			Expect(rdb.ZPopMin(ctx, "z", 5).Result()).To(Equal(scored("a", 1, "b", 2)))
			Expect(rdb.ZPopMin(ctx, "z").Result()).To(Equal([]redis.Z{}))
		})
		It("pops from the first key that has a member", func() {
			Expect(rdb.BZPopMax(ctx, 0, "none", "z").Result()).To(Equal(&redis.ZWithKey{Key: "z", Z: redis.Z{Score: 3, Member: "c"}}))
			Expect(rdb.BZPopMin(ctx, 0, "none", "z").Result()).To(Equal(&redis.ZWithKey{Key: "z", Z: redis.Z{Score: 1, Member: "a"}}))
		})
		It("waits for a member", func() {
			popped := make(chan *redis.ZWithKeyCmd, 1)
			go func() { popped <- rdb.BZPopMin(ctx, time.Minute, "later") }()
			Eventually(func() (string, error) { return rdb.Do(ctx, "info", "clients").Text() }, "30s").
				Should(ContainSubstring("blocked_clients:1"))
			Must(rdb.ZAdd(ctx, "later", scored("a", 1)...))
			Expect((<-popped).Result()).To(Equal(&redis.ZWithKey{Key: "later", Z: redis.Z{Score: 1, Member: "a"}}))
		})
		It("gives Nil after a timeout, which is never rounded down to for ever", func() {
			z, err := rdb.BZPopMax(ctx, time.Millisecond, "none").Result()
			Expect(err).To(Equal(redis.Nil))
			Expect(z).To(BeNil())
		})
		It("pops several from one of several keys", func() {
			needsCommand("zmpop")
			key, members := Must(rdb.ZMPop(ctx, " MAX", 2, "none", "z")).Val()
			Expect(key).To(Equal("z"))
			Expect(members).To(Equal(scored("c", 3, "b", 2)))

			key, members, err := rdb.BZMPop(ctx, time.Minute, "min", 2, "none", "z").Result()
			Expect(key, err).To(Equal("z"))
			Expect(members).To(Equal(scored("a", 1)))
			Expect(rdb.ZMPop(ctx, "min", 1, "z").Err()).To(Equal(redis.Nil))
		})
	})

	It("refuses options that exclude each other, and changes nothing", func() {
		for _, args := range []redis.ZAddArgs{{NX: true, XX: true}, {NX: true, LT: true}, {NX: true, GT: true}, {LT: true, GT: true}} {
			args.Members = scored("d", 4)
			Expect(rdb.ZAddArgs(ctx, "z", args).Err()).To(MatchError(ContainSubstring("NX excludes XX, LT and GT")))
		}
		Expect(rdb.ZRangeArgs(ctx, redis.ZRangeArgs{Key: "z", ByScore: true, ByLex: true}).Err()).
			To(MatchError(ContainSubstring("ByScore excludes ByLex")))
		Expect(rdb.ZPopMax(ctx, "z", 1, 2).Err()).To(MatchError(ContainSubstring("takes one count")))
		Expect(all("z")).To(Equal(scored("a", 1, "b", 2, "c", 3)))
	})

	It("refuses nil options", func() {
		for _, cmd := range []redis.Cmder{
			rdb.ZRangeByScore(ctx, "z", nil), rdb.ZRangeByScoreWithScores(ctx, "z", nil), rdb.ZRangeByLex(ctx, "z", nil),
			rdb.ZRevRangeByScore(ctx, "z", nil), rdb.ZRevRangeByScoreWithScores(ctx, "z", nil), rdb.ZRevRangeByLex(ctx, "z", nil),
			rdb.ZInter(ctx, nil), rdb.ZInterWithScores(ctx, nil), rdb.ZInterStore(ctx, "z", nil), rdb.ZUnionStore(ctx, "z", nil),
		} {
			Expect(cmd.Err()).To(MatchError(MatchRegexp(cmd.Name() + `.*\*redis\.Z(RangeBy|Store) is nil`)))
		}
	})
})
