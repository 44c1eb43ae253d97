package topology_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/topology"
)

var ctx = context.Background()

// reloading declares a spec that runs on a fake clock, with a load that takes 10 ms
// and asks for the next after interval.
func reloading(text string, interval time.Duration, body func(r *topology.Reloader, loads *atomic.Int32)) {
	It(text, Offset(1), func() {
		bubble.Run(func() {
			running, stop := context.WithCancel(ctx)
			defer stop()
			var loads atomic.Int32
			load := func(ctx context.Context) (time.Duration, error) {
				loads.Add(1)
				select {
				case <-time.After(10 * time.Millisecond):
				case <-ctx.Done():
				}
				return interval, nil
			}
			body(topology.NewReloader(running, load), &loads)
		})
	})
}

var _ = Describe("a Reloader", func() {
	reloading("merges requests, and spaces its loads", 0, func(r *topology.Reloader, loads *atomic.Int32) {
		for range 1000 {
			r.Request()
			bubble.Pass(time.Millisecond)
		}
		bubble.Pass(time.Hour)
		Expect(loads.Load()).To(BeNumerically("~", 10, 1))
	})

	reloading("has Refresh wait for a new load, and Join for the one under way", 0, func(r *topology.Reloader, loads *atomic.Int32) {
		began := time.Now()
		r.Request()
		synctest.Wait()
		var wg sync.WaitGroup
		for range 50 {
			wg.Go(func() {
				defer GinkgoRecover()
				Expect(r.Refresh(ctx)).To(Succeed())
			})
		}
		Expect(r.Join(ctx)).To(Succeed())
		Expect(time.Since(began)).To(Equal(10 * time.Millisecond))
		wg.Wait()
		Expect(time.Since(began)).To(Equal(20 * time.Millisecond))
		Expect(loads.Load()).To(BeEquivalentTo(2))
	})

	reloading("has Settle wait only for what was asked", 0, func(r *topology.Reloader, loads *atomic.Int32) {
		r.Settle(ctx)
		Expect(loads.Load()).To(BeZero())
		r.Request()
		r.Settle(ctx)
		Expect(loads.Load()).To(BeEquivalentTo(1))
	})

	reloading("repeats its loads once started", time.Second, func(r *topology.Reloader, loads *atomic.Int32) {
		bubble.Pass(time.Hour)
		Expect(loads.Load()).To(BeZero())
		r.Request()
		bubble.Pass(3500 * time.Millisecond)
		Expect(loads.Load()).To(BeEquivalentTo(4))
	})

	bubble.It("ends waits when it ends", func() {
		closed := errors.New("closed")
		running, stop := context.WithCancelCause(ctx)
		r := topology.NewReloader(running, func(context.Context) (time.Duration, error) { return 0, nil })
		stop(closed)
		Expect(r.Refresh(ctx)).To(MatchError(closed))
	})
})
