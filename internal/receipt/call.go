package receipt

import (
	"cmp"
	"strconv"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
)

// The traits of a command in the script.
const (
	traitNone    = "-" // there is no lone command
	traitScript  = "s"
	traitRESP3   = "3" // call it in RESP3
	traitNulls   = "n" // and in RESP2 too, to see its nulls
	traitStreams = "m" // make a map of its reply
	traitStep    = "d" // see cmdinfo.TellsStep
	traitBits    = "b" // its wide integers are not used
)

// argsOf returns the call of the script, as claim.lua describes it.
func (e *Envelope) argsOf(k *carrier) []any {
	r := k.receipt
	commands := k.terms.Carries
	if r.Inquires {
		commands = nil // so it has one key, and works while the slot is migrating
	}
	f := e.formOf(k, commands)
	k.isEmbedding = f.embeds
	k.script = f.script()
	args := e.appendCall(k.args[:0], k)
	args = append(args, 0) // the number of keys
	args = appendKeys(args, commands)
	k.name = r.Name
	args = append(args, k.name, cmp.Or(e.spentFor(k), k.name))
	args[2] = len(args) - 3
	for _, c := range commands {
		own := argsInScript(c.State, f.embeds)
		if f.traits == traitNone {
			args = append(args, e.traitsOf(c), len(own))
		}
		args = append(args, own...)
	}
	if f.life == 0 {
		args = append(args, milliseconds(r.Life), r.Stamp, r.ID)
	}
	return args
}

func (e *Envelope) formOf(k *carrier, commands []command.Item) form {
	r := k.receipt
	f := form{traits: traitNone, resp3: e.target.RESP3, database: e.target.Database}
	f.waits = k.terms.Quorum != nil && k.terms.Quorum.Replicas > 0
	if r.Key == nil {
		f.life = milliseconds(r.Life)
	}
	switch {
	case r.Inquires:
		f.parts = partInquiry
	case e.tx != nil:
		f.parts = partTransaction
		f.needsRoom = true
		for _, c := range commands {
			f.parts |= partsFor(e.traitsOf(c), false)
		}
	default:
		f.traits = e.traitsOf(commands[0])
		f.embeds = f.traits == traitScript && !r.HasBadSource
		f.parts = partsFor(f.traits, f.embeds)
	}
	if f.embeds {
		f.source, _ = commands[0].Source()
	}
	return f
}

// milliseconds rounds up.
func milliseconds(d time.Duration) int64 { return int64((d-1)/time.Millisecond) + 1 }

func appendKeys(args []any, commands []command.Item) []any {
	for _, c := range commands {
		own := c.Args()
		for _, pos := range c.Facts().AppendKeys(make([]int, 0, 4), own) {
			args = append(args, own[pos])
		}
	}
	return args
}

// appendCall sends the source where a NOSCRIPT would cost a WATCH.
func (e *Envelope) appendCall(args []any, k *carrier) []any {
	if k.receipt.SendsSource || (e.target.IsPinned && e.tx != nil) {
		return append(args, "eval", k.script.source())
	}
	return append(args, "evalsha", k.script.hash)
}

// spentFor returns a receipt for k to delete, or nil. A write whose own receipt may exist takes
// none, so that it does not have to wait for a migration.
func (e *Envelope) spentFor(k *carrier) any {
	r := k.receipt
	if r.Key != nil || r.Inquires || r.DeletesNone {
		return nil
	}
	name := e.target.Spent.take(r.Slot)
	k.hasSpent = name != nil
	return name
}

// argsInScript returns c as the script takes it.
func argsInScript(c *command.State, isEmbedded bool) []any {
	own := c.PeekArgs()
	switch {
	case isEmbedded:
		keys, _ := strconv.Atoi(c.Arg(2)) // whyNotScript has checked it
		return own[3+keys:]
	case c.Is(cmdinfo.Script):
		source, _ := c.Source()
		return append([]any{c.ScriptHash(), source}, own[2:]...)
	case c.Is(cmdinfo.PacksBits):
		sent, _ := splitWideFields(textsOf(c))
		return command.Strings(sent)
	}
	return own
}

func (e *Envelope) traitsOf(c command.Item) (traits string) {
	switch {
	case c.Is(cmdinfo.Script):
		return traitScript
	case c.Is(cmdinfo.PacksBits):
		return traitBits
	case c.Is(cmdinfo.TellsStep):
		traits = traitStep
	}
	// Lua keeps all of a reply in RESP2, and a typed command makes the same of either protocol.
	needsRESP3 := e.target.RESP3 && c.Replies.ShowsShapes(c.Owner)
	switch {
	case !needsRESP3:
		return traits
	case c.Is(cmdinfo.ByStream):
		return traitStreams
	case c.Is(cmdinfo.HasNulls):
		return traits
	case !c.IsWrite():
		return traitRESP3 + traitNulls
	}
	return traits + traitRESP3
}
