package address_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/address"
)

func TestAddress(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "address")
}

var _ = Describe("Normalize", func() {
	DescribeTable("cleans what people type",
		func(network, addr, wantNetwork, wantAddr string) {
			network, addr, err := address.Normalize(network, addr, false)
			Expect(err).NotTo(HaveOccurred())
			Expect(network).To(Equal(wantNetwork))
			Expect(addr).To(Equal(wantAddr))
		},
		Entry(nil, "", "", "tcp", "localhost:6379"),
		Entry(nil, "", " cache.test ", "tcp", "cache.test:6379"),
		Entry(nil, " TCP4 ", "cache.test : 7000", "tcp4", "cache.test:7000"),
		Entry(nil, "", "cache.test:", "tcp", "cache.test:6379"),
		Entry(nil, "", ":7000", "tcp", ":7000"),
		Entry(nil, "", "127.1:7000", "tcp", "127.1:7000"),
		Entry(nil, "", "123456789012", "tcp", "123456789012:6379"), // a container's ID
		Entry(nil, "", "cache.test.:7000", "tcp", "cache.test.:7000"),
		Entry(nil, "", "::1", "tcp", "[::1]:6379"),
		Entry(nil, "", "[::1]", "tcp", "[::1]:6379"),
		Entry(nil, "", "[fe80::1%eth0]:7000", "tcp", "[fe80::1%eth0]:7000"),
		Entry(nil, "", "1:2:3:4:5:6:7:8:7000", "tcp", "[1:2:3:4:5:6:7:8]:7000"),
		Entry(nil, "", "/run/redis@main.sock", "unix", "/run/redis@main.sock"),
		Entry(nil, "unix", "redis.sock", "unix", "redis.sock"),
	)

	DescribeTable("refuses an address, names the cause and quotes nothing",
		func(addr, cause string) {
			_, clean, err := address.Normalize("", addr, false)
			Expect(err).To(MatchError(ContainSubstring(cause)))
			Expect(err.Error()).NotTo(ContainSubstring("hunter2"))
			Expect(clean).To(Equal(address.Invalid))
		},
		Entry(nil, address.BlankList, "is blank"),
		Entry(nil, "redis://cache.test", "use ParseURL"),
		Entry(nil, "me:hunter2@cache.test", "use ParseURL"),
		Entry(nil, "cache.test:6379,password=hunter2", "use ParseURL"),
		Entry(nil, "cache.test:6379:hunter2", "use ParseURL"),
		Entry(nil, "/run/redis.sock?password=hunter2", "use ParseURL"),
		Entry(nil, "cache.test:hunter2", "not host:port"),
		Entry(nil, "cache.test:65536", "not host:port"),
		Entry(nil, "cache test", "not host:port"),
		Entry(nil, "::1:6379", "in brackets"),
		Entry(nil, "hunter2 hunter2", "a space"),
		Entry(nil, "'hunter2'", "quotes"),
		Entry(nil, "${hunter2}", "not filled in"),
		Entry(nil, "cache.test:6379,hunter2", "a list"),
	)

	It("leaves any name to a program's own dialer, but no password", func() {
		_, addr, err := address.Normalize("", " project:region:cache ", true)
		Expect(err).NotTo(HaveOccurred())
		Expect(addr).To(Equal("project:region:cache"))

		_, addr, err = address.Normalize("", "me:hunter2@cache.test", true)
		Expect(err).To(MatchError(ContainSubstring("use ParseURL")))
		Expect(addr).To(Equal(address.Invalid))
	})
})

var _ = Describe("Clean", func() {
	It("adds the usual port only where there is none", func() {
		Expect(address.Clean("cache.test", "26379")).To(Equal("cache.test:26379"))
		Expect(address.Clean("cache.test:1", "26379")).To(Equal("cache.test:1"))
	})
})

var _ = DescribeTable("Shown hides only what may hold a password",
	func(addr, want string) { Expect(address.Shown(addr)).To(Equal(want)) },
	Entry(nil, " cache.test:6379 ", " cache.test:6379 "),
	Entry(nil, "2001:0:1::1", "2001:0:1::1"),
	Entry(nil, "/run/redis@main.sock", "/run/redis@main.sock"),
	Entry(nil, "redis://:hunter2@cache.test", address.Invalid),
	Entry(nil, "cache.test:6379 hunter2", address.Invalid),
	Entry(nil, " /run/redis.sock;password=hunter2", address.Invalid),
)

var _ = DescribeTable("Host",
	func(addr, want string) { Expect(address.Host(addr)).To(Equal(want)) },
	Entry(nil, "cache.test:6379", "cache.test"),
	Entry(nil, "cache.test", "cache.test"),
	Entry(nil, "[::1]:6379", "::1"),
	Entry(nil, "::1:6379", ""),
)

var _ = Describe("WithoutBlanks", func() {
	It("drops the blank addresses from a copy", func() {
		given := []string{"", "a", " \t", "b"}
		Expect(address.WithoutBlanks(given)).To(Equal([]string{"a", "b"}))
		Expect(given).To(Equal([]string{"", "a", " \t", "b"}))
	})
})
