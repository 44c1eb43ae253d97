package codec

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
)

// Flatten appends a variadic list of values to dst. A sole value is flattened
// as by FlattenOne; several are appended as they are.
func Flatten(dst []any, values []any) []any {
	if len(values) == 1 {
		return FlattenOne(dst, values[0])
	}
	return append(dst, values...)
}

// FlattenOne appends the elements of a slice or array, the keys and values of
// a map, or the names and values of a struct's tagged fields. It appends
// nothing for nil, and v itself if that is written as one string. If v cannot
// be flattened it appends one Invalid.
func FlattenOne(dst []any, v any) []any {
	switch c := v.(type) {
	case nil:
		return dst
	case string, []byte, int, int64, float64, encoding.BinaryMarshaler, Invalid:
		return append(dst, v)
	case []any:
		return append(dst, c...)
	case []string:
		dst = slices.Grow(dst, len(c))
		for _, s := range c {
			dst = append(dst, s)
		}
		return dst
	case map[string]any:
		return appendPairs(dst, c)
	case map[string]string:
		return appendPairs(dst, c)
	}
	out, err := flatten(dst, v)
	if err != nil {
		return append(dst, Invalid{marshalError(v, err)})
	}
	return out
}

func appendPairs[V any](dst []any, m map[string]V) []any {
	dst = slices.Grow(dst, 2*len(m))
	for k, v := range m {
		dst = append(dst, k, v)
	}
	return dst
}

func flatten(dst []any, value any) ([]any, error) {
	t := pointee(reflect.TypeOf(value))
	if !isCollection(t) {
		return append(dst, value), nil
	}
	v := reflect.ValueOf(value)
	for v.Kind() == reflect.Pointer {
		if v.IsNil() {
			return nil, errNilPointer
		}
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.Struct:
		return flattenStruct(dst, v)
	case reflect.Map:
		dst = slices.Grow(dst, 2*v.Len())
		for it := v.MapRange(); it.Next(); {
			dst = append(dst, it.Key().Interface(), it.Value().Interface())
		}
	default:
		dst = slices.Grow(dst, v.Len())
		for i := range v.Len() {
			dst = append(dst, v.Index(i).Interface())
		}
	}
	return dst, nil
}

// isCollection reports whether a t stands for several arguments. As in
// go-redis, a tagged struct or a map with string keys is flattened even if it
// has MarshalText, or a MarshalBinary that only its pointer has.
func isCollection(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		return formOf(t) == formNone || planOf(t).writable
	case reflect.Map:
		return formOf(t) == formNone || t.Key().Kind() == reflect.String
	case reflect.Slice, reflect.Array:
		return formOf(t) == formNone
	}
	return false
}

func flattenStruct(dst []any, v reflect.Value) ([]any, error) {
	p := planOf(v.Type())
	if !p.writable {
		return nil, errNoFields
	}
	dst = slices.Grow(dst, 2*len(p.fields))
	for _, f := range p.fields {
		if !f.exported {
			continue
		}
		if err := f.ambiguity(); err != nil {
			return nil, fmt.Errorf("%s: %w", f.describe(v.Type()), err)
		}
		fv, err := v.FieldByIndexErr(f.index)
		if err != nil {
			continue // the field is behind a nil embedded pointer
		}
		if f.omitEmpty && isEmpty(fv) {
			continue
		}
		arg, err := fieldArg(fv)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.describe(v.Type()), err)
		}
		dst = append(dst, f.name, arg)
	}
	return dst, nil
}

// fieldArg returns the argument for a field. It checks the type now, while the
// field's name is known. An absent marshaler is stored empty.
func fieldArg(v reflect.Value) (any, error) {
	arg := v.Interface()
	if arg == nil {
		return nil, nil
	}
	t := pointee(reflect.TypeOf(arg))
	switch form := formOf(t); {
	case t.Kind() == reflect.Pointer:
		return nil, errPointerCycle
	case form == formNone && v.Kind() == reflect.Interface:
		return nil, fmt.Errorf("holds %T: %w", arg, errNoMarshaler)
	case form == formNone && t.Kind() != reflect.Interface:
		return nil, errNoMarshaler
	case form == formMarshaler && isNil(v):
		if _, err := format(v); errors.Is(err, errNilPointer) {
			return nil, nil
		}
	}
	return arg, nil
}

// isEmpty is go-redis's test for omitempty: the zero time is the only empty struct.
func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice, reflect.Map, reflect.Array:
		return v.Len() == 0
	case reflect.Struct:
		return v.Type() == timeType && v.IsZero()
	}
	return v.IsZero()
}
