package pool_test

import (
	"io"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/pool"
)

var _ = Describe("Poll", func() {
	It("gives up on a silent socket, and sees a reply without consuming it", func() {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		defer listener.Close()
		client, err := net.Dial("tcp", listener.Addr().String())
		Expect(err).NotTo(HaveOccurred())
		defer client.Close()
		server, err := listener.Accept()
		Expect(err).NotTo(HaveOccurred())
		defer server.Close()

		c := pool.NewConn(client, 4096)
		Expect(c.Poll(time.Millisecond)).To(BeFalse())
		go io.WriteString(server, "+OK\r\n")
		Expect(c.Poll(time.Minute)).To(BeTrue())
		Expect(c.Reader.Reply()).To(Equal("OK"))
	})

	It("does not wait on a connection that hides its socket", func() {
		client, server := net.Pipe()
		defer server.Close()
		Expect(pool.NewConn(client, 4096).Poll(time.Hour)).To(BeFalse())
	})
})
