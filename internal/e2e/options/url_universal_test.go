package options_test

import (
	"crypto/tls"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

type universal = redis.UniversalOptions

func addrs(list string) []string { return strings.Fields(list) }

// connectTo returns the client that a URL describes.
func connectTo(format string, args ...any) redis.UniversalClient {
	GinkgoHelper()
	opt, err := redis.ParseUniversalURL(fmt.Sprintf(format, args...))
	Expect(err).NotTo(HaveOccurred())
	opt.Logger = Quiet
	return Closing(redis.NewUniversalClient(opt))
}

func clientInfo(c redis.UniversalClient) string {
	GinkgoHelper()
	return Must(c.Do(ctx, "client", "info")).Val().(string)
}

var _ = Describe("ParseUniversalURL", func() {
	reads := func(raw string, want universal) {
		if want.Addrs == nil {
			want.Addrs = addrs("h:6379")
		}
		Expect(redis.ParseUniversalURL(raw)).To(Equal(&want))
	}

	DescribeTable("reads a single server's", reads, byURL,
		Entry(nil, "redis://u:p@h/2", universal{Username: "u", Password: "p", DB: 2}),
		Entry(nil, " Valkey://h \n", universal{}),
		Entry(nil, "h", universal{}),
		Entry(nil, "[::1]:7000", universal{Addrs: addrs("[::1]:7000")}),
		Entry(nil, "redis://h?username=u&password=a+b%26", universal{Username: "u", Password: "a+b&"}),
		Entry(nil, "redis://u:@h?password=p", universal{Username: "u", Password: "p"}),
		Entry(nil, "redis://:p@h?password=p", universal{Password: "p"}),
		Entry(nil, "redis://:a,b;c@h", universal{Password: "a,b;c"}),
		Entry(nil, "redis://h/0?socket_timeout=0.5&socket_connect_timeout=2&max_connections=9&health_check_interval=30&retry_on_timeout=True",
			universal{ReadTimeout: 500 * time.Millisecond, DialTimeout: 2 * time.Second, MaxActiveConns: 9}),
		Entry(nil, "redis://h/1?database=2&timeout=10s&clientName=me&libraryName=x", universal{DB: 2, ReadTimeout: 10 * time.Second, ClientName: "me"}),
		Entry(nil, "redis://h?family=0&connectTimeout=1500&commandTimeout=200&connectionName=me",
			universal{DialTimeout: 1500 * time.Millisecond, ReadTimeout: 200 * time.Millisecond, ClientName: "me"}),
		Entry(nil, "redis://h?connect_timeout=2&timeout=0&fail_fast=yes", universal{DialTimeout: 2 * time.Second, ReadTimeout: -1, FailFast: true}),
	)

	DescribeTable("reads a socket's", reads, byURL,
		Entry(nil, "unix://:p@/run/r.sock?db=1", universal{Addrs: addrs("/run/r.sock"), Password: "p", DB: 1}),
		Entry(nil, "redis+socket:///run/r.sock?virtual_host=1", universal{Addrs: addrs("/run/r.sock"), DB: 1}),
		Entry(nil, "redis-socket://p@/run/r.sock?database=1", universal{Addrs: addrs("/run/r.sock"), Password: "p", DB: 1}),
		Entry(nil, "redis+unix:/run/r.sock", universal{Addrs: addrs("/run/r.sock")}),
		Entry(nil, "/run/r.sock", universal{Addrs: addrs("/run/r.sock")}),
		Entry(nil, "!/run/r.sock,password=p", universal{Addrs: addrs("/run/r.sock"), Password: "p"}),
	)

	DescribeTable("reads a cluster's", reads, byURL,
		Entry(nil, "redis+cluster://:p@h/0", universal{IsClusterMode: true, Password: "p"}),
		Entry(nil, "redis://h?cluster=true&read_from_replicas=true", universal{IsClusterMode: true, ReadOnly: true}),
		Entry(nil, "redis://a:7000, [::1]:7001,c,", universal{Addrs: addrs("a:7000 [::1]:7001 c:6379")}),
		Entry(nil, "redis://a:7000?addr=b", universal{Addrs: addrs("a:7000 b:7000")}),
		Entry(nil, "redis://:p@a:7000/, redis://:p@b:7001", universal{Addrs: addrs("a:7000 b:7001"), Password: "p"}),
		Entry(nil, "redis://a?password=p,redis://b?password=p", universal{Addrs: addrs("a:6379 b:6379"), Password: "p"}),
		Entry(nil, "a:7000,b:7001", universal{Addrs: addrs("a:7000 b:7001")}),
	)

	DescribeTable("reads Sentinel's",
		func(raw string, want universal) {
			want.Addrs = addrs("a:26379 b:5000")
			want.MasterName = "m"
			reads(raw, want)
		},
		byURL,
		Entry(nil, "redis+sentinel://u:p@a,b:5000/m/2", universal{Username: "u", Password: "p", DB: 2}),
		Entry(nil, "valkey+sentinel://a,b:5000/other?service_name=m&client_type=slave", universal{ReadOnly: true}),
		Entry(nil, "redis+sentinel://a,b:5000/m?master_name=&replica_only=true", universal{ReadOnly: true}),
		Entry(nil, "redis-sentinel://p@a,b:5000/2#m", universal{Password: "p", DB: 2}),
		Entry(nil, "redis-sentinel://a,b:5000?sentinelMasterId=m&database=2", universal{DB: 2}),
		Entry(nil, "sentinel://:p@a:26379/2;sentinel://:p@b:5000/2?master_name=m", universal{Password: "p", DB: 2}),
		Entry(nil, "sentinel://a;b:5000/m", universal{}),
		Entry(nil, "redis+sentinel://:p@a,b:5000/m?sentinel_username=su&sentinel_password=sp", universal{Password: "p", SentinelUsername: "su", SentinelPassword: "sp"}),
		Entry(nil, "redis+sentinel://:sp@a,b:5000/m?password=p", universal{Password: "p", SentinelPassword: "sp"}),
		Entry(nil, "redis://su:sp@a?addr=b:5000&master_name=m&password=p", universal{Password: "p", SentinelUsername: "su", SentinelPassword: "sp"}),
		Entry(nil, "redis://:p@a,b:5000?master_name=m&sentinel_password=", universal{Password: "p"}),
		Entry(nil, "a,b:5000,serviceName=m,user=u,password=p", universal{Username: "u", Password: "p", SentinelUsername: "u", SentinelPassword: "p"}),
		Entry(nil, "a,b:5000,serviceName=m,password=p,sentinelPassword=", universal{Password: "p"}),
	)

	const azure = "name.redis.cache.windows.net"
	DescribeTable("reads the connection string", reads, byURL,
		Entry(nil, azure+":6380,password=a+b/%41=,ssl=True,abortConnect=False",
			universal{Addrs: addrs(azure + ":6380"), Password: "a+b/%41=", TLSConfig: tlsFor(azure, false)}),
		Entry(nil, azure+", ssl = true ,", universal{Addrs: addrs(azure + ":6380"), TLSConfig: tlsFor(azure, false)}),
		Entry(nil, azure+":6380,password=p", universal{Addrs: addrs(azure + ":6380"), Password: "p", TLSConfig: tlsFor(azure, false)}),
		Entry(nil, azure+":6379,ssl=False", universal{Addrs: addrs(azure + ":6379")}),
		Entry(nil, "h,password=a://b", universal{Password: "a://b"}),
		Entry(nil, "h,connectTimeout=5000,syncTimeout=250,defaultDatabase=3,name=me,protocol=resp2,pool_size=4,cluster=false",
			universal{DialTimeout: 5 * time.Second, ReadTimeout: 250 * time.Millisecond, DB: 3, ClientName: "me", Protocol: 2, PoolSize: 4}),
		Entry(nil, "h:6379,ssl=true,sslHost=n,sslProtocols=Tls13", universal{TLSConfig: &tls.Config{ServerName: "n", MinVersion: tls.VersionTLS13}}),
	)

	DescribeTable("reads the TLS of",
		func(raw string, want *tls.Config) {
			Expect(redis.ParseUniversalURL(raw)).To(HaveField("TLSConfig", want))
		},
		byURL,
		Entry(nil, "valkeys://h", tlsFor("h", false)),
		Entry(nil, "redis+ssl://h?verifyPeer=NONE", tlsFor("h", true)),
		Entry(nil, "redis://h?ssl_cert_reqs=CERT_REQUIRED&ssl=true", tlsFor("h", false)),
		Entry(nil, "rediss://h?ssl_cert_reqs=none", tlsFor("h", true)),
		Entry(nil, "rediss://h?ssl_cert_reqs=&ssl_check_hostname=&ssl_ca_certs=&ssl=", tlsFor("h", false)),
		Entry(nil, "rediss+cluster://h", tlsFor("h", false)),
		Entry(nil, "rediss://a,b", tlsFor("", false)),
		Entry(nil, "rediss://a,b?tls_verify_node_host=false", tlsFor("a", false)),
		Entry(nil, "rediss-sentinel://h#m", tlsFor("", false)),
		Entry(nil, "rediss+sentinel://h/m?tls_server_name=n", tlsFor("n", false)),
	)

	DescribeTable("reads the cache of",
		func(query string, want *redis.CacheOptions) {
			Expect(redis.ParseUniversalURL("redis://h?" + query)).To(HaveField("Cache", want))
		},
		byURL,
		Entry(nil, "cache=true", &redis.CacheOptions{}),
		Entry(nil, "cache=&cache_max_age=", nil),
		Entry(nil, "cache=false&cache_max_bytes=1", nil),
		Entry(nil, "cache_max_bytes=16MiB&cache_max_age=30", &redis.CacheOptions{MaxBytes: 16 << 20, MaxAge: 30 * time.Second}),
		Entry(nil, "cache_max_bytes=1000&cache_max_age=0", &redis.CacheOptions{MaxBytes: 1000}),
		Entry(nil, "cache_prefixes=a:,b:&cache_prefix=c,d", &redis.CacheOptions{Prefixes: []string{"a:", "b:", "c,d"}}),
	)

	DescribeTable("refuses",
		func(raw, message string) {
			opt, err := redis.ParseUniversalURL(raw)
			Expect(err).To(MatchError(ContainSubstring(message)))
			Expect(opt).To(BeNil())
		},
		byURL,
		Entry(nil, " ", "empty"),
		Entry(nil, `"redis://h"`, "quotes"),
		Entry(nil, "${REDIS_URL}", "not filled in"),
		Entry(nil, "redis://${HOST}:6379", "not filled in"),
		Entry(nil, "redis://:${PASSWORD}@h", "not filled in"),
		Entry(nil, "http://h", "scheme"),
		Entry(nil, "redis:/h", "scheme"),
		Entry(nil, ":p@h:6379", "must start with a scheme"),
		Entry(nil, "REDIS_URL=redis://h", "must start with a scheme"),
		Entry(nil, "redis://word@h", "write :password@ or user:@"),
		Entry(nil, "redis://:a@h?password=b", "give them once"),
		Entry(nil, "redis://:p@a,:p@b", "must come once"),
		Entry(nil, "redis://h?password=p#", "%23"),
		Entry(nil, "redis://h#m", "redis-sentinel://host#name"),
		Entry(nil, "redis://h:0", "1 to 65535"),
		Entry(nil, "redis://6379", "where the host belongs"),
		Entry(nil, "redis://,", "address"),
		Entry(nil, "redis://h:6380,password=p,ssl=True", "a connection string has no scheme"),
		Entry(nil, "redis:///run/r.sock", "unix:///"),
		Entry(nil, "redis://a;redis://b", "redis+cluster://host1,host2"),
		Entry(nil, "redis://a;b", "redis+cluster://host1,host2"),
		Entry(nil, "redis://:p@a,redis://:q@b", "differ in more than their hosts"),
		Entry(nil, "redis://a,rediss://b", "differ in more than their hosts"),
		Entry(nil, "redis://a,b/2", "database 0"),
		Entry(nil, "redis+cluster://a?db=2", "database 0"),
		Entry(nil, "redis+cluster://a?master_name=m", "is for sentinels"),
		Entry(nil, "unix:///s?cluster=true", "one server"),
		Entry(nil, "unix:///s?addr=b", "one server"),
		Entry(nil, "unix:///s?ssl=true", "no TLS"),
		Entry(nil, "sentinel://a:26379/0;sentinel://b:26379/0", "add master_name="),
		Entry(nil, "redis://a:26379,b:26379", "add master_name="),
		Entry(nil, "redis://a?sentinel_password=p", "add master_name="),
		Entry(nil, "redis://:p@a?master_name=m", "the master's or the sentinels'"),
		Entry(nil, "redis-sentinel://a/m#n", "one master in its path"),
		Entry(nil, "redis-sentinel://a?password=p#m", "master_name=name"),
		Entry(nil, "redis+sentinel://a/0/m", "/master/db"),
		Entry(nil, "sentinel://a/0;b:26379", "/master/db"),
		Entry(nil, "redis://h?timeout=5", "give it a unit"),
		Entry(nil, "redis://h?keyPrefix=a", "unexpected option: keyPrefix"),
		Entry(nil, "redis://h?protocol=2&cache=true", "RESP3"),
		Entry(nil, "redis://h?cache_max_bytes=9999999999g", "such as 64MiB"),
		Entry(nil, "redis://h?cache_prefixes=,", "key prefixes"),
		Entry(nil, "redis://h?cache_size=1", "unexpected option: cache_size"),
		Entry(nil, "redis://h?ssl_ca_certs=ca.pem", "write rediss://"),
		Entry(nil, "rediss://h?ssl=false", "turns that off"),
		Entry(nil, "rediss://h?ssl_cert_reqs=maybe", "one of required, optional, none"),
		Entry(nil, "rediss://h?tls_key_file=key.pem", "needs its certificate"),
		Entry(nil, "h,password=a,b,ssl=true", "hosts must come before the password"),
		Entry(nil, "h,channelPrefix=a", "unexpected option: channelPrefix"),
		Entry(nil, "h,syncTimeout=soon", "milliseconds"),
	)

	It("takes up to 64 KiB", func() {
		longest := "h,password=" + strings.Repeat("p", 64<<10-len("h,password="))
		Expect(redis.ParseUniversalURL(longest)).Error().NotTo(HaveOccurred())
		Expect(redis.ParseUniversalURL(longest + "p")).Error().To(MatchError(ContainSubstring("64 KiB")))
	})

	It("reaches a server, and caches its replies", func() {
		server := redistest.Start(GinkgoT(), redistest.WithPassword("a+b/c="))
		Expect(clientInfo(connectTo("%s,password=a+b/c=,defaultDatabase=2,abortConnect=False", server.Addr()))).To(ContainSubstring(" db=2 "))

		c := connectTo("valkey://%s?password=a+b/c=&cache_prefixes=hot:", server.Addr()).(*redis.Client)
		Must(c.Set(ctx, "hot:k", "v", 0))
		Eventually(func() uint64 {
			Must(c.Get(ctx, "hot:k"))
			return c.CacheStats().Hits
		}).ShouldNot(BeZero())
	})

	It("reaches a socket, also by a relative path", func() {
		path := redistest.Start(GinkgoT(), redistest.WithUnixSocket(), redistest.WithPassword("p")).Addr()
		here, err := os.Getwd()
		Expect(err).NotTo(HaveOccurred())
		relative, err := filepath.Rel(here, path)
		Expect(err).NotTo(HaveOccurred())
		for _, path := range []string{path, "./" + relative} {
			Expect(clientInfo(connectTo("redis+socket://:p@%s?virtual_host=3", path))).To(ContainSubstring(" db=3 "))
		}
	})

	It("reaches every node of a cluster", func() {
		cluster := redistest.StartCluster(GinkgoT(), 2, 0, redistest.WithTLS(), redistest.WithPassword("p"))
		ca, _ := pemFiles(cluster.Nodes()[0])
		for _, start := range []string{"rediss+cluster://:p@" + cluster.Addrs()[0], "rediss://:p@" + strings.Join(cluster.Addrs(), ",")} {
			c := connectTo("%s?tls_ca_file=%s", start, url.QueryEscape(ca))
			for i := range 10 {
				Must(c.Set(ctx, Key(i), i, 0))
			}
			Expect(c.DBSize(ctx).Result()).To(BeEquivalentTo(10))
		}
	})

	It("reaches a master whose password is not the sentinels'", func() {
		set := redistest.StartSentinel(GinkgoT(), 0, 2, redistest.WithTLS(), redistest.WithPassword("sp"))
		master := set.Master()
		admin := Connect(redis.Options{Addr: master.Addr(), Password: "sp", TLSConfig: master.TLSConfig()})
		Must(admin.Do(ctx, "acl", "setuser", "app", "on", ">p", "~*", "+@all"))
		ca, _ := pemFiles(master)
		for _, form := range []string{
			"rediss+sentinel://app:p@%[1]s,%[2]s/%[3]s/2?ssl_ca_certs=%[4]s&sentinel_password=sp",
			"rediss-sentinel://app:p@%[1]s,%[2]s/2?sentinelMasterId=%[3]s&ssl_ca_certs=%[4]s&sentinelPassword=sp",
			"sentinel://app:p@%[1]s/2;sentinel://app:p@%[2]s/2?master_name=%[3]s&ssl=true&ssl_ca_certs=%[4]s&sentinel_password=sp",
			"rediss://:sp@%[1]s/2?addr=%[2]s&master_name=%[3]s&tls_ca_file=%[4]s&username=app&password=p",
			"%[1]s,%[2]s,serviceName=%[3]s,ssl=true,tls_ca_file=%[4]s,defaultDatabase=2,user=app,password=p,sentinelUser=,sentinelPassword=sp",
		} {
			c := connectTo(form, set.Addrs()[0], set.Addrs()[1], set.MasterName(), ca)
			Expect(clientInfo(c)).To(And(ContainSubstring(" db=2 "), ContainSubstring(" user=app"), ContainSubstring(" laddr=%s ", master.Addr())), form)
		}
	})
})
