package redis

import (
	"context"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
)

// SetCmdable is the commands on sets.
type SetCmdable interface {
	SAdd(ctx context.Context, key string, members ...any) *IntCmd
	SCard(ctx context.Context, key string) *IntCmd
	SDiff(ctx context.Context, keys ...string) *StringSliceCmd
	SDiffStore(ctx context.Context, destination string, keys ...string) *IntCmd
	SInter(ctx context.Context, keys ...string) *StringSliceCmd
	SInterCard(ctx context.Context, limit int64, keys ...string) *IntCmd
	SInterStore(ctx context.Context, destination string, keys ...string) *IntCmd
	SIsMember(ctx context.Context, key string, member any) *BoolCmd
	SMIsMember(ctx context.Context, key string, members ...any) *BoolSliceCmd
	SMembers(ctx context.Context, key string) *StringSliceCmd
	SMembersMap(ctx context.Context, key string) *StringStructMapCmd
	SMove(ctx context.Context, source, destination string, member any) *BoolCmd
	SPop(ctx context.Context, key string) *StringCmd
	SPopN(ctx context.Context, key string, count int64) *StringSliceCmd
	SRandMember(ctx context.Context, key string) *StringCmd
	SRandMemberN(ctx context.Context, key string, count int64) *StringSliceCmd
	SRem(ctx context.Context, key string, members ...any) *IntCmd
	SScan(ctx context.Context, key string, cursor uint64, match string, count int64) *ScanCmd
	SUnion(ctx context.Context, keys ...string) *StringSliceCmd
	SUnionStore(ctx context.Context, destination string, keys ...string) *IntCmd
}

var (
	scardFacts    = cmdinfo.Named("scard")
	smembersFacts = cmdinfo.Named("smembers")
)

// SAdd adds members to a set, and returns how many are new.
func (c cmdable) SAdd(ctx context.Context, key string, members ...any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withValues(members, "sadd", key)...))
}

// SCard returns the number of members in a set.
func (c cmdable) SCard(ctx context.Context, key string) *IntCmd {
	return runKeyed(ctx, c, new(IntCmd), scardFacts, key)
}

// SDiff returns the members of the first set that are in none of the others.
func (c cmdable) SDiff(ctx context.Context, keys ...string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, withStrings(keys, "sdiff")...))
}

// SDiffStore stores what SDiff returns at destination, and returns its size.
func (c cmdable) SDiffStore(ctx context.Context, destination string, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "sdiffstore", destination)...))
}

// SInter returns the members that are in all of the sets.
func (c cmdable) SInter(ctx context.Context, keys ...string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, withStrings(keys, "sinter")...))
}

// SInterCard counts the members that are in all of the sets, up to limit unless
// that is 0. It needs Redis 7.
func (c cmdable) SInterCard(ctx context.Context, limit int64, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, append(withStrings(keys, "sintercard", len(keys)), "limit", limit)...))
}

// SInterStore stores what SInter returns at destination, and returns its size.
func (c cmdable) SInterStore(ctx context.Context, destination string, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "sinterstore", destination)...))
}

// SIsMember reports whether member is in a set.
func (c cmdable) SIsMember(ctx context.Context, key string, member any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "sismember", key, member))
}

// SMIsMember reports, for each of members, whether it is in a set.
func (c cmdable) SMIsMember(ctx context.Context, key string, members ...any) *BoolSliceCmd {
	return run(ctx, c, NewBoolSliceCmd(ctx, withValues(members, "smismember", key)...))
}

// SMembers returns the members of a set, in no order.
func (c cmdable) SMembers(ctx context.Context, key string) *StringSliceCmd {
	return runKeyed(ctx, c, new(StringSliceCmd), smembersFacts, key)
}

// SMembersMap returns the members of a set as the keys of a map.
func (c cmdable) SMembersMap(ctx context.Context, key string) *StringStructMapCmd {
	return runKeyed(ctx, c, new(StringStructMapCmd), smembersFacts, key)
}

// SMove moves member to another set, and reports whether source had it.
func (c cmdable) SMove(ctx context.Context, source, destination string, member any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "smove", source, destination, member))
}

// SPop removes and returns a random member, or Nil if the set is empty.
func (c cmdable) SPop(ctx context.Context, key string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "spop", key))
}

// SPopN removes and returns up to count random members.
func (c cmdable) SPopN(ctx context.Context, key string, count int64) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "spop", key, count))
}

// SRandMember returns a random member, or Nil if the set is empty.
func (c cmdable) SRandMember(ctx context.Context, key string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "srandmember", key))
}

// SRandMemberN returns up to count distinct random members. A negative count
// returns exactly -count, which may repeat.
func (c cmdable) SRandMemberN(ctx context.Context, key string, count int64) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "srandmember", key, count))
}

// SRem removes members from a set, and returns how many it had.
func (c cmdable) SRem(ctx context.Context, key string, members ...any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withValues(members, "srem", key)...))
}

// SScan is Scan for the members of a set.
func (c cmdable) SScan(ctx context.Context, key string, cursor uint64, match string, count int64) *ScanCmd {
	return run(ctx, c, NewScanCmd(ctx, c, scanArgs(match, count, "sscan", key, cursor)...))
}

// SUnion returns the members that are in any of the sets.
func (c cmdable) SUnion(ctx context.Context, keys ...string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, withStrings(keys, "sunion")...))
}

// SUnionStore stores what SUnion returns at destination, and returns its size.
func (c cmdable) SUnionStore(ctx context.Context, destination string, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "sunionstore", destination)...))
}

// StringStructMapCmd is a command that replies with a set of strings.
type StringStructMapCmd struct{ result[map[string]struct{}] }

func (c *StringStructMapCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.Convert(readStrings, func(members []string) map[string]struct{} {
		set := make(map[string]struct{}, len(members))
		for _, member := range members {
			set[member] = struct{}{}
		}
		return set
	}))
}
