package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"

	"github.com/redwing-go/redis/internal/serverproc"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/redistest"
)

// onCluster sets up an operation on three masters with a replica each.
func onCluster(operate func(*redistest.Cluster) error) func() (*stage, error) {
	return func() (*stage, error) {
		// With the short timeout of a test, a busy machine would cause failovers of its own.
		cluster, err := redistest.LaunchCluster(3, 1, redistest.WithArgs("--cluster-node-timeout", "5000"))
		if err != nil {
			return nil, err
		}
		return &stage{
			endpoint: endpoint{addrs: cluster.Addrs(), isCluster: true},
			operate:  func(*service) error { return operate(cluster) },
			masters:  cluster.Masters,
			close:    cluster.Close,
		}, nil
	}
}

// failOverAll replaces each master by its replica, in turn.
func failOverAll(cluster *redistest.Cluster) error {
	for _, master := range cluster.Masters() {
		if err := failOver(cluster, master); err != nil {
			return err
		}
	}
	return nil
}

// failOver runs CLUSTER FAILOVER on the master's replica, and waits until the two have
// changed places in the eyes of every node.
func failOver(cluster *redistest.Cluster, master *redistest.Server) error {
	replica, err := replicaOf(cluster, master)
	if err != nil {
		return err
	}
	if err := expect(replica, "OK", "CLUSTER", "FAILOVER"); err != nil {
		return err
	}
	if err := awaitSync(master); err != nil {
		return err
	}
	return awaitKnownAsReplica(cluster, master)
}

func replicaOf(cluster *redistest.Cluster, master *redistest.Server) (*redistest.Server, error) {
	_, port, _ := strings.Cut(master.Addr(), ":")
	for _, replica := range cluster.Replicas() {
		if expect(replica, "master_port:"+port+"\r", "INFO", "replication") == nil {
			return replica, nil
		}
	}
	return nil, fmt.Errorf("%s has no replica", master.Addr())
}

// awaitKnownAsReplica waits until every node serves, and is connected to replica as a sound one.
func awaitKnownAsReplica(cluster *redistest.Cluster, replica *redistest.Server) error {
	for _, node := range cluster.Nodes() {
		if err := serverproc.Poll(func() error { return knowsAsReplica(node, replica) }); err != nil {
			return err
		}
	}
	return nil
}

func knowsAsReplica(node, replica *redistest.Server) error {
	table, err := do(node, "CLUSTER", "NODES")
	if err != nil {
		return err
	}
	for line := range strings.Lines(table.Text) {
		isAboutIt := strings.Contains(line, " "+replica.Addr()+"@")
		isSound := strings.Contains(line, "slave ") && strings.Contains(line, " connected") // "fail" would follow "slave"
		if isAboutIt && isSound {
			return expect(node, "cluster_state:ok", "CLUSTER", "INFO")
		}
	}
	return fmt.Errorf("%s does not know %s as a replica", node.Addr(), replica.Addr())
}

// reshard moves every other slot that the service uses, and those of its queues, each to the next master.
func reshard(cluster *redistest.Cluster) error {
	keys := []string{busyQueue, quietQueue}
	for account := 0; account < accounts; account += 2 {
		keys = append(keys, debits(account))
	}
	masters := cluster.Masters()
	for _, key := range keys {
		slot := topology.Slot(key)
		from := slices.Index(masters, cluster.MasterOf(slot))
		if err := cluster.MigrateSlot(slot, masters[(from+1)%len(masters)]); err != nil {
			return err
		}
	}
	return nil
}

// restartAll restarts each node in turn, after a failover if it is a master.
func restartAll(cluster *redistest.Cluster) error {
	for _, node := range cluster.Nodes() {
		if slices.Contains(cluster.Masters(), node) {
			if err := failOver(cluster, node); err != nil {
				return err
			}
		}
		if err := restart(node); err != nil {
			return err
		}
		if err := awaitSync(node); err != nil {
			return err
		}
		if err := awaitKnownAsReplica(cluster, node); err != nil {
			return err
		}
	}
	return nil
}

func restart(node *redistest.Server) error {
	// The server answers only a SHUTDOWN that fails. Otherwise it hangs up as it exits.
	_, err := do(node, "SHUTDOWN", "SAVE")
	hasHungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)
	if !hasHungUp {
		return errors.Join(fmt.Errorf("%s has not shut down", node.Addr()), err)
	}
	return node.Restart()
}
