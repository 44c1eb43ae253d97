package writes_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// A network makes one chosen request fail, whichever connection and server it is for.
type network struct {
	isDown   atomic.Bool // dials fail
	requests atomic.Int64

	mu    sync.Mutex // guards armed
	armed *mishap
}

// A mishap strikes the next request that has text in it.
type mishap struct {
	text string
	// keepsRequest says that the request does not arrive for now. Otherwise its reply is lost.
	keepsRequest bool
	then         func() // runs before the client learns of it

	struck  atomic.Bool
	conn    net.Conn
	request []byte
}

func (n *network) arm(m *mishap) *mishap {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.armed = m
	return m
}

// loseReply lets the server run the request, and then cuts the connection. The spec fails
// unless that happens.
func (n *network) loseReply(text string, then ...func()) {
	m := n.arm(&mishap{text: text, then: inTurn(then)})
	DeferCleanup(func() { Expect(m.struck.Load()).To(BeTrue(), "no reply was lost") })
}

// holdRequest tells the client that the connection is cut. deliver hands the server the request
// after all, and returns the beginning of its reply.
func (n *network) holdRequest(text string, then ...func()) (deliver func() string) {
	m := n.arm(&mishap{text: text, keepsRequest: true, then: inTurn(then)})
	DeferCleanup(func() {
		Expect(m.struck.Load()).To(BeTrue(), "no request was held")
		_ = m.conn.Close()
	})
	return func() string {
		GinkgoHelper()
		Expect(m.struck.Load()).To(BeTrue(), "no request was held")
		Expect(m.conn.SetDeadline(time.Now().Add(time.Minute))).To(Succeed())
		Expect(m.conn.Write(m.request)).To(Equal(len(m.request)))
		reply := make([]byte, 4096)
		size, err := m.conn.Read(reply)
		Expect(err).NotTo(HaveOccurred())
		return string(reply[:size])
	}
}

func inTurn(steps []func()) func() {
	return func() {
		for _, step := range steps {
			step()
		}
	}
}

func (n *network) goDown() { n.isDown.Store(true) }

func (n *network) take(request []byte) *mishap {
	n.mu.Lock()
	defer n.mu.Unlock()
	m := n.armed
	if m == nil || !bytes.Contains(request, []byte(m.text)) {
		return nil
	}
	n.armed = nil
	return m
}

func (n *network) dial(ctx context.Context, kind, addr string) (net.Conn, error) {
	if n.isDown.Load() {
		return nil, &net.OpError{Op: "dial", Net: kind, Err: syscall.ECONNREFUSED}
	}
	conn, err := new(net.Dialer).DialContext(ctx, kind, addr)
	if err != nil {
		return nil, err
	}
	return &faultyConn{TCPConn: conn.(*net.TCPConn), network: n}, nil
}

// A faultyConn shows its socket, or else the client would read ahead while it is idle.
type faultyConn struct {
	*net.TCPConn
	network *network
	mishap  atomic.Pointer[mishap]
}

func (c *faultyConn) isKept() bool {
	m := c.mishap.Load()
	return m != nil && m.keepsRequest
}

func (c *faultyConn) Write(request []byte) (int, error) {
	c.network.requests.Add(1)
	if m := c.network.take(request); m != nil {
		m.conn = c.TCPConn
		m.request = bytes.Clone(request)
		c.mishap.Store(m)
	}
	if c.isKept() {
		return len(request), nil
	}
	return c.TCPConn.Write(request)
}

func (c *faultyConn) Read(reply []byte) (size int, err error) {
	if !c.isKept() {
		size, err = c.TCPConn.Read(reply)
	}
	m := c.mishap.Load()
	switch {
	case m == nil, err != nil:
		return size, err
	case bytes.HasPrefix(reply[:size], []byte("-NOSCRIPT")): // the request comes again, with its source
		c.mishap.Store(nil)
		c.network.arm(m)
		return size, nil
	case m.struck.CompareAndSwap(false, true):
		defer GinkgoRecover()
		m.then()
	}
	return 0, io.EOF
}

func (c *faultyConn) Close() error {
	if c.isKept() {
		return nil
	}
	return c.TCPConn.Close()
}
