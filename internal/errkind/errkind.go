// Package errkind sorts errors into a fixed set of kinds, for the labels of metrics. It
// knows how the client and the servers word their errors. Nothing acts on its verdict:
// what an error means for a call is for package fault to say.
package errkind

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/redwing-go/redis/internal/codec"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// sentinels are in order of precedence.
var sentinels = []struct {
	err  error
	kind string
}{
	{fault.ErrOutcomeUnknown, "outcome_unknown"},
	{fault.ErrNotReplicated, "not_replicated"},
	{fault.ErrKeyReused, "key_reused"},
	{fault.TxFailed, "tx_failed"},
	{proto.Nil, "nil"},
	{context.Canceled, "canceled"},
	{pool.ErrTimeout, "pool_timeout"},
	{pool.ErrExhausted, "pool_exhausted"},
	{pool.ErrClosed, "closed"},
	{context.DeadlineExceeded, "timeout"},
	{io.EOF, "network"},
	{io.ErrUnexpectedEOF, "network"},
	{io.ErrClosedPipe, "network"},
	{io.ErrNoProgress, "network"},
	{io.ErrShortWrite, "network"},
}

// Of returns the kind of err, or "" if it is nil or comes from the user's own code.
func Of(err error) string {
	if err == nil {
		return ""
	}
	if errors.As(err, new(codec.ArgumentError)) { // first, since it may wrap any error of a marshaler
		return "bad_argument"
	}
	for _, known := range sentinels {
		if errors.Is(err, known.err) {
			return known.kind
		}
	}
	own := textAfter("redis: ", err)
	worded := kindByWording(own)
	switch {
	case fault.IsReply(err):
		return kindOfReply(fault.Text(err))
	case fault.IsTimeout(err):
		return "timeout"
	case isTLS(err):
		return "tls"
	case own != "" && fault.IsUnavailable(err) && (worded == "" || worded == "topology"):
		return "unavailable"
	case worded != "":
		return worded
	case errors.As(err, new(net.Error)):
		return "network"
	case own != "":
		return "client"
	}
	return ""
}

// isTLS reports whether a certificate or a TLS handshake was refused. Most of the errors
// of crypto/tls, its alerts too, have no exported type.
func isTLS(err error) bool {
	return errors.As(err, new(tls.RecordHeaderError)) || textAfter("tls: ", err) != "" || textAfter("x509: ", err) != ""
}

// textAfter returns the rest of the outermost error in err's tree whose text begins with prefix.
func textAfter(prefix string, err error) string {
	if err == nil {
		return ""
	}
	if rest, ok := strings.CutPrefix(err.Error(), prefix); ok {
		return rest
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			if rest := textAfter(prefix, part); rest != "" {
				return rest
			}
		}
	}
	return textAfter(prefix, errors.Unwrap(err))
}
