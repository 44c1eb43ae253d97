package ring_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/e2e/sharded"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var _ = It("never sends a transaction again without its WATCH, even if a shard's hook sends copies", func(ctx context.Context) {
	addr := redistest.Start(GinkgoT()).Addr()
	rival := Connect(redis.Options{Addr: addr})
	r := ConnectRing(withDefaults(redis.RingOptions{Addrs: map[string]string{"only": addr}}))
	node := shardFor(r, "k")
	node.AddHook(Hook{Pipeline: func(ctx context.Context, cmds []redis.Cmder, next redis.ProcessPipelineHook) error {
		defer rival.ConfigSet(ctx, "min-replicas-to-write", "0") // so that a second attempt would work
		return next(ctx, cmds)
	}})
	node.AddHook(sharded.Copying())

	err := r.Watch(ctx, func(tx *redis.Tx) error {
		Must(rival.Set(ctx, "k", "theirs", 0))
		Must(rival.ConfigSet(ctx, "min-replicas-to-write", "1"))
		return ExecErr(tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Set(ctx, "k", "ours", 0).Err() }))
	}, "k")
	Expect(err).To(MatchError(redis.IsExecAbortError, "is EXECABORT"))
	Expect(rival.Get(ctx, "k").Result()).To(Equal("theirs"))
})
