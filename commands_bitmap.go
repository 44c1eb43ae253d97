package redis

import (
	"context"
	"slices"
	"strings"
)

// BitMapCmdable is the commands on bitmaps and bit fields.
type BitMapCmdable interface {
	BitCount(ctx context.Context, key string, bitCount *BitCount) *IntCmd
	BitField(ctx context.Context, key string, values ...any) *IntSliceCmd
	BitFieldRO(ctx context.Context, key string, values ...any) *IntSliceCmd
	BitOpAnd(ctx context.Context, destKey string, keys ...string) *IntCmd
	BitOpAndOr(ctx context.Context, destKey string, keys ...string) *IntCmd
	BitOpDiff(ctx context.Context, destKey string, keys ...string) *IntCmd
	BitOpDiff1(ctx context.Context, destKey string, keys ...string) *IntCmd
	BitOpNot(ctx context.Context, destKey, key string) *IntCmd
	BitOpOne(ctx context.Context, destKey string, keys ...string) *IntCmd
	BitOpOr(ctx context.Context, destKey string, keys ...string) *IntCmd
	BitOpXor(ctx context.Context, destKey string, keys ...string) *IntCmd
	BitPos(ctx context.Context, key string, bit int64, pos ...int64) *IntCmd
	BitPosSpan(ctx context.Context, key string, bit int8, start, end int64, span string) *IntCmd
	GetBit(ctx context.Context, key string, offset int64) *IntCmd
	SetBit(ctx context.Context, key string, offset int64, value int) *IntCmd
}

// GetBit returns the bit at offset, which is 0 beyond the end.
func (c cmdable) GetBit(ctx context.Context, key string, offset int64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "getbit", key, offset))
}

// SetBit sets the bit at offset to 0 or 1, and returns what it was.
func (c cmdable) SetBit(ctx context.Context, key string, offset int64, value int) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "setbit", key, offset, value))
}

// BitCount counts the set bits in a range, or all of them if bitCount is nil.
func (c cmdable) BitCount(ctx context.Context, key string, bitCount *BitCount) *IntCmd {
	args := []any{"bitcount", key}
	if bitCount != nil {
		args = append(args, bitCount.Start, bitCount.End)
		switch unit := strings.ToUpper(strings.TrimSpace(bitCount.Unit)); unit {
		case "":
		case BitCountIndexByte, BitCountIndexBit:
			args = append(args, unit)
		default:
			args = append(args, invalid("BitCount.Unit is %q, not BYTE or BIT", bitCount.Unit))
		}
	}
	return run(ctx, c, NewIntCmd(ctx, args...))
}

// BitOpAnd stores at destKey the bits that are set in all of keys, and returns its
// length in bytes.
func (c cmdable) BitOpAnd(ctx context.Context, destKey string, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "bitop", "and", destKey)...))
}

// BitOpOr stores at destKey the bits that are set in any of keys, and returns its
// length in bytes.
func (c cmdable) BitOpOr(ctx context.Context, destKey string, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "bitop", "or", destKey)...))
}

// BitOpXor stores at destKey the bits that are set in an odd number of keys, and
// returns its length in bytes.
func (c cmdable) BitOpXor(ctx context.Context, destKey string, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "bitop", "xor", destKey)...))
}

// BitOpNot stores the inverse of key at destKey, and returns its length in bytes.
func (c cmdable) BitOpNot(ctx context.Context, destKey, key string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "bitop", "not", destKey, key))
}

// BitOpDiff stores at destKey the bits that are set in the first of keys and in no
// other, and returns its length in bytes. It needs Redis 8.2.
func (c cmdable) BitOpDiff(ctx context.Context, destKey string, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "bitop", "diff", destKey)...))
}

// BitOpDiff1 stores at destKey the bits that are set in any of keys but not in the
// first, and returns its length in bytes. It needs Redis 8.2.
func (c cmdable) BitOpDiff1(ctx context.Context, destKey string, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "bitop", "diff1", destKey)...))
}

// BitOpAndOr stores at destKey the bits that are set in the first of keys and in
// some other, and returns its length in bytes. It needs Redis 8.2.
func (c cmdable) BitOpAndOr(ctx context.Context, destKey string, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "bitop", "andor", destKey)...))
}

// BitOpOne stores at destKey the bits that are set in exactly one of keys, and
// returns its length in bytes. It needs Redis 8.2.
func (c cmdable) BitOpOne(ctx context.Context, destKey string, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "bitop", "one", destKey)...))
}

// BitPos returns the offset of the first bit that equals bit, or -1. pos may give
// the first byte to search, and then the last.
func (c cmdable) BitPos(ctx context.Context, key string, bit int64, pos ...int64) *IntCmd {
	args := appendAll([]any{"bitpos", key, bit}, pos)
	if len(pos) > 2 {
		args = append(args, invalid("too many arguments: BitPos takes a start and an end, not %d positions", len(pos)))
	}
	return run(ctx, c, NewIntCmd(ctx, args...))
}

// BitPosSpan is BitPos for a range whose unit, span, is "byte" or "bit". It needs
// Redis 7.
func (c cmdable) BitPosSpan(ctx context.Context, key string, bit int8, start, end int64, span string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "bitpos", key, bit, start, end, strings.TrimSpace(span)))
}

// BitField runs operations on the integers within a string, such as "incrby",
// "u8", 0, 1, and returns their results. One that OVERFLOW FAIL refuses gives 0.
func (c cmdable) BitField(ctx context.Context, key string, values ...any) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, withValues(values, "bitfield", key)...))
}

// BitFieldRO reads integers within a string. values are pairs of an encoding and
// an offset, such as "u8", 0.
func (c cmdable) BitFieldRO(ctx context.Context, key string, values ...any) *IntSliceCmd {
	args := []any{"BITFIELD_RO", key}
	for pair := range slices.Chunk(withValues(values), 2) {
		args = append(args, "GET")
		args = append(args, pair...)
		if len(pair) < 2 {
			args = append(args, invalid("BitFieldRO takes pairs of an encoding and an offset, and %v has no offset", pair[0]))
		}
	}
	return run(ctx, c, NewIntSliceCmd(ctx, args...))
}

// The units of a range in a bitmap. Naming one needs Redis 7.
const (
	BitCountIndexByte string = "BYTE"
	BitCountIndexBit  string = "BIT"
)

// BitCount is a range of a bitmap, End included. Negative positions count from
// the end.
type BitCount struct {
	Start, End int64
	// Unit is BitCountIndexByte, the default, or BitCountIndexBit.
	Unit string
}
