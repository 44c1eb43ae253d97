package redis

import (
	"context"
	"maps"
)

// A SearchBuilder puts together a call of FTSearchWithArgs.
type SearchBuilder struct {
	pendingQuery
	options FTSearchOptions
}

// NewSearchBuilder starts a search.
func (c *Client) NewSearchBuilder(ctx context.Context, index, query string) *SearchBuilder {
	return &SearchBuilder{pendingQuery: pendingQuery{pendingCall{ctx, c, index}, query}}
}

// Run makes the call.
func (b *SearchBuilder) Run() (FTSearchResult, error) {
	return b.client.FTSearchWithArgs(b.ctx, b.name, b.query, &b.options).Result()
}

// NoContent sets the option of that name.
func (b *SearchBuilder) NoContent() *SearchBuilder {
	b.options.NoContent = true
	return b
}

// Verbatim sets the option of that name.
func (b *SearchBuilder) Verbatim() *SearchBuilder {
	b.options.Verbatim = true
	return b
}

// NoStopWords sets the option of that name.
func (b *SearchBuilder) NoStopWords() *SearchBuilder {
	b.options.NoStopWords = true
	return b
}

// WithScores sets the option of that name.
func (b *SearchBuilder) WithScores() *SearchBuilder {
	b.options.WithScores = true
	return b
}

// WithPayloads sets the option of that name.
func (b *SearchBuilder) WithPayloads() *SearchBuilder {
	b.options.WithPayloads = true
	return b
}

// WithSortKeys sets the option of that name.
func (b *SearchBuilder) WithSortKeys() *SearchBuilder {
	b.options.WithSortKeys = true
	return b
}

// InOrder sets the option of that name.
func (b *SearchBuilder) InOrder() *SearchBuilder {
	b.options.InOrder = true
	return b
}

// ExplainScore sets the option of that name.
func (b *SearchBuilder) ExplainScore() *SearchBuilder {
	b.options.ExplainScore = true
	return b
}

// CountOnly sets the option of that name.
func (b *SearchBuilder) CountOnly() *SearchBuilder {
	b.options.CountOnly = true
	return b
}

// WithSortByCount sets the option SortByWithCount.
func (b *SearchBuilder) WithSortByCount() *SearchBuilder {
	b.options.SortByWithCount = true
	return b
}

// Slop sets the option of that name.
func (b *SearchBuilder) Slop(slop int) *SearchBuilder {
	b.options.Slop = slop
	return b
}

// Timeout sets the option of that name.
func (b *SearchBuilder) Timeout(millis int) *SearchBuilder {
	b.options.Timeout = millis
	return b
}

// Language sets the option of that name.
func (b *SearchBuilder) Language(language string) *SearchBuilder {
	b.options.Language = language
	return b
}

// Expander sets the option of that name.
func (b *SearchBuilder) Expander(expander string) *SearchBuilder {
	b.options.Expander = expander
	return b
}

// Scorer sets the option of that name.
func (b *SearchBuilder) Scorer(scorer string) *SearchBuilder {
	b.options.Scorer = scorer
	return b
}

// Payload sets the option of that name.
func (b *SearchBuilder) Payload(payload string) *SearchBuilder {
	b.options.Payload = payload
	return b
}

// Dialect sets the option DialectVersion.
func (b *SearchBuilder) Dialect(version int) *SearchBuilder {
	b.options.DialectVersion = version
	return b
}

// Filter adds a range of a numeric field.
func (b *SearchBuilder) Filter(field string, low, high any) *SearchBuilder {
	b.options.Filters = append(b.options.Filters, FTSearchFilter{FieldName: field, Min: low, Max: high})
	return b
}

// GeoFilter adds a circle that a geo field must be in.
func (b *SearchBuilder) GeoFilter(field string, longitude, latitude, radius float64, unit string) *SearchBuilder {
	circle := FTSearchGeoFilter{FieldName: field, Longitude: longitude, Latitude: latitude, Radius: radius, Unit: unit}
	b.options.GeoFilter = append(b.options.GeoFilter, circle)
	return b
}

// InKeys adds keys that the search is limited to.
func (b *SearchBuilder) InKeys(keys ...any) *SearchBuilder {
	b.options.InKeys = append(b.options.InKeys, keys...)
	return b
}

// InFields adds fields that the search is limited to.
func (b *SearchBuilder) InFields(fields ...any) *SearchBuilder {
	b.options.InFields = append(b.options.InFields, fields...)
	return b
}

// ReturnFields adds fields to return.
func (b *SearchBuilder) ReturnFields(fields ...string) *SearchBuilder {
	for _, field := range fields {
		b.ReturnAs(field, "")
	}
	return b
}

// ReturnAs adds a field to return under another name.
func (b *SearchBuilder) ReturnAs(field, alias string) *SearchBuilder {
	b.options.Return = append(b.options.Return, FTSearchReturn{FieldName: field, As: alias})
	return b
}

// SortBy adds a field to sort by.
func (b *SearchBuilder) SortBy(field string, asc bool) *SearchBuilder {
	b.options.SortBy = append(b.options.SortBy, FTSearchSortBy{FieldName: field, Asc: asc, Desc: !asc})
	return b
}

// Limit sets the options LimitOffset and Limit.
func (b *SearchBuilder) Limit(offset, count int) *SearchBuilder {
	b.options.LimitOffset = offset
	b.options.Limit = count
	return b
}

// Param sets the value for one of the query's $names.
func (b *SearchBuilder) Param(name string, value any) *SearchBuilder {
	return b.ParamsMap(map[string]any{name: value})
}

// ParamsMap is Param for several.
func (b *SearchBuilder) ParamsMap(params map[string]any) *SearchBuilder {
	b.options.Params = withParams(b.options.Params, params)
	return b
}

// withParams adds more to a builder's own params, which may be nil.
func withParams(own, more map[string]any) map[string]any {
	if own == nil {
		return maps.Clone(more)
	}
	maps.Copy(own, more)
	return own
}
