package redis

import (
	"context"

	"github.com/redwing-go/redis/internal/proto"
)

// ArrayCmdable is the commands on arrays, which hold strings at sparse unsigned
// indexes. They need Redis 8.8. A range includes both of its ends.
type ArrayCmdable interface {
	ARCount(ctx context.Context, key string) *UintCmd
	ARDel(ctx context.Context, key string, indexes ...uint64) *IntCmd
	ARDelRange(ctx context.Context, key string, ranges ...ARRange) *UintCmd
	ARGet(ctx context.Context, key string, index uint64) *StringCmd
	ARGetRange(ctx context.Context, key string, start, end uint64) *SliceCmd
	ARGrep(ctx context.Context, key, start, end string, args *ARGrepArgs) *UintSliceCmd
	ARGrepWithValues(ctx context.Context, key, start, end string, args *ARGrepArgs) *AREntrySliceCmd
	ARInfo(ctx context.Context, key string) *MapStringInterfaceCmd
	ARInfoFull(ctx context.Context, key string) *MapStringInterfaceCmd
	ARInsert(ctx context.Context, key string, values ...string) *UintCmd
	ARLastItems(ctx context.Context, key string, count uint64, rev bool) *SliceCmd
	ARLen(ctx context.Context, key string) *UintCmd
	ARMGet(ctx context.Context, key string, indexes ...uint64) *SliceCmd
	ARMSet(ctx context.Context, key string, entries ...AREntry) *IntCmd
	ARNext(ctx context.Context, key string) *UintCmd
	AROpAnd(ctx context.Context, key string, start, end uint64) *IntCmd
	AROpMatch(ctx context.Context, key string, start, end uint64, value string) *IntCmd
	AROpMax(ctx context.Context, key string, start, end uint64) *StringCmd
	AROpMin(ctx context.Context, key string, start, end uint64) *StringCmd
	AROpOr(ctx context.Context, key string, start, end uint64) *IntCmd
	AROpSum(ctx context.Context, key string, start, end uint64) *StringCmd
	AROpUsed(ctx context.Context, key string, start, end uint64) *IntCmd
	AROpXor(ctx context.Context, key string, start, end uint64) *IntCmd
	ARRing(ctx context.Context, key string, size uint64, values ...string) *UintCmd
	ARScan(ctx context.Context, key string, start, end uint64, options *ARScanArgs) *AREntrySliceCmd
	ARSeek(ctx context.Context, key string, index uint64) *IntCmd
	ARSet(ctx context.Context, key string, index uint64, values ...string) *IntCmd
}

// ARSet stores values from index onwards, and returns how many slots were empty.
func (c cmdable) ARSet(ctx context.Context, key string, index uint64, values ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(values, "arset", key, index)...))
}

// ARMSet stores entries, and returns how many slots were empty.
func (c cmdable) ARMSet(ctx context.Context, key string, entries ...AREntry) *IntCmd {
	args := []any{"armset", key}
	for _, e := range entries {
		args = append(args, e.Index, e.Value)
	}
	return run(ctx, c, NewIntCmd(ctx, args...))
}

// ARGet returns the element at index, or Nil.
func (c cmdable) ARGet(ctx context.Context, key string, index uint64) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "arget", key, index))
}

// ARMGet returns the elements at indexes, with nil for each empty slot.
func (c cmdable) ARMGet(ctx context.Context, key string, indexes ...uint64) *SliceCmd {
	return run(ctx, c, NewSliceCmd(ctx, appendAll([]any{"armget", key}, indexes)...))
}

// ARGetRange returns the elements in a range, with nil for each empty slot.
func (c cmdable) ARGetRange(ctx context.Context, key string, start, end uint64) *SliceCmd {
	return run(ctx, c, NewSliceCmd(ctx, "argetrange", key, start, end))
}

// ARScan returns the elements in a range, without the empty slots.
func (c cmdable) ARScan(ctx context.Context, key string, start, end uint64, options *ARScanArgs) *AREntrySliceCmd {
	args := []any{"arscan", key, start, end}
	if options != nil {
		args = appendIf(args, options.Limit > 0, "limit", options.Limit)
	}
	return run(ctx, c, NewAREntrySliceCmd(ctx, args...))
}

// ARGrep returns the indexes of the matching elements in a range, whose ends
// may be "-" and "+".
func (c cmdable) ARGrep(ctx context.Context, key, start, end string, args *ARGrepArgs) *UintSliceCmd {
	return run(ctx, c, NewUintSliceCmd(ctx, args.Append([]any{"argrep", key, start, end})...))
}

// ARGrepWithValues is ARGrep with the elements.
func (c cmdable) ARGrepWithValues(ctx context.Context, key, start, end string, args *ARGrepArgs) *AREntrySliceCmd {
	return run(ctx, c, NewAREntrySliceCmd(ctx, append(args.Append([]any{"argrep", key, start, end}), "withvalues")...))
}

// ARDel empties the slots at indexes, and returns how many held an element.
func (c cmdable) ARDel(ctx context.Context, key string, indexes ...uint64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, appendAll([]any{"ardel", key}, indexes)...))
}

// ARDelRange empties the slots in ranges, and returns how many held an element.
func (c cmdable) ARDelRange(ctx context.Context, key string, ranges ...ARRange) *UintCmd {
	args := []any{"ardelrange", key}
	for _, r := range ranges {
		args = append(args, r.Start, r.End)
	}
	return run(ctx, c, NewUintCmd(ctx, args...))
}

// ARCount returns the number of elements.
func (c cmdable) ARCount(ctx context.Context, key string) *UintCmd {
	return run(ctx, c, NewUintCmd(ctx, "arcount", key))
}

// ARLen returns the highest index in use plus 1.
func (c cmdable) ARLen(ctx context.Context, key string) *UintCmd {
	return run(ctx, c, NewUintCmd(ctx, "arlen", key))
}

// ARInsert stores values at the array's cursor, and returns the last index written.
func (c cmdable) ARInsert(ctx context.Context, key string, values ...string) *UintCmd {
	return run(ctx, c, NewUintCmd(ctx, withStrings(values, "arinsert", key)...))
}

// ARRing is ARInsert with a cursor that wraps around at size.
func (c cmdable) ARRing(ctx context.Context, key string, size uint64, values ...string) *UintCmd {
	return run(ctx, c, NewUintCmd(ctx, withStrings(values, "arring", key, size)...))
}

// ARNext returns the index that ARInsert would write next.
func (c cmdable) ARNext(ctx context.Context, key string) *UintCmd {
	return run(ctx, c, NewUintCmd(ctx, "arnext", key))
}

// ARSeek moves the array's cursor to index. It returns 0 if there is no array.
func (c cmdable) ARSeek(ctx context.Context, key string, index uint64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "arseek", key, index))
}

// ARLastItems returns the count elements before the cursor, newest first if rev.
func (c cmdable) ARLastItems(ctx context.Context, key string, count uint64, rev bool) *SliceCmd {
	return run(ctx, c, NewSliceCmd(ctx, appendIf([]any{"arlastitems", key, count}, rev, "rev")...))
}

// ARInfo describes an array.
func (c cmdable) ARInfo(ctx context.Context, key string) *MapStringInterfaceCmd {
	return run(ctx, c, NewMapStringInterfaceCmd(ctx, "arinfo", key))
}

// ARInfoFull is ARInfo with statistics on the array's encoding.
func (c cmdable) ARInfoFull(ctx context.Context, key string) *MapStringInterfaceCmd {
	return run(ctx, c, NewMapStringInterfaceCmd(ctx, "arinfo", key, "full"))
}

// AROpSum returns the sum of the numbers in a range, or Nil if it has none.
func (c cmdable) AROpSum(ctx context.Context, key string, start, end uint64) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "arop", key, start, end, "SUM"))
}

// AROpMin returns the least number in a range, or Nil if it has none.
func (c cmdable) AROpMin(ctx context.Context, key string, start, end uint64) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "arop", key, start, end, "MIN"))
}

// AROpMax returns the greatest number in a range, or Nil if it has none.
func (c cmdable) AROpMax(ctx context.Context, key string, start, end uint64) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "arop", key, start, end, "MAX"))
}

// AROpAnd returns the bitwise AND of the numbers in a range, or Nil if it has none.
func (c cmdable) AROpAnd(ctx context.Context, key string, start, end uint64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "arop", key, start, end, "AND"))
}

// AROpOr returns the bitwise OR of the numbers in a range, or Nil if it has none.
func (c cmdable) AROpOr(ctx context.Context, key string, start, end uint64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "arop", key, start, end, "OR"))
}

// AROpXor returns the bitwise XOR of the numbers in a range, or Nil if it has none.
func (c cmdable) AROpXor(ctx context.Context, key string, start, end uint64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "arop", key, start, end, "XOR"))
}

// AROpMatch counts the elements in a range that equal value.
func (c cmdable) AROpMatch(ctx context.Context, key string, start, end uint64, value string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "arop", key, start, end, "MATCH", value))
}

// AROpUsed counts the elements in a range.
func (c cmdable) AROpUsed(ctx context.Context, key string, start, end uint64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "arop", key, start, end, "USED"))
}

// AREntry is an element of an array.
type AREntry struct {
	Index uint64
	Value string
}

// ARRange is a range of indexes, End included.
type ARRange struct {
	Start uint64
	End   uint64
}

// ARScanArgs is the options of ARScan.
type ARScanArgs struct {
	Limit uint64 // 0 is no limit
}

// ARGrepPredicateType says how an ARGrepPredicate compares.
type ARGrepPredicateType string

// The ways to compare.
const (
	ARGrepExact ARGrepPredicateType = "EXACT" // the whole element
	ARGrepMatch ARGrepPredicateType = "MATCH" // a substring
	ARGrepGlob  ARGrepPredicateType = "GLOB"  // a glob pattern
	ARGrepRegex ARGrepPredicateType = "RE"    // a regular expression
)

// ARGrepPredicate is a test on an element.
type ARGrepPredicate struct {
	Type  ARGrepPredicateType
	Value string
}

// ARGrepArgs says what ARGrep looks for.
type ARGrepArgs struct {
	Predicates []ARGrepPredicate
	CombineAnd bool   // all predicates must hold, not just one
	Limit      uint64 // 0 is no limit
	NoCase     bool
}

// Append appends the arguments that a stands for.
func (a *ARGrepArgs) Append(args []any) []any {
	if a == nil {
		return args
	}
	for _, p := range a.Predicates {
		args = append(args, string(p.Type), p.Value)
	}
	args = appendIf(args, a.CombineAnd, "and")
	args = appendIf(args, a.Limit > 0, "limit", a.Limit)
	return appendIf(args, a.NoCase, "nocase")
}

// Len returns the number of arguments that Append adds.
func (a *ARGrepArgs) Len() int { return len(a.Append(nil)) }

// UintCmd is a command that replies with an unsigned integer.
type UintCmd struct{ result[uint64] }

func (c *UintCmd) readReply(r *proto.Reader) error { return c.read(r, proto.Uint) }

// UintSliceCmd is a command that replies with unsigned integers.
type UintSliceCmd struct{ result[[]uint64] }

func (c *UintSliceCmd) readReply(r *proto.Reader) error { return c.read(r, proto.SliceOf(proto.Uint)) }

// AREntrySliceCmd is a command that replies with elements of an array.
type AREntrySliceCmd struct{ result[[]AREntry] }

func (c *AREntrySliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.PairsOf(func(r *proto.Reader) (e AREntry, err error) {
		err = proto.Seq(r, proto.Into(&e.Index, proto.Uint), proto.Into(&e.Value, proto.String))
		return e, err
	}))
}
