package pubsub

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
)

// This file decides which requests go to which link. All of it runs under the
// subscriber's lock.

var errNoHome = fault.Unavailable(errors.New("redis: no server is known for the channel"))

// wantedWhere returns wanted topics by kind, and then in order of subscription.
func (s *Subscriber) wantedWhere(keep func(Topic) bool) (topics []Topic) {
	for t := range s.wanted {
		if keep(t) {
			topics = append(topics, t)
		}
	}
	slices.SortFunc(topics, func(a, b Topic) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(s.wanted[a], s.wanted[b]))
	})
	return topics
}

// linksFor returns a link to each home of t, and opens those that are missing.
// If t has no home, it fails c, which may be nil.
func (s *Subscriber) linksFor(c *call, t Topic) (links []*link) {
	if s.routes != nil {
		for _, n := range s.routes.Homes(t) {
			links = append(links, s.linkTo(n))
		}
		if t.isWide() {
			s.noteRelay()
		}
	}
	if len(links) > 0 {
		return links
	}
	err := cmp.Or(s.routeErr, errNoHome)
	s.setback(err)
	if c != nil {
		c.err = err
	}
	return nil
}

func (s *Subscriber) linkTo(n *node.Node) *link {
	if s.links[n.Pool()] == nil {
		s.links[n.Pool()] = openLink(s, n)
	}
	return s.links[n.Pool()]
}

func (s *Subscriber) subscribe(c *call, kind Kind, topics []Topic) {
	var p plan
	lastEarlier := s.serial
	for _, t := range topics {
		if s.wanted[t] == 0 {
			s.serial++
			s.wanted[t] = s.serial
		}
		links := s.linksFor(c, t)
		wasWanted := s.wanted[t] <= lastEarlier
		isMissing := slices.ContainsFunc(links, func(l *link) bool { return !l.held[t] })
		p.add(&ack{topic: t, restores: wasWanted && isMissing}, links)
	}
	s.dispatch(c, verb{kind, true}, p)
}

func (s *Subscriber) unsubscribe(c *call, kind Kind, topics []Topic) {
	v := verb{kind, false}
	if len(topics) == 0 {
		topics = s.wantedWhere(func(t Topic) bool { return t.Kind == kind })
	}
	if len(topics) == 0 {
		// The server confirms even this, with no channel.
		if links := s.someLinks(c); len(links) > 0 {
			acks := []*ack{{topic: Topic{Kind: kind}, owed: 1}}
			links[0].send(&request{args: []string{v.String()}, acks: acks, call: c})
		}
		return
	}
	var p plan
	for _, t := range topics {
		delete(s.wanted, t)
		var holders []*link
		for _, l := range s.links {
			if l.held[t] {
				holders = append(holders, l)
			}
		}
		if len(holders) == 0 {
			holders = s.linksFor(c, t)
		}
		p.add(&ack{topic: t}, holders)
	}
	s.dispatch(c, v, p)
}

// A plan is the topics of one call, by link.
type plan struct{ command.Groups[*link, *ack] }

func (p *plan) add(a *ack, links []*link) {
	a.owed = len(links)
	for _, l := range links {
		p.Add(l, a)
	}
}

func (s *Subscriber) dispatch(c *call, v verb, p plan) {
	for _, group := range p.List {
		perCommand := len(group.Values)
		if v.kind == ShardChannel && s.slotted() {
			perCommand = 1 // a command cannot span slots
		}
		for acks := range slices.Chunk(group.Values, perCommand) {
			r := group.To.request(v, acks...)
			r.call = c
			group.To.send(r)
		}
	}
}

func (s *Subscriber) slotted() bool { return s.routes == nil || s.routes.Slotted }

// someLinks returns every link, having opened one if there was none.
func (s *Subscriber) someLinks(c *call) []*link {
	if len(s.links) == 0 {
		return s.linksFor(c, Topic{})
	}
	return slices.Collect(maps.Values(s.links))
}

// broadcast sends a command on every link, for one answer.
func (s *Subscriber) broadcast(c *call, args []string) {
	links := s.someLinks(c)
	a := &ack{owed: len(links)}
	for _, l := range links {
		l.send(&request{args: args, acks: []*ack{a}, call: c})
	}
}

// repair makes the links match the routes.
func (s *Subscriber) repair() {
	for _, l := range s.links {
		if l.node.Pool().Closing().Err() != nil {
			l.retire()
		}
	}
	for t := range s.wanted {
		s.linksFor(nil, t)
	}
	for _, l := range s.links {
		for t := range l.held {
			if !l.isHome(t) {
				l.send(l.request(verb{t.Kind, false}, &ack{topic: t, owed: 1, hidden: true}))
			}
		}
		if l.conn != nil {
			l.send(l.restorations()...)
		}
	}
}

func (l *link) isHome(t Topic) bool {
	s := l.sub
	if s.wanted[t] == 0 || s.routes == nil {
		return false
	}
	return slices.ContainsFunc(s.routes.Homes(t), func(n *node.Node) bool { return n.Pool() == l.node.Pool() })
}

// restorations returns requests for the topics that l should have and lacks: one
// for each, so that a topic which the server refuses costs no other.
func (l *link) restorations() (requests []*request) {
	for _, t := range l.sub.wantedWhere(func(t Topic) bool { return !l.held[t] && l.isHome(t) }) {
		requests = append(requests, l.request(verb{t.Kind, true}, &ack{topic: t, owed: 1, restores: true}))
	}
	return requests
}

// request returns the command for the acks' topics, which l holds from now on,
// or no longer.
func (l *link) request(v verb, acks ...*ack) *request {
	r := &request{args: append(make([]string, 0, 1+len(acks)), v.String()), acks: acks}
	for _, a := range acks {
		r.args = append(r.args, a.topic.Name)
		l.hold(a.topic, v.on)
	}
	return r
}

func (l *link) hold(t Topic, on bool) {
	if on {
		l.held[t] = true
	} else {
		delete(l.held, t)
	}
}
