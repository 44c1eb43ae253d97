package node

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
)

// A pop is a blocking command that takes what it returns. Closing its connection
// would lose an element that the server hands over at that moment, so a pop ends
// only with the server's reply. CLIENT UNBLOCK brings that reply forward. Where
// that cannot be used, the pop waits in slices, and ends with the current one.
const (
	// popSlice is the longest that a pop blocks at a time without CLIENT UNBLOCK.
	popSlice = 250 * time.Millisecond
	// longSlice is the longest that a command blocks at a time otherwise. Some balancers
	// drop a connection after half a minute without data, whatever TCP keep-alive does.
	longSlice = 25 * time.Second
	// shortestSlice is not rounded down to 0 by any server.
	shortestSlice = 2 * time.Millisecond
	// blockSlack is added to a command's timeout, which the server checks rarely.
	blockSlack = time.Second
	// briefWait is how long a command may take, beyond the distance to its server,
	// and still be taken never to have blocked.
	briefWait = 100 * time.Millisecond
)

func pops(c *command.State) bool { return c.IsWrite() && c.Blocks() }

// A blockedCall is a job with blocking commands, while it runs on a connection.
type blockedCall struct {
	node *Node
	conn *pool.Conn
	// ctx ends with the caller's context, or when the client ends the call.
	ctx      context.Context
	caller   context.Context
	waited   time.Duration // for the connection, and not yet counted
	isPinned bool          // the connection is not the call's to replace
	resumes  bool          // another attempt can go on where this one is interrupted

	// The rest describes the current exchange.
	pops        bool
	sliced      bool // a null reply means only that the slice is over
	sliceEndsAt time.Time
	left        time.Duration // of a sliced command's own timeout, or 0 if it has none
	sliceEnded  bool          // that reply has come
	blocked     atomic.Bool   // no byte of the blocking command's reply has arrived
}

// sendBlocking runs a job that has blocking commands.
func (n *Node) sendBlocking(ctx context.Context, cn *pool.Conn, x *exchange) {
	j := x.job
	stopping, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	b := &blockedCall{node: n, conn: cn, ctx: stopping, caller: ctx, waited: x.Waited, isPinned: x.isPinned}
	defer b.stopWhenDue(&j, stop)()
	if j.Any(pops) {
		if err := n.unblocker.enter(); err != nil {
			j.Fail(err)
			return
		}
		defer n.unblocker.leave()
		unguard := cn.Guard(func(cause error) { b.windUp(stop, cause) })
		defer unguard()
	}
	if j.Kind == command.Single {
		b.runStage(j)
	} else {
		b.runStages(j.Many)
	}
}

// runStages runs a pipeline in stages, each of which ends with a blocking command. Nothing
// is sent behind one, so that unblocking it cannot touch another.
func (b *blockedCall) runStages(items []command.Item) {
	wrote := false
	for len(items) > 0 {
		size := len(items)
		if i := slices.IndexFunc(items, command.Item.Blocks); i >= 0 {
			size = i + 1
		}
		stage := command.Pipelined(items[:size])
		items = items[size:]
		b.runStage(stage)

		wrote = wrote || stage.Any((*command.State).HasWritten)
		if last := stage.Last(); wrote && last.Is(cmdinfo.Vouches) && last.Err != nil {
			last.ForbidRetry() // on another connection it might ask a server that lacks the writes
		}
		if stage.Any(b.isCutOff) {
			// Sent on another connection, the rest could overtake that command.
			rest := command.Pipelined(items)
			rest.Reject(b.whyEnded())
			return
		}
	}
}

// isCutOff reports whether a command has lost its reply, and will not be sent again.
func (b *blockedCall) isCutOff(c *command.State) bool {
	staysInDoubt := c.MayHaveRun() && !c.IsRepeatable(b.node.cfg.ReplayWrites)
	return c.Fate() == command.Lost && (staysInDoubt || c.IsFinal())
}

// windUp ends the call because its connection is being shut. The timer covers a
// server that is silent on the commands that do not block.
func (b *blockedCall) windUp(stop context.CancelCauseFunc, cause error) {
	stop(cause)
	time.AfterFunc(windUpLimit, func() { b.conn.Close(cause) })
}

// cause returns why the call is to end, or nil.
func (b *blockedCall) cause() error {
	if err := b.caller.Err(); err != nil {
		return err
	}
	if b.isDraining() {
		return pool.ErrClosed
	}
	return context.Cause(b.ctx)
}

func (b *blockedCall) isDraining() bool { return errors.Is(context.Cause(b.ctx), errDraining) }

// isInterrupted reports whether the call is to end only so that its connection can be renewed.
func (b *blockedCall) isInterrupted() bool { return errors.Is(b.cause(), fault.ErrInterrupted) }

// whyEnded returns why the call is to end, or else why its connection has.
func (b *blockedCall) whyEnded() error { return cmp.Or(b.cause(), b.conn.Err()) }

// runStage runs commands of which only the last may block. Once the caller's context
// has ended or the client drains, that one is skipped, and the others still run.
func (b *blockedCall) runStage(stage command.Job) {
	last := stage.Last()
	mayFinish := b.caller.Err() != nil || (b.isDraining() && b.node.pool.Closing().Err() == nil)
	isShut := b.ctx.Err() != nil && !mayFinish
	switch {
	case isShut:
		stage.Fail(b.cause())
	case b.conn.Broken():
		stage.Fail(b.conn.Err())
	case !last.Blocks():
		b.exchange(stage)
	case b.ctx.Err() == nil:
		b.runBlocking(stage)
	default:
		if stage.Len() > 1 {
			b.exchange(command.Pipelined(stage.Many[:stage.Len()-1]))
		}
		b.endUntaken(last.State)
	}
}

// runBlocking runs a stage that ends with a blocking command.
func (b *blockedCall) runBlocking(stage command.Job) {
	c := stage.Last()
	began := time.Now()
	b.pops = c.IsWrite()
	mayBeInterrupted := b.resumes && (b.conn.Login != nil || b.conn.Maintenance != nil)
	timeout, _ := c.BlocksFor()
	isLong := timeout == 0 || timeout > longSlice
	switch {
	case (b.pops || mayBeInterrupted) && !b.conn.Peer.CanUnblock:
		b.runInSlices(stage, popSlice)
	case isLong && !isTied(c.State) && !b.conn.Peer.IsReserved():
		b.runInSlices(stage, longSlice)
	default:
		b.runInterruptibly(stage)
	}

	isLost := c.Fate() == command.Lost
	hadBlocked := isLost || c.MetReplica() || time.Since(began) > briefWait+b.conn.SetUp
	// Another attempt would start from a later end of the stream.
	wouldSkip := hadBlocked && c.Facts().ReadsFromNow(c.PeekArgs())
	// Or it would ask a server that may have restarted without the writes.
	wouldMislead := (isLost || c.MetReplica()) && c.Is(cmdinfo.Vouches)
	if wouldSkip || wouldMislead {
		c.ForbidRetry()
	}
	if hadBlocked && hasFailed(c.State) {
		shorten(c.State, time.Since(began))
	}
}

// runInSlices sends the command again and again with slice as its timeout, until it has a
// result, its own timeout is over or the call is to end.
func (b *blockedCall) runInSlices(stage command.Job, slice time.Duration) {
	c := stage.Last()
	given := c.PeekArgs()
	timeout, _ := c.BlocksFor()
	pos, unit := c.Facts().TimeoutAt(given)
	if pos == 0 { // the server refuses it at once
		b.runInterruptibly(stage)
		return
	}
	args := slices.Clone(given)
	c.SetArgs(args)
	defer func() {
		c.SetArgs(given)
		b.sliced = false
	}()
	began := time.Now()
	for {
		args[pos] = float64(b.nextSlice(slice, timeout, began)) / float64(unit)
		b.runInterruptibly(stage)
		if !b.sliceEnded {
			return
		}
		if b.ctx.Err() != nil || b.conn.Broken() {
			b.endUntaken(c.State)
			return
		}
		c.UncountAttempt() // all the slices are one attempt
		stage = command.One(c)
	}
}

// nextSlice returns how long a command with the given timeout is to block next.
func (b *blockedCall) nextSlice(slice, timeout time.Duration, began time.Time) time.Duration {
	b.left = max(timeout-time.Since(began), 0)
	b.sliced = timeout == 0 || b.left > slice
	if b.sliced {
		b.sliceEndsAt = time.Now().Add(slice)
		return slice
	}
	return max(b.left, shortestSlice).Round(time.Millisecond)
}

// runInterruptibly makes one exchange, which is cut short if the call is to end.
func (b *blockedCall) runInterruptibly(stage command.Job) {
	b.sliceEnded = false
	b.blocked.Store(false)
	i := b.watch()
	defer i.finish() // also if the user's writer panics
	b.exchange(stage)
	i.finish()

	c := stage.Last()
	isLost := c.Fate() == command.Lost
	wasUnblocked := c.Fate() == command.Answered && b.ctx.Err() != nil && fault.IsUnblocked(c.Err)
	switch {
	case wasUnblocked && b.pops && b.mayStillRun():
		b.confirmUnblocked(c)
	case wasUnblocked, isLost && i.freed && !b.mayStillRun():
		b.endUntaken(c.State)
	case isLost && i.gaveUp:
		c.Err = b.cause()
	}
}

func (b *blockedCall) exchange(stage command.Job) {
	x := b.node.newExchange(&stage)
	if x == nil {
		return
	}
	x.waiter = b
	x.SetsWait = true
	x.Waited = b.waited
	b.waited = 0
	x.settle(b.node.batcher.On(context.WithoutCancel(b.ctx), b.conn, &x.Call))
	x.release()
}

// await waits for the first byte of c's reply, and reports whether to decode it.
func (b *blockedCall) await(c *command.State) bool {
	timeout, blocks := c.BlocksFor()
	if !blocks {
		return true
	}
	if b.sliced {
		timeout = b.left
	}
	readTimeout := b.node.cfg.Read
	if timeout > 0 && readTimeout > 0 {
		b.conn.Expect(timeout + readTimeout + blockSlack)
	} else {
		b.conn.Expect(0)
	}
	b.blocked.Store(true)
	if _, err := b.conn.Reader.Peek(); err != nil {
		return false
	}
	b.blocked.Store(false)
	b.conn.Expect(readTimeout)
	isEarly := time.Until(b.sliceEndsAt) > blockSlack // so a null is the user's own CLIENT UNBLOCK
	b.sliceEnded = b.sliced && !isEarly && b.conn.Reader.PeekNull()
	return !b.sliceEnded
}

// endUntaken fails a blocking command that is known to have taken nothing. It is
// tried again if only its node or its connection has ended.
func (b *blockedCall) endUntaken(c *command.State) {
	c.RuleOut()
	c.Fail(b.whyEnded())
	if b.caller.Err() != nil || errors.Is(c.Err, pool.ErrClosed) {
		c.ForbidRetry()
	}
}
