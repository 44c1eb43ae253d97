// Package operations_test checks that what happens to a fleet every week goes unseen, and that
// real outages are short and legible, on every kind of client.
package operations_test

import (
	"context"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var ctx = context.Background()

func TestOperations(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(20 * time.Second)
	SetDefaultEventuallyPollingInterval(5 * time.Millisecond)
	RunSpecs(t, "Operations")
}

// A client is any kind.
type client interface {
	redis.UniversalClient
	Drain(context.Context) error
	Health(context.Context) []redis.NodeHealth
}

// A deployment is servers that the specs share, and the kind of client for them.
type deployment struct {
	servers []*redistest.Server // that hold data
	connect func(redis.Options) client
	admins  []*redis.Client // one for each server, new for each spec
}

var single, failover, ring, cluster deployment

// sentinels are those of failover.
var sentinels *redistest.Sentinel

var _ = BeforeSuite(func() {
	one := redistest.Start(GinkgoT())
	other := redistest.Start(GinkgoT())
	single.servers = []*redistest.Server{one}
	single.connect = func(opt redis.Options) client {
		opt.Addr = one.Addr()
		return Connect(opt)
	}
	ring.servers = []*redistest.Server{one, other}
	ring.connect = func(opt redis.Options) client {
		return ConnectRing(Merged(opt, redis.RingOptions{Addrs: map[string]string{"a": one.Addr(), "b": other.Addr()}, HeartbeatFrequency: -1}))
	}
	sentinels = redistest.StartSentinel(GinkgoT(), 1, 1)
	failover.servers = []*redistest.Server{sentinels.Master()}
	failover.connect = func(opt redis.Options) client {
		return ConnectFailover(Merged(opt, redis.FailoverOptions{MasterName: sentinels.MasterName(), SentinelAddrs: sentinels.Addrs()}))
	}
	nodes := redistest.StartCluster(GinkgoT(), 2, 0)
	cluster.servers = nodes.Nodes()
	cluster.connect = func(opt redis.Options) client {
		return ConnectCluster(Merged(opt, redis.ClusterOptions{Addrs: nodes.Addrs()}))
	}
})

var _ = BeforeEach(func() { DeferCleanup(testkit.Goroutines().ExpectNoLeaks) })

// onEach declares specs for every kind of client, on servers without keys.
func onEach(text string, declare func(d *deployment)) bool {
	return Describe(text, func() {
		on("a Client", &single, declare)
		on("Sentinel", &failover, declare)
		on("a Ring", &ring, declare)
		on("a cluster", &cluster, declare)
	})
}

func on(name string, d *deployment, declare func(d *deployment)) bool {
	return Context("on "+name, func() {
		BeforeEach(func() {
			d.admins = nil
			for _, s := range d.servers {
				d.admins = append(d.admins, Connect(redis.Options{Addr: s.Addr(), ReadTimeout: time.Minute}))
			}
			d.do("flushall")
		})
		declare(d)
	})
}

// do runs a command on every server.
func (d *deployment) do(args ...any) {
	GinkgoHelper()
	for _, admin := range d.admins {
		Must(admin.Do(ctx, args...))
	}
}

// addUser makes a user with all rights but for the given rules, until the spec ends.
func (d *deployment) addUser(name, password string, rules ...any) {
	GinkgoHelper()
	d.do(append([]any{"acl", "setuser", name, "reset", "on", ">" + password, "~*", "&*", "+@all"}, rules...)...)
	DeferCleanup(func() { d.do("acl", "deluser", name) })
}

// connections returns the servers' connections whose line in CLIENT LIST has all the fields.
func (d *deployment) connections(fields ...string) (lines []string) {
	for _, admin := range d.admins {
	listed:
		for line := range strings.Lines(admin.ClientList(ctx).Val()) {
			for _, field := range fields {
				if !strings.Contains(line, " "+field+" ") {
					continue listed
				}
			}
			lines = append(lines, line)
		}
	}
	return lines
}

// awaitBlocked waits until so many clients are blocked.
func (d *deployment) awaitBlocked(n int) {
	GinkgoHelper()
	Eventually(func() int { return d.stat("Clients", "blocked_clients") }).Should(Equal(n))
}

// stat returns the sum of a figure in INFO.
func (d *deployment) stat(section, name string) (sum int) {
	for _, admin := range d.admins {
		n, _ := strconv.Atoi(admin.InfoMap(ctx, section).Item(section, name))
		sum += n
	}
	return sum
}

// A network puts a proxy in front of each of a deployment's servers.
type network map[string]*faultproxy.Proxy

func (d *deployment) network() network {
	proxies := network{}
	for _, s := range d.servers {
		proxies[s.Addr()] = faultproxy.Start(GinkgoT(), s.Addr())
	}
	return proxies
}

func (n network) dial(ctx context.Context, kind, addr string) (net.Conn, error) {
	if proxy := n[addr]; proxy != nil {
		addr = proxy.Addr()
	}
	return new(net.Dialer).DialContext(ctx, kind, addr)
}

func (n network) each(fault func(*faultproxy.Proxy)) {
	for _, proxy := range n {
		fault(proxy)
	}
}

// A load is callers that each count up a key of their own, and read it.
type load struct {
	stopping atomic.Bool
	callers  sync.WaitGroup
	done     atomic.Int64
	errs     Journal[error]
}

func startLoad(c client, callers int) *load {
	l := new(load)
	for i := range callers {
		l.callers.Go(func() {
			for !l.stopping.Load() {
				if err := c.Incr(ctx, Key(i)).Err(); err != nil {
					l.errs.Add(err)
					continue
				}
				l.done.Add(1)
				if err := c.Get(ctx, Key(i)).Err(); err != nil {
					l.errs.Add(err)
				}
				Elapse(time.Millisecond)
			}
		})
	}
	DeferCleanup(func() { l.stop() })
	l.awaitProgress()
	return l
}

func (l *load) awaitProgress() {
	GinkgoHelper()
	Eventually(l.done.Load).Should(BeNumerically(">", l.done.Load()+100))
}

// stop returns the errors of all calls.
func (l *load) stop() []error {
	l.stopping.Store(true)
	l.callers.Wait()
	return l.errs.All()
}

func beUnknown() OmegaMatcher { return MatchError(redis.ErrOutcomeUnknown) }

func beUnavailable() OmegaMatcher { return MatchError(redis.IsUnavailable, "IsUnavailable") }

func say(text string) OmegaMatcher { return MatchError(ContainSubstring(text)) }
