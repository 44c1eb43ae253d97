package redis

import (
	"cmp"
	"context"

	"github.com/redwing-go/redis/internal/proto"
)

// SearchCmdable is the commands on search indexes. They need Redis 8 or the RediSearch module.
// Package search builds on them for the common jobs.
type SearchCmdable interface {
	FT_List(ctx context.Context) *StringSliceCmd
	FTAggregate(ctx context.Context, index, query string) *MapStringInterfaceCmd
	FTAggregateWithArgs(ctx context.Context, index, query string, options *FTAggregateOptions) *AggregateCmd
	FTAliasAdd(ctx context.Context, index, alias string) *StatusCmd
	FTAliasDel(ctx context.Context, alias string) *StatusCmd
	FTAliasList(ctx context.Context, index string) *StringSliceCmd
	FTAliasUpdate(ctx context.Context, index, alias string) *StatusCmd
	FTAlter(ctx context.Context, index string, skipInitialScan bool, definition []any) *StatusCmd
	FTConfigGet(ctx context.Context, option string) *MapMapStringInterfaceCmd
	FTConfigSet(ctx context.Context, option string, value any) *StatusCmd
	FTCreate(ctx context.Context, index string, options *FTCreateOptions, schema ...*FieldSchema) *StatusCmd
	FTCursorDel(ctx context.Context, index string, cursorID int) *StatusCmd
	FTCursorRead(ctx context.Context, index string, cursorID, count int) *MapStringInterfaceCmd
	FTDictAdd(ctx context.Context, dict string, terms ...any) *IntCmd
	FTDictDel(ctx context.Context, dict string, terms ...any) *IntCmd
	FTDictDump(ctx context.Context, dict string) *StringSliceCmd
	FTDropIndex(ctx context.Context, index string) *StatusCmd
	FTDropIndexWithArgs(ctx context.Context, index string, options *FTDropIndexOptions) *StatusCmd
	FTExplain(ctx context.Context, index, query string) *StringCmd
	FTExplainWithArgs(ctx context.Context, index, query string, options *FTExplainOptions) *StringCmd
	FTHybrid(ctx context.Context, index, query, vectorField string, vector Vector) *FTHybridCmd
	FTHybridWithArgs(ctx context.Context, index string, options *FTHybridOptions) *FTHybridCmd
	FTInfo(ctx context.Context, index string) *FTInfoCmd
	FTSearch(ctx context.Context, index, query string) *FTSearchCmd
	FTSearchWithArgs(ctx context.Context, index, query string, options *FTSearchOptions) *FTSearchCmd
	FTSpellCheck(ctx context.Context, index, query string) *FTSpellCheckCmd
	FTSpellCheckWithArgs(ctx context.Context, index, query string, options *FTSpellCheckOptions) *FTSpellCheckCmd
	FTSynDump(ctx context.Context, index string) *FTSynDumpCmd
	FTSynUpdate(ctx context.Context, index string, groupID any, terms []any) *StatusCmd
	FTSynUpdateWithArgs(ctx context.Context, index string, groupID any, options *FTSynUpdateOptions, terms []any) *StatusCmd
	FTTagVals(ctx context.Context, index, field string) *StringSliceCmd
}

// defaultDialect is the query syntax of a command whose options name none. It is the first
// that has parameters. A command without options has the server's default.
const defaultDialect = 2

// FT_List returns the names of all indexes.
func (c cmdable) FT_List(ctx context.Context) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "FT._LIST"))
}

// FTAliasAdd gives an index another name.
func (c cmdable) FTAliasAdd(ctx context.Context, index, alias string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "FT.ALIASADD", alias, index))
}

// FTAliasUpdate is FTAliasAdd for an alias that another index may have.
func (c cmdable) FTAliasUpdate(ctx context.Context, index, alias string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "FT.ALIASUPDATE", alias, index))
}

// FTAliasDel deletes an alias.
func (c cmdable) FTAliasDel(ctx context.Context, alias string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "FT.ALIASDEL", alias))
}

// FTAliasList returns the aliases of an index. It needs Redis 8.10.
func (c cmdable) FTAliasList(ctx context.Context, index string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "FT.ALIASLIST", index))
}

// FTConfigGet returns the module's settings that match a name or a pattern.
func (c cmdable) FTConfigGet(ctx context.Context, option string) *MapMapStringInterfaceCmd {
	return run(ctx, c, NewMapMapStringInterfaceCmd(ctx, "FT.CONFIG", "GET", option))
}

// FTConfigSet changes a setting of the module.
func (c cmdable) FTConfigSet(ctx context.Context, option string, value any) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "FT.CONFIG", "SET", option, value))
}

// FTTagVals returns the distinct values of a tag field.
func (c cmdable) FTTagVals(ctx context.Context, index, field string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "FT.TAGVALS", index, field))
}

// FTExplain returns the plan of a query.
func (c cmdable) FTExplain(ctx context.Context, index, query string) *StringCmd {
	return run(ctx, c, NewStringCmd(ctx, "FT.EXPLAIN", index, query))
}

// FTExplainWithArgs is FTExplain in a dialect.
func (c cmdable) FTExplainWithArgs(ctx context.Context, index, query string, options *FTExplainOptions) *StringCmd {
	var dialect any = defaultDialect
	if named := orZero(options).Dialect; named != "" {
		dialect = named
	}
	return run(ctx, c, NewStringCmd(ctx, "FT.EXPLAIN", index, query, "DIALECT", dialect))
}

// FTExplainCli returns why the server cannot plan a query, or nil. FTExplain returns the plan.
func (c cmdable) FTExplainCli(ctx context.Context, index, query string) error {
	return run(ctx, c, NewStringSliceCmd(ctx, "FT.EXPLAINCLI", index, query)).Err()
}

// FTExplainOptions is the options of FTExplainWithArgs.
type FTExplainOptions struct {
	Dialect string // "2" if it is empty
}

// appendParams appends the values for which a query has $names, and its dialect.
func appendParams(args []any, params map[string]any, dialect int) []any {
	if len(params) > 0 {
		args = appendCounted(args, "PARAMS", sortedPairs(params))
	}
	return append(args, "DIALECT", cmp.Or(max(dialect, 0), defaultDialect))
}

// appendAliased appends a name, and what it is to be called if that is not empty.
func appendAliased(args []any, name, alias string) []any {
	return appendOption(append(args, name), "AS", alias)
}

// appendSortField appends a field to sort by, with its direction if it has one.
func appendSortField(args []any, by FTSearchSortBy) []any {
	if by.Asc && by.Desc {
		return append(args, invalid("the order of %q takes only one of Asc and Desc", by.FieldName))
	}
	args = append(args, by.FieldName)
	args = appendIf(args, by.Asc, "ASC")
	return appendIf(args, by.Desc, "DESC")
}

// appendCursor appends the request for a cursor.
func appendCursor(args []any, o FTAggregateWithCursor) []any {
	args = appendIfPositive(append(args, "WITHCURSOR"), "COUNT", o.Count)
	return appendIfPositive(args, "MAXIDLE", o.MaxIdle)
}

// A searchPage is what the replies to searches and aggregations have in common.
type searchPage[T any] struct {
	total    int
	results  []T
	warnings []string
}

func emptyPage[T any]() searchPage[T] { return searchPage[T]{results: []T{}, warnings: []string{}} }

// readField reads the field of this name of a reply that is a map, unless it is none of the page's.
func (p *searchPage[T]) readField(r *proto.Reader, name string, readResult proto.Decoder[T]) error {
	switch name {
	case "total_results":
		return proto.Into(&p.total, readCount)(r)
	case "results":
		return proto.Into(&p.results, proto.SliceOf(readResult))(r)
	case "warning", "warnings", "error": // by command and version
		return p.readWarnings(r)
	}
	return nil
}

// readWarnings reads a text, an error reply or a list of those.
func (p *searchPage[T]) readWarnings(r *proto.Reader) error {
	value, err := proto.Element(r)
	list, isList := value.([]any)
	if !isList {
		list = []any{value}
	}
	for _, warning := range list {
		switch warning := warning.(type) {
		case string:
			p.warnings = append(p.warnings, warning)
		case error:
			p.warnings = append(p.warnings, warning.Error())
		}
	}
	return err
}
