package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/topology"
)

// A write with a quorum is followed by a WAIT on its own connection. Another connection might
// lead to a server that has restarted, or to its successor.

var errQuorumInMulti = errors.New("redis: WithReplicas cannot cover a write after a bare MULTI: use TxPipeline")

// A demand is what one WAIT has to show.
type demand struct {
	command.Quorum
	// sample is the key of a write that may have changed nothing, as an SADD of a member that is
	// there. What it found may not be replicated yet, and WAIT covers only what its connection
	// has changed. So a marker named after this key is written first.
	sample string
}

func demandOf(x *exchange) demand {
	d := demand{Quorum: x.quorum}
	for _, c := range x.job.Items() {
		if c.Quorum().Replicas > 0 && !alwaysChanges(c.State) {
			d.sample = cmp.Or(d.sample, c.FirstKey())
		}
	}
	return d
}

func alwaysChanges(c *command.State) bool {
	keepsReceipt := c.Terms().Carries != nil
	isPlainSet := c.Overwrites() && c.Is(cmdinfo.Quick) && c.Facts().Fanout == cmdinfo.NoFanout
	return keepsReceipt || isPlainSet || c.Is(cmdinfo.Changes)
}

// appendTo appends the commands that meet d, with the marker in slot.
func (d demand) appendTo(wire []byte, slot int) []byte {
	if d.sample != "" {
		for _, args := range markerCommands(markerKey(d.sample, slot)) {
			wire = proto.AppendCommand(wire, args...)
		}
	}
	const longest = 100 * 365 * 24 * time.Hour
	ms := (min(d.Timeout, longest) + time.Millisecond - 1).Milliseconds()
	return proto.AppendCommand(wire, "wait", strconv.Itoa(d.Replicas), strconv.FormatInt(ms, 10))
}

// awaitReplicas returns why the writes on line have not met d, or nil.
func (n *Node) awaitReplicas(ctx context.Context, line Line, d demand) error {
	if err := cmp.Or(ctx.Err(), line.Err()); err != nil {
		return err
	}
	defer line.CloseOnDone(ctx)()
	return n.askReplicas(line, d, topology.Slot(d.sample))
}

func (n *Node) askReplicas(line Line, d demand, slot int) error {
	err := line.Write(d.appendTo(nil, slot), line.Timeouts.Write)
	if err != nil {
		line.Close(err)
		return connectionLost{err}
	}
	return n.hearReplicas(line, d, slot)
}

// hearReplicas reads the replies to what appendTo has made.
func (n *Node) hearReplicas(line Line, d demand, slot int) error {
	var markerErr error
	if d.sample != "" {
		line.Expect(line.Timeouts.Read)
		_, markerErr = line.Reader.Reply()
		_, _ = line.Reader.Reply() // without the DEL, the marker expires
	}
	line.Expect(replyLimit(d.Timeout, line.Timeouts.Read))
	count, err := proto.Read(line.Reader, proto.Int)
	if broken := cmp.Or(line.Reader.Err(), line.Err()); err != nil && broken != nil {
		line.Close(broken)
		return connectionLost{broken}
	}
	isMigrating := fault.IsRedirect(markerErr) && n.cfg.OwnSlot != nil && slot == topology.Slot(d.sample)
	switch {
	case fault.IsNotMaster(err):
		return connectionLost{errors.New("redis: the server has become a replica")}
	case err != nil:
		return err
	case count < int64(d.Replicas):
		return shortOf(d.Quorum)
	case isMigrating:
		if other := n.cfg.OwnSlot(); other != slot {
			return n.askReplicas(line, d, other)
		}
	}
	return nil
}

// replyLimit returns how long the reply to a WAIT may take, or 0 for ever.
func replyLimit(wait, read time.Duration) time.Duration {
	if wait == 0 || read <= 0 {
		return 0
	}
	return max(wait+read+blockSlack, 0)
}

func shortOf(q command.Quorum) error {
	return fmt.Errorf("redis: WAIT fell short of %d within %v", q.Replicas, q.Timeout)
}

// connectionLost says that the server which has the writes may not be the master any more.
type connectionLost struct{ error }

func (e connectionLost) Unwrap() error { return e.error }

func awaitsReplicas(j *command.Job) bool { return j.Any((*command.State).AwaitsReplicas) }

// vouch gives the writes of j the outcome of their wait. If their master may have failed, those
// that can be tried again count as lost, so that the next master is asked.
func vouch(j *command.Job, shortfall error) {
	if shortfall == nil {
		return
	}
	var lost connectionLost
	isOwnDoing := errors.Is(shortfall, pool.ErrClosed) || errors.Is(shortfall, context.Canceled) || fault.IsCallersDeadline(shortfall)
	mayHaveFailed := errors.As(shortfall, &lost) && !isOwnDoing
	mustNotRepeat := func(c command.Item) bool { return !c.IsRepeatable(false) || (c.Blocks() && c.IsWrite()) }
	isTransaction := j.Kind == command.Transaction
	repeatsWhole := isTransaction && mayHaveFailed && !slices.ContainsFunc(j.Queued(), mustNotRepeat)
	for _, c := range j.Items() {
		repeatsAlone := !isTransaction && mayHaveFailed && c.AwaitsReplicas() && !mustNotRepeat(c)
		switch {
		case repeatsWhole, repeatsAlone:
			c.Lose(lost.error)
			c.Doubt()
		case c.AwaitsReplicas():
			c.Err = fault.NotReplicated(shortfall)
			c.ForbidRetry()
		}
	}
}
