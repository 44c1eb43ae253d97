package operations_test

import (
	"net"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
)

var _ = Describe("the default Dialer", func() {
	It("has TCP probe a connection after 30 s of silence", func() {
		conn, err := redis.NewDialer(nil)(ctx, "tcp", single.servers[0].Addr())
		Expect(err).NotTo(HaveOccurred())
		socket, err := Closing(conn).(*net.TCPConn).SyscallConn()
		Expect(err).NotTo(HaveOccurred())
		Expect(socket.Control(func(fd uintptr) {
			Expect(syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_KEEPALIVE)).To(Equal(1))
			Expect(syscall.GetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_KEEPIDLE)).To(Equal(30))
		})).To(Succeed())
	})
})
