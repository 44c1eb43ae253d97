package node

import (
	"context"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A Line is a connection that owes no reply, in use for the client's own commands. Those
// go past hooks, batches and retries.
type Line struct {
	*pool.Conn
	Addr     string
	Timeouts Timeouts
}

// Line returns one of the node's connections as a Line.
func (n *Node) Line(cn *pool.Conn) Line {
	return Line{Conn: cn, Addr: n.cfg.Addr, Timeouts: n.cfg.Timeouts}
}

// borrow returns a pooled connection for the client's own questions. It is closed if ctx ends
// before giveBack is called.
func (n *Node) borrow(ctx context.Context) (line Line, giveBack func(), err error) {
	cn, err := n.pool.Get(ctx)
	if err != nil {
		return Line{}, nil, err
	}
	line = n.Line(cn)
	stop := line.CloseOnDone(ctx)
	return line, func() {
		stop()
		n.pool.Put(cn)
	}, nil
}

// Untimed returns the line without its timeouts, for where CloseOnDone is the limit.
func (l Line) Untimed() Line {
	l.Timeouts = Timeouts{}
	return l
}

// RoundTrip sends commands together, and has receive read the reply to each in turn from
// l.Reader. It stops at the first error that receive returns. If replies are still due
// then, the line is of no more use.
func (l Line) RoundTrip(commands [][]string, receive func(i int) error) error {
	var wire []byte
	for _, args := range commands {
		wire = proto.AppendCommand(wire, args...)
	}
	if err := l.Send(wire, l.Timeouts.Write); err != nil {
		return err
	}
	defer l.Sent()
	for i := range commands {
		l.Expect(l.Timeouts.Read)
		if err := receive(i); err != nil {
			return err
		}
	}
	return nil
}

// Ask is RoundTrip for one command. Unless the line is broken afterwards, an error is the
// server's answer.
func Ask[T any](l Line, decode proto.Decoder[T], args ...string) (val T, err error) {
	err = l.RoundTrip([][]string{args}, func(int) (err error) {
		val, err = proto.Read(l.Reader, decode)
		return err
	})
	return val, err
}

// EndedBy reports whether err, which a command on the line gave, is the end of the line
// and not just the answer to that command.
func (l Line) EndedBy(err error) bool { return l.Broken() || fault.IsTurnedAway(err) }

// CloseOnDone closes the line if ctx ends before the returned function is called.
func (l Line) CloseOnDone(ctx context.Context) (stop func()) {
	cn := l.Conn
	forget := context.AfterFunc(ctx, func() { cn.Close(ctx.Err()) })
	return func() {
		if !forget() {
			cn.Close(ctx.Err()) // so that it is not used again before the callback runs
		}
	}
}
