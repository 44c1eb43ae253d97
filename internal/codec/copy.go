package codec

import (
	"math/big"
	"reflect"
)

// copyInto sets dst to a deep copy of src, which is assignable to it. Errors
// keep their identity, and unexported fields are copied as by assignment.
func copyInto(dst, src reflect.Value, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	src = concrete(src)
	if !src.IsValid() {
		dst.SetZero()
		return nil
	}
	switch src.Kind() {
	case reflect.Slice, reflect.Map, reflect.Pointer, reflect.Array, reflect.Struct:
		if !src.IsZero() && asError(src) == nil {
			c := reflect.New(src.Type()).Elem()
			if err := copyParts(c, src, depth+1); err != nil {
				return err
			}
			src = c
		}
	}
	dst.Set(src)
	return nil
}

// copyParts fills the zero dst from src, a non-zero composite of the same type.
func copyParts(dst, src reflect.Value, depth int) error {
	t := src.Type()
	switch src.Kind() {
	case reflect.Pointer:
		dst.Set(reflect.New(t.Elem()))
		return copyInto(dst.Elem(), src.Elem(), depth)
	case reflect.Map:
		dst.Set(reflect.MakeMapWithSize(t, src.Len()))
		value := reflect.New(t.Elem()).Elem()
		for it := src.MapRange(); it.Next(); {
			if err := copyInto(value, it.Value(), depth); err != nil {
				return err
			}
			dst.SetMapIndex(it.Key(), value)
		}
	case reflect.Struct:
		if n, ok := dst.Addr().Interface().(*big.Int); ok {
			n.Set(addressable(src).Addr().Interface().(*big.Int))
			return nil
		}
		dst.Set(src)
		for i := range t.NumField() {
			if f := dst.Field(i); f.CanSet() {
				if err := copyInto(f, src.Field(i), depth); err != nil {
					return err
				}
			}
		}
	default:
		if src.Kind() == reflect.Slice {
			dst.Set(reflect.MakeSlice(t, src.Len(), src.Len()))
		}
		if isByte(t.Elem()) {
			reflect.Copy(dst, src)
			return nil
		}
		for i := range src.Len() {
			if err := copyInto(dst.Index(i), src.Index(i), depth); err != nil {
				return err
			}
		}
	}
	return nil
}
