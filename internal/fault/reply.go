package fault

import (
	"cmp"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/redwing-go/redis/internal/proto"
)

// The servers' own replies, for where the client gives them in a server's place.
const (
	CrossSlot = proto.RedisError("CROSSSLOT Keys in request don't hash to the same slot")
	Migrating = proto.RedisError("TRYAGAIN Multiple keys request during rehashing of slot")
	ExecAbort = proto.RedisError("EXECABORT Transaction discarded because of previous errors.")
	NoScript  = proto.RedisError("NOSCRIPT No matching script. Please use EVAL.")
)

// reply is an error that a server replied with, or that a hook passes off as one.
type reply interface {
	error
	RedisError()
}

// Text returns the text of the error reply in err's chain, or "".
func Text(err error) string {
	if direct, ok := err.(reply); ok { //nolint:errorlint // spares the usual case an allocation
		return direct.Error()
	}
	if err == nil {
		return ""
	}
	var wrapped reply
	if errors.As(err, &wrapped) {
		return wrapped.Error()
	}
	return ""
}

// IsReply reports whether err is, or wraps, an error reply.
func IsReply(err error) bool { return Text(err) != "" }

// HasPrefix reports whether err is an error reply that starts with prefix, after any "ERR ".
func HasPrefix(err error, prefix string) bool {
	text := Text(err)
	return text != "" && strings.HasPrefix(strings.TrimPrefix(text, "ERR "), prefix)
}

// HasCode reports whether err is an error reply whose first word, after any "ERR ", is one of codes.
func HasCode(err error, codes ...string) bool {
	code, _, _ := strings.Cut(strings.TrimPrefix(Text(err), "ERR "), " ")
	return slices.Contains(codes, code)
}

// IsLoading reports whether the server is still loading its data.
func IsLoading(err error) bool { return HasCode(err, "LOADING") }

// IsReadOnly reports whether a write, or a script's, reached a replica.
func IsReadOnly(err error) bool {
	return HasCode(err, "READONLY") || strings.Contains(Text(err), "-READONLY You can't write")
}

// IsClusterDown reports whether the cluster is not serving the key.
func IsClusterDown(err error) bool { return HasCode(err, "CLUSTERDOWN") }

// IsTryAgain reports whether the keys are split by a slot migration.
func IsTryAgain(err error) bool { return HasCode(err, "TRYAGAIN") }

// IsMasterDown reports whether a replica refused because it lost its master.
func IsMasterDown(err error) bool { return HasCode(err, "MASTERDOWN") }

// IsNoReplicas reports whether a master has too few replicas to take writes.
func IsNoReplicas(err error) bool { return HasCode(err, "NOREPLICAS") }

// IsMaxClients reports whether the server has no room for another connection.
func IsMaxClients(err error) bool { return HasPrefix(err, "max number of clients") }

// IsTurnedAway reports whether err is what a server says before it hangs up on a
// new connection.
func IsTurnedAway(err error) bool { return IsMaxClients(err) || HasCode(err, "DENIED") }

// IsAuth reports whether credentials are missing or wrong.
func IsAuth(err error) bool {
	return HasCode(err, "NOAUTH", "WRONGPASS") || HasPrefix(err, "invalid password") ||
		strings.Contains(Text(err), "unauthenticated")
}

// IsPermission reports whether an ACL forbids the command.
func IsPermission(err error) bool { return HasCode(err, "NOPERM") }

// IsExecAbort reports whether a transaction was discarded.
func IsExecAbort(err error) bool { return HasCode(err, "EXECABORT") }

// IsOOM reports whether the server is out of memory.
func IsOOM(err error) bool { return HasCode(err, "OOM") }

// IsBusy reports whether a script keeps the server from running commands.
func IsBusy(err error) bool { return HasCode(err, "BUSY") }

// IsUnknownCommand reports whether the server lacks the command.
func IsUnknownCommand(err error) bool { return HasPrefix(err, "unknown command") }

// IsUnblocked reports whether CLIENT UNBLOCK ended the command.
func IsUnblocked(err error) bool { return HasPrefix(err, "UNBLOCKED client unblocked via") }

// IsCrossSlot reports whether err is a cluster's own refusal of keys in several slots.
func IsCrossSlot(err error) bool { return Text(err) == string(CrossSlot) }

// IsNoScript reports whether EVALSHA found no script. A script can write and then return
// any error, so only the servers' own wordings count. A mock may give them in a plain error.
func IsNoScript(err error) bool {
	if err == nil {
		return false
	}
	text := cmp.Or(Text(err), err.Error())
	switch strings.TrimSuffix(strings.TrimPrefix(text, "ERR "), ".") {
	case "NOSCRIPT No matching script. Please use EVAL", "NOSCRIPT No matching script", "NOSCRIPT":
		return true
	}
	return false
}

// Moved returns the node that a MOVED reply names.
func Moved(err error) (addr string, ok bool) { return redirectTo(err, "MOVED ") }

// Ask returns the node that an ASK reply names.
func Ask(err error) (addr string, ok bool) { return redirectTo(err, "ASK ") }

// IsRedirect reports whether err is MOVED or ASK.
func IsRedirect(err error) bool {
	_, moved := Moved(err)
	_, ask := Ask(err)
	return moved || ask
}

func redirectTo(err error, prefix string) (addr string, ok bool) {
	rest, ok := strings.CutPrefix(Text(err), prefix)
	if !ok {
		return "", false
	}
	slot, addr, _ := strings.Cut(rest, " ")
	if !isDigits(slot) {
		return "", false
	}
	return announced(addr)
}

// Primary returns the server that Valkey's REDIRECT names.
func Primary(err error) (addr string, ok bool) { return primaryIn(Text(err)) }

func primaryIn(text string) (addr string, ok bool) {
	rest, ok := strings.CutPrefix(text, "REDIRECT ")
	if !ok {
		return "", false
	}
	return announced(rest)
}

// announced returns an address in a reply as it is dialled.
func announced(addr string) (clean string, ok bool) {
	colon := strings.LastIndexByte(addr, ':')
	if colon < 0 || !isDigits(addr[colon+1:]) {
		return "", false
	}
	host := strings.Trim(addr[:colon], "[]") // the server leaves them off an IPv6 address
	return net.JoinHostPort(host, addr[colon+1:]), true
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
