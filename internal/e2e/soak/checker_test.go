package soak_test

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("The check of a history", func() {
	var (
		once       = redis.Once(context.Background())
		idempotent = redis.Idempotent(context.Background())
		single     stage
	)

	BeforeEach(func() {
		server := redistest.Start(GinkgoT())
		single = stage{network: startNetwork(server)}
		single.clients = []redis.UniversalClient{Connect(redis.Options{Addr: server.Addr(), Dialer: single.network.dial})}
	})

	It("fails a trial in which Once is swapped for Idempotent", func() {
		// A round may also fail for a watched transaction, which is left in doubt. So rounds go on
		// until the history itself is found wrong.
		t := newTrial(idempotent, single)
		round := func() error { return t.round(fault{name: "lost replies", glitches: []glitch{loseReplies}}) }
		Eventually(round, patience).Should(MatchError(errNotLinearizable))
	})

	DescribeTable("tells Once from Idempotent by one lost reply", func(call func(*clerk, context.Context), v verb) {
		verdict := func(guarantee context.Context) error {
			a := newAccount("a", 0)
			c := &clerk{rdb: single.clients[0], accounts: []*account{a}, verbs: []verb{v}, random: seeded(0), score: new(score)}
			call(c, guarantee) // so that the next request is no handshake, and finds its script loaded
			rescued := c.score.rescued.Load()
			single.network.each((*faultproxy.Proxy).DropNextReply)
			call(c, guarantee)
			Expect(c.score.rescued.Load()).To(BeNumerically(">", rescued))
			a.close(c.rdb)
			return a.check()
		}
		Expect(verdict(once)).To(Succeed())
		Expect(verdict(idempotent)).To(MatchError(errNotLinearizable))
	},
		Entry("to an INCR", (*clerk).command, incr),
		Entry("to an RPUSH", (*clerk).command, rPush),
		Entry("to a script", (*clerk).script, rPush),
		Entry("to a pipeline", (*clerk).pipeline, incr),
		Entry("to a transaction", (*clerk).transaction, incr),
	)
})
