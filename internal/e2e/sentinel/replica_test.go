package sentinel_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

func replicaOnly(sentinels ...string) redis.FailoverOptions {
	opt := options(sentinels...)
	opt.ReplicaOnly = true
	return opt
}

var _ = Describe("ReplicaOnly", func() {
	It("reads from a replica, then another, then the master, and returns to a replica", func() {
		set := redistest.StartSentinel(GinkgoT(), 2, 1)
		first, second := set.Replicas()[0], set.Replicas()[1]
		master := direct(set.Master())
		Expect(master.Set(ctx, "k", "v", 0).Err()).To(Succeed())
		l := startLoad(ConnectFailover(options(set.Addrs()...)))
		for _, replica := range set.Replicas() {
			replica := direct(replica)
			Eventually(func() string { return replica.Get(ctx, "k").Val() }).Should(Equal("v"))
		}

		c := ConnectFailover(replicaOnly(set.Addrs()...))
		Expect(c.Get(ctx, "k").Result()).To(Equal("v"))
		Expect(c.Set(ctx, "k", "w", 0).Err()).To(Satisfy(redis.IsReadOnlyError))
		if addr, _ := servedBy(c)(); addr == second.Addr() {
			first, second = second, first
		}

		first.Kill()
		Expect(c.Get(ctx, "k").Result()).To(Equal("v"))
		Expect(servedBy(c)()).To(Equal(second.Addr()))
		second.Kill()
		Expect(c.Get(ctx, "k").Result()).To(Equal("v"))
		Expect(servedBy(c)()).To(Equal(set.Master().Addr()))
		Expect(l.settle(master).LastBad).To(BeZero())

		Expect(first.Restart()).To(Succeed())
		Eventually(servedBy(c), "1m").Should(Equal(first.Addr()))
		Expect(c.Get(ctx, "k").Result()).To(Equal("v"))
	})

	It("leaves a replica that has been promoted for one that has not", func() {
		master, a, b := redistest.Start(GinkgoT()), redistest.Start(GinkgoT()), redistest.Start(GinkgoT())
		sentinel := script(master, 1)
		sentinel.list(linked(a))
		c := ConnectFailover(replicaOnly(sentinel.Addr()))
		Expect(servedBy(c)()).To(Equal(a.Addr()))
		sentinel.list(linked(a), linked(b))
		sentinel.failOver(a, 2)
		Eventually(servedBy(c)).Should(Equal(b.Addr()))
		Eventually(connections(a)).Should(BeZero())
	})

	DescribeTable("judges a replica by what the sentinels say",
		func(flags, link, role string, useDisconnected, used bool) {
			master, replica := redistest.Start(GinkgoT()), redistest.Start(GinkgoT())
			sentinel := script(master, 1)
			sentinel.list(record(replica.Addr(), flags, "master-link-status", link, "role-reported", role))
			opt := replicaOnly(sentinel.Addr())
			opt.UseDisconnectedReplicas = useDisconnected
			Expect(servedBy(ConnectFailover(opt))()).To(Equal(map[bool]string{true: replica.Addr(), false: master.Addr()}[used]))
		},
		Entry("in step", "slave", "ok", "slave", false, true),
		Entry("down", "s_down,slave,disconnected", "ok", "slave", true, false),
		Entry("cut off from a live master", "slave", "err", "slave", false, false),
		Entry("a former master that does not know yet", "slave", "ok", "master", false, false),
		Entry("disconnected", "slave,disconnected", "ok", "slave", false, false),
		Entry("disconnected, with UseDisconnectedReplicas", "slave,disconnected", "ok", "slave", true, true),
	)
})
