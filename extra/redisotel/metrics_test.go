package redisotel_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/semconv/v1.41.0/dbconv"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/extra/redisotel"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

// A point is one series. A histogram's Value is its count.
type point struct {
	Attrs attrs
	Value int64
	Sum   float64
}

func pointOf(value int, labels ...types.GomegaMatcher) types.GomegaMatcher {
	return And(HaveField("Value", int64(value)), HaveField("Attrs", And(labels...)))
}

var _ = Describe("InstrumentMetrics", func() {
	const duration = "db.client.operation.duration"
	var reader *sdkmetric.ManualReader
	instrument := func(rdb redis.UniversalClient, opts ...redisotel.MetricsOption) redis.UniversalClient {
		GinkgoHelper()
		reader = sdkmetric.NewManualReader()
		provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))
		Expect(redisotel.InstrumentMetrics(rdb, append(opts, redisotel.WithMeterProvider(provider))...)).To(Succeed())
		return rdb
	}
	points := func(name string) (found []point) {
		GinkgoHelper()
		var all metricdata.ResourceMetrics
		Expect(reader.Collect(ctx, &all)).To(Succeed())
		for _, scope := range all.ScopeMetrics {
			for _, m := range scope.Metrics {
				if m.Name != name {
					continue
				}
				switch data := m.Data.(type) {
				case metricdata.Sum[int64]:
					for _, p := range data.DataPoints {
						found = append(found, point{Attrs: asMap(p.Attributes.ToSlice()), Value: p.Value})
					}
				case metricdata.Histogram[float64]:
					Expect(m.Unit).To(Equal("s"))
					for _, p := range data.DataPoints {
						found = append(found, point{asMap(p.Attributes.ToSlice()), int64(p.Count), p.Sum})
					}
				}
			}
		}
		return found
	}

	DescribeTable("counts each call once, at its server", func(newClient kind) {
		rdb, homeOf := newClient()
		instrument(rdb)
		perServer := map[string]int{}
		for i := range 32 {
			Expect(rdb.Set(ctx, Key(i), i, 0).Err()).To(Succeed())
			perServer[homeOf(Key(i))]++
		}
		var want []types.GomegaMatcher
		for addr, n := range perServer {
			want = append(want, pointOf(n, at("server", addr), include(attrs{"db.system.name": "redis", "db.operation.name": "SET"})))
		}
		Expect(points(duration)).To(ConsistOf(want))
		Expect(points("db.client.connection.wait_time")).To(ConsistOf(pointOf(32)))
		Expect(points("db.client.connection.create_time")).To(ConsistOf(HaveField("Value", BeNumerically(">=", len(perServer)))))
		Expect(points("redis.client.batch.calls")).To(ConsistOf(HaveField("Value", BeNumerically(">=", 32))))
	}, kinds)

	DescribeTable("has the limits of all its servers' pools", func(newClient kind) {
		rdb, homeOf := newClient()
		instrument(rdb)
		homes := map[string]bool{}
		for i := range 32 {
			Expect(rdb.Set(ctx, Key(i), i, 0).Err()).To(Succeed())
			homes[homeOf(Key(i))] = true
		}
		size := Connect(redis.Options{Addr: server.Addr()}).Options().PoolSize
		if cluster, ok := rdb.(*redis.ClusterClient); ok {
			size = cluster.Options().PoolSize
		}
		Expect(points("db.client.connection.max")).To(ConsistOf(pointOf(size * len(homes))))
		Expect(points("db.client.connection.idle.max")).To(ConsistOf(pointOf(size * len(homes))))
		Expect(points("db.client.connection.idle.min")).To(ConsistOf(pointOf(0)))
		Expect(points("db.client.connection.use_time")).To(ConsistOf(pointOf(32)))
	}, kinds)

	It("has each metric of connections that the conventions have, with their kind and unit", func() {
		rdb := Connect(redis.Options{Addr: server.Addr(), PoolSize: 5, MaxActiveConns: 7, MaxIdleConns: 3, MinIdleConns: 1, DB: 4})
		instrument(rdb)
		for range 2 { // the second needs a new connection
			Expect(Closing(rdb.Conn()).Ping(ctx).Err()).To(Succeed())
		}
		Expect(points("db.client.connection.max")).To(ConsistOf(pointOf(7)))
		Expect(points("db.client.connection.idle.max")).To(ConsistOf(pointOf(3)))
		Expect(points("db.client.connection.idle.min")).To(ConsistOf(pointOf(1)))

		level := And(BeAssignableToTypeOf(metricdata.Sum[int64]{}), HaveField("IsMonotonic", false))
		counter := HaveField("IsMonotonic", true)
		histogram := BeAssignableToTypeOf(metricdata.Histogram[float64]{})
		type convention interface {
			Name() string
			Unit() string
		}
		var all metricdata.ResourceMetrics
		Expect(reader.Collect(ctx, &all)).To(Succeed())
		for want, data := range map[convention]types.GomegaMatcher{
			dbconv.ClientConnectionCount{}:           level,
			dbconv.ClientConnectionMax{}:             level,
			dbconv.ClientConnectionIdleMax{}:         level,
			dbconv.ClientConnectionIdleMin{}:         level,
			dbconv.ClientConnectionPendingRequests{}: level,
			dbconv.ClientConnectionTimeouts{}:        counter,
			dbconv.ClientConnectionCreateTime{}:      histogram,
			dbconv.ClientConnectionWaitTime{}:        histogram,
			dbconv.ClientConnectionUseTime{}:         histogram,
		} {
			Expect(all.ScopeMetrics[0].Metrics).To(ContainElement(And(HaveField("Name", want.Name()), HaveField("Unit", want.Unit()), HaveField("Data", data))))
			Expect(points(want.Name())).To(HaveEach(HaveField("Attrs", HaveKeyWithValue("db.client.connection.pool.name", server.Addr()+"/4"))))
		}
	})

	It("tells the pools of failover clients apart, while they are measured", func() {
		nameOfNew := func(opts ...redisotel.MetricsOption) any {
			instrument(ConnectFailover(redis.FailoverOptions{MasterName: sentinel.MasterName(), SentinelAddrs: sentinel.Addrs(), DB: 9}), opts...)
			return points("db.client.connection.max")[0].Attrs["db.client.connection.pool.name"]
		}
		stop := make(chan struct{})
		Expect(nameOfNew(redisotel.WithCloseChan(stop))).To(Equal("FailoverClient/9"))
		Expect(nameOfNew(redisotel.WithCloseChan(stop))).To(Equal("FailoverClient/9#2"))
		close(stop)
		Eventually(func() any { return nameOfNew() }).Should(Equal("FailoverClient/9"))
	})

	It("has the IP address of a server that is known by name", func() {
		Expect(instrument(Connect(redis.Options{Addr: byName(server.Addr())})).Ping(ctx).Err()).To(Succeed())
		Expect(points(duration)).To(ConsistOf(pointOf(1, at("server", byName(server.Addr())), at("network.peer", server.Addr()))))
	})

	It("names the client's own errors, and a module's", func() {
		fake := fakeserver.Start(GinkgoT(), fakeserver.Replies(map[string]string{
			"get": "-REDIRECT 127.0.0.1:1\r\n", "incr": "*0\r\n", "decr": "-Bad capacity\r\n", "del": "-SEARCH_SYNTAX near x\r\n",
		}))
		rdb := instrument(Connect(redis.Options{Addr: fake.Addr(), MaxRetries: -1}))
		rdb.Incr(ctx, "k")
		rdb.Decr(ctx, "k")
		rdb.Del(ctx, "k")
		rdb.Set(ctx, "k", struct{}{}, 0)
		rdb.Get(ctx, "k") // last, since a later call would follow the redirect
		uncoded := func(kind string) types.GomegaMatcher {
			return pointOf(1, HaveKeyWithValue("error.type", kind), Not(HaveKey("db.response.status_code")))
		}
		Expect(points(duration)).To(ConsistOf(
			pointOf(1, include(attrs{"error.type": "REDIRECT", "db.response.status_code": "REDIRECT"})),
			uncoded("bad_reply"), uncoded("reply"), uncoded("SEARCH"), uncoded("bad_argument"),
		))
	})

	It("measures in seconds", func() {
		instrument(Connect(redis.Options{Addr: server.Addr()})).Do(ctx, "blpop", "l", 0.05)
		Expect(points(duration)).To(ConsistOf(HaveField("Sum", And(BeNumerically(">=", 0.04), BeNumerically("<", 40)))))
	})

	It("keeps its attributes to a fixed set, and Nil out of the errors", func() {
		rdb := instrument(Connect(redis.Options{Addr: server.Addr()}))
		for i := range 5 {
			rdb.Get(ctx, Key(i))
			rdb.Do(ctx, Key(i))
			rdb.Eval(ctx, "return redis.error_reply(ARGV[1])", nil, "E"+Key(i)+" x")
			rdb.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, "n").Err() })
		}
		Expect(points(duration)).To(ConsistOf(
			pointOf(5, include(attrs{"db.operation.name": "GET"}), Not(HaveKey("error.type"))),
			pointOf(5, include(attrs{"db.operation.name": "_OTHER", "error.type": "ERR", "db.response.status_code": "ERR"})),
			pointOf(5, include(attrs{"db.operation.name": "EVAL", "error.type": "_OTHER"})),
			pointOf(5, include(attrs{"db.operation.name": "MULTI INCR"})),
		))
	})

	It("reports the pool", func() {
		rdb := Connect(redis.Options{Addr: server.Addr(), DB: 2, PoolSize: 1, PoolTimeout: 20 * time.Millisecond})
		Eventually(func() error { return rdb.Ping(ctx).Err() }).Should(Succeed())
		before := int(rdb.PoolStats().Timeouts)
		instrument(rdb)
		conn := rdb.Conn()
		Expect(conn.Ping(ctx).Err()).To(Succeed())
		Expect(rdb.Ping(ctx).Err()).To(Equal(redis.ErrPoolTimeout))

		inState := func(state string) types.GomegaMatcher {
			return include(attrs{"db.client.connection.state": state, "db.client.connection.pool.name": server.Addr() + "/2"})
		}
		Expect(points("db.client.connection.count")).To(ConsistOf(pointOf(0, inState("idle")), pointOf(1, inState("used"))))
		Expect(points("db.client.connection.timeouts")).To(ConsistOf(pointOf(before + 1)))
		Expect(points(duration)).To(ContainElement(pointOf(1, HaveKeyWithValue("error.type", "pool_timeout"))))
		Expect(conn.Close()).To(Succeed())
		Expect(points("db.client.connection.count")).To(ConsistOf(pointOf(1, inState("idle")), pointOf(0, inState("used"))))
	})

	It("reports the cache, under the pool's name", func() {
		rdb := Connect(redis.Options{Addr: server.Addr(), Cache: &redis.CacheOptions{}})
		instrument(rdb, redisotel.WithPoolName("sessions"), redisotel.WithSemConvCompliantMetrics(true))
		Eventually(func() bool { return redis.ExecutionOf(rdb.Get(ctx, "k")).Cached }).Should(BeTrue())
		Expect(points("redis.client.cache.hits")).To(ConsistOf(pointOf(1, HaveKeyWithValue("db.client.connection.pool.name", "sessions"))))
		Expect(points(duration)).To(ContainElement(pointOf(1, HaveKeyWithValue("redis.cached", true))))
	})

	It("ends when its channel is closed", func() {
		stop := make(chan struct{})
		rdb := instrument(Connect(redis.Options{Addr: server.Addr()}), redisotel.WithCloseChan(stop))
		rdb.Ping(ctx)
		Expect(points("db.client.connection.count")).To(HaveLen(2))
		close(stop)
		Expect(rdb.Ping(ctx).Err()).To(Succeed())
		Expect(points(duration)).To(ConsistOf(pointOf(1)))
		Eventually(points).WithArguments("db.client.connection.count").Should(BeEmpty())
	})
})
