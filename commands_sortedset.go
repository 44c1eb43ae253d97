package redis

import (
	"context"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

// SortedSetCmdable is the commands on sorted sets.
type SortedSetCmdable interface {
	BZMPop(ctx context.Context, timeout time.Duration, order string, count int64, keys ...string) *ZSliceWithKeyCmd
	BZPopMax(ctx context.Context, timeout time.Duration, keys ...string) *ZWithKeyCmd
	BZPopMin(ctx context.Context, timeout time.Duration, keys ...string) *ZWithKeyCmd
	ZAdd(ctx context.Context, key string, members ...Z) *IntCmd
	ZAddArgs(ctx context.Context, key string, args ZAddArgs) *IntCmd
	ZAddArgsIncr(ctx context.Context, key string, args ZAddArgs) *FloatCmd
	ZAddGT(ctx context.Context, key string, members ...Z) *IntCmd
	ZAddLT(ctx context.Context, key string, members ...Z) *IntCmd
	ZAddNX(ctx context.Context, key string, members ...Z) *IntCmd
	ZAddXX(ctx context.Context, key string, members ...Z) *IntCmd
	ZCard(ctx context.Context, key string) *IntCmd
	ZCount(ctx context.Context, key, min, max string) *IntCmd
	ZDiff(ctx context.Context, keys ...string) *StringSliceCmd
	ZDiffStore(ctx context.Context, destination string, keys ...string) *IntCmd
	ZDiffWithScores(ctx context.Context, keys ...string) *ZSliceCmd
	ZIncrBy(ctx context.Context, key string, increment float64, member string) *FloatCmd
	ZInter(ctx context.Context, store *ZStore) *StringSliceCmd
	ZInterCard(ctx context.Context, limit int64, keys ...string) *IntCmd
	ZInterStore(ctx context.Context, destination string, store *ZStore) *IntCmd
	ZInterWithScores(ctx context.Context, store *ZStore) *ZSliceCmd
	ZLexCount(ctx context.Context, key, min, max string) *IntCmd
	ZMPop(ctx context.Context, order string, count int64, keys ...string) *ZSliceWithKeyCmd
	ZMScore(ctx context.Context, key string, members ...string) *FloatSliceCmd
	ZPopMax(ctx context.Context, key string, count ...int64) *ZSliceCmd
	ZPopMin(ctx context.Context, key string, count ...int64) *ZSliceCmd
	ZRandMember(ctx context.Context, key string, count int) *StringSliceCmd
	ZRandMemberWithScores(ctx context.Context, key string, count int) *ZSliceCmd
	ZRange(ctx context.Context, key string, start, stop int64) *StringSliceCmd
	ZRangeArgs(ctx context.Context, z ZRangeArgs) *StringSliceCmd
	ZRangeArgsWithScores(ctx context.Context, z ZRangeArgs) *ZSliceCmd
	ZRangeByLex(ctx context.Context, key string, opt *ZRangeBy) *StringSliceCmd
	ZRangeByScore(ctx context.Context, key string, opt *ZRangeBy) *StringSliceCmd
	ZRangeByScoreWithScores(ctx context.Context, key string, opt *ZRangeBy) *ZSliceCmd
	ZRangeStore(ctx context.Context, dst string, z ZRangeArgs) *IntCmd
	ZRangeWithScores(ctx context.Context, key string, start, stop int64) *ZSliceCmd
	ZRank(ctx context.Context, key, member string) *IntCmd
	ZRankWithScore(ctx context.Context, key, member string) *RankWithScoreCmd
	ZRem(ctx context.Context, key string, members ...any) *IntCmd
	ZRemRangeByLex(ctx context.Context, key, min, max string) *IntCmd
	ZRemRangeByRank(ctx context.Context, key string, start, stop int64) *IntCmd
	ZRemRangeByScore(ctx context.Context, key, min, max string) *IntCmd
	ZRevRange(ctx context.Context, key string, start, stop int64) *StringSliceCmd
	ZRevRangeByLex(ctx context.Context, key string, opt *ZRangeBy) *StringSliceCmd
	ZRevRangeByScore(ctx context.Context, key string, opt *ZRangeBy) *StringSliceCmd
	ZRevRangeByScoreWithScores(ctx context.Context, key string, opt *ZRangeBy) *ZSliceCmd
	ZRevRangeWithScores(ctx context.Context, key string, start, stop int64) *ZSliceCmd
	ZRevRank(ctx context.Context, key, member string) *IntCmd
	ZRevRankWithScore(ctx context.Context, key, member string) *RankWithScoreCmd
	ZScan(ctx context.Context, key string, cursor uint64, match string, count int64) *ScanCmd
	ZScore(ctx context.Context, key, member string) *FloatCmd
	ZUnion(ctx context.Context, store ZStore) *StringSliceCmd
	ZUnionStore(ctx context.Context, dest string, store *ZStore) *IntCmd
	ZUnionWithScores(ctx context.Context, store ZStore) *ZSliceCmd
}

var zcardFacts = cmdinfo.Named("zcard")

// ZAddArgs is the members and options of ZADD. NX excludes XX, LT and GT, and
// LT excludes GT.
type ZAddArgs struct {
	NX      bool // only add new members
	XX      bool // only update existing members
	LT      bool // update a score only to lower it
	GT      bool // update a score only to raise it
	Ch      bool // count the updated members as well as the added
	Members []Z
}

func (a ZAddArgs) args(key string, incr bool) []any {
	args := append(make([]any, 0, 4+2*len(a.Members)), "zadd", key)
	if a.NX && (a.XX || a.LT || a.GT) || a.LT && a.GT {
		return append(args, invalid("in ZAddArgs, NX excludes XX, LT and GT, and LT excludes GT"))
	}
	args = appendIf(args, a.NX, "nx")
	args = appendIf(args, a.XX, "xx")
	args = appendIf(args, a.GT, "gt")
	args = appendIf(args, a.LT, "lt")
	args = appendIf(args, a.Ch, "ch")
	args = appendIf(args, incr, "incr")
	for _, z := range a.Members {
		args = append(args, z.Score, z.Member)
	}
	return args
}

// ZAdd adds members or updates their scores, and returns how many are new.
func (c cmdable) ZAdd(ctx context.Context, key string, members ...Z) *IntCmd {
	return c.ZAddArgs(ctx, key, ZAddArgs{Members: members})
}

// ZAddNX is ZAdd that updates no score.
func (c cmdable) ZAddNX(ctx context.Context, key string, members ...Z) *IntCmd {
	return c.ZAddArgs(ctx, key, ZAddArgs{NX: true, Members: members})
}

// ZAddXX is ZAdd that adds no member.
func (c cmdable) ZAddXX(ctx context.Context, key string, members ...Z) *IntCmd {
	return c.ZAddArgs(ctx, key, ZAddArgs{XX: true, Members: members})
}

// ZAddLT is ZAdd that updates a score only to lower it.
func (c cmdable) ZAddLT(ctx context.Context, key string, members ...Z) *IntCmd {
	return c.ZAddArgs(ctx, key, ZAddArgs{LT: true, Members: members})
}

// ZAddGT is ZAdd that updates a score only to raise it.
func (c cmdable) ZAddGT(ctx context.Context, key string, members ...Z) *IntCmd {
	return c.ZAddArgs(ctx, key, ZAddArgs{GT: true, Members: members})
}

// ZAddArgs is ZAdd with any of its options.
func (c cmdable) ZAddArgs(ctx context.Context, key string, args ZAddArgs) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, args.args(key, false)...))
}

// ZAddArgsIncr adds to the score of one member and returns the sum, or Nil if an
// option prevents it.
func (c cmdable) ZAddArgsIncr(ctx context.Context, key string, args ZAddArgs) *FloatCmd {
	return run(ctx, c, NewFloatCmd(ctx, args.args(key, true)...))
}

// ZIncrBy adds increment to the score of member, and returns the sum.
func (c cmdable) ZIncrBy(ctx context.Context, key string, increment float64, member string) *FloatCmd {
	return run(ctx, c, NewFloatCmd(ctx, "zincrby", key, increment, member))
}

// ZRem removes members from a sorted set, and returns how many it had.
func (c cmdable) ZRem(ctx context.Context, key string, members ...any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withValues(members, "zrem", key)...))
}

// ZCard returns the number of members in a sorted set.
func (c cmdable) ZCard(ctx context.Context, key string) *IntCmd {
	return run(ctx, c, &IntCmd{keyed[int64](zcardFacts, key)})
}

// ZScore returns the score of member, or Nil.
func (c cmdable) ZScore(ctx context.Context, key, member string) *FloatCmd {
	return run(ctx, c, NewFloatCmd(ctx, "zscore", key, member))
}

// ZMScore returns the scores of members, with 0 for each that is missing.
func (c cmdable) ZMScore(ctx context.Context, key string, members ...string) *FloatSliceCmd {
	return run(ctx, c, NewFloatSliceCmd(ctx, withStrings(members, "zmscore", key)...))
}

// ZRank returns the position of member, from 0 for the lowest score, or Nil.
func (c cmdable) ZRank(ctx context.Context, key, member string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "zrank", key, member))
}

// ZRankWithScore is ZRank with the score. It needs Redis 7.2.
func (c cmdable) ZRankWithScore(ctx context.Context, key, member string) *RankWithScoreCmd {
	return run(ctx, c, NewRankWithScoreCmd(ctx, "zrank", key, member, "withscore"))
}

// ZRevRank returns the position of member, from 0 for the highest score, or Nil.
func (c cmdable) ZRevRank(ctx context.Context, key, member string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "zrevrank", key, member))
}

// ZRevRankWithScore is ZRevRank with the score. It needs Redis 7.2.
func (c cmdable) ZRevRankWithScore(ctx context.Context, key, member string) *RankWithScoreCmd {
	return run(ctx, c, NewRankWithScoreCmd(ctx, "zrevrank", key, member, "withscore"))
}

// ZRandMember returns up to count distinct random members. A negative count
// returns exactly -count, which may repeat.
func (c cmdable) ZRandMember(ctx context.Context, key string, count int) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "zrandmember", key, count))
}

// ZRandMemberWithScores is ZRandMember with the scores.
func (c cmdable) ZRandMemberWithScores(ctx context.Context, key string, count int) *ZSliceCmd {
	return run(ctx, c, NewZSliceCmd(ctx, "zrandmember", key, count, "withscores"))
}

// ZScan is Scan for a sorted set. In its pages, each member is followed by its
// score.
func (c cmdable) ZScan(ctx context.Context, key string, cursor uint64, match string, count int64) *ScanCmd {
	return run(ctx, c, NewScanCmd(ctx, c, scanArgs(match, count, "zscan", key, cursor)...))
}

// ZPopMax removes and returns the member with the highest score, or up to count of
// them.
func (c cmdable) ZPopMax(ctx context.Context, key string, count ...int64) *ZSliceCmd {
	return run(ctx, c, NewZSliceCmd(ctx, zpopArgs("zpopmax", key, count)...))
}

// ZPopMin removes and returns the member with the lowest score, or up to count of
// them.
func (c cmdable) ZPopMin(ctx context.Context, key string, count ...int64) *ZSliceCmd {
	return run(ctx, c, NewZSliceCmd(ctx, zpopArgs("zpopmin", key, count)...))
}

func zpopArgs(name, key string, count []int64) []any {
	if len(count) > 1 {
		return []any{name, key, invalid("too many arguments: %s takes one count, not %d", name, len(count))}
	}
	return appendAll([]any{name, key}, count)
}

// BZPopMax is ZPopMax on the first of keys that has a member. It waits for one
// until timeout, in whole seconds, and then returns Nil. A timeout of 0 is none.
func (c cmdable) BZPopMax(ctx context.Context, timeout time.Duration, keys ...string) *ZWithKeyCmd {
	return run(ctx, c, NewZWithKeyCmd(ctx, append(withStrings(keys, "bzpopmax"), blockSeconds(timeout))...))
}

// BZPopMin is BZPopMax for the lowest score.
func (c cmdable) BZPopMin(ctx context.Context, timeout time.Duration, keys ...string) *ZWithKeyCmd {
	return run(ctx, c, NewZWithKeyCmd(ctx, append(withStrings(keys, "bzpopmin"), blockSeconds(timeout))...))
}

// ZMPop removes and returns up to count members from the first of keys that has
// any, or Nil. order is "min" or "max". It needs Redis 7.
func (c cmdable) ZMPop(ctx context.Context, order string, count int64, keys ...string) *ZSliceWithKeyCmd {
	return run(ctx, c, NewZSliceWithKeyCmd(ctx, zmpopArgs(order, count, keys, "zmpop")...))
}

// BZMPop is ZMPop that waits as BZPopMax does. It needs Redis 7.
func (c cmdable) BZMPop(ctx context.Context, timeout time.Duration, order string, count int64, keys ...string) *ZSliceWithKeyCmd {
	return run(ctx, c, NewZSliceWithKeyCmd(ctx, zmpopArgs(order, count, keys, "bzmpop", blockSeconds(timeout))...))
}

func zmpopArgs(order string, count int64, keys []string, head ...any) []any {
	args := withStrings(keys, append(head, len(keys))...)
	return append(args, strings.ToLower(strings.TrimSpace(order)), "count", count)
}
