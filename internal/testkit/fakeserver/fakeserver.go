// Package fakeserver is a scripted RESP server, for replies that no real server gives on request.
package fakeserver

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/redwing-go/redis/internal/plainresp"
	"github.com/redwing-go/redis/internal/serverproc"
	"github.com/redwing-go/redis/redistest"
)

// Handler answers one command, whose name in args[0] is in lower case. It returns false to leave
// the command to the default answers: those to HELLO, CLIENT SETINFO and PING, and "unknown command".
// Calls for one connection come in order; calls for different connections run at once.
type Handler func(c *Conn, args []string) (handled bool)

// Replies returns a handler that answers the commands with these lower-case names with raw bytes.
func Replies(byName map[string]string) Handler {
	return func(c *Conn, args []string) bool {
		raw, ok := byName[args[0]]
		if ok {
			c.Write(raw)
		}
		return ok
	}
}

// Conn is a client's connection. It may be used from any goroutine, also after the handler returns.
type Conn struct {
	// ID counts connections from 1, in the order in which they were accepted.
	ID int

	conn net.Conn
	done <-chan struct{}
}

// Write sends raw bytes. If the client has gone, they are dropped.
func (c *Conn) Write(raw string) { _, _ = io.WriteString(c.conn, raw) }

// Close hangs up.
func (c *Conn) Close() { _ = c.conn.Close() }

// Done is closed when the server is. A handler that blocks must also wait on it.
func (c *Conn) Done() <-chan struct{} { return c.done }

// Server is a scripted server on a loopback port.
type Server struct {
	handler  Handler
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup

	mu       sync.Mutex // guards the fields below
	commands [][]string
	accepted int
}

// Start runs a server until the test ends. The handler may be nil.
func Start(t redistest.TB, handler Handler) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", net.JoinHostPort(serverproc.Host, "0"))
	if err != nil {
		t.Fatalf("fakeserver: %v", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{handler: handler, listener: listener, stop: stop}
	s.running.Go(func() { s.accept(ctx) })
	t.Cleanup(s.Close)
	return s
}

// Addr returns the server's host:port.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// Commands returns every command received so far, with its name in lower case.
func (s *Server) Commands() [][]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.commands)
}

// Count returns how many commands of this name have been received.
func (s *Server) Count(name string) int {
	return len(slices.DeleteFunc(s.Commands(), func(args []string) bool { return !strings.EqualFold(args[0], name) }))
}

// Accepted returns how many connections the server has accepted.
func (s *Server) Accepted() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.accepted
}

// Close hangs up on all clients and waits for the handlers to return.
func (s *Server) Close() {
	_ = s.listener.Close()
	s.stop()
	s.running.Wait()
}

func (s *Server) accept(ctx context.Context) {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		s.mu.Lock()
		s.accepted++
		c := &Conn{ID: s.accepted, conn: conn, done: ctx.Done()}
		s.mu.Unlock()
		s.running.Go(func() { s.serve(ctx, c) })
	}
}

func (s *Server) serve(ctx context.Context, c *Conn) {
	defer c.Close()
	defer context.AfterFunc(ctx, c.Close)()
	r := bufio.NewReader(c.conn)
	for {
		command, err := plainresp.Read(r)
		if err != nil || len(command.Items) == 0 {
			return
		}
		args := command.Strings()
		args[0] = strings.ToLower(args[0])
		s.mu.Lock()
		s.commands = append(s.commands, slices.Clone(args))
		s.mu.Unlock()
		if s.handler == nil || !s.handler(c, args) {
			c.Write(defaultReply(c, args))
		}
	}
}

// Bulk returns s as a bulk string.
func Bulk(s string) string { return fmt.Sprintf("$%d\r\n%s\r\n", len(s), s) }

func defaultReply(c *Conn, args []string) string {
	name := args[0]
	var first string
	if len(args) > 1 {
		first = args[1]
	}
	switch {
	case name == "hello" && first == "3":
		return "%4\r\n" + helloFields(3, c.ID)
	case name == "hello":
		return "*8\r\n" + helloFields(2, c.ID)
	case name == "client" && strings.EqualFold(first, "setinfo"):
		return "+OK\r\n"
	case name == "ping" && len(args) > 1:
		return Bulk(first)
	case name == "ping":
		return "+PONG\r\n"
	}
	return fmt.Sprintf("-ERR unknown command %q\r\n", name)
}

// helloFields returns the four names and values of a reply to HELLO.
func helloFields(protocol, id int) string {
	return Bulk("server") + Bulk("redis") + Bulk("version") + Bulk("8.8.0") +
		fmt.Sprintf("%s:%d\r\n%s:%d\r\n", Bulk("proto"), protocol, Bulk("id"), id)
}
