// Package redistest starts real, throwaway Redis servers for tests. It knows how to set them
// up and make them fail. It knows no client, so it serves the tests of any.
//
//	func TestCache(t *testing.T) {
//		server := redistest.Start(t)
//		rdb := redis.NewClient(&redis.Options{Addr: server.Addr()})
//		defer rdb.Close()
//		...
//	}
//
// Each server is empty, listens on a free loopback port and keeps its files in a temporary
// directory. [StartSentinel] and [StartCluster] set up several servers that work together.
// The Start functions clean up when the test ends; the Launch functions are for programs,
// which call Close themselves. On Linux the servers also end if the test binary is killed.
//
// The program that runs is the one named by the environment variable REDIS_SERVER, or else
// redis-server or valkey-server from PATH. It must be Redis 6.2 or later, or Valkey.
// Without one, the test fails with [ErrNoServer].
package redistest

import (
	"fmt"

	"github.com/redwing-go/redis/internal/serverproc"
)

// TB is the part of [testing.TB] that this package needs. Ginkgo's GinkgoT() has it too.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// launch resolves the options and calls build, again if it loses a race for a port.
func launch[T any](opts []Option, build func(*config) (T, error)) (v T, err error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return v, err
	}
	v, err = serverproc.Retry(func() (T, error) { return build(cfg) })
	if err != nil {
		return v, fmt.Errorf("redistest: %w", err)
	}
	return v, nil
}

// adopt ties the result of a Launch function to a test.
func adopt[T interface{ Close() }](t TB, v T, err error) T {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
		return v
	}
	t.Cleanup(v.Close)
	return v
}
