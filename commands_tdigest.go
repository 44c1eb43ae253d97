package redis

import (
	"context"

	"github.com/redwing-go/redis/internal/proto"
)

// tDigestCmdable is the commands on t-digests, which estimate quantiles.
type tDigestCmdable interface {
	TDigestAdd(ctx context.Context, key string, elements ...float64) *StatusCmd
	TDigestByRank(ctx context.Context, key string, rank ...uint64) *FloatSliceCmd
	TDigestByRevRank(ctx context.Context, key string, rank ...uint64) *FloatSliceCmd
	TDigestCDF(ctx context.Context, key string, elements ...float64) *FloatSliceCmd
	TDigestCreate(ctx context.Context, key string) *StatusCmd
	TDigestCreateWithCompression(ctx context.Context, key string, compression int64) *StatusCmd
	TDigestInfo(ctx context.Context, key string) *TDigestInfoCmd
	TDigestMax(ctx context.Context, key string) *FloatCmd
	TDigestMerge(ctx context.Context, destKey string, options *TDigestMergeOptions, sourceKeys ...string) *StatusCmd
	TDigestMin(ctx context.Context, key string) *FloatCmd
	TDigestQuantile(ctx context.Context, key string, quantiles ...float64) *FloatSliceCmd
	TDigestRank(ctx context.Context, key string, values ...float64) *IntSliceCmd
	TDigestReset(ctx context.Context, key string) *StatusCmd
	TDigestRevRank(ctx context.Context, key string, values ...float64) *IntSliceCmd
	TDigestTrimmedMean(ctx context.Context, key string, lowCutQuantile, highCutQuantile float64) *FloatCmd
}

// TDigestCreate creates an empty digest.
func (c cmdable) TDigestCreate(ctx context.Context, key string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "TDIGEST.CREATE", key))
}

// TDigestCreateWithCompression is TDigestCreate with a trade of memory for accuracy. The default is 100.
func (c cmdable) TDigestCreateWithCompression(ctx context.Context, key string, compression int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "TDIGEST.CREATE", key, "COMPRESSION", compression))
}

// TDigestAdd adds observations.
func (c cmdable) TDigestAdd(ctx context.Context, key string, elements ...float64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, appendAll([]any{"TDIGEST.ADD", key}, elements)...))
}

// TDigestReset empties a digest.
func (c cmdable) TDigestReset(ctx context.Context, key string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "TDIGEST.RESET", key))
}

// TDigestMerge adds the observations of sourceKeys to destKey, which it creates if need be.
func (c cmdable) TDigestMerge(ctx context.Context, destKey string, options *TDigestMergeOptions, sourceKeys ...string) *StatusCmd {
	o := orZero(options)
	args := withStrings(sourceKeys, "TDIGEST.MERGE", destKey, len(sourceKeys))
	args = appendOption(args, "COMPRESSION", o.Compression)
	return run(ctx, c, NewStatusCmd(ctx, appendIf(args, o.Override, "OVERRIDE")...))
}

// TDigestMin returns the least observation, or NaN if there is none.
func (c cmdable) TDigestMin(ctx context.Context, key string) *FloatCmd {
	return run(ctx, c, NewFloatCmd(ctx, "TDIGEST.MIN", key))
}

// TDigestMax returns the greatest observation, or NaN if there is none.
func (c cmdable) TDigestMax(ctx context.Context, key string) *FloatCmd {
	return run(ctx, c, NewFloatCmd(ctx, "TDIGEST.MAX", key))
}

// TDigestQuantile estimates the value at each of the quantiles, which are from 0 to 1.
func (c cmdable) TDigestQuantile(ctx context.Context, key string, quantiles ...float64) *FloatSliceCmd {
	return run(ctx, c, NewFloatSliceCmd(ctx, appendAll([]any{"TDIGEST.QUANTILE", key}, quantiles)...))
}

// TDigestCDF estimates the share of observations below each value. Equal ones count half.
func (c cmdable) TDigestCDF(ctx context.Context, key string, elements ...float64) *FloatSliceCmd {
	return run(ctx, c, NewFloatSliceCmd(ctx, appendAll([]any{"TDIGEST.CDF", key}, elements)...))
}

// TDigestRank estimates the number of observations below each value. It gives -1 for
// one that is below all, and -2 if there are none.
func (c cmdable) TDigestRank(ctx context.Context, key string, values ...float64) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, appendAll([]any{"TDIGEST.RANK", key}, values)...))
}

// TDigestRevRank is TDigestRank from the top.
func (c cmdable) TDigestRevRank(ctx context.Context, key string, values ...float64) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, appendAll([]any{"TDIGEST.REVRANK", key}, values)...))
}

// TDigestByRank estimates the value at each rank, of which 0 is the least. Past the last it is infinite.
func (c cmdable) TDigestByRank(ctx context.Context, key string, rank ...uint64) *FloatSliceCmd {
	return run(ctx, c, NewFloatSliceCmd(ctx, appendAll([]any{"TDIGEST.BYRANK", key}, rank)...))
}

// TDigestByRevRank is TDigestByRank from the top.
func (c cmdable) TDigestByRevRank(ctx context.Context, key string, rank ...uint64) *FloatSliceCmd {
	return run(ctx, c, NewFloatSliceCmd(ctx, appendAll([]any{"TDIGEST.BYREVRANK", key}, rank)...))
}

// TDigestTrimmedMean estimates the mean of the observations between two quantiles.
func (c cmdable) TDigestTrimmedMean(ctx context.Context, key string, lowCutQuantile, highCutQuantile float64) *FloatCmd {
	return run(ctx, c, NewFloatCmd(ctx, "TDIGEST.TRIMMED_MEAN", key, lowCutQuantile, highCutQuantile))
}

// TDigestInfo describes a digest.
func (c cmdable) TDigestInfo(ctx context.Context, key string) *TDigestInfoCmd {
	return run(ctx, c, NewTDigestInfoCmd(ctx, "TDIGEST.INFO", key))
}

// TDigestMergeOptions is the options of TDigestMerge.
type TDigestMergeOptions struct {
	Compression int64 // of the result, or 0 to leave that to the server
	Override    bool  // drop what the destination had
}

// TDigestInfo describes a t-digest.
type TDigestInfo struct {
	Compression       int64
	Capacity          int64
	MergedNodes       int64
	UnmergedNodes     int64
	MergedWeight      int64
	UnmergedWeight    int64
	Observations      int64
	TotalCompressions int64
	MemoryUsage       int64 // in bytes
}

// TDigestInfoCmd is the reply to TDIGEST.INFO.
type TDigestInfoCmd struct{ result[TDigestInfo] }

func (c *TDigestInfoCmd) readReply(r *proto.Reader) error { return c.read(r, readTDigestInfo) }

func readTDigestInfo(r *proto.Reader) (info TDigestInfo, err error) {
	err = proto.Record(r, proto.Fields{
		"Compression":        proto.Into(&info.Compression, proto.Int),
		"Capacity":           proto.Into(&info.Capacity, proto.Int),
		"Merged nodes":       proto.Into(&info.MergedNodes, proto.Int),
		"Unmerged nodes":     proto.Into(&info.UnmergedNodes, proto.Int),
		"Merged weight":      proto.Into(&info.MergedWeight, proto.Int),
		"Unmerged weight":    proto.Into(&info.UnmergedWeight, proto.Int),
		"Observations":       proto.Into(&info.Observations, proto.Int),
		"Total compressions": proto.Into(&info.TotalCompressions, proto.Int),
		"Memory usage":       proto.Into(&info.MemoryUsage, proto.Int),
	})
	return info, err
}
