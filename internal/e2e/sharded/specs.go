package sharded

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	"github.com/redwing-go/redis/internal/testkit/clientkit"
)

// Setup is what the shared specs need of a client's options.
type Setup struct {
	Protocol int
	Limiter  redis.Limiter
	// OnNode is called with each node's client before it is used.
	OnNode func(*redis.Client)
}

// Fill sets n keys to their own names, and returns them.
func Fill(ctx context.Context, c redis.Cmdable, n int) []string {
	GinkgoHelper()
	keys := make([]string, n)
	pipe := c.Pipeline()
	for i := range keys {
		keys[i] = fmt.Sprint("key:", i)
		pipe.Set(ctx, keys[i], keys[i], 0)
	}
	Expect(pipe.Exec(ctx)).To(HaveLen(n))
	return keys
}

// ExecErr runs p, and returns only the error.
func ExecErr(ctx context.Context, p redis.Pipeliner) error {
	_, err := p.Exec(ctx)
	return err
}

// Specs declares what holds for both clients. connect returns one, for three empty
// masters, that is closed when the spec ends.
func Specs(connect func(Setup) Client) {
	for _, protocol := range []int{2, 3} {
		Describe(fmt.Sprint("fan-out in RESP", protocol), func() {
			splitSpecs(func() Client { return connect(Setup{Protocol: protocol}) })
			broadcastSpecs(func() Client { return connect(Setup{Protocol: protocol}) })
		})
	}
	hookSpecs(connect)
	callSpecs(connect)
	lifeSpecs(func() Client { return connect(Setup{}) })
}

func splitSpecs(connect func() Client) {
	It("splits commands by key, and merges the replies in order", func(ctx context.Context) {
		c := connect()
		keys := Fill(ctx, c, 40)
		asked := append([]string{"missing", keys[7]}, keys...)
		want := []any{nil}
		for _, key := range asked[1:] {
			want = append(want, key)
		}
		Expect(c.MGet(ctx, asked...).Result()).To(Equal(want))
		Expect(c.Exists(ctx, asked...).Result()).To(BeEquivalentTo(41))
		Expect(c.Touch(ctx, keys...).Result()).To(BeEquivalentTo(40))
		Expect(c.Do(ctx, "MGet", []byte(keys[0]), 1, keys[1], keys[2]).Result()).To(Equal([]any{keys[0], nil, keys[1], keys[2]}))
		Expect(c.Del(ctx, asked[:12]...).Result()).To(BeEquivalentTo(10))
		Expect(c.Unlink(ctx, keys...).Result()).To(BeEquivalentTo(30))
		Expect(c.Del(ctx).Err()).To(MatchError(ContainSubstring("wrong number of arguments")))
	})

	It("keeps a spread command's place in a pipeline", func(ctx context.Context) {
		p := connect().Pipeline()
		for _, key := range []string{"a", "b", "c", "d"} {
			p.Set(ctx, key, key, 0)
		}
		before := p.MGet(ctx, "a", "b", "c", "d")
		size := p.DBSize(ctx)
		deleted := p.Del(ctx, "a", "b", "c")
		p.Set(ctx, "b", "again", 0)
		after := p.MGet(ctx, "a", "b", "c", "d")
		p.FlushDB(ctx)
		p.Set(ctx, "c", "last", 0)
		left := p.Keys(ctx, "*")
		Expect(p.Exec(ctx)).To(HaveLen(12))
		Expect(before.Val()).To(Equal([]any{"a", "b", "c", "d"}))
		Expect([]int64{size.Val(), deleted.Val()}).To(Equal([]int64{4, 3}))
		Expect(after.Val()).To(Equal([]any{nil, "again", nil, "d"}))
		Expect(left.Val()).To(ConsistOf("c"))
	})

	It("sends nothing if an argument cannot be sent", func(ctx context.Context) {
		c := connect()
		Fill(ctx, c, 4)
		Expect(c.Do(ctx, "del", "key:0", "key:1", "key:2", "key:3", make(chan int)).Err()).To(MatchError(ContainSubstring("chan int")))
		Expect(c.DBSize(ctx).Result()).To(BeEquivalentTo(4))
	})
}

func broadcastSpecs(connect func() Client) {
	It("covers every master with Keys, DBSize, RandomKey and FlushDB", func(ctx context.Context) {
		c := connect()
		keys := Fill(ctx, c, 60)
		Expect(c.Keys(ctx, "*").Result()).To(ConsistOf(keys))
		Expect(c.DBSize(ctx).Result()).To(BeEquivalentTo(60))
		Expect(c.DoRaw(ctx, "dbsize").Result()).To(BeEquivalentTo(":60\r\n"))
		Expect(c.FlushDB(ctx).Result()).To(Equal("OK"))
		Expect(c.RandomKey(ctx).Err()).To(BeIdenticalTo(redis.Nil))
		Expect(c.Set(ctx, "only", 1, 0).Err()).To(Succeed())
		for range 10 {
			Expect(c.RandomKey(ctx).Result()).To(Equal("only"))
		}
	})

	It("scans every master, by iterator and by cursor on any client", func(ctx context.Context) {
		c := connect()
		other := connect()
		keys := Fill(ctx, c, 200)
		it := c.Scan(ctx, 0, "key:*", 7).Iterator()
		Expect(slices.Compact(slices.Sorted(it.Vals(ctx)))).To(Equal(slices.Sorted(slices.Values(keys))))
		Expect(it.Err()).To(Succeed())

		seen := map[string]bool{}
		var cursor uint64
		for {
			page, next, err := c.Scan(ctx, cursor, "", 20).Result()
			Expect(err).NotTo(HaveOccurred())
			Expect(next >> 63).To(BeZero())
			for _, key := range page {
				seen[key] = true
			}
			if next == 0 {
				break
			}
			cursor = next
			c, other = other, c
		}
		Expect(slices.Collect(maps.Keys(seen))).To(ConsistOf(keys))
		Expect(c.Scan(ctx, 1<<63, "", 0).Err()).To(MatchError(ContainSubstring("start again")))
		Expect(c.Do(ctx, "scan", "x").Err()).To(MatchError(ContainSubstring("invalid cursor")))
	})

	It("loads a script on every node, and finds it only if all masters have it", func(ctx context.Context) {
		c := connect()
		sha, err := c.ScriptLoad(ctx, "return 1").Result()
		Expect(err).NotTo(HaveOccurred())
		Expect(c.ForEachShard(ctx, func(ctx context.Context, node *redis.Client) error {
			defer GinkgoRecover()
			Expect(node.ScriptExists(ctx, sha).Result()).To(Equal([]bool{true}))
			return nil
		})).To(Succeed())
		Expect(c.ScriptFlush(ctx).Err()).To(Succeed())

		script := redis.NewScript("return KEYS[1]")
		Expect(script.Run(ctx, c, []string{"a"}).Result()).To(Equal("a"))
		Expect(c.ScriptExists(ctx, script.Hash(), sha).Result()).To(Equal([]bool{false, false}))
		Expect(script.Load(ctx, c).Err()).To(Succeed())
		Expect(c.ScriptExists(ctx, script.Hash(), sha).Result()).To(Equal([]bool{true, false}))
		Expect(c.ScriptKill(ctx).Err()).To(MatchError(HavePrefix("NOTBUSY")))
	})

	It("loads a function on every master", func(ctx context.Context) {
		c := connect()
		err := c.FunctionLoadReplace(ctx, "#!lua name=lib\nredis.register_function('name', function(keys) return keys[1] end)").Err()
		if redis.HasErrorPrefix(err, "unknown command") {
			Skip("functions need Redis 7")
		}
		Expect(err).NotTo(HaveOccurred())
		for _, key := range Fill(ctx, c, 20) {
			Expect(c.FCall(ctx, "name", []string{key}).Result()).To(Equal(key))
		}
	})

	It("gives every node the state that a pipeline sets, or refuses it", func(ctx context.Context) {
		c := connect()
		Expect(c.Do(ctx, "client", "setname", "x").Err()).To(MatchError(ContainSubstring("one connection")))
		p := c.Pipeline()
		p.ClientSetName(ctx, "named")
		name := p.ClientGetName(ctx)
		Expect(p.Exec(ctx)).To(HaveLen(2))
		Expect(name.Val()).To(Equal("named"))
		p.Do(ctx, "multi")
		Expect(ExecErr(ctx, p)).To(MatchError(ContainSubstring("use TxPipeline")))
	})
}

type countingLimiter struct{ allowed, reported atomic.Int32 }

func (l *countingLimiter) Allow() error       { l.allowed.Add(1); return nil }
func (l *countingLimiter) ReportResult(error) { l.reported.Add(1) }

func hookSpecs(connect func(Setup) Client) {
	It("shows its own hooks and Limiter each call once, and a node's hooks what the node gets", func(ctx context.Context) {
		var outer, nodes Recorder
		var limiter countingLimiter
		c := connect(Setup{Limiter: &limiter, OnNode: func(node *redis.Client) { node.AddHook(nodes.Hook()) }})
		c.AddHook(outer.Hook())
		Expect(c.Set(ctx, "a", 1, 0).Err()).To(Succeed())
		Expect(c.DBSize(ctx).Result()).To(BeEquivalentTo(1))
		Expect(Styles[3](ctx, c, "b")).To(Succeed())
		Expect(outer.All()).To(Equal([]string{"set", "dbsize", "watch", "exists", "multi", "incr", "get", "exec"}))
		Expect([]int{nodes.Count("set"), nodes.Count("dbsize"), nodes.Count("incr")}).To(Equal([]int{1, 3, 1}))
		Expect(nodes.Count("dial")).To(BeNumerically(">=", 3))
		Expect([]int32{limiter.allowed.Load(), limiter.reported.Load()}).To(HaveEach(BeEquivalentTo(5)))
	})

	It("does not retry what a node's hook refuses", func(ctx context.Context) {
		refusal := errors.New("circuit open")
		var calls atomic.Int32
		c := connect(Setup{OnNode: func(node *redis.Client) {
			node.AddHook(clientkit.Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
				if cmd.Name() != "get" {
					return next(ctx, cmd)
				}
				calls.Add(1)
				return refusal
			}})
		}})
		Expect(c.Get(ctx, "a").Err()).To(BeIdenticalTo(refusal))
		Expect(calls.Load()).To(BeEquivalentTo(1))
	})

	It("routes a Get without allocating", func(ctx context.Context) {
		c := connect(Setup{OnNode: func(node *redis.Client) {
			node.AddHook(clientkit.Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
				if _, ok := cmd.(*redis.StringCmd); ok {
					return nil
				}
				return next(ctx, cmd)
			}})
		}})
		const theCommand = 1
		Expect(testing.AllocsPerRun(10000, func() { c.Get(ctx, "{a}b") })).To(BeEquivalentTo(theCommand))
	})

	It("routes by the key that a hook has rewritten", func(ctx context.Context) {
		c := connect(Setup{})
		plain := connect(Setup{})
		keys := Fill(ctx, plain, 20)
		c.AddHook(clientkit.Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
			cmd.Args()[1] = fmt.Sprint("key:", cmd.Args()[1])
			return next(ctx, cmd)
		}})
		for i, key := range keys {
			Expect(c.Get(ctx, fmt.Sprint(i)).Result()).To(Equal(key))
		}
	})
}

func lifeSpecs(connect func() Client) {
	It("returns the error of ForEachShard's function, and raises its panic in the caller", func(ctx context.Context) {
		c := connect()
		failure := errors.New("failure")
		Expect(c.ForEachShard(ctx, func(context.Context, *redis.Client) error { return failure })).To(BeIdenticalTo(failure))
		Expect(func() {
			_ = c.ForEachShard(ctx, func(context.Context, *redis.Client) error { panic("boom") })
		}).To(PanicWith("boom"))
		Expect(c.ForEachShard(ctx, nil)).To(MatchError(ContainSubstring("nil")))
	})

	It("runs Watch on the keys' node", func(ctx context.Context) {
		c := connect()
		Expect(c.Watch(ctx, func(tx *redis.Tx) error {
			Expect(c.Set(ctx, "{a}2", 1, 0).Err()).To(Succeed())
			return incrThenGet(ctx, tx.TxPipeline(), "{a}1")
		}, "{a}1", "{a}2")).To(MatchError(redis.TxFailedErr))
		Expect(c.Watch(ctx, func(*redis.Tx) error { return redis.Nil }, "a")).To(BeIdenticalTo(redis.Nil))
		Expect(c.Watch(ctx, nil, "a")).To(MatchError(ContainSubstring("nil")))
		Expect(c.Watch(ctx, nil)).To(MatchError("redis: Watch requires at least one key"))
		Expect(c.Watch(ctx, nil, Fill(ctx, c, 20)...)).To(MatchError(HavePrefix("redis: Watch requires all keys to be in the same")))
	})

	It("sends nothing with a context that has ended", func(ctx context.Context) {
		c := connect()
		ended, cancel := context.WithCancel(ctx)
		cancel()
		for _, style := range Styles {
			Expect(style(ended, c, "a")).To(MatchError(context.Canceled))
		}
		Expect(c.FlushDB(ended).Err()).To(BeIdenticalTo(context.Canceled))
		Expect(c.DBSize(ctx).Result()).To(BeZero())
	})

	It("sums the statistics, and on Close ends blocked calls and leaves no goroutine", func(ctx context.Context) {
		goroutines := testkit.Goroutines()
		c := connect()
		Fill(ctx, c, 20)
		Expect(c.PoolStats().TotalConns).To(BeNumerically(">=", 3))
		Expect(c.BatchStats().Calls).To(BeNumerically(">=", 3))
		blocked := make(chan error)
		go func() { blocked <- c.BLPop(ctx, 0, "list").Err() }()
		Eventually(func() uint32 { s := c.PoolStats(); return s.TotalConns - s.IdleConns }, Patience).ShouldNot(BeZero())

		Expect(c.Close()).To(Succeed())
		Eventually(blocked, Patience).Should(Receive(BeIdenticalTo(redis.ErrClosed)))
		for _, err := range []error{
			c.Get(ctx, "a").Err(), c.Del(ctx, "a", "b").Err(), c.Keys(ctx, "*").Err(), c.Ping(ctx).Err(),
			c.Watch(ctx, func(*redis.Tx) error { return nil }, "a"), c.ForEachShard(ctx, nil),
		} {
			Expect(err).To(BeIdenticalTo(redis.ErrClosed))
		}
		Expect(c.PoolStats().TotalConns).To(BeZero())
		goroutines.ExpectNoLeaks()
	})
}
