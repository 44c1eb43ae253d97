//go:build !linux

package pool

import "time"

// Poll reports false: only on Linux can it wait without keeping its core from other threads.
func (*Conn) Poll(time.Duration) bool { return false }
