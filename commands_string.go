package redis

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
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
	return runKeyed(ctx, c, new(IntCmd), decrFacts, key)
}

// DecrBy subtracts from the number at key, and returns the difference.
func (c cmdable) DecrBy(ctx context.Context, key string, decrement int64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "decrby", key, decrement))
}

// Get returns the value of key, or Nil.
func (c cmdable) Get(ctx context.Context, key string) *StringCmd {
	return runKeyed(ctx, c, new(StringCmd), getFacts, key)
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
	return runKeyed(ctx, c, new(IntCmd), incrFacts, key)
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
	return runKeyed(ctx, c, new(IntCmd), strlenFacts, key)
}

// MSetEX is MSet with a condition and an expiration. It returns 1 if it set the
// keys, and otherwise 0. It needs Redis 8.4.
func (c cmdable) MSetEX(ctx context.Context, args MSetEXArgs, values ...any) *IntCmd {
	// The number of keys comes before them, and is known only once they are flattened.
	const countPos = 1
	all := withValues(values, "msetex", nil)
	keysAndValues := len(all[countPos+1:])
	all[countPos] = keysAndValues / 2

	all = requirePairs(all, keysAndValues)
	all = appendWord(all, args.Condition)
	all = args.Expiration.appendTo(all, KEEPTTL, strings.ToLower)
	return run(ctx, c, NewIntCmd(ctx, all...))
}

// IncrEXInt adds to the integer at key, within bounds, and sets its expiration. It
// needs Redis 8.8.
func (c cmdable) IncrEXInt(ctx context.Context, key string, a IncrEXIntArgs) *IncrEXIntCmd {
	args := appendFlagged([]any{"increx", key}, "byint", "By", a.HasBy, a.By)
	args = appendFlagged(args, "lbound", "LBound", a.HasLBound, a.LBound)
	args = appendFlagged(args, "ubound", "UBound", a.HasUBound, a.UBound)
	return run(ctx, c, NewIncrEXIntCmd(ctx, appendIncrEX(args, a.Saturate, a.Expiration, a.ENX)...))
}

// IncrEXFloat is IncrEXInt for any number.
func (c cmdable) IncrEXFloat(ctx context.Context, key string, a IncrEXFloatArgs) *IncrEXFloatCmd {
	args := appendFlagged([]any{"increx", key, "byfloat", a.By}, "lbound", "LBound", a.HasLBound, a.LBound)
	args = appendFlagged(args, "ubound", "UBound", a.HasUBound, a.UBound)
	return run(ctx, c, NewIncrEXFloatCmd(ctx, appendIncrEX(args, a.Saturate, a.Expiration, a.ENX)...))
}

// SetNX is Set if key does not exist, and reports whether it set it.
func (c cmdable) SetNX(ctx context.Context, key string, value any, expiration time.Duration) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, setIfExistence(key, value, expiration, "nx")...))
}

// SetXX is Set if key exists, and reports whether it set it.
func (c cmdable) SetXX(ctx context.Context, key string, value any, expiration time.Duration) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, setIfExistence(key, value, expiration, "xx")...))
}

// SetIFEQ is Set if the key's value equals matchValue, and otherwise Nil. It needs
// Redis 8.4.
func (c cmdable) SetIFEQ(ctx context.Context, key string, value, matchValue any, expiration time.Duration) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, setIf(key, value, expiration, "ifeq", matchValue)...))
}

// SetIFEQGet is SetIFEQ that returns the old value, or Nil, whether or not it sets
// the new one.
func (c cmdable) SetIFEQGet(ctx context.Context, key string, value, matchValue any, expiration time.Duration) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, setIf(key, value, expiration, "ifeq", matchValue, "get")...))
}

// SetIFNE is Set if the key's value differs from matchValue, and otherwise Nil. It
// needs Redis 8.4.
func (c cmdable) SetIFNE(ctx context.Context, key string, value, matchValue any, expiration time.Duration) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, setIf(key, value, expiration, "ifne", matchValue)...))
}

// SetIFNEGet is SetIFNE that returns the old value, or Nil, whether or not it sets
// the new one.
func (c cmdable) SetIFNEGet(ctx context.Context, key string, value, matchValue any, expiration time.Duration) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, setIf(key, value, expiration, "ifne", matchValue, "get")...))
}

// SetIFDEQ is Set if the key's Digest equals matchDigest, and otherwise Nil. It
// needs Redis 8.4.
func (c cmdable) SetIFDEQ(ctx context.Context, key string, value any, matchDigest uint64, expiration time.Duration) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, setIf(key, value, expiration, "ifdeq", digestText(matchDigest))...))
}

// SetIFDEQGet is SetIFDEQ that returns the old value, or Nil, whether or not it
// sets the new one.
func (c cmdable) SetIFDEQGet(ctx context.Context, key string, value any, matchDigest uint64, expiration time.Duration) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, setIf(key, value, expiration, "ifdeq", digestText(matchDigest), "get")...))
}

// SetIFDNE is Set if the key's Digest differs from matchDigest, and otherwise Nil.
// It needs Redis 8.4.
func (c cmdable) SetIFDNE(ctx context.Context, key string, value any, matchDigest uint64, expiration time.Duration) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, setIf(key, value, expiration, "ifdne", digestText(matchDigest))...))
}

// SetIFDNEGet is SetIFDNE that returns the old value, or Nil, whether or not it
// sets the new one.
func (c cmdable) SetIFDNEGet(ctx context.Context, key string, value any, matchDigest uint64, expiration time.Duration) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, setIf(key, value, expiration, "ifdne", digestText(matchDigest), "get")...))
}

// SetArgs is Set with any of its options. It returns Nil if the condition fails,
// and with a.Get the old value or Nil.
func (c cmdable) SetArgs(ctx context.Context, key string, value any, a SetArgs) *StatusCmd {
	args := appendIf([]any{"set", key, value}, a.KeepTTL, "keepttl")
	switch {
	case a.ExpireAt.IsZero():
	case a.ExpireAt.UnixMilli()%1000 == 0:
		args = append(args, "exat", a.ExpireAt.Unix())
	default:
		args = append(args, "pxat", a.ExpireAt.UnixMilli())
	}
	if a.TTL == KeepTTL && !a.KeepTTL {
		args = append(args, invalid("SetArgs.TTL cannot be KeepTTL: set SetArgs.KeepTTL"))
	}
	args = appendLifetime(args, a.TTL)
	args = appendMatch(args, a.Mode, a.MatchValue, a.MatchDigest)
	return run(ctx, c, NewStatusCmd(ctx, appendIf(args, a.Get, "get")...))
}

// DelExArgs deletes key if the condition holds, and returns 1 if it did. It needs
// Redis 8.4.
func (c cmdable) DelExArgs(ctx context.Context, key string, a DelExArgs) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, appendMatch([]any{"delex", key}, a.Mode, a.MatchValue, a.MatchDigest)...))
}

// Digest returns the XXH3 hash of the value of key, or Nil. It needs Redis 8.4.
func (c cmdable) Digest(ctx context.Context, key string) *DigestCmd {
	return run(ctx, c, NewDigestCmd(ctx, "digest", key))
}

// LCS finds the longest common subsequence of two strings. It needs Redis 7.
func (c cmdable) LCS(ctx context.Context, q *LCSQuery) *LCSCmd {
	return run(ctx, c, NewLCSCmd(ctx, q))
}

// requirePairs fails a command that counts its n keys and values in pairs, if n
// is odd: the server would take the last one for an option.
func requirePairs(args []any, n int) []any {
	if n%2 != 0 {
		return append(args, invalid("%s needs a value for each name, and got %d arguments", args[0], n))
	}
	return args
}

// appendFlagged appends an option whose field counts only with its Has flag.
func appendFlagged[T int64 | float64](args []any, word, field string, has bool, value T) []any {
	if !has && value != 0 {
		return append(args, invalid("%s is %v, but Has%[1]s is not set", field, value))
	}
	return appendIf(args, has, word, value)
}

func appendIncrEX(args []any, saturate bool, expiration *ExpirationOption, enx bool) []any {
	args = appendIf(args, saturate, "saturate")
	args = expiration.appendTo(args, PERSIST, strings.ToLower)
	return appendIf(args, enx, "enx")
}

// appendWord appends an option that the caller spells, unless it is blank.
func appendWord[S ~string](args []any, word S) []any {
	if w := strings.TrimSpace(string(word)); w != "" {
		return append(args, w)
	}
	return args
}

func setIf(key string, value any, expiration time.Duration, condition ...any) []any {
	args := append(make([]any, 0, 5+len(condition)), "set", key, value)
	args = appendExpiry(args, expiration)
	return append(args, condition...)
}

// setIfExistence leaves a negative expiration for the server to refuse, so that
// a lock whose time has run out is not taken for ever.
func setIfExistence(key string, value any, expiration time.Duration, condition string) []any {
	if expiration < KeepTTL {
		return setIf(key, value, 0, "px", millis(expiration), condition)
	}
	return setIf(key, value, expiration, condition)
}

// appendMatch appends a condition and its operand. An operand without a mode that
// compares is an error, or the write would happen without the check.
func appendMatch(args []any, mode string, value any, digest uint64) []any {
	mode = strings.TrimSpace(mode)
	upper := strings.ToUpper(mode)
	byValue := upper == "IFEQ" || upper == "IFNE"
	byDigest := upper == "IFDEQ" || upper == "IFDNE"
	switch {
	case byValue && value == nil:
		return append(args, invalid("Mode %q needs a MatchValue", mode))
	case byDigest && digest == 0:
		return append(args, invalid("Mode %q needs a MatchDigest", mode))
	case byValue:
		return append(args, mode, value)
	case byDigest:
		return append(args, mode, digestText(digest))
	case value != nil:
		return append(args, invalid("MatchValue needs Mode IFEQ or IFNE, not %q", mode))
	case digest != 0:
		return append(args, invalid("MatchDigest needs Mode IFDEQ or IFDNE, not %q", mode))
	}
	return appendWord(args, mode)
}

func digestText(digest uint64) string { return fmt.Sprintf("%016x", digest) }

// SetCondition says whether keys must exist for a write to happen.
type SetCondition string

// The conditions of MSetEX.
const (
	NX SetCondition = "NX" // none of the keys exists
	XX SetCondition = "XX" // all of them do
)

// ExpirationMode says what an ExpirationOption does.
type ExpirationMode string

// The modes of an ExpirationOption.
const (
	EX      ExpirationMode = "EX"      // expire in Value seconds
	PX      ExpirationMode = "PX"      // expire in Value milliseconds
	EXAT    ExpirationMode = "EXAT"    // expire at a Unix time in seconds
	PXAT    ExpirationMode = "PXAT"    // expire at a Unix time in milliseconds
	KEEPTTL ExpirationMode = "KEEPTTL" // keep the expiration; for MSetEX
	PERSIST ExpirationMode = "PERSIST" // remove it; for IncrEXInt and IncrEXFloat
)

// ExpirationOption is an expiration in the server's own terms.
type ExpirationOption struct {
	Mode  ExpirationMode
	Value int64
}

// appendTo appends the option, if there is one. bare is the one mode without a
// value that the command takes, and spell gives the mode its letter case.
func (o *ExpirationOption) appendTo(args []any, bare ExpirationMode, spell func(string) string) []any {
	if o == nil || *o == (ExpirationOption{}) {
		return args
	}
	mode := strings.TrimSpace(string(o.Mode))
	switch ExpirationMode(strings.ToUpper(mode)) {
	case EX, PX, EXAT, PXAT:
		return append(args, spell(mode), o.Value)
	case bare:
		return append(args, spell(mode))
	}
	return append(args, invalid("the expiration mode of %s must be EX, PX, EXAT, PXAT or %s, not %q", args[0], bare, o.Mode))
}

// MSetEXArgs is the options of MSetEX.
type MSetEXArgs struct {
	Condition  SetCondition
	Expiration *ExpirationOption
}

// IncrEXIntArgs is the options of IncrEXInt.
type IncrEXIntArgs struct {
	// By is the step, if HasBy is set. The default is 1.
	By    int64
	HasBy bool
	// LBound and UBound limit the result, if HasLBound and HasUBound are set.
	LBound, UBound       int64
	HasLBound, HasUBound bool
	// Saturate stops at a bound. Without it, a step past one changes nothing.
	Saturate bool
	// Expiration sets the key's expiration, or with PERSIST removes it.
	Expiration *ExpirationOption
	// ENX applies Expiration only to a key that has none.
	ENX bool
}

// IncrEXFloatArgs is the options of IncrEXFloat.
type IncrEXFloatArgs struct {
	// By is the step.
	By float64
	// LBound and UBound limit the result, if HasLBound and HasUBound are set.
	LBound, UBound       float64
	HasLBound, HasUBound bool
	// Saturate stops at a bound. Without it, a step past one changes nothing.
	Saturate bool
	// Expiration sets the key's expiration, or with PERSIST removes it.
	Expiration *ExpirationOption
	// ENX applies Expiration only to a key that has none.
	ENX bool
}

// SetArgs is the options of SET. Give at most one of TTL, ExpireAt and KeepTTL.
type SetArgs struct {
	// Mode is the condition: "NX", "XX", "IFEQ", "IFNE", "IFDEQ", "IFDNE" or none.
	Mode string
	// MatchValue is what IFEQ and IFNE compare the value with.
	MatchValue any
	// MatchDigest is what IFDEQ and IFDNE compare the value's digest with.
	MatchDigest uint64
	// TTL is how long the key lives.
	TTL time.Duration
	// ExpireAt is when the key expires.
	ExpireAt time.Time
	// Get asks for the old value in place of "OK".
	Get bool
	// KeepTTL keeps the expiration that the key has.
	KeepTTL bool
}

// DelExArgs is the condition of DELEX.
type DelExArgs struct {
	// Mode is "IFEQ", "IFNE", "IFDEQ", "IFDNE" or none.
	Mode string
	// MatchValue is what IFEQ and IFNE compare the value with.
	MatchValue any
	// MatchDigest is what IFDEQ and IFDNE compare the value's digest with.
	MatchDigest uint64
}

// LCSQuery asks for the longest common subsequence of two strings.
type LCSQuery struct {
	Key1, Key2 string
	// Len asks for just its length.
	Len bool
	// Idx asks for its length and the positions of its parts.
	Idx bool
	// MinMatchLen, with Idx, leaves out shorter parts.
	MinMatchLen int
	// WithMatchLen, with Idx, gives the length of each part.
	WithMatchLen bool
}

func (q *LCSQuery) args() []any {
	if q == nil {
		return []any{"lcs", invalid("LCS needs an LCSQuery, not nil")}
	}
	args := []any{"lcs", q.Key1, q.Key2}
	switch {
	case q.Len && q.Idx:
		return append(args, invalid("LCSQuery has both Len and Idx: Idx alone gives the length too"))
	case q.Idx:
		args = append(args, "idx")
		args = appendOption(args, "minmatchlen", q.MinMatchLen)
		return appendIf(args, q.WithMatchLen, "withmatchlen")
	case q.MinMatchLen != 0 || q.WithMatchLen:
		return append(args, invalid("LCSQuery.MinMatchLen and WithMatchLen need Idx"))
	}
	return appendIf(args, q.Len, "len")
}

// IncrEXIntResult is the reply of IncrEXInt.
type IncrEXIntResult struct {
	Value            int64 // after the command
	AppliedIncrement int64 // less than was asked for, if a bound was in the way
}

// IncrEXIntCmd is a command that replies with an IncrEXIntResult.
type IncrEXIntCmd struct{ result[IncrEXIntResult] }

func (c *IncrEXIntCmd) readReply(r *proto.Reader) error {
	return c.read(r, func(r *proto.Reader) (v IncrEXIntResult, err error) {
		err = proto.Tuple(r, 2, proto.Into(&v.Value, proto.Int), proto.Into(&v.AppliedIncrement, proto.Int))
		return v, err
	})
}

// IncrEXFloatResult is the reply of IncrEXFloat.
type IncrEXFloatResult struct {
	Value            float64 // after the command
	AppliedIncrement float64 // less than was asked for, if a bound was in the way
}

// IncrEXFloatCmd is a command that replies with an IncrEXFloatResult.
type IncrEXFloatCmd struct{ result[IncrEXFloatResult] }

func (c *IncrEXFloatCmd) readReply(r *proto.Reader) error {
	return c.read(r, func(r *proto.Reader) (v IncrEXFloatResult, err error) {
		err = proto.Tuple(r, 2, proto.Into(&v.Value, proto.Float), proto.Into(&v.AppliedIncrement, proto.Float))
		return v, err
	})
}

// DigestCmd is a command that replies with the hash of a value.
type DigestCmd struct{ result[uint64] }

func (c *DigestCmd) readReply(r *proto.Reader) error { return c.read(r, readDigest) }

func readDigest(r *proto.Reader) (uint64, error) {
	text, err := proto.String(r)
	if err != nil {
		return 0, err
	}
	digest, err := strconv.ParseUint(text, 16, 64)
	if err != nil {
		return 0, fmt.Errorf("redis: the reply %.40q is not a digest", text)
	}
	return digest, nil
}

// LCSMatch is the reply of LCS. The query decides which fields are set.
type LCSMatch struct {
	MatchString string
	Matches     []LCSMatchedPosition
	Len         int64
}

// LCSMatchedPosition is where one part of the subsequence is in each string.
type LCSMatchedPosition struct {
	Key1, Key2 LCSPosition
	MatchLen   int64
}

// LCSPosition is a range of bytes, with End included.
type LCSPosition struct{ Start, End int64 }

// LCSCmd is a command that replies with an LCSMatch.
type LCSCmd struct{ result[*LCSMatch] }

// NewLCSCmd returns a command to give to Process.
func NewLCSCmd(_ context.Context, q *LCSQuery) *LCSCmd {
	cmd := new(LCSCmd)
	cmd.s.SetArgs(q.args())
	return cmd
}

func (c *LCSCmd) readReply(r *proto.Reader) error { return c.read(r, proto.PointerTo(readLCS)) }

func readLCS(r *proto.Reader) (m LCSMatch, err error) {
	kind := peekKind(r)
	switch {
	case kind.IsAggregate():
		err = proto.Record(r, proto.Fields{
			"matches": proto.Into(&m.Matches, proto.SliceOf(readLCSPart)),
			"len":     proto.Into(&m.Len, proto.Int),
		})
	case kind == proto.KindInt:
		m.Len, err = proto.Int(r)
	default:
		m.MatchString, err = proto.String(r)
	}
	return m, err
}

func readLCSPart(r *proto.Reader) (p LCSMatchedPosition, err error) {
	err = proto.Tuple(r, 2, proto.Into(&p.Key1, readLCSPosition), proto.Into(&p.Key2, readLCSPosition), proto.Into(&p.MatchLen, proto.Int))
	return p, err
}

func readLCSPosition(r *proto.Reader) (p LCSPosition, err error) {
	err = proto.Tuple(r, 2, proto.Into(&p.Start, proto.Int), proto.Into(&p.End, proto.Int))
	return p, err
}
