package monitor

import (
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A listener reads a feed's lines, between which come the answers to stayLoggedIn.
type listener struct {
	conn     *pool.Conn
	refusals chan error // of a login
	answer   error      // to the login before the next PONG
}

func (l *listener) nextLine() (string, error) {
	for {
		line, err := proto.Read(l.conn.Reader, proto.String)
		switch {
		case l.conn.Login == nil:
			return line, err
		case line == "OK", fault.IsAuth(err):
			l.answer = err
		case line == "PONG", fault.IsPermission(err):
			if l.answer != nil && len(l.refusals) == 0 {
				l.refusals <- l.answer
			}
			l.answer = fault.ErrLoginUnanswered
		default:
			return line, err
		}
	}
}

// stayLoggedIn sends each new login until the feed ends. It takes one for accepted until it hears
// otherwise, since the answer comes behind lines that may never be taken.
func (f *Feed) stayLoggedIn(cn *pool.Conn, refusals <-chan error) {
	login := cn.Login
	var command []string
	answered := func(error) *pool.Login { return login }
	for {
		select {
		case <-f.life.Done():
			return
		case err := <-refusals:
			login = answered(err)
		case <-login.Current.Done():
			command, answered = login.Renew()
			wire := proto.AppendCommand(proto.AppendCommand(nil, command...), "ping")
			_ = cn.Write(wire, 0) // a failure reaches the reader too
			login = answered(nil)
		}
	}
}
