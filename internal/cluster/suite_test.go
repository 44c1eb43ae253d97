package cluster

import (
	"context"
	"net"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
	"github.com/redwing-go/redis/internal/topology"
)

func TestCluster(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "cluster")
}

// In halves, the key "b" is on low:1, and "a" on high:1.
var halves = []topology.Range{span(0, 8191, "low:1", "low:2"), span(8192, 16383, "high:1", "high:2")}

var ctx = context.Background()

// span returns a range whose nodes have their addresses as IDs.
func span(start, end int, addrs ...string) topology.Range {
	r := topology.Range{Start: start, End: end}
	for _, addr := range addrs {
		r.Nodes = append(r.Nodes, topology.Endpoint{ID: addr, Addr: addr})
	}
	return r
}

// slotsReply encodes ranges as CLUSTER SLOTS does.
func slotsReply(ranges []topology.Range) fakemember.Outcome {
	var encoded []string
	for _, r := range ranges {
		fields := []string{fakemember.Int(r.Start), fakemember.Int(r.End)}
		for _, n := range r.Nodes {
			host, port, _ := net.SplitHostPort(n.Addr)
			fields = append(fields, fakemember.Bulks(host, port, n.ID))
		}
		encoded = append(encoded, fakemember.Array(fields...))
	}
	return fakemember.Reply(fakemember.Array(encoded...))
}

// serving is the script of nodes that give ranges as their slots, and OK to all else.
func serving(ranges []topology.Range) fakemember.Script {
	return func(_, line string) fakemember.Outcome {
		if line == "cluster slots" {
			return slotsReply(ranges)
		}
		return fakemember.OK()
	}
}

// scripted returns a Router that must be closed. Its seed is low:1, unless cfg has any.
func scripted(cfg Config, script fakemember.Script) *Router {
	cfg.Shards.Shared = fakemember.Shared()
	cfg.Shards.NewMember = func(addr string, m node.Membership) (shard.Member, error) {
		return fakemember.New(addr, m, script), nil
	}
	if cfg.Seeds == nil {
		cfg.Seeds = []string{"low:1"}
	}
	return New(cfg)
}

// loaded returns a Router that has ranges in force, and reloads nothing unasked.
func loaded(cfg Config, ranges ...topology.Range) *Router {
	GinkgoHelper()
	r := scripted(cfg, serving(ranges))
	DeferCleanup(r.Close)
	Expect(r.load(ctx)).To(Succeed())
	return r
}

// standalone is the Config of a cluster whose user supplies the slots.
func standalone(ranges ...topology.Range) Config {
	return Config{Slots: func(context.Context) ([]topology.Range, error) { return ranges, nil }}
}

func shardAt(r *Router, addr string) *shard.Shard {
	GinkgoHelper()
	s, err := r.informant(addr)
	Expect(err).NotTo(HaveOccurred())
	return s
}

func addrsOf(shards []*shard.Shard) (addrs []string) {
	for _, s := range shards {
		addrs = append(addrs, s.Addr)
	}
	return addrs
}
