package clientkit

import (
	"bytes"
	"context"
	"net"
)

// OnReply returns a Dialer whose connections call fn when they have read text, before the
// client sees it.
func OnReply(text string, fn func()) func(ctx context.Context, network, addr string) (net.Conn, error) {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return &tappedConn{Conn: conn, text: []byte(text), fn: fn}, nil
	}
}

type tappedConn struct {
	net.Conn
	text []byte
	fn   func()
}

func (c *tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if bytes.Contains(p[:n], c.text) {
		c.fn()
	}
	return n, err
}
