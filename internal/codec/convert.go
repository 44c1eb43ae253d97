package codec

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Convert stores the decoded reply src in the value that dst points to. The
// result shares no slice, map or pointer with src, unexported fields aside.
//
// A nil becomes a nil pointer, slice, map or interface, leaves a struct field
// alone, and is an error for any other type. An error within src is kept by an
// interface that can hold it, and is otherwise returned, wrapped.
func Convert(src any, dst any) error {
	v, err := deref(dst)
	if err == nil {
		err = convert(reflect.ValueOf(src), v, modeReply, 0)
	}
	if errors.Is(err, errTooDeep) {
		err = errTooDeep // without its thousand steps of path
	}
	return scanError(dst, err)
}

func convert(src, dst reflect.Value, m mode, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	src = concrete(src)
	if isNil(src) {
		return convertNil(dst)
	}
	fitsInterface := dst.Kind() == reflect.Interface && src.Type().Implements(dst.Type())
	if src.Type() == dst.Type() || fitsInterface {
		return copyInto(dst, src, depth)
	}
	if err := asError(src); err != nil {
		return err
	}
	switch {
	case formOf(pointee(src.Type())) != formNone:
		s, err := format(src)
		if err != nil {
			return err
		}
		return parse(s, dst, m)
	case dst.Kind() == reflect.Pointer:
		return convertPointer(src, dst, m, depth)
	case src.Kind() == reflect.Pointer:
		return convert(src.Elem(), dst, m, depth+1)
	case src.Kind() == reflect.Struct && src.Type().AssignableTo(dst.Type()):
		return copyInto(dst, src, depth)
	}
	if isList(src) || src.Kind() == reflect.Map {
		switch dst.Kind() {
		case reflect.Slice, reflect.Array:
			return convertList(src, dst, depth+1)
		case reflect.Map:
			return convertMap(src, dst, depth+1)
		case reflect.Struct:
			return convertStruct(src, dst, depth+1)
		}
	}
	return fmt.Errorf("a reply of type %s does not fit %s", src.Type(), dst.Type())
}

func convertNil(dst reflect.Value) error {
	switch dst.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		dst.SetZero()
		return nil
	}
	return fmt.Errorf("nil does not fit %[1]s (use *%[1]s)", dst.Type())
}

func convertPointer(src, dst reflect.Value, m mode, depth int) error {
	if pointee(dst.Type()).Kind() == reflect.Pointer {
		return errPointerCycle
	}
	if dst.IsNil() {
		dst.Set(reflect.New(dst.Type().Elem()))
	}
	return convert(src, dst.Elem(), m, depth)
}

func convertList(src, dst reflect.Value, depth int) error {
	n := src.Len()
	at := src.Index
	if src.Kind() == reflect.Map {
		flat := flatPairs(src)
		n = len(flat)
		at = func(i int) reflect.Value { return flat[i] }
	}
	if dst.Kind() == reflect.Slice {
		dst.Set(reflect.MakeSlice(dst.Type(), n, n))
	} else if n != dst.Len() {
		return fmt.Errorf("%d elements do not fit %s", n, dst.Type())
	}
	for i := range n {
		if err := convert(at(i), dst.Index(i), modeReply, depth); err != nil {
			return fmt.Errorf("element %d: %w", i, err)
		}
	}
	return nil
}

// flatPairs gives a map the shape that it has in RESP2, in the order of its keys' text.
func flatPairs(src reflect.Value) []reflect.Value {
	type pair struct {
		name       string
		key, value reflect.Value
	}
	pairs := make([]pair, 0, src.Len())
	for key, value := range src.Seq2() {
		pairs = append(pairs, pair{keyName(key), key, value})
	}
	slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.name, b.name) })
	flat := make([]reflect.Value, 0, 2*len(pairs))
	for _, p := range pairs {
		flat = append(flat, p.key, p.value)
	}
	return flat
}

func convertMap(src, dst reflect.Value, depth int) error {
	t := dst.Type()
	dst.Set(reflect.MakeMap(t))
	k := reflect.New(t.Key()).Elem()
	v := reflect.New(t.Elem()).Elem()
	return eachPair(src, func(key, value reflect.Value) error {
		k.SetZero()
		v.SetZero()
		err := convert(key, k, modeReply, depth)
		switch {
		case err != nil:
		case !k.Comparable():
			err = errors.New("a list or a map cannot be a key")
		case dst.MapIndex(k).IsValid():
			err = errors.New("it occurs twice")
		default:
			err = convert(value, v, modeReply, depth)
		}
		if err != nil {
			return fmt.Errorf("key %q: %w", excerpt(keyName(key)), err)
		}
		dst.SetMapIndex(k, v)
		return nil
	})
}

func convertStruct(src, dst reflect.Value, depth int) error {
	p := planOf(dst.Type())
	if !p.writable {
		return fmt.Errorf("a reply of type %s does not fit %s: %w", src.Type(), dst.Type(), errNoFields)
	}
	var name string
	nameValue := reflect.ValueOf(&name).Elem()
	return eachPair(src, func(key, value reflect.Value) error {
		if err := convert(key, nameValue, modeReply, depth); err != nil {
			return fmt.Errorf("field name: %w", err)
		}
		f := p.byName[name]
		if err := asError(value); err != nil && f == nil {
			return fmt.Errorf("key %q: %w", excerpt(name), err)
		}
		return convertField(value, dst, f, depth)
	})
}

// convertField stores src in the field f of the struct dst, if there are both.
func convertField(src, dst reflect.Value, f *field, depth int) error {
	if f == nil || isNil(src) {
		return nil
	}
	v, err := f.target(dst)
	if err == nil {
		err = convert(src, v, modeField, depth)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.describe(dst.Type()), err)
	}
	return nil
}

// eachPair visits a map, a flat list of keys and values, or a list of
// two-element lists, which is how RESP3 gives members with their scores.
func eachPair(src reflect.Value, visit func(key, value reflect.Value) error) error {
	if src.Kind() == reflect.Map {
		for it := src.MapRange(); it.Next(); {
			if err := visit(it.Key(), it.Value()); err != nil {
				return err
			}
		}
		return nil
	}
	if src.Len() > 0 && isPair(src.Index(0)) {
		for i := range src.Len() {
			pair := concrete(src.Index(i))
			if err := asError(pair); err != nil {
				return fmt.Errorf("element %d: %w", i, err)
			}
			if !isPair(pair) {
				return fmt.Errorf("element %d is not a pair", i)
			}
			if err := visit(pair.Index(0), pair.Index(1)); err != nil {
				return err
			}
		}
		return nil
	}
	if src.Len()%2 != 0 {
		return fmt.Errorf("a list of %d elements is not a list of pairs", src.Len())
	}
	for i := 0; i < src.Len(); i += 2 {
		if err := visit(src.Index(i), src.Index(i+1)); err != nil {
			return err
		}
	}
	return nil
}

// keyName is the text of a key, or its type if it has none.
func keyName(key reflect.Value) string {
	s, err := format(key)
	if err != nil {
		return concrete(key).Type().String()
	}
	return s
}

// concrete returns what v holds if it is an interface, and otherwise v.
func concrete(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Interface {
		return v.Elem()
	}
	return v
}

func isNil(v reflect.Value) bool {
	v = concrete(v)
	return !v.IsValid() || (v.Kind() == reflect.Pointer && v.IsNil())
}

func isList(v reflect.Value) bool { return v.Kind() == reflect.Slice || v.Kind() == reflect.Array }

func isPair(v reflect.Value) bool {
	v = concrete(v)
	return isList(v) && v.Len() == 2 && formOf(v.Type()) == formNone
}

// asError returns v if it is an error.
func asError(v reflect.Value) error {
	v = concrete(v)
	if isNil(v) || v.NumMethod() == 0 {
		return nil
	}
	err, _ := v.Interface().(error)
	return err
}
