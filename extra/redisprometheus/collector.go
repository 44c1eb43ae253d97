// Package redisprometheus exposes a Redis client's statistics to Prometheus. It knows
// the client's counters and what a hook sees, and nothing of the servers' own statistics.
//
//	collector := redisprometheus.NewCollector("shop", "redis", rdb)
//	prometheus.MustRegister(collector)
//	rdb.AddHook(collector) // for latency and errors
//
// # Metrics
//
// Names start with the namespace and the subsystem. These have no labels, and are
// sums over all of the client's servers:
//
//	pool_hit_total, pool_miss_total, pool_timeout_total, pool_conn_stale_total
//	pool_wait_total, pool_wait_seconds_total, pool_pending_current
//	pool_conn_total_current, pool_conn_idle_current
//	batch_round_trips_total, batch_calls_total
//	cache_hits_total, cache_misses_total, cache_evictions_total
//	cache_invalidations_total, cache_entries, cache_size_bytes
//
// These need the hook:
//
//	command_duration_seconds{command, server}
//	command_errors_total{command, server, kind}
//
// # Labels
//
// command is a name such as "get" or "client list", or "other" for one that the
// client does not know. A batch is timed as one "pipeline" or "transaction", and
// its errors are counted under its commands' own names.
//
// server is an address, or "cache" for a cache hit, "several" for a batch that was
// spread over servers, or "none" if no single server was tried. At most 256 addresses
// are kept, and further ones are "other". An address that was not used for 15 minutes
// loses its series after the next scrape, which makes room.
//
// kind is what [redis.ErrorKindOf] gives, such as "timeout", "unavailable" or "bad_argument",
// but "reply" for every error reply, and "pool" for both errors of the pool. It is "other"
// only for an error of the program's own code, such as a hook. redis.Nil is not an error.
package redisprometheus

import (
	"errors"
	"reflect"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/redwing-go/redis"
)

// StatGetter is a client of any kind. If it has BatchStats and CacheStats, as all
// of them do, those are collected too.
type StatGetter interface {
	PoolStats() *redis.PoolStats
}

type fullStatGetter interface {
	BatchStats() redis.BatchStats
	CacheStats() redis.CacheStats
}

// Collector is a prometheus.Collector for one client. It is also a redis.Hook:
// added to the client, it times calls and counts errors.
type Collector struct {
	getter StatGetter
	pool   stats[*redis.PoolStats]
	batch  stats[redis.BatchStats]
	cache  stats[redis.CacheStats]

	now      func() time.Time
	servers  *servers
	duration *prometheus.HistogramVec
	errors   *prometheus.CounterVec
}

var _ prometheus.Collector = (*Collector)(nil)

// NewCollector returns a collector for getter. Registering it fails if getter is
// nil. To register several, give each its own subsystem, or a label with
// prometheus.WrapRegistererWith.
func NewCollector(namespace, subsystem string, getter StatGetter) *Collector {
	if v := reflect.ValueOf(getter); v.Kind() == reflect.Pointer && v.IsNil() {
		getter = nil
	}
	desc := func(name, help string) *prometheus.Desc {
		return prometheus.NewDesc(prometheus.BuildFQName(namespace, subsystem, name), help, nil, nil)
	}
	return &Collector{
		getter:  getter,
		pool:    poolStats(desc),
		batch:   batchStats(desc),
		cache:   cacheStats(desc),
		now:     time.Now,
		servers: &servers{limit: maxServers, byAddr: map[string]*usage{}},
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: namespace, Subsystem: subsystem, Name: "command_duration_seconds",
			Help:    "Duration of calls, with their retries and any time that they block.",
			Buckets: []float64{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5},
		}, []string{"command", "server"}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Subsystem: subsystem, Name: "command_errors_total",
			Help: "Commands that failed.",
		}, []string{"command", "server", "kind"}),
	}
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(descs chan<- *prometheus.Desc) {
	if c.getter == nil {
		descs <- prometheus.NewInvalidDesc(errors.New("redisprometheus: the client is nil"))
		return
	}
	c.pool.describe(descs)
	c.batch.describe(descs)
	c.cache.describe(descs)
	c.duration.Describe(descs)
	c.errors.Describe(descs)
}

// Collect implements prometheus.Collector. It asks no server.
func (c *Collector) Collect(metrics chan<- prometheus.Metric) {
	if c.getter == nil {
		return
	}
	if pool := c.getter.PoolStats(); pool != nil {
		c.pool.collect(metrics, pool)
	}
	if full, ok := c.getter.(fullStatGetter); ok {
		c.batch.collect(metrics, full.BatchStats())
		c.cache.collect(metrics, full.CacheStats())
	}
	c.duration.Collect(metrics)
	c.errors.Collect(metrics)
	// Last, so that every call is in at least one scrape.
	c.servers.expire(c.now(), func(addr string) {
		c.duration.DeletePartialMatch(prometheus.Labels{"server": addr})
		c.errors.DeletePartialMatch(prometheus.Labels{"server": addr})
	})
}
