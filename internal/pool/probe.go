package pool

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"runtime"
	"time"
)

const (
	// pushTimeout bounds the wait for the rest of a push found on an idle connection.
	pushTimeout = 100 * time.Millisecond
	// recordTimeout ends the read of a TLS record that turns out to hold no data.
	recordTimeout = time.Millisecond
)

// A probe tells, without blocking, whether anything has arrived on an idle
// connection. It peeks at the socket where it can. A connection that hides its
// socket is instead watched by a read that stays pending while it is idle, and
// that becomes the first read of its next use.
type probe struct {
	peek    func() bool
	secured bool // peek sees TLS records
	pending chan earlyRead
}

// An earlyRead is the result of a one-byte read that was made before anybody asked.
type earlyRead struct {
	b   [1]byte
	n   int
	err error
}

func newProbe(nc net.Conn) probe {
	if secured, ok := nc.(*tls.Conn); ok {
		return probe{peek: socketPeeker(secured.NetConn()), secured: true}
	}
	return probe{peek: socketPeeker(nc)}
}

// direct reports whether the probe can peek at the socket.
func (p *probe) direct() bool { return p.peek != nil }

func (p *probe) readable() bool {
	if p.direct() {
		return p.peek()
	}
	runtime.Gosched() // lets a read that is ready finish
	return len(p.pending) > 0
}

// read reads from nc, starting with the result of the pending read if there is one.
func (p *probe) read(nc net.Conn, dst []byte) (int, error) {
	if p.pending == nil {
		return nc.Read(dst)
	}
	early := <-p.pending
	p.pending = nil
	n := copy(dst, early.b[:early.n])
	return n, early.err
}

// Rest prepares the connection for a time without use, after which Alive can
// tell whether it survived.
func (c *Conn) Rest() {
	c.Reader.Shrink()
	if offset := c.Reader.Offset(); offset != c.heardTo {
		c.heardTo = offset
		c.heardAt = now()
	}
	if c.probe.direct() || c.probe.pending != nil {
		return
	}
	t, moved := c.readDeadline.renew(0)
	if moved {
		_ = c.nc.SetReadDeadline(t) // if it fails, so does the read
	}
	pending := make(chan earlyRead, 1)
	c.probe.pending = pending
	go func() {
		var early earlyRead
		early.n, early.err = c.nc.Read(early.b[:])
		pending <- early
	}()
}

// expectUnasked is Expect for what no command waits for, and so no maintenance delays.
func (c *Conn) expectUnasked(timeout time.Duration) {
	c.Expect(timeout)
	c.mayRelax = false
}

// arrived reports whether the server has sent something or hung up. TLS's own
// messages, such as session tickets, do not count.
func (c *Conn) arrived() bool {
	for c.probe.readable() {
		seesRecords := c.probe.secured && c.probe.direct()
		if !seesRecords {
			return true
		}
		var early earlyRead
		c.expectUnasked(recordTimeout)
		early.n, early.err = (*source)(c).Read(early.b[:])
		heldNoData := errors.Is(early.err, os.ErrDeadlineExceeded)
		if !heldNoData {
			c.probe.pending = make(chan earlyRead, 1)
			c.probe.pending <- early
			return true
		}
	}
	return false
}

// Alive reports whether a connection that owes no reply can take a command:
// the server has not hung up, and has sent nothing but pushes.
func (c *Conn) Alive() bool {
	for !c.Broken() {
		hasInput := c.Reader.Buffered() > 0 || c.arrived()
		if !hasInput {
			break
		}
		c.expectUnasked(pushTimeout)
		wasPush := c.Reader.SkipPush()
		if !wasPush {
			return false
		}
	}
	return !c.Broken()
}
