package redis

import "context"

// HyperLogLogCmdable is the commands on HyperLogLogs, which estimate
// how many distinct elements they were given.
type HyperLogLogCmdable interface {
	PFAdd(ctx context.Context, key string, els ...any) *IntCmd
	PFCount(ctx context.Context, keys ...string) *IntCmd
	PFMerge(ctx context.Context, dest string, keys ...string) *StatusCmd
}

// PFAdd adds elements to a HyperLogLog, and returns 1 if that changed it, or else
// 0.
func (c cmdable) PFAdd(ctx context.Context, key string, els ...any) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withValues(els, "pfadd", key)...))
}

// PFCount estimates the number of distinct elements in the union of keys.
func (c cmdable) PFCount(ctx context.Context, keys ...string) *IntCmd {
	return run(ctx, c, NewIntCmd(ctx, withStrings(keys, "pfcount")...))
}

// PFMerge adds the elements of keys to dest.
func (c cmdable) PFMerge(ctx context.Context, dest string, keys ...string) *StatusCmd {
	return run(ctx, c, NewStatusCmd(ctx, withStrings(keys, "pfmerge", dest)...))
}
