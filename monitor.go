package redis

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// MonitorStatus is there for programs that name it. Nothing takes or returns one.
type MonitorStatus int

var (
	errMonitorStopped = errors.New("redis: the monitor was stopped")
	errMonitorHere    = errors.New("redis: Monitor cannot run in a pipeline or in OnConnect: call it on the client")
)

// MonitorCmd is a feed of the commands that a server runs. Its methods are safe
// for concurrent use.
type MonitorCmd struct {
	baseCmd
	status string // the reply to MONITOR

	life    context.Context // its cause is why the feed ended
	end     context.CancelCauseFunc
	start   func()
	relayed sync.WaitGroup

	// Only the call of Monitor uses these.
	opening bool
	pool    *pool.ConnPool
	conn    *pool.Conn
}

// Monitor opens a connection of its own, on which the server reports each command
// that it runs. After Start, ch gets "OK" and then a line for each. Stop, the end
// of ctx and the client's Close each end that and close the connection, but not
// ch. Lines that ch has no room for pile up in the server's memory.
func (c cmdable) Monitor(ctx context.Context, ch chan string) *MonitorCmd {
	m := &MonitorCmd{opening: true}
	m.args = appendIf([]any{"monitor"}, ch == nil, invalid("Monitor: the channel is nil"))
	started := make(chan struct{})
	m.start = sync.OnceFunc(func() { close(started) })
	m.life, m.end = context.WithCancelCause(ctx)
	defer func() {
		if m.opening { // it failed, or a hook answered or panicked
			m.opening = false
			m.dropConn()
			m.end(errMonitorStopped)
		}
	}()
	if c(ctx, m) == nil && m.conn != nil {
		m.opening = false
		m.relayed.Go(func() { m.end(m.relay(started, ch)) })
	}
	return m
}

// Monitor fails, and with it the pipeline: the replies to MONITOR have no end.
func (p *Pipeline) Monitor(ctx context.Context, _ chan string) *MonitorCmd {
	m := new(MonitorCmd)
	m.args, m.err = []any{"monitor", codec.Invalid{Err: errMonitorHere}}, errMonitorHere
	return run(ctx, p.cmdable, m)
}

// Start begins to deliver lines, from the moment of the call of Monitor.
func (m *MonitorCmd) Start() {
	if m.start != nil {
		m.start()
	}
}

// Stop ends the feed for good. Once it returns, nothing more is sent on the
// channel, which may thus be closed.
func (m *MonitorCmd) Stop() {
	if m.end != nil {
		m.end(errMonitorStopped)
		m.relayed.Wait()
	}
}

// Err returns why the feed did not begin, or why it ended if that was not Stop.
func (m *MonitorCmd) Err() error {
	if m.err != nil || m.life == nil || context.Cause(m.life) == errMonitorStopped {
		return m.err
	}
	return context.Cause(m.life)
}

// String shows the command, and the error with which it failed to begin.
func (m *MonitorCmd) String() string { return m.format(nil) }

func (m *MonitorCmd) readReply(r *proto.Reader) (err error) {
	m.status, err = proto.String(r)
	return err
}

func (m *MonitorCmd) dropValue() { m.status = "" }

// relay passes lines on until the feed ends, and returns why it did.
func (m *MonitorCmd) relay(started <-chan struct{}, ch chan<- string) (err error) {
	cn, closing := m.conn, m.pool.Closing()
	defer m.dropConn()
	defer context.AfterFunc(m.life, func() { cn.Close(ErrClosed) })()
	defer context.AfterFunc(closing, func() { m.end(context.Cause(closing)) })()
	select {
	case <-started:
	case <-m.life.Done():
	}
	cn.Expect(0)
	cn.Reader.LongLines = true // a line quotes its command's values whole
	for line := m.status; err == nil && m.life.Err() == nil; {
		select {
		case ch <- line:
			line, err = proto.Read(cn.Reader, proto.String)
		case <-m.life.Done():
		}
	}
	return err
}

func (m *MonitorCmd) dropConn() {
	if m.conn != nil {
		m.pool.Discard(m.conn)
		m.conn = nil
	}
}

// monitor returns j's command if it is a call of Monitor.
func (j job) monitor() *MonitorCmd {
	if m, ok := j.cmd.(*MonitorCmd); ok && m.opening {
		return m
	}
	return nil
}

// sendMonitor runs r on a connection that it then leaves to m.
func (n *node) sendMonitor(ctx context.Context, r *request, m *MonitorCmd) error {
	m.dropConn() // of an earlier attempt
	cn, err := n.pool.GetExtra(ctx)
	if err != nil {
		return err
	}
	m.pool, m.conn = n.pool, cn
	r.ReadOnly = true
	return n.batcher.On(ctx, cn, &r.Call)
}

// sendMonitor runs m beside the pinned connection, until p is closed.
func (p *pinned) sendMonitor(ctx context.Context, j job, m *MonitorCmd) {
	if p.backend == nil {
		j.reject(errMonitorHere)
		return
	}
	p.mu.Lock()
	closed := p.closed
	p.monitors = append(slices.DeleteFunc(p.monitors, func(old *MonitorCmd) bool { return old.life.Err() != nil }), m)
	p.mu.Unlock()
	if closed {
		j.reject(ErrClosed)
	} else if n, err := p.backend.current(ctx); err != nil {
		failUnsent(j, err)
	} else {
		n.send(ctx, j)
	}
}
