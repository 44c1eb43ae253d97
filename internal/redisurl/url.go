// Package redisurl parses the URLs of Redis servers, clusters and sentinels, as the clients
// of several languages spell them, and .NET's connection strings.
//
// It knows no type of options: a parameter sets the field of the same name in whatever
// struct it is given. Any part of a malformed URL may be a password, so no error quotes
// one, except the name of a parameter that cannot be part of a password.
package redisurl

import (
	"cmp"
	"crypto/tls"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/redwing-go/redis/internal/address"
)

var (
	errPath         = errors.New("redis: invalid URL path: it must be a database number, such as /0 (a socket is unix:///run/redis.sock)")
	errMasterPath   = errors.New("redis: invalid URL path: for sentinels it must be /master, /master/db or /db")
	errDB           = errors.New("redis: invalid URL: a cluster client uses database 0 alone, and a list of hosts without a master's name is a cluster")
	errNoMaster     = errors.New("redis: invalid URL: sentinels need the master's name: write redis+sentinel://host1,host2/name, or add master_name=name")
	errTwoMasters   = errors.New("redis: invalid URL: it names one master in its path and another after the #")
	errNotSentinels = errors.New("redis: invalid URL: master_name is for sentinels, and the scheme is for a cluster or a socket")
	errOneSocket    = errors.New("redis: invalid URL: a socket is one server, and cannot be a cluster or have an addr")
)

// A Kind is the sort of deployment that a URL may describe.
type Kind int

// The kinds.
const (
	Single Kind = iota
	Cluster
	Failover
	Any // the URL says which, and may be a connection string
)

// Settings is what a URL says beyond the scalar fields of the options.
type Settings struct {
	Network string
	Addrs   []string    // never empty
	TLS     *tls.Config // nil without TLS
	Cache   *Cache      // nil without a cache
	// HasPassword says that the text holds a password, even one that is overridden.
	HasPassword bool
}

// Parse reads a URL. It sets the scalar fields of the struct that opt points to, and returns
// the rest. The struct must have Username, Password, ConnMaxLifetime and ConnMaxLifetimeJitter;
// for Failover and Any also MasterName, SentinelUsername and SentinelPassword; and for Any,
// DB and IsClusterMode.
func Parse(text string, kind Kind, opt any) (Settings, error) {
	given, err := split(strings.TrimSpace(text), kind)
	if err != nil {
		return Settings{}, err
	}
	p := parser{parts: given, kind: kind, fields: fieldsOf(opt), logins: map[string]string{}}
	steps := []func() error{p.checkHosts, p.readPath, p.readParams, p.readAddrs, p.checkTopology, p.readLogins, p.readTLS}
	for _, step := range steps {
		if err := step(); err != nil {
			return Settings{}, err
		}
	}
	p.Cache = p.cache.result()
	return p.Settings, nil
}

// A parser gives meaning to the parts of one URL.
type parser struct {
	parts
	Settings
	kind   Kind
	fields map[string]reflect.Value // of the options, by key

	// These gather the parameters that are no field by themselves.
	moreHosts []string
	logins    map[string]string // by key
	tls       tlsParams
	cache     cacheParams
}

// readPath reads the database and the master's name, which parameters may then override.
func (p *parser) readPath() error {
	path := strings.Trim(p.path, "/ ")
	switch p.scheme.topology {
	case sentinels:
		return p.readMasterPath(path)
	case socket:
		return nil
	}
	return p.setDB(path, errPath)
}

func (p *parser) readMasterPath(path string) error {
	name, db, hasBoth := strings.Cut(path, "/")
	if _, err := strconv.Atoi(name); err == nil && !hasBoth {
		db = name
		name = ""
	}
	if strings.ContainsAny(name, ",;") { // more hosts, in the wrong place
		return errMasterPath
	}
	name, agree := either(name, strings.TrimSpace(p.fragment))
	if !agree {
		return errTwoMasters
	}
	p.fields["mastername"].SetString(name)
	return p.setDB(db, errMasterPath)
}

// setDB returns malformed if text is no database number.
func (p *parser) setDB(text string, malformed error) error {
	db, err := strconv.Atoi(cmp.Or(text, "0"))
	if err != nil || db < 0 {
		return malformed
	}
	field, hasDB := p.fields["db"]
	if hasDB {
		field.SetInt(int64(db))
	} else if db != 0 {
		return errDB
	}
	return nil
}

// hasMaster reports whether the servers are sentinels. The parameters must have been read.
func (p *parser) hasMaster() bool {
	return p.kind == Failover || (p.kind == Any && !address.IsBlank(p.fields["mastername"].String()))
}

// checkTopology refuses a URL for Any whose parts describe different deployments.
func (p *parser) checkTopology() error {
	if p.kind != Any {
		return nil
	}
	topology := p.scheme.topology
	clusterMode := p.fields["isclustermode"]
	if topology == cluster {
		clusterMode.SetBool(true)
	}
	isList := len(p.Addrs) > 1
	isCluster := !p.hasMaster() && (clusterMode.Bool() || isList)
	isSentinelList := topology == unstated && isList && !clusterMode.Bool() && slices.ContainsFunc(p.Addrs, hasSentinelPort)
	hasSentinelLogin := p.logins["sentinelusername"] != "" || p.logins["sentinelpassword"] != ""
	hasBlankName := !p.hasMaster() && p.fields["mastername"].String() != ""
	needsMaster := topology == sentinels || isSentinelList || hasSentinelLogin || hasBlankName
	switch {
	case p.hasMaster() && (topology == cluster || topology == socket):
		return errNotSentinels
	case needsMaster && !p.hasMaster():
		return errNoMaster
	case isCluster && topology == socket:
		return errOneSocket
	case isCluster && p.fields["db"].Int() != 0:
		return errDB
	}
	return nil
}

// either returns the one of a and b that is not empty, and whether they agree if both are not.
func either(a, b string) (value string, agree bool) {
	return cmp.Or(a, b), a == "" || b == "" || a == b
}
