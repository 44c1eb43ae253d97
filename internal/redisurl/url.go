// Package redisurl parses redis://, rediss:// and unix:// URLs.
//
// It knows no type of options: a parameter sets the field of the same name in whatever
// struct it is given. Any part of a malformed URL may be a password, so no error quotes
// one, except the name of a parameter that cannot be part of a password.
package redisurl

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/redwing-go/redis/internal/address"
)

var (
	errScheme = errors.New("redis: invalid URL scheme: it must start with redis://, rediss:// or, for a single server, unix://")
	errEscape = errors.New("redis: invalid URL: it must read user:password@host:port, with special characters percent-encoded (@ is %40, / is %2F, ? is %3F, # is %23, & is %26, % is %25)")
	errHost   = errors.New("redis: invalid URL address: it must be one host or host:port, with a port up to 65535 and an IPv6 address in brackets")
	errPath   = errors.New("redis: invalid URL path: it must be a database number, such as /0")
	errSocket = errors.New("redis: invalid URL: empty unix socket path")
	errSlash  = errors.New("redis: invalid URL: a socket path follows three slashes, as in unix:///run/redis.sock, or starts with a dot")
	errUser   = errors.New("redis: invalid URL: the word before the @ may be a password or a user name: write :password@ or user:@")
	errDB     = errors.New("redis: invalid URL path: a cluster client uses database 0 alone")
)

// Servers is the parts of a URL that each kind of options names differently.
type Servers struct {
	Network  string
	Addrs    []string // never empty
	Username string
	Password string
	TLS      *tls.Config // nil except for rediss://
}

// ParseOne parses the URL of a single server. It sets the fields of the struct that opt
// points to from the URL's database and parameters, and returns the rest, which means
// nothing after an error. The struct must have ConnMaxLifetime and ConnMaxLifetimeJitter.
func ParseOne(raw string, opt any) (Servers, error) {
	p := parser{fields: fieldsOf(opt)}
	err := p.parse(raw)
	return p.Servers, err
}

// ParseMany is ParseOne for a URL whose addr parameters may name further servers.
func ParseMany(raw string, opt any) (Servers, error) {
	p := parser{fields: fieldsOf(opt), takesMany: true}
	err := p.parse(raw)
	return p.Servers, err
}

// A parser reads one URL.
type parser struct {
	Servers
	fields    map[string]reflect.Value // of the options, by paramKey
	takesMany bool                     // the URL may name several servers
}

func (p *parser) parse(raw string) error {
	raw = strings.TrimSpace(raw)
	if !p.takesScheme(raw) {
		return errScheme
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil && strings.ContainsAny(raw, "@%"):
		return errEscape
	case err != nil:
		return errHost
	case cutsPassword(u):
		return errEscape
	}

	err = p.readParts(u)
	if err != nil && strings.Contains(u.RawQuery, "@") {
		// The query may be the end of a password with a ? in it.
		return errors.Join(errEscape, errParam)
	}
	return err
}

func (p *parser) takesScheme(raw string) bool {
	scheme, rest, _ := strings.Cut(raw, ":")
	switch strings.ToLower(scheme) {
	case "redis", "rediss":
		return strings.HasPrefix(rest, "//")
	case "unix":
		return !p.takesMany
	}
	return false
}

// cutsPassword reports whether an unescaped / or # may have ended a password
// early, which would make a host or a path of its pieces.
func cutsPassword(u *url.URL) bool {
	hasAuthority := u.User != nil || u.Host != ""
	rawPath := cmp.Or(u.RawPath, u.EscapedPath())
	cutBySlash := hasAuthority && strings.Contains(rawPath, "@")
	cutByHash := strings.Contains(u.Fragment, "@")
	paramCutByHash := u.Fragment != "" && strings.Contains(strings.ToLower(u.RawQuery), "password")
	return cutBySlash || cutByHash || paramCutByHash
}

func (p *parser) readParts(u *url.URL) error {
	if err := p.readUser(u.User); err != nil {
		return err
	}
	readLocation := p.readServer
	if u.Scheme == "unix" {
		readLocation = p.readSocket
	}
	if err := readLocation(u); err != nil {
		return err
	}
	return p.readQuery(u.RawQuery)
}

// readUser reads the credentials. Some clients take a lone word before the @ for a
// password and others for a user name, so only "default" may stand alone.
func (p *parser) readUser(user *url.Userinfo) error {
	username := user.Username()
	password, hasColon := user.Password()
	if !hasColon && username != "" && username != "default" {
		return errUser
	}
	p.Username = username
	p.Password = password
	return nil
}

// readSocket reads the path of a unix:// URL. With two slashes, its first part has
// been taken for a host.
func (p *parser) readSocket(u *url.URL) error {
	path := u.Path
	switch u.Host {
	case "", "localhost":
	case ".", "..":
		path = u.Host + path
	default:
		return errSlash
	}
	if address.IsBlank(path) {
		return errSocket
	}
	p.Network = "unix"
	p.Addrs = []string{path}
	return nil
}

// readServer reads the host and the path of a redis:// or rediss:// URL.
func (p *parser) readServer(u *url.URL) error {
	host := cmp.Or(u.Hostname(), "localhost")
	addr, err := joinAddr(host, cmp.Or(u.Port(), address.DefaultPort))
	lacksBrackets := strings.Contains(host, ":") && !strings.HasPrefix(u.Host, "[")
	if err != nil || lacksBrackets {
		return errHost
	}
	p.Network = "tcp"
	p.Addrs = []string{addr}
	if u.Scheme == "rediss" {
		p.TLS = &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	}
	return p.readDB(u.Path)
}

func (p *parser) readDB(path string) error {
	db, err := strconv.Atoi(cmp.Or(strings.Trim(path, "/ "), "0"))
	if err != nil || db < 0 {
		return errPath
	}
	field, hasDB := p.fields["db"]
	if hasDB {
		field.SetInt(int64(db))
	} else if db != 0 {
		return errDB
	}
	return nil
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
