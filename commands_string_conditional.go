package redis

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/proto"
)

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
	args = appendMatch(appendLifetime(args, a.TTL), a.Mode, a.MatchValue, a.MatchDigest)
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

func setIf(key string, value any, expiration time.Duration, condition ...any) []any {
	args := append(make([]any, 0, 5+len(condition)), "set", key, value)
	return append(appendExpiry(args, expiration), condition...)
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
	byValue, byDigest := upper == "IFEQ" || upper == "IFNE", upper == "IFDEQ" || upper == "IFDNE"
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
