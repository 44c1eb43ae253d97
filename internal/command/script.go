package command

import (
	"crypto/sha1"
	"encoding/hex"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/fault"
)

// HashOf returns the SHA-1 by which a server knows a script.
func HashOf(source string) string {
	sum := sha1.Sum([]byte(source))
	return hex.EncodeToString(sum[:])
}

// NeedsSource reports whether a script that failed by its hash with err may run by its
// source. The server lacks the script, or has stopped it at its first write: only the
// source shows that it did nothing before that.
func NeedsSource(err error, source string) bool {
	if fault.IsNoScript(err) {
		return true
	}
	return fault.StoppedAtFirstWrite(err) && !fault.IsInDoubt(err) && !cmdinfo.MayPublish(source)
}

// SetSource gives an EVALSHA or an EVALSHA_RO the source to fall back on.
func (s *State) SetSource(source string) { s.text = source }

// UseSource turns an EVALSHA or an EVALSHA_RO into the command that sends the source.
func (s *State) UseSource(source string) {
	name := "eval"
	if s.Lookup().Is(cmdinfo.ReadOnly) {
		name = "eval_ro"
	}
	s.args[0] = name
	s.args[1] = source
	s.Lookup()
}

// FallBack changes a command that has failed into its other form, if it has one that may
// fare better, and reports whether it did.
func (s *State) FallBack() bool {
	source := s.text
	byHash := s.Is(cmdinfo.Script) && !s.Is(cmdinfo.Inline|cmdinfo.Declared)
	if !byHash || source == "" || s.fate != Answered || !NeedsSource(s.Err, source) {
		return false
	}
	if s.Arg(1) != HashOf(source) { // a hook has put another script in its place
		return false
	}
	s.UseSource(source)
	s.Prepare()
	return true
}

func (s *State) hasFallenBack() bool { return s.text != "" && s.Is(cmdinfo.Inline) }

// mayHavePublished reports whether a script may have sent a message before its
// first write. Of one that is run by its hash, nothing is known.
func (s *State) mayHavePublished() bool {
	if s.Is(cmdinfo.Declared) {
		return false
	}
	return !s.Is(cmdinfo.Inline) || cmdinfo.MayPublish(s.Arg(1))
}
