package redis

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/address"
)

// A node that has left the topology is closed once it is idle.
const (
	drainCheck = time.Second // outlasts the calls that have picked it, and not yet sent
	drainLimit = 30 * time.Second
)

var errRetired = errors.New("redis: the node is no longer in use")

// A shardSet owns the nodes of a Ring or a Cluster, one for each address.
type shardSet struct {
	// opt has the defaults filled in, and what the nodes share.
	opt       *Options
	template  Options // as the user gave them, since init cannot run twice
	newClient func(*Options) *Client
	// adapt, if set, completes the options of the node at addr. It is set before any is made.
	adapt func(addr string, opt *Options)

	ctx    context.Context // ends with ErrClosed
	cancel context.CancelCauseFunc
	layout layoutWatch

	making sync.Mutex // held while a node is made, which runs the user's code

	mu     sync.Mutex // guards the fields below
	byAddr map[string]*shard
	onNew  []func(*Client)
	gone   nodeStats // the counters of nodes that were closed
}

func newShardSet(template Options, newClient func(*Options) *Client) *shardSet {
	set := &shardSet{opt: template.initialized(), template: template, newClient: newClient, byAddr: map[string]*shard{}}
	set.ctx, set.cancel = context.WithCancelCause(context.Background())
	set.layout.closing = set.ctx
	return set
}

// nodeOptions returns what the node at addr is made from.
func (set *shardSet) nodeOptions(addr string) *Options {
	opt := set.template
	opt.Addr, opt.MaxRetries, opt.Limiter = addr, -1, nil
	opt.log, opt.retriedAbove = set.opt.log, set.opt.MaxRetries > 0
	opt.parentCache, opt.cursors = set.opt.cache, set.opt.cursors
	opt.Cache, opt.shard = set.opt.Cache.clone(), addr
	if set.adapt != nil {
		set.adapt(addr, &opt)
	}
	return &opt
}

// changed runs when keys may have moved from one node to another.
func (set *shardSet) changed() {
	for _, c := range set.caches() {
		c.clear()
	}
	set.layout.changed()
}

// cleanAddr returns an address that the user gave as its node will have it.
func (set *shardSet) cleanAddr(addr string) (string, error) {
	if address.IsBlank(addr) {
		return "", address.ErrBlank
	}
	opt := Options{Addr: addr, Dialer: set.template.Dialer}
	err := opt.initAddr()
	return opt.Addr, err
}

func (set *shardSet) onNewNode(fn func(*Client)) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if fn != nil {
		set.onNew = append(slices.Clip(set.onNew), fn)
	}
}

// get returns the node at addr, which it makes or takes back into use if need be.
func (set *shardSet) get(addr string) (*shard, error) {
	if s := set.revive(addr); s != nil {
		return s, nil
	}
	set.making.Lock()
	defer set.making.Unlock()
	if s := set.revive(addr); s != nil {
		return s, nil
	}
	if set.ctx.Err() != nil {
		return nil, ErrClosed
	}
	s := &shard{addr: addr, client: set.newClient(set.nodeOptions(addr))}
	if s.client == nil {
		return nil, finalError{errors.New("redis: NewClient returned nil")}
	}
	set.mu.Lock()
	onNew := set.onNew
	set.mu.Unlock()
	for _, fn := range onNew {
		fn(s.client)
	}

	set.mu.Lock()
	defer set.mu.Unlock()
	if set.byAddr[addr] = s; set.ctx.Err() != nil {
		set.drop(s, ErrClosed)
		return nil, ErrClosed
	}
	return s, nil
}

func (set *shardSet) revive(addr string) *shard {
	set.mu.Lock()
	defer set.mu.Unlock()
	s := set.byAddr[addr]
	if s != nil && s.retirement != nil {
		s.retirement.Stop()
		s.retirement = nil
	}
	return s
}

// all returns the nodes that are open, also those that are draining.
func (set *shardSet) all() []*shard {
	set.mu.Lock()
	defer set.mu.Unlock()
	return slices.Collect(maps.Values(set.byAddr))
}

// keepOnly retires all other nodes. Those that work finish their calls first.
// Those that do not are closed at once, so that their callers turn elsewhere.
func (set *shardSet) keepOnly(keep []*shard) {
	kept := make(map[*shard]bool, len(keep))
	for _, s := range keep {
		kept[s] = true
	}
	set.mu.Lock()
	defer set.mu.Unlock()
	for _, s := range set.byAddr {
		switch {
		case kept[s]:
		case s.failing.Load():
			set.drop(s, errRetired)
		case s.retirement == nil:
			set.drain(s)
		}
	}
}

// evict closes the node at addr, if there is one, without letting its calls finish.
func (set *shardSet) evict(addr string, cause error) {
	set.mu.Lock()
	defer set.mu.Unlock()
	if s := set.byAddr[addr]; s != nil {
		set.drop(s, cause)
	}
}

// drain closes s once it is idle. set.mu is held.
func (set *shardSet) drain(s *shard) {
	began := time.Now()
	var timer *time.Timer
	timer = time.AfterFunc(drainCheck, func() {
		set.mu.Lock()
		defer set.mu.Unlock()
		if s.retirement != timer {
			return
		}
		p := s.client.PoolStats()
		if busy := p.TotalConns > p.IdleConns || p.PendingRequests > 0; busy && !s.failing.Load() && time.Since(began) < drainLimit {
			timer.Reset(drainCheck)
		} else {
			set.drop(s, errRetired)
		}
	})
	s.retirement = timer
}

// drop closes s and forgets it. set.mu is held.
func (set *shardSet) drop(s *shard, cause error) {
	if s.retirement != nil {
		s.retirement.Stop()
		s.retirement = nil
	}
	delete(set.byAddr, s.addr)
	_ = s.client.backend.close(cause) // the user may have closed it
	last := s.client.backend.stats()
	last.pool.TotalConns, last.pool.IdleConns, last.pool.PendingRequests = 0, 0, 0
	set.gone.add(last)
}

func (set *shardSet) stats() nodeStats {
	set.mu.Lock()
	defer set.mu.Unlock()
	sum := set.gone
	for _, s := range set.byAddr {
		sum.add(s.client.backend.stats())
	}
	return sum
}

func (set *shardSet) close() {
	set.cancel(ErrClosed)
	set.mu.Lock()
	shards := slices.Collect(maps.Values(set.byAddr))
	for _, s := range shards {
		set.drop(s, ErrClosed)
	}
	set.mu.Unlock()
	for _, s := range shards {
		s.client.backend.awaitClosed()
	}
}

// unusable returns why no call can succeed, or nil.
func (set *shardSet) unusable() error {
	if set.ctx.Err() != nil {
		return ErrClosed
	}
	return set.opt.invalid
}
