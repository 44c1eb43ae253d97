package options_test

import (
	"crypto/x509"
	"encoding/pem"
	"io/fs"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis"
	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/redistest"
)

func tempFile(data []byte) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "file.pem")
	Expect(os.WriteFile(path, data, 0o600)).To(Succeed())
	return path
}

// pemFiles writes out a server's certificate, which is also its authority and a client's, and its key.
func pemFiles(server *redistest.Server) (certFile, keyFile string) {
	GinkgoHelper()
	pair := server.TLSConfig().Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	Expect(err).NotTo(HaveOccurred())
	certFile = tempFile(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}))
	keyFile = tempFile(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	return certFile, keyFile
}

var _ = Describe("The TLS parameters", func() {
	It("give a client certificate, from two files or from one", func() {
		server := redistest.Start(GinkgoT(), redistest.WithTLS(), redistest.WithArgs("--tls-auth-clients", "yes"))
		cert, key := pemFiles(server)
		certPEM, _ := os.ReadFile(cert)
		keyPEM, _ := os.ReadFile(key)
		both := tempFile(append(certPEM, keyPEM...))

		Must(connectTo("rediss://%s?tls_ca_file=%s&tls_cert_file=%[2]s&tls_key_file=%s", server.Addr(), cert, key).Ping(ctx))
		Must(connectTo("rediss://%s?ssl_ca_certs=%s&ssl_certfile=%[2]s&ssl_keyfile=%s", server.Addr(), cert, key).Ping(ctx))
		Must(connectTo("rediss://%s?ssl_ca_certs=%s&ssl_certfile=%s", server.Addr(), cert, both).Ping(ctx))
		Expect(connectTo("rediss://%s?tls_ca_file=%s&max_retries=0", server.Addr(), cert).Ping(ctx).Err()).To(HaveOccurred())
	})

	It("check as much of the server's certificate as they say", func() {
		server := redistest.Start(GinkgoT(), redistest.WithTLS())
		ca, _ := pemFiles(server)
		otherCA, _ := pemFiles(redistest.Start(GinkgoT(), redistest.WithTLS()))
		ping := func(query string) error {
			return connectTo("rediss://%s?max_retries=0&%s", server.Addr(), query).Ping(ctx).Err()
		}
		unknownIssuer := MatchError(ContainSubstring("unknown authority"))

		Expect(ping("tls_ca_file=" + ca)).To(Succeed())
		Expect(ping("")).To(unknownIssuer)
		Expect(ping("tls_ca_file=" + otherCA)).To(unknownIssuer)
		Expect(ping("ssl_cert_reqs=none")).To(Succeed())
		Expect(ping("tls_server_name=other.test&tls_ca_file=" + ca)).To(MatchError(ContainSubstring("not other.test")))
		for _, anyName := range []string{"ssl_check_hostname=false", "verifyPeer=CA"} {
			Expect(ping(anyName + "&tls_server_name=other.test&tls_ca_file=" + ca)).To(Succeed())
			Expect(ping(anyName + "&tls_ca_file=" + otherCA)).To(unknownIssuer)
			Expect(ping(anyName)).To(unknownIssuer)
		}
	})

	It("name a file that is missing or wrong, in every parser", func() {
		cert, key := pemFiles(redistest.Start(GinkgoT(), redistest.WithTLS()))
		for _, parse := range parsers {
			Expect(parse("rediss://h?ssl_ca_certs=" + cert + ".missing")).Error().To(And(MatchError(fs.ErrNotExist), MatchError(ContainSubstring("ssl_ca_certs"))))
			Expect(parse("rediss://h?tls_ca_file=" + key)).Error().To(MatchError(ContainSubstring("tls_ca_file: the file holds no certificate")))
			Expect(parse("rediss://h?tls_cert_file=" + cert)).Error().To(MatchError(ContainSubstring("tls_cert_file or its key")))
		}
		Expect(redis.ParseURL("rediss://h?tls_cert_file=" + cert + "&tls_key_file=" + key)).To(HaveField("TLSConfig.Certificates", HaveLen(1)))
	})
})
