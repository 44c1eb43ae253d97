package delayqueue_test

import (
	"context"
	"errors"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/delayqueue"
	"github.com/redwing-go/redis/internal/recipe/recipetest"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
)

var _ = Describe("Under faults, a queue", func() {
	killMidJob := func() (id string) {
		kill := recipetest.Spawn(env.Server.Addr())
		defer kill()
		Eventually(func() string { id = env.Client.LPop(ctx, "started").Val(); return id }).ShouldNot(BeEmpty())
		return id
	}

	It("gets back a killed worker's job", func() {
		for range 5 {
			add(queue(env.Client), "")
		}
		id := killMidJob()
		started, _ := work(queue(env.Client), nil)
		Eventually(started).Should(HaveLen(5))
		Eventually(started).Should(Receive(attempt(id, 2)))
		expectNoKeys()
	})

	It("buries a job that kills its workers", func() {
		q := queue(env.Client, delayqueue.WithMaxAttempts(2))
		id := add(q, "poison")
		killMidJob()
		killMidJob()
		started, _ := work(q, nil)
		Eventually(deadOf(q)).Should(ConsistOf(HaveField("Error", ContainSubstring("worker died"))))
		Expect(started).To(BeEmpty())
		Expect(q.Cancel(ctx, id)).To(BeTrue())
		expectNoKeys()
	})

	It("leaves a slow handler its job", func() {
		q := queue(env.Client, delayqueue.WithLease(time.Second))
		add(q, "")
		started, _ := work(q, untilEnded)
		Eventually(started).Should(Receive())
		Consistently(started, 1500*time.Millisecond).ShouldNot(Receive())
	})

	DescribeTable("ignores a stale worker's result", func(result error) {
		proxy := faultproxy.Start(GinkgoT(), env.Server.Addr())
		q := queue(env.Client)
		id := add(q, "")
		stale, stop := work(queue(Connect(redis.Options{Addr: proxy.Addr()}), brief, delayqueue.WithConcurrency(1)),
			func(ctx context.Context, _ delayqueue.Job) error {
				<-ctx.Done()
				return result
			})
		Eventually(stale).Should(Receive())
		proxy.Freeze()
		fresh, _ := work(q, untilEnded)
		Eventually(fresh).Should(Receive(attempt(id, 2)))
		proxy.Thaw()
		Eventually(env.Logs).Should(gbytes.Say("result ignored"))
		stop()
		Expect(q.Stats(ctx)).To(Equal(delayqueue.Stats{Running: 1}))
		Expect(fresh).To(BeEmpty())
	}, Entry("a success", nil), Entry("a failure", errors.New("no")))

	It("spends no attempt on lost replies", func() {
		q := queue(recipetest.Lossy(env.Server.Addr(), recipetest.FirstOfEach()),
			delayqueue.WithMaxAttempts(2), delayqueue.WithLease(time.Hour))
		for range 15 {
			add(q, "")
		}
		Expect(q.Stats(ctx)).To(Equal(delayqueue.Stats{Waiting: 15}))
		started, _ := work(q, func(_ context.Context, job delayqueue.Job) error {
			if job.Attempt == 1 {
				return errors.New("no")
			}
			return nil
		})
		expectNoKeys()
		Expect(started).To(HaveLen(30))
	})

	It("knows what Add and Cancel did, when their replies are lost", func() {
		rdb, dropNext := recipetest.Dropping(env.Server.Addr())
		q := queue(rdb)
		Expect(q.Cancel(ctx, add(q, "first"))).To(BeTrue())

		dropNext()
		id := add(q, "second")
		Expect(q.Stats(ctx)).To(Equal(delayqueue.Stats{Waiting: 1}))
		dropNext()
		Expect(q.Cancel(ctx, id)).To(BeTrue())
		dropNext()
		Expect(q.Cancel(ctx, id)).To(BeFalse())
	})

	It("returns the id of a job that too few replicas have", func() {
		id, err := queue(env.Client).AddAfter(redis.WithReplicas(ctx, 1, time.Millisecond), nil, time.Hour)
		Expect(err).To(MatchError(redis.ErrNotReplicated))
		Expect(queue(env.Client).Cancel(ctx, id)).To(BeTrue())
	})

	It("says what it does not know, with the id", func() {
		id, err := queue(recipetest.Lossy(env.Server.Addr(), func(redis.Cmder) bool { return true })).Add(ctx, nil, time.Now())
		Expect(err).To(MatchError(redis.ErrOutcomeUnknown))
		Expect(queue(env.Client).Stats(ctx)).To(Equal(delayqueue.Stats{Waiting: 1}))
		_, err = queue(recipetest.Lossy(env.Server.Addr(), recipetest.FirstOfEach())).Cancel(ctx, id)
		Expect(err).To(MatchError(redis.ErrOutcomeUnknown))
		expectNoKeys()
	})

	It("loses no job to an outage and to cut connections", func() {
		proxy := faultproxy.Start(GinkgoT(), env.Server.Addr())
		proxy.Refuse()
		var done sync.Map
		for range 2 {
			work(queue(Connect(redis.Options{Addr: proxy.Addr()}), delayqueue.WithLease(time.Second)), func(_ context.Context, job delayqueue.Job) error {
				done.Store(job.ID, nil)
				return nil
			})
		}
		var ids []string
		for range 200 {
			ids = append(ids, add(queue(env.Client), ""))
		}
		Eventually(env.Logs).Should(gbytes.Say("fetching failed"))
		proxy.CutRandomly(1, 12_000)
		Expect(proxy.Accept()).To(Succeed())
		expectNoKeys()
		for _, id := range ids {
			_, ran := done.Load(id)
			Expect(ran).To(BeTrue())
		}
	})

	It("stops for errors that waiting cannot cure", func() {
		q := queue(env.Client)
		env.Client.Set(ctx, stem+":waiting", "text", 0)
		Expect(q.Run(ctx, untilEnded)).To(MatchError(ContainSubstring("WRONGTYPE")))

		Expect(env.Client.Do(ctx, "acl", "setuser", "limited", "on", ">pw", "~*", "+@all", "-time").Err()).To(Succeed())
		limited := Connect(redis.Options{Addr: env.Server.Addr(), Username: "limited", Password: "pw"})
		bounded, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		Expect(queue(limited).Run(bounded, untilEnded)).To(MatchError(MatchRegexp("can't run|no permissions")))

		Expect(env.Client.Close()).To(Succeed())
		Expect(q.Run(ctx, untilEnded)).To(MatchError(redis.ErrClosed))
		Expect(q.Every(ctx, "t", time.Second, nil)).To(MatchError(redis.ErrClosed))
	})
})
