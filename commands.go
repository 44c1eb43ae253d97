package redis

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/command"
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
	ProbabilisticCmdable
	TimeseriesCmdable
	SearchCmdable
}

// cmdable runs or queues a command. The typed commands are its methods.
type cmdable func(ctx context.Context, cmd Cmder) error

// Do runs any command. Its reply has the protocol's own shape.
func (c cmdable) Do(ctx context.Context, args ...any) *Cmd {
	return run(ctx, c, NewCmd(ctx, args...))
}

// run runs or queues cmd, and returns it. Were it inlined, so would be the commands that call
// it, into every client's wrapper for them, which takes half as long again to compile.
//
//go:noinline
func run[C Cmder, F cmdable | statefulCmdable](ctx context.Context, process F, cmd C) C {
	_ = process(ctx, cmd) // the error is on the command
	return cmd
}

// runKeyed is run for a hot command that takes just a key, which costs no allocation for
// arguments. cmd has none yet.
//
//go:noinline
func runKeyed[C Cmder](ctx context.Context, process cmdable, cmd C, facts *cmdinfo.Command, key string) C {
	cmd.state().SetKeyed(facts, key)
	_ = process(ctx, cmd) // the error is on the command
	return cmd
}

// withStrings returns head followed by tail.
func withStrings(tail []string, head ...any) []any { return command.Strings(tail, head...) }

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

// appendOption appends an option's name and value, unless the value is zero.
func appendOption[T comparable](args []any, name string, value T) []any {
	var zero T
	if value == zero {
		return args
	}
	return append(args, name, value)
}

// appendIfPositive is appendOption for a number that also counts as unset if it is negative.
func appendIfPositive[N int | float64](args []any, name string, n N) []any {
	return appendOption(args, name, max(n, 0))
}

// appendCounted appends a keyword, the number of words, and the words.
func appendCounted[T any](args []any, keyword string, words []T) []any {
	return appendAll(append(args, keyword, len(words)), words)
}

// sortedPairs returns the names and values of m in turn, in an order that does not vary.
func sortedPairs[V any](m map[string]V) []any {
	pairs := make([]any, 0, 2*len(m))
	for _, name := range slices.Sorted(maps.Keys(m)) {
		pairs = append(pairs, name, m[name])
	}
	return pairs
}

// countTrue is for options that exclude each other.
func countTrue(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// invalid returns an argument that cannot be sent, so that its command, and a
// pipeline that holds it, fails with the given error and sends nothing.
func invalid(format string, a ...any) any {
	return codec.Invalid{Err: codec.ArgumentError{Err: fmt.Errorf("redis: "+format, a...)}}
}

// validArgs returns args, unless one of them is invalid.
func validArgs(args []any) ([]any, error) {
	for _, arg := range args {
		if bad, ok := arg.(codec.Invalid); ok {
			return nil, bad.Err
		}
	}
	return args, nil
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

// KeepTTL is the expiration that keeps the one that the key has.
const KeepTTL = -1

// longAgo is a Unix time in milliseconds that has passed on every server's clock.
const longAgo = 1

// shortestBlock is the timeout, in seconds, of a blocking command that is not to
// wait. Redis before 7.2 rounds 0.001 down to 0, which is for ever.
const shortestBlock = 0.002

// hasPassed reports whether d is the time until a moment in the past. Three
// negative durations are not: programs use -1, -2 and -1 s to mean "none".
func hasPassed(d time.Duration) bool {
	return d < -2 && d != -time.Second
}

// seconds cuts d to whole seconds, but a positive d to no less than 1.
func seconds(d time.Duration) int64 { return atLeastOne(d, time.Second) }

// millis cuts d to whole milliseconds, but a positive d to no less than 1.
func millis(d time.Duration) int64 { return atLeastOne(d, time.Millisecond) }

func atLeastOne(d, unit time.Duration) int64 {
	if d > 0 && d < unit {
		return 1
	}
	return int64(d / unit)
}

// timeLeft returns d, or 0 if d has passed.
func timeLeft(d time.Duration) time.Duration {
	if hasPassed(d) {
		return 0
	}
	return d
}

// blockSeconds returns the timeout argument of a command like BLPOP.
func blockSeconds(timeout time.Duration) any {
	if hasPassed(timeout) {
		return shortestBlock
	}
	return seconds(timeout)
}

// blockMillis returns the timeout argument of a command like WAIT.
func blockMillis(timeout time.Duration) int64 {
	if hasPassed(timeout) {
		return 1
	}
	return millis(timeout)
}

// appendExpiry appends SET's option for an expiration, if it needs one.
func appendExpiry(args []any, d time.Duration) []any {
	if d == KeepTTL {
		return append(args, "keepttl")
	}
	return appendLifetime(args, d)
}

// appendLifetime is appendExpiry for a command that has no KEEPTTL.
func appendLifetime(args []any, d time.Duration) []any {
	switch {
	case hasPassed(d):
		return append(args, "pxat", longAgo)
	case d <= 0:
		return args
	case d%time.Second == 0:
		return append(args, "ex", seconds(d))
	}
	return append(args, "px", millis(d))
}

// restoreArgs returns a call of RESTORE, which takes a time to live of 0 for none.
func restoreArgs(key string, ttl time.Duration, value string) []any {
	if hasPassed(ttl) {
		return []any{"restore", key, longAgo, value, "absttl"}
	}
	return []any{"restore", key, millis(ttl), value}
}
