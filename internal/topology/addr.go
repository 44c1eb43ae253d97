package topology

import (
	"cmp"
	"net"
	"net/netip"
	"strings"
)

// UnknownHost is what a node announces for one whose name it does not know.
const UnknownHost = "?"

// Resolve returns where to reach a node that the node at origin announced.
// aliases are its other names, as CLUSTER SLOTS gives them, if there are any.
func Resolve(announced, origin string, aliases map[string]string) string {
	host, port, err := net.SplitHostPort(announced)
	originHost, originPort, originErr := net.SplitHostPort(origin)
	if err != nil || originErr != nil {
		return announced
	}
	if host == UnknownHost {
		host = cmp.Or(aliases["hostname"], aliases["ip"])
	}
	// Loopback means the announcer's machine, which need not be ours.
	isRemoteLoopback := isLoopback(host) && !isLoopback(originHost)
	if host == "" || isRemoteLoopback {
		host = originHost
	}
	if port == "0" { // it listens only for TLS, and announces its plain port
		port = originPort
	}
	return net.JoinHostPort(host, port)
}

func isLoopback(host string) bool {
	if strings.EqualFold(host, "localhost") {
		return true
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback()
}
