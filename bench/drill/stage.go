package main

import (
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/plainresp"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/serverproc"
	"github.com/redwing-go/redis/redistest"
)

// margin is how long the service runs before an operation, and after it.
const margin = time.Second

// A stage is servers that are ready for one run of a scenario.
type stage struct {
	endpoint
	// operate does what the operator does, and returns when that is complete.
	operate func(*service) error
	masters func() []*redistest.Server
	close   func()
}

// run takes a service through the operation, and checks it.
func (st *stage) run(lib library) (outcome, error) {
	c := lib.open(st.endpoint)
	defer c.close()
	s, err := startService(c)
	if err != nil {
		return outcome{}, err
	}
	time.Sleep(margin)
	err = st.operate(s)
	time.Sleep(margin)
	s.stop()
	if err != nil {
		return outcome{}, err
	}
	stored, err := storedOn(st.masters())
	if err != nil {
		return outcome{}, err
	}
	return s.ledger.audit(stored), nil
}

// version returns the servers' program and its version.
func (st *stage) version() (string, error) {
	server := st.masters()[0]
	if !server.IsValkey() {
		return "Redis " + server.Version(), nil
	}
	info, err := do(server, "INFO", "server") // Version is that of the Redis which it passes for
	return "Valkey " + proto.ParseInfo(info.Text)["Server"]["valkey_version"], err
}

// storedOn returns the content of all lists.
func storedOn(masters []*redistest.Server) (stored []write, err error) {
	for _, master := range masters {
		lists, err := do(master, "KEYS", "list:*")
		if err != nil {
			return nil, err
		}
		for _, list := range lists.Strings() {
			ids, err := do(master, "LRANGE", list, "0", "-1")
			if err != nil {
				return nil, err
			}
			for _, id := range ids.Strings() {
				stored = append(stored, write{list, id})
			}
		}
	}
	return stored, nil
}

// do runs a command of the operator's or the checker's, through neither of the libraries.
func do(server *redistest.Server, args ...string) (plainresp.Value, error) {
	conn, err := net.Dial("tcp", server.Addr())
	if err != nil {
		return plainresp.Value{}, err
	}
	defer conn.Close()
	reply, err := plainresp.Do(conn, args...)
	if err != nil {
		return reply, fmt.Errorf("%s on %s: %w", args[0], server.Addr(), err)
	}
	return reply, nil
}

// expect fails unless the command's reply contains want.
func expect(server *redistest.Server, want string, args ...string) error {
	reply, err := do(server, args...)
	if err == nil && !strings.Contains(reply.Text, want) {
		return fmt.Errorf("%s on %s does not show %s", strings.Join(args, " "), server.Addr(), want)
	}
	return err
}

// awaitSync waits until the server is a replica that has its master's data.
func awaitSync(server *redistest.Server) error {
	return serverproc.Poll(func() error { return expect(server, "master_link_status:up", "INFO", "replication") })
}
