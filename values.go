package redis

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/redwing-go/redis/internal/codec"
)

// Scanner is a type that reads itself from a Redis string.
type Scanner interface {
	ScanRedis(s string) error
}

// JSON stores V as plain JSON, by the rules of encoding/json. Use it as an
// argument, as a tagged field, or as the target of Scan or As.
type JSON[T any] struct{ V T }

// MarshalBinary returns V as JSON.
func (j JSON[T]) MarshalBinary() ([]byte, error) {
	return json.Marshal(&j.V) // a pointer, so that methods of *T count
}

// UnmarshalBinary replaces V with what data holds. On an error V stays as it is.
func (j *JSON[T]) UnmarshalBinary(data []byte) error {
	var v T
	if err := json.Unmarshal(data, &v); err != nil {
		return err
	}
	j.V = v
	return nil
}

var errNilCommand = errors.New("redis: the command is nil")

// As returns a copy of the reply of cmd as a T, or the command's error. Strings
// and numbers convert as in Scan, arrays to slices, and maps and pairs to maps
// and tagged structs, to any depth.
//
// A miss is Nil, and so is an empty reply for a struct: Redis has no empty hash.
// For a map or a struct, the values of MGet, HMGet, HGetEX and HGetDel go by their
// names. Of a reply in parts, such as a page and a cursor, As converts the list.
func As[T any](cmd Cmder) (T, error) {
	var out, zero T
	if holdsNil(cmd) {
		return zero, errNilCommand
	}
	if err := cmd.Err(); err != nil {
		return zero, err
	}
	kind := codec.KindOf(reflect.TypeFor[T]())
	byName := kind == reflect.Struct || kind == reflect.Map
	reply, err := replyOf(cmd, byName)
	if err != nil {
		return zero, err
	}
	if err := codec.Convert(reply, &out); err != nil {
		return zero, err
	}
	if kind == reflect.Struct && isEmptyAggregate(reply) {
		return zero, Nil
	}
	return out, nil
}

// holdsNil reports whether an interface is nil, or holds a nil pointer.
func holdsNil(value any) bool {
	if value == nil {
		return true
	}
	v := reflect.ValueOf(value)
	return v.Kind() == reflect.Pointer && v.IsNil()
}

func isEmptyAggregate(reply any) bool {
	v := reflect.ValueOf(reply)
	return (v.Kind() == reflect.Map || v.Kind() == reflect.Slice) && v.Len() == 0
}

// replyOf returns the value of cmd that As converts. With byName, values that the
// arguments name come as a map.
func replyOf(cmd Cmder, byName bool) (any, error) {
	switch cmd := cmd.(type) {
	case *StringCmd:
		return cmd.val, nil
	case *ZeroCopyStringCmd:
		return cmd.Bytes(), nil
	case *SliceCmd:
		if names := lastArgs(&cmd.s, len(cmd.val)); byName && len(names) == len(cmd.val) {
			return present(names, cmd.val), nil
		}
	case *StringSliceCmd:
		if byName && endsInFields(cmd.s.PeekArgs(), len(cmd.val)) {
			return present(lastArgs(&cmd.s, len(cmd.val)), cmd.val), nil
		}
	}
	// Every reply type has Val, but no two need agree on its signature.
	val := reflect.ValueOf(cmd).MethodByName("Val")
	if val.IsValid() && val.Type().NumIn() == 0 {
		parts := val.Call(nil)
		for _, part := range parts {
			if len(parts) == 1 || part.Kind() == reflect.Slice {
				return part.Interface(), nil
			}
		}
	}
	return nil, fmt.Errorf("redis: a %T has no value to convert", cmd)
}

// endsInFields reports whether args end in FIELDS, a count and n names, as those of
// HGETEX and HGETDEL do.
func endsInFields(args []any, n int) bool {
	const keyPos = 1
	wordPos := len(args) - n - 2
	return wordPos > keyPos && args[wordPos] == "FIELDS"
}

// present gives values their names, less the zero values, which stand for misses.
func present[V comparable](names []string, values []V) map[string]V {
	var miss V
	found := make(map[string]V, len(names))
	for i, v := range values {
		if v != miss {
			found[names[i]] = v
		}
	}
	return found
}
