package redis

import (
	"math"

	"github.com/redwing-go/redis/internal/proto"
)

// This file is for the modules' replies whose shapes differ much between the protocols.

// rawResult is the base of a reply type that also keeps the reply as it came.
type rawResult[T any] struct {
	result[T]
	raw []byte
}

// read decodes the value with dec.
func (c *rawResult[T]) read(r *proto.Reader, dec proto.Decoder[T]) error {
	c.dropValue()
	raw, err := proto.Raw(r)
	if err != nil {
		return err
	}
	val, err := proto.Decode(raw, dec)
	if err != nil {
		return err
	}
	c.val = val
	c.raw = raw
	return nil
}

func (c *rawResult[T]) dropValue() {
	c.result.dropValue()
	c.raw = nil
}

// RawVal returns the reply as Do would, in the protocol's own shape.
func (c *rawResult[T]) RawVal() any {
	val, _ := c.RawResult()
	return val
}

// RawResult returns RawVal and the error.
func (c *rawResult[T]) RawResult() (any, error) {
	if c.raw == nil || c.s.Err != nil {
		return nil, c.s.Err
	}
	return proto.Decode(c.raw, proto.Any)
}

// recordWith returns the decoder of names and untyped values, of which some have their own decoders.
func recordWith(decoders map[string]proto.Decoder[any]) proto.Decoder[map[string]any] {
	return func(r *proto.Reader) (map[string]any, error) {
		record := map[string]any{}
		err := proto.EachField(r, func(name string) error {
			dec, ok := decoders[name]
			if !ok {
				dec = proto.Element
			}
			var value any
			err := proto.Into(&value, dec)(r)
			record[name] = value
			return err
		})
		return record, err
	}
}

// untypedMap returns m as the map that a reply has within an untyped value.
func untypedMap[V any](m map[string]V) any {
	untyped := make(map[any]any, len(m))
	for name, value := range m {
		untyped[name] = value
	}
	return untyped
}

// untypedList returns values as the list that a reply has within an untyped value.
func untypedList[V any](values []V) []any { return appendAll(make([]any, 0, len(values)), values) }

// readCount reads a number that some servers write with a fraction, which it drops. NaN is 0.
func readCount(r *proto.Reader) (int, error) {
	f, err := proto.Float(r)
	if math.IsNaN(f) {
		return 0, err
	}
	return int(f), err
}
