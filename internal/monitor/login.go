package monitor

import (
	"cmp"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A listener reads a feed's lines, between which come the answers to stayLoggedIn.
type listener struct {
	conn       *pool.Conn
	refusals   chan error // of a login
	isAccepted bool       // the last answer was a login's OK, so the next is to its PING
}

// nextLine passes over the answers. A feed has no errors of its own, so each is one of them.
func (l *listener) nextLine() (string, error) {
	for {
		line, err := proto.Read(l.conn.Reader, proto.String)
		isAnswer := line == "OK" || line == "PONG" || fault.IsReply(err)
		if !isAnswer || l.conn.Login == nil {
			return line, err
		}
		isRefused := line != "OK" && !l.isAccepted
		if isRefused && len(l.refusals) == 0 {
			l.refusals <- cmp.Or(err, fault.ErrLoginUnanswered)
		}
		l.isAccepted = line == "OK"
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
