// Package fault makes and recognizes the errors that the engine acts on. It is the
// engine's only package that knows how servers word their error replies. It knows no
// command, so it cannot say what an error means for one: package command does.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"github.com/redwing-go/redis/internal/proto"
)

// TxFailed reports that a watched key changed, so the transaction did not run.
const TxFailed = proto.RedisError("redis: transaction failed")

// ErrOutcomeUnknown matches the error of a write that may or may not have been applied.
var ErrOutcomeUnknown = errors.New("redis: outcome unknown")

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks a failure to send that another attempt would not cure. Callers are to get
// the error within: see Bare.
func Final(err error) error { return finalError{err} }

// IsFinal reports whether err is marked by Final.
func IsFinal(err error) bool { return errors.As(err, new(finalError)) }

// Bare returns err as a caller is to see it, without the mark of Final.
func Bare(err error) error {
	var final finalError
	if errors.As(err, &final) {
		return final.error
	}
	return err
}

// Guard runs the user's code where there is no caller to panic in, and makes a panic a
// final error.
func Guard(fn func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = Final(fmt.Errorf("redis: panic in a callback or a hook: %v", v))
		}
	}()
	return fn()
}

// doubtError is a net.Error so that a timeout stays one under a type assertion.
type doubtError struct{ cause error }

func (e *doubtError) Error() string        { return ErrOutcomeUnknown.Error() + ": " + e.cause.Error() }
func (e *doubtError) Is(target error) bool { return target == ErrOutcomeUnknown }
func (e *doubtError) Unwrap() error        { return e.cause }
func (e *doubtError) Timeout() bool        { return IsTimeout(e.cause) }
func (e *doubtError) Temporary() bool      { return false }

// IsInDoubt reports whether err matches ErrOutcomeUnknown.
func IsInDoubt(err error) bool { return errors.Is(err, ErrOutcomeUnknown) }

// InDoubt returns cause as an error that matches ErrOutcomeUnknown.
func InDoubt(cause error) error {
	if IsInDoubt(cause) {
		return cause
	}
	return &doubtError{cause}
}

// WithoutDoubt undoes InDoubt. It is for the failure of one of the client's own writes,
// since a caller would take the doubt to be about theirs.
func WithoutDoubt(err error) error {
	var doubt *doubtError
	if errors.As(err, &doubt) {
		return doubt.cause
	}
	return err
}

// partlyRefusedError is one server's error reply to a write that other servers
// have applied their parts of. It keeps the reply's text.
type partlyRefusedError struct{ reply error }

func (e *partlyRefusedError) Error() string        { return e.reply.Error() }
func (e *partlyRefusedError) RedisError()          {}
func (e *partlyRefusedError) Is(target error) bool { return target == ErrOutcomeUnknown }
func (e *partlyRefusedError) Unwrap() error        { return e.reply }

// PartlyApplied returns the error of a write that failed with err on one server
// and ran on another. By itself, err would say that nothing was written.
func PartlyApplied(err error) error {
	switch {
	case err == nil, IsInDoubt(err):
		return err
	case IsReply(err):
		return &partlyRefusedError{err}
	}
	return InDoubt(err)
}

// explainedError is a net.Error so that a timeout stays one under a type assertion.
type explainedError struct {
	why   string
	cause error
}

func (e *explainedError) Error() string   { return e.why + ": " + e.cause.Error() }
func (e *explainedError) Unwrap() error   { return e.cause }
func (e *explainedError) Timeout() bool   { return IsTimeout(e.cause) }
func (e *explainedError) Temporary() bool { return e.Timeout() }

// Explain returns an error of the network with the reason for it in front.
func Explain(why string, cause error) error { return &explainedError{why, cause} }

// detailedReply is an error reply with the client's own words behind it.
type detailedReply struct {
	reply  error
	detail string
}

func (e *detailedReply) Error() string { return e.reply.Error() + " (" + e.detail + ")" }
func (e *detailedReply) RedisError()   {}
func (e *detailedReply) Unwrap() error { return e.reply }

// WithDetail returns an error reply that also says what the client knows of its cause.
func WithDetail(reply error, detail string) error { return &detailedReply{reply, detail} }

// ownDeadlineError is a net.Error so that it is a timeout under a type assertion.
type ownDeadlineError struct{ error }

func (e ownDeadlineError) Unwrap() error { return e.error }
func (ownDeadlineError) Timeout() bool   { return true }
func (ownDeadlineError) Temporary() bool { return true }

// OwnDeadline returns err, which came under a deadline that the client set, so that it does
// not pass for the end of the caller's context.
func OwnDeadline(err error) error {
	if IsCallersDeadline(err) {
		return ownDeadlineError{err}
	}
	return err
}

// IsCallersDeadline tells the end of a caller's context from the timeout of a dial, which
// matches context.DeadlineExceeded too.
func IsCallersDeadline(err error) bool {
	if !errors.Is(err, context.DeadlineExceeded) {
		return false
	}
	return !errors.As(err, new(*net.OpError)) && !errors.As(err, new(ownDeadlineError))
}

// Graver returns which of two errors is to stand for both. A write in doubt comes
// before any other failure, and that before Nil. Of equals, the first stands.
func Graver(first, second error) error {
	if gravity(second) > gravity(first) {
		return second
	}
	return first
}

func gravity(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, proto.Nil):
		return 1
	case IsInDoubt(err):
		return 3
	}
	return 2
}

// IsTimeout reports whether err is, or wraps, a timeout.
func IsTimeout(err error) bool {
	var netErr net.Error
	return errors.As(err, &netErr) && netErr.Timeout()
}

// IsHangUp reports whether the other end closed the connection.
func IsHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
