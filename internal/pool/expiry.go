package pool

import "time"

// forever is longer than any process lives, and short enough to add to the clock.
const forever = 50 * 365 * 24 * time.Hour

// alarm is the pool's one timer, for expiries and for dials that were put off.
type alarm struct {
	timer *time.Timer
	at    time.Duration // 0 if it is not set
}

func (a *alarm) stop() {
	if a.timer != nil {
		a.timer.Stop()
	}
}

// expiry returns when the idle connection c is to be closed, or 0 for never.
func (p *ConnPool) expiry(c *Conn) time.Duration {
	if p.cfg.MaxIdleTime <= 0 {
		return c.expiresAt
	}
	at := c.idleSince + min(p.cfg.MaxIdleTime, forever)
	if c.expiresAt != 0 {
		at = min(at, c.expiresAt)
	}
	return at
}

func (p *ConnPool) expired(c *Conn, t time.Duration) bool {
	at := p.expiry(c)
	return at != 0 && at <= t
}

// wakeBy has the alarm ring no later than at, unless that is 0.
func (p *ConnPool) wakeBy(at time.Duration) {
	a := &p.alarm
	ringsInTime := a.at != 0 && a.at <= at
	if at == 0 || ringsInTime {
		return
	}
	a.at = at
	if a.timer == nil {
		a.timer = time.AfterFunc(at-now(), p.ring)
	} else {
		a.timer.Reset(at - now())
	}
}

// ring closes the idle connections that have expired or are surplus, starts the dials that are due,
// and sets the alarm again.
func (p *ConnPool) ring() {
	p.mu.Lock()
	p.alarm.at = 0
	t := now()
	old := p.evict(func(c *Conn) bool { return p.expired(c, t) })
	old = append(old, p.trim(t)...)
	for _, c := range p.idle {
		p.wakeBy(p.expiry(c))
	}
	p.mu.Unlock()
	closeAll(old, errDropped)
}
