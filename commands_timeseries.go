package redis

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/proto"
)

// TimeseriesCmdable is the commands on time series. They need Redis 8 or the RedisTimeSeries module.
//
// Timestamps and durations are in milliseconds. An untyped timestamp may also be a time.Time, or
// one of the server's words: "*" for now, "-" and "+" for the first and last sample.
type TimeseriesCmdable interface {
	TSAdd(ctx context.Context, key string, timestamp any, value float64) *IntCmd
	TSAddWithArgs(ctx context.Context, key string, timestamp any, value float64, options *TSOptions) *IntCmd
	TSAlter(ctx context.Context, key string, options *TSAlterOptions) *StatusCmd
	TSCreate(ctx context.Context, key string) *StatusCmd
	TSCreateRule(ctx context.Context, sourceKey, destKey string, aggregator Aggregator, bucketDuration int) *StatusCmd
	TSCreateRuleWithArgs(ctx context.Context, sourceKey, destKey string, aggregator Aggregator, bucketDuration int, options *TSCreateRuleOptions) *StatusCmd
	TSCreateWithArgs(ctx context.Context, key string, options *TSOptions) *StatusCmd
	TSDecrBy(ctx context.Context, key string, amount float64) *IntCmd
	TSDecrByWithArgs(ctx context.Context, key string, amount float64, options *TSIncrDecrOptions) *IntCmd
	TSDel(ctx context.Context, key string, from, to int) *IntCmd
	TSDeleteRule(ctx context.Context, sourceKey, destKey string) *StatusCmd
	TSGet(ctx context.Context, key string) *TSTimestampValueCmd
	TSGetWithArgs(ctx context.Context, key string, options *TSGetOptions) *TSTimestampValueCmd
	TSIncrBy(ctx context.Context, key string, amount float64) *IntCmd
	TSIncrByWithArgs(ctx context.Context, key string, amount float64, options *TSIncrDecrOptions) *IntCmd
	TSInfo(ctx context.Context, key string) *MapStringInterfaceCmd
	TSInfoWithArgs(ctx context.Context, key string, options *TSInfoOptions) *MapStringInterfaceCmd
	TSMAdd(ctx context.Context, samples [][]any) *IntSliceCmd
	TSMGet(ctx context.Context, filters []string) *MapStringSliceInterfaceCmd
	TSMGetWithArgs(ctx context.Context, filters []string, options *TSMGetOptions) *MapStringSliceInterfaceCmd
	TSMRange(ctx context.Context, from, to int, filters []string) *MapStringSliceInterfaceCmd
	TSMRangeWithArgs(ctx context.Context, from, to int, filters []string, options *TSMRangeOptions) *MapStringSliceInterfaceCmd
	TSMRevRange(ctx context.Context, from, to int, filters []string) *MapStringSliceInterfaceCmd
	TSMRevRangeWithArgs(ctx context.Context, from, to int, filters []string, options *TSMRevRangeOptions) *MapStringSliceInterfaceCmd
	TSNRange(ctx context.Context, keys []string, from, to any) *TSNRangePivotRowSliceCmd
	TSNRangeWithArgs(ctx context.Context, keys []string, from, to any, options *TSNRangeOptions) *TSNRangePivotRowSliceCmd
	TSNRevRange(ctx context.Context, keys []string, from, to any) *TSNRangePivotRowSliceCmd
	TSNRevRangeWithArgs(ctx context.Context, keys []string, from, to any, options *TSNRevRangeOptions) *TSNRangePivotRowSliceCmd
	TSQueryIndex(ctx context.Context, filters []string) *StringSliceCmd
	TSQueryLabelValues(ctx context.Context, label string, filters []string) *StringSliceCmd
	TSQueryLabels(ctx context.Context, filters []string) *StringSliceCmd
	TSRange(ctx context.Context, key string, from, to int) *TSTimestampValueSliceCmd
	TSRangeWithArgs(ctx context.Context, key string, from, to int, options *TSRangeOptions) *TSTimestampValueSliceCmd
	TSRead(ctx context.Context, key string, from any) *TSTimestampValueSliceCmd
	TSReadWithArgs(ctx context.Context, key string, from any, options *TSReadOptions) *TSTimestampValueSliceCmd
	TSRevRange(ctx context.Context, key string, from, to int) *TSTimestampValueSliceCmd
	TSRevRangeWithArgs(ctx context.Context, key string, from, to int, options *TSRevRangeOptions) *TSTimestampValueSliceCmd
}

// TSCreate creates an empty series.
func (c cmdable) TSCreate(ctx context.Context, key string) *StatusCmd {
	return c.TSCreateWithArgs(ctx, key, nil)
}

// TSCreateWithArgs is TSCreate with options.
func (c cmdable) TSCreateWithArgs(ctx context.Context, key string, options *TSOptions) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, appendSeriesOptions([]any{"TS.CREATE", key}, orZero(options), false)...))
}

// TSAlter changes the settings of a series that are not zero in options.
func (c cmdable) TSAlter(ctx context.Context, key string, options *TSAlterOptions) *StatusCmd {
	o := orZero(options)
	settings := TSOptions{
		Retention: o.Retention, ChunkSize: o.ChunkSize, DuplicatePolicy: o.DuplicatePolicy, Labels: o.Labels,
		IgnoreMaxTimeDiff: o.IgnoreMaxTimeDiff, IgnoreMaxValDiff: o.IgnoreMaxValDiff,
	}
	return run(ctx, c, NewStatusCmd(ctx, appendSeriesOptions([]any{"TS.ALTER", key}, settings, false)...))
}

// TSAdd adds a sample, and returns its timestamp. It creates the series if need be.
func (c cmdable) TSAdd(ctx context.Context, key string, timestamp any, value float64) *IntCmd {
	return c.TSAddWithArgs(ctx, key, timestamp, value, nil)
}

// TSAddWithArgs is TSAdd with the options of the series, which count only if it is new.
func (c cmdable) TSAddWithArgs(ctx context.Context, key string, timestamp any, value float64, options *TSOptions) *IntCmd {
	args := []any{"TS.ADD", key, timestampArg(timestamp), value}
	return run(ctx, c, NewIntCmd(ctx, appendSeriesOptions(args, orZero(options), false)...))
}

// TSMAdd adds samples, each a key, a timestamp and a value, to series that exist. It returns their
// timestamps. If some fail, the first error comes with the timestamps of the others, which were added.
func (c cmdable) TSMAdd(ctx context.Context, samples [][]any) *IntSliceCmd {
	args := append(make([]any, 0, 1+3*len(samples)), "TS.MADD")
	for _, sample := range samples {
		first := len(args)
		args = append(args, sample...)
		if len(sample) == 3 {
			args[first+1] = timestampArg(sample[1])
		}
	}
	return run(ctx, c, NewIntSliceCmd(ctx, args...))
}

// TSIncrBy adds a sample, now, that is the last plus amount, and returns its timestamp.
func (c cmdable) TSIncrBy(ctx context.Context, key string, amount float64) *IntCmd {
	return c.TSIncrByWithArgs(ctx, key, amount, nil)
}

// TSIncrByWithArgs is TSIncrBy with options.
func (c cmdable) TSIncrByWithArgs(ctx context.Context, key string, amount float64, options *TSIncrDecrOptions) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, stepArgs("TS.INCRBY", key, amount, orZero(options))...))
}

// TSDecrBy is TSIncrBy that subtracts.
func (c cmdable) TSDecrBy(ctx context.Context, key string, amount float64) *IntCmd {
	return c.TSDecrByWithArgs(ctx, key, amount, nil)
}

// TSDecrByWithArgs is TSDecrBy with options.
func (c cmdable) TSDecrByWithArgs(ctx context.Context, key string, amount float64, options *TSIncrDecrOptions) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, stepArgs("TS.DECRBY", key, amount, orZero(options))...))
}

// TSDel deletes the samples of a range, ends included, and returns their number.
func (c cmdable) TSDel(ctx context.Context, key string, from, to int) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "TS.DEL", key, from, to))
}

// TSCreateRule has the server write an aggregate of each bucket of sourceKey into the series destKey.
func (c cmdable) TSCreateRule(ctx context.Context, sourceKey, destKey string, aggregator Aggregator, bucketDuration int) *StatusCmd {
	return c.TSCreateRuleWithArgs(ctx, sourceKey, destKey, aggregator, bucketDuration, nil)
}

// TSCreateRuleWithArgs is TSCreateRule with options.
func (c cmdable) TSCreateRuleWithArgs(ctx context.Context, sourceKey, destKey string, aggregator Aggregator, bucketDuration int, options *TSCreateRuleOptions) *StatusCmd {
	align := orZero(options).AlignTimestamp
	args := []any{"TS.CREATERULE", sourceKey, destKey, "AGGREGATION", aggregator.String(), bucketDuration}
	return run(ctx, c, NewStatusCmd(ctx, appendIf(args, align != 0, align)...))
}

// TSDeleteRule undoes TSCreateRule, and keeps both series.
func (c cmdable) TSDeleteRule(ctx context.Context, sourceKey, destKey string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "TS.DELETERULE", sourceKey, destKey))
}

// TSInfo describes a series, in the shapes of RESP3: "labels" and "rules" are each a map[any]any.
func (c cmdable) TSInfo(ctx context.Context, key string) *MapStringInterfaceCmd {
	return c.TSInfoWithArgs(ctx, key, nil)
}

// TSInfoWithArgs is TSInfo with options.
func (c cmdable) TSInfoWithArgs(ctx context.Context, key string, options *TSInfoOptions) *MapStringInterfaceCmd {
	args := appendIf([]any{"TS.INFO", key}, orZero(options).Debug, "DEBUG")
	return run(ctx, c, newRecordCmd(readSeriesInfo, args...))
}

// timestampArg gives a time.Time the form that series take.
func timestampArg(timestamp any) any {
	if t, ok := timestamp.(time.Time); ok {
		return t.UnixMilli()
	}
	return timestamp
}

func stepArgs(name, key string, amount float64, o TSIncrDecrOptions) []any {
	settings := TSOptions{
		Retention: o.Retention, ChunkSize: o.ChunkSize, DuplicatePolicy: o.DuplicatePolicy, Labels: o.Labels,
		IgnoreMaxTimeDiff: o.IgnoreMaxTimeDiff, IgnoreMaxValDiff: o.IgnoreMaxValDiff,
	}
	args := appendOption([]any{name, key, amount}, "TIMESTAMP", o.Timestamp)
	return appendSeriesOptions(args, settings, o.Uncompressed)
}

// appendSeriesOptions follows a command's name and key. It puts the labels last, since the server
// takes all that follows for labels.
func appendSeriesOptions(args []any, o TSOptions, uncompressed bool) []any {
	args = appendOption(args, "RETENTION", o.Retention)
	args = appendOption(args, "CHUNK_SIZE", o.ChunkSize)
	args = appendOption(args, "ENCODING", o.Encoding)
	args = appendIf(args, uncompressed, "UNCOMPRESSED")
	args = appendOption(args, "DUPLICATE_POLICY", o.DuplicatePolicy)
	ignoresRepeats := o.IgnoreMaxTimeDiff != 0 || o.IgnoreMaxValDiff != 0
	args = appendIf(args, ignoresRepeats, "IGNORE", o.IgnoreMaxTimeDiff, o.IgnoreMaxValDiff)
	args = appendIf(args, o.Labels != nil, "LABELS")
	if word := misreadWord(args, o.Labels); word != "" {
		return append(args, invalid("%s would take the key or label %q for its option of that name: "+
			"rename it or, for a label, set that option too", args[0], word))
	}
	return append(args, sortedPairs(o.Labels)...)
}

// misreadWord returns the key, or a label's name or value, that the server would take for an option, or
// "". It looks for each option among all the arguments, so the label retention=30 would expire samples.
func misreadWord(args []any, labels map[string]string) string {
	options := []string{"RETENTION", "CHUNK_SIZE", "ENCODING", "DUPLICATE_POLICY", "IGNORE", "LABELS"}
	switch args[0] {
	case "TS.ADD":
		options = append(options, "ON_DUPLICATE")
	case "TS.INCRBY", "TS.DECRBY":
		options = append(options, "TIMESTAMP")
	}
	if choosesEncoding := args[0] != "TS.ALTER" && !slices.Contains(args[2:], any("ENCODING")); choosesEncoding {
		options = append(options, "UNCOMPRESSED")
	}
	key, _ := args[1].(string)
	for _, option := range options {
		if strings.EqualFold(key, option) {
			return key
		}
		for name, value := range labels {
			isSpelled := strings.EqualFold(name, option) || strings.EqualFold(value, option)
			if isSpelled && !slices.Contains(args[2:], any(option)) {
				return name + "=" + value
			}
		}
	}
	return ""
}

// TSOptions describes a series to create. A zero field is left to the server.
type TSOptions struct {
	Retention       int    // how far before the last sample others are kept
	ChunkSize       int    // in bytes
	Encoding        string // "COMPRESSED" or "UNCOMPRESSED"
	DuplicatePolicy string // "BLOCK", "FIRST", "LAST", "MIN", "MAX" or "SUM"
	Labels          map[string]string
	// Under the policy "LAST", a sample that is this close to the last in both is dropped.
	IgnoreMaxTimeDiff int64
	IgnoreMaxValDiff  float64
}

// TSAlterOptions is the fields of TSOptions that TSAlter can change.
type TSAlterOptions struct {
	Retention         int
	ChunkSize         int
	DuplicatePolicy   string
	Labels            map[string]string // replaces all labels, unless it is nil
	IgnoreMaxTimeDiff int64
	IgnoreMaxValDiff  float64
}

// TSIncrDecrOptions is the timestamp of a new sample, or 0 for now, and what TSOptions says of a new series.
type TSIncrDecrOptions struct {
	Timestamp         int64
	Retention         int
	ChunkSize         int
	Uncompressed      bool
	DuplicatePolicy   string
	Labels            map[string]string
	IgnoreMaxTimeDiff int64
	IgnoreMaxValDiff  float64
}

// TSCreateRuleOptions is the options of TSCreateRuleWithArgs.
type TSCreateRuleOptions struct {
	AlignTimestamp int64 // a moment at which a bucket starts
}

// TSInfoOptions is the options of TSInfoWithArgs.
type TSInfoOptions struct {
	Debug bool // also describe each chunk
}

// These give the fields that RESP2 flattens, or sends as text, the shapes that they have in RESP3.
var (
	readSeriesInfo = recordWith(map[string]proto.Decoder[any]{
		"labels":           asAny(readLabels),
		"rules":            proto.Convert(readNamedLists, untypedMap[[]any]),
		"ignoreMaxValDiff": asAny(proto.Float),
		"Chunks":           asAny(proto.SliceOf(proto.Convert(readChunkInfo, untypedMap[any]))),
	})
	readChunkInfo = recordWith(map[string]proto.Decoder[any]{"bytesPerSample": asAny(proto.Float)})
)
