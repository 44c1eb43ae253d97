package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

// The root package of each library has the path of its module.
const (
	redwingPath = "github.com/redwing-go/redis"
	goredisPath = "github.com/redis/go-redis/v9"
)

// compileGoal is the most that our root package may cost, as a share of go-redis's.
const compileGoal = 0.5

var compileProbe = probe{"compile", "CPU time to compile the root package", compareCompiles}

// A compileCost is the CPU time, user and system, that a library takes to compile.
type compileCost struct {
	root time.Duration // its root package
	own  time.Duration // the other packages of its module that the root imports
}

func (c compileCost) total() time.Duration { return c.root + c.own }

// compareCompiles compiles both libraries from a cold cache.
func compareCompiles() (string, error) {
	dir, err := os.MkdirTemp("", "bench-gocache")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // it is only a temporary directory
	cache := buildCache(dir)

	ours, err := cache.compile(redwingPath)
	if err != nil {
		return "", err
	}
	theirs, err := cache.compile(goredisPath)
	if err != nil {
		return "", err
	}
	return describeCompiles(ours, theirs), nil
}

func describeCompiles(ours, theirs compileCost) string {
	rootRatio := ours.root.Seconds() / theirs.root.Seconds()
	totalRatio := ours.total().Seconds() / theirs.total().Seconds()
	goal := fmt.Sprintf("at most %g×", compileGoal)
	if rootRatio > compileGoal {
		goal += ", **missed**"
	}
	return fmt.Sprintf("%s against go-redis's %s, **%.2f×** (goal: %s). With the packages of its own that each imports: %s against %s, %.2f×",
		span(ours.root), span(theirs.root), rootRatio, goal, span(ours.total()), span(theirs.total()), totalRatio)
}

// A buildCache is a directory for GOCACHE.
type buildCache string

// compile builds a library in three steps, each of which finds the last one's work in
// the cache: what it imports from elsewhere, which does not count, then its own other
// packages, and then its root.
func (c buildCache) compile(library string) (cost compileCost, err error) {
	foreign, own, err := c.imports(library)
	if err != nil {
		return cost, err
	}
	if _, err := c.build(foreign...); err != nil {
		return cost, err
	}
	cost.own, err = c.build(own...)
	if err != nil {
		return cost, err
	}
	cost.root, err = c.build(library)
	return cost, err
}

// imports returns all that a library's root package imports, directly or not.
func (c buildCache) imports(library string) (foreign, own []string, err error) {
	out, err := c.goCommand("list", "-f", `{{join .Deps " "}}`, library).Output()
	if err != nil {
		return nil, nil, fmt.Errorf("go list %s: %w", library, err)
	}
	for path := range strings.FieldsSeq(string(out)) {
		if strings.HasPrefix(path, library+"/") {
			own = append(own, path)
		} else {
			foreign = append(foreign, path)
		}
	}
	return foreign, own, nil
}

// build returns the CPU time of the go command and of the compilers that it runs.
func (c buildCache) build(packages ...string) (time.Duration, error) {
	cmd := c.goCommand(append([]string{"build"}, packages...)...)
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("go build: %w", err)
	}
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(), nil
}

// goCommand returns a run of the go command on this cache, with the default flags.
func (c buildCache) goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOCACHE="+string(c), "GOFLAGS=")
	cmd.Stderr = os.Stderr
	return cmd
}
