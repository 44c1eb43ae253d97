package redis

import (
	"cmp"
	"context"
	"net"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/node"
)

const (
	defaultDialTries = 5 // where only a pause between them is given
	defaultDialPause = 100 * time.Millisecond
)

// keepAlive probes well within the idle timeouts of NATs and balancers, of which the shortest
// are a minute, and finds a dead peer after another half.
var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 30 * time.Second, Interval: 10 * time.Second, Count: 3}

// NewDialer returns the default Dialer for o.
func (o *Options) NewDialer() func(context.Context, string, string) (net.Conn, error) {
	return NewDialer(o)
}

// NewDialer returns the default Dialer for opt, which applies its DialTimeout
// and TLSConfig, and TCP keep-alive after 30 s.
func NewDialer(opt *Options) func(context.Context, string, string) (net.Conn, error) {
	opt = cmp.Or(opt, &Options{})
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		if opt.DialTimeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, opt.DialTimeout)
			defer cancel()
		}
		dialer := net.Dialer{KeepAliveConfig: keepAlive}
		nc, err := dialer.DialContext(ctx, network, addr)
		if err != nil || opt.TLSConfig == nil {
			return nc, err
		}
		return node.Secure(ctx, nc, opt.TLSConfig, addr)
	}
}

// DialRetryBackoffConstant returns a DialerRetryBackoff that always pauses for d.
func DialRetryBackoffConstant(d time.Duration) func(attempt int) time.Duration {
	return func(int) time.Duration { return max(d, 0) }
}

// DialRetryBackoffExponential returns a DialerRetryBackoff of random pauses from minBackoff to
// maxBackoff, whose range doubles with each try.
func DialRetryBackoffExponential(minBackoff, maxBackoff time.Duration) func(attempt int) time.Duration {
	backoff := attempt.Backoff{Min: minBackoff, Max: max(minBackoff, maxBackoff)}
	return func(try int) time.Duration { return backoff.After(max(try, 0)) }
}

// dialTries returns how often a dial is tried in all.
func (o *Options) dialTries() int {
	hasPause := o.DialerRetryTimeout > 0 || o.DialerRetryBackoff != nil
	if o.DialerRetries == 0 && hasPause {
		return defaultDialTries
	}
	return max(o.DialerRetries, 1)
}

// dialPause returns the pause after a try at a dial, of which the first is 0.
func (o *Options) dialPause(try int) time.Duration {
	if o.DialerRetryBackoff != nil {
		return o.DialerRetryBackoff(try)
	}
	return cmp.Or(o.DialerRetryTimeout, defaultDialPause)
}
