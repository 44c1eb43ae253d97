package soak_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// A watchedShard is a shard and its sentinels.
type watchedShard struct {
	stage
	shard
	name      string
	sentinels []node
}

func startSentinel() *watchedShard {
	servers := redistest.StartSentinel(GinkgoT(), 1, 3)
	nodes := nodesOf(servers.Master(), servers.Replicas()[0])
	w := &watchedShard{
		shard:     shard{master: nodes[0], replica: nodes[1]},
		name:      servers.MasterName(),
		sentinels: nodesOf(servers.Sentinels()...),
	}
	w.setDownAfter(patience) // or a busy machine would cause failovers of its own
	w.network = startNetwork(w.master.Server, w.replica.Server)
	for _, opt := range []redis.FailoverOptions{{}, {Protocol: 2, ContextTimeoutEnabled: true}} {
		opt.MasterName = w.name
		opt.SentinelAddrs = servers.Addrs()
		opt.Dialer = w.network.dial
		opt.ReadTimeout = readTimeout
		w.clients = append(w.clients, ConnectFailover(opt))
	}
	return w
}

// setDownAfter sets how long the sentinels wait before they take a server for dead.
func (w *watchedShard) setDownAfter(d time.Duration) {
	for _, sentinel := range w.sentinels {
		Must(sentinel.do("sentinel", "set", w.name, "down-after-milliseconds", d.Milliseconds()))
	}
}

// failOver runs SENTINEL FAILOVER.
func (w *watchedShard) failOver() {
	// A sentinel refuses until it is in touch with the replica.
	Eventually(func() error { return w.sentinels[0].do("sentinel", "failover", w.name).Err() }, patience, poll).Should(Succeed())
	w.awaitSwitch()
	w.demote()
}

// replaceMaster kills the master, and restarts it once the sentinels have promoted the replica.
func (w *watchedShard) replaceMaster(lags bool) {
	w.kill(lags)
	w.setDownAfter(time.Second)
	w.awaitSwitch()
	w.setDownAfter(patience)
	Expect(w.replica.Restart()).To(Succeed())
	w.demote()
}

// awaitSwitch returns once every sentinel has finished with a failover to the replica.
func (w *watchedShard) awaitSwitch() {
	_, port := w.replica.hostAndPort()
	for _, sentinel := range w.sentinels {
		record := func() (any, error) { return sentinel.do("sentinel", "master", w.name).Result() }
		Eventually(record, patience, poll).Should(HaveKeyWithValue("port", port))
	}
	w.swap()
}

// demote makes the old master a replica, which the sentinels would take ten seconds to do.
func (w *watchedShard) demote() {
	host, port := w.master.hostAndPort()
	Must(w.replica.do("replicaof", host, port))
	w.awaitSync()
}
