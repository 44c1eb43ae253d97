package proto

import (
	"errors"
	"io"
)

const (
	minBuffer = 16

	// In an aggregate or a pipeline, strings of up to smallString bytes share an
	// allocation, the arena. A caller who keeps one of them keeps the whole arena in
	// memory, so that is at most arenaSize.
	smallString = 256
	arenaSize   = 4096
	// typicalString is the room that an arena has for each value still to come.
	typicalString = 64
)

var errShortReply = errors.New("redis: the reply has fewer elements than expected")

// Reader parses replies straight from its buffer. It is not safe for
// concurrent use.
type Reader struct {
	buffer

	// KeepPushes makes pushes read as arrays. Otherwise they are skipped.
	KeepPushes bool
	// OnPush, unless it is nil, is shown each push once, before that is read or skipped. It
	// must not keep the bytes.
	OnPush func(push []byte)
	// Following is how many more replies go to the same caller, whose small strings
	// may share allocations with this one's. Begin resets it.
	Following int

	owed        int64 // values that the current reply has yet to give
	floor       int64 // the running decoder may not take owed below this
	openStreams int   // end markers still to pass over
	frameEnd    int64 // offset at which Frame gives up, or 0
	shownTo     int64 // offset up to which OnPush has seen the pushes
	arena       []byte
}

// NewReader returns a Reader on src with a buffer of size bytes.
func NewReader(src io.Reader, size int) *Reader {
	buf := make([]byte, max(size, minBuffer))
	return &Reader{buffer: buffer{src: src, buf: buf, home: buf, pin: unpinned}}
}

// Load makes r a Reader of replies that are already in memory, which it does not modify.
func (r *Reader) Load(replies []byte) {
	*r = Reader{}
	r.buf = replies
	r.end = len(replies)
	r.pin = unpinned
}

// Decode runs dec on a reply that is already in memory, which it does not modify.
func Decode[T any](reply []byte, dec Decoder[T]) (T, error) {
	var r Reader
	r.Load(reply)
	return Read(&r, dec)
}

// Read reads one whole reply with dec. If Err is nil afterwards, the stream
// is still usable, whatever Read returned.
func Read[T any](r *Reader, dec Decoder[T]) (T, error) {
	r.Begin()
	v, err := dec(r)
	if fatal := r.Finish(); fatal != nil {
		var zero T
		return zero, fatal
	}
	return v, err
}

// Reply reads one whole reply, as Any does.
func (r *Reader) Reply() (any, error) { return Read(r, Any) }

// Begin starts a reply. It reads nothing.
func (r *Reader) Begin() {
	r.owed = 1
	r.floor = 0
	r.Following = 0
}

// Finish skips what is left of the reply. An error means that the stream is
// unusable, and that whatever was decoded is void.
func (r *Reader) Finish() error {
	if r.owed > 0 {
		r.skipTo(0)
	}
	for r.openStreams > 0 && r.err == nil {
		_, _ = r.token() // an end marker that unstream has seen
		r.openStreams--
	}
	if r.Following == 0 && r.arena != nil {
		r.arena = nil
	}
	return r.err
}

// One confines fn to the next value: fn cannot read past it, and what fn
// leaves of it is skipped.
func (r *Reader) One(fn func(*Reader) error) error {
	outer := r.enter(1)
	err := fn(r)
	return r.leave(outer, err)
}

// enter confines reading to the next n values, until leave.
func (r *Reader) enter(n int64) (outer int64) {
	outer = r.floor
	r.floor = max(r.owed-n, outer)
	return outer
}

// leave skips what is left of the values that enter confined reading to. It returns
// the stream's failure if there is one, and otherwise err.
func (r *Reader) leave(outer int64, err error) error {
	if r.owed > r.floor {
		r.skipTo(r.floor)
	}
	r.floor = outer
	if r.err != nil {
		return r.err
	}
	return err
}

// skipTo skips values until only floor of them are owed. A failure is left in r.err.
func (r *Reader) skipTo(floor int64) {
	for r.owed > floor {
		if _, err := r.peek(); err != nil {
			return
		}
		if err := r.skip(0); err != nil {
			return
		}
		r.owed--
	}
}

// HasMore reports whether the running decoder has values left to read.
func (r *Reader) HasMore() bool { return r.owed > r.floor }

// Peek returns the kind of the next value without consuming it. RESP2's nulls
// show as KindBulk and KindArray.
func (r *Reader) Peek() (Kind, error) {
	if r.owed <= r.floor {
		return 0, errShortReply
	}
	return r.peek()
}

// PeekNull reports whether the next value is a null of either protocol, without
// consuming it.
func (r *Reader) PeekNull() bool {
	kind, _ := r.Peek() // if this fails, so does the next read
	if kind != KindBulk && kind != KindArray {
		return kind == KindNull
	}
	const nullSize = len("*-1\r\n") // no other string or array has this size
	size, ok := r.Frame(nullSize)
	return ok && size == nullSize
}

// peek returns the kind of the next value. On the way it consumes what is no value:
// asides, and the end markers of streamed aggregates.
func (r *Reader) peek() (Kind, error) {
	for {
		k, err := r.peekByte()
		if k == KindPush {
			err = r.showPush()
		}
		switch {
		case err != nil:
			return 0, err
		case k == kindEnd && r.openStreams > 0:
			r.openStreams--
			_, err = r.token()
		case r.isAside(k):
			err = r.skipAside()
		default:
			return k, nil
		}
		if err != nil {
			return 0, err
		}
	}
}

func (r *Reader) skipAside() error {
	t, err := r.token()
	if err != nil {
		return err
	}
	return r.skipBody(t, 0)
}

// SkipPush consumes what the server sent unasked, and reports whether that was
// a push, which leaves the stream aligned.
func (r *Reader) SkipPush() bool {
	k, err := r.peekByte()
	if err != nil || k != KindPush {
		return false
	}
	return r.showPush() == nil && r.skipAside() == nil
}

// showPush shows the next value to OnPush if it is a push, and consumes nothing.
func (r *Reader) showPush() error {
	start := r.Offset()
	if r.OnPush == nil || start < r.shownTo || r.spill != nil {
		return r.err
	}
	if k, err := r.peekByte(); err != nil || k != KindPush {
		return err
	}
	outerPin := r.pin
	if outerPin == unpinned {
		r.pin = start
	}
	err := r.skipAside()
	if err == nil {
		r.shownTo = r.Offset()
		r.OnPush(r.buf[start-r.base : r.pos])
	}
	r.rewind(start)
	r.pin = outerPin
	return err
}

// next consumes the token of the next value. Nulls and error replies come back
// as errors.
func (r *Reader) next() (token, error) {
	if r.owed <= r.floor {
		return token{}, errShortReply
	}
	if k, n, ok := r.shortLength(); ok {
		r.owed--
		return token{kind: k, n: n}, r.err
	}
	if _, err := r.peek(); err != nil {
		return token{}, err
	}
	t, err := r.token()
	if err == nil && t.n == streamed {
		t, err = r.unstream(t)
	}
	if err != nil {
		return t, err
	}
	r.owed--
	switch t.kind {
	case KindNull:
		return t, Nil
	case KindError, KindBulkError:
		text, _, err := r.text(t)
		if err != nil {
			return t, err
		}
		return t, RedisError(text)
	case KindArray, KindMap, KindSet, KindPush:
		r.owed += t.values()
	case kindEnd, kindChunk:
		return t, r.skipBody(t, 0) // which fails, since these are out of place
	}
	return t, nil
}

// text consumes the body of a value that is not an aggregate. If shared is
// true, the result is valid until the next read.
func (r *Reader) text(t token) (p []byte, shared bool, err error) {
	switch t.kind {
	case KindBulk, KindBulkError:
		return r.payload(t.n)
	case KindVerbatim:
		p, shared, err = r.payload(t.n)
		if err != nil {
			return nil, false, err
		}
		return p[formatSize:], shared, nil
	}
	return t.text, true, nil
}

// keep copies p, a part of the buffer, into a string.
func (r *Reader) keep(p []byte) string {
	if len(p) == 0 {
		return ""
	}
	room := cap(r.arena) - len(r.arena)
	if len(p) > room {
		valuesToCome := r.owed + int64(r.Following)
		if valuesToCome == 0 || len(p) > smallString {
			return string(p)
		}
		expected := min(int64(r.Buffered()), valuesToCome*typicalString)
		r.arena = make([]byte, 0, min(int64(len(p))+expected, arenaSize))
	}
	start := len(r.arena)
	r.arena = append(r.arena, p...)
	return asString(r.arena[start:])
}

// Ready is Frame for a reply that is buffered already. It is quick and never blocks, but
// knows only the commonest shapes: for others it says no.
func (r *Reader) Ready(limit int) (size int, ok bool) {
	size = r.plainSize(limit)
	return size, size > 0
}

// Take consumes a reply that Ready or Frame has just measured, and returns it as it came over
// the wire. The result is valid until the next read.
func (r *Reader) Take(size int) []byte {
	r.pos += size
	return r.buf[r.pos-size : r.pos]
}

func (r *Reader) plainSize(limit int) int {
	if r.err != nil {
		return 0
	}
	return plainSize(r.buf[r.pos : r.pos+min(r.Buffered(), limit)])
}

// Frame waits until all of the next reply is buffered, so that decoding it
// cannot block, and returns its size. It consumes nothing. With a limit above 0
// it gives up on a reply that proves larger; if ok is false for another reason,
// Err says which.
func (r *Reader) Frame(limit int) (size int, ok bool) {
	if _, err := r.peekByte(); err != nil {
		return 0, false
	}
	size = r.plainSize(limit)
	if size > 0 {
		return size, true
	}
	start := r.Offset()
	r.pin = start
	if limit > 0 {
		r.frameEnd = start + int64(limit)
	}
	err := r.skip(0)
	size = int(r.Offset() - start)
	r.rewind(start)
	r.pin = unpinned
	r.frameEnd = 0
	return size, err == nil
}

// CopyTo writes the next value to w as it came over the wire, in constant
// memory. If w fails, the value is still consumed.
func (r *Reader) CopyTo(w io.Writer) (int64, error) {
	if _, err := r.Peek(); err != nil {
		return 0, err
	}
	s := spill{w: w}
	r.pin = r.Offset()
	r.spill = &s
	err := r.skip(0)
	if err == nil {
		r.flushSpill()
		err = s.err
	}
	r.pin = unpinned
	r.spill = nil
	r.owed--
	return s.n, err
}
