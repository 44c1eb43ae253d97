package redis

import (
	"log/slog"
	"slices"
)

// A subVerb is one of the six commands that change subscriptions.
type subVerb struct {
	kind topicKind
	on   bool
}

var subVerbs = map[string]subVerb{
	"subscribe": {channelTopic, true}, "unsubscribe": {channelTopic, false},
	"psubscribe": {patternTopic, true}, "punsubscribe": {patternTopic, false},
	"ssubscribe": {shardTopic, true}, "sunsubscribe": {shardTopic, false},
}

func (v subVerb) String() string {
	prefix := [...]string{channelTopic: "", patternTopic: "p", shardTopic: "s"}[v.kind]
	if v.on {
		return prefix + "subscribe"
	}
	return prefix + "unsubscribe"
}

// A subRequest is a command on one link. The server answers it once for each
// ack, or with a single error.
type subRequest struct {
	args []string
	acks []*subAck // still to come
	call *subCall  // nil for the subscriber's own
}

// A subAck is one answer for the consumer. Where several links owe it, as for a
// pattern on a Ring, it is delivered once, when it holds for them all.
type subAck struct {
	topic    topic
	owed     int
	hidden   bool
	restores bool     // it ends a time in which the topic was wanted and not heard
	answer   subEvent // an error wins
}

func hiddenRequest(args ...string) *subRequest {
	return &subRequest{args: args, acks: []*subAck{{owed: 1, hidden: true}}}
}

// settle takes one link's answer, which is zero if it has none, and appends the
// consumer's once that is due.
func (a *subAck) settle(due []subEvent, e subEvent) []subEvent {
	if a.answer.err == nil && (e.val != nil || e.err != nil) {
		a.answer = e
	}
	if a.owed--; a.owed > 0 || a.hidden || a.answer.val == nil && a.answer.err == nil {
		return due
	}
	return append(due, a.answer)
}

// topicTally counts subscriptions as one server would, over all links.
type topicTally struct {
	links  map[topic]int
	byKind [shardTopic + 1]int
}

func (c *topicTally) add(t topic, delta int) {
	if c.links == nil {
		c.links = map[topic]int{}
	}
	if c.links[t] == 0 {
		c.byKind[t.kind]++
	}
	if c.links[t] += delta; c.links[t] == 0 {
		c.byKind[t.kind]--
		delete(c.links, t)
	}
}

func (c *topicTally) count(kind topicKind) int {
	if kind == shardTopic {
		return c.byKind[shardTopic]
	}
	return c.byKind[channelTopic] + c.byKind[patternTopic]
}

func (l *subLink) confirm(t topic, on bool) {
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
func (l *subLink) answer(e subEvent) {
	s := l.sub
	s.mu.Lock()
	if l.ctx.Err() != nil {
		s.mu.Unlock()
		return
	}
	due := l.match(e)
	restored := l.restored && (len(l.pending) == 0 || !l.pending[0].acks[0].restores)
	if restored {
		l.restored = false
		s.signalGap()
	}
	s.mu.Unlock()

	addr := slog.String("addr", l.node.opt.Addr)
	if restored {
		s.log.event(s.ctx, slog.LevelInfo, "resubscribed", addr)
	}
	for _, e := range due {
		if e.err != nil {
			s.log.event(s.ctx, slog.LevelWarn, "a Pub/Sub command failed", addr, slog.Any("error", e.err))
		}
		s.post(e)
	}
}

// match finds the request that e answers, and returns what is now due to the
// consumer.
func (l *subLink) match(e subEvent) []subEvent {
	head := &subRequest{args: []string{""}}
	if len(l.pending) > 0 {
		head = l.pending[0]
	}
	verb, changes := subVerbs[head.args[0]]
	switch val := e.val.(type) {
	case *Subscription:
		return l.matchConfirmation(head, val)
	case *Pong:
		if len(head.acks) > 0 && !changes {
			return l.nextAck().settle(nil, e)
		}
	default:
		switch {
		case isRedirect(e.err) && l.sub.slotted() && verb.kind != shardTopic:
			// The server's own sunsubscribe was taken for the answer to ours.
			return nil
		case serverText(e.err) == "", len(head.acks) == 0:
		case changes:
			return l.matchRefusal(head, verb, e.err)
		default:
			return l.nextAck().settle(nil, e)
		}
	}
	return []subEvent{e}
}

// nextAck takes the first ack off the first pending request.
func (l *subLink) nextAck() *subAck {
	head := l.pending[0]
	ack := head.acks[0]
	if head.acks = head.acks[1:]; len(head.acks) == 0 {
		l.pending[0], l.pending = nil, l.pending[1:]
	}
	return ack
}

func (l *subLink) matchConfirmation(head *subRequest, sub *Subscription) []subEvent {
	s, verb := l.sub, subVerbs[sub.Kind]
	t := topic{verb.kind, sub.Channel}
	l.confirm(t, verb.on)
	sub.Count = s.confirmed.count(t.kind)
	switch {
	case head.args[0] == sub.Kind && head.acks[0].topic == t:
		l.restored = l.restored || head.acks[0].restores
		return l.nextAck().settle(nil, subEvent{val: sub})
	case verb == subVerb{shardTopic, false} && s.slotted():
		// This is all that the server says when a slot moves.
		l.hold(t, false)
		s.doubt(l.node, false)
		s.setback(nil)
		return nil
	}
	return []subEvent{{val: sub}}
}

// matchRefusal handles an error in answer to a change of subscriptions. What the
// server refuses for now is left to a repair. What it refuses for good stays
// held, so that only a new link asks for it again.
func (l *subLink) matchRefusal(head *subRequest, verb subVerb, err error) (due []subEvent) {
	s := l.sub
	moved := isRedirect(err) && s.slotted()
	passing := isRefusal(serverText(err)) || hasCode(err, "BUSY")
	for len(head.acks) > 0 {
		ack, e := l.nextAck(), subEvent{}
		switch t := ack.topic; {
		case moved && !verb.on:
			l.confirm(t, false)
			e.val = &Subscription{Kind: verb.String(), Channel: t.name, Count: s.confirmed.count(t.kind)}
		case moved, passing:
			l.hold(t, l.confirmed[t])
		case len(head.acks) == 0:
			e.err = err
		}
		due = ack.settle(due, e)
	}
	if moved || passing {
		s.doubt(l.node, false)
		s.setback(nil)
	}
	if passing && head.call != nil {
		due = append(due, subEvent{err: err})
	}
	return due
}

// abandon gives up on the link's answers, and returns those of other links that
// were waiting for them.
func (l *subLink) abandon() (due []subEvent) {
	for _, r := range slices.Concat(l.pending, l.unsent) {
		for _, ack := range r.acks {
			due = ack.settle(due, subEvent{})
		}
	}
	return due
}
