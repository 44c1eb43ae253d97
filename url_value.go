package redis

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
)

var errRedactedURL = errors.New("redis: invalid URL: it was printed without its password, which must be put back")

// A URL is a setting that holds what [ParseUniversalURL] reads. As an
// [encoding.TextUnmarshaler], it can come from [flag.TextVar], the environment, JSON or YAML:
//
//	var config struct{ Redis redis.URL }
//	...
//	rdb := redis.NewUniversalClient(config.Redis.Options())
//
// It never prints, logs or marshals a password. The zero URL is not set.
type URL struct {
	// This is a pointer to a pointer to the passwords, since fmt follows the first where it
	// cannot call methods, as in an unexported field.
	parsed *parsedURL
}

type parsedURL struct {
	shown string
	opt   *UniversalOptions
}

// UnmarshalText reads a URL or a connection string, and blank text as the zero URL. It
// refuses one whose password MarshalText has left out. On an error, u stays as it was.
//
// The error has no password, but package flag and some others add the whole text to it.
func (u *URL) UnmarshalText(text []byte) error {
	shown := strings.TrimSpace(string(text))
	if shown == "" {
		*u = URL{}
		return nil
	}
	opt, hasPassword, err := parseUniversalURL(shown)
	if err != nil {
		return err
	}
	if opt.Password == redacted || opt.SentinelPassword == redacted {
		return errRedactedURL
	}
	if hasPassword {
		shown = opt.redactedURL()
	}
	u.parsed = &parsedURL{shown: shown, opt: opt}
	return nil
}

// Options returns a new copy of the options, to change or to give to NewUniversalClient.
// Those of the zero URL are invalid, so that a missing setting does not mean localhost.
func (u URL) Options() *UniversalOptions {
	if u.IsZero() {
		return &UniversalOptions{Addrs: []string{""}}
	}
	opt := *u.parsed.opt
	opt.Addrs = slices.Clone(opt.Addrs)
	opt.TLSConfig = opt.TLSConfig.Clone()
	opt.Cache = opt.Cache.clone()
	return &opt
}

// IsZero reports whether u is not set.
func (u URL) IsZero() bool { return u.parsed == nil }

// String returns the text that u was read from. If that has a password, it returns just the
// servers, the user and the database, with "(redacted)" for the password.
func (u URL) String() string {
	if u.IsZero() {
		return ""
	}
	return u.parsed.shown
}

// MarshalText returns String, which a flag's usage and a dump of the configuration may
// show. So a URL with a password cannot be saved this way.
func (u URL) MarshalText() ([]byte, error) { return []byte(u.String()), nil }

// GoString returns String, quoted.
func (u URL) GoString() string { return fmt.Sprintf("redis.URL(%q)", u.String()) }

// LogValue logs String.
func (u URL) LogValue() slog.Value { return slog.StringValue(u.String()) }

// redactedURL describes the servers of options from a URL that has a password. It is built
// from their fields, since an unescaped password can spill into other parts of the text.
func (o *UniversalOptions) redactedURL() string {
	scheme := "redis"
	if o.TLSConfig != nil {
		scheme = "rediss"
	}
	login := url.User(o.Username).String() + ":" + redacted + "@"
	hosts := strings.ReplaceAll(strings.Join(o.Addrs, ","), "%", "%25")
	switch {
	case o.MasterName != "" && o.Password == "":
		return fmt.Sprintf("%s+sentinel://%s/%s/%d?sentinel_password=%s", scheme, hosts, url.PathEscape(o.MasterName), o.DB, redacted)
	case o.MasterName != "":
		return fmt.Sprintf("%s+sentinel://%s%s/%s/%d", scheme, login, hosts, url.PathEscape(o.MasterName), o.DB)
	case o.kind() == clusterKind:
		return fmt.Sprintf("%s+cluster://%s%s", scheme, login, hosts)
	case strings.HasPrefix(hosts, "/"):
		return fmt.Sprintf("unix://%s%s?db=%d", login, hosts, o.DB)
	}
	return fmt.Sprintf("%s://%s%s/%d", scheme, login, hosts, o.DB)
}
