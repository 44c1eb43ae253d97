package redis

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// shunFor is how long a replica that failed is passed over, if the sentinels see
// nothing wrong with it.
const shunFor = 30 * time.Second

// errFailedOver is not ErrClosed, so calls that were not sent are tried again.
var errFailedOver = errors.New("redis: the client has moved to another server after a failover")

// NewFailoverClient returns a client for whichever server the sentinels in opt
// name as master, or with ReplicaOnly for one of its replicas. It copies opt, and
// does not dial, except for MinIdleConns.
//
// While the sentinels replace the master, writes wait, for at most PoolTimeout: the
// old one would acknowledge them and then discard them.
func NewFailoverClient(opt *FailoverOptions) *Client {
	opt = cmp.Or(opt, &FailoverOptions{})
	c := &Client{baseClient: new(baseClient), opt: opt.clientOptions()}
	if opt.RouteByLatency || opt.RouteRandomly {
		c.opt.invalid = errors.Join(c.opt.invalid, errors.New("redis: RouteByLatency and RouteRandomly need NewFailoverClusterClient"))
	}
	f := &failover{
		opt: c.opt, hooks: &c.hooksMixin, replicaOnly: opt.ReplicaOnly,
		done: make(chan struct{}), shunned: map[string]time.Time{},
	}
	f.sentinels = newSentinelGroup(opt, c.opt, opt.ReplicaOnly, f.follow)
	if !opt.ReplicaOnly {
		c.opt.hold = &f.sentinels.hold
	}
	c.init(f, c.opt.dial, nil)
	if c.opt.MinIdleConns > 0 {
		f.sentinels.start()
	}
	return c
}

// failover is the backend whose node is the one that the sentinels point to.
type failover struct {
	opt         *Options
	hooks       *hooksMixin
	sentinels   *sentinelGroup
	replicaOnly bool
	done        chan struct{} // closed with the client

	node atomic.Pointer[node] // nil until the sentinels answer; written under mu

	mu      sync.Mutex // guards the fields below
	closed  bool
	shunned map[string]time.Time // when each replica last failed
	retired nodeStats            // the counters of earlier nodes
}

func (f *failover) current(ctx context.Context) (*node, error) {
	if n := f.node.Load(); n != nil {
		return n, nil
	}
	if _, err := f.sentinels.await(ctx); err != nil {
		return nil, err
	}
	f.follow()
	if n := f.node.Load(); n != nil {
		return n, nil
	}
	return nil, ErrClosed
}

func (f *failover) pick(ctx context.Context, _ job) (server, error) { return f.current(ctx) }

func (f *failover) forPipeline(ctx context.Context, _ job) (picker, error) { return f.current(ctx) }

func (f *failover) closing() <-chan struct{} { return f.done }

func (f *failover) heard(s server, j job) {
	n := s.(*node)
	if !f.replicaOnly {
		n.heard(n, j)
	}
	for c := range j.all {
		if c.err == nil {
			continue
		}
		switch {
		case isUnavailable(c):
			f.sentinels.refresh()
			f.shun(n)
			return
		case c.fate == lost, !f.replicaOnly && IsReadOnlyError(c.err):
			f.sentinels.refresh()
			return
		}
	}
}

// isUnavailable reports whether c failed because its server is not serving.
func isUnavailable(c *baseCmd) bool {
	if c.fate != unsent {
		return IsLoadingError(c.err) || IsMasterDownError(c.err)
	}
	ownFaults := []error{ErrClosed, ErrPoolTimeout, ErrPoolExhausted, context.Canceled, context.DeadlineExceeded}
	return c.marks&markFinal == 0 && !slices.Contains(ownFaults, c.err)
}

// shun leaves a replica that has failed, without waiting for the sentinels to
// notice.
func (f *failover) shun(n *node) {
	if !f.replicaOnly || n.pool != f.node.Load().pool {
		return
	}
	f.mu.Lock()
	f.shunned[n.opt.Addr] = time.Now()
	f.mu.Unlock()
	f.follow()
}

// follow moves to the server that the client should use now.
func (f *failover) follow() {
	if from, to := f.move(); f.replicaOnly && from != to {
		f.opt.log.event(context.Background(), slog.LevelInfo, "reading from another server", slog.String("addr", to))
	}
}

func (f *failover) move() (from, to string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	old, set := f.node.Load(), f.sentinels.servers()
	if old != nil {
		from = old.opt.Addr
	}
	if to = f.choose(set, from); f.closed || to == from {
		return from, from
	}
	opt := *f.opt
	opt.Addr, opt.vet, opt.follows = to, f.sentinels.vet(to), true
	n := newNode(&opt, f.hooks)
	f.node.Store(n)
	if old != nil {
		_ = old.close(errFailedOver) // it is open: only close and move close nodes
		f.retired.add(old.stats())
	}
	n.pool.Warm()
	return from, to
}

// choose keeps to the replica in use for as long as it is fit.
func (f *failover) choose(set replicaSet, inUse string) string {
	maps.DeleteFunc(f.shunned, func(addr string, at time.Time) bool {
		return time.Since(at) > shunFor || addr != set.master && !slices.Contains(set.replicas, addr)
	})
	fit := slices.DeleteFunc(slices.Clone(set.replicas), func(addr string) bool { return !f.shunned[addr].IsZero() })
	switch {
	case slices.Contains(fit, inUse):
		return inUse
	case len(fit) > 0:
		return fit[rand.N(len(fit))]
	}
	// Of those that have all failed, the one that did so longest ago.
	return slices.MinFunc(append([]string{set.master}, set.replicas...), func(a, b string) int {
		return f.shunned[a].Compare(f.shunned[b])
	})
}

func (f *failover) stats() nodeStats {
	f.mu.Lock()
	defer f.mu.Unlock()
	stats := f.retired
	if n := f.node.Load(); n != nil {
		stats.add(n.stats())
	}
	return stats
}

func (f *failover) close(cause error) error {
	f.sentinels.close()
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return ErrClosed
	}
	f.closed = true
	close(f.done)
	if n := f.node.Load(); n != nil {
		return n.close(cause)
	}
	return nil
}

func (f *failover) awaitClosed() {
	if n := f.node.Load(); n != nil {
		n.awaitClosed()
	}
}
