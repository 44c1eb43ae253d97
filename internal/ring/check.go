package ring

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/redwing-go/redis/internal/address"
	"github.com/redwing-go/redis/internal/shard"
)

// Check returns why no call of a Router with these shards can succeed, or nil. It makes no
// node.
func Check(shards shard.Config, addrs map[string]string) error {
	if shards.Invalid == nil && len(addrs) == 0 {
		return fmt.Errorf("%w: Addrs is empty", errRingDown)
	}
	return cmp.Or(shards.Invalid, checkAddrs(&shards, addrs))
}

// checkAddrs returns the fault of the first shard, by name, that has one.
func checkAddrs(shards *shard.Config, addrs map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(addrs)) {
		if _, err := shards.CleanAddr(addrs[name]); err != nil {
			return shardError(name, err)
		}
	}
	return nil
}

func shardError(name string, err error) error {
	return fmt.Errorf("%w (shard %q)", err, address.Shown(name))
}
