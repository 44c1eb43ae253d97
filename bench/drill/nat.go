package main

import (
	"io"
	"net"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/serverproc"
)

// A nat forwards connections to a server, and forgets each that has carried nothing for a while.
// It tells neither end: what they send from then on is dropped. TCP keep-alives are no traffic to it.
type nat struct {
	listener net.Listener
	target   string
	memory   time.Duration
}

func startNAT(target string, memory time.Duration) (*nat, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(serverproc.Host, "0"))
	if err != nil {
		return nil, err
	}
	n := &nat{listener: listener, target: target, memory: memory}
	go n.serve()
	return n, nil
}

func (n *nat) addr() string { return n.listener.Addr().String() }

// close stops new flows. Each open one ends with either of its connections.
func (n *nat) close() { _ = n.listener.Close() }

func (n *nat) serve() {
	for {
		inside, err := n.listener.Accept()
		if err != nil {
			return
		}
		go n.forward(inside)
	}
}

func (n *nat) forward(inside net.Conn) {
	defer inside.Close()
	outside, err := net.Dial("tcp", n.target)
	if err != nil {
		return
	}
	f := &flow{memory: n.memory, lastUsed: time.Now()}
	carry := func(to, from net.Conn) {
		_, _ = io.Copy(leg{f, to}, from) // however it ends, the flow is over
		_ = to.Close()
	}
	go carry(outside, inside)
	carry(inside, outside)
}

// A flow is the nat's entry for one connection.
type flow struct {
	memory time.Duration

	mu       sync.Mutex // guards lastUsed
	lastUsed time.Time
}

// use reports whether the flow is still known, and if so keeps it.
func (f *flow) use() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.lastUsed) > f.memory {
		return false
	}
	f.lastUsed = time.Now()
	return true
}

// A leg is one direction of a flow.
type leg struct {
	flow *flow
	to   net.Conn
}

func (l leg) Write(p []byte) (int, error) {
	if !l.flow.use() {
		return len(p), nil
	}
	return l.to.Write(p)
}
