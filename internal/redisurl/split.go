package redisurl

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/redwing-go/redis/internal/address"
)

// maxLength leaves room for the longest tokens, and for thousands of hosts.
const maxLength = 64 << 10

var (
	errTooLong    = errors.New("redis: invalid URL: it is longer than 64 KiB")
	errEmpty      = errors.New("redis: the URL is empty: it must have a scheme and a host, as in redis://localhost:6379")
	errQuoted     = errors.New("redis: invalid URL scheme: it starts with a quote, and the quotes must be left out")
	errVariable   = errors.New("redis: invalid URL: it holds a variable or a placeholder that was not filled in")
	errEscape     = errors.New("redis: invalid URL: it must read user:password@host:port, with special characters percent-encoded (@ is %40, / is %2F, ? is %3F, # is %23, & is %26, % is %25)")
	errHash       = errors.New("redis: invalid URL: the # may be part of a password parameter: write it as %23, or give the master's name as master_name=name")
	errFragment   = errors.New("redis: invalid URL: a # can only come before a master's name, as in redis-sentinel://host#name; elsewhere write %23")
	errManyUsers  = errors.New("redis: invalid URL: the credentials must come once, before all the hosts, with %40 for an @ in them")
	errUser       = errors.New("redis: invalid URL: the word before the @ may be a password or a user name: write :password@ or user:@")
	errDisagree   = errors.New("redis: invalid URL: the URLs in the list differ in more than their hosts: write one, as in redis+cluster://:password@host1,host2")
	errSemicolons = errors.New("redis: invalid URL: servers with a ; between them may be alternatives, a cluster or sentinels: write one server, redis+cluster://host1,host2 or redis+sentinel://host1,host2/name")
)

var (
	// urlStart tells a URL, even a mistyped one, from a connection string.
	urlStart = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:/`)
	// nextURL matches the separator and the scheme of a later URL in a list.
	nextURL = regexp.MustCompile(`(?i)[,;]\s*(redis|valkey|sentinel)[a-z+-]*://`)
	// nextHost matches hosts with a semicolon between them, unless a setting follows that.
	nextHost = regexp.MustCompile(`;[^=]*$`)
	// nextUser matches a list of hosts of which each has its own credentials.
	nextUser = regexp.MustCompile(`@.*[,;].*@`)
)

// parts are the pieces of a URL or a connection string, without their escapes.
type parts struct {
	scheme   scheme
	username string
	password string
	hosts    []string // as written, and not yet checked
	path     string
	params   []param
	fragment string

	// hasLateAt says that an @ follows the hosts, which may then be the start of a password.
	hasLateAt          bool
	isConnectionString bool
}

// split takes a URL, a list of them or a connection string apart.
func split(text string, kind Kind) (parts, error) {
	switch {
	case text == "":
		return parts{}, errEmpty
	case kind == Any && len(text) > maxLength:
		return parts{}, errTooLong
	case strings.ContainsAny(text[:1], "\"'`"):
		return parts{}, errQuoted
	case kind == Any && !urlStart.MatchString(text):
		return splitConnectionString(text)
	}
	name, _, _ := strings.Cut(text, ":")
	s, err := parseScheme(name)
	switch {
	case err != nil && address.HasPlaceholder(name):
		return parts{}, errVariable
	case err != nil:
		return parts{}, err
	case !s.suits(kind):
		return parts{}, errKind
	case s.topology == socket:
		return splitURL(text, kind)
	}

	// To go-redis's three parsers, a parameter or a fragment may hold what looks like another URL.
	list := text
	if end := strings.IndexAny(text, "?#"); end >= 0 && s.topology == unstated && kind != Any {
		list = text[:end]
	}
	var urls []string
	start := 0
	for _, match := range nextURL.FindAllStringIndex(list, -1) {
		separator := match[0]
		if text[separator] == ';' && s.topology == unstated {
			return parts{}, errSemicolons
		}
		urls = append(urls, text[start:separator])
		start = separator + 1
	}
	return mergeURLs(append(urls, text[start:]), kind)
}

// mergeURLs joins the hosts of urls. Any other part may be in some or all of them, if it is
// the same there.
func mergeURLs(urls []string, kind Kind) (parts, error) {
	all, err := splitURL(strings.TrimSpace(urls[0]), kind)
	if err != nil {
		return parts{}, err
	}
	for _, text := range urls[1:] {
		next, err := splitURL(strings.TrimSpace(text), kind)
		if err != nil {
			return parts{}, err
		}
		if !all.merge(next) {
			return parts{}, errDisagree
		}
	}
	return all, nil
}

// merge adds next to p, and reports whether they agree.
func (p *parts) merge(next parts) bool {
	agree := p.scheme == next.scheme
	take := func(dst *string, value string) {
		merged, same := either(*dst, value)
		*dst = merged
		agree = agree && same
	}
	take(&p.username, next.username)
	take(&p.password, next.password)
	take(&p.path, next.path)
	take(&p.fragment, next.fragment)
	if len(p.params) == 0 {
		p.params = next.params
	}
	p.hosts = append(p.hosts, next.hosts...)
	p.hasLateAt = p.hasLateAt || next.hasLateAt
	return agree && (len(next.params) == 0 || slices.Equal(p.params, next.params))
}

// splitURL takes one URL apart.
func splitURL(text string, kind Kind) (parts, error) {
	name, rest, _ := strings.Cut(text, ":")
	s, err := parseScheme(name)
	if err != nil {
		return parts{}, err
	}
	rest, hasSlashes := strings.CutPrefix(rest, "//")
	if !hasSlashes && s.topology != socket {
		return parts{}, errScheme
	}

	// Package url takes no list of hosts, so it gets the URL without them.
	var userinfo, hosts string
	if hasSlashes {
		userinfo, hosts, rest = cutAuthority(rest)
		text = name + "://" + userinfo + rest
	}
	u, err := url.Parse(text)
	_, fragment, hasHash := strings.Cut(rest, "#")
	namesMaster := s.topology == sentinels && fragment != ""
	switch {
	case err != nil && address.HasPlaceholder(userinfo):
		return parts{}, errors.Join(errEscape, errVariable)
	case err != nil:
		return parts{}, errEscape
	case cutsPassword(u, userinfo+hosts != ""):
		return parts{}, errEscape
	case u.Fragment != "" && strings.Contains(strings.ToLower(u.RawQuery), "password"):
		return parts{}, errHash
	case kind == Any && hasHash && !namesMaster:
		return parts{}, errFragment
	case kind == Any && nextUser.MatchString(userinfo):
		return parts{}, errManyUsers
	case s.topology == unstated && nextHost.MatchString(hosts):
		return parts{}, errSemicolons
	}

	p := parts{scheme: s, hosts: []string{hosts}, path: u.Path, fragment: u.Fragment, hasLateAt: strings.Contains(rest, "@")}
	if s.topology != socket {
		p.hosts = strings.Split(strings.ReplaceAll(hosts, ";", ","), ",")
		p.path = strings.Trim(p.path, "/")
	}
	if err := p.readUser(u.User); err != nil {
		return parts{}, err
	}
	p.params, err = splitQuery(u.RawQuery)
	return p, err
}

// cutAuthority splits what follows a URL's two slashes. userinfo ends in its @.
func cutAuthority(text string) (userinfo, hosts, rest string) {
	end := strings.IndexAny(text, "/?#")
	if end < 0 {
		end = len(text)
	}
	start := strings.LastIndexByte(text[:end], '@') + 1
	return text[:start], text[start:end], text[end:]
}

// cutsPassword reports whether an unescaped / or # may have ended a password
// early, which would make a host or a path of its pieces.
func cutsPassword(u *url.URL, hasAuthority bool) bool {
	rawPath := cmp.Or(u.RawPath, u.EscapedPath())
	cutBySlash := hasAuthority && strings.Contains(rawPath, "@")
	cutByHash := strings.Contains(u.Fragment, "@")
	return cutBySlash || cutByHash
}

// readUser reads the credentials. Some clients take a lone word before the @ for a
// password and others for a user name, so that needs a scheme that tells which.
func (p *parts) readUser(user *url.Userinfo) error {
	word := user.Username()
	password, hasColon := user.Password()
	switch {
	case hasColon, word == "", word == "default":
		p.username = word
		p.password = password
	case p.scheme.isLettuces:
		p.password = word
	default:
		return errUser
	}
	return nil
}

// splitQuery returns a query's parameters in order.
func splitQuery(query string) ([]param, error) {
	var params paramList
	for pair := range strings.SplitSeq(query, "&") {
		rawName, rawValue, _ := strings.Cut(pair, "=")
		name, err := url.QueryUnescape(rawName)
		if err != nil {
			return nil, errEscape
		}
		if isLogin(keyOf(name)) {
			rawValue = strings.ReplaceAll(rawValue, "+", "%2B")
		}
		value, err := url.QueryUnescape(rawValue)
		if err != nil {
			return nil, errEscape
		}
		params.add(name, value)
	}
	return params.all, nil
}
