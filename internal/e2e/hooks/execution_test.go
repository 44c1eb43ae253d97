package hooks_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/redistest"
)

// watch returns a function that tells what a hook learned of the last call.
func watch(rdb client) func() []redis.Execution {
	var last []redis.Execution
	rdb.AddHook(Around(func(cmds []redis.Cmder, next func() error) error {
		err := next()
		last = nil
		for _, cmd := range cmds {
			last = append(last, redis.ExecutionOf(cmd))
		}
		return err
	}))
	return func() []redis.Execution { return last }
}

func ranOn(addr string, attempts int) OmegaMatcher {
	return And(HaveField("Addr", addr), HaveField("Attempts", attempts), HaveField("Cached", false))
}

// twoHomes returns keys of different servers.
func twoHomes(rdb subject) (a, b string) {
	for i := 1; ; i++ {
		if rdb.homeOf(Key(i)) != rdb.homeOf(Key(0)) {
			return Key(0), Key(i)
		}
	}
}

// moveSlot gives the slot of key to another master.
func moveSlot(key string) (to *redistest.Server) {
	GinkgoHelper()
	slot := topology.Slot(key)
	to = cluster.Masters()[0]
	if to == cluster.MasterOf(slot) {
		to = cluster.Masters()[1]
	}
	Expect(cluster.MigrateSlot(slot, to)).To(Succeed())
	return to
}

var _ = Describe("ExecutionOf", func() {
	forEachKind(func(connect kind) {
		It("names the server of a command, in a pipeline, a transaction and Watch too", func() {
			rdb := connect(redis.UniversalOptions{})
			last := watch(rdb)
			pipe := rdb.Pipeline()
			var want []OmegaMatcher
			for i := range 8 {
				key := Key(i)
				atHome := ranOn(rdb.homeOf(key), 1)
				Must(rdb.Set(ctx, key, i, 0))
				Expect(last()).To(ConsistOf(atHome))
				Expect(ExecErr(rdb.TxPipelined(ctx, func(tx redis.Pipeliner) error { return tx.Incr(ctx, key).Err() }))).To(Succeed())
				Expect(last()).To(HaveExactElements(atHome, atHome, atHome))
				Expect(rdb.Watch(ctx, func(tx *redis.Tx) error {
					defer func() { Expect(last()).To(ConsistOf(atHome)) }()
					return tx.Get(ctx, key).Err()
				}, key)).To(Succeed())
				pipe.Get(ctx, key)
				want = append(want, atHome)
			}
			Expect(ExecErr(pipe.Exec(ctx))).To(Succeed())
			Expect(last()).To(HaveExactElements(want))
		})

		It("counts the attempts of the last call", func() {
			var n network
			rdb := connect(redis.UniversalOptions{Dialer: n.dial})
			last := watch(rdb)
			get := redis.NewStringCmd(ctx, "get", "missing")
			n.flaky.Store(2)
			Expect(rdb.Process(ctx, get)).To(Equal(redis.Nil))
			Expect(last()).To(ConsistOf(ranOn(rdb.homeOf("missing"), 3)))
			Expect(rdb.Process(ctx, get)).To(Equal(redis.Nil))
			Expect(last()).To(ConsistOf(ranOn(rdb.homeOf("missing"), 1)))
		})

		It("has the wait for a connection, and not the wait on the server", func() {
			const delay = 30 * time.Millisecond
			var n network
			rdb := connect(redis.UniversalOptions{Dialer: n.dial})
			last := watch(rdb)
			rdb.Get(ctx, "missing")
			started := time.Now()
			Expect(rdb.Do(ctx, "blpop", "missing", 0.05).Err()).To(Equal(redis.Nil))
			Expect(last()[0].Waited).To(BeNumerically("<", time.Since(started)-delay))

			n.delay.Store(int64(delay))
			Eventually(func() time.Duration { // until a call has to dial
				n.flaky.Store(2)
				rdb.Get(ctx, "missing")
				return last()[0].Waited
			}).Should(BeNumerically(">=", delay))
		})

		It("tells a cache hit", func() {
			rdb := connect(redis.UniversalOptions{Cache: &redis.CacheOptions{}})
			last := watch(rdb)
			rdb.Get(ctx, "missing")
			Expect(last()).To(ConsistOf(ranOn(rdb.homeOf("missing"), 1)))
			Eventually(func() []redis.Execution {
				rdb.Get(ctx, "missing")
				return last()
			}).Should(ConsistOf(redis.Execution{Addr: rdb.homeOf("missing"), Cached: true}))
			Expect(rdb.CacheStats().Hits).To(BeEquivalentTo(1))
		})

		It("is zero for a call that was never sent", func() {
			rdb := connect(redis.UniversalOptions{})
			last := watch(rdb)
			canceled, cancel := context.WithCancel(ctx)
			cancel()
			Expect(rdb.Get(canceled, "k").Err()).To(Equal(context.Canceled))
			Expect(last()).To(ConsistOf(redis.Execution{}))
		})

		It("goes with statistics that outlive Close", func() {
			rdb := connect(redis.UniversalOptions{})
			Together(16, func(i int) { Must(rdb.Set(ctx, Key(i), i, 0)) })
			Expect(rdb.PoolStats().TotalConns).To(BeNumerically(">", 0))
			Expect(rdb.Close()).To(Succeed())
			Expect(rdb.BatchStats().Calls).To(BeNumerically(">=", 16))
			Expect(rdb.PoolStats().Misses).To(BeNumerically(">", 0))
			Eventually(rdb.PoolStats).Should(HaveField("TotalConns", BeZero()))
		})
	})

	DescribeTable("names no server for a command that several shared", func(connect kind) {
		rdb := connect(redis.UniversalOptions{})
		last := watch(rdb)
		a, b := twoHomes(rdb)
		Must(rdb.MGet(ctx, a, b))
		Expect(last()).To(ConsistOf(ranOn("", 1)))
		Must(rdb.MGet(ctx, a, a))
		Expect(last()).To(ConsistOf(ranOn(rdb.homeOf(a), 1)))
	}, Entry("in a Ring", kind(newRing)), Entry("in a Cluster", kind(newCluster)))

	It("counts a redirect, and names the server that answered", func() {
		rdb := newCluster(redis.UniversalOptions{})
		last := watch(rdb)
		Must(rdb.Set(ctx, "moving", 1, 0))
		to := moveSlot("moving")
		Must(rdb.Get(ctx, "moving"))
		Expect(last()).To(ConsistOf(ranOn(to.Addr(), 2)))
		Eventually(logged).WithArguments("cluster topology changed").Should(ConsistOf(HaveKeyWithValue("masters", 3.0)))
	})
})

var _ = Describe("the facts of a command", func() {
	type facts struct {
		operation      string
		keys           []string
		blocks, secret bool
	}
	factsOf := func(cmd redis.Cmder) facts {
		return facts{redis.OperationOf(cmd), redis.KeysOf(cmd), redis.IsBlocking(cmd), redis.HasSecrets(cmd)}
	}

	DescribeTable("need no parsing", func(want facts, args ...any) {
		Expect(factsOf(redis.NewCmd(ctx, args...))).To(Equal(want))
	},
		Entry(nil, facts{operation: "get", keys: []string{"7"}}, "GET", 7),
		Entry(nil, facts{operation: "get"}, "get"),
		Entry(nil, facts{operation: "mset", keys: []string{"a", "b"}}, "mset", "a", 1, []byte("b"), 2),
		Entry(nil, facts{operation: "eval", keys: []string{"a"}}, "eval", "return 1", 1, "a", "b"),
		Entry(nil, facts{operation: "zunionstore", keys: []string{"to", "a", "b"}}, "zunionstore", "to", 2, "a", "b", "weights", 1, 2),
		Entry(nil, facts{operation: "object encoding", keys: []string{"a"}}, "Object", "ENCODING", "a"),
		Entry(nil, facts{operation: "blpop", keys: []string{"a", "b"}, blocks: true}, "blpop", "a", "b", 0),
		Entry(nil, facts{operation: "xread", keys: []string{"block"}}, "xread", "streams", "block", "0"),
		Entry(nil, facts{operation: "xread", keys: []string{"s"}, blocks: true}, "xread", "BLOCK", 5, "streams", "s", "$"),
		Entry(nil, facts{operation: "publish"}, "publish", "channel", "hello"),
		Entry(nil, facts{operation: "auth", secret: true}, "AUTH", "x"),
		Entry(nil, facts{operation: "config set", secret: true}, "config", "set", "requirepass", "x"),
		Entry(nil, facts{}, "auht", "x"),
		Entry(nil, facts{}, "client", "nonsense"),
		Entry(nil, facts{}),
	)

	It("follow a hook's edits", func() {
		get := newClient(redis.UniversalOptions{}).Pipeline().Get(ctx, "k")
		Expect(factsOf(get)).To(Equal(facts{operation: "get", keys: []string{"k"}}))
		get.Args()[0] = "strlen"
		get.Args()[1] = "app:k"
		Expect(factsOf(get)).To(Equal(facts{operation: "strlen", keys: []string{"app:k"}}))
	})

	It("are zero for a nil or a zero command", func() {
		for _, cmd := range []redis.Cmder{nil, &redis.StringCmd{}} {
			Expect(factsOf(cmd)).To(BeZero())
			Expect(redis.ExecutionOf(cmd)).To(BeZero())
		}
	})
})
