package redisotel

import (
	"slices"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/redwing-go/redis"
)

// TracingOption configures InstrumentTracing.
type TracingOption interface{ applyTracing(*tracingConfig) }

// MetricsOption configures InstrumentMetrics.
type MetricsOption interface{ applyMetrics(*metricsConfig) }

// Option configures either.
type Option interface {
	TracingOption
	MetricsOption
}

type config struct {
	system   string
	poolName string
	attrs    []attribute.KeyValue
}

type tracingConfig struct {
	config
	provider     trace.TracerProvider
	statements   bool
	caller       bool
	skipDials    bool
	needsParent  bool
	skipCommand  func(redis.Cmder) bool
	skipPipeline func([]redis.Cmder) bool
}

type metricsConfig struct {
	config
	provider metric.MeterProvider
	stop     <-chan struct{}
}

type (
	sharedOption  func(*config)
	tracingOption func(*tracingConfig)
	metricsOption func(*metricsConfig)
)

func (o sharedOption) applyTracing(c *tracingConfig)  { o(&c.config) }
func (o sharedOption) applyMetrics(c *metricsConfig)  { o(&c.config) }
func (o tracingOption) applyTracing(c *tracingConfig) { o(c) }
func (o metricsOption) applyMetrics(c *metricsConfig) { o(c) }

func newTracingConfig(opts []TracingOption) tracingConfig {
	c := tracingConfig{caller: true, skipCommand: DefaultCommandFilter}
	for _, opt := range opts {
		if opt != nil {
			opt.applyTracing(&c)
		}
	}
	if c.provider == nil {
		c.provider = otel.GetTracerProvider()
	}
	return c
}

func newMetricsConfig(opts []MetricsOption) metricsConfig {
	var c metricsConfig
	for _, opt := range opts {
		if opt != nil {
			opt.applyMetrics(&c)
		}
	}
	if c.provider == nil {
		c.provider = otel.GetMeterProvider()
	}
	return c
}

// WithAttributes adds attrs to every span or measurement.
func WithAttributes(attrs ...attribute.KeyValue) Option {
	return sharedOption(func(c *config) { c.attrs = append(c.attrs, attrs...) })
}

// WithDBSystem sets db.system.name. The default is "redis".
func WithDBSystem(dbSystem string) Option {
	return sharedOption(func(c *config) { c.system = dbSystem })
}

// WithPoolName sets db.client.connection.pool.name, which tells the metrics of one
// client's connections from another's. The default is made of the addresses and
// the DB in the client's options. Those of a failover client have no address, so the
// second such client is "FailoverClient/0#2": name them.
func WithPoolName(poolName string) Option {
	return sharedOption(func(c *config) { c.poolName = poolName })
}

// WithTracerProvider sets where spans go. The default is the global provider.
func WithTracerProvider(provider trace.TracerProvider) TracingOption {
	return tracingOption(func(c *tracingConfig) { c.provider = provider })
}

// WithDBStatement records keys and values in db.query.text, the script in
// db.stored_procedure.name, and the text of error replies. It is off by default.
// An argument is cut at 256 bytes, and a statement at about 4 KiB.
func WithDBStatement(on bool) TracingOption {
	return tracingOption(func(c *tracingConfig) { c.statements = on })
}

// WithCallerEnabled records the function, file and line that made each call. It is
// on by default.
func WithCallerEnabled(on bool) TracingOption {
	return tracingOption(func(c *tracingConfig) { c.caller = on })
}

// WithCommandFilter gives no span to a command for which filter is true, nor to a
// pipeline of only such commands. It replaces DefaultCommandFilter.
func WithCommandFilter(filter func(cmd redis.Cmder) bool) TracingOption {
	return tracingOption(func(c *tracingConfig) { c.skipCommand = filter })
}

// WithCommandsFilter gives no span to a pipeline or a transaction for which filter
// is true.
func WithCommandsFilter(filter func(cmds []redis.Cmder) bool) TracingOption {
	return tracingOption(func(c *tracingConfig) { c.skipPipeline = filter })
}

// WithDialFilter set to true gives no span to the opening of a connection.
func WithDialFilter(on bool) TracingOption {
	return tracingOption(func(c *tracingConfig) { c.skipDials = on })
}

// WithRequireParentSpan gives no span to a call whose context has none, such as the
// polls of an idle worker. Metrics still count it.
func WithRequireParentSpan() TracingOption {
	return tracingOption(func(c *tracingConfig) { c.needsParent = true })
}

// DefaultCommandFilter is true for the commands that log in: AUTH, and HELLO with
// a password. Passwords stay out of spans with any filter.
func DefaultCommandFilter(cmd redis.Cmder) bool {
	switch redis.OperationOf(cmd) {
	case "auth":
		return true
	case "hello":
		return slices.ContainsFunc(cmd.Args(), func(arg any) bool { return strings.EqualFold(argText(arg), "auth") })
	}
	return false
}

// BasicCommandFilter is another name for DefaultCommandFilter.
func BasicCommandFilter(cmd redis.Cmder) bool { return DefaultCommandFilter(cmd) }

// WithMeterProvider sets where metrics go. The default is the global provider.
func WithMeterProvider(mp metric.MeterProvider) MetricsOption {
	return metricsOption(func(c *metricsConfig) { c.provider = mp })
}

// WithCloseChan ends the metrics when closeChan is closed. Without it the provider
// keeps the client in memory, even after the client's Close.
func WithCloseChan(closeChan chan struct{}) MetricsOption {
	return metricsOption(func(c *metricsConfig) { c.stop = closeChan })
}

// WithSemConvCompliantMetrics lets programs written for go-redis compile. It has no
// effect, since the metrics always follow the conventions.
func WithSemConvCompliantMetrics(on bool) MetricsOption {
	return metricsOption(func(*metricsConfig) {})
}
