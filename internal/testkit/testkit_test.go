package testkit_test

import (
	"net"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/plainresp"
	"github.com/redwing-go/redis/internal/testkit"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

func TestTestkit(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "testkit")
}

func dial(addr string) net.Conn {
	GinkgoHelper()
	conn, err := net.Dial("tcp", addr)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { conn.Close() })
	return conn
}

var _ = It("starts Kvrocks with JSON and RESP3", func() {
	conn := dial(testkit.StartKvrocks(GinkgoT()))
	Expect(plainresp.Do(conn, "JSON.SET", "k", "$", "1")).To(HaveField("Text", "OK"))
	Expect(plainresp.Do(conn, "HELLO", "3")).Error().To(MatchError(ContainSubstring(`not RESP2: "%`)))
})

var _ = It("starts twemproxy in front of a server", func() {
	backend := redistest.Start(GinkgoT()).Addr()
	Expect(plainresp.Do(dial(testkit.StartTwemproxy(GinkgoT(), backend)), "SET", "k", "v")).To(HaveField("Text", "OK"))
	Expect(plainresp.Do(dial(backend), "GET", "k")).To(HaveField("Text", "v"))
})

var _ = It("reports a leaked goroutine, but not those of the test tools", func() {
	before := testkit.Goroutines()
	redistest.Start(GinkgoT())
	proxy := faultproxy.Start(GinkgoT(), fakeserver.Start(GinkgoT(), nil).Addr())
	Expect(plainresp.Do(dial(proxy.Addr()), "PING")).To(HaveField("Text", "PONG"))

	release := make(chan struct{})
	go func() { <-release }()
	Eventually(before.Leaked, "5s").Should(HaveLen(1))
	close(release)
	before.ExpectNoLeaks()
})
