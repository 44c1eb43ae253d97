package redis

import (
	"context"
	"time"
)

// HExpireArgs is the condition on a field's new expiration. Set at most one.
type HExpireArgs struct {
	NX bool // the field has none
	XX bool // the field has one
	GT bool // the new one is later
	LT bool // the new one is sooner
}

func (a HExpireArgs) args(name, key string, when int64, fields []string) []any {
	conditions := appendIf(appendIf(appendIf(appendIf(nil, a.NX, "NX"), a.XX, "XX"), a.GT, "GT"), a.LT, "LT")
	if len(conditions) > 1 {
		conditions = []any{invalid("HExpireArgs takes one condition, not %v", conditions)}
	}
	return appendFields(append([]any{name, key, when}, conditions...), fields)
}

// HGetEXExpirationType is the ExpirationMode of HGetEXWithArgs.
type HGetEXExpirationType string

// The expiration modes of HGetEXWithArgs.
const (
	HGetEXExpirationEX      HGetEXExpirationType = "EX"
	HGetEXExpirationPX      HGetEXExpirationType = "PX"
	HGetEXExpirationEXAT    HGetEXExpirationType = "EXAT"
	HGetEXExpirationPXAT    HGetEXExpirationType = "PXAT"
	HGetEXExpirationPERSIST HGetEXExpirationType = "PERSIST"
)

// HGetEXOptions is the options of HGetEXWithArgs.
type HGetEXOptions struct {
	ExpirationType HGetEXExpirationType
	ExpirationVal  int64
}

// HSetEXCondition says whether fields must exist for HSetEXWithArgs to set them.
type HSetEXCondition string

// The conditions of HSetEXWithArgs.
const (
	HSetEXFNX HSetEXCondition = "FNX" // none of the fields exists
	HSetEXFXX HSetEXCondition = "FXX" // all of them do
)

// HSetEXExpirationType is the ExpirationMode of HSetEXWithArgs.
type HSetEXExpirationType string

// The expiration modes of HSetEXWithArgs.
const (
	HSetEXExpirationEX      HSetEXExpirationType = "EX"
	HSetEXExpirationPX      HSetEXExpirationType = "PX"
	HSetEXExpirationEXAT    HSetEXExpirationType = "EXAT"
	HSetEXExpirationPXAT    HSetEXExpirationType = "PXAT"
	HSetEXExpirationKEEPTTL HSetEXExpirationType = "KEEPTTL"
)

// HSetEXOptions is the options of HSetEXWithArgs.
type HSetEXOptions struct {
	Condition      HSetEXCondition
	ExpirationType HSetEXExpirationType
	ExpirationVal  int64
}

// HExpire makes fields expire after a time, cut to seconds. For each it returns 1
// if it did, 2 if that deleted the field, 0 if a condition failed, and -2 if the
// field is missing. Field expiry needs Redis 7.4.
func (c cmdable) HExpire(ctx context.Context, key string, expiration time.Duration, fields ...string) *IntSliceCmd {
	return c.HExpireWithArgs(ctx, key, expiration, HExpireArgs{}, fields...)
}

// HExpireWithArgs is HExpire with a condition.
func (c cmdable) HExpireWithArgs(ctx context.Context, key string, expiration time.Duration, condition HExpireArgs, fields ...string) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, condition.args("HEXPIRE", key, seconds(timeLeft(expiration)), fields)...))
}

// HPExpire is HExpire to the millisecond.
func (c cmdable) HPExpire(ctx context.Context, key string, expiration time.Duration, fields ...string) *IntSliceCmd {
	return c.HPExpireWithArgs(ctx, key, expiration, HExpireArgs{}, fields...)
}

// HPExpireWithArgs is HPExpire with a condition.
func (c cmdable) HPExpireWithArgs(ctx context.Context, key string, expiration time.Duration, condition HExpireArgs, fields ...string) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, condition.args("HPEXPIRE", key, millis(timeLeft(expiration)), fields)...))
}

// HExpireAt is HExpire at a given time.
func (c cmdable) HExpireAt(ctx context.Context, key string, tm time.Time, fields ...string) *IntSliceCmd {
	return c.HExpireAtWithArgs(ctx, key, tm, HExpireArgs{}, fields...)
}

// HExpireAtWithArgs is HExpireAt with a condition.
func (c cmdable) HExpireAtWithArgs(ctx context.Context, key string, tm time.Time, condition HExpireArgs, fields ...string) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, condition.args("HEXPIREAT", key, tm.Unix(), fields)...))
}

// HPExpireAt is HExpireAt to the millisecond.
func (c cmdable) HPExpireAt(ctx context.Context, key string, tm time.Time, fields ...string) *IntSliceCmd {
	return c.HPExpireAtWithArgs(ctx, key, tm, HExpireArgs{}, fields...)
}

// HPExpireAtWithArgs is HPExpireAt with a condition.
func (c cmdable) HPExpireAtWithArgs(ctx context.Context, key string, tm time.Time, condition HExpireArgs, fields ...string) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, condition.args("HPEXPIREAT", key, tm.UnixMilli(), fields)...))
}

// HPersist removes the expiration of fields. For each it returns 1 if it did, -1
// if there was none, and -2 if the field is missing.
func (c cmdable) HPersist(ctx context.Context, key string, fields ...string) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, appendFields([]any{"HPERSIST", key}, fields)...))
}

// HTTL returns the seconds that each field has to live, -1 if it does not expire,
// and -2 if it is missing.
func (c cmdable) HTTL(ctx context.Context, key string, fields ...string) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, appendFields([]any{"HTTL", key}, fields)...))
}

// HPTTL is HTTL in milliseconds.
func (c cmdable) HPTTL(ctx context.Context, key string, fields ...string) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, appendFields([]any{"HPTTL", key}, fields)...))
}

// HExpireTime is HTTL as a Unix time in seconds.
func (c cmdable) HExpireTime(ctx context.Context, key string, fields ...string) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, appendFields([]any{"HEXPIRETIME", key}, fields)...))
}

// HPExpireTime is HTTL as a Unix time in milliseconds.
func (c cmdable) HPExpireTime(ctx context.Context, key string, fields ...string) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, appendFields([]any{"HPEXPIRETIME", key}, fields)...))
}

// HGetEX returns the values of fields, with "" for each that is missing. It needs
// Redis 8.
func (c cmdable) HGetEX(ctx context.Context, key string, fields ...string) *StringSliceCmd {
	return c.HGetEXWithArgs(ctx, key, nil, fields...)
}

// HGetEXWithArgs is HGetEX that also changes the expiration of the fields.
func (c cmdable) HGetEXWithArgs(ctx context.Context, key string, options *HGetEXOptions, fields ...string) *StringSliceCmd {
	args := []any{"HGETEX", key}
	if options != nil {
		expiration := ExpirationOption{ExpirationMode(options.ExpirationType), options.ExpirationVal}
		args = expiration.appendTo(args, PERSIST, asGiven)
	}
	return run(ctx, c, NewStringSliceCmd(ctx, appendFields(args, fields)...))
}

// HSetEX sets fields, with no expiration, and returns 1. It needs Redis 8.
func (c cmdable) HSetEX(ctx context.Context, key string, fieldsAndValues ...string) *IntCmd {
	return c.HSetEXWithArgs(ctx, key, nil, fieldsAndValues...)
}

// HSetEXWithArgs is HSetEX with an expiration and a condition. It returns 0 if the
// condition fails.
func (c cmdable) HSetEXWithArgs(ctx context.Context, key string, options *HSetEXOptions, fieldsAndValues ...string) *IntCmd {
	args := []any{"HSETEX", key}
	if options != nil {
		expiration := ExpirationOption{ExpirationMode(options.ExpirationType), options.ExpirationVal}
		args = expiration.appendTo(appendWord(args, options.Condition), KEEPTTL, asGiven)
	}
	args = appendAll(append(args, "FIELDS", len(fieldsAndValues)/2), fieldsAndValues)
	return run(ctx, c, NewIntCmd(ctx, requirePairs(args, len(fieldsAndValues))...))
}

func asGiven(word string) string { return word }
