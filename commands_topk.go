package redis

import (
	"context"

	"github.com/redwing-go/redis/internal/proto"
)

// topKCmdable is the commands on top-k lists, which keep the most frequent elements.
type topKCmdable interface {
	TopKAdd(ctx context.Context, key string, elements ...any) *StringSliceCmd
	TopKCount(ctx context.Context, key string, elements ...any) *IntSliceCmd
	TopKIncrBy(ctx context.Context, key string, elements ...any) *StringSliceCmd
	TopKInfo(ctx context.Context, key string) *TopKInfoCmd
	TopKList(ctx context.Context, key string) *StringSliceCmd
	TopKListWithCount(ctx context.Context, key string) *MapStringIntCmd
	TopKQuery(ctx context.Context, key string, elements ...any) *BoolSliceCmd
	TopKReserve(ctx context.Context, key string, k int64) *StatusCmd
	TopKReserveWithOptions(ctx context.Context, key string, k, width, depth int64, decay float64) *StatusCmd
}

// TopKReserve creates a list of the k most frequent elements.
func (c cmdable) TopKReserve(ctx context.Context, key string, k int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "TOPK.RESERVE", key, k))
}

// TopKReserveWithOptions is TopKReserve with the size of the sketch behind the list, and the
// chance that a collision lowers a counter.
func (c cmdable) TopKReserveWithOptions(ctx context.Context, key string, k, width, depth int64, decay float64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "TOPK.RESERVE", key, k, width, depth, decay))
}

// TopKAdd counts elements, and returns for each the one that it has pushed off the list, or "".
func (c cmdable) TopKAdd(ctx context.Context, key string, elements ...any) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, withValues(elements, "TOPK.ADD", key)...))
}

// TopKIncrBy is TopKAdd for elements that are each followed by an increment from 0 to 100,000.
func (c cmdable) TopKIncrBy(ctx context.Context, key string, elements ...any) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, withValues(elements, "TOPK.INCRBY", key)...))
}

// TopKQuery reports for each element whether it is on the list.
func (c cmdable) TopKQuery(ctx context.Context, key string, elements ...any) *BoolSliceCmd {
	return run(ctx, c, NewBoolSliceCmd(ctx, withValues(elements, "TOPK.QUERY", key)...))
}

// TopKCount returns the counts of elements, which may be too low.
func (c cmdable) TopKCount(ctx context.Context, key string, elements ...any) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, withValues(elements, "TOPK.COUNT", key)...))
}

// TopKList returns the list, with the most frequent element first.
func (c cmdable) TopKList(ctx context.Context, key string) *StringSliceCmd {
	return run(ctx, c, NewStringSliceCmd(ctx, "TOPK.LIST", key))
}

// TopKListWithCount returns the elements on the list with their counts.
func (c cmdable) TopKListWithCount(ctx context.Context, key string) *MapStringIntCmd {
	return run(ctx, c, NewMapStringIntCmd(ctx, "TOPK.LIST", key, "WITHCOUNT"))
}

// TopKInfo describes a list.
func (c cmdable) TopKInfo(ctx context.Context, key string) *TopKInfoCmd {
	return run(ctx, c, NewTopKInfoCmd(ctx, "TOPK.INFO", key))
}

// TopKInfo is what a top-k list was created with.
type TopKInfo struct {
	K     int64
	Width int64
	Depth int64
	Decay float64
}

// TopKInfoCmd is the reply to TOPK.INFO.
type TopKInfoCmd struct{ result[TopKInfo] }

func (c *TopKInfoCmd) readReply(r *proto.Reader) error { return c.read(r, readTopKInfo) }

func readTopKInfo(r *proto.Reader) (info TopKInfo, err error) {
	err = proto.Record(r, proto.Fields{
		"k":     proto.Into(&info.K, proto.Int),
		"width": proto.Into(&info.Width, proto.Int),
		"depth": proto.Into(&info.Depth, proto.Int),
		"decay": proto.Into(&info.Decay, proto.Float),
	})
	return info, err
}
