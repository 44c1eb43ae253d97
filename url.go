package redis

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Any part of a malformed URL may be a password, so these quote none of it.
var (
	errURLScheme = errors.New("redis: invalid URL scheme: it must start with redis://, rediss:// or, for a single server, unix://")
	errURLEscape = errors.New("redis: invalid URL: it must read user:password@host:port, with special characters percent-encoded (@ is %40, / is %2F, ? is %3F, # is %23, & is %26, % is %25)")
	errURLHost   = errors.New("redis: invalid URL address: it must be one host or host:port, with a port up to 65535 and an IPv6 address in brackets")
	errURLPath   = errors.New("redis: invalid URL path: it must be a database number, such as /0")
	errURLSocket = errors.New("redis: invalid URL: empty unix socket path")
	errURLSlash  = errors.New("redis: invalid URL: a socket path follows three slashes, as in unix:///run/redis.sock, or starts with a dot")
	errURLUser   = errors.New("redis: invalid URL: the word before the @ may be a password or a user name: write :password@ or user:@")
	errURLDB     = errors.New("redis: invalid URL path: a cluster client uses database 0 alone")
)

// ParseURL returns the options that a URL describes:
//
//	redis://user:password@host:port/db?dial_timeout=3&pool_size=20
//	rediss://host                    (TLS; skip_verify=true trusts any certificate)
//	unix://user:password@/path/to/redis.sock?db=1
//
// A parameter is the snake_case name of a number, boolean, duration or text
// field, other than the address and the credentials. A duration is a number of
// seconds, or as for [time.ParseDuration]; 0 or less turns the limit off, and a
// max_retries of 0 is none. An empty value leaves the default, the last of several
// counts, and an unknown name is an error. No error quotes a password.
func ParseURL(redisURL string) (*Options, error) {
	opt := new(Options)
	u, err := parseURL(redisURL, opt, false)
	if err != nil {
		return nil, err
	}
	opt.Network, opt.Addr, opt.TLSConfig = u.network, u.addrs[0], u.tls
	opt.Username, opt.Password = u.username, u.password
	return opt, nil
}

// ParseClusterURL is [ParseURL] for a cluster. Each addr parameter names another
// node, whose port defaults to the first one's:
//
//	redis://user:password@host1:7000?addr=host2:7001&addr=host3&read_only=true
//
// With rediss://, every node's certificate must be for the first host, unless
// tls_verify_node_host=true. A database other than 0 is an error.
func ParseClusterURL(redisURL string) (*ClusterOptions, error) {
	opt := new(ClusterOptions)
	u, err := parseURL(redisURL, opt, true)
	if err != nil {
		return nil, err
	}
	opt.Addrs, opt.TLSConfig = u.addrs, u.tls
	opt.Username, opt.Password = u.username, u.password
	return opt, nil
}

// ParseFailoverURL is [ParseClusterURL] for sentinels. The credentials before the
// host are the sentinels'; those of the master are parameters:
//
//	redis://:sentinelpass@host1:26379/db?addr=host2&master_name=main&password=masterpass
//
// A + in them is a plus, not a space. As in every Redis URL, the first host's port
// defaults to 6379.
func ParseFailoverURL(redisURL string) (*FailoverOptions, error) {
	opt := new(FailoverOptions)
	u, err := parseURL(redisURL, opt, true)
	if err != nil {
		return nil, err
	}
	opt.SentinelAddrs, opt.TLSConfig = u.addrs, u.tls
	opt.SentinelUsername, opt.SentinelPassword = u.username, u.password
	return opt, nil
}

// A parsedURL is the parts of a URL that each kind of options names differently.
type parsedURL struct {
	network            string
	addrs              []string // never empty
	username, password string
	tls                *tls.Config
}

// parseURL sets the fields of opt, a pointer to options, that raw has parameters
// for, and returns the rest. several says that the URL may name many servers.
func parseURL(raw string, opt any, several bool) (*parsedURL, error) {
	raw = strings.TrimSpace(raw)
	scheme, rest, _ := strings.Cut(raw, ":")
	scheme = strings.ToLower(scheme)
	isTCP := (scheme == "redis" || scheme == "rediss") && strings.HasPrefix(rest, "//")
	if !isTCP && (scheme != "unix" || several) {
		return nil, errURLScheme
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil && strings.ContainsAny(raw, "@%"):
		return nil, errURLEscape
	case err != nil:
		return nil, errURLHost
	case cutsPassword(u):
		return nil, errURLEscape
	}

	p := urlParams{fields: fieldsOf(opt), several: several}
	p.username = u.User.Username()
	password, hasColon := u.User.Password()
	p.password = password
	switch {
	case p.username != "" && p.username != "default" && !hasColon:
		err = errURLUser
	case isTCP:
		err = p.readServer(u)
	default:
		err = p.readSocket(u)
	}
	if err == nil {
		err = p.readQuery(u.RawQuery)
	}
	if err != nil && strings.Contains(u.RawQuery, "@") {
		// The query may be the end of a password with a ? in it.
		err = errors.Join(errURLEscape, errURLParam)
	}
	return &p.parsedURL, err
}

// cutsPassword reports whether an unescaped / or # may have ended a password
// early, which would make a host or a path of its pieces.
func cutsPassword(u *url.URL) bool {
	hasAuthority := u.User != nil || u.Host != ""
	return hasAuthority && strings.Contains(cmp.Or(u.RawPath, u.EscapedPath()), "@") ||
		strings.Contains(u.Fragment, "@") ||
		u.Fragment != "" && strings.Contains(strings.ToLower(u.RawQuery), "password")
}

// readSocket reads the path of a unix:// URL. With two slashes, its first part has
// been taken for a host.
func (p *urlParams) readSocket(u *url.URL) error {
	path := u.Path
	switch u.Host {
	case "", "localhost":
	case ".", "..":
		path = u.Host + path
	default:
		return errURLSlash
	}
	if isBlank(path) {
		return errURLSocket
	}
	p.network, p.addrs = "unix", []string{path}
	return nil
}

// readServer reads the host and the path of a redis:// or rediss:// URL.
func (p *urlParams) readServer(u *url.URL) error {
	host := cmp.Or(u.Hostname(), "localhost")
	addr, err := urlAddr(host, cmp.Or(u.Port(), defaultPort))
	lacksBrackets := strings.Contains(host, ":") && !strings.HasPrefix(u.Host, "[")
	if err != nil || lacksBrackets {
		return errURLHost
	}
	p.network, p.addrs = "tcp", []string{addr}
	if u.Scheme == "rediss" {
		p.tls = &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	}
	db, err := strconv.Atoi(cmp.Or(strings.Trim(u.Path, "/ "), "0"))
	if err != nil || db < 0 {
		return errURLPath
	}
	field, hasDB := p.fields["db"]
	if hasDB {
		field.SetInt(int64(db))
	} else if db != 0 {
		return errURLDB
	}
	return nil
}

// urlAddr joins host and port, unless they hold something else, such as
// credentials with the wrong separator.
func urlAddr(host, port string) (string, error) {
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || !isHost(host) {
		return "", errURLHost
	}
	return net.JoinHostPort(host, port), nil
}
