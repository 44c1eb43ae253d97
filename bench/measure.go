package main

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A call does the nth piece of a caller's work, and checks the reply.
type call func(ctx context.Context, n int) error

// An entrant is one client on one workload.
type entrant struct {
	name    string
	callers int
	ops     int // commands that one call counts for; 0 is 1
	open    func() (c call, closeIt func(), err error)
}

// A workload compares its first entrant with the best of the others.
type workload struct {
	name, title string
	group       group
	goal        float64 // the least ratio of their rates
	entrants    []entrant

	// slow says that calls take long, so that it needs fewer and longer rounds.
	slow bool
	// timed says whether a call's latency counts. If it is nil, all do.
	timed func(n int) bool
}

const slowFactor = 3

// A sample is the figures of one round, or the medians of several.
type sample struct {
	rate, allocs  float64 // a second, and a command
	cpu, p50, p99 time.Duration
}

type result struct {
	name string
	sample
}

type outcome struct {
	workload
	results []result
}

// run takes turns among the entrants, so that all meet the same noise.
func (w workload) run(cfg config) (outcome, error) {
	entrants := slices.DeleteFunc(slices.Clone(w.entrants), func(e entrant) bool { return !cfg.only.MatchString(e.name) })
	calls := make([]call, len(entrants))
	for i, e := range entrants {
		c, closeIt, err := e.open()
		if err != nil {
			return outcome{}, fmt.Errorf("%s: %w", e.name, err)
		}
		defer closeIt()
		calls[i] = c
	}
	if w.slow {
		cfg.rounds = (cfg.rounds + slowFactor - 1) / slowFactor // rounded up
		cfg.round *= slowFactor
	}
	cfg.progress(fmt.Sprintf("%-16s", w.name))
	samples := make([][]sample, len(entrants))
	for round := range 1 + cfg.rounds {
		for turn := range entrants {
			i := (turn + round) % len(entrants)
			s, err := w.measure(entrants[i], calls[i], cfg.round)
			if err != nil {
				return outcome{}, fmt.Errorf("%s: %w", entrants[i].name, err)
			}
			if round > 0 { // the first one opens connections
				samples[i] = append(samples[i], s)
			}
		}
		cfg.progress(".")
	}
	o := outcome{workload: w}
	for i, e := range entrants {
		o.results = append(o.results, result{e.name, medians(samples[i])})
	}
	cfg.progress(" ", o.brief(), "\n")
	return o, nil
}

func (w workload) measure(e entrant, c call, length time.Duration) (sample, error) {
	callers := make([]caller, e.callers)
	var stop atomic.Bool
	var wg, warm sync.WaitGroup
	warm.Add(len(callers))
	start := make(chan struct{})
	for i := range callers {
		wg.Go(func() {
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			// The first call grows the goroutine's stack, which is not the client's doing.
			callers[i] = caller{err: c(ctx, i*callerStride)}
			warm.Done()
			<-start
			callers[i].work(ctx, c, w.timed, i*callerStride, &stop)
		})
	}
	warm.Wait()
	runtime.GC()
	before := usageNow()
	close(start)
	time.AfterFunc(length, func() { stop.Store(true) })
	wg.Wait()
	after := usageNow()

	var total caller
	for i := range callers {
		total.calls += callers[i].calls
		total.err = cmp.Or(total.err, callers[i].err)
		total.latency.merge(&callers[i].latency)
	}
	if total.err != nil {
		return sample{}, total.err
	}
	ops := float64(total.calls * max(e.ops, 1))
	return sample{
		rate:   ops / after.at.Sub(before.at).Seconds(),
		allocs: float64(after.allocs-before.allocs) / ops,
		cpu:    time.Duration(float64(after.cpu-before.cpu) / ops),
		p50:    total.latency.quantile(0.50),
		p99:    total.latency.quantile(0.99),
	}, nil
}

// callerStride starts the callers at different keys.
const callerStride = 7919

type caller struct {
	calls   int
	err     error
	latency histogram
}

func (r *caller) work(ctx context.Context, c call, timed func(int) bool, first int, stop *atomic.Bool) {
	epoch := time.Now()
	for n := first; r.err == nil && (n == first || !stop.Load()); n++ {
		if timed == nil || timed(n) {
			started := time.Since(epoch)
			r.err = c(ctx, n)
			r.latency.add(time.Since(epoch) - started)
		} else {
			r.err = c(ctx, n)
		}
		r.calls++
	}
}

type usage struct {
	at     time.Time
	cpu    time.Duration
	allocs uint64
}

func usageNow() usage {
	var mem runtime.MemStats
	runtime.ReadMemStats(&mem)
	var self syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &self) // fails only on bad arguments
	return usage{time.Now(), time.Duration(self.Utime.Nano() + self.Stime.Nano()), mem.Mallocs}
}

func medians(samples []sample) sample {
	return sample{
		rate:   median(samples, func(s sample) float64 { return s.rate }),
		allocs: median(samples, func(s sample) float64 { return s.allocs }),
		cpu:    median(samples, func(s sample) time.Duration { return s.cpu }),
		p50:    median(samples, func(s sample) time.Duration { return s.p50 }),
		p99:    median(samples, func(s sample) time.Duration { return s.p99 }),
	}
}

func median[T float64 | time.Duration](samples []sample, field func(sample) T) T {
	values := make([]T, len(samples))
	for i, s := range samples {
		values[i] = field(s)
	}
	slices.Sort(values)
	return (values[len(values)/2] + values[(len(values)-1)/2]) / 2
}

// A histogram counts durations in 32 steps for each power of two, up to a minute.
type histogram [32 * 32]uint32

func (h *histogram) add(d time.Duration) {
	shift := max(bits.Len64(uint64(d))-6, 0)
	h[min(shift*32+int(d>>shift), len(h)-1)]++
}

func (h *histogram) merge(other *histogram) {
	for i, n := range other {
		h[i] += n
	}
}

func (h *histogram) quantile(q float64) time.Duration {
	var total, seen float64
	for _, n := range h {
		total += float64(n)
	}
	for i, n := range h {
		seen += float64(n)
		if n > 0 && seen >= q*total {
			shift := max(i/32-1, 0)
			return time.Duration(i-shift*32) << shift
		}
	}
	return 0
}
