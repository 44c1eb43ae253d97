package redisotel

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/redwing-go/redis"
)

// replyCodes are the first words of the server's own error replies. Any other word
// is a script's or a module's, and may be a value.
var replyCodes = strings.Fields(`ASK BUSY BUSYGROUP BUSYKEY CLUSTERDOWN CROSSSLOT DENIED ERR EXECABORT
	INVALIDOBJ IOERR LOADING MASTERDOWN MISCONF MOVED NOAUTH NOGROUP NOMASTERLINK NOPERM NOPROTO NOREPLICAS
	NOSCRIPT NOTBUSY OOM READONLY TRYAGAIN UNBLOCKED UNKILLABLE WRONGPASS WRONGTYPE`)

// clientErrors are in order of precedence.
var clientErrors = []struct {
	err  error
	name string
}{
	{redis.ErrOutcomeUnknown, "outcome_unknown"},
	{redis.TxFailedErr, "tx_failed"},
	{context.Canceled, "canceled"},
	{redis.ErrPoolTimeout, "pool_timeout"},
	{redis.ErrPoolExhausted, "pool_exhausted"},
	{redis.ErrClosed, "closed"},
	{context.DeadlineExceeded, "timeout"},
	{io.EOF, "network"},
	{io.ErrUnexpectedEOF, "network"},
}

func failed(err error) bool { return err != nil && !errors.Is(err, redis.Nil) }

// replyText returns the text of the server's error reply in err, or "" if there is none.
func replyText(err error) string {
	var reply redis.Error
	if errors.As(err, &reply) {
		return reply.Error()
	}
	return ""
}

func replyCode(err error) string {
	code, _, _ := strings.Cut(replyText(err), " ")
	if slices.Contains(replyCodes, code) {
		return code
	}
	return ""
}

// errorType returns one of a fixed set of names.
func errorType(err error) string {
	for _, known := range clientErrors {
		if errors.Is(err, known.err) {
			return known.name
		}
	}
	if code := replyCode(err); code != "" {
		return code
	}
	var netErr net.Error
	if !errors.As(err, &netErr) {
		return other
	}
	if netErr.Timeout() {
		return "timeout"
	}
	return "network"
}

// describe returns as much of err's text as cannot hold a secret. That of a hook,
// a Dialer or a credentials provider could hold anything.
func describe(err error, withReply bool) string {
	text := replyText(err)
	// This reply quotes its command, which may be a login in OnConnect and not the call's own.
	quotesCommand := strings.Contains(text, "unknown command")
	if withReply && text != "" && !quotesCommand {
		return cut(text)
	}
	var opErr *net.OpError
	if errors.As(err, &opErr) {
		return cut(opErr.Error())
	}
	return errorType(err)
}
