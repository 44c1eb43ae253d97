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
	// needsMarker says that a write may have changed nothing, as an SADD of a member that is there.
	// What it found may not be replicated yet, and WAIT covers only what its connection has
	// changed. So a marker is written first, which is named after sample.
	needsMarker bool
	sample      string
}

// demandOf returns the demand of the writes of x that pass test.
func (n *Node) demandOf(x *exchange, test func(*command.State) bool) demand {
	d := demand{Quorum: x.quorum}
	for _, c := range x.job.Items() {
		if test(c.State) && !alwaysChanges(c.State) {
			d.needsMarker = true
			d.sample = cmp.Or(d.sample, c.FirstKey())
		}
	}
	if known := n.writes.state.Load(); d.needsMarker && known != nil {
		d.sample = cmp.Or(d.sample, known.sample)
	}
	return d
}

func hasQuorum(c *command.State) bool { return c.Quorum().Replicas > 0 }

func alwaysChanges(c *command.State) bool {
	keepsReceipt := c.Terms().Carries != nil
	isPlainSet := c.Overwrites() && c.Is(cmdinfo.Quick) && c.Facts().Fanout == cmdinfo.NoFanout
	return keepsReceipt || isPlainSet || c.Is(cmdinfo.Changes)
}

// forcedMarker writes a marker on a server that is over maxmemory, which takes any write of a
// script that has made one.
const forcedMarker = "redis.call('del', KEYS[1]) redis.call('set', KEYS[1], '') return redis.call('del', KEYS[1])"

// usualMarker returns the commands that write d's marker, which may be none.
func (d demand) usualMarker() [][]string {
	if !d.needsMarker {
		return nil
	}
	return markerCommands(markerKey(d.sample, topology.Slot(d.sample)))
}

// otherMarker returns a way to write d's marker that may get past err, or nil.
func (n *Node) otherMarker(d demand, err error) [][]string {
	switch {
	case fault.IsOOM(err):
		return [][]string{{"eval", forcedMarker, "1", markerKey(d.sample, topology.Slot(d.sample))}}
	case fault.IsRedirect(err) && n.cfg.OwnSlot != nil:
		return markerCommands(markerKey(d.sample, n.cfg.OwnSlot()))
	}
	return nil
}

// appendWait appends a marker and a WAIT.
func appendWait(wire []byte, marker [][]string, q command.Quorum) []byte {
	for _, args := range marker {
		wire = proto.AppendCommand(wire, args...)
	}
	const longest = 100 * 365 * 24 * time.Hour
	ms := (min(q.Timeout, longest) + time.Millisecond - 1).Milliseconds()
	return proto.AppendCommand(wire, "wait", strconv.Itoa(q.Replicas), strconv.FormatInt(ms, 10))
}

// A verdict is how a WAIT has ended.
type verdict struct {
	shortfall error
	markerErr error
}

// on returns why the writes have not met d, or nil.
func (v verdict) on(d demand) error {
	if v.shortfall == nil && v.markerErr != nil && d.needsMarker {
		return fmt.Errorf("redis: WAIT cannot cover a write that may have changed nothing without a marker key: %w", v.markerErr)
	}
	return v.shortfall
}

// awaitReplicas returns why the writes on line have not met d, or nil.
func (n *Node) awaitReplicas(ctx context.Context, line Line, d demand) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer line.CloseOnDone(ctx)()
	return n.insist(line, d, askReplicas(line, d.usualMarker(), d.Quorum)).on(d)
}

// insist waits again, if only the marker has failed and there is another way to write it.
func (n *Node) insist(line Line, d demand, v verdict) verdict {
	for tries := 1; tries < markerTries && v.shortfall == nil; tries++ {
		marker := n.otherMarker(d, v.markerErr)
		if marker == nil {
			break
		}
		v = askAgain(line, marker, d.Quorum)
	}
	return v
}

// askAgain follows a WAIT that was enough for the writes which need no marker. So whatever goes
// wrong now concerns only the others.
func askAgain(line Line, marker [][]string, q command.Quorum) verdict {
	v := askReplicas(line, marker, q)
	return verdict{markerErr: cmp.Or(v.shortfall, v.markerErr)}
}

func askReplicas(line Line, marker [][]string, q command.Quorum) verdict {
	if err := line.Write(appendWait(nil, marker, q), line.Timeouts.Write); err != nil {
		line.Close(err)
		return verdict{shortfall: connectionLost{err}}
	}
	return hearReplicas(line, marker, q)
}

// hearReplicas reads the replies to what appendWait has made.
func hearReplicas(line Line, marker [][]string, q command.Quorum) (v verdict) {
	for i := range marker {
		line.Expect(line.Timeouts.Read)
		if _, err := line.Reader.Reply(); i == 0 { // without the DEL that follows, the marker expires
			v.markerErr = err
		}
	}
	line.Expect(replyLimit(q.Timeout, line.Timeouts.Read))
	count, err := proto.Read(line.Reader, proto.Int)
	broken := cmp.Or(line.Reader.Err(), line.Err())
	switch {
	case err != nil && broken != nil:
		line.Close(broken)
		v.shortfall = connectionLost{broken}
	case fault.IsNotMaster(err):
		v.shortfall = connectionLost{errors.New("redis: the server has become a replica")}
	case err != nil:
		v.shortfall = err
	case count < int64(q.Replicas):
		v.shortfall = shortOf(q)
	}
	return v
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
			c.FallShort(fault.NotReplicated(shortfall))
			c.ForbidRetry()
		}
	}
}
