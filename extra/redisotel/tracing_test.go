package redisotel_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/extra/redisotel"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

// account hides a field from the server.
type account struct{ Name, Password string }

func (a account) MarshalBinary() ([]byte, error) { return []byte(a.Name), nil }

var _ = Describe("InstrumentTracing", func() {
	var (
		exporter *tracetest.InMemoryExporter
		provider *sdktrace.TracerProvider
	)
	BeforeEach(func() {
		exporter = tracetest.NewInMemoryExporter()
		provider = sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter))
	})
	instrument := func(rdb redis.UniversalClient, opts ...redisotel.TracingOption) redis.UniversalClient {
		GinkgoHelper()
		Expect(redisotel.InstrumentTracing(rdb, append(opts, redisotel.WithTracerProvider(provider))...)).To(Succeed())
		return rdb
	}
	traced := func(opts ...redisotel.TracingOption) redis.UniversalClient {
		return instrument(Connect(redis.Options{Addr: server.Addr()}), opts...)
	}
	isDial := func(s tracetest.SpanStub) bool { return s.Name == "redis.dial" }
	calls := func() tracetest.SpanStubs { return slices.DeleteFunc(exporter.GetSpans(), isDial) }
	// only returns the one span of a call since it last ran.
	only := func() (tracetest.SpanStub, attrs) {
		GinkgoHelper()
		spans := calls()
		exporter.Reset()
		Expect(spans).To(HaveLen(1))
		return spans[0], asMap(spans[0].Attributes)
	}
	everything := func() string {
		var b strings.Builder
		for _, s := range exporter.GetSpans() {
			fmt.Fprintln(&b, s.Name, s.Status, asMap(s.Attributes))
			for _, e := range s.Events {
				fmt.Fprintln(&b, e.Name, asMap(e.Attributes))
			}
		}
		return strings.ToLower(b.String())
	}

	DescribeTable("gives each concurrent call one span, with its own parent and its server", func(newClient kind) {
		rdb, homeOf := newClient()
		instrument(rdb)
		parents := make([]trace.SpanContext, 64)
		var wg sync.WaitGroup
		for i := range parents {
			ctx, span := provider.Tracer("app").Start(ctx, "request")
			parents[i] = span.SpanContext()
			wg.Go(func() { rdb.Set(ctx, Key(i), i, 0) })
		}
		wg.Wait()

		spans := calls()
		Expect(spans).To(HaveLen(len(parents)))
		for i, parent := range parents {
			n := slices.IndexFunc(spans, func(s tracetest.SpanStub) bool { return s.Parent.Equal(parent) })
			Expect(n).NotTo(Equal(-1))
			Expect(spans[n]).To(And(HaveField("Name", "SET"), HaveField("SpanKind", trace.SpanKindClient), HaveField("Status.Code", codes.Unset)))
			Expect(asMap(spans[n].Attributes)).To(And(at("server", homeOf(Key(i))), at("network.peer", homeOf(Key(i)))))
		}
		Eventually(exporter.GetSpans).Should(ContainElement(Satisfy(isDial)))
	}, kinds)

	It("has the conventions' attributes, and no others", func() {
		rdb := instrument(Connect(redis.Options{Addr: server.Addr(), DB: 3}), redisotel.WithCallerEnabled(false),
			redisotel.WithDBSystem("valkey"), redisotel.WithAttributes(attribute.String("team", "pay")))
		Expect(rdb.ClientID(ctx).Err()).To(Succeed())
		span, got := only()
		Expect(span.Name).To(Equal("CLIENT ID"))
		Expect(got).To(And(HaveLen(8), at("server", server.Addr()), at("network.peer", server.Addr()),
			include(attrs{"db.system.name": "valkey", "db.namespace": "3", "db.operation.name": "CLIENT ID", "team": "pay"})))
	})

	It("names the path of a Unix socket", func() {
		path := redistest.Start(GinkgoT(), redistest.WithUnixSocket()).Addr()
		Expect(instrument(Connect(redis.Options{Network: "unix", Addr: path})).Ping(ctx).Err()).To(Succeed())
		_, got := only()
		Expect(got).To(And(HaveKeyWithValue("server.address", path), Not(HaveKey("server.port"))))
		Expect(got).To(And(HaveKeyWithValue("network.peer.address", path), Not(HaveKey("network.peer.port"))))
	})

	Describe("the peer", func() {
		It("is an IP address, of a dial too, where the server has a name", func() {
			ctx, parent := provider.Tracer("app").Start(ctx, "request")
			defer parent.End()
			Expect(instrument(Connect(redis.Options{Addr: byName(server.Addr())})).Ping(ctx).Err()).To(Succeed())
			Expect(exporter.GetSpans()).To(HaveLen(2))
			for _, span := range exporter.GetSpans() {
				Expect(asMap(span.Attributes)).To(And(at("server", byName(server.Addr())), at("network.peer", server.Addr())))
			}
		})

		DescribeTable("is where the connection went", func(options func() redis.UniversalOptions) {
			proxies := map[string]string{}
			for _, s := range append(cluster.Nodes(), server, second, sentinel.Master()) {
				proxies[s.Addr()] = faultproxy.Start(GinkgoT(), s.Addr()).Addr()
			}
			opt := options()
			opt.Logger = Quiet
			opt.Dialer = func(_ context.Context, network, addr string) (net.Conn, error) {
				return net.Dial(network, cmp.Or(proxies[addr], addr))
			}
			rdb := instrument(Closing(redis.NewUniversalClient(&opt)), redisotel.WithDialFilter(true))
			get := rdb.Get(ctx, "missing")
			home := redis.ExecutionOf(get).Addr
			_, got := only()
			Expect(proxies).To(HaveKey(home))
			Expect(got).To(And(at("server", home), at("network.peer", proxies[home])))
		},
			Entry("Client", func() redis.UniversalOptions { return redis.UniversalOptions{Addrs: []string{server.Addr()}} }),
			Entry("Cluster", func() redis.UniversalOptions { return redis.UniversalOptions{Addrs: cluster.Addrs()} }),
			Entry("failover client", func() redis.UniversalOptions {
				return redis.UniversalOptions{Addrs: sentinel.Addrs(), MasterName: sentinel.MasterName()}
			}),
		)

		DescribeTable("is known of a connection that is older than the instrumentation", func(cache *redis.CacheOptions) {
			instrument(Ready(Connect(redis.Options{Addr: byName(server.Addr()), Cache: cache}))).Get(ctx, "missing")
			_, got := only()
			Expect(got).To(at("network.peer", server.Addr()))
		}, Entry("in the pool", nil), Entry("for a miss of the cache", &redis.CacheOptions{}))

		It("is an IP address on a Ring of names", func() {
			ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": byName(server.Addr())}, HeartbeatFrequency: -1})
			instrument(ring).Get(ctx, "k")
			_, got := only()
			Expect(got).To(And(at("server", byName(server.Addr())), at("network.peer", server.Addr())))
		})

		It("is left out for a name that was never reached", func() {
			instrument(Connect(redis.Options{Addr: "cache.invalid:6379", Dialer: NoDial, MaxRetries: -1})).Ping(ctx)
			_, got := only()
			Expect(got).To(And(at("server", "cache.invalid:6379"), Not(HaveKey("network.peer.address")), Not(HaveKey("network.peer.port"))))
		})
	})

	DescribeTable("can require a parent", func(newClient kind) {
		rdb, _ := newClient()
		instrument(rdb, redisotel.WithRequireParentSpan())
		work := func(ctx context.Context) {
			get := func(p redis.Pipeliner) error { return p.Get(ctx, "missing").Err() }
			Expect(rdb.Get(ctx, "missing").Err()).To(Equal(redis.Nil))
			for _, pipe := range []redis.Pipeliner{rdb.Pipeline(), rdb.TxPipeline()} {
				_, err := pipe.Pipelined(ctx, get)
				Expect(err).To(Equal(redis.Nil))
			}
		}
		work(ctx)
		Expect(exporter.GetSpans()).To(BeEmpty())

		ctx, parent := provider.Tracer("app").Start(ctx, "request")
		defer parent.End()
		work(ctx)
		Expect(calls()).To(And(HaveLen(3), HaveEach(HaveField("Parent", parent.SpanContext()))))
	}, kinds)

	It("names the caller, past other hooks", func() {
		rdb := Connect(redis.Options{Addr: server.Addr()})
		rdb.AddHook(redis.NewSlowLogHook(Quiet, time.Hour))
		instrument(rdb, redisotel.WithCommandFilter(func(redis.Cmder) bool { return true }))
		rdb.AddHook(redis.NewSlowLogHook(Quiet, time.Hour))
		instrument(rdb).Ping(ctx)
		_, got := only()
		Expect(got).To(HaveKeyWithValue("code.file.path", HaveSuffix("tracing_test.go")))
		rdb.Pipelined(ctx, func(p redis.Pipeliner) error { return p.Ping(ctx).Err() })
		_, got = only()
		Expect(got).To(HaveKeyWithValue("code.file.path", HaveSuffix("tracing_test.go")))
	})

	DescribeTable("names a batch by its commands", func(tx bool, commands []string, name string) {
		rdb := traced()
		pipe := rdb.Pipeline()
		if tx {
			pipe = rdb.TxPipeline()
		}
		for _, command := range commands {
			pipe.Do(ctx, command, "k")
		}
		pipe.Exec(ctx)
		span, got := only()
		Expect(span).To(And(HaveField("Name", name), HaveField("Status.Code", codes.Unset)))
		Expect(got).To(And(at("server", server.Addr()), include(attrs{"db.operation.name": name, "db.operation.batch.size": len(commands)})))
	},
		Entry(nil, false, []string{"get", "GET"}, "PIPELINE GET"),
		Entry(nil, false, []string{"get", "incr", "del"}, "PIPELINE"),
		Entry(nil, true, []string{"incr", "incr"}, "MULTI INCR"),
		Entry(nil, true, []string{"get", "incr"}, "MULTI"),
	)

	It("names no server for a call that several shared", func() {
		rdb, _ := newRing()
		instrument(rdb).Pipelined(ctx, func(p redis.Pipeliner) error {
			for i := range 32 {
				p.Get(ctx, Key(i))
			}
			return nil
		})
		_, got := only()
		Expect(got).NotTo(HaveKey("server.address"))
	})

	It("marks a cache hit", func() {
		rdb := instrument(Connect(redis.Options{Addr: server.Addr(), Cache: &redis.CacheOptions{}}))
		Eventually(func() attrs {
			rdb.Get(ctx, "k")
			_, got := only()
			return got
		}).Should(And(HaveKeyWithValue("redis.cached", true), Not(HaveKey("network.peer.address"))))
	})

	Describe("errors", func() {
		It("do not include Nil", func() {
			Expect(traced().Get(ctx, "k").Err()).To(Equal(redis.Nil))
			span, got := only()
			Expect(span.Status.Code).To(Equal(codes.Unset))
			Expect(got).NotTo(HaveKey("error.type"))
		})

		DescribeTable("have a reply's code, and its text only with statements", func(statements bool, text string) {
			Expect(Connect(redis.Options{Addr: server.Addr()}).LPush(ctx, "k", 1).Err()).To(Succeed())
			traced(redisotel.WithDBStatement(statements)).Get(ctx, "k")
			span, got := only()
			Expect(span.Status).To(And(HaveField("Code", codes.Error), HaveField("Description", MatchRegexp(text))))
			Expect(got).To(include(attrs{"error.type": "WRONGTYPE", "db.response.status_code": "WRONGTYPE"}))
		}, Entry(nil, false, "^WRONGTYPE$"), Entry(nil, true, "^WRONGTYPE Operation against"))

		DescribeTable("have a type from a fixed set", func(err error, want string) {
			dial := func(context.Context, string, string) (net.Conn, error) { return nil, err }
			instrument(Connect(redis.Options{Addr: server.Addr(), Dialer: dial, MaxRetries: -1})).Ping(ctx)
			_, got := only()
			Expect(got).To(And(HaveKeyWithValue("error.type", want), Not(HaveKey("db.response.status_code"))))
		},
			Entry(nil, io.EOF, "network"),
			Entry(nil, &net.OpError{Op: "dial", Err: errors.New("refused")}, "network"),
			Entry(nil, &net.DNSError{IsTimeout: true}, "timeout"),
			Entry(nil, errors.New("odd"), "_OTHER"),
		)

		It("come after retries in one span", func() {
			dial := func(context.Context, string, string) (net.Conn, error) {
				return nil, &net.OpError{Op: "dial", Err: errors.New("refused")}
			}
			instrument(Connect(redis.Options{Addr: server.Addr(), Dialer: dial, MaxRetries: 2})).Ping(ctx)
			span, got := only()
			Expect(span.Status.Description).To(Equal("dial: refused"))
			Expect(got).To(And(at("server", server.Addr()), include(attrs{"redis.attempts": 3})))
		})
	})

	Describe("statements", func() {
		It("are off by default: no key or value is recorded, or even built", func() {
			rdb := traced()
			rdb.Set(ctx, "private-key", "private-value", 0)
			Expect(rdb.Eval(ctx, "return redis.error_reply(ARGV[1])", nil, "PRIVATE value").Err()).To(MatchError("PRIVATE value"))
			get := rdb.Get(ctx, "private-key")
			Expect(calls()).To(HaveLen(3))
			Expect(everything()).NotTo(ContainSubstring("private"))
			Expect(reflect.ValueOf(get).Elem().FieldByName("s").FieldByName("args").IsNil()).To(BeTrue(), "Args was called")
		})

		It("read as redis-cli takes them", func() {
			rdb := traced(redisotel.WithDBStatement(true))
			rdb.Pipelined(ctx, func(p redis.Pipeliner) error {
				p.Set(ctx, "k", "two words", time.Minute)
				p.RPush(ctx, "l", []byte{0xff}, 1.5, true, nil, uint8(7), account{"ada", password})
				p.ConfigSet(ctx, "masterauth", "")
				return nil
			})
			_, got := only()
			Expect(got["db.query.text"]).To(Equal(`set k "two words" ex 60` + "\n" + `rpush l "\xff" 1.5 1 "" 7 ?` + "\nCONFIG SET ?"))

			rdb.EvalSha(ctx, "abc123", nil)
			_, got = only()
			Expect(got).To(include(attrs{"db.stored_procedure.name": "abc123", "error.type": "NOSCRIPT"}))
		})

		It("are short and valid UTF-8", func() {
			traced(redisotel.WithDBStatement(true)).RPush(ctx, "l", slices.Repeat([]string{"a" + strings.Repeat("é", 1000)}, 100))
			_, got := only()
			Expect(got["db.query.text"]).To(And(Satisfy(utf8.ValidString), HaveSuffix("..."), WithTransform(func(s string) int { return len(s) }, BeNumerically("<", 5<<10))))
		})
	})

	Describe("passwords", func() {
		revealing := []redisotel.TracingOption{redisotel.WithDBStatement(true), redisotel.WithCommandFilter(nil)}

		DescribeTable("stay out, alone or in a batch", func(args ...any) {
			rdb := traced(revealing...)
			rdb.Do(ctx, args...)
			for _, pipe := range []redis.Pipeliner{rdb.Pipeline(), rdb.TxPipeline()} {
				pipe.Get(ctx, "k")
				pipe.Do(ctx, args...)
				pipe.Exec(ctx)
			}
			Expect(calls()).To(HaveLen(3))
			Expect(everything()).NotTo(ContainSubstring(password))
		},
			Entry(nil, "AUTH", password),
			Entry(nil, []byte("Auth"), "default", password),
			Entry(nil, "hello", 3, "auth", "default", password),
			Entry(nil, "hello", 3, password),
			Entry(nil, "acl", "setuser", "ada", password),
			Entry(nil, "config", "set", "maxmemory", password),
			Entry(nil, "config", "set", password, "x"),
			Entry(nil, "config", "set requirepass "+password),
			Entry(nil, "auht", password),
			Entry(nil, "auth "+password),
			Entry(nil, password),
		)

		DescribeTable("stay out when connecting fails", func(opt redis.Options) {
			ctx, parent := provider.Tracer("app").Start(ctx, "request")
			defer parent.End()
			opt.Addr = cmp.Or(opt.Addr, server.Addr())
			Expect(instrument(Connect(opt), revealing...).Get(ctx, "k").Err()).To(HaveOccurred())
			Expect(calls()).To(ContainElement(HaveField("Status.Code", codes.Error)))
			Expect(everything()).NotTo(ContainSubstring(password))
		},
			Entry("on a wrong one", redis.Options{Username: "ada", Password: password}),
			Entry("in the Dialer", redis.Options{MaxRetries: -1, Dialer: func(context.Context, string, string) (net.Conn, error) {
				return nil, errors.New("no proxy at socks5://ada:" + password + "@proxy")
			}}),
			Entry("in OnConnect", redis.Options{OnConnect: func(ctx context.Context, cn *redis.Conn) error {
				return cn.Process(ctx, redis.NewCmd(ctx, "login", password))
			}}),
		)
	})

	It("filters commands, pipelines and dials", func() {
		ctx, parent := provider.Tracer("app").Start(ctx, "request")
		defer parent.End()
		rdb := traced(redisotel.WithDialFilter(true), redisotel.WithDBStatement(true),
			redisotel.WithCommandFilter(func(cmd redis.Cmder) bool { return cmd.Name() == "echo" }),
			redisotel.WithCommandsFilter(func(cmds []redis.Cmder) bool { return len(cmds) == 3 }))
		rdb.Echo(ctx, "x")
		for _, commands := range [][]string{{"echo", "echo"}, {"get", "get", "get"}, {"echo", "get"}} {
			pipe := rdb.Pipeline()
			for _, command := range commands {
				pipe.Do(ctx, command, "x")
			}
			pipe.Exec(ctx)
		}
		Expect(exporter.GetSpans()).To(HaveLen(1))
		_, got := only()
		Expect(got["db.query.text"]).To(Equal("get x"))
	})

	DescribeTable("by default filters only what logs in", func(want bool, args ...any) {
		cmd := redis.NewCmd(ctx, args...)
		Expect(redisotel.DefaultCommandFilter(cmd)).To(Equal(want))
		Expect(redisotel.BasicCommandFilter(cmd)).To(Equal(want))
	}, Entry(nil, true, "AUTH", "x"), Entry(nil, true, "hello", 3, "AUTH", "a", "b"), Entry(nil, false, "hello", 3), Entry(nil, false, "get", "auth"))

	It("takes a wrapped client, and nil options", func() {
		type wrapper struct{ redis.UniversalClient }
		instrument(wrapper{Connect(redis.Options{Addr: server.Addr()})}, nil).Ping(ctx)
		_, got := only()
		Expect(got).To(at("server", server.Addr()))
	})

	It("refuses a nil client", func() {
		Expect(redisotel.InstrumentTracing(nil)).To(MatchError("redisotel: the client is nil"))
		Expect(redisotel.InstrumentMetrics((*redis.Ring)(nil))).To(MatchError("redisotel: the client is nil"))
	})
})
