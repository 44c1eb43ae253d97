package ring_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/e2e/sharded"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
)

var _ = Describe("a shard that fails", func() {
	var proxy *faultproxy.Proxy // in front of shard c
	var opt redis.RingOptions
	BeforeEach(func() {
		proxy = faultproxy.Start(GinkgoT(), servers["c"].Addr())
		opt = redis.RingOptions{Addrs: addrsOf("a", "b"), HeartbeatFrequency: 20 * time.Millisecond}
		opt.Addrs["c"] = proxy.Addr()
	})

	It("is routed around under load, and gets its keys back", func(ctx context.Context) {
		log := NewLog()
		opt.Addrs = addrsOf(names...)
		opt.Logger = log.Logger
		r, dying := ConnectRing(withDefaults(opt)), servers["c"]
		keys, before := sharded.Fill(ctx, r, 50), map[string]string{}
		for _, key := range keys {
			before[key] = addrFor(r, key)
		}
		load := sharded.StartLoad(r, "load")
		load.Await(100)

		dying.Kill()
		killed := time.Now()
		Eventually(r.Len).Should(Equal(2))
		for key, addr := range before {
			Expect(addrFor(r, key) == addr).To(Equal(addr != dying.Addr()), key)
			Expect(r.Set(ctx, key, "new", 0).Err()).To(Succeed())
		}
		Expect(dying.Restart()).To(Succeed())
		Eventually(r.Len).Should(Equal(3))
		load.Await(100)
		for key, addr := range before {
			Expect(addrFor(r, key)).To(Equal(addr))
			Expect(r.Get(ctx, key).Result()).To(Equal("new"))
		}
		writes := load.Stop()
		for _, w := range sharded.Failed(writes) {
			Expect(addrFor(r, w.Key)).To(Equal(dying.Addr()), w.Err.Error())
		}
		sharded.ExpectAtMostOnce(writes, func(w sharded.Write) bool {
			return w.Began.Before(killed) && addrFor(r, w.Key) == dying.Addr()
		}, allStores()...)
		Expect([]int{log.Count("ring shard is down"), log.Count("ring shard is up")}).To(Equal([]int{1, 1}))
	})

	It("makes whole-keyspace commands fail, not answer in part", func(ctx context.Context) {
		r := ConnectRing(withDefaults(opt))
		sharded.Fill(ctx, r, 30)
		proxy.Refuse()
		proxy.CutAll()
		Eventually(r.Len).Should(Equal(2))
		Expect(r.Ping(ctx).Err()).To(Succeed())
		Expect(r.Keys(ctx, "*").Result()).Error().To(HaveOccurred())
		Expect(r.DBSize(ctx).Result()).Error().To(HaveOccurred())
		it := r.Scan(ctx, 0, "", 0).Iterator()
		for it.Next(ctx) {
			Expect(it.Val()).To(HavePrefix("key:"))
		}
		Expect(it.Err()).To(HaveOccurred())
		Expect(r.FlushDB(ctx).Err()).To(MatchError(ContainSubstring("a ring shard is out")))
		Expect(direct["a"].DBSize(ctx).Result()).To(BeNumerically(">", 0))
	})

	It("makes a split command fail, and a write say that it may have happened", func(ctx context.Context) {
		opt.HeartbeatFrequency = -1
		r := ConnectRing(withDefaults(opt))
		keys := sharded.Fill(ctx, r, 30)
		proxy.Refuse()
		proxy.CutAll()
		Expect(r.MGet(ctx, keys...).Result()).Error().To(And(HaveOccurred(), Not(MatchError(redis.ErrOutcomeUnknown))))
		Expect(r.Del(ctx, keys...).Result()).Error().To(MatchError(redis.ErrOutcomeUnknown))
	})

	It("makes a write that the others have applied say so, whatever the error", func(ctx context.Context) {
		opt.HeartbeatFrequency = -1
		r := ConnectRing(withDefaults(opt))
		here, there := KeyOn(r, servers["a"].Addr()), KeyOn(r, proxy.Addr())
		Expect(direct["c"].ConfigSet(ctx, "maxmemory", "1").Err()).To(Succeed())
		DeferCleanup(func(ctx context.Context) error { return direct["c"].ConfigSet(ctx, "maxmemory", "0").Err() })
		Expect(r.MSet(ctx, here, 1, there, 1).Err()).To(And(MatchError(redis.ErrOutcomeUnknown), MatchError(HavePrefix("OOM "))))

		proxy.Refuse()
		proxy.CutAll()
		tx := r.TxPipeline()
		tx.Incr(ctx, there)
		tx.Incr(ctx, here)
		_, err := tx.Exec(ctx)
		Expect(err).To(MatchError(redis.ErrOutcomeUnknown))

		err = r.ForEachShard(ctx, func(_ context.Context, c *redis.Client) error {
			if c.Options().Addr != proxy.Addr() {
				return errors.New("first")
			}
			Elapse(20 * time.Millisecond)
			return fmt.Errorf("last: %w", redis.ErrOutcomeUnknown)
		})
		Expect(err).To(MatchError(redis.ErrOutcomeUnknown))
	})

	DescribeTable("does not get a write again whose reply was lost, unless ReplayWrites is set",
		func(ctx context.Context, replay bool, want string) {
			opt.HeartbeatFrequency = -1
			opt.ReplayWrites = replay
			r := ConnectRing(withDefaults(opt))
			key := KeyOn(r, proxy.Addr())
			Expect(r.Ping(ctx).Err()).To(Succeed())
			proxy.DropNextReply()
			Expect(errors.Is(r.Incr(ctx, key).Err(), redis.ErrOutcomeUnknown)).To(Equal(!replay))
			proxy.DropNextReply()
			Expect(r.Get(ctx, key).Result()).To(Equal(want))
		},
		Entry(nil, false, "1"), Entry(nil, true, "2"),
	)

	It("is taken out if it hangs", func(ctx context.Context) {
		opt.NewClient = func(o *redis.Options) *redis.Client {
			if o.Addr == proxy.Addr() {
				o.ReadTimeout = 100 * time.Millisecond
			}
			return redis.NewClient(o)
		}
		r := ConnectRing(withDefaults(opt))
		key := KeyOn(r, proxy.Addr())
		proxy.Freeze()
		Eventually(r.Len).Should(Equal(2))
		Expect(r.Set(ctx, key, "v", 0).Err()).To(Succeed())
	})

	It("is whichever HeartbeatFn says, even if that panics for another", func() {
		var down atomic.Bool
		opt.HeartbeatFn = func(_ context.Context, c *redis.Client) bool {
			if c.Options().Addr == servers["a"].Addr() {
				panic("boom")
			}
			return !down.Load()
		}
		r := ConnectRing(withDefaults(opt))
		down.Store(true)
		Eventually(r.Len).Should(Equal(1))
		down.Store(false)
		Eventually(r.Len).Should(Equal(3))
	})
})

var _ = Describe("SetAddrs", func() {
	It("loses, doubles and fails no write under load", func(ctx context.Context) {
		r := ConnectRing(withDefaults(redis.RingOptions{}))
		load := sharded.StartLoad(r, "load")
		for round := range 30 {
			r.SetAddrs(addrsOf([][]string{{"a"}, {"b", "c"}, names, {"c"}}[round%4]...))
			Expect(r.Exists(ctx, "x", "y", "z", "w").Result()).To(BeZero())
			load.Await(10)
		}
		writes := load.Stop()
		Expect(sharded.Failed(writes)).To(BeEmpty())
		sharded.ExpectAtMostOnce(writes, nil, allStores()...)
	})

	It("keeps the servers that stay, and closes the others once their calls have ended", func(ctx context.Context) {
		proxy := faultproxy.Start(GinkgoT(), servers["c"].Addr())
		r := ConnectRing(withDefaults(redis.RingOptions{Addrs: map[string]string{"a": servers["a"].Addr(), "c": proxy.Addr()}}))
		var added []string
		r.OnNewNode(func(c *redis.Client) { added = append(added, c.Options().Addr) })
		key, popped := KeyOn(r, proxy.Addr()), make(chan *redis.StringSliceCmd, 1)
		go func() { popped <- r.BLPop(ctx, 0, key) }()
		Eventually(func() string { return direct["c"].Info(ctx, "clients").Val() }).Should(ContainSubstring("blocked_clients:1"))

		r.SetAddrs(addrsOf("a", "b"))
		Expect(added).To(ConsistOf(servers["b"].Addr()))
		Consistently(popped, 1200*time.Millisecond).ShouldNot(Receive())
		Expect(direct["c"].RPush(ctx, key, "v").Err()).To(Succeed())
		Expect((<-popped).Result()).To(Equal([]string{key, "v"}))
		Eventually(proxy.Open).Should(BeZero())
	})

	It("ends a scan with an error", func(ctx context.Context) {
		r := ConnectRing(withDefaults(redis.RingOptions{}))
		_, cursor, err := r.Scan(ctx, 0, "", 0).Result()
		Expect(err).NotTo(HaveOccurred())
		// A cursor holds only a short digest of the shards, which one change may share.
		Expect([]int{1, 2, 3}).To(ContainElement(Satisfy(func(i int) bool {
			r.SetAddrs(map[string]string{fmt.Sprint(i): servers["a"].Addr(), "b": servers["b"].Addr()})
			return r.Scan(ctx, cursor, "", 0).Err() != nil
		})))
	})
})
