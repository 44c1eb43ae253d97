package sentinel

import (
	"context"
	"io"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("the server to read from", func() {
	var f *Failover
	// offer has the sentinels name replicas, and returns the server that is then in use.
	offer := func(replicas ...string) string {
		f.sentinels.set.Store(&replicaSet{master: "master:1", replicas: replicas})
		f.follow()
		return f.reader.node.Load().Addr()
	}
	// fail ends a read on n in outcome, and returns the server that is then in use.
	fail := func(n *node.Node, outcome fakemember.Outcome) string {
		bubble.Pass(time.Millisecond)
		j := fakemember.One("get k")
		outcome.Befall(j.First(), n.Addr())
		f.Heard(n, j)
		return f.reader.node.Load().Addr()
	}
	goesDown := func() string { return fail(f.reader.node.Load(), fakemember.Fail(fakemember.ErrUnreachable)) }
	it := func(text string, body func()) {
		bubble.It(text, func() {
			shared := fakemember.Shared()
			f = NewFailover(Config{Log: shared.Log}, fakemember.NodeConfig("", shared), true)
			defer f.Close(pool.ErrClosed)
			Expect(offer("a:1")).To(Equal("a:1"))
			body()
		})
	}

	it("stays the same for as long as it is fit", func() {
		first := f.reader.node.Load()
		for range 20 {
			Expect(offer("b:1", "a:1", "c:1")).To(Equal("a:1"))
		}
		Expect(offer("b:1")).To(Equal("b:1"))
		Expect(context.Cause(first.Pool().Closing())).To(MatchError(node.ErrFailedOver))
		Expect(offer()).To(Equal("master:1"))
	})

	it("is not left for a broken connection, or for a write that it refuses", func() {
		Expect(fail(f.reader.node.Load(), fakemember.Lose(io.EOF))).To(Equal("a:1"))
		Expect(fail(f.reader.node.Load(), fakemember.Refuse("READONLY You can't write against a read only replica."))).To(Equal("a:1"))
	})

	it("is another replica, then the master, then the one that failed longest ago", func() {
		offer("a:1", "b:1")
		Expect(goesDown()).To(Equal("b:1"))
		Expect(goesDown()).To(Equal("master:1"))
		Expect(goesDown()).To(Equal("a:1"))
		Expect(goesDown()).To(Equal("b:1"))
	})

	it("is a replica again once its failure is old", func() {
		Expect(goesDown()).To(Equal("master:1"))
		bubble.Pass(shunFor)
		Expect(offer("a:1")).To(Equal("master:1"))
		bubble.Pass(1)
		Expect(offer("a:1")).To(Equal("a:1"))
	})

	it("is a replica again once the sentinels have seen it go and return", func() {
		earlier := f.reader.node.Load()
		goesDown()
		offer()
		Expect(offer("a:1")).To(Equal("a:1"))
		Expect(fail(earlier, fakemember.Fail(node.ErrFailedOver))).To(Equal("a:1"), "a late failure of the earlier node")
	})
})
