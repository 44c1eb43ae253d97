package receipt

import (
	"cmp"
	"slices"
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

// A Target is what matters of the connection that a job is about to be sent on.
type Target struct {
	RESP3 bool
	// IsPinned says that it may be watching keys, which takes a real MULTI and EXEC.
	IsPinned bool
	Database int
	Spent    *Spent
}

// An Envelope is one attempt at a job that has receipts.
type Envelope struct {
	// Job is what is sent in that one's place.
	Job command.Job

	target   Target
	tx       []command.Item // all of the original, if that is a transaction
	carriers []*carrier

	// Most envelopes have one carrier, which these spare its allocations.
	first     carrier
	firstOnly [1]*carrier
}

// A carrier is the call of the script for one receipt.
type carrier struct {
	command.Query[[]byte]
	terms   command.Terms
	receipt *command.Receipt
	script  *script
	name    any             // the receipt's, as an argument
	own     [1]command.Item // backs terms.Carries, if that is one command

	hasSpent, isEmbedding bool
	args                  [10]any // backs its arguments, if they are few
	refusals              []refusal
	buffer                [16]byte // backs Val, if that is a small integer
}

// Wrap returns the attempt at j. Once its Job has been sent, call Open.
func Wrap(j *command.Job, to Target) *Envelope {
	e := &Envelope{target: to}
	e.carriers = e.firstOnly[:0]
	switch j.Kind {
	case command.Single:
		e.Job = command.One(e.carry(j.First(), nil))
	case command.Pipeline:
		e.Job = command.Pipelined(e.carryEach(j.Many))
	case command.Transaction:
		e.tx = j.Many
		e.Job = command.One(e.carry(j.First(), j.Queued()))
		if to.IsPinned {
			e.Job = framed(e.Job.First())
		}
	}
	return e
}

// maxLoaded is how many of a pipeline's scripts are loaded only once. A server keeps 500.
const maxLoaded = 100

// carryEach returns a pipeline with carriers in place of the commands that have receipts. Each
// script is loaded ahead of its first call, since a NOSCRIPT would cost the pipeline its order.
func (e *Envelope) carryEach(items []command.Item) []command.Item {
	sent := make([]command.Item, 0, len(items)+1)
	var loaded []*script
	for _, c := range items {
		if !c.HasReceipt() {
			sent = append(sent, c)
			continue
		}
		call := e.carry(c, nil)
		if k := e.carriers[len(e.carriers)-1]; !slices.Contains(loaded, k.script) {
			loaded = append(loaded[:min(len(loaded), maxLoaded)], k.script)
			sent = append(sent, k.loader())
		}
		sent = append(sent, call)
	}
	return sent
}

// loader returns a call of k's script without keys, which no cluster redirects.
func (k *carrier) loader() command.Item {
	q := command.NewQuery(readNothing, "eval", k.script.source, 0)
	q.SetTerms(&command.Terms{Carries: k.terms.Carries})
	q.Prepare()
	return q.Item()
}

// framed returns a transaction of just c.
func framed(c command.Item) command.Job {
	multi := command.NewQuery(readNothing, "multi")
	multi.SetAsking(c.IsAsking())
	c.SetAsking(false)
	exec := command.NewQuery(readNothing, "exec")
	tx := command.Job{Kind: command.Transaction, Many: []command.Item{multi.Item(), c, exec.Item()}}
	multi.Prepare()
	exec.Prepare()
	return tx
}

// carry returns the carrier for head, or for the commands that it has queued if it is a MULTI.
func (e *Envelope) carry(head command.Item, queued []command.Item) command.Item {
	r := head.Receipt()
	if !r.Strayed {
		begin(r)
	}
	k := &e.first
	if len(e.carriers) > 0 {
		k = new(carrier)
	}
	k.receipt = r
	k.own[0] = head
	k.Decode = k.readReply
	// If the wait for replicas is cut, that counts as a lost reply.
	k.terms = command.Terms{Remedy: command.SendAgain, Quorum: head.Terms().Quorum, Carries: queued}
	if queued == nil {
		k.terms.Carries = k.own[:]
	}
	k.StandFor(head.State)
	k.SetTerms(&k.terms)
	k.SetAsking(head.IsAsking())
	k.SetArgs(e.argsOf(k))
	k.Prepare()
	e.carriers = append(e.carriers, k)
	return k.Item()
}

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
	args = appendKeys(append(args, 0), commands)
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
	f := form{traits: traitNone, resp3: e.target.RESP3, inquires: r.Inquires, database: e.target.Database}
	f.waits = k.terms.Quorum != nil && k.terms.Quorum.Replicas > 0
	if r.Key == nil {
		f.life = milliseconds(r.Life)
	}
	switch {
	case r.Inquires:
	case e.tx != nil:
		f.needsRoom = true
	case commands[0].Is(cmdinfo.Script):
		f.traits = traitScript
		f.embeds = !r.HasBadSource
		if f.embeds {
			f.source, _ = commands[0].Source()
		}
	default:
		f.traits = e.traitsOf(commands[0])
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
		return append(args, "eval", k.script.source)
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
