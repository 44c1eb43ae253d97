package redis

import (
	"errors"
	"fmt"

	"github.com/redwing-go/redis/internal/proto"
)

// Message is what was published on a channel.
type Message struct {
	// Channel is where it was published.
	Channel string
	// Pattern is the pattern that matched Channel, for PSubscribe.
	Pattern string
	// Payload is what was published.
	Payload string
	// PayloadSlice replaces Payload where the server sends a list, as it does on
	// __redis__:invalidate.
	PayloadSlice []string
}

// String shows the channel and the payload.
func (m *Message) String() string { return fmt.Sprintf("Message<%s: %s>", m.Channel, m.Payload) }

// Subscription confirms that a subscription has begun or ended.
type Subscription struct {
	// Kind is "subscribe", "psubscribe" or "ssubscribe", or "unsubscribe",
	// "punsubscribe" or "sunsubscribe".
	Kind string
	// Channel is the channel or the pattern.
	Channel string
	// Count is how many channels and patterns the PubSub now has or, if Channel is
	// a shard channel, how many of those.
	Count int
}

// String shows the kind and the channel.
func (m *Subscription) String() string { return m.Kind + ": " + m.Channel }

// Pong is the answer to PubSub.Ping.
type Pong struct {
	// Payload is what Ping was given. If that was nothing, it is "PONG" or empty.
	Payload string
}

// String shows the payload.
func (p *Pong) String() string {
	if p.Payload == "" {
		return "Pong"
	}
	return "Pong<" + p.Payload + ">"
}

// readPubSub reads a *Message, a *Subscription, a *Pong or a serverRole. A push that
// has nothing to do with Pub/Sub gives nil.
func readPubSub(r *proto.Reader) (any, error) {
	kind, err := r.Peek()
	if err != nil {
		return nil, err
	}
	var val any
	switch {
	case kind == proto.KindMap:
		var role string
		role, err = readHelloRole(r)
		val = serverRole(role)
	case kind.IsAggregate():
		val, err = readPubSubArray(r, kind)
	default:
		pong := new(Pong)
		pong.Payload, err = proto.String(r)
		val = pong
	}
	switch {
	case err == nil:
		return val, nil
	case kind == proto.KindError, kind == proto.KindBulkError:
		return nil, err
	}
	// Not wrapped: a null or an error within a reply is not the server's refusal.
	return nil, errors.New("redis: malformed Pub/Sub reply: " + err.Error())
}

func readPubSubArray(r *proto.Reader, kind proto.Kind) (any, error) {
	if _, err := proto.Len(r); err != nil {
		return nil, err
	}
	word, err := proto.String(r)
	if err != nil {
		return nil, err
	}
	switch word {
	case "message", "smessage", "pmessage":
		return readPublished(r, word == "pmessage")
	case "pong":
		pong := new(Pong)
		return pong, proto.Seq(r, proto.Into(&pong.Payload, proto.String))
	}
	if _, ok := subVerbs[word]; ok {
		sub := &Subscription{Kind: word}
		return sub, proto.Seq(r, proto.Into(&sub.Channel, proto.String), proto.Into(&sub.Count, readInt))
	}
	if kind == proto.KindPush {
		return nil, nil
	}
	return nil, fmt.Errorf("unknown kind %.40q", word)
}

func readPublished(r *proto.Reader, hasPattern bool) (m *Message, err error) {
	m = new(Message)
	if hasPattern {
		if m.Pattern, err = proto.String(r); err != nil {
			return nil, err
		}
	}
	if m.Channel, err = proto.String(r); err != nil {
		return nil, err
	}
	if kind, _ := r.Peek(); kind.IsAggregate() { // an error comes again below
		m.PayloadSlice, err = readStrings(r)
	} else {
		m.Payload, err = proto.String(r)
	}
	if errors.Is(err, Nil) { // how __redis__:invalidate announces a flush
		return m, nil
	}
	return m, err
}
