package node

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

// This file ends blocking commands for the client's own reasons, and lets another attempt go on
// from where the last one ended.

// errDraining ends only the commands of a job that block. Their callers get pool.ErrClosed.
var errDraining = errors.New("redis: the client is draining")

// isTied reports whether c would mean something else in another attempt, or on another connection.
func isTied(c *command.State) bool {
	return c.Is(cmdinfo.Vouches|cmdinfo.Stateful|cmdinfo.Gathers) || c.Facts().ReadsFromNow(c.PeekArgs())
}

// stopWhenDue calls stop when the client drains, or when the connection has to log in again or
// to be replaced.
func (b *blockedCall) stopWhenDue(j *command.Job, stop context.CancelCauseFunc) (forget func()) {
	var watches []func() bool
	if draining := b.node.cfg.Draining; draining != nil && j.Any((*command.State).WaitsForData) {
		watches = append(watches, context.AfterFunc(draining, func() { stop(errDraining) }))
	}
	b.resumes = !j.Any(isTied) && !b.conn.Peer.IsReserved()
	if login := b.conn.Login; login != nil && b.resumes {
		canUnblock := b.conn.Peer.CanUnblock
		watches = append(watches, context.AfterFunc(login.Current, func() {
			if canUnblock {
				b.node.unblocker.awaitSpare(b.ctx)
			}
			stop(fault.ErrInterrupted)
		}))
	}
	if terms := b.conn.Maintenance; terms != nil && b.resumes && !b.isPinned {
		watches = append(watches, context.AfterFunc(terms.Endpoint, func() { stop(fault.ErrInterrupted) }))
	}
	return func() {
		for _, forget := range watches {
			forget()
		}
	}
}

// awaitSpare returns once a connection for unblocking can be had, or ctx has ended. Without one,
// ending a pop could leave it in doubt.
func (u *unblocker) awaitSpare(ctx context.Context) {
	for ctx.Err() == nil {
		if cn, err := u.spare.Get(ctx); err == nil {
			u.spare.Put(cn)
			return
		}
		attempt.Sleep(ctx, loginPause)
	}
}

// shorten takes the time that c has waited off its timeout, for the next attempt.
func shorten(c *command.State, waited time.Duration) {
	timeout, _ := c.BlocksFor()
	pos, unit := c.Facts().TimeoutAt(c.PeekArgs())
	if timeout == 0 || pos == 0 {
		return
	}
	args := slices.Clone(c.PeekArgs())
	args[pos] = float64(max(timeout-waited, shortestSlice).Round(time.Millisecond)) / float64(unit)
	c.SetArgs(args)
}

// pinTails replaces each "$" of a blocking XREAD by the ID of its stream's last entry, so that
// another attempt skips nothing. It leaves c alone if the server will not say.
func (n *Node) pinTails(ctx context.Context, line Line, c *command.State) error {
	cannotAsk := line.Peer.IsReserved() || n.tailless.Stands()
	if cannotAsk || !c.Is(cmdinfo.Tails) || !c.Facts().ReadsFromNow(c.PeekArgs()) {
		return nil
	}
	args := slices.Clone(c.PeekArgs())
	keys, ids := c.Facts().TailedStreams(args)
	firstID := len(args) - len(ids)
	var questions [][]string
	var answers []*any
	for i := range keys {
		if c.Arg(firstID+i) == "$" {
			questions = append(questions, []string{"xrevrange", c.Arg(firstID - len(keys) + i), "+", "-", "count", "1"})
			answers = append(answers, &ids[i])
		}
	}

	defer line.CloseOnDone(ctx)()
	var refusal error
	err := line.RoundTrip(questions, func(i int) error {
		id, err := proto.Read(line.Reader, readLastID)
		*answers[i] = id
		refusal = errors.Join(refusal, err)
		return line.Err()
	})
	switch {
	case err == nil && refusal == nil:
		c.SetArgs(args)
	case fault.IsPermission(refusal), fault.IsUnknownCommand(refusal):
		n.tailless.Note()
	}
	return err
}

// readLastID reads the reply to an XREVRANGE for one entry.
func readLastID(r *proto.Reader) (string, error) {
	ids, err := proto.Slice(r, func(r *proto.Reader) (id string, err error) {
		err = proto.Tuple(r, 1, proto.Into(&id, proto.String))
		return id, err
	})
	if len(ids) == 0 {
		return "0-0", err
	}
	return ids[0], err
}
