package cluster_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/e2e/sharded"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/topology"
)

// tag is in a slot of the first master, which has it back after each spec.
var tag = tagOn(0, 3)

func moveTo(master int) {
	GinkgoHelper()
	Expect(cluster.MigrateSlot(topology.Slot(tag), masters()[master])).To(Succeed())
}

// beginMove starts to move tag's slot to the second master, and moves only keys.
func beginMove(ctx context.Context, keys ...string) {
	GinkgoHelper()
	from, to := direct(masters()[0]), direct(masters()[1])
	Expect(to.Do(ctx, "cluster", "setslot", topology.Slot(tag), "importing", from.ClusterMyID(ctx).Val()).Err()).To(Succeed())
	Expect(from.Do(ctx, "cluster", "setslot", topology.Slot(tag), "migrating", to.ClusterMyID(ctx).Val()).Err()).To(Succeed())
	DeferCleanup(moveTo, 1)
	host, port, _ := net.SplitHostPort(masters()[1].Addr())
	for _, key := range keys {
		Expect(from.Migrate(ctx, host, port, key, 0, sharded.Patience).Result()).To(Equal("OK"))
	}
}

var _ = Describe("a slot that moves", func() {
	BeforeEach(func() { DeferCleanup(moveTo, 0) })

	It("is followed by every kind of call, and then known", func(ctx context.Context) {
		log := NewLog()
		clients := make([]*redis.ClusterClient, len(sharded.Styles)+2)
		for i := range clients {
			clients[i] = warm(ctx, redis.ClusterOptions{MaxRetries: -1, Logger: log.Logger})
		}
		strict := warm(ctx, redis.ClusterOptions{MaxRedirects: -1})
		moveTo(1)
		for i, style := range sharded.Styles {
			Expect(style(ctx, clients[i], fmt.Sprint(tag, i))).To(Succeed())
		}
		var streamed bytes.Buffer
		Expect(clients[4].DoRaw(ctx, "get", tag+"0").Result()).To(BeEquivalentTo("$1\r\n1\r\n"))
		Expect(clients[5].DoRawWriteTo(ctx, &streamed, "get", tag+"0").Err()).To(Succeed())
		Expect(streamed.String()).To(Equal("$1\r\n1\r\n"))
		Expect(clients[4].DoRaw(ctx, "lpop", tag+"0").Result()).To(HavePrefix("-WRONGTYPE"))
		Expect(strict.Get(ctx, tag).Err()).To(MatchError(HavePrefix("MOVED")))
		for _, c := range clients {
			Eventually(masterAddr).WithArguments(ctx, c, tag).Should(Equal(masters()[1].Addr()))
		}
		Eventually(log.Count).WithArguments("cluster topology changed").Should(Equal(len(clients)))
	})

	It("is found by ReloadState, and at intervals", func(ctx context.Context) {
		asked, periodic := warm(ctx, redis.ClusterOptions{}), ConnectCluster(withDefaults(redis.ClusterOptions{ClusterStateReloadInterval: time.Millisecond}))
		Expect(masterAddr(ctx, periodic, tag)).To(Equal(masters()[0].Addr()))
		moveTo(1)
		Expect(masterAddr(ctx, asked, tag)).To(Equal(masters()[0].Addr()))
		Eventually(func() string { asked.ReloadState(ctx); return masterAddr(ctx, asked, tag) }).Should(Equal(masters()[1].Addr()))
		Eventually(masterAddr).WithArguments(ctx, periodic, tag).Should(Equal(masters()[1].Addr()))
	})

	It("causes few reloads, however many calls are redirected", func(ctx context.Context) {
		var nodes sharded.Recorder
		c := ConnectCluster(withDefaults(redis.ClusterOptions{}))
		c.OnNewNode(func(node *redis.Client) { node.AddHook(nodes.Hook()) })
		Expect(c.Ping(ctx).Err()).To(Succeed())
		moveTo(1)
		before, began := nodes.Count("cluster slots"), time.Now()
		var wg sync.WaitGroup
		for range 200 {
			wg.Go(func() { c.Incr(ctx, tag) })
		}
		wg.Wait()
		Expect(c.Get(ctx, tag).Int()).To(Equal(200))
		Expect(nodes.Count("cluster slots") - before).To(BeNumerically("<=", 2+2*time.Since(began)/topology.Spacing))
	})

	It("takes a blocked call along", func(ctx context.Context) {
		c, popped := warm(ctx, redis.ClusterOptions{}), make(chan *redis.StringSliceCmd, 1)
		source := direct(masters()[0])
		go func() { popped <- c.BLPop(ctx, 0, tag) }()
		Eventually(func() string { return source.Info(ctx, "clients").Val() }).Should(ContainSubstring("blocked_clients:1"))
		moveTo(1)
		Expect(c.RPush(ctx, tag, "v").Err()).To(Succeed())
		Expect((<-popped).Result()).To(Equal([]string{tag, "v"}))
	})

	It("is asked for by every kind of call while it moves, and not yet recorded", func(ctx context.Context) {
		c := warm(ctx, redis.ClusterOptions{MaxRetries: -1})
		Expect(c.MSet(ctx, tag+"gone", "g", tag+"left", "l").Err()).To(Succeed())
		beginMove(ctx, tag+"gone")
		for i, style := range sharded.Styles {
			Expect(style(ctx, c, fmt.Sprint(tag, i))).To(Succeed())
		}
		p := c.Pipeline()
		gets := []*redis.StringCmd{p.Get(ctx, tag+"gone"), p.Get(ctx, tag+"left"), p.Get(ctx, tag+"0"), p.Get(ctx, tag+"3")}
		Expect(p.Exec(ctx)).To(HaveLen(4))
		Expect([]string{gets[0].Val(), gets[1].Val(), gets[2].Val(), gets[3].Val()}).To(Equal([]string{"g", "l", "1", "1"}))
		Expect(c.MGet(ctx, tag+"gone", "other").Result()).To(Equal([]any{"g", nil}))
		Expect(masterAddr(ctx, c, tag)).To(Equal(masters()[0].Addr()))
	})

	It("is waited for by calls whose keys it has split", func(ctx context.Context) {
		c, gone, left := warm(ctx, redis.ClusterOptions{}), tag+"gone", tag+"left"
		Expect(c.MSet(ctx, gone, 0, left, 0).Err()).To(Succeed())
		beginMove(ctx, gone)
		both := func(p redis.Pipeliner) error {
			p.Incr(ctx, gone)
			return p.Incr(ctx, left).Err()
		}
		calls := []func() error{
			func() error { return c.MGet(ctx, gone, left).Err() },
			func() error { return c.Exists(ctx, gone, left, "other").Err() },
			func() error { _, err := c.TxPipelined(ctx, both); return err },
			func() error {
				return c.Watch(ctx, func(tx *redis.Tx) error { return tx.Get(ctx, left).Err() }, gone)
			},
		}
		before, errs := errorCount(ctx, "TRYAGAIN", masters()...), make(chan error, len(calls))
		for _, call := range calls {
			go func() { errs <- call() }()
		}
		// That is more than MaxRetries would allow them.
		Eventually(func() int { return errorCount(ctx, "TRYAGAIN", masters()...) - before }, "30s", "50ms").Should(BeNumerically(">", 12))
		Expect(errs).NotTo(Receive())
		moveTo(1)
		for range calls {
			Expect(<-errs).To(Succeed())
		}
		Expect(c.MGet(ctx, gone, left).Result()).To(Equal([]any{"1", "1"}))
	})

	It("does not let a redirected write undo a later one", func(ctx context.Context) {
		c := warm(ctx, redis.ClusterOptions{})
		Expect(c.MSet(ctx, tag+"gone", 0, tag+"left", 0).Err()).To(Succeed())
		beginMove(ctx, tag+"gone")
		p := c.Pipeline()
		earlier, later := p.MSet(ctx, tag+"gone", 1, tag+"left", 1), p.Set(ctx, tag+"left", 2, 0)
		Expect(sharded.ExecErr(ctx, p)).To(HaveOccurred())
		Expect(earlier.Err()).To(MatchError(Or(HavePrefix("TRYAGAIN"), HavePrefix("ASK")))) // ASK before Redis 7
		Expect(later.Err()).To(Succeed())
		Expect(c.Get(ctx, tag+"left").Int()).To(Equal(2))
	})

	It("does not have Watch call a function again that has written", func(ctx context.Context) {
		c, calls := warm(ctx, redis.ClusterOptions{}), 0
		Expect(c.Watch(ctx, func(tx *redis.Tx) error {
			calls++
			Expect(tx.Incr(ctx, tag).Err()).To(Succeed())
			moveTo(1)
			return tx.Get(ctx, tag).Err()
		}, tag)).To(MatchError(HavePrefix("MOVED")))
		Expect(calls).To(Equal(1))
	})

	It("has Watch call a function again that has only read", func(ctx context.Context) {
		c, calls := warm(ctx, redis.ClusterOptions{}), 0
		Expect(c.Watch(ctx, func(tx *redis.Tx) error {
			calls++
			moveTo(1)
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Incr(ctx, tag).Err() })
			return err
		}, tag)).To(Succeed())
		Expect(calls).To(Equal(2))
		Expect(c.Get(ctx, tag).Int()).To(Equal(1))
	})

	It("gives no error and no doubled write under load", func(ctx context.Context) {
		c := ConnectCluster(withDefaults(redis.ClusterOptions{}))
		asks, moves := errorCount(ctx, "ASK", masters()...), errorCount(ctx, "MOVED", masters()...)
		load := sharded.StartLoad(c, tag, tag, "spread")
		for _, master := range []int{1, 2, 0, 2, 1} {
			load.Await(300)
			moveTo(master)
		}
		load.Await(100)
		writes := load.Stop()
		Expect(sharded.Failed(writes)).To(BeEmpty())
		sharded.ExpectAtMostOnce(writes, nil, c)
		Expect(errorCount(ctx, "ASK", masters()...)).To(BeNumerically(">", asks))
		Expect(errorCount(ctx, "MOVED", masters()...)).To(BeNumerically(">", moves))
	})

	It("is reached on a node that announces no host", func(ctx context.Context) {
		if !masters()[0].AtLeast("7.0") {
			Skip("endpoint types need Redis 7")
		}
		for _, node := range cluster.Nodes() {
			DeferCleanup(direct(node).ConfigSet, context.Background(), "cluster-preferred-endpoint-type", "ip")
		}
		// With no host names set, "hostname" announces "?".
		for i, endpoint := range []string{"unknown-endpoint", "hostname"} {
			for _, node := range cluster.Nodes() {
				Expect(direct(node).ConfigSet(ctx, "cluster-preferred-endpoint-type", endpoint).Err()).To(Succeed())
			}
			_, dial := proxied(cluster.Addrs()...)
			c := warm(ctx, redis.ClusterOptions{Dialer: dial})
			moveTo(i + 1)
			Expect(c.Incr(ctx, tag).Result()).To(BeEquivalentTo(i + 1))
			Expect(slices.Index(cluster.Addrs(), masterAddr(ctx, c, tagOn(2, 3)))).To(Equal(2))
		}
	})
})
