package options_test

import (
	"crypto/tls"
	"fmt"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

// parsers are the URL parsers, each returning a pointer to its kind of options.
var parsers = map[string]func(string) (any, error){
	"ParseURL":          func(s string) (any, error) { return redis.ParseURL(s) },
	"ParseClusterURL":   func(s string) (any, error) { return redis.ParseClusterURL(s) },
	"ParseFailoverURL":  func(s string) (any, error) { return redis.ParseFailoverURL(s) },
	"ParseUniversalURL": func(s string) (any, error) { return redis.ParseUniversalURL(s) },
}

func tlsFor(name string, skipVerify bool) *tls.Config {
	return &tls.Config{ServerName: name, MinVersion: tls.VersionTLS12, InsecureSkipVerify: skipVerify} //nolint:gosec // only compared
}

func byURL(raw string, _ any) string { return fmt.Sprintf("%q", raw) }

var _ = Describe("ParseURL", func() {
	DescribeTable("reads",
		func(raw string, want redis.Options) {
			if want.Network == "" {
				want.Network = "tcp"
			}
			if want.Addr == "" {
				want.Addr = "h:6379"
			}
			Expect(redis.ParseURL(raw)).To(Equal(&want))
		},
		byURL,
		Entry(nil, "redis://", redis.Options{Addr: "localhost:6379"}),
		Entry(nil, "redis://:1", redis.Options{Addr: "localhost:1"}),
		Entry(nil, " REDIS://h/ \n", redis.Options{}),
		Entry(nil, "redis://[::1]", redis.Options{Addr: "[::1]:6379"}),
		Entry(nil, "redis://my_host.example:7000/3", redis.Options{Addr: "my_host.example:7000", DB: 3}),
		Entry(nil, "redis://h/3?db=4", redis.Options{DB: 4}),
		Entry(nil, "redis://u:@h", redis.Options{Username: "u"}),
		Entry(nil, "redis://default@h", redis.Options{Username: "default"}),
		Entry(nil, "unix://./r.sock", redis.Options{Network: "unix", Addr: "./r.sock"}),
		Entry(nil, "redis://h?max_retries=0&pool_timeout=0", redis.Options{MaxRetries: -1, PoolTimeout: -1}),
		Entry(nil, "redis://:p@ss@h", redis.Options{Password: "p@ss"}),
		Entry(nil, "redis://u:%2F%3F%23%25+@h", redis.Options{Username: "u", Password: "/?#%+"}),
		Entry(nil, "rediss://h", redis.Options{TLSConfig: tlsFor("h", false)}),
		Entry(nil, "rediss://h?skip_verify=true", redis.Options{TLSConfig: tlsFor("h", true)}),
		Entry(nil, "unix://u:p@/run/r.sock?db=1", redis.Options{Network: "unix", Addr: "/run/r.sock", Username: "u", Password: "p", DB: 1}),
		Entry(nil, "redis://h?dial_timeout=3&read_timeout=250ms&write_timeout=1.5",
			redis.Options{DialTimeout: 3 * time.Second, ReadTimeout: 250 * time.Millisecond, WriteTimeout: 1500 * time.Millisecond}),
		Entry(nil, "redis://h?read_timeout=0&conn_max_idle_time=-1&max_retries=-1", redis.Options{ReadTimeout: -1, ConnMaxIdleTime: -1, MaxRetries: -1}),
		Entry(nil, "redis://h?pool_size=&&pool_fifo=", redis.Options{}),
		Entry(nil, "redis://h?pool_size=x&pool_size=2", redis.Options{PoolSize: 2}),
		Entry(nil, "redis://h?PoolSize=+2&POOL-FIFO=True", redis.Options{PoolSize: 2, PoolFIFO: true}),
		Entry(nil, "redis://h?idle_timeout=1&max_conn_age=2&conn_max_lifetime_jitter=3",
			redis.Options{ConnMaxIdleTime: time.Second, ConnMaxLifetime: 2 * time.Second, ConnMaxLifetimeJitter: 2 * time.Second}),
		Entry(nil, "redis://h?pipeline_pool_size=3", redis.Options{}),
		Entry(nil, "redis://h?dialer_retries=2&dialer_retry_timeout=1", redis.Options{DialerRetries: 2, DialerRetryTimeout: time.Second}),
		Entry(nil, "redis://h?retry_for=0&pool_size=0", redis.Options{RetryFor: -1}),
		Entry(nil, "redis://h?client_name=a,redis://b#ignored", redis.Options{ClientName: "a,redis://b"}),
		Entry(nil, "redis://:a@b,c@h", redis.Options{Password: "a@b,c"}),
		Entry(nil, "valkeys://h?password=p&cache=true", redis.Options{Password: "p", TLSConfig: tlsFor("h", false), Cache: &redis.CacheOptions{}}),
		Entry(nil, "redis+socket:///run/r.sock?virtual_host=1", redis.Options{Network: "unix", Addr: "/run/r.sock", DB: 1}),
	)

	DescribeTable("refuses",
		func(raw, message string) {
			opt, err := redis.ParseURL(raw)
			Expect(err).To(MatchError(ContainSubstring(message)))
			Expect(opt).To(BeNil())
		},
		byURL,
		Entry(nil, "", "scheme"),
		Entry(nil, "h:6379", "scheme"),
		Entry(nil, "http://h", "scheme"),
		Entry(nil, "redis:h", "scheme"),
		Entry(nil, "redis+cluster://h", "use ParseUniversalURL"),
		Entry(nil, "redis+sentinel://h/m", "use ParseUniversalURL"),
		Entry(nil, "redis://h:port", "address"),
		Entry(nil, "redis://h:65536", "address"),
		Entry(nil, "redis://a:1,b:2", "address"),
		Entry(nil, "redis://h/x", "database number"),
		Entry(nil, "redis://h/-1", "database number"),
		Entry(nil, "redis://h/1/2", "database number"),
		Entry(nil, "unix://", "socket path"),
		Entry(nil, "unix://run/r.sock", "three slashes"),
		Entry(nil, "redis://word@h", "a password or a user name"),
		Entry(nil, "redis://2001:db8::5:7000", "brackets"),
		Entry(nil, "redis://h?colour=red", "unexpected option: colour"),
		Entry(nil, "redis://h?addr=b:1", "unexpected option: addr"),
		Entry(nil, "redis://h?skip_verify=true", "unexpected option: skip_verify"),
		Entry(nil, "redis://h?pool_size=many", "pool_size: it must be a whole number"),
		Entry(nil, "redis://h?pool_size=-1", "pool_size: it must not be negative"),
		Entry(nil, "redis://h?pool_fifo=maybe", "pool_fifo: it must be true or false"),
		Entry(nil, "redis://h?dial_timeout=99999999999999", "dial_timeout: it must be a number of seconds"),
	)

	It("gives options that reach a server", func() {
		const password = "p@:/?#%& "
		server := redistest.Start(GinkgoT(), redistest.WithPassword(password), redistest.WithTLS())
		opt, err := redis.ParseURL(fmt.Sprintf("rediss://%s@%s/2?skip_verify=1&client_name=me", url.UserPassword("", password), server.Addr()))
		Expect(err).NotTo(HaveOccurred())
		c := Connect(*opt)
		Expect(c.Do(ctx, "client", "info").Text()).To(And(ContainSubstring(" db=2 "), ContainSubstring(" name=me ")))
	})
})

var _ = Describe("ParseClusterURL", func() {
	DescribeTable("reads",
		func(raw string, want *redis.ClusterOptions) { Expect(redis.ParseClusterURL(raw)).To(Equal(want)) },
		byURL,
		Entry(nil, "redis://", &redis.ClusterOptions{Addrs: []string{"localhost:6379"}}),
		Entry(nil, "redis://u:p@a:7000/0?addr=b:7001&addr=c&addr=[::1]:7002&max_redirects=-1", &redis.ClusterOptions{
			Addrs: []string{"a:7000", "b:7001", "c:7000", "[::1]:7002"}, Username: "u", Password: "p", MaxRedirects: -1,
		}),
		Entry(nil, "redis+cluster://a:7000,b?db=0&cache=1", &redis.ClusterOptions{Addrs: []string{"a:7000", "b:6379"}, Cache: &redis.CacheOptions{}}),
		Entry(nil, "rediss://a", &redis.ClusterOptions{Addrs: []string{"a:6379"}, TLSConfig: tlsFor("a", false)}),
		Entry(nil, "rediss://a?tls_verify_node_host=true", &redis.ClusterOptions{Addrs: []string{"a:6379"}, TLSConfig: tlsFor("", false)}),
	)

	DescribeTable("refuses",
		func(raw, message string) {
			Expect(redis.ParseClusterURL(raw)).Error().To(MatchError(ContainSubstring(message)))
		},
		byURL,
		Entry(nil, "unix:///run/r.sock", "scheme"),
		Entry(nil, "redis://a?db=1", "database 0"),
		Entry(nil, "redis://a/2", "database 0"),
		Entry(nil, "redis://a?addr=2001:db8::5:7000", "brackets"),
		Entry(nil, "redis://a?addr=", "address"),
		Entry(nil, "redis://a?addr=b:1,c:2", "address"),
	)
})

var _ = Describe("ParseFailoverURL", func() {
	It("tells the sentinels' credentials from the master's", func() {
		Expect(redis.ParseFailoverURL("redis://su:sp@a:26379/2?addr=b&master_name=m&username=u&password=p%26q+r&replica_only=true")).To(Equal(&redis.FailoverOptions{
			SentinelAddrs: []string{"a:26379", "b:26379"}, SentinelUsername: "su", SentinelPassword: "sp",
			MasterName: "m", Username: "u", Password: "p&q+r", DB: 2, ReplicaOnly: true,
		}))
	})

	DescribeTable("takes the credentials before the host for",
		func(raw string, want *redis.FailoverOptions) { Expect(redis.ParseFailoverURL(raw)).To(Equal(want)) },
		Entry("the sentinels', after redis://", "redis://:p@a", &redis.FailoverOptions{SentinelAddrs: []string{"a:6379"}, SentinelPassword: "p"}),
		Entry("the master's, if the scheme says sentinel", "redis+sentinel://:p@a,b/m?client_type=slave&cache=true", &redis.FailoverOptions{
			SentinelAddrs: []string{"a:26379", "b:26379"}, MasterName: "m", Password: "p", ReplicaOnly: true, Cache: &redis.CacheOptions{},
		}),
	)

	It("gives options that reach a master", func() {
		set := redistest.StartSentinel(GinkgoT(), 0, 1, redistest.WithPassword("pw"))
		opt, err := redis.ParseFailoverURL(fmt.Sprintf("redis://:pw@%s/2?master_name=%s&password=pw", set.Addrs()[0], set.MasterName()))
		Expect(err).NotTo(HaveOccurred())
		c := ConnectFailover(*opt)
		Expect(c.Do(ctx, "client", "info").Text()).To(And(ContainSubstring(" db=2 "), ContainSubstring(" laddr=%s ", set.Master().Addr())))
	})
})

var _ = Describe("A URL parameter", func() {
	wordStart := regexp.MustCompile("([a-z])([A-Z])")
	elsewhere := []string{"Network", "Addr"}
	samples := map[reflect.Type]any{
		reflect.TypeFor[bool](): true, reflect.TypeFor[int](): 7, reflect.TypeFor[string](): "x",
		reflect.TypeFor[time.Duration](): 7 * time.Second,
	}

	for name, parse := range parsers {
		It("exists for each plain field that "+name+" fills", func() {
			empty, err := parse("redis://h")
			Expect(err).NotTo(HaveOccurred())
			for _, field := range exported(reflect.TypeOf(empty).Elem()) {
				sample, plain := samples[field.Type]
				if !plain || slices.Contains(elsewhere, field.Name) {
					continue
				}
				if field.Name == "Protocol" {
					sample = 2
				}
				url := "redis://h?conn_max_lifetime=1h"
				if strings.HasPrefix(field.Name, "Sentinel") {
					url += "&master_name=m"
				}
				param := strings.ToLower(wordStart.ReplaceAllString(field.Name, "${1}_$2"))
				Expect(parse(fmt.Sprintf("%s&%s=%v", url, param, sample))).To(HaveField(field.Name, sample))
			}
		})
	}
})
