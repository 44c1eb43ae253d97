package redis

import "github.com/redwing-go/redis/internal/redisurl"

// ParseURL returns the options that a URL describes:
//
//	redis://user:password@host:port/db?dial_timeout=3&pool_size=20
//	rediss://host                    (TLS; skip_verify=true trusts any certificate)
//	unix://user:password@/path/to/redis.sock?db=1
//
// A parameter is the snake_case name of a number, boolean, duration or text
// field, other than the address and the credentials. A duration is a number of
// seconds, or as for [time.ParseDuration]; 0 or less turns the limit off, and a
// max_retries of 0 is none. An empty value leaves the default, the last of several
// counts, and an unknown name is an error. No error quotes a password.
func ParseURL(redisURL string) (*Options, error) {
	opt := new(Options)
	servers, err := redisurl.ParseOne(redisURL, opt)
	if err != nil {
		return nil, err
	}
	opt.Network = servers.Network
	opt.Addr = servers.Addrs[0]
	opt.TLSConfig = servers.TLS
	opt.Username = servers.Username
	opt.Password = servers.Password
	return opt, nil
}

// ParseClusterURL is [ParseURL] for a cluster. Each addr parameter names another
// node, whose port defaults to the first one's:
//
//	redis://user:password@host1:7000?addr=host2:7001&addr=host3&read_only=true
//
// With rediss://, every node's certificate must be for the first host, unless
// tls_verify_node_host=true. A database other than 0 is an error.
func ParseClusterURL(redisURL string) (*ClusterOptions, error) {
	opt := new(ClusterOptions)
	servers, err := redisurl.ParseMany(redisURL, opt)
	if err != nil {
		return nil, err
	}
	opt.Addrs = servers.Addrs
	opt.TLSConfig = servers.TLS
	opt.Username = servers.Username
	opt.Password = servers.Password
	return opt, nil
}

// ParseFailoverURL is [ParseClusterURL] for sentinels. The credentials before the
// host are the sentinels'; those of the master are parameters:
//
//	redis://:sentinelpass@host1:26379/db?addr=host2&master_name=main&password=masterpass
//
// A + in them is a plus, not a space. As in every Redis URL, the first host's port
// defaults to 6379.
func ParseFailoverURL(redisURL string) (*FailoverOptions, error) {
	opt := new(FailoverOptions)
	servers, err := redisurl.ParseMany(redisURL, opt)
	if err != nil {
		return nil, err
	}
	opt.SentinelAddrs = servers.Addrs
	opt.TLSConfig = servers.TLS
	opt.SentinelUsername = servers.Username
	opt.SentinelPassword = servers.Password
	return opt, nil
}
