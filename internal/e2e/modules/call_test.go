package modules_test

import (
	"encoding/binary"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"math"
	"reflect"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
)

// A caller makes the calls of a recording, which are Go source.
type caller struct {
	client *redis.Client
	chunks []redis.ScanDump // so far; later calls name them
}

func (c *caller) call(source string) redis.Cmder {
	parsed, err := parser.ParseExpr(source)
	Expect(err).NotTo(HaveOccurred())
	call := parsed.(*ast.CallExpr)
	method := reflect.ValueOf(c.client).MethodByName(types.ExprString(call.Fun))
	signature := method.Type()
	in := []reflect.Value{reflect.ValueOf(ctx)}
	for i, arg := range call.Args[1:] {
		last := signature.NumIn() - 1
		t := signature.In(min(i+1, last))
		if signature.IsVariadic() && i+1 >= last {
			t = t.Elem()
		}
		in = append(in, c.eval(arg, t))
	}
	cmd := method.Call(in)[0].Interface().(redis.Cmder)
	if dump, ok := cmd.(*redis.ScanDumpCmd); ok {
		c.chunks = append(c.chunks, dump.Val())
	}
	return cmd
}

// eval returns the value of an expression as a t.
func (c *caller) eval(expr ast.Expr, t reflect.Type) reflect.Value {
	source := types.ExprString(expr)
	if source == "nil" {
		return reflect.Zero(t)
	}
	if known, ok := constants[source]; ok {
		return reflect.ValueOf(known).Convert(t)
	}
	if literal, err := types.Eval(token.NewFileSet(), nil, token.NoPos, source); err == nil && literal.Value != nil {
		return reflect.ValueOf(valueOf(literal.Value)).Convert(t)
	}
	switch e := expr.(type) {
	case *ast.CompositeLit:
		return c.composite(e, t)
	case *ast.CallExpr:
		return c.apply(e).Convert(t)
	case *ast.SelectorExpr: // chunk[i].Iter or .Data
		chunk := c.chunks[c.eval(e.X.(*ast.IndexExpr).Index, reflect.TypeFor[int]()).Int()]
		return reflect.ValueOf(chunk).FieldByName(e.Sel.Name).Convert(t)
	case *ast.BinaryExpr: // n * unit
		return reflect.ValueOf(c.eval(e.X, t).Int() * c.eval(e.Y, t).Int()).Convert(t)
	case *ast.UnaryExpr: // &T{...}
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		return c.composite(e.X.(*ast.CompositeLit), t).Addr()
	}
	Fail("cannot evaluate " + source)
	return reflect.Value{}
}

func valueOf(literal constant.Value) any {
	if literal.Kind() == constant.Float {
		f, _ := constant.Float64Val(literal)
		return f
	}
	return constant.Val(literal)
}

func (c *caller) composite(e *ast.CompositeLit, t reflect.Type) reflect.Value {
	if t.Kind() == reflect.Interface {
		t = namedTypes[types.ExprString(e.Type)]
	}
	v := reflect.New(t).Elem()
	switch t.Kind() {
	case reflect.Slice:
		v.Set(reflect.MakeSlice(t, 0, 0))
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
	}
	for _, element := range e.Elts {
		switch pair, _ := element.(*ast.KeyValueExpr); t.Kind() {
		case reflect.Slice:
			v.Set(reflect.Append(v, c.eval(element, t.Elem())))
		case reflect.Map:
			v.SetMapIndex(c.eval(pair.Key, t.Key()), c.eval(pair.Value, t.Elem()))
		default:
			field := v.FieldByName(types.ExprString(pair.Key))
			field.Set(c.eval(pair.Value, field.Type()))
		}
	}
	return v
}

// apply evaluates a conversion, or a call of one of the few functions.
func (c *caller) apply(e *ast.CallExpr) reflect.Value {
	name := types.ExprString(e.Fun)
	if t, isConversion := namedTypes[name]; isConversion {
		return c.eval(e.Args[0], t)
	}
	if utc, ok := e.Fun.(*ast.SelectorExpr); ok && utc.Sel.Name == "UTC" {
		return c.apply(utc.X.(*ast.CallExpr))
	}
	function := reflect.ValueOf(functions[name])
	var in []reflect.Value
	for _, arg := range e.Args {
		t := function.Type().In(0)
		if function.Type().IsVariadic() {
			t = t.Elem()
		}
		in = append(in, c.eval(arg, t))
	}
	return function.Call(in)[0]
}

func blob[F float32 | float64](numbers ...F) []byte {
	b, err := binary.Append(nil, binary.LittleEndian, numbers)
	Expect(err).NotTo(HaveOccurred())
	return b
}

var functions = map[string]any{
	"math.Inf": math.Inf, "math.NaN": math.NaN, "time.UnixMilli": time.UnixMilli, "f32": blob[float32], "f64": blob[float64],
}

var namedTypes = map[string]reflect.Type{
	"int64": reflect.TypeFor[int64](), "[]byte": reflect.TypeFor[[]byte](), "[]string": reflect.TypeFor[[]string](),
	"[]any": reflect.TypeFor[[]any](), "map[string]any": reflect.TypeFor[map[string]any](),
	"Aggregator": reflect.TypeFor[redis.Aggregator](), "VectorFP32": reflect.TypeFor[redis.VectorFP32](),
}

var constants = map[string]any{
	"time.Millisecond": time.Millisecond, "time.Second": time.Second, "-math.MaxFloat64": -math.MaxFloat64,
	"math.MaxFloat64": math.MaxFloat64, "math.MaxInt64": int64(math.MaxInt64), "math.MaxUint64": uint64(math.MaxUint64),

	"Invalid": redis.Invalid, "Avg": redis.Avg, "Sum": redis.Sum, "Min": redis.Min, "Max": redis.Max, "Range": redis.Range,
	"Count": redis.Count, "First": redis.First, "Last": redis.Last, "StdP": redis.StdP, "StdS": redis.StdS, "VarP": redis.VarP,
	"VarS": redis.VarS, "Twa": redis.Twa, "CountNaN": redis.CountNaN, "CountAll": redis.CountAll,
	"TSReadEarliest": redis.TSReadEarliest, "TSReadLatest": redis.TSReadLatest, "TSReadNew": redis.TSReadNew,

	"SearchInvalid": redis.SearchInvalid, "SearchAvg": redis.SearchAvg, "SearchSum": redis.SearchSum, "SearchMin": redis.SearchMin,
	"SearchMax": redis.SearchMax, "SearchCount": redis.SearchCount, "SearchCountDistinct": redis.SearchCountDistinct,
	"SearchCountDistinctish": redis.SearchCountDistinctish, "SearchStdDev": redis.SearchStdDev, "SearchQuantile": redis.SearchQuantile,
	"SearchToList": redis.SearchToList, "SearchFirstValue": redis.SearchFirstValue, "SearchRandomSample": redis.SearchRandomSample,

	"SearchFieldTypeText": redis.SearchFieldTypeText, "SearchFieldTypeTag": redis.SearchFieldTypeTag,
	"SearchFieldTypeNumeric": redis.SearchFieldTypeNumeric, "SearchFieldTypeVector": redis.SearchFieldTypeVector,
	"SearchFieldTypeGeo": redis.SearchFieldTypeGeo, "SearchFieldTypeGeoShape": redis.SearchFieldTypeGeoShape,
}
