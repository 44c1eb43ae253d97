package main

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// callerStride starts the callers at different keys.
const callerStride = 7919

// A crowd is callers that each call again as soon as they have a reply.
type crowd struct {
	size int
	ops  int // commands that one call counts for; 0 is 1

	// timed says whether a call's latency counts. If it is nil, all do.
	timed func(n int) bool
}

// callers returns the load of a plain crowd.
func callers(n int) load { return crowd{size: n}.run }

// run is a load.
func (cr crowd) run(c call, length time.Duration) (sample, error) {
	tallies := make([]tally, cr.size)
	var stop atomic.Bool
	var wg, warm sync.WaitGroup
	warm.Add(cr.size)
	start := make(chan struct{})
	for i := range tallies {
		wg.Go(func() {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			// The first call grows the goroutine's stack, which is not the client's doing.
			tallies[i] = tally{err: c(ctx, i*callerStride)}
			warm.Done()
			<-start
			cr.work(ctx, c, &tallies[i], i*callerStride, &stop)
		})
	}
	warm.Wait()
	runtime.GC()
	before := usageNow()
	close(start)
	time.AfterFunc(length, func() { stop.Store(true) })
	wg.Wait()
	return summarize(tallies, max(cr.ops, 1), before)
}

// work is one caller's part, which is at least one call.
func (cr crowd) work(ctx context.Context, c call, t *tally, first int, stop *atomic.Bool) {
	epoch := time.Now()
	for n := first; t.err == nil && (n == first || !stop.Load()); n++ {
		if cr.timed == nil || cr.timed(n) {
			started := time.Since(epoch)
			t.err = c(ctx, n)
			t.latency.add(time.Since(epoch) - started)
		} else {
			t.err = c(ctx, n)
		}
		t.calls++
	}
}

// onOneCore is ld in a process that may use only one processor.
func onOneCore(ld load) load {
	return func(c call, length time.Duration) (sample, error) {
		all := runtime.GOMAXPROCS(1)
		defer runtime.GOMAXPROCS(all)
		return ld(c, length)
	}
}
