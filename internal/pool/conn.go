package pool

import (
	"context"
	"errors"
	"math"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/proto"
)

const (
	// inlineWrite is the most that is written before reading starts. Socket
	// buffers take this much whether or not the peer is reading.
	inlineWrite = 32 << 10

	// progressStep is how many bytes of a large transfer renew its timeout.
	progressStep = 64 << 10

	// stillWriting is the value of Conn.wroteAt until a Send has ended.
	stillWriting = math.MaxInt64
)

var epoch = time.Now()

// now is the monotonic clock, which is cheaper to read and to store than a
// time.Time.
func now() time.Duration { return time.Since(epoch) }

// Conn is one connection. Its holder may read from one goroutine and Write
// from another; Close is safe from any.
type Conn struct {
	Reader *proto.Reader

	// Peer is for the holder to fill in.
	Peer Peer
	// Remote is for whoever has made the connection to set.
	Remote *Remote
	// SetUp is how long it took to make, which tells how far away the server is.
	SetUp time.Duration
	// Login is nil unless its credentials can go out of date.
	Login *Login
	// Maintenance is nil unless its server gives notice of that.
	Maintenance *Maintenance

	nc    net.Conn
	probe probe
	cause atomic.Pointer[error] // why it was closed

	shutdown shutdown

	heardAt time.Duration // of the first Rest after its last reply
	heardTo int64         // the Reader's offset then

	readTimeout  time.Duration
	patience     Patience  // may be nil
	departure    Departure // for patience
	mayRelax     bool      // maintenance may still give the reply more time
	readDeadline deadline
	readSince    int // bytes read since the deadline was renewed

	writeDeadline deadline
	written       int          // bytes of the last Send that may have left
	writer        chan error   // result of a Send that is still running
	wroteAt       atomic.Int64 // when that Send ended, or stillWriting

	lease // guarded by the pool
}

// Peer is what a connection's holders have learned about its other end.
type Peer struct {
	// ClientID is the server's name for the connection, or 0 if it is not known.
	ClientID int64
	// RunID tells the server's process from any other. It is empty if it is not known.
	RunID string
	// Major and Minor are the first numbers of the server's version, or 0 if it is not known.
	Major, Minor int
	// TellsRole says that the server answered HELLO, and named its role there.
	TellsRole bool
	// CanUnblock says that another connection to the process may unblock this one.
	CanUnblock bool
	// InMulti says that the server queues commands, and does not run them.
	InMulti bool
	// Primed says that the last command was about the next, as ASKING is.
	Primed bool
}

// A Remote is a server's addresses. It is immutable.
type Remote struct {
	// Addr is the one that the client knows it by.
	Addr string
	// Reached is the one that a connection has reached, or "".
	Reached string
}

// Maintenance is what a server's notices mean for a connection.
type Maintenance struct {
	// Endpoint ends when the connection is to be replaced, because the server is moving.
	Endpoint context.Context
	// Relaxed returns the least that a timeout is to be now, or 0.
	Relaxed func() time.Duration
}

// Relax returns a timeout as it is to be now: longer during maintenance.
func (c *Conn) Relax(timeout time.Duration) time.Duration {
	if c.Maintenance == nil || timeout <= 0 {
		return timeout
	}
	return max(timeout, c.Maintenance.Relaxed())
}

// IsReserved reports whether a command of the client's own would disturb what the user has begun.
func (p *Peer) IsReserved() bool { return p.InMulti || p.Primed }

// NewConn wraps nc, with a read buffer of the given size.
func NewConn(nc net.Conn, readBuffer int) *Conn {
	c := &Conn{nc: nc, probe: newProbe(nc), heardAt: now()}
	c.Reader = proto.NewReader((*source)(c), readBuffer)
	return c
}

// Close closes the connection. Reads and writes, also those under way, then
// fail with cause, or with that of an earlier Close.
func (c *Conn) Close(cause error) {
	if c.cause.CompareAndSwap(nil, &cause) {
		_ = c.nc.Close() // nothing more is expected of it
	}
}

// Broken reports whether the connection is closed or out of step.
func (c *Conn) Broken() bool { return c.cause.Load() != nil || c.Reader.Err() != nil }

// Err returns why the connection is broken, or nil.
func (c *Conn) Err() error { return c.explain(c.Reader.Err()) }

// explain returns the cause that Close was given, or err if it has not been called.
func (c *Conn) explain(err error) error {
	if cause := c.cause.Load(); cause != nil {
		return *cause
	}
	return err
}

// Expect gives the next reply timeout to arrive; 0 or less is no limit. A large
// reply gets that long for each 64 KiB.
func (c *Conn) Expect(timeout time.Duration) { c.ExpectWith(timeout, nil, Departure{}) }

// A Patience may give a reply that is overdue more time.
type Patience interface {
	// Overtime returns how much longer to wait for a reply to what was sent. 0 or less is no longer.
	Overtime(sent Departure) time.Duration
}

// A Departure is how a Patience knows a request. A Conn only hands it back.
type Departure struct {
	Number     uint64
	At         time.Duration
	HasReplies bool // some have come
}

// ExpectWith is Expect, except that patience is asked before the reply times out.
func (c *Conn) ExpectWith(timeout time.Duration, patience Patience, sent Departure) {
	c.readTimeout = timeout
	c.patience = patience
	c.departure = sent
	c.mayRelax = true
	c.readSince = progressStep // makes the next read renew the deadline
}

// source is the io.Reader beneath a Conn's Reader.
type source Conn

func (s *source) Read(p []byte) (int, error) {
	c := (*Conn)(s)
	timeout := c.readTimeout
	for {
		if c.readSince >= progressStep {
			c.readSince = 0
			t, moved := c.readDeadline.renew(timeout)
			if moved {
				if err := c.nc.SetReadDeadline(t); err != nil {
					return 0, c.explain(err)
				}
			}
		}
		n, err := c.probe.read(c.nc, p)
		c.readSince += n
		if err == nil || n > 0 {
			return n, nil
		}
		if !c.waitingOnWriter(err) {
			timeout = c.moreTime(err)
			if timeout <= 0 {
				return 0, c.explain(err)
			}
		}
		c.readSince = progressStep // try again, with a new deadline
	}
}

// waitingOnWriter reports whether a read timed out only because the request has
// not been out for long enough.
func (c *Conn) waitingOnWriter(err error) bool {
	return c.writer != nil && errors.Is(err, os.ErrDeadlineExceeded) &&
		time.Duration(c.wroteAt.Load()) > now()-c.readTimeout
}

// moreTime returns how much longer to wait after a read has failed with err, if at all.
func (c *Conn) moreTime(err error) time.Duration {
	isOverdue := c.readTimeout > 0 && errors.Is(err, os.ErrDeadlineExceeded)
	if !isOverdue {
		return 0
	}
	if extra := c.Relax(c.readTimeout) - c.readTimeout; extra > 0 && c.mayRelax {
		c.mayRelax = false
		return extra
	}
	if c.patience == nil {
		return 0
	}
	return c.patience.Overtime(c.departure)
}

// Write writes all of p, with timeout for each 64 KiB. It closes the connection
// if it fails.
func (c *Conn) Write(p []byte, timeout time.Duration) error {
	c.written = 0
	for c.written < len(p) {
		t, moved := c.writeDeadline.renew(c.Relax(timeout))
		if moved {
			if err := c.nc.SetWriteDeadline(t); err != nil {
				c.Close(err)
				return c.explain(err)
			}
		}
		chunk := p[c.written:min(len(p), c.written+progressStep)]
		n, err := c.nc.Write(chunk)
		if err != nil && !c.probe.direct() {
			n = len(chunk) // a wrapper may have passed on more than it admits
		}
		c.written += n
		if err != nil {
			c.Close(err)
			return c.explain(err)
		}
	}
	return nil
}

// Send is Write, except that a large p is written in the background, so that
// its replies can be read meanwhile. Call Sent before p or c is used again.
func (c *Conn) Send(p []byte, timeout time.Duration) error {
	if len(p) <= inlineWrite {
		return c.Write(p, timeout)
	}
	c.writer = make(chan error, 1)
	c.wroteAt.Store(stillWriting)
	go func() {
		err := c.Write(p, timeout)
		c.wroteAt.Store(int64(now()))
		c.writer <- err
	}()
	return nil
}

// Sent waits for Send to end, and returns how many bytes may have reached the
// server.
func (c *Conn) Sent() int {
	if c.writer != nil {
		if err := c.Reader.Err(); err != nil {
			c.Close(err)
		}
		<-c.writer
		c.writer = nil
	}
	return c.written
}

// A deadline is the time last given to the socket, or 0 for none.
type deadline time.Duration

// renew moves the deadline to timeout from now. It sets it a little late, which
// lets most calls keep it as it is.
func (d *deadline) renew(timeout time.Duration) (t time.Time, moved bool) {
	unlimited := timeout <= 0 || timeout > math.MaxInt64/2
	if unlimited {
		moved = *d != 0
		*d = 0
		return time.Time{}, moved
	}
	earliest := now() + timeout
	latest := earliest + min(timeout/32, 50*time.Millisecond)
	current := time.Duration(*d)
	if earliest <= current && current <= latest {
		return time.Time{}, false
	}
	*d = deadline(latest)
	return epoch.Add(latest), true
}
