package redis

import (
	"fmt"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/command"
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

	state() *command.State
	// readReply decodes one value. It need not consume all of it.
	readReply(*proto.Reader) error
	// dropValue makes the value zero, so that an earlier call's cannot pass for this one's.
	dropValue()
}

// baseCmd is what all commands share. The state is a field, and baseCmd has only Cmder's
// methods, because the compiler copies each embedded method into every reply type.
type baseCmd struct{ s command.State }

// withArgs returns the base of the command args.
func withArgs(args []any) (c baseCmd) {
	c.s.SetArgs(args)
	return c
}

// withErr returns the base of a command that is only a result.
func withErr(err error) baseCmd { return baseCmd{command.State{Err: err}} }

func (c *baseCmd) state() *command.State { return &c.s }

// Args returns the name and the arguments. A hook may edit them in place.
func (c *baseCmd) Args() []any { return c.s.Args() }

// Name returns the command's name in lower case, such as "set".
func (c *baseCmd) Name() string { return c.s.Name() }

// FullName is Name with the subcommand of CLUSTER and COMMAND.
func (c *baseCmd) FullName() string { return fullName(&c.s) }

// SetFirstKeyPos says which argument routes the command in a Ring or Cluster.
func (c *baseCmd) SetFirstKeyPos(pos int8) { c.s.SetKeyPos(pos) }

// SetErr sets the command's error.
func (c *baseCmd) SetErr(err error) {
	c.s.Err = err
	c.s.Supply()
}

// Err returns the command's error.
func (c *baseCmd) Err() error { return c.s.Err }

func fullName(c *command.State) string {
	name := c.Name()
	showsSubcommand := name == "cluster" || name == "command"
	if showsSubcommand && len(c.PeekArgs()) > 1 {
		return name + " " + c.Arg(1)
	}
	return name
}

// format is String for a command with the given value.
func format(c *command.State, val any) string {
	args := c.PeekArgs()
	switch facts := cmdinfo.Lookup(args); {
	case facts.Is(cmdinfo.Secret):
		args = []any{facts.Name, redacted}
	case facts.Is(cmdinfo.TellsSecret) && val != nil:
		val = withoutPasswords(val)
	}
	var b []byte
	for i, arg := range args {
		if i > 0 {
			b = append(b, ' ')
		}
		b = appendReadable(b, arg)
	}
	if c.Err != nil {
		val = c.Err.Error()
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
// String, unless they are written by hand. Every SetVal calls State.Supply.
type result[T any] struct {
	baseCmd
	val T // mocking libraries set it by this name
}

// read decodes the value with dec.
func (c *result[T]) read(r *proto.Reader, dec proto.Decoder[T]) error {
	val, err := dec(r)
	if err != nil && !proto.IsPartial(err) {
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
