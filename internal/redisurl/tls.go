package redisurl

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/redwing-go/redis/internal/address"
)

var (
	errTLSOff    = errors.New("redis: invalid URL: its scheme asks for TLS, and a parameter turns that off")
	errTLSSocket = errors.New("redis: invalid URL: a socket takes no TLS")
	errNoCert    = errors.New("redis: invalid URL: a client key needs its certificate, in tls_cert_file")
)

// A verification is how much of a server's certificate is checked.
type verification int

const (
	verifyAll    verification = iota
	verifyIssuer              // and not the name
	verifyNothing
)

// tlsParams gathers the parameters of TLS.
type tlsParams struct {
	isOn, isOff bool  // as the tls parameter says
	needsTLS    param // one that means nothing without TLS

	caFile, certFile, keyFile param
	serverName                string
	byNodeHost, byFirstHost   bool // as tls_verify_node_host says
	verify                    verification
	minVersion                uint16
}

func (t *tlsParams) set(param param) error {
	text := strings.TrimSpace(param.value)
	var err error
	switch param.key {
	case "tls":
		t.isOn, err = parseBool(text)
		t.isOff = !t.isOn && text != ""
		return err
	case "tlscafile":
		t.caFile = param
	case "tlscertfile":
		t.certFile = param
	case "tlskeyfile":
		t.keyFile = param
	case "tlsservername":
		t.serverName = text
	case "tlsverifynodehost":
		t.byNodeHost, err = parseBool(text)
		t.byFirstHost = !t.byNodeHost && text != ""
	case "sslprotocols":
		if strings.EqualFold(text, "tls13") {
			t.minVersion = tls.VersionTLS13
		}
	case "skipverify", "sslcertreqs", "sslcheckhostname", "verifypeer":
		var level verification
		level, err = parseVerification(param.key, text)
		t.verify = max(t.verify, level)
	default:
		return errUnknown
	}
	t.needsTLS = param
	return err
}

// parseVerification reads the parameters with which each client turns checks off.
func parseVerification(key, text string) (verification, error) {
	if text == "" {
		return verifyAll, nil
	}
	switch key {
	case "sslcertreqs":
		word := strings.TrimPrefix(strings.ToLower(text), "cert_")
		return choose(word, []string{"required", "optional", "none"}, verifyAll, verifyAll, verifyNothing)
	case "verifypeer":
		return choose(text, []string{"full", "ca", "none", "true", "false"}, verifyAll, verifyIssuer, verifyNothing, verifyAll, verifyNothing)
	}
	yes, err := parseBool(text)
	switch {
	case key == "skipverify" && yes:
		return verifyNothing, err
	case key == "sslcheckhostname" && !yes:
		return verifyIssuer, err
	}
	return verifyAll, err
}

func (p *parser) usesTLS() bool { return p.scheme.hasTLS || p.tls.isOn }

// readTLS makes the configuration, and reads the files for it.
func (p *parser) readTLS() error {
	t := &p.tls
	switch {
	case p.scheme.hasTLS && t.isOff:
		return errTLSOff
	case p.usesTLS() && p.scheme.topology == socket:
		return errTLSSocket
	case !p.usesTLS() && t.needsTLS.name != "":
		return fmt.Errorf("redis: unexpected option: %s needs TLS: write rediss:// or add ssl=true", t.needsTLS.name)
	case !p.usesTLS():
		return nil
	}
	p.TLS = &tls.Config{
		ServerName:         p.serverName(),
		MinVersion:         max(t.minVersion, tls.VersionTLS12),
		InsecureSkipVerify: t.verify != verifyAll,
	}
	if err := t.loadAuthorities(p.TLS); err != nil {
		return err
	}
	if t.verify == verifyIssuer {
		p.TLS.VerifyConnection = issuedBy(p.TLS.RootCAs)
	}
	return t.loadCertificate(p.TLS)
}

// serverName returns the name that every server's certificate must have, or "" for each
// server's own host.
//
// A cluster behind one name may announce its nodes by addresses that their certificates lack.
// The clients that have lists of hosts, or a scheme for sentinels, check each one's own.
func (p *parser) serverName() string {
	namesEach := len(address.WithoutBlanks(p.hosts)) > 1 || p.scheme.topology == sentinels
	switch {
	case p.tls.serverName != "":
		return p.tls.serverName
	case p.tls.byNodeHost, namesEach && !p.tls.byFirstHost:
		return ""
	}
	return address.Host(p.Addrs[0])
}

func (t *tlsParams) loadAuthorities(config *tls.Config) error {
	if address.IsBlank(t.caFile.value) {
		return nil
	}
	pem, err := readFile(t.caFile)
	if err != nil {
		return err
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return fmt.Errorf("redis: invalid %s: the file holds no certificate in PEM form", t.caFile.name)
	}
	return nil
}

// loadCertificate takes the key from the certificate's file, if it has none of its own.
func (t *tlsParams) loadCertificate(config *tls.Config) error {
	hasCert := !address.IsBlank(t.certFile.value)
	hasKey := !address.IsBlank(t.keyFile.value)
	switch {
	case hasKey && !hasCert:
		return errNoCert
	case !hasCert:
		return nil
	case !hasKey:
		t.keyFile = t.certFile
	}
	certPEM, certErr := readFile(t.certFile)
	keyPEM, keyErr := readFile(t.keyFile)
	if err := cmp.Or(certErr, keyErr); err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return fmt.Errorf("redis: invalid %s or its key: %w", t.certFile.name, err)
	}
	config.Certificates = []tls.Certificate{pair}
	return nil
}

// readFile reads the file that a parameter names. Its error leaves out the path, as it would
// any value.
func readFile(param param) ([]byte, error) {
	data, err := os.ReadFile(strings.TrimSpace(param.value))
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		return nil, fmt.Errorf("redis: invalid %s: the file cannot be read: %w", param.name, pathErr.Err)
	}
	return data, err
}

// issuedBy returns a check that a server's certificate leads to roots, whatever name it has.
// Nil roots are the system's.
func issuedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		chain := state.PeerCertificates // a client's handshake fails without one
		intermediates := x509.NewCertPool()
		for _, cert := range chain[1:] {
			intermediates.AddCert(cert)
		}
		_, err := chain[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
		if err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
		}
		return nil
	}
}
