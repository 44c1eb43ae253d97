package ring_test

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// beforePipelines returns a Hook that calls fn before each pipeline or transaction.
func beforePipelines(fn func()) Hook {
	return Hook{Pipeline: func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
		fn()
		return next(ctx, cmds)
	}}
}

var _ = DescribeTableSubtree("a stand-in", func(protocol int) {
	ctx := context.Background()
	dependsOnValue := MatchError(ContainSubstring("depends on the value there"))
	var (
		p          process
		away, near string            // keys of the shard that goes out, and of another
		owned      map[string]string // a key of each server's own
	)
	BeforeEach(func() {
		p = newProcess(redis.RingOptions{Protocol: protocol})
		owned = map[string]string{}
		for _, addr := range addrsOf(names...) {
			owned[addr] = KeyOn(p.Ring, addr)
		}
		away = owned[servers["c"].Addr()]
		near = owned[servers["a"].Addr()]
		Must(p.RPush(ctx, away, "x", "y"))
		p.set("c", true, 2)
	})
	expectIntact := func() {
		GinkgoHelper()
		p.set("c", false, 3)
		Expect(p.LRange(ctx, away, 0, -1).Result()).To(Equal([]string{"x", "y"}))
	}

	It("has none of the shard's search indexes and dictionaries", func() {
		name := "{" + away + "}"
		for _, cmd := range []redis.Cmder{
			p.Do(ctx, "FT.CREATE", name, "PREFIX", 1, name, "SCHEMA", "n", "NUMERIC"), p.FTSearch(ctx, name, "*"),
			p.FTCursorRead(ctx, name, 7, 0), p.FTDictAdd(ctx, name, "word"),
		} {
			Expect(cmd.Err()).To(MatchError(ContainSubstring("search index or dictionary is out")), cmd.Name())
		}
		expectIntact()
	})

	It("refuses the writes that build on a value that it lacks", func() {
		Expect(p.LLen(ctx, away).Result()).To(BeZero())
		for _, cmd := range []redis.Cmder{
			p.LPop(ctx, away), p.RPush(ctx, away, "z"), p.Incr(ctx, away), p.Expire(ctx, away, time.Hour),
			p.SetNX(ctx, away, "v", time.Hour), p.Set(ctx, away, "v", redis.KeepTTL), p.Eval(ctx, "return 1", []string{away}),
		} {
			Expect(cmd.Err()).To(dependsOnValue, cmd.Name())
		}
		Expect(p.Watch(ctx, func(*redis.Tx) error { return nil }, away)).To(dependsOnValue)
		expectIntact()
	})

	It("fails only such a write in a pipeline, and the whole of a transaction", func() {
		pipe := p.Pipeline()
		refused, served := pipe.LPop(ctx, away), pipe.Incr(ctx, near)
		Expect(ExecErr(pipe.Exec(ctx))).To(dependsOnValue)
		Expect(refused.Err()).To(dependsOnValue)
		Expect(served.Result()).To(BeEquivalentTo(1))

		tx := p.TxPipeline()
		tx.Incr(ctx, near)
		tx.Incr(ctx, owned[servers["b"].Addr()])
		tx.LPop(ctx, away)
		tx.Del(ctx, away)
		Expect(ExecErr(tx.Exec(ctx))).To(dependsOnValue)
		Expect(p.Get(ctx, near).Result()).To(Equal("1"))
		expectIntact()
	})

	It("makes no record of a write that is not sent, or that fails", func() {
		Expect(p.Set(ctx, away, make(chan int), 0).Err()).To(HaveOccurred())
		Expect(p.Do(ctx, "set", away, "v", "ex", 0).Err()).To(MatchError(ContainSubstring("invalid expire time")))
		Expect(p.Do(ctx, "mset", away, "v", away).Err()).To(MatchError(MatchRegexp("(?i)wrong number of arg")))
		tx := p.TxPipeline()
		tx.Del(ctx, away)
		tx.Do(ctx, "get", away, "too many")
		Expect(ExecErr(tx.Exec(ctx))).To(Satisfy(redis.IsExecAbortError))
		expectIntact()
	})

	It("builds on no value that it has been given either", func() {
		Must(p.Set(ctx, away, 1, 0))
		Expect(p.Incr(ctx, away).Err()).To(dependsOnValue)
		Expect(p.Get(ctx, away).Result()).To(Equal("1"))
	})

	It("lets no read wait where nothing can be added", func() {
		Expect(p.XRead(ctx, &redis.XReadArgs{Streams: []string{away, "0"}}).Err()).To(dependsOnValue)
		Expect(p.XRead(ctx, &redis.XReadArgs{Streams: []string{away, "0"}, Block: -1}).Err()).To(Equal(redis.Nil))
	})

	It("answers a write as the key's own shard would, however many keys it has", func() {
		const count = 30_000 // more for each shard than Lua can pass to one call
		var keys []string
		var pairs []any
		for i := range count {
			keys = append(keys, Key(i))
			pairs = append(pairs, Key(i), i)
		}
		Expect(p.MSet(ctx, pairs...).Result()).To(Equal("OK"))
		Expect(p.Exists(ctx, keys...).Result()).To(BeEquivalentTo(count))
		Expect(p.Del(ctx, keys[1:]...).Result()).To(BeEquivalentTo(count - 1))
		set := p.SetEx(ctx, away, "v", time.Hour)
		Expect(set.Result()).To(Equal("OK"))
		Expect(redis.ExecutionOf(set).Attempts).To(Equal(1))
		Expect(redis.ExecutionOf(set).Addr).To(Equal(addrFor(p.Ring, away)))
	})

	It("owns up to a write that it could not record", func() {
		Expect(p.Get(ctx, away).Err()).To(Equal(redis.Nil)) // once every process would know that it is out
		limited := newProcess(asUser("~*", "+@all", "-sadd"))
		Expect(limited.Set(ctx, away, "v", 0).Err()).To(And(MatchError(redis.ErrOutcomeUnknown), MatchError(ContainSubstring("ledger refused"))))
	})

	It("takes no value once it is full, and still lets the shard return", func() {
		kept := "{" + away + "}kept"
		Must(p.Set(ctx, kept, "new", 0))
		for _, name := range []string{"a", "b"} {
			Must(direct[name].ConfigSet(ctx, "maxmemory", "1"))
			DeferCleanup(func() { Must(direct[name].ConfigSet(ctx, "maxmemory", "0")) })
		}
		Expect(p.Set(ctx, away, "v", 0).Err()).To(MatchError(ContainSubstring("OOM")))
		Consistently(p.Len, time.Second).Should(Equal(2))
		Must(p.Del(ctx, "{"+away+"}gone"))
		expectIntact()
		Expect(p.Get(ctx, kept).Result()).To(Equal("new"))
	})

	It("has Wait cover a value that another process has moved back", func() {
		Expect(p.Get(ctx, away).Err()).To(Equal(redis.Nil)) // once every process would know that it is out
		// With its slower polls, this process leaves the cleaning to the other.
		slow := ConnectRing(withDefaults(redis.RingOptions{HeartbeatFrequency: time.Second, PoolTimeout: time.Minute}))
		set := Must(slow.Set(ctx, away, "v", 0))
		Expect(redis.ExecutionOf(set).Addr).NotTo(Equal(servers["c"].Addr()))
		p.set("c", false, 3)
		Eventually(slow.Len).Should(Equal(3))
		Must(direct["c"].ConfigResetStat(ctx))
		Must(slow.Wait(ctx, 0, time.Second))
		Expect(direct["c"].Info(ctx, "commandstats").Result()).To(ContainSubstring("cmdstat_set:calls=1,"), "the marker")
	})

	It("takes nothing from a Watch that began before the shard left", func() {
		p.set("c", false, 3)
		Expect(p.Watch(ctx, func(tx *redis.Tx) error {
			p.set("c", true, 2)
			return tx.Del(ctx, away).Err()
		}, away)).To(MatchError(ContainSubstring("left or returned during the call")))
		expectIntact()
	})

	Context("that gets a call only after the shard has returned", func() {
		var neighbour string // a key of the stand-in's own
		BeforeEach(func() {
			neighbour = owned[addrFor(p.Ring, away)]
		})
		// delayed has the shard return between the routing of a transaction and its sending.
		delayed := func(queue func(redis.Pipeliner)) error {
			standIn := shardFor(p.Ring, away)
			standIn.AddHook(beforePipelines(sync.OnceFunc(func() { p.set("c", false, 3) })))
			tx := p.TxPipeline()
			queue(tx)
			return ExecErr(tx.Exec(ctx))
		}

		// blockedAt does the same to a pipeline, at the point where queue calls block.
		blockedAt := func(queue func(pipe redis.Pipeliner, block func())) error {
			standIn := shardFor(p.Ring, away)
			pipe := p.Pipeline()
			queue(pipe, func() { pipe.BLPop(ctx, 0, neighbour) })
			done := Async(func() error { return ExecErr(pipe.Exec(ctx)) })
			Eventually(func() string { return standIn.Info(ctx, "clients").Val() }).Should(ContainSubstring("\nblocked_clients:1"))
			p.set("c", false, 3)
			Must(p.RPush(ctx, neighbour, "go"))
			return Await(done)
		}
		blocked := func(queue func(redis.Pipeliner)) error {
			return blockedAt(func(pipe redis.Pipeliner, block func()) {
				block()
				queue(pipe)
			})
		}

		It("has it sent there", func() {
			var get *redis.StringCmd
			Expect(blocked(func(pipe redis.Pipeliner) {
				pipe.Set(ctx, away, "late", 0)
				get = pipe.Get(ctx, away)
			})).To(Succeed())
			Expect(get.Val()).To(Equal("late"))
			Expect(direct["c"].Get(ctx, away).Result()).To(Equal("late"))
			Expect(p.DBSize(ctx).Result()).To(BeEquivalentTo(1))
		})

		It("has a write of many keys sent there", func() {
			var keys, pairs []string
			for i := range 50 {
				keys = append(keys, Key(i))
				pairs = append(pairs, Key(i), "late")
			}
			Expect(blocked(func(pipe redis.Pipeliner) { pipe.MSet(ctx, pairs) })).To(Succeed())
			Expect(p.MGet(ctx, keys...).Result()).To(HaveEach("late"))
		})

		It("has a read sent there", func() {
			Must(p.Set(ctx, away, "new", 0))
			var get *redis.StringCmd
			Expect(blocked(func(pipe redis.Pipeliner) { get = pipe.Get(ctx, away) })).To(Succeed())
			Expect(get.Val()).To(Equal("new"))
		})

		It("keeps a read that a write behind it shows to have been on time", func() {
			Must(p.Set(ctx, away, "before", 0))
			var get *redis.StringCmd
			Expect(blockedAt(func(pipe redis.Pipeliner, block func()) {
				get = pipe.Get(ctx, away)
				pipe.Do(ctx, "set", away, "proves nothing", "ex", 0)
				pipe.Set(ctx, away, "after", 0)
				block()
			})).To(MatchError(ContainSubstring("invalid expire time")))
			Expect(get.Result()).To(Equal("before"))
			Expect(p.Get(ctx, away).Result()).To(Equal("after"))
		})

		It("fails a read whose reply has gone to a writer", func() {
			get := redis.NewRawWriteToCmd(ctx, io.Discard, "get", away)
			Expect(blocked(func(pipe redis.Pipeliner) {
				pipe.Set(ctx, away, "late", 0)
				Expect(pipe.Process(ctx, get)).To(Succeed())
			})).To(HaveOccurred())
			Expect(get.Err()).To(HaveOccurred())
			Expect(direct["c"].Get(ctx, away).Result()).To(Equal("late"))
		})

		It("does not pass on the part of a transaction that is for the stand-in itself", func() {
			first := near
			if first == neighbour {
				first = owned[servers["b"].Addr()]
			}
			firstShard := shardFor(p.Ring, first)
			firstShard.AddHook(beforePipelines(sync.OnceFunc(func() { p.set("c", false, 3) })))
			tx := p.TxPipeline()
			tx.Set(ctx, first, 1, 0)
			tx.Set(ctx, away, "late", 0)
			load := tx.ScriptLoad(ctx, "return 'for every shard'")
			Expect(ExecErr(tx.Exec(ctx))).To(MatchError(redis.ErrOutcomeUnknown))
			Expect(load.Err()).To(HaveOccurred())
			Expect(p.LLen(ctx, away).Result()).To(BeEquivalentTo(2))
		})

		It("has a WAIT follow it there", func() {
			Must(direct["c"].ConfigResetStat(ctx))
			Expect(blocked(func(pipe redis.Pipeliner) {
				pipe.Set(ctx, away, "late", 0)
				pipe.Do(ctx, "wait", 0, 0)
			})).To(Succeed())
			Expect(direct["c"].Info(ctx, "commandstats").Result()).To(ContainSubstring("cmdstat_wait:calls=2,"))
		})

		It("has a transaction sent there", func() {
			Expect(delayed(func(tx redis.Pipeliner) { tx.Set(ctx, away, "late", 0) })).To(Succeed())
			Expect(direct["c"].Get(ctx, away).Result()).To(Equal("late"))
		})

		It("does not repeat a transaction that has sent a reply to a writer", func() {
			var written strings.Builder
			get := redis.NewRawWriteToCmd(ctx, &written, "get", away)
			Expect(delayed(func(tx redis.Pipeliner) {
				tx.Set(ctx, away, "late", 0)
				Expect(tx.Process(ctx, get)).To(Succeed())
			})).To(And(HaveOccurred(), Not(MatchError(redis.ErrOutcomeUnknown))))
			Expect(written.Len()).To(BeEquivalentTo(get.Val()))
			expectIntact()
		})

		It("owns up to the rest of a transaction, and does not repeat it", func() {
			Expect(delayed(func(tx redis.Pipeliner) {
				tx.Incr(ctx, neighbour)
				tx.Del(ctx, away)
			})).To(MatchError(redis.ErrOutcomeUnknown))
			Expect(p.Get(ctx, neighbour).Result()).To(Equal("1"))
			expectIntact()
		})
	})

	It("keeps the writes of a process that has removed the shard, and lets its ledger go", func() {
		const record = "redwing:ring:written:c"
		Must(p.Set(ctx, "{"+away+"}other", 1, 0))
		standIn := shardFor(p.Ring, away)
		without := newProcess(redis.RingOptions{Addrs: addrsOf("a", "b")})
		Must(without.Set(ctx, away, "new", 0))
		Expect(p.Get(ctx, away).Err()).To(MatchError(ContainSubstring("a value of unknown age")))
		Expect(without.Get(ctx, away).Result()).To(Equal("new"))

		Expect(standIn.TTL(ctx, record).Result()).To(BeEquivalentTo(-1))
		p.SetAddrs(addrsOf("a", "b"))
		Eventually(func() time.Duration { return standIn.TTL(ctx, record).Val() }).Should(BeNumerically("~", 24*time.Hour, time.Minute))
		Eventually(func() []string { return without.Keys(ctx, "redwing:ring:absent").Val() }).Should(HaveLen(1))
	})
}, Entry("in RESP2", 2), Entry("in RESP3", 3))
