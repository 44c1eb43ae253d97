package sentinel_test

import (
	"fmt"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// switched returns a channel that gets the time of the first +switch-master of
// any of the sentinels.
func switched(sentinels ...*redistest.Server) <-chan time.Time {
	GinkgoHelper()
	at := make(chan time.Time, len(sentinels))
	for _, s := range sentinels {
		sub := Closing(admin(s).Subscribe(ctx, "+switch-master"))
		Expect(sub.Receive(ctx)).To(BeAssignableToTypeOf(&redis.Subscription{}))
		go func() {
			if _, err := sub.ReceiveMessage(ctx); err == nil {
				at <- time.Now()
			}
		}()
	}
	return at
}

func report(a audit, at <-chan time.Time) {
	GinkgoHelper()
	var event time.Time
	Eventually(at).Should(Receive(&event))
	text := fmt.Sprintf("%d writes: %d lost, %d unknown, %d failed", a.Writes, a.Lost, a.Unknown, a.Failed)
	if !a.LastBad.IsZero() {
		text += fmt.Sprintf("; the last of those began %v after +switch-master", a.LastBad.Sub(event).Round(time.Millisecond))
	}
	AddReportEntry("audit", text, ReportEntryVisibilityFailureOrVerbose)
}

var _ = Describe("A failover under write load", func() {
	var (
		set       *redistest.Sentinel
		sentinels []*redistest.Server
		old, next *redistest.Server
	)

	BeforeEach(func() {
		set = redistest.StartSentinel(GinkgoT(), 1, 3)
		sentinels = set.Sentinels()
		old = set.Master()
		next = set.Replicas()[0]
	})

	// The old master takes writes for 10 s after the switch, so a client that is
	// gone from it while it does has not relied on an error to notice.
	handOver := func(c doer, l *load) {
		GinkgoHelper()
		at := switched(sentinels[1:]...)
		Eventually(func() error { return admin(sentinels[2]).Failover(ctx, "mymaster").Err() }).Should(Succeed())

		Eventually(logs).Should(gbytes.Say(failoverLine(old, next)))
		Eventually(connections(old)).Should(BeZero())
		Expect(infoField(direct(old), "replication", "role")).To(Equal("master"))
		Expect(servedBy(c)()).To(Equal(next.Addr()))

		a := l.settle(direct(next))
		Expect(a).To(Equal(audit{Writes: a.Writes}), "no write is to be lost, in doubt or refused")
		report(a, at)
	}

	DescribeTable("leaves the old master while it still takes writes",
		func(protocol, seeds int, fault func(*redistest.Server)) {
			opt := options(set.Addrs()[:seeds]...)
			opt.Protocol = protocol
			c := ConnectFailover(opt)
			l := startLoad(c)
			for _, s := range sentinels {
				Eventually(connections(s)).Should(BeNumerically(">", 0))
			}
			fault(sentinels[0])
			handOver(c, l)
		},
		Entry("with all sentinels up", 2, 3, func(*redistest.Server) {}),
		Entry("after the only sentinel that it was given has died", 3, 1, (*redistest.Server).Kill),
		Entry("while the first sentinel hangs", 3, 3, func(s *redistest.Server) { Expect(s.Pause()).To(Succeed()) }),
	)

	It("does so with NewFailoverClusterClient too", func() {
		opt := options(set.Addrs()...)
		opt.RouteRandomly = true
		c := ConnectFailoverCluster(opt)
		l := startLoad(c)
		sentinels[0].Kill()
		handOver(c, l)
	})

	It("carries on when the master is killed, and so does a reader of replicas", func() {
		c := ConnectFailover(options(set.Addrs()...))
		readOpt := options(set.Addrs()...)
		readOpt.ReplicaOnly = true
		reader := ConnectFailover(readOpt)
		l := startLoad(c)
		Expect(servedBy(reader)()).To(Equal(next.Addr()))
		at := switched(sentinels...)

		old.Kill()
		Eventually(func() (string, error) {
			Expect(reader.Get(ctx, "w0:0").Err()).To(Or(Succeed(), Equal(redis.Nil)))
			return servedBy(c)()
		}).Should(Equal(next.Addr()))
		report(l.settle(direct(next)), at)
	})
})
