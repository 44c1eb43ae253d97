package proto

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"unsafe"
)

const (
	unpinned = -1

	// trustedLen is the most that is allocated for a string just because its header
	// says so. Beyond it, memory grows as the bytes arrive.
	trustedLen = 2 << 20
)

var errNoCRLF = ProtocolError("a value does not end with CRLF")

// buffer is a read buffer that can be rewound to a pinned offset. Its first
// failure sticks.
type buffer struct {
	// LongLines lets a line be as long as a string, and not just MaxLine.
	LongLines bool

	src      io.Reader // nil if buf is all there is
	buf      []byte    // buf[pos:end] is unread
	pos, end int
	home     []byte // what buf returns to after it has grown
	base     int64  // stream offset of buf[0]
	pin      int64  // stream offset from which bytes are kept, or unpinned
	spill    *spill // if set, takes the pinned bytes so that buf need not grow
	err      error
}

// spill is a writer whose failure does not stop the stream from being consumed.
type spill struct {
	w   io.Writer
	n   int64
	err error
}

// Buffered returns the number of bytes that have arrived and are unread.
func (b *buffer) Buffered() int { return b.end - b.pos }

// Offset returns the number of bytes consumed so far.
func (b *buffer) Offset() int64 { return b.base + int64(b.pos) }

// Err returns the failure that made the stream unusable, if any.
func (b *buffer) Err() error { return b.err }

// Await returns once there is something to read, or an error for Err.
func (b *buffer) Await() {
	_ = b.ensure(1) // the next read meets the error again
}

// Shrink gives back the memory that a long line or a framed reply took.
func (b *buffer) Shrink() {
	if len(b.buf) > len(b.home) && b.Buffered() <= len(b.home) {
		b.moveTo(b.home, b.pos)
	}
}

func (b *buffer) fail(err error) error {
	if b.err == nil {
		b.err = err
	}
	return b.err
}

// moveTo makes dst the buffer, keeping the bytes from the index from on.
func (b *buffer) moveTo(dst []byte, from int) {
	b.end = copy(dst, b.buf[from:b.end])
	b.pos -= from
	b.base += int64(from)
	b.buf = dst
}

// rewind goes back to an offset at or after the pin.
func (b *buffer) rewind(offset int64) { b.pos = int(offset - b.base) }

// flushSpill writes the bytes consumed since the pin, and moves the pin past them.
func (b *buffer) flushSpill() {
	s := b.spill
	if s.err == nil && b.pin < b.Offset() {
		n, err := s.w.Write(b.buf[b.pin-b.base : b.pos])
		s.n += int64(n)
		s.err = err
	}
	b.pin = b.Offset()
}

// fill reads at least one more byte. It invalidates slices of buf.
func (b *buffer) fill() error {
	if b.src == nil {
		return b.fail(io.ErrUnexpectedEOF)
	}
	if b.spill != nil {
		b.flushSpill()
	}
	keep := b.pos
	if b.pin != unpinned {
		keep = int(b.pin - b.base)
	}
	switch {
	case keep > 0:
		b.moveTo(b.buf, keep)
	case b.end == len(b.buf):
		b.moveTo(make([]byte, 2*len(b.buf)), 0)
	}
	n, err := b.read(b.buf[b.end:])
	b.end += n
	return err
}

func (b *buffer) read(p []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	if b.src == nil {
		return 0, b.fail(io.ErrUnexpectedEOF)
	}
	n, err := io.ReadAtLeast(b.src, p, 1)
	if err != nil {
		hasUnread := b.pos < b.end
		hasPinned := b.pin != unpinned && b.pin < b.Offset()
		isMidValue := hasUnread || hasPinned
		if isMidValue && errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return 0, b.fail(err)
	}
	return n, nil
}

// ensure reads until n bytes are buffered.
func (b *buffer) ensure(n int) error {
	for b.Buffered() < n {
		if err := b.fill(); err != nil {
			return err
		}
	}
	return nil
}

// line consumes a line and returns it without its CRLF.
func (b *buffer) line() ([]byte, error) {
	longest := len("+") + MaxLine + len("\r\n")
	if b.LongLines {
		longest = math.MaxInt32
	}
	searched := 0
	for {
		i := bytes.IndexByte(b.buf[b.pos+searched:b.end], '\n')
		if i >= 0 && searched+i < longest {
			line := b.buf[b.pos : b.pos+searched+i]
			if len(line) == 0 || line[len(line)-1] != '\r' {
				return nil, b.fail(errNoCRLF)
			}
			b.pos += len(line) + 1
			return line[:len(line)-1], nil
		}
		searched = b.Buffered()
		if searched >= longest {
			return nil, b.fail(ProtocolError(fmt.Sprintf("a line is longer than %d MiB", longest>>20)))
		}
		if err := b.fill(); err != nil {
			return nil, err
		}
	}
}

// payload consumes n bytes and a CRLF. The result is part of buf if shared is
// true, and the caller's own otherwise.
func (b *buffer) payload(n int) (p []byte, shared bool, err error) {
	outgrowsBuffer := n > b.Buffered()-2 && n > len(b.buf)-2
	if outgrowsBuffer {
		p, err = b.large(n)
		return p, false, err
	}
	if err := b.ensure(n + 2); err != nil {
		return nil, false, err
	}
	p = b.buf[b.pos : b.pos+n]
	b.pos += n
	return p, true, b.crlf()
}

// large is payload for a string that does not fit the buffer.
func (b *buffer) large(n int) ([]byte, error) {
	p := make([]byte, min(n, trustedLen))
	have := 0
	for {
		if err := b.readFull(p[have:]); err != nil {
			return nil, err
		}
		have = len(p)
		if have == n {
			return p, b.crlf()
		}
		grown := make([]byte, min(int64(n), 4*int64(have)))
		copy(grown, p)
		p = grown
	}
}

// readFull fills p, past the buffer once that is empty. Nothing may be pinned.
func (b *buffer) readFull(p []byte) error {
	have := copy(p, b.buf[b.pos:b.end])
	b.pos += have
	for have < len(p) {
		n, err := b.read(p[have:])
		if err != nil {
			return err
		}
		have += n
		b.base += int64(n)
	}
	return nil
}

// discard consumes n bytes and a CRLF.
func (b *buffer) discard(n int) error {
	for n > b.Buffered() {
		n -= b.Buffered()
		b.pos = b.end
		if err := b.fill(); err != nil {
			return err
		}
	}
	b.pos += n
	return b.crlf()
}

func (b *buffer) crlf() error {
	if err := b.ensure(2); err != nil {
		return err
	}
	if b.buf[b.pos] != '\r' || b.buf[b.pos+1] != '\n' {
		return b.fail(errNoCRLF)
	}
	b.pos += 2
	return nil
}

// asString views p as a string. Nothing may write to p while that is in use.
func asString(p []byte) string { return unsafe.String(unsafe.SliceData(p), len(p)) }
