package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// The figures in performance.md stand between these lines.
const (
	beginMark = "<!-- The benchmark writes this part. -->\n"
	endMark   = "<!-- End of the benchmark's part. -->\n"
)

type report struct {
	cfg      config
	server   string // its version
	outcomes []outcome
	figures  []string
}

// best returns the fastest of the entrants after the first.
func (o outcome) best() result {
	return slices.MaxFunc(o.results[1:], func(a, b result) int { return cmp.Compare(a.rate, b.rate) })
}

func (o outcome) ratio() float64 { return o.results[0].rate / o.best().rate }

// quickest returns the entrant after the first for which a latency is lowest.
func (o outcome) quickest(latency func(sample) time.Duration) result {
	return slices.MinFunc(o.results[1:], func(a, b result) int { return cmp.Compare(latency(a.sample), latency(b.sample)) })
}

// lag returns a latency of the first entrant, as a multiple of the lowest among the others.
func (o outcome) lag(latency func(sample) time.Duration) float64 {
	return float64(latency(o.results[0].sample)) / float64(latency(o.quickest(latency).sample))
}

func p50(s sample) time.Duration { return s.p50 }
func p99(s sample) time.Duration { return s.p99 }

// latencyCells compare a latency with the best peer's. The goal is to be no slower.
func (o outcome) latencyCells(latency func(sample) time.Duration) []string {
	peer := o.quickest(latency)
	ratio := fmt.Sprintf("**%.2f×**", o.lag(latency))
	if o.lag(latency) > 1 {
		ratio += ", **missed**"
	}
	return []string{span(latency(o.results[0].sample)), span(latency(peer.sample)) + ", " + peer.name, ratio}
}

func (o outcome) brief() string {
	switch {
	case len(o.results) < 2:
		return ""
	case o.group == onSchedule || o.group == againstItsPool:
		return fmt.Sprintf("p50 %.2f×, p99 %.2f×", o.lag(p50), o.lag(p99))
	}
	return fmt.Sprintf("%.2f× %s", o.ratio(), o.best().name)
}

func (o outcome) verdict() string {
	switch {
	case o.goal == 0:
		return ""
	case o.ratio() < o.goal:
		return fmt.Sprintf("%g×, **missed**", o.goal)
	}
	return fmt.Sprintf("%g×", o.goal)
}

// in returns the comparisons of a group.
func (r *report) in(g group) []outcome {
	return slices.DeleteFunc(slices.Clone(r.outcomes), func(o outcome) bool { return o.group != g || len(o.results) < 2 })
}

func (r *report) markdown() string {
	var b strings.Builder
	row := func(cells ...string) { b.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	header := func(cells ...string) {
		b.WriteString("\n")
		row(cells...)
		row(slices.Repeat([]string{"---"}, len(cells))...)
	}
	fmt.Fprintf(&b, "Redis %s, %s, %s/%s with %d cores for clients and servers together. Medians of %d rounds of %v.\n",
		r.server, runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), r.cfg.rounds, r.cfg.round)

	header("Workload", "Redwing, calls/s", "Best peer", "Its calls/s", "Ratio", "Goal", "p99", "Its p99")
	for _, o := range r.in(againstPeers) {
		own := o.results[0]
		best := o.best()
		row(o.title, count(own.rate), best.name, count(best.rate), fmt.Sprintf("**%.2f×**", o.ratio()), o.verdict(), span(own.p99), span(best.p99))
	}
	header("Redwing against itself", "Calls/s", "Compared with", "Its calls/s", "Ratio", "Goal")
	for _, o := range r.in(againstItself) {
		row(o.title, count(o.results[0].rate), o.best().name, count(o.best().rate), fmt.Sprintf("**%.2f×**", o.ratio()), o.verdict())
	}
	header("Requests on their own schedule", "p50", "Best peer's", "Ratio", "p99", "Best peer's", "Ratio")
	for _, o := range r.in(onSchedule) {
		row(slices.Concat([]string{o.title}, o.latencyCells(p50), o.latencyCells(p99))...)
	}
	header("Defaults / `DisableBatching`", "Failed", "In doubt", "Calls/s", "p50", "p99", "Slowest")
	for _, o := range r.in(againstItsPool) {
		own := o.results[0]
		pool := o.results[1]
		row(o.title, count(own.failed)+" / "+count(pool.failed), count(own.doubted)+" / "+count(pool.doubted),
			count(own.rate)+" / "+count(pool.rate), span(own.p50)+" / "+span(pool.p50), span(own.p99)+" / "+span(pool.p99),
			span(own.worst)+" / "+span(pool.worst))
	}
	b.WriteString("\n")
	for _, figure := range r.figures {
		b.WriteString("- " + figure + ".\n")
	}

	b.WriteString("\n<details><summary>Every client on every workload</summary>\n")
	header("Workload", "Client", "Calls/s", "p50", "p99", "CPU a call", "Allocations a call")
	for _, o := range r.outcomes {
		title := o.title
		for _, res := range o.results {
			row(title, res.name, count(res.rate), span(res.p50), span(res.p99), span(res.cpu), fmt.Sprintf("%.1f", res.allocs))
			title = ""
		}
	}
	b.WriteString("\n</details>\n")
	return b.String()
}

func (r *report) publish(dir string) error {
	path := filepath.Join(dir, "performance.md")
	page, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(page), beginMark)
	_, after, found := strings.Cut(rest, endMark)
	if !found {
		return fmt.Errorf("%s lacks the lines %q and %q", path, beginMark, endMark)
	}
	if err := os.WriteFile(path, []byte(before+beginMark+r.markdown()+"\n"+endMark+after), 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "performance.svg"), []byte(chart(r.in(againstPeers))), 0o644)
}

// count and span print three digits, which is more than the noise allows.
func count(n float64) string {
	switch {
	case n >= 999_500:
		return fmt.Sprintf("%.3g M", n/1e6)
	case n >= 999.5:
		return fmt.Sprintf("%.3g k", n/1e3)
	}
	return fmt.Sprintf("%.3g", n)
}

func span(d time.Duration) string {
	switch ns := float64(d); {
	case ns >= 999.5e6:
		return fmt.Sprintf("%.3g s", ns/1e9)
	case ns >= 999.5e3:
		return fmt.Sprintf("%.3g ms", ns/1e6)
	case ns >= 999.5:
		return fmt.Sprintf("%.3g µs", ns/1e3)
	}
	return fmt.Sprintf("%d ns", d)
}
