package redis

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

// FTHybrid ranks documents by a query and by their nearness to a vector together. It needs Redis 8.4.
func (c cmdable) FTHybrid(ctx context.Context, index, query, vectorField string, vector Vector) *FTHybridCmd {
	return c.FTHybridWithArgs(ctx, index, &FTHybridOptions{
		SearchExpressions: []FTHybridSearchExpression{{Query: query}},
		VectorExpressions: []FTHybridVectorExpression{{VectorField: vectorField, VectorData: vector}},
	})
}

// FTHybridWithArgs is FTHybrid with options.
func (c cmdable) FTHybridWithArgs(ctx context.Context, index string, options *FTHybridOptions) *FTHybridCmd {
	o := orZero(options)
	args := []any{"FT.HYBRID", index}
	for _, s := range o.SearchExpressions {
		args = appendHybridSearch(args, s)
	}
	params := map[string]any{}
	maps.Copy(params, o.Params)
	for _, v := range o.VectorExpressions {
		name := cmp.Or(v.VectorParamName, unusedVectorName(params))
		params[name] = vectorBlob(v.VectorData)
		args = appendHybridVector(args, v, name)
	}
	if o.Combine != nil {
		args = appendCombine(args, *o.Combine)
	}
	args = appendHybridSteps(args, o)
	if len(params) > 0 {
		args = appendCounted(args, "PARAMS", sortedPairs(params))
	}
	args = appendIf(args, o.ExplainScore, "EXPLAINSCORE")
	args = appendIfPositive(args, "TIMEOUT", o.Timeout)
	if o.WithCursor {
		args = appendCursor(args, FTAggregateWithCursor(orZero(o.WithCursorOptions)))
	}
	return run(ctx, c, newFTHybridCmd(o.ExplainScore, args))
}

func appendHybridSearch(args []any, s FTHybridSearchExpression) []any {
	args = append(args, "SEARCH", s.Query)
	if s.Scorer != "" {
		args = append(args, "SCORER", s.Scorer)
		args = append(args, s.ScorerParams...)
	}
	return appendOption(args, "YIELD_SCORE_AS", s.YieldScoreAs)
}

func unusedVectorName(params map[string]any) string {
	for i := 0; ; i++ {
		name := "__vector_param_" + strconv.Itoa(i)
		if _, isTaken := params[name]; !isTaken {
			return name
		}
	}
}

// vectorBlob returns the bytes of a vector that has them.
func vectorBlob(v Vector) any {
	if holdsNil(v) {
		return invalid("the vector is nil")
	}
	if words := v.Value(); len(words) == 2 {
		if blob, ok := words[1].([]byte); ok && len(blob) > 0 {
			return blob
		}
	}
	return invalid("FT.HYBRID needs the bytes of a vector, as a VectorFP32 has them, and this %T has none", v)
}

// appendHybridVector appends the search for the vector that is the parameter param.
func appendHybridVector(args []any, v FTHybridVectorExpression, param string) []any {
	method := strings.ToUpper(strings.TrimSpace(v.Method))
	settings := appendIfPositive(slices.Clip(v.MethodParams), "SHARD_K_RATIO", v.ShardKRatio)
	settings = appendIf(settings, v.Rerank != FTRerankDefault, "RERANK", boolWord(v.Rerank == FTRerankEnabled))
	if method == "" && len(settings) > 0 {
		return append(args, invalid("each of MethodParams, ShardKRatio and Rerank goes with a Method"))
	}
	args = append(args, "VSIM", "@"+strings.TrimPrefix(v.VectorField, "@"), "$"+param)
	if method != "" {
		args = appendCounted(args, method, settings)
	}
	args = appendOption(args, "FILTER", v.Filter)
	return appendOption(args, "YIELD_SCORE_AS", v.YieldScoreAs)
}

func appendCombine(args []any, o FTHybridCombineOptions) []any {
	var settings []any
	method := FTHybridCombineMethod(strings.ToUpper(strings.TrimSpace(string(o.Method))))
	switch method {
	case FTHybridCombineRRF:
		settings = appendIfPositive(settings, "WINDOW", o.Window)
		settings = appendIfPositive(settings, "CONSTANT", o.Constant)
	case FTHybridCombineLinear: // the server takes both weights, or neither
		settings = appendIf(settings, o.Alpha > 0 || o.Beta > 0, "ALPHA", o.Alpha, "BETA", o.Beta)
		settings = appendIfPositive(settings, "WINDOW", o.Window)
	}
	settings = appendOption(settings, "YIELD_SCORE_AS", o.YieldScoreAs)
	return appendCounted(append(args, "COMBINE"), string(method), settings)
}

// appendHybridSteps appends what is done with the combined results.
func appendHybridSteps(args []any, o FTHybridOptions) []any {
	switch {
	case slices.Equal(o.Load, []string{"*"}):
		args = append(args, "LOAD", "*")
	case len(o.Load) > 0:
		args = appendCounted(args, "LOAD", o.Load)
	}
	if g := o.GroupBy; g != nil {
		args = appendCounted(args, "GROUPBY", g.Fields)
		if g.ReduceFunc != "" {
			args = appendCounted(append(args, "REDUCE"), g.ReduceFunc, g.ReduceParams)
		}
	}
	for _, a := range o.Apply {
		args = appendApply(args, FTAggregateApply{Field: a.Expression, As: a.AsField})
	}
	if len(o.SortBy) > 0 {
		args = appendSortBy(args, o.SortBy)
	}
	args = appendOption(args, "FILTER", o.Filter)
	return appendPage(args, o.LimitOffset, o.Limit)
}

// FTHybridOptions is the options of FTHybridWithArgs. From Load on they are as in FTAggregateOptions.
type FTHybridOptions struct {
	CountExpressions  int // not sent: the server counts
	SearchExpressions []FTHybridSearchExpression
	VectorExpressions []FTHybridVectorExpression
	Combine           *FTHybridCombineOptions
	Load              []string // or just "*"
	GroupBy           *FTHybridGroupBy
	Apply             []FTHybridApply
	SortBy            []FTSearchSortBy
	Filter            string
	LimitOffset       int
	Limit             int
	Params            map[string]any
	ExplainScore      bool
	Timeout           int
	WithCursor        bool
	WithCursorOptions *FTHybridWithCursor
}

// FTHybridSearchExpression is the text half of a hybrid search.
type FTHybridSearchExpression struct {
	Query        string
	Scorer       string
	ScorerParams []any
	YieldScoreAs string // the field that gets its score
}

// FTHybridVectorExpression is the vector half of a hybrid search.
type FTHybridVectorExpression struct {
	VectorField     string
	VectorData      Vector // one of the types that hold bytes
	VectorParamName string // the parameter that carries it; made up if it is empty
	Method          FTHybridVectorMethod
	MethodParams    []any   // such as "K", 10
	ShardKRatio     float64 // the share of K that each shard is asked for
	Rerank          FTRerank
	Filter          string // a query that the neighbours must match
	YieldScoreAs    string
}

// FTHybridVectorMethod is "KNN" or "RANGE".
type FTHybridVectorMethod = string

// FTRerank says whether neighbours are ranked again by their uncompressed vectors.
type FTRerank int

// The choices.
const (
	FTRerankDefault FTRerank = iota // as the index says
	FTRerankEnabled
	FTRerankDisabled
)

// An FTHybridCombineMethod makes one score of two.
type FTHybridCombineMethod string

// The methods.
const (
	FTHybridCombineRRF      FTHybridCombineMethod = "RRF"    // by reciprocal ranks
	FTHybridCombineLinear   FTHybridCombineMethod = "LINEAR" // by weights
	FTHybridCombineFunction FTHybridCombineMethod = "FUNCTION"
)

// The ways to find neighbours. They have go-redis's type, so a Method takes string(KNN).
const (
	KNN   FTHybridCombineMethod = "KNN"
	RANGE FTHybridCombineMethod = "RANGE"
)

// FTHybridCombineOptions says how the two halves are combined.
type FTHybridCombineOptions struct {
	Method       FTHybridCombineMethod
	Count        int     // not sent: the arguments are counted
	Window       int     // how many results of each half count
	Constant     float64 // of RRF
	Alpha        float64 // the linear weight of the text's score
	Beta         float64 // and of the vector's
	YieldScoreAs string
}

// FTHybridGroupBy is FTAggregateGroupBy with one reducer. The two counts are not sent: the lists are counted.
type FTHybridGroupBy struct {
	Count        int
	Fields       []string
	ReduceFunc   string
	ReduceCount  int
	ReduceParams []any
}

// FTHybridApply adds the value of an expression to each result.
type FTHybridApply struct {
	Expression string
	AsField    string
}

// FTHybridWithCursor is FTAggregateWithCursor for a hybrid search.
type FTHybridWithCursor FTAggregateWithCursor

// FTHybridResult is the results of a hybrid search.
type FTHybridResult struct {
	TotalResults  int
	Results       []map[string]any // each with its "__key" and "__score", unless Load says otherwise
	Warnings      []string         // why they may be incomplete
	ExecutionTime float64          // in milliseconds
}

// FTHybridCursorResult is the cursors of the two halves of a hybrid search.
type FTHybridCursorResult struct {
	SearchCursorID int
	VsimCursorID   int
}

// FTHybridCmd is the reply to FT.HYBRID.
type FTHybridCmd struct {
	rawResult[FTHybridResult]
	explains bool // each result has a "score" with its explanation
	cursors  *FTHybridCursorResult
}

func newFTHybridCmd(explains bool, args []any) *FTHybridCmd {
	cmd := &FTHybridCmd{explains: explains}
	cmd.s.SetArgs(args)
	return cmd
}

// CursorVal returns the cursors that WithCursor has asked for, or nil.
func (c *FTHybridCmd) CursorVal() *FTHybridCursorResult { return c.cursors }

// CursorResult returns CursorVal and the error.
func (c *FTHybridCmd) CursorResult() (*FTHybridCursorResult, error) { return c.cursors, c.s.Err }

func (c *FTHybridCmd) dropValue() {
	c.rawResult.dropValue()
	c.cursors = nil
}

func (c *FTHybridCmd) readReply(r *proto.Reader) error {
	c.cursors = nil
	return c.read(r, c.readResult)
}

func (c *FTHybridCmd) readResult(r *proto.Reader) (FTHybridResult, error) {
	readRow := readAnyMap
	if c.explains {
		readRow = recordWith(map[string]proto.Decoder[any]{"score": readExplainedScore})
	}
	page := emptyPage[map[string]any]()
	var elapsed float64
	var cursors FTHybridCursorResult
	err := proto.EachField(r, func(name string) error {
		switch name {
		case "execution_time":
			return proto.Into(&elapsed, proto.Float)(r)
		case "SEARCH":
			c.cursors = &cursors
			return proto.Into(&cursors.SearchCursorID, readCursorID)(r)
		case "VSIM":
			c.cursors = &cursors
			return proto.Into(&cursors.VsimCursorID, readCursorID)(r)
		}
		return page.readField(r, name, readRow)
	})
	return FTHybridResult{TotalResults: page.total, Results: page.results, Warnings: page.warnings, ExecutionTime: elapsed}, err
}

// readExplainedScore reads a score and its explanation, with the score as a number in both protocols.
func readExplainedScore(r *proto.Reader) (any, error) {
	if !peekKind(r).IsAggregate() {
		return proto.Element(r)
	}
	var score float64
	var explanation any
	err := proto.Tuple(r, 2, proto.Into(&score, proto.Float), proto.Into(&explanation, proto.Element))
	return []any{score, explanation}, err
}
