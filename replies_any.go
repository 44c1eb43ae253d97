package redis

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

// Cmd is a command with any reply: a string, int64, float64, bool, *big.Int,
// []any or map[any]any, as the protocol gives it.
type Cmd struct{ result[any] }

func (c *Cmd) readReply(r *proto.Reader) error { return c.read(r, proto.Any) }

// NewCmdResult returns a Cmd that has this result, for tests.
func NewCmdResult(val any, err error) *Cmd {
	return &Cmd{result: resultOf(val, err)}
}

// Text returns the value, which must be a string.
func (c *Cmd) Text() (string, error) { return parsed(c.val, c.s.Err, toString) }

// Int returns the value as an int.
func (c *Cmd) Int() (int, error) { return parsed(c.val, c.s.Err, toInt) }

// Int64 returns the value as an int64.
func (c *Cmd) Int64() (int64, error) { return parsed(c.val, c.s.Err, toInt64) }

// Uint64 returns the value as a uint64.
func (c *Cmd) Uint64() (uint64, error) { return parsed(c.val, c.s.Err, toUint64) }

// Float32 returns the value as a float32.
func (c *Cmd) Float32() (float32, error) { return parsed(c.val, c.s.Err, toFloat32) }

// Float64 returns the value as a float64.
func (c *Cmd) Float64() (float64, error) { return parsed(c.val, c.s.Err, toFloat64) }

// Bool returns the value as a bool. Any integer but 0 is true.
func (c *Cmd) Bool() (bool, error) { return parsed(c.val, c.s.Err, toBool) }

// Slice returns the value, which must be an array.
func (c *Cmd) Slice() ([]any, error) { return parsed(c.val, c.s.Err, toSlice) }

// StringSlice is Text for each element of an array.
func (c *Cmd) StringSlice() ([]string, error) { return parsedSlice(c, toString) }

// Int64Slice is Int64 for each element of an array.
func (c *Cmd) Int64Slice() ([]int64, error) { return parsedSlice(c, toInt64) }

// Uint64Slice is Uint64 for each element of an array.
func (c *Cmd) Uint64Slice() ([]uint64, error) { return parsedSlice(c, toUint64) }

// Float32Slice is Float32 for each element of an array.
func (c *Cmd) Float32Slice() ([]float32, error) { return parsedSlice(c, toFloat32) }

// Float64Slice is Float64 for each element of an array.
func (c *Cmd) Float64Slice() ([]float64, error) { return parsedSlice(c, toFloat64) }

// BoolSlice is Bool for each element of an array.
func (c *Cmd) BoolSlice() ([]bool, error) { return parsedSlice(c, toBool) }

func parsedSlice[T any](c *Cmd, convert func(any) (T, error)) ([]T, error) {
	values, err := c.Slice()
	if err != nil {
		return nil, err
	}
	out := make([]T, len(values))
	for i, v := range values {
		out[i], err = convert(v)
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// exactly returns v, which must be a T.
func exactly[T any](v any) (T, error) {
	t, ok := v.(T)
	if !ok {
		return t, fmt.Errorf("redis: unexpected type=%T for %T", v, t)
	}
	return t, nil
}

// scalarAs returns v if it is a T, and otherwise converts an integer or parses
// a string.
func scalarAs[T any](v any, fromInt func(int64) (T, error), parse func(string) (T, error)) (T, error) {
	switch v := v.(type) {
	case int64:
		return fromInt(v)
	case string:
		return parse(v)
	}
	return exactly[T](v)
}

func toString(v any) (string, error) { return exactly[string](v) }
func toSlice(v any) ([]any, error)   { return exactly[[]any](v) }
func toUint64(v any) (uint64, error) { return scalarAs(v, unsigned, parseUint64) }

func toInt64(v any) (int64, error) {
	return scalarAs(v, func(n int64) (int64, error) { return n, nil }, parseInt64)
}

func toInt(v any) (int, error) {
	return scalarAs(v, func(n int64) (int, error) {
		if n < math.MinInt || n > math.MaxInt {
			return 0, fmt.Errorf("redis: %d does not fit in an int", n)
		}
		return int(n), nil
	}, strconv.Atoi)
}

func toFloat64(v any) (float64, error) {
	return scalarAs(v, func(n int64) (float64, error) { return float64(n), nil }, parseFloat64)
}

func toFloat32(v any) (float32, error) {
	if f, ok := v.(float64); ok {
		v = strconv.FormatFloat(f, 'g', -1, 64) // parsing it reports an overflow
	}
	return scalarAs(v, func(n int64) (float32, error) { return float32(n), nil }, parseFloat32)
}

func toBool(v any) (bool, error) {
	return scalarAs(v, func(n int64) (bool, error) { return n != 0, nil }, strconv.ParseBool)
}

// DoRaw runs any command, and returns its reply as it came over the wire. A null
// and an error reply are replies like any other.
func (c cmdable) DoRaw(ctx context.Context, args ...any) *RawCmd {
	return run(ctx, c, NewRawCmd(ctx, args...))
}

// DoRawWriteTo is DoRaw that writes the reply to w, in constant memory. It is
// not retried once w has been written to.
func (c cmdable) DoRawWriteTo(ctx context.Context, w io.Writer, args ...any) *RawWriteToCmd {
	return run(ctx, c, NewRawWriteToCmd(ctx, w, args...))
}

// RawCmd is a command whose reply stays in the protocol's encoding.
type RawCmd struct{ result[[]byte] }

func (c *RawCmd) readReply(r *proto.Reader) error {
	var buf bytes.Buffer
	_, err := copyReply(&c.s, r, &buf)
	if err != nil {
		c.val = nil
		return err
	}
	c.val = buf.Bytes()
	return nil
}

// copyReply writes the next reply to w. In a cluster, one that only sends the
// command elsewhere or puts it off is an error instead, so that it is obeyed.
func copyReply(c *command.State, r *proto.Reader, w io.Writer) (int64, error) {
	if peekKind(r) != proto.KindError || !c.IsInCluster() {
		return r.CopyTo(w)
	}
	reply, err := proto.Raw(r)
	if err != nil {
		return 0, err
	}
	if _, err := proto.Decode(reply, proto.Any); fault.IsRedirect(err) || c.IsRefusedBy(err) {
		return 0, err
	}
	return bytes.NewReader(reply).WriteTo(w)
}

// Bytes is Result.
func (c *RawCmd) Bytes() ([]byte, error) { return c.val, c.s.Err }

// RawWriteToCmd is a command whose reply goes to a writer, in the protocol's
// encoding. Its value is the number of bytes written.
type RawWriteToCmd struct {
	result[int64]
	w io.Writer
}

// NewRawWriteToCmd returns a command to give to Process.
func NewRawWriteToCmd(_ context.Context, w io.Writer, args ...any) *RawWriteToCmd {
	cmd := &RawWriteToCmd{w: w}
	cmd.s.SetStreams()
	cmd.s.SetArgs(args)
	if w == nil {
		cmd.s.SetArgs(append(slices.Clip(args), invalid("the writer of a raw reply is nil")))
	}
	return cmd
}

// Val returns the number of bytes written, also if there is an error.
func (c *RawWriteToCmd) Val() int64 { return c.val }

func (c *RawWriteToCmd) readReply(r *proto.Reader) (err error) {
	c.val, err = copyReply(&c.s, r, c.w)
	if c.val > 0 {
		c.s.ForbidRetry() // the writer cannot take its bytes back
	}
	return err
}

// ZeroCopyStringCmd is a command whose reply is read into the caller's buffer.
// Its value is the length of the reply.
type ZeroCopyStringCmd struct {
	result[int]
	buf []byte
}

// NewZeroCopyStringCmd returns a command to give to Process.
func NewZeroCopyStringCmd(_ context.Context, buf []byte, args ...any) *ZeroCopyStringCmd {
	cmd := &ZeroCopyStringCmd{buf: buf}
	cmd.s.SetArgs(args)
	return cmd
}

func (c *ZeroCopyStringCmd) readReply(r *proto.Reader) error {
	return c.read(r, func(r *proto.Reader) (int, error) { return proto.StringInto(r, c.buf) })
}

// Bytes returns the part of the buffer that holds the reply.
func (c *ZeroCopyStringCmd) Bytes() []byte {
	length := max(c.val, 0) // SetVal takes any number
	return c.buf[:min(length, len(c.buf))]
}
