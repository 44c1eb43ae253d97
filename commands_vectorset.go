package redis

import (
	"context"
	"fmt"
	"strconv"

	"github.com/redwing-go/redis/internal/proto"
)

// VectorSetCmdable is the commands on vector sets. They need Redis 8.
type VectorSetCmdable interface {
	VAdd(ctx context.Context, key, element string, vector Vector) *BoolCmd
	VAddWithArgs(ctx context.Context, key, element string, vector Vector, options *VAddArgs) *BoolCmd
	VCard(ctx context.Context, key string) *IntCmd
	VClearAttributes(ctx context.Context, key, element string) *BoolCmd
	VDim(ctx context.Context, key string) *IntCmd
	VEmb(ctx context.Context, key, element string, raw bool) *SliceCmd
	VGetAttr(ctx context.Context, key, element string) *StringCmd
	VInfo(ctx context.Context, key string) *MapStringInterfaceCmd
	VIsMember(ctx context.Context, key, element string) *BoolCmd
	VLinks(ctx context.Context, key, element string) *StringSliceSliceCmd
	VLinksWithScores(ctx context.Context, key, element string) *VectorScoreSliceSliceCmd
	VRandMember(ctx context.Context, key string) *StringCmd
	VRandMemberCount(ctx context.Context, key string, count int) *StringSliceCmd
	VRange(ctx context.Context, key, start, end string, count int64) *StringSliceCmd
	VRem(ctx context.Context, key, element string) *BoolCmd
	VSetAttr(ctx context.Context, key, element string, attributes any) *BoolCmd
	VSim(ctx context.Context, key string, vector Vector) *StringSliceCmd
	VSimWithArgs(ctx context.Context, key string, vector Vector, options *VSimArgs) *StringSliceCmd
	VSimWithArgsWithAttribs(ctx context.Context, key string, vector Vector, options *VSimArgs) *VectorAttribSliceCmd
	VSimWithArgsWithScores(ctx context.Context, key string, vector Vector, options *VSimArgs) *VectorScoreSliceCmd
	VSimWithArgsWithScoresWithAttribs(ctx context.Context, key string, vector Vector, options *VSimArgs) *VectorScoreAttribSliceCmd
	VSimWithScores(ctx context.Context, key string, vector Vector) *VectorScoreSliceCmd
}

// VAdd adds an element or replaces its vector, and reports whether it is new.
func (c cmdable) VAdd(ctx context.Context, key, element string, vector Vector) *BoolCmd {
	return c.VAddWithArgs(ctx, key, element, vector, nil)
}

// VAddWithArgs is VAdd with options.
func (c cmdable) VAddWithArgs(ctx context.Context, key, element string, vector Vector, options *VAddArgs) *BoolCmd {
	o := orZero(options)
	args := appendIf([]any{"vadd", key}, o.Reduce > 0, "reduce", o.Reduce)
	args = appendVector(args, vector)
	args = append(args, element)
	args = appendIf(args, o.Cas, "cas")
	args = appendIf(args, o.NoQuant, "noquant")
	args = appendIf(args, o.Q8, "q8")
	args = appendIf(args, o.Bin, "bin")
	if countTrue(o.NoQuant, o.Q8, o.Bin) > 1 {
		args = append(args, invalid("VAddArgs may set only one of NoQuant, Q8 and Bin"))
	}
	args = appendIf(args, o.EF > 0, "ef", strconv.FormatInt(o.EF, 10))
	args = appendOption(args, "setattr", o.SetAttr)
	args = appendIf(args, o.M > 0, "m", strconv.FormatInt(o.M, 10))
	return run(ctx, c, NewBoolCmd(ctx, args...))
}

// VRem removes an element, and reports whether it was there.
func (c cmdable) VRem(ctx context.Context, key, element string) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "vrem", key, element))
}

// VIsMember reports whether an element is in the set.
func (c cmdable) VIsMember(ctx context.Context, key, element string) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "vismember", key, element))
}

// VCard returns the number of elements.
func (c cmdable) VCard(ctx context.Context, key string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "vcard", key))
}

// VDim returns the number of dimensions of the set's vectors.
func (c cmdable) VDim(ctx context.Context, key string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "vdim", key))
}

// VEmb returns an element's vector, or with raw its stored form. Numbers are
// strings under RESP2.
func (c cmdable) VEmb(ctx context.Context, key, element string, raw bool) *SliceCmd {
	return run(ctx, c, NewSliceCmd(ctx, appendIf([]any{"vemb", key, element}, raw, "raw")...))
}

// VInfo describes a vector set, or returns Nil.
func (c cmdable) VInfo(ctx context.Context, key string) *MapStringInterfaceCmd {
	return run(ctx, c, NewMapStringInterfaceCmd(ctx, "vinfo", key))
}

// VGetAttr returns an element's attributes as JSON, or Nil.
func (c cmdable) VGetAttr(ctx context.Context, key, element string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "vgetattr", key, element))
}

// VSetAttr sets an element's attributes, and reports whether the element
// exists. It encodes attributes as JSONSet does its value.
func (c cmdable) VSetAttr(ctx context.Context, key, element string, attributes any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "vsetattr", key, element, jsonText(attributes)))
}

// VClearAttributes removes an element's attributes, and reports whether the element exists.
func (c cmdable) VClearAttributes(ctx context.Context, key, element string) *BoolCmd {
	return c.VSetAttr(ctx, key, element, "")
}

// VLinks returns an element's neighbours in each layer of the graph, or Nil.
func (c cmdable) VLinks(ctx context.Context, key, element string) *StringSliceSliceCmd {
	return run(ctx, c, NewStringSliceSliceCmd(ctx, "vlinks", key, element))
}

// VLinksWithScores is VLinks with each neighbour's similarity.
func (c cmdable) VLinksWithScores(ctx context.Context, key, element string) *VectorScoreSliceSliceCmd {
	return run(ctx, c, NewVectorScoreSliceSliceCmd(ctx, "vlinks", key, element, "withscores"))
}

// VRandMember returns a random element, or Nil.
func (c cmdable) VRandMember(ctx context.Context, key string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "vrandmember", key))
}

// VRandMemberCount returns random elements, which may repeat if count is negative.
func (c cmdable) VRandMemberCount(ctx context.Context, key string, count int) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "vrandmember", key, count))
}

// VRange returns up to count elements in a range of names, written as for
// ZRangeByLex. A negative count is no limit.
func (c cmdable) VRange(ctx context.Context, key, start, end string, count int64) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "vrange", key, start, end, count))
}

// VSim returns the elements that are most like vector, best first.
func (c cmdable) VSim(ctx context.Context, key string, vector Vector) *StringSliceCmd {
	return c.VSimWithArgs(ctx, key, vector, nil)
}

// VSimWithScores is VSim with each element's similarity.
func (c cmdable) VSimWithScores(ctx context.Context, key string, vector Vector) *VectorScoreSliceCmd {
	return c.VSimWithArgsWithScores(ctx, key, vector, nil)
}

// VSimWithArgs is VSim with options.
func (c cmdable) VSimWithArgs(ctx context.Context, key string, vector Vector, options *VSimArgs) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, vsimArgs(key, vector, options)...))
}

// VSimWithArgsWithScores is VSimWithArgs with each element's similarity.
func (c cmdable) VSimWithArgsWithScores(ctx context.Context, key string, vector Vector, options *VSimArgs) *VectorScoreSliceCmd {
	return run(ctx, c, NewVectorScoreSliceCmd(ctx, vsimArgs(key, vector, options, "withscores")...))
}

// VSimWithArgsWithAttribs is VSimWithArgs with each element's attributes.
func (c cmdable) VSimWithArgsWithAttribs(ctx context.Context, key string, vector Vector, options *VSimArgs) *VectorAttribSliceCmd {
	return run(ctx, c, NewVectorAttribSliceCmd(ctx, vsimArgs(key, vector, options, "withattribs")...))
}

// VSimWithArgsWithScoresWithAttribs is VSimWithArgs with each element's similarity and attributes.
func (c cmdable) VSimWithArgsWithScoresWithAttribs(ctx context.Context, key string, vector Vector, options *VSimArgs) *VectorScoreAttribSliceCmd {
	return run(ctx, c, NewVectorScoreAttribSliceCmd(ctx, vsimArgs(key, vector, options, "withscores", "withattribs")...))
}

func vsimArgs(key string, vector Vector, options *VSimArgs, with ...any) []any {
	o := orZero(options)
	args := appendVector([]any{"vsim", key}, vector)
	args = append(args, with...)
	args = appendIf(args, o.Count > 0, "count", o.Count)
	args = appendIf(args, o.EF > 0, "ef", o.EF)
	args = appendOption(args, "filter", o.Filter)
	args = appendIf(args, o.FilterEF > 0, "filter-ef", o.FilterEF)
	args = appendIf(args, o.Truth, "truth")
	args = appendIf(args, o.NoThread, "nothread")
	return appendIf(args, o.Epsilon > 0, "epsilon", o.Epsilon)
}

// VAddArgs is the options of VAddWithArgs. A zero field is left to the server.
type VAddArgs struct {
	Reduce int64 // project the vector to this many dimensions
	Cas    bool  // look for neighbours in a background thread

	// The quantization: at most one may be set.
	NoQuant bool
	Q8      bool
	Bin     bool

	EF      int64  // the effort spent on finding neighbours
	SetAttr string // the element's attributes, as JSON
	M       int64  // the most links that a node has
}

// VSimArgs is the options of a similarity search. A zero field is left to the server.
type VSimArgs struct {
	Count    int64
	EF       int64   // the effort spent on the search
	Filter   string  // an expression on attributes, such as ".year > 1980"
	FilterEF int64   // the effort spent on satisfying Filter
	Truth    bool    // scan the whole set for an exact answer
	NoThread bool    // search in the server's main thread
	Epsilon  float64 // leave out scores below 1 - Epsilon
}

// Vector is a vector in one of the forms that commands take.
type Vector interface {
	// Value returns the arguments that stand for the vector.
	Value() []any
}

// VectorValues is a vector of numbers.
type VectorValues struct{ Val []float64 }

// Value implements Vector.
func (v *VectorValues) Value() []any {
	args := append(make([]any, 0, 2+len(v.Val)), "Values", len(v.Val))
	return appendAll(args, v.Val)
}

// VectorRef is the vector of an element that is in the set. Only VSim takes it.
type VectorRef struct{ Name string }

// Value implements Vector.
func (v *VectorRef) Value() []any { return []any{"ele", v.Name} }

// VectorFP32 is a vector of little-endian 32-bit floats.
type VectorFP32 struct{ Val []byte }

// Value implements Vector.
func (v *VectorFP32) Value() []any { return []any{"FP32", v.Val} }

// VectorFloat16 is a vector of 16-bit floats. Vector sets do not take it.
type VectorFloat16 struct{ Val []byte }

// Value implements Vector.
func (v *VectorFloat16) Value() []any { return []any{"FLOAT16", v.Val} }

// VectorBFloat16 is a vector of bfloat16 numbers. Vector sets do not take it.
type VectorBFloat16 struct{ Val []byte }

// Value implements Vector.
func (v *VectorBFloat16) Value() []any { return []any{"BFLOAT16", v.Val} }

// VectorFloat64 is a vector of 64-bit floats. Vector sets do not take it.
type VectorFloat64 struct{ Val []byte }

// Value implements Vector.
func (v *VectorFloat64) Value() []any { return []any{"FLOAT64", v.Val} }

// VectorInt8 is a vector of signed bytes. Vector sets do not take it.
type VectorInt8 struct{ Val []byte }

// Value implements Vector.
func (v *VectorInt8) Value() []any { return []any{"INT8", v.Val} }

// VectorUint8 is a vector of unsigned bytes. Vector sets do not take it.
type VectorUint8 struct{ Val []byte }

// Value implements Vector.
func (v *VectorUint8) Value() []any { return []any{"UINT8", v.Val} }

func appendVector(args []any, v Vector) []any {
	if holdsNil(v) {
		return append(args, invalid("the vector is nil"))
	}
	return append(args, v.Value()...)
}

// VectorScore is an element with its similarity, from 0 (opposite) to 1 (the same).
type VectorScore struct {
	Name  string
	Score float64
}

// VectorAttrib is an element with its attributes as JSON, or nil if it has none.
type VectorAttrib struct {
	Name    string
	Attribs *string
}

// VectorScoreAttrib is both a VectorScore and a VectorAttrib.
type VectorScoreAttrib struct {
	Name    string
	Score   float64
	Attribs *string
}

var (
	readAttribs      = proto.PointerTo(proto.String)
	readVectorScores = proto.PairsOf(func(r *proto.Reader) (v VectorScore, err error) {
		err = proto.Seq(r, proto.Into(&v.Name, proto.String), proto.Into(&v.Score, proto.Float))
		return v, err
	})
)

// VectorScoreSliceCmd is a command that replies with elements and similarities.
type VectorScoreSliceCmd struct{ result[[]VectorScore] }

func (c *VectorScoreSliceCmd) readReply(r *proto.Reader) error { return c.read(r, readVectorScores) }

// NewVectorInfoSliceCmd is NewVectorScoreSliceCmd by another name.
func NewVectorInfoSliceCmd(ctx context.Context, args ...any) *VectorScoreSliceCmd {
	return NewVectorScoreSliceCmd(ctx, args...)
}

// VectorScoreSliceSliceCmd is the reply to VLINKS WITHSCORES.
type VectorScoreSliceSliceCmd struct{ result[[][]VectorScore] }

func (c *VectorScoreSliceSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(readVectorScores))
}

// VectorAttribSliceCmd is a command that replies with elements and attributes.
type VectorAttribSliceCmd struct{ result[[]VectorAttrib] }

func (c *VectorAttribSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.PairsOf(func(r *proto.Reader) (v VectorAttrib, err error) {
		err = proto.Seq(r, proto.Into(&v.Name, proto.String), proto.Into(&v.Attribs, readAttribs))
		return v, err
	}))
}

// VectorScoreAttribSliceCmd is a command that replies with elements,
// similarities and attributes.
type VectorScoreAttribSliceCmd struct{ result[[]VectorScoreAttrib] }

func (c *VectorScoreAttribSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, readVectorScoreAttribs)
}

// readVectorScoreAttribs reads RESP2's flat triples, or RESP3's map from each
// name to a pair.
func readVectorScoreAttribs(r *proto.Reader) ([]VectorScoreAttrib, error) {
	var v VectorScoreAttrib
	name := proto.Into(&v.Name, proto.String)
	score := proto.Into(&v.Score, proto.Float)
	attribs := proto.Into(&v.Attribs, readAttribs)
	fields := []proto.Field{name, score, attribs}
	if peekKind(r) == proto.KindMap {
		fields = []proto.Field{name, func(r *proto.Reader) error { return proto.Tuple(r, 2, score, attribs) }}
	}
	n, err := proto.Len(r)
	if err != nil {
		return nil, err
	}
	if n%len(fields) != 0 {
		return nil, fmt.Errorf("redis: the reply has %d elements, not triples", n)
	}
	out := []VectorScoreAttrib{}
	for range n / len(fields) {
		v = VectorScoreAttrib{} // a null leaves its field as it was
		if err := proto.Seq(r, fields...); err != nil {
			return nil, err
		}
		out = append(out, v)
	}
	return out, nil
}
