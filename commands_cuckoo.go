package redis

import (
	"context"

	"github.com/redwing-go/redis/internal/proto"
)

// cuckooCmdable is the commands on cuckoo filters, which unlike Bloom filters can delete.
type cuckooCmdable interface {
	CFAdd(ctx context.Context, key string, element any) *BoolCmd
	CFAddNX(ctx context.Context, key string, element any) *BoolCmd
	CFCompact(ctx context.Context, key string) *StatusCmd
	CFCount(ctx context.Context, key string, element any) *IntCmd
	CFDel(ctx context.Context, key string, element any) *BoolCmd
	CFExists(ctx context.Context, key string, element any) *BoolCmd
	CFInfo(ctx context.Context, key string) *CFInfoCmd
	CFInsert(ctx context.Context, key string, options *CFInsertOptions, elements ...any) *BoolSliceCmd
	CFInsertNX(ctx context.Context, key string, options *CFInsertOptions, elements ...any) *IntSliceCmd
	CFLoadChunk(ctx context.Context, key string, iterator int64, data any) *StatusCmd
	CFMExists(ctx context.Context, key string, elements ...any) *BoolSliceCmd
	CFReserve(ctx context.Context, key string, capacity int64) *StatusCmd
	CFReserveBucketSize(ctx context.Context, key string, capacity, bucketSize int64) *StatusCmd
	CFReserveExpansion(ctx context.Context, key string, capacity, expansion int64) *StatusCmd
	CFReserveMaxIterations(ctx context.Context, key string, capacity, maxIterations int64) *StatusCmd
	CFReserveWithArgs(ctx context.Context, key string, options *CFReserveOptions) *StatusCmd
	CFScanDump(ctx context.Context, key string, iterator int64) *ScanDumpCmd
}

// CFReserve creates a filter for about capacity elements.
func (c cmdable) CFReserve(ctx context.Context, key string, capacity int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "CF.RESERVE", key, capacity))
}

// CFReserveBucketSize is CFReserve with the number of elements in a bucket.
func (c cmdable) CFReserveBucketSize(ctx context.Context, key string, capacity, bucketSize int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "CF.RESERVE", key, capacity, "BUCKETSIZE", bucketSize))
}

// CFReserveExpansion is CFReserve for a filter that grows by the factor expansion, or not at all if that is 0.
func (c cmdable) CFReserveExpansion(ctx context.Context, key string, capacity, expansion int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "CF.RESERVE", key, capacity, "EXPANSION", expansion))
}

// CFReserveMaxIterations is CFReserve with the number of moves after which the filter counts as full.
func (c cmdable) CFReserveMaxIterations(ctx context.Context, key string, capacity, maxIterations int64) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "CF.RESERVE", key, capacity, "MAXITERATIONS", maxIterations))
}

// CFReserveWithArgs is CFReserve with options, of which Capacity is required.
func (c cmdable) CFReserveWithArgs(ctx context.Context, key string, options *CFReserveOptions) *StatusCmd {
	o := orZero(options)
	args := appendIf([]any{"CF.RESERVE", key}, options != nil, o.Capacity)
	args = appendOption(args, "BUCKETSIZE", o.BucketSize)
	args = appendOption(args, "MAXITERATIONS", o.MaxIterations)
	args = appendOption(args, "EXPANSION", o.Expansion)
	return run(ctx, c, NewStatusCmd(ctx, args...))
}

// CFAdd adds an element, even if the filter has it already.
func (c cmdable) CFAdd(ctx context.Context, key string, element any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "CF.ADD", key, element))
}

// CFAddNX adds an element unless the filter may have it, and reports whether it did.
func (c cmdable) CFAddNX(ctx context.Context, key string, element any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "CF.ADDNX", key, element))
}

// CFInsert is CFAdd for several elements. It gives false for each that found no room.
func (c cmdable) CFInsert(ctx context.Context, key string, options *CFInsertOptions, elements ...any) *BoolSliceCmd {
	return run(ctx, c, NewBoolSliceCmd(ctx, cuckooInsertArgs("CF.INSERT", key, options, elements)...))
}

// CFInsertNX is CFAddNX for several elements. It gives 1 for each that was added, 0 for each
// that may have been there, and -1 for each that found no room.
func (c cmdable) CFInsertNX(ctx context.Context, key string, options *CFInsertOptions, elements ...any) *IntSliceCmd {
	return run(ctx, c, NewIntSliceCmd(ctx, cuckooInsertArgs("CF.INSERTNX", key, options, elements)...))
}

func cuckooInsertArgs(name, key string, options *CFInsertOptions, elements []any) []any {
	o := orZero(options)
	args := appendOption([]any{name, key}, "CAPACITY", o.Capacity)
	args = appendIf(args, o.NoCreate, "NOCREATE")
	return withElements(elements, append(args, "ITEMS")...)
}

// CFExists reports whether the filter may have an element.
func (c cmdable) CFExists(ctx context.Context, key string, element any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "CF.EXISTS", key, element))
}

// CFMExists is CFExists for several elements.
func (c cmdable) CFMExists(ctx context.Context, key string, elements ...any) *BoolSliceCmd {
	return run(ctx, c, NewBoolSliceCmd(ctx, withElements(elements, "CF.MEXISTS", key)...))
}

// CFCount returns how often the filter has an element, or more.
func (c cmdable) CFCount(ctx context.Context, key string, element any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, "CF.COUNT", key, element))
}

// CFDel deletes an element once, and reports whether it was there. Deleting one that was never
// added may take another with it.
func (c cmdable) CFDel(ctx context.Context, key string, element any) *BoolCmd {
	return run(ctx, c, NewBoolCmd(ctx, "CF.DEL", key, element))
}

// CFCompact frees the sub-filters whose elements fit into the others.
func (c cmdable) CFCompact(ctx context.Context, key string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "CF.COMPACT", key))
}

// CFInfo describes a filter.
func (c cmdable) CFInfo(ctx context.Context, key string) *CFInfoCmd {
	return run(ctx, c, NewCFInfoCmd(ctx, "CF.INFO", key))
}

// CFScanDump returns a filter's next chunk. Start at 0, and pass each chunk's Iter on.
func (c cmdable) CFScanDump(ctx context.Context, key string, iterator int64) *ScanDumpCmd {
	return run(ctx, c, newScanDumpCmd("CF.SCANDUMP", key, iterator))
}

// CFLoadChunk restores a chunk from CFScanDump.
func (c cmdable) CFLoadChunk(ctx context.Context, key string, iterator int64, data any) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, "CF.LOADCHUNK", key, iterator, data))
}

// CFReserveOptions describes a filter to create. A zero field is left to the server.
type CFReserveOptions struct {
	Capacity      int64
	BucketSize    int64
	MaxIterations int64
	Expansion     int64
}

// CFInsertOptions says what CFInsert does if there is no filter.
type CFInsertOptions struct {
	Capacity int64 // of the filter that it creates
	NoCreate bool  // fail instead
}

// CFInfo describes a cuckoo filter.
type CFInfo struct {
	Size             int64 // in bytes
	NumBuckets       int64
	NumFilters       int64
	NumItemsInserted int64
	NumItemsDeleted  int64
	BucketSize       int64
	ExpansionRate    int64
	MaxIteration     int64
}

// CFInfoCmd is the reply to CF.INFO.
type CFInfoCmd struct{ result[CFInfo] }

func (c *CFInfoCmd) readReply(r *proto.Reader) error { return c.read(r, readCFInfo) }

func readCFInfo(r *proto.Reader) (info CFInfo, err error) {
	err = proto.Record(r, proto.Fields{
		"Size":                     proto.Into(&info.Size, proto.Int),
		"Number of buckets":        proto.Into(&info.NumBuckets, proto.Int),
		"Number of filters":        proto.Into(&info.NumFilters, proto.Int),
		"Number of items inserted": proto.Into(&info.NumItemsInserted, proto.Int),
		"Number of items deleted":  proto.Into(&info.NumItemsDeleted, proto.Int),
		"Bucket size":              proto.Into(&info.BucketSize, proto.Int),
		"Expansion rate":           proto.Into(&info.ExpansionRate, proto.Int),
		"Max iterations":           proto.Into(&info.MaxIteration, proto.Int),
	})
	return info, err
}
