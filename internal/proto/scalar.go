package proto

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Decoder reads one value, in its RESP2 or its RESP3 shape. A null gives
// Nil, and an error reply a RedisError.
type Decoder[T any] = func(*Reader) (T, error)

func mismatch(got Kind, want string) error {
	return fmt.Errorf("redis: the reply is %v, not %s", got, want)
}

// scalar consumes a value that is not an aggregate. Booleans read as RESP2
// gives them, 1 and 0.
func (r *Reader) scalar(want string) (p []byte, shared bool, err error) {
	if p, ok := r.bufferedLine(); ok {
		return p, true, nil
	}
	t, err := r.next()
	switch {
	case err != nil:
		return nil, false, err
	case t.kind == KindBulk:
		return r.payload(t.n)
	case t.kind.IsAggregate():
		return nil, false, mismatch(t.kind, want)
	case t.kind == KindBool:
		yes, err := parseBool(t.text)
		if yes {
			return []byte("1"), true, err
		}
		return []byte("0"), true, err
	}
	return r.text(t)
}

func parseBool(p []byte) (bool, error) {
	switch asString(p) {
	case "t":
		return true, nil
	case "f":
		return false, nil
	}
	return false, fmt.Errorf("redis: the reply %.40q is not a boolean", p)
}

// String reads any value that is not an aggregate, as text.
func String(r *Reader) (string, error) {
	if p, ok := r.bufferedBulk(); ok {
		return r.string(p, true), nil
	}
	p, shared, err := r.scalar("a string")
	return r.string(p, shared), err
}

// string returns p as a string that outlasts the next read. It copies p only if that
// is shared with the buffer.
func (r *Reader) string(p []byte, shared bool) string {
	switch {
	case !shared:
		return asString(p)
	case asString(p) == "OK":
		return "OK"
	}
	return r.keep(p)
}

// Int reads an integer, or a string that holds one.
func Int(r *Reader) (int64, error) {
	if n, ok := r.bufferedInt(); ok {
		return n, nil
	}
	return number(r, "an int64", parseInt)
}

// Uint reads an unsigned integer, or a string that holds one.
func Uint(r *Reader) (uint64, error) {
	return number(r, "a uint64", func(s string) (uint64, error) { return strconv.ParseUint(s, 10, 64) })
}

// Float reads a number, or a string that holds one.
func Float(r *Reader) (float64, error) {
	if p, ok := r.bufferedLine(); ok {
		return parseAs(p, "a float64", parseFloat)
	}
	return number(r, "a float64", parseFloat)
}

func parseInt(s string) (int64, error) { return strconv.ParseInt(s, 10, 64) }

func parseFloat(s string) (float64, error) {
	f, err := strconv.ParseFloat(s, 64)
	if err != nil && strings.EqualFold(s, "-nan") { // what older servers print on some platforms
		return math.NaN(), nil
	}
	return f, err
}

func number[T any](r *Reader, want string, parse func(string) (T, error)) (T, error) {
	p, _, err := r.scalar(want)
	if err != nil {
		var zero T
		return zero, err
	}
	return parseAs(p, want, parse)
}

func parseAs[T any](p []byte, want string, parse func(string) (T, error)) (T, error) {
	v, err := parse(asString(p))
	if err != nil {
		var zero T
		return zero, fmt.Errorf("redis: the reply %.40q is not %s: %w", p, want, errors.Unwrap(err))
	}
	return v, nil
}

// Bool reads a yes or no: OK, 1 and true are true, and other scalars false.
func Bool(r *Reader) (bool, error) {
	p, _, err := r.scalar("a boolean")
	s := asString(p)
	return s == "1" || s == "OK" || s == "true", err
}

// Raw reads a value as it came over the wire. Nulls and error replies are
// values like any other.
func Raw(r *Reader) ([]byte, error) {
	var buf bytes.Buffer
	_, err := r.CopyTo(&buf)
	return buf.Bytes(), err
}

// ViewString returns a whole reply as text if it is a bulk string of a stated
// length. It does not copy, so nothing may ever modify reply.
func ViewString(reply []byte) (string, bool) {
	if len(reply) < 2 || Kind(reply[0]) != KindBulk || !isDigit(reply[1]) {
		return "", false
	}
	return asString(reply[bytes.IndexByte(reply, '\n')+1 : len(reply)-len("\r\n")]), true
}

// IsNull reports whether a whole reply is RESP3's null.
func IsNull(reply []byte) bool { return len(reply) > 0 && Kind(reply[0]) == KindNull }

// StringInto reads a string into dst and returns its length. It fails if dst
// is too short.
func StringInto(r *Reader, dst []byte) (int, error) {
	t, err := r.next()
	switch {
	case err != nil:
		return 0, err
	case t.kind.IsAggregate():
		return 0, mismatch(t.kind, "a string")
	case t.kind == KindBulk && t.n <= len(dst):
		if err := r.readFull(dst[:t.n]); err != nil {
			return 0, err
		}
		return t.n, r.crlf()
	case t.kind == KindBulk:
		err = r.discard(t.n)
	default:
		var p []byte
		p, _, err = r.text(t)
		if len(p) <= len(dst) {
			return copy(dst, p), err
		}
		t.n = len(p)
	}
	if err != nil {
		return 0, err
	}
	return 0, fmt.Errorf("redis: buffer too small: need %d bytes, have %d", t.n, len(dst))
}
