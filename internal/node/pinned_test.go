package node_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var _ = Describe("a Pinned", func() {
	var (
		server *fakeserver.Server
		n      *node.Node
		conn   *node.Pinned
	)
	BeforeEach(func() {
		const ok = "+OK\r\n"
		server = scripted(map[string]string{
			"watch": ok, "unwatch": ok, "select": ok, "set": ok, "multi": ok,
			"exec": "*0\r\n", "wait": ":1\r\n", "get": "",
		})
		n = open(server.Addr())
		conn = node.Pin(n)
		DeferCleanup(func() { conn.Close() })
	})
	cut := func() *query {
		q := send(conn, "get k")
		Expect(q).To(haveFate(command.Lost))
		return q
	}

	It("takes its connection at the first command, and keeps it", func() {
		Expect(conn.Addr()).To(BeEmpty())
		Expect(n.Stats().Pool.Total).To(BeZero())
		value(conn, "ping")
		value(conn, "ping")
		Expect(conn.Addr()).To(Equal(server.Addr()))
		Expect(n.Stats().Pool.Idle).To(BeZero())
		Expect(server.Accepted()).To(Equal(1))
	})

	DescribeTable("gives its connection back only without state",
		func(kept int, lines ...string) {
			for _, line := range lines {
				value(conn, line)
			}
			Expect(conn.Close()).To(Succeed())
			Expect(n.Stats().Pool).To(And(HaveField("Total", uint32(kept)), HaveField("Idle", uint32(kept))))
		},
		Entry("after a write", 1, "set k v"),
		Entry("after UNWATCH", 1, "watch k", "unwatch"),
		Entry("under WATCH", 0, "watch k"),
		Entry("after SELECT", 0, "select 1"),
		Entry("within MULTI", 0, "multi"),
	)

	It("spends a WATCH on one transaction, which is not to be retried", func() {
		value(conn, "watch k")
		Expect(conn.IsWatching()).To(BeTrue())
		Expect(transact(conn)).To(HaveEach(beFinal()))
		Expect(conn.IsWatching()).To(BeFalse())
		Expect(transact(conn)).To(HaveEach(Not(beFinal())))
	})

	It("replaces a connection that was lost without state", func() {
		Expect(cut()).NotTo(beFinal())
		value(conn, "ping")
		Expect(server.Accepted()).To(Equal(2))
	})

	DescribeTable("fails every call after state was lost",
		func(line string) {
			value(conn, line)
			Expect(cut()).To(beFinal())
			for range 2 {
				Expect(send(conn, "ping")).To(And(haveFate(command.Unsent), beFinal(), failWith(ContainSubstring("other state"))))
			}
			Expect(server.Accepted()).To(Equal(1))
		},
		Entry("a WATCH", "watch k"),
		Entry("a database", "select 1"),
	)

	DescribeTable("tells a watched transaction why its node was closed",
		func(cause, want error) {
			value(conn, "watch k")
			n.Close(cause)
			Expect(transact(conn)).To(HaveEach(And(beFinal(), failWith(want))))
		},
		Entry("a failover", node.ErrFailedOver, fault.TxFailed),
		Entry("Close", pool.ErrClosed, pool.ErrClosed),
	)

	It("lets no WAIT vouch for a write on a lost connection", func() {
		value(conn, "set k v")
		cut()
		Expect(send(conn, "wait 1 0")).To(And(beFinal(), failWith(ContainSubstring("cannot vouch"))))
		Expect(server.Count("wait")).To(BeZero())
	})

	It("is closed once", func() {
		Expect(conn.Close()).To(Succeed())
		Expect(conn.Close()).To(MatchError(pool.ErrClosed))
		Expect(send(conn, "ping")).To(And(haveFate(command.Unsent), failWith(pool.ErrClosed)))
	})

	It("ends its wait for a connection when it is closed", func() {
		value(conn, "ping")
		second := node.Pin(n)
		done := make(chan *query, 1)
		go func() { done <- send(second, "ping") }()
		Eventually(n.Stats, patience).Should(HaveField("Pool.Pending", uint32(1)))
		Expect(second.Close()).To(Succeed())
		Eventually(done, patience/2).Should(Receive(failWith(pool.ErrClosed)))
	})
})
