package redis

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/proto"
)

// How the server spells the doubles that are not finite.
const (
	NaN  = "nan"
	Inf  = "inf"
	NInf = "-inf"
)

// StatusCmd is a command that replies with a status, such as "OK".
type StatusCmd struct{ result[string] }

func (c *StatusCmd) readReply(r *proto.Reader) error { return c.read(r, proto.String) }

// Bytes returns a copy of the status.
func (c *StatusCmd) Bytes() ([]byte, error) { return bytesOf(c.val, c.s.Err) }

func bytesOf(s string, err error) ([]byte, error) {
	if s == "" && err != nil {
		return nil, err
	}
	return []byte(s), err
}

// StringCmd is a command that replies with a string.
type StringCmd struct{ result[string] }

func (c *StringCmd) readReply(r *proto.Reader) error { return c.read(r, proto.String) }

func (c *StringCmd) shareReply(reply []byte) (shared bool, err error) {
	c.val, shared = proto.ViewString(reply)
	if !shared && proto.IsNull(reply) {
		return true, Nil
	}
	return shared, nil
}

// Bytes returns a copy of the value.
func (c *StringCmd) Bytes() ([]byte, error) { return bytesOf(c.val, c.s.Err) }

// Bool parses the value as strconv.ParseBool does.
func (c *StringCmd) Bool() (bool, error) { return parsed(c.val, c.s.Err, strconv.ParseBool) }

// Int parses the value as a decimal integer.
func (c *StringCmd) Int() (int, error) { return parsed(c.val, c.s.Err, strconv.Atoi) }

// Int64 parses the value as a decimal integer.
func (c *StringCmd) Int64() (int64, error) { return parsed(c.val, c.s.Err, parseInt64) }

// Uint64 parses the value as an unsigned decimal integer.
func (c *StringCmd) Uint64() (uint64, error) { return parsed(c.val, c.s.Err, parseUint64) }

// Float32 parses the value as a number.
func (c *StringCmd) Float32() (float32, error) { return parsed(c.val, c.s.Err, parseFloat32) }

// Float64 parses the value as a number.
func (c *StringCmd) Float64() (float64, error) { return parsed(c.val, c.s.Err, parseFloat64) }

// Time parses the value as RFC 3339, which is how a time.Time is stored.
func (c *StringCmd) Time() (time.Time, error) {
	return parsed(c.val, c.s.Err, func(s string) (time.Time, error) { return time.Parse(time.RFC3339Nano, s) })
}

// Scan stores the value in what dst points to.
func (c *StringCmd) Scan(dst any) error {
	if c.s.Err != nil {
		return c.s.Err
	}
	return codec.Scan(c.val, dst)
}

// parsed returns parse(val), or the zero value with the first error.
func parsed[V, T any](val V, err error, parse func(V) (T, error)) (T, error) {
	var zero T
	if err != nil {
		return zero, err
	}
	out, err := parse(val)
	if err != nil {
		return zero, err
	}
	return out, nil
}

func parseInt64(s string) (int64, error)     { return strconv.ParseInt(s, 10, 64) }
func parseUint64(s string) (uint64, error)   { return strconv.ParseUint(s, 10, 64) }
func parseFloat64(s string) (float64, error) { return strconv.ParseFloat(s, 64) }

func parseFloat32(s string) (float32, error) {
	f, err := strconv.ParseFloat(s, 32)
	return float32(f), err
}

// IntCmd is a command that replies with an integer.
type IntCmd struct {
	result[int64]
	decoder proto.Decoder[int64] // optional, for a command whose reply has another shape
}

func (c *IntCmd) readReply(r *proto.Reader) error {
	if c.decoder != nil {
		return c.read(r, c.decoder)
	}
	return c.read(r, proto.Int)
}

// Uint64 returns the value, or an error if it is negative.
func (c *IntCmd) Uint64() (uint64, error) { return parsed(c.val, c.s.Err, unsigned) }

func unsigned(n int64) (uint64, error) {
	if n < 0 {
		return 0, fmt.Errorf("redis: %d does not fit in a uint64", n)
	}
	return uint64(n), nil
}

// FloatCmd is a command that replies with a number.
type FloatCmd struct{ result[float64] }

func (c *FloatCmd) readReply(r *proto.Reader) error { return c.read(r, proto.Float) }

// BoolCmd is a command that replies yes or no. A null reply is no.
type BoolCmd struct{ result[bool] }

func (c *BoolCmd) readReply(r *proto.Reader) error {
	err := c.read(r, proto.Bool)
	if errors.Is(err, Nil) {
		return nil
	}
	return err
}

// DurationCmd is a command that replies with a length of time. The replies -1
// (no expiry) and -2 (no key) stay time.Duration(-1) and (-2).
type DurationCmd struct {
	result[time.Duration]
	precision time.Duration
}

// NewDurationCmd returns a command whose reply counts units of precision.
func NewDurationCmd(_ context.Context, precision time.Duration, args ...any) *DurationCmd {
	cmd := &DurationCmd{precision: precision}
	cmd.s.SetArgs(args)
	return cmd
}

func (c *DurationCmd) readReply(r *proto.Reader) error {
	return c.read(r, func(r *proto.Reader) (time.Duration, error) {
		n, err := proto.Int(r)
		if err != nil || n == -1 || n == -2 {
			return time.Duration(n), err
		}
		if unit := max(c.precision, 1); n > int64(math.MaxInt64/unit) {
			return 0, fmt.Errorf("redis: %d times %v does not fit in a time.Duration", n, unit)
		}
		return time.Duration(n) * c.precision, nil
	})
}

// TimeCmd is a command that replies with a time.
type TimeCmd struct{ result[time.Time] }

func (c *TimeCmd) readReply(r *proto.Reader) error { return c.read(r, readTime) }

func readTime(r *proto.Reader) (time.Time, error) {
	var sec, usec int64
	err := proto.Tuple(r, 2, proto.Into(&sec, proto.Int), proto.Into(&usec, proto.Int))
	return time.Unix(sec, usec*1000), err
}

// The decoders that many reply types share.
var (
	readStrings     = proto.SliceOf(proto.String)
	readInts        = proto.SliceOf(proto.Int)
	readFloats      = proto.SliceOf(proto.Float)
	readAnys        = proto.SliceOf(proto.Element)
	readStringMap   = proto.MapOf(proto.String)
	readIntMap      = proto.MapOf(proto.Int)
	readAnyMap      = proto.MapOf(proto.Element)
	readMillis      = proto.Convert(proto.Int, func(n int64) time.Duration { return time.Duration(n) * time.Millisecond })
	readMicros      = proto.Convert(proto.Int, func(n int64) time.Duration { return time.Duration(n) * time.Microsecond })
	readUnixSeconds = proto.Convert(proto.Int, func(n int64) time.Time { return time.Unix(n, 0) })
	readUnixMilli   = proto.Convert(proto.Int, time.UnixMilli)

	readStringAsAny     = asAny(proto.String)
	readIntOrInts       = oneOrMany(proto.Int)
	readStringOrStrings = oneOrMany(proto.String)
)

// peekKind returns the kind of the next value, or 0 if there is none. Reading it reports any failure.
func peekKind(r *proto.Reader) proto.Kind {
	kind, _ := r.Peek()
	return kind
}

// asAny returns dec, as the decoder of an untyped value.
func asAny[T any](dec proto.Decoder[T]) proto.Decoder[any] {
	return proto.Convert(dec, func(v T) any { return v })
}

// oneOrMany returns the decoder of an array of elem, or of a lone elem, which is
// how JSON commands answer for a path without "$".
func oneOrMany[T any](elem proto.Decoder[T]) proto.Decoder[[]T] {
	return func(r *proto.Reader) ([]T, error) {
		if peekKind(r).IsAggregate() {
			return proto.Outcomes(r, elem)
		}
		v, err := elem(r)
		return []T{v}, err
	}
}

// SliceCmd is a command that replies with an array of any values.
type SliceCmd struct{ result[[]any] }

func (c *SliceCmd) readReply(r *proto.Reader) error { return c.read(r, readAnys) }

// Scan stores the reply to MGET or HMGET in the tagged struct that dst points
// to. The fields of missing keys stay as they are.
func (c *SliceCmd) Scan(dst any) error {
	if c.s.Err != nil {
		return c.s.Err
	}
	return codec.ScanFields(lastArgs(&c.s, len(c.val)), c.val, dst)
}

// lastArgs returns up to n arguments from the end, which name a reply's n values.
func lastArgs(c *command.State, n int) []string {
	args := c.PeekArgs()
	afterName := max(len(args)-1, 0)
	names := make([]string, min(n, afterName))
	first := len(args) - len(names)
	for i := range names {
		names[i] = c.Arg(first + i)
	}
	return names
}

// StringSliceCmd is a command that replies with strings.
type StringSliceCmd struct{ result[[]string] }

func (c *StringSliceCmd) readReply(r *proto.Reader) error { return c.read(r, readStringOrStrings) }

// Val returns the values. If the server has failed only some elements, those are empty.
func (c *StringSliceCmd) Val() []string { return c.val }

// ScanSlice stores the values in the slice that dst points to.
func (c *StringSliceCmd) ScanSlice(dst any) error {
	if c.s.Err != nil {
		return c.s.Err
	}
	return codec.ScanSlice(c.val, dst)
}

// StringSliceSliceCmd is a command that replies with lists of strings.
type StringSliceSliceCmd struct{ result[[][]string] }

func (c *StringSliceSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(readStrings))
}

// IntSliceCmd is a command that replies with integers.
type IntSliceCmd struct{ result[[]int64] }

func (c *IntSliceCmd) readReply(r *proto.Reader) error { return c.read(r, readIntOrInts) }

// Val returns the values. If the server has failed only some elements, those are 0.
func (c *IntSliceCmd) Val() []int64 { return c.val }

// FloatSliceCmd is a command that replies with numbers.
type FloatSliceCmd struct{ result[[]float64] }

func (c *FloatSliceCmd) readReply(r *proto.Reader) error { return c.read(r, readFloats) }

// BoolSliceCmd is a command that replies yes or no for each argument.
type BoolSliceCmd struct{ result[[]bool] }

func (c *BoolSliceCmd) readReply(r *proto.Reader) error { return c.read(r, readBools) }

func readBools(r *proto.Reader) ([]bool, error) { return proto.Outcomes(r, proto.Bool) }

// Val returns the values. If the server has failed only some elements, those are false.
func (c *BoolSliceCmd) Val() []bool { return c.val }

// MapStringStringCmd is a command that replies with fields and values.
type MapStringStringCmd struct{ result[map[string]string] }

func (c *MapStringStringCmd) readReply(r *proto.Reader) error { return c.read(r, readStringMap) }

// Scan stores the fields in the tagged struct that dst points to.
func (c *MapStringStringCmd) Scan(dst any) error {
	if c.s.Err != nil {
		return c.s.Err
	}
	return codec.ScanMap(c.val, dst)
}

// MapStringIntCmd is a command that replies with names and counts.
type MapStringIntCmd struct{ result[map[string]int64] }

func (c *MapStringIntCmd) readReply(r *proto.Reader) error { return c.read(r, readIntMap) }

// MapStringInterfaceCmd is a command that replies with names and any values.
type MapStringInterfaceCmd struct {
	result[map[string]any]
	decoder proto.Decoder[map[string]any] // optional, as in IntCmd
}

func (c *MapStringInterfaceCmd) readReply(r *proto.Reader) error {
	if c.decoder != nil {
		return c.read(r, c.decoder)
	}
	return c.read(r, readAnyMap)
}

// newRecordCmd returns a MapStringInterfaceCmd whose reply decoder reads.
func newRecordCmd(decoder proto.Decoder[map[string]any], args ...any) *MapStringInterfaceCmd {
	cmd := &MapStringInterfaceCmd{decoder: decoder}
	cmd.s.SetArgs(args)
	return cmd
}

// MapStringStringSliceCmd is a command that replies with a list of maps.
type MapStringStringSliceCmd struct{ result[[]map[string]string] }

func (c *MapStringStringSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(readStringMap))
}

// MapStringInterfaceSliceCmd is a command that replies with a list of maps.
type MapStringInterfaceSliceCmd struct{ result[[]map[string]any] }

func (c *MapStringInterfaceSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(readAnyMap))
}

// MapStringSliceInterfaceCmd is a command that replies with a list for each
// name: as a map, or as arrays that each start with the name.
type MapStringSliceInterfaceCmd struct {
	result[map[string][]any]
	decoder proto.Decoder[map[string][]any] // optional, as in IntCmd
}

func (c *MapStringSliceInterfaceCmd) readReply(r *proto.Reader) error {
	if c.decoder != nil {
		return c.read(r, c.decoder)
	}
	return c.read(r, readNamedLists)
}

var readNamedLists = mapOrRows(proto.MapOf(readAnys), readNamedList)

func readNamedList(r *proto.Reader) (map[string][]any, error) {
	row, err := readAnys(r)
	if err != nil {
		return nil, err
	}
	if len(row) > 0 {
		if name, ok := row[0].(string); ok {
			return map[string][]any{name: row[1:]}, nil
		}
	}
	return nil, errors.New("redis: the reply has an array that does not start with a name")
}

// MapMapStringInterfaceCmd is a command that replies with names and any values:
// as a map, or as arrays of pairs.
type MapMapStringInterfaceCmd struct{ result[map[string]any] }

func (c *MapMapStringInterfaceCmd) readReply(r *proto.Reader) error {
	return c.read(r, mapOrRows(readAnyMap, readAnyMap))
}

// mapOrRows returns the decoder of a map that RESP2 gives as an array of rows,
// each with a part of it.
func mapOrRows[V any](whole, row proto.Decoder[map[string]V]) proto.Decoder[map[string]V] {
	return func(r *proto.Reader) (map[string]V, error) {
		if peekKind(r) != proto.KindArray {
			return whole(r)
		}
		rows, err := proto.Slice(r, row)
		merged := make(map[string]V, len(rows))
		for _, part := range rows {
			maps.Copy(merged, part)
		}
		return merged, err
	}
}

func resultOf[T any](val T, err error) result[T] {
	return result[T]{baseCmd: withErr(err), val: val}
}

// NewBoolResult returns a BoolCmd that has this result, for tests.
func NewBoolResult(val bool, err error) *BoolCmd {
	return &BoolCmd{result: resultOf(val, err)}
}

// NewBoolSliceResult returns a BoolSliceCmd that has this result, for tests.
func NewBoolSliceResult(val []bool, err error) *BoolSliceCmd {
	return &BoolSliceCmd{result: resultOf(val, err)}
}

// NewDurationResult returns a DurationCmd that has this result, for tests.
func NewDurationResult(val time.Duration, err error) *DurationCmd {
	return &DurationCmd{result: resultOf(val, err)}
}

// NewFloatResult returns a FloatCmd that has this result, for tests.
func NewFloatResult(val float64, err error) *FloatCmd {
	return &FloatCmd{result: resultOf(val, err)}
}

// NewFloatSliceResult returns a FloatSliceCmd that has this result, for tests.
func NewFloatSliceResult(val []float64, err error) *FloatSliceCmd {
	return &FloatSliceCmd{result: resultOf(val, err)}
}

// NewIntResult returns an IntCmd that has this result, for tests.
func NewIntResult(val int64, err error) *IntCmd {
	return &IntCmd{result: resultOf(val, err)}
}

// NewMapStringStringResult returns a MapStringStringCmd that has this result, for tests.
func NewMapStringStringResult(val map[string]string, err error) *MapStringStringCmd {
	return &MapStringStringCmd{result: resultOf(val, err)}
}

// NewSliceResult returns a SliceCmd that has this result, for tests.
func NewSliceResult(val []any, err error) *SliceCmd {
	return &SliceCmd{result: resultOf(val, err)}
}

// NewStatusResult returns a StatusCmd that has this result, for tests.
func NewStatusResult(val string, err error) *StatusCmd {
	return &StatusCmd{result: resultOf(val, err)}
}

// NewStringResult returns a StringCmd that has this result, for tests.
func NewStringResult(val string, err error) *StringCmd {
	return &StringCmd{result: resultOf(val, err)}
}

// NewStringSliceResult returns a StringSliceCmd that has this result, for tests.
func NewStringSliceResult(val []string, err error) *StringSliceCmd {
	return &StringSliceCmd{result: resultOf(val, err)}
}

// NewTimeCmdResult returns a TimeCmd that has this result, for tests.
func NewTimeCmdResult(val time.Time, err error) *TimeCmd {
	return &TimeCmd{result: resultOf(val, err)}
}

// NewMapStringIntCmdResult returns a MapStringIntCmd that has this result, for tests.
func NewMapStringIntCmdResult(val map[string]int64, err error) *MapStringIntCmd {
	return &MapStringIntCmd{result: resultOf(val, err)}
}
