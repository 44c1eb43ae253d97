package pubsub

import (
	"context"
	"fmt"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
)

// Health says when a connection counts as dead. Any limit is off, or has its default, at
// 0 or less.
type Health struct {
	Interval       time.Duration // of silence before a ping
	PingTimeout    time.Duration
	ConnectTimeout time.Duration
}

// DefaultHealth holds until Pump sets another.
var DefaultHealth = Health{Interval: 3 * time.Second}

func (h *Health) pongLimit() time.Duration {
	if h.PingTimeout > 0 {
		return h.PingTimeout
	}
	return max(h.Interval, time.Second)
}

// stallLimit is the silence that is allowed in mid-message, where a ping's
// answer could not get through.
func (h *Health) stallLimit() time.Duration {
	if h.Interval <= 0 {
		return 0
	}
	return h.Interval + h.pongLimit()
}

func (s *Subscriber) setHealth(h Health) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.health.Store(&h)
	for _, l := range s.links {
		if l.watchdog != nil {
			l.watchdog.Reset(0)
		}
	}
}

// onWatchdog closes a link that has failed its health check.
func (l *link) onWatchdog() {
	if cn := l.checkHealth(); cn != nil {
		cn.Close(fault.Unavailable(fmt.Errorf("redis: %s did not answer the Pub/Sub health check", l.node.Addr())))
	}
}

// checkHealth pings a silent link, and returns the connection of one that has stayed silent.
// Otherwise it sets the watchdog for the next check.
func (l *link) checkHealth() (dead *pool.Conn) {
	l.sub.mu.Lock()
	defer l.sub.mu.Unlock()
	h := l.sub.health.Load()
	if h.Interval <= 0 || l.isDropped() {
		return nil
	}
	silentSince := l.silentSince.Load()
	next := h.Interval
	switch {
	case silentSince == nil:
	case l.pingedAt.After(*silentSince):
		left := l.conn.Relax(h.pongLimit()) - time.Since(l.pingedAt)
		if left <= 0 {
			return l.conn
		}
		next = min(next, left)
	case time.Since(*silentSince) >= h.Interval:
		l.pingedAt = time.Now()
		l.send(hiddenRequest("ping"))
		l.askRole()
		next = min(next, h.pongLimit())
	default:
		next -= time.Since(*silentSince)
	}
	if time.Since(l.roleAskedAt) >= 2*h.Interval { // a busy link is never pinged
		l.askRole()
	}
	l.watchdog.Reset(next)
	return nil
}

// The rest moves a link whose server has become a replica: see node.PrimaryWatch.

// asksAside reports whether the role of the link's server has to be asked for on a
// pooled connection. In RESP2 a subscriber may send little more than PING.
func (l *link) asksAside(cn *pool.Conn) bool {
	primary := l.node.Primary()
	return primary != nil && !cn.Peer.TellsRole && primary.CanAsk(cn)
}

// askRole runs under the lock.
func (l *link) askRole() {
	l.roleAskedAt = time.Now()
	primary := l.node.Primary()
	peer := l.conn.Peer
	switch {
	case primary == nil:
	case peer.TellsRole:
		l.send(hiddenRequest("hello", "3"))
	case peer.RunID != "":
		l.moveIf(func(ctx context.Context) bool { return primary.HasLeft(ctx, peer.RunID) })
	}
}

func (l *link) heardRole(role node.Role) {
	if primary := l.node.Primary(); primary != nil && role.IsDemoted() {
		l.moveIf(primary.LeadsToPrimary)
	}
}

// moveIf replaces the link, in the background, if moved says so.
func (l *link) moveIf(moved func(context.Context) bool) {
	if !l.following.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer l.following.Store(false)
		ctx, cancel := context.WithTimeout(l.ctx, node.ProbeTimeout)
		defer cancel()
		if !moved(ctx) {
			return
		}
		l.node.Renew()
		l.sub.mu.Lock()
		defer l.sub.mu.Unlock()
		if !l.isDropped() {
			l.retire()
			l.sub.setback(nil)
		}
	}()
}
