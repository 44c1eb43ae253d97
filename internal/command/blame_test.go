package command_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

var _ = Describe("Blame", func() {
	dialTimeout := &net.OpError{Op: "dial", Net: "tcp", Err: context.DeadlineExceeded}
	untried := func(err error) *query {
		q := prepared("get k")
		q.Fail(err)
		return q
	}

	DescribeTable("gives a verdict",
		func(q *query, want command.Blame) { Expect(q.Blame()).To(Equal(want)) },
		Entry("success", answered("get k", nil), command.Nobody),
		Entry("a miss", answered("get k", proto.Nil), command.Nobody),
		Entry("a wrong type", answered("get k", reply("WRONGTYPE no")), command.Nobody),
		Entry("a reply that does not decode", answered("get k", io.ErrShortBuffer), command.Nobody),
		Entry("ASK", answered("get k", reply("ASK 1 b:1")), command.Nobody),
		Entry("TRYAGAIN", answered("mget a b", fault.Migrating), command.Nobody),
		Entry("a script's own LOADING", answered("eval s 0", reply("LOADING the truck")), command.Nobody),

		Entry("a failure before any server was tried", untried(io.EOF), command.Caller),
		Entry("a deadline before any server was tried", untried(context.DeadlineExceeded), command.Caller),
		Entry("a cancelled wait", unsent("get k", context.Canceled), command.Caller),
		Entry("a cancellation in flight", lost("get k", context.Canceled), command.Caller),
		Entry("Close in flight", lost("incr k", pool.ErrClosed), command.Caller),
		Entry("a final error", unsent("get k", fault.Final(io.EOF)), command.Caller),

		Entry("the caller's deadline in a wait", unsent("get k", context.DeadlineExceeded), command.Deadline),
		Entry("the caller's deadline in flight", lost("get k", context.DeadlineExceeded), command.Deadline),
		Entry("the same of a concluded write", lost("incr k", fault.InDoubt(context.DeadlineExceeded)), command.Deadline),

		Entry("a pool timeout", unsent("get k", pool.ErrTimeout), command.Pool),
		Entry("an exhausted pool", unsent("get k", pool.ErrExhausted), command.Pool),

		Entry("a cut", lost("incr k", io.EOF), command.Connection),
		Entry("ReadTimeout", lost("get k", &net.OpError{Op: "read", Err: os.ErrDeadlineExceeded}), command.Connection),

		Entry("DialTimeout", unsent("get k", dialTimeout), command.Node),
		Entry("DialTimeout within a hook's error", unsent("get k", fmt.Errorf("traced: %w", dialTimeout)), command.Node),
		Entry("a silent handshake", unsent("get k", os.ErrDeadlineExceeded), command.Node),
		Entry("a refused dial", unsent("get k", syscall.ECONNREFUSED), command.Node),
		Entry("a refused handshake", unsent("get k", loading), command.Node),
		Entry("LOADING", answered("get k", loading), command.Node),
		Entry("MASTERDOWN", answered("get k", reply("MASTERDOWN Link with MASTER is down")), command.Node),

		Entry("MOVED", answered("get k", moved), command.Topology),
		Entry("READONLY", answered("incr k", readOnly), command.Topology),
		Entry("a script's own READONLY", answered("eval s 0", proto.RedisError("READONLY this document is locked")), command.Nobody),
		Entry("READONLY to a script that cannot be retried", answered("evalsha 1f 0", readOnly), command.Topology),
		Entry("CLUSTERDOWN", answered("get k", reply("CLUSTERDOWN The cluster is down")), command.Topology),
		Entry("NOREPLICAS", answered("incr k", reply("NOREPLICAS Not enough good replicas")), command.Topology),
	)

	DescribeTable("says what a verdict speaks against",
		func(b command.Blame, server, topology bool) {
			Expect(b.FaultsServer()).To(Equal(server))
			Expect(b.DoubtsTopology()).To(Equal(topology))
		},
		Entry("Nobody", command.Nobody, false, false),
		Entry("Caller", command.Caller, false, false),
		Entry("Deadline", command.Deadline, false, true),
		Entry("Pool", command.Pool, false, true),
		Entry("Connection", command.Connection, true, true),
		Entry("Node", command.Node, true, true),
		Entry("Topology", command.Topology, false, true),
	)
})
