package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

// Unavailable marks one of the client's own errors as a state of the servers that may pass.
func Unavailable(err error) error { return unavailableError{err} }

// ErrInterrupted says that the client has ended a blocking command, which had taken nothing,
// in order to renew its connection. It is sent again, whatever the limits on retries.
var ErrInterrupted = Unavailable(errors.New("redis: a blocking command was interrupted to renew its connection"))

// heldError is a net.Error so that it is a timeout under a type assertion.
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

// Held returns the timeout of a call that was kept back for limit while its servers changed.
func Held(change string, limit time.Duration) error { return heldError{change, limit} }

type notAnsweringError struct{ error }

// NotAnswering returns the error of the calls that FailFast keeps from the server at addr. It
// quotes cause and does not wrap it, since those calls have not met it.
func NotAnswering(addr string, cause error) error {
	return notAnsweringError{fmt.Errorf("redis: the call was not sent: %s has stopped answering: %s", addr, cause.Error())}
}

// IsNotAnswering reports whether err is one of NotAnswering's.
func IsNotAnswering(err error) bool { return errors.As(err, new(notAnsweringError)) }

type shedError struct{ error }

func (e shedError) Unwrap() error { return e.error }

// Shed marks an error for IsShed.
func Shed(err error) error { return shedError{err} }

// IsShed reports whether the client itself has declined to send a call, for a reason that lasts
// longer than a few retries: a limit that its user has set, or a server that it knows to be away.
func IsShed(err error) bool {
	hasNoConnection := errors.Is(err, pool.ErrTimeout) || errors.Is(err, pool.ErrExhausted)
	return hasNoConnection || errors.As(err, new(shedError)) || errors.As(err, new(heldError)) || IsNotAnswering(err)
}

// IsUnavailable reports whether err says that a call had no effect, and may work later.
func IsUnavailable(err error) bool {
	var opErr *net.OpError
	switch {
	case IsInDoubt(err), IsNotReplicated(err), IsCallersDeadline(err), errors.Is(err, context.Canceled):
		return false
	case errors.As(err, new(unavailableError)), IsShed(err):
		return true
	case IsReply(err):
		return IsRefusal(err) || IsExecRefusal(err) || IsRedirect(err) || IsReadOnly(err) || HasCode(err, "BUSY", "OOM", "MISCONF")
	case errors.As(err, &opErr):
		isTLSAlert := opErr.Op == "remote error" || opErr.Op == "local error"
		return !isTLSAlert
	}
	return IsTimeout(err) || IsHangUp(err) || errors.Is(err, io.ErrUnexpectedEOF)
}
