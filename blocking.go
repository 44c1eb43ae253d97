package redis

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/pool"
)

// A pop is a blocking command that takes what it returns. Closing its connection
// would lose an element that the server hands over at that moment, so a pop ends
// only with the server's reply. CLIENT UNBLOCK brings that reply forward. Where
// that cannot be used, the pop waits in slices, and ends with the current one.
const (
	// popSlice is the longest that a pop blocks at a time without CLIENT UNBLOCK.
	popSlice = 250 * time.Millisecond
	// shortestSlice is not rounded down to 0 by any server.
	shortestSlice = 2 * time.Millisecond
	// blockSlack is added to a command's timeout, which the server checks rarely.
	blockSlack = time.Second
	// briefWait is how long a command may take, beyond the distance to its server,
	// and still be taken never to have blocked.
	briefWait = 100 * time.Millisecond
)

// A blockedCall is a job with blocking commands, while it runs on a connection.
type blockedCall struct {
	node *node
	conn *pool.Conn
	// ctx ends with the caller's context, or when the connection is shut.
	ctx    context.Context
	caller context.Context
	waited time.Duration // for the connection, and not yet counted

	// The rest describes the current exchange.
	pops       bool
	sliced     bool          // a null reply means only that the slice is over
	left       time.Duration // of a sliced command's own timeout, or 0 if it has none
	sliceEnded bool          // that reply has come
	blocked    atomic.Bool   // no byte of the blocking command's reply has arrived
}

// sendBlocking runs j in stages, each of which ends with a blocking command. Nothing
// is sent behind one, so that unblocking it cannot touch another.
func (n *node) sendBlocking(ctx context.Context, cn *pool.Conn, j job, waited time.Duration) {
	stopping, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	b := &blockedCall{node: n, conn: cn, ctx: stopping, caller: ctx, waited: waited}
	if j.pops() {
		if err := n.unblocker.enter(); err != nil {
			j.fail(err)
			return
		}
		defer n.unblocker.leave()
		defer cn.Guard(func(cause error) { b.windUp(stop, cause) })()
	}
	if j.kind == singleJob {
		b.runStage(j)
		return
	}
	wrote := false
	for rest := j.cmds; len(rest) > 0; {
		size := len(rest)
		if i := slices.IndexFunc(rest, blocks); i >= 0 {
			size = i + 1
		}
		stage := rest[:size]
		rest = rest[size:]
		b.runStage(job{kind: pipelineJob, cmds: stage})
		wrote = wrote || slices.ContainsFunc(stage, hasWritten)
		if last := stage[size-1]; wrote && vouches(last) && last.Err() != nil {
			last.base().marks |= markFinal // on another connection it might ask a server that lacks the writes
		}
		if slices.ContainsFunc(stage, b.isCutOff) {
			// Sent on another connection, the rest could overtake that command.
			job{kind: pipelineJob, cmds: rest}.reject(b.whyCutOff())
			return
		}
	}
}

// isCutOff reports whether a command has lost its reply, and will not be sent again.
func (b *blockedCall) isCutOff(cmd Cmder) bool {
	c := cmd.base()
	staysInDoubt := c.marks&markMaybeRan != 0 && !b.node.opt.ReplayWrites
	return c.fate == lost && (staysInDoubt || c.marks&markFinal != 0)
}

func (b *blockedCall) whyCutOff() error { return cmp.Or(b.cause(), b.conn.Err()) }

// windUp ends the call because its connection is being shut. The timer covers a
// server that is silent on the commands that do not block.
func (b *blockedCall) windUp(stop context.CancelCauseFunc, cause error) {
	stop(cause)
	time.AfterFunc(windUpLimit, func() { b.conn.Close(cause) })
}

func blocks(cmd Cmder) bool { return cmd.base().blocks() }

// blocks reports whether c may wait on the server, as of its last lookup.
func (c *baseCmd) blocks() bool {
	_, blocks := c.facts.Blocks(c.args)
	return blocks
}

// pops reports whether one of the job's commands is a pop.
func (j job) pops() bool {
	for i := range j.len() {
		if blocks(j.at(i)) && isWrite(j.at(i)) {
			return true
		}
	}
	return false
}

// cause returns why the call is to end, or nil.
func (b *blockedCall) cause() error {
	if err := b.caller.Err(); err != nil {
		return err
	}
	return context.Cause(b.ctx)
}

// runStage runs commands of which only the last may block. Once the caller's
// context has ended that one is skipped, and the others still run.
func (b *blockedCall) runStage(stage job) {
	last := stage.at(stage.len() - 1)
	shut := b.ctx.Err() != nil && b.caller.Err() == nil
	switch {
	case shut:
		stage.fail(b.cause())
	case b.conn.Broken():
		stage.fail(b.conn.Err())
	case !blocks(last):
		b.exchange(stage)
	case b.ctx.Err() == nil:
		b.runBlocking(stage, last)
	default:
		if stage.len() > 1 {
			b.exchange(job{kind: pipelineJob, cmds: stage.cmds[:stage.len()-1]})
		}
		b.endUntaken(last.base())
	}
}

func (b *blockedCall) runBlocking(stage job, cmd Cmder) {
	c, began := cmd.base(), time.Now()
	b.pops = isWrite(cmd)
	if b.pops && !b.conn.Peer.CanUnblock {
		b.runInSlices(stage, cmd)
	} else {
		b.runInterruptibly(stage, cmd)
	}
	// Another attempt would start from a later end of the stream, or ask a server
	// that may have restarted without the writes.
	hadBlocked := c.fate == lost || time.Since(began) > briefWait+b.conn.SetUp
	if hadBlocked && c.facts.ReadsFromNow(c.args) || c.fate == lost && c.is(cmdinfo.Vouches) {
		c.marks |= markFinal
	}
}

// runInSlices sends the pop again and again with a short timeout, until it has a
// result, its own timeout is over or the call is to end.
func (b *blockedCall) runInSlices(stage job, cmd Cmder) {
	c := cmd.base()
	given, attempts := c.args, c.attempts
	timeout, _ := c.facts.Blocks(given)
	pos, unit := c.facts.TimeoutAt(given)
	if pos == 0 { // the server refuses it at once
		b.runInterruptibly(stage, cmd)
		return
	}
	c.args = slices.Clone(given)
	defer func() { c.args, b.sliced = given, false }()
	for began := time.Now(); ; {
		b.left = max(timeout-time.Since(began), 0)
		b.sliced = timeout == 0 || b.left > popSlice
		slice := popSlice
		if !b.sliced {
			slice = max(b.left, shortestSlice).Round(time.Millisecond)
		}
		c.args[pos] = float64(slice) / float64(unit)
		c.attempts = attempts // all the slices are one attempt
		b.runInterruptibly(stage, cmd)
		if !b.sliceEnded {
			return
		}
		if b.ctx.Err() != nil || b.conn.Broken() {
			b.endUntaken(c)
			return
		}
		stage = job{cmd: cmd}
	}
}

// runInterruptibly makes one exchange, which is cut short if the call is to end.
func (b *blockedCall) runInterruptibly(stage job, cmd Cmder) {
	b.sliceEnded = false
	b.blocked.Store(false)
	i := b.watch()
	defer i.finish() // also if the user's writer panics
	b.exchange(stage)
	i.finish()

	c := cmd.base()
	unblocked := c.fate == answered && b.ctx.Err() != nil && HasErrorPrefix(c.err, "UNBLOCKED client unblocked via")
	switch {
	case unblocked && b.pops && b.mayStillRun():
		b.confirmUnblocked(cmd)
	case unblocked, c.fate == lost && i.freed && !b.mayStillRun():
		b.endUntaken(c)
	case c.fate == lost && i.gaveUp:
		c.err = b.cause()
	}
}

func (b *blockedCall) exchange(stage job) {
	r := b.node.newRequest(stage)
	if r == nil {
		return
	}
	r.waiter = b
	r.Waited, b.waited = b.waited, 0
	b.node.settle(r, b.node.batcher.On(context.WithoutCancel(b.ctx), b.conn, &r.Call))
}

// await waits for the first byte of c's reply, and reports whether to decode it.
func (b *blockedCall) await(c *baseCmd) bool {
	timeout, blocks := c.facts.Blocks(c.args)
	if !blocks {
		return true
	}
	if b.sliced {
		timeout = b.left
	}
	cn, readTimeout := b.conn, b.node.opt.ReadTimeout
	if timeout > 0 && readTimeout > 0 {
		cn.Expect(timeout + readTimeout + blockSlack)
	} else {
		cn.Expect(0)
	}
	b.blocked.Store(true)
	if _, err := cn.Reader.Peek(); err != nil {
		return false
	}
	b.blocked.Store(false)
	cn.Expect(readTimeout)
	b.sliceEnded = b.sliced && cn.Reader.PeekNull()
	return !b.sliceEnded
}

// endUntaken fails a blocking command that is known to have taken nothing. It is
// tried again if only its node or its connection has ended.
func (b *blockedCall) endUntaken(c *baseCmd) {
	c.marks &^= markMaybeRan
	c.err, c.fate = b.cause(), unsent
	if c.err == nil {
		c.err = b.conn.Err()
	}
	if b.caller.Err() != nil || errors.Is(c.err, ErrClosed) {
		c.marks |= markFinal
	}
}
