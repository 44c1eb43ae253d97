package cache_test

import (
	"bufio"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"testing/synctest"

	"github.com/redwing-go/redis/internal/plainresp"
	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

var bulk = fakeserver.Bulk

// A server answers each command from its script. By default, a key has no expiry and
// its own name as its value, and no untracked command has been run.
type server struct {
	conn net.Conn

	mu      sync.Mutex        // guards the fields below
	script  map[string]string // replies, by command line
	seen    []string          // command lines
	stalled bool
	owed    string // the replies that a stall holds back
}

func (s *server) serve() {
	requests := bufio.NewReader(s.conn)
	for {
		command, err := plainresp.Read(requests)
		if err != nil {
			return
		}
		s.handle(command.Strings())
	}
}

func (s *server) handle(args []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	line := strings.Join(args, " ")
	s.seen = append(s.seen, line)
	reply, scripted := s.script[line]
	if !scripted {
		reply = defaultReply(args)
	}
	if s.stalled {
		s.owed += reply
		return
	}
	io.WriteString(s.conn, reply)
}

func defaultReply(args []string) string {
	switch args[0] {
	case "ping":
		return "+PONG\r\n"
	case "pttl":
		return noExpiry
	case "info":
		return commandStats()
	case "get":
		return bulk(args[1])
	}
	return string(plainresp.Encode(args[1:]...))
}

const noExpiry = ":-1\r\n"

func commandStats(lines ...string) string {
	return bulk("# Commandstats\r\n" + strings.Join(lines, "\r\n") + "\r\n")
}

// answer sets the reply to a command line.
func (s *server) answer(line, reply string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script[line] = reply
}

// commands returns the command lines so far.
func (s *server) commands() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

// count returns how often a command line has come.
func (s *server) count(line string) int {
	return len(slices.DeleteFunc(s.commands(), func(seen string) bool { return seen != line }))
}

// stall holds back replies until resume.
func (s *server) stall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stalled = true
}

// deliver sends the next n bytes that a stall has held back.
func (s *server) deliver(n int) {
	s.mu.Lock()
	part := s.owed[:n]
	s.owed = s.owed[n:]
	s.mu.Unlock()
	s.send(part)
}

func (s *server) resume() {
	s.mu.Lock()
	s.stalled = false
	n := len(s.owed)
	s.mu.Unlock()
	s.deliver(n)
}

// send writes raw bytes at once, also during a stall.
func (s *server) send(raw string) {
	io.WriteString(s.conn, raw)
	synctest.Wait()
}

func (s *server) invalidate(keys ...string) {
	s.send(">2\r\n" + bulk("invalidate") + string(plainresp.Encode(keys...)))
}

// announceFlush sends the invalidation that follows FLUSHALL.
func (s *server) announceFlush() { s.send(">2\r\n" + bulk("invalidate") + "_\r\n") }

func (s *server) hangUp() {
	s.conn.Close()
	synctest.Wait()
}
