package redis

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

// While a shard is out, the others keep a ledger of it, which every process that uses
// the Ring reads. These keys are a stored format. All but the first end in its name.
const (
	// absentKey is a set: the shards that have to be cleaned before they are used.
	absentKey = "redwing:ring:absent"
	// downKey exists for as long as some process goes on reporting the shard down.
	downKey = "redwing:ring:down:"
	// writtenKey is a set: the keys that were written here in the shard's place.
	writtenKey = "redwing:ring:written:"
	// holdersKey is a set: the shards that have a ledger of it.
	holdersKey = "redwing:ring:holders:"
	// cleanerKey is on the returning shard itself, and names the process that cleans it.
	cleanerKey = "redwing:ring:cleaner:"

	// cleanerLease is how long a process that dies while cleaning holds up the others.
	cleanerLease = 5 * time.Second
	cleanBatch   = 100
)

// A ledgerEntry is what one shard has on record about another.
type ledgerEntry struct {
	down    bool
	written int64
	holders []string
}

// A ledger runs the Ring's own commands on a shard, past its hooks and its cache.
type ledger struct{ exec *executor }

func ledgerOf(s *shard) ledger { return ledger{&s.prober().exec} }

// run sends the commands that queue makes in one round trip. Its error never says that
// an outcome is unknown, which a caller would take to be about its own write.
func (l ledger) run(ctx context.Context, queue func(cmdable)) error {
	var cmds []Cmder
	queue(func(_ context.Context, cmd Cmder) error {
		cmds = append(cmds, cmd)
		return nil
	})
	if len(cmds) == 0 {
		return nil
	}
	err := l.exec.run(WithoutCache(ctx), job{kind: pipelineJob, cmds: cmds})
	if unknown := new(outcomeUnknownError); errors.As(err, &unknown) {
		return unknown.cause
	}
	return err
}

// read returns the entries, by the absent shards' names.
func (l ledger) read(ctx context.Context) (map[string]ledgerEntry, error) {
	var names *StringSliceCmd
	if err := l.run(ctx, func(c cmdable) { names = c.SMembers(ctx, absentKey) }); err != nil {
		return nil, err
	}
	type pending struct {
		down, written *IntCmd
		holders       *StringSliceCmd
	}
	asked := map[string]pending{}
	err := l.run(ctx, func(c cmdable) {
		for _, name := range names.Val() {
			asked[name] = pending{c.Exists(ctx, downKey+name), c.SCard(ctx, writtenKey+name), c.SMembers(ctx, holdersKey+name)}
		}
	})
	entries := make(map[string]ledgerEntry, len(asked))
	for name, p := range asked {
		entries[name] = ledgerEntry{down: p.down.Val() == 1, written: p.written.Val(), holders: p.holders.Val()}
	}
	return entries, err
}

// reportDown says, for the given time, that shards are down. holders has an entry for
// each, with the shards that are known to have a ledger of it.
func (l ledger) reportDown(ctx context.Context, holders map[string][]string, life time.Duration) error {
	return l.run(ctx, func(c cmdable) {
		for name, known := range holders {
			c.Set(ctx, downKey+name, 1, life)
			c.SAdd(ctx, absentKey, name)
			if len(known) > 0 {
				c.SAdd(ctx, holdersKey+name, known)
			}
		}
	})
}

// standInScript has as its keys absentKey, the writtenKey of each shard that is out, the
// keys to be written and those to be read. It takes the number to be written, and the
// shards' names. A key that is not on record is left from some earlier time, and goes.
const standInScript = `
local out, written = #ARGV - 1, tonumber(ARGV[1])
if written > 0 then redis.call('SADD', KEYS[1], unpack(ARGV, 2)) end
for i = out + 2, #KEYS do
	local known = false
	for set = 2, out + 1 do
		known = known or redis.call('SISMEMBER', KEYS[set], KEYS[i]) == 1
		if i <= out + 1 + written then redis.call('SADD', KEYS[set], KEYS[i]) end
	end
	if not known then redis.call('UNLINK', KEYS[i]) end
end
return 1
`

// displacedKeys are keys that a call is about to use on a shard other than their own.
type displacedKeys struct{ written, read []string }

func (d *displacedKeys) add(c *baseCmd, key string) {
	if c.is(cmdinfo.ReadOnly) {
		d.read = append(d.read, key)
	} else {
		d.written = append(d.written, key)
	}
}

// standIn readies the shard for keys, in place of the shards that are out.
func (l ledger) standIn(ctx context.Context, out []string, keys *displacedKeys) error {
	records, args := []string{absentKey}, []any{len(keys.written)}
	for _, name := range out {
		records, args = append(records, writtenKey+name), append(args, name)
	}
	return l.run(ctx, func(c cmdable) {
		c.Eval(ctx, standInScript, slices.Concat(records, keys.written, keys.read), args...)
	})
}

// someWritten returns some of the keys that were written in place of the named shard.
func (l ledger) someWritten(ctx context.Context, name string) ([]string, error) {
	var keys *StringSliceCmd
	err := l.run(ctx, func(c cmdable) { keys = c.SRandMemberN(ctx, writtenKey+name, cleanBatch) })
	return keys.Val(), err
}

// takeScript has as its keys a writtenKey and some of its members. It deletes those, and
// returns for each that it could dump the key, the time to live or 0, and the dump.
const takeScript = `
local taken = {}
for i = 2, #KEYS do
	local dump, ttl = redis.pcall('DUMP', KEYS[i]), redis.call('PTTL', KEYS[i])
	if type(dump) == 'string' and ttl ~= 0 then
		for _, field in ipairs({KEYS[i], string.format('%d', math.max(ttl, 0)), dump}) do taken[#taken + 1] = field end
	end
end
redis.call('UNLINK', unpack(KEYS, 2))
redis.call('SREM', KEYS[1], unpack(KEYS, 2))
return taken
`

// A dumpedKey is a key on its way to the shard that returns.
type dumpedKey struct{ key, ttl, dump string }

// take removes keys that were written in place of the named shard, with their record, and
// returns those that have a value.
func (l ledger) take(ctx context.Context, name string, keys []string) ([]dumpedKey, error) {
	var cmd *Cmd
	if err := l.run(ctx, func(c cmdable) { cmd = c.Eval(ctx, takeScript, append([]string{writtenKey + name}, keys...)) }); err != nil {
		return nil, err
	}
	fields, err := cmd.StringSlice()
	var taken []dumpedKey
	for ; len(fields) >= 3; fields = fields[3:] {
		taken = append(taken, dumpedKey{fields[0], fields[1], fields[2]})
	}
	return taken, err
}

// restoreScript has as its keys a cleanerKey and those to restore. It takes the cleaner,
// and a time to live and a dump for each key. A key that the server will not take, as
// when it is full or of an older version, stays missing.
const restoreScript = `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
for i = 2, #KEYS do redis.pcall('RESTORE', KEYS[i], ARGV[2 * i - 2], ARGV[2 * i - 1], 'REPLACE') end
return 1
`

// restore gives the named shard, which is this one, keys that were taken from a stand-in.
func (l ledger) restore(ctx context.Context, name, cleaner string, taken []dumpedKey) (mine bool, err error) {
	keys, args := []string{cleanerKey + name}, []any{cleaner}
	for _, t := range taken {
		keys, args = append(keys, t.key), append(args, t.ttl, t.dump)
	}
	return l.decide(ctx, restoreScript, keys, args...)
}

// closeScript has as its keys absentKey, and a shard's downKey, writtenKey and
// holdersKey. It takes the shard's name, and returns whether its entry could be closed.
const closeScript = `
if redis.call('EXISTS', KEYS[2], KEYS[3]) > 0 then return 0 end
redis.call('SREM', KEYS[1], ARGV[1])
redis.call('DEL', KEYS[4])
return 1
`

// closeEntry removes the named shard's entry, unless it is in use again.
func (l ledger) closeEntry(ctx context.Context, name string) (closed bool, err error) {
	return l.decide(ctx, closeScript, []string{absentKey, downKey + name, writtenKey + name, holdersKey + name}, name)
}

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

func (l ledger) decide(ctx context.Context, script string, keys []string, args ...any) (bool, error) {
	var cmd *Cmd
	if err := l.run(ctx, func(c cmdable) { cmd = c.Eval(ctx, script, keys, args...) }); err != nil {
		return false, err
	}
	return cmd.Bool()
}
