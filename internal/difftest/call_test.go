package difftest_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/internal/codec"
)

// commandsOf returns the methods of an interface that each make one command.
func commandsOf[Interface any]() (methods []reflect.Method) {
	t := reflect.TypeFor[Interface]()
	for i := range t.NumMethod() {
		if m := t.Method(i); !strings.Contains(m.Name, "Pipeline") {
			methods = append(methods, m)
		}
	}
	return methods
}

// A call is a method with its arguments after the context, in this client's types.
type call struct {
	method string
	in     []reflect.Value
}

func (c call) String() string {
	return c.method + "(" + renderAll(c.in) + ")"
}

// An outcome is what a client made of a call.
type outcome struct {
	panicked any
	args     []any
	err      error
	cmd      reflect.Value
}

// bound returns a method of both clients.
func bound(name string, ours *redis.Client, peer *goredis.Client) (ourMethod, peerMethod reflect.Value) {
	return reflect.ValueOf(ours).MethodByName(name), reflect.ValueOf(peer).MethodByName(name)
}

// on makes the call with either client's method.
func (c call) on(method reflect.Value) (out outcome) {
	in := []reflect.Value{reflect.ValueOf(ctx)}
	for i, v := range c.in {
		in = append(in, copyAs(method.Type().In(i+1), v))
	}
	invoke := method.Call
	if method.Type().IsVariadic() {
		invoke = method.CallSlice
	}

	defer func() { out.panicked = recover() }()
	reply := invoke(in)[0]
	cmd := reply.Interface().(interface {
		Args() []any
		Err() error
	})
	out.args = cmd.Args()
	out.err = cmd.Err()
	for _, arg := range out.args {
		if bad, ok := arg.(codec.Invalid); ok && out.err == nil {
			out.err = bad.Err // as sending would have found
		}
	}
	out.cmd = reply
	return out
}

// sendable reports whether there are arguments, and all can be encoded.
func (o outcome) sendable() bool {
	return len(o.args) > 0 && !slices.ContainsFunc(o.args, func(arg any) bool {
		_, err := codec.Text(arg)
		return err != nil
	})
}

// request shows what was to be sent.
func (o outcome) request() string {
	if o.panicked != nil {
		return fmt.Sprint("panic: ", o.panicked)
	}
	return strings.TrimPrefix(render(o.args), "[]interface {}")
}

// result shows what the caller got.
func (o outcome) result() string {
	switch {
	case o.panicked != nil:
		return o.request()
	case o.err != nil:
		return render(o.err)
	}
	return renderAll(o.cmd.MethodByName("Result").Call(nil))
}

// copyAs returns a deep copy of v as t, which is v's type or its twin in go-redis.
func copyAs(t reflect.Type, v reflect.Value) reflect.Value {
	out := reflect.New(t).Elem()
	switch {
	case v.IsZero():
	case t == reflect.TypeFor[goredis.Vector]():
		out.Set(copyAs(reflect.TypeOf(peerVectors[v.Elem().Type()]), v.Elem()))
	case t.Kind() == reflect.Pointer:
		out.Set(copyAs(t.Elem(), v.Elem()).Addr())
	case t.Kind() == reflect.Slice:
		for _, elem := range v.Seq2() {
			out.Set(reflect.Append(out, copyAs(t.Elem(), elem)))
		}
	case t.Kind() == reflect.Struct && t.PkgPath() != "time":
		for i := range t.NumField() {
			if f := t.Field(i); f.IsExported() {
				out.Field(i).Set(copyAs(f.Type, v.FieldByName(f.Name)))
			}
		}
	default:
		out.Set(v.Convert(t))
	}
	return out
}

var peerVectors = map[reflect.Type]goredis.Vector{
	reflect.TypeFor[*redis.VectorValues]():   &goredis.VectorValues{},
	reflect.TypeFor[*redis.VectorRef]():      &goredis.VectorRef{},
	reflect.TypeFor[*redis.VectorFP32]():     &goredis.VectorFP32{},
	reflect.TypeFor[*redis.VectorFloat16]():  &goredis.VectorFloat16{},
	reflect.TypeFor[*redis.VectorBFloat16](): &goredis.VectorBFloat16{},
	reflect.TypeFor[*redis.VectorFloat64]():  &goredis.VectorFloat64{},
	reflect.TypeFor[*redis.VectorInt8]():     &goredis.VectorInt8{},
	reflect.TypeFor[*redis.VectorUint8]():    &goredis.VectorUint8{},
}
