//go:build unix

package pool

import (
	"net"
	"syscall"
)

// socketPeeker returns a function that reports whether a read of nc would
// return at once, or nil if nc does not show its socket.
func socketPeeker(nc net.Conn) func() bool {
	socket, ok := nc.(syscall.Conn)
	if !ok {
		return nil
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil
	}
	var (
		b        [1]byte
		readable bool
	)
	peek := func(fd uintptr) {
		_, _, err := syscall.Recvfrom(int(fd), b[:], syscall.MSG_PEEK)
		readable = err != syscall.EAGAIN && err != syscall.EINTR
	}
	return func() bool {
		if err := raw.Control(peek); err != nil {
			return true // a read would fail at once
		}
		return readable
	}
}
