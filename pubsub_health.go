package redis

import (
	"fmt"
	"time"
)

// subHealth says when a link counts as dead. Any limit is off, or has its
// default, at 0 or less.
type subHealth struct {
	interval       time.Duration // of silence before a ping
	pingTimeout    time.Duration
	connectTimeout time.Duration
}

var defaultSubHealth = subHealth{interval: 3 * time.Second}

func (h *subHealth) pongLimit() time.Duration {
	if h.pingTimeout > 0 {
		return h.pingTimeout
	}
	return max(h.interval, time.Second)
}

// stallLimit is the silence that is allowed in mid-message, where a ping's
// answer could not get through.
func (h *subHealth) stallLimit() time.Duration {
	if h.interval <= 0 {
		return 0
	}
	return h.interval + h.pongLimit()
}

func (s *subscriber) setHealth(h subHealth) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.health.Store(&h)
	for _, l := range s.links {
		if l.watchdog != nil {
			l.watchdog.Reset(0)
		}
	}
}

// checkHealth is the watchdog: it pings a silent link, and closes one that stays
// silent.
func (l *subLink) checkHealth() {
	if l.isDead() {
		l.conn.Close(fmt.Errorf("redis: %s did not answer the Pub/Sub health check", l.node.opt.Addr))
	}
}

func (l *subLink) isDead() bool {
	l.sub.mu.Lock()
	defer l.sub.mu.Unlock()
	h, since := l.sub.health.Load(), l.silentSince.Load()
	if h.interval <= 0 || l.ctx.Err() != nil {
		return false
	}
	next := h.interval
	switch {
	case since == nil:
	case l.pingedAt.After(*since):
		left := h.pongLimit() - time.Since(l.pingedAt)
		if left <= 0 {
			return true
		}
		next = min(next, left)
	case time.Since(*since) >= h.interval:
		l.pingedAt = time.Now()
		l.send(hiddenRequest("ping"))
		l.askRole()
		next = min(next, h.pongLimit())
	default:
		next -= time.Since(*since)
	}
	if time.Since(l.roleAskedAt) >= 2*h.interval { // a busy link is never pinged
		l.askRole()
	}
	l.watchdog.Reset(next)
	return false
}
