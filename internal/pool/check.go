package pool

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"
)

// A NAT or a balancer may forget a connection without a word, and a write sent down it would
// be left in doubt. So an idle connection is lent only while there is proof of its life. Without
// that, or with a login that is out of date, it first goes through Config.Check in the
// background, as a new one goes through Config.Dial.

// maxSilence is how long a reply counts as proof of life.
const maxSilence = time.Second

// A Login is what a connection has logged in with, where that can go out of date.
type Login struct {
	// Current ends when the connection is to log in again.
	Current context.Context
	// Renew returns the command that does so. answered takes the server's answer, and returns
	// the connection's Login from then on.
	Renew func() (command []string, answered func(error) *Login)
}

// IsOutdated reports whether the connection is to log in again. l may be nil.
func (l *Login) IsOutdated() bool { return l != nil && l.Current.Err() != nil }

// NeedsCheck reports whether the connection has been silent for too long, or is to log in again.
func (c *Conn) NeedsCheck() bool { return c.needsCheck(now()) }

func (c *Conn) needsCheck(t time.Duration) bool {
	return t-c.heardAt >= maxSilence || c.Login.IsOutdated()
}

// isFit reports whether the idle connection c may be lent as it is.
func (p *ConnPool) isFit(c *Conn, t time.Duration) bool {
	return p.cfg.Check == nil || (!c.doubted && !c.needsCheck(t))
}

// startChecks checks idle connections for the waiters. It does not count on the dials that are
// under way, which may hang.
func (p *ConnPool) startChecks() {
	for len(p.idle) > 0 && p.wanted() > p.checking {
		p.startCheck(p.takeIdle(p.nextIdle()))
	}
}

func (p *ConnPool) startCheck(c *Conn) {
	p.checking++
	go p.check(c)
}

// Review has the idle connections whose Login has ended log in again now.
func (p *ConnPool) Review() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(c *Conn) bool {
		isDue := c.Login.IsOutdated()
		if isDue {
			p.startCheck(c)
		}
		return isDue
	})
}

// check gives c back to the pool if it passes. If it stays silent, the other connections that
// lack proof are closed too: each would only make a caller wait as long.
func (p *ConnPool) check(c *Conn) {
	passed := c.Alive() && p.cfg.Check(c) == nil
	if passed {
		c.Rest()
	}
	wasSilent := errors.Is(c.Err(), os.ErrDeadlineExceeded)

	p.mu.Lock()
	var surplus []*Conn
	t := now()
	if wasSilent {
		surplus = p.evict(func(idle *Conn) bool { return !p.isFit(idle, t) })
	}
	if !passed {
		p.stats.Stale++
	}
	p.checking--
	c.doubted = false
	c.fresh = false
	surplus = append(surplus, p.adopt(c, passed, t)...)
	p.mu.Unlock()
	closeAll(surplus, errDropped)
}

// doubtIdle has every idle connection checked before its next use.
func (p *ConnPool) doubtIdle() {
	for _, c := range p.idle {
		c.doubted = true
	}
}

// hasDied reports whether the network or the server may have ended c, and not just its holder.
func (c *Conn) hasDied() bool {
	err := c.Err()
	return err != nil && !errors.Is(err, errDropped) && !errors.Is(err, context.Canceled)
}
