package batch_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/batch"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/testkit"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("sharing", func() {
	simulate("keeps a lone caller waiting for nothing", 1, batch.Config{}, func(r *rig) {
		c := r.do(ctx, read("a", "b"))
		Expect(c.result()).To(Equal([]string{"a", "b"}))
		Expect(c.took).To(BeZero())
	})

	simulate("sends waiting calls in one round trip for reads, and one for writes", 1, batch.Config{}, func(r *rig) {
		a, b, c := read("a1", "a2"), write("b"), read("c")
		r.gather(func() { r.start(ctx, a); r.start(ctx, b); r.start(ctx, c) })
		Expect(a.result()).To(Equal([]string{"a1", "a2"}))
		Expect(b.result()).To(Equal([]string{"b"}))
		Expect(c.result()).To(Equal([]string{"c"}))
		Expect(r.commands()).To(Equal([]string{"first", "a1", "a2", "c", "b"}))
		Expect(r.Stats()).To(Equal(batch.Stats{Batches: 3, Calls: 4}))
	})

	simulate("keeps no read behind a write that the server holds back", 2, batch.Config{}, func(r *rig) {
		held, free := write("slow"), read("free")
		r.gather(func() { r.start(ctx, held); r.start(ctx, free) })
		Expect(free.result()).To(Equal([]string{"free"}))
		Expect(free.took).To(BeZero())
	})

	for _, t := range []struct{ maxBytes, calls, batches int }{{16 << 10, 513, 2}, {10, 6, 2}, {1, 3, 3}, {-1, 3, 3}} {
		simulate(fmt.Sprintf("caps a batch: %+v", t), 1, batch.Config{MaxBytes: t.maxBytes}, func(r *rig) {
			r.gather(func() {
				for range t.calls {
					r.start(ctx, read("x"))
				}
			})
			Expect(r.Stats()).To(Equal(batch.Stats{Batches: uint64(1 + t.batches), Calls: uint64(1 + t.calls)}))
		})
	}

	simulate("gives a long call a round trip of its own", 1, batch.Config{}, func(r *rig) {
		r.gather(func() { r.start(ctx, read(slices.Repeat([]string{"x"}, 32)...)); r.start(ctx, read("short")) })
		Expect(r.Stats()).To(Equal(batch.Stats{Batches: 3, Calls: 3}))
	})

	simulate("does not wait for woken callers that never call again", 4, batch.Config{}, func(r *rig) {
		var wg sync.WaitGroup
		began := time.Now()
		for caller := range 64 {
			wg.Go(func() {
				defer GinkgoRecover()
				for n := range caller {
					text := fmt.Sprint(caller, n)
					Expect(r.do(ctx, read(text)).result()).To(Equal([]string{text}))
				}
			})
		}
		wg.Wait()
		Expect(time.Since(began)).To(BeZero())
	})

	simulate("keeps no write lingering for readers that come and go", 40, batch.Config{}, func(r *rig) {
		const slowest = 2 * time.Millisecond
		end := time.Now().Add(50 * slowest)
		var readers sync.WaitGroup
		defer readers.Wait()
		for i := range time.Duration(32) {
			readers.Go(func() {
				for time.Now().Before(end) {
					c := read("a")
					c.decoding = slowest - i*31*time.Microsecond
					r.do(ctx, c)
				}
			})
		}
		for range 10 {
			bubble.Sleep(slowest)
			Expect(r.do(ctx, write("w")).took).To(BeNumerically("<=", slowest))
		}
	})

	simulate("copies a large reply no more often for the replies behind it", 1, batch.Config{Interruptible: true}, func(r *rig) {
		allocated := func(commands ...string) uint64 {
			return testkit.Allocated(func() {
				c := read(commands...)
				r.gather(func() { r.start(ctx, c) })
				Expect(c.result()).To(HaveLen(len(commands)))
			})
		}
		larges := slices.Repeat([]string{"large"}, 5)
		withTail := slices.Concat(larges, slices.Repeat([]string{"a"}, 26))
		Expect(allocated(withTail...)).To(BeNumerically("<", 2*allocated(larges...)))
	})

	simulate("wakes each caller as its reply arrives", 1, batch.Config{}, func(r *rig) {
		quick, slow := read("quick"), read("slow")
		r.gather(func() { r.start(ctx, quick); r.start(ctx, slow) })
		Expect(slow.result()).To(Equal([]string{"slow"}))
		Expect(quick.result()).To(Equal([]string{"quick"}))
		Expect(quick.took).To(BeZero())
	})

	simulate("lets reads overtake a large reply, and sends its request alone next time", 2, batch.Config{}, func(r *rig) {
		large, small := read("large"), read("small")
		r.gather(func() { r.start(ctx, large); r.start(ctx, small) })
		Expect(small.result()).To(Equal([]string{"small"}))
		Expect(small.took).To(BeNumerically("<", slowReply/10))
		Expect(large.result()).To(ConsistOf(HaveLen(largeSize)))

		large = read("large")
		small = read("small")
		r.gather(func() { r.start(ctx, large); r.start(ctx, small) })
		Expect(small.result()).To(Equal([]string{"small"}))
		Expect(small.took).To(BeZero())
	})

	simulate("never sends a write twice to get past a large reply", 2, batch.Config{}, func(r *rig) {
		small := write("small")
		r.gather(func() { r.start(ctx, write("large")); r.start(ctx, small) })
		Expect(small.result()).To(Equal([]string{"small"}))
		Expect(r.commands()).To(ConsistOf("first", "large", "small"))
	})
})

var _ = Describe("a context that ends", func() {
	simulate("withdraws a call that waits, and the batch outlives its leader", 1, batch.Config{}, func(r *rig) {
		leader, follower := write("leader"), write("follower")
		r.gather(func() {
			doomed, cancel := context.WithCancel(ctx)
			r.start(doomed, leader)
			r.start(ctx, follower)
			cancel()
			<-leader.done
		})
		Expect(leader.err).To(Equal(context.Canceled))
		Expect(leader.Sent).To(BeFalse())
		Expect(follower.result()).To(Equal([]string{"follower"}))
		Expect(r.commands()).To(Equal([]string{"first", "follower"}))
	})

	simulate("does not end a call that was sent", 2, batch.Config{}, func(r *rig) {
		brief, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		slow, evicted := write("slow"), read("evicted")
		r.gather(func() { r.start(brief, slow); r.start(ctx, read("large")); r.start(brief, evicted) })
		Expect(r.pool.Get(ctx)).Error().NotTo(HaveOccurred()) // leaves none for the evicted read
		Expect(slow.result()).To(Equal([]string{"slow"}))
		Expect(evicted.result()).To(Equal([]string{"evicted"}))
	})

	for _, command := range []string{"slow", "large"} {
		simulate("ends it if interruptible, and its reply goes to nobody: "+command, 1, batch.Config{Interruptible: true}, func(r *rig) {
			brief, cancel := context.WithTimeout(ctx, time.Millisecond)
			defer cancel()
			leaver, stayer := write(command), write("stayer")
			r.gather(func() { r.start(brief, leaver); r.start(ctx, stayer) })
			Expect(stayer.result()).To(Equal([]string{"stayer"}))
			Expect(leaver.result()).Error().To(Equal(context.DeadlineExceeded))
			Expect(leaver.took).To(Equal(time.Millisecond))
			Expect(leaver.Sent).To(BeTrue())
			Expect(leaver.replies).To(BeEmpty())
		})
	}

	for _, t := range []struct{ deadline, cancel, atMost time.Duration }{
		{deadline: time.Millisecond, cancel: time.Hour, atMost: time.Millisecond},
		{deadline: 20 * time.Millisecond, cancel: time.Hour, atMost: 20 * time.Millisecond},
		{deadline: time.Hour, cancel: time.Millisecond, atMost: 5 * time.Millisecond},
		{deadline: time.Hour, cancel: 20 * time.Millisecond, atMost: 20 * time.Millisecond},
	} {
		simulate(fmt.Sprintf("ends it in a batch that had a connection at once: %v", t), 21, batch.Config{Interruptible: true}, func(r *rig) {
			r.gather(func() {})
			r.start(ctx, read("slow"))
			limited, cancel := context.WithTimeout(ctx, t.deadline)
			defer cancel()
			time.AfterFunc(t.cancel, cancel)
			var wg sync.WaitGroup
			for range 20 {
				wg.Go(func() {
					defer GinkgoRecover()
					c := r.do(limited, write("slow"))
					Expect(c.err).To(Equal(limited.Err()))
					Expect(c.took).To(And(BeNumerically(">=", min(t.deadline, t.cancel)), BeNumerically("<=", t.atMost)))
				})
			}
			wg.Wait()
		})
	}

	simulate("frees the connection of a batch that all its callers have left", 1, batch.Config{Interruptible: true}, func(r *rig) {
		brief, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		r.gather(func() { r.start(brief, write("slow")); r.start(brief, write("other")) })
		next := r.do(ctx, write("next"))
		Expect(next.result()).To(Equal([]string{"next"}))
		Expect(next.took).To(BeNumerically("<", slowReply/5))
	})

	simulate("closes the connection of a lone interruptible call", 1, batch.Config{Interruptible: true}, func(r *rig) {
		brief, cancel := context.WithTimeout(ctx, time.Millisecond)
		defer cancel()
		Expect(r.do(brief, write("slow")).err).To(Equal(context.DeadlineExceeded))
		Expect(r.do(ctx, write("next")).result()).To(Equal([]string{"next"}))
	})
})

type panicker struct{}

func (panicker) Receive(*pool.Conn, *proto.Reader) { panic("boom") }

var _ = Describe("a failure", func() {
	for command, want := range map[string]error{"hang up": io.EOF, "slow": os.ErrDeadlineExceeded} {
		simulate("tells each call how far it got: "+command, 1, batch.Config{ReadTimeout: slowReply / 2}, func(r *rig) {
			before, during, after := write("a"), write("b", command), write("c")
			r.gather(func() { r.start(ctx, before); r.start(ctx, during); r.start(ctx, after) })
			Expect(before.result()).To(Equal([]string{"a"}))
			for c, received := range map[*call]int{during: 1, after: 0} {
				<-c.done
				Expect(c.err).To(MatchError(want))
				Expect(c.Sent).To(BeTrue())
				Expect(c.Received).To(Equal(received))
			}
		})
	}

	for _, command := range []string{"garbage", "formatless"} {
		simulate("blames a garbled reply only on its own call: "+command, 1, batch.Config{}, func(r *rig) {
			culprit, bystander := read(command), read("x")
			r.gather(func() { r.start(ctx, culprit); r.start(ctx, bystander) })
			Expect(culprit.result()).Error().To(BeAssignableToTypeOf(proto.ProtocolError("")))
			Expect(bystander.result()).Error().To(HaveOccurred())
			Expect([]bool{culprit.Garbled, bystander.Garbled}).To(Equal([]bool{true, false}))
		})
	}

	simulate("to get a connection takes the whole timeout for each call", 1, batch.Config{}, func(r *rig) {
		r.gather(func() {
			early := r.start(ctx, write("early"))
			bubble.Sleep(time.Second)
			late := r.start(ctx, write("late"))
			for _, c := range []*call{early, late} {
				Expect(c.result()).Error().To(Equal(pool.ErrTimeout))
				Expect(c.took).To(Equal(poolTimeout))
				Expect(c.Waited).To(Equal(poolTimeout))
				Expect(c.Sent).To(BeFalse())
			}
		})
	})

	simulate("by Close reaches calls that are sent and calls that wait", 1, batch.Config{}, func(r *rig) {
		calls := []*call{r.start(ctx, write("slow")), r.start(ctx, write("a")), r.start(ctx, write("b"))}
		r.pool.Close(pool.ErrClosed)
		for i, c := range calls {
			Expect(c.result()).Error().To(Equal(pool.ErrClosed))
			Expect(c.Sent).To(Equal(i == 0))
		}
	})

	simulate("by a panic in a lone Receiver costs only its connection", 1, batch.Config{}, func(r *rig) {
		c := read("a")
		c.Receiver = panicker{}
		Expect(func() { r.do(ctx, c) }).To(PanicWith("boom"))
		Expect(r.do(ctx, read("b")).result()).To(Equal([]string{"b"}))
	})

	simulate("by a panic in a Receiver that shares is its own caller's alone", 1, batch.Config{}, func(r *rig) {
		culprit, bystander := read("a"), read("b")
		culprit.Receiver = panicker{}
		recovered := make(chan any, 1)
		r.gather(func() {
			go func() {
				defer func() { recovered <- recover() }()
				r.do(ctx, culprit)
			}()
			synctest.Wait()
			r.start(ctx, bystander)
		})
		Expect(<-recovered).To(Equal("boom"))
		Expect(bystander.result()).To(Equal([]string{"b"}))
		Expect(r.do(ctx, read("c")).result()).To(Equal([]string{"c"}))
	})

	for _, interruptible := range []bool{false, true} {
		simulate(fmt.Sprint("never gives a caller another's reply; interruptible: ", interruptible), 3, batch.Config{Interruptible: interruptible}, func(r *rig) {
			var wg sync.WaitGroup
			for seed := range uint64(30) {
				wg.Go(func() {
					defer GinkgoRecover()
					random := rand.New(rand.NewPCG(2, seed))
					for i := range 60 {
						own := fmt.Sprintf("%d/%d", seed, i)
						c := write(own)
						switch n := random.IntN(40); {
						case n < 4:
							own = "read " + own
							c = read([]string{"slow", "large", "garbage", "hang up"}[n], own)
						case n < 20:
							own = "read " + own
							c = read(own)
						}
						brief, cancel := context.WithTimeout(ctx, time.Duration(random.IntN(4))*slowReply/2)
						if r.do(brief, c).err == nil {
							Expect(c.replies[c.Replies-1]).To(Equal(own))
						}
						cancel()
					}
				})
			}
			wg.Wait()
			times := map[string]int{}
			for _, command := range r.commands() {
				if strings.Contains(command, "/") && !strings.HasPrefix(command, "read") {
					times[command]++
				}
			}
			Expect(len(times)).To(BeNumerically(">", 100))
			Expect(times).To(HaveEach(1))
		})
	}
})
