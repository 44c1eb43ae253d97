package node

import (
	"context"
	"fmt"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/receipt"
)

// Send implements attempt.Server.
func (n *Node) Send(ctx context.Context, j command.Job) {
	if err := n.breaker.admit(ctx); err != nil {
		n.failUnsent(&j, err)
		return
	}
	if n.tracker != nil {
		n.sendThroughCache(ctx, j)
	} else {
		n.sendToServer(ctx, &j)
	}
}

// failUnsent fails j as an attempt on n, which may be to blame.
func (n *Node) failUnsent(j *command.Job, err error) {
	for _, c := range j.Items() {
		c.Tried(n.remote, 0)
	}
	j.Fail(err)
}

// sendToServer sends j on the kind of connection that its commands need.
func (n *Node) sendToServer(ctx context.Context, j *command.Job) {
	if j.HasReceipts() {
		n.sendWrapped(ctx, j)
		return
	}
	x := n.newExchange(j)
	if x == nil {
		return
	}
	defer x.release()
	if x.has(cmdinfo.Publishes) {
		n.primary.checkPool(ctx)
	}
	// A read that meets a dead connection is retried, which costs less than looking
	// first every time.
	isRetry := j.First().Attempts() > 0
	x.Probe = !x.Kind.ReadOnly || !n.cfg.RetriesReads || isRetry

	switch {
	case x.has(cmdinfo.Stateful) && j.Kind == command.Single:
		x.settle(n.handOver(ctx, x))
	case x.blocks || x.has(cmdinfo.Stateful|cmdinfo.Vouches|cmdinfo.Scans):
		n.sendLeased(ctx, x)
	case x.has(cmdinfo.StopsScript) && j.Kind != command.Transaction:
		x.settle(n.stopScript(ctx, x))
	case x.quorum.Replicas > 0 && n.mayShareWait(x):
		n.sendInParty(ctx, x)
	case x.quorum.Replicas > 0:
		n.sendApartFromParties(ctx, x)
	default:
		x.Alone = x.has(cmdinfo.Solo | cmdinfo.Unknown)
		x.settle(n.batcher.Do(ctx, &x.Call))
	}
}

// sendWrapped sends j with scripts in place of the commands that have receipts.
func (n *Node) sendWrapped(ctx context.Context, j *command.Job) {
	envelope := receipt.Wrap(j, n.receiptTarget())
	n.sendToServer(ctx, &envelope.Job)
	envelope.Open()
}

func (n *Node) receiptTarget() receipt.Target {
	return receipt.Target{RESP3: n.cfg.Protocol == 3 && !n.connector.lacksHello.Load(), Database: n.cfg.DB, Spent: n.spent}
}

// handOver runs a single command that changes its connection, and leaves that to the
// command's heir. Without one, the change would stick to some connection of the pool.
func (n *Node) handOver(ctx context.Context, x *exchange) error {
	heir := x.job.Heir()
	if heir == nil {
		facts := x.job.First().Facts()
		return fault.Final(fmt.Errorf("redis: %s concerns one connection, and this client has a pool of them: use %s", facts.Name, facts.Instead))
	}
	heir.Inherit(nil, nil) // an earlier attempt's connection would count against MaxActiveConns
	cn, err := n.pool.GetExtra(ctx)
	if err != nil {
		return err
	}
	heir.Inherit(cn, n.pool)
	x.Kind.ReadOnly = true // all that it changes ends with the connection
	return n.batcher.On(ctx, cn, &x.Call)
}

// stopScript runs a job that ends a script. A busy server refuses most of a handshake, so if no
// connection can be had for that reason, it makes one that has only logged in.
func (n *Node) stopScript(ctx context.Context, x *exchange) error {
	err := n.batcher.Do(ctx, &x.Call)
	needsNoSetUp := !x.job.Any(func(c *command.State) bool { return !c.Is(cmdinfo.StopsScript) })
	if x.Sent || !fault.IsBusy(err) || !needsNoSetUp {
		return err
	}
	cn, err := n.connector.connect(ctx, true)
	if err != nil {
		return err
	}
	defer cn.Close(pool.ErrClosed)
	return n.batcher.On(ctx, cn, &x.Call)
}

// sendLeased runs and settles x on a connection that it has to itself.
func (n *Node) sendLeased(ctx context.Context, x *exchange) {
	get := n.pool.Get
	if x.blocks || x.quorum.Replicas > 0 {
		get = n.pool.GetExtra
	}
	started := time.Now()
	cn, err := get(ctx)
	x.Waited = time.Since(started)
	if err != nil {
		x.settle(err)
		return
	}
	if x.has(cmdinfo.Stateful) {
		defer n.pool.Discard(cn)
	} else {
		defer n.pool.Put(cn)
	}
	n.sendOn(ctx, cn, x)
}

// sendOn runs and settles x on a connection that the caller holds.
func (n *Node) sendOn(ctx context.Context, cn *pool.Conn, x *exchange) {
	if err := n.prepare(ctx, cn, x); err != nil {
		x.settle(err)
		return
	}
	j := &x.job
	if x.blocks {
		n.sendBlocking(ctx, cn, x)
	} else {
		x.settle(n.batcher.On(ctx, cn, &x.Call))
	}
	if x.has(cmdinfo.Scans) {
		n.checkOrigins(j, cn)
	}
	if x.quorum.Replicas > 0 && awaitsReplicas(j) {
		vouch(j, n.awaitReplicas(ctx, n.Line(cn), n.demandOf(x, (*command.State).AwaitsReplicas)))
	}
	wasSent := j.First().Fate() != command.Unsent
	if x.has(cmdinfo.Stateful) && j.Kind != command.Single && wasSent {
		j.ForbidRetry() // a part of it would run without the state that the rest set
	}
}

// prepare asks the server what the client needs to know, or tells it what it needs
// to hear, before x is sent on cn.
func (n *Node) prepare(ctx context.Context, cn *pool.Conn, x *exchange) error {
	line := n.Line(cn)
	if x.has(cmdinfo.Scans) {
		if err := n.LearnOrigin(ctx, line); err != nil {
			return err
		}
	}
	mayBeCutShort := x.blocks && (attempt.CallerMayCancel(ctx) || x.job.Any(pops) || cn.Login != nil)
	staysPut := cn.Maintenance == nil // or else the request to unblock may go to another endpoint
	if mayBeCutShort && staysPut {
		if err := n.unblocker.prepare(ctx, line); err != nil {
			return err
		}
	}
	if x.blocks && x.job.Kind == command.Single {
		if err := n.pinTails(ctx, line, x.job.First().State); err != nil {
			return err
		}
	}
	if x.has(cmdinfo.Vouches) {
		return n.coverWrites(ctx, line)
	}
	return nil
}
