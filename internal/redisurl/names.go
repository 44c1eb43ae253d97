package redisurl

import (
	"cmp"
	"strings"
)

// A key is a parameter's name without what differs between its spellings. All names in this
// file are as squash gives them.

// aliases gives the key for the names that other clients, or older ones, have for a parameter.
var aliases = map[string]string{
	"idletimeout": "connmaxidletime",
	"maxconnage":  "connmaxlifetime",

	"database":        "db",
	"defaultdatabase": "db",
	"virtualhost":     "db",

	"user":           "username",
	"sentineluser":   "sentinelusername",
	"connectionname": "clientname",

	"master":           "mastername",
	"service":          "mastername",
	"servicename":      "mastername",
	"sentinelmasterid": "mastername",

	"cluster":          "isclustermode",
	"readfromreplicas": "readonly",
	"maxconnections":   "maxactiveconns",

	"connecttimeout":       "dialtimeout",
	"socketconnecttimeout": "dialtimeout",
	"timeout":              "readtimeout",
	"sockettimeout":        "readtimeout",
	"commandtimeout":       "readtimeout",
	"synctimeout":          "readtimeout",
	"asynctimeout":         "readtimeout",

	"ssl":                   "tls",
	"sslcacerts":            "tlscafile",
	"sslcertfile":           "tlscertfile",
	"sslkeyfile":            "tlskeyfile",
	"sslhost":               "tlsservername",
	"tlsinsecureskipverify": "skipverify",
	"cacheprefix":           "cacheprefixes",
}

// ignoredKeys tune parts of other clients that have no counterpart here. None of them
// changes which data a call reaches, or how well a connection is protected.
var ignoredKeys = []string{
	// go-redis
	"connmaxlifetimereapinterval", "failingtimeoutseconds", "routebylatencytolerance",
	"pipelinepoolsize", "pipelineminidleconns", "pipelinereadbuffersize", "pipelinewritebuffersize",
	// redis-py
	"socketkeepalive", "retryontimeout", "healthcheckinterval", "decoderesponses", "libname", "libversion",
	// Lettuce
	"libraryname", "libraryversion",
	// ioredis. A dial here tries both IP families.
	"family", "lazyconnect", "enablereadycheck", "enableofflinequeue", "maxretriesperrequest", "nodelay",
	// StackExchange.Redis
	"abortconnect", "allowadmin", "connectretry", "keepalive", "tcpkeepalive", "resolvedns", "responsetimeout",
	"configchannel", "configcheckseconds", "tiebreaker", "version",
}

// millisecondNames count in milliseconds when they are written in camel case, as Node and
// .NET have them. Ruby's connect_timeout is in seconds.
var millisecondNames = []string{"connecttimeout", "commandtimeout", "synctimeout", "asynctimeout"}

var wordBreaks = strings.NewReplacer("_", "", "-", "")

// squash makes pool_fifo, PoolFIFO and pool-fifo the same.
func squash(name string) string { return wordBreaks.Replace(strings.ToLower(strings.TrimSpace(name))) }

func keyOf(name string) string {
	name = squash(name)
	return cmp.Or(aliases[name], name)
}
