package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
)

// A connector makes a node's connections: dial, handshake, OnConnect.
type connector struct {
	node    *Node
	cfg     *Config
	failing atomic.Bool // the last attempt did
}

// connect runs in a goroutine of the pool's, which has no caller to panic in.
func (c *connector) connect(ctx context.Context) (cn *pool.Conn, err error) {
	if c.cfg.Invalid != nil {
		return nil, fault.Final(c.cfg.Invalid)
	}
	defer func() {
		if v := recover(); v != nil {
			err = fault.Final(fmt.Errorf("redis: panic while connecting to %s: %v", c.cfg.Addr, v))
		}
		if err != nil && cn != nil {
			cn.Close(err)
		}
		c.report(ctx, err)
	}()
	started := time.Now()
	nc, err := c.cfg.dial(ctx)
	if err != nil {
		return nil, err
	}
	cn = pool.NewConn(nc, c.cfg.ReadBufferSize)
	err = c.prepare(ctx, cn)
	cn.SetUp = time.Since(started)
	return cn, err
}

func (c *connector) prepare(ctx context.Context, cn *pool.Conn) error {
	forget := context.AfterFunc(ctx, func() { cn.Close(pool.ErrClosed) })
	defer forget()
	h := handshake{cfg: c.cfg, line: c.node.Line(cn)}
	if err := h.run(ctx); err != nil {
		return err
	}
	if c.cfg.OnConnect == nil {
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
		return errors.New("redis: the connection broke during OnConnect")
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
