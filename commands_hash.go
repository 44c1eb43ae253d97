package redis

import (
	"context"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
)

// HashCmdable is the commands on hashes.
type HashCmdable interface {
	HDel(ctx context.Context, key string, fields ...string) *IntCmd
	HExists(ctx context.Context, key, field string) *BoolCmd
	HExpire(ctx context.Context, key string, expiration time.Duration, fields ...string) *IntSliceCmd
	HExpireAt(ctx context.Context, key string, tm time.Time, fields ...string) *IntSliceCmd
	HExpireAtWithArgs(ctx context.Context, key string, tm time.Time, condition HExpireArgs, fields ...string) *IntSliceCmd
	HExpireTime(ctx context.Context, key string, fields ...string) *IntSliceCmd
	HExpireWithArgs(ctx context.Context, key string, expiration time.Duration, condition HExpireArgs, fields ...string) *IntSliceCmd
	HGet(ctx context.Context, key, field string) *StringCmd
	HGetAll(ctx context.Context, key string) *MapStringStringCmd
	HGetDel(ctx context.Context, key string, fields ...string) *StringSliceCmd
	HGetEX(ctx context.Context, key string, fields ...string) *StringSliceCmd
	HGetEXWithArgs(ctx context.Context, key string, options *HGetEXOptions, fields ...string) *StringSliceCmd
	HImportDiscard(ctx context.Context, fieldsetName string) *IntCmd
	HImportDiscardAll(ctx context.Context) *IntCmd
	HImportPrepare(ctx context.Context, fieldsetName string, fields ...string) *StatusCmd
	HImportSet(ctx context.Context, key, fieldsetName string, values ...any) *StatusCmd
	HIncrBy(ctx context.Context, key, field string, incr int64) *IntCmd
	HIncrByFloat(ctx context.Context, key, field string, incr float64) *FloatCmd
	HKeys(ctx context.Context, key string) *StringSliceCmd
	HLen(ctx context.Context, key string) *IntCmd
	HMGet(ctx context.Context, key string, fields ...string) *SliceCmd
	HMSet(ctx context.Context, key string, values ...any) *BoolCmd
	HPExpire(ctx context.Context, key string, expiration time.Duration, fields ...string) *IntSliceCmd
	HPExpireAt(ctx context.Context, key string, tm time.Time, fields ...string) *IntSliceCmd
	HPExpireAtWithArgs(ctx context.Context, key string, tm time.Time, condition HExpireArgs, fields ...string) *IntSliceCmd
	HPExpireTime(ctx context.Context, key string, fields ...string) *IntSliceCmd
	HPExpireWithArgs(ctx context.Context, key string, expiration time.Duration, condition HExpireArgs, fields ...string) *IntSliceCmd
	HPTTL(ctx context.Context, key string, fields ...string) *IntSliceCmd
	HPersist(ctx context.Context, key string, fields ...string) *IntSliceCmd
	HRandField(ctx context.Context, key string, count int) *StringSliceCmd
	HRandFieldWithValues(ctx context.Context, key string, count int) *KeyValueSliceCmd
	HScan(ctx context.Context, key string, cursor uint64, match string, count int64) *ScanCmd
	HScanNoValues(ctx context.Context, key string, cursor uint64, match string, count int64) *ScanCmd
	HSet(ctx context.Context, key string, values ...any) *IntCmd
	HSetEX(ctx context.Context, key string, fieldsAndValues ...string) *IntCmd
	HSetEXWithArgs(ctx context.Context, key string, options *HSetEXOptions, fieldsAndValues ...string) *IntCmd
	HSetNX(ctx context.Context, key, field string, value any) *BoolCmd
	HStrLen(ctx context.Context, key, field string) *IntCmd
	HTTL(ctx context.Context, key string, fields ...string) *IntSliceCmd
	HVals(ctx context.Context, key string) *StringSliceCmd
}

var (
	hgetallFacts = cmdinfo.Named("hgetall")
	hkeysFacts   = cmdinfo.Named("hkeys")
	hlenFacts    = cmdinfo.Named("hlen")
	hvalsFacts   = cmdinfo.Named("hvals")
)

// HDel deletes fields, and returns how many existed.
func (c cmdable) HDel(ctx context.Context, key string, fields ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(fields, "hdel", key)...))
}

// HExists reports whether the hash has field.
func (c cmdable) HExists(ctx context.Context, key, field string) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "hexists", key, field))
}

// HGet returns the value of field, or Nil.
func (c cmdable) HGet(ctx context.Context, key, field string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "hget", key, field))
}

// HGetAll returns all fields and values. A missing hash is empty.
func (c cmdable) HGetAll(ctx context.Context, key string) *MapStringStringCmd {
	return runKeyed(ctx, c, new(MapStringStringCmd), hgetallFacts, key)
}

// HGetDel deletes fields and returns their values, with "" for each that is
// missing. It needs Redis 8.
func (c cmdable) HGetDel(ctx context.Context, key string, fields ...string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, appendFields([]any{"HGETDEL", key}, fields)...))
}

// HIncrBy adds incr to the number in field, and returns the sum.
func (c cmdable) HIncrBy(ctx context.Context, key, field string, incr int64) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "hincrby", key, field, incr))
}

// HIncrByFloat adds incr to the number in field, and returns the sum.
func (c cmdable) HIncrByFloat(ctx context.Context, key, field string, incr float64) *FloatCmd {
	return run(ctx, c, NewFloatCmd(ctx, "hincrbyfloat", key, field, incr))
}

// HKeys returns all fields.
func (c cmdable) HKeys(ctx context.Context, key string) *StringSliceCmd {
	return runKeyed(ctx, c, new(StringSliceCmd), hkeysFacts, key)
}

// HLen returns the number of fields.
func (c cmdable) HLen(ctx context.Context, key string) *IntCmd {
	return runKeyed(ctx, c, new(IntCmd), hlenFacts, key)
}

// HMGet returns the values of fields, with nil for each that is missing.
func (c cmdable) HMGet(ctx context.Context, key string, fields ...string) *SliceCmd {
	return run(ctx, c, NewSliceCmd(ctx, withStrings(fields, "hmget", key)...))
}

// HMSet is HSet that reports only success.
func (c cmdable) HMSet(ctx context.Context, key string, values ...any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, withValues(values, "hmset", key)...))
}

// HRandField returns up to count random fields. A negative count returns just that
// many, and allows repeats.
func (c cmdable) HRandField(ctx context.Context, key string, count int) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "hrandfield", key, count))
}

// HRandFieldWithValues is HRandField with the value of each field.
func (c cmdable) HRandFieldWithValues(ctx context.Context, key string, count int) *KeyValueSliceCmd {
	return run(ctx, c, NewKeyValueSliceCmd(ctx, "hrandfield", key, count, "withvalues"))
}

// HScan is Scan for a hash. In its pages each field is followed by its value.
func (c cmdable) HScan(ctx context.Context, key string, cursor uint64, match string, count int64) *ScanCmd {
	return run(ctx, c, NewScanCmd(ctx, c, scanArgs(match, count, "hscan", key, cursor)...))
}

// HScanNoValues is HScan for just the fields. It needs Redis 7.4.
func (c cmdable) HScanNoValues(ctx context.Context, key string, cursor uint64, match string, count int64) *ScanCmd {
	return run(ctx, c, NewScanCmd(ctx, c, append(scanArgs(match, count, "hscan", key, cursor), "novalues")...))
}

// HSet sets fields from pairs, a slice, a map or a tagged struct, and returns how
// many are new.
func (c cmdable) HSet(ctx context.Context, key string, values ...any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withValues(values, "hset", key)...))
}

// HSetNX sets field unless it exists, and reports whether it did.
func (c cmdable) HSetNX(ctx context.Context, key, field string, value any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "hsetnx", key, field, value))
}

// HStrLen returns the length in bytes of the value of field, or 0.
func (c cmdable) HStrLen(ctx context.Context, key, field string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "hstrlen", key, field))
}

// HVals returns all values.
func (c cmdable) HVals(ctx context.Context, key string) *StringSliceCmd {
	return runKeyed(ctx, c, new(StringSliceCmd), hvalsFacts, key)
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
		args = appendWord(args, options.Condition)
		args = expiration.appendTo(args, KEEPTTL, asGiven)
	}
	args = append(args, "FIELDS", len(fieldsAndValues)/2)
	args = appendAll(args, fieldsAndValues)
	return run(ctx, c, NewIntCmd(ctx, requirePairs(args, len(fieldsAndValues))...))
}

// HImportPrepare names a list of fields for HImportSet. It needs Redis 8.10.
// The server keeps a fieldset with the connection, so the HImport commands run
// on a Conn, or together in one pipeline.
func (c cmdable) HImportPrepare(ctx context.Context, fieldsetName string, fields ...string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, withStrings(fields, "himport", "prepare", fieldsetName)...))
}

// HImportSet replaces the hash at key with one value for each field of a fieldset.
func (c cmdable) HImportSet(ctx context.Context, key, fieldsetName string, values ...any) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, append([]any{"himport", "set", key, fieldsetName}, values...)...))
}

// HImportDiscard forgets a fieldset, and returns 1 if there was one.
func (c cmdable) HImportDiscard(ctx context.Context, fieldsetName string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "himport", "discard", fieldsetName))
}

// HImportDiscardAll forgets all fieldsets, and returns how many there were.
func (c cmdable) HImportDiscardAll(ctx context.Context) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "himport", "discardall"))
}

// appendFields appends a counted list of a hash's fields.
func appendFields(args []any, fields []string) []any {
	args = append(args, "FIELDS", len(fields))
	return appendAll(args, fields)
}

// asGiven is the spelling that leaves a word's letter case alone.
func asGiven(word string) string { return word }

// HExpireArgs is the condition on a field's new expiration. Set at most one.
type HExpireArgs struct {
	NX bool // the field has none
	XX bool // the field has one
	GT bool // the new one is later
	LT bool // the new one is sooner
}

func (a HExpireArgs) args(name, key string, when int64, fields []string) []any {
	conditions := appendIf(nil, a.NX, "NX")
	conditions = appendIf(conditions, a.XX, "XX")
	conditions = appendIf(conditions, a.GT, "GT")
	conditions = appendIf(conditions, a.LT, "LT")
	if len(conditions) > 1 {
		conditions = []any{invalid("HExpireArgs takes one condition, not %v", conditions)}
	}
	args := append([]any{name, key, when}, conditions...)
	return appendFields(args, fields)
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

// KeyValue is a field and its value.
type KeyValue struct{ Key, Value string }

// KeyValueSliceCmd is a command that replies with fields and values, in order.
type KeyValueSliceCmd struct{ result[[]KeyValue] }

func (c *KeyValueSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.PairsOf(readKeyValue))
}

func readKeyValue(r *proto.Reader) (kv KeyValue, err error) {
	err = proto.Seq(r, proto.Into(&kv.Key, proto.String), proto.Into(&kv.Value, proto.String))
	return kv, err
}
