package redisotel

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/redwing-go/redis"
)

// fullStats is met by every client, though not by UniversalClient.
type fullStats interface {
	PoolLimits() redis.PoolLimits
	BatchStats() redis.BatchStats
	CacheStats() redis.CacheStats
}

// instruments makes observable instruments, and keeps them and their errors.
type instruments struct {
	meter metric.Meter
	all   []metric.Observable
	err   error
}

func (in *instruments) counter(name, unit, description string) metric.Int64Observable {
	return in.keep(in.meter.Int64ObservableCounter(name, metric.WithUnit(unit), metric.WithDescription(description)))
}

func (in *instruments) level(name, unit, description string) metric.Int64Observable {
	return in.keep(in.meter.Int64ObservableUpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(description)))
}

func (in *instruments) keep(o metric.Int64Observable, err error) metric.Int64Observable {
	in.all = append(in.all, o)
	in.err = errors.Join(in.err, err)
	return o
}

// observeStats reports rdb's own counters at each collection.
func observeStats(meter metric.Meter, rdb redis.UniversalClient, attrs []attribute.KeyValue) (metric.Registration, error) {
	in := &instruments{meter: meter}
	var (
		conns     = in.level("db.client.connection.count", "{connection}", "Open connections, by state.")
		most      = in.level("db.client.connection.max", "{connection}", "The most connections that may be open.")
		mostIdle  = in.level("db.client.connection.idle.max", "{connection}", "The most idle connections that are kept.")
		leastIdle = in.level("db.client.connection.idle.min", "{connection}", "The least idle connections that are kept.")
		pending   = in.level("db.client.connection.pending_requests", "{request}", "Waits for a connection now.")
		timeouts  = in.counter("db.client.connection.timeouts", "{timeout}", "Waits for a connection that timed out.")
		reused    = in.counter("redis.client.connection.hits", "{request}", "Times that an open connection was reused.")
		needed    = in.counter("redis.client.connection.misses", "{request}", "Times that a new connection was needed.")
		stale     = in.counter("redis.client.connection.stale", "{connection}", "Connections closed because they were old or dead.")

		trips = in.counter("redis.client.batch.round_trips", "{round_trip}", "Round trips to a server.")
		calls = in.counter("redis.client.batch.calls", "{call}", "Calls that the round trips carried.")

		hits          = in.counter("redis.client.cache.hits", "{read}", "Reads answered from memory.")
		misses        = in.counter("redis.client.cache.misses", "{read}", "Cacheable reads that went to the server.")
		evictions     = in.counter("redis.client.cache.evictions", "{entry}", "Entries dropped to stay within the budget.")
		invalidations = in.counter("redis.client.cache.invalidations", "{entry}", "Entries dropped because they may have changed.")
		entries       = in.level("redis.client.cache.entries", "{entry}", "Entries in the cache.")
		size          = in.level("redis.client.cache.size", "By", "Memory that the cache takes.")
	)
	if in.err != nil {
		return nil, in.err
	}
	pool := metric.WithAttributes(attrs...)
	idle := metric.WithAttributes(semconv.DBClientConnectionStateIdle)
	used := metric.WithAttributes(semconv.DBClientConnectionStateUsed)
	return meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		if p := rdb.PoolStats(); p != nil {
			o.ObserveInt64(conns, int64(p.IdleConns), pool, idle)
			o.ObserveInt64(conns, int64(p.TotalConns)-int64(p.IdleConns), pool, used)
			o.ObserveInt64(pending, int64(p.PendingRequests), pool)
			o.ObserveInt64(timeouts, int64(p.Timeouts), pool)
			o.ObserveInt64(reused, int64(p.Hits), pool)
			o.ObserveInt64(needed, int64(p.Misses), pool)
			o.ObserveInt64(stale, int64(p.StaleConns), pool)
		}
		if rdb, ok := rdb.(fullStats); ok {
			limits := rdb.PoolLimits()
			o.ObserveInt64(most, int64(limits.MaxConns), pool)
			o.ObserveInt64(mostIdle, int64(limits.MaxIdleConns), pool)
			o.ObserveInt64(leastIdle, int64(limits.MinIdleConns), pool)
			b := rdb.BatchStats()
			c := rdb.CacheStats()
			o.ObserveInt64(trips, int64(b.Batches), pool)
			o.ObserveInt64(calls, int64(b.Calls), pool)
			o.ObserveInt64(hits, int64(c.Hits), pool)
			o.ObserveInt64(misses, int64(c.Misses), pool)
			o.ObserveInt64(evictions, int64(c.Evictions), pool)
			o.ObserveInt64(invalidations, int64(c.Invalidations), pool)
			o.ObserveInt64(entries, c.Entries, pool)
			o.ObserveInt64(size, c.Bytes, pool)
		}
		return nil
	}, in.all...)
}
