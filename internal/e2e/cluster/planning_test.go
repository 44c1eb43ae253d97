package cluster_test

import (
	"context"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/e2e/sharded"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("finding the nodes of a command for every master", func() {
	It("does not begin if the Limiter refuses the call", func(ctx context.Context) {
		var dials DialLog
		c := ConnectCluster(withDefaults(redis.ClusterOptions{Limiter: sharded.NewQuota(0), Dialer: dials.Dial}))
		Expect(c.DBSize(ctx).Err()).To(Equal(sharded.ErrOverQuota))
		Expect(dials.All()).To(BeEmpty())
	})

	It("is retried, as a part of the one call", func(ctx context.Context) {
		quota := sharded.NewQuota(1)
		c := ConnectCluster(withDefaults(redis.ClusterOptions{Limiter: quota}))
		var loads atomic.Int32
		c.OnNewNode(func(node *redis.Client) {
			node.AddHook(Hook{Process: func(ctx context.Context, cmd redis.Cmder, next redis.ProcessHook) error {
				if cmd.FullName() == "cluster slots" && loads.Add(1) <= 2 {
					return sharded.Loading
				}
				return next(ctx, cmd)
			}})
		})
		Expect(c.DBSize(ctx).Result()).To(BeZero())
		Expect(loads.Load()).To(BeNumerically(">=", 3))
		Expect(quota.Results.All()).To(Equal([]error{nil}))
	})
})
