package batch_test

import (
	"context"
	"os"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/batch"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

// burst starts n scripts of one command.
func (r *rig) burst(n int, command string) (calls []*call) {
	for range n {
		calls = append(calls, r.start(ctx, script(command)))
	}
	return calls
}

// earn has scripts answered in no time, until they have places for twice n.
func (r *rig) earn(n int) {
	for range n {
		r.gather(func() { r.burst(n, "quick") })
	}
	r.commands()
}

// howEnded waits for the calls, and counts those that were sent and those that were not, by error.
func howEnded(calls []*call) (sent, unsent map[error]int) {
	sent = map[error]int{}
	unsent = map[error]int{}
	for _, c := range calls {
		<-c.done
		if c.Sent {
			sent[c.err]++
		} else {
			unsent[c.err]++
		}
	}
	return sent, unsent
}

var _ = Describe("more calls than there are places", func() {
	It("reach the server as they would from a pool, and the rest never do", func() {
		withRig(2, batch.Config{}, func(r *rig) {
			calls := r.burst(2, "slow")
			bubble.Pass(time.Millisecond)
			calls = append(calls, r.burst(98, "slow")...)
			Expect(r.commands()).To(HaveLen(2))
			Expect(r.pool.Stats().Pending).To(BeEquivalentTo(98))

			sent, unsent := howEnded(calls)
			Expect(sent).To(Equal(map[error]int{nil: 10}))
			Expect(unsent).To(Equal(map[error]int{pool.ErrTimeout: 90}))
			Expect(r.commands()).To(HaveLen(8))
			Expect(r.Stats()).To(Equal(batch.Stats{Batches: 10, Calls: 10}))
			Expect(calls[99].took).To(Equal(poolTimeout))
			Expect(calls[99].Waited).To(Equal(poolTimeout))
			Expect(r.pool.Stats()).To(And(HaveField("Pending", BeZero()), HaveField("Timeouts", BeEquivalentTo(90))))
		})
	})

	It("obey their contexts while they wait, and leave their places to others", func() {
		withRig(1, batch.Config{}, func(r *rig) {
			r.start(ctx, write("slow"))
			brief, cancel := context.WithTimeout(ctx, time.Millisecond)
			defer cancel()
			leaver := r.start(brief, write("leaver"))
			stayer := r.start(ctx, write("stayer"))
			Expect(leaver.result()).Error().To(Equal(context.DeadlineExceeded))
			Expect(leaver.took).To(Equal(time.Millisecond))
			Expect(stayer.result()).To(Equal([]string{"stayer"}))
			Expect(r.commands()).To(Equal([]string{"slow", "stayer"}))
		})
	})

	It("have one timeout for a place and a connection together", func() {
		withRig(1, batch.Config{}, func(r *rig) {
			Expect(r.pool.Get(ctx)).Error().NotTo(HaveOccurred())
			r.start(ctx, write("has the place"))
			bubble.Pass(time.Second)
			next := r.do(ctx, write("next"))
			Expect(next.err).To(Equal(pool.ErrTimeout))
			Expect(next.took).To(Equal(poolTimeout))
		})
	})

	It("all hear at once that the server is down", func() {
		withRig(2, batch.Config{}, func(r *rig) {
			r.down.Store(true)
			began := time.Now()
			_, unsent := howEnded(r.burst(500, "a"))
			Expect(unsent).To(Equal(map[error]int{errRefused: 500}))
			Expect(time.Since(began)).To(BeNumerically("<", poolTimeout/20))
		})
	})

	It("end with Close", func() {
		withRig(1, batch.Config{}, func(r *rig) {
			calls := r.burst(50, "slow")
			r.pool.Close(pool.ErrClosed)
			synctest.Wait()
			sent, unsent := howEnded(calls)
			Expect(sent).To(Equal(map[error]int{pool.ErrClosed: 1}))
			Expect(unsent).To(Equal(map[error]int{pool.ErrClosed: 49}))
			Expect(calls[49].took).To(BeZero())
		})
	})
})

var _ = Describe("calls that have earned places, and meet a silent server,", func() {
	const readTimeout = time.Second

	DescribeTable("get the time that a pool's last caller would have had",
		func(calls int, want time.Duration) {
			withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
				r.earn(calls)
				var silent []*call
				r.gather(func() { silent = r.burst(calls, "silence") })
				for _, c := range silent {
					Expect(c.result()).Error().To(MatchError(os.ErrDeadlineExceeded))
					Expect(c.took).To(BeNumerically("~", want, want/16))
				}
			})
		},
		Entry("which is ReadTimeout in the first round", 2, readTimeout),
		Entry("and as much again for each further round", 6, 3*readTimeout),
		Entry("but no more than the pool's timeout beyond the first", 40, readTimeout+poolTimeout),
	)

	It("get only ReadTimeout if it answers on other connections", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
			r.earn(20)
			var silent []*call
			r.gather(func() { silent = r.burst(20, "silence") })
			bubble.Pass(readTimeout * 9 / 10)
			Expect(r.do(ctx, write("heard")).result()).To(Equal([]string{"heard"}))
			Expect(silent[0].result()).Error().To(MatchError(os.ErrDeadlineExceeded))
			Expect(silent[0].took).To(BeNumerically("~", readTimeout, readTimeout/16))
		})
	})

	It("get the longer time if it answers only reads, as it does while writes are paused", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
			r.earn(20)
			var silent []*call
			r.gather(func() { silent = r.burst(20, "silence") })
			bubble.Pass(readTimeout * 9 / 10)
			Expect(r.do(ctx, read("heard")).result()).To(Equal([]string{"heard"}))
			Expect(silent[0].result()).Error().To(MatchError(os.ErrDeadlineExceeded))
			Expect(silent[0].took).To(BeNumerically(">=", readTimeout+poolTimeout))
		})
	})

	It("lose those places, so that the next ones are not piled on", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout / 10}, func(r *rig) {
			r.earn(6)
			var silent []*call
			r.gather(func() { silent = r.burst(6, "silence") })
			howEnded(silent)
			r.commands()
			r.burst(6, "silence")
			Expect(r.commands()).To(HaveLen(2))
		})
	})
})
