package node

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
)

const (
	// verdictGrace is how long calls wait for a nearby server to answer the first probe. A call
	// that timed out may only have been slow, or on a connection that was dropped.
	verdictGrace = 20 * time.Millisecond
	// suspicionPause is the least time between two probes that no timeout has asked for.
	suspicionPause = time.Second
)

// probePauses lie between probes that fail at once, as at a closed port.
var probePauses = attempt.Backoff{Min: 10 * time.Millisecond, Max: 100 * time.Millisecond}

// A breaker is FailFast for one node: while the server does not answer, one probe waits on it,
// and the pool is suspended. Its methods take nil for a node without one.
type breaker struct {
	node *Node
	// verdict is nil unless calls are to wait for the first probe, until it is closed.
	verdict atomic.Pointer[chan struct{}]

	mu          sync.Mutex // guards the fields below
	probing     bool
	suspectedAt time.Time
	outage      *outage // nil while the server counts as answering
}

// An outage lasts from a failure that speaks against the server until it answers.
type outage struct {
	err       error
	decide    func() // lets the calls go that wait for the verdict
	confirmed bool
}

// admit returns why a call is not to be sent, or nil.
func (b *breaker) admit(ctx context.Context) error {
	if b == nil {
		return nil
	}
	verdict := b.verdict.Load()
	if verdict == nil {
		return nil
	}
	select {
	case <-*verdict:
	case <-ctx.Done():
		return ctx.Err()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.outage == nil || !b.outage.confirmed || b.node.pool.Closing().Err() != nil {
		return nil
	}
	return b.outage.err
}

// heard learns from an attempt in which a command has failed.
func (b *breaker) heard(j *command.Job) {
	if b == nil {
		return
	}
	for _, c := range j.Items() {
		blame := c.Blame()
		switch {
		case fault.IsReply(c.Err), fault.IsNotAnswering(c.Err):
		case blame.FaultsServer() && (fault.IsTimeout(c.Err) || b.node.pool.IsOutage(c.Err)):
			b.trip(c.Err)
			return
		case blame.DoubtsTopology():
			b.suspect()
			return
		}
	}
}

// suspect starts a probe, and leaves calls alone unless that fails.
func (b *breaker) suspect() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.suspectedAt) >= suspicionPause {
		b.suspectedAt = time.Now()
		b.startProbing()
	}
}

// trip begins an outage, unless there is one.
func (b *breaker) trip(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.outage != nil {
		return
	}
	verdict := make(chan struct{})
	o := &outage{err: fault.NotAnswering(b.node.cfg.Addr, cause), decide: sync.OnceFunc(func() { close(verdict) })}
	b.outage = o
	b.verdict.Store(&verdict)
	time.AfterFunc(verdictGrace+2*b.node.connector.distance(), func() { b.confirm(o) })
	b.startProbing()
}

// confirm makes calls fail, unless o is over.
func (b *breaker) confirm(o *outage) {
	b.mu.Lock()
	isOn := b.outage == o
	if isOn {
		o.confirmed = true
		b.node.pool.Suspend(o.err)
	}
	b.mu.Unlock()
	o.decide()
	if isOn {
		b.node.cfg.Log.Event(context.Background(), slog.LevelWarn, "failing fast until the server answers", slog.String("addr", b.node.cfg.Addr))
	}
}

// startProbing is called with b.mu held.
func (b *breaker) startProbing() {
	if !b.probing {
		b.probing = true
		go b.probe(b.node.pool.Closing())
	}
}

// probe makes one new connection at a time, until the server answers or the node is closed.
func (b *breaker) probe(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; failures++ {
		cn, err := b.node.Connect(ctx)
		if err == nil {
			cn.Close(pool.ErrClosed)
		}
		// An error that waiting will not cure is for the calls to see.
		isSilent := !fault.IsReply(err) && !fault.IsFinal(err) && fault.IsUnavailable(err)
		if !isSilent || b.answersOnIdle() {
			break
		}
		b.trip(err)
		attempt.Sleep(ctx, probePauses.After(failures))
	}
	b.reset()
}

// answersOnIdle is for a server that cannot be dialled, as when its name does not resolve. The
// connections that are open may still work.
func (b *breaker) answersOnIdle() bool {
	cn := b.node.pool.TryGetUnchecked()
	if cn == nil {
		return false
	}
	defer b.node.pool.Put(cn)
	return b.node.checkIdle(cn) == nil
}

// reset ends the probing and the outage.
func (b *breaker) reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.probing = false
	if b.outage == nil {
		return
	}
	b.node.pool.Resume()
	b.verdict.Store(nil)
	b.outage.decide()
	b.outage = nil
}
