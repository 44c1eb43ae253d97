package logging

import "github.com/redwing-go/redis/internal/eventlog"

// LogLevelT is how much is logged.
type LogLevelT int

// Each level logs all that the one before it does.
const (
	LogLevelError LogLevelT = iota // failures with an error, such as "cannot connect"
	LogLevelWarn                   // all warnings, such as "failover"; the default
	LogLevelInfo                   // recoveries and changes, such as "reconnected"
	LogLevelDebug                  // everything
)

// SetLogLevel sets the level. One that is out of range counts as the nearest.
func SetLogLevel(logLevel LogLevelT) {
	switch {
	case logLevel.DebugOrAbove():
		eventlog.SetThreshold(eventlog.Everything)
	case logLevel.InfoOrAbove():
		eventlog.SetThreshold(eventlog.Information)
	case logLevel.WarnOrAbove():
		eventlog.SetThreshold(eventlog.Warnings)
	default:
		eventlog.SetThreshold(eventlog.Failures)
	}
}

// IsValid reports whether l is one of the four levels.
func (l LogLevelT) IsValid() bool { return LogLevelError <= l && l <= LogLevelDebug }

// String returns "ERROR", "WARN", "INFO", "DEBUG" or "UNKNOWN".
func (l LogLevelT) String() string {
	if !l.IsValid() {
		return "UNKNOWN"
	}
	return [...]string{"ERROR", "WARN", "INFO", "DEBUG"}[l]
}

// WarnOrAbove reports whether l logs warnings.
func (l LogLevelT) WarnOrAbove() bool { return l >= LogLevelWarn }

// InfoOrAbove reports whether l logs information.
func (l LogLevelT) InfoOrAbove() bool { return l >= LogLevelInfo }

// DebugOrAbove reports whether l logs everything.
func (l LogLevelT) DebugOrAbove() bool { return l >= LogLevelDebug }
