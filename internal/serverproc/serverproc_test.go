//go:build unix

package serverproc_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/serverproc"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

func TestServerProc(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "serverproc")
}

var errNotYet = errors.New("not yet")

// shell starts a script in dir, and kills it when the spec ends.
func shell(dir, script string) *serverproc.Process {
	GinkgoHelper()
	p, err := serverproc.Start(dir, "/bin/sh", "-c", script)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(p.Kill)
	return p
}

var _ = Describe("a Process", func() {
	It("runs in its directory until it is killed", func() {
		dir := GinkgoT().TempDir()
		p := shell(dir, "touch ready; exec sleep 600")
		Expect(p.Await(func() error {
			_, err := os.Stat(filepath.Join(dir, "ready"))
			return err
		})).To(Succeed())
		Expect(p.Exited()).To(BeFalse())
		p.Kill()
		Expect(p.Exited()).To(BeTrue())
	})

	DescribeTable("that exits early is explained by its log",
		func(script string, want OmegaMatcher) {
			Expect(shell(GinkgoT().TempDir(), script).Await(func() error { return errNotYet })).To(want)
		},
		Entry("with its status", "echo bad option >&2; exit 3", MatchError("sh did not start: exit status 3\nbad option\n")),
		Entry("as a taken port", "echo Address already in use", MatchError(serverproc.ErrPortTaken)),
	)

	It("is not started from a missing program", func() {
		dir := GinkgoT().TempDir()
		Expect(serverproc.Start(dir, filepath.Join(dir, "missing"))).Error().To(MatchError(os.ErrNotExist))
	})
})

var _ = It("reserves a port that is free for a server, and locked against other callers", func() {
	port, err := serverproc.ReservePort()
	Expect(err).NotTo(HaveOccurred())
	defer port.Release()
	Expect(net.ListenPacket("udp", port.Addr())).Error().To(MatchError(syscall.EADDRINUSE))
	listener, err := net.Listen("tcp", port.Addr())
	Expect(err).NotTo(HaveOccurred())
	Expect(listener.Close()).To(Succeed())
})

var _ = DescribeTable("Retry launches",
	func(failure error, want int) {
		launches := 0
		_, err := serverproc.Retry(func() (int, error) {
			launches++
			return 0, failure
		})
		Expect(err).To(MatchError(failure))
		Expect(launches).To(Equal(want))
	},
	Entry("five times while the port is taken", fmt.Errorf("launch: %w", serverproc.ErrPortTaken), 5),
	Entry("once for any other error", errNotYet, 1),
)

var _ = bubble.It("Poll gives up after 30 seconds, with the last error", func() {
	began := time.Now()
	Expect(serverproc.Poll(func() error { return errNotYet })).To(MatchError(errNotYet))
	Expect(time.Since(began)).To(BeNumerically("~", 30*time.Second, 20*time.Millisecond))
})
