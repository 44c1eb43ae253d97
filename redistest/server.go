package redistest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/redwing-go/redis/internal/serverproc"
)

const (
	configFile = "server.conf"
	certFile   = "tls.pem"
)

var errNotRunning = errors.New("redistest: the server is not running")

// Server is one server process. Its methods are safe for concurrent use.
type Server struct {
	cfg  *config
	dir  string
	port *serverproc.Port
	args []string

	mu     sync.Mutex // guards the fields below
	proc   *serverproc.Process
	paused bool
	closed bool
}

// Start runs a server until the test ends, and fails the test if it cannot.
// The server accepts DEBUG and MODULE, and saves nothing unless it is told to.
func Start(t TB, opts ...Option) *Server {
	t.Helper()
	s, err := Launch(opts...)
	return adopt(t, s, err)
}

// Launch is [Start] for programs. The caller must call Close.
func Launch(opts ...Option) (*Server, error) {
	return launch(opts, func(cfg *config) (*Server, error) {
		s, err := newServer(cfg)
		if err != nil {
			return nil, err
		}
		if err := s.boot(cfg.args, cfg.dataDirectives()); err != nil {
			s.Close()
			return nil, err
		}
		return s, nil
	})
}

// newServer gives a server its address and directory, but does not run it.
func newServer(cfg *config) (*Server, error) {
	port, err := serverproc.ReservePort()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "redistest")
	if err != nil {
		port.Release()
		return nil, err
	}
	return &Server{cfg: cfg, dir: dir, port: port}, nil
}

// boot writes the server's files and runs it for the first time.
func (s *Server) boot(args, directives []string) error {
	lines := []string{"bind " + serverproc.Host}
	switch {
	case s.cfg.unixSocket:
		lines = append(lines, "port 0", "unixsocket "+quote(s.Addr()))
	case s.cfg.useTLS:
		if err := os.WriteFile(filepath.Join(s.dir, certFile), s.cfg.cert.pem, 0o600); err != nil {
			return err
		}
		lines = append(lines, "port 0", fmt.Sprint("tls-port ", s.port.Number),
			"tls-cert-file "+certFile, "tls-key-file "+certFile, "tls-ca-cert-file "+certFile,
			"tls-auth-clients no", "tls-replication yes", "tls-cluster yes")
	default:
		lines = append(lines, fmt.Sprint("port ", s.port.Number))
	}
	if s.cfg.password != "" {
		lines = append(lines, "requirepass "+quote(s.cfg.password))
	}
	text := strings.Join(append(lines, directives...), "\n") + "\n"
	if err := os.WriteFile(filepath.Join(s.dir, configFile), []byte(text), 0o600); err != nil {
		return err
	}
	s.args = append([]string{configFile}, args...)
	return s.run()
}

func (s *Server) run() error {
	proc, err := serverproc.Start(s.dir, s.cfg.binary.path, s.args...)
	if err != nil {
		return err
	}
	s.proc = proc
	s.paused = false
	return proc.Await(s.serving)
}

// Addr returns the server's host:port, or the path of its Unix socket.
func (s *Server) Addr() string {
	if s.cfg.unixSocket {
		return filepath.Join(s.dir, "redis.sock")
	}
	return s.port.Addr()
}

// Kill ends the server as a crash would, and waits until it is gone.
func (s *Server) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kill()
}

func (s *Server) kill() {
	if s.proc != nil {
		s.proc.Kill()
	}
}

// Restart kills the server if it runs, and starts it again at the same address and with
// the same files. Data that it had not saved is gone.
func (s *Server) Restart() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errors.New("redistest: the server is closed")
	}
	s.kill()
	if _, err := serverproc.Retry(func() (*Server, error) { return s, s.run() }); err != nil {
		return fmt.Errorf("redistest: %w", err)
	}
	return nil
}

// Pause makes the server hang: connections stay open and new ones succeed, but nothing is
// answered until Resume. On Windows it returns [errors.ErrUnsupported].
func (s *Server) Pause() error { return s.setPaused(true, (*serverproc.Process).Pause) }

// Resume lets a paused server go on.
func (s *Server) Resume() error { return s.setPaused(false, (*serverproc.Process).Resume) }

func (s *Server) setPaused(paused bool, signal func(*serverproc.Process) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proc.Exited() {
		return errNotRunning
	}
	if err := signal(s.proc); err != nil {
		return fmt.Errorf("redistest: %w", err)
	}
	s.paused = paused
	return nil
}

// responsive reports whether the server is neither dead nor paused.
func (s *Server) responsive() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.paused && !s.proc.Exited()
}

// Close kills the server and removes its files. Calling it again does nothing.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.closed = true
	s.kill()
	s.port.Release()
	_ = os.RemoveAll(s.dir) // A leftover temporary file is no reason to fail a test.
}
