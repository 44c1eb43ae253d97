package cache_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var _ = Describe("a write through the client", func() {
	set := func(p redis.Pipeliner) error { return p.Set(ctx, "k", "new", 0).Err() }

	DescribeTable("is read back before its invalidation arrives",
		func(write func(), want string) {
			Must(other.Set(ctx, "k", "old", 0))
			Must(other.Set(ctx, "source", "new", 0))
			warm(rdb, "k", "old")
			proxy.FreezeExisting() // so far, only the tracking connection
			write()
			time.AfterFunc(20*time.Millisecond, proxy.Thaw)
			Expect(rdb.Get(ctx, "k").Val()).To(Equal(want))
		},
		Entry("a command", func() { Must(rdb.Set(ctx, "k", "new", 0)) }, "new"),
		Entry("a command's second key", func() { Must(rdb.Rename(ctx, "source", "k")) }, "new"),
		Entry("Do, with a key that is not a string", func() { Must(rdb.Do(ctx, "SET", []byte("k"), "new")) }, "new"),
		Entry("with WithoutCache", func() { Must(rdb.Set(redis.WithoutCache(ctx), "k", "new", 0)) }, "new"),
		Entry("with WithTimeout", func() { Must(rdb.WithTimeout(time.Minute).Set(ctx, "k", "new", 0)) }, "new"),
		Entry("a pipeline", func() { Expect(rdb.Pipelined(ctx, set)).To(HaveLen(1)) }, "new"),
		Entry("a transaction", func() { Expect(rdb.TxPipelined(ctx, set)).To(HaveLen(1)) }, "new"),
		Entry("a script", func() { Must(rdb.Eval(ctx, "return redis.call('set', KEYS[1], 'new')", []string{"k"})) }, "new"),
		Entry("Watch", func() {
			Expect(rdb.Watch(ctx, func(tx *redis.Tx) error { _, err := tx.TxPipelined(ctx, set); return err }, "k")).To(Succeed())
		}, "new"),
		Entry("EXEC by hand", func() {
			conn := Closing(rdb.Conn())
			Must(conn.Do(ctx, "multi"))
			Must(conn.Eval(ctx, "return redis.call('set', 'k', 'new')", nil))
			Must(conn.Do(ctx, "exec"))
		}, "new"),
		Entry("FlushDB", func() { Must(rdb.FlushDB(ctx)) }, ""),
	)

	// Each key is a counter with one writer. A read must give at least the highest
	// value known when it began, and at most the increments begun when it ended,
	// which is linearizability for such a key.
	DescribeTable("is never followed by an older value, under concurrency",
		func(cuts bool) {
			if cuts {
				proxy.CutRandomly(uint64(GinkgoRandomSeed()), 3000)
			}
			var counters [4]counter
			var writers, readers sync.WaitGroup
			var stop atomic.Bool
			for i := range counters {
				c := &counters[i]
				c.key = strconv.Itoa(i)
				Must(other.Set(ctx, c.key, 0, 0))
				writers.Go(func() {
					for n := range 200 {
						c.increment(n)
						Elapse(time.Millisecond)
					}
				})
				for reader := range 3 {
					random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), uint64(3*i+reader)))
					readers.Go(func() {
						defer GinkgoRecover()
						for !stop.Load() {
							// A write in doubt may be applied at any time, like another client's.
							Expect(c.check(random.IntN(2) == 0, !cuts)).To(Succeed())
							Elapse(time.Duration(random.IntN(200)) * time.Microsecond)
						}
					})
				}
			}
			writers.Wait()
			stop.Store(true)
			readers.Wait()
			Expect(rdb.CacheStats().Hits).To(BeNumerically(">", 0))
			if cuts {
				Expect(proxy.Accepted()-proxy.Open()).To(BeNumerically(">", 5), "connections that were cut")
			}
			for i := range counters {
				Eventually(valueOf(rdb, counters[i].key)).Should(Equal(other.Get(ctx, counters[i].key).Val()))
			}
		},
		Entry("on a sound network", false),
		Entry("while connections are cut", true),
	)
})

type counter struct {
	key          string
	known, begun atomic.Int64
}

func (c *counter) learn(value int64) {
	for old := c.known.Load(); old < value && !c.known.CompareAndSwap(old, value); old = c.known.Load() {
	}
}

func (c *counter) increment(n int) {
	c.begun.Add(1)
	var value int64
	switch n % 4 {
	case 0:
		value = rdb.Incr(ctx, c.key).Val()
	case 1:
		value, _ = rdb.Eval(ctx, "return redis.call('incr', KEYS[1])", []string{c.key}).Int64()
	default:
		p := map[int]redis.Pipeliner{2: rdb.Pipeline(), 3: rdb.TxPipeline()}[n%4]
		cmd := p.Incr(ctx, c.key)
		_, _ = p.Exec(ctx) // a failure leaves the value 0
		value = cmd.Val()
	}
	c.learn(value)
}

func (c *counter) check(many, learn bool) error {
	least := c.known.Load()
	var text string
	if !many {
		text = rdb.Get(ctx, c.key).Val()
	} else if values := rdb.MGet(ctx, "none", c.key).Val(); values != nil {
		text = values[1].(string)
	}
	if text == "" {
		return nil // every attempt was cut
	}
	value, _ := strconv.ParseInt(text, 10, 64)
	if most := c.begun.Load(); value < least || value > most {
		return fmt.Errorf("read %d from key %s, which held %d to %d", value, c.key, least, most)
	}
	if learn {
		c.learn(value)
	}
	return nil
}

var _ = Describe("another client's write", func() {
	BeforeEach(func() {
		Must(other.Set(ctx, "k", "old", 0))
		warm(rdb, "k", "old")
	})

	DescribeTable("drops the entries with no call of ours",
		func(write func() redis.Cmder, want string) {
			Must(rdb.MGet(ctx, "none", "k"))
			Must(write())
			Eventually(entries(rdb)).Should(BeZero())
			Expect(rdb.CacheStats()).To(And(HaveField("Invalidations", uint64(2)), HaveField("Bytes", int64(0))))
			Expect(rdb.Get(ctx, "k").Val()).To(Equal(want))
		},
		Entry("SET", func() redis.Cmder { return other.Set(ctx, "k", "new", 0) }, "new"),
		Entry("DEL", func() redis.Cmder { return other.Del(ctx, "k") }, ""),
		Entry("a new expiry", func() redis.Cmder { return other.Expire(ctx, "k", time.Hour) }, "old"),
		Entry("FLUSHALL", func() redis.Cmder { return other.FlushAll(ctx) }, ""),
	)

	It("replaces a miss", func() {
		Expect(rdb.Get(ctx, "later").Err()).To(Equal(redis.Nil))
		Must(other.Set(ctx, "later", "v", 0))
		Eventually(valueOf(rdb, "later")).Should(Equal("v"))
	})

	It("keeps a reply that raced with it out of the cache", func() {
		fake := fakeserver.Start(GinkgoT(), fakeserver.Replies(map[string]string{
			"client": "+OK\r\n",
			"pttl":   ":-1\r\n>2\r\n$10\r\ninvalidate\r\n*1\r\n$1\r\nk\r\n",
			"get":    fakeserver.Bulk("v"),
		}))
		rdb = Connect(redis.Options{Addr: fake.Addr(), Cache: &redis.CacheOptions{}})
		for range 2 {
			Expect(rdb.Get(ctx, "k").Result()).To(Equal("v"))
		}
		Expect(fake.Count("get")).To(Equal(2))
	})
})
