package redisprometheus_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/extra/redisprometheus"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var (
	ctx    = context.Background()
	server *redistest.Server
)

func TestRedisPrometheus(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	RunSpecs(t, "redisprometheus")
}

var _ = BeforeSuite(func() { server = redistest.Start(GinkgoT()) })

// samples maps each series, without the "shop_redis_" before it, to its value.
type samples map[string]float64

func (s samples) named(name string) samples {
	found := samples{}
	for series, value := range s {
		if labels, ok := strings.CutPrefix(series, name+"{"); ok {
			found[strings.TrimSuffix(labels, "}")] = value
		}
	}
	return found
}

func (s samples) calls() samples  { return s.named("command_duration_seconds_count") }
func (s samples) errors() samples { return s.named("command_errors_total") }

func call(command, server string) string { return fmt.Sprintf("command=%q,server=%q", command, server) }

func failure(command, kind, server string) string {
	return fmt.Sprintf("command=%q,kind=%q,server=%q", command, kind, server)
}

// serve returns a function that scrapes collector over HTTP, and lints what it gets.
func serve(collector prometheus.Collector) func() samples {
	registry := prometheus.NewPedanticRegistry()
	Expect(registry.Register(collector)).To(Succeed())
	web := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true}))
	DeferCleanup(web.Close)
	return func() samples {
		GinkgoHelper()
		resp, err := web.Client().Get(web.URL)
		Expect(err).NotTo(HaveOccurred())
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		Expect(err).NotTo(HaveOccurred())
		Expect(resp.StatusCode).To(Equal(http.StatusOK), "%s", body)
		Expect(promlint.New(bytes.NewReader(body)).Lint()).To(BeEmpty())

		all := samples{}
		for line := range strings.Lines(string(body)) {
			if line, ok := strings.CutPrefix(strings.TrimSpace(line), "shop_redis_"); ok {
				space := strings.LastIndexByte(line, ' ')
				all[line[:space]], err = strconv.ParseFloat(line[space+1:], 64)
				Expect(err).NotTo(HaveOccurred())
			}
		}
		return all
	}
}

func instrument(rdb redis.UniversalClient) func() samples {
	collector := redisprometheus.NewCollector("shop", "redis", rdb)
	rdb.AddHook(collector)
	return serve(collector)
}

type fixedStats struct{}

func (fixedStats) PoolStats() *redis.PoolStats {
	return &redis.PoolStats{Hits: 1, Misses: 2, Timeouts: 3, WaitCount: 4, WaitDurationNs: 5e9, TotalConns: 6, IdleConns: 7, StaleConns: 8, PendingRequests: 9}
}
func (fixedStats) BatchStats() redis.BatchStats { return redis.BatchStats{Batches: 10, Calls: 11} }
func (fixedStats) CacheStats() redis.CacheStats {
	return redis.CacheStats{Hits: 12, Misses: 13, Evictions: 14, Invalidations: 15, Entries: 16, Bytes: 17}
}

var _ = Describe("Collector", func() {
	BeforeEach(func() { Expect(Connect(redis.Options{Addr: server.Addr()}).FlushAll(ctx).Err()).To(Succeed()) })

	It("has a metric for each statistic", func() {
		Expect(serve(redisprometheus.NewCollector("shop", "redis", fixedStats{}))()).To(Equal(samples{
			"pool_hit_total": 1, "pool_miss_total": 2, "pool_timeout_total": 3, "pool_wait_total": 4, "pool_wait_seconds_total": 5,
			"pool_conn_total_current": 6, "pool_conn_idle_current": 7, "pool_conn_stale_total": 8, "pool_pending_current": 9,
			"batch_round_trips_total": 10, "batch_calls_total": 11,
			"cache_hits_total": 12, "cache_misses_total": 13, "cache_evictions_total": 14, "cache_invalidations_total": 15,
			"cache_entries": 16, "cache_size_bytes": 17,
		}))
	})

	It("takes a getter with only PoolStats", func() {
		getter := struct{ redisprometheus.StatGetter }{fixedStats{}}
		Expect(serve(redisprometheus.NewCollector("shop", "redis", getter))()).To(HaveLen(9))
	})

	DescribeTable("counts concurrent calls once, at their servers", func(newClient func() redis.UniversalClient, servers int) {
		rdb := newClient()
		scrape := instrument(rdb)
		cmds := make([]redis.Cmder, 64)
		var wg sync.WaitGroup
		for i := range cmds {
			wg.Go(func() { cmds[i] = rdb.Set(ctx, strconv.Itoa(i), i, 0) })
		}
		scrape()
		wg.Wait()
		want := samples{}
		for _, cmd := range cmds {
			want[call("set", redis.ExecutionOf(cmd).Addr)]++
		}
		got := scrape()
		Expect(got.calls()).To(And(Equal(want), HaveLen(servers)))
		Expect(got.errors()).To(BeEmpty())
		Expect(got["batch_calls_total"]).To(BeNumerically(">=", 64))
		Expect(got["pool_conn_total_current"]).To(BeNumerically(">=", servers))

		rdb.Pipelined(ctx, func(p redis.Pipeliner) error {
			for i := range cmds {
				p.Get(ctx, strconv.Itoa(i))
			}
			return nil
		})
		if servers > 1 {
			Expect(scrape().calls()).To(HaveKeyWithValue(call("pipeline", "several"), 1.0))
		}
	},
		Entry("Client", func() redis.UniversalClient { return Connect(redis.Options{Addr: server.Addr()}) }, 1),
		Entry("failover client", func() redis.UniversalClient {
			set := redistest.StartSentinel(GinkgoT(), 0, 1)
			return ConnectFailover(redis.FailoverOptions{MasterName: set.MasterName(), SentinelAddrs: set.Addrs()})
		}, 1),
		Entry("Ring", func() redis.UniversalClient {
			return ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": server.Addr(), "b": redistest.Start(GinkgoT()).Addr()}})
		}, 2),
		Entry("Cluster", func() redis.UniversalClient {
			return ConnectCluster(redis.ClusterOptions{Addrs: redistest.StartCluster(GinkgoT(), 3, 0).Addrs()})
		}, 3),
	)

	It("times a batch as one call, and counts its errors by command, without Nil", func() {
		rdb := Connect(redis.Options{Addr: server.Addr()})
		scrape := instrument(rdb)
		for _, pipe := range []redis.Pipeliner{rdb.Pipeline(), rdb.TxPipeline()} {
			pipe.Get(ctx, "missing")
			pipe.Set(ctx, "k", "v", 0)
			pipe.Incr(ctx, "k")
			pipe.Exec(ctx)
		}
		got := scrape()
		Expect(got.calls()).To(Equal(samples{call("pipeline", server.Addr()): 1, call("transaction", server.Addr()): 1}))
		Expect(got.errors()).To(Equal(samples{failure("incr", "reply", server.Addr()): 2}))
	})

	It("measures in seconds", func() {
		rdb := Connect(redis.Options{Addr: server.Addr()})
		scrape := instrument(rdb)
		rdb.Do(ctx, "blpop", "l", 0.05)
		Expect(scrape().named("command_duration_seconds_sum")).To(ConsistOf(And(BeNumerically(">=", 0.04), BeNumerically("<", 40))))
	})

	It("tells cache hits from round trips", func() {
		rdb := Connect(redis.Options{Addr: server.Addr(), Cache: &redis.CacheOptions{}})
		scrape := instrument(rdb)
		Eventually(func() bool { return redis.ExecutionOf(rdb.Get(ctx, "k")).Cached }).Should(BeTrue())
		got := scrape()
		Expect(got.calls()).To(And(HaveKeyWithValue(call("get", "cache"), 1.0), HaveKey(call("get", server.Addr()))))
		Expect(got["cache_hits_total"]).To(Equal(1.0))
	})

	DescribeTable("sorts errors into kinds", func(err error, kind string) {
		rdb := Connect(redis.Options{Addr: server.Addr(), MaxRetries: -1, Dialer: func(context.Context, string, string) (net.Conn, error) { return nil, err }})
		scrape := instrument(rdb)
		rdb.Get(ctx, "k")
		Expect(scrape().errors()).To(Equal(samples{failure("get", kind, server.Addr()): 1}))
	},
		Entry(nil, &net.OpError{Op: "dial", Err: errors.New("refused")}, "network"),
		Entry(nil, &net.DNSError{IsTimeout: true}, "timeout"),
		Entry(nil, errors.New("odd"), "other"),
	)

	It("has a kind for the client's own errors", func() {
		rdb := Connect(redis.Options{Addr: server.Addr()})
		scrape := instrument(rdb)
		rdb.Set(ctx, "k", struct{}{}, 0)
		rdb.Do(ctx, "select", 1)
		_ = rdb.Process(ctx, redis.NewIntCmd(ctx, "time"))
		Expect(scrape().errors()).To(Equal(samples{
			failure("set", "bad_argument", "none"):      1,
			failure("select", "misuse", server.Addr()):  1,
			failure("time", "bad_reply", server.Addr()): 1,
		}))
	})

	It("counts calls that reach no server", func() {
		rdb := Connect(redis.Options{Addr: server.Addr()})
		scrape := instrument(rdb)
		canceled, cancel := context.WithCancel(ctx)
		cancel()
		rdb.Get(canceled, "k")
		Expect(scrape().errors()).To(Equal(samples{failure("get", "canceled", "none"): 1}))
	})

	It("gives unknown commands one label", func() {
		rdb := Connect(redis.Options{Addr: server.Addr()})
		scrape := instrument(rdb)
		for i := range 20 {
			rdb.Do(ctx, "\xff"+strconv.Itoa(i))
			rdb.Do(ctx, "cluster", i)
		}
		Expect(scrape().calls()).To(Equal(samples{call("other", server.Addr()): 40}))
	})

	It("keeps a limited number of servers, and makes room by forgetting idle ones", func() {
		// Every name leads to the one real server.
		ring := ConnectRing(redis.RingOptions{
			HeartbeatFrequency: -1, DisableIdentity: true,
			Dialer: func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", server.Addr()) },
		})
		var minutes atomic.Int64
		collector := redisprometheus.NewCollector("shop", "redis", ring)
		collector.SetClock(func() time.Time { return time.Unix(60*minutes.Load(), 0) })
		collector.SetServerLimit(8)
		ring.AddHook(collector)
		scrape := serve(collector)
		visit := func(i int) string {
			addr := "node" + strconv.Itoa(i) + ":6379"
			ring.SetAddrs(map[string]string{"only": addr})
			Expect(ring.Get(ctx, "k").Err()).To(Equal(redis.Nil))
			return addr
		}
		for i := range 12 {
			visit(i)
		}
		Expect(scrape().calls()).To(And(HaveLen(9), HaveKeyWithValue(call("get", "other"), 4.0)))

		minutes.Store(15)
		busy := visit(0)
		scrape()
		fresh := visit(12)
		Expect(scrape().calls()).To(Equal(samples{call("get", busy): 2, call("get", fresh): 1, call("get", "other"): 4}))
	})

	It("is refused by the registry, with the reason, for a nil client or a bad name", func() {
		registry := prometheus.NewRegistry()
		for _, getter := range []redisprometheus.StatGetter{nil, (*redis.Client)(nil)} {
			Expect(registry.Register(redisprometheus.NewCollector("", "", getter))).To(MatchError(ContainSubstring("the client is nil")))
		}
		rdb := Connect(redis.Options{Addr: server.Addr()})
		collector := redisprometheus.NewCollector("\xff", "", rdb)
		Expect(registry.Register(collector)).To(MatchError(ContainSubstring("not a valid metric name")))
		rdb.AddHook(collector)
		Expect(rdb.Ping(ctx).Err()).To(Succeed())
	})

	It("shares a registry with another client's", func() {
		registry := prometheus.NewPedanticRegistry()
		for _, name := range []string{"sessions", "queue"} {
			labelled := prometheus.WrapRegistererWith(prometheus.Labels{"client": name}, registry)
			Expect(labelled.Register(redisprometheus.NewCollector("shop", "redis", Connect(redis.Options{Addr: server.Addr()})))).To(Succeed())
		}
		Expect(registry.Gather()).To(HaveEach(HaveField("Metric", HaveLen(2))))
	})
})
