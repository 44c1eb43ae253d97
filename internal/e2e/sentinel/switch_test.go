package sentinel_test

import (
	"slices"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("A change of master", func() {
	var (
		old, next *redistest.Server
		sentinel  *scripted
		opt       redis.FailoverOptions
	)

	BeforeEach(func() {
		old = redistest.Start(GinkgoT())
		next = redistest.Start(GinkgoT())
		sentinel = script(old, 1)
		opt = options(sentinel.Addr())
	})

	failOver := func() {
		GinkgoHelper()
		sentinel.failOver(next, 2)
		Eventually(logs).Should(gbytes.Say(failoverLine(old, next)))
	}

	It("never splits a pipeline between the masters, with WithTimeout either", func() {
		opt.MaxRetries = -1 // so that a pipeline is one attempt
		c := ConnectFailover(opt).WithTimeout(time.Minute)
		Must(c.Ping(ctx))
		switching := Async(func() bool {
			for epoch := 2; epoch < 22; epoch++ {
				master := []*redistest.Server{next, old}[epoch%2]
				sentinel.failOver(master, epoch)
				Eventually(logs).Should(gbytes.Say("failover.* to=" + master.Addr()))
			}
			return true
		})
		// Long pipelines, so that many a switch falls into the routing of one.
		for len(switching) == 0 {
			pipe := c.Pipeline()
			for range 20_000 {
				pipe.Get(ctx, "k")
			}
			cmds, _ := pipe.Exec(ctx)
			Expect(redis.ExecutionOf(cmds[0]).Addr).To(Equal(redis.ExecutionOf(cmds[len(cmds)-1]).Addr))
		}
	})

	It("sends a call that was waiting for a connection to the new master, once", func() {
		opt.PoolSize = 1
		opt.PoolTimeout = time.Hour
		c := ConnectFailover(opt)
		held := Closing(c.Conn())
		Expect(held.Ping(ctx).Err()).To(Succeed())
		done := make(chan error, 1)
		go func() { done <- c.Do(ctx, "incr", "n").Err() }()
		Eventually(c.PoolStats).Should(HaveField("PendingRequests", BeEquivalentTo(1)))

		failOver()
		Eventually(done).Should(Receive(BeNil()))
		Expect(direct(next).Get(ctx, "n").Val()).To(Equal("1"))
		Expect(direct(old).Get(ctx, "n").Err()).To(Equal(redis.Nil))
		Expect(servedBy(held)()).To(Equal(next.Addr()))
	})

	It("is looked into when a sentinel publishes one, not only once a second", func() {
		started := time.Now()
		Expect(ConnectFailover(opt).Ping(ctx).Err()).To(Succeed())
		Eventually(func() int {
			sentinel.failOver(old, 1)
			return sentinel.asked() - int(time.Since(started).Seconds())
		}).Should(BeNumerically(">", 5))
	})

	It("does not have the new master answer a WAIT for a write on the old one", func() {
		pipe := ConnectFailover(opt).Pipeline()
		pipe.Set(ctx, "k", "v", 0)
		pipe.BLPop(ctx, 0, "list")
		wait := pipe.Do(ctx, "wait", 0, 100)
		done := Async(func() error { return ExecErr(pipe.Exec(ctx)) })
		Eventually(infoField).WithArguments(direct(old), "clients", "blocked_clients").Should(Equal("1"))
		failOver()
		Expect(direct(next).RPush(ctx, "list", "v").Err()).To(Succeed())
		Eventually(done).Should(Receive(HaveOccurred()))
		Expect(wait.Err()).To(HaveOccurred())
	})

	It("takes a blocked pop along", func() {
		c := ConnectFailover(opt)
		done := make(chan []string, 1)
		go func() { done <- c.BLPop(ctx, 0, "list").Val() }()
		Eventually(infoField).WithArguments(direct(old), "clients", "blocked_clients").Should(Equal("1"))
		failOver()
		Expect(direct(next).RPush(ctx, "list", "v").Err()).To(Succeed())
		Eventually(done).Should(Receive(Equal([]string{"list", "v"})))
	})

	It("ends a scan with an error", func() {
		Expect(direct(old).Eval(ctx, `for i = 1, 200 do redis.call('SET', i, 1) end return 1`, nil).Err()).To(Succeed())
		it := ConnectFailover(opt).Scan(ctx, 0, "", 10).Iterator()
		failOver()
		Expect(len(slices.Collect(it.Vals(ctx)))).To(BeNumerically("<", 200))
		Expect(it.Err()).To(MatchError(ContainSubstring("start again")))
	})

	It("does not run a transaction without its WATCH", func() {
		err := ConnectFailover(opt).Watch(ctx, func(tx *redis.Tx) error {
			failOver()
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Set(ctx, "k", "v", 0).Err() })
			return err
		}, "k")
		Expect(err).To(Equal(redis.TxFailedErr))
		Expect(direct(old).Get(ctx, "k").Err()).To(Equal(redis.Nil))
		Expect(direct(next).Get(ctx, "k").Err()).To(Equal(redis.Nil))
	})

	It("takes WithTimeout, the counters and MinIdleConns along", func() {
		opt.MinIdleConns = 2
		c := ConnectFailover(opt)
		retimed := c.WithTimeout(time.Minute)
		for range 5 {
			Expect(servedBy(retimed)()).To(Equal(old.Addr()))
		}
		failOver()
		Eventually(connections(next)).Should(Equal(2))
		Expect(servedBy(retimed)()).To(Equal(next.Addr()))
		Expect(c.BatchStats().Calls).To(BeEquivalentTo(6))
		Eventually(c.PoolStats).Should(HaveField("TotalConns", BeEquivalentTo(3)))
	})

	for kind, open := range map[string]func() redis.UniversalClient{
		"NewFailoverClient":        func() redis.UniversalClient { return ConnectFailover(opt) },
		"NewFailoverClusterClient": func() redis.UniversalClient { return ConnectFailoverCluster(opt) },
	} {
		It("empties the cache of "+kind, func() {
			Expect(direct(old).Set(ctx, "k", "discarded", 0).Err()).To(Succeed())
			opt.Cache = &redis.CacheOptions{}
			c := open()
			server := direct(old)
			Eventually(func() (string, error) {
				Expect(server.ConfigResetStat(ctx).Err()).To(Succeed())
				Expect(c.Get(ctx, "k").Result()).To(Equal("discarded"))
				return infoField(server, "commandstats", "cmdstat_get")
			}).Should(BeEmpty(), "the read comes from the cache")
			failOver()
			Expect(c.Get(ctx, "k").Err()).To(Equal(redis.Nil))
			Eventually(connections(old)).Should(BeZero())
		})

		It("moves the subscriptions of "+kind, func() {
			sub := Closing(open().Subscribe(ctx, "news"))
			Expect(sub.Receive(ctx)).To(BeAssignableToTypeOf(&redis.Subscription{}))
			messages := sub.Channel()
			failOver()
			publisher := direct(next)
			Eventually(func() (int64, error) { return publisher.Do(ctx, "publish", "news", "hello").Int64() }).Should(BeEquivalentTo(1))
			Eventually(messages).Should(Receive(HaveField("Payload", "hello")))
			Eventually(connections(old)).Should(BeZero())
		})
	}
})
