package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/address"
)

const (
	keepAlive = 5 * time.Minute
	// maxWrappers is how many connections deep TLS is looked for.
	maxWrappers = 8
)

// NewDialer returns the default Dialer for o.
func (o *Options) NewDialer() func(context.Context, string, string) (net.Conn, error) {
	return NewDialer(o)
}

// NewDialer returns the default Dialer for opt, which applies its DialTimeout
// and TLSConfig, and TCP keep-alive after 5 minutes.
func NewDialer(opt *Options) func(context.Context, string, string) (net.Conn, error) {
	opt = cmp.Or(opt, &Options{})
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		dialer := &net.Dialer{Timeout: max(opt.DialTimeout, 0), KeepAlive: keepAlive}
		if opt.TLSConfig == nil {
			return dialer.DialContext(ctx, network, addr)
		}
		return (&tls.Dialer{NetDialer: dialer, Config: opt.TLSConfig}).DialContext(ctx, network, addr)
	}
}

// securedKey is the context key of an *atomic.Bool, which is set once a dial has TLS.
type securedKey struct{}

// dial is the step within the DialHooks. It notes whether the Dialer applied TLS, which
// a hook may hide.
func (o *Options) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	nc, err := o.Dialer(ctx, network, addr)
	if secured, ok := ctx.Value(securedKey{}).(*atomic.Bool); ok && err == nil {
		secured.Store(hasTLS(reflect.ValueOf(nc), maxWrappers))
	}
	return nc, err
}

// dialSecurely runs dial and, if TLSConfig is set, adds TLS to a connection that has
// none. Otherwise a Dialer or a hook would turn it off, and the password go out in clear.
func (o *Options) dialSecurely(ctx context.Context, dial DialHook) (net.Conn, error) {
	if o.TLSConfig == nil {
		return dial(ctx, o.Network, o.Addr)
	}
	var secured atomic.Bool
	nc, err := dial(context.WithValue(ctx, securedKey{}, &secured), o.Network, o.Addr)
	if err != nil || nc == nil || secured.Load() || hasTLS(reflect.ValueOf(nc), maxWrappers) {
		return nc, err
	}
	config := o.TLSConfig
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName = address.Host(o.Addr) // without a name, the handshake fails and says so
	}
	conn := tls.Client(nc, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		_ = nc.Close() // the handshake's error is the one to report
		return nil, fmt.Errorf("redis: TLS handshake with %s, over the Dialer's connection: %w", o.Addr, err)
	}
	return conn, nil
}

var (
	netConnType = reflect.TypeFor[net.Conn]()
	tlsConnType = reflect.TypeFor[interface{ ConnectionState() tls.ConnectionState }]()
)

// hasTLS reports whether a connection is one of TLS, or wraps one. A wrapper that
// counts or traces seldom has a method that tells, so its fields are looked at.
func hasTLS(conn reflect.Value, depth int) bool {
	if conn.Kind() == reflect.Interface {
		conn = conn.Elem()
	}
	if !conn.IsValid() || depth == 0 || conn.Kind() == reflect.Pointer && conn.IsNil() {
		return false
	}
	if conn.Type().Implements(tlsConnType) {
		return true
	}
	wrapper := reflect.Indirect(conn)
	if wrapper.Kind() != reflect.Struct {
		return false
	}
	for i := range wrapper.NumField() {
		field := wrapper.Field(i)
		if field.Type().Implements(netConnType) && hasTLS(field, depth-1) {
			return true
		}
	}
	return false
}
