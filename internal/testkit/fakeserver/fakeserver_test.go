package fakeserver_test

import (
	"bufio"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/plainresp"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

func TestFakeServer(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(10 * time.Second)
	RunSpecs(t, "fakeserver")
}

func dial(s *fakeserver.Server) net.Conn {
	GinkgoHelper()
	conn, err := net.Dial("tcp", s.Addr())
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(conn.Close)
	return conn
}

var _ = Describe("a scripted server", func() {
	It("answers a handshake and pings by itself", func() {
		s := fakeserver.Start(GinkgoT(), nil)
		for _, id := range []string{"1", "2"} {
			conn := dial(s)
			hello, err := plainresp.Do(conn, "HELLO", "2")
			Expect(err).NotTo(HaveOccurred())
			Expect(hello.Field("proto")).To(Equal("2"))
			Expect(hello.Field("id")).To(Equal(id))
			Expect(plainresp.Do(conn, "CLIENT", "SETINFO", "lib-name", "x")).To(HaveField("Text", "OK"))
			Expect(plainresp.Do(conn, "PING")).To(HaveField("Text", "PONG"))
			Expect(plainresp.Do(conn, "PING", "hi")).To(HaveField("Text", "hi"))
			Expect(plainresp.Do(conn, "HELLO", "3")).Error().To(MatchError(ContainSubstring(`"%4`)))
		}
		Expect(s.Accepted()).To(Equal(2))
	})

	It("lets its handler go first, and records the commands", func() {
		s := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
			if args[0] == "quit" {
				c.Close()
				return true
			}
			return fakeserver.Replies(map[string]string{"ping": "-LOADING\r\n"})(c, args)
		})
		conn := dial(s)
		Expect(plainresp.Do(conn, "PING")).Error().To(MatchError("LOADING"))
		Expect(plainresp.Do(conn, "GET", "K")).Error().To(MatchError(HavePrefix("ERR unknown command")))
		Expect(plainresp.Do(conn, "QUIT")).Error().To(MatchError(io.EOF))
		Expect(s.Commands()).To(Equal([][]string{{"ping"}, {"get", "K"}, {"quit"}}))
		Expect(s.Count("GET")).To(Equal(1))
	})

	It("serves others while a handler blocks, and ends that handler when it closes", func() {
		var returned atomic.Bool
		s := fakeserver.Start(GinkgoT(), func(c *fakeserver.Conn, args []string) bool {
			if args[0] != "block" {
				return false
			}
			<-c.Done()
			returned.Store(true)
			return true
		})
		blocked := dial(s)
		Expect(blocked.Write(plainresp.Encode("block"))).Error().NotTo(HaveOccurred())
		Eventually(s.Commands).Should(HaveLen(1))
		Expect(plainresp.Do(dial(s), "PING")).To(HaveField("Text", "PONG"))

		s.Close()
		Expect(returned.Load()).To(BeTrue())
		Expect(plainresp.Read(bufio.NewReader(blocked))).Error().To(MatchError(io.EOF))
	})
})
