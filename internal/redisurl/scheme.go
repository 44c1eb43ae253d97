package redisurl

import (
	"errors"
	"regexp"
	"strings"
)

var (
	errScheme = errors.New("redis: invalid URL scheme: it must start with redis://, rediss://, valkey://, valkeys://, redis+cluster://, redis+sentinel:// or unix://")
	errKind   = errors.New("redis: invalid URL scheme: it is for another kind of client: use ParseUniversalURL")
)

// A topology is what a scheme says of the servers.
type topology int

const (
	unstated topology = iota
	socket
	cluster
	sentinels
)

// A scheme is the meaning of the words before a URL's first colon.
type scheme struct {
	topology topology
	hasTLS   bool
	// isLettuces is set for the schemes of that Java client, in which a lone word before
	// the @ is a password.
	isLettuces bool
}

var topologies = map[string]topology{"socket": socket, "unix": socket, "cluster": cluster, "sentinel": sentinels}

// schemeWords matches a product, an s for TLS, a topology and another way to ask for TLS.
var schemeWords = regexp.MustCompile(`^(?:(?:redis|valkey)(s?)(?:[+-]?(socket|unix|cluster|sentinel))?|(unix|sentinel))([+-](?:ssl|tls))?$`)

func parseScheme(name string) (scheme, error) {
	name = strings.ToLower(name)
	words := schemeWords.FindStringSubmatch(name)
	if words == nil {
		return scheme{}, errScheme
	}
	s := scheme{
		topology:   topologies[words[2]+words[3]],
		hasTLS:     words[1] != "" || words[4] != "",
		isLettuces: strings.HasSuffix(name, "-sentinel") || strings.HasSuffix(name, "-socket"),
	}
	if s.topology == socket && s.hasTLS {
		return scheme{}, errScheme
	}
	return s, nil
}

// suits reports whether a client of kind can use the scheme's servers.
func (s scheme) suits(kind Kind) bool {
	own := map[Kind]topology{Single: socket, Cluster: cluster, Failover: sentinels}[kind]
	return kind == Any || s.topology == unstated || s.topology == own
}
