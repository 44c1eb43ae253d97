package fault

import (
	"context"
	"errors"
	"io"
	"net"

	"github.com/redwing-go/redis/internal/pool"
)

type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

// Unavailable marks one of the client's own errors as a state of the servers that may pass.
func Unavailable(err error) error { return unavailableError{err} }

// IsUnavailable reports whether err says that a call had no effect, and may work later.
func IsUnavailable(err error) bool {
	var opErr *net.OpError
	switch {
	case IsInDoubt(err), IsCallersDeadline(err), errors.Is(err, context.Canceled):
		return false
	case errors.As(err, new(unavailableError)):
		return true
	case IsReply(err):
		return IsRefusal(err) || IsExecRefusal(err) || IsRedirect(err) || IsReadOnly(err) || HasCode(err, "BUSY", "OOM", "MISCONF")
	case errors.Is(err, pool.ErrTimeout), errors.Is(err, pool.ErrExhausted):
		return true
	case errors.As(err, &opErr):
		isTLSAlert := opErr.Op == "remote error" || opErr.Op == "local error"
		return !isTLSAlert
	}
	return IsTimeout(err) || IsHangUp(err) || errors.Is(err, io.ErrUnexpectedEOF)
}
