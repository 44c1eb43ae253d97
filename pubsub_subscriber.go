package redis

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

const (
	// inboxSize is how far the links read ahead of the consumer. Beyond that,
	// messages wait in the socket and on the server.
	inboxSize = 32

	// The pauses between repairs. They ignore the client's backoff, which may be
	// none, because repairs go on for as long as an outage does.
	minRepairPause = 20 * time.Millisecond
	maxRepairPause = 500 * time.Millisecond
)

// A subEvent is one result of Receive.
type subEvent struct {
	val any
	err error
}

// A subscriber keeps the wanted topics subscribed to, on a link to each node
// that is home to one. Nothing blocks under its lock: a worker, which runs only
// while there is work, asks for routes, and each link does its own I/O,
// so that a node that hangs holds up no other.
type subscriber struct {
	ctx    context.Context // ends at close
	cancel context.CancelFunc
	router topicRouter
	log    *logger

	inbox     chan subEvent
	setbacks  chan error // failed repairs, for whoever is waiting at that moment
	gaps      chan struct{}
	listeners atomic.Int32 // waiting for the inbox
	sound     atomic.Bool  // has routes, and nothing to repair
	health    atomic.Pointer[subHealth]

	mu        sync.Mutex       // guards the fields below, and the state of links, calls and acks
	wanted    map[topic]uint64 // with its place in the order of subscription
	serial    uint64
	confirmed topicTally
	setname   []string // the command that names each new link, if any
	links     map[*pool.ConnPool]*subLink
	relay     *pool.ConnPool // see noteRelay
	connected bool           // at any time so far

	routes   *topicRoutes
	routeErr error       // why routes is nil
	unwatch  func() bool // stops watching routes.valid

	calls     []*subCall
	working   bool
	repairDue bool
	retry     *time.Timer // makes a repair due
	retryAt   time.Time   // zero unless retry is running
	failures  int         // in a row
	failedAt  time.Time
}

func newSubscriber(ctx context.Context, router topicRouter, log *logger) *subscriber {
	s := &subscriber{
		router:   router,
		log:      log,
		inbox:    make(chan subEvent, inboxSize),
		setbacks: make(chan error),
		gaps:     make(chan struct{}, 1),
		wanted:   map[topic]uint64{},
		links:    map[*pool.ConnPool]*subLink{},
		unwatch:  func() bool { return false },
	}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.health.Store(&defaultSubHealth)
	return s
}

func (s *subscriber) closedErr() error {
	if s.ctx.Err() != nil {
		return ErrClosed
	}
	return nil
}

func (s *subscriber) close() {
	s.mu.Lock()
	if s.ctx.Err() != nil {
		s.mu.Unlock()
		return
	}
	s.cancel()
	s.unwatch()
	s.stopRetry()
	close(s.gaps)
	var conns []*pool.Conn
	for _, l := range s.links {
		if l.drop(ErrClosed); l.conn != nil {
			conns = append(conns, l.conn)
		}
	}
	s.mu.Unlock()
	for _, cn := range conns {
		cn.Close(ErrClosed)
	}
}

// A subCall is a method of PubSub on its way to the servers.
type subCall struct {
	queue  func(*subCall) // queues its requests, under the lock
	unsent int
	dials  bool // one of them waits for a connection
	err    error
	done   chan struct{}
}

// sent accounts for one request, or for the queueing of them all.
func (c *subCall) sent(err error) {
	if c == nil {
		return
	}
	if c.err == nil {
		c.err = err
	}
	if c.unsent--; c.unsent == 0 {
		close(c.done)
	}
}

func (c *subCall) start() {
	c.queue(c)
	c.sent(nil)
}

// do runs queue, whatever becomes of ctx, and waits until the requests are
// written. Only a wait for routes or for a connection obeys ctx, so that
// unsubscribing with a context that has just ended succeeds.
func (s *subscriber) do(ctx context.Context, queue func(*subCall)) error {
	c := &subCall{queue: queue, unsent: 1, done: make(chan struct{})}
	s.mu.Lock()
	switch {
	case s.ctx.Err() != nil:
	case s.working || s.needsRoutes():
		s.calls = append(s.calls, c)
		s.startWork()
	default:
		if c.start(); !c.dials {
			ctx = context.WithoutCancel(ctx)
		}
	}
	s.mu.Unlock()
	select {
	case <-c.done:
		return c.err
	case <-ctx.Done():
		return ctx.Err()
	case <-s.ctx.Done():
		return ErrClosed
	}
}

func (s *subscriber) needsRoutes() bool {
	return s.repairDue || s.routes == nil || s.routes.valid.Err() != nil
}

func (s *subscriber) startWork() {
	if !s.working {
		s.working = true
		go s.work()
	}
}

func (s *subscriber) work() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.ctx.Err() == nil && (s.repairDue || len(s.calls) > 0) {
		if s.needsRoutes() {
			s.reroute()
		}
		for _, c := range s.calls {
			if s.ctx.Err() == nil {
				c.start()
			}
		}
		s.calls = nil
	}
	s.working, s.calls = false, nil
}

// reroute gets new routes, for which it lets go of the lock, and follows them.
func (s *subscriber) reroute() {
	s.repairDue = false
	s.stopRetry()
	s.unwatch()
	s.mu.Unlock()
	routes, err := s.router(s.ctx)
	if errors.Is(err, ErrClosed) {
		s.close()
	} else if err != nil && s.ctx.Err() == nil {
		s.log.event(s.ctx, slog.LevelWarn, "cannot find a server for Pub/Sub", slog.Any("error", err))
	}
	s.mu.Lock()
	if s.ctx.Err() != nil {
		return
	}
	if s.routes, s.routeErr = routes, bareError(err); err != nil {
		s.setback(s.routeErr)
		return
	}
	s.unwatch = context.AfterFunc(routes.valid, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.repairDue = true
		s.startWork()
	})
	s.sound.Store(true)
	s.repair()
}

// setback schedules a repair, and tells a waiting Receive why, unless err is nil.
func (s *subscriber) setback(err error) {
	s.sound.Store(false)
	if err != nil {
		select {
		case s.setbacks <- err:
		default:
		}
	}
	if !s.retryAt.IsZero() {
		return
	}
	if time.Since(s.failedAt) > 2*maxRepairPause {
		s.failures = 0
	}
	pauses := retryPolicy{minBackoff: minRepairPause, maxBackoff: maxRepairPause}
	s.repairWithin(pauses.backoff(s.failures))
	s.failures++
	s.failedAt = time.Now()
}

func (s *subscriber) repairWithin(d time.Duration) {
	at := time.Now().Add(d)
	if s.ctx.Err() != nil || !s.retryAt.IsZero() && s.retryAt.Before(at) {
		return
	}
	s.stopRetry()
	s.retryAt = at
	s.retry = time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.stopRetry()
		// Programs abandon a PubSub whose first Receive fails, without closing it.
		if s.connected || s.listeners.Load() > 0 {
			s.repairDue = true
			s.startWork()
		}
	})
}

func (s *subscriber) stopRetry() {
	if !s.retryAt.IsZero() {
		s.retry.Stop()
		s.retryAt = time.Time{}
	}
}

// listen notes that a consumer is waiting, which brings a repair forward.
func (s *subscriber) listen() (done func()) {
	s.listeners.Add(1)
	if !s.sound.Load() {
		s.hurry()
	}
	return func() { s.listeners.Add(-1) }
}

func (s *subscriber) hurry() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repairWithin(minRepairPause)
}

// post waits for room in the inbox. It must not be called under the lock.
func (s *subscriber) post(events ...subEvent) {
	for _, e := range events {
		select {
		case s.inbox <- e:
		case <-s.ctx.Done():
		}
	}
}

func (s *subscriber) signalGap() {
	if s.ctx.Err() != nil {
		return
	}
	select {
	case s.gaps <- struct{}{}:
	default:
	}
}
