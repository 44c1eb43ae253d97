package writes_test

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var (
	replicated = redis.WithReplicas(ctx, 1, time.Minute)
	briefly    = redis.WithReplicas(ctx, 1, 30*time.Millisecond)
)

var _ = Describe("WithReplicas", func() {
	var (
		master, replica *redistest.Server
		owner, c        *redis.Client
	)
	BeforeEach(func() {
		var replicas []*redistest.Server
		master, replicas = startReplicated(1)
		replica = replicas[0]
		owner = direct(master)
		c = connect(redis.Options{Addr: master.Addr()})
	})

	DescribeTable("returns once the replica has", func(count counting) {
		for i, terms := range []context.Context{replicated, redis.Once(replicated)} {
			resume := stall(replica)
			sum := Async(func() int64 {
				sum, err := count(terms, c, "n")
				Expect(err).NotTo(HaveOccurred())
				return sum
			})
			awaitWaiting(owner)
			Expect(sum).NotTo(Receive())
			resume()
			Expect(Await(sum)).To(BeEquivalentTo(i + 1))
			Expect(direct(replica).Get(ctx, "n").Int()).To(Equal(i + 1))
		}
	}, countings)

	DescribeTable("says that only the master has, and keeps the value of,", func(count counting) {
		stall(replica)
		for i, terms := range []context.Context{briefly, redis.Once(briefly), redis.Idempotent(briefly)} {
			sum, err := count(terms, c, "n")
			Expect(err).To(MatchError(redis.ErrNotReplicated))
			Expect(err).NotTo(Or(MatchError(redis.ErrOutcomeUnknown), Satisfy(redis.IsUnavailable)))
			Expect(redis.ErrorKindOf(err)).To(Equal("not_replicated"))
			Expect(sum).To(BeEquivalentTo(i + 1))
			Expect(owner.Get(ctx, "n").Int()).To(Equal(i + 1))
		}
	}, countings)

	It("covers a blocking pop, a Conn, and a client that does not batch", func() {
		Must(c.RPush(replicated, "jobs", "a"))
		stall(replica)
		popped := c.BLPop(briefly, time.Second, "jobs")
		Expect(popped.Err()).To(MatchError(redis.ErrNotReplicated))
		Expect(popped.Val()).To(Equal([]string{"jobs", "a"}))
		Expect(Closing(c.Conn()).Incr(briefly, "n").Err()).To(MatchError(redis.ErrNotReplicated))
		Expect(connect(redis.Options{Addr: master.Addr(), DisableBatching: true}).Incr(briefly, "n").Err()).To(MatchError(redis.ErrNotReplicated))
	})

	It("waits for a write whose reply is Nil, and for no read or error", func() {
		stall(replica)
		Expect(c.GetSet(briefly, "k", "v").Err()).To(MatchError(redis.ErrNotReplicated))
		Expect(c.Get(replicated, "k").Result()).To(Equal("v"))
		Expect(c.Incr(replicated, "k").Err()).To(MatchError(ContainSubstring("not an integer")))
		Expect(c.Incr(redis.WithReplicas(replicated, 0, 0), "n").Result()).To(BeEquivalentTo(1))
	})

	It("waits for what a write has found, if it changes nothing", func() {
		stall(replica)
		Must(owner.SAdd(ctx, "s", "a"))
		Must(owner.Incr(keyed("id"), "n"))
		Expect(connect(redis.Options{Addr: master.Addr()}).SAdd(briefly, "s", "a").Err()).To(MatchError(redis.ErrNotReplicated))
		again := redis.OnceWithKey(briefly, "id", time.Hour)
		Expect(connect(redis.Options{Addr: master.Addr()}).Incr(again, "n").Err()).To(MatchError(redis.ErrNotReplicated))
		Expect(owner.Keys(ctx, "*redwing-wait*").Result()).To(BeEmpty())
	})

	It("does so over maxmemory and for a script without keys, and fails if it may write no marker", func() {
		Must(owner.SAdd(replicated, "s", "a", "b"))
		Must(owner.Do(ctx, "acl", "setuser", "app", "on", ">secret", "~*", "+@all", "-set"))
		limited := connect(redis.Options{Addr: master.Addr(), Username: "app", Password: "secret"})
		Expect(limited.SRem(replicated, "s", "c").Err()).To(And(MatchError(redis.ErrNotReplicated), MatchError(ContainSubstring("marker"))))
		Must(limited.Incr(replicated, "n"))

		Must(owner.ConfigSet(ctx, "maxmemory", "1"))
		Must(c.SRem(replicated, "s", "b"))
		stall(replica)
		Must(owner.SRem(ctx, "s", "a"))
		Expect(c.SRem(briefly, "s", "a").Err()).To(MatchError(redis.ErrNotReplicated))
		Expect(connect(redis.Options{Addr: master.Addr()}).Eval(briefly, "return 1", nil).Err()).To(MatchError(redis.ErrNotReplicated))
	})

	It("does not fail a write for a forbidden one that it travels with", func() {
		Must(owner.Do(ctx, "acl", "setuser", "app", "on", ">secret", "~ok:*", "~exact", "+@all"))
		limited := connect(redis.Options{Addr: master.Addr(), Username: "app", Password: "secret"})
		for _, p := range []redis.Pipeliner{limited.Pipeline(), Closing(limited.Conn()).Pipeline()} {
			p.SAdd(ctx, "no:1", "a")
			allowed := p.SAdd(ctx, "ok:1", "a")
			Expect(ExecErr(p.Exec(replicated))).To(Satisfy(redis.IsPermissionError))
			Expect(allowed.Err()).To(Succeed())
		}
		Together(8, func(i int) {
			for range 50 {
				if i%2 == 0 {
					limited.SAdd(replicated, "exact", "a") // whose marker is forbidden
				} else {
					Must(limited.SAdd(replicated, "ok:1", "a"))
				}
			}
		})
	})

	It("takes a free connection however short PoolTimeout is", func() {
		c := Ready(connect(redis.Options{Addr: master.Addr(), PoolTimeout: time.Nanosecond}))
		for range 30 {
			Must(c.Incr(replicated, "n"))
		}
	})

	DescribeTable("ties up a limited number of connections", func(opt redis.Options) {
		opt.Addr = master.Addr()
		opt.PoolTimeout = time.Minute
		c := connect(opt)
		resume := stall(replica)
		done := Async(func() bool {
			Together(200, func(i int) { Must(c.Set(replicated, Key(i), make([]byte, 70_000), 0)) })
			return true
		})
		awaitWaiting(owner)
		Consistently(func() uint32 { return c.PoolStats().TotalConns }, 300*time.Millisecond).Should(BeNumerically("<=", 64))
		resume()
		Await(done)
	}, Entry("with large values", redis.Options{}), Entry("without batching", redis.Options{DisableBatching: true}))

	It("shares a WAIT among concurrent callers, and holds up no other call", func() {
		c := connect(redis.Options{Addr: master.Addr(), PoolSize: 1})
		Must(owner.ConfigResetStat(ctx))
		resume := stall(replica)
		done := Async(func() bool {
			Together(200, func(i int) { Must(c.Incr(redis.WithReplicas(ctx, 1, time.Minute+time.Duration(i)), "n")) })
			return true
		})
		Eventually(func() string { return c.Get(ctx, "n").Val() }).Should(Equal("200"))
		Must(c.Set(ctx, "k", "v", 0))
		Expect(c.Incr(briefly, "other").Err()).To(MatchError(redis.ErrNotReplicated))
		Expect(done).NotTo(Receive())
		resume()
		Await(done)
		Expect(TimesRun(owner, "wait")).To(BeNumerically("<", 50))
	})

	It("leaves most of MaxActiveConns to other calls", func() {
		c := connect(redis.Options{Addr: master.Addr(), PoolSize: 2, MaxActiveConns: 2, PoolTimeout: time.Minute})
		resume := stall(replica)
		var results []<-chan error
		for range 5 {
			results = append(results, Async(func() error { return c.Incr(replicated, "n").Err() }))
			awaitWaiting(owner)
			Elapse(10 * time.Millisecond)
			Must(c.Set(ctx, "k", "v", 0))
		}
		resume()
		for _, result := range results {
			Expect(Await(result)).To(Succeed())
		}
	})

	It("ends a wait without a timeout with its context, and frees its connection", func() {
		stall(replica)
		endless, cancel := context.WithCancel(redis.WithReplicas(ctx, 1, 0))
		result := Async(func() error { return c.Incr(endless, "n").Err() })
		awaitWaiting(owner)
		cancel()
		Expect(Await(result)).To(And(MatchError(redis.ErrNotReplicated), MatchError(context.Canceled)))
		Eventually(func() string { return owner.Info(ctx, "clients").Val() }).Should(ContainSubstring("blocked_clients:0"))
	})

	It("ends a wait when the client is closed", func() {
		stall(replica)
		result := Async(func() error { return c.Incr(redis.Once(replicated), "n").Err() })
		Eventually(func() string { return owner.Get(ctx, "n").Val() }).Should(Equal("1"))
		Expect(c.Close()).To(Succeed())
		replyWasUnread := MatchError(redis.ErrOutcomeUnknown)
		Expect(Await(result)).To(Or(MatchError(redis.ErrNotReplicated), replyWasUnread))
	})

	It("is in doubt if the write's own reply is lost", func() {
		faulty.loseReply("counter")
		Expect(c.Incr(replicated, "counter").Err()).To(MatchError(redis.ErrOutcomeUnknown))
	})

	It("waits again under Once if the connection of the wait is cut, and otherwise says so", func() {
		resume := stall(replica)
		cut := func(terms context.Context) <-chan *redis.IntCmd {
			sum := Async(func() *redis.IntCmd { return c.Incr(terms, "n") })
			Eventually(func() string { return owner.ClientList(ctx).Val() }).Should(MatchRegexp(`flags=b .*cmd=wait`))
			Must(owner.ClientKillByFilter(ctx, "type", "normal"))
			return sum
		}
		Expect(Await(cut(replicated)).Err()).To(MatchError(redis.ErrNotReplicated))
		sum := cut(redis.Once(replicated))
		Consistently(sum).ShouldNot(Receive())
		resume()
		Expect(Await(sum).Result()).To(BeEquivalentTo(2))
	})

	It("refuses a write after a bare MULTI", func() {
		cn := Closing(c.Conn())
		Must(cn.Do(ctx, "multi"))
		Expect(cn.Incr(replicated, "n").Err()).To(MatchError(ContainSubstring("use TxPipeline")))
	})

	It("asks a Ring's own shard", func() {
		ring := ConnectRing(redis.RingOptions{Addrs: map[string]string{"a": master.Addr(), "b": server.Addr()}, HeartbeatFrequency: -1})
		var keys []string
		for i := range 10 {
			keys = append(keys, Key(i))
			shard, err := ring.GetShardClientForKey(Key(i))
			Expect(err).NotTo(HaveOccurred())
			if shard.Options().Addr == master.Addr() {
				Must(ring.Incr(replicated, Key(i)))
			} else {
				Expect(ring.Incr(briefly, Key(i)).Err()).To(MatchError(redis.ErrNotReplicated))
			}
		}
		deleted := ring.Del(briefly, keys...)
		Expect(deleted.Err()).To(And(MatchError(redis.ErrNotReplicated), Not(MatchError(redis.ErrOutcomeUnknown))))
		Expect(deleted.Val()).To(BeEquivalentTo(10))
	})
})
