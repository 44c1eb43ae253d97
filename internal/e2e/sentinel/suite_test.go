package sentinel_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// clientName marks the connections of the client under test.
const clientName = "under-test"

var ctx = context.Background()

// logs holds the events of the spec's clients.
var logs *Log

func TestSentinel(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	SetDefaultEventuallyPollingInterval(10 * time.Millisecond)
	RunSpecs(t, "Sentinel")
}

var _ = BeforeEach(func() {
	logs = NewLog()
	DeferCleanup(testkit.Goroutines().ExpectNoLeaks)
})

func options(sentinels ...string) redis.FailoverOptions {
	return redis.FailoverOptions{
		MasterName:    "mymaster",
		SentinelAddrs: sentinels,
		ClientName:    clientName,
		Logger:        logs.Logger,
	}
}

func direct(s *redistest.Server) *redis.Client {
	return Connect(redis.Options{Addr: s.Addr()})
}

func admin(s *redistest.Server) *redis.SentinelClient {
	return ConnectSentinel(redis.Options{Addr: s.Addr()})
}

type doer interface {
	Do(ctx context.Context, args ...any) *redis.Cmd
}

func infoField(c doer, section, field string) (string, error) {
	info, err := c.Do(ctx, "info", section).Text()
	_, rest, _ := strings.Cut(info, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value, err
}

// servedBy returns a function for Eventually that gives the address of the server that answers c.
func servedBy(c doer) func() (string, error) {
	return func() (string, error) {
		port, err := infoField(c, "server", "tcp_port")
		return net.JoinHostPort("127.0.0.1", port), err
	}
}

// connections returns a function for Eventually that counts the connections of the
// client under test to s.
func connections(s *redistest.Server) func() (int, error) {
	c := direct(s)
	return func() (int, error) {
		list, err := c.Do(ctx, "client", "list").Text()
		return strings.Count(list, " name="+clientName+" "), err
	}
}

// replicate makes replica follow master, and waits until it does.
func replicate(replica, master *redistest.Server) {
	GinkgoHelper()
	host, port, _ := net.SplitHostPort(master.Addr())
	c := direct(replica)
	Expect(c.Do(ctx, "replicaof", host, port).Err()).To(Succeed())
	Eventually(infoField).WithArguments(c, "replication", "master_link_status").Should(Equal("up"))
}

func failoverLine(from, to *redistest.Server) string {
	return fmt.Sprintf(`level=WARN msg="redis: failover" master=mymaster from=%s to=%s`, from.Addr(), to.Addr())
}
