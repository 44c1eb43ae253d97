package redis

import (
	"context"
	"errors"
	"strings"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
)

// ErrNoScript reports that the server has not cached a script with that hash.
var ErrNoScript = fault.NoScript

var errNilScripter = errors.New("redis: the Scripter is nil")

// Scripter is what a Script needs of a client or a pipeline.
type Scripter interface {
	Eval(ctx context.Context, script string, keys []string, args ...any) *Cmd
	EvalRO(ctx context.Context, script string, keys []string, args ...any) *Cmd
	EvalSha(ctx context.Context, sha1 string, keys []string, args ...any) *Cmd
	EvalShaRO(ctx context.Context, sha1 string, keys []string, args ...any) *Cmd
	ScriptExists(ctx context.Context, hashes ...string) *BoolSliceCmd
	ScriptLoad(ctx context.Context, script string) *StringCmd
}

// Script is a Lua script with its hash. It is safe for concurrent use, with any
// number of clients.
type Script struct {
	src, hash string
	// mimicsMiss is set if an error of its own might pass for a cache miss.
	mimicsMiss bool
	terms      *command.Terms // nil unless it is idempotent
}

// NewScript returns the script with this source. Pass values to it as keys and
// arguments: the server caches each different source.
func NewScript(src string) *Script {
	return &Script{src: src, hash: command.HashOf(src), mimicsMiss: strings.Contains(src, "NOSCRIPT")}
}

// Idempotent returns the same script, declared harmless to run twice. It is retried as
// under [Idempotent], unless its context says otherwise. s stays as it is.
func (s *Script) Idempotent() *Script {
	declared := *s
	declared.terms = &command.Terms{Harmless: s.hash}
	return &declared
}

// declare returns ctx with what the script says of itself.
func (s *Script) declare(ctx context.Context) context.Context {
	if s.terms == nil {
		return ctx
	}
	return command.WithTerms(ctx, s.terms)
}

// Hash returns the SHA-1 of the source, by which the server knows the script.
func (s *Script) Hash() string { return s.hash }

// Run runs the script once, whether or not the server has cached it. It sends
// the hash, and then the source if the server asks for it, which hooks see as one
// call. In a pipeline or a transaction it sends the source at once, so that the
// script keeps its place.
func (s *Script) Run(ctx context.Context, c Scripter, keys []string, args ...any) *Cmd {
	if !s.mimicsMiss {
		cmd := orRefusing(c).EvalSha(s.offer(s.declare(ctx), c), s.hash, keys, args...)
		if s.settles(cmd) {
			return cmd
		}
	}
	return s.Eval(ctx, c, keys, args...)
}

// RunRO is Run for a script that only reads. It needs Redis 7.
func (s *Script) RunRO(ctx context.Context, c Scripter, keys []string, args ...any) *Cmd {
	if !s.mimicsMiss {
		cmd := s.EvalShaRO(s.offer(ctx, c), c, keys, args...)
		if s.settles(cmd) {
			return cmd
		}
	}
	return s.EvalRO(ctx, c, keys, args...)
}

// A scriptContext takes a script's source through Scripter.EvalSha, which has no parameter
// for it, so that the engine can fall back on it beneath the hooks.
type scriptContext struct {
	context.Context
	source string
}

// offer returns ctx with the source, if c is or embeds one of our clients. Any other Scripter
// may be a mock that expects the caller's own context.
func (s *Script) offer(ctx context.Context, c Scripter) context.Context {
	if _, ours := c.(interface {
		evalSha(context.Context, []any) *Cmd
	}); ours {
		return &scriptContext{ctx, s.src}
	}
	return ctx
}

// settles reports whether cmd, which was made with the hash, needs no second call with the source.
func (s *Script) settles(cmd *Cmd) bool {
	c := cmd.state()
	// The command tells that it is in a pipeline, which a wrapper's type may hide.
	if c.IsQueued() && c.Arg(1) == s.hash {
		c.UseSource(s.src)
	}
	hasSource := c.Is(cmdinfo.Inline) || c.HasReceipt()
	return hasSource || !command.NeedsSource(c.Err, s.src)
}

// Eval runs the script by sending its source.
func (s *Script) Eval(ctx context.Context, c Scripter, keys []string, args ...any) *Cmd {
	return orRefusing(c).Eval(s.declare(ctx), s.src, keys, args...)
}

// EvalRO is Eval for a script that only reads.
func (s *Script) EvalRO(ctx context.Context, c Scripter, keys []string, args ...any) *Cmd {
	return orRefusing(c).EvalRO(ctx, s.src, keys, args...)
}

// EvalSha runs the script by its hash, or fails with ErrNoScript. Under [Once] it runs
// whether or not the server has cached it.
func (s *Script) EvalSha(ctx context.Context, c Scripter, keys []string, args ...any) *Cmd {
	ctx = s.declare(ctx)
	if terms := command.TermsOf(ctx); terms != nil && terms.Remedy == command.AskServer {
		ctx = s.offer(ctx, c)
	}
	return orRefusing(c).EvalSha(ctx, s.hash, keys, args...)
}

// EvalShaRO is EvalSha for a script that only reads.
func (s *Script) EvalShaRO(ctx context.Context, c Scripter, keys []string, args ...any) *Cmd {
	return orRefusing(c).EvalShaRO(ctx, s.hash, keys, args...)
}

// Exists reports whether the server has cached the script.
func (s *Script) Exists(ctx context.Context, c Scripter) *BoolSliceCmd {
	return orRefusing(c).ScriptExists(ctx, s.hash)
}

// Load has the server cache the script, and returns its hash.
func (s *Script) Load(ctx context.Context, c Scripter) *StringCmd {
	return orRefusing(c).ScriptLoad(ctx, s.src)
}

// orRefusing returns c, or in place of nil a Scripter whose commands say so.
func orRefusing(c Scripter) Scripter {
	if c != nil {
		return c
	}
	return cmdable(func(_ context.Context, cmd Cmder) error {
		cmd.SetErr(errNilScripter)
		return errNilScripter
	})
}
