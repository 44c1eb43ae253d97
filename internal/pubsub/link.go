package pubsub

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A link is one Pub/Sub connection and those that it is handed over to, from the first dial to
// a failure. It never takes a pooled one: whatever silenced the last may have silenced those too.
type link struct {
	sub    *Subscriber
	node   *node.Node
	ctx    context.Context // ends when the link is dropped
	cancel context.CancelCauseFunc

	// silentSince is when the reader began to wait for a first byte, or nil. It is
	// nil while a slow consumer holds the reader up, which says nothing of the link.
	silentSince atomic.Pointer[time.Time]

	following atomic.Bool              // a look for the primary is under way
	handover  atomic.Pointer[handover] // while one holds requests back; written under sub.mu

	// Only the reader uses these.
	successor *pool.Conn // to go on with
	repeats   []digest   // the messages that the connection has next, and its predecessor has delivered

	// Guarded by sub.mu.
	conn        *pool.Conn     // nil until connected
	held        map[Topic]bool // what the server will have once it has run all requests
	confirmed   map[Topic]bool // what it has said that it has
	unsent      []*request
	writing     bool
	pending     []*request // sent, and not fully answered
	restored    bool       // a gap has closed, and has not been signalled
	watchdog    *time.Timer
	pingedAt    time.Time
	roleAskedAt time.Time
}

func openLink(s *Subscriber, n *node.Node) *link {
	l := &link{sub: s, node: n, held: map[Topic]bool{}, confirmed: map[Topic]bool{}}
	l.ctx, l.cancel = context.WithCancelCause(s.ctx)
	go l.run()
	return l
}

func (l *link) isDropped() bool { return l.ctx.Err() != nil }

func (l *link) run() {
	defer context.AfterFunc(l.node.Pool().Closing(), l.sub.hurry)() // a repair retires the link
	cn, err := l.connect(l.ctx)
	if err != nil {
		l.fail(err)
		return
	}
	l.begin(cn)
	for err == nil {
		cn, err = l.serve(cn)
	}
	if fault.IsTimeout(err) {
		// Not wrapped: callers of ReceiveTimeout take a timeout to mean that all is well.
		err = fault.Unavailable(fmt.Errorf("redis: %s has stopped answering: %s", l.node.Addr(), err.Error()))
	}
	l.fail(err)
}

// serve reads cn until it fails or has a successor, and closes it.
func (l *link) serve(cn *pool.Conn) (successor *pool.Conn, err error) {
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	defer cn.Close(pool.ErrClosed)
	defer context.AfterFunc(l.ctx, func() { cn.Close(context.Cause(l.ctx)) })()
	l.tend(ctx, cn)
	l.successor = nil
	err = l.read(cn)
	return l.successor, err
}

func (l *link) connect(ctx context.Context) (*pool.Conn, error) {
	if timeout := l.sub.health.Load().ConnectTimeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	cn, err := l.node.Connect(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		// The handshake would say ErrClosed, which consumers take as final.
		return nil, fmt.Errorf("redis: connecting to %s: %w", l.node.Addr(), os.ErrDeadlineExceeded)
	case err != nil:
		return nil, fault.Bare(err)
	}
	if l.asksAside(cn) || l.node.MayReplace(cn) {
		line := l.node.Line(cn)
		defer line.CloseOnDone(ctx)()
		_ = l.node.LearnOrigin(ctx, line) // a failure reaches the reader too
	}
	return cn, nil
}

// begin puts what the link's predecessor had ahead of what was asked meanwhile.
func (l *link) begin(cn *pool.Conn) {
	s := l.sub
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.isDropped() {
		return
	}
	l.conn = cn
	l.roleAskedAt = time.Now()
	s.connected = true
	var first []*request
	if s.setname != nil {
		first = append(first, hiddenRequest(s.setname...))
	}
	l.unsent = slices.Concat(first, l.restorations(), l.unsent)
	l.send()
	l.watchdog = time.AfterFunc(s.health.Load().Interval, l.onWatchdog)
}

// send queues requests, under the lock.
func (l *link) send(requests ...*request) {
	for _, r := range requests {
		if r.call != nil {
			r.call.unsent++
			r.call.dials = r.call.dials || l.conn == nil
		}
	}
	l.unsent = append(l.unsent, requests...)
	if l.conn != nil && !l.writing && len(l.unsent) > 0 {
		l.writing = true
		go l.write()
	}
}

// write sends requests until none is left.
func (l *link) write() {
	s := l.sub
	s.mu.Lock()
	defer s.mu.Unlock()
	for requests := l.sendable(); len(requests) > 0; requests = l.sendable() {
		cn := l.conn
		l.pending = append(l.pending, requests...)
		s.mu.Unlock()
		var wire []byte
		for _, r := range requests {
			wire = proto.AppendCommand(wire, r.args...)
		}
		err := cn.Write(wire, l.node.Timeouts().Write) // a failure reaches the reader too
		s.mu.Lock()
		for _, r := range requests {
			r.call.sent(err)
		}
	}
	l.writing = false
}

// read fills the inbox until the connection fails or has a successor.
func (l *link) read(cn *pool.Conn) error {
	r := cn.Reader
	r.KeepPushes = true
	takesDeadlines := l.node.Timeouts().Read >= 0
	for l.successor == nil {
		if r.Buffered() == 0 {
			if err := l.await(cn); err != nil {
				return err
			}
		}
		if takesDeadlines {
			cn.Expect(l.sub.health.Load().stallLimit())
		}
		reply, err := proto.Read(r, ReadReply)
		if r.Err() != nil {
			return r.Err()
		}
		reply.Err = err
		switch {
		case reply.isZero():
		case reply.Message == nil:
			l.answer(reply.Event)
			l.heardRole(reply.Role)
		default:
			l.deliver(reply.Message)
		}
	}
	return nil
}

// deliver posts m, unless the consumer gets it some other way.
func (l *link) deliver(m *Message) {
	if h := l.handover.Load(); h != nil {
		h.heardOnOld(m)
	}
	if !l.isRepeat(m) && !l.isEcho(m) {
		l.sub.post(Event{Message: m})
	}
}

// await waits for the first byte of a reply, for as long as the watchdog lets it.
func (l *link) await(cn *pool.Conn) error {
	now := time.Now()
	l.silentSince.Store(&now)
	defer l.silentSince.Store(nil)
	cn.Reader.Shrink()
	cn.Expect(0)
	cn.Reader.Begin()
	_, err := cn.Reader.Peek()
	return err
}

// fail ends a link that broke or never connected, unless it was dropped before.
func (l *link) fail(err error) {
	s := l.sub
	s.mu.Lock()
	if l.isDropped() {
		s.mu.Unlock()
		return
	}
	wasConnected := l.conn != nil
	wasInUse := len(l.held) > 0 || l.isAwaited() // if not, its end may go unnoticed
	events := l.abandon()
	l.drop(err)
	s.doubt(l.node, !wasConnected)
	if wasConnected {
		s.setback(nil)
	} else {
		s.setback(err)
	}
	s.mu.Unlock()

	if wasConnected && wasInUse {
		s.log.Event(s.ctx, slog.LevelWarn, "lost a Pub/Sub connection", slog.String("addr", l.node.Addr()), slog.Any("error", err))
		events = append(events, Event{Err: err})
	}
	s.post(events...)
}

// retire ends a link whose node is gone, under the lock. The consumer gets an
// error only in place of an answer.
func (l *link) retire() {
	wasAwaited := l.isAwaited()
	events := l.abandon()
	if wasAwaited {
		events = append(events, Event{Err: node.ErrRetired})
	}
	l.drop(node.ErrRetired)
	go l.sub.post(events...)
}

func (l *link) isAwaited() bool {
	return slices.ContainsFunc(l.pending, func(r *request) bool { return r.call != nil })
}

// drop makes the subscriber forget the link, under the lock.
func (l *link) drop(cause error) {
	l.cancel(cause)
	delete(l.sub.links, l.node.Pool())
	if l.watchdog != nil {
		l.watchdog.Stop()
	}
	for t := range l.confirmed {
		l.confirm(t, false)
	}
	for _, r := range l.unsent {
		r.call.sent(cause)
	}
	l.unsent = nil
	l.pending = nil
}
