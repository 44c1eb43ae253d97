package redis

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

// overwriteScript runs a SET or a DEL on a stand-in, and puts its keys on record in the same
// step. It does nothing and returns -1 if a gate is not open: the write has come so late
// that the shard is being cleaned, or is back. Only an UNRECORDED error follows a write.
//
// Its keys are the gateKeys of the shards that are out, their writtenKeys, the keys to record
// and the command's others. It takes the numbers of shards and of keys to record, how many
// arguments go into one call, and the command.
const overwriteScript = `
local shards, displaced, step = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
for gate = 1, shards do
	if redis.call('GET', KEYS[gate]) ~= 'open' then return -1 end
end
local reply
for first = 5, #ARGV, step do
	local part = redis.pcall(ARGV[4], unpack(ARGV, first, first + step - 1))
	if type(part) == 'number' then
		reply = (reply or 0) + part
	elseif part.err then
		return part
	else
		reply = part
	end
end
for set = shards + 1, 2 * shards do
	for key = 2 * shards + 1, 2 * shards + displaced do
		local added = redis.pcall('SADD', KEYS[set], KEYS[key])
		if type(added) == 'table' then return {err = 'UNRECORDED the ring ledger refused the key: ' .. added.err} end
	end
end
return reply
`

// A standIn is a shard, as the server of a view in which others are out.
type standIn struct {
	shard  *shard
	view   *ringView
	router *ringRouter
}

func (s standIn) send(ctx context.Context, j job) {
	sent := make([]Cmder, j.len())
	scripts := map[int]*piece{} // by the place of the command that each runs
	for i := range sent {
		sent[i] = j.at(i)
		if c := sent[i].base(); c.overwrites() && s.view.hasDisplacedKeys(c) {
			scripts[i] = s.scriptFor(sent[i])
			sent[i] = scripts[i]
		}
	}
	if j.kind == singleJob {
		s.shard.send(ctx, job{cmd: sent[0]})
	} else {
		s.shard.send(ctx, job{kind: j.kind, cmds: sent})
	}

	turnedAway := false
	for i, script := range scripts {
		adoptResult(j.at(i), script)
		turnedAway = turnedAway || wasTurnedAway(script)
		s.noteOwners(j.at(i).base())
	}
	if j.kind != txJob || turnedAway {
		s.failLateReads(j, scripts, turnedAway)
	}
	if !turnedAway {
		return
	}
	if j.kind == txJob {
		failLateTx(j)
	}
	s.awaitNews(ctx)
}

// noteOwners tells the shards that are out that they will be given what c has written.
func (s standIn) noteOwners(c *baseCmd) {
	if c.err != nil {
		return
	}
	for _, key := range c.storedKeys() {
		if owner := s.view.ownerOf(key); owner != nil {
			sample := strings.Clone(key)
			owner.inherited.Store(&sample)
		}
	}
}

// failLateReads has the reads of displaced keys tried again if the values may have left the
// stand-in before they ran.
func (s standIn) failLateReads(j job, scripts map[int]*piece, turnedAway bool) {
	now := s.router.view.Load()
	if !turnedAway && now.era == s.view.era {
		return
	}
	onTime := false // a write right behind the command has found the gates open
	for i := j.len() - 1; i >= 0; i-- {
		read := job{cmd: j.at(i)}
		c := read.cmd.base()
		switch {
		case scripts[i] != nil && c.err == nil:
			onTime = true
		case blocks(read.cmd), errors.Is(c.err, errShardChanged):
			onTime = false
		}
		if onTime || c.fate != answered || !c.onlyLooks() || !s.view.hasDisplacedKeys(c) {
			continue
		}
		if turnedAway || len(now.changingFor(c)) > 0 || !now.stillHas(s.shard, read) {
			read.fail(errShardChanged)
		}
	}
}

// scriptFor returns the call of overwriteScript that runs cmd.
func (s standIn) scriptFor(cmd Cmder) *piece {
	c, out := cmd.base(), s.view.out
	var displaced, own []string
	for _, key := range c.storedKeys() {
		if s.view.isDisplaced(key) {
			displaced = append(displaced, key)
		} else {
			own = append(own, key)
		}
	}
	keys := slices.Concat(keysFor(gateKey, out), keysFor(writtenKey, out), displaced, own)
	args := withStrings(keys, "eval", overwriteScript, len(keys))
	args = append(args, len(out), len(displaced), c.argsPerCall())
	script := newPiece(append(args, c.peekArgs()...), nil)
	script.lookup()
	script.attempts = c.attempts
	script.waited = c.waited
	if p, ok := cmd.(*piece); ok {
		script.alone = p.alone
	}
	return script
}

// argsPerCall returns how many arguments a script is to pass at a time. Lua cannot pass
// many thousands, so a command for any number of keys is run for each.
func (c *baseCmd) argsPerCall() int {
	all := len(c.peekArgs()) - 1
	if step := c.facts.KeyStep(); c.facts.Fanout == cmdinfo.ByKey && all%step == 0 {
		return step
	}
	return all
}

// adoptResult gives cmd the outcome of the script that ran it.
func adoptResult(cmd Cmder, script *piece) {
	c := cmd.base()
	c.err = script.err
	c.fate = script.fate
	c.addr = script.addr
	c.attempts = script.attempts
	c.waited = script.waited
	c.marks |= script.marks
	switch {
	case wasTurnedAway(script):
		job{cmd: cmd}.fail(errShardChanged)
	case HasErrorPrefix(script.err, "UNRECORDED"):
		c.err = partlyApplied(script.err)
	case script.err == nil && script.val != nil: // without a value, a hook has answered
		decodeStored(cmd, script.val)
	}
}

func wasTurnedAway(script *piece) bool { return script.err == nil && string(script.val) == ":-1\r\n" }

// failLateTx is for a transaction whose displaced writes were turned away. It may be tried
// again only if it had no others.
func failLateTx(j job) {
	queued, exec := j.cmds[1:len(j.cmds)-1], j.cmds[len(j.cmds)-1].base()
	ran := func(cmd Cmder) bool { return isWrite(cmd) && cmd.base().fate != unsent }
	if !slices.ContainsFunc(queued, ran) {
		j.fail(errShardChanged)
		return
	}
	exec.err = partlyApplied(errShardChanged)
	j.mark(markFinal)
}

// awaitNews gives the polls time to replace the view, or to open the gate, before a retry.
func (s standIn) awaitNews(ctx context.Context) {
	s.router.pollSoon()
	select {
	case <-s.view.replaced:
	case <-time.After(s.router.pollInterval()):
	case <-ctx.Done():
	}
}

// coverInherited makes the shards' next WAIT cover the values that have been moved to them.
func coverInherited(ctx context.Context, shards []*shard) error {
	for _, s := range shards {
		key := s.inherited.Load()
		if key == nil {
			continue
		}
		n, err := s.client.backend.current(ctx)
		if err != nil {
			return err
		}
		n.writes.noteElsewhere(*key)
	}
	return nil
}
