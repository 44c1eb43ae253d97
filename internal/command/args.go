package command

import (
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/proto"
)

// SetArgs sets the name and the arguments.
func (s *State) SetArgs(args []any) { s.args = args }

// SetKeyed makes s a command of a name and one key, which needs no slice of arguments.
func (s *State) SetKeyed(facts *cmdinfo.Command, key string) {
	s.facts = facts.Number
	s.text = key
}

// Keyed returns the key of a command that SetKeyed has made, until Args is called.
func (s *State) Keyed() (key string, ok bool) {
	if !s.isKeyed() {
		return "", false
	}
	return s.text, true
}

func (s *State) isKeyed() bool { return s.args == nil && s.facts != 0 }

// Args returns the name and the arguments. From now on that slice is what gets sent,
// since a hook may edit it. The engine uses PeekArgs, which keeps a keyed command keyed.
func (s *State) Args() []any {
	if s.isKeyed() {
		s.args = s.PeekArgs()
		s.text = ""
	}
	return s.args
}

// PeekArgs returns the name and the arguments, which are not to be edited.
func (s *State) PeekArgs() []any {
	if s.isKeyed() {
		return []any{s.Facts().Name, s.text}
	}
	return s.args
}

// Name returns the command's name in lower case.
func (s *State) Name() string {
	if s.isKeyed() {
		return s.Facts().Name
	}
	return strings.ToLower(s.Arg(0))
}

// Arg returns an argument as it is sent, or "" if it is missing or cannot be.
func (s *State) Arg(pos int) string {
	args := s.PeekArgs()
	if pos >= len(args) {
		return ""
	}
	text, _ := codec.Text(args[pos]) // sending reports the error
	return text
}

// AppendTo appends the command as it goes over the wire.
func (s *State) AppendTo(dst []byte) ([]byte, error) {
	if s.isKeyed() {
		dst = append(dst, s.Facts().KeyedHead...)
		return proto.AppendString(dst, s.text), nil
	}
	if len(s.args) == 0 {
		return dst, ErrNoName
	}
	dst = proto.AppendArrayLen(dst, len(s.args))
	for _, arg := range s.args {
		longer, err := codec.AppendArg(dst, arg)
		if err != nil {
			return dst, err
		}
		dst = longer
	}
	return dst, nil
}

// marshaledArgs returns a copy of the arguments in which those that are not plain have
// been replaced by their text, or nil if all are plain.
func (s *State) marshaledArgs() (marshaled []any, err error) {
	if len(s.args) == 0 {
		return nil, ErrNoName
	}
	for pos, arg := range s.args {
		if codec.IsPlain(arg) {
			continue
		}
		text, err := codec.Text(arg)
		if err != nil {
			return nil, err
		}
		if marshaled == nil {
			marshaled = slices.Clone(s.args)
		}
		marshaled[pos] = text
	}
	return marshaled, nil
}

// Lookup brings the command's facts up to date with its arguments, which a hook may have
// edited. All that follows in this file goes by the last Lookup.
func (s *State) Lookup() *cmdinfo.Command {
	if len(s.args) > 0 {
		s.facts = cmdinfo.Lookup(s.args).Number
	}
	return s.Facts()
}

// Facts returns what the command table says of the command.
func (s *State) Facts() *cmdinfo.Command { return cmdinfo.Numbered(s.facts) }

// Is reports whether the command has any of flags.
func (s *State) Is(flags cmdinfo.Flags) bool { return s.Facts().Is(flags) }

// IsWrite reports whether the command may change anything.
func (s *State) IsWrite() bool { return !s.Is(cmdinfo.ReadOnly) }

// ChangesData reports whether the command is a write that a WAIT would be about.
func (s *State) ChangesData() bool {
	return !s.Is(cmdinfo.ReadOnly | cmdinfo.Stateful | cmdinfo.TakesCursor)
}

// SearchName returns the name by which a command that is ByName is routed.
func (s *State) SearchName() (name string, ok bool) {
	if !s.Is(cmdinfo.ByName) {
		return "", false
	}
	return s.RoutingKey()
}

// OpensCursor reports whether the command may leave a cursor on its server.
func (s *State) OpensCursor() bool { return s.Facts().OpensCursor(s.args) }

// SuitsReplica reports whether a replica may answer the command. A cursor is opened on the
// master, where a client that has not seen it opened looks for it.
func (s *State) SuitsReplica() bool {
	return s.Is(cmdinfo.ReplicaOK) && !s.HasReceipt() && !s.OpensCursor()
}

// Overwrites reports whether the command sets or deletes whole values, whatever they were.
func (s *State) Overwrites() bool { return s.Facts().Overwrites(s.args) }

// BlocksFor returns whether the command may wait on the server, and its timeout, which
// is 0 for none.
func (s *State) BlocksFor() (timeout time.Duration, blocks bool) { return s.Facts().Blocks(s.args) }

// Blocks reports whether the command may wait on the server.
func (s *State) Blocks() bool {
	_, blocks := s.BlocksFor()
	return blocks
}

// WaitsForData tells a blocking pop or read from a WAIT, which finishes a write.
func (s *State) WaitsForData() bool { return s.Blocks() && !s.Is(cmdinfo.Vouches) }

// CursorPos returns the position of a scan's cursor, which follows any key.
func (s *State) CursorPos() int {
	if s.Facts().Fanout == cmdinfo.Cursor {
		return 1
	}
	return 2
}

// SetKeyPos says which argument routes the command.
func (s *State) SetKeyPos(pos int8) { s.keyPos = pos }

// KeyPos returns what SetKeyPos was given, or 0.
func (s *State) KeyPos() int { return int(s.keyPos) }

// RoutingKey returns the key that decides where the command goes.
func (s *State) RoutingKey() (key string, ok bool) {
	if s.isKeyed() {
		return s.text, true
	}
	pos := s.routingPos()
	if pos <= 0 || pos >= len(s.args) {
		return "", false
	}
	return s.Arg(pos), true
}

func (s *State) routingPos() int {
	switch {
	case s.keyPos > 0:
		return int(s.keyPos)
	case s.Is(cmdinfo.Unknown):
		return 1 // where nearly every command has it
	}
	return s.Facts().FirstKey(s.args)
}

// HasMoreKeys reports whether the command may have keys other than the one that
// routes it, for which the caller has not vouched with SetKeyPos.
func (s *State) HasMoreKeys() bool { return len(s.args) > 2 && s.keyPos <= 0 }

// AppendKeys appends the keys that the command table finds in the command.
func (s *State) AppendKeys(dst []string) []string {
	if s.isKeyed() {
		return append(dst, s.text)
	}
	var positions [8]int
	for _, pos := range s.Facts().AppendKeys(positions[:0], s.args) {
		dst = append(dst, s.Arg(pos))
	}
	return dst
}

// Keys returns the command's keys. Of an unknown command, that is the argument that routes it.
func (s *State) Keys() []string {
	if key, ok := s.RoutingKey(); ok && s.Is(cmdinfo.Unknown) {
		return []string{key}
	}
	return s.AppendKeys(nil)
}

// FirstKey returns the first key that the command table finds in the command, or "".
func (s *State) FirstKey() string {
	keys := s.AppendKeys(nil)
	if len(keys) == 0 {
		return ""
	}
	return keys[0]
}
