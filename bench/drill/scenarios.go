package main

import (
	"fmt"
	"time"

	"github.com/redwing-go/redis/redistest"
)

// A scenario is one planned operation.
type scenario struct {
	name    string // for -run
	title   string
	options string // what both clients get beyond their addresses
	setUp   func() (*stage, error)
}

const defaults = "defaults"

var scenarios = []scenario{
	{"sentinel", "Sentinel failover", defaults, sentinelFailover},
	{"failover", "Cluster failover", defaults, onCluster(failOverAll)},
	{"reshard", "Reshard", defaults, onCluster(reshard)},
	{"restart", "Rolling restart of a cluster", defaults, onCluster(restartAll)},
	{"rotation", "Password rotation", "`StreamingCredentialsProvider`", passwordRotation},
	{"idle", "Silent idle drop", defaults, idleDrop},
}

// sentinelFailover runs SENTINEL FAILOVER on a master with two replicas and three sentinels. It
// is complete when the old master has become a replica.
func sentinelFailover() (*stage, error) {
	group, err := redistest.LaunchSentinel(2, 3)
	if err != nil {
		return nil, err
	}
	// With the short timeouts of a test, a busy machine would cause failovers of its own.
	for _, sentinel := range group.Sentinels() {
		err := expect(sentinel, "OK", "SENTINEL", "SET", group.MasterName(), "down-after-milliseconds", "30000", "failover-timeout", "180000")
		if err != nil {
			group.Close()
			return nil, err
		}
	}
	return &stage{
		endpoint: endpoint{addrs: group.Addrs(), masterName: group.MasterName()},
		masters:  func() []*redistest.Server { return []*redistest.Server{group.Master()} },
		close:    group.Close,
		operate: func(*service) error {
			old := group.Master()
			if err := expect(group.Sentinels()[0], "OK", "SENTINEL", "FAILOVER", group.MasterName()); err != nil {
				return err
			}
			return awaitSync(old)
		},
	}, nil
}

// rotationGrace is how long both passwords hold after the provider has switched.
const rotationGrace = 2 * time.Second

// passwordRotation replaces a password. Each belongs to a user of its own, since a server does
// not remember which of a user's passwords a connection gave. Deleting the old user then ends
// just the connections that have not logged in again, as the expiry of a token does.
func passwordRotation() (*stage, error) {
	old := login{"blue", "old password"}
	next := login{"green", "new password"}
	server, err := redistest.Launch()
	if err != nil {
		return nil, err
	}
	admit := func(l login) error {
		return expect(server, "OK", "ACL", "SETUSER", l.user, "on", ">"+l.password, "~*", "&*", "+@all")
	}
	if err := admit(old); err != nil {
		server.Close()
		return nil, err
	}
	st := onServer(server)
	st.vault = newVault(old)
	st.operate = func(*service) error {
		if err := admit(next); err != nil {
			return err
		}
		st.vault.rotate(next)
		time.Sleep(rotationGrace)
		if err := expect(server, "1", "ACL", "DELUSER", old.user); err != nil {
			return err
		}
		time.Sleep(margin)
		return expect(server, fmt.Sprintf(" user=%s ", next.user), "CLIENT", "LIST")
	}
	return st, nil
}

// natMemory stands for the minutes of a real NAT. It is longer than a worker's pop, as those are.
const natMemory = 2 * time.Second

// idleDrop has the callers rest until a NAT has forgotten their connections.
func idleDrop() (*stage, error) {
	server, err := redistest.Launch()
	if err != nil {
		return nil, err
	}
	gateway, err := startNAT(server.Addr(), natMemory)
	if err != nil {
		server.Close()
		return nil, err
	}
	st := onServer(server)
	st.addrs = []string{gateway.addr()}
	st.close = func() {
		gateway.close()
		server.Close()
	}
	st.operate = func(s *service) error {
		s.rest(natMemory + margin)
		time.Sleep(2 * margin) // for the workers too to come upon a forgotten connection
		return nil
	}
	return st, nil
}

// onServer returns a stage of one server, with no operation yet.
func onServer(server *redistest.Server) *stage {
	return &stage{
		endpoint: endpoint{addrs: []string{server.Addr()}},
		masters:  func() []*redistest.Server { return []*redistest.Server{server} },
		close:    server.Close,
	}
}
