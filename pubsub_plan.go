package redis

import (
	"cmp"
	"errors"
	"maps"
	"slices"
)

// This file decides which requests go to which link. All of it runs under the
// subscriber's lock.

var errNoHome = errors.New("redis: no server is known for the channel")

// wantedWhere returns wanted topics by kind, and then in order of subscription.
func (s *subscriber) wantedWhere(keep func(topic) bool) (topics []topic) {
	for t := range s.wanted {
		if keep(t) {
			topics = append(topics, t)
		}
	}
	slices.SortFunc(topics, func(a, b topic) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(s.wanted[a], s.wanted[b]))
	})
	return topics
}

// linksFor returns a link to each home of t, and opens those that are missing.
// If t has no home, it fails c, which may be nil.
func (s *subscriber) linksFor(c *subCall, t topic) (links []*subLink) {
	if s.routes != nil {
		for _, n := range s.routes.homes(t) {
			if s.links[n.pool] == nil {
				s.links[n.pool] = openLink(s, n)
			}
			links = append(links, s.links[n.pool])
		}
		if t.isWide() {
			s.noteRelay()
		}
	}
	if len(links) == 0 {
		err := cmp.Or(s.routeErr, errNoHome)
		if s.setback(err); c != nil {
			c.err = err
		}
	}
	return links
}

func (s *subscriber) subscribe(c *subCall, kind topicKind, topics []topic) {
	plan, earlier := subPlan{}, s.serial
	for _, t := range topics {
		if s.wanted[t] == 0 {
			s.serial++
			s.wanted[t] = s.serial
		}
		links := s.linksFor(c, t)
		lapsed := s.wanted[t] <= earlier && slices.ContainsFunc(links, func(l *subLink) bool { return !l.held[t] })
		plan.add(&subAck{topic: t, restores: lapsed}, links)
	}
	s.dispatch(c, subVerb{kind, true}, plan)
}

func (s *subscriber) unsubscribe(c *subCall, kind topicKind, topics []topic) {
	verb := subVerb{kind, false}
	if len(topics) == 0 {
		topics = s.wantedWhere(func(t topic) bool { return t.kind == kind })
	}
	if len(topics) == 0 {
		// The server confirms even this, with no channel.
		if links := s.someLinks(c); len(links) > 0 {
			acks := []*subAck{{topic: topic{kind: kind}, owed: 1}}
			links[0].send(&subRequest{args: []string{verb.String()}, acks: acks, call: c})
		}
		return
	}
	plan := subPlan{}
	for _, t := range topics {
		delete(s.wanted, t)
		var holders []*subLink
		for _, l := range s.links {
			if l.held[t] {
				holders = append(holders, l)
			}
		}
		if len(holders) == 0 {
			holders = s.linksFor(c, t)
		}
		plan.add(&subAck{topic: t}, holders)
	}
	s.dispatch(c, verb, plan)
}

// A subPlan is the topics of one call, by link.
type subPlan map[*subLink][]*subAck

func (p subPlan) add(ack *subAck, links []*subLink) {
	ack.owed = len(links)
	for _, l := range links {
		p[l] = append(p[l], ack)
	}
}

func (s *subscriber) dispatch(c *subCall, verb subVerb, plan subPlan) {
	for l, acks := range plan {
		perCommand := len(acks)
		if verb.kind == shardTopic && s.slotted() {
			perCommand = 1 // a command cannot span slots
		}
		for acks := range slices.Chunk(acks, perCommand) {
			r := l.request(verb, acks...)
			r.call = c
			l.send(r)
		}
	}
}

func (s *subscriber) slotted() bool { return s.routes == nil || s.routes.slotted }

// someLinks returns every link, having opened one if there was none.
func (s *subscriber) someLinks(c *subCall) []*subLink {
	if len(s.links) == 0 {
		return s.linksFor(c, topic{})
	}
	return slices.Collect(maps.Values(s.links))
}

// broadcast sends a command on every link, for one answer.
func (s *subscriber) broadcast(c *subCall, args []string) {
	links := s.someLinks(c)
	ack := &subAck{owed: len(links)}
	for _, l := range links {
		l.send(&subRequest{args: args, acks: []*subAck{ack}, call: c})
	}
}

func (s *subscriber) setName(c *subCall, name string) {
	s.setname = []string{"client", "setname", name}
	s.broadcast(c, s.setname)
}

// repair makes the links match the routes.
func (s *subscriber) repair() {
	for _, l := range s.links {
		if l.node.pool.Closing().Err() != nil {
			l.retire()
		}
	}
	for t := range s.wanted {
		s.linksFor(nil, t)
	}
	for _, l := range s.links {
		for t := range l.held {
			if !l.isHome(t) {
				l.send(l.request(subVerb{t.kind, false}, &subAck{topic: t, owed: 1, hidden: true}))
			}
		}
		if l.conn != nil {
			l.send(l.restorations()...)
		}
	}
}

func (l *subLink) isHome(t topic) bool {
	s := l.sub
	return s.wanted[t] != 0 && s.routes != nil &&
		slices.ContainsFunc(s.routes.homes(t), func(n *node) bool { return n.pool == l.node.pool })
}

// restorations returns requests for the topics that l should have and lacks: one
// for each, so that a topic which the server refuses costs no other.
func (l *subLink) restorations() (requests []*subRequest) {
	for _, t := range l.sub.wantedWhere(func(t topic) bool { return !l.held[t] && l.isHome(t) }) {
		requests = append(requests, l.request(subVerb{t.kind, true}, &subAck{topic: t, owed: 1, restores: true}))
	}
	return requests
}

// request returns the command for the acks' topics, which l holds from now on,
// or no longer.
func (l *subLink) request(verb subVerb, acks ...*subAck) *subRequest {
	r := &subRequest{args: append(make([]string, 0, 1+len(acks)), verb.String()), acks: acks}
	for _, ack := range acks {
		r.args = append(r.args, ack.topic.name)
		l.hold(ack.topic, verb.on)
	}
	return r
}

func (l *subLink) hold(t topic, on bool) {
	if on {
		l.held[t] = true
	} else {
		delete(l.held, t)
	}
}
