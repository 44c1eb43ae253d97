package redis

import (
	"context"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// PubSub is a set of subscriptions, on connections of its own, which it checks
// and replaces until it or its client is closed. It is safe for concurrent use.
//
// The methods that send a command return once it is written; the server's answer
// comes through Receive. If they fail or their context ends, a change to the
// subscriptions still holds, and takes effect when the server is reached.
type PubSub struct {
	sub    *subscriber
	closed atomic.Bool // by Close, not by the client

	pumpOnce sync.Once // sets one of the two below
	messages chan *Message
	all      chan any
}

// newPubSub subscribes to names, if there are any. ctx lends its values to every
// later dial.
func newPubSub(ctx context.Context, router topicRouter, log *logger, kind topicKind, names []string) *PubSub {
	ps := &PubSub{sub: newSubscriber(ctx, router, log)}
	_ = ps.subscribe(ctx, kind, names) // Receive tries again, and reports
	return ps
}

// Subscribe adds channels.
func (ps *PubSub) Subscribe(ctx context.Context, channels ...string) error {
	return ps.subscribe(ctx, channelTopic, channels)
}

// PSubscribe adds the channels that match glob patterns.
func (ps *PubSub) PSubscribe(ctx context.Context, patterns ...string) error {
	return ps.subscribe(ctx, patternTopic, patterns)
}

// SSubscribe adds shard channels. It needs Redis 7.
func (ps *PubSub) SSubscribe(ctx context.Context, channels ...string) error {
	return ps.subscribe(ctx, shardTopic, channels)
}

// Unsubscribe removes the given channels or, given none, all channels.
func (ps *PubSub) Unsubscribe(ctx context.Context, channels ...string) error {
	return ps.unsubscribe(ctx, channelTopic, channels)
}

// PUnsubscribe removes the given patterns or, given none, all patterns.
func (ps *PubSub) PUnsubscribe(ctx context.Context, patterns ...string) error {
	return ps.unsubscribe(ctx, patternTopic, patterns)
}

// SUnsubscribe removes the given shard channels or, given none, all of them.
func (ps *PubSub) SUnsubscribe(ctx context.Context, channels ...string) error {
	return ps.unsubscribe(ctx, shardTopic, channels)
}

func (ps *PubSub) subscribe(ctx context.Context, kind topicKind, names []string) error {
	if len(names) == 0 {
		return ps.sub.closedErr()
	}
	topics := kind.topics(names)
	return ps.sub.do(ctx, func(c *subCall) { ps.sub.subscribe(c, kind, topics) })
}

func (ps *PubSub) unsubscribe(ctx context.Context, kind topicKind, names []string) error {
	topics := kind.topics(names)
	return ps.sub.do(ctx, func(c *subCall) { ps.sub.unsubscribe(c, kind, topics) })
}

// Ping asks for a *Pong, which comes once every connection has answered. The
// payload counts only if there is exactly one.
func (ps *PubSub) Ping(ctx context.Context, payload ...string) error {
	args := []string{"ping"}
	if len(payload) == 1 {
		args = append(args, payload[0])
	}
	return ps.sub.do(ctx, func(c *subCall) { ps.sub.broadcast(c, args) })
}

// ClientSetName names the connections for CLIENT LIST. Receive gives the answer
// as a *Pong. Under Protocol 2 the server refuses it once there are subscriptions.
func (ps *PubSub) ClientSetName(ctx context.Context, name string) error {
	return ps.sub.do(ctx, func(c *subCall) { ps.sub.setName(c, name) })
}

// Receive returns the next *Message, *Subscription or *Pong.
//
// Only ErrClosed is final. After a refusal by the server, a lost connection or a
// failed attempt to replace it, call Receive again. If ctx ends, Receive returns
// its error at once, and nothing is lost.
func (ps *PubSub) Receive(ctx context.Context) (any, error) { return ps.ReceiveTimeout(ctx, 0) }

// ReceiveTimeout is Receive with a limit on the wait, unless timeout is 0 or -1.
// At the limit it returns a net.Error whose Timeout is true.
func (ps *PubSub) ReceiveTimeout(ctx context.Context, timeout time.Duration) (any, error) {
	s := ps.sub
	if err := s.closedErr(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	select {
	case e := <-s.inbox:
		return e.val, e.err
	default:
	}
	var expired <-chan time.Time
	if timeout > 0 || hasPassed(timeout) {
		expired = time.After(timeout)
	}
	defer s.listen()()
	select {
	case e := <-s.inbox:
		return e.val, e.err
	case err := <-s.setbacks:
		return nil, err
	case <-expired:
		return nil, &net.OpError{Op: "read", Net: "tcp", Err: os.ErrDeadlineExceeded}
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.ctx.Done():
		return nil, ErrClosed
	}
}

// ReceiveMessage is Receive that passes over all but messages and errors.
func (ps *PubSub) ReceiveMessage(ctx context.Context) (*Message, error) {
	for {
		val, err := ps.Receive(ctx)
		if m, ok := val.(*Message); ok || err != nil {
			return m, err
		}
	}
}

// Gaps returns a channel that gets a value when messages may have been missed:
// once subscriptions are back after a lost connection or a move to another
// server, and when Channel has dropped a message. That is the moment to reload
// whatever the messages keep up to date. Gaps that have not been read yet count
// as one. The channel is closed with the PubSub.
func (ps *PubSub) Gaps() <-chan struct{} { return ps.sub.gaps }

// String lists the channels, the patterns and the shard channels.
func (ps *PubSub) String() string {
	ps.sub.mu.Lock()
	defer ps.sub.mu.Unlock()
	var names []string
	for _, t := range ps.sub.wantedWhere(func(topic) bool { return true }) {
		names = append(names, t.name)
	}
	return "PubSub(" + strings.Join(names, ", ") + ")"
}

// Close ends the subscriptions and closes their connections. Calls, also those
// under way, then fail with ErrClosed.
func (ps *PubSub) Close() error {
	if ps.closed.Swap(true) {
		return ErrClosed
	}
	ps.sub.close()
	return nil
}
