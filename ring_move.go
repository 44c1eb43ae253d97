package redis

import (
	"context"
	"slices"
	"time"
)

// This file has the steps by which a cleaning moves keys from a stand-in to the shard that
// returns. Each can be repeated, and the stand-in's copy goes last.

// cleanerLease is how long a process that dies while cleaning holds up the others.
const cleanerLease = 5 * time.Second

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

// copyScript returns four strings for each of its keys that has a value: the key, its type,
// its time to live or 0, and its data. A string is not dumped, because ACLs call RESTORE
// dangerous and an older server cannot read a newer one's dumps.
const copyScript = `
local copies = {}
for _, key in ipairs(KEYS) do
	local kind, ttl = redis.call('TYPE', key).ok, redis.call('PTTL', key)
	if kind ~= 'none' and ttl ~= 0 then
		local data = redis.pcall(kind == 'string' and 'GET' or 'DUMP', key)
		if type(data) ~= 'string' then data = '' end
		for _, field in ipairs({key, kind, string.format('%d', math.max(ttl, 0)), data}) do copies[#copies + 1] = field end
	end
end
return copies
`

// A keyCopy is a key on its way to the shard that returns.
type keyCopy struct{ key, kind, ttl, data string }

// copyOut returns those of keys that have a value.
func (l ledger) copyOut(ctx context.Context, keys []string) (copies []keyCopy, err error) {
	cmd, err := l.eval(ctx, copyScript, keys)
	if err != nil {
		return nil, err
	}
	fields, err := cmd.StringSlice()
	for ; len(fields) >= 4; fields = fields[4:] {
		copies = append(copies, keyCopy{fields[0], fields[1], fields[2], fields[3]})
	}
	return copies, err
}

// restoreScript has as its keys a cleanerKey and those to restore. It takes the cleaner,
// and a type, a time to live and data for each key. It returns how many the server would
// not take, or -1 if the cleaner has lost its lease.
const restoreScript = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return -1 end
local refused = 0
for i = 2, #KEYS do
	local kind, ttl, data = unpack(ARGV, 3 * i - 4, 3 * i - 2)
	local reply
	if kind ~= 'string' then
		reply = redis.pcall('RESTORE', KEYS[i], ttl, data, 'REPLACE')
	elseif ttl == '0' then
		reply = redis.pcall('SET', KEYS[i], data)
	else
		reply = redis.pcall('SET', KEYS[i], data, 'PX', ttl)
	end
	if reply.err then refused = refused + 1 end
end
return refused
`

// restore gives copies to the named shard, which is this one.
func (l ledger) restore(ctx context.Context, name, cleaner string, copies []keyCopy) (refused int, mine bool, err error) {
	keys, args := []string{cleanerKey + name}, []any{cleaner}
	for _, c := range copies {
		keys = append(keys, c.key)
		args = append(args, c.kind, c.ttl, c.data)
	}
	cmd, err := l.eval(ctx, restoreScript, keys, args...)
	if err != nil {
		return 0, false, err
	}
	refused, err = cmd.Int()
	return refused, err == nil && refused >= 0, err
}

// releaseScript has as its keys a shard's downKey and writtenKey, other shards'
// writtenKeys, keys to delete and keys to keep. It takes the numbers of writtenKeys and of
// keys to delete. It does nothing if the shard is down again: the keys may be in use.
const releaseScript = `
if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end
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
func (l ledger) release(ctx context.Context, name string, absent, gone, kept []string) (released bool, err error) {
	sets := writtenKeys(append([]string{name}, absent...))
	return l.decide(ctx, releaseScript, slices.Concat([]string{downKey + name}, sets, gone, kept), len(sets), len(gone))
}
