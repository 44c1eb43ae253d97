package codec

import (
	"reflect"
	"runtime"
)

// nilDereference is the value that the runtime panics with when a nil pointer is followed.
var nilDereference = func() (value any) {
	defer func() { value = recover() }()
	var p *int
	return *p
}()

// recoverNilReceiver is deferred around a call of a user's method on receiver, where iface
// is the interface that declares the method. It turns a runtime error into errNilPointer
// if the method was called on nil, or followed a nil pointer. Any other panic is the method's
// own, and goes on.
func recoverNilReceiver(receiver any, iface reflect.Type, err *error) {
	r := recover()
	if r == nil {
		return
	}
	_, isRuntimeError := r.(runtime.Error)
	metNil := isRuntimeError && (r == nilDereference || leadsToNil(reflect.ValueOf(receiver), iface, 0))
	if !metNil {
		panic(r)
	}
	*err = errNilPointer
}

// leadsToNil reports whether v is nil, or embeds something nil that has iface's method.
func leadsToNil(v reflect.Value, iface reflect.Type, depth int) bool {
	if depth > maxIndirections {
		return false
	}
	switch v.Kind() {
	case reflect.Func:
		return v.IsNil()
	case reflect.Pointer, reflect.Interface:
		return v.IsNil() || leadsToNil(v.Elem(), iface, depth+1)
	case reflect.Struct:
		for i := range v.NumField() {
			f := v.Type().Field(i)
			hasMethod := f.Type.Implements(iface) || reflect.PointerTo(f.Type).Implements(iface)
			if f.Anonymous && hasMethod && leadsToNil(v.Field(i), iface, depth+1) {
				return true
			}
		}
	}
	return false
}
