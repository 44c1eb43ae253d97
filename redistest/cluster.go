package redistest

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/redwing-go/redis/internal/serverproc"
)

const slotCount = 16384

// Cluster is a Redis Cluster.
type Cluster struct {
	nodes group
}

// StartCluster runs a cluster until the test ends, and fails the test if it cannot. The masters
// share the slots in equal ranges, in order, and each has the given number of replicas. It returns
// once all nodes agree on that, which takes at least two seconds: a new master waits so long before
// it accepts writes. The node timeout is two seconds.
func StartCluster(t TB, masters, replicasEach int, opts ...Option) *Cluster {
	t.Helper()
	c, err := LaunchCluster(masters, replicasEach, opts...)
	return adopt(t, c, err)
}

// LaunchCluster is [StartCluster] for programs. The caller must call Close.
func LaunchCluster(masters, replicasEach int, opts ...Option) (*Cluster, error) {
	if masters < 1 || replicasEach < 0 {
		return nil, fmt.Errorf("redistest: need at least 1 master and 0 replicas, got %d and %d", masters, replicasEach)
	}
	return launch(opts, func(cfg *config) (*Cluster, error) {
		nodes, err := newGroup(cfg, masters*(1+replicasEach))
		if err != nil {
			return nil, err
		}
		c := &Cluster{nodes: nodes}
		if err := c.boot(cfg, masters); err != nil {
			c.Close()
			return nil, err
		}
		return c, nil
	})
}

func (c *Cluster) boot(cfg *config, masters int) error {
	start := func(i int, node *Server) error { return bootNode(cfg, node, i, masters) }
	if err := c.nodes.each(start); err != nil {
		return err
	}
	// Introducing every pair is quicker than gossip.
	for i, node := range c.nodes {
		for _, peer := range c.nodes[:i] {
			if err := meet(node, peer); err != nil {
				return err
			}
		}
	}

	replicas := c.nodes[masters:]
	masterOf := func(replica int) *Server { return c.nodes[replica%masters] }
	replicate := func(i int, replica *Server) error {
		id, err := masterOf(i).do("CLUSTER", "MYID")
		if err != nil {
			return err
		}
		_, err = replica.do("CLUSTER", "REPLICATE", id.Text)
		return err
	}
	if err := replicas.await(replicate); err != nil {
		return err
	}
	if err := replicas.awaitReplication(masterOf); err != nil {
		return err
	}
	return c.nodes.await(func(_ int, node *Server) error { return c.formed(node) })
}

// bootNode starts node i, and gives it its slots if it is one of the masters.
func bootNode(cfg *config, node *Server, i, masters int) error {
	directives := append(cfg.dataDirectives(), "cluster-enabled yes", "cluster-node-timeout 2000",
		"cluster-replica-validity-factor 0", "cluster-allow-replica-migration no")
	if err := node.boot(cfg.args, directives); err != nil {
		return err
	}
	if _, err := node.do("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1)); err != nil {
		return err
	}
	isMaster := i < masters
	if !isMaster {
		return nil
	}
	args := []string{"CLUSTER", "ADDSLOTS"}
	for slot := i * slotCount / masters; slot < (i+1)*slotCount/masters; slot++ {
		args = append(args, strconv.Itoa(slot))
	}
	_, err := node.do(args...)
	return err
}

func meet(node, peer *Server) error {
	_, err := node.do("CLUSTER", "MEET", serverproc.Host, strconv.Itoa(peer.port.Number))
	return err
}

// formed fails until the node serves commands and lists every node in CLUSTER SLOTS.
func (c *Cluster) formed(node *Server) error {
	if err := node.expect("cluster_state:ok", "CLUSTER", "INFO"); err != nil {
		return err
	}
	ranges, err := node.do("CLUSTER", "SLOTS")
	if err != nil {
		return err
	}
	listed := 0
	for _, r := range ranges.Items {
		listed += len(r.Items[2:]) // the nodes follow the range's first and last slot
	}
	if listed != len(c.nodes) {
		return fmt.Errorf("%s lists %d of %d nodes", node.Addr(), listed, len(c.nodes))
	}
	return nil
}

// Addrs returns the addresses of all nodes, in the order of Nodes.
func (c *Cluster) Addrs() []string { return c.nodes.addrs() }

// Nodes returns all nodes in a fixed order, starting with those that were masters at first.
func (c *Cluster) Nodes() []*Server { return slices.Clone(c.nodes) }

// Masters returns the nodes that are masters now, leaving out killed and paused ones.
func (c *Cluster) Masters() []*Server { return c.nodes.withRole("master") }

// Replicas returns the nodes that are replicas now, leaving out killed and paused ones.
func (c *Cluster) Replicas() []*Server { return c.nodes.withRole("slave") }

// Close kills all nodes and removes their files.
func (c *Cluster) Close() { c.nodes.close() }
