package redis

import (
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// These are compared with ==, and never wrapped.
const (
	// Nil reports that a key or a value does not exist.
	Nil = proto.Nil
	// TxFailedErr reports that a watched key changed, so the transaction did not run.
	TxFailedErr = fault.TxFailed
)

var (
	// ErrClosed reports that the client or connection has been closed.
	ErrClosed = pool.ErrClosed
	// ErrPoolTimeout reports that a call waited for its turn for PoolTimeout, and was not sent.
	ErrPoolTimeout = pool.ErrTimeout
	// ErrPoolExhausted reports that MaxActiveConns connections are in use.
	ErrPoolExhausted = pool.ErrExhausted
	// ErrOutcomeUnknown matches, with errors.Is, the error of a write that was
	// sent and not answered. The server may or may not have applied it. The
	// error wraps the cause. It also matches a write that only some of its servers
	// applied, and any error that stands for several commands with such a write
	// among them.
	ErrOutcomeUnknown = fault.ErrOutcomeUnknown
	// ErrKeyReused reports that the key given to OnceWithKey has been used for
	// another write to the same Redis key. Nothing was changed.
	ErrKeyReused = fault.ErrKeyReused
	// ErrNotReplicated matches, with errors.Is, the error of a write under
	// WithReplicas that the master has applied, and that too few replicas have
	// confirmed. The command keeps its value.
	ErrNotReplicated = fault.ErrNotReplicated
)

// Error is an error that the server replied with.
type Error interface {
	error
	// RedisError does nothing but tell these errors from others.
	RedisError()
}

// HasErrorPrefix reports whether err is an error reply that starts with prefix,
// after any "ERR ".
func HasErrorPrefix(err error, prefix string) bool { return fault.HasPrefix(err, prefix) }

// IsUnavailable reports whether err means "not now, try later": the call had no effect,
// because a server is out of reach, overloaded, full, starting or failing over.
//
// It is false for a write in doubt, which is not safe to try again (see ErrOutcomeUnknown),
// for ErrClosed, and for the end of the caller's own context.
func IsUnavailable(err error) bool { return fault.IsUnavailable(err) }

// IsLoadingError reports whether the server is still loading its data.
func IsLoadingError(err error) bool { return fault.IsLoading(err) }

// IsReadOnlyError reports whether a write, or a script's, reached a replica.
func IsReadOnlyError(err error) bool { return fault.IsReadOnly(err) }

// IsClusterDownError reports whether the cluster is not serving the key.
func IsClusterDownError(err error) bool { return fault.IsClusterDown(err) }

// IsTryAgainError reports whether the keys are split by a slot migration.
func IsTryAgainError(err error) bool { return fault.IsTryAgain(err) }

// IsMasterDownError reports whether a replica refused because it lost its master.
func IsMasterDownError(err error) bool { return fault.IsMasterDown(err) }

// IsNoReplicasError reports whether a master has too few replicas to take writes.
func IsNoReplicasError(err error) bool { return fault.IsNoReplicas(err) }

// IsMaxClientsError reports whether the server has no room for another connection.
func IsMaxClientsError(err error) bool { return fault.IsMaxClients(err) }

// IsAuthError reports whether credentials are missing or wrong.
func IsAuthError(err error) bool { return fault.IsAuth(err) }

// IsPermissionError reports whether an ACL forbids the command.
func IsPermissionError(err error) bool { return fault.IsPermission(err) }

// IsExecAbortError reports whether a transaction was discarded because one of
// its commands could not be queued.
func IsExecAbortError(err error) bool { return fault.IsExecAbort(err) }

// IsOOMError reports whether the server is out of memory.
func IsOOMError(err error) bool { return fault.IsOOM(err) }

// IsMovedError reports whether the key's slot lives on another node, and which.
func IsMovedError(err error) (addr string, ok bool) { return fault.Moved(err) }

// IsAskError reports whether the key is migrating to another node, and which.
func IsAskError(err error) (addr string, ok bool) { return fault.Ask(err) }
