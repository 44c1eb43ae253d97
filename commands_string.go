package redis

import (
	"context"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

// StringCmdable is the commands on strings and counters.
type StringCmdable interface {
	Append(ctx context.Context, key, value string) *IntCmd
	Decr(ctx context.Context, key string) *IntCmd
	DecrBy(ctx context.Context, key string, decrement int64) *IntCmd
	DelExArgs(ctx context.Context, key string, a DelExArgs) *IntCmd
	Digest(ctx context.Context, key string) *DigestCmd
	Get(ctx context.Context, key string) *StringCmd
	GetDel(ctx context.Context, key string) *StringCmd
	GetEx(ctx context.Context, key string, expiration time.Duration) *StringCmd
	GetRange(ctx context.Context, key string, start, end int64) *StringCmd
	GetSet(ctx context.Context, key string, value any) *StringCmd
	GetToBuffer(ctx context.Context, key string, buf []byte) *ZeroCopyStringCmd
	Incr(ctx context.Context, key string) *IntCmd
	IncrBy(ctx context.Context, key string, value int64) *IntCmd
	IncrByFloat(ctx context.Context, key string, value float64) *FloatCmd
	IncrEXFloat(ctx context.Context, key string, a IncrEXFloatArgs) *IncrEXFloatCmd
	IncrEXInt(ctx context.Context, key string, a IncrEXIntArgs) *IncrEXIntCmd
	LCS(ctx context.Context, q *LCSQuery) *LCSCmd
	MGet(ctx context.Context, keys ...string) *SliceCmd
	MSet(ctx context.Context, values ...any) *StatusCmd
	MSetEX(ctx context.Context, args MSetEXArgs, values ...any) *IntCmd
	MSetNX(ctx context.Context, values ...any) *BoolCmd
	Set(ctx context.Context, key string, value any, expiration time.Duration) *StatusCmd
	SetArgs(ctx context.Context, key string, value any, a SetArgs) *StatusCmd
	SetEx(ctx context.Context, key string, value any, expiration time.Duration) *StatusCmd
	SetFromBuffer(ctx context.Context, key string, buf []byte) *StatusCmd
	SetIFDEQ(ctx context.Context, key string, value any, matchDigest uint64, expiration time.Duration) *StatusCmd
	SetIFDEQGet(ctx context.Context, key string, value any, matchDigest uint64, expiration time.Duration) *StringCmd
	SetIFDNE(ctx context.Context, key string, value any, matchDigest uint64, expiration time.Duration) *StatusCmd
	SetIFDNEGet(ctx context.Context, key string, value any, matchDigest uint64, expiration time.Duration) *StringCmd
	SetIFEQ(ctx context.Context, key string, value, matchValue any, expiration time.Duration) *StatusCmd
	SetIFEQGet(ctx context.Context, key string, value, matchValue any, expiration time.Duration) *StringCmd
	SetIFNE(ctx context.Context, key string, value, matchValue any, expiration time.Duration) *StatusCmd
	SetIFNEGet(ctx context.Context, key string, value, matchValue any, expiration time.Duration) *StringCmd
	SetNX(ctx context.Context, key string, value any, expiration time.Duration) *BoolCmd
	SetRange(ctx context.Context, key string, offset int64, value string) *IntCmd
	SetXX(ctx context.Context, key string, value any, expiration time.Duration) *BoolCmd
	StrLen(ctx context.Context, key string) *IntCmd
}

var (
	decrFacts   = cmdinfo.Named("decr")
	getFacts    = cmdinfo.Named("get")
	incrFacts   = cmdinfo.Named("incr")
	strlenFacts = cmdinfo.Named("strlen")
)

// Append adds value to the end of the string at key, and returns the new length.
func (c cmdable) Append(ctx context.Context, key, value string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "append", key, value))
}

// Decr subtracts 1 from the number at key, and returns the difference.
func (c cmdable) Decr(ctx context.Context, key string) *IntCmd {
	return run(ctx, c, &IntCmd{keyed[int64](decrFacts, key)})
}

// DecrBy subtracts from the number at key, and returns the difference.
func (c cmdable) DecrBy(ctx context.Context, key string, decrement int64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "decrby", key, decrement))
}

// Get returns the value of key, or Nil.
func (c cmdable) Get(ctx context.Context, key string) *StringCmd {
	return run(ctx, c, &StringCmd{keyed[string](getFacts, key)})
}

// GetDel deletes key and returns its value, or Nil.
func (c cmdable) GetDel(ctx context.Context, key string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "getdel", key))
}

// GetEx is Get that also sets the expiration. 0 removes it, KeepTTL leaves it as it
// is, and one that has passed deletes the key.
func (c cmdable) GetEx(ctx context.Context, key string, expiration time.Duration) *StringCmd {
	args := appendIf([]any{"getex", key}, expiration == 0, "persist")
	return run(ctx, c, NewStringCmd(ctx, appendLifetime(args, expiration)...))
}

// GetRange returns the bytes from start to end, inclusive. Negative offsets count
// from the end.
func (c cmdable) GetRange(ctx context.Context, key string, start, end int64) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "getrange", key, start, end))
}

// GetSet sets key to value and returns the old value, or Nil.
func (c cmdable) GetSet(ctx context.Context, key string, value any) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "getset", key, value))
}

// GetToBuffer reads the value of key into buf and returns its length, or Nil. It
// fails if buf is too short.
func (c cmdable) GetToBuffer(ctx context.Context, key string, buf []byte) *ZeroCopyStringCmd {
	return run(ctx, c, NewZeroCopyStringCmd(ctx, buf, "get", key))
}

// Incr adds 1 to the number at key, and returns the sum.
func (c cmdable) Incr(ctx context.Context, key string) *IntCmd {
	return run(ctx, c, &IntCmd{keyed[int64](incrFacts, key)})
}

// IncrBy adds value to the number at key, and returns the sum.
func (c cmdable) IncrBy(ctx context.Context, key string, value int64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "incrby", key, value))
}

// IncrByFloat adds value to the number at key, and returns the sum.
func (c cmdable) IncrByFloat(ctx context.Context, key string, value float64) *FloatCmd {
	return run(ctx, c, NewFloatCmd(ctx, "incrbyfloat", key, value))
}

// MGet returns the values of keys, with nil for each that is missing.
func (c cmdable) MGet(ctx context.Context, keys ...string) *SliceCmd {
	return run(ctx, c, NewSliceCmd(ctx, withStrings(keys, "mget")...))
}

// MSet sets several keys at once, from pairs, a slice, a map or a tagged struct.
func (c cmdable) MSet(ctx context.Context, values ...any) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, withValues(values, "mset")...))
}

// MSetNX is MSet if none of the keys exists, and reports whether it set them.
func (c cmdable) MSetNX(ctx context.Context, values ...any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, withValues(values, "msetnx")...))
}

// Set sets key to value. An expiration of 0 is none, and KeepTTL keeps the key's.
// With one that has passed, such as time.Until gives, the key is gone at once.
func (c cmdable) Set(ctx context.Context, key string, value any, expiration time.Duration) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, appendExpiry([]any{"set", key, value}, expiration)...))
}

// SetEx sets key to value with an expiration, which is cut to seconds.
func (c cmdable) SetEx(ctx context.Context, key string, value any, expiration time.Duration) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "setex", key, seconds(expiration), value))
}

// SetFromBuffer sets key to the bytes of buf, with no expiration.
func (c cmdable) SetFromBuffer(ctx context.Context, key string, buf []byte) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "set", key, buf))
}

// SetRange overwrites the string at key from offset on, and returns the new
// length.
func (c cmdable) SetRange(ctx context.Context, key string, offset int64, value string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "setrange", key, offset, value))
}

// StrLen returns the length in bytes of the string at key, or 0.
func (c cmdable) StrLen(ctx context.Context, key string) *IntCmd {
	return run(ctx, c, &IntCmd{keyed[int64](strlenFacts, key)})
}
