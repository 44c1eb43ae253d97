package redis

import (
	"fmt"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// A connectionVet lets a client of several servers check who answers on each new
// connection. Either function may be nil.
type connectionVet struct {
	// check runs after the handshake, and may refuse the connection.
	check func(*pool.Conn, *Options) error
	// ended is told how each attempt to connect went.
	ended func(error)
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
		// If the master is empty too, it gives the same answers.
		keys, err := ask(cn, opt, proto.Int, "dbsize")
		unsynced = err == nil && keys == 0
	}
	if unsynced {
		return fmt.Errorf("redis: the replica at %s has not yet synced with its master", opt.Addr)
	}
	return cn.Err()
}
