package redis

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// These are compared with ==, and never wrapped.
const (
	// Nil reports that a key or a value does not exist.
	Nil = proto.Nil
	// TxFailedErr reports that a watched key changed, so the transaction did not run.
	TxFailedErr = proto.RedisError("redis: transaction failed")
)

var (
	// ErrClosed reports that the client or connection has been closed.
	ErrClosed = pool.ErrClosed
	// ErrPoolTimeout reports that all connections stayed busy for PoolTimeout.
	ErrPoolTimeout = pool.ErrTimeout
	// ErrPoolExhausted reports that MaxActiveConns connections are in use.
	ErrPoolExhausted = pool.ErrExhausted
	// ErrOutcomeUnknown matches, with errors.Is, the error of a write that was
	// sent and not answered. The server may or may not have applied it. The
	// error wraps the cause. It also matches a write that only some of its servers
	// applied, and any error that stands for several commands with such a write
	// among them.
	ErrOutcomeUnknown = errors.New("redis: outcome unknown")
)

// Error is an error that the server replied with.
type Error interface {
	error
	// RedisError does nothing but tell these errors from others.
	RedisError()
}

// outcomeUnknownError is a net.Error so that a timeout stays one under a type
// assertion.
type outcomeUnknownError struct{ cause error }

func (e *outcomeUnknownError) Error() string {
	return ErrOutcomeUnknown.Error() + ": " + e.cause.Error()
}
func (e *outcomeUnknownError) Is(target error) bool { return target == ErrOutcomeUnknown }
func (e *outcomeUnknownError) Unwrap() error        { return e.cause }
func (e *outcomeUnknownError) Timeout() bool        { return isTimeout(e.cause) }
func (e *outcomeUnknownError) Temporary() bool      { return false }

// heldError ends a call that was kept back while its servers changed. It is a net.Error
// so that it is a timeout under a type assertion.
type heldError struct {
	change string
	limit  time.Duration
}

func (e heldError) Error() string {
	return fmt.Sprintf("redis: the call was not sent: %s took longer than PoolTimeout, %v", e.change, e.limit)
}
func (heldError) Unwrap() error   { return os.ErrDeadlineExceeded }
func (heldError) Timeout() bool   { return true }
func (heldError) Temporary() bool { return true }

// partlyRefusedError is one server's error reply to a write that other servers
// have applied their parts of. It keeps the reply's text.
type partlyRefusedError struct{ reply error }

func (e *partlyRefusedError) Error() string        { return e.reply.Error() }
func (e *partlyRefusedError) RedisError()          {}
func (e *partlyRefusedError) Is(target error) bool { return target == ErrOutcomeUnknown }
func (e *partlyRefusedError) Unwrap() error        { return e.reply }

// partlyApplied returns the error of a write that failed with err on one server
// and ran on another. By itself, err would say that nothing was written.
func partlyApplied(err error) error {
	switch {
	case err == nil, errors.Is(err, ErrOutcomeUnknown):
		return err
	case serverText(err) != "":
		return &partlyRefusedError{err}
	}
	return &outcomeUnknownError{err}
}

// graver returns which of two errors is to stand for both. A write in doubt comes
// before any other failure, and that before Nil. Of equals, the first stands.
func graver(first, second error) error {
	if gravity(second) > gravity(first) {
		return second
	}
	return first
}

func gravity(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, Nil):
		return 1
	case errors.Is(err, ErrOutcomeUnknown):
		return 3
	}
	return 2
}

func isTimeout(err error) bool {
	var netErr net.Error
	return errors.As(err, &netErr) && netErr.Timeout()
}

// serverText returns the text of the error reply in err's chain, or "".
func serverText(err error) string {
	if reply, ok := err.(Error); ok { //nolint:errorlint // spares the usual case an allocation
		return reply.Error()
	}
	if err == nil {
		return ""
	}
	var reply Error
	if errors.As(err, &reply) {
		return reply.Error()
	}
	return ""
}

// HasErrorPrefix reports whether err is an error reply that starts with prefix,
// after any "ERR ".
func HasErrorPrefix(err error, prefix string) bool {
	text := serverText(err)
	return text != "" && strings.HasPrefix(strings.TrimPrefix(text, "ERR "), prefix)
}

// hasCode reports whether err is an error reply whose first word is one of codes.
func hasCode(err error, codes ...string) bool {
	code, _, _ := strings.Cut(strings.TrimPrefix(serverText(err), "ERR "), " ")
	return slices.Contains(codes, code)
}

// IsLoadingError reports whether the server is still loading its data.
func IsLoadingError(err error) bool { return hasCode(err, "LOADING") }

// IsReadOnlyError reports whether a write, or a script's, reached a replica.
func IsReadOnlyError(err error) bool {
	return hasCode(err, "READONLY") || strings.Contains(serverText(err), "-READONLY You can't write")
}

// IsClusterDownError reports whether the cluster is not serving the key.
func IsClusterDownError(err error) bool { return hasCode(err, "CLUSTERDOWN") }

// IsTryAgainError reports whether the keys are split by a slot migration.
func IsTryAgainError(err error) bool { return hasCode(err, "TRYAGAIN") }

// IsMasterDownError reports whether a replica refused because it lost its master.
func IsMasterDownError(err error) bool { return hasCode(err, "MASTERDOWN") }

// IsNoReplicasError reports whether a master has too few replicas to take writes.
func IsNoReplicasError(err error) bool { return hasCode(err, "NOREPLICAS") }

// IsMaxClientsError reports whether the server has no room for another connection.
func IsMaxClientsError(err error) bool { return HasErrorPrefix(err, "max number of clients") }

// IsAuthError reports whether credentials are missing or wrong.
func IsAuthError(err error) bool {
	return hasCode(err, "NOAUTH", "WRONGPASS") || HasErrorPrefix(err, "invalid password") ||
		strings.Contains(serverText(err), "unauthenticated")
}

// IsPermissionError reports whether an ACL forbids the command.
func IsPermissionError(err error) bool { return hasCode(err, "NOPERM") }

// IsExecAbortError reports whether a transaction was discarded because one of
// its commands could not be queued.
func IsExecAbortError(err error) bool { return hasCode(err, "EXECABORT") }

// IsOOMError reports whether the server is out of memory.
func IsOOMError(err error) bool { return hasCode(err, "OOM") }

// IsMovedError reports whether the key's slot lives on another node, and which.
func IsMovedError(err error) (addr string, ok bool) { return redirectTo(err, "MOVED ") }

// IsAskError reports whether the key is migrating to another node, and which.
func IsAskError(err error) (addr string, ok bool) { return redirectTo(err, "ASK ") }

func redirectTo(err error, prefix string) (addr string, ok bool) {
	rest, ok := strings.CutPrefix(serverText(err), prefix)
	if !ok {
		return "", false
	}
	slot, addr, _ := strings.Cut(rest, " ")
	colon := strings.LastIndexByte(addr, ':')
	if colon < 0 || strings.Trim(slot+addr[colon+1:], "0123456789") != "" {
		return "", false
	}
	// The server leaves the brackets off an IPv6 address.
	return net.JoinHostPort(strings.Trim(addr[:colon], "[]"), addr[colon+1:]), true
}

// withoutEcho returns err without the arguments that the server quoted in it,
// for a command that may carry a password.
func withoutEcho(err error) error {
	if !HasErrorPrefix(err, "unknown command") && !HasErrorPrefix(err, "Error in ACL SETUSER modifier") &&
		!HasErrorPrefix(err, "Syntax error in HELLO option") && !HasErrorPrefix(err, "Invalid argument '") &&
		!HasErrorPrefix(err, "Unmatched parenthesis in acl selector") {
		return err
	}
	text := serverText(err)
	if before, _, found := strings.Cut(text, ", with args beginning with"); found {
		return proto.RedisError(before)
	}
	if HasErrorPrefix(err, "unknown command") {
		return proto.RedisError("ERR unknown command")
	}
	open, end := strings.IndexByte(text, '\''), strings.LastIndexByte(text, '\'')
	if open < 0 {
		return err
	}
	if end == open {
		end = len(text) - 1
	}
	return proto.RedisError(text[:open] + "(redacted)" + text[end+1:])
}
