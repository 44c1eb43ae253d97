package redistest

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/redwing-go/redis/internal/serverproc"
)

const masterName = "mymaster"

// Sentinel is a master, its replicas, and the sentinels that watch them.
type Sentinel struct {
	nodes     group // the first master comes first
	sentinels group
}

// StartSentinel runs a master with replicas and sentinels until the test ends, and fails the test
// if it cannot. When it returns, a failover can succeed. A majority of the sentinels is the quorum,
// and they take a server for dead after one second.
func StartSentinel(t TB, replicas, sentinels int, opts ...Option) *Sentinel {
	t.Helper()
	s, err := LaunchSentinel(replicas, sentinels, opts...)
	return adopt(t, s, err)
}

// LaunchSentinel is [StartSentinel] for programs. The caller must call Close.
func LaunchSentinel(replicas, sentinels int, opts ...Option) (*Sentinel, error) {
	if replicas < 0 || sentinels < 1 {
		return nil, fmt.Errorf("redistest: need at least 0 replicas and 1 sentinel, got %d and %d", replicas, sentinels)
	}
	return launch(opts, func(cfg *config) (*Sentinel, error) {
		all, err := newGroup(cfg, 1+replicas+sentinels)
		if err != nil {
			return nil, err
		}
		s := &Sentinel{nodes: all[:1+replicas], sentinels: all[1+replicas:]}
		if err := s.boot(cfg); err != nil {
			s.Close()
			return nil, err
		}
		return s, nil
	})
}

func (s *Sentinel) boot(cfg *config) error {
	master := s.nodes[0]
	replicas := s.nodes[1:]
	if err := master.boot(cfg.args, cfg.dataDirectives()); err != nil {
		return err
	}
	bootReplica := func(_ int, replica *Server) error {
		return replica.boot(cfg.args, append(cfg.dataDirectives(), "replicaof "+hostAndPort(master)))
	}
	if err := replicas.each(bootReplica); err != nil {
		return err
	}
	if err := replicas.awaitReplication(func(int) *Server { return master }); err != nil {
		return err
	}
	bootSentinel := func(i int, sentinel *Server) error {
		return sentinel.boot([]string{"--sentinel"}, s.directives(cfg, i))
	}
	if err := s.sentinels.each(bootSentinel); err != nil {
		return err
	}
	return s.sentinels.await(func(_ int, sentinel *Server) error { return canFailOver(sentinel) })
}

// directives tell a sentinel of all its peers, which it would take seconds to discover.
func (s *Sentinel) directives(cfg *config, self int) []string {
	id := func(i int) string { return fmt.Sprintf("%040x", s.sentinels[i].port.Number) }
	lines := []string{"sentinel myid " + id(self)}
	set := func(name, value string) { lines = append(lines, "sentinel "+name+" "+masterName+" "+value) }

	quorum := len(s.sentinels)/2 + 1
	set("monitor", hostAndPort(s.nodes[0])+" "+strconv.Itoa(quorum))
	set("down-after-milliseconds", "1000")
	set("failover-timeout", "3000")
	if cfg.password != "" {
		set("auth-pass", quote(cfg.password))
	}
	for _, replica := range s.nodes[1:] {
		set("known-replica", hostAndPort(replica))
	}
	for i, peer := range s.sentinels {
		if i != self {
			set("known-sentinel", hostAndPort(peer)+" "+id(i))
		}
	}
	return lines
}

func hostAndPort(s *Server) string { return serverproc.Host + " " + strconv.Itoa(s.port.Number) }

// canFailOver fails until the sentinel is connected to all its peers and has seen each replica in sync.
func canFailOver(sentinel *Server) error {
	for _, kind := range []struct{ list, flags string }{
		{"MASTERS", "master"}, {"REPLICAS", "slave"}, {"SENTINELS", "sentinel"},
	} {
		args := []string{"SENTINEL", kind.list}
		if kind.flags != "master" {
			args = append(args, masterName)
		}
		peers, err := sentinel.do(args...)
		if err != nil {
			return err
		}
		for _, peer := range peers.Items {
			flags := peer.Field("flags")
			isHealthy := flags == kind.flags && peer.Field("master-link-status") != "err"
			hasAnswered := peer.Field("runid") != ""
			if !isHealthy || !hasAnswered {
				return fmt.Errorf("sentinel %s is not yet in touch with %s (%s)", sentinel.Addr(), peer.Field("name"), flags)
			}
		}
	}
	return nil
}

// MasterName returns the name under which the sentinels know the master.
func (*Sentinel) MasterName() string { return masterName }

// Addrs returns the addresses of the sentinels.
func (s *Sentinel) Addrs() []string { return s.sentinels.addrs() }

// Sentinels returns the sentinels, in the order of Addrs.
func (s *Sentinel) Sentinels() []*Server { return slices.Clone(s.sentinels) }

// Master returns the server that the first answering sentinel names as master, even if that server
// is down. It returns nil if no sentinel answers.
func (s *Sentinel) Master() *Server {
	for _, sentinel := range s.sentinels.responsive() {
		addr, err := sentinel.do("SENTINEL", "GET-MASTER-ADDR-BY-NAME", masterName)
		if err != nil || len(addr.Items) != 2 {
			continue
		}
		for _, node := range s.nodes {
			if strconv.Itoa(node.port.Number) == addr.Items[1].Text {
				return node
			}
		}
	}
	return nil
}

// Replicas returns the servers that are replicas now, leaving out killed and paused ones.
func (s *Sentinel) Replicas() []*Server { return s.nodes.withRole("slave") }

// Close kills all the servers and removes their files.
func (s *Sentinel) Close() {
	s.sentinels.close()
	s.nodes.close()
}
