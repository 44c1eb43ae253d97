package ring

import (
	"context"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/shard"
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
	// gateKey is "open" while keys may be written here in the shard's place. Then it names
	// the process that has shut it, to move them back.
	gateKey = "redwing:ring:gate:"
	// cleanerKey is on the returning shard itself, and names the process that cleans it.
	cleanerKey = "redwing:ring:cleaner:"
)

// abandonedLife is how long the record is kept of a shard that is no longer in the Ring.
const abandonedLife = 24 * time.Hour

// A ledgerEntry is what one shard has on record about another.
type ledgerEntry struct {
	down    bool
	written int64
	holders []string
}

// A ledger runs the Ring's own commands on a shard, past its hooks and its cache.
type ledger struct{ member shard.Member }

func ledgerOf(s *shard.Shard) ledger { return ledger{s.Member} }

var readStrings = proto.SliceOf(proto.String)

// run sends commands in one round trip.
func (l ledger) run(ctx context.Context, items ...command.Item) error {
	if len(items) == 0 {
		return nil
	}
	return fault.WithoutDoubt(l.member.RunPrivately(node.WithoutCache(ctx), command.Pipelined(items)))
}

// evalArgs returns the command that runs a script.
func evalArgs(script string, keys []string, args ...any) []any {
	return append(command.Strings(keys, "eval", script, len(keys)), args...)
}

// count runs a script that returns a number.
func (l ledger) count(ctx context.Context, script string, keys []string, args ...any) (int64, error) {
	q := command.NewQuery(proto.Int, evalArgs(script, keys, args...)...)
	err := l.run(ctx, q.Item())
	return q.Val, err
}

// decide runs a script that returns 0 or 1.
func (l ledger) decide(ctx context.Context, script string, keys []string, args ...any) (bool, error) {
	n, err := l.count(ctx, script, keys, args...)
	return n != 0, err
}

// entryKeys returns the keys of the scripts that are about one shard's entry.
func entryKeys(name string) []string {
	return []string{absentKey, downKey + name, writtenKey + name, holdersKey + name, gateKey + name}
}

// keysFor returns the keys of one kind, such as writtenKey, for the named shards.
func keysFor(kind string, names []string) (keys []string) {
	for _, name := range names {
		keys = append(keys, kind+name)
	}
	return keys
}

// read returns the entries, by the absent shards' names.
func (l ledger) read(ctx context.Context) (map[string]ledgerEntry, error) {
	names := command.NewQuery(readStrings, "smembers", absentKey)
	if err := l.run(ctx, names.Item()); err != nil {
		return nil, err
	}
	type questions struct {
		down, written *command.Query[int64]
		holders       *command.Query[[]string]
	}
	asked := map[string]questions{}
	var items []command.Item
	for _, name := range names.Val {
		q := questions{
			down:    command.NewQuery(proto.Int, "exists", downKey+name),
			written: command.NewQuery(proto.Int, "scard", writtenKey+name),
			holders: command.NewQuery(readStrings, "smembers", holdersKey+name),
		}
		asked[name] = q
		items = append(items, q.down.Item(), q.written.Item(), q.holders.Item())
	}
	err := l.run(ctx, items...)
	entries := make(map[string]ledgerEntry, len(asked))
	for name, q := range asked {
		entries[name] = ledgerEntry{down: q.down.Val == 1, written: q.written.Val, holders: q.holders.Val}
	}
	return entries, err
}

// unrecorded returns those of keys that exist, and are on the record of no shard that is out.
func (l ledger) unrecorded(ctx context.Context, out, keys []string) (found []string, err error) {
	var exists []*command.Query[int64]
	var records []*command.Query[[]bool]
	var items []command.Item
	// In this order, a key that is written meanwhile does not pass for a leftover.
	for _, key := range keys {
		q := command.NewQuery(proto.Int, "exists", key)
		exists = append(exists, q)
		items = append(items, q.Item())
	}
	for _, name := range out {
		q := command.NewQuery(proto.SliceOf(proto.Bool), command.Strings(keys, "smismember", writtenKey+name)...)
		records = append(records, q)
		items = append(items, q.Item())
	}
	err = l.run(ctx, items...)
	for i, key := range keys {
		hasKey := func(record *command.Query[[]bool]) bool { return i < len(record.Val) && record.Val[i] }
		if exists[i].Val > 0 && !slices.ContainsFunc(records, hasKey) {
			found = append(found, key)
		}
	}
	return found, err
}

// evenWhenFull starts a script that must run on a server that has reached maxmemory. Such
// a server lets a script go on once it has begun to write, so this is a write that changes
// nothing. The script's first key must be absentKey.
const evenWhenFull = `redis.call('SMOVE', KEYS[1], KEYS[1], '')`

// reportScript takes a shard's name, the report's life, and its holders. It is a script so
// that a user who could not clean the shard cannot list it.
const reportScript = evenWhenFull + `
redis.call('SET', KEYS[2], '1', 'PX', ARGV[2])
redis.call('SADD', KEYS[1], ARGV[1])
redis.call('PERSIST', KEYS[3])
redis.call('SET', KEYS[5], 'open')
if #ARGV > 2 then redis.call('SADD', KEYS[4], unpack(ARGV, 3)) end
return 1
`

// reportDown says, for the given time, that shards are down. holders has an entry for
// each, with the shards that are known to have a ledger of it.
func (l ledger) reportDown(ctx context.Context, holders map[string][]string, life time.Duration) error {
	var items []command.Item
	for name, known := range holders {
		args := evalArgs(reportScript, entryKeys(name), command.Strings(known, name, life.Milliseconds())...)
		items = append(items, command.NewQuery(proto.Int, args...).Item())
	}
	return l.run(ctx, items...)
}

// closeScript takes a shard's name, and returns whether its entry could be closed.
const closeScript = `
if redis.call('EXISTS', KEYS[2], KEYS[3]) > 0 then return 0 end
redis.call('SREM', KEYS[1], ARGV[1])
redis.call('DEL', KEYS[4], KEYS[5])
return 1
`

// closeEntry removes the named shard's entry, unless it is still in use.
func (l ledger) closeEntry(ctx context.Context, name string) (closed bool, err error) {
	return l.decide(ctx, closeScript, entryKeys(name), name)
}

// abandonScript is closeScript that also takes a time after which the record is to go.
const abandonScript = `
if redis.call('EXISTS', KEYS[2]) == 0 and redis.call('PTTL', KEYS[3]) == -1 then
	redis.call('PEXPIRE', KEYS[3], ARGV[2])
end` + closeScript

// abandon lets the entries go of shards that this process does not have. Another process
// that does still cleans them, or keeps their records by reporting them down.
func (l ledger) abandon(ctx context.Context, names []string) error {
	var items []command.Item
	for _, name := range names {
		args := evalArgs(abandonScript, entryKeys(name), name, abandonedLife.Milliseconds())
		items = append(items, command.NewQuery(proto.Int, args...).Item())
	}
	return l.run(ctx, items...)
}
