package cache_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

type gate struct{ err error }

func (g *gate) Allow() error     { return g.err }
func (*gate) ReportResult(error) {}

var _ = Describe("a read", func() {
	BeforeEach(func() {
		Must(other.MSet(ctx, "a", "1", "b", "2", "empty", ""))
		Must(other.HSet(ctx, "h", "f", "v"))
		Must(other.SAdd(ctx, "s", "m"))
		Must(other.ZAdd(ctx, "z", redis.Z{Score: 1.5, Member: "m"}))
	})

	DescribeTable("asks the server once, and gives what a client without a cache gives",
		func(name string, read func(*redis.Client) redis.Cmder) {
			first, second := read(rdb), read(rdb)
			Expect(calls(name)).To(Equal(1))
			want := read(other).String()
			Expect([]string{first.String(), second.String()}).To(HaveEach(want))
			Expect(rdb.CacheStats()).To(And(HaveField("Hits", uint64(1)), HaveField("Misses", uint64(1)), HaveField("Entries", int64(1))))
		},
		func(name string, _ func(*redis.Client) redis.Cmder) string { return name },
		Entry(nil, "get", func(c *redis.Client) redis.Cmder { return c.Get(ctx, "a") }),
		Entry("get of an empty value", "get", func(c *redis.Client) redis.Cmder { return c.Get(ctx, "empty") }),
		Entry("get of a missing key", "get", func(c *redis.Client) redis.Cmder { return c.Get(ctx, "none") }),
		Entry("get through Do", "get", func(c *redis.Client) redis.Cmder { return c.Do(ctx, "GET", "a") }),
		Entry(nil, "mget", func(c *redis.Client) redis.Cmder { return c.MGet(ctx, "a", "none", "b", "a") }),
		Entry(nil, "hget", func(c *redis.Client) redis.Cmder { return c.HGet(ctx, "h", "f") }),
		Entry(nil, "hgetall", func(c *redis.Client) redis.Cmder { return c.HGetAll(ctx, "h") }),
		Entry(nil, "smembers", func(c *redis.Client) redis.Cmder { return c.SMembers(ctx, "s") }),
		Entry(nil, "zrange", func(c *redis.Client) redis.Cmder { return c.ZRangeWithScores(ctx, "z", 0, -1) }),
		Entry(nil, "exists", func(c *redis.Client) redis.Cmder { return c.Exists(ctx, "a", "b") }),
	)

	It("is not kept if it is random, depends on the time, or failed", func() {
		for range 2 {
			Must(rdb.SRandMember(ctx, "s"))
			Must(rdb.TTL(ctx, "a"))
			Expect(rdb.Get(ctx, "h").Err()).To(MatchError(HavePrefix("WRONGTYPE")))
		}
		Expect([]int{calls("srandmember"), calls("ttl"), calls("get")}).To(HaveEach(2))
	})

	It("tells commands and arguments apart", func() {
		Must(other.HSet(ctx, "h", "g", "w"))
		for range 2 {
			Expect(rdb.HGet(ctx, "h", "f").Result()).To(Equal("v"))
			Expect(rdb.HGet(ctx, "h", "g").Result()).To(Equal("w"))
			Expect(rdb.HLen(ctx, "h").Result()).To(BeEquivalentTo(2))
			Expect(rdb.HKeys(ctx, "h").Result()).To(ConsistOf("f", "g"))
		}
	})

	It("is served in a pipeline of reads", func() {
		warm(rdb, "a", "1")
		for range 2 {
			cmds, err := rdb.Pipelined(ctx, func(p redis.Pipeliner) error {
				p.Get(ctx, "a")
				p.Get(ctx, "none")
				p.HGet(ctx, "h", "f")
				return nil
			})
			Expect(err).To(Equal(redis.Nil))
			Expect(fmt.Sprint(cmds)).To(Equal("[get a: 1 get none: redis: nil hget h f: v]"))
		}
		Expect([]int{calls("get"), calls("hget")}).To(Equal([]int{2, 1}))
	})

	It("goes to the server in Watch, a transaction or a Conn, and with WithoutCache", func() {
		warm(rdb, "a", "1")
		Expect(rdb.Watch(ctx, func(tx *redis.Tx) error { return tx.Get(ctx, "a").Err() }, "a")).To(Succeed())
		Expect(rdb.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Get(ctx, "a").Err() })).To(HaveLen(1))
		Must(Closing(rdb.Conn()).Get(ctx, "a"))
		Must(rdb.Get(redis.WithoutCache(ctx), "a"))
		Expect(calls("get")).To(Equal(5))
	})

	It("gives each caller a value of its own", func() {
		for range 3 {
			hash, members, list := rdb.HGetAll(ctx, "h").Val(), rdb.SMembers(ctx, "s").Val(), rdb.MGet(ctx, "a").Val()
			text, _ := rdb.Get(ctx, "a").Bytes()
			raw := redis.NewRawCmd(ctx, "get", "b")
			Expect(rdb.Process(ctx, raw)).To(Succeed())
			Expect(fmt.Sprintf("%v %v %v %s %q", hash, members, list, text, raw.Val())).To(Equal(`map[f:v] [m] [1] 1 "$1\r\n2\r\n"`))
			hash["f"] = "edited"
			members[0] = "edited"
			list[0] = "edited"
			text[0] = 'x'
			raw.Val()[4] = 'x'
		}
		Expect(rdb.CacheStats().Hits).To(BeEquivalentTo(10))
	})

	It("obeys a context that has ended, and the Limiter, though it is in memory", func() {
		warm(rdb, "a", "1")
		ended, cancel := context.WithCancel(ctx)
		cancel()
		Expect(rdb.Get(ended, "a").Err()).To(Equal(context.Canceled))

		limiter := new(gate)
		rdb = Connect(redis.Options{Addr: server.Addr(), Cache: &redis.CacheOptions{}, Limiter: limiter})
		warm(rdb, "a", "1")
		limiter.err = errors.New("closed")
		Expect(rdb.Get(ctx, "a").Err()).To(Equal(limiter.err))
	})

	It("is seen by hooks", func() {
		warm(rdb, "a", "1")
		var seen atomic.Int32
		rdb.AddHook(Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
			seen.Add(1)
			return next(ctx, cmd)
		}})
		Must(rdb.Get(ctx, "a"))
		Expect(seen.Load()).To(BeEquivalentTo(1))
		Expect(calls("get")).To(Equal(1))
	})

	It("is kept only if all its keys have one of Prefixes", func() {
		rdb = cached(redis.CacheOptions{Prefixes: []string{"a", "h"}})
		for range 2 {
			Must(rdb.Get(ctx, "a"))
			Must(rdb.StrLen(ctx, "b"))
			Must(rdb.MGet(ctx, "a", "b"))
		}
		Expect([]int{calls("get"), calls("strlen"), calls("mget")}).To(Equal([]int{1, 2, 2}))
	})

	It("is not used past MaxAge", func() {
		rdb = cached(redis.CacheOptions{MaxAge: 50 * time.Millisecond})
		Must(rdb.Get(ctx, "a"))
		Elapse(50 * time.Millisecond)
		Must(rdb.Get(ctx, "a"))
		Expect(calls("get")).To(Equal(2))
	})

	It("does not outlive its key, though the server has not expired that yet", func() {
		Must(other.Do(ctx, "debug", "set-active-expire", 0))
		DeferCleanup(func() { Must(other.Do(ctx, "debug", "set-active-expire", 1)) })
		Eventually(func(g Gomega) {
			Must(other.Set(ctx, "brief", "v", 300*time.Millisecond))
			g.Expect(rdb.Get(ctx, "brief").Result()).To(Equal("v"))
			g.Expect(rdb.MGet(ctx, "a", "brief").Result()).To(Equal([]any{"1", "v"}))
			g.Expect(entries(rdb)()).To(BeEquivalentTo(2))
		}).Should(Succeed())
		Consistently(entries(rdb), 302*time.Millisecond).Should(BeEquivalentTo(2), "no invalidation comes")
		Expect(rdb.MGet(ctx, "a", "brief").Result()).To(Equal([]any{"1", nil}))
		Expect(rdb.Get(ctx, "brief").Err()).To(Equal(redis.Nil))
	})

	It("shares one request among concurrent misses, whichever of them leaves", func() {
		rdb = Connect(redis.Options{Addr: proxy.Addr(), Cache: &redis.CacheOptions{}, ContextTimeoutEnabled: true, ReadTimeout: time.Minute})
		misses := func() uint64 { return rdb.CacheStats().Misses }
		proxy.Freeze()

		leaving, leave := context.WithCancel(ctx)
		first := make(chan error, 1)
		go func() { first <- rdb.Get(leaving, "a").Err() }()
		Eventually(misses).Should(BeEquivalentTo(1))
		values := make([]string, 50)
		var wg sync.WaitGroup
		for i := range values {
			wg.Go(func() { values[i] = rdb.Get(ctx, "a").Val() })
		}
		Eventually(misses).Should(BeEquivalentTo(51))
		leave()
		Eventually(first).Should(Receive(Equal(context.Canceled)))

		proxy.Thaw()
		wg.Wait()
		Expect(values).To(HaveEach("1"))
		Expect(calls("get")).To(Equal(1))
	})
})
