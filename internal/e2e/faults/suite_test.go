// Package faults_test checks what a single client promises when things go wrong.
package faults_test

import (
	"cmp"
	"context"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var (
	ctx = context.Background()

	// server is shared, and emptied for each spec. One that changes more than
	// its keys starts a server of its own.
	server *redistest.Server
	admin  *redis.Client     // of server, with no proxy between
	proxy  *faultproxy.Proxy // in front of server, new for each spec
)

func TestFaults(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(20 * time.Second)
	SetDefaultEventuallyPollingInterval(2 * time.Millisecond)
	RunSpecs(t, "Faults")
}

var _ = BeforeSuite(func() { server = redistest.Start(GinkgoT()) })

var _ = BeforeEach(func() {
	DeferCleanup(testkit.Goroutines().ExpectNoLeaks)
	admin = Connect(redis.Options{Addr: server.Addr(), ReadTimeout: time.Minute})
	Must(admin.FlushAll(ctx))
	proxy = faultproxy.Start(GinkgoT(), server.Addr())
})

// viaProxy points opt at the proxy, unless it names an address.
func viaProxy(opt redis.Options) redis.Options {
	opt.Addr = cmp.Or(opt.Addr, proxy.Addr())
	return opt
}

// scripted returns a client of a server that leaves the named command to answer.
func scripted(opt redis.Options, name string, answer func(c *fakeserver.Conn, args []string)) (*redis.Client, *fakeserver.Server) {
	fake := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
		if args[0] == name {
			answer(c, args)
		}
		return args[0] == name
	})
	opt.Addr = fake.Addr()
	return Connect(opt), fake
}

// awaitBlocked waits until so many clients are blocked on the shared server.
func awaitBlocked(n int) {
	GinkgoHelper()
	Eventually(blockedOn(admin)).Should(Equal(n))
}

func blockedOn(c *redis.Client) func() (int, error) {
	return func() (int, error) { return strconv.Atoi(c.InfoMap(ctx, "clients").Item("Clients", "blocked_clients")) }
}

// ordinaryUser returns the options of a user who may run no command that ACLs call dangerous.
func ordinaryUser() redis.Options {
	GinkgoHelper()
	Must(admin.ACLSetUser(ctx, "worker", "on", ">secret", "~*", "+@all", "-@dangerous"))
	DeferCleanup(func() { Must(admin.ACLDelUser(ctx, "worker")) })
	return redis.Options{Username: "worker", Password: "secret"}
}

func beUnknown() OmegaMatcher { return MatchError(redis.ErrOutcomeUnknown) }
