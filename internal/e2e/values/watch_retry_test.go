package values_test

import (
	"context"
	"errors"
	"fmt"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// increment adds 1 to the key "n" without INCR, and calls between before it writes.
func increment(between func()) func(*redis.Tx) error {
	return func(tx *redis.Tx) error {
		n, err := tx.Get(ctx, "n").Int()
		if err != nil && err != redis.Nil {
			return err
		}
		between()
		_, err = tx.TxPipelined(ctx, func(pipe redis.Pipeliner) error { return pipe.Set(ctx, "n", n+1, 0).Err() })
		return err
	}
}

var _ = Describe("WatchRetry", func() {
	var runs int
	conflict := func() {
		runs++
		Must(rdb.Set(ctx, "n", 100, 0))
	}
	BeforeEach(func() { runs = 0 })

	It("loses no update among rivals", func() {
		var rivals sync.WaitGroup
		for range 8 {
			rivals.Go(func() {
				defer GinkgoRecover()
				for range 10 {
					// Each conflict means that one of the 80 updates went through.
					Expect(redis.WatchRetry(ctx, rdb, 80, increment(func() {}), "n")).To(Succeed())
				}
			})
		}
		rivals.Wait()
		Expect(rdb.Get(ctx, "n").Int()).To(Equal(80))
	})

	It("gives up with TxFailedErr after its attempts", func() {
		Expect(redis.WatchRetry(ctx, rdb, 3, increment(conflict), "n")).To(BeIdenticalTo(redis.TxFailedErr))
		Expect(runs).To(Equal(3))
		Expect(rdb.Get(ctx, "n").Int()).To(Equal(100))
	})

	It("retries a wrapped TxFailedErr, and no other error", func() {
		soldOut := errors.New("sold out")
		errs := []error{fmt.Errorf("reserve: %w", redis.TxFailedErr), soldOut, nil}
		Expect(redis.WatchRetry(ctx, rdb, 5, func(*redis.Tx) error { runs++; return errs[runs-1] }, "n")).To(BeIdenticalTo(soldOut))
		Expect(runs).To(Equal(2))
	})

	It("does not repeat an attempt that may have written", func() {
		doubt := errors.Join(redis.ErrOutcomeUnknown, redis.TxFailedErr)
		Expect(redis.WatchRetry(ctx, rdb, 5, func(*redis.Tx) error { runs++; return doubt }, "n")).To(BeIdenticalTo(doubt))
		Expect(runs).To(Equal(1))
	})

	It("stops when its context ends", func() {
		cancellable, cancel := context.WithCancel(ctx)
		defer cancel()
		Expect(redis.WatchRetry(cancellable, rdb, 5, increment(func() { conflict(); cancel() }), "n")).To(Equal(context.Canceled))
		Expect(runs).To(Equal(1))
	})

	It("refuses bad arguments", func() {
		Expect(redis.WatchRetry(ctx, rdb, 0, increment(conflict), "n")).To(failWith("at least 1 attempt"))
		Expect(redis.WatchRetry(ctx, nil, 1, increment(conflict), "n")).To(failWith("client is nil"))
		Expect(redis.WatchRetry(ctx, rdb, 1, nil, "n")).To(failWith("function is nil"))
		Expect(runs).To(BeZero())
	})
})
