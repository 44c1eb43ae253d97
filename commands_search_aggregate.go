package redis

import (
	"context"
	"slices"
)

// FTAggregate runs an aggregation without steps. Its value is a map, as FTCursorRead's is.
func (c cmdable) FTAggregate(ctx context.Context, index, query string) *MapStringInterfaceCmd {
	return run(ctx, c, newRecordCmd(readAggregateAsMap, "FT.AGGREGATE", index, query))
}

// FTAggregateWithArgs groups, transforms and sorts the documents that match a query.
func (c cmdable) FTAggregateWithArgs(ctx context.Context, index, query string, options *FTAggregateOptions) *AggregateCmd {
	return run(ctx, c, NewAggregateCmd(ctx, appendAggregateOptions([]any{"FT.AGGREGATE", index, query}, options)...))
}

// FTCursorRead returns an aggregation's next rows: up to count, or with 0 as many as before. It is
// never sent twice, since reading advances the cursor.
//
// The value has the shape of RESP3's reply: "results" is a []any of map[any]any, each with a row
// under "extra_attributes", beside "total_results" and "warning". "cursor" is the int64 to go on
// with, or 0 at the end. To get rows as FTAggregateWithArgs gives them, Process a
// NewAggregateCmd(ctx, "FT.CURSOR", "READ", index, cursorID).
func (c cmdable) FTCursorRead(ctx context.Context, index string, cursorID, count int) *MapStringInterfaceCmd {
	args := appendIfPositive([]any{"FT.CURSOR", "READ", index, cursorID}, "COUNT", count)
	return run(ctx, c, newRecordCmd(readCursorAsMap, args...))
}

// FTCursorDel frees a cursor that has not been read to its end.
func (c cmdable) FTCursorDel(ctx context.Context, index string, cursorID int) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "FT.CURSOR", "DEL", index, cursorID))
}

// AggregateQuery is the arguments of FT.AGGREGATE from the query on.
type AggregateQuery []any

// FTAggregateQuery returns what FTAggregateWithArgs would send after the index, for FT.PROFILE.
func FTAggregateQuery(query string, options *FTAggregateOptions) (AggregateQuery, error) {
	return validArgs(appendAggregateOptions([]any{query}, options))
}

func appendAggregateOptions(args []any, o *FTAggregateOptions) []any {
	if o == nil {
		return args
	}
	hasFixedSteps := len(o.Load)+len(o.Apply)+len(o.GroupBy)+len(o.SortBy) > 0 || o.SortByMax != 0
	loadsSome := len(o.Load) > 0 || slices.ContainsFunc(o.Steps, func(s FTAggregateStep) bool { return s.Load != nil })
	switch {
	case len(o.Steps) > 0 && hasFixedSteps:
		return append(args, invalid("Steps excludes Load, Apply, GroupBy, SortBy and SortByMax"))
	case o.LoadAll && loadsSome:
		return append(args, invalid("LoadAll excludes Load"))
	case o.SortByMax > 0 && len(o.SortBy) == 0:
		return append(args, invalid("SortByMax goes with SortBy"))
	case o.LimitOffset > 0 && o.Limit <= 0:
		return append(args, invalid("an aggregation's LimitOffset goes with a Limit"))
	}
	args = appendIf(args, o.Verbatim, "VERBATIM")
	args = appendOption(args, "SCORER", o.Scorer)
	args = appendIf(args, o.AddScores, "ADDSCORES")
	args = appendIf(args, o.LoadAll, "LOAD", "*")
	args = appendLoad(args, o.Load...)
	args = appendIfPositive(args, "TIMEOUT", o.Timeout)
	for _, step := range o.Steps {
		args = appendStep(args, step)
	}
	for _, apply := range o.Apply {
		args = appendApply(args, apply)
	}
	for _, group := range o.GroupBy {
		args = appendGroupBy(args, group)
	}
	if len(o.SortBy) > 0 {
		args = appendSortStep(args, FTAggregateSortByStep{Fields: o.SortBy, Max: o.SortByMax})
	}
	args = appendPage(args, o.LimitOffset, o.Limit)
	args = appendOption(args, "FILTER", o.Filter)
	if o.WithCursor {
		args = appendCursor(args, orZero(o.WithCursorOptions))
	}
	return appendParams(args, o.Params, o.DialectVersion)
}

func appendStep(args []any, s FTAggregateStep) []any {
	switch n := countTrue(s.Load != nil, s.Apply != nil, s.GroupBy != nil, s.SortBy != nil, s.Filter != nil, s.Limit != nil); {
	case n != 1:
		return append(args, invalid("each step of an aggregation sets exactly one field, and one sets %d", n))
	case s.Load != nil:
		return appendLoad(args, *s.Load)
	case s.Apply != nil:
		return appendApply(args, *s.Apply)
	case s.GroupBy != nil:
		return appendGroupBy(args, *s.GroupBy)
	case s.SortBy != nil:
		return appendSortStep(args, *s.SortBy)
	case s.Filter != nil:
		return append(args, "FILTER", s.Filter.Expression)
	}
	return append(args, "LIMIT", s.Limit.Offset, s.Limit.Num)
}

func appendLoad(args []any, fields ...FTAggregateLoad) []any {
	if len(fields) == 0 {
		return args
	}
	var words []any
	for _, f := range fields {
		words = appendAliased(words, f.Field, f.As)
	}
	return appendCounted(args, "LOAD", words)
}

func appendApply(args []any, a FTAggregateApply) []any {
	return appendAliased(append(args, "APPLY"), a.Field, a.As)
}

func appendGroupBy(args []any, g FTAggregateGroupBy) []any {
	args = appendCounted(args, "GROUPBY", g.Fields)
	for _, r := range g.Reduce {
		args = appendCounted(append(args, "REDUCE"), r.Reducer.String(), r.Args)
		args = appendOption(args, "AS", r.As)
	}
	return args
}

func appendSortStep(args []any, s FTAggregateSortByStep) []any {
	return appendIfPositive(appendSortBy(args, s.Fields), "MAX", s.Max)
}

func appendSortBy[By FTAggregateSortBy | FTSearchSortBy](args []any, fields []By) []any {
	var words []any
	for _, by := range fields {
		words = appendSortField(words, FTSearchSortBy(by))
	}
	return appendCounted(args, "SORTBY", words)
}

// FTAggregateOptions is the options of FTAggregateWithArgs. A zero field is left to the server.
// A field of a row is written "@name".
type FTAggregateOptions struct {
	Verbatim  bool // do not stem
	LoadAll   bool // start with all fields of each document
	Timeout   int  // in milliseconds
	Scorer    string
	AddScores bool // give each row its "@__score"
	// Steps run in this order. But between two GroupBys, the server makes one step of all sorts
	// and limits, at the place of the first.
	Steps []FTAggregateStep
	// After the steps come the limit, and then the filter.
	LimitOffset       int
	Limit             int
	Filter            string
	WithCursor        bool // return the first rows, and a cursor for FTCursorRead
	WithCursorOptions *FTAggregateWithCursor
	Params            map[string]any // the values for the query's $names
	DialectVersion    int            // 2 if it is 0

	// In place of Steps, these run in a fixed order: Load, Apply, GroupBy, SortBy.
	Load      []FTAggregateLoad
	GroupBy   []FTAggregateGroupBy
	SortBy    []FTAggregateSortBy
	SortByMax int
	Apply     []FTAggregateApply
}

// FTAggregateStep is one step of an aggregation. Set exactly one field.
type FTAggregateStep struct {
	Load    *FTAggregateLoad
	Apply   *FTAggregateApply
	GroupBy *FTAggregateGroupBy
	SortBy  *FTAggregateSortByStep
	Filter  *FTAggregateFilter
	Limit   *FTAggregateLimit
}

// FTAggregateLoad adds a field of the document to its row, under another name if As is set.
type FTAggregateLoad struct {
	Field string
	As    string
}

// FTAggregateApply adds the value of the expression Field to each row.
type FTAggregateApply struct {
	Field string
	As    string
}

// FTAggregateGroupBy makes one row of those that agree in Fields.
type FTAggregateGroupBy struct {
	Fields []any
	Reduce []FTAggregateReducer
}

// FTAggregateReducer computes one field of a group's row.
type FTAggregateReducer struct {
	Reducer SearchAggregator
	Args    []any
	As      string
}

// FTAggregateSortByStep sorts the rows, and keeps the first Max.
type FTAggregateSortByStep struct {
	Fields []FTAggregateSortBy
	Max    int // with 0, the server keeps ten unless a limit follows
}

// FTAggregateSortBy is FTSearchSortBy for an aggregation.
type FTAggregateSortBy FTSearchSortBy

// FTAggregateFilter keeps the rows for which an expression holds.
type FTAggregateFilter struct{ Expression string }

// FTAggregateLimit keeps Num rows, from Offset on.
type FTAggregateLimit struct {
	Offset int
	Num    int
}

// FTAggregateWithCursor describes a cursor.
type FTAggregateWithCursor struct {
	Count   int // rows at a time
	MaxIdle int // the milliseconds after which the server frees it
}

// A SearchAggregator is the function of an FTAggregateReducer.
type SearchAggregator int

// The functions.
const (
	SearchInvalid SearchAggregator = iota
	SearchAvg
	SearchSum
	SearchMin
	SearchMax
	SearchCount
	SearchCountDistinct
	SearchCountDistinctish
	SearchStdDev
	SearchQuantile
	SearchToList
	SearchFirstValue
	SearchRandomSample
	SearchCollect // see NewCollectReducer
)

var reducerNames = map[SearchAggregator]string{
	SearchAvg: "AVG", SearchSum: "SUM", SearchMin: "MIN", SearchMax: "MAX", SearchCount: "COUNT",
	SearchCountDistinct: "COUNT_DISTINCT", SearchCountDistinctish: "COUNT_DISTINCTISH", SearchStdDev: "STDDEV",
	SearchQuantile: "QUANTILE", SearchToList: "TOLIST", SearchFirstValue: "FIRST_VALUE",
	SearchRandomSample: "RANDOM_SAMPLE", SearchCollect: "COLLECT",
}

// String returns the server's name for a, or "" if it has none.
func (a SearchAggregator) String() string { return reducerNames[a] }
