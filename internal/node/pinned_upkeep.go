package node

import (
	"context"

	"github.com/redwing-go/redis/internal/pool"
)

// A pinned connection is out of its pool's care, so this file does what the pool would.

// mayCheck reports whether a command of the client's own would do no harm now.
func (p *Pinned) mayCheck(cn *pool.Conn) bool { return !p.isLent() && !cn.Peer.IsReserved() }

// isSound reports whether the connection can take a command. One that has been silent for long
// has to prove that. p is busy.
func (p *Pinned) isSound(ctx context.Context) bool {
	cn := p.conn
	if !cn.Alive() {
		return false
	}
	if !p.mayCheck(cn) {
		return true
	}
	isMoving := cn.Maintenance != nil && cn.Maintenance.Endpoint.Err() != nil
	if isMoving && !p.hasState() && !p.writes.unwaited {
		return false
	}
	if !cn.NeedsCheck() {
		return true
	}
	line := p.node.Line(cn)
	if p.node.cfg.Interruptible {
		defer line.CloseOnDone(ctx)()
	}
	return line.check() == nil
}

// rest prepares the connection for the time until the next call. p.mu is held.
func (p *Pinned) rest(cn *pool.Conn) {
	p.stopWatchingLogin()
	if cn.Broken() {
		return
	}
	cn.Rest()
	if cn.Login != nil && p.mayCheck(cn) {
		p.forgetLogin = context.AfterFunc(cn.Login.Current, p.logInAgain)
	}
}

// stopWatchingLogin is called with p.mu held.
func (p *Pinned) stopWatchingLogin() {
	if p.forgetLogin != nil {
		p.forgetLogin()
		p.forgetLogin = nil
	}
}

// logInAgain renews the login between two calls, since the old one may expire before the next.
func (p *Pinned) logInAgain() {
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	isOpen := p.setBusy(true)
	defer p.setBusy(false)
	if !isOpen || p.conn == nil || !p.mayCheck(p.conn) {
		return
	}
	if !p.conn.Alive() {
		p.conn.Close(errStateLost)
	} else if p.conn.Login.IsOutdated() {
		_ = p.node.Line(p.conn).check() // the next call finds a broken connection
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.rest(p.conn)
}
