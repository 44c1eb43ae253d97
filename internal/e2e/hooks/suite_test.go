// Package hooks_test checks what a program can see of a client's work: through its
// own hooks, the slow log and the client's logger.
package hooks_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/topology"
	"github.com/redwing-go/redis/redistest"
)

// password is that of every server.
const password = "hunter2"

var (
	ctx = context.Background()

	server, second *redistest.Server
	cluster        *redistest.Cluster
	sentinel       *redistest.Sentinel

	logs   *gbytes.Buffer
	logger *slog.Logger // writes to logs
)

func TestHooks(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	bubble.RunSpecs(t, "Hooks")
}

var _ = BeforeSuite(func() {
	auth := redistest.WithPassword(password)
	server = redistest.Start(GinkgoT(), auth)
	second = redistest.Start(GinkgoT(), auth)
	cluster = redistest.StartCluster(GinkgoT(), 3, 0, auth)
	sentinel = redistest.StartSentinel(GinkgoT(), 0, 1, auth)
})

var _ = BeforeEach(func() {
	logs = gbytes.NewBuffer()
	logger = slog.New(slog.NewJSONHandler(logs, nil))
	DeferCleanup(func() { Expect(string(logs.Contents())).NotTo(ContainSubstring(password)) })
})

type line = map[string]any

// logged returns the lines with the given message, less its "redis: ".
func logged(msg string) (found []line) {
	GinkgoHelper()
	for text := range strings.Lines(string(logs.Contents())) {
		var l line
		Expect(json.Unmarshal([]byte(text), &l)).To(Succeed())
		if l["msg"] == "redis: "+msg {
			found = append(found, l)
		}
	}
	return found
}

// client is what the kinds of client share beyond UniversalClient.
type client interface {
	redis.UniversalClient
	BatchStats() redis.BatchStats
	CacheStats() redis.CacheStats
}

// A subject is a client, and how to know which server has a key.
type subject struct {
	client
	homeOf func(key string) string
}

// A kind makes a client of one kind, with the suite's servers, password and logger.
type kind func(redis.UniversalOptions) subject

func prepare(opt redis.UniversalOptions) *redis.UniversalOptions {
	if opt.Password == "" {
		opt.Password = password
	}
	opt.Logger = logger
	opt.SentinelPassword = password
	return &opt
}

func newClient(opt redis.UniversalOptions) subject {
	opt.Addrs = []string{server.Addr()}
	return subject{Connect(*prepare(opt).Simple()), func(string) string { return server.Addr() }}
}

func newFailover(opt redis.UniversalOptions) subject {
	opt.Addrs = sentinel.Addrs()
	opt.MasterName = sentinel.MasterName()
	return subject{ConnectFailover(*prepare(opt).Failover()), func(string) string { return sentinel.Master().Addr() }}
}

func newRing(given redis.UniversalOptions) subject {
	opt := prepare(given)
	ring := ConnectRing(redis.RingOptions{
		Addrs: map[string]string{"a": server.Addr(), "b": second.Addr()}, HeartbeatFrequency: -1,
		Password: opt.Password, Logger: opt.Logger, Dialer: opt.Dialer, Cache: opt.Cache, MaxRetries: opt.MaxRetries,
	})
	return subject{ring, func(key string) string {
		node, err := ring.GetShardClientForKey(key)
		Expect(err).NotTo(HaveOccurred())
		return node.Options().Addr
	}}
}

func newCluster(opt redis.UniversalOptions) subject {
	opt.Addrs = cluster.Addrs()
	return subject{ConnectCluster(*prepare(opt).Cluster()), func(key string) string { return cluster.MasterOf(topology.Slot(key)).Addr() }}
}

// forEachKind declares body's specs once for each kind of client.
func forEachKind(body func(kind)) {
	Context("of a Client", func() { body(newClient) })
	Context("of a failover client", func() { body(newFailover) })
	Context("of a Ring", func() { body(newRing) })
	Context("of a Cluster", func() { body(newCluster) })
}

// A network reaches the suite's servers until it is told not to.
type network struct {
	down  atomic.Bool  // refuses dials, and fails every write
	flaky atomic.Int32 // fails that many writes of a GET
	delay atomic.Int64 // of each dial
}

type networkConn struct {
	net.Conn
	network *network
}

var errUnreachable = &net.OpError{Op: "dial", Net: "tcp", Err: net.ErrClosed}

func (n *network) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	Elapse(time.Duration(n.delay.Load()))
	if n.down.Load() {
		return nil, errUnreachable
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return networkConn{conn, n}, nil
}

// fails reports whether a write of b is to fail.
func (n *network) fails(b []byte) bool {
	if n.down.Load() {
		return true
	}
	isGet := strings.Contains(string(b), "\r\nget\r\n")
	if !isGet {
		return false
	}
	return n.flaky.Add(-1) >= 0
}

func (c networkConn) Write(b []byte) (int, error) {
	if c.network.fails(b) {
		c.Close()
	}
	return c.Conn.Write(b)
}
