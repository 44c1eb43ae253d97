package commands_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/testkit"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

// onKvrocks is a container whose specs get an emptied Kvrocks as rdb. It stands
// in for the JSON and Bloom modules, which packaged builds of Redis lack.
func onKvrocks(body func()) {
	Context("on Kvrocks", Offset(1), Ordered, ContinueOnFailure, func() {
		var addr string
		BeforeAll(func() { addr = testkit.StartKvrocks(GinkgoT()) })
		BeforeEach(func() {
			rdb = onRealServer.watch(Connect(options(addr)))
			Must(rdb.FlushAll(ctx))
		})
		body()
	})
}

// onModule is a container whose specs get an emptied server with the modules of REDIS_MODULES as rdb.
// They are skipped if that lacks the command.
func onModule(command string, body func()) {
	Context("on the module", Offset(1), func() {
		BeforeEach(func() {
			rdb = onRealServer.watch(Connect(options(moduleServer.Addr())))
			NeedsModule(rdb, command)
			Must(rdb.FlushAll(ctx))
			currentWay.install(rdb)
		})
		body()
	})
}

// answering returns a client whose command of this name gets the reply for the
// spec's protocol. In a reply, "|" ends each line.
func answering(name, resp2, resp3 string) (*redis.Client, *fakeserver.Server) {
	reply := map[int]string{2: resp2, 3: resp3}[protocol]
	return scripted(map[string]string{name: strings.ReplaceAll(reply, "|", "\r\n")})
}
