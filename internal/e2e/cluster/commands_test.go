package cluster_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"runtime"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/e2e/sharded"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("routing", func() {
	It("computes slots as the server does", func(ctx context.Context) {
		random, pipe := rand.New(rand.NewPCG(1, 2)), direct(masters()[0]).Pipeline()
		slots := map[string]*redis.IntCmd{}
		for range 2000 {
			key := make([]byte, random.IntN(9))
			for i := range key {
				key[i] = "{{}}ab\x00\xff"[random.IntN(8)]
			}
			slots[string(key)] = pipe.ClusterKeySlot(ctx, string(key))
		}
		Expect(pipe.Exec(ctx)).NotTo(BeEmpty())
		for key, slot := range slots {
			Expect(topology.Slot(key)).To(BeEquivalentTo(slot.Val()), "%q", key)
		}
	})

	It("needs no redirect, wherever a command has its key", func(ctx context.Context) {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{MaxRedirects: -1}))
		for i := range masters() {
			key := tagOn(i, 3)
			Expect(c.XAdd(ctx, &redis.XAddArgs{Stream: key, Values: []string{"f", "v"}}).Err()).To(Succeed())
			Expect(c.XRead(ctx, &redis.XReadArgs{Streams: []string{key, "0"}, Block: -1}).Result()).To(HaveLen(1))
			Expect(c.Eval(ctx, "return 1", []string{key}).Err()).To(Succeed())
			Expect(c.Do(ctx, "OBJECT", "ENCODING", []byte(key)).Result()).To(Equal("stream"))
			Expect(c.ClusterCountKeysInSlot(ctx, topology.Slot(key)).Result()).To(BeEquivalentTo(1))
			Expect(c.ClusterGetKeysInSlot(ctx, topology.Slot(key), 5).Result()).To(ConsistOf(key))
		}
	})

	It("refuses across slots what must be atomic", func(ctx context.Context) {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{}))
		Expect(c.MSet(ctx, "a", 1, "b", 2).Err()).To(MatchError(redis.ErrCrossSlot))
		p := c.TxPipeline()
		first := p.Incr(ctx, "a")
		p.Incr(ctx, "b")
		Expect(sharded.ExecErr(ctx, p)).To(MatchError(redis.ErrCrossSlot))
		Expect(first.Err()).To(MatchError(redis.ErrCrossSlot))
		p.Incr(ctx, "a")
		p.DBSize(ctx)
		Expect(sharded.ExecErr(ctx, p)).To(MatchError(ContainSubstring("dbsize is for every master")))
		Expect(c.DBSize(ctx).Result()).To(BeZero())

		p.Ping(ctx)
		p.MSet(ctx, "{a}1", 1, "{a}2", 2)
		Expect(p.Exec(ctx)).To(HaveLen(2))
	})

	It("waits for the replicas of a pipeline's writes", func(ctx context.Context) {
		p := ConnectCluster(withDefaults(redis.ClusterOptions{})).Pipeline()
		p.Set(ctx, "a", 1, 0)
		wait := p.Do(ctx, "wait", 1, 0)
		Expect(p.Exec(ctx)).To(HaveLen(2))
		Expect(wait.Val()).To(BeEquivalentTo(1))
	})

	It("visits masters, replicas or both", func(ctx context.Context) {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{}))
		visited := func(each func(context.Context, func(context.Context, *redis.Client) error) error) (addrs []string) {
			var mu sync.Mutex
			Expect(each(ctx, func(_ context.Context, node *redis.Client) error {
				mu.Lock()
				defer mu.Unlock()
				addrs = append(addrs, node.Options().Addr)
				return nil
			})).To(Succeed())
			return addrs
		}
		Expect(visited(c.ForEachMaster)).To(ConsistOf(cluster.Addrs()[:3]))
		Expect(visited(c.ForEachSlave)).To(ConsistOf(cluster.Addrs()[3:]))
		Expect(visited(c.ForEachShard)).To(ConsistOf(cluster.Addrs()))
	})
})

var _ = Describe("options", func() {
	It("fills in the defaults without dialing", func() {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{RouteRandomly: true, MaxRedirects: 8, MinIdleConns: 1, ReadTimeout: -1}))
		opt := c.Options()
		Expect([]int{opt.MaxRetries, opt.PoolSize, opt.Protocol}).To(Equal([]int{8, 5 * runtime.GOMAXPROCS(0), 3}))
		Expect([]time.Duration{opt.ReadTimeout, opt.ClusterStateReloadInterval}).To(Equal([]time.Duration{0, 10 * time.Second}))
		Expect(opt.ReadOnly).To(BeTrue())
		Expect(*c.PoolStats()).To(BeZero())
	})

	slotsOf := func(err error, ranges ...redis.ClusterSlot) redis.ClusterOptions {
		return redis.ClusterOptions{ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) { return ranges, err }}
	}
	node := []redis.ClusterNode{{Addr: "node:1"}}

	DescribeTable("fails every call with what is wrong",
		func(ctx context.Context, opt redis.ClusterOptions, cause string) {
			opt.Dialer = func(_ context.Context, _, addr string) (net.Conn, error) {
				return nil, errors.New("cannot dial " + addr)
			}
			opt.MinRetryBackoff = -1
			c := ConnectCluster(withDefaults(opt))
			for _, err := range []error{c.Get(ctx, "k").Err(), c.Del(ctx, "a", "b").Err(), c.Watch(ctx, func(*redis.Tx) error { return nil }, "k")} {
				Expect(err).To(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("secret")))))
			}
		},
		Entry(nil, redis.ClusterOptions{Addrs: []string{}}, "cluster has no nodes"),
		Entry(nil, redis.ClusterOptions{Addrs: []string{"redis://:secret@host"}}, "not a URL"),
		Entry(nil, redis.ClusterOptions{Addrs: []string{" seed:1 "}}, "cannot dial seed:1"),
		Entry(nil, redis.ClusterOptions{PoolSize: -1}, "PoolSize"),
		Entry(nil, redis.ClusterOptions{NewClient: func(*redis.Options) *redis.Client { return nil }}, "NewClient"),
		Entry(nil, redis.ClusterOptions{NewClient: func(*redis.Options) *redis.Client { panic("boom") }}, "boom"),
		Entry(nil, redis.ClusterOptions{ClusterSlots: func(context.Context) ([]redis.ClusterSlot, error) { panic("boom") }}, "boom"),
		Entry(nil, slotsOf(errors.New("no registry")), "no registry"),
		Entry(nil, slotsOf(nil), "no slots"),
		Entry(nil, slotsOf(nil, redis.ClusterSlot{End: 16384, Nodes: node}), "0-16384"),
		Entry(nil, slotsOf(nil, redis.ClusterSlot{End: 1, Nodes: node}), "no node for slot"),
	)

	It("names a seed that is no cluster", func(ctx context.Context) {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{Addrs: []string{redistest.Start(GinkgoT()).Addr()}}))
		Expect(c.Get(ctx, "k").Err()).To(MatchError(ContainSubstring("cluster support disabled")))
	})

	It("spreads keys over standalone servers with ClusterSlots", func(ctx context.Context) {
		low, high := redistest.Start(GinkgoT()), redistest.Start(GinkgoT())
		opt := slotsOf(nil,
			redis.ClusterSlot{Start: 8192, End: 16383, Nodes: []redis.ClusterNode{{Addr: high.Addr()}}},
			redis.ClusterSlot{End: 8191, Nodes: []redis.ClusterNode{{Addr: low.Addr()}}})
		opt.RouteRandomly = true
		c := ConnectCluster(withDefaults(opt))
		Expect(c.Set(ctx, tagOn(1, 2), 1, 0).Err()).To(Succeed())
		Expect(direct(high).Keys(ctx, "*").Result()).To(ConsistOf(tagOn(1, 2)))
		Expect(c.Exists(ctx, sharded.Fill(ctx, c, 20)...).Result()).To(BeEquivalentTo(20))
		Expect(c.MSet(ctx, tagOn(0, 2), 1, tagOn(1, 2), 2).Err()).To(MatchError(ContainSubstring("different shards")))
	})
})
