package delayqueue_test

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/delayqueue"
	"github.com/redwing-go/redis/internal/recipe/recipetest"
)

// bury makes a dead job.
func bury(rdb redis.UniversalClient) string {
	GinkgoHelper()
	q := queue(rdb, delayqueue.WithMaxAttempts(1))
	id := add(q, "poison")
	_, stop := work(q, func(context.Context, delayqueue.Job) error { return errors.New("bad") })
	Eventually(deadOf(q)).Should(HaveLen(1))
	stop()
	return id
}

// strand makes a job that a dead worker holds, as version 1 of the format stores it.
func strand(rdb redis.UniversalClient) {
	GinkgoHelper()
	Expect(rdb.HSet(ctx, stem+":data", "payload:x", "order", "at:x", 1, "attempts:x", 1, "job:lease", "x").Err()).To(Succeed())
	Expect(rdb.ZAdd(ctx, stem+":running", redis.Z{Score: 1, Member: "lease"}).Err()).To(Succeed())
}

var _ = Describe("A queue", func() {
	It("runs a slow job once, and takes no new one, while the server is full", func() {
		q := queue(env.Client, delayqueue.WithLease(time.Second))
		id := add(q, "slow")
		recipetest.Fill(env.Client)
		Expect(q.AddAfter(ctx, nil, 0)).Error().To(MatchError(ContainSubstring("OOM")))
		finish := make(chan struct{})
		started, _ := work(q, func(ctx context.Context, _ delayqueue.Job) error {
			select {
			case <-finish:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		Eventually(started).Should(Receive(attempt(id, 1)))
		Consistently(started, 1500*time.Millisecond).ShouldNot(Receive(), "the job outlasts its first lease")
		close(finish)
		expectNoKeys()
		Expect(started).NotTo(Receive())
		Expect(env.Logs).NotTo(gbytes.Say("OOM"))
	})

	It("loses no job while its slot migrates", func() {
		rdb, startMigration := recipetest.Resharding(stem)
		bury(rdb)
		q := queue(rdb)
		Expect(q.AddAfter(ctx, nil, time.Hour)).NotTo(BeEmpty())
		strand(rdb)
		finish := startMigration()
		started, _ := work(q, nil)
		Eventually(env.Logs).Should(gbytes.Say("took back jobs"))
		finish()
		Eventually(started).Should(Receive(attempt("x", 2)))
		Eventually(q.Stats).WithContext(ctx).Should(Equal(delayqueue.Stats{Waiting: 1, Dead: 1}))
	})

	It("invents no job when the data has been evicted", func() {
		dead, q := bury(env.Client), queue(env.Client)
		Expect(env.Client.ZAdd(ctx, stem+":dead", redis.Z{Member: "other"}).Err()).To(Succeed())
		add(q, "gone")
		Expect(env.Client.Del(ctx, stem+":data").Err()).To(Succeed())
		Expect(q.Requeue(ctx, dead)).To(BeFalse())
		Expect(deadOf(q)()).To(BeEmpty())
		started, _ := work(q, nil)
		Eventually(env.Logs).Should(gbytes.Say("jobs are lost"))
		expectNoKeys()
		Expect(started).NotTo(Receive())
	})

	It("finds its jobs again when only their places have been evicted", func() {
		dead, q := bury(env.Client), queue(env.Client, brief)
		waiting := add(q, "waiting")
		strand(env.Client)
		Expect(env.Client.Del(ctx, stem+":waiting", stem+":running", stem+":dead").Err()).To(Succeed())
		started, _ := work(q, nil)
		Eventually(started).Should(Receive(attempt(waiting, 1)))
		Eventually(started).Should(Receive(attempt("x", 2)))
		Expect(deadOf(q)()).To(ConsistOf(And(HaveField("ID", dead), HaveField("Error", "bad"))))
	})
})
