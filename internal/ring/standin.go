package ring

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/shard"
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

// What overwriteScript answers besides its command's reply.
const (
	gateShut   = -1
	unrecorded = "UNRECORDED"
)

// A standIn is a shard, as the attempt.Server of a view in which others are out.
type standIn struct {
	shard  *shard.Shard
	view   *view
	router *Router
}

func (s standIn) Send(ctx context.Context, j command.Job) {
	items := j.Items()
	sent := slices.Clone(items)
	scripts := map[int]*shard.Piece{} // by the place of the command that each runs
	for i, c := range items {
		if c.Overwrites() && s.view.hasDisplacedKeys(c.State) {
			scripts[i] = s.scriptFor(c)
			sent[i] = scripts[i].Item()
		}
	}
	s.shard.Send(ctx, j.With(sent))

	turnedAway := false
	for i, script := range scripts {
		adoptResult(items[i], script)
		turnedAway = turnedAway || foundGateShut(script)
		s.noteOwners(items[i].State)
	}
	if j.Kind != command.Transaction || turnedAway {
		s.failLateReads(items, scripts, turnedAway)
	}
	if !turnedAway {
		return
	}
	if j.Kind == command.Transaction {
		failLateTx(j)
	}
	s.awaitNews(ctx)
}

// noteOwners tells the shards that are out that they will be given what c has written.
func (s standIn) noteOwners(c *command.State) {
	if !fault.HasValue(c.Err) {
		return
	}
	for _, key := range c.Keys() {
		if owner := s.view.ownerOf(key); owner != nil {
			sample := strings.Clone(key)
			s.view.servers[owner].inherited.Store(&sample)
		}
	}
}

// failLateReads has the reads of displaced keys tried again if the values may have left the
// stand-in before they ran.
func (s standIn) failLateReads(items []command.Item, scripts map[int]*shard.Piece, turnedAway bool) {
	now := s.router.view.Load()
	if !turnedAway && now.era == s.view.era {
		return
	}
	onTime := false // a write right behind the command has found the gates open
	for i, c := range slices.Backward(items) {
		switch {
		case scripts[i] != nil && c.Err == nil:
			onTime = true
		case c.Blocks(), errors.Is(c.Err, errShardChanged):
			onTime = false
		}
		readDisplacedKeys := c.Fate() == command.Answered && onlyLooks(c.State) && s.view.hasDisplacedKeys(c.State)
		if onTime || !readDisplacedKeys {
			continue
		}
		keysAreLeaving := len(now.changingFor(c.State)) > 0 || now.anyElsewhere(s.shard, c.Keys())
		if turnedAway || keysAreLeaving {
			c.Fail(errShardChanged)
		}
	}
}

// scriptFor returns the call of overwriteScript that runs c.
func (s standIn) scriptFor(c command.Item) *shard.Piece {
	out := s.view.out
	var displaced, own []string
	for _, key := range c.Keys() {
		if s.view.isDisplaced(key) {
			displaced = append(displaced, key)
		} else {
			own = append(own, key)
		}
	}
	keys := slices.Concat(keysFor(gateKey, out), keysFor(writtenKey, out), displaced, own)
	args := evalArgs(overwriteScript, keys, len(out), len(displaced), argsPerCall(c.State))
	script := shard.NewPiece(append(args, c.PeekArgs()...), nil)
	script.StandFor(c.State)
	if p := shard.PieceOf(c); p != nil {
		script.Alone = p.Alone
	}
	return script
}

// argsPerCall returns how many arguments a script is to pass at a time. Lua cannot pass
// many thousands, so a command for any number of keys is run for each.
func argsPerCall(c *command.State) int {
	all := len(c.PeekArgs()) - 1
	facts := c.Facts()
	if facts.Fanout == cmdinfo.ByKey && all%facts.KeyStep() == 0 {
		return facts.KeyStep()
	}
	return all
}

// adoptResult gives c the outcome of the script that ran it.
func adoptResult(c command.Item, script *shard.Piece) {
	c.Adopt(&script.State)
	switch {
	case foundGateShut(script):
		c.Fail(errShardChanged)
	case fault.HasCode(script.Err, unrecorded):
		c.Err = fault.PartlyApplied(script.Err)
	case fault.HasValue(script.Err) && script.Val != nil: // without a value, it has failed or a hook has answered
		c.AnswerWith(script.Val)
		c.Err = cmp.Or(script.Err, c.Err) // too few replicas may have it
	}
}

func foundGateShut(script *shard.Piece) bool {
	n, err := proto.Decode(script.Val, proto.Int)
	return fault.HasValue(script.Err) && err == nil && n == gateShut
}

// failLateTx is for a transaction whose displaced writes were turned away. It may be tried
// again only if it had no others.
func failLateTx(tx command.Job) {
	wrote := func(c command.Item) bool { return c.IsWrite() && c.Fate() != command.Unsent }
	if !slices.ContainsFunc(tx.Queued(), wrote) {
		tx.Fail(errShardChanged)
		return
	}
	tx.Last().Err = fault.PartlyApplied(errShardChanged)
	tx.ForbidRetry()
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
