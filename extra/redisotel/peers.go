package redisotel

import (
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

// maxPeers bounds what is remembered of a client whose servers' names come and go.
const maxPeers = 4096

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

// peers knows where the last connection to each of a client's servers went.
type peers struct {
	mu     sync.RWMutex    // guards byAddr
	byAddr map[string]peer // only those that the server's address does not spell out
}

// learn takes in the result of a dial. After a failure, older connections may still be in use.
func (all *peers) learn(addr string, conn net.Conn, err error) {
	if err != nil {
		return
	}
	reached := dialledPeer(conn, nil)
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byAddr, addr)
	if reached == parsePeer(addr) {
		return
	}
	if all.byAddr == nil || len(all.byAddr) >= maxPeers {
		all.byAddr = map[string]peer{}
	}
	all.byAddr[addr] = reached
}

func (all *peers) of(addr string) peer {
	all.mu.RLock()
	known, ok := all.byAddr[addr]
	all.mu.RUnlock()
	if !ok {
		return parsePeer(addr)
	}
	return known
}
