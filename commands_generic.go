package redis

import (
	"context"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

// GenericCmdable is the commands on keys of any type.
type GenericCmdable interface {
	Copy(ctx context.Context, sourceKey, destKey string, db int, replace bool) *IntCmd
	Del(ctx context.Context, keys ...string) *IntCmd
	Dump(ctx context.Context, key string) *StringCmd
	Exists(ctx context.Context, keys ...string) *IntCmd
	Expire(ctx context.Context, key string, expiration time.Duration) *BoolCmd
	ExpireAt(ctx context.Context, key string, tm time.Time) *BoolCmd
	ExpireGT(ctx context.Context, key string, expiration time.Duration) *BoolCmd
	ExpireLT(ctx context.Context, key string, expiration time.Duration) *BoolCmd
	ExpireNX(ctx context.Context, key string, expiration time.Duration) *BoolCmd
	ExpireTime(ctx context.Context, key string) *DurationCmd
	ExpireXX(ctx context.Context, key string, expiration time.Duration) *BoolCmd
	Keys(ctx context.Context, pattern string) *StringSliceCmd
	Migrate(ctx context.Context, host, port, key string, db int, timeout time.Duration) *StatusCmd
	Move(ctx context.Context, key string, db int) *BoolCmd
	ObjectEncoding(ctx context.Context, key string) *StringCmd
	ObjectFreq(ctx context.Context, key string) *IntCmd
	ObjectIdleTime(ctx context.Context, key string) *DurationCmd
	ObjectRefCount(ctx context.Context, key string) *IntCmd
	PExpire(ctx context.Context, key string, expiration time.Duration) *BoolCmd
	PExpireAt(ctx context.Context, key string, tm time.Time) *BoolCmd
	PExpireTime(ctx context.Context, key string) *DurationCmd
	PTTL(ctx context.Context, key string) *DurationCmd
	Persist(ctx context.Context, key string) *BoolCmd
	RandomKey(ctx context.Context) *StringCmd
	Rename(ctx context.Context, key, newkey string) *StatusCmd
	RenameNX(ctx context.Context, key, newkey string) *BoolCmd
	Restore(ctx context.Context, key string, ttl time.Duration, value string) *StatusCmd
	RestoreReplace(ctx context.Context, key string, ttl time.Duration, value string) *StatusCmd
	Scan(ctx context.Context, cursor uint64, match string, count int64) *ScanCmd
	ScanType(ctx context.Context, cursor uint64, match string, count int64, keyType string) *ScanCmd
	Sort(ctx context.Context, key string, sort *Sort) *StringSliceCmd
	SortInterfaces(ctx context.Context, key string, sort *Sort) *SliceCmd
	SortRO(ctx context.Context, key string, sort *Sort) *StringSliceCmd
	SortStore(ctx context.Context, key, store string, sort *Sort) *IntCmd
	TTL(ctx context.Context, key string) *DurationCmd
	Touch(ctx context.Context, keys ...string) *IntCmd
	Type(ctx context.Context, key string) *StatusCmd
	Unlink(ctx context.Context, keys ...string) *IntCmd
}

var (
	existsFacts = cmdinfo.Named("exists")
	pttlFacts   = cmdinfo.Named("pttl")
	ttlFacts    = cmdinfo.Named("ttl")
	typeFacts   = cmdinfo.Named("type")
)

// Copy copies a key to destKey in database db, and returns 1 if it did.
func (c cmdable) Copy(ctx context.Context, sourceKey, destKey string, db int, replace bool) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, appendIf([]any{"copy", sourceKey, destKey, "DB", db}, replace, "REPLACE")...))
}

// Del deletes keys, and returns how many existed.
func (c cmdable) Del(ctx context.Context, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "del")...))
}

// Dump returns the value of key in the form that Restore takes, or Nil.
func (c cmdable) Dump(ctx context.Context, key string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "dump", key))
}

// Exists returns how many of keys exist.
func (c cmdable) Exists(ctx context.Context, keys ...string) *IntCmd {
	if len(keys) == 1 {
		return runKeyed(ctx, c, new(IntCmd), existsFacts, keys[0])
	}
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "exists")...))
}

// Keys returns all keys that match a glob pattern. The server does nothing else
// meanwhile: prefer ScanKeys.
func (c cmdable) Keys(ctx context.Context, pattern string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "keys", pattern))
}

// Migrate moves key to another server. It returns "NOKEY" if there is none.
func (c cmdable) Migrate(ctx context.Context, host, port, key string, db int, timeout time.Duration) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "migrate", host, port, key, db, millis(timeout)))
}

// Move moves key to database db, and reports whether it did.
func (c cmdable) Move(ctx context.Context, key string, db int) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "move", key, db))
}

// ObjectEncoding returns how the server stores the value of key, or Nil.
func (c cmdable) ObjectEncoding(ctx context.Context, key string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "object", "encoding", key))
}

// ObjectFreq returns the access counter of key, or Nil. It needs an LFU eviction
// policy.
func (c cmdable) ObjectFreq(ctx context.Context, key string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "object", "freq", key))
}

// ObjectIdleTime returns how long ago key was last used, or Nil.
func (c cmdable) ObjectIdleTime(ctx context.Context, key string) *DurationCmd {
	return run(ctx, c, NewDurationCmd(ctx, time.Second, "object", "idletime", key))
}

// ObjectRefCount returns the number of references to the value of key, or Nil.
func (c cmdable) ObjectRefCount(ctx context.Context, key string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "object", "refcount", key))
}

// RandomKey returns some key, or Nil if there is none.
func (c cmdable) RandomKey(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "randomkey"))
}

// Rename renames key, and replaces any newkey.
func (c cmdable) Rename(ctx context.Context, key, newkey string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "rename", key, newkey))
}

// RenameNX renames key unless newkey exists, and reports whether it did.
func (c cmdable) RenameNX(ctx context.Context, key, newkey string) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "renamenx", key, newkey))
}

// Restore creates key from a value that Dump returned. A ttl of 0 is none.
func (c cmdable) Restore(ctx context.Context, key string, ttl time.Duration, value string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, restoreArgs(key, ttl, value)...))
}

// RestoreReplace is Restore that overwrites key.
func (c cmdable) RestoreReplace(ctx context.Context, key string, ttl time.Duration, value string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, append(restoreArgs(key, ttl, value), "replace")...))
}

// Scan returns a page of about count keys, less those that do not match. An empty
// match takes all, and a count of 0 is the server's default.
func (c cmdable) Scan(ctx context.Context, cursor uint64, match string, count int64) *ScanCmd {
	return run(ctx, c, NewScanCmd(ctx, c, scanArgs(match, count, "scan", cursor)...))
}

// ScanType is Scan for the keys of one Type, or of all if keyType is empty.
func (c cmdable) ScanType(ctx context.Context, cursor uint64, match string, count int64, keyType string) *ScanCmd {
	args := scanArgs(match, count, "scan", cursor)
	args = appendIf(args, keyType != "", "type", strings.TrimSpace(keyType))
	return run(ctx, c, NewScanCmd(ctx, c, args...))
}

// Touch marks keys as used, and returns how many exist.
func (c cmdable) Touch(ctx context.Context, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "touch")...))
}

// Type returns the type of key, such as "string" or "hash", or "none".
func (c cmdable) Type(ctx context.Context, key string) *StatusCmd {
	return runKeyed(ctx, c, new(StatusCmd), typeFacts, key)
}

// Unlink is Del that frees the memory in the background.
func (c cmdable) Unlink(ctx context.Context, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "unlink")...))
}

// Expire makes key expire after a time, cut to seconds, and reports whether key
// exists. A time of 0 or less deletes it.
func (c cmdable) Expire(ctx context.Context, key string, expiration time.Duration) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "expire", key, seconds(expiration)))
}

// ExpireNX is Expire if key has no expiration. It needs Redis 7.
func (c cmdable) ExpireNX(ctx context.Context, key string, expiration time.Duration) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "expire", key, seconds(expiration), "NX"))
}

// ExpireXX is Expire if key has an expiration. It needs Redis 7.
func (c cmdable) ExpireXX(ctx context.Context, key string, expiration time.Duration) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "expire", key, seconds(expiration), "XX"))
}

// ExpireGT is Expire if that makes key live longer. It needs Redis 7.
func (c cmdable) ExpireGT(ctx context.Context, key string, expiration time.Duration) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "expire", key, seconds(expiration), "GT"))
}

// ExpireLT is Expire if that makes key expire sooner. It needs Redis 7.
func (c cmdable) ExpireLT(ctx context.Context, key string, expiration time.Duration) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "expire", key, seconds(expiration), "LT"))
}

// ExpireAt makes key expire at tm, cut to seconds, and reports whether key exists.
func (c cmdable) ExpireAt(ctx context.Context, key string, tm time.Time) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "expireat", key, tm.Unix()))
}

// ExpireTime returns when key expires, as the time since the Unix epoch, or -1 or
// -2 as TTL does. It needs Redis 7.
func (c cmdable) ExpireTime(ctx context.Context, key string) *DurationCmd {
	return run(ctx, c, NewDurationCmd(ctx, time.Second, "expiretime", key))
}

// PExpire is Expire to the millisecond.
func (c cmdable) PExpire(ctx context.Context, key string, expiration time.Duration) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "pexpire", key, millis(expiration)))
}

// PExpireAt is ExpireAt to the millisecond.
func (c cmdable) PExpireAt(ctx context.Context, key string, tm time.Time) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "pexpireat", key, tm.UnixMilli()))
}

// PExpireTime is ExpireTime to the millisecond.
func (c cmdable) PExpireTime(ctx context.Context, key string) *DurationCmd {
	return run(ctx, c, NewDurationCmd(ctx, time.Millisecond, "pexpiretime", key))
}

// Persist removes the expiration of key, and reports whether it had one.
func (c cmdable) Persist(ctx context.Context, key string) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "persist", key))
}

// TTL returns how long key has to live, in whole seconds. It is time.Duration(-1)
// if key does not expire, and (-2) if it is missing.
func (c cmdable) TTL(ctx context.Context, key string) *DurationCmd {
	return runKeyed(ctx, c, &DurationCmd{precision: time.Second}, ttlFacts, key)
}

// PTTL is TTL to the millisecond.
func (c cmdable) PTTL(ctx context.Context, key string) *DurationCmd {
	return runKeyed(ctx, c, &DurationCmd{precision: time.Millisecond}, pttlFacts, key)
}

// Sort returns the elements of a list, set or sorted set, in order.
func (c cmdable) Sort(ctx context.Context, key string, sort *Sort) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, sort.args("sort", key)...))
}

// SortRO is Sort that a replica can run. It needs Redis 7.
func (c cmdable) SortRO(ctx context.Context, key string, sort *Sort) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, sort.args("sort_ro", key)...))
}

// SortInterfaces is Sort with nil for each missing key of sort.Get.
func (c cmdable) SortInterfaces(ctx context.Context, key string, sort *Sort) *SliceCmd {
	return run(ctx, c, NewSliceCmd(ctx, sort.args("sort", key)...))
}

// SortStore stores the result of Sort as a list, and returns its length.
func (c cmdable) SortStore(ctx context.Context, key, store string, sort *Sort) *IntCmd {
	args := append(sort.args("sort", key), "store", store)
	if store == "" {
		args = append(args, invalid("SortStore needs a key to store the result in"))
	}
	return run(ctx, c, NewIntCmd(ctx, args...))
}

// Sort is the options of SORT.
type Sort struct {
	// By is a pattern of keys to sort by, in which * stands for the element.
	By string
	// Offset and Count select a part of the result. A negative Count takes the rest.
	Offset, Count int64
	// Get is patterns of keys to return in place of each element; "#" is the element.
	Get []string
	// Order is "ASC", the default, or "DESC".
	Order string
	// Alpha compares text in place of numbers.
	Alpha bool
}

func (s *Sort) args(name, key string) []any {
	args := []any{name, key}
	if s == nil {
		return append(args, invalid("%s needs a Sort, not nil", name))
	}
	args = appendOption(args, "by", s.By)
	args = appendLimit(args, s.Offset, s.Count)
	for _, pattern := range s.Get {
		args = append(args, "get", pattern)
	}
	args = appendWord(args, s.Order)
	return appendIf(args, s.Alpha, "alpha")
}
