package redisurl

import (
	"errors"
	"slices"
	"strings"
)

var (
	errTwoLogins  = errors.New("redis: invalid URL: the credentials before the @ differ from those in its parameters: give them once")
	errWhoseLogin = errors.New("redis: invalid URL: the credentials before the @ may be the master's or the sentinels': write redis+sentinel:// for the master's, or give them as password= and sentinel_password=")
)

var loginKeys = []string{"username", "password", "sentinelusername", "sentinelpassword"}

func isLogin(key string) bool { return slices.Contains(loginKeys, key) }

func isPassword(key string) bool { return strings.HasSuffix(key, "password") }

// readLogins sets the credentials from their parameters, and from what is before the @.
func (p *parser) readLogins() error {
	p.HasPassword = p.password != "" || slices.ContainsFunc(p.params, func(q param) bool { return isPassword(q.key) && q.value != "" })
	if p.isConnectionString && p.hasMaster() {
		p.shareWithSentinels("username")
		p.shareWithSentinels("password")
	}
	if p.username != "" || p.password != "" {
		if err := p.placeUserinfo(); err != nil {
			return err
		}
	}
	for key, value := range p.logins {
		p.fields[key].SetString(value)
	}
	return nil
}

// shareWithSentinels gives the sentinels one of the master's credentials unless they have
// their own, as a connection string means it.
func (p *parser) shareWithSentinels(key string) {
	if _, hasOwn := p.logins["sentinel"+key]; !hasOwn {
		p.logins["sentinel"+key] = p.logins[key]
	}
}

func (p *parser) placeUserinfo() error {
	prefix, err := p.userinfoPrefix()
	if err != nil {
		return err
	}
	username, sameUser := either(p.username, p.logins[prefix+"username"])
	password, samePassword := either(p.password, p.logins[prefix+"password"])
	if !sameUser || !samePassword {
		return errTwoLogins
	}
	p.logins[prefix+"username"] = username
	p.logins[prefix+"password"] = password
	return nil
}

// userinfoPrefix returns "sentinel" if the credentials before the @ are the sentinels', and
// "" if they are for the servers that hold the data.
//
// Lettuce, Celery and the Python packages mean the master's by them, and have a scheme that
// says sentinel. go-redis means the sentinels', and has none.
func (p *parser) userinfoPrefix() (string, error) {
	_, forMaster := p.logins["password"]
	_, forSentinels := p.logins["sentinelpassword"]
	switch {
	case !p.hasMaster():
		return "", nil
	case p.password != "" && forMaster && !forSentinels:
		return "sentinel", nil
	case p.password != "" && forSentinels && !forMaster:
		return "", nil
	case p.scheme.topology == sentinels:
		return "", nil
	case p.kind == Failover:
		return "sentinel", nil
	}
	return "", errWhoseLogin
}
