package node_test

import (
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("a command's fate", func() {
	It("is Answered with its reply, a miss or an error, all on one connection", func() {
		server := scripted(map[string]string{"incr": ":1\r\n", "get": "_\r\n", "lpop": "-WRONGTYPE no\r\n"})
		got := sendAs(command.Pipeline, open(server.Addr()), "get k", "lpop k", "incr k")
		Expect(got).To(HaveEach(And(haveFate(command.Answered), HaveField("Attempts()", 1), HaveField("Addr()", server.Addr()))))
		Expect(got[0].Err).To(Equal(proto.Nil))
		Expect(got[1].Err).To(Equal(reply("WRONGTYPE no")))
		Expect(got[2].Val).To(BeEquivalentTo(1))
		Expect(server.Accepted()).To(Equal(1))
	})

	DescribeTable("is Lost without a reply, and the node does not retry",
		func(name string, inDoubt bool) {
			server := scripted(map[string]string{name: ""})
			q := send(open(server.Addr()), name+" k")
			Expect(q).To(And(haveFate(command.Lost), failWith(io.EOF), Not(beFinal())))
			Expect(q.MayHaveRun()).To(Equal(inDoubt))
			Expect(q.Blame()).To(Equal(command.Connection))
			Expect(server.Count(name)).To(Equal(1))
		},
		Entry("a read", "get", false),
		Entry("a write", "incr", true),
		Entry("an unknown command", "my.command", true),
	)

	It("is Lost only from the cut on, in a pipeline", func() {
		server := scripted(map[string]string{"incr": ":1\r\n", "get": ""})
		got := sendAs(command.Pipeline, open(server.Addr()), "incr a", "get a", "incr b")
		Expect(got).To(HaveExactElements(
			And(haveFate(command.Answered), Not(beInDoubt())),
			And(haveFate(command.Lost), Not(beInDoubt())),
			And(haveFate(command.Lost), beInDoubt()),
		))
	})

	It("is Lost from a login on, if a reply is missing, since it may be the login's", func() {
		server := scripted(map[string]string{"incr": ":1\r\n", "auth": "+OK\r\n", "get": ""})
		got := sendAs(command.Pipeline, open(server.Addr()), "incr a", "auth sesame", "incr b", "get a")
		Expect(got[0]).To(haveFate(command.Answered))
		Expect(got[1:]).To(HaveEach(And(haveFate(command.Lost), beFinal())))
	})

	It("is Lost for good after a reply that is not RESP", func() {
		q := send(open(scripted(map[string]string{"get": "HTTP/1.1 400\r\n"}).Addr()), "get k")
		Expect(q).To(And(haveFate(command.Lost), beFinal(), failWith(HavePrefix("redis: bad reply"))))
	})

	It("is Answered by a hang-up, if that is how it succeeds", func() {
		q := send(open(scripted(map[string]string{"shutdown": ""}).Addr()), "shutdown")
		Expect(q.Err).To(Succeed())
		Expect(q).To(haveFate(command.Answered))
	})

	It("is Unsent if the handshake is cut", func() {
		q := send(open(scripted(map[string]string{"hello": ""}).Addr()), "incr k")
		Expect(q).To(And(haveFate(command.Unsent), Not(beInDoubt()), Not(beFinal())))
		Expect(q.Blame()).To(Equal(command.Node))
	})

	It("is Unsent, with the cause, once the node is closed", func() {
		n := open(scripted(nil).Addr())
		Expect(n.Close(node.ErrRetired)).To(Succeed())
		Expect(send(n, "incr k")).To(And(haveFate(command.Unsent), failWith(node.ErrRetired), Not(beFinal())))
		Expect(n.Closing()).To(BeClosed())
	})

	DescribeTable("is Unsent for good, without a dial",
		func(kind command.Kind, line, why string) {
			server := scripted(nil)
			q := sendAs(kind, open(server.Addr()), line)[0]
			Expect(q).To(And(haveFate(command.Unsent), beFinal(), failWith(ContainSubstring(why))))
			Expect(server.Accepted()).To(BeZero())
		},
		Entry("without a name", command.Single, "", "no name"),
		Entry("if it would change a pooled connection", command.Single, "select 1", "use Conn"),
		Entry("in half a transaction", command.Transaction, "multi", "from MULTI to EXEC"),
	)

	It("does not depend on the reply to its ASKING", func() {
		server := scripted(map[string]string{"asking": "+OK\r\n", "get": fakeserver.Bulk("v")})
		q := keyedGet("k")
		q.SetAsking(true)
		open(server.Addr()).Send(ctx, command.One(q.Item()))
		Expect(q.Val).To(Equal("v"))
		Expect(server.Count("asking")).To(Equal(1))
	})
})

func keyedGet(key string) *query {
	q := &query{Decode: proto.Any}
	q.SetKeyed(cmdinfo.Named("get"), key)
	return q
}

var _ = Describe("a transaction", func() {
	It("gives each command its own result", func() {
		got := transact(open(redistest.Start(GinkgoT()).Addr()), "incr k", "lpop k", "get k")
		Expect(got).To(HaveEach(haveFate(command.Answered)))
		Expect(got[1].Val).To(BeEquivalentTo(1))
		Expect(got[2]).To(failWith(HavePrefix("WRONGTYPE")))
		Expect(got[3].Val).To(Equal("1"))
		Expect(got[4].Err).To(Succeed())
	})

	It("keeps the error that had it discarded", func() {
		got := transact(open(redistest.Start(GinkgoT()).Addr()), "incr k", "incr")
		Expect(got[1:]).To(HaveExactElements(
			failWith(HavePrefix("EXECABORT")),
			failWith(HavePrefix("ERR wrong number")),
			failWith(HavePrefix("EXECABORT")),
		))
	})

	queuing := func(exec string) *node.Node {
		return open(scripted(map[string]string{"multi": "+OK\r\n", "get": "+QUEUED\r\n", "incr": "+QUEUED\r\n", "exec": exec}).Addr())
	}

	DescribeTable("fails as a whole by its EXEC",
		func(exec string, want any) {
			Expect(transact(queuing(exec), "get k", "incr k")[1:]).To(HaveEach(And(haveFate(command.Answered), failWith(want))))
		},
		Entry("a null", "_\r\n", fault.TxFailed),
		Entry("too few replies", "*1\r\n:1\r\n", "redis: EXEC gave 1 replies to 2 commands"),
	)

	DescribeTable("is lost as a whole",
		func(exec, second string, inDoubt bool) {
			got := transact(queuing(exec), "get k", second)
			Expect(got).To(HaveEach(And(haveFate(command.Lost), HaveField("MayHaveRun()", inDoubt))))
		},
		Entry("and in doubt if it writes", "", "incr k", true),
		Entry("and not in doubt if it only reads", "", "get k", false),
	)

	It("is not to be retried if MULTI was refused and a command ran without it", func() {
		server := scripted(map[string]string{"multi": "-LOADING now\r\n", "incr": ":1\r\n", "exec": "-ERR EXEC without MULTI\r\n"})
		got := transact(open(server.Addr()), "incr k")
		Expect(got[1].Val).To(BeEquivalentTo(1))
		Expect(got[2]).To(And(beFinal(), failWith("LOADING now")))
	})
})

var _ = Describe("a node's connections", func() {
	It("are not reused after a pipeline has changed their state", func() {
		server := scripted(map[string]string{"select": "+OK\r\n"})
		n := open(server.Addr())
		Expect(sendAs(command.Pipeline, n, "select 1", "ping")).To(HaveEach(beFinal()))
		Expect(n.Stats().Pool).To(HaveField("Total", BeZero()))
	})

	DescribeTable("are renewed when the server says that it is a replica",
		func(text string, dials int) {
			server := scripted(map[string]string{"incr": "-" + text + "\r\n"})
			n := open(server.Addr())
			n.Heard(n, command.One(send(n, "incr k").Item()))
			value(n, "ping")
			Expect(server.Accepted()).To(Equal(dials))
		},
		Entry("READONLY", "READONLY You can't write against a read only replica.", 2),
		Entry("not on LOADING", "LOADING Redis is loading the dataset in memory", 1),
	)
})
