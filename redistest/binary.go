package redistest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// ErrNoServer means that no server program was named and none is on PATH.
var ErrNoServer = errors.New("redistest: no server found: install redis-server or valkey-server " +
	"(apt install redis-server, brew install redis), or set REDIS_SERVER to its path")

type binary struct {
	path    string
	version version
	valkey  bool
}

var (
	banner    = regexp.MustCompile(`(?i)(redis )?server v=(\d+\.\d+\.\d+)`)
	inspected sync.Map // path to binary
)

// valkeyLevel is the Redis version that every Valkey reports as its redis_version.
var valkeyLevel = version{7, 2, 4}

func findBinary(name string) (binary, error) {
	name = cmp.Or(name, os.Getenv("REDIS_SERVER"))
	if name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return binary{}, fmt.Errorf("redistest: the server named by WithBinary or REDIS_SERVER: %w", err)
		}
		return inspect(path)
	}
	for _, name := range []string{"redis-server", "valkey-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return inspect(path)
		}
	}
	return binary{}, ErrNoServer
}

func inspect(path string) (binary, error) {
	if b, ok := inspected.Load(path); ok {
		return b.(binary), nil
	}
	out, err := exec.Command(path, "--version").Output()
	if err != nil {
		return binary{}, fmt.Errorf("redistest: %s --version: %w", path, err)
	}
	match := banner.FindStringSubmatch(string(out))
	if match == nil {
		return binary{}, fmt.Errorf("redistest: %s is not a Redis or Valkey server: its version is %.80q", path, out)
	}
	saysRedis := match[1] != ""
	b := binary{path: path, version: valkeyLevel, valkey: !saysRedis}
	if !b.valkey {
		b.version, _ = parseVersion(match[2])
	}
	inspected.Store(path, b)
	return b, nil
}

// version is major, minor and patch.
type version [3]int

func parseVersion(s string) (v version, ok bool) {
	s = strings.TrimPrefix(strings.TrimSpace(s), "v")
	for i, part := range strings.SplitN(s, ".", len(v)) {
		n, err := strconv.Atoi(part)
		if err != nil {
			return version{}, false
		}
		v[i] = n
	}
	return v, true
}

func (v version) atLeast(other version) bool { return slices.Compare(v[:], other[:]) >= 0 }

// Version returns the server's redis_version, such as "8.8.0". For every Valkey it is "7.2.4".
func (s *Server) Version() string {
	v := s.cfg.binary.version
	return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2])
}

// AtLeast reports whether [Server.Version] is the given one, such as "7" or "7.4", or later.
// It reports false for text that is not a version.
func (s *Server) AtLeast(version string) bool {
	v, ok := parseVersion(version)
	return ok && s.cfg.binary.version.atLeast(v)
}

// IsValkey reports whether the server is Valkey.
func (s *Server) IsValkey() bool { return s.cfg.binary.valkey }
