package redistest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Option changes how servers are started.
type Option func(*config)

// WithArgs adds configuration in command-line form, such as "--maxmemory", "10mb".
// It overrides this package's defaults. Sentinels do not get it; their master and replicas do.
func WithArgs(args ...string) Option {
	return func(c *config) { c.args = append(c.args, args...) }
}

// WithModules loads the modules at these paths, such as redisearch.so, into every server that holds data.
func WithModules(paths ...string) Option {
	return func(c *config) { c.modules = append(c.modules, paths...) }
}

// WithPassword makes every server, sentinels included, require a password of its default user.
func WithPassword(password string) Option {
	return func(c *config) { c.password = password }
}

// WithTLS makes every server speak only TLS, with a certificate made for the occasion.
// Clients connect with [Server.TLSConfig].
func WithTLS() Option {
	return func(c *config) { c.useTLS = true }
}

// WithUnixSocket makes a single server listen on a Unix socket and not on TCP.
func WithUnixSocket() Option {
	return func(c *config) { c.unixSocket = true }
}

// WithBinary names the server program, in place of REDIS_SERVER and PATH.
func WithBinary(path string) Option {
	return func(c *config) { c.binaryName = path }
}

// config is what all servers of one set-up share.
type config struct {
	args       []string
	modules    []string
	password   string
	useTLS     bool
	unixSocket bool
	binaryName string

	binary binary
	cert   *certificate // nil without TLS
}

func newConfig(opts []Option) (*config, error) {
	c := new(config)
	for _, opt := range opts {
		opt(c)
	}
	if c.useTLS && c.unixSocket {
		return nil, errors.New("redistest: a server cannot speak TLS on a Unix socket")
	}
	var err error
	c.binary, err = findBinary(c.binaryName)
	if err != nil {
		return nil, err
	}
	for i, path := range c.modules {
		c.modules[i], err = findModule(path)
		if err != nil {
			return nil, fmt.Errorf("redistest: a module named by WithModules: %w", err)
		}
	}
	if c.useTLS {
		c.cert, err = newCertificate()
		if err != nil {
			return nil, fmt.Errorf("redistest: making a certificate: %w", err)
		}
	}
	return c, nil
}

// findModule returns the absolute path of a module, since a server runs in a directory of its own.
func findModule(path string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// dataDirectives configure a server that holds data, as opposed to a sentinel.
func (c *config) dataDirectives() []string {
	lines := []string{`save ""`, "repl-diskless-sync-delay 0"}
	if c.binary.version.atLeast(version{7}) {
		lines = append(lines, "enable-debug-command yes", "enable-module-command yes")
	}
	if c.password != "" {
		lines = append(lines, "masterauth "+quote(c.password))
	}
	for _, path := range c.modules {
		lines = append(lines, "loadmodule "+quote(path))
	}
	return lines
}

// quote makes any bytes one word of a configuration file.
func quote(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		fmt.Fprintf(&b, `\x%02x`, c)
	}
	return `"` + b.String() + `"`
}
