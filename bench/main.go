// Command bench runs the same work through this client and its peers, on real
// servers that it starts, and prints the figures as Markdown. doc/performance.md
// describes the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"time"
)

type config struct {
	run, only *regexp.Regexp
	rounds    int
	round     time.Duration
	progress  func(...any)
}

func main() {
	log.SetFlags(0)
	cfg := config{run: regexp.MustCompile(""), only: regexp.MustCompile(""), progress: func(a ...any) { fmt.Fprint(os.Stderr, a...) }}
	flag.TextVar(cfg.run, "run", regexp.MustCompile(""), "run the workloads whose names match this `regexp`")
	flag.TextVar(cfg.only, "only", regexp.MustCompile(""), "run the clients whose names match this `regexp`")
	flag.IntVar(&cfg.rounds, "rounds", 25, "rounds for each workload")
	flag.DurationVar(&cfg.round, "round", 100*time.Millisecond, "how long each client runs in a round")
	docs := flag.String("publish", "", "update performance.md and its chart in this `directory`")
	compileOnly := flag.Bool("compile", false, "measure only the time to compile, which starts no server")
	cpu := flag.String("cpuprofile", "", "write a CPU profile to this `file`")
	mutex := flag.String("mutexprofile", "", "write a mutex profile to this `file`")
	delayed := flag.String(delayFlag, "", "be the delaying proxy for this `address`")
	flag.Parse()

	var err error
	switch {
	case *delayed != "":
		err = serveDelayed(*delayed)
	case *compileOnly:
		err = printProbe(compileProbe)
	default:
		err = profiled(*cpu, *mutex, func() error { return benchmark(cfg, *docs) })
	}
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func printProbe(p probe) error {
	figure, err := p.take()
	if err != nil {
		return err
	}
	fmt.Printf("%s: %s.\n", p.title, figure)
	return nil
}

func benchmark(cfg config, docs string) error {
	switch {
	case cfg.rounds < 1 || cfg.round <= 0:
		return fmt.Errorf("-rounds and -round must be positive")
	case docs != "" && cfg.run.String()+cfg.only.String() != "":
		return fmt.Errorf("-publish needs a whole run, without -run or -only")
	}
	l, err := newLab()
	if err != nil {
		return err
	}
	defer l.close()
	r, err := runAll(cfg, l)
	if err != nil {
		return err
	}
	fmt.Print(r.markdown())
	if docs == "" {
		return nil
	}
	return r.publish(docs)
}

func runAll(cfg config, l *lab) (*report, error) {
	r := &report{cfg: cfg, server: l.server.Version()}
	for _, w := range workloads(l) {
		if !cfg.run.MatchString(w.name) {
			continue
		}
		outcome, err := w.run(cfg)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
		r.outcomes = append(r.outcomes, outcome)
	}
	for _, p := range probes(l) {
		if !cfg.run.MatchString(p.name) {
			continue
		}
		figure, err := p.take()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		r.figures = append(r.figures, p.title+": "+figure)
	}
	if len(r.outcomes)+len(r.figures) == 0 {
		return nil, fmt.Errorf("no workload matches %q", cfg.run)
	}
	return r, nil
}

func profiled(cpuPath, mutexPath string, fn func() error) error {
	if cpuPath != "" {
		f, err := os.Create(cpuPath)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	if mutexPath == "" {
		return fn()
	}
	f, err := os.Create(mutexPath)
	if err != nil {
		return err
	}
	defer f.Close()
	runtime.SetMutexProfileFraction(1)
	if err := fn(); err != nil {
		return err
	}
	return pprof.Lookup("mutex").WriteTo(f, 0)
}
