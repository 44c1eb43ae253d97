package redis

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/proto"
)

//go:generate go run ./internal/gen/replies
//go:generate go run ./internal/gen/goredis

// Cmder is a command with its result. Every *XxxCmd implements it.
type Cmder interface {
	// Name returns the command's name in lower case, such as "set".
	Name() string
	// FullName is Name with the subcommand of CLUSTER and COMMAND.
	FullName() string
	// Args returns the name and the arguments. A hook may edit them in place.
	Args() []any
	// String shows the command and its result, without passwords.
	String() string
	// SetFirstKeyPos says which argument routes the command in a Ring or Cluster.
	SetFirstKeyPos(int8)
	// SetErr sets the command's error.
	SetErr(error)
	// Err returns the command's error.
	Err() error

	base() *baseCmd
	// readReply decodes one value. It need not consume all of it.
	readReply(*proto.Reader) error
	// dropValue makes the value zero, so that an earlier call's cannot pass for this one's.
	dropValue()
}

// A fate is how far a command got in its last attempt.
type fate uint8

const (
	unsent   fate = iota // the server has not seen it
	lost                 // it was sent, and no reply came
	answered             // its reply was read
)

// marks are the yes-or-no facts about a command's execution.
type marks uint8

const (
	markFinal     marks = 1 << iota // the last attempt must not be repeated
	markMaybeRan                    // a write whose reply was lost in some attempt
	markAsking                      // to be sent after ASKING
	markQueued                      // in a pipeline that has not been sent
	markInCluster                   // routed by a slot map, so that a redirect is no reply
	markCached                      // answered from the client-side cache
)

// baseCmd is what all commands share. With a string it fills a 96-byte
// allocation, so a new field costs every Get.
type baseCmd struct {
	// A command of a name and one key has only facts and key, until Args is
	// called. From then on args is what gets sent.
	args  []any
	facts *cmdinfo.Command
	key   string
	err   error

	addr     *string // of the server that was tried last
	waited   uint32  // microseconds spent waiting for a connection
	attempts uint8
	keyPos   int8
	fate     fate
	marks    marks
}

var unknownCommand = cmdinfo.Named("")

func (c *baseCmd) base() *baseCmd { return c }

func (c *baseCmd) isKeyed() bool { return c.args == nil && c.facts != nil }

// lookup returns the command's facts, which a hook may have changed by editing
// its arguments.
func (c *baseCmd) lookup() *cmdinfo.Command {
	if len(c.args) > 0 {
		c.facts = cmdinfo.Lookup(c.args)
	} else if c.facts == nil {
		return unknownCommand
	}
	return c.facts
}

// is reports whether the command had any of flags at its last lookup.
func (c *baseCmd) is(flags cmdinfo.Flags) bool { return c.facts != nil && c.facts.Is(flags) }

// isWrite reports whether cmd may change anything, as of its last lookup.
func isWrite(cmd Cmder) bool { return !cmd.base().is(cmdinfo.ReadOnly) }

// routingKey returns the key that decides where the command goes, as of its
// last lookup.
func (c *baseCmd) routingKey() (key string, ok bool) {
	if c.isKeyed() {
		return c.key, true
	}
	pos := int(c.keyPos)
	if pos <= 0 && c.facts != nil {
		if pos = c.facts.FirstKey(c.args); c.is(cmdinfo.Unknown) {
			pos = 1 // where nearly every command has it
		}
	}
	if pos <= 0 || pos >= len(c.args) {
		return "", false
	}
	return c.stringArg(pos), true
}

// appendKeys appends the command's keys, as of its last lookup.
func (c *baseCmd) appendKeys(dst []string) []string {
	if c.isKeyed() {
		return append(dst, c.key)
	}
	if c.facts == nil {
		return dst
	}
	var positions [8]int
	for _, pos := range c.facts.AppendKeys(positions[:0], c.args) {
		dst = append(dst, c.stringArg(pos))
	}
	return dst
}

// stringArg returns an argument as it is sent, or "" if it is missing or cannot be.
func (c *baseCmd) stringArg(pos int) string {
	args := c.peekArgs()
	if pos >= len(args) {
		return ""
	}
	s, _ := codec.Text(args[pos]) // sending reports the error
	return s
}

// peekArgs is Args without its effect on the command.
func (c *baseCmd) peekArgs() []any {
	if c.isKeyed() {
		return []any{c.facts.Name, c.key}
	}
	return c.args
}

// Args returns the name and the arguments. A hook may edit them in place.
func (c *baseCmd) Args() []any {
	if c.isKeyed() {
		c.args = c.peekArgs()
	}
	return c.args
}

// Name returns the command's name in lower case, such as "set".
func (c *baseCmd) Name() string {
	if c.isKeyed() {
		return c.facts.Name
	}
	return strings.ToLower(c.stringArg(0))
}

// FullName is Name with the subcommand of CLUSTER and COMMAND.
func (c *baseCmd) FullName() string {
	name := c.Name()
	if len(c.args) > 1 && (name == "cluster" || name == "command") {
		return name + " " + c.stringArg(1)
	}
	return name
}

// SetFirstKeyPos says which argument routes the command in a Ring or Cluster.
func (c *baseCmd) SetFirstKeyPos(pos int8) { c.keyPos = pos }

// SetErr sets the command's error.
func (c *baseCmd) SetErr(err error) { c.err = err }

// Err returns the command's error.
func (c *baseCmd) Err() error { return c.err }

// begin forgets an earlier call of the same command.
func (c *baseCmd) begin() {
	c.err, c.addr, c.waited, c.attempts, c.fate, c.marks = nil, nil, 0, 0, unsent, 0
}

// tried records an attempt on the server at addr.
func (c *baseCmd) tried(addr *string, waited time.Duration) {
	c.addr = addr
	c.waited = uint32(min(int64(c.waited)+waited.Microseconds(), math.MaxUint32))
	if c.attempts < math.MaxUint8 {
		c.attempts++
	}
}

// reject fails the command for good, without sending it.
func (c *baseCmd) reject(err error) {
	c.err, c.fate = err, unsent
	c.marks |= markFinal
}

// format is String for a command with the given value.
func (c *baseCmd) format(val any) string {
	args := c.peekArgs()
	if facts := cmdinfo.Lookup(args); facts.Is(cmdinfo.Secret) {
		args = []any{facts.Name, "(redacted)"}
	} else if facts == configGetFacts && val != nil {
		val = withoutPasswords(val)
	}
	var b []byte
	for i, arg := range args {
		if i > 0 {
			b = append(b, ' ')
		}
		b = appendReadable(b, arg)
	}
	if c.err != nil {
		val = c.err.Error()
	}
	if val != nil {
		b = appendReadable(append(b, ": "...), val)
	}
	return string(b)
}

func appendReadable(b []byte, v any) []byte {
	switch v.(type) {
	case string, []byte, float32, float64, time.Time:
		s, _ := codec.Text(v) // cannot fail for these
		return append(b, s...)
	}
	return fmt.Append(b, v)
}

// result is the base of a reply type with one value. For each exported struct
// that embeds it, go generate writes the constructor, Val, Result, SetVal and
// String, unless they are written by hand.
type result[T any] struct {
	baseCmd
	val T // mocking libraries set it by this name
}

// read decodes the value with dec.
func (c *result[T]) read(r *proto.Reader, dec proto.Decoder[T]) error {
	val, err := dec(r)
	if err != nil {
		var zero T
		val = zero
	}
	c.val = val
	return err
}

func (c *result[T]) dropValue() {
	var zero T
	c.val = zero
}
