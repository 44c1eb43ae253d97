package command

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/recent"
)

// ErrNoSource is the error of a script that needs a receipt, and of which only the hash is known.
var ErrNoSource = errors.New("redis: Once cannot cover EVALSHA without the script's source: use Script.Run or Eval")

// HashOf returns the SHA-1 by which a server knows a script.
func HashOf(source string) string {
	sum := sha1.Sum([]byte(source))
	return hex.EncodeToString(sum[:])
}

// NeedsSource reports whether a script that failed by its hash with err may run by its
// source. The server lacks the script, or has stopped it at its first write: only the
// source shows that it did nothing before that.
func NeedsSource(err error, source string) bool {
	if fault.IsNoScript(err) || errors.Is(err, ErrNoSource) {
		return true
	}
	return fault.StoppedAtFirstWrite(err) && !fault.IsInDoubt(err) && !cmdinfo.MayPublish(source)
}

// SetSource gives an EVALSHA or an EVALSHA_RO the source to fall back on.
func (s *State) SetSource(source string) { s.text = source }

// Source returns that of the script which the command runs, if it is known.
func (s *State) Source() (source string, ok bool) {
	if s.Is(cmdinfo.Inline) {
		return s.Arg(1), true
	}
	// A hook may have put another script in the place of the one that SetSource was given.
	return s.text, s.text != "" && !s.Is(cmdinfo.Declared) && s.Arg(1) == recentHashOf(s.text)
}

// ScriptHash returns that of the script which the command runs.
func (s *State) ScriptHash() string {
	if s.Is(cmdinfo.Inline) {
		return recentHashOf(s.Arg(1))
	}
	return s.Arg(1)
}

var hashes recent.Map[string, string]

// recentHashOf is HashOf, without hashing the same source at each call.
func recentHashOf(source string) string {
	hash, ok := hashes.Get(source)
	if !ok {
		hash = HashOf(source)
		hashes.Put(source, hash)
	}
	return hash
}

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

// FallBack changes a job that has failed into its other form, if it has one that may fare
// better, and reports whether it did.
func (j *Job) FallBack() bool {
	c := j.First()
	switch {
	case j.Kind == Pipeline:
		return false
	case errors.Is(c.Err, ErrSendAgain) && !c.IsFinal():
		j.Prepare()
		return true
	}
	return j.Kind == Single && !c.HasReceipt() && c.fallBackOnSource()
}

func (s *State) fallBackOnSource() bool {
	byHash := s.Is(cmdinfo.Script) && !s.Is(cmdinfo.Inline)
	if !byHash || s.fate != Answered {
		return false
	}
	source, isKnown := s.Source()
	if !isKnown || !NeedsSource(s.Err, source) {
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
