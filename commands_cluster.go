package redis

import (
	"context"

	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/topology"
)

// ClusterCmdable is the commands on a cluster's nodes and slots.
type ClusterCmdable interface {
	ClusterAddSlots(ctx context.Context, slots ...int) *StatusCmd
	ClusterAddSlotsRange(ctx context.Context, first, last int) *StatusCmd
	ClusterCountFailureReports(ctx context.Context, nodeID string) *IntCmd
	ClusterCountKeysInSlot(ctx context.Context, slot int) *IntCmd
	ClusterDelSlots(ctx context.Context, slots ...int) *StatusCmd
	ClusterDelSlotsRange(ctx context.Context, first, last int) *StatusCmd
	ClusterFailover(ctx context.Context) *StatusCmd
	ClusterForget(ctx context.Context, nodeID string) *StatusCmd
	ClusterGetKeysInSlot(ctx context.Context, slot, count int) *StringSliceCmd
	ClusterInfo(ctx context.Context) *StringCmd
	ClusterKeySlot(ctx context.Context, key string) *IntCmd
	ClusterLinks(ctx context.Context) *ClusterLinksCmd
	ClusterMeet(ctx context.Context, host, port string) *StatusCmd
	ClusterMyID(ctx context.Context) *StringCmd
	ClusterMyShardID(ctx context.Context) *StringCmd
	ClusterNodes(ctx context.Context) *StringCmd
	ClusterReplicate(ctx context.Context, nodeID string) *StatusCmd
	ClusterResetHard(ctx context.Context) *StatusCmd
	ClusterResetSoft(ctx context.Context) *StatusCmd
	ClusterSaveConfig(ctx context.Context) *StatusCmd
	ClusterShards(ctx context.Context) *ClusterShardsCmd
	ClusterSlaves(ctx context.Context, nodeID string) *StringSliceCmd
	ClusterSlotStats(ctx context.Context, start, end int) *ClusterSlotStatsCmd
	ClusterSlotStatsOrderBy(ctx context.Context, args *ClusterSlotStatsOrderByArgs) *ClusterSlotStatsCmd
	ClusterSlots(ctx context.Context) *ClusterSlotsCmd
	ReadOnly(ctx context.Context) *StatusCmd
	ReadWrite(ctx context.Context) *StatusCmd
}

// ClusterAddSlots makes the node the owner of unassigned slots.
func (c cmdable) ClusterAddSlots(ctx context.Context, slots ...int) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, appendAll([]any{"cluster", "addslots"}, slots)...))
}

// ClusterAddSlotsRange is ClusterAddSlots from first to last, both included.
func (c cmdable) ClusterAddSlotsRange(ctx context.Context, first, last int) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, slotRangeArgs("addslots", first, last)...))
}

// ClusterCountFailureReports returns how many nodes say that a node is failing.
func (c cmdable) ClusterCountFailureReports(ctx context.Context, nodeID string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "cluster", "count-failure-reports", nodeID))
}

// ClusterCountKeysInSlot returns how many keys the node holds in slot.
func (c cmdable) ClusterCountKeysInSlot(ctx context.Context, slot int) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "cluster", "countkeysinslot", slot))
}

// ClusterDelSlots makes the node forget who owns slots.
func (c cmdable) ClusterDelSlots(ctx context.Context, slots ...int) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, appendAll([]any{"cluster", "delslots"}, slots)...))
}

// ClusterDelSlotsRange is ClusterDelSlots from first to last, both included.
func (c cmdable) ClusterDelSlotsRange(ctx context.Context, first, last int) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, slotRangeArgs("delslots", first, last)...))
}

// ClusterFailover makes a replica start to take over from its master.
func (c cmdable) ClusterFailover(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "cluster", "failover"))
}

// ClusterForget removes another node from the node's table.
func (c cmdable) ClusterForget(ctx context.Context, nodeID string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "cluster", "forget", nodeID))
}

// ClusterGetKeysInSlot returns up to count of the keys that the node holds in slot.
func (c cmdable) ClusterGetKeysInSlot(ctx context.Context, slot, count int) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "cluster", "getkeysinslot", slot, count))
}

// ClusterInfo returns the cluster's state, as lines of "field:value".
func (c cmdable) ClusterInfo(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "cluster", "info"))
}

// ClusterKeySlot returns the slot of key.
func (c cmdable) ClusterKeySlot(ctx context.Context, key string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "cluster", "keyslot", key))
}

// ClusterLinks returns the node's connections to its peers. It needs Redis 7.
func (c cmdable) ClusterLinks(ctx context.Context) *ClusterLinksCmd {
	return run(ctx, c, NewClusterLinksCmd(ctx, "cluster", "links"))
}

// ClusterMeet makes the node join the cluster of the node at an IP address and port.
func (c cmdable) ClusterMeet(ctx context.Context, host, port string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "cluster", "meet", host, port))
}

// ClusterMyID returns the node's ID.
func (c cmdable) ClusterMyID(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "cluster", "myid"))
}

// ClusterMyShardID returns the ID of the node's shard. It needs Redis 7.2.
func (c cmdable) ClusterMyShardID(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "cluster", "myshardid"))
}

// ClusterNodes returns a line for each node that the node knows.
func (c cmdable) ClusterNodes(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "cluster", "nodes"))
}

// ClusterReplicate makes the node a replica of a master.
func (c cmdable) ClusterReplicate(ctx context.Context, nodeID string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "cluster", "replicate", nodeID))
}

// ClusterResetHard is ClusterResetSoft, and gives the node a new ID.
func (c cmdable) ClusterResetHard(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "cluster", "reset", "hard"))
}

// ClusterResetSoft makes the node forget its slots and its peers.
func (c cmdable) ClusterResetSoft(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "cluster", "reset", "soft"))
}

// ClusterSaveConfig makes the node write its cluster configuration file.
func (c cmdable) ClusterSaveConfig(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "cluster", "saveconfig"))
}

// ClusterShards returns each shard's slots and nodes. It needs Redis 7.
func (c cmdable) ClusterShards(ctx context.Context) *ClusterShardsCmd {
	return run(ctx, c, NewClusterShardsCmd(ctx, "cluster", "shards"))
}

// ClusterSlaves returns the lines of ClusterNodes for a master's replicas.
func (c cmdable) ClusterSlaves(ctx context.Context, nodeID string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "cluster", "slaves", nodeID))
}

// ClusterSlots returns the ranges of slots and the nodes that serve them.
func (c cmdable) ClusterSlots(ctx context.Context) *ClusterSlotsCmd {
	return run(ctx, c, NewClusterSlotsCmd(ctx, "cluster", "slots"))
}

// ClusterSlotStats returns the use of the slots from start to end, both
// included. It needs Redis 8.2 or Valkey 8.
func (c cmdable) ClusterSlotStats(ctx context.Context, start, end int) *ClusterSlotStatsCmd {
	return run(ctx, c, NewClusterSlotStatsCmd(ctx, "cluster", "slot-stats", "slotsrange", start, end))
}

// ClusterSlotStatsOrderBy is ClusterSlotStats for the slots that rank highest, or
// lowest, by a metric.
func (c cmdable) ClusterSlotStatsOrderBy(ctx context.Context, args *ClusterSlotStatsOrderByArgs) *ClusterSlotStatsCmd {
	return run(ctx, c, NewClusterSlotStatsCmd(ctx, args.appendTo([]any{"cluster", "slot-stats", "orderby"})...))
}

// ReadOnly lets the connection read from a replica in a cluster. It needs a Conn
// or a pipeline.
func (c cmdable) ReadOnly(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "readonly"))
}

// ReadWrite undoes ReadOnly.
func (c cmdable) ReadWrite(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "readwrite"))
}

// slotRangeArgs lists each slot, since Redis 6.2 takes no ranges.
func slotRangeArgs(subcommand string, first, last int) []any {
	const lastSlot = 16383
	args := []any{"cluster", subcommand}
	if first < 0 || first > last || last > lastSlot {
		return append(args, invalid("invalid slot range %d..%d: it must ascend within 0..%d", first, last, lastSlot))
	}
	for slot := first; slot <= last; slot++ {
		args = append(args, slot)
	}
	return args
}

// ClusterSlotStatsOrderByArgs is the options of ClusterSlotStatsOrderBy.
type ClusterSlotStatsOrderByArgs struct {
	Metric string // such as "key-count" or "cpu-usec"
	Limit  int    // 0 stands for 16
	Asc    bool   // lowest first
}

func (a *ClusterSlotStatsOrderByArgs) appendTo(args []any) []any {
	if a == nil {
		return append(args, invalid("ClusterSlotStatsOrderBy: args is nil"))
	}
	args = append(args, a.Metric)
	args = appendOption(args, "limit", a.Limit)
	return appendIf(args, a.Asc, "asc")
}

// ClusterSlot is a range of slots, End included. The first node is its master.
type ClusterSlot struct {
	Start int
	End   int
	Nodes []ClusterNode
}

// ClusterNode is a node that serves a ClusterSlot.
type ClusterNode struct {
	ID string
	// Addr is "host:port". An empty host stands for that of the node that
	// replied, and "?" for one that is not known.
	Addr string
	// NetworkingMetadata holds the node's other names, under "ip" and "hostname".
	NetworkingMetadata map[string]string
}

// ClusterSlotsCmd is the reply to CLUSTER SLOTS.
type ClusterSlotsCmd struct{ result[[]ClusterSlot] }

func (c *ClusterSlotsCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.Convert(topology.ReadRanges, slotsOf))
}

// NewClusterSlotsCmdResult returns a ClusterSlotsCmd that has this result, for tests.
func NewClusterSlotsCmdResult(val []ClusterSlot, err error) *ClusterSlotsCmd {
	return &ClusterSlotsCmd{result: resultOf(val, err)}
}

// ClusterShardsCmd is the reply to CLUSTER SHARDS.
type ClusterShardsCmd struct{ result[[]ClusterShard] }

func (c *ClusterShardsCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(readClusterShard))
}

// ClusterShard is a master, its replicas, and the slots that they serve.
type ClusterShard struct {
	Slots []SlotRange
	Nodes []Node
}

func readClusterShard(r *proto.Reader) (v ClusterShard, err error) {
	err = proto.Record(r, proto.Fields{
		"slots": proto.Into(&v.Slots, proto.PairsOf(readSlotRange)),
		"nodes": proto.Into(&v.Nodes, proto.SliceOf(readShardNode)),
	})
	return v, err
}

// SlotRange is a range of slots, End included.
type SlotRange struct {
	Start int64
	End   int64
}

func readSlotRange(r *proto.Reader) (s SlotRange, err error) {
	err = proto.Seq(r, proto.Into(&s.Start, proto.Int), proto.Into(&s.End, proto.Int))
	return s, err
}

// Node is a server of a ClusterShard.
type Node struct {
	ID                string
	Endpoint          string // the host that clients should use
	IP                string
	Hostname          string
	Port              int64
	TLSPort           int64
	Role              string // "master" or "replica"
	ReplicationOffset int64
	Health            string // such as "online" or "loading"
}

func readShardNode(r *proto.Reader) (v Node, err error) {
	err = proto.Record(r, proto.Fields{
		"id":                 proto.Into(&v.ID, proto.String),
		"endpoint":           proto.Into(&v.Endpoint, proto.String),
		"ip":                 proto.Into(&v.IP, proto.String),
		"hostname":           proto.Into(&v.Hostname, proto.String),
		"port":               proto.Into(&v.Port, proto.Int),
		"tls-port":           proto.Into(&v.TLSPort, proto.Int),
		"role":               proto.Into(&v.Role, proto.String),
		"replication-offset": proto.Into(&v.ReplicationOffset, proto.Int),
		"health":             proto.Into(&v.Health, proto.String),
	})
	return v, err
}

// ClusterLinksCmd is the reply to CLUSTER LINKS.
type ClusterLinksCmd struct{ result[[]ClusterLink] }

func (c *ClusterLinksCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(readClusterLink))
}

// ClusterLink is a connection between two nodes.
type ClusterLink struct {
	Direction           string // "to" or "from"
	Node                string // the peer's ID
	CreateTime          int64  // Unix milliseconds
	Events              string
	SendBufferAllocated int64
	SendBufferUsed      int64
}

func readClusterLink(r *proto.Reader) (v ClusterLink, err error) {
	err = proto.Record(r, proto.Fields{
		"direction":             proto.Into(&v.Direction, proto.String),
		"node":                  proto.Into(&v.Node, proto.String),
		"create-time":           proto.Into(&v.CreateTime, proto.Int),
		"events":                proto.Into(&v.Events, proto.String),
		"send-buffer-allocated": proto.Into(&v.SendBufferAllocated, proto.Int),
		"send-buffer-used":      proto.Into(&v.SendBufferUsed, proto.Int),
	})
	return v, err
}

// ClusterSlotStatsCmd is the reply to CLUSTER SLOT-STATS.
type ClusterSlotStatsCmd struct{ result[[]ClusterSlotStat] }

func (c *ClusterSlotStatsCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.PairsOf(readClusterSlotStat))
}

// ClusterSlotStat is the use of a slot. All but KeyCount are 0 unless the server
// has cluster-slot-stats-enabled.
type ClusterSlotStat struct {
	Slot            int64
	KeyCount        int64
	MemoryBytes     int64
	CPUUsec         int64
	NetworkBytesIn  int64
	NetworkBytesOut int64
}

func readClusterSlotStat(r *proto.Reader) (s ClusterSlotStat, err error) {
	s.Slot, err = proto.Int(r)
	if err != nil {
		return s, err
	}
	err = proto.Record(r, proto.Fields{
		"key-count":         proto.Into(&s.KeyCount, proto.Int),
		"memory-bytes":      proto.Into(&s.MemoryBytes, proto.Int),
		"cpu-usec":          proto.Into(&s.CPUUsec, proto.Int),
		"network-bytes-in":  proto.Into(&s.NetworkBytesIn, proto.Int),
		"network-bytes-out": proto.Into(&s.NetworkBytesOut, proto.Int),
	})
	return s, err
}
