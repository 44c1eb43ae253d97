package redisurl

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/redwing-go/redis/internal/address"
)

const (
	sentinelPort = "26379"
	azureTLSPort = "6380"
)

var (
	errHost     = errors.New("redis: invalid URL address: it must be host or host:port, with a port up to 65535 and an IPv6 address in brackets")
	errList     = errors.New("redis: invalid URL address: a list of hosts needs ParseUniversalURL, ParseClusterURL or ParseFailoverURL")
	errSettings = errors.New("redis: invalid URL address: settings follow a ?, with & between them; a connection string has no scheme")
	errSocket   = errors.New("redis: invalid URL: empty unix socket path")
	errSlash    = errors.New("redis: invalid URL: a socket path follows three slashes, as in unix:///run/redis.sock, or starts with a dot")
)

// checkHosts comes before the parameters, since after a malformed host their names may be
// pieces of a password. The usual port is not known until they have been read.
func (p *parser) checkHosts() error {
	if p.scheme.topology == socket {
		return nil
	}
	for _, host := range p.hosts {
		if _, err := p.cleanHost(host); err != nil {
			return err
		}
	}
	return nil
}

// readAddrs reads the servers before the path, and then those of the addr parameters.
func (p *parser) readAddrs() error {
	if p.scheme.topology == socket {
		return p.readSocket()
	}
	p.Network = "tcp"
	hosts := p.hosts
	if len(hosts) > 1 {
		hosts = address.WithoutBlanks(hosts)
	}
	if len(hosts) == 0 {
		return errHost
	}
	for _, host := range hosts {
		addr, err := p.cleanHost(host)
		if err != nil {
			return err
		}
		p.Addrs = append(p.Addrs, addr)
	}
	if p.kind == Single && len(p.Addrs) > 1 {
		return errList
	}

	_, firstPort, _ := net.SplitHostPort(p.Addrs[0]) // it was just joined
	for _, more := range p.moreHosts {
		host, port, err := address.Split(more)
		if err != nil {
			return err
		}
		addr, err := joinAddr(host, cmp.Or(port, firstPort))
		if err != nil {
			return err
		}
		p.Addrs = append(p.Addrs, addr)
	}
	return nil
}

// usualPort returns the port of a host that names none.
func (p *parser) usualPort() string {
	switch {
	case p.scheme.topology == sentinels, p.kind == Any && p.hasMaster():
		return sentinelPort
	case p.isConnectionString && p.usesTLS():
		return azureTLSPort
	}
	return address.DefaultPort
}

func hasSentinelPort(addr string) bool { return strings.HasSuffix(addr, ":"+sentinelPort) }

// cleanHost returns one of the hosts before the path as host:port.
func (p *parser) cleanHost(text string) (string, error) {
	text = strings.TrimSpace(text)
	if p.isConnectionString {
		return address.Clean(text, p.usualPort())
	}
	addr, err := parseHost(text, p.usualPort())
	switch {
	case err == nil:
		return addr, nil
	case p.hasLateAt:
		return "", errEscape
	case address.HasPlaceholder(text):
		return "", errVariable
	case strings.Contains(text, "="):
		return "", errSettings
	}
	return "", err
}

func parseHost(text, usualPort string) (string, error) {
	u, err := url.Parse("redis://" + text)
	if err != nil {
		return "", errHost
	}
	host := cmp.Or(u.Hostname(), "localhost")
	lacksBrackets := strings.Contains(host, ":") && !strings.HasPrefix(u.Host, "[")
	if lacksBrackets {
		return "", errHost
	}
	return joinAddr(host, cmp.Or(u.Port(), usualPort))
}

// joinAddr joins host and port, unless they hold something else, such as
// credentials with the wrong separator.
func joinAddr(host, port string) (string, error) {
	_, err := strconv.ParseUint(port, 10, 16)
	if err != nil || host == "" || !address.IsHost(host) {
		return "", errHost
	}
	return net.JoinHostPort(host, port), nil
}

// readSocket reads the path of a socket. With two slashes, its first part has been taken
// for a host.
func (p *parser) readSocket() (err error) {
	path := p.path
	host := p.hosts[0]
	switch {
	case len(p.moreHosts) > 0:
		return errOneSocket
	case host == ".", host == "..":
		path = host + path
	case !slices.Contains([]string{"", "localhost"}, host):
		return errSlash
	}
	if address.IsBlank(path) {
		return errSocket
	}
	if p.kind == Any && !strings.HasPrefix(path, "/") {
		// Those options have no Network, and tell a socket by its first slash.
		path, err = filepath.Abs(path)
	}
	p.Network = "unix"
	p.Addrs = []string{path}
	return err
}
