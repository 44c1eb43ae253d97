package redis

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/redwing-go/redis/internal/address"
)

var (
	errWatchNoKeys = errors.New("redis: Watch requires at least one key")
	errWatchShards = errors.New("redis: Watch requires all keys to be in the same shard")
)

// Ring spreads keys over independent servers by consistent hashing, and routes
// around those that are down. It is safe for concurrent use. While a shard is out
// its keys can be set and deleted, reads of the others miss, and writes that depend
// on their values fail. When it returns it gets the keys that were written meanwhile,
// and brings back none that were replaced or deleted.
type Ring struct {
	baseClient
	opt    *RingOptions
	router *ringRouter
	fanout fanout
}

var _ Cmdable = (*Ring)(nil)

// NewRing returns a client for the shards in opt, which it copies. It starts the
// heartbeat, which runs until Close.
func NewRing(opt *RingOptions) *Ring {
	own := *cmp.Or(opt, &RingOptions{})
	own.Addrs = maps.Clone(own.Addrs)
	own.HeartbeatFrequency = cmp.Or(own.HeartbeatFrequency, 500*time.Millisecond)
	if own.NewClient == nil {
		own.NewClient = NewClient
	}
	if own.NewConsistentHash == nil {
		own.NewConsistentHash = newRendezvous
	}
	if own.HeartbeatFn == nil {
		own.HeartbeatFn = answersPing
	}
	var template Options
	copyFields(&template, &own)
	shards := newShardSet(template, own.NewClient)
	copyFields(&own, shards.opt)
	own.Dialer = template.Dialer

	r := &Ring{opt: &own, router: newRingRouter(&own, shards)}
	for name, addr := range own.Addrs {
		own.Addrs[name] = address.Shown(addr)
	}
	r.init(executor{router: r.router, retry: shards.opt.retryPolicy(), limiter: own.Limiter}, nil, nil)
	r.fanout = fanout{exec: &r.exec, keys: r.router, tickets: new(scanTickets)}
	r.setHooks(r.fanout.steps(r.transact), nil)
	return r
}

// Options returns the ring's options with the defaults filled in. Do not modify
// them. SetAddrs does not change them.
func (r *Ring) Options() *RingOptions { return r.opt }

// SetAddrs replaces the shards. It is safe while calls run: a server that stays
// keeps its connections, and one that goes finishes its calls.
func (r *Ring) SetAddrs(addrs map[string]string) { r.router.setAddrs(addrs) }

// OnNewNode has fn called with the client of each server that SetAddrs adds from
// now on, before it is used. GetShardClients gives those that exist.
func (r *Ring) OnNewNode(fn func(rdb *Client)) { r.router.shards.onNewNode(fn) }

// Len returns the number of live shards.
func (r *Ring) Len() int { return len(r.router.view.Load().liveByName) }

// GetShardClients returns the clients of the live shards' servers.
func (r *Ring) GetShardClients() []*Client {
	live := r.router.view.Load().live
	clients := make([]*Client, len(live))
	for i, s := range live {
		clients[i] = s.client
	}
	return clients
}

// GetShardClientForKey returns the client of the shard that has key now. The Ring
// does not know what is written through it in place of a shard that is out.
func (r *Ring) GetShardClientForKey(key string) (*Client, error) {
	return clientOf(r.router.view.Load().shardOf(key))
}

// ForEachShard calls fn for the servers of all live shards at once, waits for
// them, and returns the first error, or one that matches ErrOutcomeUnknown if
// there is any.
func (r *Ring) ForEachShard(ctx context.Context, fn func(ctx context.Context, client *Client) error) error {
	v := r.router.view.Load()
	if v.err != nil && !errors.Is(v.err, errRingDown) {
		return v.err
	}
	return forEachShard(ctx, v.live, fn)
}

// Watch is Client.Watch on the shard of keys, which must all have the same one,
// as must those that fn uses.
func (r *Ring) Watch(ctx context.Context, fn func(*Tx) error, keys ...string) error {
	if len(keys) == 0 {
		return errWatchNoKeys
	}
	watch := NewStatusCmd(ctx, withStrings(keys, "watch")...)
	watch.lookup()
	v, err := r.router.await(ctx, job{cmd: watch})
	if err != nil {
		return bareError(err)
	}
	s, err := v.shardOf(keys[0])
	if err != nil {
		return bareError(err)
	}
	if !v.allOn(s, keys) {
		return errWatchShards
	}
	return s.watch(ctx, &r.baseClient, r.opt.MaxRetries, func(j job, next func() error) error {
		for c := range j.all {
			if c.keyPos <= 0 && !v.allOn(s, append(c.appendKeys(nil), keys[0])) {
				return errWatchShards
			}
		}
		if err := r.admitWatched(ctx, s, v.era, j); err != nil {
			return bareError(err)
		}
		return next()
	}, fn, keys)
}

// admitWatched is admit for a job on a watching connection to s, which a view of the given
// era chose. No shard stands in there.
func (r *Ring) admitWatched(ctx context.Context, s *shard, era int, j job) error {
	v, err := r.router.await(ctx, j)
	if err != nil {
		return err
	}
	if v.era != era && !v.stillHas(s, j) {
		return errShardChanged
	}
	for c := range j.all {
		if err := v.obstacleTo(c); err != nil {
			return err
		}
		if v.hasDisplacedKeys(c) {
			return errValueAway
		}
	}
	return nil
}

// PoolStats returns the sum over all shards.
func (r *Ring) PoolStats() *PoolStats {
	stats := r.router.shards.stats().pool
	return &stats
}

// BatchStats returns the sum over all shards.
func (r *Ring) BatchStats() BatchStats { return r.router.shards.stats().batch }

// Close stops the heartbeat, closes every connection, and ends the calls in
// flight with ErrClosed.
func (r *Ring) Close() error {
	r.router.close()
	return nil
}
