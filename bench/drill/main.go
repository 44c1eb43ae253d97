// Command drill runs a loaded service through planned operations on real servers that it starts,
// once with this client and once with go-redis. It checks every write against the servers, and
// prints the figures as Markdown. It fails if this client has failed a call, or lost or doubled
// a write.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"regexp"

	goredislog "github.com/redis/go-redis/v9/logging"

	"github.com/redwing-go/redis/logging"
)

type config struct {
	run, only *regexp.Regexp
	repeat    int
	page      string // the file to publish in, or ""
}

func main() {
	log.SetFlags(0)
	cfg := config{run: new(regexp.Regexp), only: new(regexp.Regexp)}
	flag.TextVar(cfg.run, "run", regexp.MustCompile(""), "run the scenarios that match this `regexp`: sentinel, failover, reshard, restart, rotation, idle")
	flag.TextVar(cfg.only, "only", regexp.MustCompile(""), "run the clients that match this `regexp`: Redwing, go-redis")
	flag.IntVar(&cfg.repeat, "repeat", 1, "runs of each scenario with each client")
	flag.StringVar(&cfg.page, "publish", "", "write the table between the drill's marks in this `file`")
	verbose := flag.Bool("v", false, "show the clients' own logs")
	flag.Parse()
	if !*verbose {
		logging.Disable()
		goredislog.Disable()
	}
	if err := drill(cfg); err != nil {
		log.Fatal("drill: ", err)
	}
}

func drill(cfg config) error {
	if err := cfg.check(); err != nil {
		return err
	}
	r, err := runAll(cfg)
	if err != nil {
		return err
	}
	fmt.Print(r.markdown())
	if cfg.page != "" {
		err = r.publish(cfg.page)
	}
	return errors.Join(err, r.verdict())
}

func (cfg config) check() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q: choose scenarios with -run", flag.Arg(0))
	case cfg.repeat < 1:
		return errors.New("-repeat must be positive")
	case cfg.page == "":
		return nil
	case cfg.run.String()+cfg.only.String() != "":
		return errors.New("-publish needs a whole run, without -run or -only")
	}
	_, _, err := splitPage(cfg.page) // before the minutes that a run takes
	return err
}

func runAll(cfg config) (*report, error) {
	r := &report{repeat: cfg.repeat}
	for _, sc := range scenarios {
		for _, lib := range libraries {
			isChosen := cfg.run.MatchString(sc.name) && cfg.only.MatchString(lib.name)
			if !isChosen {
				continue
			}
			if err := r.measure(sc, lib); err != nil {
				return nil, fmt.Errorf("%s with %s: %w", sc.name, lib.name, err)
			}
		}
	}
	if len(r.rows) == 0 {
		return nil, fmt.Errorf("nothing matches -run %q and -only %q", cfg.run, cfg.only)
	}
	return r, nil
}

// measure adds the row of a scenario and a library. Each run has servers of its own.
func (r *report) measure(sc scenario, lib library) error {
	total := row{scenario: sc, library: lib.name}
	for range r.repeat {
		st, err := sc.setUp()
		if err != nil {
			return err
		}
		var versionErr error
		r.server, versionErr = st.version()
		result, runErr := st.run(lib)
		st.close()
		if err := errors.Join(versionErr, runErr); err != nil {
			return err
		}
		log.Printf("%s with %s: %v", sc.name, lib.name, result)
		total.add(result)
	}
	r.rows = append(r.rows, total)
	return nil
}
