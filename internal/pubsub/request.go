package pubsub

import (
	"log/slog"
	"slices"

	"github.com/redwing-go/redis/internal/fault"
)

// A verb is one of the six commands that change subscriptions.
type verb struct {
	kind Kind
	on   bool
}

var verbs = map[string]verb{
	"subscribe": {Channel, true}, "unsubscribe": {Channel, false},
	"psubscribe": {Pattern, true}, "punsubscribe": {Pattern, false},
	"ssubscribe": {ShardChannel, true}, "sunsubscribe": {ShardChannel, false},
}

func (v verb) String() string {
	prefix := [...]string{Channel: "", Pattern: "p", ShardChannel: "s"}[v.kind]
	if v.on {
		return prefix + "subscribe"
	}
	return prefix + "unsubscribe"
}

// A request is a command on one link. The server answers it once for each
// ack, or with a single error.
type request struct {
	args []string
	acks []*ack // still to come
	call *call  // nil for the subscriber's own
}

// An ack is one answer for the consumer. Where several links owe it, as for a
// pattern on a Ring, it is delivered once, when it holds for them all.
type ack struct {
	topic    Topic
	owed     int
	hidden   bool
	restores bool        // it ends a time in which the topic was wanted and not heard
	answer   Event       // an error wins
	heard    func(Event) // unless it is nil, is given a hidden answer
}

func hiddenRequest(args ...string) *request {
	return &request{args: args, acks: []*ack{{owed: 1, hidden: true}}}
}

// settle takes one link's answer, which is zero if it has none, and appends the
// consumer's once that is due.
func (a *ack) settle(due []Event, e Event) []Event {
	if a.answer.Err == nil && !e.isZero() {
		a.answer = e
	}
	a.owed--
	if a.heard != nil && !e.isZero() {
		a.heard(e)
	}
	if a.owed > 0 || a.hidden || a.answer.isZero() {
		return due
	}
	return append(due, a.answer)
}

// A tally counts subscriptions as one server would, over all links.
type tally struct {
	links  map[Topic]int
	byKind [ShardChannel + 1]int
}

func (c *tally) add(t Topic, delta int) {
	if c.links == nil {
		c.links = map[Topic]int{}
	}
	if c.links[t] == 0 {
		c.byKind[t.Kind]++
	}
	c.links[t] += delta
	if c.links[t] == 0 {
		c.byKind[t.Kind]--
		delete(c.links, t)
	}
}

func (c *tally) count(kind Kind) int {
	if kind == ShardChannel {
		return c.byKind[ShardChannel]
	}
	return c.byKind[Channel] + c.byKind[Pattern]
}

func (l *link) confirm(t Topic, on bool) {
	switch {
	case on && !l.confirmed[t]:
		l.confirmed[t] = true
		l.sub.confirmed.add(t, 1)
	case !on && l.confirmed[t]:
		delete(l.confirmed, t)
		l.sub.confirmed.add(t, -1)
	}
}

// answer handles a reply that is not a message.
func (l *link) answer(e Event) {
	s := l.sub
	s.mu.Lock()
	if l.isDropped() {
		s.mu.Unlock()
		return
	}
	due := l.match(e)
	moreToRestore := len(l.pending) > 0 && l.pending[0].acks[0].restores
	restored := l.restored && !moreToRestore
	if restored {
		l.restored = false
		s.signalGap()
	}
	s.mu.Unlock()

	addr := slog.String("addr", l.node.Addr())
	if restored {
		s.log.Event(s.ctx, slog.LevelInfo, "resubscribed", addr)
	}
	for _, e := range due {
		if e.Err != nil {
			s.log.Event(s.ctx, slog.LevelWarn, "a Pub/Sub command failed", addr, slog.Any("error", e.Err))
		}
		s.post(e)
	}
}

// match finds the request that e answers, and returns what is now due to the
// consumer. An answer to no request is due as it is.
func (l *link) match(e Event) []Event {
	head := &request{args: []string{""}}
	if len(l.pending) > 0 {
		head = l.pending[0]
	}
	v, changesSubscriptions := verbs[head.args[0]]
	isRefusal := fault.IsReply(e.Err)
	switch {
	case e.Subscription != nil:
		return l.matchConfirmation(head, e.Subscription)
	case fault.IsRedirect(e.Err) && l.sub.slotted() && v.kind != ShardChannel:
		// The server's own sunsubscribe was taken for the answer to ours.
		return nil
	case len(head.acks) == 0:
	case skipsLogin(head, e):
		l.nextAck().settle(nil, Event{Err: fault.ErrLoginUnanswered})
		return l.match(e)
	case changesSubscriptions && isRefusal:
		return l.matchRefusal(head, v, e.Err)
	case !changesSubscriptions && (isRefusal || e.Pong != nil):
		return l.nextAck().settle(nil, e)
	}
	return []Event{e}
}

// nextAck takes the first ack off the first pending request.
func (l *link) nextAck() *ack {
	head := l.pending[0]
	a := head.acks[0]
	head.acks = head.acks[1:]
	if len(head.acks) == 0 {
		l.pending[0] = nil // for the garbage collector
		l.pending = l.pending[1:]
	}
	return a
}

func (l *link) matchConfirmation(head *request, sub *Subscription) []Event {
	s := l.sub
	v := verbs[sub.Kind]
	t := Topic{v.kind, sub.Channel}
	l.confirm(t, v.on)
	sub.Count = s.confirmed.count(t.Kind)
	e := Event{Subscription: sub}
	switch {
	case head.args[0] == sub.Kind && head.acks[0].topic == t:
		l.restored = l.restored || head.acks[0].restores
		return l.nextAck().settle(nil, e)
	case v == verb{ShardChannel, false} && s.slotted():
		// This is all that the server says when a slot moves.
		l.hold(t, false)
		s.doubt(l.node, false)
		s.setback(nil)
		return nil
	}
	return []Event{e}
}

// matchRefusal handles an error in answer to a change of subscriptions. What the
// server refuses for now is left to a repair. What it refuses for good stays
// held, so that only a new link asks for it again.
func (l *link) matchRefusal(head *request, v verb, err error) (due []Event) {
	s := l.sub
	moved := fault.IsRedirect(err) && s.slotted()
	passing := fault.IsRefusal(err) || fault.IsBusy(err)
	for len(head.acks) > 0 {
		a := l.nextAck()
		t := a.topic
		isLast := len(head.acks) == 0
		var e Event
		switch {
		case moved && !v.on:
			l.confirm(t, false)
			e.Subscription = &Subscription{Kind: v.String(), Channel: t.Name, Count: s.confirmed.count(t.Kind)}
		case moved, passing:
			l.hold(t, l.confirmed[t])
		case isLast:
			e.Err = err
		}
		due = a.settle(due, e)
	}
	if moved || passing {
		s.doubt(l.node, false)
		s.setback(nil)
	}
	if passing && head.call != nil {
		due = append(due, Event{Err: err})
	}
	return due
}

// abandon gives up on the link's answers, and returns those of other links that
// were waiting for them.
func (l *link) abandon() (due []Event) {
	for _, r := range slices.Concat(l.pending, l.unsent) {
		for _, a := range r.acks {
			due = a.settle(due, Event{})
		}
	}
	return due
}
