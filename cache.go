package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cache"
)

const (
	defaultCacheBytes = 64 << 20
	clusterAbsentFor  = time.Second
)

// CacheOptions turn on the client-side cache: reads are answered from memory for
// as long as the server's CLIENT TRACKING vouches for them. It needs RESP3.
type CacheOptions struct {
	// MaxBytes is the client's budget for all its servers, bookkeeping included:
	// 64 MiB by default. A reply of more than an eighth of it is not kept.
	MaxBytes int64
	// Prefixes limits the cache to reads whose keys all start with one of these.
	// The default is every key.
	Prefixes []string
	// MaxAge is the longest that an entry is used. The default is no limit.
	MaxAge time.Duration
}

// CacheStats describes the client-side cache. Counters start with the client.
type CacheStats struct {
	Hits          uint64 // reads answered from memory
	Misses        uint64 // reads that could have been, and went to the server
	Evictions     uint64 // entries dropped to stay within MaxBytes
	Invalidations uint64 // entries dropped because they changed, or may have

	Entries int64 // held now
	Bytes   int64 // that they take, bookkeeping included
}

type withoutCacheKey struct{}

// WithoutCache returns a context whose reads go to the server, and are not kept.
func WithoutCache(ctx context.Context) context.Context {
	return context.WithValue(ctx, withoutCacheKey{}, true)
}

// CacheStats returns a snapshot of the client-side cache: all zero if it is off.
func (c *Client) CacheStats() CacheStats { return c.opt.cache.stats() }

// CacheStats returns the sum over all shards.
func (r *Ring) CacheStats() CacheStats { return r.router.shards.cacheStats() }

// CacheStats returns the sum over all nodes.
func (c *ClusterClient) CacheStats() CacheStats { return c.router.shards.cacheStats() }

// caches returns the cache that the nodes share, which may be nil, and those that
// NewClient has given to single ones.
func (set *shardSet) caches() []*clientCache {
	caches := []*clientCache{set.opt.cache}
	for _, s := range set.all() {
		if own := s.client.opt.cache; own != set.opt.cache {
			caches = append(caches, own)
		}
	}
	return caches
}

func (set *shardSet) cacheStats() (sum CacheStats) {
	for _, c := range set.caches() {
		stats := c.stats()
		sum.Hits += stats.Hits
		sum.Misses += stats.Misses
		sum.Evictions += stats.Evictions
		sum.Invalidations += stats.Invalidations
		sum.Entries += stats.Entries
		sum.Bytes += stats.Bytes
	}
	return sum
}

// A clientCache is what all the nodes of one client share. It is nil if the cache
// is off.
type clientCache struct {
	store  *cache.Store
	config CacheOptions // with the defaults filled in
}

// initCache gives o a cache. A node of a larger client shares that client's, unless
// NewClient has given it other CacheOptions.
func (o *Options) initCache() error {
	parent := o.parentCache
	o.cache, o.parentCache = nil, nil
	if o.Cache == nil {
		return nil
	}
	opt := o.Cache.clone()
	opt.MaxBytes = cmp.Or(opt.MaxBytes, defaultCacheBytes)
	o.Cache, o.cache = opt, parent
	if parent == nil || !parent.config.equal(opt) {
		o.cache = &clientCache{store: cache.NewStore(opt.MaxBytes, opt.MaxAge), config: *opt.clone()}
	}
	switch {
	case o.Protocol == 2:
		return errors.New("redis: Cache needs RESP3, and Protocol is 2")
	case opt.MaxBytes < 0:
		return fmt.Errorf("redis: Cache.MaxBytes is %d, and must not be negative", opt.MaxBytes)
	case opt.MaxAge < 0:
		return fmt.Errorf("redis: Cache.MaxAge is %v, and must not be negative", opt.MaxAge)
	}
	return nil
}

func (o *CacheOptions) clone() *CacheOptions {
	if o == nil {
		return nil
	}
	clone := *o
	clone.Prefixes = slices.Clone(o.Prefixes)
	return &clone
}

func (o *CacheOptions) equal(other *CacheOptions) bool {
	return o.MaxBytes == other.MaxBytes && o.MaxAge == other.MaxAge && slices.Equal(o.Prefixes, other.Prefixes)
}

func (c *clientCache) covers(key string) bool {
	for _, prefix := range c.config.Prefixes {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return len(c.config.Prefixes) == 0
}

// clear drops every entry, for when keys may have moved to another server.
func (c *clientCache) clear() {
	if c != nil {
		c.store.Clear()
	}
}

func (c *clientCache) stats() CacheStats {
	if c == nil {
		return CacheStats{}
	}
	return CacheStats(c.store.Stats())
}
