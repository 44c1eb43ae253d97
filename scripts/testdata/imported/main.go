// Command imported uses the root module and extra/* by their import paths. Its
// argument is the version that it must find.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/extra/redisotel"
	"github.com/redwing-go/redis/extra/redisprometheus"
	"github.com/redwing-go/redis/redistest"
)

func main() {
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, version string) error {
	if "v"+redis.Version() != version {
		return fmt.Errorf("Version() is %s, but the modules are %s", redis.Version(), version)
	}
	server, err := redistest.Launch()
	if err != nil {
		return err
	}
	defer server.Close()
	rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer rdb.Close()

	spans := tracetest.NewSpanRecorder()
	provider := trace.NewTracerProvider(trace.WithSpanProcessor(spans))
	if err := redisotel.InstrumentTracing(rdb, redisotel.WithTracerProvider(provider)); err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	if err := registry.Register(redisprometheus.NewCollector("service", "redis", rdb)); err != nil {
		return err
	}

	if n, err := rdb.IncrBy(ctx, "visits", 7).Result(); n != 7 {
		return fmt.Errorf("INCRBY gave %d, %v", n, err)
	}
	metrics, err := registry.Gather()
	if len(metrics) == 0 || len(spans.Ended()) == 0 {
		return fmt.Errorf("got %d metrics and %d spans, %v", len(metrics), len(spans.Ended()), err)
	}
	fmt.Println("ok  the root, redisotel and redisprometheus at", version)
	return nil
}
