package redis

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

// This file has the rows that an aggregation returns, and the reducer that nests rows in them.

// FTAggregateResult is the rows of an aggregation, or one page of them.
type FTAggregateResult struct {
	// Total is the server's count of rows before any limit. Without a step that sorts or groups, it
	// is only of those that the server had read when it replied, which is earlier in RESP2.
	Total int
	Rows  []AggregateRow
	// Warnings are as in FTSearchResult.
	Warnings []string
	// CursorID is what FTCursorRead goes on with, or 0 if there are no more rows.
	CursorID int `json:",omitempty"`
}

// AggregateRow is a row. Each value is a string, nil or a []any of values.
type AggregateRow struct{ Fields map[string]any }

// AggregateCmd is the reply to FT.AGGREGATE and FT.CURSOR READ.
type AggregateCmd struct{ rawResult[*FTAggregateResult] }

func (c *AggregateCmd) readReply(r *proto.Reader) error { return c.read(r, readAggregate) }

// readAggregate reads a page of rows, which may come in an array with its cursor.
func readAggregate(r *proto.Reader) (*FTAggregateResult, error) {
	page := emptyPage[AggregateRow]()
	var cursor int
	var readPage func(r *proto.Reader) error
	readPage = func(r *proto.Reader) error {
		if peekKind(r) == proto.KindMap {
			return proto.EachField(r, func(name string) error { return page.readField(r, name, readRow) })
		}
		if _, err := proto.Len(r); err != nil {
			return err
		}
		if hasCursor := peekKind(r).IsAggregate(); hasCursor {
			return proto.Seq(r, readPage, proto.Into(&cursor, readCursorID))
		}
		return readFlatRows(r, &page)
	}
	if err := readPage(r); err != nil {
		return nil, err
	}
	return newAggregateResult(page, cursor), nil
}

func newAggregateResult(page searchPage[AggregateRow], cursor int) *FTAggregateResult {
	total := max(page.total, len(page.results)) // RESP2 sends it after the first row is read
	return &FTAggregateResult{Total: total, Rows: page.results, Warnings: page.warnings, CursorID: cursor}
}

func readCursorID(r *proto.Reader) (int, error) {
	id, err := proto.Int(r)
	return parsed(any(id), err, toInt)
}

// readFlatRows reads the elements of a reply in RESP2: the total, and then the rows.
func readFlatRows(r *proto.Reader, page *searchPage[AggregateRow]) error {
	values, err := proto.Rest(r, proto.Element)
	if err != nil {
		return err
	}
	return fillRows(page, values)
}

func fillRows(page *searchPage[AggregateRow], values []any) (err error) {
	if len(values) == 0 {
		return errors.New("redis: the reply to an aggregation is empty")
	}
	page.total, err = toInt(values[0])
	if err != nil {
		return fmt.Errorf("redis: the reply to an aggregation does not start with a total: %w", err)
	}
	for _, value := range values[1:] {
		if failure := failureIn(value); failure != nil {
			page.warnings = append(page.warnings, failure.Error())
			continue
		}
		fields, err := fieldsOf(value)
		if err != nil {
			return err
		}
		page.results = append(page.results, AggregateRow{Fields: fields})
	}
	return nil
}

// failureIn returns the error that older servers send in place of a row, alone or in an array.
func failureIn(value any) error {
	if list, ok := value.([]any); ok && len(list) == 1 {
		value = list[0]
	}
	failure, _ := value.(error)
	return failure
}

// fieldsOf returns the names and values in a map or a flat list. nil has none.
func fieldsOf(value any) (map[string]any, error) {
	fields := map[string]any{}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		return value, nil
	case map[any]any:
		for name, v := range value {
			fields[fmt.Sprint(name)] = v
		}
	case []any:
		if len(value)%2 != 0 {
			return nil, fmt.Errorf("redis: a row has %d elements, not pairs", len(value))
		}
		for i := 0; i < len(value); i += 2 {
			name, err := toString(value[i])
			if err != nil {
				return nil, err
			}
			fields[name] = value[i+1]
		}
	default:
		return nil, fmt.Errorf("redis: a row is a %T, not names and values", value)
	}
	return fields, nil
}

func readRow(r *proto.Reader) (AggregateRow, error) {
	var row AggregateRow
	err := proto.EachField(r, func(name string) (err error) {
		if name == "extra_attributes" {
			row.Fields, err = proto.Optional(r, readAnyMap)
		}
		return err
	})
	if row.Fields == nil {
		row.Fields = map[string]any{}
	}
	return row, err
}

// ProcessAggregateResult converts what Do gives for FT.AGGREGATE in RESP2.
func ProcessAggregateResult(data []any) (*FTAggregateResult, error) {
	page := emptyPage[AggregateRow]()
	if err := fillRows(&page, data); err != nil {
		return nil, err
	}
	return newAggregateResult(page, 0), nil
}

var (
	readAggregateAsMap = proto.Convert(readAggregate, aggregateAsMap)
	readCursorAsMap    = proto.Convert(readAggregate, func(page *FTAggregateResult) map[string]any {
		m := aggregateAsMap(page)
		m["cursor"] = int64(page.CursorID)
		return m
	})
)

// aggregateAsMap returns a page in the shape that it has in RESP3.
func aggregateAsMap(page *FTAggregateResult) map[string]any {
	results := make([]any, len(page.Rows))
	for i, row := range page.Rows {
		results[i] = map[any]any{"extra_attributes": untypedMap(row.Fields), "values": []any{}}
	}
	return map[string]any{
		"attributes":    []any{},
		"format":        "STRING",
		"results":       results,
		"total_results": int64(page.Total),
		"warning":       untypedList(page.Warnings),
	}
}

// FTAggregateCollect describes a reducer that keeps the rows of a group as a list. It needs Redis 8.8.
type FTAggregateCollect struct {
	FieldsAll bool     // keep all fields
	Fields    []string // or these, with or without their "@"
	Distinct  bool
	SortBy    []FTAggregateSortBy
	Limit     *FTAggregateCollectLimit
	As        string
}

// FTAggregateCollectLimit keeps Count of a group's rows, from Offset on.
type FTAggregateCollectLimit struct {
	Offset int
	Count  int
}

// NewCollectReducer returns the reducer that o describes. AggregateRow.Collect reads its result.
func NewCollectReducer(o FTAggregateCollect) (FTAggregateReducer, error) {
	args, err := validArgs(collectArgs(o))
	if err != nil {
		return FTAggregateReducer{}, err
	}
	return FTAggregateReducer{Reducer: SearchCollect, Args: args, As: o.As}, nil
}

func collectArgs(o FTAggregateCollect) []any {
	hasEmptyName := false
	property := func(name string) string {
		name = strings.TrimLeft(name, "@")
		hasEmptyName = hasEmptyName || name == ""
		return "@" + name
	}
	args := []any{"FIELDS", "*"}
	if !o.FieldsAll {
		args[1] = len(o.Fields)
		for _, name := range o.Fields {
			args = append(args, property(name))
		}
	}
	args = appendIf(args, o.Distinct, "DISTINCT")
	if len(o.SortBy) > 0 {
		order := slices.Clone(o.SortBy)
		for i := range order {
			order[i].FieldName = property(order[i].FieldName)
		}
		args = appendSortBy(args, order)
	}
	if o.Limit != nil {
		args = append(args, "LIMIT", o.Limit.Offset, o.Limit.Count)
	}
	if hasNoFields := !o.FieldsAll && len(o.Fields) == 0; hasNoFields || hasEmptyName {
		return append(args, invalid("COLLECT needs FieldsAll or Fields, and a name for each field"))
	}
	return args
}

// CollectEntry is one of the rows that SearchCollect has kept.
type CollectEntry = map[string]any

// CollectColumn is all of them.
type CollectColumn = []CollectEntry

// Collect returns the rows that SearchCollect has kept under a name, or nil if there is no such field.
func (row AggregateRow) Collect(name string) (CollectColumn, error) {
	if row.Fields[name] == nil {
		return nil, nil
	}
	list, err := toSlice(row.Fields[name])
	if err != nil {
		return nil, err
	}
	column := make(CollectColumn, len(list))
	for i, value := range list {
		column[i], err = fieldsOf(value)
		if err != nil {
			return nil, err
		}
	}
	return column, nil
}
