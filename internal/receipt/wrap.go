package receipt

import (
	"slices"

	"github.com/redwing-go/redis/internal/command"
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
	loader  *command.Query[struct{}] // nil unless it is in a pipeline
	name    any                      // the receipt's, as an argument
	own     [1]command.Item          // backs terms.Carries, if that is one command

	hasSpent, isEmbedding bool
	args                  [10]any // backs its arguments, if they are few
	refusals              []refusal
	buffer                [24]byte // backs Val, if that is an integer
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
	var loaded []*carrier
	for _, c := range items {
		if !c.HasReceipt() {
			sent = append(sent, c)
			continue
		}
		call := e.carry(c, nil)
		k := e.carriers[len(e.carriers)-1]
		if i := slices.IndexFunc(loaded, func(earlier *carrier) bool { return earlier.script == k.script }); i >= 0 {
			k.loader = loaded[i].loader
		} else {
			k.loader = loaderOf(k)
			loaded = append(loaded[:min(len(loaded), maxLoaded)], k)
			sent = append(sent, k.loader.Item())
		}
		sent = append(sent, call)
	}
	return sent
}

// loaderOf returns a call of k's script without keys, which no cluster redirects.
func loaderOf(k *carrier) *command.Query[struct{}] {
	q := command.NewQuery(readNothing, "eval", k.script.source(), 0)
	q.SetTerms(&command.Terms{Carries: k.terms.Carries})
	q.Prepare()
	return q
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
