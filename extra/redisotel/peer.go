package redisotel

import (
	"errors"
	"net"
	"net/netip"
	"path/filepath"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

// A peer is the other end of a connection. The zero value is an unknown one.
type peer struct {
	address string // an IP address or the path of a socket, and never a name
	port    int    // 0 for a socket
}

// parsePeer returns the peer that addr spells out, if it does.
func parsePeer(addr string) peer {
	if ipPort, err := netip.ParseAddrPort(addr); err == nil {
		return peer{address: ipPort.Addr().Unmap().String(), port: int(ipPort.Port())}
	}
	if filepath.IsAbs(addr) {
		return peer{address: addr}
	}
	return peer{}
}

// dialledPeer returns the peer that a dial reached, or failed to reach.
func dialledPeer(conn net.Conn, err error) peer {
	var remote net.Addr
	var opErr *net.OpError
	switch {
	case errors.As(err, &opErr):
		remote = opErr.Addr
	case err == nil && conn != nil:
		remote = conn.RemoteAddr()
	}
	switch {
	case remote == nil:
		return peer{}
	case remote.Network() == "unix":
		return peer{address: remote.String()}
	}
	return parsePeer(remote.String())
}

func (p peer) appendTo(attrs []attribute.KeyValue) []attribute.KeyValue {
	if p.address != "" {
		attrs = append(attrs, semconv.NetworkPeerAddress(p.address))
	}
	if p.port != 0 {
		attrs = append(attrs, semconv.NetworkPeerPort(p.port))
	}
	return attrs
}
