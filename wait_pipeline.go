package redis

import (
	"errors"
	"maps"
	"slices"
)

var (
	errWaitBypassed = errors.New("redis: WAIT cannot vouch for a write that was redirected to a node it did not ask")
	errWaitOutdated = errors.New("redis: WAIT fell short, and its count does not cover a write that was then tried again")
)

// withWaits returns the part of a pipeline that is to be tried again, with each WAIT
// that follows one of its writes: the first answer did not cover that write. The second
// may come from a server that lacks the writes which did run, so the first must have
// been enough for those.
func withWaits(tried, again []Cmder) []Cmder {
	if !slices.ContainsFunc(tried, vouches) {
		return again
	}
	var cmds []Cmder
	var rewrites, wrote bool
	for _, cmd := range tried {
		isOutdated := rewrites && vouches(cmd) && cmd.Err() == nil
		switch {
		case len(again) > 0 && again[0] == cmd:
			again = again[1:]
			rewrites = rewrites || isWrite(cmd)
			cmds = append(cmds, cmd)
		case isOutdated && wrote && !isSatisfied(cmd):
			cmd.SetErr(errWaitOutdated)
		case isOutdated:
			cmds = append(cmds, cmd)
		default:
			wrote = wrote || hasWritten(cmd)
		}
	}
	return cmds
}

// checkCoverage fails each WAIT that follows a write on a server which it did not ask.
// Its servers are chosen beforehand, and a redirect may lead to another.
func checkCoverage(spreads []*spread, sent []Cmder) {
	waits := map[*piece]*spread{} // by first piece
	for _, s := range spreads {
		if vouches(s.cmd) && s.cmd.Err() == nil {
			waits[s.pieces[0]] = s
		}
	}
	if len(waits) == 0 {
		return
	}
	written := map[string]bool{}
	for _, cmd := range sent {
		c := cmd.base()
		followsRedirects := len(c.storedKeys()) > 0
		if followsRedirects && hasWritten(cmd) && c.addr != nil {
			written[*c.addr] = true
		}
		if p, ok := cmd.(*piece); ok && waits[p] != nil {
			waits[p].failUnlessAsked(written)
		}
	}
}

// failUnlessAsked fails the command unless each of addrs has answered one of its pieces.
func (s *spread) failUnlessAsked(addrs map[string]bool) {
	unasked := maps.Clone(addrs)
	for _, p := range s.pieces {
		delete(unasked, ExecutionOf(p).Addr)
	}
	if len(unasked) > 0 {
		s.cmd.SetErr(errWaitBypassed)
		s.cmd.dropValue()
	}
}
