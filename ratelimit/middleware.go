package ratelimit

import (
	"cmp"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/redwing-go/redis/internal/recipe"
)

// Middleware counts each request as an event of the key that keyOf gives it, and
// answers a refused one with 429 and Retry-After. A nil keyOf means the peer's IP
// address, which behind a proxy is the proxy's.
//
// If Redis fails, it logs the error and answers 503, or with WithFailOpen serves the
// request. A limiter with bad settings always answers 500.
func (l *Limiter) Middleware(keyOf func(*http.Request) string) func(http.Handler) http.Handler {
	if keyOf == nil {
		keyOf = peerIP
	}
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			res, err := l.Allow(r.Context(), keyOf(r))
			gone := r.Context().Err() != nil // hanging up must not get a request past the limit
			if err != nil && !gone {
				cmp.Or(l.logger, slog.Default()).ErrorContext(r.Context(), "rate limiter failed", "error", err)
			}
			failsOpen := err != nil && l.failOpen && !gone
			status := http.StatusServiceUnavailable
			switch {
			case l.decide == nil: // its settings are bad
				status = http.StatusInternalServerError
			case res.Allowed || failsOpen:
				next.ServeHTTP(w, r)
				return
			case err == nil:
				status = http.StatusTooManyRequests
				w.Header().Set("Retry-After", strconv.FormatInt(recipe.Ceil(res.RetryAfter, time.Second), 10))
			}
			http.Error(w, http.StatusText(status), status)
		})
	}
}

func peerIP(r *http.Request) string {
	if host, _, err := net.SplitHostPort(r.RemoteAddr); err == nil {
		return host
	}
	return r.RemoteAddr
}
