package codec

import (
	"encoding"
	"net"
	"reflect"
	"sync"
	"time"
)

// A form is the way in which a type is written as a single Redis string.
type form uint8

const (
	formNone form = iota
	formString
	formInt
	formUint
	formFloat
	formBool
	formBytes
	formByteArray
	formTime
	formIP
	formMarshaler
)

var (
	timeType            = reflect.TypeFor[time.Time]()
	ipType              = reflect.TypeFor[net.IP]()
	binaryMarshalerType = reflect.TypeFor[encoding.BinaryMarshaler]()
	textMarshalerType   = reflect.TypeFor[encoding.TextMarshaler]()

	forms sync.Map // reflect.Type to form
)

// formOf returns the form of t, which depends on the methods of both t and *t. It does
// not follow pointers.
func formOf(t reflect.Type) form {
	if f, ok := forms.Load(t); ok {
		return f.(form)
	}
	f := plainForm(t)
	p := reflect.PointerTo(t)
	hasMarshaler := p.Implements(binaryMarshalerType) || p.Implements(textMarshalerType)
	hasOwnForm := t == timeType || t == ipType
	if hasMarshaler && !hasOwnForm {
		f = formMarshaler
	}
	forms.Store(t, f)
	return f
}

// plainForm is the form that t has when its methods are left aside.
func plainForm(t reflect.Type) form {
	switch t.Kind() {
	case reflect.String:
		return formString
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return formInt
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64, reflect.Uintptr:
		return formUint
	case reflect.Float32, reflect.Float64:
		return formFloat
	case reflect.Bool:
		return formBool
	case reflect.Slice:
		if t == ipType {
			return formIP
		}
		if isByte(t.Elem()) {
			return formBytes
		}
	case reflect.Array:
		if isByte(t.Elem()) {
			return formByteArray
		}
	case reflect.Struct:
		if t.ConvertibleTo(timeType) {
			return formTime
		}
	}
	return formNone
}

// isByte is false for a named uint8: a slice of those is a list of numbers.
func isByte(t reflect.Type) bool { return t == reflect.TypeFor[byte]() }

// pointee strips the pointers off t. Of a cyclic type, a pointer remains.
func pointee(t reflect.Type) reflect.Type {
	for i := 0; i < maxIndirections && t.Kind() == reflect.Pointer; i++ {
		t = t.Elem()
	}
	return t
}

// KindOf returns the kind of what t finally points to, or reflect.String if that
// is written as one string.
func KindOf(t reflect.Type) reflect.Kind {
	t = pointee(t)
	if formOf(t) != formNone && !isCollection(t) {
		return reflect.String
	}
	return t.Kind()
}
