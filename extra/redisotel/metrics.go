package redisotel

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/redwing-go/redis"
)

// buckets are the conventions' bounds, and three below a millisecond, where most
// calls to Redis end.
var buckets = []float64{0.0001, 0.00025, 0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 10}

// InstrumentMetrics measures rdb's calls, connections, batches and cache. Call it
// once, before rdb is used. WithCloseChan ends it.
//
// The histograms are db.client.operation.duration, and db.client.connection.wait_time,
// .use_time and .create_time. use_time is of the calls that were answered at their first
// attempt, and create_time leaves out the login.
//
// The other metrics are sums over all of rdb's servers: db.client.connection.count, .max,
// .idle.max, .idle.min, .pending_requests and .timeouts; redis.client.connection.hits,
// .misses and .stale; redis.client.batch.round_trips and .calls; redis.client.cache.hits,
// .misses, .evictions, .invalidations, .entries and .size.
func InstrumentMetrics(rdb redis.UniversalClient, opts ...MetricsOption) error {
	if err := checkClient(rdb); err != nil {
		return err
	}
	c := newMetricsConfig(opts)
	meter := c.provider.Meter(scopeName, metric.WithInstrumentationVersion(redis.Version()), metric.WithSchemaURL(semconv.SchemaURL))
	common := c.clientAttrs(rdb)
	poolName, freeName := c.claimPoolName(rdb)
	pool := slices.Clip(append([]attribute.KeyValue{semconv.DBClientConnectionPoolName(poolName)}, common...))

	var errs error
	histogram := func(name, description string) metric.Float64Histogram {
		h, err := meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description), metric.WithExplicitBucketBoundaries(buckets...))
		errs = errors.Join(errs, err)
		return h
	}
	h := &metricsHook{
		stop:     c.stop,
		common:   common,
		pool:     metric.WithAttributes(pool...),
		duration: histogram("db.client.operation.duration", "Duration of database client operations."),
		wait:     histogram("db.client.connection.wait_time", "The time that a call waited for a connection."),
		use:      histogram("db.client.connection.use_time", "The time that a call had a connection, which it may have shared."),
		create:   histogram("db.client.connection.create_time", "The time that it took to open a connection."),
	}
	if errs != nil {
		freeName()
		return fmt.Errorf("redisotel: cannot create the histograms: %w", errs)
	}
	registration, err := observeStats(meter, rdb, pool)
	if err != nil {
		freeName()
		return fmt.Errorf("redisotel: cannot observe the client's statistics: %w", err)
	}
	if c.stop != nil {
		go func() {
			defer freeName()
			<-c.stop
			if err := registration.Unregister(); err != nil {
				otel.Handle(err)
			}
		}()
	}
	addHook(rdb, h)
	return nil
}

type metricsHook struct {
	stop                        <-chan struct{}
	common                      []attribute.KeyValue
	pool                        metric.MeasurementOption
	duration, wait, use, create metric.Float64Histogram
}

func (h *metricsHook) stopped() bool {
	select {
	case <-h.stop:
		return true
	default:
		return false
	}
}

func (h *metricsHook) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		started := time.Now()
		conn, err := next(ctx, network, addr)
		if err == nil && !h.stopped() {
			h.create.Record(ctx, time.Since(started).Seconds(), h.pool)
		}
		return conn, err
	}
}

func (h *metricsHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		started := time.Now()
		err := next(ctx, cmd)
		h.record(ctx, time.Since(started), commandCall(cmd), err)
		return err
	}
}

func (h *metricsHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		started := time.Now()
		err := next(ctx, cmds)
		h.record(ctx, time.Since(started), pipelineCall(cmds), err)
		return err
	}
}

func (h *metricsHook) record(ctx context.Context, took time.Duration, c call, err error) {
	if h.stopped() {
		return
	}
	e := c.execution()
	attrs := make([]attribute.KeyValue, 0, len(h.common)+7)
	attrs = append(attrs, h.common...)
	attrs = append(attrs, semconv.DBOperationName(c.operation))
	attrs = c.appendOutcome(attrs, e, err)
	h.duration.Record(ctx, took.Seconds(), metric.WithAttributeSet(attribute.NewSet(attrs...)))
	if e.Attempts > 0 {
		h.wait.Record(ctx, e.Waited.Seconds(), h.pool)
	}
	// Any other call's time has pauses in it, or it may never have had a connection.
	isAnswered := err == nil || (replyText(err) != "" && !redis.IsAuthError(err))
	if e.Attempts == 1 && isAnswered {
		h.use.Record(ctx, max(took-e.Waited, 0).Seconds(), h.pool)
	}
}
