package redis

import (
	"context"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

// This file moves a link whose server has become a replica: see primaryWatch.

// A serverRole is the answer to a link's HELLO.
type serverRole string

// asksAside reports whether the role of the link's server has to be asked for on a
// pooled connection. In RESP2 a subscriber may send little more than PING.
func (l *subLink) asksAside(cn *pool.Conn) bool {
	return l.node.primary != nil && !cn.Peer.TellsRole && l.node.primary.canAsk(cn)
}

// askRole is part of the health check, and runs under the lock.
func (l *subLink) askRole() {
	l.roleAskedAt = time.Now()
	switch peer := l.conn.Peer; {
	case l.node.primary == nil:
	case peer.TellsRole:
		l.send(hiddenRequest("hello", "3"))
	case peer.RunID != "":
		l.moveIf(l.primaryIsElsewhere)
	}
}

func (l *subLink) heardRole(role serverRole) {
	if l.node.primary != nil && role != "" && role != "master" {
		l.moveIf(l.node.primary.leadsToPrimary)
	}
}

// primaryIsElsewhere finds out on a pooled connection whether the link is to move.
func (l *subLink) primaryIsElsewhere(ctx context.Context) bool {
	n := l.node
	cn, err := n.pool.Get(ctx)
	if err != nil {
		return false
	}
	pooled := n.primary.identify(ctx, cn)
	broken := cn.Broken()
	n.pool.Put(cn)
	own := destination{primary: true, runID: l.conn.Peer.RunID}
	if broken || pooled == own || n.primary.refused.stands() {
		return false
	}
	now := n.primary.locate(ctx)
	if now == own {
		n.renew() // it is the pool that has stayed behind
	}
	return now.primary && now != own
}

// moveIf replaces the link, in the background, if moved says so.
func (l *subLink) moveIf(moved func(context.Context) bool) {
	if !l.following.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer l.following.Store(false)
		ctx, cancel := context.WithTimeout(l.ctx, probeTimeout)
		defer cancel()
		if !moved(ctx) {
			return
		}
		l.node.renew()
		l.sub.mu.Lock()
		defer l.sub.mu.Unlock()
		if l.ctx.Err() == nil {
			l.retire()
			l.sub.setback(nil)
		}
	}()
}
