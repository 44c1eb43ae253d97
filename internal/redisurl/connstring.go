package redisurl

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/redwing-go/redis/internal/address"
)

var (
	errNoScheme = errors.New("redis: invalid URL: it must start with a scheme such as redis://, or be a connection string such as host:6380,password=...,ssl=true")
	errLateHost = errors.New("redis: invalid connection string: its hosts must come before the password, which can hold no comma: otherwise write a URL, with %2C for the comma")
)

// azureTLS matches the addresses at which Azure speaks only TLS.
var azureTLS = regexp.MustCompile(`(?i)\.(redis\.cache\.windows\.net:6380|(redis|redisenterprise\.cache)\.azure\.net:10000)$`)

// splitConnectionString takes apart the form of StackExchange.Redis, which Azure hands out:
// hosts and name=value settings with commas between them, and no escapes.
func splitConnectionString(text string) (parts, error) {
	p := parts{isConnectionString: true}
	var params paramList
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		name, value, isSetting := strings.Cut(item, "=")
		switch {
		case item == "":
		case isSetting && squash(name) == "name":
			params.add("client_name", strings.TrimSpace(value))
		case isSetting:
			params.add(name, strings.TrimSpace(value))
		case params.hasPassword:
			return parts{}, errLateHost
		default:
			p.hosts = append(p.hosts, item)
		}
	}
	if len(p.hosts) == 0 {
		return parts{}, errNoScheme
	}
	p.params = params.all
	p.hasLateAt = slices.ContainsFunc(p.params, mayEndUserinfo)

	path := strings.TrimPrefix(p.hosts[0], "!")
	switch {
	case len(p.hosts) == 1 && strings.HasPrefix(path, "/"):
		p.scheme.topology = socket
		p.hosts = []string{""}
		p.path = path
	case slices.ContainsFunc(p.hosts, address.HasPlaceholder):
		return parts{}, errVariable
	case slices.ContainsFunc(p.hosts, isPartOfURL):
		return parts{}, errNoScheme
	case slices.ContainsFunc(p.hosts, azureTLS.MatchString):
		p.params = slices.Insert(p.params, 0, param{name: "ssl", key: "tls", value: "true"})
	}
	return p, nil
}

// mayEndUserinfo reports whether a setting may be the end of user:password@host, with a comma
// in the password.
func mayEndUserinfo(q param) bool { return !isLogin(q.key) && strings.Contains(q.name+q.value, "@") }

func isPartOfURL(host string) bool { return strings.ContainsAny(host, "@/?#") }
