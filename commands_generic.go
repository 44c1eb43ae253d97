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
		return run(ctx, c, &IntCmd{keyed[int64](existsFacts, keys[0])})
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
	args := appendIf(scanArgs(match, count, "scan", cursor), keyType != "", "type", strings.TrimSpace(keyType))
	return run(ctx, c, NewScanCmd(ctx, c, args...))
}

// Touch marks keys as used, and returns how many exist.
func (c cmdable) Touch(ctx context.Context, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "touch")...))
}

// Type returns the type of key, such as "string" or "hash", or "none".
func (c cmdable) Type(ctx context.Context, key string) *StatusCmd {
	return run(ctx, c, &StatusCmd{keyed[string](typeFacts, key)})
}

// Unlink is Del that frees the memory in the background.
func (c cmdable) Unlink(ctx context.Context, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "unlink")...))
}
