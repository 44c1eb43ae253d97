package clientkit

import (
	"io"
	"log/slog"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega/gbytes"
)

// Quiet is a logger that discards everything.
var Quiet = slog.New(slog.DiscardHandler)

// A Log keeps what its Logger is given, as text. The report of a failed spec shows it.
type Log struct {
	Logger *slog.Logger

	buffer *gbytes.Buffer
}

// NewLog returns an empty Log.
func NewLog() *Log {
	buffer := gbytes.NewBuffer()
	handler := slog.NewTextHandler(io.MultiWriter(buffer, ginkgo.GinkgoWriter), nil)
	return &Log{Logger: slog.New(handler), buffer: buffer}
}

// Buffer lets gbytes.Say match a Log.
func (l *Log) Buffer() *gbytes.Buffer { return l.buffer }

// String returns all that has been logged.
func (l *Log) String() string { return string(l.buffer.Contents()) }

// Count returns how often text has been logged.
func (l *Log) Count(text string) int { return strings.Count(l.String(), text) }
