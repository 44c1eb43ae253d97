package node

import (
	"context"
	"time"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

const (
	// popPatience is how long a silent server is waited for before a pop is left
	// in doubt.
	popPatience = 2 * time.Second
	// unblockGrace is how long a nearby server is waited for where nothing can be lost.
	unblockGrace = 150 * time.Millisecond
	// windUpLimit is the longest that a pop outlasts its client's Close.
	windUpLimit = 2 * popPatience
)

// An interruption ends one exchange of a blockedCall early.
type interruption struct {
	call   *blockedCall
	forget func() bool
	ended  chan struct{} // closed once the exchange is over
	done   chan struct{} // closed once run has returned

	// Only run writes these.
	freed  bool // the server said that it unblocked the command
	gaveUp bool // the connection was closed on the command
}

// watch returns an interruption that runs if the call is to end before finish.
func (b *blockedCall) watch() *interruption {
	i := &interruption{call: b, ended: make(chan struct{}), done: make(chan struct{})}
	i.forget = context.AfterFunc(b.ctx, i.run)
	return i
}

// finish returns once nothing more will be done to the connection. It may be
// called again.
func (i *interruption) finish() {
	if i.forget == nil {
		return
	}
	close(i.ended)
	if hasRun := !i.forget(); hasRun {
		<-i.done
	}
	i.forget = nil
}

// endsWithin reports whether the exchange is over within d.
func (i *interruption) endsWithin(d time.Duration) bool {
	select {
	case <-i.ended:
		return true
	case <-time.After(d):
		return false
	}
}

func (i *interruption) run() {
	defer close(i.done)
	b := i.call
	// Commands before the blocking one have their own timeouts, as has a reply
	// that has begun.
	for !b.blocked.Load() {
		if i.endsWithin(time.Millisecond) {
			return
		}
	}
	switch {
	case b.conn.Peer.CanUnblock:
		i.unblock()
	case !b.pops && !b.isInterrupted():
		i.giveUp()
	case !i.endsWithin(popSlice + popPatience):
		i.giveUp()
	}
}

// unblock asks until the server has freed the command or answered it. A server
// which says that it is not blocked has yet to run it, or has just replied.
func (i *interruption) unblock() {
	b := i.call
	patience := grace(b.conn)
	if b.pops || b.isInterrupted() {
		patience = popPatience
	}
	var firstMiss time.Time
	for pause := time.Millisecond; b.blocked.Load(); pause = min(2*pause, 16*time.Millisecond) {
		answer := b.node.unblocker.unblock(b.ctx, b.conn.Peer, b.pops, patience)
		if answer.stray {
			defer i.closeAfterReply() // the request may yet arrive, and hit the connection's next user
		}
		if firstMiss.IsZero() {
			firstMiss = time.Now()
		}
		switch {
		case answer.freed:
			i.freed = true
			if !i.endsWithin(grace(b.conn)) {
				i.giveUp()
			}
			return
		case answer.failed, time.Since(firstMiss) > patience:
			i.giveUp()
			return
		case i.endsWithin(pause):
			return
		}
	}
}

func (i *interruption) closeAfterReply() {
	<-i.ended
	i.call.conn.Close(i.call.cause())
}

// giveUp closes the connection, unless the reply has begun. For a pop it first
// closes only the way out: the server then drops the command, and an element that
// it has already sent still arrives.
func (i *interruption) giveUp() {
	b := i.call
	if !b.blocked.Load() {
		return
	}
	i.gaveUp = true
	if b.pops && !i.freed && b.conn.CloseWrite() {
		i.endsWithin(grace(b.conn))
	}
	if !b.blocked.Load() {
		<-i.ended
	}
	b.conn.Close(b.cause())
}

// grace is how long the server at cn is given to act on an unblocking. That takes a new
// connection and a round trip, which are at most twice the time that cn took to make.
func grace(cn *pool.Conn) time.Duration {
	return min(unblockGrace+2*cn.SetUp, popPatience)
}

// mayStillRun reports whether the server may run a command that it has answered
// with UNBLOCKED. Before 7.2 it does, if CLIENT PAUSE was holding the command back.
func (b *blockedCall) mayStillRun() bool {
	peer := b.conn.Peer
	return peer.Major < 7 || (peer.Major == 7 && peer.Minor < 2)
}

// confirmUnblocked sends a PING behind a pop that may still run. A PONG shows that
// it will not. Anything that comes first is the pop's real reply.
func (b *blockedCall) confirmUnblocked(c command.Item) {
	line := b.node.Line(b.conn).Untimed()
	ctx, cancel := context.WithTimeout(context.Background(), popPatience)
	defer cancel()
	defer line.CloseOnDone(ctx)()

	isPopsReply := func(kind proto.Kind) bool { return kind != proto.KindStatus && kind != proto.KindError }
	kind, err := Ask(line, func(r *proto.Reader) (proto.Kind, error) {
		kind, err := r.Peek()
		if err == nil && isPopsReply(kind) {
			c.Receive(r)
		}
		return kind, err
	}, "ping")
	if ponged := err == nil && kind == proto.KindStatus; !ponged {
		line.Close(b.cause()) // a reply is still due
	}
	switch {
	case err != nil:
		c.Lose(b.cause())
		c.Doubt()
	case !isPopsReply(kind):
		b.endUntaken(c.State)
	}
}
