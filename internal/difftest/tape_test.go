package difftest_test

import (
	"context"
	"net"
	"strings"
	"sync"

	"github.com/redwing-go/redis/internal/testkit/fakeserver"
)

// A tape holds what a server last answered to this client. go-redis is given the
// same bytes, so replies that depend on time or chance compare too.
type tape struct {
	mu    sync.Mutex
	reply []byte
}

type tapedConn struct {
	net.Conn
	*tape
}

func (t *tape) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	return tapedConn{conn, t}, err
}

func (c tapedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	c.reply = nil
	c.mu.Unlock()
	return c.Conn.Write(p)
}

func (c tapedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reply = append(c.reply, p[:n]...)
	return n, err
}

func (t *tape) play(c *fakeserver.Conn, args []string) bool {
	setsUpClient := args[0] == "client" && !strings.EqualFold(args[1], "info")
	if args[0] == "hello" || setsUpClient {
		return false // the handshake
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	c.Write(string(t.reply))
	return true
}
