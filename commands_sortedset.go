package redis

import (
	"context"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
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
	return runKeyed(ctx, c, new(IntCmd), zcardFacts, key)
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
	return run(ctx, c, NewZSliceWithKeyCmd(ctx, multiPopArgs(order, count, keys, "zmpop")...))
}

// BZMPop is ZMPop that waits as BZPopMax does. It needs Redis 7.
func (c cmdable) BZMPop(ctx context.Context, timeout time.Duration, order string, count int64, keys ...string) *ZSliceWithKeyCmd {
	return run(ctx, c, NewZSliceWithKeyCmd(ctx, multiPopArgs(order, count, keys, "bzmpop", blockSeconds(timeout))...))
}

// ZRange returns the members at positions start to stop, stop included, from the
// lowest score up. Negative positions count from the end.
func (c cmdable) ZRange(ctx context.Context, key string, start, stop int64) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "zrange", key, start, stop))
}

// ZRangeWithScores is ZRange with the scores.
func (c cmdable) ZRangeWithScores(ctx context.Context, key string, start, stop int64) *ZSliceCmd {
	return run(ctx, c, NewZSliceCmd(ctx, "zrange", key, start, stop, "withscores"))
}

// ZRevRange is ZRange from the highest score down.
func (c cmdable) ZRevRange(ctx context.Context, key string, start, stop int64) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "zrevrange", key, start, stop))
}

// ZRevRangeWithScores is ZRevRange with the scores.
func (c cmdable) ZRevRangeWithScores(ctx context.Context, key string, start, stop int64) *ZSliceCmd {
	return run(ctx, c, NewZSliceCmd(ctx, "zrevrange", key, start, stop, "withscores"))
}

// ZRangeByScore returns the members in a range of scores, from the lowest up.
func (c cmdable) ZRangeByScore(ctx context.Context, key string, opt *ZRangeBy) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, opt.ascending("zrangebyscore", key)...))
}

// ZRangeByScoreWithScores is ZRangeByScore with the scores.
func (c cmdable) ZRangeByScoreWithScores(ctx context.Context, key string, opt *ZRangeBy) *ZSliceCmd {
	return run(ctx, c, NewZSliceCmd(ctx, opt.ascending("zrangebyscore", key, "withscores")...))
}

// ZRevRangeByScore is ZRangeByScore from the highest score down.
func (c cmdable) ZRevRangeByScore(ctx context.Context, key string, opt *ZRangeBy) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, opt.descending("zrevrangebyscore", key)...))
}

// ZRevRangeByScoreWithScores is ZRevRangeByScore with the scores.
func (c cmdable) ZRevRangeByScoreWithScores(ctx context.Context, key string, opt *ZRangeBy) *ZSliceCmd {
	return run(ctx, c, NewZSliceCmd(ctx, opt.descending("zrevrangebyscore", key, "withscores")...))
}

// ZRangeByLex returns a range of members in byte order, from a sorted set whose
// scores are all equal.
func (c cmdable) ZRangeByLex(ctx context.Context, key string, opt *ZRangeBy) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, opt.ascending("zrangebylex", key)...))
}

// ZRevRangeByLex is ZRangeByLex in reverse order.
func (c cmdable) ZRevRangeByLex(ctx context.Context, key string, opt *ZRangeBy) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, opt.descending("zrevrangebylex", key)...))
}

// ZRangeArgs returns the members in any range.
func (c cmdable) ZRangeArgs(ctx context.Context, z ZRangeArgs) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, z.args("zrange")...))
}

// ZRangeArgsWithScores is ZRangeArgs with the scores.
func (c cmdable) ZRangeArgsWithScores(ctx context.Context, z ZRangeArgs) *ZSliceCmd {
	return run(ctx, c, NewZSliceCmd(ctx, append(z.args("zrange"), "withscores")...))
}

// ZRangeStore stores a range at dst, and returns its size.
func (c cmdable) ZRangeStore(ctx context.Context, dst string, z ZRangeArgs) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, z.args("zrangestore", dst)...))
}

// ZCount counts the members in a range of scores, written as in ZRangeBy.
func (c cmdable) ZCount(ctx context.Context, key, min, max string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "zcount", key, min, max))
}

// ZLexCount counts a range of members, written as in ZRangeBy.
func (c cmdable) ZLexCount(ctx context.Context, key, min, max string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "zlexcount", key, min, max))
}

// ZRemRangeByRank removes the members that ZRange returns, and counts them.
func (c cmdable) ZRemRangeByRank(ctx context.Context, key string, start, stop int64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "zremrangebyrank", key, start, stop))
}

// ZRemRangeByScore removes the members that ZCount counts, and counts them.
func (c cmdable) ZRemRangeByScore(ctx context.Context, key, min, max string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "zremrangebyscore", key, min, max))
}

// ZRemRangeByLex removes the members that ZLexCount counts, and counts them.
func (c cmdable) ZRemRangeByLex(ctx context.Context, key, min, max string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "zremrangebylex", key, min, max))
}

// ZUnion returns the members that are in any of the sorted sets, by combined
// score.
func (c cmdable) ZUnion(ctx context.Context, store ZStore) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, store.args("zunion")...))
}

// ZUnionWithScores is ZUnion with the scores.
func (c cmdable) ZUnionWithScores(ctx context.Context, store ZStore) *ZSliceCmd {
	return run(ctx, c, NewZSliceCmd(ctx, append(store.args("zunion"), "withscores")...))
}

// ZUnionStore stores the union at dest, and returns its size.
func (c cmdable) ZUnionStore(ctx context.Context, dest string, store *ZStore) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, store.args("zunionstore", dest)...))
}

// ZInter returns the members that are in all of the sorted sets, by combined
// score.
func (c cmdable) ZInter(ctx context.Context, store *ZStore) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, store.args("zinter")...))
}

// ZInterWithScores is ZInter with the scores.
func (c cmdable) ZInterWithScores(ctx context.Context, store *ZStore) *ZSliceCmd {
	return run(ctx, c, NewZSliceCmd(ctx, append(store.args("zinter"), "withscores")...))
}

// ZInterStore stores the intersection at destination, and returns its size.
func (c cmdable) ZInterStore(ctx context.Context, destination string, store *ZStore) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, store.args("zinterstore", destination)...))
}

// ZInterCard counts the members that are in all of the sorted sets, up to limit
// unless that is 0. It needs Redis 7.
func (c cmdable) ZInterCard(ctx context.Context, limit int64, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, append(withStrings(keys, "zintercard", len(keys)), "limit", limit)...))
}

// ZDiff returns the members of the first sorted set that are in none of the
// others.
func (c cmdable) ZDiff(ctx context.Context, keys ...string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, withStrings(keys, "zdiff", len(keys))...))
}

// ZDiffWithScores is ZDiff with the scores.
func (c cmdable) ZDiffWithScores(ctx context.Context, keys ...string) *ZSliceCmd {
	return run(ctx, c, NewZSliceCmd(ctx, append(withStrings(keys, "zdiff", len(keys)), "withscores")...))
}

// ZDiffStore stores the difference at destination, and returns its size.
func (c cmdable) ZDiffStore(ctx context.Context, destination string, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "zdiffstore", destination, len(keys))...))
}

func zpopArgs(name, key string, count []int64) []any {
	if len(count) > 1 {
		return []any{name, key, invalid("too many arguments: %s takes one count, not %d", name, len(count))}
	}
	return appendAll([]any{name, key}, count)
}

func appendLimit(args []any, offset, count int64) []any {
	return appendIf(args, offset != 0 || count != 0, "limit", offset, count)
}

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
	restrictsUpdates := a.XX || a.LT || a.GT
	conflictsWithNX := a.NX && restrictsUpdates
	lowersAndRaises := a.LT && a.GT
	if conflictsWithNX || lowersAndRaises {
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

// ZRangeBy is a range of scores or of members. A score is written "1.5", "(1.5"
// to exclude it, "-inf" or "+inf"; a member "[a", "(a" to exclude it, "-" or "+".
type ZRangeBy struct {
	Min, Max string
	// Unless both are 0, Offset members are skipped and at most Count returned.
	// A negative Count takes all the rest.
	Offset, Count int64
}

func (b *ZRangeBy) ascending(name, key string, words ...any) []any {
	if b == nil {
		return nilOptions(name, b)
	}
	args := append([]any{name, key, b.Min, b.Max}, words...)
	return appendLimit(args, b.Offset, b.Count)
}

// descending is ascending for the commands that take the higher bound first.
func (b *ZRangeBy) descending(name, key string, words ...any) []any {
	if b != nil {
		b = &ZRangeBy{Min: b.Max, Max: b.Min, Offset: b.Offset, Count: b.Count}
	}
	return b.ascending(name, key, words...)
}

// ZRangeArgs is any range of a sorted set.
type ZRangeArgs struct {
	Key string
	// Start and Stop are positions, or with ByScore or ByLex are bounds as in
	// ZRangeBy. With Rev, Start is the higher bound.
	Start, Stop    any
	ByScore, ByLex bool
	// Rev orders the members from the highest score down.
	Rev bool
	// Offset and Count are as in ZRangeBy, and need ByScore or ByLex.
	Offset, Count int64
}

func (z ZRangeArgs) args(args ...any) []any {
	args = append(args, z.Key, z.Start, z.Stop)
	if z.ByScore && z.ByLex {
		return append(args, invalid("in ZRangeArgs, ByScore excludes ByLex"))
	}
	args = appendIf(args, z.ByScore, "byscore")
	args = appendIf(args, z.ByLex, "bylex")
	args = appendIf(args, z.Rev, "rev")
	return appendLimit(args, z.Offset, z.Count)
}

// ZStore is the sorted sets to unite or intersect.
type ZStore struct {
	Keys []string
	// Weights, if any, multiply the scores: one for each key.
	Weights []float64
	// Aggregate combines a member's scores: "SUM", the default, "MIN" or "MAX".
	Aggregate string
}

func (z *ZStore) args(name string, destination ...any) []any {
	if z == nil {
		return nilOptions(name, z)
	}
	args := append([]any{name}, destination...)
	args = append(args, len(z.Keys))
	args = appendAll(args, z.Keys)
	args = appendIf(args, len(z.Weights) > 0, "weights")
	args = appendAll(args, z.Weights)
	return appendIf(args, z.Aggregate != "", "aggregate", strings.TrimSpace(z.Aggregate))
}

// Z is a member of a sorted set with its score. In a reply, Member is a string.
type Z struct {
	Score  float64
	Member any
}

// ZWithKey is a member with the key of its sorted set.
type ZWithKey struct {
	Z
	Key string
}

// RankScore is the position and the score of a member.
type RankScore struct {
	Rank  int64
	Score float64
}

var readZs = proto.PairsOf(readZ)

// readZ reads two values, the member and its score.
func readZ(r *proto.Reader) (Z, error) {
	member, err := proto.String(r)
	if err != nil {
		return Z{}, err
	}
	score, err := proto.Float(r)
	return Z{Score: score, Member: member}, err
}

// ZSliceCmd is a command that replies with members and their scores.
type ZSliceCmd struct{ result[[]Z] }

func (c *ZSliceCmd) readReply(r *proto.Reader) error { return c.read(r, readZs) }

// NewZSliceCmdResult returns a ZSliceCmd that has this result, for tests.
func NewZSliceCmdResult(val []Z, err error) *ZSliceCmd {
	return &ZSliceCmd{result: resultOf(val, err)}
}

// ZWithKeyCmd is the reply to BZPOPMAX and BZPOPMIN.
type ZWithKeyCmd struct{ result[*ZWithKey] }

func (c *ZWithKeyCmd) readReply(r *proto.Reader) error { return c.read(r, readZWithKey) }

// NewZWithKeyCmdResult returns a ZWithKeyCmd that has this result, for tests.
func NewZWithKeyCmdResult(val *ZWithKey, err error) *ZWithKeyCmd {
	return &ZWithKeyCmd{result: resultOf(val, err)}
}

func readZWithKey(r *proto.Reader) (*ZWithKey, error) {
	z := new(ZWithKey)
	return z, proto.Tuple(r, 3,
		proto.Into(&z.Key, proto.String), proto.Into(&z.Member, readStringAsAny), proto.Into(&z.Score, proto.Float))
}

// ZSliceWithKeyCmd is the reply to ZMPOP and BZMPOP.
type ZSliceWithKeyCmd struct {
	result[[]Z]
	key string
}

func (c *ZSliceWithKeyCmd) readReply(r *proto.Reader) error {
	c.SetVal("", nil)
	err := proto.Tuple(r, 2, proto.Into(&c.key, proto.String), proto.Into(&c.val, readZs))
	if err != nil {
		c.SetVal("", nil)
	}
	return err
}

func (c *ZSliceWithKeyCmd) dropValue() { c.SetVal("", nil) }

// Val returns the key and the members that were taken from it.
func (c *ZSliceWithKeyCmd) Val() (string, []Z) { return c.key, c.val }

// Result returns the key, its members and the error.
func (c *ZSliceWithKeyCmd) Result() (string, []Z, error) { return c.key, c.val, c.s.Err }

// SetVal sets the key and its members.
func (c *ZSliceWithKeyCmd) SetVal(key string, val []Z) {
	c.key = key
	c.val = val
	c.s.Supply()
}

// RankWithScoreCmd is a command that replies with a member's position and score.
type RankWithScoreCmd struct{ result[RankScore] }

func (c *RankWithScoreCmd) readReply(r *proto.Reader) error { return c.read(r, readRankScore) }

func readRankScore(r *proto.Reader) (s RankScore, err error) {
	err = proto.Tuple(r, 2, proto.Into(&s.Rank, proto.Int), proto.Into(&s.Score, proto.Float))
	return s, err
}
