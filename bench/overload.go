package main

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis"
)

// spin keeps the server busy for ARGV[1] microseconds.
const spin = `local stop = os.clock() + ARGV[1]/1e6 while os.clock() < stop do end return 1`

// overloads are the workloads on which sharing round trips could do harm.
func overloads(l *lab) []workload {
	// The pool is that of a machine with two cores, and gets through each burst in time.
	patient := func(o *redis.Options) {
		o.PoolSize = 20
		o.ReadTimeout = 1500 * time.Millisecond
		o.PoolTimeout = 15 * time.Second
	}
	pair := []library{
		redwingWith(redwing.name, patient),
		redwingWith(unbatched.name, func(o *redis.Options) {
			patient(o)
			o.DisableBatching = true
		}),
	}
	list := []workload{
		{name: "slowwrites", title: "200 scripts of 20 ms at once", entrants: field(l.near, burst(200), slowWrite, pair...)},
		{name: "slowreads", title: "300 reads of 10 ms at once", entrants: field(l.near, burst(300), slowRead, pair...)},
		{name: "paused", title: "60 readers, while 4 writers are paused", entrants: field(l.near, l.whilePaused, readOrWrite, pair...)},
		{name: "busy1", title: "Every processor computing, 1 caller", entrants: field(l.near, amongHogs(callers(1)), get, pair...)},
		{name: "busy8", title: "The same, 8 callers", entrants: field(l.near, amongHogs(callers(8)), get, pair...)},
		{name: "busy64", title: "The same, 64 callers", entrants: field(l.near, amongHogs(callers(64)), get, pair...)},
	}
	for i := range list {
		list[i].stretch = verySlow
	}
	return grouped(againstItsPool, list)
}

func slowWrite(ctx context.Context, c client, _ int) error {
	return c.(redwingClient).rdb.Eval(ctx, spin, nil, 20_000).Err()
}

func slowRead(ctx context.Context, c client, _ int) error {
	return c.(redwingClient).rdb.EvalRO(ctx, spin, nil, 10_000).Err()
}

// An ordeal counts the calls that fail, where any other load would stop.
type ordeal struct {
	tallies         []tally // one for each caller
	failed, doubted atomic.Int64
}

// try makes a call for the given caller.
func (o *ordeal) try(c call, caller int) {
	started := time.Now()
	err := c(context.Background(), caller)
	o.tallies[caller].latency.add(time.Since(started))
	o.tallies[caller].calls++
	if err != nil {
		o.failed.Add(1)
	}
	if errors.Is(err, redis.ErrOutcomeUnknown) {
		o.doubted.Add(1)
	}
}

// endure runs each caller in a goroutine, and sums up the first counted of them.
func endure(callers, counted int, run func(o *ordeal, caller int)) (sample, error) {
	o := &ordeal{tallies: make([]tally, callers)}
	before := usageNow()
	var wg sync.WaitGroup
	for caller := range callers {
		wg.Go(func() { run(o, caller) })
	}
	wg.Wait()
	s, err := summarize(o.tallies[:counted], 1, before)
	s.failed = float64(o.failed.Load())
	s.doubted = float64(o.doubted.Load())
	return s, err
}

// burst returns a load of so many calls at once, which lasts as long as they take.
func burst(calls int) load {
	return func(c call, _ time.Duration) (sample, error) {
		return endure(calls, calls, func(o *ordeal, caller int) { o.try(c, caller) })
	}
}

const (
	pausedReaders = 60
	pausedWriters = 4
)

func readOrWrite(ctx context.Context, c client, caller int) error {
	if caller < pausedReaders {
		return get(ctx, c, caller)
	}
	return c.set(ctx, keys[caller], values[caller])
}

// whilePaused is a load during which the server holds back writes. It times the readers.
func (l *lab) whilePaused(c call, length time.Duration) (sample, error) {
	admin := l.client()
	defer admin.Close()
	end := time.Now().Add(length)
	if err := admin.Do(context.Background(), "client", "pause", length.Milliseconds(), "write").Err(); err != nil {
		return sample{}, err
	}
	return endure(pausedReaders+pausedWriters, pausedReaders, func(o *ordeal, caller int) {
		for more := true; more; more = time.Now().Before(end) {
			o.try(c, caller)
		}
	})
}

// amongHogs is ld in a process that has four goroutines computing for each processor.
func amongHogs(ld load) load {
	return func(c call, length time.Duration) (sample, error) {
		var stop atomic.Bool
		var hogs sync.WaitGroup
		defer hogs.Wait()
		defer stop.Store(true)
		for range 4 * runtime.GOMAXPROCS(0) {
			hogs.Go(func() {
				for !stop.Load() {
					compute()
				}
			})
		}
		return ld(c, length)
	}
}
