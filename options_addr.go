package redis

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	defaultPort = "6379"
	// invalidAddr takes the place of an address that is refused, so that nothing shows it.
	invalidAddr = "(invalid)"
)

// A malformed address may hold a password, so these quote none of it.
var (
	errBlankAddr = errors.New("redis: an address in the list is blank")
	errAddrIsURL = errors.New("redis: an address must be host:port, not a URL or a connection string: use ParseURL")
	errAddrForm  = errors.New("redis: the address is not host:port (it is not shown, because it may hold a password)")
	errAddrIPv6  = errors.New("redis: the address may or may not end in a port: put the IPv6 address in brackets, as in [::1]:6379")
)

func isBlank(addr string) bool { return strings.TrimSpace(addr) == "" }

func withoutBlanks(addrs []string) []string { return slices.DeleteFunc(slices.Clone(addrs), isBlank) }

// initAddr fills in Network, and gives Addr its clean form.
func (o *Options) initAddr() (err error) {
	o.Addr = cmp.Or(strings.TrimSpace(o.Addr), "localhost:"+defaultPort)
	o.Network = strings.ToLower(strings.TrimSpace(o.Network))
	if o.Network == "" && strings.HasPrefix(o.Addr, "/") {
		o.Network = "unix"
	}
	o.Network = cmp.Or(o.Network, "tcp")
	switch {
	case o.Addr == blankList:
		err = errBlankAddr
	case mayHoldPassword(o.Addr, strings.HasPrefix(o.Network, "unix")):
		err = errAddrIsURL
	case strings.HasPrefix(o.Network, "tcp") && o.Dialer == nil: // a Dialer may take any name
		o.Addr, err = cleanAddr(o.Addr, defaultPort)
	}
	if err != nil {
		o.Addr = invalidAddr
	}
	return err
}

var (
	// moreAfterPort matches a host and a port that something else follows.
	moreAfterPort = regexp.MustCompile(`^([^:\[]+|\[.*\]):\d+[:,;?\s]`)
	// pathWithSettings matches a URL, or a path that has parameters.
	pathWithSettings = regexp.MustCompile(`://|[?,;\s]\w+=`)
)

// mayHoldPassword reports whether addr has the look of a URL or a connection string.
func mayHoldPassword(addr string, isPath bool) bool {
	if isPath {
		return pathWithSettings.MatchString(addr)
	}
	host, _ := cutPort(addr)
	isIP := isIPAddr(addr) || isIPAddr(host)
	return strings.ContainsAny(addr, "@=") || moreAfterPort.MatchString(addr) && !isIP
}

// shownAddr returns an address that has not been checked, as it may be shown.
func shownAddr(addr string) string {
	trimmed := strings.TrimSpace(addr)
	if mayHoldPassword(trimmed, strings.HasPrefix(trimmed, "/")) {
		return invalidAddr
	}
	return addr
}

// cleanAddr returns a TCP address as host:port.
func cleanAddr(addr, usualPort string) (string, error) {
	addr = strings.TrimSpace(addr)
	if strings.Contains(addr, "://") {
		return "", errAddrIsURL
	}
	host, port, err := splitAddr(addr)
	if err != nil {
		return "", err
	}
	host, port = strings.TrimSpace(host), cmp.Or(strings.TrimSpace(port), usualPort)
	if _, err := net.LookupPort("tcp", port); err != nil || !isHost(host) {
		return "", errAddrForm
	}
	return net.JoinHostPort(host, port), nil
}

// splitAddr is net.SplitHostPort for an address that may lack its port or its brackets.
func splitAddr(addr string) (host, port string, err error) {
	if host, port, err := net.SplitHostPort(addr); err == nil {
		return host, port, nil
	}
	if strings.HasPrefix(addr, "[") || !strings.Contains(addr, ":") {
		return strings.Trim(addr, "[]"), "", nil
	}
	host, port = cutPort(addr)
	endsInPort := port != "" && isIPAddr(host)
	switch {
	case endsInPort && isIPAddr(addr):
		return "", "", errAddrIPv6
	case endsInPort:
		return host, port, nil
	}
	return addr, "", nil
}

// cutPort splits off the digits after the last colon, if there is nothing else there.
func cutPort(addr string) (host, port string) {
	colon := strings.LastIndexByte(addr, ':')
	if colon < 0 || strings.Trim(addr[colon+1:], "0123456789") != "" {
		return addr, ""
	}
	return addr[:colon], addr[colon+1:]
}

func isIPAddr(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil && !strings.ContainsAny(host, "@[]=,; ") // which a zone could hold
}

// isHost reports whether host is an IP address or could be a name. An empty one is
// this machine.
func isHost(host string) bool {
	isInName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-._", r) }
	return isIPAddr(host) || strings.TrimFunc(host, isInName) == ""
}
