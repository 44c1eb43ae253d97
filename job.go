package redis

import (
	"slices"

	"github.com/redwing-go/redis/internal/codec"
)

// A jobKind fills a word, since a job is copied in words right after it is made.
type jobKind uint

const (
	singleJob jobKind = iota
	pipelineJob
	txJob // its commands run from MULTI to EXEC
)

// A job is what one call asks for. It is passed by value, so that a single
// command needs no slice.
type job struct {
	kind jobKind
	cmd  Cmder   // of a singleJob
	cmds []Cmder // of the others
}

func (j *job) len() int {
	if j.kind == singleJob {
		return 1
	}
	return len(j.cmds)
}

func (j *job) at(i int) Cmder {
	if j.kind == singleJob {
		return j.cmd
	}
	return j.cmds[i]
}

// all iterates over the commands' shared parts.
func (j *job) all(yield func(*baseCmd) bool) {
	if j.kind == singleJob {
		yield(j.cmd.base())
		return
	}
	for _, cmd := range j.cmds {
		if !yield(cmd.base()) {
			return
		}
	}
}

// succeeded reports whether no command has an error, which is the case to be quick in.
func (j *job) succeeded() bool {
	if j.kind == singleJob {
		return j.cmd.base().err == nil
	}
	return !slices.ContainsFunc(j.cmds, func(cmd Cmder) bool { return cmd.base().err != nil })
}

// fail records that the job could not be sent this time.
func (j job) fail(err error) {
	for c := range j.all {
		c.err, c.fate = err, unsent
	}
}

// reject fails the job for good, without sending it.
func (j job) reject(err error) {
	for c := range j.all {
		c.reject(err)
	}
}

func (j job) mark(m marks) {
	for c := range j.all {
		c.marks |= m
	}
}

// concludeFailures gives the commands that failed their last word: no value, and
// an error that admits it if they may have run.
func (j job) concludeFailures() {
	for i := range j.len() {
		cmd := j.at(i)
		c := cmd.base()
		if c.marks&markMaybeRan != 0 {
			c.admitDoubt()
		}
		_, countsBytes := cmd.(streamer)
		if c.err != nil && !countsBytes {
			cmd.dropValue()
		}
	}
}

// err returns the error that stands for the job: why a transaction did not run,
// else the gravest of its commands' errors.
func (j job) err() error {
	if j.kind == singleJob {
		return j.cmd.base().err
	}
	if j.kind == txJob {
		if err := j.cmds[len(j.cmds)-1].Err(); err != nil {
			return err
		}
	}
	var err error
	for c := range j.all {
		err = graver(err, c.err)
	}
	return err
}

// checkArgs returns the error that encoding the job would give.
func (j job) checkArgs() error {
	for c := range j.all {
		if !c.isKeyed() && len(c.args) == 0 {
			return errNoArgs
		}
		for _, arg := range c.args {
			switch arg.(type) {
			case string, []byte, int, int64, float64:
			default:
				if _, err := codec.Text(arg); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
