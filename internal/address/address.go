// Package address checks and cleans the server addresses that people type.
//
// It knows how an address is written, and what a URL or a connection string looks
// like when one is given in its place. Those may hold a password, so no error quotes
// an address. It knows nothing of options, clients or servers: it dials nothing, and
// resolves no host name.
package address

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	// DefaultPort is the port of a Redis server whose address names none.
	DefaultPort = "6379"
	// Invalid takes the place of an address that is refused, so that nothing shows it.
	Invalid = "(invalid)"
	// BlankList stands for addresses that were given and are all blank, as an unset
	// variable makes them. That is an error, and no request for the default.
	BlankList = "(blank)"

	// maxSocketPath is Linux's limit in bytes, which is the highest.
	maxSocketPath = 107
)

// networks are those that carry a stream without a program's own dialer.
var networks = []string{"tcp", "tcp4", "tcp6", "unix"}

var (
	// moreAfterPort matches a host and a port that something else follows.
	moreAfterPort = regexp.MustCompile(`^([^:\[]+|\[.*\]):\d+[:,;?\s]`)
	// pathWithSettings matches a URL, or a path that has parameters.
	pathWithSettings = regexp.MustCompile(`://|[?,;\s]\w+=`)
)

// IsBlank reports whether addr holds nothing but space.
func IsBlank(addr string) bool { return strings.TrimSpace(addr) == "" }

// WithoutBlanks returns a copy of addrs without the blank ones.
func WithoutBlanks(addrs []string) []string { return slices.DeleteFunc(slices.Clone(addrs), IsBlank) }

// Normalize returns the network and the address to dial. A blank address is the local
// server. A blank network is "unix" for an absolute path, and otherwise "tcp".
//
// A program's own dialer may take any name, so with hasDialer an address need not be
// host:port. On an error, cleanAddr is Invalid.
func Normalize(network, addr string, hasDialer bool) (cleanNetwork, cleanAddr string, err error) {
	addr = cmp.Or(strings.TrimSpace(addr), "localhost:"+DefaultPort)
	network = strings.ToLower(strings.TrimSpace(network))
	if network == "" && strings.HasPrefix(addr, "/") {
		network = "unix"
	}
	network = cmp.Or(network, "tcp")

	isPath := strings.HasPrefix(network, "unix")
	switch {
	case addr == BlankList:
		err = ErrBlank
	case mayHoldPassword(addr, isPath):
		err = mistakeIn(addr)
	case hasDialer:
	case !slices.Contains(networks, network):
		err = fmt.Errorf("redis: Network is %q, and must be tcp, tcp4, tcp6 or unix", Shown(network))
	case !isPath:
		addr, err = Clean(addr, DefaultPort)
	case len(addr) > maxSocketPath:
		err = errLongPath
	}
	if err != nil {
		return network, Invalid, err
	}
	return network, addr, nil
}

// Shown returns an address that has not been checked, as it may be shown: unchanged,
// or Invalid if it may hold a password.
func Shown(addr string) string {
	trimmed := strings.TrimSpace(addr)
	if mayHoldPassword(trimmed, strings.HasPrefix(trimmed, "/")) {
		return Invalid
	}
	return addr
}

// mayHoldPassword reports whether addr has the look of a URL or a connection string.
func mayHoldPassword(addr string, isPath bool) bool {
	if isPath {
		return pathWithSettings.MatchString(addr)
	}
	if strings.ContainsAny(addr, "@=") {
		return true
	}
	// The colons of an IPv6 address look like a port with more after it.
	host, _ := cutPort(addr)
	if isIP(addr) || isIP(host) {
		return false
	}
	return moreAfterPort.MatchString(addr)
}

// Clean returns a TCP address as host:port, with usualPort if it names none.
func Clean(addr, usualPort string) (string, error) {
	addr = strings.TrimSpace(addr)
	host, port, err := Split(addr)
	if err != nil {
		return "", err
	}
	host = strings.TrimSpace(host)
	port = cmp.Or(strings.TrimSpace(port), usualPort)
	switch {
	case !IsHost(host), !IsHost(port), isIP(port):
		return "", mistakeIn(addr)
	case isPortNumber(host):
		return "", errNoHost
	case isBrokenIPv4(host):
		return "", errIPv4
	case hasEmptyLabel(host):
		return "", errEmptyLabel
	}
	number, err := net.LookupPort("tcp", port)
	if err != nil || number == 0 {
		return "", errPort
	}
	return net.JoinHostPort(host, port), nil
}

func isPortNumber(text string) bool {
	number, err := strconv.ParseUint(text, 10, 16)
	return err == nil && number > 0
}

// isBrokenIPv4 reports whether host has the look of an IPv4 address, and is none. Some
// resolvers take fewer than four numbers, as in 127.1.
func isBrokenIPv4(host string) bool {
	isNumbers := strings.Trim(host, ".0123456789") == ""
	return isNumbers && strings.Count(strings.TrimSuffix(host, "."), ".") >= 3 && !isIP(host)
}

func hasEmptyLabel(host string) bool {
	return strings.HasPrefix(host, ".") || strings.Contains(host, "..")
}

// Host returns the host of a TCP address, or "" if it cannot be told from the port.
func Host(addr string) string {
	host, _, _ := Split(addr) // on an error, the host is empty
	return host
}

// Split is net.SplitHostPort for an address that may lack its port or its brackets.
// It checks neither part.
func Split(addr string) (host, port string, err error) {
	if host, port, err := net.SplitHostPort(addr); err == nil {
		return host, port, nil
	}
	if strings.HasPrefix(addr, "[") || !strings.Contains(addr, ":") {
		return strings.Trim(addr, "[]"), "", nil
	}

	// What is left has several colons, as an IPv6 address without brackets does.
	host, port = cutPort(addr)
	mayEndInPort := port != "" && isIP(host)
	if !mayEndInPort {
		return addr, "", nil
	}
	if isIP(addr) {
		return "", "", errIPv6
	}
	return host, port, nil
}

// cutPort splits off the digits after the last colon, if there is nothing else there.
func cutPort(addr string) (host, port string) {
	colon := strings.LastIndexByte(addr, ':')
	if colon < 0 || strings.Trim(addr[colon+1:], "0123456789") != "" {
		return addr, ""
	}
	return addr[:colon], addr[colon+1:]
}

// IsHost reports whether host is an IP address or could be a name. An empty one is
// this machine.
func IsHost(host string) bool {
	return isIP(host) || strings.TrimFunc(host, isInName) == ""
}

func isInName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-._", r)
}

// isIP reports whether host is an IP address. The parser takes any text for an IPv6
// zone, so the separators of a connection string are refused here.
func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil && !strings.ContainsAny(host, "@[]=,; ")
}
