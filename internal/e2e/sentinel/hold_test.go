package sentinel_test

import (
	"context"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// kinds are the two clients that follow sentinels.
var kinds = []TableEntry{
	Entry("NewFailoverClient", func(opt redis.FailoverOptions) redis.UniversalClient { return ConnectFailover(opt) }),
	Entry("NewFailoverClusterClient", func(opt redis.FailoverOptions) redis.UniversalClient {
		return ConnectFailoverCluster(opt)
	}),
}

type opener = func(redis.FailoverOptions) redis.UniversalClient

var _ = DescribeTableSubtree("A failover that is announced to", func(open opener) {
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
		opt.PoolTimeout = time.Minute
		opt.MaxRetries = -1
	})
	announced := func() redis.UniversalClient {
		c := open(opt)
		Must(c.Set(ctx, "before", 1, 0))
		sentinel.announce("+try-failover", old)
		return c
	}

	It("holds the source of a script whose hash was sent before", func() {
		opt.MaxRetries = 1 // it may be held on the old master's node, which is then closed
		missed := make(chan bool, 1)
		opt.Dialer = OnReply("NOSCRIPT", func() {
			sentinel.announce("+try-failover", old)
			missed <- true
		})
		c := open(opt)
		Must(c.Set(ctx, "before", 1, 0))
		incr := redis.NewScript("return redis.call('incr', KEYS[1])")
		ran := Async(func() error { return incr.Run(ctx, c, []string{"n"}).Err() })
		Await(missed)
		Consistently(ran).ShouldNot(Receive())
		sentinel.failOver(next, 2)
		Expect(Await(ran)).To(Succeed())
		Expect(direct(next).Get(ctx, "n").Int()).To(Equal(1))
		Expect(direct(old).Exists(ctx, "n").Result()).To(BeZero())
	})

	It("holds every kind of write for the new master, and no read", func() {
		c := announced()
		incr := func(p redis.Pipeliner) error { return p.Incr(ctx, "n").Err() }
		writes := []<-chan error{
			Async(func() error { return c.Incr(ctx, "n").Err() }),
			Async(func() error { return ExecErr(c.Pipelined(ctx, incr)) }),
			Async(func() error { return ExecErr(c.TxPipelined(ctx, incr)) }),
			Async(func() error {
				return c.Watch(ctx, func(tx *redis.Tx) error { return ExecErr(tx.TxPipelined(ctx, incr)) }, "other")
			}),
		}
		Consistently(func() (string, error) { return c.Get(ctx, "before").Result() }).Should(Equal("1"))
		sentinel.failOver(next, 2)
		for _, write := range writes {
			Expect(Await(write)).To(Succeed())
		}
		Expect(direct(next).Get(ctx, "n").Result()).To(Equal("4"))
		Expect(direct(old).Exists(ctx, "n").Result()).To(BeZero())
	})

	It("holds a write within the caller's limits, and lets it go at an abort", func() {
		opt.PoolTimeout = 100 * time.Millisecond
		c := announced()
		limited, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		Expect(c.Incr(limited, "n").Err()).To(BeIdenticalTo(context.DeadlineExceeded))
		Expect(c.Incr(ctx, "n").Err()).To(And(MatchError(os.ErrDeadlineExceeded), Not(MatchError(redis.ErrOutcomeUnknown))))
		sentinel.announce("-failover-abort-no-good-slave", old)
		Expect(c.Incr(ctx, "n").Result()).To(BeEquivalentTo(1))
	})

	It("ends a held write at Close", func() {
		c := announced()
		write := Async(func() error { return c.Incr(ctx, "n").Err() })
		Consistently(write).ShouldNot(Receive())
		Expect(c.Close()).To(Succeed())
		Expect(Await(write)).To(MatchError(redis.ErrClosed))
		Expect(direct(old).Exists(ctx, "n").Result()).To(BeZero())
	})
}, kinds)
