package pubsub

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
)

// repairPauses ignore the client's backoff, which may be none, because repairs go on for
// as long as an outage does.
var repairPauses = attempt.Backoff{Min: 20 * time.Millisecond, Max: 500 * time.Millisecond}

// A call is one of the Subscriber's commands on its way to the servers.
type call struct {
	queue  func(*call) // queues its requests, under the lock
	unsent int
	dials  bool // one of them waits for a connection
	err    error
	done   chan struct{}
}

// sent accounts for one request, or for the queueing of them all. c may be nil.
func (c *call) sent(err error) {
	if c == nil {
		return
	}
	if c.err == nil {
		c.err = err
	}
	c.unsent--
	if c.unsent == 0 {
		close(c.done)
	}
}

func (c *call) start() {
	c.queue(c)
	c.sent(nil)
}

// do runs queue, whatever becomes of ctx, and waits until the requests are
// written. Only a wait for routes or for a connection obeys ctx, so that
// unsubscribing with a context that has just ended succeeds.
func (s *Subscriber) do(ctx context.Context, queue func(*call)) error {
	c := &call{queue: queue, unsent: 1, done: make(chan struct{})}
	s.mu.Lock()
	switch {
	case s.isClosed():
	case s.working || s.needsRoutes():
		s.calls = append(s.calls, c)
		s.startWork()
	default:
		c.start()
		if !c.dials {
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
		return pool.ErrClosed
	}
}

// listen notes that a consumer is waiting, which brings a repair forward.
func (s *Subscriber) listen() (done func()) {
	s.listeners.Add(1)
	if !s.sound.Load() {
		s.hurry()
	}
	return func() { s.listeners.Add(-1) }
}

func (s *Subscriber) hurry() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repairWithin(repairPauses.Min)
}

func (s *Subscriber) work() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.isClosed() && (s.repairDue || len(s.calls) > 0) {
		if s.needsRoutes() {
			s.reroute()
		}
		for _, c := range s.calls {
			if !s.isClosed() {
				c.start()
			}
		}
		s.calls = nil
	}
	s.working = false
	s.calls = nil
}

// askRouter runs without the lock.
func (s *Subscriber) askRouter() (*Routes, error) {
	routes, err := s.router(s.ctx)
	switch {
	case errors.Is(err, pool.ErrClosed):
		s.Close()
	case err != nil && !s.isClosed():
		s.log.Event(s.ctx, slog.LevelWarn, "cannot find a server for Pub/Sub", slog.Any("error", err))
	}
	return routes, fault.Bare(err)
}

// The rest of this file runs under the lock.

func (s *Subscriber) needsRoutes() bool {
	return s.repairDue || s.routes == nil || s.routes.Valid.Err() != nil
}

func (s *Subscriber) startWork() {
	if !s.working {
		s.working = true
		go s.work()
	}
}

func (s *Subscriber) startRepair() {
	s.repairDue = true
	s.startWork()
}

// reroute gets new routes, for which it lets go of the lock, and follows them.
func (s *Subscriber) reroute() {
	s.repairDue = false
	s.stopRetry()
	s.unwatch()
	s.mu.Unlock()
	routes, err := s.askRouter()
	s.mu.Lock()
	if s.isClosed() {
		return
	}
	s.routes = routes
	s.routeErr = err
	if err != nil {
		s.setback(err)
		return
	}
	s.unwatch = context.AfterFunc(routes.Valid, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.startRepair()
	})
	s.sound.Store(true)
	s.repair()
}

// setback schedules a repair, and tells a waiting Receive why, unless err is nil.
func (s *Subscriber) setback(err error) {
	s.sound.Store(false)
	if err != nil {
		select {
		case s.setbacks <- err:
		default:
		}
	}
	if s.isRetrying() {
		return
	}
	if time.Since(s.failedAt) > 2*repairPauses.Max {
		s.failures = 0
	}
	s.repairWithin(repairPauses.After(s.failures))
	s.failures++
	s.failedAt = time.Now()
}

func (s *Subscriber) isRetrying() bool { return !s.retryAt.IsZero() }

func (s *Subscriber) repairWithin(d time.Duration) {
	at := time.Now().Add(d)
	isDueSooner := s.isRetrying() && s.retryAt.Before(at)
	if s.isClosed() || isDueSooner {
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
			s.startRepair()
		}
	})
}

func (s *Subscriber) stopRetry() {
	if s.isRetrying() {
		s.retry.Stop()
		s.retryAt = time.Time{}
	}
}
