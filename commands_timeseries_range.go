package redis

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/proto"
)

// TSGet returns the last sample, which is zero if the series is empty.
func (c cmdable) TSGet(ctx context.Context, key string) *TSTimestampValueCmd {
	return run(ctx, c, newTSTimestampValueCmd("TS.GET", key))
}

// TSGetWithArgs is TSGet with options.
func (c cmdable) TSGetWithArgs(ctx context.Context, key string, options *TSGetOptions) *TSTimestampValueCmd {
	return run(ctx, c, newTSTimestampValueCmd(appendIf([]any{"TS.GET", key}, orZero(options).Latest, "LATEST")...))
}

// TSRange returns the samples of a range, ends included.
func (c cmdable) TSRange(ctx context.Context, key string, from, to int) *TSTimestampValueSliceCmd {
	return c.TSRangeWithArgs(ctx, key, from, to, nil)
}

// TSRangeWithArgs is TSRange with filters and aggregation.
func (c cmdable) TSRangeWithArgs(ctx context.Context, key string, from, to int, options *TSRangeOptions) *TSTimestampValueSliceCmd {
	return run(ctx, c, newTSTimestampValueSliceCmd(rangeArgs("TS.RANGE", key, from, to, orZero(options))...))
}

// TSRevRange is TSRange with the latest sample first.
func (c cmdable) TSRevRange(ctx context.Context, key string, from, to int) *TSTimestampValueSliceCmd {
	return c.TSRevRangeWithArgs(ctx, key, from, to, nil)
}

// TSRevRangeWithArgs is TSRevRange with filters and aggregation.
func (c cmdable) TSRevRangeWithArgs(ctx context.Context, key string, from, to int, options *TSRevRangeOptions) *TSTimestampValueSliceCmd {
	o := TSRangeOptions(orZero(options))
	return run(ctx, c, newTSTimestampValueSliceCmd(rangeArgs("TS.REVRANGE", key, from, to, o)...))
}

// TSNRange returns a range of several series side by side. It needs Redis 8.10.
func (c cmdable) TSNRange(ctx context.Context, keys []string, from, to any) *TSNRangePivotRowSliceCmd {
	return c.TSNRangeWithArgs(ctx, keys, from, to, nil)
}

// TSNRangeWithArgs is TSNRange with filters and aggregation.
func (c cmdable) TSNRangeWithArgs(ctx context.Context, keys []string, from, to any, options *TSNRangeOptions) *TSNRangePivotRowSliceCmd {
	return run(ctx, c, newTSNRangePivotRowSliceCmd(pivotArgs("TS.NRANGE", keys, from, to, orZero(options))...))
}

// TSNRevRange is TSNRange with the latest row first.
func (c cmdable) TSNRevRange(ctx context.Context, keys []string, from, to any) *TSNRangePivotRowSliceCmd {
	return c.TSNRevRangeWithArgs(ctx, keys, from, to, nil)
}

// TSNRevRangeWithArgs is TSNRevRange with filters and aggregation.
func (c cmdable) TSNRevRangeWithArgs(ctx context.Context, keys []string, from, to any, options *TSNRevRangeOptions) *TSNRangePivotRowSliceCmd {
	o := TSNRangeOptions(orZero(options))
	return run(ctx, c, newTSNRangePivotRowSliceCmd(pivotArgs("TS.NREVRANGE", keys, from, to, o)...))
}

// TSRead returns the samples from a timestamp on. It needs Redis 8.10.
func (c cmdable) TSRead(ctx context.Context, key string, from any) *TSTimestampValueSliceCmd {
	return c.TSReadWithArgs(ctx, key, from, nil)
}

// TSReadWithArgs is TSRead that can wait for samples. When its time is up, it returns those that there are.
func (c cmdable) TSReadWithArgs(ctx context.Context, key string, from any, options *TSReadOptions) *TSTimestampValueSliceCmd {
	o := orZero(options)
	args := []any{"TS.READ", key, timestampArg(from)}
	args = appendIf(args, o.Block, "BLOCK", blockMillis(o.Timeout), max(o.MinCount, 1))
	return run(ctx, c, newTSTimestampValueSliceCmd(appendOption(args, "MAX_COUNT", o.MaxCount)...))
}

func rangeArgs(name, key string, from, to int, o TSRangeOptions) []any {
	args := appendSampleFilters([]any{name, key, from, to}, o.Latest, o.FilterByTS, o.FilterByValue)
	return appendBuckets(args, o, aggregationOf(o))
}

func pivotArgs(name string, keys []string, from, to any, o TSNRangeOptions) []any {
	args := append(withStrings(keys, name, len(keys)), timestampArg(from), timestampArg(to))
	args = appendSampleFilters(args, o.Latest, o.FilterByTS, o.FilterByValue)
	if len(o.FilterByValue) != 0 && len(o.FilterByValue) != 2 {
		return append(args, invalid("FilterByValue takes the least and the greatest value, not %d values", len(o.FilterByValue)))
	}
	if len(o.Aggregators) != 0 && len(o.Aggregators) != len(keys) {
		return append(args, invalid("%s takes a list of aggregators for each of its %d keys, not %d lists", name, len(keys), len(o.Aggregators)))
	}
	var aggregation []any
	for _, ofKey := range o.Aggregators {
		aggregation = append(aggregation, aggregatorsArg(ofKey))
	}
	buckets := TSRangeOptions{Count: o.Count, Align: o.Align}
	if len(aggregation) > 0 {
		buckets.BucketDuration = o.BucketDuration
		buckets.BucketTimestamp = o.BucketTimestamp
		buckets.Empty = o.Empty
	}
	return appendBuckets(args, buckets, aggregation)
}

func appendSampleFilters[V int | float64](args []any, latest bool, timestamps []int, values []V) []any {
	args = appendIf(args, latest, "LATEST")
	args = appendIf(args, timestamps != nil, "FILTER_BY_TS")
	args = appendAll(args, timestamps)
	args = appendIf(args, values != nil, "FILTER_BY_VALUE")
	return appendAll(args, values)
}

// appendBuckets appends the options from Count on. aggregation is what follows that keyword.
func appendBuckets(args []any, o TSRangeOptions, aggregation []any) []any {
	args = appendOption(args, "COUNT", o.Count)
	args = appendIf(args, o.Align != nil, "ALIGN", timestampArg(o.Align))
	args = appendIf(args, len(aggregation) > 0, "AGGREGATION")
	args = append(args, aggregation...)
	args = appendIf(args, o.BucketDuration != 0, o.BucketDuration)
	args = appendIf(args, o.BucketTimestamp != nil, "BUCKETTIMESTAMP", o.BucketTimestamp)
	return appendIf(args, o.Empty, "EMPTY")
}

// aggregationOf returns the argument for o's aggregators, or none.
func aggregationOf(o TSRangeOptions) []any {
	all := aggregatorsOf(o)
	switch {
	case len(all) == 0:
		return nil
	case o.Aggregator != Invalid && len(o.Aggregators) > 0:
		return []any{invalid("a range takes only one of Aggregator and Aggregators")}
	}
	return []any{aggregatorsArg(all)}
}

func aggregatorsOf(o TSRangeOptions) []Aggregator {
	if o.Aggregator != Invalid {
		return []Aggregator{o.Aggregator}
	}
	return o.Aggregators
}

func aggregatorsArg(aggregators []Aggregator) any {
	if len(aggregators) == 0 {
		return invalid("a list of aggregators is empty")
	}
	names := make([]string, len(aggregators))
	for i, a := range aggregators {
		names[i] = a.String()
		if names[i] == "" {
			return invalid("%d is no aggregator of time series", a)
		}
	}
	return strings.Join(names, ",")
}

// An Aggregator makes one value of the samples in a bucket.
type Aggregator int

// The aggregators. All but the last two pass over NaN.
const (
	Invalid  Aggregator = iota // none
	Avg                        // the mean
	Sum                        // the sum
	Min                        // the least
	Max                        // the greatest
	Range                      // the greatest less the least
	Count                      // the number of values
	First                      // the earliest
	Last                       // the latest
	StdP                       // the standard deviation of a population
	StdS                       // that of a sample
	VarP                       // the variance of a population
	VarS                       // that of a sample
	Twa                        // the mean, weighted by time
	CountNaN                   // the number of NaNs
	CountAll                   // the number of samples
)

var aggregatorNames = map[Aggregator]string{
	Avg: "AVG", Sum: "SUM", Min: "MIN", Max: "MAX", Range: "RANGE", Count: "COUNT", First: "FIRST", Last: "LAST",
	StdP: "STD.P", StdS: "STD.S", VarP: "VAR.P", VarS: "VAR.S", Twa: "TWA", CountNaN: "COUNTNAN", CountAll: "COUNTALL",
}

// String returns the server's name for a, or "" if it has none.
func (a Aggregator) String() string { return aggregatorNames[a] }

// TSGetOptions is the options of TSGetWithArgs.
type TSGetOptions struct {
	Latest bool // of a rule's destination, include the bucket that is still open
}

// TSRangeOptions selects and aggregates the samples of a range.
type TSRangeOptions struct {
	Latest        bool  // as in TSGetOptions
	FilterByTS    []int // only these timestamps
	FilterByValue []int // the least and the greatest value
	Count         int   // the most samples or buckets to return
	Align         any   // a moment at which a bucket starts, or "start" or "end" of the range
	// Set one of these two. With several aggregators, a sample has Values.
	Aggregator      Aggregator
	Aggregators     []Aggregator
	BucketDuration  int
	BucketTimestamp any  // which of its moments a bucket reports: "-", "~" or "+"
	Empty           bool // report empty buckets too
}

// TSRevRangeOptions is TSRangeOptions for TSRevRangeWithArgs.
type TSRevRangeOptions TSRangeOptions

// TSNRangeOptions is TSRangeOptions for several series, with a list of aggregators for each.
type TSNRangeOptions struct {
	Latest          bool
	FilterByTS      []int
	FilterByValue   []float64
	Count           int
	Align           any
	Aggregators     [][]Aggregator
	BucketDuration  int
	BucketTimestamp any
	Empty           bool
}

// TSNRevRangeOptions is TSNRangeOptions for TSNRevRangeWithArgs.
type TSNRevRangeOptions TSNRangeOptions

// Where TSRead can start, besides at a timestamp.
const (
	TSReadEarliest = "-" // at the first sample
	TSReadLatest   = "+" // at the last
	TSReadNew      = "$" // after the last
)

// TSReadOptions is the options of TSReadWithArgs.
type TSReadOptions struct {
	Block    bool          // wait until there are MinCount samples, or one
	Timeout  time.Duration // of that wait, or 0 for none
	MinCount int
	MaxCount int // the most samples to return
}

// TSTimestampValue is a sample, or a bucket's aggregate.
type TSTimestampValue struct {
	Timestamp int64
	Value     float64
	Values    []float64 // in place of Value, if there are several aggregators
}

// String shows the timestamp with the value, or the values.
func (s TSTimestampValue) String() string {
	if len(s.Values) > 0 {
		return fmt.Sprintf("{%d %v}", s.Timestamp, s.Values)
	}
	return fmt.Sprintf("{%d %v}", s.Timestamp, s.Value)
}

// readSample leaves s zero for an empty array.
func readSample(r *proto.Reader, s *TSTimestampValue) error {
	n, err := proto.Len(r)
	if err != nil || n == 0 {
		return err
	}
	s.Timestamp, err = proto.Int(r)
	if err != nil {
		return err
	}
	if n <= 2 {
		s.Value, err = proto.Float(r)
		return err
	}
	s.Values, err = proto.Next(r, n-1, proto.Float)
	return err
}

// TSTimestampValueCmd is a command that replies with a sample.
type TSTimestampValueCmd struct{ result[TSTimestampValue] }

func newTSTimestampValueCmd(args ...any) *TSTimestampValueCmd {
	cmd := new(TSTimestampValueCmd)
	cmd.s.SetArgs(args)
	return cmd
}

func (c *TSTimestampValueCmd) readReply(r *proto.Reader) error {
	return c.read(r, func(r *proto.Reader) (s TSTimestampValue, err error) {
		err = readSample(r, &s)
		return s, err
	})
}

// TSTimestampValueSliceCmd is a command that replies with samples.
type TSTimestampValueSliceCmd struct{ result[[]TSTimestampValue] }

func newTSTimestampValueSliceCmd(args ...any) *TSTimestampValueSliceCmd {
	cmd := new(TSTimestampValueSliceCmd)
	cmd.s.SetArgs(args)
	return cmd
}

func (c *TSTimestampValueSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, func(r *proto.Reader) ([]TSTimestampValue, error) { return proto.Structs(r, readSample) })
}

// TSNRangePivotRow is the values of several series at one moment, in the order of their keys and
// aggregators. One that is missing is NaN.
type TSNRangePivotRow struct {
	Timestamp int64
	Values    []float64
}

// TSNRangePivotRowSliceCmd is the reply to TS.NRANGE and TS.NREVRANGE.
type TSNRangePivotRowSliceCmd struct{ result[[]TSNRangePivotRow] }

func newTSNRangePivotRowSliceCmd(args ...any) *TSNRangePivotRowSliceCmd {
	cmd := new(TSNRangePivotRowSliceCmd)
	cmd.s.SetArgs(args)
	return cmd
}

func (c *TSNRangePivotRowSliceCmd) readReply(r *proto.Reader) error {
	return c.read(r, proto.SliceOf(func(r *proto.Reader) (row TSNRangePivotRow, err error) {
		err = proto.Tuple(r, 2, proto.Into(&row.Timestamp, proto.Int), proto.Into(&row.Values, readFloats))
		return row, err
	}))
}
