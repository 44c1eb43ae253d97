package cluster

import (
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
	"github.com/redwing-go/redis/internal/topology"
)

var _ = Describe("reloading", func() {
	down := fakemember.Fail(fakemember.ErrUnreachable)

	It("asks the gainer of a slot, the working nodes, the seeds and the failing nodes, each once", func() {
		r := loaded(Config{Seeds: []string{"seed:1", " seed:1", "low:1"}}, halves...)
		shardAt(r, "high:2").SetFailing(true)
		picked(r.slots.Load(), turnedAway("get b", "MOVED 3300 new:1"))
		sources := r.sources()
		Expect(sources).To(HaveLen(6))
		Expect(sources[0]).To(Equal("new:1"))
		Expect(sources[1:4]).To(ConsistOf("low:1", "low:2", "high:1"))
		Expect(sources[4:]).To(Equal([]string{"seed:1", "high:2"}))
		Expect(r.sources()).NotTo(ContainElement("new:1"))
	})

	bubble.It("passes over a node that is silent", func() {
		var asked atomic.Int32
		silence := make(chan struct{})
		defer close(silence)
		r := scripted(Config{Seeds: []string{"a:1", "b:1"}}, func(string, string) fakemember.Outcome {
			if asked.Add(1) == 1 {
				<-silence
			}
			return slotsReply(halves)
		})
		defer r.Close()
		began := time.Now()
		Expect(r.MasterOf(ctx, "a")).To(HaveField("Addr", "high:1"))
		Expect(time.Since(began)).To(Equal(hedgeDelay))
	})

	It("reports the failure of a node that answered", func() {
		r := scripted(Config{Seeds: []string{"a:1", "b:1", "c:1"}}, func(addr, _ string) fakemember.Outcome {
			if addr == "b:1" {
				return slotsReply(nil)
			}
			return down
		})
		defer r.Close()
		Expect(r.MasterOf(ctx, "a")).Error().To(MatchError(errNoSlots))
	})

	bubble.It("follows a failover without a call, and retires the old master", func() {
		var promoted atomic.Bool
		r := scripted(Config{}, func(addr, line string) fakemember.Outcome {
			switch {
			case addr == "high:1":
				return down
			case promoted.Load():
				return serving([]topology.Range{halves[0], span(8192, 16383, "high:2")})(addr, line)
			}
			return serving(halves)(addr, line)
		})
		defer r.Close()
		r.Refresh()
		layout := r.shards.Layout()
		loop := attempt.Loop{Router: r}
		Expect(loop.Once(ctx, fakemember.One("get a"))).To(MatchError(fakemember.ErrUnreachable))
		bubble.Pass(time.Second)
		Expect(layout.Err()).To(Succeed())

		promoted.Store(true)
		bubble.Pass(failoverPoll)
		Expect(r.MasterOf(ctx, "a")).To(HaveField("Addr", "high:2"))
		Expect(layout.Err()).To(HaveOccurred())
		Expect(addrsOf(r.shards.All())).NotTo(ContainElement("high:1"))
	})
})
