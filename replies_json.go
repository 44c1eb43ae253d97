package redis

import (
	"encoding/json"
	"errors"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/proto"
)

// JSONCmd is a command that replies with JSON text.
type JSONCmd struct {
	result[string]
	values []any // what RESP3 gave in place of text, with its integers intact
}

func newJSONCmd(args ...any) *JSONCmd {
	cmd := new(JSONCmd)
	cmd.args = args
	return cmd
}

func (c *JSONCmd) readReply(r *proto.Reader) error {
	return c.read(r, func(r *proto.Reader) (string, error) {
		v, err := proto.Any(r)
		c.values, _ = v.([]any)
		if text, ok := v.(string); ok || err != nil {
			return text, err
		}
		text, err := json.Marshal(v)
		return string(text), err
	})
}

func (c *JSONCmd) dropValue() { c.SetVal("") }

// SetVal sets the value.
func (c *JSONCmd) SetVal(val string) { c.val, c.values = val, nil }

// Expanded returns the value as json.Unmarshal gives it, or nil for a missing
// key. Under RESP3 the integers from JSONNumIncrBy are int64.
func (c *JSONCmd) Expanded() (any, error) {
	if errors.Is(c.err, Nil) {
		return nil, nil
	}
	return parsed(c.val, c.err, func(text string) (v any, err error) {
		if c.values != nil {
			return c.values, nil
		}
		if text != "" {
			err = json.Unmarshal([]byte(text), &v)
		}
		return v, err
	})
}

// JSONSliceCmd is a command that replies with a value for each key or match.
type JSONSliceCmd struct{ result[[]any] }

func (c *JSONSliceCmd) readReply(r *proto.Reader) error { return c.read(r, oneOrMany(proto.Any)) }

// IntPointerSliceCmd is a command that replies with an integer for each match,
// or nil for a value of the wrong type.
type IntPointerSliceCmd struct{ result[[]*int64] }

func (c *IntPointerSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, oneOrMany(proto.PointerTo(proto.Int)))
}

// oneOrMany returns the decoder of an array of elem, or of a lone elem, which is
// how JSON commands answer for a path without "$".
func oneOrMany[T any](elem proto.Decoder[T]) proto.Decoder[[]T] {
	return func(r *proto.Reader) ([]T, error) {
		if kind, _ := r.Peek(); kind.IsAggregate() { // reading reports the error
			return proto.Slice(r, elem)
		}
		v, err := elem(r)
		return []T{v}, err
	}
}

var (
	readIntOrInts       = oneOrMany(proto.Int)
	readStringOrStrings = oneOrMany(proto.String)

	// JSON.DEBUG MEMORY is an IntCmd, but has a size for each match.
	jsonMemoryFacts = cmdinfo.Named("json.debug memory")
	readJSONMemory  = proto.Convert(readIntOrInts, func(sizes []int64) (sum int64) {
		for _, size := range sizes {
			sum += size
		}
		return sum
	})
)
