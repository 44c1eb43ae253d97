package redisotel

import (
	"context"
	"net"
	"runtime"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/redwing-go/redis"
)

// InstrumentTracing gives each of rdb's calls a span, whose parent is the span in
// the call's context, and a "redis.dial" span to each connection that a traced call
// opens. Call it once, before rdb is used.
func InstrumentTracing(rdb redis.UniversalClient, opts ...TracingOption) error {
	if err := checkClient(rdb); err != nil {
		return err
	}
	h := &tracingHook{tracingConfig: newTracingConfig(opts)}
	h.common = h.clientAttrs(rdb)
	h.tracer = h.provider.Tracer(scopeName, trace.WithInstrumentationVersion(redis.Version()), trace.WithSchemaURL(semconv.SchemaURL))
	addHook(rdb, h)
	return nil
}

type tracingHook struct {
	tracingConfig
	tracer trace.Tracer
	common []attribute.KeyValue
}

var clientKind = trace.WithSpanKind(trace.SpanKindClient)

func (h *tracingHook) DialHook(next redis.DialHook) redis.DialHook {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		// Dials in the background would flood an outage with traces of one span.
		if h.skipDials || !hasParent(ctx) {
			return next(ctx, network, addr)
		}
		ctx, span := h.tracer.Start(ctx, "redis.dial", clientKind, trace.WithAttributes(appendServer(h.common, addr)...))
		defer span.End()
		conn, err := next(ctx, network, addr)
		span.SetAttributes(dialledPeer(conn, err).appendTo(nil)...)
		if err != nil {
			kind := errorType(err)
			span.SetAttributes(semconv.ErrorTypeKey.String(kind))
			span.SetStatus(codes.Error, describe(err, kind, false))
		}
		return conn, err
	}
}

func hasParent(ctx context.Context) bool { return trace.SpanContextFromContext(ctx).IsValid() }

// ignores reports whether no call under ctx gets a span.
func (h *tracingHook) ignores(ctx context.Context) bool { return h.needsParent && !hasParent(ctx) }

func (h *tracingHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if h.ignores(ctx) || h.skips(cmd) {
			return next(ctx, cmd)
		}
		return h.trace(ctx, commandCall(cmd), func(ctx context.Context) error { return next(ctx, cmd) })
	}
}

func (h *tracingHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		if h.ignores(ctx) {
			return next(ctx, cmds)
		}
		c := pipelineCall(cmds)
		isFiltered := h.skipPipeline != nil && h.skipPipeline(cmds)
		if isFiltered || !slices.ContainsFunc(c.cmds, h.keeps) {
			return next(ctx, cmds)
		}
		return h.trace(ctx, c, func(ctx context.Context) error { return next(ctx, cmds) })
	}
}

func (h *tracingHook) skips(cmd redis.Cmder) bool { return h.skipCommand != nil && h.skipCommand(cmd) }
func (h *tracingHook) keeps(cmd redis.Cmder) bool { return !h.skips(cmd) }

// isPrivate reports whether cmd's arguments must stay out of spans, even as quoted in a reply.
func (h *tracingHook) isPrivate(cmd redis.Cmder) bool { return mayHoldPassword(cmd) || h.skips(cmd) }

func (h *tracingHook) trace(ctx context.Context, c call, run func(context.Context) error) error {
	name := c.operation
	if name == other {
		name = h.systemName()
	}
	ctx, span := h.tracer.Start(ctx, name, clientKind,
		trace.WithAttributes(append(h.common, semconv.DBOperationName(c.operation))...))
	// Not "defer span.End()", which would record the value of a panic.
	defer func() { span.End() }()
	if !span.IsRecording() {
		return run(ctx)
	}
	attrs := h.appendRequest(make([]attribute.KeyValue, 0, 10), c)

	err := run(ctx)

	e := c.execution()
	attrs = c.appendOutcome(attrs, e, err)
	if e.Attempts > 1 {
		attrs = append(attrs, attemptsKey.Int(e.Attempts))
	}
	span.SetAttributes(attrs...)
	if failed(err) {
		withReply := h.statements && !slices.ContainsFunc(c.cmds, h.isPrivate)
		span.SetStatus(codes.Error, describe(err, c.errorType(err), withReply))
	}
	return err
}

// appendRequest appends what is known before the call, and too costly to work out
// for a span that is not sampled.
func (h *tracingHook) appendRequest(attrs []attribute.KeyValue, c call) []attribute.KeyValue {
	if len(c.cmds) > 1 {
		attrs = append(attrs, semconv.DBOperationBatchSize(len(c.cmds)))
	}
	if h.caller {
		attrs = appendCaller(attrs)
	}
	if !h.statements {
		return attrs
	}
	if name := procedure(c.cmds[0]); name != "" && len(c.cmds) == 1 {
		attrs = append(attrs, semconv.DBStoredProcedureName(name))
	}
	shown := slices.DeleteFunc(slices.Clone(c.cmds), h.skips)
	return append(attrs, semconv.DBQueryText(statement(shown)))
}

// appendCaller appends the code that called the client: the first frame past the
// hooks, and then past the client.
func appendCaller(attrs []attribute.KeyValue) []attribute.KeyValue {
	const ownFrames = 3 // runtime.Callers, this function and appendRequest
	var pcs [32]uintptr
	n := runtime.Callers(ownFrames, pcs[:])
	frames := runtime.CallersFrames(pcs[:n])
	pastHooks := false
	for {
		frame, more := frames.Next()
		inClient := strings.HasPrefix(frame.Function, "github.com/redwing-go/redis.")
		inHook := strings.Contains(frame.Function, ".ProcessHook.") || strings.Contains(frame.Function, ".ProcessPipelineHook.")
		if pastHooks && !inClient {
			return append(attrs, semconv.CodeFunctionName(frame.Function), semconv.CodeFilePath(frame.File), semconv.CodeLineNumber(frame.Line))
		}
		if !more {
			return attrs
		}
		pastHooks = inClient && !inHook
	}
}
