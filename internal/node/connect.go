package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
)

// A connector makes a node's connections: dial, handshake, OnConnect.
type connector struct {
	node     *Node
	cfg      *Config
	failing  atomic.Bool  // the last attempt did
	quickest atomic.Int64 // the shortest SetUp so far
	// hasAnonymous says that a connection was made while the provider had no secret.
	hasAnonymous atomic.Bool
	// lacksHello says that the last connection had to go on in RESP2.
	lacksHello atomic.Bool
}

// distance returns the time of the quickest dial and handshake so far, or 0.
func (c *connector) distance() time.Duration { return time.Duration(c.quickest.Load()) }

// connect returns a connection to where the server is now. With isBare, that has only logged in.
func (c *connector) connect(ctx context.Context, isBare bool) (cn *pool.Conn, err error) {
	if c.cfg.Invalid != nil {
		return nil, fault.Final(c.cfg.Invalid)
	}
	// The terms come first, so that a connection to an address that is then left does not outlast them.
	terms := c.node.maintenance.currentTerms()
	to := c.node.destination(ctx)
	cn, err = c.open(ctx, order{to: to, terms: terms, isBare: isBare})
	// The name of a server that is moving soon leads to it too.
	if isMoving := to != nil && !to.isRedirect(); isMoving && err != nil && ctx.Err() == nil {
		c.node.forwarding.to.CompareAndSwap(to, nil)
		c.cfg.Log.Event(ctx, slog.LevelWarn, "cannot reach the address that the server named", slog.String("addr", to.addr), slog.Any("error", err))
		cn, err = c.open(ctx, order{terms: terms, isBare: isBare})
	}
	if to.isRedirect() && err == nil {
		c.node.forwarding.record.silence.Store(0)
	}
	c.report(ctx, err)
	return cn, err
}

// An order is the kind of connection to make.
type order struct {
	to    *forward          // nil for the node's own address
	terms *pool.Maintenance // the connection's, if the server agrees to send notices
	// isBare limits the handshake to the login, which is all that a server takes while a script keeps it busy.
	isBare bool
}

// open may run in a goroutine of the pool's, which has no caller to panic in.
func (c *connector) open(ctx context.Context, p order) (cn *pool.Conn, err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fault.Final(fmt.Errorf("redis: panic while connecting to %s: %v", c.cfg.Addr, v))
		}
		if err != nil && cn != nil {
			cn.Close(err)
		}
	}()
	nc, started, err := c.dial(ctx, p.to)
	if err != nil {
		return nil, err
	}
	cn = pool.NewConn(nc, c.cfg.ReadBufferSize)
	cn.Remote = &pool.Remote{Addr: c.cfg.Addr}
	if reached := nc.RemoteAddr(); reached != nil {
		cn.Remote.Reached = reached.String()
	}
	h := handshake{node: c.node, cfg: c.cfg, line: c.node.Line(cn), order: p}
	if p.to != nil {
		h.line.Addr = p.to.addr
	}
	err = c.prepare(ctx, &h)
	cn.SetUp = time.Since(started)
	if err == nil && (c.distance() == 0 || cn.SetUp < c.distance()) {
		c.quickest.Store(int64(cn.SetUp))
	}
	return cn, err
}

// dial opens the network connection. It also returns when the try that worked began.
func (c *connector) dial(ctx context.Context, to *forward) (nc net.Conn, started time.Time, err error) {
	if to != nil {
		limited, cancel := context.WithTimeout(ctx, forwardDialLimit)
		defer cancel()
		started = time.Now()
		nc, err = c.cfg.dial(limited, to.addr)
		return nc, started, err
	}
	for try := 0; ; try++ {
		started = time.Now()
		nc, err = c.cfg.dial(ctx, c.cfg.Addr)
		if err == nil || fault.IsFinal(err) || try+1 >= c.cfg.DialTries {
			return nc, started, err
		}
		attempt.Sleep(ctx, c.cfg.DialPause(try))
		if ctx.Err() != nil {
			return nil, started, err
		}
	}
}

func (c *connector) prepare(ctx context.Context, h *handshake) error {
	cn := h.line.Conn
	forget := context.AfterFunc(ctx, func() { cn.Close(pool.ErrClosed) })
	defer forget()
	if err := h.run(ctx); err != nil {
		return err
	}
	if c.cfg.OnConnect == nil || h.isBare {
		return nil
	}
	return c.onConnect(ctx, cn)
}

func (c *connector) onConnect(ctx context.Context, cn *pool.Conn) error {
	lent := lend(c.node, cn)
	defer lent.Close() //nolint:errcheck // OnConnect may have closed it already
	err := c.cfg.OnConnect(ctx, lent)
	switch {
	case err == nil && cn.Broken():
		return fault.Unavailable(errors.New("redis: the connection broke during OnConnect"))
	case err == nil, fault.IsRefusal(err):
		return err
	case !cn.Broken():
		return fault.Final(err)
	}
	return fault.WithoutDoubt(err) // the caller's command was not sent, whatever became of OnConnect's
}

// report tells the vet and the log how an attempt to connect went.
func (c *connector) report(ctx context.Context, err error) {
	wasFailing := c.failing.Swap(err != nil)
	wasGivenUp := ctx.Err() != nil
	if c.cfg.Vet.Ended != nil && !wasGivenUp {
		c.cfg.Vet.Ended(err)
	}
	addr := slog.String("addr", c.cfg.Addr)
	switch {
	case err != nil && !wasGivenUp:
		c.cfg.Log.Event(ctx, slog.LevelWarn, "cannot connect", addr, slog.Any("error", err))
	case err == nil && wasFailing:
		c.cfg.Log.Event(ctx, slog.LevelInfo, "reconnected", addr)
	}
}
