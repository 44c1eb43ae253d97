package redis

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/fault"
)

const (
	defaultSlowThreshold = 250 * time.Millisecond

	// These keep a line short whatever the call.
	maxLoggedText  = 256
	maxLoggedNames = 10

	// echoPrefix is how much of a value is looked for in an error reply.
	echoPrefix = 8
)

// NewSlowLogHook returns a hook that logs a warning for each command or pipeline
// that takes threshold or longer: 250 ms if that is 0. It logs the first key but
// no values, and shortens an error reply that repeats one to its code. Of a call
// that blocks, only the wait for a connection counts. A nil logger is slog.Default().
func NewSlowLogHook(logger *slog.Logger, threshold time.Duration) Hook {
	return &slowLogHook{logger: logger, threshold: cmp.Or(threshold, defaultSlowThreshold)}
}

type slowLogHook struct {
	logger    *slog.Logger
	threshold time.Duration
}

func (h *slowLogHook) DialHook(next DialHook) DialHook { return next }

func (h *slowLogHook) ProcessHook(next ProcessHook) ProcessHook {
	return func(ctx context.Context, cmd Cmder) error {
		started := time.Now()
		err := next(ctx, cmd)
		if took := time.Since(started); took >= h.threshold {
			h.report(ctx, "redis: slow command", []Cmder{cmd}, IsBlocking(cmd), took, err)
		}
		return err
	}
}

func (h *slowLogHook) ProcessPipelineHook(next ProcessPipelineHook) ProcessPipelineHook {
	return func(ctx context.Context, cmds []Cmder) error {
		started := time.Now()
		err := next(ctx, cmds)
		switch took := time.Since(started); {
		case took < h.threshold:
		case isTransaction(cmds):
			h.report(ctx, "redis: slow transaction", cmds[1:len(cmds)-1], false, took, err)
		default:
			h.report(ctx, "redis: slow pipeline", cmds, slices.ContainsFunc(cmds, IsBlocking), took, err)
		}
		return err
	}
}

func isTransaction(cmds []Cmder) bool {
	return len(cmds) > 2 && factsOf(cmds[0]).Is(cmdinfo.BeginsTx) && factsOf(cmds[len(cmds)-1]).Is(cmdinfo.EndsTx)
}

func (h *slowLogHook) report(ctx context.Context, msg string, cmds []Cmder, blocks bool, took time.Duration, err error) {
	var names, addrs nameList
	var keys []string
	var worst Execution
	for _, cmd := range cmds {
		e := ExecutionOf(cmd)
		worst.Attempts = max(worst.Attempts, e.Attempts)
		worst.Waited = max(worst.Waited, e.Waited)
		names.add(loggedName(cmd))
		addrs.add(e.Addr)
		if len(keys) == 0 {
			keys = KeysOf(cmd)
		}
	}
	if blocks && worst.Waited < h.threshold {
		return
	}
	attrs := []slog.Attr{slog.String("command", names.String())}
	if len(cmds) > 1 {
		attrs = append(attrs, slog.Int("count", len(cmds)))
	}
	if len(keys) > 0 {
		attrs = append(attrs, slog.String("key", shorten(keys[0])))
	}
	attrs = append(attrs, slog.String("addr", addrs.String()), slog.Duration("duration", took),
		slog.Duration("waited", worst.Waited), slog.Int("attempts", worst.Attempts))
	if err != nil && !errors.Is(err, Nil) {
		attrs = append(attrs, slog.String("error", loggedError(err, cmds)))
	}
	cmp.Or(h.logger, slog.Default()).LogAttrs(ctx, slog.LevelWarn, msg, attrs...)
}

func loggedName(cmd Cmder) string {
	if name := OperationOf(cmd); name != "" {
		return name
	}
	// A whole command line may have been passed as the name, values and all.
	for word := range strings.FieldsSeq(cmd.Name()) {
		return shorten(word)
	}
	return ""
}

// loggedError returns the text of err, or only its code if it is a reply that
// repeats one of the call's values.
func loggedError(err error, cmds []Cmder) string {
	if !fault.IsReply(err) || errors.Is(err, TxFailedErr) {
		return shorten(err.Error())
	}
	if fault.IsUnknownCommand(err) {
		return "ERR unknown command" // the name that it quotes may be a whole command line
	}
	text := shorten(fault.Text(fault.WithoutEcho(err)))
	if !repeatsValue(text, cmds) {
		return text
	}
	// A script may have made a value the first word.
	if code, _, _ := strings.Cut(text, " "); code == strings.ToUpper(code) && !repeatsValue(code, cmds) {
		return code + " (redacted)"
	}
	return "(redacted)"
}

func repeatsValue(text string, cmds []Cmder) bool {
	text = strings.ToLower(text)
	for _, cmd := range cmds {
		c := inspect(cmd)
		if c.Err == nil {
			continue
		}
		args := c.PeekArgs()
		keys := c.Facts().AppendKeys(nil, args)
		slices.Sort(keys)
		for pos := 1; pos < len(args); pos++ {
			if _, isKey := slices.BinarySearch(keys, pos); isKey {
				continue
			}
			// The server cuts a long value short, and blanks its line breaks.
			start, _, _ := strings.Cut(strings.TrimSpace(c.Arg(pos)), "\n")
			start = strings.ToValidUTF8(strings.TrimSpace(start[:min(len(start), echoPrefix)]), "")
			if len(start) > 1 && strings.Contains(text, strings.ToLower(start)) {
				return true
			}
		}
	}
	return false
}

// A nameList is the first few distinct names of a call.
type nameList struct {
	names []string
	more  bool
}

func (l *nameList) add(name string) {
	switch {
	case name == "" || slices.Contains(l.names, name):
	case len(l.names) < maxLoggedNames:
		l.names = append(l.names, name)
	default:
		l.more = true
	}
}

func (l *nameList) String() string {
	if l.more {
		return strings.Join(l.names, ",") + ",..."
	}
	return strings.Join(l.names, ",")
}

func shorten(s string) string {
	if len(s) > maxLoggedText {
		return s[:maxLoggedText] + "..."
	}
	return s
}
