package difftest_test

import (
	"cmp"
	"flag"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	"github.com/redwing-go/redis"
)

var seed = flag.Uint64("seed", 1, "the seed of the generated arguments")

type tagged struct {
	A string `redis:"a"`
	B int    `redis:"b,omitempty"`
}

// oddValues are what an untyped argument may be, besides a string.
var oddValues = []any{
	nil, 7, 1.5, true, []byte("b"), time.Second, time.Unix(1, 0).UTC(), []string{"a", "b"}, []any{"a", 1},
	map[string]any{"a": 1}, map[string]string{"a": "b"}, tagged{A: "x"}, &tagged{B: 1},
}

// A generator makes calls of one method.
type generator struct {
	rand   *rand.Rand
	method reflect.Method
	words  []string // for each parameter
	// tame keeps to values that a server is likely to accept, and that do not block.
	tame bool
}

func newGenerator(method reflect.Method, tame bool) generator {
	name := fnv.New64()
	name.Write([]byte(method.Name))
	return generator{rand.New(rand.NewPCG(*seed, name.Sum64())), method, parameterWords(method.Name), tame}
}

func pick[T any](g generator, from ...T) T { return from[g.rand.IntN(len(from))] }

// scale multiplies a number of calls for a method whose arguments vary more:
// option structs most, then durations and untyped values.
func (g generator) scale(calls int) int {
	factor := 1
	for _, v := range g.zero().in {
		t := v.Type()
		if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
			t = t.Elem()
		}
		switch {
		case t.Kind() == reflect.Struct && t.PkgPath() != "time":
			return 10 * calls
		case t.Kind() == reflect.Interface || t.PkgPath() == "time":
			factor = 3
		}
	}
	return factor * calls
}

// zero returns the call whose arguments are all zero values.
func (g generator) zero() call {
	c := call{method: g.method.Name}
	for i := 1; i < g.method.Type.NumIn(); i++ {
		c.in = append(c.in, reflect.Zero(g.method.Type.In(i)))
	}
	return c
}

// next returns a call with random arguments.
func (g generator) next() call {
	c := g.zero()
	for i, zero := range c.in {
		from := names
		if i < len(g.words) {
			from = g.words[i]
		}
		if g.tame || g.rand.IntN(8) > 0 {
			c.in[i] = g.value(zero.Type(), from)
		}
	}
	return c
}

// calls returns the zero call, random ones, and for a method that ends in
// untyped values one with each odd value alone, which may get flattened.
func (g generator) calls(random int) []call {
	calls := []call{g.zero()}
	for range random {
		calls = append(calls, g.next())
	}
	if t := g.method.Type; t.In(t.NumIn()-1) == reflect.TypeFor[[]any]() {
		for _, v := range oddValues {
			c := g.next()
			c.in[len(c.in)-1] = reflect.ValueOf([]any{v})
			calls = append(calls, c)
		}
	}
	return calls
}

// value returns a t whose strings come from words, which "|" separates.
func (g generator) value(t reflect.Type, words string) reflect.Value {
	v := reflect.New(t).Elem()
	if known := g.byType(t, words); known != nil {
		v.Set(reflect.ValueOf(known).Convert(t))
		return v
	}
	switch t.Kind() {
	case reflect.Pointer:
		return g.value(t.Elem(), words).Addr()
	case reflect.Slice:
		for range pick(g, 1, 1, 2, 2, 3, 4) {
			v.Set(reflect.Append(v, g.value(t.Elem(), words)))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(reflect.ValueOf("a"), g.value(t.Elem(), words))
	case reflect.Struct:
		g.fill(v)
	}
	return v
}

// fill sets some fields of an options struct: now few of them, now all.
func (g generator) fill(v reflect.Value) {
	share := pick(g, 0.1, 0.3, 0.6, 1)
	for i := range v.NumField() {
		f := v.Type().Field(i)
		switch {
		case !f.IsExported():
		case g.tame && f.Name == "Block":
			v.Field(i).SetInt(-1)
		case g.rand.Float64() < share, g.tame && (f.Anonymous || requiredFields[f.Name]):
			v.Field(i).Set(g.value(f.Type, fieldWords(v.Type().Name(), f.Name)))
		}
	}
	complete(v.Addr().Interface())
}

// complete makes the options of a hybrid search consistent. This client counts for itself, and leaves
// ranges to the server. go-redis sends several parameters in no fixed order.
func complete(options any) {
	switch o := options.(type) {
	case *redis.FTHybridGroupBy:
		o.Count = len(o.Fields)
		o.ReduceCount = len(o.ReduceParams)
	case *redis.FTHybridApply:
		o.AsField = cmp.Or(o.AsField, "a")
	case *redis.FTHybridVectorExpression:
		o.VectorData = &redis.VectorFP32{Val: []byte("1234")}
		o.Method = "KNN"
		o.MethodParams = append(o.MethodParams, "K", 1)
		o.ShardKRatio = min(math.Round(o.ShardKRatio), 1)
	case *redis.FTHybridOptions:
		if len(o.VectorExpressions) > 0 {
			o.VectorExpressions = o.VectorExpressions[:1]
			o.Params = nil
		}
	}
}

// byType returns a value that converts to t, or nil if t is made of parts.
func (g generator) byType(t reflect.Type, words string) any {
	switch t {
	case reflect.TypeFor[time.Duration]():
		return either(g, []time.Duration{time.Millisecond, 1500 * time.Millisecond, time.Minute},
			0, redis.KeepTTL, -time.Second, time.Nanosecond, 1500*time.Microsecond, time.Second)
	case reflect.TypeFor[time.Time]():
		return either(g, []time.Time{time.Unix(4e9, 0), time.Unix(4e9, 1500e3)}, time.Unix(0, 0), time.Unix(1, 999e6))
	case reflect.TypeFor[[]byte]():
		return []byte(pick(g, "12345678", "\r\n"))
	case reflect.TypeFor[redis.Vector]():
		b := []byte("12345678")
		return either[redis.Vector](g, []redis.Vector{&redis.VectorValues{Val: []float64{1, 0.5}}, &redis.VectorRef{Name: "a"}, &redis.VectorFP32{Val: b}},
			&redis.VectorFloat16{Val: b}, &redis.VectorBFloat16{Val: b}, &redis.VectorFloat64{Val: b}, &redis.VectorInt8{Val: b}, &redis.VectorUint8{Val: b})
	}
	word := pick(g, strings.Split(words, "|")...)
	switch v := reflect.Zero(t); {
	case t.Kind() == reflect.String:
		return word
	case t.Kind() == reflect.Bool:
		return g.rand.IntN(4) > 0
	case v.CanInt():
		return either(g, []int{-1, 0, 1, 1, 2, 5}, -7, 100)
	case v.CanUint():
		return either(g, []uint64{0, 1, 2, 5}, 100, math.MaxUint64)
	case v.CanFloat():
		return either(g, []float64{0.1, 0.5, 2, 40}, 0, -1.5, 1e-7, math.Inf(1))
	case t.Kind() == reflect.Interface:
		if words == pairs {
			return pick[any](g, []string{"a", "b"}, []any{"a", 1}, map[string]any{"a": 1.5}, map[string]string{"a": "b"})
		}
		return either(g, []any{word, word, word, word}, oddValues...)
	}
	return nil
}

// either picks one of the tame values or, if g is not tame, of all.
func either[T any](g generator, tame []T, wild ...T) T {
	if g.tame {
		return pick(g, tame...)
	}
	return pick(g, append(tame, wild...)...)
}
