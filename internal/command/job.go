package command

import (
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

// A Kind is a way to send commands. It fills a word: a Job is copied word by word right
// after it is made, and the processor stalls on a word of which one byte was just written.
type Kind uint

// The kinds.
const (
	Single      Kind = iota
	Pipeline         // its commands succeed or fail each by itself
	Transaction      // its commands run from MULTI to EXEC, which are among them
)

// A Job is what one call asks for. It is passed by value, so that a single command
// needs no allocation.
type Job struct {
	Kind Kind
	// Many are the commands of a pipeline or a transaction.
	Many []Item
	one  [1]Item
}

// One returns the job of a single command.
func One(c Item) Job { return Job{one: [1]Item{c}} }

// Pipelined returns the job of a pipeline.
func Pipelined(items []Item) Job { return Job{Kind: Pipeline, Many: items} }

// Items returns the commands, to be ranged over. Keeping the slice moves j to the heap.
func (j *Job) Items() []Item {
	if j.Kind == Single {
		return j.one[:]
	}
	return j.Many
}

// With returns a job of the same kind, with items in place of j's commands.
func (j *Job) With(items []Item) Job {
	if j.Kind == Single {
		return One(items[0])
	}
	return Job{Kind: j.Kind, Many: items}
}

// Len returns the number of commands.
func (j *Job) Len() int { return len(j.Items()) }

// First returns the first command.
func (j *Job) First() Item { return j.Items()[0] }

// Last returns the last command.
func (j *Job) Last() Item { return j.Items()[j.Len()-1] }

// IsFrame reports whether the command at i is a transaction's MULTI or EXEC.
func (j *Job) IsFrame(i int) bool { return j.Kind == Transaction && (i == 0 || i == len(j.Many)-1) }

// Queued returns a transaction's commands without MULTI and EXEC.
func (j *Job) Queued() []Item { return j.Many[1:max(len(j.Many)-1, 1)] }

// Any reports whether test holds for one of the commands.
func (j *Job) Any(test func(*State) bool) bool {
	for _, c := range j.Items() {
		if test(c.State) {
			return true
		}
	}
	return false
}

// Succeeded reports whether no command has an error.
func (j *Job) Succeeded() bool {
	for _, c := range j.Items() {
		if c.Err != nil {
			return false
		}
	}
	return true
}

// Heir returns who takes over the job's connection, or nil.
func (j *Job) Heir() Heir {
	c := j.First()
	if j.Kind != Single || !c.Is(cmdinfo.Modal) {
		return nil
	}
	return c.Replies.Heir(c.Owner)
}

// Prepare is State.Prepare for every command.
func (j *Job) Prepare() {
	for _, c := range j.Items() {
		c.Prepare()
	}
}

// Check returns why a command must not be sent, or nil. It goes by the last Prepare.
func (j *Job) Check() error {
	for _, c := range j.Items() {
		if !c.Is(cmdinfo.Truncates) {
			continue
		}
		if err := c.Facts().Check(c.args); err != nil {
			return err
		}
	}
	return nil
}

// Fail is State.Fail for every command.
func (j *Job) Fail(err error) {
	if fault.IsFinal(err) {
		j.Reject(fault.Bare(err))
		return
	}
	for _, c := range j.Items() {
		c.Err = err
		c.fate = Unsent
	}
}

// Reject is State.Reject for every command.
func (j *Job) Reject(err error) {
	for _, c := range j.Items() {
		c.Reject(err)
	}
}

// ForbidRetry is State.ForbidRetry for every command.
func (j *Job) ForbidRetry() {
	for _, c := range j.Items() {
		c.ForbidRetry()
	}
}

// Conclude gives the commands that failed their last word: no value, and an error that
// admits it if they may have run. It returns the job's error.
func (j *Job) Conclude() error {
	if j.Succeeded() {
		return nil
	}
	for _, c := range j.Items() {
		if c.Err == nil {
			continue
		}
		c.admitDoubt()
		// The value of one that streams counts the bytes that have been passed on.
		keepsValue := c.Streams() || fault.IsNotReplicated(c.Err) || proto.IsPartial(c.Err)
		if !keepsValue {
			c.Drop()
		}
	}
	return j.Err()
}

// Err returns the error that stands for the job: why a transaction did not run, else
// the gravest of its commands' errors.
func (j *Job) Err() error {
	if j.Kind == Single {
		return j.First().Err
	}
	if j.Kind == Transaction && j.Last().Err != nil {
		return j.Last().Err
	}
	var err error
	for _, c := range j.Many {
		err = fault.Graver(err, c.Err)
	}
	return err
}

// Originals are the callers' arguments, of commands that are sent with others.
type Originals []original

type original struct {
	of   *State
	args []any
}

// MarshalArgs replaces each argument that has to be marshaled by its text, until Restore. So the
// user's code runs once, in the caller's goroutine, however the job is split or retried,
// and a bad argument is found before anything is sent. Call Restore after an error too.
func (j *Job) MarshalArgs() (Originals, error) {
	var originals Originals
	for _, c := range j.Items() {
		if c.isKeyed() {
			continue
		}
		marshaled, err := c.marshaledArgs()
		if err != nil {
			return originals, err
		}
		if marshaled != nil {
			originals = append(originals, original{c.State, c.args})
			c.args = marshaled
		}
	}
	return originals, nil
}

// WithBlocking adds the arguments of j's blocking commands, which an attempt may replace so
// that the next goes on from where it ended.
func (o Originals) WithBlocking(j *Job) Originals {
	for _, c := range j.Items() {
		if c.Is(cmdinfo.Blocking) {
			o = append(o, original{c.State, c.args})
		}
	}
	return o
}

// Restore gives the commands back their callers' own values.
func (o Originals) Restore() {
	for i := len(o) - 1; i >= 0; i-- {
		original := o[i]
		c := original.of
		if c.hasFallenBack() {
			copy(original.args, c.args[:2]) // the name and the source
		}
		c.args = original.args
	}
}
