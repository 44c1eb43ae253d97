package redistest_test

import (
	"crypto/tls"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/plainresp"
	"github.com/redwing-go/redis/redistest"
)

const password = `a "hard" \pass` + "\nword"

func TestRedistest(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "redistest")
}

func dial(s *redistest.Server) (net.Conn, error) {
	switch {
	case s.TLSConfig() != nil:
		return tls.Dial("tcp", s.Addr(), s.TLSConfig())
	case filepath.IsAbs(s.Addr()):
		return net.Dial("unix", s.Addr())
	}
	return net.Dial("tcp", s.Addr())
}

// do runs a command, after logging in if the server asks for that.
func do(s *redistest.Server, args ...string) (string, error) {
	conn, err := dial(s)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	reply, err := plainresp.Do(conn, args...)
	if err != nil && strings.HasPrefix(err.Error(), "NOAUTH") {
		_, err = plainresp.Do(conn, "AUTH", password)
		if err == nil {
			reply, err = plainresp.Do(conn, args...)
		}
	}
	return reply.Text, err
}

var _ = Describe("Server", func() {
	DescribeTable("serves, and comes back empty at the same address",
		func(opts ...redistest.Option) {
			s := redistest.Start(GinkgoT(), opts...)
			addr := s.Addr()
			Expect(do(s, "SET", "k", "v")).To(Equal("OK"))
			Expect(do(s, "DEBUG", "SLEEP", "0")).To(Equal("OK"))

			s.Kill()
			Expect(dial(s)).Error().To(HaveOccurred())
			Expect(s.Pause()).To(MatchError(ContainSubstring("not running")))

			Expect(s.Restart()).To(Succeed())
			Expect(s.Addr()).To(Equal(addr))
			Expect(do(s, "DBSIZE")).To(Equal("0"))
		},
		Entry("by default"),
		Entry("over TLS", redistest.WithTLS()),
		Entry("over mutual TLS", redistest.WithTLS(), redistest.WithArgs("--tls-auth-clients", "yes")),
		Entry("on a Unix socket", redistest.WithUnixSocket()),
		Entry("with a password", redistest.WithPassword(password)),
	)

	DescribeTable("requires its password", func(opt redistest.Option) {
		conn, err := dial(redistest.Start(GinkgoT(), opt))
		Expect(err).NotTo(HaveOccurred())
		defer conn.Close()
		Expect(plainresp.Do(conn, "PING")).Error().To(MatchError(HavePrefix("NOAUTH")))
	},
		Entry("from the option", redistest.WithPassword(password)),
		Entry("from arguments", redistest.WithArgs("--requirepass", "other")),
	)

	It("answers only after a pause has ended", func() {
		s := redistest.Start(GinkgoT())
		Expect(s.Pause()).To(Succeed())
		replies := make(chan string, 1)
		go func() {
			reply, _ := do(s, "PING")
			replies <- reply
		}()
		Consistently(replies, 100*time.Millisecond).ShouldNot(Receive())
		Expect(s.Resume()).To(Succeed())
		Eventually(replies, 10*time.Second).Should(Receive(Equal("PONG")))
	})

	It("knows its version", func() {
		s := redistest.Start(GinkgoT())
		info, err := do(s, "INFO", "server")
		Expect(err).NotTo(HaveOccurred())
		Expect(info).To(ContainSubstring("redis_version:" + s.Version() + "\r"))
		Expect(s.IsValkey()).To(Equal(strings.Contains(info, "valkey_version")))
		for version, want := range map[string]bool{"6": true, "v6.2": true, s.Version(): true, "10.0": false, "new": false} {
			Expect(s.AtLeast(version)).To(Equal(want), version)
		}
	})

	It("leaves nothing after Close", func() {
		s, err := redistest.Launch(redistest.WithUnixSocket())
		Expect(err).NotTo(HaveOccurred())
		s.Close()
		s.Close()
		Expect(filepath.Dir(s.Addr())).NotTo(BeADirectory())
		Expect(s.Restart()).To(MatchError(ContainSubstring("closed")))
	})

	It("names the cause when it cannot start", func() {
		Expect(redistest.Launch(redistest.WithArgs("--no-such-setting", "1"))).Error().
			To(MatchError(ContainSubstring("no-such-setting")))
		Expect(redistest.Launch(redistest.WithBinary(filepath.Join(os.TempDir(), "no-such-server")))).Error().
			To(MatchError(ContainSubstring("no-such-server")))
		Expect(redistest.Launch(redistest.WithModules("no-such-module.so"))).Error().
			To(MatchError(ContainSubstring("no-such-module.so")))
		Expect(redistest.Launch(redistest.WithModules("server_test.go"))).Error().
			To(MatchError(MatchRegexp(`load module from /.*server_test.go`)))
		Expect(redistest.LaunchCluster(0, 0)).Error().To(MatchError(ContainSubstring("at least 1 master")))
		Expect(redistest.LaunchSentinel(1, 1, redistest.WithUnixSocket())).Error().
			To(MatchError(ContainSubstring("single server")))

		GinkgoT().Setenv("REDIS_SERVER", "")
		GinkgoT().Setenv("PATH", GinkgoT().TempDir())
		Expect(redistest.Launch()).Error().To(MatchError(redistest.ErrNoServer))
	})
})
