package redis

import "github.com/redwing-go/redis/internal/redisurl"

// ParseURL returns the options that a single server's URL describes:
//
//	redis://user:password@host:port/db?dial_timeout=3&pool_size=20
//	rediss://host?tls_ca_file=/etc/ca.pem    (TLS)
//	unix://user:password@/path/to/redis.sock?db=1
//
// A parameter is the snake_case name of a number, boolean, duration or text field
// other than the address, or one of those for TLS and the cache that
// [ParseUniversalURL] lists. An empty value leaves the default, the last of several
// counts, and an unknown name is an error. No error quotes a password.
//
// A duration is a number of seconds, or as for [time.ParseDuration]. Unlike in the
// options, 0 is not the default: a duration of 0 or less turns its limit or pause off,
// and a max_retries or max_redirects of 0 is none. For other numbers, 0 is the default.
func ParseURL(redisURL string) (*Options, error) {
	opt := new(Options)
	given, err := redisurl.Parse(redisURL, redisurl.Single, opt)
	if err != nil {
		return nil, err
	}
	opt.Network = given.Network
	opt.Addr = given.Addrs[0]
	opt.TLSConfig = given.TLS
	opt.Cache = (*CacheOptions)(given.Cache)
	return opt, nil
}

// ParseClusterURL is [ParseURL] for a cluster. Further nodes follow commas, or are addr
// parameters, whose port defaults to the first host's:
//
//	redis://user:password@host1:7000?addr=host2:7001&addr=host3&read_only=true
//	redis+cluster://user:password@host1:7000,host2:7001
//
// With TLS and one host before the path, every node's certificate must be for that host,
// unless tls_verify_node_host=true. A database other than 0 is an error.
func ParseClusterURL(redisURL string) (*ClusterOptions, error) {
	opt := new(ClusterOptions)
	given, err := redisurl.Parse(redisURL, redisurl.Cluster, opt)
	if err != nil {
		return nil, err
	}
	opt.Addrs = given.Addrs
	opt.TLSConfig = given.TLS
	opt.Cache = (*CacheOptions)(given.Cache)
	return opt, nil
}

// ParseFailoverURL is [ParseClusterURL] for sentinels. After redis:// or rediss://, the
// credentials before the host are the sentinels', and the port defaults to 6379:
//
//	redis://:sentinelpass@host1:26379/db?addr=host2&master_name=main&password=masterpass
//
// A + in a password is a plus, not a space. A URL whose scheme says sentinel is read as by
// [ParseUniversalURL], where those credentials are the master's.
func ParseFailoverURL(redisURL string) (*FailoverOptions, error) {
	opt := new(FailoverOptions)
	given, err := redisurl.Parse(redisURL, redisurl.Failover, opt)
	if err != nil {
		return nil, err
	}
	opt.SentinelAddrs = given.Addrs
	opt.TLSConfig = given.TLS
	opt.Cache = (*CacheOptions)(given.Cache)
	return opt, nil
}

// ParseUniversalURL returns valid options for [NewUniversalClient] from the URL of any
// deployment, as the clients of Python, Java, Node and Ruby spell it, or from the connection
// string of Azure and .NET:
//
//	redis://user:password@host:6379/2        (or valkey://; rediss:// and valkeys:// have TLS)
//	unix:///run/redis.sock?db=2
//	redis+cluster://:password@host1:7000,host2:7001
//	redis+sentinel://:masterpass@host1,host2/main/2?sentinel_password=sentinelpass
//	name.redis.cache.windows.net:6380,password=key,ssl=True,abortConnect=False
//
// Several hosts without a master's name are a cluster. Parameters are those of [ParseURL],
// the names that other clients have for them, and these:
//
//	tls_ca_file                    the authorities to trust, in place of the system's
//	tls_cert_file, tls_key_file    the client's certificate
//	tls_server_name                the name in the servers' certificates
//	skip_verify=true               trusts any certificate
//	cache=true                     turns the cache on, as does each of the next three
//	cache_max_bytes, cache_max_age, cache_prefixes
//
// The files are read once, by this call. What could mean two things is an error that says
// how to write it. doc/options.md has every spelling.
func ParseUniversalURL(redisURL string) (*UniversalOptions, error) {
	opt, _, err := parseUniversalURL(redisURL)
	return opt, err
}

func parseUniversalURL(redisURL string) (opt *UniversalOptions, hasPassword bool, err error) {
	opt = new(UniversalOptions)
	given, err := redisurl.Parse(redisURL, redisurl.Any, opt)
	if err != nil {
		return nil, false, err
	}
	opt.Addrs = given.Addrs
	opt.TLSConfig = given.TLS
	opt.Cache = (*CacheOptions)(given.Cache)
	if err := opt.Validate(); err != nil {
		return nil, false, err
	}
	return opt, given.HasPassword, nil
}
