package soak_test

import (
	"context"
	"net"
	"time"

	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// poll is how often servers are asked whether they have settled.
const poll = 50 * time.Millisecond

// A node is a server, with a client for its operator that meets no glitches.
type node struct {
	*redistest.Server
	admin *redis.Client
}

func nodesOf(servers ...*redistest.Server) (nodes []node) {
	for _, server := range servers {
		nodes = append(nodes, node{server, Connect(redis.Options{Addr: server.Addr(), RetryFor: patience})})
	}
	return nodes
}

// do runs a command that is harmless to repeat.
func (n node) do(args ...any) *redis.Cmd {
	return n.admin.Do(redis.Idempotent(context.Background()), args...)
}

func (n node) info(section string) string { return n.admin.Info(context.Background(), section).Val() }

func (n node) replication() string { return n.info("replication") }

func (n node) hostAndPort() (host, port string) {
	host, port, _ = net.SplitHostPort(n.Addr())
	return host, port
}

// A shard is a master and its only replica.
//
// There is only one, so that WithReplicas can ask for all. A write that some replica lacks may
// be lost, since neither Sentinel nor Cluster is sure to promote the one that is furthest ahead.
type shard struct{ master, replica node }

func (s *shard) swap() { s.master, s.replica = s.replica, s.master }

// awaitSync returns once the replica has its master's data, and follows its writes.
func (s *shard) awaitSync() {
	_, port := s.master.hostAndPort()
	isLinked := And(ContainSubstring("master_port:%s\r", port), ContainSubstring("master_link_status:up"))
	Eventually(s.replica.replication, patience, poll).Should(isLinked)
	Eventually(s.master.replication, patience, poll).Should(ContainSubstring("state=online"))
}

// kill ends the master. On one machine, a replica has each write almost at once. If it lags, it
// is first locked out, so that the master dies with writes that only it has.
func (s *shard) kill(lags bool) {
	if lags {
		Must(s.replica.do("config", "set", "masterauth", "wrong"))
		Must(s.master.do("client", "kill", "type", "replica"))
		Elapse(100 * time.Millisecond)
		clients := func() string { return s.master.info("clients") }
		Eventually(clients, patience, poll).Should(MatchRegexp(`\nblocked_clients:[1-9]`), "no write waits for the replica")
	}
	s.master.Kill()
	Must(s.replica.do("config", "set", "masterauth", ""))
}

// kills returns the faults in which replace kills a master and restarts it as a replica.
func kills(replace func(lags bool)) []fault {
	return []fault{
		{name: "kills", glitches: allGlitches, operate: func() { replace(false) }, deposes: true},
		{name: "kills with a lagging replica", glitches: allGlitches, operate: func() { replace(true) }, deposes: true},
	}
}
