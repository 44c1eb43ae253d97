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
	stop := closeOnDone(ctx, cn)
	_ = learnProcess(cn, n.opt) // if it fails, so does isPrimary
	stop()
	primary, answered := n.primary.isPrimary(ctx, cn)
	runID := cn.Peer.RunID
	n.pool.Put(cn)
	switch {
	case !answered:
		return false
	case runID == l.conn.Peer.RunID:
		return !primary && n.primary.leadsToPrimary(ctx)
	case !primary:
		return false
	}
	// Once for each, since a balancer may lead to several primaries.
	l.sub.mu.Lock()
	defer l.sub.mu.Unlock()
	isNew := l.sub.followed != runID
	l.sub.followed = runID
	return isNew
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
