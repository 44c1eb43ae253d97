package ecosystem_test

import (
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/redis/go-redis/v9"

	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// expectExclusion has workers read and rewrite a counter, which loses updates
// unless lock keeps them apart.
func expectExclusion(rdb *redis.Client, lock func() (unlock func())) {
	const workers, rounds = 4, 5
	Expect(rdb.Set(ctx, "counter", 0, 0).Err()).To(Succeed())
	Together(workers, func(int) {
		for range rounds {
			unlock := lock()
			n, err := rdb.Get(ctx, "counter").Int()
			Expect(err).NotTo(HaveOccurred())
			Expect(rdb.Set(ctx, "counter", n+1, 0).Err()).To(Succeed())
			unlock()
		}
	})
	Expect(rdb.Get(ctx, "counter").Int()).To(Equal(workers * rounds))
}

var _ = onEachServer("redislock", func(start func() string) {
	var rdb *redis.Client

	BeforeEach(func() { rdb = Connect(redis.Options{Addr: start()}) })

	It("obtains, refreshes and releases a lock", func() {
		lock, err := redislock.Obtain(ctx, rdb, "lock", time.Minute, nil)
		Expect(err).NotTo(HaveOccurred())

		Expect(redislock.Obtain(ctx, rdb, "lock", time.Minute, nil)).Error().To(MatchError(redislock.ErrNotObtained))
		Expect(lock.Refresh(ctx, time.Hour, nil)).To(Succeed())
		Expect(lock.TTL(ctx)).To(BeNumerically(">", time.Minute))
		Expect(lock.Release(ctx)).To(Succeed())
		Expect(lock.Release(ctx)).To(MatchError(redislock.ErrLockNotHeld))
	})

	It("keeps workers apart", func() {
		expectExclusion(rdb, func() func() {
			lock, err := redislock.Obtain(ctx, rdb, "lock", time.Minute,
				&redislock.Options{RetryStrategy: redislock.LinearBackoff(time.Millisecond)})
			Expect(err).NotTo(HaveOccurred())
			return func() { Expect(lock.Release(ctx)).To(Succeed()) }
		})
	})
})

var _ = onEachServer("redsync", func(start func() string) {
	var (
		a, b, c *redis.Client
		locks   *redsync.Redsync
	)

	BeforeEach(func() {
		a = Connect(redis.Options{Addr: start()})
		b = Connect(redis.Options{Addr: start()})
		c = Connect(redis.Options{Addr: start()})
		locks = redsync.New(goredis.NewPool(a), goredis.NewPool(b), goredis.NewPool(c))
	})

	It("holds a lock on a majority of servers", func() {
		Expect(c.Set(ctx, "lock", "another's", 0).Err()).To(Succeed())
		mutex := locks.NewMutex("lock", redsync.WithExpiry(time.Hour))

		Expect(mutex.Lock()).To(Succeed())
		Expect(b.Get(ctx, "lock").Result()).To(Equal(mutex.Value()))
		Expect(locks.NewMutex("lock", redsync.WithExpiry(time.Hour)).TryLock()).To(MatchError(ContainSubstring("already taken")))
		extended, _ := mutex.Extend() // the error is about the third server
		Expect(extended).To(BeTrue())
		unlocked, _ := mutex.Unlock()
		Expect(unlocked).To(BeTrue())
		Expect(b.Exists(ctx, "lock").Result()).To(BeZero())
		Expect(c.Get(ctx, "lock").Result()).To(Equal("another's"))
	})

	It("keeps workers apart", func() {
		expectExclusion(a, func() func() {
			mutex := locks.NewMutex("lock",
				redsync.WithExpiry(time.Hour), redsync.WithTries(10_000), redsync.WithRetryDelay(5*time.Millisecond))
			Expect(mutex.Lock()).To(Succeed())
			return func() {
				unlocked, _ := mutex.Unlock() // the error is about a server that a rival held
				Expect(unlocked).To(BeTrue())
			}
		})
	})
})
