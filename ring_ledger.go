package redis

import (
	"context"
	"errors"
	"time"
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

func (l ledger) eval(ctx context.Context, script string, keys []string, args ...any) (cmd *Cmd, err error) {
	err = l.run(ctx, func(c cmdable) { cmd = c.Eval(ctx, script, keys, args...) })
	return cmd, err
}

// decide runs a script that returns 0 or 1.
func (l ledger) decide(ctx context.Context, script string, keys []string, args ...any) (bool, error) {
	cmd, err := l.eval(ctx, script, keys, args...)
	if err != nil {
		return false, err
	}
	return cmd.Bool()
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
	return l.run(ctx, func(c cmdable) {
		for name, known := range holders {
			c.Eval(ctx, reportScript, entryKeys(name), withStrings(known, name, life.Milliseconds())...)
		}
	})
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
	return l.run(ctx, func(c cmdable) {
		for _, name := range names {
			c.Eval(ctx, abandonScript, entryKeys(name), name, abandonedLife.Milliseconds())
		}
	})
}
