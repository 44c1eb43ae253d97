package redis

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/redwing-go/redis/internal/batch"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// maxKeptRequest bounds the buffer that a recycled request holds on to.
const maxKeptRequest = 64 << 10

var (
	errNoArgs = errors.New("redis: the command has no name")
	errBadTx  = errors.New("redis: a transaction must run from MULTI to EXEC")
)

// streamer is a command whose readReply runs the user's code, so that it must
// run in its caller's goroutine.
type streamer interface{ streams() }

// A request is one attempt at a job on one connection: its bytes on the way
// out, and the Receiver of its replies.
type request struct {
	batch.Call
	job job

	flags   cmdinfo.Flags // of any command, MULTI and EXEC of a transaction aside
	blocks  bool
	waiter  *blockedCall // set while a request that blocks is running
	writes  *writeLog    // told of each write that is answered
	next    int          // the command that the next reply is for
	askRead bool         // the reply to that command's ASKING has been read
}

var requests = sync.Pool{New: func() any {
	r := new(request)
	r.Receiver = r
	return r
}}

// newRequest encodes j. If it cannot, it rejects j and returns nil.
func (n *node) newRequest(j job) *request {
	r := requests.Get().(*request)
	r.job, r.writes, r.ReadOnly = j, n.writes, true
	if err := r.encode(); err != nil {
		j.reject(err)
		r.release()
		return nil
	}
	return r
}

func (r *request) release() {
	if cap(r.Request) <= maxKeptRequest && r.Reset() {
		r.job, r.flags, r.blocks, r.waiter, r.writes, r.next, r.askRead = job{}, 0, false, nil, nil, 0, false
		requests.Put(r)
	}
}

func (r *request) encode() error {
	n := r.job.len()
	if r.job.kind == txJob && n < 2 {
		return errBadTx
	}
	for i := range n {
		cmd := r.job.at(i)
		c := cmd.base()
		if c.marks&markAsking != 0 {
			r.Request = proto.AppendCommand(r.Request, "asking")
			r.Replies++
		}
		var err error
		if r.Request, err = c.appendTo(r.Request); err != nil {
			return err
		}
		r.Replies++
		if size := len(r.Request); size > maxKeptRequest && cap(r.Request)-size < size/(i+1) {
			// append adds only a quarter, which would copy a long pipeline five times over.
			r.Request = slices.Grow(r.Request, size/(i+1)*min(i+1, n-i-1))
		}
		if r.job.kind == txJob && (i == 0 || i == n-1) {
			continue
		}
		r.flags |= c.facts.Flags
		r.ReadOnly = r.ReadOnly && c.is(cmdinfo.ReadOnly)
		if c.isKeyed() {
			continue
		}
		if c.blocks() && r.job.kind != txJob {
			r.blocks = true
		}
		if _, ok := cmd.(streamer); ok {
			r.flags |= cmdinfo.Solo
		}
	}
	return nil
}

// appendTo appends the command as it goes over the wire.
func (c *baseCmd) appendTo(dst []byte) ([]byte, error) {
	if c.isKeyed() {
		return proto.AppendCommand(dst, c.facts.Name, c.key), nil
	}
	if len(c.args) == 0 {
		return dst, errNoArgs
	}
	dst = proto.AppendArrayLen(dst, len(c.args))
	for _, arg := range c.args {
		longer, err := codec.AppendArg(dst, arg)
		if err != nil {
			return dst, err
		}
		dst = longer
	}
	return dst, nil
}

// Receive implements batch.Receiver.
func (r *request) Receive(cn *pool.Conn) {
	cmd := r.job.at(r.next)
	c := cmd.base()
	if c.marks&markAsking != 0 && !r.askRead {
		r.askRead = true
		return
	}
	rd := cn.Reader
	if r.waiter == nil || r.waiter.await(c) {
		rd.KeepPushes, rd.Following = c.is(cmdinfo.Subscribes), r.job.len()-r.next-1
		if r.job.kind == txJob {
			r.receiveTx(rd)
		} else {
			decode(rd, cmd)
		}
		rd.KeepPushes = false
	}
	if rd.Finish() != nil {
		return
	}
	r.next, r.askRead = r.next+1, false
	if !r.ReadOnly && c.changesData() {
		r.writes.note(cn, c)
	}
}

func decode(rd *proto.Reader, cmd Cmder) {
	c := cmd.base()
	if c.err = cmd.readReply(rd); c.err != nil && c.is(cmdinfo.Secret) {
		c.err = withoutEcho(c.err)
	}
}

func (r *request) receiveTx(rd *proto.Reader) {
	cmds := r.job.cmds
	switch cmd := cmds[r.next]; {
	case r.next == 0:
		decode(rd, cmd)
	case cmds[0].Err() != nil:
		// MULTI was refused, so the server runs each command as it comes.
		decode(rd, cmd)
		if r.next == len(cmds)-1 {
			cmd.SetErr(cmds[0].Err())
		} else if c := cmd.base(); !c.wasRefused() {
			r.job.mark(markFinal)
		}
	case r.next < len(cmds)-1:
		_, err := proto.String(rd)
		if cmd.SetErr(err); cmd.base().is(cmdinfo.Secret) {
			cmd.SetErr(withoutEcho(err))
		}
	default:
		receiveExec(rd, cmds[1:r.next], cmd.base())
	}
}

func receiveExec(rd *proto.Reader, queued []Cmder, exec *baseCmd) {
	n, err := proto.Len(rd)
	switch {
	case errors.Is(err, Nil):
		err = TxFailedErr
	case err == nil && n != len(queued):
		err = fmt.Errorf("redis: EXEC gave %d replies to %d commands", n, len(queued))
	}
	exec.err = err
	for _, cmd := range queued {
		if err == nil {
			_ = rd.One(func(rd *proto.Reader) error { decode(rd, cmd); return nil }) // Finish reports a broken stream
		} else if cmd.Err() == nil {
			cmd.SetErr(err)
		}
	}
}

// surelyReplied returns how many commands of an attempt that was cut short have
// their own replies. Redis sends none to a failed login that follows other commands,
// so from there on each may have the next one's.
func (r *request) surelyReplied() int {
	if r.job.kind == txJob {
		return 0
	}
	for i := 1; i < r.next; i++ {
		if c := r.job.at(i).base(); c.is(cmdinfo.Secret) && c.is(cmdinfo.Stateful) {
			return i
		}
	}
	return r.next
}

// settle gives each command its fate after an attempt on the server at addr
// that ended with err.
func (r *request) settle(addr *string, err error) {
	j, replied := r.job, r.next
	if err != nil {
		replied = r.surelyReplied()
	}
	for i := range j.len() {
		c := j.at(i).base()
		c.tried(addr, r.Waited)
		switch {
		case i < replied:
			c.fate = answered
		case i == replied && r.Sent && c.is(cmdinfo.HangsUp) && isHangUp(err):
			c.err, c.fate = nil, answered
		case r.Sent:
			c.err, c.fate = err, lost
			if !r.ReadOnly && (j.kind == txJob || !c.is(cmdinfo.ReadOnly)) {
				c.marks |= markMaybeRan
			}
		}
	}
	switch {
	case err == nil:
	case !r.Sent:
		failUnsent(j, err)
	case r.Garbled:
		j.mark(markFinal) // the same question would get the same answer
	}
}
