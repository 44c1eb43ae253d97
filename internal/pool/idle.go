package pool

import (
	"errors"
	"slices"
	"time"
)

// surplusLife is how long a pool without MaxIdle keeps more idle connections than it has
// turns. They are those of blocking workers, which come back after each job.
const surplusLife = 30 * time.Second

var errDropped = errors.New("redis: the connection was closed by its pool")

// nextIdle returns the index of the newest idle connection, or with FIFO of the oldest. One that
// was just dialed for a waiter always comes first.
func (p *ConnPool) nextIdle() int {
	newest := len(p.idle) - 1
	if p.cfg.FIFO && !p.idle[newest].fresh {
		return 0
	}
	return newest
}

// takeFit takes the next idle connection that may be lent as it is, or returns nil.
func (p *ConnPool) takeFit(t time.Duration) *Conn {
	if len(p.idle) == 0 || p.suspended != nil {
		return nil
	}
	if i := p.nextIdle(); p.isFit(p.idle[i], t) {
		return p.takeIdle(i)
	}
	for i, c := range slices.Backward(p.idle) {
		if p.isFit(c, t) {
			return p.takeIdle(i)
		}
	}
	return nil
}

// takeNext takes the next idle connection, or returns nil.
func (p *ConnPool) takeNext(time.Duration) *Conn {
	if len(p.idle) == 0 {
		return nil
	}
	return p.takeIdle(p.nextIdle())
}

func (p *ConnPool) takeIdle(i int) *Conn {
	c := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return c
}

// adopt makes c idle, or forgets it, and returns the connections to close.
func (p *ConnPool) adopt(c *Conn, keep bool, t time.Duration) (surplus []*Conn) {
	if keep && !c.fresh && p.expired(c, t) {
		keep = false
		p.stats.Stale++
	}
	isWelcome := p.closed == nil && c.generation == p.generation
	switch {
	case !keep || !isWelcome:
		delete(p.conns, c)
		surplus = append(surplus, c)
	case p.cfg.Check != nil && c.Login.IsOutdated():
		p.startCheck(c)
	default:
		p.idle = append(p.idle, c)
		p.wakeBy(p.expiry(c))
	}
	p.dispatch()
	return append(surplus, p.trim(t)...)
}

// trim forgets the idle connections beyond MaxIdle once their time is up, and returns them.
func (p *ConnPool) trim(t time.Duration) (surplus []*Conn) {
	excess := len(p.idle) - p.cfg.MaxIdle
	if excess <= 0 {
		p.trimAt = 0
		return nil
	}
	if p.keepsSurplus && p.trimAt == 0 {
		p.trimAt = t + surplusLife
	}
	if p.keepsSurplus && t < p.trimAt {
		p.wakeBy(p.trimAt)
		return nil
	}
	p.trimAt = 0
	surplus = slices.Clone(p.idle[:excess])
	p.idle = slices.Delete(p.idle, 0, excess)
	for _, c := range surplus {
		delete(p.conns, c)
	}
	return surplus
}

// Renew replaces every connection: the idle ones now, the others as they return.
func (p *ConnPool) Renew() {
	p.mu.Lock()
	p.generation++
	old := p.evict(func(*Conn) bool { return true })
	p.mu.Unlock()
	closeAll(old, errDropped)
}

// evict forgets the idle connections that are stale, and returns them.
func (p *ConnPool) evict(stale func(*Conn) bool) (evicted []*Conn) {
	p.idle = slices.DeleteFunc(p.idle, func(c *Conn) bool {
		if !stale(c) {
			return false
		}
		delete(p.conns, c)
		p.stats.Stale++
		evicted = append(evicted, c)
		return true
	})
	p.dispatch()
	return evicted
}

func closeAll(conns []*Conn, cause error) {
	for _, c := range conns {
		c.Close(cause)
	}
}
