package redisotel_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/extra/redisotel"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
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
