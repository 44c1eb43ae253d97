package proto

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
)

// capacity returns how many of n claimed elements to make room for. The rest
// get theirs as they arrive.
func (r *Reader) capacity(n int) int {
	const smallestValue = len("_\r\n")
	return min(n, 1024, 16+r.Buffered()/smallestValue)
}

// withRoom returns out with room for more of its n claimed elements, if it is full. Its growth
// stays in proportion to those that have arrived.
func withRoom[T any](out []T, n int) []T {
	const growth = 16
	if len(out) < cap(out) {
		return out
	}
	return slices.Grow(out, min(n-len(out), growth*len(out)))
}

// open consumes the token of an aggregate, and returns how many values follow it.
func (r *Reader) open(want string) (values int64, err error) {
	if values, ok := r.bufferedHeader(); ok {
		return int64(values), nil
	}
	t, err := r.next()
	if err != nil {
		return 0, err
	}
	if t.kind.IsAggregate() {
		return t.values(), nil
	}
	if err := r.skipBody(t, 0); err != nil {
		return 0, err
	}
	return 0, mismatch(t.kind, want)
}

// Len starts an array and returns the number of values in it. A map counts as
// the flat list of its keys and values, as RESP2 gives it.
func Len(r *Reader) (int, error) {
	values, err := r.open("an array")
	return int(min(values, math.MaxInt32)), err
}

// MapLen starts a map, or a flat list of keys and values, and returns the
// number of pairs.
func MapLen(r *Reader) (int, error) {
	values, err := r.open("a map")
	if values%2 != 0 {
		return 0, fmt.Errorf("redis: the reply has %d elements, not pairs", values)
	}
	return int(values / 2), err
}

// confined runs dec on the next n values, and skips what it leaves of them.
func confined[T any](r *Reader, n int64, dec Decoder[T]) (T, error) {
	outer := r.enter(n)
	v, err := dec(r)
	return v, r.leave(outer, err)
}

// Optional reads one value within an aggregate, and skips what dec leaves of it. A null there
// is the zero value, since Nil would say that the whole reply is missing.
func Optional[T any](r *Reader, dec Decoder[T]) (T, error) {
	v, err := confined(r, 1, dec)
	if err != nil && errors.Is(err, Nil) {
		var zero T
		return zero, nil
	}
	return v, err
}

// Slice reads an array. A null element is the zero value, and an empty array
// is empty, not nil.
func Slice[T any](r *Reader, elem Decoder[T]) ([]T, error) {
	n, err := Len(r)
	if err != nil {
		return nil, err
	}
	return Next(r, n, elem)
}

// Next is Slice for the next n values of an array that is open.
func Next[T any](r *Reader, n int, elem Decoder[T]) ([]T, error) {
	return collect(r, n, func(r *Reader) (T, error) { return Optional(r, elem) })
}

// Rest is Next for all the values that the running decoder has left.
func Rest[T any](r *Reader, elem Decoder[T]) ([]T, error) { return Next(r, int(r.owed-r.floor), elem) }

// collect returns the results of n calls of next.
func collect[T any](r *Reader, n int, next Decoder[T]) ([]T, error) {
	out := make([]T, 0, r.capacity(n))
	for range n {
		v, err := next(r)
		if err != nil {
			return nil, err
		}
		out = append(withRoom(out, n), v)
	}
	return out, nil
}

// Structs is Slice for elements that are read into their place, which spares a long array of
// structs their copying.
func Structs[T any](r *Reader, read func(*Reader, *T) error) ([]T, error) {
	n, err := Len(r)
	if err != nil {
		return nil, err
	}
	out := make([]T, 0, r.capacity(n))
	for i := range n {
		out = withRoom(out, n)[:i+1]
		outer := r.enter(1)
		err := r.leave(outer, read(r, &out[i]))
		if err != nil && !errors.Is(err, Nil) {
			return nil, err
		}
	}
	return out, nil
}

// Outcomes is Slice for an array that tells what became of each argument. An error reply among
// them is the zero value, and the first comes back as an ElementError, beside the values.
func Outcomes[T any](r *Reader, elem Decoder[T]) ([]T, error) {
	n, err := Len(r)
	if err != nil {
		return nil, err
	}
	var first error
	out := make([]T, 0, r.capacity(n))
	for range n {
		v, err := Optional(r, elem)
		if err != nil {
			refusal, isReply := err.(RedisError) //nolint:errorlint // next never wraps it
			if !isReply {
				return nil, err
			}
			first = cmp.Or(first, error(ElementError(refusal)))
		}
		out = append(withRoom(out, n), v)
	}
	return out, first
}

// SliceOf returns the decoder of an array of elem.
func SliceOf[T any](elem Decoder[T]) Decoder[[]T] {
	return func(r *Reader) ([]T, error) { return Slice(r, elem) }
}

// Map reads a map with string keys. A null value is the zero value.
func Map[T any](r *Reader, value Decoder[T]) (map[string]T, error) {
	n, err := MapLen(r)
	if err != nil {
		return nil, err
	}
	out := make(map[string]T, r.capacity(n))
	for range n {
		key, err := String(r)
		if err != nil {
			return nil, err
		}
		out[key], err = Optional(r, value)
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}

// MapOf returns the decoder of a map of value.
func MapOf[T any](value Decoder[T]) Decoder[map[string]T] {
	return func(r *Reader) (map[string]T, error) { return Map(r, value) }
}

// PairsOf returns the decoder of a list of pairs, which may come flat, as a
// map, or as arrays of two. pair reads the two values of one, of which the
// first is a scalar.
func PairsOf[T any](pair Decoder[T]) Decoder[[]T] {
	nested := Within(pair)
	return func(r *Reader) ([]T, error) {
		n, err := Len(r)
		if err != nil || n == 0 {
			return []T{}, err
		}
		k, err := r.Peek()
		switch {
		case err != nil:
			return nil, err
		case k.IsAggregate():
			return collect(r, n, func(r *Reader) (T, error) { return confined(r, 1, nested) })
		case n%2 != 0:
			return nil, fmt.Errorf("redis: the reply has %d elements, not pairs", n)
		}
		return collect(r, n/2, func(r *Reader) (T, error) { return confined(r, 2, pair) })
	}
}

// Within returns the decoder that opens an array and runs dec on its elements.
func Within[T any](dec Decoder[T]) Decoder[T] {
	return func(r *Reader) (T, error) {
		n, err := Len(r)
		if err != nil {
			var zero T
			return zero, err
		}
		return confined(r, int64(n), dec)
	}
}

// Convert returns the decoder that passes dec's result through fn.
func Convert[A, B any](dec Decoder[A], fn func(A) B) Decoder[B] {
	return func(r *Reader) (B, error) {
		a, err := dec(r)
		if err != nil {
			var zero B
			return zero, err
		}
		return fn(a), nil
	}
}

// PointerTo returns the decoder of a pointer to dec's result. Within an
// aggregate, a null is thus a nil pointer.
func PointerTo[T any](dec Decoder[T]) Decoder[*T] {
	return Convert(dec, func(v T) *T { return &v })
}

// A Field reads one value into its place in a struct.
type Field = func(*Reader) error

// Into returns the Field that stores dec's result in dst. A null leaves dst as
// it is.
func Into[T any](dst *T, dec Decoder[T]) Field {
	return func(r *Reader) error {
		v, err := confined(r, 1, dec)
		if err == nil {
			*dst = v
		} else if errors.Is(err, Nil) {
			return nil
		}
		return err
	}
}

// Seq reads the next values, one for each field.
func Seq(r *Reader, fields ...Field) error {
	for _, field := range fields {
		if err := r.One(field); err != nil {
			return err
		}
	}
	return nil
}

// Tuple reads an array by position. It must have the first required fields;
// the others are optional, and elements beyond them are skipped.
func Tuple(r *Reader, required int, fields ...Field) error {
	n, err := Len(r)
	if err != nil {
		return err
	}
	outer := r.enter(int64(n))
	if n < required {
		return r.leave(outer, errShortReply)
	}
	present := fields[:min(n, len(fields))]
	err = Seq(r, present...)
	return r.leave(outer, err)
}

// Fields maps the names in a reply to where their values go.
type Fields map[string]Field

// Record reads a map by name, and skips the names that fields lacks.
func Record(r *Reader, fields Fields) error {
	return EachField(r, func(name string) error {
		if field, known := fields[name]; known {
			return field(r)
		}
		return nil
	})
}

// EachField reads a map, and calls read at each value. What that leaves of the value is skipped.
func EachField(r *Reader, read func(name string) error) error {
	n, err := MapLen(r)
	if err != nil {
		return err
	}
	for range n {
		name, err := String(r)
		if err != nil {
			return err
		}
		outer := r.enter(1)
		if err := r.leave(outer, read(name)); err != nil {
			return err
		}
	}
	return nil
}

// Skip is the Field that ignores its value.
func Skip(*Reader) error { return nil }

// Any reads a value in the protocol's own shape: string, int64, float64, bool,
// *big.Int, []any or map[any]any. Within an aggregate, a null is nil and an
// error reply is a RedisError.
func Any(r *Reader) (any, error) { return r.any(0) }

// Element is Any for a value within an aggregate.
func Element(r *Reader) (any, error) { return r.element(1) }

func (r *Reader) element(depth int) (any, error) {
	v, err := r.any(depth)
	if reply, ok := err.(RedisError); ok { //nolint:errorlint // next never wraps it
		if reply == Nil {
			return nil, nil
		}
		return reply, nil
	}
	return v, err
}

func (r *Reader) any(depth int) (any, error) {
	t, err := r.next()
	if err != nil {
		return nil, err
	}
	if t.kind.IsAggregate() && depth >= MaxDepth {
		return nil, r.fail(errTooDeep)
	}
	switch t.kind {
	case KindInt:
		return parseAs(t.text, "an int64", parseInt)
	case KindDouble:
		return parseAs(t.text, "a float64", parseFloat)
	case KindBool:
		return parseBool(t.text)
	case KindBigInt:
		if n, ok := new(big.Int).SetString(string(t.text), 10); ok {
			return n, nil
		}
		return nil, fmt.Errorf("redis: the reply %.40q is not an integer", t.text)
	case KindMap:
		return r.anyMap(t.n, depth+1)
	case KindArray, KindSet, KindPush:
		return collect(r, t.n, func(r *Reader) (any, error) { return r.element(depth + 1) })
	}
	p, shared, err := r.text(t)
	return r.string(p, shared), err
}

func (r *Reader) anyMap(n, depth int) (map[any]any, error) {
	out := make(map[any]any, min(n, 64))
	for range n {
		key, err := r.element(depth)
		if err != nil {
			return nil, err
		}
		switch key.(type) {
		case []any, map[any]any:
			return nil, errors.New("redis: the reply has an aggregate as a map key, which Go cannot hold")
		}
		out[key], err = r.element(depth)
		if err != nil {
			return nil, err
		}
	}
	return out, nil
}
