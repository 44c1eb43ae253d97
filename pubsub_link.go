package redis

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A subLink is one Pub/Sub connection, from its dial to its end. It is always a
// new one: whatever silenced the last may have silenced the pool's too.
type subLink struct {
	sub    *subscriber
	node   *node
	ctx    context.Context // ends when the link is dropped
	cancel context.CancelCauseFunc

	// silentSince is when the reader began to wait for a first byte, or nil. It is
	// nil while a slow consumer holds the reader up, which says nothing of the link.
	silentSince atomic.Pointer[time.Time]

	following atomic.Bool // a look for the primary is under way

	// Guarded by sub.mu.
	conn        *pool.Conn     // nil until connected
	held        map[topic]bool // what the server will have once it has run all requests
	confirmed   map[topic]bool // what it has said that it has
	unsent      []*subRequest
	writing     bool
	pending     []*subRequest // sent, and not fully answered
	restored    bool          // a gap has closed, and has not been signalled
	watchdog    *time.Timer
	pingedAt    time.Time
	roleAskedAt time.Time
}

func openLink(s *subscriber, n *node) *subLink {
	l := &subLink{sub: s, node: n, held: map[topic]bool{}, confirmed: map[topic]bool{}}
	l.ctx, l.cancel = context.WithCancelCause(s.ctx)
	go l.run()
	return l
}

func (l *subLink) run() {
	defer context.AfterFunc(l.node.pool.Closing(), l.sub.hurry)() // a repair retires the link
	cn, err := l.connect()
	if err == nil {
		defer cn.Close(ErrClosed)
		defer context.AfterFunc(l.ctx, func() { cn.Close(context.Cause(l.ctx)) })()
		l.begin(cn)
		if err = l.read(cn); isTimeout(err) {
			// Callers of ReceiveTimeout take a timeout to mean that all is well.
			err = fmt.Errorf("redis: %s has stopped answering: %s", l.node.opt.Addr, err.Error())
		}
	}
	l.fail(err)
}

func (l *subLink) connect() (*pool.Conn, error) {
	ctx := l.ctx
	if timeout := l.sub.health.Load().connectTimeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	cn, err := l.node.connect(ctx)
	if err == nil && l.asksAside(cn) {
		stop := closeOnDone(ctx, cn)
		_ = learnProcess(cn, l.node.opt) // a failure reaches the reader too
		stop()
	}
	if err != nil && ctx.Err() != nil {
		// The handshake would say ErrClosed, which consumers take as final.
		err = fmt.Errorf("redis: connecting to %s: %w", l.node.opt.Addr, os.ErrDeadlineExceeded)
	}
	return cn, bareError(err)
}

// begin puts what the link's predecessor had ahead of what was asked meanwhile.
func (l *subLink) begin(cn *pool.Conn) {
	s := l.sub
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.ctx.Err() != nil {
		return
	}
	l.conn, s.connected, l.roleAskedAt = cn, true, time.Now()
	var first []*subRequest
	if s.setname != nil {
		first = append(first, hiddenRequest(s.setname...))
	}
	l.unsent = slices.Concat(first, l.restorations(), l.unsent)
	l.send()
	l.watchdog = time.AfterFunc(s.health.Load().interval, l.checkHealth)
}

// send queues requests, under the lock.
func (l *subLink) send(requests ...*subRequest) {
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

func (l *subLink) write() {
	s := l.sub
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(l.unsent) > 0 {
		requests := l.unsent
		l.unsent, l.pending = nil, append(l.pending, requests...)
		s.mu.Unlock()
		var wire []byte
		for _, r := range requests {
			wire = proto.AppendCommand(wire, r.args...)
		}
		err := l.conn.Write(wire, l.node.opt.WriteTimeout) // a failure reaches the reader too
		s.mu.Lock()
		for _, r := range requests {
			r.call.sent(err)
		}
	}
	l.writing = false
}

// read fills the inbox until the connection fails.
func (l *subLink) read(cn *pool.Conn) error {
	rd := cn.Reader
	rd.KeepPushes = true
	for {
		if rd.Buffered() == 0 {
			if err := l.await(cn); err != nil {
				return err
			}
		}
		if l.node.opt.ReadTimeout >= 0 {
			cn.Expect(l.sub.health.Load().stallLimit())
		}
		val, err := proto.Read(rd, readPubSub)
		if rd.Err() != nil {
			return rd.Err()
		}
		switch val := val.(type) {
		case *Message:
			if !l.isEcho(val) {
				l.sub.post(subEvent{val: val})
			}
		case serverRole:
			l.answer(subEvent{val: new(Pong)})
			l.heardRole(val)
		default:
			if val != nil || err != nil {
				l.answer(subEvent{val, err})
			}
		}
	}
}

// await waits for the first byte of a reply, for as long as the watchdog lets it.
func (l *subLink) await(cn *pool.Conn) error {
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
func (l *subLink) fail(err error) {
	s := l.sub
	s.mu.Lock()
	if l.ctx.Err() != nil {
		s.mu.Unlock()
		return
	}
	// A link with no purpose left may go unnoticed.
	lost := l.conn != nil && (len(l.held) > 0 || l.isAwaited())
	events := l.abandon()
	l.drop(err)
	s.doubt(l.node, l.conn == nil)
	if l.conn == nil {
		s.setback(err)
	} else {
		s.setback(nil)
	}
	s.mu.Unlock()

	if lost {
		s.log.event(s.ctx, slog.LevelWarn, "lost a Pub/Sub connection", slog.String("addr", l.node.opt.Addr), slog.Any("error", err))
		events = append(events, subEvent{err: err})
	}
	s.post(events...)
}

// retire ends a link whose node is gone, under the lock. The consumer gets an
// error only in place of an answer.
func (l *subLink) retire() {
	awaited, events := l.isAwaited(), l.abandon()
	if awaited {
		events = append(events, subEvent{err: errRetired})
	}
	l.drop(errRetired)
	go l.sub.post(events...)
}

func (l *subLink) isAwaited() bool {
	return slices.ContainsFunc(l.pending, func(r *subRequest) bool { return r.call != nil })
}

// drop makes the subscriber forget the link, under the lock.
func (l *subLink) drop(cause error) {
	l.cancel(cause)
	delete(l.sub.links, l.node.pool)
	if l.watchdog != nil {
		l.watchdog.Stop()
	}
	for t := range l.confirmed {
		l.confirm(t, false)
	}
	for _, r := range l.unsent {
		r.call.sent(cause)
	}
	l.unsent, l.pending = nil, nil
}

func (s *subscriber) doubt(n *node, unreachable bool) {
	if s.routes != nil && s.routes.doubt != nil {
		s.routes.doubt(n, unreachable)
	}
}
