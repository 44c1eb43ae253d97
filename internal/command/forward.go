package command

import (
	"fmt"

	"github.com/redwing-go/redis/internal/fault"
)

// A node of a Ring or a cluster has hooks of its own, which may pass a command on, answer
// it themselves, or drop it. This file works out which they did.

// Forward forgets the last attempt, as the command is passed to a node's hooks.
func (s *State) Forward() {
	s.Err = nil
	s.fate = forwarded
	s.addr = nil
}

// Supply records that the user's code has set the command's value or its error.
func (s *State) Supply() {
	if s.fate == forwarded {
		s.fate = supplied
	}
}

// isLeftOut reports whether a node's hooks have neither passed the command on nor answered it.
func (s *State) isLeftOut() bool { return s.fate == forwarded && s.Err == nil }

// Return is for a command that is back from the hooks of the node at addr. If a hook has
// failed it without passing it on, an error reply counts as the server's, and any other
// error as a refusal for good.
func (s *State) Return(addr *string) {
	wasPassedOn := s.fate != forwarded && s.fate != supplied
	if wasPassedOn {
		return
	}
	s.fate = Unsent
	switch {
	case s.Err == nil:
	case fault.IsReply(s.Err):
		s.fate = Answered
		s.addr = addr
	default:
		s.ForbidRetry()
	}
}

// FailLeftOut is called before Return, if a node's hooks have returned err for a pipeline or
// a transaction. The commands that they left without a result would pass for successes.
func (j *Job) FailLeftOut(err error) {
	hasResult := func(c *State) bool { return !c.isLeftOut() }
	if !j.Any(hasResult) {
		j.refuse(err)
		return
	}
	if fault.IsReply(err) {
		// The reply is another command's. As this one's error, Nil would read as a miss.
		err = fmt.Errorf("redis: a node's hook left the command without a result, after: %s", err.Error())
	}
	for i, c := range j.Many {
		if !c.isLeftOut() || j.IsFrame(i) {
			continue
		}
		c.Reject(err)
		if c.IsWrite() {
			c.Doubt() // the hook may have run a copy
		}
	}
}

// refuse gives every command the error of a hook that has passed none of them on.
func (j *Job) refuse(err error) {
	for _, c := range j.Many {
		c.Err = err
	}
	// If the hook has run copies, one reply does not say that all were turned away.
	if j.Kind == Pipeline && j.Len() > 1 {
		j.ForbidRetry()
	}
}
