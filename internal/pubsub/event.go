package pubsub

import (
	"errors"
	"fmt"

	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
)

// The public types of these names are converted from them, so the fields must stay alike.
type (
	// Message is what was published on a channel.
	Message struct {
		Channel      string
		Pattern      string
		Payload      string
		PayloadSlice []string
	}
	// Subscription confirms that a subscription has begun or ended.
	Subscription struct {
		Kind    string
		Channel string
		Count   int
	}
	// Pong is the answer to a command that changes no subscription.
	Pong struct{ Payload string }
)

// An Event is one thing that a subscriber hears. At most one of the fields is set.
type Event struct {
	Message      *Message
	Subscription *Subscription
	Pong         *Pong
	Err          error
}

func (e Event) isZero() bool { return e == Event{} }

// Ends reports whether s confirms the end of a subscription.
func (s *Subscription) Ends() bool { return !verbs[s.Kind].on }

// A Reply is what comes on a subscriber's connection. It is zero for a push that has
// nothing to do with Pub/Sub.
type Reply struct {
	Event
	// Role comes with a Pong, in answer to HELLO.
	Role node.Role
}

// ReadReply decodes a Reply. An error reply is its error, and is not put in the Event.
func ReadReply(r *proto.Reader) (reply Reply, err error) {
	kind, err := r.Peek()
	if err != nil {
		return reply, err
	}
	switch {
	case kind == proto.KindMap:
		reply.Pong = new(Pong)
		reply.Role, err = node.ReadHelloRole(r)
	case kind.IsAggregate():
		reply.Event, err = readArray(r, kind)
	default:
		reply.Pong = new(Pong)
		reply.Pong.Payload, err = proto.String(r)
	}
	switch {
	case err == nil:
		return reply, nil
	case kind == proto.KindError, kind == proto.KindBulkError:
		return Reply{}, err
	}
	// Not wrapped: a null or an error within a reply is not the server's refusal.
	return Reply{}, errors.New("redis: malformed Pub/Sub reply: " + err.Error())
}

func readArray(r *proto.Reader, kind proto.Kind) (e Event, err error) {
	if _, err := proto.Len(r); err != nil {
		return e, err
	}
	word, err := proto.String(r)
	if err != nil {
		return e, err
	}
	_, isVerb := verbs[word]
	switch {
	case word == "message", word == "smessage", word == "pmessage":
		e.Message, err = readMessage(r, word == "pmessage")
	case word == "pong":
		e.Pong = new(Pong)
		err = proto.Seq(r, proto.Into(&e.Pong.Payload, proto.String))
	case isVerb:
		e.Subscription, err = readSubscription(r, word)
	case kind != proto.KindPush:
		err = fmt.Errorf("unknown kind %.40q", word)
	}
	return e, err
}

func readSubscription(r *proto.Reader, kind string) (*Subscription, error) {
	var channel string
	var count int64
	err := proto.Seq(r, proto.Into(&channel, proto.String), proto.Into(&count, proto.Int))
	return &Subscription{Kind: kind, Channel: channel, Count: int(count)}, err
}

func readMessage(r *proto.Reader, hasPattern bool) (m *Message, err error) {
	m = new(Message)
	if hasPattern {
		m.Pattern, err = proto.String(r)
		if err != nil {
			return nil, err
		}
	}
	m.Channel, err = proto.String(r)
	if err != nil {
		return nil, err
	}
	if kind, _ := r.Peek(); kind.IsAggregate() { // an error comes again below
		m.PayloadSlice, err = proto.Slice(r, proto.String)
	} else {
		m.Payload, err = proto.String(r)
	}
	if errors.Is(err, proto.Nil) { // how __redis__:invalidate announces a flush
		return m, nil
	}
	return m, err
}
