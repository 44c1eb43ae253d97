package batch_test

import (
	"context"
	"os"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/batch"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

// burst starts n calls of one command.
func (r *rig) burst(n int, kind func(...string) *call, command string) (calls []*call) {
	for range n {
		calls = append(calls, r.start(ctx, kind(command)))
	}
	return calls
}

// earn has calls answered in no time, until their kind has places for n.
func (r *rig) earn(n int, kind func(...string) *call) {
	for range n {
		r.gather(func() { r.burst(n, kind, "quick") })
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
			calls := r.burst(2, script, "slow")
			bubble.Pass(time.Millisecond)
			calls = append(calls, r.burst(98, script, "slow")...)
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

	DescribeTable("share after all, where the pool would refuse a connection to each",
		func(readTimeout time.Duration) {
			withPool(pool.Config{Size: 4, MaxActive: 2}, batch.Config{ReadTimeout: time.Second}, func(r *rig) {
				r.dialTime = time.Millisecond
				r.Batcher = r.With(batch.Config{ReadTimeout: readTimeout, MaxBytes: 1 << 10})
				sent, _ := howEnded(r.burst(4, script, "a"))
				Expect(sent).To(Equal(map[error]int{nil: 4}))
			})
		},
		Entry("with the pool's own ReadTimeout", time.Second),
		Entry("and with a longer one", time.Minute),
	)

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
			_, unsent := howEnded(r.burst(500, script, "a"))
			Expect(unsent).To(Equal(map[error]int{errRefused: 500}))
			Expect(time.Since(began)).To(BeNumerically("<", poolTimeout/20))
		})
	})

	It("end with Close", func() {
		withRig(1, batch.Config{}, func(r *rig) {
			stuck := read("has the place")
			stuck.decoding = time.Second
			r.start(ctx, stuck)
			calls := r.burst(50, script, "slow")
			r.pool.Close(pool.ErrClosed)
			_, unsent := howEnded(calls)
			Expect(unsent).To(Equal(map[error]int{pool.ErrClosed: 50}))
			Expect(calls[49].took).To(BeZero())
		})
	})
})

var _ = Describe("calls that have earned places, and meet a silent server,", func() {
	const readTimeout = time.Second

	DescribeTable("get the time that a pool's last caller would have had",
		func(calls int, want time.Duration) {
			withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
				r.earn(calls, script)
				var silent []*call
				r.gather(func() { silent = r.burst(calls, script, "silence") })
				for _, c := range silent {
					Expect(c.result()).Error().To(MatchError(os.ErrDeadlineExceeded))
					Expect(c.took).To(BeNumerically("~", want, want/16))
				}
			})
		},
		Entry("which is ReadTimeout in the first round", 2, readTimeout),
		Entry("and as much again for each further round", 6, 3*readTimeout),
		Entry("up to the last that the pool's timeout allows", 10, readTimeout+poolTimeout),
	)

	DescribeTable("keep that time when a batch ahead of theirs is answered",
		func(patience time.Duration) {
			const callsPerBatch = 4
			withRig(2, batch.Config{ReadTimeout: readTimeout, MaxBytes: callsPerBatch * len("work\n")}, func(r *rig) {
				r.earn(6, script)
				limited, cancel := context.WithTimeout(ctx, patience)
				defer cancel()
				var calls []*call
				r.gather(func() {
					r.start(limited, script("fast"))
					for _, command := range []string{"work", "fast", "fast", "work", "fast"} {
						calls = append(calls, r.start(ctx, script(command)))
					}
					bubble.Pass(2 * time.Millisecond)
				})
				sent, _ := howEnded(calls)
				Expect(sent).To(Equal(map[error]int{nil: 5}))
				Expect(max(calls[0].took, calls[3].took)).To(BeNumerically(">=", 2*workTime))
			})
		},
		Entry("whole", time.Hour),
		Entry("without a call that has left", time.Millisecond),
	)

	It("lend that time to a call whose connection has replied since it was overtaken", func() {
		withRig(3, batch.Config{ReadTimeout: slowReply * 19 / 20}, func(r *rig) {
			r.earn(9, write)
			two := r.start(ctx, write("work", "slow"))
			bubble.Pass(workTime * 2 / 3)
			Expect(r.do(ctx, write("overtakes")).result()).To(HaveLen(1))
			r.gather(func() { r.burst(9, write, "silence") })
			Expect(two.result()).To(Equal([]string{"work", "slow"}))
		})
	})

	It("get no more than that for being many, or for a reply that drips", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
			r.earn(40, write)
			dripping := write("drip")
			r.gather(func() {
				r.start(ctx, dripping)
				r.burst(39, write, "silence")
			})
			Expect(dripping.result()).Error().To(MatchError(os.ErrDeadlineExceeded))
			Expect(dripping.took).To(BeNumerically("~", readTimeout+poolTimeout, readTimeout/4))
		})
	})

	It("get no more for reads that come and go meanwhile", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
			r.earn(4, write)
			var silent []*call
			r.gather(func() { silent = r.burst(4, write, "silence") })
			for range 10 {
				bubble.Pass(readTimeout / 2)
				r.do(ctx, read("heard"))
			}
			howEnded(silent)
			Expect(silent[0].took).To(BeNumerically("~", 2*readTimeout, readTimeout/8))
		})
	})

	It("get it once, and not for each reply", func() {
		withRig(2, batch.Config{ReadTimeout: slowReply * 4 / 5}, func(r *rig) {
			r.earn(10, write)
			var calls []*call
			r.gather(func() { calls = r.burst(10, write, "slow") })
			Expect(calls[9].result()).Error().To(MatchError(os.ErrDeadlineExceeded))
			Expect(calls[9].took).To(BeNumerically("<", 5*slowReply))
		})
	})

	It("leave none of it to a call that was sent just before they were answered", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
			r.earn(9, write)
			silent := r.start(ctx, write("silence"))
			r.gather(func() { r.burst(9, write, "quick") })
			for range 10 {
				bubble.Pass(readTimeout * 2 / 5)
				r.do(ctx, read("heard"))
			}
			Expect(silent.result()).Error().To(MatchError(os.ErrDeadlineExceeded))
			Expect(silent.took).To(BeNumerically("~", readTimeout, readTimeout/16))
		})
	})

	It("leave none of it to a call that is sent when they have been answered", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
			r.earn(9, script)
			r.start(ctx, script("work"))
			r.gather(func() { r.burst(8, script, "quick") })
			Expect(r.do(ctx, script("silence")).took).To(BeNumerically("~", readTimeout, readTimeout/16))
		})
	})

	It("count the rounds in each Batcher's own ReadTimeout", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
			const short = 50 * time.Millisecond
			r.earn(4, write)
			r.gather(func() { r.burst(3, write, "silence") })
			r.Batcher = r.With(batch.Config{ReadTimeout: short, MaxBytes: 1 << 10})
			Expect(r.do(ctx, write("silence")).took).To(BeNumerically("~", 2*short, short/8))
		})
	})

	It("are no more than a pool's, through a Batcher whose overtime covers too few", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
			r.earn(8, script)
			r.Batcher = r.With(batch.Config{ReadTimeout: 10 * readTimeout, MaxBytes: 1 << 10})
			r.gather(func() { r.burst(8, script, "silence") })
			Expect(r.commands()).To(ConsistOf("first", "silence", "silence"))
		})
	})

	It("keep no read for longer, if they are quick writes", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
			r.earn(40, write)
			r.gather(func() { r.burst(40, write, "silence") })
			Expect(r.do(ctx, read("silence")).took).To(BeNumerically("~", readTimeout, readTimeout/16))
		})
	})

	It("get only ReadTimeout if it answers on other connections", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
			r.earn(10, script)
			var silent []*call
			r.gather(func() { silent = r.burst(8, script, "silence") })
			bubble.Pass(readTimeout * 9 / 10)
			Expect(r.do(ctx, write("heard")).result()).To(Equal([]string{"heard"}))
			Expect(silent[0].result()).Error().To(MatchError(os.ErrDeadlineExceeded))
			Expect(silent[0].took).To(BeNumerically("~", readTimeout, readTimeout/16))
		})
	})

	It("get the longer time if it answers only reads, as it does while writes are paused", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout}, func(r *rig) {
			r.earn(10, script)
			var silent []*call
			r.gather(func() { silent = r.burst(8, script, "silence") })
			bubble.Pass(readTimeout * 9 / 10)
			apart := read("heard")
			apart.Alone = true
			Expect(r.do(ctx, apart).result()).To(Equal([]string{"heard"}))
			Expect(r.do(ctx, read("heard")).result()).To(Equal([]string{"heard"}))
			Expect(silent[0].result()).Error().To(MatchError(os.ErrDeadlineExceeded))
			Expect(silent[0].took).To(BeNumerically(">=", 4*readTimeout))
		})
	})

	It("lose those places, so that the next ones are not piled on", func() {
		withRig(2, batch.Config{ReadTimeout: readTimeout / 10}, func(r *rig) {
			r.earn(6, script)
			var silent []*call
			r.gather(func() { silent = r.burst(6, script, "silence") })
			howEnded(silent)
			r.commands()
			r.burst(6, script, "silence")
			Expect(r.commands()).To(HaveLen(2))
		})
	})
})
