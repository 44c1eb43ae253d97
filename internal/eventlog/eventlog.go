// Package eventlog reports a client's own events, at a rate that an outage cannot raise.
// It knows where log lines go, and not what they are about.
package eventlog

import (
	"context"
	"log"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// In each interval a message is logged once for a subject, and for at most burst subjects.
const (
	interval = 5 * time.Second
	burst    = 8
)

// A Printer takes the warnings of the Loggers that have no destination.
type Printer interface {
	Printf(ctx context.Context, format string, v ...any)
}

var fallback atomic.Pointer[Printer]

// SetFallback sets the Printer. The default, which nil restores, is the standard log package.
func SetFallback(p Printer) { fallback.Store(&p) }

// A Threshold says which events the Printer gets.
type Threshold int32

// Each threshold lets through all that the one before it does.
const (
	Failures    Threshold = iota - 1 // the warnings that carry an error
	Warnings                         // the default
	Information                      // recoveries too
	Everything
)

var threshold atomic.Int32

// SetThreshold sets which events the Printer gets.
func SetThreshold(t Threshold) { threshold.Store(int32(t)) }

// leastThreshold returns the first threshold that lets an event through.
func leastThreshold(level slog.Level, attrs []slog.Attr) Threshold {
	hasError := slices.ContainsFunc(attrs, func(attr slog.Attr) bool { return attr.Key == "error" })
	switch {
	case level < slog.LevelInfo:
		return Everything
	case level < slog.LevelWarn:
		return Information
	case level < slog.LevelError && !hasError:
		return Warnings
	}
	return Failures
}

// A Logger reports one client's events. It is safe for concurrent use.
type Logger struct {
	dest *slog.Logger

	mu      sync.Mutex // guards windows
	windows map[string]*window
}

// A window is what was logged under one message since it began.
type window struct {
	began      time.Time
	subjects   []string
	suppressed int // since the last line
}

// New returns a Logger that writes to dest or, if that is nil, warns the fallback.
func New(dest *slog.Logger) *Logger {
	return &Logger{dest: dest, windows: map[string]*window{}}
}

// Dest returns what New was given.
func (l *Logger) Dest() *slog.Logger { return l.dest }

// Event logs msg, which must be a constant, unless it did so a moment ago about
// the same subject, or about too many others.
func (l *Logger) Event(ctx context.Context, level slog.Level, msg string, attrs ...slog.Attr) {
	suppressed, ok := l.admit(msg, subjectOf(attrs))
	if !ok {
		return
	}
	if suppressed > 0 {
		attrs = append(attrs, slog.Int("suppressed", suppressed))
	}
	l.Always(ctx, level, msg, attrs...)
}

// admit reports whether a line may be logged, and how many were not since the last.
func (l *Logger) admit(msg, subject string) (suppressed int, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := l.windows[msg]
	if w == nil {
		w = new(window)
		l.windows[msg] = w
	}
	if time.Since(w.began) >= interval {
		w.began = time.Now()
		w.subjects = nil
	}
	if len(w.subjects) == burst || slices.Contains(w.subjects, subject) {
		w.suppressed++
		return 0, false
	}
	w.subjects = append(w.subjects, subject)
	suppressed = w.suppressed
	w.suppressed = 0
	return suppressed, true
}

// subjectOf tells an event about one server, channel or topology from one about
// another. Errors and durations differ each time, so they are left out.
func subjectOf(attrs []slog.Attr) string {
	var subject strings.Builder
	for _, attr := range attrs {
		if kind := attr.Value.Kind(); kind == slog.KindString || kind == slog.KindInt64 {
			subject.WriteString(attr.String())
		}
	}
	return subject.String()
}

// Always is Event without the limit, for what is rare by nature.
func (l *Logger) Always(ctx context.Context, level slog.Level, msg string, attrs ...slog.Attr) {
	if l.dest != nil {
		l.dest.LogAttrs(ctx, level, "redis: "+msg, attrs...)
		return
	}
	if Threshold(threshold.Load()) < leastThreshold(level, attrs) {
		return
	}
	words := []string{"redis:", msg}
	for _, attr := range attrs {
		// Quoted, so that a channel's name cannot break the line.
		words = append(words, attr.Key+"="+strconv.Quote(attr.Value.String()))
	}
	line := strings.Join(words, " ")
	if printer := fallback.Load(); printer != nil && *printer != nil {
		(*printer).Printf(ctx, "%s", line)
		return
	}
	log.Print(line)
}
