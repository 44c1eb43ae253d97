package proto

import (
	"errors"
	"fmt"
	"math"
)

// streamed is the length of a string or aggregate that does not announce one.
const streamed = -1

// isDigit needs only one comparison, since a byte below '0' wraps around.
func isDigit(c byte) bool { return c-'0' <= 9 }

var (
	errTooDeep   = ProtocolError("it is nested deeper than 1,024 levels")
	errTooLong   = ProtocolError("a string is longer than 2 GiB")
	errOverFrame = errors.New("redis: the reply is larger than its frame")
)

const (
	longestString = min(MaxString, math.MaxInt-2) // leaves room for its CRLF
	formatSize    = len("txt:")                   // with which a verbatim string starts
)

// A token is the first line of a value.
type token struct {
	kind Kind
	n    int    // bytes of a string, or entries of an aggregate
	text []byte // of a one-line value; valid until the next read
}

// values returns how many values follow an aggregate's token.
func (t token) values() int64 {
	if t.kind == KindMap || t.kind == kindAttribute {
		return 2 * int64(t.n)
	}
	return int64(t.n)
}

// token consumes the first line of a value.
func (r *Reader) token() (token, error) {
	if r.err != nil {
		return token{}, r.err
	}
	if k, n, ok := r.shortLength(); ok {
		return token{kind: k, n: n}, nil
	}
	line, err := r.line()
	if err != nil {
		return token{}, err
	}
	if len(line) == 0 {
		return token{}, r.fail(ProtocolError("a line is empty"))
	}
	switch k := Kind(line[0]); k {
	case KindStatus, KindError, KindInt, KindNull, KindBool, KindDouble, KindBigInt, kindEnd:
		return token{kind: k, text: line[1:]}, nil
	case KindBulk, KindBulkError, kindChunk:
		return r.length(k, line[1:], longestString)
	case KindVerbatim:
		return r.verbatim(line[1:])
	case KindArray, KindMap, KindSet, KindPush, kindAttribute:
		return r.length(k, line[1:], math.MaxInt32)
	default:
		return token{}, r.fail(ProtocolError(fmt.Sprintf("no value starts with %q; is this a Redis server, and does it expect TLS?", line[0])))
	}
}

// verbatim returns the token of a verbatim string, once it has seen that this has a format.
func (r *Reader) verbatim(digits []byte) (token, error) {
	t, err := r.length(KindVerbatim, digits, longestString)
	if err != nil {
		return token{}, err
	}
	if err := r.ensure(min(t.n, formatSize)); err != nil {
		return token{}, err
	}
	if t.n < formatSize || r.buf[r.pos+formatSize-1] != ':' {
		return token{}, r.fail(ProtocolError("a verbatim string has no format"))
	}
	return t, nil
}

// length returns the token of a string or an aggregate whose length reads digits.
func (r *Reader) length(k Kind, digits []byte, limit int64) (token, error) {
	switch s := asString(digits); {
	case s == "-1" && (k == KindBulk || k == KindArray):
		return token{kind: KindNull}, nil
	case s == "?" && (k == KindBulk || k == KindArray || k == KindMap || k == KindSet):
		return token{kind: k, n: streamed}, nil
	case s == "":
		return token{}, r.fail(ProtocolError("a length is missing"))
	}
	var n int64
	for _, c := range digits {
		if !isDigit(c) {
			return token{}, r.fail(ProtocolError("a length is negative or not a number"))
		}
		n = n*10 + int64(c-'0')
		if n > limit {
			if k.IsAggregate() || k == kindAttribute {
				return token{}, r.fail(ProtocolError("a length overflows"))
			}
			return token{}, r.fail(errTooLong)
		}
	}
	return token{kind: k, n: int(n)}, nil
}

// peekByte returns the next byte without consuming it.
func (r *Reader) peekByte() (Kind, error) {
	if r.pos == r.end {
		if err := r.fill(); err != nil {
			return 0, err
		}
	}
	return Kind(r.buf[r.pos]), r.err
}

// isAside reports whether values of kind k are no part of the reply.
func (r *Reader) isAside(k Kind) bool {
	return k == kindAttribute || (k == KindPush && !r.KeepPushes)
}

// skip consumes one value and the asides before it. depth is the number of
// aggregates around it.
func (r *Reader) skip(depth int) error {
	for {
		if depth == 0 && r.OnPush != nil {
			if err := r.showPush(); err != nil {
				return err
			}
		}
		if r.skipBuffered(depth) {
			return nil
		}
		t, err := r.token()
		if err != nil {
			return err
		}
		if err := r.skipBody(t, depth); err != nil {
			return err
		}
		if !r.isAside(t.kind) {
			return nil
		}
	}
}

// skipBody consumes the rest of the value that t began.
func (r *Reader) skipBody(t token, depth int) error {
	overFrame := r.frameEnd > 0 && r.Offset()+int64(t.n) > r.frameEnd
	if overFrame {
		return errOverFrame
	}
	switch t.kind {
	case KindBulk, KindBulkError, KindVerbatim:
		if t.n == streamed {
			return r.chunks(func(n int) error { return r.skipBody(token{kind: KindBulk, n: n}, depth) })
		}
		return r.discard(t.n)
	case KindArray, KindMap, KindSet, KindPush, kindAttribute:
		if depth >= MaxDepth {
			return r.fail(errTooDeep)
		}
		if t.n == streamed {
			_, err := r.skipStream(depth + 1)
			return err
		}
		for range t.values() {
			if err := r.skip(depth + 1); err != nil {
				return err
			}
		}
	case kindEnd, kindChunk:
		return r.fail(ProtocolError("part of a streamed value is outside one"))
	}
	return nil
}

// skipStream consumes the values of a streamed aggregate and its end marker.
func (r *Reader) skipStream(depth int) (values int, err error) {
	for ; ; values++ {
		k, err := r.peekByte()
		if err != nil {
			return 0, err
		}
		if k == kindEnd {
			_, err = r.token()
			return values, err
		}
		if err := r.skip(depth); err != nil {
			return 0, err
		}
	}
}

// chunks reads a streamed string. It calls consume to read each part, of n bytes.
func (r *Reader) chunks(consume func(n int) error) error {
	var total int64
	for {
		t, err := r.token()
		total += int64(t.n)
		switch {
		case err != nil:
			return err
		case t.kind != kindChunk:
			return r.fail(ProtocolError("a streamed string is not finished"))
		case t.n == 0:
			return nil
		case total > MaxString:
			return r.fail(errTooLong)
		}
		if err := consume(t.n); err != nil {
			return err
		}
	}
}

// unstream gives a streamed token the form of an ordinary one, so that decoders
// need not know the difference. A string is gathered into t.text. An aggregate
// is counted by looking ahead, and its end marker is later passed over.
func (r *Reader) unstream(t token) (token, error) {
	if t.kind == KindBulk {
		t = token{kind: KindStatus}
		err := r.chunks(func(n int) error {
			p, _, err := r.payload(n)
			t.text = append(t.text, p...)
			return err
		})
		return t, err
	}
	r.pin = r.Offset()
	n, err := r.skipStream(1)
	r.rewind(r.pin)
	r.pin = unpinned
	r.openStreams++
	t.n = n
	if t.kind == KindMap {
		t.n = n / 2
		if n%2 != 0 {
			err = r.fail(ProtocolError("a streamed map has a key without a value"))
		}
	}
	return t, err
}
