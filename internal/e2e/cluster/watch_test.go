package cluster_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/e2e/sharded"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/redistest"
)

var _ = It("does not run Watch's function again after a write that a node's hook has sent a copy of", func(ctx context.Context) {
	own := redistest.StartCluster(GinkgoT(), 3, 0)
	c := ConnectCluster(withDefaults(redis.ClusterOptions{Addrs: own.Addrs()}))
	c.OnNewNode(func(node *redis.Client) { node.AddHook(sharded.Copying()) })
	key := tagOn(0, 3)

	err := c.Watch(ctx, func(tx *redis.Tx) error {
		Must(tx.Incr(ctx, key+"n"))
		if slot := topology.Slot(key); own.MasterOf(slot) == own.Nodes()[0] {
			Expect(own.MigrateSlot(slot, own.Nodes()[1])).To(Succeed())
		}
		return ExecErr(tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Set(ctx, key, "v", 0).Err() }))
	}, key)
	Expect(err).To(HaveOccurred())
	Expect(c.Get(ctx, key+"n").Int()).To(Equal(1))
})
