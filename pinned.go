package redis

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/pool"
)

var errStateLost = errors.New("redis: the connection was lost, and with it its WATCH or other state")

// pinned is the router and the server of a Conn or a Tx: one connection, which
// is replaced only while it holds no state.
type pinned struct {
	backend backend       // nil if the connection is only lent
	turn    chan struct{} // held during a call
	writes  connWrites    // guarded by turn

	mu       sync.Mutex // guards the fields below
	node     *node
	conn     *pool.Conn
	busy     bool
	closed   bool
	watching bool
	changed  bool // it has state other than a WATCH
	monitors []*MonitorCmd
	endWait  context.CancelFunc // of the last wait for a connection
}

func pin(b backend) *pinned { return &pinned{backend: b, turn: make(chan struct{}, 1)} }

// lendConn pins a connection that stays its caller's.
func lendConn(n *node, cn *pool.Conn) *pinned {
	p := pin(nil)
	p.node, p.conn, p.changed = n, cn, true
	return p
}

func (p *pinned) pick(context.Context, job) (server, error) { return p, nil }

func (p *pinned) closing() <-chan struct{} {
	if p.backend == nil {
		return p.node.closing()
	}
	return p.backend.closing()
}

func (p *pinned) heard(_ server, j job) {
	p.mu.Lock()
	n := p.node
	p.mu.Unlock()
	if p.backend != nil && n != nil {
		p.backend.heard(n, j)
	}
}

func (p *pinned) send(ctx context.Context, j job) {
	if m := j.monitor(); m != nil {
		p.sendMonitor(ctx, j, m)
		return
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		j.reject(ctx.Err())
		return
	}
	started := time.Now()
	defer p.setBusy(false)
	n, cn, err := p.acquire(ctx, j)
	if err == nil {
		err = p.writes.checkWaits(j)
	}
	if err != nil {
		failUnsent(j, err)
		return
	}
	r := n.newRequest(j)
	if r == nil {
		return
	}
	r.Waited = time.Since(started)
	defer n.tracker.beginWrite(j).end()
	n.sendOn(ctx, cn, r)
	p.track(j, cn)
	p.writes.track(j)
}

// setBusy marks the start or the end of a call, and reports whether p is open.
// A Close during a call leaves the connection for that call to return.
func (p *pinned) setBusy(busy bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy = busy; p.closed {
		p.release()
	}
	return !p.closed
}

func (p *pinned) acquire(ctx context.Context, j job) (*node, *pool.Conn, error) {
	if !p.setBusy(true) {
		return nil, nil, ErrClosed
	}
	// While p is busy, no one else writes these fields.
	if p.conn != nil && p.conn.Alive() {
		return p.node, p.conn, nil
	}
	if p.watching || p.changed {
		return nil, nil, finalError{p.whyLost(j)}
	}
	p.writes.loseConnection()
	return p.replace(ctx)
}

// replace waits for a new connection, unless p is closed meanwhile.
func (p *pinned) replace(ctx context.Context) (*node, *pool.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.mu.Lock()
	if p.conn != nil {
		p.conn.Close(errStateLost)
		p.release()
	}
	if p.endWait = cancel; p.closed {
		cancel()
	}
	p.mu.Unlock()

	var cn *pool.Conn
	n, err := p.backend.current(ctx)
	if err == nil {
		cn, err = n.pool.Get(ctx)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.node, p.conn = n, cn
	}
	if p.closed {
		err = ErrClosed
	}
	return n, cn, err
}

// whyLost returns the error for j, which needs state that has gone with its connection.
func (p *pinned) whyLost(j job) error {
	cause := context.Cause(p.node.pool.Closing())
	switch {
	case errors.Is(cause, ErrClosed):
		return ErrClosed
	case errors.Is(cause, errFailedOver) && j.kind == txJob && !p.changed:
		return TxFailedErr // the watched keys have moved, and its callers try that again
	}
	return errStateLost
}

// track notes what j did to the connection's state, and forbids the retries
// that would run without it.
func (p *pinned) track(j job, cn *pool.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if (p.watching || p.changed) && cn.Broken() || p.watching && j.kind == txJob {
		j.mark(markFinal)
	}
	for i := range j.len() {
		switch c := j.at(i).base(); {
		case c.fate == unsent, j.kind == txJob && i == 0:
		case j.kind == txJob && i == j.len()-1:
			p.watching = p.watching && (c.fate != answered || j.at(0).Err() != nil)
		case c.is(cmdinfo.Watch):
			p.watching = p.watching || c.err == nil
		case c.is(cmdinfo.Unwatch):
			p.watching = p.watching && c.err != nil
		case c.is(cmdinfo.Stateful):
			p.changed = true
			cn.Peer.InMulti = c.leavesInMulti(cn.Peer.InMulti)
		}
	}
	if !cn.Broken() {
		cn.Rest()
	}
}

// leavesInMulti reports whether the server queues the commands that follow c.
func (c *baseCmd) leavesInMulti(before bool) bool {
	if c.is(cmdinfo.BeginsTx) {
		return before || c.err == nil
	}
	return before && !c.is(cmdinfo.EndsTx)
}

func (p *pinned) isWatching() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.watching
}

// release gives up the connection. p.mu is held, and no call is using it.
func (p *pinned) release() {
	switch {
	case p.conn == nil, p.backend == nil:
	case p.watching || p.changed:
		p.node.pool.Discard(p.conn)
	default:
		p.node.pool.Put(p.conn)
	}
	p.conn = nil
}

func (p *pinned) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return ErrClosed
	}
	for _, m := range p.monitors {
		m.end(ErrClosed)
	}
	if p.closed = true; !p.busy {
		p.release()
	} else if p.conn != nil {
		p.conn.Shut(ErrClosed)
	} else if p.endWait != nil {
		p.endWait()
	}
	return nil
}
