package command

import (
	"errors"
	"fmt"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
)

// A node of a Ring or a cluster has hooks of its own, which may pass a command on, answer
// it themselves, or drop it. This file works out which they did.

// Forward forgets the last attempt, as the command is passed to a node's hooks.
func (s *State) Forward() {
	s.Err = nil
	s.fate = forwarded
	s.server = nil
}

// Supply records that the user's code has set the command's value or its error.
func (s *State) Supply() {
	if s.fate == forwarded {
		s.fate = supplied
	}
}

func (s *State) wasPassedOn() bool { return s.fate != forwarded && s.fate != supplied }

// isLeftOut reports whether a node's hooks have neither passed the command on nor answered it.
func (s *State) isLeftOut() bool { return s.fate == forwarded && s.Err == nil }

// Return is for a command that is back from the hooks of the node at addr. If a hook has
// failed it without passing it on, an error reply counts as the server's, and any other
// error as a refusal for good.
func (s *State) Return(addr string) {
	if s.wasPassedOn() {
		return
	}
	s.fate = Unsent
	switch {
	case s.Err == nil:
	case fault.IsReply(s.Err):
		s.fate = Answered
		s.server = &pool.Remote{Addr: addr}
	default:
		s.ForbidRetry()
	}
}

// FailLeftOut is called before Return, if a node's hooks have returned err for a pipeline or
// a transaction. The commands that they left without a result would pass for successes.
// reachedNode says whether the hooks have passed anything on, be it copies of the commands.
func (j *Job) FailLeftOut(err error, reachedNode bool) {
	// If no command shows what went wrong, values that the hooks have set count for nothing.
	isUnexplained := j.Succeeded() && !j.Any((*State).wasPassedOn)
	isTrueOfAll := !reachedNode || j.isFailedWholeBy(err)
	if isUnexplained && isTrueOfAll {
		for _, c := range j.Many {
			c.Err = err
		}
		return
	}
	if fault.IsReply(err) {
		// The reply may be another command's. As this one's error, Nil would read as a miss.
		err = fmt.Errorf("redis: a node's hook left the command without a result, after: %s", err.Error())
	}
	for i, c := range j.Many {
		hasResult := !isUnexplained && !c.isLeftOut()
		if hasResult || j.IsFrame(i) {
			continue
		}
		c.Reject(err)
		if c.IsWrite() {
			c.Doubt() // the hook may have run a copy
		}
	}
}

// isFailedWholeBy reports whether err, if a copy of the job has met it, is true of every command.
func (j *Job) isFailedWholeBy(err error) bool {
	if j.Kind == Transaction {
		return errors.Is(err, fault.TxFailed) || fault.IsExecAbort(err)
	}
	return j.Len() == 1 && fault.IsReply(err)
}
