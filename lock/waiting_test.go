package lock_test

import (
	"context"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/recipe/recipetest"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/lock"
)

func within(d time.Duration) context.Context {
	limited, cancel := context.WithTimeout(ctx, d)
	DeferCleanup(cancel)
	return limited
}

// acquireLater starts an Acquire of "k", and returns its error to come. The lock is released at once.
func acquireLater(ctx context.Context, l *lock.Locker) <-chan error {
	result := make(chan error, 1)
	go func() {
		held, err := l.Acquire(ctx, "k", short)
		if err == nil {
			_ = held.Release(ctx)
		}
		result <- err
	}()
	return result
}

var _ = Describe("Acquire", func() {
	var (
		proxy *faultproxy.Proxy
		l     *lock.Locker
	)
	outOfTime := And(MatchError(context.DeadlineExceeded), Satisfy(os.IsTimeout), MatchError(ContainSubstring(`acquire "k"`)))
	BeforeEach(func() {
		proxy = faultproxy.Start(GinkgoT(), env.Server.Addr())
		l = locker(Ready(Connect(redis.Options{Addr: proxy.Addr()})))
	})

	It("waits out a stall that is longer than the ttl", func() {
		proxy.Freeze()
		result := acquireLater(ctx, l)
		Eventually(env.Logs).Should(gbytes.Say("tried again.*did not answer within the ttl"))
		proxy.Thaw()
		Eventually(result).Should(Receive(BeNil()))
	})

	It("waits for a server that is down only if it has a deadline", func() {
		proxy.Refuse()
		proxy.CutAll()
		Expect(l.Acquire(ctx, "k", time.Minute)).Error().To(MatchError(MatchRegexp(`acquire "k".*refused`)))
		result := acquireLater(within(time.Minute), l)
		Eventually(env.Logs).Should(gbytes.Say("tried again"))
		Expect(proxy.Accept()).To(Succeed())
		Eventually(result).Should(Receive(BeNil()))
	})

	It("does not wait for a server that is full", func() {
		recipetest.Fill(env.Client)
		Expect(l.Acquire(within(time.Hour), "k", time.Minute)).Error().To(MatchError(ContainSubstring("OOM")))
	})

	It("says at its deadline that the lock is held", func() {
		acquire(l, "k", time.Hour)
		Expect(l.Acquire(within(short), "k", time.Hour)).Error().To(And(outOfTime, MatchError(lock.ErrHeld)))
	})

	It("says at its deadline that the server is silent", func() {
		proxy.Freeze()
		silent := And(outOfTime, MatchError(ContainSubstring("did not answer")), Not(MatchError(lock.ErrHeld)))
		Expect(l.Acquire(within(300*time.Millisecond), "k", time.Hour)).Error().To(silent)
		Expect(l.Acquire(within(300*time.Millisecond), "k", 20*time.Millisecond)).Error().To(silent)
		Expect(l.TryAcquire(within(300*time.Millisecond), "k", time.Hour)).Error().To(silent)
	})

	It("says at its deadline that the login is refused", func() {
		l = locker(Connect(redis.Options{Addr: proxy.Addr(), Username: "nobody", Password: "x"}))
		Expect(l.Acquire(within(short), "k", time.Hour)).Error().To(And(outOfTime, Satisfy(redis.IsAuthError)))
	})

	It("returns a cancellation as it is", func() {
		Expect(l.Acquire(Cancelled(), "k", time.Hour)).Error().To(Equal(context.Canceled))
	})
})

var _ = DescribeTable("A lock outlasts a late secret", func(start func() *recipetest.Secret) {
	secret := start()
	held := acquire(locker(secret.Client), "k", 3*short)
	until := func() (string, error) { return secret.Client.HGet(ctx, key, "until").Result() }
	first, err := until()
	Expect(err).NotTo(HaveOccurred())
	secret.Lose()
	Eventually(env.Logs).Should(gbytes.Say("renewing a lease failed"))
	secret.Arrive()
	Eventually(until).ShouldNot(Equal(first))
	Expect(held.Release(ctx)).To(Succeed())
}, recipetest.LateSecrets())
