package ring

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/proto"
)

// This file has the steps by which a cleaning moves keys from a stand-in to the shard that
// returns. Each can be repeated, and the stand-in's copy goes last.

const (
	// cleanerLease is how long a process that dies while cleaning holds up the others.
	cleanerLease = 5 * time.Second
	// copyBytes is the size after which no more values join one transfer.
	copyBytes = 1 << 20
)

var errNoCopies = errors.New("redis: a ring shard answered a request for values with none")

// cleanScript has as its keys a cleanerKey and those to delete. It takes the cleaner and
// its lease, which is 0 to end it, and returns whether nobody else is cleaning. A cleaner
// that has lost its lease deletes nothing: the shard may be in use again.
const cleanScript = `
local cleaner = redis.call('GET', KEYS[1])
if cleaner ~= ARGV[1] and (cleaner or #KEYS > 1) then return 0 end
redis.call('UNLINK', unpack(KEYS))
if ARGV[2] ~= '0' then redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) end
return 1
`

// clean takes or renews the right to clean the named shard, which is this one, and
// deletes keys there.
func (l ledger) clean(ctx context.Context, name, cleaner string, lease time.Duration, keys ...string) (mine bool, err error) {
	return l.decide(ctx, cleanScript, append([]string{cleanerKey + name}, keys...), cleaner, lease.Milliseconds())
}

// renewScript is for a cleaner that must not take its lease anew once it has lost it.
const renewScript = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
`

func (l ledger) renewLease(ctx context.Context, name, cleaner string) error {
	_, err := l.decide(ctx, renewScript, []string{cleanerKey + name}, cleaner, cleanerLease.Milliseconds())
	return err
}

// shutScript takes the cleaner, and a time after which a gate that it forgets is to go.
const shutScript = evenWhenFull + `
if redis.call('EXISTS', KEYS[2]) == 1 then return 0 end
redis.call('SET', KEYS[5], ARGV[1], 'PX', ARGV[2])
return 1
`

// shutGate ends the writes in the named shard's place, unless it is down again.
func (l ledger) shutGate(ctx context.Context, name, cleaner string) (shut bool, err error) {
	return l.decide(ctx, shutScript, entryKeys(name), cleaner, abandonedLife.Milliseconds())
}

// recordScript has as its keys absentKey, the writtenKey of each shard that is out, and the
// keys to record. It takes the shards' names. A leftover must not get on record, so it goes.
const recordScript = evenWhenFull + `
redis.call('SADD', KEYS[1], unpack(ARGV))
for i = #ARGV + 2, #KEYS do
	local known = false
	for set = 2, #ARGV + 1 do
		known = redis.call('SADD', KEYS[set], KEYS[i]) == 0 or known
	end
	if not known then redis.call('UNLINK', KEYS[i]) end
end
return 1
`

// record notes that keys are here in place of the shards that are out.
func (l ledger) record(ctx context.Context, out, keys []string) error {
	if len(out) == 0 || len(keys) == 0 {
		return nil
	}
	_, err := l.decide(ctx, recordScript, slices.Concat([]string{absentKey}, keysFor(writtenKey, out), keys), command.Strings(out)...)
	return err
}

// copyScript takes a number of bytes, and goes through its keys until it has that many. For
// each it returns the time to live, which is -1 for none and -2 without a string, and the value.
const copyScript = `
local fields, size = {}, 0
for _, key in ipairs(KEYS) do
	local ttl, value = redis.call('PTTL', key), ''
	if redis.call('TYPE', key).ok == 'string' and ttl ~= 0 then
		value = redis.call('GET', key)
	else
		ttl = -2
	end
	table.insert(fields, string.format('%d', ttl))
	table.insert(fields, value)
	size = size + #value
	if size >= tonumber(ARGV[1]) then break end
end
return fields
`

// written returns a page of the keys that were written here in the named shard's place.
func (l ledger) written(ctx context.Context, name string, cursor uint64) (keys []string, next uint64, err error) {
	readPage := func(r *proto.Reader) (struct{}, error) {
		return struct{}{}, proto.Tuple(r, 2, proto.Into(&next, proto.Uint), proto.Into(&keys, readStrings))
	}
	err = l.run(ctx, command.NewQuery(readPage, "sscan", writtenKey+name, cursor, "count", cleanBatch).Item())
	return keys, next, err
}

func (l ledger) unlink(ctx context.Context, keys []string) error {
	return l.run(ctx, command.NewQuery(proto.Int, command.Strings(keys, "unlink")...).Item())
}

// A keyCopy is a key on its way to the shard that returns.
type keyCopy struct{ key, ttl, value string }

// copyOut returns a copy for each of the first few keys.
func (l ledger) copyOut(ctx context.Context, keys []string) (copies []keyCopy, err error) {
	q := command.NewQuery(readStrings, evalArgs(copyScript, keys, copyBytes)...)
	if err := l.run(ctx, q.Item()); err != nil {
		return nil, err
	}
	fields := q.Val
	for i := range min(len(keys), len(fields)/2) {
		copies = append(copies, keyCopy{key: keys[i], ttl: fields[2*i], value: fields[2*i+1]})
	}
	if len(copies) == 0 {
		return nil, errNoCopies
	}
	return copies, nil
}

// restoreScript has as its keys a cleanerKey and those to restore. It takes the cleaner,
// and a time to live and a value for each key. It returns how many the server would not
// take, or -1 if the cleaner has lost its lease.
const restoreScript = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return -1 end
local refused = 0
for i = 2, #KEYS do
	local ttl, value = unpack(ARGV, 2 * i - 2, 2 * i - 1)
	local reply = {}
	if ttl == '-1' then
		reply = redis.pcall('SET', KEYS[i], value)
	elseif ttl ~= '-2' then
		reply = redis.pcall('SET', KEYS[i], value, 'PX', ttl)
	end
	if reply.err then refused = refused + 1 end
end
return refused
`

// restore gives copies to the named shard, which is this one.
func (l ledger) restore(ctx context.Context, name, cleaner string, copies []keyCopy) (refused int, mine bool, err error) {
	keys := []string{cleanerKey + name}
	args := []any{cleaner}
	for _, c := range copies {
		keys = append(keys, c.key)
		args = append(args, c.ttl, c.value)
	}
	n, err := l.count(ctx, restoreScript, keys, args...)
	return int(n), err == nil && n >= 0, err
}

// releaseScript has as its keys a shard's gateKey and writtenKey, other shards' writtenKeys,
// keys to delete and keys to keep. It takes the numbers of writtenKeys and of keys to delete,
// and the cleaner. It does nothing if the gate has been opened again: the keys may have changed.
const releaseScript = `
if redis.call('GET', KEYS[1]) ~= ARGV[3] then return 0 end
local lastSet, lastGone = 1 + ARGV[1], 1 + ARGV[1] + ARGV[2]
if lastGone > lastSet then
	redis.call('UNLINK', unpack(KEYS, lastSet + 1, lastGone))
	for set = 2, lastSet do redis.call('SREM', KEYS[set], unpack(KEYS, lastSet + 1, lastGone)) end
end
if #KEYS > lastGone then redis.call('SREM', KEYS[2], unpack(KEYS, lastGone + 1)) end
return 1
`

// release takes keys off the named shard's record. Those that are gone it deletes, and
// takes off the records of the other absent shards too.
func (l ledger) release(ctx context.Context, name, cleaner string, absent, gone, kept []string) (released bool, err error) {
	sets := keysFor(writtenKey, append([]string{name}, absent...))
	return l.decide(ctx, releaseScript, slices.Concat([]string{gateKey + name}, sets, gone, kept), len(sets), len(gone), cleaner)
}
