package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/address"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/topology"
)

// ErrCrossSlot reports that the keys of a command or a transaction are not all
// in one slot.
var ErrCrossSlot = proto.RedisError("CROSSSLOT Keys in request don't hash to the same slot")

// ClusterClient is a client of a Redis Cluster: it sends each command to the node
// that has its key, and follows slots as they move. It is safe for concurrent use.
type ClusterClient struct {
	baseClient
	opt    *ClusterOptions
	router *clusterRouter
}

var _ Cmdable = (*ClusterClient)(nil)

// NewClusterClient returns a client for the cluster in opt, which it copies. It
// does not dial.
func NewClusterClient(opt *ClusterOptions) *ClusterClient {
	own := *cmp.Or(opt, &ClusterOptions{})
	own.Addrs = address.WithoutBlanks(own.Addrs)
	own.ClusterStateReloadInterval = cmp.Or(own.ClusterStateReloadInterval, 10*time.Second)
	own.MaxRedirects = cmp.Or(own.MaxRedirects, 3)
	own.MaxRetries = cmp.Or(own.MaxRetries, own.MaxRedirects)
	own.MaxRedirects = max(own.MaxRedirects, 0)
	own.PoolSize = cmp.Or(own.PoolSize, 5*runtime.GOMAXPROCS(0))
	own.ReadOnly = own.ReadOnly || own.RouteByLatency || own.RouteRandomly
	if own.NewClient == nil {
		own.NewClient = NewClient
	}
	// Standalone servers refuse READONLY.
	template := Options{readOnly: own.ReadOnly && own.ClusterSlots == nil, absentFor: clusterAbsentFor}
	copyFields(&template, &own)
	shards := newShardSet(template, own.NewClient)
	shards.opt.invalid = errors.Join(shards.opt.invalid, own.invalid)
	copyFields(&own, shards.opt)
	own.Dialer = template.Dialer

	c := &ClusterClient{opt: &own, router: newClusterRouter(&own, shards)}
	retry := shards.opt.retryPolicy()
	retry.followRedirects, retry.maxRedirects = true, own.MaxRedirects
	c.init(executor{router: c.router, retry: retry, limiter: own.Limiter}, nil, nil)
	c.setHooks(fanout{exec: &c.exec, keys: c.router, tickets: new(scanTickets)}.steps(c.transact), nil)
	return c
}

// transact runs a transaction, all of which must be for one slot.
func (c *ClusterClient) transact(ctx context.Context, cmds []Cmder) error {
	if len(cmds) == 0 {
		return nil
	}
	j := job{kind: txJob, cmds: cmds}
	if err := checkOneSlot(j, c.opt.ClusterSlots == nil); err != nil && !c.router.oneMaster {
		j.reject(err)
		return err
	}
	return c.exec.run(ctx, j)
}

// checkOneSlot returns why no one node can run a transaction, or nil. relayed says
// that the nodes pass messages on to each other, as standalone servers do not.
func checkOneSlot(j job, relayed bool) error {
	var keys []string
	for c := range j.all {
		if facts := c.lookup(); (isBroadcast(facts) || facts.Fanout == cmdinfo.Cursor) && needsEveryNode(facts) {
			return fmt.Errorf("redis: %s is for every master, and a transaction runs on one: use a pipeline", facts.Name)
		}
		if relayed && c.is(cmdinfo.AnyNode) {
			continue
		}
		if key, ok := c.routingKey(); ok && c.hasMoreKeys() {
			keys = append(c.appendKeys(keys), key)
		} else if ok {
			keys = append(keys, key)
		}
	}
	if !shareSlot(keys) {
		return ErrCrossSlot
	}
	return nil
}

func shareSlot(keys []string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return topology.Slot(key) != topology.Slot(keys[0]) })
}

// Options returns the client's options with the defaults filled in. Do not
// modify them.
func (c *ClusterClient) Options() *ClusterOptions { return c.opt }

// OnNewNode has fn called with the client of each node that comes into use from
// now on, before its first command. fn must not run commands on the cluster.
func (c *ClusterClient) OnNewNode(fn func(rdb *Client)) { c.router.shards.onNewNode(fn) }

// ReloadState has the slot map reloaded soon. It does not wait.
func (c *ClusterClient) ReloadState(context.Context) { c.router.reloader.Request() }

// MasterForKey returns the client of the master that has key.
func (c *ClusterClient) MasterForKey(ctx context.Context, key string) (*Client, error) {
	return c.nodeForSlot(ctx, topology.Slot(key), false)
}

// SlaveForKey returns the client that reads of key go to with ReadOnly: that of a
// replica, or of the master if it has none that works.
func (c *ClusterClient) SlaveForKey(ctx context.Context, key string) (*Client, error) {
	return c.nodeForSlot(ctx, topology.Slot(key), true)
}

// nodeForSlot returns the client of the slot's master, or with read the one that
// its reads go to.
func (c *ClusterClient) nodeForSlot(ctx context.Context, slot int, read bool) (*Client, error) {
	m, err := c.router.current(ctx)
	if err != nil {
		return nil, bareError(err)
	}
	return clientOf(c.router.shardOf(m, slot, read))
}

// ForEachMaster calls fn for all masters at once, waits for them, and returns the
// first error, or one that matches ErrOutcomeUnknown if there is any. It reloads
// the slot map first.
func (c *ClusterClient) ForEachMaster(ctx context.Context, fn func(ctx context.Context, client *Client) error) error {
	return c.forEach(ctx, fn, func(masters, _ []*shard) []*shard { return masters })
}

// ForEachSlave is ForEachMaster for the replicas.
func (c *ClusterClient) ForEachSlave(ctx context.Context, fn func(ctx context.Context, client *Client) error) error {
	return c.forEach(ctx, fn, func(_, replicas []*shard) []*shard { return replicas })
}

// ForEachShard is ForEachMaster for masters and replicas.
func (c *ClusterClient) ForEachShard(ctx context.Context, fn func(ctx context.Context, client *Client) error) error {
	return c.forEach(ctx, fn, func(masters, replicas []*shard) []*shard { return slices.Concat(masters, replicas) })
}

func (c *ClusterClient) forEach(ctx context.Context, fn func(context.Context, *Client) error, of func(masters, replicas []*shard) []*shard) error {
	_, masters, replicas, err := c.router.members(ctx, true)
	if err != nil {
		return bareError(err)
	}
	return forEachShard(ctx, of(masters, replicas), fn)
}

// PoolStats returns the sum over all nodes.
func (c *ClusterClient) PoolStats() *PoolStats {
	stats := c.router.shards.stats().pool
	return &stats
}

// BatchStats returns the sum over all nodes.
func (c *ClusterClient) BatchStats() BatchStats { return c.router.shards.stats().batch }

// Close closes every connection, and ends the calls in flight with ErrClosed.
func (c *ClusterClient) Close() error {
	c.router.close()
	return nil
}
