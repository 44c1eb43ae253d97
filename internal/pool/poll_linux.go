package pool

import (
	"syscall"
	"time"
)

// Poll looks for input again and again without sleeping, and reports whether any came within
// limit. In between it offers its core to other threads, since the server's may be among them.
// It gives up at once on a connection that hides its socket.
func (c *Conn) Poll(limit time.Duration) bool {
	if !c.probe.direct() {
		return false
	}
	end := now() + limit
	for !c.probe.peek() {
		if now() >= end {
			return false
		}
		_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) // cannot fail
	}
	return true
}
