// Package proto reads and writes RESP2 and RESP3. It knows the shapes that values
// have on the wire. It knows no command, connection or client.
//
// A reply is read between Reader.Begin and Reader.Finish by a Decoder. The
// Reader counts the values that the reply still owes, so a decoder may stop
// anywhere: Finish skips the rest, and the stream stays aligned. Only the error
// from Finish means that the stream is unusable.
package proto

import (
	"fmt"
	"strconv"
)

// Limits on what a server may send.
const (
	MaxString = 2 << 30 // bytes in a bulk string
	MaxLine   = 1 << 20 // bytes in a status, error or number
	MaxDepth  = 1024    // levels of nesting
)

// Kind is the type of a value: its first byte on the wire.
type Kind byte

// The types of RESP3. RESP2's null string and null array read as KindNull.
const (
	KindStatus    Kind = '+'
	KindError     Kind = '-'
	KindInt       Kind = ':'
	KindBulk      Kind = '$'
	KindArray     Kind = '*'
	KindNull      Kind = '_'
	KindBool      Kind = '#'
	KindDouble    Kind = ','
	KindBigInt    Kind = '('
	KindBulkError Kind = '!'
	KindVerbatim  Kind = '='
	KindMap       Kind = '%'
	KindSet       Kind = '~'
	KindPush      Kind = '>'

	kindAttribute Kind = '|'
	kindChunk     Kind = ';'
	kindEnd       Kind = '.'
)

// IsAggregate reports whether values of this kind hold other values.
func (k Kind) IsAggregate() bool {
	return k == KindArray || k == KindMap || k == KindSet || k == KindPush
}

// IsError reports whether values of this kind are error replies.
func (k Kind) IsError() bool { return k == KindError || k == KindBulkError }

// String names the kind for error messages.
func (k Kind) String() string {
	switch k {
	case KindStatus, KindBulk, KindVerbatim:
		return "a string"
	case KindInt, KindBigInt:
		return "an integer"
	case KindDouble:
		return "a double"
	case KindBool:
		return "a boolean"
	case KindArray, KindSet, KindPush:
		return "an array"
	case KindMap:
		return "a map"
	}
	return fmt.Sprintf("type %q", byte(k))
}

// RedisError is an error reply, with the server's exact text.
type RedisError string

// Nil is the error that a null reply decodes to.
const Nil = RedisError("redis: nil")

// Error returns the server's text.
func (e RedisError) Error() string { return string(e) }

// RedisError marks the error as the server's.
func (RedisError) RedisError() {}

// An ElementError is an error reply within an array, whose other elements still hold.
type ElementError string

// Error returns the server's text.
func (e ElementError) Error() string { return string(e) }

// RedisError marks the error as the server's.
func (ElementError) RedisError() {}

// IsPartial reports whether err, unwrapped, is an ElementError, and so comes with a value.
func IsPartial(err error) bool {
	_, ok := err.(ElementError) //nolint:errorlint // a wrapper says that more went wrong
	return ok
}

// ProtocolError reports bytes that are not RESP, or that exceed a limit. The
// stream cannot be used after one.
type ProtocolError string

// Error describes what was wrong.
func (e ProtocolError) Error() string { return "redis: bad reply: " + string(e) }

// AppendArrayLen appends the header of a command with n arguments.
func AppendArrayLen(dst []byte, n int) []byte {
	return appendHeader(dst, KindArray, n)
}

// AppendMapLen appends the header of a map with n pairs.
func AppendMapLen(dst []byte, n int) []byte { return appendHeader(dst, KindMap, n) }

// AppendString appends one argument.
func AppendString(dst []byte, s string) []byte {
	dst = appendHeader(dst, KindBulk, len(s))
	dst = append(dst, s...)
	return append(dst, '\r', '\n')
}

// AppendCommand appends a whole command.
func AppendCommand(dst []byte, args ...string) []byte {
	dst = AppendArrayLen(dst, len(args))
	for _, arg := range args {
		dst = AppendString(dst, arg)
	}
	return dst
}

func appendHeader(dst []byte, k Kind, n int) []byte {
	if n < 10 {
		return append(dst, byte(k), '0'+byte(n), '\r', '\n')
	}
	dst = append(dst, byte(k))
	dst = strconv.AppendInt(dst, int64(n), 10)
	return append(dst, '\r', '\n')
}
