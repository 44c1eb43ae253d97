package redisotel

import (
	"cmp"
	"strconv"
	"strings"
	"sync"

	"github.com/redwing-go/redis"
)

// failoverAddr is the Addr in the options of every failover client.
const failoverAddr = "FailoverClient"

// namesInUse has, as keys, the pool names that were given to clients without an address.
var namesInUse sync.Map

// claimPoolName returns the name of rdb's pool, and what frees it. Clients whose options name
// no server may have different ones, so the second of a kind is numbered "#2", and so on.
func (c *config) claimPoolName(rdb redis.UniversalClient) (name string, free func()) {
	addrs, db := identify(rdb)
	stem := strings.TrimSuffix(strings.Join(addrs, ",")+"/"+db, "/")
	stem = cmp.Or(c.poolName, stem, c.systemName())
	hasAddress := len(addrs) > 0 && addrs[0] != failoverAddr
	if c.poolName != "" || hasAddress {
		return stem, func() {}
	}
	name = stem
	for n := 2; ; n++ {
		_, taken := namesInUse.LoadOrStore(name, nil)
		if !taken {
			return name, func() { namesInUse.Delete(name) }
		}
		name = stem + "#" + strconv.Itoa(n)
	}
}
