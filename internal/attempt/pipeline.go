package attempt

import (
	"errors"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
)

var errWaitOutdated = errors.New("redis: WAIT fell short, and its count does not cover a write that was then tried again")

// retryPipeline is retry for a pipeline, of which only the failed commands go again.
func (p *Policy) retryPipeline(j *command.Job, spent *budget) (pause time.Duration, again bool) {
	soFar := *spent // a copy, or the closure could move every call's budget to the heap
	mayGoAgain := func(c command.Item) bool { return p.allows(c.State) && soFar.covers(p, p.setbackOfOne(c)) }
	first := slices.IndexFunc(j.Many, mayGoAgain)
	if first < 0 {
		return 0, false
	}
	premature := prematureReads(j.Many[first:], mayGoAgain)
	rest := inOrder(j.Many[first:], func(c command.Item) bool { return premature[c.State] || mayGoAgain(c) })
	var met setback
	for _, c := range rest {
		if !premature[c.State] {
			met |= p.setbackOfOne(c)
		}
	}
	if met == 0 {
		return 0, false
	}
	j.Many = withWaits(j.Many, rest)
	return spent.charge(p, met), true
}

func (p *Policy) setbackOfOne(c command.Item) setback {
	alone := command.One(c)
	return p.setbackOf(&alone)
}

// prematureReads returns the reads that have run ahead of a write to their key which has terms.
// A server may turn away a receipt and serve the read, as in a migrating slot, or fail while the
// write waits for its replicas. Both then go again.
func prematureReads(items []command.Item, mayGoAgain func(command.Item) bool) map[*command.State]bool {
	var premature map[*command.State]bool
	var pending map[string]bool // the keys of those writes so far
	for _, c := range items {
		switch {
		case c.Terms() != nil && (c.IsWrite() || c.Terms().Receipt != nil) && mayGoAgain(c):
			if pending == nil {
				pending = map[string]bool{}
				premature = map[*command.State]bool{}
			}
			for _, key := range c.Keys() {
				pending[key] = true
			}
		case pending != nil && c.WasRun() && !c.IsWrite() && !c.IsFinal():
			premature[c.State] = slices.ContainsFunc(c.Keys(), func(key string) bool { return pending[key] })
		}
	}
	return premature
}

// inOrder returns the commands of a pipeline that may be tried again, less those that
// would then run after a later command which they must come before.
func inOrder(items []command.Item, mayGoAgain func(command.Item) bool) (again []command.Item) {
	later := effects{written: map[string]bool{}}
	var keys []string
	for _, c := range slices.Backward(items) {
		keys = c.AppendKeys(keys[:0])
		ran := c.Fate() == command.Answered && !c.WasRefused()
		switch {
		case mayGoAgain(c) && !later.overtake(c.State, keys):
			again = append(again, c)
		case ran || c.MayHaveRun():
			later.add(c.State, keys)
		}
	}
	slices.Reverse(again)
	return again
}

// effects are what some commands of a pipeline have done, or may have.
type effects struct {
	written map[string]bool // has the keys that they used, and is true for those that they wrote
	flushed bool
}

func (e *effects) add(c *command.State, keys []string) {
	e.flushed = e.flushed || c.Is(cmdinfo.Flushes)
	for _, key := range keys {
		e.written[key] = e.written[key] || c.IsWrite()
	}
}

// overtake reports whether running c after them would change the pipeline's meaning: they
// share a key with it, and one side writes that. A flush writes every key.
func (e *effects) overtake(c *command.State, keys []string) bool {
	flushesTheirs := c.Is(cmdinfo.Flushes) && len(e.written) > 0
	if e.flushed || flushesTheirs {
		return true
	}
	return slices.ContainsFunc(keys, func(key string) bool {
		wrote, used := e.written[key]
		return used && (wrote || c.IsWrite())
	})
}

// withWaits returns the part of a pipeline that is to be tried again, with each WAIT
// that follows one of its writes: the first answer did not cover that write. The second
// may come from a server that lacks the writes which did run, so the first must have
// been enough for those.
func withWaits(tried, again []command.Item) []command.Item {
	vouches := func(c command.Item) bool { return c.Is(cmdinfo.Vouches) }
	if !slices.ContainsFunc(tried, vouches) {
		return again
	}
	var items []command.Item
	var rewrites, wrote bool // among the commands so far
	for _, c := range tried {
		goesAgain := len(again) > 0 && again[0].State == c.State
		isOutdated := rewrites && vouches(c) && c.Err == nil
		switch {
		case goesAgain:
			again = again[1:]
			rewrites = rewrites || c.IsWrite()
			items = append(items, c)
		case isOutdated && wrote && !c.IsSatisfied():
			c.Err = errWaitOutdated
		case isOutdated:
			items = append(items, c)
		default:
			wrote = wrote || c.HasWritten()
		}
	}
	return items
}
