// Command observe prints the trace of one request, and then serves the client's
// metrics on a loopback port until it is interrupted. It touches one key of its
// own, which expires.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/example/internal/playground"
	"github.com/redwing-go/redis/extra/redisotel"
	"github.com/redwing-go/redis/extra/redisprometheus"
)

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout)
	stop()
	if err != nil {
		log.Fatal("observe: ", err)
	}
}

func run(ctx context.Context, w io.Writer) error {
	out := log.New(w, "", 0)
	server, err := playground.Open()
	if err != nil {
		return err
	}
	defer server.Close()
	rdb := redis.NewClient(server.Options)
	defer func() { _ = rdb.Close() }() // fails only if it is closed already
	out.Printf("Using %s.\n\n", server.Description)

	// A service would use sdktrace.WithBatcher and an OTLP exporter here.
	spans := tracetest.NewInMemoryExporter()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans))
	if err := redisotel.InstrumentTracing(rdb, redisotel.WithTracerProvider(provider)); err != nil {
		return err
	}

	collector := redisprometheus.NewCollector("example", "redis", rdb)
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector)
	rdb.AddHook(collector)

	requestCtx, request := provider.Tracer("example").Start(ctx, "visit")
	err = visit(requestCtx, rdb)
	request.End()
	if err != nil {
		return err
	}
	printTrace(out, spans.GetSpans(), trace.SpanID{}, "")

	return serveMetrics(ctx, out, registry)
}

func visit(ctx context.Context, rdb *redis.Client) error {
	key := "redwing-observe:" + rand.Text()[:6]
	if err := rdb.Get(ctx, key).Err(); err != nil && err != redis.Nil {
		return err
	}
	_, err := rdb.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		pipe.Incr(ctx, key)
		pipe.Expire(ctx, key, time.Minute)
		return nil
	})
	if err != nil {
		return err
	}
	rdb.LPush(ctx, key, "tea") // fails, to show an error: the key is not a list
	return nil
}

// printTrace prints the spans under parent as a tree.
func printTrace(out *log.Logger, spans tracetest.SpanStubs, parent trace.SpanID, indent string) {
	for _, span := range spans {
		if span.Parent.SpanID() != parent {
			continue
		}
		attrs := attribute.NewSet(span.Attributes...)
		shown, _ := attrs.Filter(attribute.NewAllowKeysFilter("server.address", "server.port", "error.type"))
		took := span.EndTime.Sub(span.StartTime).Round(time.Microsecond)
		out.Printf("%-16s %9v  %s", indent+span.Name, took, shown.Encoded(attribute.DefaultEncoder()))
		printTrace(out, spans, span.SpanContext.SpanID(), indent+"  ")
	}
}

func serveMetrics(ctx context.Context, out *log.Logger, registry *prometheus.Registry) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	stop := context.AfterFunc(ctx, func() { _ = web.Close() }) // Serve reports how it ended
	defer stop()

	out.Printf("\nMetrics are at http://%s/metrics until Ctrl-C.", listener.Addr())
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
