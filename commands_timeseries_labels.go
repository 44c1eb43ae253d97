package redis

import (
	"context"
	"strings"

	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/proto"
)

// The commands in this file find series by filters on their labels, such as "room=kitchen".

// TSQueryIndex returns the keys of the series that pass all filters, such as "room=kitchen".
func (c cmdable) TSQueryIndex(ctx context.Context, filters []string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, withStrings(filters, "TS.QUERYINDEX")...))
}

// TSQueryLabels returns the names of the labels of the series that pass any filters given. It needs Redis 8.10.
func (c cmdable) TSQueryLabels(ctx context.Context, filters []string) *StringSliceCmd {
	args := appendIf([]any{"TS.QUERYLABELS", "LABELS"}, len(filters) > 0, "FILTER")
	return run(ctx, c, NewStringSliceCmd(ctx, appendAll(args, filters)...))
}

// TSQueryLabelValues is TSQueryLabels for the values of one label.
func (c cmdable) TSQueryLabelValues(ctx context.Context, label string, filters []string) *StringSliceCmd {
	args := appendIf([]any{"TS.QUERYLABELS", "VALUES", label}, len(filters) > 0, "FILTER")
	return run(ctx, c, NewStringSliceCmd(ctx, appendAll(args, filters)...))
}

// TSMGet returns two things for each series that passes the filters: its labels as a map[any]any,
// if they were asked for, and its last sample as a []any of an int64 and a float64, or an empty one.
func (c cmdable) TSMGet(ctx context.Context, filters []string) *MapStringSliceInterfaceCmd {
	return c.TSMGetWithArgs(ctx, filters, nil)
}

// TSMGetWithArgs is TSMGet with options.
func (c cmdable) TSMGetWithArgs(ctx context.Context, filters []string, options *TSMGetOptions) *MapStringSliceInterfaceCmd {
	o := orZero(options)
	args := appendIf([]any{"TS.MGET"}, o.Latest, "LATEST")
	args = appendLabelChoice(args, o.WithLabels, o.SelectedLabels)
	cmd := NewMapStringSliceInterfaceCmd(ctx, appendAll(append(args, "FILTER"), filters)...)
	cmd.decoder = seriesByName(readUntypedSample, func(map[any]any) []any { return nil })
	return run(ctx, c, cmd)
}

// TSMRange is TSRange for the series that pass the filters. Each one's list starts with its labels
// and ends with a []any of samples, both as in TSMGet. Between them is a map that has the
// "aggregators" or, for a group, one with its "reducers" and one with its "sources". RESP2 tells
// the sources only with WithLabels.
func (c cmdable) TSMRange(ctx context.Context, from, to int, filters []string) *MapStringSliceInterfaceCmd {
	return c.TSMRangeWithArgs(ctx, from, to, filters, nil)
}

// TSMRangeWithArgs is TSMRange with filters on samples, aggregation and grouping.
func (c cmdable) TSMRangeWithArgs(ctx context.Context, from, to int, filters []string, options *TSMRangeOptions) *MapStringSliceInterfaceCmd {
	return run(ctx, c, newRangesCmd(ctx, "TS.MRANGE", from, to, filters, orZero(options)))
}

// TSMRevRange is TSMRange with the latest samples first.
func (c cmdable) TSMRevRange(ctx context.Context, from, to int, filters []string) *MapStringSliceInterfaceCmd {
	return c.TSMRevRangeWithArgs(ctx, from, to, filters, nil)
}

// TSMRevRangeWithArgs is TSMRevRange with filters on samples, aggregation and grouping.
func (c cmdable) TSMRevRangeWithArgs(ctx context.Context, from, to int, filters []string, options *TSMRevRangeOptions) *MapStringSliceInterfaceCmd {
	return run(ctx, c, newRangesCmd(ctx, "TS.MREVRANGE", from, to, filters, TSMRangeOptions(orZero(options))))
}

func newRangesCmd(ctx context.Context, name string, from, to int, filters []string, o TSMRangeOptions) *MapStringSliceInterfaceCmd {
	buckets := TSRangeOptions{
		Count: o.Count, Align: o.Align, Aggregator: o.Aggregator, Aggregators: o.Aggregators,
		BucketDuration: o.BucketDuration, BucketTimestamp: o.BucketTimestamp, Empty: o.Empty,
	}
	args := appendSampleFilters([]any{name, from, to}, o.Latest, o.FilterByTS, o.FilterByValue)
	args = appendLabelChoice(args, o.WithLabels, o.SelectedLabels)
	args = appendBuckets(args, buckets, aggregationOf(buckets))
	args = appendIf(args, o.ExcludeEmpty, "EXCLUDEEMPTY")
	args = appendAll(append(args, "FILTER"), filters)
	args = appendIf(args, o.GroupByLabel != nil, "GROUPBY", o.GroupByLabel)
	args = appendIf(args, o.Reducer != nil, "REDUCE", reducerArg(o.Reducer))

	isGrouped := o.GroupByLabel != nil || o.Reducer != nil
	if isGrouped && (o.ExcludeEmpty || len(o.Aggregators) > 1) {
		args = append(args, invalid("GroupByLabel excludes ExcludeEmpty, and several Aggregators"))
	}
	notes := aggregatorNotes(aggregatorsOf(buckets))
	if isGrouped {
		notes = groupNotes(reducerArg(o.Reducer), o.WithLabels)
	}
	cmd := NewMapStringSliceInterfaceCmd(ctx, args...)
	cmd.decoder = seriesByName(proto.SliceOf(asAny(readUntypedSample)), notes)
	return cmd
}

func appendLabelChoice(args []any, all bool, selected []any) []any {
	args = appendIf(args, all, "WITHLABELS")
	args = appendIf(args, selected != nil, "SELECTED_LABELS")
	return append(args, selected...)
}

// reducerArg lets an Aggregator stand for its name.
func reducerArg(reducer any) any {
	if a, ok := reducer.(Aggregator); ok {
		return a.String()
	}
	return reducer
}

// TSMGetOptions is the options of TSMGetWithArgs.
type TSMGetOptions struct {
	Latest         bool  // as in TSGetOptions
	WithLabels     bool  // return all labels
	SelectedLabels []any // or only these
}

// TSMRangeOptions is TSRangeOptions and TSMGetOptions together, with grouping.
type TSMRangeOptions struct {
	Latest          bool
	FilterByTS      []int
	FilterByValue   []int
	WithLabels      bool
	SelectedLabels  []any
	Count           int
	Align           any
	Aggregator      Aggregator
	Aggregators     []Aggregator
	BucketDuration  int
	BucketTimestamp any
	Empty           bool
	ExcludeEmpty    bool // leave out the series with no samples; servers before Redis 8.10 ignore it
	GroupByLabel    any  // make one series of those that have the same value of this label
	Reducer         any  // how: an Aggregator or its name
}

// TSMRevRangeOptions is TSMRangeOptions for TSMRevRangeWithArgs.
type TSMRevRangeOptions TSMRangeOptions

// A seriesNotes returns what RESP3 has between a series' labels and its samples, for a reply in RESP2.
type seriesNotes func(labels map[any]any) []any

func aggregatorNotes(aggregators []Aggregator) seriesNotes {
	names := make([]string, len(aggregators))
	for i, a := range aggregators {
		names[i] = strings.ToLower(a.String())
	}
	return func(map[any]any) []any { return []any{map[any]any{"aggregators": untypedList(names)}} }
}

// groupNotes takes out the two labels that WITHLABELS adds in RESP2, in place of the notes.
func groupNotes(reducer any, withLabels bool) seriesNotes {
	name, _ := codec.Text(reducer) // sending reports the error
	return func(labels map[any]any) []any {
		var sources []string
		if joined, ok := labels["__source__"].(string); ok {
			sources = strings.Split(joined, ",")
		}
		if withLabels {
			delete(labels, "__source__")
			delete(labels, "__reducer__")
		}
		return []any{
			map[any]any{"reducers": []any{strings.ToLower(name)}},
			map[any]any{"sources": untypedList(sources)},
		}
	}
}

// seriesByName returns the decoder of several series, which gives RESP2's rows the shape of RESP3.
func seriesByName(readData proto.Decoder[[]any], notes seriesNotes) proto.Decoder[map[string][]any] {
	return mapOrRows(proto.MapOf(readAnys), func(r *proto.Reader) (map[string][]any, error) {
		var name string
		var labels map[any]any
		var data []any
		err := proto.Tuple(r, 3, proto.Into(&name, proto.String), proto.Into(&labels, readLabels), proto.Into(&data, readData))
		series := append([]any{labels}, notes(labels)...)
		return map[string][]any{name: append(series, data)}, err
	})
}

// readLabels reads a map, or a list of pairs. A selected label that the series lacks is nil.
func readLabels(r *proto.Reader) (map[any]any, error) {
	labels := map[any]any{}
	_, err := proto.PairsOf(func(r *proto.Reader) (name string, err error) {
		var value any
		err = proto.Seq(r, proto.Into(&name, proto.String), proto.Into(&value, readStringAsAny))
		labels[name] = value
		return name, err
	})(r)
	return labels, err
}

// readUntypedSample reads a timestamp and its values, or an empty array.
func readUntypedSample(r *proto.Reader) ([]any, error) {
	return proto.Slice(r, func(r *proto.Reader) (any, error) {
		if peekKind(r) == proto.KindInt {
			return proto.Int(r)
		}
		return proto.Float(r)
	})
}
