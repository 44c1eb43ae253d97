package redis

import (
	"context"
	"time"

	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

// ScriptingFunctionsCmdable is the commands on scripts and functions.
type ScriptingFunctionsCmdable interface {
	Eval(ctx context.Context, script string, keys []string, args ...any) *Cmd
	EvalRO(ctx context.Context, script string, keys []string, args ...any) *Cmd
	EvalSha(ctx context.Context, sha1 string, keys []string, args ...any) *Cmd
	EvalShaRO(ctx context.Context, sha1 string, keys []string, args ...any) *Cmd
	FCall(ctx context.Context, function string, keys []string, args ...any) *Cmd
	FCallRO(ctx context.Context, function string, keys []string, args ...any) *Cmd
	FCallRo(ctx context.Context, function string, keys []string, args ...any) *Cmd
	FunctionDelete(ctx context.Context, libName string) *StringCmd
	FunctionDump(ctx context.Context) *StringCmd
	FunctionFlush(ctx context.Context) *StringCmd
	FunctionFlushAsync(ctx context.Context) *StringCmd
	FunctionKill(ctx context.Context) *StringCmd
	FunctionList(ctx context.Context, q FunctionListQuery) *FunctionListCmd
	FunctionLoad(ctx context.Context, code string) *StringCmd
	FunctionLoadReplace(ctx context.Context, code string) *StringCmd
	FunctionRestore(ctx context.Context, libDump string) *StringCmd
	FunctionStats(ctx context.Context) *FunctionStatsCmd
	ScriptExists(ctx context.Context, hashes ...string) *BoolSliceCmd
	ScriptFlush(ctx context.Context) *StatusCmd
	ScriptKill(ctx context.Context) *StatusCmd
	ScriptLoad(ctx context.Context, script string) *StringCmd
}

// Eval runs a Lua script, which sees keys as KEYS and args as ARGV. A sole
// slice, map or tagged struct in args is flattened.
func (c cmdable) Eval(ctx context.Context, script string, keys []string, args ...any) *Cmd {
	return run(ctx, c, NewCmd(ctx, scriptArgs("eval", script, keys, args)...))
}

// EvalRO is Eval for a script that only reads. It needs Redis 7.
func (c cmdable) EvalRO(ctx context.Context, script string, keys []string, args ...any) *Cmd {
	return run(ctx, c, NewCmd(ctx, scriptArgs("eval_ro", script, keys, args)...))
}

// EvalSha is Eval for a script that the server has cached, or else ErrNoScript.
func (c cmdable) EvalSha(ctx context.Context, sha1 string, keys []string, args ...any) *Cmd {
	return c.evalSha(ctx, scriptArgs("evalsha", sha1, keys, args))
}

// EvalShaRO is EvalSha for a script that only reads. It needs Redis 7.
func (c cmdable) EvalShaRO(ctx context.Context, sha1 string, keys []string, args ...any) *Cmd {
	return c.evalSha(ctx, scriptArgs("evalsha_ro", sha1, keys, args))
}

// ScriptExists reports, for each hash, whether its script is cached.
func (c cmdable) ScriptExists(ctx context.Context, hashes ...string) *BoolSliceCmd {
	return run(ctx, c, NewBoolSliceCmd(ctx, withStrings(hashes, "script", "exists")...))
}

// ScriptFlush empties the script cache.
func (c cmdable) ScriptFlush(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "script", "flush"))
}

// ScriptKill ends the running script, unless it has written.
func (c cmdable) ScriptKill(ctx context.Context) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "script", "kill"))
}

// ScriptLoad caches a script without running it, and returns its hash.
func (c cmdable) ScriptLoad(ctx context.Context, script string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "script", "load", script))
}

// FCall calls a function of a loaded library. Functions need Redis 7.
func (c cmdable) FCall(ctx context.Context, function string, keys []string, args ...any) *Cmd {
	return run(ctx, c, NewCmd(ctx, functionArgs("fcall", function, keys, args)...))
}

// FCallRO is FCall for a function that has the no-writes flag.
func (c cmdable) FCallRO(ctx context.Context, function string, keys []string, args ...any) *Cmd {
	return run(ctx, c, NewCmd(ctx, functionArgs("fcall_ro", function, keys, args)...))
}

// FCallRo is another name for FCallRO.
func (c cmdable) FCallRo(ctx context.Context, function string, keys []string, args ...any) *Cmd {
	return c.FCallRO(ctx, function, keys, args...)
}

// FunctionDelete deletes a library.
func (c cmdable) FunctionDelete(ctx context.Context, libName string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "function", "delete", libName))
}

// FunctionDump returns all libraries, in the form that FunctionRestore takes.
func (c cmdable) FunctionDump(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "function", "dump"))
}

// FunctionFlush deletes all libraries.
func (c cmdable) FunctionFlush(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "function", "flush"))
}

// FunctionFlushAsync is FunctionFlush, with the memory freed in the background.
func (c cmdable) FunctionFlushAsync(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "function", "flush", "async"))
}

// FunctionKill ends the running function, unless it has written.
func (c cmdable) FunctionKill(ctx context.Context) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "function", "kill"))
}

// FunctionList returns the libraries that match q.
func (c cmdable) FunctionList(ctx context.Context, q FunctionListQuery) *FunctionListCmd {
	args := appendOption([]any{"function", "list"}, "libraryname", q.LibraryNamePattern)
	return run(ctx, c, NewFunctionListCmd(ctx, appendIf(args, q.WithCode, "withcode")...))
}

// FunctionLoad loads a new library, and returns its name.
func (c cmdable) FunctionLoad(ctx context.Context, code string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "function", "load", code))
}

// FunctionLoadReplace is FunctionLoad, replacing any library of the same name.
func (c cmdable) FunctionLoadReplace(ctx context.Context, code string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "function", "load", "replace", code))
}

// FunctionRestore adds the libraries that FunctionDump returned.
func (c cmdable) FunctionRestore(ctx context.Context, libDump string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "function", "restore", libDump))
}

// FunctionStats describes the engines and the function that is running.
func (c cmdable) FunctionStats(ctx context.Context) *FunctionStatsCmd {
	return run(ctx, c, NewFunctionStatsCmd(ctx, "function", "stats"))
}

// evalSha gives every server's wording of a cache miss as ErrNoScript.
func (c cmdable) evalSha(ctx context.Context, args []any) *Cmd {
	cmd := NewCmd(ctx, args...)
	if offered, ok := ctx.(*scriptContext); ok {
		cmd.s.SetSource(offered.source)
		ctx = offered.Context
	}
	run(ctx, c, cmd)
	if _, bare := cmd.s.Err.(Error); bare && fault.IsNoScript(cmd.s.Err) { //nolint:errorlint // a hook's wrapping stays
		cmd.s.Err = ErrNoScript
	}
	return cmd
}

func scriptArgs(name, script string, keys []string, values []any) []any {
	args := append(make([]any, 0, 3+len(keys)+len(values)), name, script, len(keys))
	args = appendAll(args, keys)
	return codec.Flatten(args, values)
}

// functionArgs is scriptArgs, except that a sole nil is an argument.
func functionArgs(name, function string, keys []string, values []any) []any {
	args := scriptArgs(name, function, keys, values)
	if isSoleNil(values) {
		args = append(args, nil)
	}
	return args
}

func isSoleNil(values []any) bool {
	return len(values) == 1 && values[0] == nil
}

// FunctionListQuery is the options of FunctionList.
type FunctionListQuery struct {
	LibraryNamePattern string // a glob; empty matches all
	WithCode           bool   // fill in Library.Code
}

// Library is a library of functions.
type Library struct {
	Name      string
	Engine    string
	Functions []Function
	Code      string // empty without FunctionListQuery.WithCode
}

// Function is a function of a Library.
type Function struct {
	Name        string
	Description string
	Flags       []string
}

// FunctionListCmd is the reply to FUNCTION LIST.
type FunctionListCmd struct{ result[[]Library] }

func (c *FunctionListCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(readLibrary))
}

// First returns the first library, or Nil if there is none.
func (c *FunctionListCmd) First() (*Library, error) {
	if c.s.Err != nil {
		return nil, c.s.Err
	}
	if len(c.val) == 0 {
		return nil, Nil
	}
	return &c.val[0], nil
}

func readLibrary(r *proto.Reader) (l Library, err error) {
	err = proto.Record(r, proto.Fields{
		"library_name": proto.Into(&l.Name, proto.String),
		"engine":       proto.Into(&l.Engine, proto.String),
		"functions":    proto.Into(&l.Functions, proto.SliceOf(readFunction)),
		"library_code": proto.Into(&l.Code, proto.String),
	})
	return l, err
}

func readFunction(r *proto.Reader) (f Function, err error) {
	err = proto.Record(r, proto.Fields{
		"name":        proto.Into(&f.Name, proto.String),
		"description": proto.Into(&f.Description, proto.String),
		"flags":       proto.Into(&f.Flags, readStrings),
	})
	return f, err
}

// FunctionStats describes a server's function engines and what they are running.
type FunctionStats struct {
	Engines []Engine

	running    *RunningScript
	allRunning []RunningScript
}

// Engine is the interpreter of one language.
type Engine struct {
	Language       string
	LibrariesCount int64
	FunctionsCount int64
}

// RunningScript is a call of a function that has not returned yet.
type RunningScript struct {
	Name     string
	Command  []string
	Duration time.Duration
}

// Running reports whether a function is running.
func (s *FunctionStats) Running() bool { return s.running != nil }

// RunningScript returns the function that is running, if there is one.
func (s *FunctionStats) RunningScript() (RunningScript, bool) {
	if s.running == nil {
		return RunningScript{}, false
	}
	return *s.running, true
}

// AllRunningScripts returns the functions that run on the shards of a Redis
// Enterprise database. Other servers report none here.
func (s *FunctionStats) AllRunningScripts() []RunningScript { return s.allRunning }

// FunctionStatsCmd is the reply to FUNCTION STATS.
type FunctionStatsCmd struct{ result[FunctionStats] }

func (c *FunctionStatsCmd) readReply(r *proto.Reader) error { return c.read(r, readFunctionStats) }

func readFunctionStats(r *proto.Reader) (s FunctionStats, err error) {
	err = proto.Record(r, proto.Fields{
		"running_script":      proto.Into(&s.running, proto.PointerTo(readRunningScript)),
		"all_running_scripts": proto.Into(&s.allRunning, proto.SliceOf(readRunningScript)),
		"engines":             proto.Into(&s.Engines, proto.PairsOf(readEngine)),
	})
	return s, err
}

func readRunningScript(r *proto.Reader) (s RunningScript, err error) {
	err = proto.Record(r, proto.Fields{
		"name":        proto.Into(&s.Name, proto.String),
		"command":     proto.Into(&s.Command, readStrings),
		"duration_ms": proto.Into(&s.Duration, readMillis),
	})
	return s, err
}

func readEngine(r *proto.Reader) (e Engine, err error) {
	e.Language, err = proto.String(r)
	if err != nil {
		return e, err
	}
	err = proto.Record(r, proto.Fields{
		"libraries_count": proto.Into(&e.LibrariesCount, proto.Int),
		"functions_count": proto.Into(&e.FunctionsCount, proto.Int),
	})
	return e, err
}
