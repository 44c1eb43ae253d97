// Package logging controls the log of the clients that have no Options.Logger: whether
// there is one, how much it tells, and which lines it keeps. The settings hold for the
// whole process, and may be changed while clients run.
//
//	logging.SetLogLevel(logging.LogLevelInfo)
//	redis.SetLogger(logging.NewBlacklistLogger([]string{"cannot connect"}))
package logging

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"

	"github.com/redwing-go/redis/internal/eventlog"
)

// Logging is a logger, as redis.SetLogger takes it.
type Logging interface {
	// Printf logs one line.
	Printf(ctx context.Context, format string, v ...any)
}

// Disable discards the log, in place of any logger that redis.SetLogger was given.
func Disable() { eventlog.SetFallback(&VoidLogger{}) }

// Enable sends the log to the standard log package, in place of any logger that
// redis.SetLogger was given.
func Enable() { eventlog.SetFallback(nil) }

// VoidLogger discards what it is given.
type VoidLogger struct{}

// Printf does nothing.
func (*VoidLogger) Printf(context.Context, string, ...any) {}

// NewBlacklistLogger returns a logger that drops the lines which contain any of substr,
// in the same letter case. The others go to the standard log package.
func NewBlacklistLogger(substr []string) Logging {
	return &filter{phrases: slices.Clone(substr), keepsMatches: false}
}

// NewWhitelistLogger returns a logger that gives the standard log package only the lines
// which contain any of substr, in the same letter case.
func NewWhitelistLogger(substr []string) Logging {
	return &filter{phrases: slices.Clone(substr), keepsMatches: true}
}

type filter struct {
	phrases      []string
	keepsMatches bool
}

func (f *filter) Printf(_ context.Context, format string, v ...any) {
	line := fmt.Sprintf(format, v...)
	matches := slices.ContainsFunc(f.phrases, func(phrase string) bool { return strings.Contains(line, phrase) })
	if matches == f.keepsMatches {
		log.Print(line)
	}
}
