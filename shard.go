package redis

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// probeTimeout limits the client's own questions to a node that has no ReadTimeout.
const probeTimeout = 3 * time.Second

// A shard is one node of a Ring or a Cluster, as a server: calls go through the
// hooks of its Client, which makes a single attempt.
type shard struct {
	addr   string // as the topology has it; NewClient may have changed the client's
	client *Client

	failing atomic.Bool // its last call found it unreachable, or unable to serve
	probing atomic.Bool // a check of its health is running
	// tookRedirect says that it has been sent a command which the slot map did not lead to it.
	tookRedirect atomic.Bool
	latency      atomic.Int64 // of a PING, or 0 if it has not been measured

	// These are for a Ring.
	polling       atomic.Bool // its ledger is being read
	ledgerRefused refusal
	// inherited is one of its keys that this client has written on a stand-in. Any process
	// may be the one that moves the value here.
	inherited atomic.Pointer[string]

	retirement *time.Timer // set while it drains; guarded by shardSet.mu
}

func (s *shard) send(ctx context.Context, j job) {
	for c := range j.all {
		c.err, c.fate, c.addr = nil, unsent, nil
	}
	if p, ok := j.at(0).(*piece); ok && p.alone && j.len() == 1 {
		j = job{cmd: p} // to the node's hooks it is the single command that it was
	}
	chain := s.client.chain.Load()
	if j.kind == singleJob {
		j.cmd.SetErr(chain.process(ctx, j.cmd))
	} else if err := chain.many(j.kind)(ctx, j.cmds); err != nil && !slices.ContainsFunc(j.cmds, wasHandled) {
		j.fail(err)
	}
	for c := range j.all {
		switch {
		case c.addr != nil || c.err == nil || c.fate != unsent:
		case serverText(c.err) != "": // a hook has answered for the server
			c.fate, c.addr = answered, &s.client.opt.Addr
		default: // a hook has refused it
			c.marks |= markFinal
		}
	}
	s.observe(j.at(j.len() - 1).base())
}

// observe learns the node's health from a command that was sent to it.
func (s *shard) observe(c *baseCmd) {
	switch {
	case c.err != nil && c.isNodeFault():
		s.failing.Store(true)
	case c.fate == answered && c.marks&markCached == 0 && s.failing.Load():
		s.failing.Store(false)
	}
}

// isNodeFault reports whether the command's error speaks against its node, and
// not against the command or its caller.
func (c *baseCmd) isNodeFault() bool {
	if c.fate == answered {
		return c.wasRefused() && (IsLoadingError(c.err) || IsMasterDownError(c.err))
	}
	return c.addr != nil && !isBusy(c.err) && !errors.Is(c.err, context.Canceled) &&
		(c.marks&markFinal == 0 || c.fate == lost)
}

func isBusy(err error) bool {
	return errors.Is(err, ErrPoolTimeout) || errors.Is(err, ErrPoolExhausted)
}

// ask runs one of the client's own commands, which must not wait for ever.
func (s *shard) ask(ctx context.Context, cmd Cmder) error {
	err := s.prober().Process(ctx, cmd)
	if ctx.Err() == nil || cmd.base().fate != unsent {
		s.observe(cmd.base())
	}
	return err
}

func (s *shard) prober() *Client {
	if s.client.opt.ReadTimeout == 0 {
		return s.client.WithTimeout(probeTimeout)
	}
	return s.client
}

// probe runs check in the background, unless the last one is still running.
func (s *shard) probe(set *shardSet, check func(context.Context)) {
	s.inBackground(&s.probing, set, check)
}

// inBackground runs check, unless running says that the last one has not ended.
func (s *shard) inBackground(running *atomic.Bool, set *shardSet, check func(context.Context)) {
	if !running.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer running.Store(false)
		if err := guarded(func() error { check(set.ctx); return nil }); err != nil {
			set.opt.log.event(set.ctx, slog.LevelWarn, "cannot check a node", slog.String("addr", s.addr), slog.Any("error", err))
		}
	}()
}

// guarded runs the user's code where there is no caller to panic in.
func guarded(fn func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = finalError{fmt.Errorf("redis: panic in a callback or a hook: %v", v)}
		}
	}()
	return fn()
}

// forEachShard calls fn for all shards at once, waits for them, and returns the
// gravest error. A panic in fn is raised in the caller's goroutine.
func forEachShard(ctx context.Context, shards []*shard, fn func(context.Context, *Client) error) error {
	if fn == nil {
		return errNilFunc
	}
	errs, panics := make(chan error, len(shards)), make(chan any, len(shards))
	var wg sync.WaitGroup
	for _, s := range shards {
		wg.Go(func() {
			defer func() {
				if v := recover(); v != nil {
					panics <- v
				}
			}()
			if err := fn(ctx, s.client); err != nil {
				errs <- err
			}
		})
	}
	wg.Wait()
	if len(panics) > 0 {
		panic(<-panics)
	}
	close(errs)
	var gravest error
	for err := range errs {
		gravest = graver(gravest, err)
	}
	return gravest
}

// clientOf is for the results of a lookup.
func clientOf(s *shard, err error) (*Client, error) {
	if err != nil {
		return nil, bareError(err)
	}
	return s.client, nil
}

// bareError returns err as a caller is to see it.
func bareError(err error) error {
	if final := (finalError{}); errors.As(err, &final) {
		return final.error
	}
	return err
}
