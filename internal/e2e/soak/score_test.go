package soak_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

// A score is how the operations of one spec have ended.
type score struct {
	lastValue atomic.Int64 // that was pushed, so that no two are the same

	acknowledged, failed atomic.Int64
	// rescued counts the acknowledged writes that took more than one attempt.
	rescued atomic.Int64
	written sync.Map // has the name of each form with an acknowledged write
	doubts  Journal[error]
}

// admit counts an operation, and reports whether it was acknowledged. One that has failed without
// a doubt stays out of the history, which then is valid only if it was not applied.
func (s *score) admit(form string, writes bool, cmds ...redis.Cmder) bool {
	for _, cmd := range cmds {
		if isInDoubt(cmd.Err()) {
			s.doubts.Add(fmt.Errorf("%s %v, %+v: %w", form, cmd.Args(), redis.ExecutionOf(cmd), cmd.Err()))
		}
	}
	if slices.ContainsFunc(cmds, func(cmd redis.Cmder) bool { return !isAnswered(cmd) }) {
		s.failed.Add(1)
		return false
	}
	s.acknowledged.Add(1)
	if !writes {
		return true
	}
	s.written.Store(form, true)
	if last := cmds[len(cmds)-1]; redis.ExecutionOf(last).Attempts > 1 {
		s.rescued.Add(1)
	}
	return true
}

// missing returns the forms that have had no acknowledged write.
func (s *score) missing() (names []string) {
	for _, f := range forms {
		if _, ok := s.written.Load(f.name); !ok {
			names = append(names, f.name)
		}
	}
	return names
}

func (s *score) String() string {
	return fmt.Sprintf("%d operations checked, %d writes of them after several attempts, %d failed, %d in doubt",
		s.acknowledged.Load(), s.rescued.Load(), s.failed.Load(), len(s.doubts.All()))
}
