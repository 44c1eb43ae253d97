package main

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// A call does the nth piece of a caller's work, and checks the reply.
type call func(ctx context.Context, n int) error

// A load makes calls for one round of about the given length.
type load func(c call, length time.Duration) (sample, error)

// An entrant is one client on one workload.
type entrant struct {
	name string
	load load
	open func() (c call, closeIt func(), err error)
}

// A workload compares its first entrant with the best of the others.
type workload struct {
	name, title string
	group       group
	goal        float64 // the least ratio of their rates
	entrants    []entrant

	// stretch makes the rounds so many times longer and fewer, for calls that take long.
	stretch int
}

// The stretches of workloads whose calls take milliseconds, and most of a second.
const (
	slow     = 3
	verySlow = 9
)

// A sample is the figures of one round, or the medians of several.
type sample struct {
	rate, allocs    float64       // a second, and a command
	cpu             time.Duration // a command
	p50, p99, worst time.Duration

	// Only an overload may have failures. Any other load ends the benchmark at the first.
	failed, doubted float64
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
	if w.stretch > 0 {
		cfg.rounds = (cfg.rounds + w.stretch - 1) / w.stretch // rounded up
		cfg.round *= time.Duration(w.stretch)
	}
	cfg.progress(fmt.Sprintf("%-16s", w.name))
	samples := make([][]sample, len(entrants))
	for round := range 1 + cfg.rounds {
		for turn := range entrants {
			i := (turn + round) % len(entrants)
			s, err := entrants[i].load(calls[i], cfg.round)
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

// A tally is what one caller, or all of them, have seen in a round.
type tally struct {
	calls   int
	err     error
	latency histogram
}

// summarize adds up the tallies of a round that began at before, and ends now. A call counts
// for ops commands.
func summarize(tallies []tally, ops int, before usage) (sample, error) {
	after := usageNow()
	var total tally
	for i := range tallies {
		total.calls += tallies[i].calls
		total.err = cmp.Or(total.err, tallies[i].err)
		total.latency.merge(&tallies[i].latency)
	}
	if total.err != nil {
		return sample{}, total.err
	}
	commands := float64(total.calls * ops)
	return sample{
		rate:   commands / after.at.Sub(before.at).Seconds(),
		allocs: float64(after.allocs-before.allocs) / commands,
		cpu:    time.Duration(float64(after.cpu-before.cpu) / commands),
		p50:    total.latency.quantile(0.50),
		p99:    total.latency.quantile(0.99),
		worst:  total.latency.quantile(1),
	}, nil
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
		p50:    median(samples, p50),
		p99:    median(samples, p99),
		worst:  median(samples, func(s sample) time.Duration { return s.worst }),

		failed:  median(samples, func(s sample) float64 { return s.failed }),
		doubted: median(samples, func(s sample) float64 { return s.doubted }),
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
