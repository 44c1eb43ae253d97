package pubsub

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A link replaces a connection that works without losing a message. The new one subscribes while
// the old one still delivers, so for a while both get the same messages. Three pings show where
// to change over: one on the old connection, one on the new, and another on the old. The overlap
// then tells which messages would come twice.

// holdLimit is how long a handover may keep the user's commands waiting. A consumer that
// subscribes between two messages does not read meanwhile, which holds up the handover in turn.
const holdLimit = 250 * time.Millisecond

// alignTries is how often the pings are sent before equal messages are let come twice. They
// leave no doubt if none comes between the pongs.
const alignTries = 100

// handoverPauses lie between handovers that fail.
var handoverPauses = attempt.Backoff{Min: 100 * time.Millisecond, Max: 5 * time.Second}

var (
	errHeldTooLong   = errors.New("the consumer is too far behind")
	errTopicsChanged = errors.New("the server has ended a subscription")
)

// A handover is one try at replacing a link's connection.
type handover struct {
	link   *link
	line   node.Line      // the new connection
	topics map[Topic]bool // that it has
	hurry  func()         // starts the clock of holdLimit
	overlap
	isOver bool // there is no point in pinging again
}

// replace hands the link over to a new connection. It tries until that works or ctx ends.
func (l *link) replace(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; failures++ {
		err := l.handOver(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		l.sub.log.Event(ctx, slog.LevelWarn, "cannot renew a Pub/Sub connection", slog.String("addr", l.node.Addr()), slog.Any("error", err))
		attempt.Sleep(ctx, handoverPauses.After(failures))
	}
}

func (l *link) handOver(ctx context.Context) error {
	cn, err := l.connect(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	h := &handover{link: l, line: l.node.Line(cn), topics: map[Topic]bool{}}
	h.hurry = sync.OnceFunc(func() { time.AfterFunc(holdLimit, func() { cancel(errHeldTooLong) }) })
	err = h.run(ctx)

	l.sub.mu.Lock()
	isDone := l.conn == cn
	l.handover.CompareAndSwap(h, nil)
	l.send()
	l.sub.mu.Unlock()
	if isDone {
		return nil
	}
	cn.Close(pool.ErrClosed)
	if err == nil {
		return errTopicsChanged
	}
	return err
}

func (h *handover) run(ctx context.Context) error {
	// Most of the subscribing is done before the user's commands are held back.
	if err := h.catchUp(ctx); err != nil {
		return err
	}
	if err := h.hold(ctx); err != nil {
		return err
	}
	if err := h.catchUp(ctx); err != nil {
		return err
	}
	for try := 1; !h.isOver; try++ {
		if err := h.ping(ctx, try == alignTries); err != nil {
			return err
		}
	}
	return nil
}

// ping sends the three pings, and changes over if they show where.
func (h *handover) ping(ctx context.Context, isLast bool) error {
	if err := h.link.ask(ctx, func(Event) { h.begin() }, "ping"); err != nil {
		return err
	}
	if err := h.exchange(ctx, [][]string{{"ping"}}, h.heardOnNew); err != nil {
		return err
	}
	return h.link.ask(ctx, func(Event) { h.changeOver(isLast) }, "ping")
}

// hold keeps the user's commands back from now on, and waits until those that were sent have
// been answered.
func (h *handover) hold(ctx context.Context) error {
	l := h.link
	l.sub.mu.Lock()
	l.handover.Store(h)
	l.sub.mu.Unlock()
	return l.ask(ctx, func(Event) {}, "ping")
}

// catchUp gives the new connection the name and the subscriptions that the old one has.
func (h *handover) catchUp(ctx context.Context) error {
	s := h.link.sub
	s.mu.Lock()
	wanted := maps.Clone(h.link.confirmed)
	setname := s.setname
	s.mu.Unlock()

	var commands [][]string
	if setname != nil {
		commands = append(commands, setname)
	}
	for t := range h.topics {
		if !wanted[t] {
			commands = append(commands, []string{verb{t.Kind, false}.String(), t.Name})
		}
	}
	for t := range wanted {
		if !h.topics[t] {
			commands = append(commands, []string{verb{t.Kind, true}.String(), t.Name})
		}
	}
	h.topics = wanted
	commands = append(commands, []string{"ping"}) // passes over the messages so far
	return h.exchange(ctx, commands, func(*Message) {})
}

// exchange runs commands on the new connection, and shows heard the messages that come between
// their answers. Only a change of subscriptions has to succeed.
func (h *handover) exchange(ctx context.Context, commands [][]string, heard func(*Message)) error {
	defer h.line.CloseOnDone(ctx)()
	r := h.line.Reader
	r.KeepPushes = true
	return h.line.RoundTrip(commands, func(i int) error {
		reply, err := proto.Read(r, ReadReply)
		for err == nil && reply.Subscription == nil && reply.Pong == nil {
			if reply.Message != nil {
				heard(reply.Message)
			}
			reply, err = proto.Read(r, ReadReply)
		}
		_, changesSubscriptions := verbs[commands[i][0]]
		confirmed := reply.Subscription
		switch {
		case confirmed != nil && !slices.Equal(commands[i], []string{confirmed.Kind, confirmed.Channel}):
			return errTopicsChanged
		case err == nil, !changesSubscriptions && fault.IsReply(err):
			return nil
		}
		return fmt.Errorf("%s: %w", commands[i][0], err)
	})
}

// changeOver puts the new connection in the old one's place, unless the handover has been given
// up or had better ping again. It runs in the reader's goroutine, under the lock.
func (h *handover) changeOver(isLast bool) {
	l := h.link
	repeats, how := h.align()
	if how == fitsManyWays && !isLast {
		return
	}
	h.isOver = true
	if l.handover.Load() != h || !maps.Equal(h.topics, l.confirmed) {
		return
	}
	// Another server may be ahead of the old one, by messages that neither connection gets.
	hasMoved := h.line.Peer.RunID != "" && l.conn.Peer.RunID != "" && h.line.Peer.RunID != l.conn.Peer.RunID
	if hasMoved || how == fitsNowhere {
		l.sub.signalGap()
	}
	l.handover.Store(nil)
	l.conn = h.line.Conn
	l.pending = nil // only the link's own questions, which need no answer now
	l.successor = l.conn
	l.repeats = repeats
}

// sendable takes the unsent requests that may go now, under the lock. During a handover those are
// only the link's own questions.
func (l *link) sendable() (requests []*request) {
	h := l.handover.Load()
	if h == nil {
		requests = l.unsent
		l.unsent = nil
		return requests
	}
	l.unsent = slices.DeleteFunc(l.unsent, func(r *request) bool {
		_, changesSubscriptions := verbs[r.args[0]]
		isQuestion := r.call == nil && !changesSubscriptions
		if isQuestion {
			requests = append(requests, r)
		} else {
			h.hurry()
		}
		return isQuestion
	})
	return requests
}
