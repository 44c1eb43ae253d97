package ring_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/e2e/sharded"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("a Limiter", func() {
	const keys = 10

	setAll := func(ctx context.Context, r *redis.Ring) error {
		return ExecErr(r.TxPipelined(ctx, func(p redis.Pipeliner) error {
			for i := range keys {
				p.Set(ctx, Key(i), "v", 0)
			}
			return nil
		}))
	}
	sizes := func(ctx context.Context) (each []int64, sum int64) {
		for _, store := range allStores() {
			size := Must(store.DBSize(ctx)).Val()
			each = append(each, size)
			sum += size
		}
		return each, sum
	}

	It("is asked once for a transaction over all shards", func(ctx context.Context) {
		quota := sharded.NewQuota(1)
		Expect(setAll(ctx, ConnectRing(withDefaults(redis.RingOptions{Limiter: quota})))).To(Succeed())
		each, sum := sizes(ctx)
		Expect(each).NotTo(ContainElement(BeZero()))
		Expect(sum).To(BeEquivalentTo(keys))
		Expect(quota.Results.All()).To(Equal([]error{nil}))
	})

	It("refuses such a transaction whole", func(ctx context.Context) {
		r := ConnectRing(withDefaults(redis.RingOptions{Limiter: sharded.NewQuota(0)}))
		Expect(setAll(ctx, r)).To(Equal(sharded.ErrOverQuota))
		_, sum := sizes(ctx)
		Expect(sum).To(BeZero())
	})

	It("that NewClient gives to a shard sees what that shard gets", func(ctx context.Context) {
		quota := sharded.NewQuota(1)
		r := ConnectRing(withDefaults(redis.RingOptions{HeartbeatFrequency: -1, NewClient: func(opt *redis.Options) *redis.Client {
			opt.Limiter = quota
			return redis.NewClient(opt)
		}}))
		Must(r.Set(ctx, "k", "v", 0))
		Expect(r.Get(ctx, "k").Err()).To(Equal(sharded.ErrOverQuota))
		Expect(quota.Left.Load()).To(BeEquivalentTo(-1), "a refusal is not retried")
	})
})
