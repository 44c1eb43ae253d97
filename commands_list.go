package redis

import (
	"context"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
)

// ListCmdable is the commands on lists.
type ListCmdable interface {
	BLMPop(ctx context.Context, timeout time.Duration, direction string, count int64, keys ...string) *KeyValuesCmd
	BLMove(ctx context.Context, source, destination, srcpos, destpos string, timeout time.Duration) *StringCmd
	BLPop(ctx context.Context, timeout time.Duration, keys ...string) *StringSliceCmd
	BRPop(ctx context.Context, timeout time.Duration, keys ...string) *StringSliceCmd
	BRPopLPush(ctx context.Context, source, destination string, timeout time.Duration) *StringCmd
	LIndex(ctx context.Context, key string, index int64) *StringCmd
	LInsert(ctx context.Context, key, op string, pivot, value any) *IntCmd
	LInsertAfter(ctx context.Context, key string, pivot, value any) *IntCmd
	LInsertBefore(ctx context.Context, key string, pivot, value any) *IntCmd
	LLen(ctx context.Context, key string) *IntCmd
	LMPop(ctx context.Context, direction string, count int64, keys ...string) *KeyValuesCmd
	LMove(ctx context.Context, source, destination, srcpos, destpos string) *StringCmd
	LPop(ctx context.Context, key string) *StringCmd
	LPopCount(ctx context.Context, key string, count int) *StringSliceCmd
	LPos(ctx context.Context, key, value string, a LPosArgs) *IntCmd
	LPosCount(ctx context.Context, key, value string, count int64, a LPosArgs) *IntSliceCmd
	LPush(ctx context.Context, key string, values ...any) *IntCmd
	LPushX(ctx context.Context, key string, values ...any) *IntCmd
	LRange(ctx context.Context, key string, start, stop int64) *StringSliceCmd
	LRem(ctx context.Context, key string, count int64, value any) *IntCmd
	LSet(ctx context.Context, key string, index int64, value any) *StatusCmd
	LTrim(ctx context.Context, key string, start, stop int64) *StatusCmd
	RPop(ctx context.Context, key string) *StringCmd
	RPopCount(ctx context.Context, key string, count int) *StringSliceCmd
	RPopLPush(ctx context.Context, source, destination string) *StringCmd
	RPush(ctx context.Context, key string, values ...any) *IntCmd
	RPushX(ctx context.Context, key string, values ...any) *IntCmd
}

var (
	llenFacts = cmdinfo.Named("llen")
	lpopFacts = cmdinfo.Named("lpop")
	rpopFacts = cmdinfo.Named("rpop")
)

// BLMove is LMove that waits for an element as BLPop does.
func (c cmdable) BLMove(ctx context.Context, source, destination, srcpos, destpos string, timeout time.Duration) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "blmove", source, destination, strings.TrimSpace(srcpos), strings.TrimSpace(destpos), blockSeconds(timeout)))
}

// BLMPop is LMPop that waits for an element as BLPop does.
func (c cmdable) BLMPop(ctx context.Context, timeout time.Duration, direction string, count int64, keys ...string) *KeyValuesCmd {
	return run(ctx, c, NewKeyValuesCmd(ctx, multiPopArgs(direction, count, keys, "blmpop", blockSeconds(timeout))...))
}

// BLPop pops the head of the first list that has one, and returns its key and the
// element. It waits for one until timeout, cut to seconds, and then returns Nil. A
// timeout of 0 waits until ctx ends.
func (c cmdable) BLPop(ctx context.Context, timeout time.Duration, keys ...string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, append(withStrings(keys, "blpop"), blockSeconds(timeout))...))
}

// BRPop is BLPop for the tail.
func (c cmdable) BRPop(ctx context.Context, timeout time.Duration, keys ...string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, append(withStrings(keys, "brpop"), blockSeconds(timeout))...))
}

// BRPopLPush is RPopLPush that waits for an element as BLPop does.
func (c cmdable) BRPopLPush(ctx context.Context, source, destination string, timeout time.Duration) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "brpoplpush", source, destination, blockSeconds(timeout)))
}

// LIndex returns the element at index, or Nil. A negative index counts from the
// tail.
func (c cmdable) LIndex(ctx context.Context, key string, index int64) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "lindex", key, index))
}

// LInsert inserts value "BEFORE" or "AFTER" the first pivot. It returns the new
// length, -1 if there is no pivot, and 0 if there is no list.
func (c cmdable) LInsert(ctx context.Context, key, op string, pivot, value any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "linsert", key, strings.TrimSpace(op), pivot, value))
}

// LInsertAfter is LInsert after pivot.
func (c cmdable) LInsertAfter(ctx context.Context, key string, pivot, value any) *IntCmd {
	return c.LInsert(ctx, key, "after", pivot, value)
}

// LInsertBefore is LInsert before pivot.
func (c cmdable) LInsertBefore(ctx context.Context, key string, pivot, value any) *IntCmd {
	return c.LInsert(ctx, key, "before", pivot, value)
}

// LLen returns the number of elements.
func (c cmdable) LLen(ctx context.Context, key string) *IntCmd {
	return runKeyed(ctx, c, new(IntCmd), llenFacts, key)
}

// LMove moves an element from the "LEFT" or "RIGHT" of source to that of
// destination, and returns it, or Nil.
func (c cmdable) LMove(ctx context.Context, source, destination, srcpos, destpos string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "lmove", source, destination, strings.TrimSpace(srcpos), strings.TrimSpace(destpos)))
}

// LMPop pops up to count elements from the "LEFT" or "RIGHT" of the first list
// that has any, or returns Nil. It needs Redis 7.
func (c cmdable) LMPop(ctx context.Context, direction string, count int64, keys ...string) *KeyValuesCmd {
	return run(ctx, c, NewKeyValuesCmd(ctx, multiPopArgs(direction, count, keys, "lmpop")...))
}

// LPop removes and returns the head, or Nil.
func (c cmdable) LPop(ctx context.Context, key string) *StringCmd {
	return runKeyed(ctx, c, new(StringCmd), lpopFacts, key)
}

// LPopCount is LPop for up to count elements.
func (c cmdable) LPopCount(ctx context.Context, key string, count int) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "lpop", key, count))
}

// LPos returns the index of value, or Nil.
func (c cmdable) LPos(ctx context.Context, key, value string, a LPosArgs) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, a.appendTo("lpos", key, value)...))
}

// LPosCount returns up to count indexes of value, or all if count is 0.
func (c cmdable) LPosCount(ctx context.Context, key, value string, count int64, a LPosArgs) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, a.appendTo("lpos", key, value, "count", count)...))
}

// LPush adds each value at the head, and returns the new length.
func (c cmdable) LPush(ctx context.Context, key string, values ...any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withValues(values, "lpush", key)...))
}

// LPushX is LPush if the list exists, and otherwise returns 0.
func (c cmdable) LPushX(ctx context.Context, key string, values ...any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withValues(values, "lpushx", key)...))
}

// LRange returns the elements from start to stop, inclusive. Negative indexes
// count from the tail.
func (c cmdable) LRange(ctx context.Context, key string, start, stop int64) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "lrange", key, start, stop))
}

// LRem removes up to count elements that equal value, and returns how many. A
// negative count starts at the tail, and 0 removes all.
func (c cmdable) LRem(ctx context.Context, key string, count int64, value any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "lrem", key, count, value))
}

// LSet replaces the element at index.
func (c cmdable) LSet(ctx context.Context, key string, index int64, value any) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "lset", key, index, value))
}

// LTrim keeps only the elements that LRange would return.
func (c cmdable) LTrim(ctx context.Context, key string, start, stop int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "ltrim", key, start, stop))
}

// RPop removes and returns the tail, or Nil.
func (c cmdable) RPop(ctx context.Context, key string) *StringCmd {
	return runKeyed(ctx, c, new(StringCmd), rpopFacts, key)
}

// RPopCount is RPop for up to count elements.
func (c cmdable) RPopCount(ctx context.Context, key string, count int) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "rpop", key, count))
}

// RPopLPush moves the tail of source to the head of destination, and returns it,
// or Nil.
func (c cmdable) RPopLPush(ctx context.Context, source, destination string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "rpoplpush", source, destination))
}

// RPush adds each value at the tail, and returns the new length.
func (c cmdable) RPush(ctx context.Context, key string, values ...any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withValues(values, "rpush", key)...))
}

// RPushX is RPush if the list exists, and otherwise returns 0.
func (c cmdable) RPushX(ctx context.Context, key string, values ...any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withValues(values, "rpushx", key)...))
}

// multiPopArgs returns the arguments of LMPOP, ZMPOP and their blocking forms. side
// is the end to pop from.
func multiPopArgs(side string, count int64, keys []string, head ...any) []any {
	args := withStrings(keys, append(head, len(keys))...)
	return append(args, strings.ToLower(strings.TrimSpace(side)), "count", count)
}

// LPosArgs is the options of LPos and LPosCount.
type LPosArgs struct {
	// Rank is which match to start with, from 1. A negative one searches from the tail.
	Rank int64
	// MaxLen is how many elements to compare at most. 0 is all.
	MaxLen int64
}

func (a LPosArgs) appendTo(args ...any) []any {
	args = appendOption(args, "rank", a.Rank)
	return appendOption(args, "maxlen", a.MaxLen)
}

// KeyValuesCmd is a command that replies with a key and elements of it.
type KeyValuesCmd struct {
	result[[]string]
	key string // mocking libraries set it by this name
}

func (c *KeyValuesCmd) readReply(r *proto.Reader) error {
	c.SetVal("", nil)
	err := proto.Tuple(r, 2, proto.Into(&c.key, proto.String), proto.Into(&c.val, readStrings))
	if err != nil {
		c.SetVal("", nil)
	}
	return err
}

func (c *KeyValuesCmd) dropValue() { c.SetVal("", nil) }

// Val returns the key and its elements.
func (c *KeyValuesCmd) Val() (string, []string) { return c.key, c.val }

// Result returns the key, its elements and the error.
func (c *KeyValuesCmd) Result() (string, []string, error) { return c.key, c.val, c.s.Err }

// SetVal sets the key and its elements.
func (c *KeyValuesCmd) SetVal(key string, val []string) {
	c.key = key
	c.val = val
	c.s.Supply()
}
