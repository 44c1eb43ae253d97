// Package playground finds a server for the examples to run against. It knows where to
// look for one, and nothing of what the examples do with it.
package playground

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/alicebob/miniredis/v2"

	"github.com/redwing-go/redis"
	"github.com/redwing-go/redis/redistest"
)

// Server is a server that an example may use.
type Server struct {
	// Options connect to it.
	Options *redis.Options
	// Description says what it is.
	Description string
	// Close stops it, if Open started it.
	Close func()
}

// Open returns the server that REDIS_URL names, else a throwaway real one with the
// modules of REDIS_MODULES, else an embedded miniredis.
func Open() (*Server, error) {
	if url := os.Getenv("REDIS_URL"); url != "" {
		opt, err := redis.ParseURL(url)
		if err != nil {
			return nil, err
		}
		return &Server{
			Options:     opt,
			Description: "the server at " + opt.Addr + ", from REDIS_URL",
			Close:       func() {},
		}, nil
	}
	server, err := redistest.Launch(redistest.WithModules(filepath.SplitList(os.Getenv("REDIS_MODULES"))...))
	if err == nil {
		return &Server{
			Options:     &redis.Options{Addr: server.Addr()},
			Description: "a throwaway Redis " + server.Version(),
			Close:       server.Close,
		}, nil
	}
	if !errors.Is(err, redistest.ErrNoServer) {
		return nil, err
	}
	mini, err := miniredis.Run()
	if err != nil {
		return nil, err
	}
	return &Server{
		Options:     &redis.Options{Addr: mini.Addr()},
		Description: "embedded miniredis, since no redis-server was found: its speed says little about a real server's",
		Close:       mini.Close,
	}, nil
}
