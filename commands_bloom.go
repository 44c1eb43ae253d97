package redis

import (
	"context"
	"fmt"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

// bloomCmdable is the commands on Bloom filters.
type bloomCmdable interface {
	BFAdd(ctx context.Context, key string, element any) *BoolCmd
	BFCard(ctx context.Context, key string) *IntCmd
	BFExists(ctx context.Context, key string, element any) *BoolCmd
	BFInfo(ctx context.Context, key string) *BFInfoCmd
	BFInfoArg(ctx context.Context, key, option string) *BFInfoCmd
	BFInfoCapacity(ctx context.Context, key string) *BFInfoCmd
	BFInfoExpansion(ctx context.Context, key string) *BFInfoCmd
	BFInfoFilters(ctx context.Context, key string) *BFInfoCmd
	BFInfoItems(ctx context.Context, key string) *BFInfoCmd
	BFInfoSize(ctx context.Context, key string) *BFInfoCmd
	BFInsert(ctx context.Context, key string, options *BFInsertOptions, elements ...any) *BoolSliceCmd
	BFLoadChunk(ctx context.Context, key string, iterator int64, data any) *StatusCmd
	BFMAdd(ctx context.Context, key string, elements ...any) *BoolSliceCmd
	BFMExists(ctx context.Context, key string, elements ...any) *BoolSliceCmd
	BFReserve(ctx context.Context, key string, errorRate float64, capacity int64) *StatusCmd
	BFReserveExpansion(ctx context.Context, key string, errorRate float64, capacity, expansion int64) *StatusCmd
	BFReserveNonScaling(ctx context.Context, key string, errorRate float64, capacity int64) *StatusCmd
	BFReserveWithArgs(ctx context.Context, key string, options *BFReserveOptions) *StatusCmd
	BFScanDump(ctx context.Context, key string, iterator int64) *ScanDumpCmd
}

// BFReserve creates a filter for capacity elements with a rate of false positives.
func (c cmdable) BFReserve(ctx context.Context, key string, errorRate float64, capacity int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "BF.RESERVE", key, errorRate, capacity))
}

// BFReserveExpansion is BFReserve for a filter that grows by the factor expansion.
func (c cmdable) BFReserveExpansion(ctx context.Context, key string, errorRate float64, capacity, expansion int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "BF.RESERVE", key, errorRate, capacity, "EXPANSION", expansion))
}

// BFReserveNonScaling is BFReserve for a filter that does not grow.
func (c cmdable) BFReserveNonScaling(ctx context.Context, key string, errorRate float64, capacity int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "BF.RESERVE", key, errorRate, capacity, "NONSCALING"))
}

// BFReserveWithArgs is BFReserve with options, of which Error and Capacity are required.
func (c cmdable) BFReserveWithArgs(ctx context.Context, key string, options *BFReserveOptions) *StatusCmd {
	o := orZero(options)
	args := appendIf([]any{"BF.RESERVE", key}, options != nil, o.Error, o.Capacity)
	args = appendOption(args, "EXPANSION", o.Expansion)
	return run(ctx, c, NewStatusCmd(ctx, appendIf(args, o.NonScaling, "NONSCALING")...))
}

// BFAdd adds an element, and reports whether it is certainly new.
func (c cmdable) BFAdd(ctx context.Context, key string, element any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "BF.ADD", key, element))
}

// BFMAdd is BFAdd for several elements. If a filter that does not scale fills up, the error
// comes with the results so far, of which the last is for the element that was refused.
func (c cmdable) BFMAdd(ctx context.Context, key string, elements ...any) *BoolSliceCmd {
	return run(ctx, c, NewBoolSliceCmd(ctx, withElements(elements, "BF.MADD", key)...))
}

// BFInsert is BFMAdd with a say in how a missing filter is created.
func (c cmdable) BFInsert(ctx context.Context, key string, options *BFInsertOptions, elements ...any) *BoolSliceCmd {
	o := orZero(options)
	args := appendOption([]any{"BF.INSERT", key}, "CAPACITY", o.Capacity)
	args = appendOption(args, "ERROR", o.Error)
	args = appendOption(args, "EXPANSION", o.Expansion)
	args = appendIf(args, o.NoCreate, "NOCREATE")
	args = appendIf(args, o.NonScaling, "NONSCALING")
	args = append(args, "ITEMS")
	return run(ctx, c, NewBoolSliceCmd(ctx, withElements(elements, args...)...))
}

// BFExists reports whether an element may have been added.
func (c cmdable) BFExists(ctx context.Context, key string, element any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "BF.EXISTS", key, element))
}

// BFMExists is BFExists for several elements.
func (c cmdable) BFMExists(ctx context.Context, key string, elements ...any) *BoolSliceCmd {
	return run(ctx, c, NewBoolSliceCmd(ctx, withElements(elements, "BF.MEXISTS", key)...))
}

// BFCard returns the number of elements that were new when they were added.
func (c cmdable) BFCard(ctx context.Context, key string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "BF.CARD", key))
}

// BFInfo describes a filter.
func (c cmdable) BFInfo(ctx context.Context, key string) *BFInfoCmd {
	return run(ctx, c, NewBFInfoCmd(ctx, "BF.INFO", key))
}

// BFInfoArg is BFInfo for one field: "CAPACITY", "SIZE", "FILTERS", "ITEMS" or "EXPANSION".
func (c cmdable) BFInfoArg(ctx context.Context, key, option string) *BFInfoCmd {
	return run(ctx, c, NewBFInfoCmd(ctx, "BF.INFO", key, strings.TrimSpace(option)))
}

// BFInfoCapacity is BFInfo for Capacity alone.
func (c cmdable) BFInfoCapacity(ctx context.Context, key string) *BFInfoCmd {
	return c.BFInfoArg(ctx, key, "CAPACITY")
}

// BFInfoSize is BFInfo for Size alone.
func (c cmdable) BFInfoSize(ctx context.Context, key string) *BFInfoCmd {
	return c.BFInfoArg(ctx, key, "SIZE")
}

// BFInfoFilters is BFInfo for Filters alone.
func (c cmdable) BFInfoFilters(ctx context.Context, key string) *BFInfoCmd {
	return c.BFInfoArg(ctx, key, "FILTERS")
}

// BFInfoItems is BFInfo for ItemsInserted alone.
func (c cmdable) BFInfoItems(ctx context.Context, key string) *BFInfoCmd {
	return c.BFInfoArg(ctx, key, "ITEMS")
}

// BFInfoExpansion is BFInfo for ExpansionRate alone.
func (c cmdable) BFInfoExpansion(ctx context.Context, key string) *BFInfoCmd {
	return c.BFInfoArg(ctx, key, "EXPANSION")
}

// BFScanDump returns a filter's next chunk. Start at 0, and pass each chunk's Iter on.
func (c cmdable) BFScanDump(ctx context.Context, key string, iterator int64) *ScanDumpCmd {
	return run(ctx, c, newScanDumpCmd("BF.SCANDUMP", key, iterator))
}

// BFLoadChunk restores a chunk from BFScanDump.
func (c cmdable) BFLoadChunk(ctx context.Context, key string, iterator int64, data any) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "BF.LOADCHUNK", key, iterator, data))
}

// BFReserveOptions describes a filter to create.
type BFReserveOptions struct {
	Capacity   int64
	Error      float64 // the rate of false positives, between 0 and 1
	Expansion  int64   // how many times larger each added sub-filter is
	NonScaling bool    // when full, refuse elements and do not grow
}

// BFInsertOptions describes the filter that BFInsert creates if there is none.
// The fields are as in BFReserveOptions, but a zero one is left to the server.
type BFInsertOptions struct {
	Capacity   int64
	Error      float64
	Expansion  int64
	NonScaling bool
	NoCreate   bool // fail if there is no filter
}

// BFInfo describes a Bloom filter.
type BFInfo struct {
	Capacity      int64
	Size          int64 // in bytes
	Filters       int64
	ItemsInserted int64
	ExpansionRate int64 // 0 if the filter does not scale
}

// BFInfoCmd is the reply to BF.INFO.
type BFInfoCmd struct{ result[BFInfo] }

func (c *BFInfoCmd) readReply(r *proto.Reader) error {
	asksForOne := len(c.s.PeekArgs()) >= 3
	if asksForOne && peekKind(r) != proto.KindMap {
		return c.read(r, c.readFigure)
	}
	return c.read(r, readBFInfo)
}

func readBFInfo(r *proto.Reader) (info BFInfo, err error) {
	err = proto.Record(r, proto.Fields{
		"Capacity":                 proto.Into(&info.Capacity, proto.Int),
		"Size":                     proto.Into(&info.Size, proto.Int),
		"Number of filters":        proto.Into(&info.Filters, proto.Int),
		"Number of items inserted": proto.Into(&info.ItemsInserted, proto.Int),
		"Expansion rate":           proto.Into(&info.ExpansionRate, proto.Int),
	})
	return info, err
}

// readFigure reads the one figure that the command asked for. Under RESP2 it comes
// without its name, alone or in an array.
func (c *BFInfoCmd) readFigure(r *proto.Reader) (info BFInfo, err error) {
	var figure int64
	field := proto.Into(&figure, proto.Int)
	if peekKind(r).IsAggregate() {
		err = proto.Tuple(r, 1, field)
	} else {
		err = field(r)
	}
	if err != nil {
		return info, err
	}

	name := c.s.Arg(2)
	switch strings.ToUpper(name) {
	case "CAPACITY":
		info.Capacity = figure
	case "SIZE":
		info.Size = figure
	case "FILTERS":
		info.Filters = figure
	case "ITEMS":
		info.ItemsInserted = figure
	case "EXPANSION":
		info.ExpansionRate = figure
	default:
		return info, fmt.Errorf("redis: BFInfo has no field for %q", name)
	}
	return info, nil
}
