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
		servers, err := redisurl.ParseOne("redis://ann:s3cret@cache.example/2?pool_size=7&pool_fifo=true&client_name=api&read_timeout=1.5s", &opt)
		Expect(err).NotTo(HaveOccurred())
		Expect(servers).To(Equal(redisurl.Servers{Network: "tcp", Addrs: []string{"cache.example:6379"}, Username: "ann", Password: "s3cret"}))
		Expect(opt).To(Equal(settings{DB: 2, PoolSize: 7, PoolFIFO: true, ClientName: "api", ReadTimeout: 1500 * time.Millisecond}))
	})

	It("asks for TLS with rediss://", func() {
		Expect(redisurl.ParseOne("rediss://cache.example", new(settings))).To(HaveField("TLS.ServerName", "cache.example"))
	})

	It("names a socket with unix://", func() {
		Expect(redisurl.ParseOne("unix:///run/redis.sock", new(settings))).To(
			Equal(redisurl.Servers{Network: "unix", Addrs: []string{"/run/redis.sock"}}))
	})

	It("names further servers only for ParseMany, on the first one's port", func() {
		const url = "redis://a.example:7000?addr=b.example&addr=c.example:7002"
		Expect(redisurl.ParseMany(url, new(settings))).To(
			HaveField("Addrs", []string{"a.example:7000", "b.example:7000", "c.example:7002"}))
		_, err := redisurl.ParseOne(url, new(settings))
		Expect(err).To(MatchError(ContainSubstring("addr")))
	})

	DescribeTable("that is wrong gets an error which names the cause, and not the password",
		func(url, cause string) {
			_, err := redisurl.ParseOne(url, new(settings))
			Expect(err).To(MatchError(ContainSubstring(cause)))
			Expect(err.Error()).NotTo(ContainSubstring("s3cret"))
		},
		Entry(nil, "http://:s3cret@cache.example", "scheme"),
		Entry(nil, "redis://:s3cret@cache.example/first", "database"),
		Entry(nil, "redis://:s3cret@cache.example?pool_size=many", "pool_size"),
		Entry(nil, "redis://:s3cret@cache.example?max_retries=1", "max_retries"), // which settings lacks
	)
})
