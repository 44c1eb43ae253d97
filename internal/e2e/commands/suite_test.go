// Package commands_test runs every command against real servers, under both
// protocols. Each family has a file, which starts with describe.
package commands_test

import (
	"context"
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

var (
	ctx = context.Background()

	// server is shared by all specs. One that changes more than its keys must
	// undo that, or start a server of its own and connect to it.
	server *redistest.Server
	// moduleServer has the modules of REDIS_MODULES.
	moduleServer *redistest.Server

	// Within describe, the spec's protocol and a client of the emptied server.
	protocol   int
	currentWay way
	rdb        *redis.Client
)

func TestCommands(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Commands")
}

var _ = BeforeSuite(func() {
	server = redistest.Start(GinkgoT())
	moduleServer = redistest.Start(GinkgoT(), testkit.Modules())
})

// describe is Describe for each protocol and each of the ways, with rdb set up for each spec.
// In body, protocol has its value only while a spec runs.
func describe(text string, body func()) bool {
	for _, version := range []int{2, 3} {
		for _, way := range ways {
			Describe(fmt.Sprintf("%s, RESP%d, %s", text, version, way.name), Offset(1), func() {
				BeforeEach(func() {
					protocol = version
					currentWay = way
					rdb = onRealServer.watch(Connect(options(server.Addr())))
					Expect(rdb.FlushAll(ctx).Result()).To(Equal("OK"))
					way.install(rdb)
				})
				body()
			})
		}
	}
	return true
}

// options returns those of a client of addr, in the spec's protocol.
func options(addr string) redis.Options { return redis.Options{Addr: addr, Protocol: protocol} }

// scripted returns a client of a server that answers the commands with these
// lower-case names with raw bytes. The fake tells what it was sent.
func scripted(replies map[string]string) (*redis.Client, *fakeserver.Server) {
	fake := fakeserver.Start(GinkgoT(), fakeserver.Replies(replies))
	return onScriptedServer.watch(Connect(options(fake.Addr()))), fake
}

// needsVersion skips the spec on a server older than this Redis. Every Valkey
// counts as 7.2.4.
func needsVersion(version string) {
	if !server.AtLeast(version) {
		Skip(fmt.Sprintf("needs Redis %s, and the server is %s", version, server.Version()), 1)
	}
}

// needsCommand skips the spec on a server that lacks one of these commands. A
// subcommand is written "client|no-touch", which also needs Redis 7.
func needsCommand(names ...string) {
	GinkgoHelper()
	for _, name := range names {
		info, err := rdb.Do(ctx, "command", "info", name).Slice()
		Expect(err).NotTo(HaveOccurred())
		if info[0] == nil {
			Skip("the server lacks the command " + name)
		}
	}
}
