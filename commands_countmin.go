package redis

import (
	"context"
	"maps"
	"slices"

	"github.com/redwing-go/redis/internal/proto"
)

// countMinCmdable is the commands on count-min sketches, which estimate how often each element occurs.
type countMinCmdable interface {
	CMSIncrBy(ctx context.Context, key string, elements ...any) *IntSliceCmd
	CMSInfo(ctx context.Context, key string) *CMSInfoCmd
	CMSInitByDim(ctx context.Context, key string, width, depth int64) *StatusCmd
	CMSInitByDimCellSize(ctx context.Context, key string, width, depth, cellSize int64) *StatusCmd
	CMSInitByProb(ctx context.Context, key string, errorRate, probability float64) *StatusCmd
	CMSInitByProbCellSize(ctx context.Context, key string, errorRate, probability float64, cellSize int64) *StatusCmd
	CMSMerge(ctx context.Context, destKey string, sourceKeys ...string) *StatusCmd
	CMSMergeWithWeight(ctx context.Context, destKey string, sourceKeys map[string]int64) *StatusCmd
	CMSQuery(ctx context.Context, key string, elements ...any) *IntSliceCmd
}

// CMSInitByDim creates a sketch of depth rows, each of width counters.
func (c cmdable) CMSInitByDim(ctx context.Context, key string, width, depth int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "CMS.INITBYDIM", key, width, depth))
}

// CMSInitByDimCellSize is CMSInitByDim with counters of 1, 2, 4 or 8 bytes. Redis 8.8 lacks it.
func (c cmdable) CMSInitByDimCellSize(ctx context.Context, key string, width, depth, cellSize int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "CMS.INITBYDIM", key, width, depth, "CELL_SIZE", cellSizeArg(cellSize)))
}

// CMSInitByProb creates a sketch whose counts are too high by more than errorRate of
// the total only with the given probability.
func (c cmdable) CMSInitByProb(ctx context.Context, key string, errorRate, probability float64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "CMS.INITBYPROB", key, errorRate, probability))
}

// CMSInitByProbCellSize is CMSInitByProb with counters of 1, 2, 4 or 8 bytes. Redis 8.8 lacks it.
func (c cmdable) CMSInitByProbCellSize(ctx context.Context, key string, errorRate, probability float64, cellSize int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "CMS.INITBYPROB", key, errorRate, probability, "CELL_SIZE", cellSizeArg(cellSize)))
}

func cellSizeArg(size int64) any {
	switch size {
	case 1, 2, 4, 8:
		return size
	}
	return invalid("a sketch's cell size must be 1, 2, 4 or 8, not %d", size)
}

// CMSIncrBy takes elements, each followed by its increment, and returns their counts.
// If one overflows, the error comes with the counts of the others.
func (c cmdable) CMSIncrBy(ctx context.Context, key string, elements ...any) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, withValues(elements, "CMS.INCRBY", key)...))
}

// CMSQuery returns the counts of elements, which may be too high.
func (c cmdable) CMSQuery(ctx context.Context, key string, elements ...any) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, withElements(elements, "CMS.QUERY", key)...))
}

// CMSMerge makes destKey, which must exist, the sum of sketches of its width and depth.
func (c cmdable) CMSMerge(ctx context.Context, destKey string, sourceKeys ...string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, withStrings(sourceKeys, "CMS.MERGE", destKey, len(sourceKeys))...))
}

// CMSMergeWithWeight is CMSMerge with a factor for each source.
func (c cmdable) CMSMergeWithWeight(ctx context.Context, destKey string, sourceKeys map[string]int64) *StatusCmd {
	keys := slices.Sorted(maps.Keys(sourceKeys))
	args := withStrings(keys, "CMS.MERGE", destKey, len(keys))
	args = appendIf(args, len(keys) > 0, "WEIGHTS")
	for _, key := range keys {
		args = append(args, sourceKeys[key])
	}
	return run(ctx, c, NewStatusCmd(ctx, args...))
}

// CMSInfo describes a sketch.
func (c cmdable) CMSInfo(ctx context.Context, key string) *CMSInfoCmd {
	return run(ctx, c, NewCMSInfoCmd(ctx, "CMS.INFO", key))
}

// CMSInfo describes a count-min sketch.
type CMSInfo struct {
	Width    int64
	Depth    int64
	Count    int64 // the sum of all increments
	CellSize int64 // in bytes, or 0 if the server does not say
}

// CMSInfoCmd is the reply to CMS.INFO.
type CMSInfoCmd struct{ result[CMSInfo] }

func (c *CMSInfoCmd) readReply(r *proto.Reader) error { return c.read(r, readCMSInfo) }

func readCMSInfo(r *proto.Reader) (info CMSInfo, err error) {
	err = proto.Record(r, proto.Fields{
		"width":     proto.Into(&info.Width, proto.Int),
		"depth":     proto.Into(&info.Depth, proto.Int),
		"count":     proto.Into(&info.Count, proto.Int),
		"cell_size": proto.Into(&info.CellSize, proto.Int),
	})
	return info, err
}
