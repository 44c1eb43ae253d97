package redis

import (
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
)

// ErrNoScript reports that the server has not cached a script with that hash.
var ErrNoScript = proto.RedisError("NOSCRIPT No matching script. Please use EVAL.")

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
}

// NewScript returns the script with this source. Pass values to it as keys and
// arguments: the server caches each different source.
func NewScript(src string) *Script {
	sum := sha1.Sum([]byte(src))
	return &Script{src: src, hash: hex.EncodeToString(sum[:]), mimicsMiss: strings.Contains(src, "NOSCRIPT")}
}

// Hash returns the SHA-1 of the source, by which the server knows the script.
func (s *Script) Hash() string { return s.hash }

// Run runs the script once, whether or not the server has cached it. It sends
// the hash, and then the source if the server asks for it. In a pipeline or a
// transaction it sends the source at once, so that the script keeps its place.
func (s *Script) Run(ctx context.Context, c Scripter, keys []string, args ...any) *Cmd {
	return s.run("eval",
		func() *Cmd { return s.EvalSha(ctx, c, keys, args...) },
		func() *Cmd { return s.Eval(ctx, c, keys, args...) })
}

// RunRO is Run for a script that only reads. It needs Redis 7.
func (s *Script) RunRO(ctx context.Context, c Scripter, keys []string, args ...any) *Cmd {
	return s.run("eval_ro",
		func() *Cmd { return s.EvalShaRO(ctx, c, keys, args...) },
		func() *Cmd { return s.EvalRO(ctx, c, keys, args...) })
}

func (s *Script) run(eval string, byHash, bySource func() *Cmd) *Cmd {
	if s.mimicsMiss {
		return bySource()
	}
	cmd := byHash()
	// The command tells that it is in a pipeline, which a wrapper's type may hide.
	if cmd.marks&markQueued != 0 && cmd.stringArg(1) == s.hash {
		cmd.args[0], cmd.args[1] = eval, s.src
	} else if isCacheMiss(cmd.err) || s.hadNoEffect(cmd.err) {
		return bySource()
	}
	return cmd
}

// hadNoEffect reports whether the script was refused before it did anything. The
// client cannot tell that from a hash, so it retries such a script only by its source.
func (s *Script) hadNoEffect(err error) bool {
	if !stoppedAtFirstWrite(serverText(err)) {
		return false
	}
	return !errors.Is(err, ErrOutcomeUnknown) && !cmdinfo.MayPublish(s.src)
}

// isCacheMiss reports whether EVALSHA found no script. A script can write and
// then return any error, so only the servers' own wordings count.
func isCacheMiss(err error) bool {
	if err == nil {
		return false
	}
	text := cmp.Or(serverText(err), err.Error())
	switch strings.TrimSuffix(strings.TrimPrefix(text, "ERR "), ".") {
	case "NOSCRIPT No matching script. Please use EVAL", "NOSCRIPT No matching script", "NOSCRIPT":
		return true
	}
	return false
}

// Eval runs the script by sending its source.
func (s *Script) Eval(ctx context.Context, c Scripter, keys []string, args ...any) *Cmd {
	return orRefusing(c).Eval(ctx, s.src, keys, args...)
}

// EvalRO is Eval for a script that only reads.
func (s *Script) EvalRO(ctx context.Context, c Scripter, keys []string, args ...any) *Cmd {
	return orRefusing(c).EvalRO(ctx, s.src, keys, args...)
}

// EvalSha runs the script by its hash, or fails with ErrNoScript.
func (s *Script) EvalSha(ctx context.Context, c Scripter, keys []string, args ...any) *Cmd {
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
