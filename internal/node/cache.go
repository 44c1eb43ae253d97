package node

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cache"
)

// CacheConfig is the limits of a Cache.
type CacheConfig struct {
	MaxBytes int64
	Prefixes []string      // of the keys that are cached, or none for all
	MaxAge   time.Duration // 0 for no limit
}

// A Cache is the entries that the nodes of one client share. Its methods take nil for a
// cache that is off.
type Cache struct {
	store  *cache.Store
	config CacheConfig
}

// NewCache returns an empty cache.
func NewCache(config CacheConfig) *Cache {
	config.Prefixes = slices.Clone(config.Prefixes)
	return &Cache{store: cache.NewStore(config.MaxBytes, config.MaxAge), config: config}
}

// Matches reports whether c was made from config.
func (c *Cache) Matches(config CacheConfig) bool {
	return c != nil && c.config.MaxBytes == config.MaxBytes && c.config.MaxAge == config.MaxAge &&
		slices.Equal(c.config.Prefixes, config.Prefixes)
}

// Clear drops every entry, for when keys may have moved to another server.
func (c *Cache) Clear() {
	if c != nil {
		c.store.Clear()
	}
}

// Stats returns a snapshot.
func (c *Cache) Stats() cache.Stats {
	if c == nil {
		return cache.Stats{}
	}
	return c.store.Stats()
}

// ignores reports whether key is outside the cache's prefixes.
func (c *Cache) ignores(key string) bool {
	for _, prefix := range c.config.Prefixes {
		if strings.HasPrefix(key, prefix) {
			return false
		}
	}
	return len(c.config.Prefixes) > 0
}

type withoutCacheKey struct{}

// WithoutCache returns a context whose reads go to the server, and are not kept.
func WithoutCache(ctx context.Context) context.Context {
	return context.WithValue(ctx, withoutCacheKey{}, true)
}

func skipsCache(ctx context.Context) bool { return ctx.Value(withoutCacheKey{}) != nil }
