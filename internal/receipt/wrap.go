package receipt

import (
	"cmp"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
)

// The modes of the script.
const (
	modeInquiry     = "i" // only find the reply, or bar the attempt
	modeTransaction = "t" // run all the commands or none, and reply with an array
	modeNeedsRoom   = "r" // do nothing over maxmemory
	modeWait        = "w" // a WAIT follows
	modeRESP3       = "3"
)

// The traits of a command in the script.
const (
	traitScript  = "s"
	traitRESP3   = "3" // call it in RESP3
	traitNulls   = "n" // and in RESP2 too, to see its nulls
	traitStreams = "m" // make a map of its reply
	traitCounter = "k" // see cmdinfo.Counts
	traitField   = "f"
	traitStep    = "d"
	traitBits    = "b" // its wide integers are not used
)

// A Target is what matters of the connection that a job is about to be sent on.
type Target struct {
	RESP3 bool
	// IsPinned says that it may be watching keys, which takes a real MULTI and EXEC.
	IsPinned bool
	Spent    *Spent
}

// An Envelope is one attempt at a job that has receipts.
type Envelope struct {
	// Job is what is sent in that one's place.
	Job command.Job

	target   Target
	tx       []command.Item // all of the original, if that is a transaction
	carriers []*carrier
	loaded   []*script // by an earlier command of Job
}

// A carrier is the call of the script for one receipt.
type carrier struct {
	command.Query[[]byte]
	terms   command.Terms
	receipt *command.Receipt
	own     [1]command.Item // backs terms.Carries, if that is one command

	hasSpent, isEmbedding bool
}

// Wrap returns the attempt at j. Once its Job has been sent, call Open.
func Wrap(j *command.Job, to Target) *Envelope {
	e := &Envelope{target: to}
	switch j.Kind {
	case command.Single:
		e.Job = command.One(e.carry(j.First(), nil))
	case command.Pipeline:
		e.loaded = []*script{}
		items := slices.Clone(j.Many)
		for i, c := range items {
			if c.HasReceipt() {
				items[i] = e.carry(c, nil)
			}
		}
		e.Job = command.Pipelined(items)
	case command.Transaction:
		e.tx = j.Many
		e.Job = command.One(e.carry(j.First(), j.Queued()))
		if to.IsPinned {
			e.Job = framed(e.Job.First())
		}
	}
	return e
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
	k := &carrier{receipt: r, own: [1]command.Item{head}}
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

// argsOf returns the call of the script, in the form that claim.lua describes.
func (e *Envelope) argsOf(k *carrier) []any {
	r := k.receipt
	commands := k.terms.Carries
	if r.Inquires {
		commands = nil // so it has one key, and works while the slot is migrating
	}
	var keys []string
	for _, c := range commands {
		keys = c.AppendKeys(keys)
	}
	args := make([]any, 0, 16+len(keys))
	args = e.appendCall(args, e.scriptFor(k, commands), r)
	args = append(args, len(keys)+2)
	for _, key := range keys {
		args = append(args, key)
	}
	name := any(r.Name)
	args = append(args, name, cmp.Or(e.spentFor(k), name), milliseconds(r.Life), r.Stamp, r.ID, e.modesOf(k))
	for _, c := range commands {
		args = e.appendCommand(args, c, k.isEmbedding)
	}
	return args
}

// milliseconds rounds up.
func milliseconds(d time.Duration) int64 { return int64((d-1)/time.Millisecond) + 1 }

func (e *Envelope) scriptFor(k *carrier, commands []command.Item) *script {
	isLoneScript := e.tx == nil && len(commands) == 1 && commands[0].Is(cmdinfo.Script)
	if !isLoneScript {
		return general()
	}
	source, _ := commands[0].Source()
	if k.receipt.IsSuspect && !shebang.MatchString(source) {
		return general()
	}
	k.isEmbedding = true
	return embedding(source)
}

// appendCall sends the source where a NOSCRIPT would cost more than a round trip: the order of
// a pipeline, or a WATCH.
func (e *Envelope) appendCall(args []any, s *script, r *command.Receipt) []any {
	isFirstInPipeline := e.loaded != nil && !slices.Contains(e.loaded, s)
	if isFirstInPipeline && len(e.loaded) < maxLoaded {
		e.loaded = append(e.loaded, s)
	}
	if isFirstInPipeline || r.SendsSource || e.target.IsPinned {
		return append(args, "eval", s.source)
	}
	return append(args, "evalsha", s.hash)
}

// maxLoaded is how many of a pipeline's scripts are sent only once. A server keeps 500.
const maxLoaded = 100

// spentFor returns a receipt for k to delete, or nil. A write whose own receipt may exist takes
// none, so that it does not have to wait for a migration.
func (e *Envelope) spentFor(k *carrier) any {
	r := k.receipt
	if r.Key != nil || r.Inquires || r.IsSuspect {
		return nil
	}
	name := e.target.Spent.take(r.Anchor)
	if name == "" {
		return nil
	}
	k.hasSpent = true
	return name
}

func (e *Envelope) modesOf(k *carrier) (modes string) {
	if e.target.RESP3 {
		modes = modeRESP3
	}
	if k.terms.Quorum != nil && k.terms.Quorum.Replicas > 0 {
		modes += modeWait
	}
	switch {
	case k.receipt.Inquires:
		modes += modeInquiry
	case e.tx != nil:
		modes += modeTransaction + modeNeedsRoom
	case mayPublish(k.terms.Carries[0].State): // before the write that a full server would refuse
		modes += modeNeedsRoom
	}
	return modes
}

func mayPublish(c *command.State) bool {
	if !c.Is(cmdinfo.Script) {
		return false
	}
	source, _ := c.Source()
	return embedding(source).mayPublish
}

func (e *Envelope) appendCommand(args []any, c command.Item, isEmbedded bool) []any {
	own := c.PeekArgs()
	switch {
	case c.Is(cmdinfo.Script):
		source, _ := c.Source()
		if isEmbedded {
			source = ""
		}
		return append(append(args, traitScript, len(own), c.ScriptHash(), source), own[2:]...)
	case c.Is(cmdinfo.PacksBits):
		sent, _ := splitWideFields(textsOf(c.State))
		return append(args, command.Strings(sent, traitBits, len(sent))...)
	}
	return append(append(args, e.traitsOf(c), len(own)), own...)
}

func (e *Envelope) traitsOf(c command.Item) (traits string) {
	switch {
	case c.Is(cmdinfo.TellsStep):
		traits = traitStep
	case c.Is(cmdinfo.Counts):
		return traitCounter
	case c.Is(cmdinfo.CountsField):
		return traitField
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
