package redis

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

// retryPolicy decides what is tried again. It does no I/O.
type retryPolicy struct {
	maxRetries             int
	minBackoff, maxBackoff time.Duration
	replayWrites           bool
	followRedirects        bool
	maxRedirects           int
}

type verdict uint8

const (
	stop verdict = iota
	retryNow
	retryLater
)

// backoff returns the pause after the given number of earlier retries.
func (p *retryPolicy) backoff(retries int) time.Duration {
	if p.minBackoff <= 0 || p.maxBackoff <= 0 {
		return 0
	}
	spread := p.maxBackoff
	if retries < 62 && p.minBackoff <= p.maxBackoff>>retries {
		spread = p.minBackoff << retries
	}
	return p.minBackoff + min(rand.N(spread), p.maxBackoff-p.minBackoff)
}

// judge says whether one command may be tried again.
func (p *retryPolicy) judge(c *baseCmd) verdict {
	switch {
	case c.err == nil || c.marks&markFinal != 0:
		return stop
	case c.fate == answered:
		if p.followRedirects && isRedirect(c.err) {
			return retryNow
		}
		return later(c.wasRefused())
	case errors.Is(c.err, ErrClosed):
		return stop
	case c.fate == lost:
		return later(p.replayWrites || c.is(cmdinfo.ReadOnly))
	case errors.Is(c.err, ErrPoolTimeout), errors.Is(c.err, ErrPoolExhausted):
		return stop
	}
	// An error reply to an unsent command is the handshake's.
	return later(serverText(c.err) == "" || c.wasRefused())
}

func later(retry bool) verdict {
	if retry {
		return retryLater
	}
	return stop
}

// remainder returns what of j is to be tried again, and when.
func (p *retryPolicy) remainder(j job) (job, verdict) {
	switch j.kind {
	case singleJob:
		return j, p.judge(j.cmd.base())
	case txJob:
		return j, p.judgeTx(j.cmds)
	}
	first := -1
	for i, cmd := range j.cmds {
		if p.judge(cmd.base()) != stop {
			first = i
			break
		}
	}
	if first < 0 {
		return j, stop
	}
	cmds, next := p.inOrder(j.cmds[first:])
	return job{kind: pipelineJob, cmds: cmds}, next
}

// inOrder returns the commands of a pipeline that may be tried again, less those
// that would then run after a later command on the same key, where one of the
// two is a write: that would change the pipeline's meaning. A flush writes every key.
func (p *retryPolicy) inOrder(cmds []Cmder) (again []Cmder, next verdict) {
	written := map[string]bool{} // by key of a later command that ran, or may have
	flushed := false
	var keys []string
	for _, cmd := range slices.Backward(cmds) {
		c := cmd.base()
		keys = c.appendKeys(keys[:0])
		writes := !c.is(cmdinfo.ReadOnly)
		overtaken := flushed || c.is(cmdinfo.Flushes) && len(written) > 0 ||
			slices.ContainsFunc(keys, func(key string) bool {
				wrote, ran := written[key]
				return ran && (wrote || writes)
			})
		if v := p.judge(c); v != stop && !overtaken {
			again, next = append(again, cmd), max(next, v)
		} else if c.fate == answered && !c.wasRefused() || c.marks&markMaybeRan != 0 {
			flushed = flushed || c.is(cmdinfo.Flushes)
			for _, key := range keys {
				written[key] = written[key] || writes
			}
		}
	}
	slices.Reverse(again)
	return again, next
}

// judgeTx says whether a transaction may be tried again, as one unit.
func (p *retryPolicy) judgeTx(cmds []Cmder) verdict {
	exec := cmds[len(cmds)-1].base()
	isFinal := func(cmd Cmder) bool { return cmd.base().marks&markFinal != 0 }
	if exec.err == nil || slices.ContainsFunc(cmds, isFinal) {
		return stop
	}
	if exec.fate == lost {
		harmless := p.replayWrites || exec.marks&markMaybeRan == 0
		return later(harmless && !errors.Is(exec.err, ErrClosed))
	}
	if !IsExecAbortError(exec.err) {
		return p.judge(exec)
	}
	// Nothing ran. The commands that were not queued say why.
	next := stop
	for _, cmd := range cmds {
		if c := cmd.base(); c.err != nil && !IsExecAbortError(c.err) {
			v := p.judge(c)
			if v == stop {
				return stop
			}
			next = max(next, v)
		}
	}
	if _, why, found := strings.Cut(serverText(exec.err), "because of: "); found && next == stop {
		return later(isRefusal(why)) // EXEC itself was refused
	}
	return next
}

func isRedirect(err error) bool {
	_, moved := IsMovedError(err)
	_, ask := IsAskError(err)
	return moved || ask
}

// refusals are the errors with which a server turns a command away for now,
// without running it, and how its own wording goes on.
var refusals = map[string][]string{
	"LOADING":     {"Redis is loading", "Valkey is loading"},
	"READONLY":    {"You can't write"},
	"TRYAGAIN":    {"Multiple keys request"},
	"CLUSTERDOWN": {"The cluster is down", "Hash slot not served"},
	"MASTERDOWN":  {"Link with "},
	"NOREPLICAS":  {"Not enough good"},
}

// isRefusal reports whether an error reply is a refusal.
func isRefusal(text string) bool {
	code, _, _ := strings.Cut(text, " ")
	return refusals[code] != nil || strings.HasPrefix(text, "ERR max number of clients")
}

// wasRefused reports whether the command's error says that it had no effect, and
// that it may work later.
func (c *baseCmd) wasRefused() bool { return c.isRefusedBy(c.err) }

func (c *baseCmd) isRefusedBy(err error) bool {
	text := serverText(err)
	if !c.is(cmdinfo.Script) {
		return isRefusal(text)
	}
	if stoppedAtFirstWrite(text) {
		return !c.mayHavePublished()
	}
	fromWithin := strings.Contains(text, " script: ")
	return hasServersWording(text) && !fromWithin
}

// hasServersWording reports whether a refusal is worded as the server does it. A
// script can write and then return any error, so nothing else counts from one.
func hasServersWording(text string) bool {
	code, rest, _ := strings.Cut(text, " ")
	return slices.ContainsFunc(refusals[code], func(wording string) bool { return strings.HasPrefix(rest, wording) })
}

// stoppedAtFirstWrite reports whether a script's error is a refusal that the server
// may give midway, when the script first tries to write.
func stoppedAtFirstWrite(text string) bool {
	code, _, _ := strings.Cut(text, " ")
	return (code == "READONLY" || code == "NOREPLICAS") && hasServersWording(text)
}

// mayHavePublished reports whether a script may have sent a message before its
// first write. Of one that is run by its hash, nothing is known.
func (c *baseCmd) mayHavePublished() bool {
	if c.is(cmdinfo.Declared) {
		return false
	}
	return !c.is(cmdinfo.Inline) || cmdinfo.MayPublish(c.stringArg(1))
}

// admitDoubt makes the error of a write that may have run match
// ErrOutcomeUnknown, unless a later attempt did run it.
func (c *baseCmd) admitDoubt() {
	ran := c.fate == answered && !c.wasRefused() && !isRedirect(c.err) && !IsExecAbortError(c.err)
	if c.err != nil && !ran && !errors.Is(c.err, ErrOutcomeUnknown) {
		c.err = &outcomeUnknownError{c.err}
	}
}
