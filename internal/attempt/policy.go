package attempt

import (
	"errors"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
)

// A Policy decides what is tried again. It does no I/O.
type Policy struct {
	MaxRetries   int
	RetryFor     time.Duration // takes the place of MaxRetries, if it is above 0
	Backoff      Backoff
	ReplayWrites bool // a write whose reply was lost is sent again, unless its terms say otherwise
	// ReadTimeout is about how long it takes to notice that a reply is lost, or 0.
	ReadTimeout time.Duration

	FollowsRedirects bool
	MaxRedirects     int // in a row
}

// isPatient reports whether retries are limited by time, and not by number.
func (p *Policy) isPatient() bool { return p.RetryFor > 0 }

// retry cuts j, which has failed, down to what is to be tried again. It reports whether
// anything is, and after what pause.
func (p *Policy) retry(j *command.Job, spent *budget) (pause time.Duration, again bool) {
	if j.Kind == command.Pipeline {
		return p.retryPipeline(j, spent)
	}
	if !p.allowsWhole(j) {
		return 0, false
	}
	met := p.setbackOf(j)
	if !spent.covers(p, met) {
		return 0, false
	}
	return spent.charge(p, met), true
}

// allowsWhole reports whether a single command or a transaction may be tried again.
func (p *Policy) allowsWhole(j *command.Job) bool {
	if j.Kind == command.Transaction {
		return p.allowsTransaction(j)
	}
	return p.allows(j.First().State)
}

// allows reports whether one command may be tried again.
func (p *Policy) allows(c *command.State) bool {
	switch {
	case c.Err == nil, c.IsFinal():
		return false
	case fault.IsStalledByScript(c.Err):
		return p.isPatient() // the script has run for seconds already
	case c.Fate() == command.Answered:
		follows := p.FollowsRedirects && fault.IsRedirect(c.Err)
		return follows || c.WasRefused()
	case errors.Is(c.Err, pool.ErrClosed):
		return false
	case c.Fate() == command.Lost:
		return c.IsRepeatable(p.ReplayWrites)
	case fault.IsShed(c.Err):
		return p.isPatient()
	}
	// An error reply to an unsent command is the handshake's.
	return !fault.IsReply(c.Err) || c.WasRefused()
}

// allowsTransaction reports whether a transaction may be tried again, as one unit.
func (p *Policy) allowsTransaction(j *command.Job) bool {
	exec := j.Last()
	switch {
	case exec.Err == nil, j.Any((*command.State).IsFinal):
		return false
	case exec.Fate() == command.Lost:
		mustNotRepeat := func(c command.Item) bool { return !c.IsRepeatable(p.ReplayWrites) }
		harmless := !exec.MayHaveRun() || !slices.ContainsFunc(j.Queued(), mustNotRepeat)
		return harmless && !errors.Is(exec.Err, pool.ErrClosed)
	case !fault.IsExecAbort(exec.Err):
		return p.allows(exec.State)
	}

	// Nothing ran. The commands that were not queued say why, or else EXEC does.
	anyRefused := false
	for _, c := range j.Many {
		if c.Err == nil || fault.IsExecAbort(c.Err) {
			continue
		}
		if !p.allows(c.State) {
			return false
		}
		anyRefused = true
	}
	return anyRefused || fault.IsExecRefusal(exec.Err)
}
