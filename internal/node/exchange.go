package node

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/redwing-go/redis/internal/batch"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/window"
)

// maxKeptRequest bounds the buffer that a recycled exchange holds on to.
const maxKeptRequest = 64 << 10

var errBadTx = errors.New("redis: a transaction must run from MULTI to EXEC")

// An exchange is one attempt at a job on one connection: its bytes on the way out, and
// the batch.Receiver of its replies.
type exchange struct {
	batch.Call
	progress
}

// progress is the part of an exchange that starts from zero for each job.
type progress struct {
	node     *Node
	job      command.Job
	flags    cmdinfo.Flags // of any command, MULTI and EXEC of a transaction aside
	blocks   bool
	quorum   command.Quorum
	isPinned bool         // it runs on the connection of a Conn or a Tx
	waiter   *blockedCall // set while a job that blocks is running

	remote  *pool.Remote // of the connection, once a reply has come
	next    int          // the command that the next reply is for
	askRead bool         // the reply to that command's ASKING has been read
}

var exchanges = sync.Pool{New: func() any {
	x := new(exchange)
	x.Receiver = x
	return x
}}

// newExchange encodes j. If it cannot, it rejects j and returns nil.
func (n *Node) newExchange(j *command.Job) *exchange {
	x := exchanges.Get().(*exchange)
	x.node = n
	x.job = *j
	x.Kind = window.Kind{Quick: true, ReadOnly: true}
	if err := x.encode(); err != nil {
		j.Reject(err)
		x.release()
		return nil
	}
	if x.has(cmdinfo.SetsRole) {
		n.stayPut()
	}
	return x
}

// release recycles x.
func (x *exchange) release() {
	if cap(x.Request) <= maxKeptRequest {
		x.Reset()
		x.progress = progress{}
		exchanges.Put(x)
	}
}

// has reports whether one of the commands has any of flags.
func (x *exchange) has(flags cmdinfo.Flags) bool { return x.flags&flags != 0 }

func (x *exchange) encode() (err error) {
	items := x.job.Items()
	if x.job.Kind == command.Transaction && len(items) < 2 {
		return errBadTx
	}
	for i, c := range items {
		if c.IsAsking() {
			x.Request = proto.AppendCommand(x.Request, "asking")
			x.Replies++
		}
		x.Request, err = c.AppendTo(x.Request)
		if err != nil {
			return err
		}
		x.Replies++
		if len(x.Request) > maxKeptRequest {
			x.makeRoom(i+1, len(items)-i-1)
		}
		if !x.job.IsFrame(i) {
			x.noteNeeds(c.State)
		}
	}
	x.Kind.ID = kindOf(items)
	x.MayPause = !x.Kind.ReadOnly || x.has(cmdinfo.Replicates)
	return nil
}

// makeRoom grows a long request for the commands that are left, up to twice its size. append
// adds only a quarter, which would copy a long pipeline five times over.
func (x *exchange) makeRoom(encoded, left int) {
	mean := len(x.Request) / encoded
	if room := cap(x.Request) - len(x.Request); room < mean {
		x.Request = slices.Grow(x.Request, mean*min(encoded, left))
	}
}

// noteNeeds adds what c needs of its connection.
func (x *exchange) noteNeeds(c *command.State) {
	flags := c.Facts().Flags
	if terms := c.Terms(); terms != nil {
		x.quorum = x.quorum.Join(c.Quorum())
		flags |= inheritedFlags(terms.Carries)
	}
	x.flags |= flags
	if flags&cmdinfo.ReadOnly == 0 {
		x.Kind.ReadOnly = false
	}
	if flags&cmdinfo.Quick == 0 {
		x.Kind.Quick = false
	}
	mayBlock := flags&cmdinfo.Blocking != 0 && x.job.Kind != command.Transaction
	if mayBlock && c.Blocks() {
		x.blocks = true
	}
	// A batch may send a read again and drop its first reply, which would leave that one's cursor open.
	opensCursor := flags&cmdinfo.MakesCursor != 0 && c.OpensCursor()
	if c.Streams() || opensCursor {
		x.flags |= cmdinfo.Solo
	}
}

// inheritedFlags returns what holds for the script that runs these commands under a receipt.
func inheritedFlags(carried []command.Item) (flags cmdinfo.Flags) {
	if len(carried) == 0 {
		return 0
	}
	flags = cmdinfo.Quick
	for _, c := range carried {
		flags |= c.Facts().Flags & cmdinfo.Publishes
		if !c.Is(cmdinfo.Quick) {
			flags &^= cmdinfo.Quick
		}
	}
	return flags
}

// Receive implements batch.Receiver.
func (x *exchange) Receive(cn *pool.Conn, r *proto.Reader) {
	items := x.job.Items()
	c := items[x.next]
	x.remote = cn.Remote
	if c.IsAsking() && !x.askRead {
		x.askRead = true
		return
	}
	if x.waiter == nil || x.waiter.await(c.State) {
		r.KeepPushes = c.Is(cmdinfo.Subscribes)
		r.Following = len(items) - x.next - 1
		if x.job.Kind == command.Transaction {
			x.receiveInTx(r, c)
		} else {
			c.Receive(r)
		}
		r.KeepPushes = false
	}
	if r.Finish() != nil {
		return
	}
	x.next++
	x.askRead = false
	if !x.Kind.ReadOnly && c.ChangesData() {
		x.node.writes.note(cn, c.State)
	}
}

// receiveInTx reads the reply to one of a transaction's commands.
func (x *exchange) receiveInTx(r *proto.Reader, c command.Item) {
	multi := x.job.First()
	isExec := x.next == x.job.Len()-1
	switch {
	case x.next == 0:
		c.Receive(r)
	case multi.Err != nil: // so the server runs each command as it comes
		c.Receive(r)
		if isExec {
			c.Err = multi.Err
		} else if !c.WasRefused() {
			x.job.ForbidRetry()
		}
	case isExec:
		c.Err = receiveExec(r, x.job.Many[1:x.next])
	default:
		_, err := proto.String(r) // QUEUED
		c.SetReplyErr(err)
	}
}

// receiveExec gives the queued commands their replies, and returns the error of EXEC.
func receiveExec(r *proto.Reader, queued []command.Item) error {
	n, err := proto.Len(r)
	switch {
	case errors.Is(err, proto.Nil):
		err = fault.TxFailed
	case err == nil && n != len(queued):
		err = fmt.Errorf("redis: EXEC gave %d replies to %d commands", n, len(queued))
	}
	for _, c := range queued {
		switch {
		case err == nil:
			_ = r.One(func(r *proto.Reader) error { // Finish reports a broken stream
				c.Receive(r)
				return nil
			})
		case c.Err == nil:
			c.Err = err
		}
	}
	return err
}

// surelyReplied returns how many commands of an attempt that was cut short have
// their own replies. Redis sends none to a failed login that follows other commands,
// so from there on each may have the next one's.
func (x *exchange) surelyReplied() int {
	if x.job.Kind == command.Transaction {
		return 0
	}
	for i := 1; i < x.next; i++ {
		c := x.job.Items()[i]
		if isLogin := c.Is(cmdinfo.Secret) && c.Is(cmdinfo.Stateful); isLogin {
			return i
		}
	}
	return x.next
}

// settle gives each command its fate after an attempt that ended with err.
func (x *exchange) settle(err error) {
	j := &x.job
	replied := x.next
	if err != nil {
		replied = x.surelyReplied()
	}
	for i, c := range j.Items() {
		c.Tried(cmp.Or(x.remote, x.node.remote), x.Waited)
		switch {
		case i < replied:
			c.Answer()
		case !x.Sent:
		case i == replied && c.Is(cmdinfo.HangsUp) && fault.IsHangUp(err):
			c.Err = nil
			c.Answer()
		default:
			x.lose(c.State, err)
		}
	}
	switch {
	case err == nil:
	case !x.Sent:
		j.Fail(err)
	case x.Garbled:
		j.ForbidRetry() // the same question would get the same answer
	}
}

// lose records that c was sent and has no reply. All of a transaction that writes is in doubt.
func (x *exchange) lose(c *command.State, err error) {
	c.Lose(err)
	inDoubt := !x.Kind.ReadOnly && (x.job.Kind == command.Transaction || c.IsWrite())
	if inDoubt {
		c.Doubt()
	}
}
