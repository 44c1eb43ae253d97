package redis

import (
	"fmt"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A connectionVet lets a client of several servers check who answers on each new
// connection. Any of the functions may be nil.
type connectionVet struct {
	// check runs after the handshake, and may refuse the connection.
	check func(*pool.Conn, *Options) error
	// ended is told how each attempt to connect went.
	ended func(error)
	// masterIsEmpty reports whether the master of this replica says that it has no keys.
	masterIsEmpty func() bool
}

// checkSynced refuses a replica that has not had its master's data since it started,
// which would answer that no key exists. mayPassForMaster is for a node that takes
// up its role only a moment after it starts.
func checkSynced(cn *pool.Conn, opt *Options, mayPassForMaster bool) error {
	info, err := askInfo(cn, opt, "Replication")
	if cn.Broken() || turnedAway(err) {
		return err
	}
	unsynced := info["master_link_down_since_seconds"] == "-1"
	withheld := IsPermissionError(err) || HasErrorPrefix(err, "unknown command")
	if withheld || mayPassForMaster && info["role"] == "master" {
		keys, err := ask(cn, opt, proto.Int, "dbsize")
		isEmpty := err == nil && keys == 0
		unsynced = isEmpty && (opt.vet.masterIsEmpty == nil || !opt.vet.masterIsEmpty())
	}
	if unsynced {
		return fmt.Errorf("redis: the replica at %s has not yet synced with its master", opt.Addr)
	}
	return cn.Err()
}
