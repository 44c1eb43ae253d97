package redisurl_test

import (
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/redisurl"
)

func TestRedisURL(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "redisurl")
}

// settings stands for any struct of options.
type settings struct {
	Username    string
	Password    string
	DB          int
	PoolSize    int
	PoolFIFO    bool
	ClientName  string
	ReadTimeout time.Duration

	ConnMaxLifetime, ConnMaxLifetimeJitter time.Duration
}

var _ = Describe("a URL", func() {
	It("gives its servers, and sets the fields that its parameters name", func() {
		var opt settings
		servers, err := redisurl.Parse("redis://ann:s3cret@cache.example/2?pool_size=7&pool_fifo=true&client_name=api&read_timeout=1.5s", redisurl.Single, &opt)
		Expect(err).NotTo(HaveOccurred())
		Expect(servers).To(Equal(redisurl.Settings{Network: "tcp", Addrs: []string{"cache.example:6379"}, HasPassword: true}))
		Expect(opt).To(Equal(settings{Username: "ann", Password: "s3cret", DB: 2, PoolSize: 7, PoolFIFO: true, ClientName: "api", ReadTimeout: 1500 * time.Millisecond}))
	})

	It("asks for TLS with rediss://", func() {
		Expect(redisurl.Parse("rediss://cache.example", redisurl.Single, new(settings))).To(HaveField("TLS.ServerName", "cache.example"))
	})

	It("names a socket with unix://", func() {
		Expect(redisurl.Parse("unix:///run/redis.sock", redisurl.Single, new(settings))).To(
			Equal(redisurl.Settings{Network: "unix", Addrs: []string{"/run/redis.sock"}}))
	})

	It("names further servers only for a kind that has several, on the first one's port", func() {
		const url = "redis://a.example:7000?addr=b.example&addr=c.example:7002"
		Expect(redisurl.Parse(url, redisurl.Cluster, new(settings))).To(
			HaveField("Addrs", []string{"a.example:7000", "b.example:7000", "c.example:7002"}))
		_, err := redisurl.Parse(url, redisurl.Single, new(settings))
		Expect(err).To(MatchError(ContainSubstring("addr")))
	})

	DescribeTable("that is wrong gets an error which names the cause, and not the password",
		func(url, cause string) {
			_, err := redisurl.Parse(url, redisurl.Single, new(settings))
			Expect(err).To(MatchError(ContainSubstring(cause)))
			Expect(err.Error()).NotTo(ContainSubstring("s3cret"))
		},
		Entry(nil, "http://:s3cret@cache.example", "scheme"),
		Entry(nil, "redis://:s3cret@cache.example/first", "database"),
		Entry(nil, "redis://:s3cret@cache.example?pool_size=many", "pool_size"),
		Entry(nil, "redis://:s3cret@cache.example?max_retries=1", "max_retries"), // which settings lacks
	)
})
