package redis

import (
	"cmp"
	"context"
	"errors"
)

// An AggregateBuilder puts together a call of FTAggregateWithArgs. It adds to the Steps
// of FTAggregateOptions.
type AggregateBuilder struct {
	pendingQuery
	options FTAggregateOptions
	err     error // the first mistake
}

// NewAggregateBuilder starts an aggregation.
func (c *Client) NewAggregateBuilder(ctx context.Context, index, query string) *AggregateBuilder {
	return &AggregateBuilder{pendingQuery: pendingQuery{pendingCall{ctx, c, index}, query}}
}

// Run makes the call, unless a step was out of place.
func (b *AggregateBuilder) Run() (*FTAggregateResult, error) {
	if b.err != nil {
		return nil, b.err
	}
	return b.client.FTAggregateWithArgs(b.ctx, b.name, b.query, &b.options).Result()
}

// Verbatim sets the option of that name.
func (b *AggregateBuilder) Verbatim() *AggregateBuilder {
	b.options.Verbatim = true
	return b
}

// AddScores sets the option of that name.
func (b *AggregateBuilder) AddScores() *AggregateBuilder {
	b.options.AddScores = true
	return b
}

// LoadAll sets the option of that name.
func (b *AggregateBuilder) LoadAll() *AggregateBuilder {
	b.options.LoadAll = true
	return b
}

// Scorer sets the option of that name.
func (b *AggregateBuilder) Scorer(scorer string) *AggregateBuilder {
	b.options.Scorer = scorer
	return b
}

// Timeout sets the option of that name.
func (b *AggregateBuilder) Timeout(millis int) *AggregateBuilder {
	b.options.Timeout = millis
	return b
}

// Dialect sets the option DialectVersion.
func (b *AggregateBuilder) Dialect(version int) *AggregateBuilder {
	b.options.DialectVersion = version
	return b
}

// Params sets values for the query's $names.
func (b *AggregateBuilder) Params(params map[string]any) *AggregateBuilder {
	b.options.Params = withParams(b.options.Params, params)
	return b
}

// WithCursor asks for a cursor. The numbers are as in FTAggregateWithCursor.
func (b *AggregateBuilder) WithCursor(count, maxIdle int) *AggregateBuilder {
	b.options.WithCursor = true
	b.options.WithCursorOptions = &FTAggregateWithCursor{Count: count, MaxIdle: maxIdle}
	return b
}

// Load adds a step that loads a field, under an alias if one is given.
func (b *AggregateBuilder) Load(field string, alias ...string) *AggregateBuilder {
	return b.step(FTAggregateStep{Load: &FTAggregateLoad{Field: field, As: cmp.Or(alias...)}})
}

// Apply adds a step that computes an expression, under an alias if one is given.
func (b *AggregateBuilder) Apply(expression string, alias ...string) *AggregateBuilder {
	return b.step(FTAggregateStep{Apply: &FTAggregateApply{Field: expression, As: cmp.Or(alias...)}})
}

// Filter adds a step that keeps the rows for which an expression holds.
func (b *AggregateBuilder) Filter(expression string) *AggregateBuilder {
	return b.step(FTAggregateStep{Filter: &FTAggregateFilter{Expression: expression}})
}

// Limit adds a step that keeps count rows, from offset on.
func (b *AggregateBuilder) Limit(offset, count int) *AggregateBuilder {
	return b.step(FTAggregateStep{Limit: &FTAggregateLimit{Offset: offset, Num: count}})
}

// GroupBy adds a step that groups the rows.
func (b *AggregateBuilder) GroupBy(fields ...any) *AggregateBuilder {
	return b.step(FTAggregateStep{GroupBy: &FTAggregateGroupBy{Fields: fields}})
}

// Reduce adds a reducer to the last step, which must be a GroupBy.
func (b *AggregateBuilder) Reduce(fn SearchAggregator, args ...any) *AggregateBuilder {
	return b.ReduceAs(fn, "", args...)
}

// ReduceAs is Reduce with a name for the result.
func (b *AggregateBuilder) ReduceAs(fn SearchAggregator, alias string, args ...any) *AggregateBuilder {
	group := b.lastStep().GroupBy
	if group == nil {
		return b.fail(errors.New("redis: a reducer must follow a GroupBy"))
	}
	group.Reduce = append(group.Reduce, FTAggregateReducer{Reducer: fn, Args: args, As: alias})
	return b
}

// Collect is Reduce with a NewCollectReducer.
func (b *AggregateBuilder) Collect(o FTAggregateCollect) *AggregateBuilder {
	reducer, err := NewCollectReducer(o)
	if err != nil {
		return b.fail(err)
	}
	return b.ReduceAs(reducer.Reducer, reducer.As, reducer.Args...)
}

// SortBy adds a step that sorts by a field. Right after another SortBy, it breaks that one's ties.
func (b *AggregateBuilder) SortBy(field string, asc bool) *AggregateBuilder {
	if b.lastStep().SortBy == nil {
		b.step(FTAggregateStep{SortBy: &FTAggregateSortByStep{}})
	}
	order := b.lastStep().SortBy
	order.Fields = append(order.Fields, FTAggregateSortBy{FieldName: field, Asc: asc, Desc: !asc})
	return b
}

// SortByMax says how many rows the last step keeps, which must be a SortBy.
func (b *AggregateBuilder) SortByMax(rows int) *AggregateBuilder {
	order := b.lastStep().SortBy
	if order == nil {
		return b.fail(errors.New("redis: SortByMax must follow a SortBy"))
	}
	order.Max = rows
	return b
}

func (b *AggregateBuilder) step(s FTAggregateStep) *AggregateBuilder {
	b.options.Steps = append(b.options.Steps, s)
	return b
}

// lastStep returns the zero step if there is none.
func (b *AggregateBuilder) lastStep() FTAggregateStep {
	if len(b.options.Steps) == 0 {
		return FTAggregateStep{}
	}
	return b.options.Steps[len(b.options.Steps)-1]
}

func (b *AggregateBuilder) fail(err error) *AggregateBuilder {
	b.err = cmp.Or(b.err, err)
	return b
}
