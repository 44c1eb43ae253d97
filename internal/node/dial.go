package node

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"reflect"
	"sync/atomic"

	"github.com/redwing-go/redis/internal/address"
	"github.com/redwing-go/redis/internal/fault"
)

// maxWrappers is how many connections deep TLS is looked for.
const maxWrappers = 8

// dial opens a network connection to addr.
func (c *Config) dial(ctx context.Context, addr string) (net.Conn, error) {
	if c.DialTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.DialTimeout)
		defer cancel()
	}
	nc, err := c.dialSecurely(ctx, addr)
	if nc == nil && err == nil {
		return nil, fault.Final(errors.New("redis: the Dialer returned neither a connection nor an error"))
	}
	return nc, fault.OwnDeadline(err)
}

// securedKey is the context key of an *atomic.Bool, which is set once a dial has TLS.
type securedKey struct{}

// NotingTLS wraps the Dialer within a Config's Dial, to note whether it has applied TLS.
// The hooks around it may hide that.
func NotingTLS(dial Dialer) Dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		nc, err := dial(ctx, network, addr)
		if secured, ok := ctx.Value(securedKey{}).(*atomic.Bool); ok && err == nil {
			secured.Store(hasTLS(reflect.ValueOf(nc), maxWrappers))
		}
		return nc, err
	}
}

// dialSecurely runs Dial and, if TLS is set, adds it to a connection that has none.
// Otherwise a Dialer or a hook would turn it off, and the password go out in clear.
func (c *Config) dialSecurely(ctx context.Context, addr string) (net.Conn, error) {
	if c.TLS == nil {
		return c.Dial(ctx, c.Network, addr)
	}
	var secured atomic.Bool
	nc, err := c.Dial(context.WithValue(ctx, securedKey{}, &secured), c.Network, addr)
	if err != nil || nc == nil {
		return nc, err
	}
	if secured.Load() || hasTLS(reflect.ValueOf(nc), maxWrappers) {
		return nc, nil
	}
	return Secure(ctx, nc, c.TLS, addr)
}

// Secure adds TLS to a connection to addr, which it closes if that fails.
func Secure(ctx context.Context, nc net.Conn, config *tls.Config, addr string) (net.Conn, error) {
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName = address.Host(addr) // without a name, the handshake fails and says so
	}
	conn := tls.Client(nc, config)
	err := conn.HandshakeContext(ctx)
	if err == nil {
		return conn, nil
	}
	_ = nc.Close() // the handshake's error is the one to report
	why := "redis: TLS handshake with " + addr
	mayBePlain := fault.IsTimeout(err) || fault.IsHangUp(err) || errors.As(err, new(tls.RecordHeaderError))
	if mayBePlain {
		why += " (if that port is not for TLS, leave TLSConfig unset)"
	}
	return nil, fault.Explain(why, fault.OwnDeadline(err))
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
	isNil := !conn.IsValid() || (conn.Kind() == reflect.Pointer && conn.IsNil())
	if isNil || depth == 0 {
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
