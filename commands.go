package redis

import (
	"context"
	"fmt"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/codec"
)

// Cmdable is the commands that every client and pipeline has.
type Cmdable interface {
	Pipeline() Pipeliner
	Pipelined(ctx context.Context, fn func(Pipeliner) error) ([]Cmder, error)
	TxPipeline() Pipeliner
	TxPipelined(ctx context.Context, fn func(Pipeliner) error) ([]Cmder, error)

	serverCmdable

	StringCmdable
	GenericCmdable
	HashCmdable
	ListCmdable
	SetCmdable
	SortedSetCmdable
	BitMapCmdable
	HyperLogLogCmdable
	GeoCmdable
	StreamCmdable
	ScriptingFunctionsCmdable
	ACLCmdable
	ClusterCmdable
	PubSubCmdable
	ArrayCmdable
	VectorSetCmdable
	JSONCmdable
	bloomCmdable
}

// cmdable runs or queues a command. The typed commands are its methods.
type cmdable func(ctx context.Context, cmd Cmder) error

// Do runs any command. Its reply has the protocol's own shape.
func (c cmdable) Do(ctx context.Context, args ...any) *Cmd {
	return run(ctx, c, NewCmd(ctx, args...))
}

// run runs or queues cmd, and returns it.
func run[C Cmder, F cmdable | statefulCmdable](ctx context.Context, process F, cmd C) C {
	_ = process(ctx, cmd) // the error is on the command
	return cmd
}

// keyed is the base of a hot command that takes just a key. It costs no
// allocation for arguments.
func keyed[T any](facts *cmdinfo.Command, key string) result[T] {
	return result[T]{baseCmd: baseCmd{facts: facts, key: key}}
}

// withStrings returns head followed by tail.
func withStrings(tail []string, head ...any) []any {
	return appendAll(append(make([]any, 0, len(head)+len(tail)), head...), tail)
}

// withValues returns head followed by tail, of which a sole slice, map or tagged
// struct is flattened.
func withValues(tail []any, head ...any) []any {
	return codec.Flatten(append(make([]any, 0, len(head)+len(tail)), head...), tail)
}

func appendAll[T any](args []any, values []T) []any {
	for _, v := range values {
		args = append(args, v)
	}
	return args
}

// appendIf appends words if cond holds.
func appendIf(args []any, cond bool, words ...any) []any {
	if cond {
		return append(args, words...)
	}
	return args
}

// invalid returns an argument that cannot be sent, so that its command, and a
// pipeline that holds it, fails with the given error and sends nothing.
func invalid(format string, a ...any) any {
	return codec.Invalid{Err: fmt.Errorf("redis: "+format, a...)}
}

// orZero returns what p points to, so that nil options are the zero ones.
func orZero[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// nilOptions returns the arguments of a command that cannot do without the
// options that it was given a nil pointer to.
func nilOptions[T any](name string, options *T) []any {
	return []any{name, invalid("%s needs options, and the %T is nil", name, options)}
}
