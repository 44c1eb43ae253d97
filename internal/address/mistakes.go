package address

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// ErrBlank says that an address was given, and has nothing in it.
var ErrBlank = errors.New("redis: an address or a URL is blank")

var (
	errIsURL      = errors.New("redis: an address must be host:port, not a URL or a connection string: use ParseURL or ParseUniversalURL")
	errForm       = errors.New("redis: the address is not host:port (it is not shown, because it may hold a password)")
	errIPv6       = errors.New("redis: the address may or may not end in a port: put the IPv6 address in brackets, as in [::1]:6379")
	errLongPath   = fmt.Errorf("redis: a socket's path must have at most %d bytes", maxSocketPath)
	errVariable   = notHostPort("it holds a variable or a placeholder that was not filled in")
	errQuotes     = notHostPort("it has quotes in it, which must be left out")
	errList       = notHostPort("it is a list. Give each server its own element of Addrs or SentinelAddrs, or use ParseUniversalURL")
	errSpace      = notHostPort("it has a space or an invisible character in it. Write one server, with a colon before its port")
	errDatabase   = notHostPort("it ends in a database. Put that in DB, or use ParseURL")
	errPath       = notHostPort("it is a path. A socket's path must start with a slash, or Network must be unix")
	errPort       = notHostPort("its port must be a number from 1 to 65535")
	errNoHost     = notHostPort("it has a port where the host belongs. Write localhost:6379 for a port on this machine")
	errIPv4       = notHostPort("an IPv4 address is four numbers up to 255 without leading zeros, and a colon comes before the port")
	errEmptyLabel = notHostPort("a part of its host name is empty, as if a variable were not set")
)

func notHostPort(why string) error { return errors.New("redis: the address is not host:port: " + why) }

var (
	// placeholder matches the variables of shells and templates: $A, ${A}, $(A), %A%, {{ a }} and <a>.
	placeholder = regexp.MustCompile(`\$[{(A-Za-z_]|%[A-Za-z_]+%|\{[^{}]*\}|<[^<>]*>`)
	// withDatabase matches an address and the path of a URL.
	withDatabase = regexp.MustCompile(`^[^/]*\w/\d*$`)
	// withExtra matches a host, a port and one more field, as other programs give a password.
	withExtra = regexp.MustCompile(`^([^:\[]+|\[.*\]):\d+[:?]`)
)

// HasPlaceholder reports whether text holds a variable that a shell or a template should
// have replaced.
func HasPlaceholder(text string) bool { return placeholder.MatchString(text) }

// mistakeIn says what was probably meant by an address that is not host:port.
func mistakeIn(addr string) error {
	isURL := strings.Contains(addr, "://") || strings.ContainsAny(addr, "@=")
	switch {
	case isURL:
		return errIsURL
	case HasPlaceholder(addr):
		return errVariable
	case strings.ContainsAny(addr, ",;"):
		return errList
	case strings.ContainsAny(addr, "\"'`“”‘’"):
		return errQuotes
	case strings.ContainsFunc(addr, isInvisible):
		return errSpace
	case withDatabase.MatchString(addr):
		return errDatabase
	case strings.Contains(addr, "/"):
		return errPath
	case withExtra.MatchString(addr):
		return errIsURL
	}
	return errForm
}

func isInvisible(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
