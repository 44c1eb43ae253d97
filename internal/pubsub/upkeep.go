package pubsub

import (
	"context"
	"sync"

	"github.com/redwing-go/redis/internal/pool"
)

// tend has cn log in again, or replaced, whenever that is due before ctx ends.
func (l *link) tend(ctx context.Context, cn *pool.Conn) {
	replace := sync.OnceFunc(func() { l.replace(ctx) })
	context.AfterFunc(ctx, l.node.WhenDue(cn, replace))
	switch {
	case cn.Login == nil:
	case cn.Peer.TellsRole:
		go l.stayLoggedIn(ctx, cn.Login)
	default: // in RESP2 a subscriber may not send AUTH
		forget := context.AfterFunc(cn.Login.Current, replace)
		context.AfterFunc(ctx, func() { forget() })
	}
}

// stayLoggedIn sends each new login until ctx ends.
func (l *link) stayLoggedIn(ctx context.Context, login *pool.Login) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-login.Current.Done():
		}
		command, answered := login.Renew()
		var refusal error
		if l.ask(ctx, func(e Event) { refusal = e.Err }, command...) != nil {
			return
		}
		login = answered(refusal)
	}
}

// ask sends a command of the link's own on the connection that ctx lasts for, and waits for the
// answer. The reader gives that to heard, under the lock, before it reads on.
func (l *link) ask(ctx context.Context, heard func(Event), args ...string) error {
	answered := make(chan struct{})
	r := hiddenRequest(args...)
	r.acks[0].heard = func(e Event) {
		heard(e)
		close(answered)
	}
	l.sub.mu.Lock()
	if ctx.Err() == nil {
		l.send(r)
		if r.isLogin() {
			l.send(hiddenRequest("ping")) // see fault.ErrLoginUnanswered
		}
	}
	l.sub.mu.Unlock()
	select {
	case <-answered:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *request) isLogin() bool { return r.args[0] == "auth" }

// skipsLogin reports whether e answers the ping behind the login head.
func skipsLogin(head *request, e Event) bool {
	return head.isLogin() && e.Pong != nil && e.Pong.Payload != "OK"
}
