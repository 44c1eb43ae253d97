package redis

import (
	"context"
	"fmt"
	"time"
)

// Version returns the version of this library.
func Version() string { return "0.1.0" }

// baseClient is what every kind of client offers: commands and pipelines, sent
// through hooks into the attempt loop.
type baseClient struct {
	cmdable
	hooksMixin
	exec executor
}

// init must be called at the client's final address. dial is nil for a client
// whose connections another one makes.
func (c *baseClient) init(exec executor, dial DialHook, hooks []Hook) {
	c.exec = exec
	bare := c.exec.steps()
	bare.dial = dial
	c.setHooks(bare, hooks)
	c.cmdable = c.Process
}

// Pipeline returns an empty pipeline.
func (c *baseClient) Pipeline() Pipeliner { return newPipeline(&c.hooksMixin, pipelineJob) }

// TxPipeline returns an empty pipeline that runs between MULTI and EXEC.
func (c *baseClient) TxPipeline() Pipeliner { return newPipeline(&c.hooksMixin, txJob) }

// Pipelined sends the commands that fn queues in one round trip. If fn fails,
// it sends nothing.
func (c *baseClient) Pipelined(ctx context.Context, fn func(Pipeliner) error) ([]Cmder, error) {
	return c.Pipeline().Pipelined(ctx, fn)
}

// TxPipelined is Pipelined between MULTI and EXEC.
func (c *baseClient) TxPipelined(ctx context.Context, fn func(Pipeliner) error) ([]Cmder, error) {
	return c.TxPipeline().Pipelined(ctx, fn)
}

// Client is a pool of connections to one server. It is safe for concurrent use,
// and concurrent calls share round trips.
type Client struct {
	*baseClient
	opt     *Options
	backend backend
}

var _ Cmdable = (*Client)(nil)

// NewClient returns a client for the server in opt, which it copies. It does
// not dial, except for MinIdleConns.
func NewClient(opt *Options) *Client {
	c := &Client{baseClient: new(baseClient), opt: opt.initialized()}
	n := newNode(c.opt, &c.hooksMixin)
	c.init(n, c.opt.dial, nil)
	n.pool.Warm()
	return c
}

func (c *Client) init(b backend, dial DialHook, hooks []Hook) {
	c.backend = b
	exec := executor{router: b, retry: c.opt.retryPolicy(), limiter: c.opt.Limiter, hold: c.opt.hold}
	if n, ok := b.(*node); ok && n.tracker != nil && exec.limiter == nil {
		exec.caching = n
	}
	c.baseClient.init(exec, dial, hooks)
}

// WithTimeout returns a client with the same connections and, so far, the same
// hooks, whose ReadTimeout and WriteTimeout are timeout. 0 or -1 is no limit, and
// with a timeout that has passed every call times out without being sent.
// Closing either client closes both.
func (c *Client) WithTimeout(timeout time.Duration) *Client {
	opt := *c.opt
	opt.ReadTimeout, opt.WriteTimeout = timeout, timeout
	clone := &Client{baseClient: new(baseClient), opt: &opt}
	clone.init(&retimed{backend: c.backend, opt: &opt}, nil, c.hooks())
	return clone
}

// Options returns the client's options with the defaults filled in. Do not
// modify them.
func (c *Client) Options() *Options { return c.opt }

// PoolStats returns a snapshot of the client's connections.
func (c *Client) PoolStats() *PoolStats {
	stats := c.backend.stats().pool
	return &stats
}

// BatchStats returns how many round trips the client's calls have taken.
func (c *Client) BatchStats() BatchStats { return c.backend.stats().batch }

// String names the server and the database.
func (c *Client) String() string { return c.opt.describe() }

func (o *Options) describe() string { return fmt.Sprintf("Redis<%s db:%d>", o.Addr, o.DB) }

// Close closes every connection, and ends the calls in flight with ErrClosed. A
// blocking pop first gets the server's reply, so it returns what it had taken.
func (c *Client) Close() error {
	err := c.backend.close(ErrClosed)
	c.backend.awaitClosed()
	return err
}

// Conn is a single connection, for commands that set or depend on its state. It
// is taken from the pool at the first command, and must be closed. Its calls run
// one at a time.
type Conn struct {
	baseClient
	statefulCmdable
	opt    *Options
	pinned *pinned
}

var _ StatefulCmdable = (*Conn)(nil)

// Conn returns a connection of its own, with the client's hooks.
func (c *Client) Conn() *Conn {
	conn := newConn(c.opt, pin(c.backend), c.opt.Limiter, c.hooks())
	conn.exec.hold = c.opt.hold
	return conn
}

func newConn(opt *Options, p *pinned, limiter Limiter, hooks []Hook) *Conn {
	c := &Conn{opt: opt, pinned: p}
	c.init(executor{router: p, retry: opt.retryPolicy(), limiter: limiter}, nil, hooks)
	c.statefulCmdable = c.Process
	return c
}

// String names the server and the database.
func (c *Conn) String() string { return c.opt.describe() }

// Close returns the connection to the pool, or closes it if its state was changed.
func (c *Conn) Close() error { return c.pinned.close() }
