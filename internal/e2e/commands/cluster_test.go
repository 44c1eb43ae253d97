package commands_test

import (
	"net"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

var _ = describe("cluster administration", func() {
	// The specs share one master and its replica, and the last ones take them apart.
	Context("of one shard", Ordered, func() {
		const patience, slot = 30 * time.Second, 12182 // the slot of "foo"
		var (
			nodes               []*redistest.Server
			master, replica     *redis.Client
			masterID, replicaID string
		)
		BeforeAll(func() { nodes = redistest.StartCluster(GinkgoT(), 1, 1).Nodes() })
		BeforeEach(func() {
			master = onRealServer.watch(Connect(options(nodes[0].Addr())))
			replica = onRealServer.watch(Connect(options(nodes[1].Addr())))
			masterID = Must(master.ClusterMyID(ctx)).Val()
			replicaID = Must(replica.ClusterMyID(ctx)).Val()
		})

		It("describes the nodes", func() {
			Expect(master.ClusterInfo(ctx).Result()).To(ContainSubstring("cluster_known_nodes:2\r\n"))
			Expect(master.ClusterNodes(ctx).Result()).To(ContainSubstring(masterID + " " + nodes[0].Addr()))
			Expect(master.ClusterSlaves(ctx, masterID).Result()).To(ConsistOf(HavePrefix(replicaID)))
			Expect(master.ClusterSlots(ctx).Result()).To(ConsistOf(And(HaveField("Start", 0), HaveField("End", 16383),
				HaveField("Nodes", ContainElement(And(HaveField("ID", masterID), HaveField("Addr", nodes[0].Addr())))))))
			Expect(master.ClusterCountFailureReports(ctx, replicaID).Result()).To(BeZero())
			Expect(master.ClusterSaveConfig(ctx).Result()).To(Equal("OK"))
		})

		It("finds the keys of a slot", func() {
			Must(master.MSet(ctx, "foo", 1, "{foo}2", 2))
			Expect(master.ClusterKeySlot(ctx, "foo").Result()).To(Equal(int64(slot)))
			Expect(master.ClusterCountKeysInSlot(ctx, slot).Result()).To(Equal(int64(2)))
			Expect(master.ClusterGetKeysInSlot(ctx, slot, 5).Result()).To(ConsistOf("foo", "{foo}2"))
		})

		It("describes shards and links", func() {
			needsVersion("7.2")
			_, port, _ := net.SplitHostPort(nodes[0].Addr())
			Expect(master.ClusterShards(ctx).Result()).To(ConsistOf(And(
				HaveField("Slots", []redis.SlotRange{{Start: 0, End: 16383}}),
				HaveField("Nodes", ConsistOf(
					And(HaveField("ID", replicaID), HaveField("Role", "replica")),
					And(HaveField("ID", masterID), HaveField("Role", "master"), HaveField("Health", "online"),
						HaveField("IP", "127.0.0.1"), HaveField("Endpoint", "127.0.0.1"), HaveField("ReplicationOffset", BeNumerically(">", 0)),
						HaveField("Port", WithTransform(func(p int64) string { return strconv.FormatInt(p, 10) }, Equal(port)))))))))
			Expect(master.ClusterMyShardID(ctx).Result()).To(HaveLen(40))
			Eventually(func() ([]redis.ClusterLink, error) { return master.ClusterLinks(ctx).Result() }, patience).Should(ContainElement(And(
				HaveField("Direction", "to"), HaveField("Node", replicaID), HaveField("Events", HavePrefix("r")), HaveField("CreateTime", BeNumerically(">", 1e12)))))
		})

		It("counts the use of slots", func() {
			Expect(master.ClusterSlotStatsOrderBy(ctx, nil).Err()).To(MatchError(ContainSubstring("args is nil")))
			needsCommand("cluster|slot-stats")
			full := And(HaveField("Slot", int64(slot)), HaveField("KeyCount", int64(2)))
			Expect(master.ClusterSlotStats(ctx, slot, slot+1).Result()).To(HaveExactElements(full, redis.ClusterSlotStat{Slot: slot + 1}))
			by := &redis.ClusterSlotStatsOrderByArgs{Metric: "key-count", Limit: 1}
			Expect(master.ClusterSlotStatsOrderBy(ctx, by).Result()).To(ConsistOf(full))
			by.Asc = true
			Expect(master.ClusterSlotStatsOrderBy(ctx, by).Result()).To(ConsistOf(HaveField("KeyCount", BeZero())))
		})

		It("lets a connection read from the replica", func() {
			conn := replica.Conn()
			defer conn.Close()
			Expect(conn.ReadOnly(ctx).Result()).To(Equal("OK"))
			Eventually(func() (string, error) { return conn.Get(ctx, "foo").Result() }, patience).Should(Equal("1"))
			Expect(conn.ReadWrite(ctx).Result()).To(Equal("OK"))
			Expect(conn.Get(ctx, "foo").Err()).To(MatchError(HavePrefix("MOVED")))
		})

		It("fails over", func() {
			Must(master.FlushAll(ctx))
			Expect(replica.ClusterFailover(ctx).Result()).To(Equal("OK"))
			Eventually(func() (string, error) {
				role, err := infoField(master, "Replication", "role")()
				if role == "master" {
					replica.ClusterFailover(ctx) // in case the last one timed out
				}
				return role, err
			}, patience, 250*time.Millisecond).Should(Equal("slave"))
			nodes[0], nodes[1] = nodes[1], nodes[0]
		})

		It("resets, meets, replicates and forgets", func() {
			known := func() (string, error) { return replica.ClusterNodes(ctx).Result() }
			Expect(replica.ClusterResetSoft(ctx).Result()).To(Equal("OK"))
			Expect(replica.ClusterMyID(ctx).Result()).To(Equal(replicaID))
			Expect(known()).NotTo(ContainSubstring(masterID))
			Expect(master.ClusterForget(ctx, replicaID).Result()).To(Equal("OK"))
			Expect(master.ClusterNodes(ctx).Result()).NotTo(ContainSubstring(replicaID))
			Expect(replica.ClusterResetHard(ctx).Result()).To(Equal("OK"))
			Expect(replica.ClusterMyID(ctx).Result()).NotTo(Equal(replicaID))

			host, port, _ := net.SplitHostPort(nodes[0].Addr())
			Expect(replica.ClusterMeet(ctx, host, port).Result()).To(Equal("OK"))
			Eventually(known, patience).Should(ContainSubstring(masterID))
			Expect(replica.ClusterReplicate(ctx, masterID).Result()).To(Equal("OK"))
			Expect(known()).To(ContainSubstring("myself,slave " + masterID))
		})

		It("gives up and takes slots", func() {
			owned := func() (string, error) { return master.ClusterNodes(ctx).Result() }
			Expect(master.ClusterDelSlots(ctx, 0, 1).Result()).To(Equal("OK"))
			Expect(master.ClusterDelSlotsRange(ctx, 2, 9).Result()).To(Equal("OK"))
			Expect(owned()).To(ContainSubstring("connected 10-16383\n"))
			Expect(master.ClusterAddSlots(ctx, 0, 2).Result()).To(Equal("OK"))
			Expect(master.ClusterAddSlotsRange(ctx, 4, 6).Result()).To(Equal("OK"))
			Expect(owned()).To(ContainSubstring("connected 0 2 4-6 10-16383\n"))
			for _, bad := range [][2]int{{3, 2}, {-1, 2}, {0, 1 << 30}} {
				Expect(master.ClusterAddSlotsRange(ctx, bad[0], bad[1]).Err()).To(MatchError(HavePrefix("redis: invalid slot range")))
			}
		})
	})
})
