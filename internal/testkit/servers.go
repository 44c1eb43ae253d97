// Package testkit holds what the suites share beyond redistest: servers other than Redis,
// and a check for leaked goroutines.
package testkit

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/redwing-go/redis/internal/plainresp"
	"github.com/redwing-go/redis/internal/serverproc"
	"github.com/redwing-go/redis/redistest"
)

// TB is the part of [testing.TB] and GinkgoT() that this package needs.
type TB interface {
	redistest.TB
	Skipf(format string, args ...any)
	TempDir() string
}

// Valkey returns the option with which redistest runs Valkey: VALKEY_SERVER, or else
// valkey-server from PATH. With neither, the test is skipped.
func Valkey(t TB) redistest.Option {
	t.Helper()
	return redistest.WithBinary(find(t, "VALKEY_SERVER", "valkey-server", "the valkey-server package of conda-forge"))
}

// Modules returns the option with which redistest loads the modules in REDIS_MODULES, which is a
// list of paths like PATH. There may be none.
func Modules() redistest.Option {
	return redistest.WithModules(filepath.SplitList(os.Getenv("REDIS_MODULES"))...)
}

// StartKvrocks runs Kvrocks, with RESP3 enabled, until the test ends, and returns its address.
// It runs KVROCKS_SERVER, or else kvrocks from PATH; with neither, the test is skipped.
func StartKvrocks(t TB) string {
	t.Helper()
	binary := find(t, "KVROCKS_SERVER", "kvrocks", "the kvrocks package of conda-forge")
	return start(t, binary, func(dir string, port *serverproc.Port) ([]string, error) {
		return []string{
			"--bind", serverproc.Host, "--port", strconv.Itoa(port.Number), "--dir", dir,
			"--resp3-enabled", "yes", "--workers", "2", "--log-dir", "stdout",
		}, nil
	})
}

// StartTwemproxy runs twemproxy in front of a server until the test ends, and returns its address.
// It runs NUTCRACKER, or else nutcracker from PATH; with neither, the test is skipped.
func StartTwemproxy(t TB, backend string) string {
	t.Helper()
	binary := find(t, "NUTCRACKER", "nutcracker", "Debian's nutcracker package")
	return start(t, binary, func(dir string, port *serverproc.Port) ([]string, error) {
		file := filepath.Join(dir, "nutcracker.yml")
		config := fmt.Sprintf("pool:\n  listen: %s\n  redis: true\n  servers:\n    - %s:1\n", port.Addr(), backend)
		args := []string{"--conf-file", file, "--stats-addr", serverproc.Host, "--stats-port", strconv.Itoa(port.Second)}
		return args, os.WriteFile(file, []byte(config), 0o600)
	})
}

func find(t TB, variable, program, source string) string {
	t.Helper()
	named := os.Getenv(variable)
	path, err := exec.LookPath(cmp.Or(named, program))
	switch {
	case err != nil && named != "":
		t.Fatalf("%s: %v", variable, err)
	case err != nil:
		t.Skipf("%s is not on PATH: install %s, or set %s", program, source, variable)
	}
	return path
}

func start(t TB, binary string, configure func(dir string, port *serverproc.Port) (args []string, err error)) string {
	t.Helper()
	addr, err := serverproc.Retry(func() (string, error) {
		port, err := serverproc.ReservePort()
		if err != nil {
			return "", err
		}
		t.Cleanup(port.Release)
		dir := t.TempDir()
		args, err := configure(dir, port)
		if err != nil {
			return "", err
		}
		proc, err := serverproc.Start(dir, binary, args...)
		if err != nil {
			return "", err
		}
		t.Cleanup(proc.Kill)
		return port.Addr(), proc.Await(func() error { return ping(port.Addr()) })
	})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return addr
}

func ping(addr string) error {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = plainresp.Do(conn, "PING")
	return err
}
