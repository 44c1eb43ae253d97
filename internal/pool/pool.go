// Package pool lends out connections to one server. It knows their limits, ages and
// deadlines, and whether they are alive. It knows no command, and not how to log in.
//
// A caller first takes one of Size turns, waiting in line for it if need be,
// and then a connection: an idle one, or whichever comes first of a returned one
// and a new one. Dials run in the background and outlive their callers.
package pool

import (
	"container/list"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
)

// The reasons why a connection cannot be had.
var (
	ErrClosed    = errors.New("redis: client is closed")
	ErrTimeout   = errors.New("redis: connection pool timeout")
	ErrExhausted = errors.New("redis: connection pool exhausted")
)

// recentUse is how long TryGet trusts a connection without looking at it.
const recentUse = 10 * time.Millisecond

// Config is what a ConnPool is made from. Dial, Size and MaxDials are required;
// any other limit is off at 0.
type Config struct {
	// Dial returns a connection that is ready for use. Its context has the
	// values of a caller's, and ends when the pool is closed.
	Dial func(context.Context) (*Conn, error)
	// Check, unless it is nil, gets proof that a connection is alive, and renews its Login if
	// that has ended. It must not take long, and closes a connection that stays silent with
	// os.ErrDeadlineExceeded.
	Check func(*Conn) error

	Size      int // turns
	MinIdle   int
	MaxIdle   int // at 0 it is Size, which may be exceeded for a while
	MaxActive int // connections, with or without a turn
	MaxDials  int // dials at one time
	FIFO      bool

	Timeout        time.Duration // of the wait for a turn
	MaxIdleTime    time.Duration
	MaxLifetime    time.Duration
	LifetimeJitter time.Duration
}

// Stats are a pool's counters and gauges.
type Stats struct {
	Hits, Misses, Timeouts, Waits, Stale uint32
	Total, Idle, Pending                 uint32
	Waited                               time.Duration
}

// lease is what the pool knows of a Conn.
type lease struct {
	extra      bool // held without a turn
	fresh      bool // goes straight from its dial to a waiter
	doubted    bool // another has died since it became idle
	generation uint64
	idleSince  time.Duration
	expiresAt  time.Duration // 0 is never
}

// A waiter is a caller that is in line for a turn or for a connection.
type waiter struct {
	ctx   context.Context
	extra bool
	since time.Duration
	ready chan struct{} // closed once conn or err is set
	conn  *Conn
	err   error

	line  *list.List // the line it stands in, or nil
	place *list.Element
}

// ConnPool is a pool of connections to one server.
type ConnPool struct {
	cfg          Config
	keepsSurplus bool // MaxIdle was not given
	closing      context.Context
	cancel       context.CancelCauseFunc

	mu         sync.Mutex // guards the fields below, and each Conn's lease
	closed     error
	suspended  error
	conns      map[*Conn]struct{}
	idle       []*Conn       // longest idle first
	trimAt     time.Duration // when those beyond MaxIdle are closed; 0 while there are none
	checking   int           // connections that are neither idle nor lent
	turns      int           // taken
	generation uint64
	stats      Stats
	forTurn    list.List // waiters without a turn
	forConn    list.List // waiters with one
	forExtra   list.List // waiters that need none
	dials      dialState
	alarm      alarm
}

// New returns a pool, without dialing.
func New(cfg Config) *ConnPool {
	p := &ConnPool{cfg: cfg, conns: map[*Conn]struct{}{}}
	p.closing, p.cancel = context.WithCancelCause(context.Background())
	if p.cfg.MaxIdle <= 0 {
		p.cfg.MaxIdle = cfg.Size
		p.keepsSurplus = true
	}
	p.cfg.MinIdle = min(cfg.MinIdle, p.cfg.MaxIdle)
	return p
}

// Warm starts the dials that MinIdle asks for.
func (p *ConnPool) Warm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dispatch()
}

// Timeout returns how long Get waits for a turn.
func (p *ConnPool) Timeout() time.Duration { return p.cfg.Timeout }

// Size returns the number of turns.
func (p *ConnPool) Size() int { return p.cfg.Size }

// IsCapped reports whether MaxActive refuses connections before the turns have run out.
func (p *ConnPool) IsCapped() bool { return p.cfg.MaxActive > 0 && p.cfg.MaxActive < p.cfg.Size }

// BeginWait makes Stats count a caller that waits in a line of its own, in front of the pool.
func (p *ConnPool) BeginWait() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Pending++
}

// EndWait records how long such a caller has waited, and with what error.
func (p *ConnPool) EndWait(waited time.Duration, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Pending--
	switch {
	case err == nil:
		p.stats.Waits++
		p.stats.Waited += waited
	case errors.Is(err, ErrTimeout):
		p.stats.Timeouts++
	}
}

// TryGet returns an idle connection, or nil if Get would have to wait, check or dial.
// Unless probe is set, it trusts a connection that was in use a moment ago.
func (p *ConnPool) TryGet(probe bool) *Conn { return p.tryGet(false, probe, p.takeFit) }

// TryGetUnchecked is TryGet that also returns a connection which is due for a check, and ignores
// Suspend. It is for a short question that can be asked again elsewhere.
func (p *ConnPool) TryGetUnchecked() *Conn { return p.tryGet(false, true, p.takeNext) }

// tryGet is TryGet for the connection that take chooses, and with extra it takes no turn.
func (p *ConnPool) tryGet(extra, probe bool, take func(time.Duration) *Conn) *Conn {
	for {
		t := now()
		p.mu.Lock()
		var c *Conn
		if hasTurn := extra || p.turns < p.cfg.Size; hasTurn {
			c = take(t)
		}
		if c == nil {
			p.mu.Unlock()
			return nil
		}
		c.extra = extra
		if !extra {
			p.turns++
		}
		p.stats.Hits++
		if p.cfg.MinIdle > 0 {
			p.dispatch()
		}
		p.mu.Unlock()

		if !p.expired(c, t) {
			trusted := !probe && t-c.idleSince < recentUse
			if trusted || c.Alive() {
				return c
			}
		}
		p.dropStale(c, true)
	}
}

// Get returns a live connection, which counts against Size until Put.
func (p *ConnPool) Get(ctx context.Context) (*Conn, error) {
	return p.get(ctx, false, p.cfg.Timeout)
}

// GetWithin is Get with its own limit on the wait for a turn.
func (p *ConnPool) GetWithin(ctx context.Context, timeout time.Duration) (*Conn, error) {
	return p.get(ctx, false, timeout)
}

// GetExtra returns a live connection that only MaxActive limits, for a holder
// that may keep it for long.
func (p *ConnPool) GetExtra(ctx context.Context) (*Conn, error) { return p.get(ctx, true, 0) }

func (p *ConnPool) get(ctx context.Context, extra bool, timeout time.Duration) (*Conn, error) {
	began := now()
	for {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if c := p.tryGet(extra, true, p.takeFit); c != nil {
			return c, nil
		}
		w := &waiter{ctx: ctx, extra: extra, since: now(), ready: make(chan struct{})}
		queued, err := p.enqueue(w)
		if err != nil {
			return nil, err
		}
		spent := w.since - began
		c, err := p.wait(w, queued, timeout-spent)
		if err != nil {
			return nil, err
		}
		if c.fresh || c.Alive() {
			return c, nil
		}
		p.dropStale(c, false)
	}
}

// enqueue puts w in line, and reports whether it has to wait for a turn.
func (p *ConnPool) enqueue(w *waiter) (queued bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	active := len(p.conns) - len(p.idle) - p.checking + p.wanted()
	switch {
	case p.closed != nil:
		return false, p.closed
	case p.suspended != nil:
		return false, p.suspended
	case !w.extra && p.turns >= p.cfg.Size:
		w.join(&p.forTurn)
		return true, nil
	case p.cfg.MaxActive > 0 && active >= p.cfg.MaxActive:
		return false, ErrExhausted
	case w.extra:
		w.join(&p.forExtra)
	default:
		p.turns++
		w.join(&p.forConn)
	}
	p.dispatch()
	return false, nil
}

// wait returns the connection that w is given. The timeout applies only while w is
// queued for a turn.
func (p *ConnPool) wait(w *waiter, queued bool, timeout time.Duration) (*Conn, error) {
	var expired <-chan time.Time
	if queued && p.cfg.Timeout > 0 {
		timer := time.NewTimer(timeout)
		defer timer.Stop()
		expired = timer.C
	}
	for {
		select {
		case <-w.ready:
			return w.conn, w.err
		case <-expired:
			p.mu.Lock()
			if w.line == &p.forTurn {
				p.stats.Timeouts++
				p.fail(w, ErrTimeout)
			}
			p.mu.Unlock()
		case <-w.ctx.Done():
			p.mu.Lock()
			if w.line != nil {
				p.fail(w, w.ctx.Err())
				p.dispatch()
			}
			p.mu.Unlock()
			if w.conn != nil {
				p.Put(w.conn)
			}
			return nil, w.ctx.Err()
		}
	}
}

func (w *waiter) join(line *list.List) {
	w.line = line
	w.place = line.PushBack(w)
}

func (w *waiter) leave() {
	w.line.Remove(w.place)
	w.line = nil
}

func first(line *list.List) *waiter { return line.Front().Value.(*waiter) }

// wanted returns the number of waiters that only lack a connection.
func (p *ConnPool) wanted() int { return p.forConn.Len() + p.forExtra.Len() }

// neediest returns which of those is served next. Callers that go on to block
// come last, so that a crowd of them cannot hold up the others.
func (p *ConnPool) neediest() *waiter {
	if p.forConn.Len() > 0 {
		return first(&p.forConn)
	}
	return first(&p.forExtra)
}

// fail ends w's wait with err, and frees its turn if it has one.
func (p *ConnPool) fail(w *waiter, err error) {
	if w.line == &p.forConn {
		p.turns--
	}
	w.leave()
	w.err = err
	close(w.ready)
}

// dispatch gives free turns and idle connections to those who wait, and checks
// or dials for the rest. Every change of state ends with it.
func (p *ConnPool) dispatch() {
	for p.turns < p.cfg.Size && p.forTurn.Len() > 0 {
		w := first(&p.forTurn)
		w.leave()
		w.join(&p.forConn)
		p.turns++
		p.stats.Waits++
		p.stats.Waited += now() - w.since
	}
	for len(p.idle) > 0 && p.wanted() > 0 {
		c := p.takeFit(now())
		if c == nil {
			break
		}
		w := p.neediest()
		w.leave()
		w.conn = c
		w.conn.extra = w.extra
		if w.conn.fresh {
			p.stats.Misses++
		} else {
			p.stats.Hits++
		}
		close(w.ready)
	}
	p.startChecks()
	p.startDials()
}

// Put ends a lease. A connection that is broken, expired or not needed is
// closed; Close it first to make sure that it is.
func (p *ConnPool) Put(c *Conn) {
	keep := !c.Broken()
	if keep && c.Reader.Buffered() > 0 {
		keep = c.Alive() // the unread bytes may only be pushes
	}
	if keep {
		c.Rest()
	}
	hasDied := !keep && c.hasDied()
	p.mu.Lock()
	if hasDied {
		p.doubtIdle()
	}
	if !c.extra {
		p.turns--
	}
	c.fresh = false
	c.idleSince = now()
	surplus := p.adopt(c, keep, c.idleSince)
	p.mu.Unlock()
	closeAll(surplus, errDropped)
}

// Discard closes c and ends its lease.
func (p *ConnPool) Discard(c *Conn) {
	c.Close(errDropped)
	p.Put(c)
}

// dropStale discards a connection that proved expired or dead when it was to be lent.
// If it was counted as a hit, that is taken back.
func (p *ConnPool) dropStale(c *Conn, hit bool) {
	p.mu.Lock()
	p.stats.Stale++
	if hit {
		p.stats.Hits--
	}
	p.mu.Unlock()
	p.Discard(c)
}

// Suspend makes all who want a connection, now or before Resume, fail with cause.
func (p *ConnPool) Suspend(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.suspended = cause
	p.failWaiters(now(), cause, &p.forTurn, &p.forConn, &p.forExtra)
}

// Resume undoes Suspend.
func (p *ConnPool) Resume() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.suspended = nil
	p.dials.outage = nil
}

// Stats returns a snapshot.
func (p *ConnPool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.stats
	s.Total = uint32(len(p.conns))
	s.Idle = uint32(len(p.idle))
	s.Pending += uint32(p.forTurn.Len() + p.wanted())
	return s
}

// Closing returns a context that ends, with the cause given to Close, when the
// pool is closed.
func (p *ConnPool) Closing() context.Context { return p.closing }

// Close shuts every connection, lent or not. All waits, reads and writes, now
// and later, fail with cause. It returns ErrClosed if the pool was closed before.
func (p *ConnPool) Close(cause error) error {
	p.mu.Lock()
	if p.closed != nil {
		p.mu.Unlock()
		return ErrClosed
	}
	p.closed = cause
	p.failWaiters(now(), cause, &p.forTurn, &p.forConn, &p.forExtra)
	conns := slices.Collect(maps.Keys(p.conns))
	clear(p.conns)
	p.idle = nil
	p.alarm.stop()
	p.mu.Unlock()

	for _, c := range conns {
		c.Shut(cause)
	}
	p.cancel(cause)
	return nil
}

// failWaiters fails those in the given lines that came no later than before.
func (p *ConnPool) failWaiters(before time.Duration, err error, lines ...*list.List) {
	for _, line := range lines {
		for line.Len() > 0 && first(line).since <= before {
			p.fail(first(line), err)
		}
	}
}
