package redis

import "time"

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
