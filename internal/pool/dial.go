package pool

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

const (
	// While dials fail, they start this far apart: soon enough for callers not
	// to notice, and at a rate that does not depend on their number.
	redialInterval = 20 * time.Millisecond
	refillInterval = time.Second // if nobody waits

	// coldDials bounds the dials to a server that has no connection, and so
	// may be down.
	coldDials = 64
)

type dialState struct {
	running   int
	failing   bool  // the last dial to end failed
	outage    error // of the last dial, if every waiter was to get that
	lastStart time.Duration
}

// startDials dials for the waiters and for MinIdle, as far as the limits allow.
func (p *ConnPool) startDials() {
	for p.closed == nil && p.needsDial() {
		ctx := context.Background()
		interval := refillInterval
		if p.wanted() > 0 {
			ctx = context.WithoutCancel(p.newest().ctx)
			interval = redialInterval
		}
		t := now()
		due := p.dials.lastStart + interval
		if p.dials.failing && t < due {
			p.wakeBy(due)
			return
		}
		p.dials.running++
		p.dials.lastStart = t
		go p.dial(ctx, t, p.generation)
	}
}

// newest returns the waiter that a new dial is most likely for.
func (p *ConnPool) newest() *waiter {
	if p.forConn.Len() > 0 {
		return p.forConn.Back().Value.(*waiter)
	}
	return p.forExtra.Back().Value.(*waiter)
}

// needsDial reports whether another connection is both wanted and allowed.
func (p *ConnPool) needsDial() bool {
	running := p.dials.running
	total := len(p.conns) + running
	switch {
	case running >= p.cfg.MaxDials:
		return false
	case running >= coldDials && len(p.conns) == 0:
		return false
	case p.cfg.MaxActive > 0 && total >= p.cfg.MaxActive:
		return false
	}
	// spare is what will be idle once the checks and the dials have ended and the waiters are served.
	spare := len(p.idle) + p.checking + running - p.wanted()
	if spare < 0 {
		return true
	}
	return spare < p.cfg.MinIdle && total < p.cfg.Size
}

// dial makes one connection, and gives it to the pool.
func (p *ConnPool) dial(ctx context.Context, started time.Duration, generation uint64) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(p.closing, cancel)
	c, err := p.cfg.Dial(ctx)
	stop()
	cancel()
	if err == nil {
		c.Rest()
	}

	p.mu.Lock()
	p.dials.running--
	if err != nil {
		p.dialFailed(started, err)
		p.mu.Unlock()
		return
	}
	p.dials.failing = false
	p.dials.outage = nil
	p.conns[c] = struct{}{}
	c.lease = lease{fresh: p.wanted() > 0, generation: generation, idleSince: now()}
	if life := p.Lifetime(); life > 0 {
		c.expiresAt = c.idleSince + life
	}
	surplus := p.adopt(c, true, c.idleSince)
	p.mu.Unlock()
	closeAll(surplus, errDropped)
}

// dialFailed decides who gets the error of a failed dial. A first failure goes to at
// most one waiter. Repeated failures suggest that the server is down, and go to all
// who were waiting when the dial began. Those who came later wait for a later dial.
func (p *ConnPool) dialFailed(started time.Duration, err error) {
	switch {
	case p.checking > 0: // which may yet serve them
	case p.dials.failing && len(p.conns) == 0:
		p.dials.outage = err
		p.failWaiters(started, err, &p.forTurn, &p.forConn, &p.forExtra)
	case p.dials.failing:
		p.failWaiters(started, err, &p.forConn, &p.forExtra)
	case p.wanted() > p.dials.running && p.neediest().since <= started:
		p.fail(p.neediest(), err)
	}
	p.dials.failing = true
	p.dispatch()
}

// IsOutage reports whether err, which Get has just returned, says that no connection can be
// had by anybody: the pool is suspended, or it has none and its dials keep failing.
func (p *ConnPool) IsOutage(err error) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	outage := cmp.Or(p.suspended, p.dials.outage)
	return outage != nil && errors.Is(err, outage)
}

// Lifetime returns how long one new connection may live, or 0 for ever.
func (p *ConnPool) Lifetime() time.Duration {
	life := min(p.cfg.MaxLifetime, forever)
	if life <= 0 {
		return 0
	}
	if jitter := min(p.cfg.LifetimeJitter, life); jitter > 0 {
		life += rand.N(2*jitter) - jitter
	}
	return max(life, 1)
}
