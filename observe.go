package redis

import (
	"context"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/errkind"
	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/logging"
)

// Execution is how a command's last call went.
type Execution struct {
	// Addr is the server that was tried last, or whose cached reply was used. It is
	// empty if no server was picked, or if several shared the command.
	Addr string
	// Peer is the other end of the connection that answered: an IP address and a port, or
	// a socket's path. It is empty if none did.
	Peer string
	// Attempts counts the first try, retries and redirects. It is 0 for a cache hit.
	Attempts int
	// Waited is the time spent waiting for a connection, dials included. It is in whole
	// milliseconds from 16 ms on, and in whole seconds from 32 s.
	Waited time.Duration
	// Cached is true if the client-side cache gave the result.
	Cached bool
}

// ExecutionOf tells how cmd was run. Call it once cmd has its result: in a hook,
// after next.
func ExecutionOf(cmd Cmder) Execution {
	if cmd == nil {
		return Execution{}
	}
	c := cmd.state()
	return Execution{Addr: c.Addr(), Peer: c.Reached(), Attempts: c.Attempts(), Waited: c.Waited(), Cached: c.IsCached()}
}

// KeysOf returns the keys that cmd names, as they are sent. It returns none for a
// command that this library does not know.
func KeysOf(cmd Cmder) []string {
	c := inspect(cmd)
	return c.AppendKeys(nil)
}

// OperationOf returns the name of cmd in lower case, with its subcommand: "get",
// "client list". The names are a fixed set, fit for a metric's label; it returns
// "" for a command that this library does not know.
func OperationOf(cmd Cmder) string {
	return factsOf(cmd).Name
}

// ErrorKindOf names the kind of a call's error. The names are a fixed set, fit for a metric's
// label. It returns "" for nil, and for an error that the program's own hook, Dialer, Limiter
// or credentials provider has made.
//
// An error reply is named by its code, such as "WRONGTYPE", or by its module: "SEARCH",
// "TSDB", "CMS", "TOPK" or "TDIGEST". Any other, such as a script's own, is "reply".
// The client's errors are:
//
//   - "nil", "tx_failed", "outcome_unknown", "not_replicated", "key_reused", "closed",
//     "pool_timeout", "pool_exhausted": Nil, TxFailedErr, and the variables of those names.
//   - "canceled", "timeout", "network", "tls".
//   - "unavailable": no server can take the call for now; see IsUnavailable.
//   - "topology": the servers are not the ones, or not in the roles, that the options say.
//   - "state_lost": a WATCH, a scan's cursor or what a WAIT was to cover is gone.
//   - "cross_slot": the keys are on different shards.
//   - "bad_options", "bad_argument", "bad_reply".
//   - "misuse": the command cannot run on this kind of client, or in this place.
//   - "panic": of a hook or a callback.
//   - "client": whatever else the client refuses.
func ErrorKindOf(err error) string { return errkind.Of(err) }

// IsBlocking reports whether cmd may wait on the server, as BLPOP does, or XREAD
// with BLOCK. In a transaction no command waits.
func IsBlocking(cmd Cmder) bool {
	c := inspect(cmd)
	return c.Blocks()
}

// HasSecrets reports whether a password may be among cmd's arguments, as with
// AUTH, ACL SETUSER or CONFIG SET. A hook must not record those, nor those of a
// command for which OperationOf is "", which may be a mistyped AUTH.
func HasSecrets(cmd Cmder) bool { return factsOf(cmd).Is(cmdinfo.Secret) }

// inspect returns a copy of cmd's state with its facts up to date, so that asking about a
// command does not write to it.
func inspect(cmd Cmder) (c command.State) {
	if cmd != nil {
		c = *cmd.state()
		c.Lookup()
	}
	return c
}

func factsOf(cmd Cmder) *cmdinfo.Command {
	c := inspect(cmd)
	return c.Facts()
}

// PoolStats describes a client's connections. Counters start with the client.
type PoolStats struct {
	Hits           uint32 // times an open connection was reused
	Misses         uint32 // times a new one was needed
	Timeouts       uint32 // waits that ended at PoolTimeout
	WaitCount      uint32 // waits for a busy pool that ended with a turn
	WaitDurationNs int64  // the length of those waits

	TotalConns      uint32 // connections open now
	IdleConns       uint32 // of those, the ones not in use
	StaleConns      uint32 // connections closed because they were old or dead
	PendingRequests uint32 // waits for a turn now; a batch that waits for a connection is one
}

// BatchStats describes how well calls share round trips: Calls divided by
// Batches is the mean size of a batch. A pipeline is one call.
type BatchStats struct {
	Batches uint64 // round trips
	Calls   uint64 // calls that they carried
}

func poolStatsOf(stats node.Stats) *PoolStats {
	p := stats.Pool
	return &PoolStats{
		Hits: p.Hits, Misses: p.Misses, Timeouts: p.Timeouts,
		WaitCount: p.Waits, WaitDurationNs: int64(p.Waited),
		TotalConns: p.Total, IdleConns: p.Idle, StaleConns: p.Stale, PendingRequests: p.Pending,
	}
}

// Logging is the logger that SetLogger takes.
type Logging interface {
	// Printf logs one line.
	Printf(ctx context.Context, format string, v ...any)
}

// SetLogger sets where clients without an Options.Logger send their warnings.
// The default, which nil restores, is the standard log package.
func SetLogger(logger Logging) { eventlog.SetFallback(logger) }

// SetLogLevel sets how much clients without an Options.Logger log. The default is
// logging.LogLevelWarn.
func SetLogLevel(logLevel logging.LogLevelT) { logging.SetLogLevel(logLevel) }
