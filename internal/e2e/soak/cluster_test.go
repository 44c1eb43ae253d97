package soak_test

import (
	"context"
	"slices"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/redistest"
)

// A cluster has a shard for each tag, and keeps the slot of one tag on each.
type cluster struct {
	stage
	servers *redistest.Cluster
	nodes   []node
	shards  []*shard
	// The slot of tag i is on shard i+shift.
	shift int
	turns int // counts the masters that were replaced
}

// startCluster returns a cluster that takes a node for dead after nodeTimeout.
func startCluster(nodeTimeout time.Duration) *cluster {
	timeout := redistest.WithArgs("--cluster-node-timeout", strconv.FormatInt(nodeTimeout.Milliseconds(), 10))
	c := &cluster{servers: redistest.StartCluster(GinkgoT(), len(tags), 1, timeout)}
	c.nodes = nodesOf(c.servers.Nodes()...)
	for i := range tags {
		c.shards = append(c.shards, &shard{master: c.nodes[i], replica: c.nodes[len(tags)+i]})
	}
	c.network = startNetwork(c.servers.Nodes()...)
	for _, opt := range []redis.ClusterOptions{{}, {Protocol: 2, ContextTimeoutEnabled: true}} {
		opt.Addrs = c.servers.Addrs()
		opt.Dialer = c.network.dial
		opt.ReadTimeout = readTimeout
		c.clients = append(c.clients, ConnectCluster(opt))
	}
	return c
}

func (c *cluster) shardOf(tag int) *shard { return c.shards[(tag+c.shift)%len(c.shards)] }

// nextShard takes the shards in turn, since a cluster refuses elections in quick succession for one.
func (c *cluster) nextShard() *shard {
	c.turns++
	return c.shards[c.turns%len(c.shards)]
}

// reshard moves the slot of each tag to the next shard.
func (c *cluster) reshard() {
	for i, tag := range tags {
		slot, from, to := topology.Slot(tag), c.shardOf(i).master, c.shardOf(i+1).master
		moveHalf(slot, from, to)
		Elapse(200 * time.Millisecond)
		Expect(c.servers.MigrateSlot(slot, to.Server)).To(Succeed())
	}
	c.shift++
	c.awaitAgreement()
}

// moveHalf begins a migration, and stops where some keys are apart from their receipts.
func moveHalf(slot int, from, to node) {
	Must(to.do("cluster", "setslot", slot, "importing", from.do("cluster", "myid").Val()))
	Must(from.do("cluster", "setslot", slot, "migrating", to.do("cluster", "myid").Val()))
	keys := Must(from.do("cluster", "getkeysinslot", slot, 1000)).Val().([]any)
	host, port := to.hostAndPort()
	Must(from.do(append([]any{"migrate", host, port, "", 0, 5000, "keys"}, keys[len(keys)/2:]...)...))
}

// failOver has a master hand over to its replica, which loses no write.
func (c *cluster) failOver() {
	// A handover that finds no majority is given up after 5 s. Then writes get some time before the next.
	const retryAfter = 12 * time.Second
	s := c.nextShard()
	Eventually(func(g Gomega) {
		g.Expect(s.replica.do("cluster", "failover").Err()).To(Succeed())
		g.Eventually(s.replica.replication, retryAfter, poll).Should(ContainSubstring("role:master"))
	}, patience).Should(Succeed())
	s.swap()
	s.awaitSync()
	c.awaitAgreement()
}

// replaceMaster kills a master, and restarts it once its replica has been promoted. Any sooner,
// it would go on as a master without its data.
func (c *cluster) replaceMaster(lags bool) {
	s := c.nextShard()
	s.kill(lags)
	Eventually(s.replica.replication, patience, poll).Should(ContainSubstring("role:master"))
	s.swap()
	Expect(s.replica.Restart()).To(Succeed())
	s.awaitSync()
	c.awaitAgreement()
}

// awaitAgreement returns once every node serves, and knows who has each tag's slot.
func (c *cluster) awaitAgreement() {
	ctx := context.Background()
	Eventually(func(g Gomega) {
		for _, n := range c.nodes {
			g.Expect(n.admin.ClusterInfo(ctx).Result()).To(ContainSubstring("cluster_state:ok"))
			ranges, err := n.admin.ClusterSlots(ctx).Result()
			g.Expect(err).NotTo(HaveOccurred())
			for i, tag := range tags {
				s := c.shardOf(i)
				g.Expect(holders(ranges, topology.Slot(tag))).To(Equal([]string{s.master.Addr(), s.replica.Addr()}))
			}
		}
	}, patience, poll).Should(Succeed())
}

// holders returns the addresses of a slot's master and replicas.
func holders(ranges []redis.ClusterSlot, slot int) (addrs []string) {
	i := slices.IndexFunc(ranges, func(r redis.ClusterSlot) bool { return r.Start <= slot && slot <= r.End })
	if i < 0 {
		return nil
	}
	for _, n := range ranges[i].Nodes {
		addrs = append(addrs, n.Addr)
	}
	return addrs
}
