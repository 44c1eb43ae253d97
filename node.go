package redis

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/batch"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/pool"
)

// A backend is the one server behind a Client: a fixed node, or whichever is
// the master now.
type backend interface {
	router
	current(ctx context.Context) (*node, error)
	stats() nodeStats
	// close makes calls, also those in flight, fail with cause.
	close(cause error) error
	// awaitClosed waits, after close, until the blocking pops have had their replies.
	awaitClosed()
}

// A node is the connections to one address. It is a server, and the backend
// that always picks itself.
type node struct {
	opt       *Options
	pool      *pool.ConnPool
	batcher   *batch.Batcher
	unblocker *unblocker
	tracker   *tracker // nil if the cache is off
	writes    *writeLog
	nameless  *refusal      // the server will not say which process it is
	primary   *primaryWatch // nil where the client has its own way to find the master

	connect func(context.Context) (*pool.Conn, error) // for a connection outside the pool
}

// newNode returns a node for opt, which has been through init. Its dials and
// OnConnect go through the given hooks.
func newNode(opt *Options, hooks *hooksMixin) *node {
	n := &node{opt: opt, writes: new(writeLog), nameless: new(refusal)}
	connector := &connector{node: n, hooks: hooks}
	n.connect = connector.connect
	n.pool = pool.New(opt.poolConfig(connector.connect))
	n.batcher = batch.New(n.pool, opt.batchConfig())
	n.unblocker = newUnblocker(n, connector.connect)
	n.tracker = newTracker(opt, connector.connect)
	n.primary = newPrimaryWatch(n)
	return n
}

func (n *node) current(context.Context) (*node, error)    { return n, nil }
func (n *node) pick(context.Context, job) (server, error) { return n, nil }

func (n *node) closing() <-chan struct{} { return n.pool.Closing().Done() }

var errDemoted = errors.New("redis: the server has become a replica")

// heard drops the connections to a server that has become a replica: its name
// may lead to the new master by now.
func (n *node) heard(_ server, j job) {
	if j.succeeded() {
		return
	}
	for c := range j.all {
		if c.err != nil && c.fate == answered && IsReadOnlyError(c.err) {
			n.renew()
			return
		}
	}
}

// renew has the calls that follow use new connections.
func (n *node) renew() {
	n.pool.Renew()
	n.tracker.reset(errDemoted)
}

func (n *node) close(cause error) error {
	err := n.pool.Close(cause)
	n.unblocker.close(cause)
	n.tracker.close(cause)
	return err
}

func (n *node) awaitClosed() { n.unblocker.awaitClosed() }

func (n *node) send(ctx context.Context, j job) {
	if n.tracker != nil {
		n.sendThroughCache(ctx, j)
	} else {
		n.sendToServer(ctx, j)
	}
}

func (n *node) sendToServer(ctx context.Context, j job) {
	r := n.newRequest(j)
	if r == nil {
		return
	}
	if r.flags&cmdinfo.Publishes != 0 {
		n.primary.checkPool(ctx)
	}
	// A read that meets a dead connection is retried, which costs less than
	// looking first every time.
	r.Probe = !r.ReadOnly || n.opt.MaxRetries == 0 && !n.opt.retriedAbove || j.at(0).base().attempts > 0
	var err error
	switch stateful := r.flags&cmdinfo.Stateful != 0; {
	case stateful && j.monitor() != nil:
		err = n.sendMonitor(ctx, r, j.monitor())
	case stateful && j.kind == singleJob:
		facts := j.cmd.base().facts
		err = finalError{fmt.Errorf("redis: %s concerns one connection, and this client has a pool of them: use %s", facts.Name, facts.Instead)}
	case stateful || r.blocks || r.flags&(cmdinfo.Vouches|cmdinfo.Scans) != 0:
		n.sendLeased(ctx, r, stateful)
		return
	case r.flags&(cmdinfo.Solo|cmdinfo.Unknown) != 0:
		err = n.batcher.Solo(ctx, &r.Call)
	default:
		err = n.batcher.Do(ctx, &r.Call)
	}
	n.settle(r, err)
}

// sendLeased runs and settles r on a connection that it has to itself.
func (n *node) sendLeased(ctx context.Context, r *request, stateful bool) {
	get := n.pool.Get
	if r.blocks {
		get = n.pool.GetExtra
	}
	started := time.Now()
	cn, err := get(ctx)
	r.Waited = time.Since(started)
	if err != nil {
		n.settle(r, err)
		return
	}
	if stateful {
		defer n.pool.Discard(cn)
	} else {
		defer n.pool.Put(cn)
	}
	n.sendOn(ctx, cn, r)
}

// sendOn runs and settles r on a connection that the caller holds.
func (n *node) sendOn(ctx context.Context, cn *pool.Conn, r *request) {
	if err := n.prepare(ctx, cn, r); err != nil {
		n.settle(r, err)
		return
	}
	j, flags := r.job, r.flags
	if r.blocks {
		n.sendBlocking(ctx, cn, j, r.Waited)
		r.release()
	} else {
		n.settle(r, n.batcher.On(ctx, cn, &r.Call))
	}
	if flags&cmdinfo.Scans != 0 {
		n.checkOrigins(j, cn)
	}
	if flags&cmdinfo.Stateful != 0 && j.kind != singleJob && j.at(0).base().fate != unsent {
		j.mark(markFinal) // a part of it would run without the state that the rest set
	}
}

// prepare asks the server what the client needs to know, or tells it what it needs
// to hear, before r is sent on cn.
func (n *node) prepare(ctx context.Context, cn *pool.Conn, r *request) error {
	if r.flags&cmdinfo.Scans != 0 {
		if err := n.learnOrigin(ctx, cn); err != nil {
			return err
		}
	}
	if r.blocks && (ctx.Done() != nil || r.job.pops()) {
		if err := n.unblocker.prepare(ctx, cn, n.opt); err != nil {
			return err
		}
	}
	if r.flags&cmdinfo.Vouches != 0 {
		return n.coverWrites(ctx, cn)
	}
	return nil
}

// settle ends the life of r.
func (n *node) settle(r *request, err error) {
	r.settle(&n.opt.Addr, err)
	r.release()
}

// retimed is a backend's nodes with other timeouts.
type retimed struct {
	backend
	opt  *Options
	view atomic.Pointer[node]
}

func (t *retimed) current(ctx context.Context) (*node, error) {
	if hasPassed(t.opt.ReadTimeout) {
		return nil, finalError{os.ErrDeadlineExceeded}
	}
	n, err := t.backend.current(ctx)
	if err != nil {
		return nil, err
	}
	if view := t.view.Load(); view != nil && view.pool == n.pool {
		return view, nil
	}
	view, opt := *n, *n.opt
	opt.ReadTimeout, opt.WriteTimeout = t.opt.ReadTimeout, t.opt.WriteTimeout
	view.opt, view.batcher = &opt, n.batcher.With(opt.batchConfig())
	t.view.Store(&view)
	return &view, nil
}

func (t *retimed) pick(ctx context.Context, _ job) (server, error) { return t.current(ctx) }
