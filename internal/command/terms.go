package command

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
)

// A Remedy is what is done about a write whose reply is lost.
type Remedy uint8

// The remedies.
const (
	ByOptions Remedy = iota // the context has not said
	GiveUp                  // its error admits the doubt
	SendAgain               // it is retried as a read is
	AskServer               // a Receipt tells what became of it
)

// Terms are what a caller's context asks of its writes. They are shared, so never modify one.
type Terms struct {
	Remedy Remedy
	// Optional lets a write go without a receipt where it cannot have one at once.
	Optional bool
	// Key is nil unless the caller has named the receipts.
	Key *CallerKey
	// Harmless is the hash of a script that its author has declared idempotent, or "".
	Harmless string
	// Quorum is nil unless the context has asked for one.
	Quorum *Quorum

	// The engine adds the rest, to a command's own copy.

	// Whole is the caller's command, if this one is a part of it.
	Whole *Whole
	// Receipt is shared by all the commands of a transaction.
	Receipt *Receipt
	// Carries has the commands that this one runs on the server, under their receipt.
	Carries []Item
}

// A Whole is a command that has been split, as its parts share it.
type Whole struct {
	*State
	// Stamp is that of their receipts, once it is known.
	Stamp string
}

// A CallerKey is an idempotency key, and how long it is to be honoured.
type CallerKey struct {
	Text string
	Keep time.Duration
}

// A Quorum is how many replicas must have a write, and how soon. A Timeout of 0 is no limit.
type Quorum struct {
	Replicas int
	Timeout  time.Duration
}

// Join returns a Quorum that asks as much as either does, and waits as long.
func (q Quorum) Join(other Quorum) Quorum {
	switch {
	case q.Replicas == 0:
		return other
	case other.Replicas == 0:
		return q
	}
	joint := Quorum{Replicas: max(q.Replicas, other.Replicas)}
	if q.Timeout > 0 && other.Timeout > 0 {
		joint.Timeout = max(q.Timeout, other.Timeout)
	}
	return joint
}

// Within returns t with what it leaves open taken from outer. Either may be nil.
func (t *Terms) Within(outer *Terms) *Terms {
	switch {
	case t == nil || t == outer:
		return outer
	case outer == nil:
		return t
	}
	merged := *t
	if t.Remedy == ByOptions {
		merged.Remedy = outer.Remedy
		merged.Optional = outer.Optional
		merged.Key = outer.Key
	}
	if t.Quorum == nil {
		merged.Quorum = outer.Quorum
	}
	return &merged
}

type termsKey struct{}

// anyTerms spares a program that sets none a search of each call's context.
var anyTerms atomic.Bool

// WithTerms returns a context that has terms, Within those of ctx.
func WithTerms(ctx context.Context, terms *Terms) context.Context {
	if !anyTerms.Load() { // a write to the flag would cost every call a cache line
		anyTerms.Store(true)
	}
	return context.WithValue(ctx, termsKey{}, terms.Within(TermsOf(ctx)))
}

// WithoutTerms returns a context for commands that are not those of ctx's caller.
func WithoutTerms(ctx context.Context) context.Context {
	if TermsOf(ctx) == nil {
		return ctx
	}
	return context.WithValue(ctx, termsKey{}, nil)
}

// TermsOf returns nil if ctx has none.
func TermsOf(ctx context.Context) *Terms {
	if !anyTerms.Load() || ctx == nil {
		return nil
	}
	terms, _ := ctx.Value(termsKey{}).(*Terms)
	return terms
}

// Terms returns nil if the command has none.
func (s *State) Terms() *Terms { return s.terms }

// TermsOfParts returns the terms for all the parts that the command is split into.
func (s *State) TermsOfParts() *Terms {
	if s.terms == nil || s.terms.Key == nil {
		return s.terms
	}
	part := *s.terms
	part.Whole = &Whole{State: s}
	return &part
}

// SetTerms replaces the command's terms.
func (s *State) SetTerms(terms *Terms) { s.terms = terms }

// Impose puts the terms of each command of a pipeline or a transaction Within outer. undo gives
// them back their own, for a hook that sends them again.
func (j *Job) Impose(outer *Terms) (undo func()) {
	items := j.Many
	own := make([]*Terms, len(items))
	for i, c := range items {
		own[i] = c.terms
		c.terms = c.terms.Within(outer)
	}
	return func() {
		for i, c := range slices.Backward(items) {
			c.terms = own[i]
		}
	}
}

// HasTerms reports whether one of the commands has any.
func (j *Job) HasTerms() bool {
	for _, c := range j.Items() {
		if c.terms != nil {
			return true
		}
	}
	return false
}

// IsRepeatable reports whether the command may be sent again after its reply was lost.
// byOptions is the answer for a write whose context has not said.
func (s *State) IsRepeatable(byOptions bool) bool {
	switch {
	case s.HasReceipt():
		return false // the server is asked instead
	case !s.IsWrite():
		return true
	case s.Is(cmdinfo.TakesCursor):
		return false // it would skip the rows that were lost
	case s.terms == nil:
		return byOptions
	case s.terms.Remedy == ByOptions:
		isHarmless := s.Is(cmdinfo.Script) && s.terms.Harmless != "" && s.terms.Harmless == s.ScriptHash()
		return byOptions || isHarmless
	}
	return s.terms.Remedy == SendAgain
}

// Quorum returns what the command has to wait for once it has run, which may be no replica.
func (s *State) Quorum() Quorum {
	if s.terms == nil || s.terms.Quorum == nil || !s.isReplicated() {
		return Quorum{}
	}
	return *s.terms.Quorum
}

// Quorum returns the least that satisfies all the commands.
func (j *Job) Quorum() (joint Quorum) {
	for _, c := range j.Items() {
		joint = joint.Join(c.Quorum())
	}
	return joint
}

// AwaitsReplicas reports whether the command has succeeded so far, and has a Quorum to wait for.
// A write may well reply with Nil.
func (s *State) AwaitsReplicas() bool {
	hasSucceeded := s.fate == Answered && (s.IsAccepted() || s.Err == proto.Nil)
	return hasSucceeded && s.Quorum().Replicas > 0
}

// FallShort gives the command the error of its wait for replicas, with the text of an element's.
func (s *State) FallShort(err error) {
	if proto.IsPartial(s.Err) {
		err = fmt.Errorf("%w; and the master refused a part of it: %s", err, s.Err.Error())
	}
	s.Err = err
}

// isReplicated tells the writes of data from those that concern a server, or send a message.
func (s *State) isReplicated() bool {
	_, hasKey := s.RoutingKey()
	isForData := hasKey || s.Is(cmdinfo.Script|cmdinfo.Flushes) || s.Facts().Fanout == cmdinfo.AllMasters
	return isForData && s.ChangesData() && !s.Is(cmdinfo.Publishes)
}
