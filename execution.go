package redis

import (
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

// Execution is how a command's last call went.
type Execution struct {
	// Addr is the server that was tried last, or whose cached reply was used. It is
	// empty if no server was picked, or if several shared the command.
	Addr string
	// Attempts counts the first try, retries and redirects. It is 0 for a cache hit.
	Attempts int
	// Waited is the time spent waiting for a connection, dials included.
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
	c := cmd.base()
	e := Execution{
		Attempts: int(c.attempts),
		Waited:   time.Duration(c.waited) * time.Microsecond,
		Cached:   c.marks&markCached != 0,
	}
	if c.addr != nil {
		e.Addr = *c.addr
	}
	return e
}

// KeysOf returns the keys that cmd names, as they are sent. It returns none for a
// command that this library does not know.
func KeysOf(cmd Cmder) []string {
	if c := inspect(cmd); !c.is(cmdinfo.Unknown) {
		return c.appendKeys(nil)
	}
	return nil
}

// OperationOf returns the name of cmd in lower case, with its subcommand: "get",
// "client list". The names are a fixed set, fit for a metric's label; it returns
// "" for a command that this library does not know.
func OperationOf(cmd Cmder) string {
	if facts := inspect(cmd).facts; !facts.Is(cmdinfo.Unknown) {
		return facts.Name
	}
	return ""
}

// IsBlocking reports whether cmd may wait on the server, as BLPOP does, or XREAD
// with BLOCK. In a transaction no command waits.
func IsBlocking(cmd Cmder) bool {
	c := inspect(cmd)
	return c.blocks()
}

// HasSecrets reports whether a password may be among cmd's arguments, as with
// AUTH, ACL SETUSER or CONFIG SET. A hook must not record those, nor those of a
// command for which OperationOf is "", which may be a mistyped AUTH.
func HasSecrets(cmd Cmder) bool { return inspect(cmd).facts.Is(cmdinfo.Secret) }

// inspect returns a copy of cmd's shared part with its facts up to date, so that
// asking about a command does not write to it.
func inspect(cmd Cmder) baseCmd {
	if cmd == nil {
		return baseCmd{facts: unknownCommand}
	}
	c := *cmd.base()
	c.facts = c.lookup()
	return c
}
