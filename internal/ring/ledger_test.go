package ring

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/testkit/fakemember"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("the ledger on a real server", Ordered, ContinueOnFailure, func() {
	var r *Router
	var l ledger
	var addr string

	do := func(line string) any {
		GinkgoHelper()
		c := fakemember.Cmd(line)
		Expect(l.run(ctx, c)).To(Succeed())
		return fakemember.Val(c)
	}
	reportDown := func(holders ...string) {
		GinkgoHelper()
		Expect(l.reportDown(ctx, map[string][]string{"c": holders}, time.Hour)).To(Succeed())
	}
	reportExpires := func() { do("del " + downKey + "c") }
	// write runs a command in the place of c.
	write := func(line string) (any, error) {
		j := fakemember.One(line)
		standIn{shard: r.byName["a"], view: r.view.Load(), router: r}.Send(ctx, j)
		return fakemember.Val(j.First()), j.First().Err
	}

	BeforeAll(func() { addr = redistest.Start(GinkgoT()).Addr() })
	BeforeEach(func() {
		r = forSpec(nil)
		r.SetAddrs(map[string]string{"a": addr, "c": "c:1"}) // c is out, and so is never dialled
		force(r, outOfService, "c")
		l = ledgerOf(r.byName["a"])
		do("config set maxmemory 0")
		do("flushall")
	})

	It("stores a report under the documented names", func() {
		Expect(l.read(ctx)).To(BeEmpty())
		reportDown("b")
		Expect(write("set k0 v")).To(Equal("OK"))
		Expect(do("keys *")).To(ConsistOf("k0", "redwing:ring:absent", "redwing:ring:down:c", "redwing:ring:gate:c",
			"redwing:ring:holders:c", "redwing:ring:written:c"))
		Expect(do("pttl " + downKey + "c")).To(BeNumerically(">", 0))
		Expect(l.read(ctx)).To(Equal(map[string]ledgerEntry{"c": {down: true, written: 1, holders: []string{"b"}}}))
	})

	It("takes a report, and shuts a gate, on a server that is full", func() {
		do("config set maxmemory 1")
		reportDown()
		reportExpires()
		Expect(l.shutGate(ctx, "c", "me")).To(BeTrue())
	})

	It("records only the displaced keys of a write, and tells them from leftovers", func() {
		reportDown()
		do("set k3 old")
		Expect(write("mset k0 x k2 y")).To(Equal("OK"))
		Expect(l.unrecorded(ctx, []string{"c"}, []string{"k0", "k1", "k3"})).To(Equal([]string{"k3"}))
		Expect(write("del k0 k1 k2")).To(BeEquivalentTo(2))
		Expect(do("smembers " + writtenKey + "c")).To(ConsistOf("k0", "k1"))
	})

	It("does not record a write that fails", func() {
		reportDown()
		Expect(write("set k0 v ex soon")).Error().To(MatchError(ContainSubstring("not an integer")))
		Expect(do("exists " + writtenKey + "c")).To(BeZero())
	})

	It("shuts the gate only once nobody reports the shard, and then turns writes away", func() {
		reportDown()
		Expect(l.shutGate(ctx, "c", "me")).To(BeFalse())
		reportExpires()
		Expect(l.shutGate(ctx, "c", "me")).To(BeTrue())
		Expect(write("set k0 v")).Error().To(MatchError(errShardChanged))
		Expect(do("exists k0")).To(BeZero())
	})

	It("closes an entry only when its keys have been released by the process that shut the gate", func() {
		reportDown("b")
		Expect(l.closeEntry(ctx, "c")).To(BeFalse())
		Expect(write("set k0 v")).To(Equal("OK"))
		reportExpires()
		Expect(l.shutGate(ctx, "c", "me")).To(BeTrue())
		Expect(l.release(ctx, "c", "another", []string{"c"}, []string{"k0"}, nil)).To(BeFalse())
		Expect(l.closeEntry(ctx, "c")).To(BeFalse())
		Expect(l.release(ctx, "c", "me", []string{"c"}, []string{"k0"}, nil)).To(BeTrue())
		Expect(l.closeEntry(ctx, "c")).To(BeTrue())
		Expect(do("keys *")).To(BeEmpty())
	})

	It("lets an abandoned record expire, unless the shard is reported again", func() {
		reportDown()
		Expect(write("set k0 v")).To(Equal("OK"))
		reportExpires()
		Expect(l.abandon(ctx, []string{"c"})).To(Succeed())
		Expect(do("ttl " + writtenKey + "c")).To(BeNumerically("~", abandonedLife.Seconds(), 600))
		reportDown()
		Expect(do("ttl " + writtenKey + "c")).To(BeEquivalentTo(-1))
	})

	It("lets only the holder of the lease delete and restore keys", func() {
		do("set k0 x ex 3600")
		do("set k1 y")
		copies, err := l.copyOut(ctx, []string{"k0", "k1"})
		Expect(err).NotTo(HaveOccurred())
		Expect(l.clean(ctx, "c", "me", time.Hour, "k1")).To(BeFalse(), "before it has the lease")
		Expect(l.clean(ctx, "c", "me", time.Hour)).To(BeTrue())
		Expect(l.clean(ctx, "c", "me", time.Hour, "k0")).To(BeTrue())
		Expect(l.clean(ctx, "c", "another", time.Hour, "k1")).To(BeFalse())
		_, mine, err := l.restore(ctx, "c", "another", copies)
		Expect(err).NotTo(HaveOccurred())
		Expect(mine).To(BeFalse())
		Expect(do("mget k0 k1")).To(Equal([]any{nil, "y"}))

		_, mine, err = l.restore(ctx, "c", "me", copies)
		Expect(err).NotTo(HaveOccurred())
		Expect(mine).To(BeTrue())
		Expect(do("mget k0 k1")).To(Equal([]any{"x", "y"}))
		Expect(do("ttl k0")).To(BeNumerically("~", 3600, 600))
		Expect(do("ttl k1")).To(BeEquivalentTo(-1))
	})
})
