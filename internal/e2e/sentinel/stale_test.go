package sentinel_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

var _ = Describe("Sentinels that disagree", func() {
	var old, next *redistest.Server

	BeforeEach(func() {
		old = redistest.Start(GinkgoT())
		next = redistest.Start(GinkgoT())
	})

	It("do not make a client start on the master of a stale one", func() {
		stale, fresh := script(old, 1), script(next, 2)
		slow := faultproxy.Start(GinkgoT(), fresh.Addr())
		slow.SetLatency(5 * time.Millisecond)
		Expect(servedBy(ConnectFailover(options(stale.Addr(), slow.Addr())))()).To(Equal(next.Addr()))
	})

	It("are overruled by the highest epoch, without any event, and for good", func() {
		stale, alsoStale, fresh := script(old, 1), script(old, 1), script(old, 1)
		c := ConnectFailover(options(stale.Addr(), alsoStale.Addr(), fresh.Addr()))
		l := startLoad(c)

		fresh.name(next, 2)
		Eventually(logs).Should(gbytes.Say(failoverLine(old, next)))
		stale.failOver(old, 1)
		stale.awaitHeard()
		Expect(l.settle(direct(next)).Failed).To(BeZero())
		Expect(logs).NotTo(gbytes.Say("failover"))
	})

	It("do not switch back when only a stale one is left, even under two addresses", func() {
		stale, fresh := script(old, 1), script(next, 2)
		alias := faultproxy.Start(GinkgoT(), stale.Addr())
		c := ConnectFailover(options(stale.Addr(), alias.Addr(), fresh.Addr()))
		Eventually(servedBy(c)).Should(Equal(next.Addr()))
		l := startLoad(c)

		fresh.Close()
		Eventually(logs).Should(gbytes.Say("cannot use sentinel"))
		stale.awaitHeard()
		Expect(l.settle(direct(next)).LastBad).To(BeZero())
	})

	It("are followed to a lower epoch by a majority, and on from there", func() {
		a, b := script(old, 9), script(old, 9)
		c := ConnectFailover(options(a.Addr(), b.Addr()))
		Expect(servedBy(c)()).To(Equal(old.Addr()))
		a.failOver(next, 0)
		b.failOver(next, 0)
		Eventually(servedBy(c)).Should(Equal(next.Addr()))
		a.failOver(old, 1)
		Eventually(servedBy(c)).Should(Equal(old.Addr()))
	})

	It("are followed to a lower epoch by one, once the master has been demoted", func() {
		sentinel := script(old, 9)
		c := ConnectFailover(options(sentinel.Addr()))
		Expect(servedBy(c)()).To(Equal(old.Addr()))
		sentinel.name(next, 0)
		replicate(old, next)
		Eventually(func() error { return c.Set(ctx, "k", "v", 0).Err() }).Should(Succeed())
		Expect(direct(next).Get(ctx, "k").Val()).To(Equal("v"))
	})

	It("are followed to a lower epoch by one that has just heard from its peers", func() {
		sentinel := script(old, 9)
		c := ConnectFailover(options(sentinel.Addr()))
		Expect(servedBy(c)()).To(Equal(old.Addr()))
		sentinel.hearPeers()
		sentinel.failOver(next, 0)
		Eventually(servedBy(c)).Should(Equal(next.Addr()))
	})

	It("are decided between by a majority, if their epochs do not tell", func() {
		stale, a, b := script(old, 0), script(old, 0), script(old, 0)
		c := ConnectFailover(options(stale.Addr(), a.Addr(), b.Addr()))
		Expect(servedBy(c)()).To(Equal(old.Addr()))
		a.failOver(next, 0)
		b.failOver(next, 0)
		Eventually(servedBy(c)).Should(Equal(next.Addr()))
	})

	It("cannot make a client use a replica as master, even for reads", func() {
		replicate(old, next)
		sentinel := script(old, 1)
		c := ConnectFailover(options(sentinel.Addr()))
		Expect(c.Get(ctx, "k").Err()).To(MatchError(ContainSubstring(`name %s as master "mymaster", but its role is replica`, old.Addr())))

		Expect(direct(old).Do(ctx, "replicaof", "no", "one").Err()).To(Succeed())
		Expect(c.Set(ctx, "k", "v", 0).Err()).To(Succeed())
	})
})
