// Package faultproxy is a TCP proxy that injects network faults between a client and a real server.
package faultproxy

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/serverproc"
	"github.com/redwing-go/redis/redistest"
)

// Proxy forwards connections to a target. Its methods are safe for concurrent use.
type Proxy struct {
	port    *serverproc.Port
	running sync.WaitGroup

	accepted  atomic.Int64
	latency   atomic.Int64 // a time.Duration
	rate      atomic.Int64 // bytes a second
	dropReply atomic.Bool
	cuts      atomic.Pointer[cutPlan]

	mu       sync.Mutex // guards the fields below
	target   string
	listener net.Listener // nil while refusing
	links    map[*link]struct{}
	frozen   bool // whether new links start frozen
	closed   bool
}

// Start runs a proxy in front of target until the test ends.
func Start(t redistest.TB, target string) *Proxy {
	t.Helper()
	p, err := Launch(target)
	if err != nil {
		t.Fatalf("faultproxy: %v", err)
	}
	t.Cleanup(p.Close)
	return p
}

// Launch is [Start] for programs. The caller must call Close.
func Launch(target string) (*Proxy, error) {
	port, err := serverproc.ReservePort()
	if err != nil {
		return nil, err
	}
	p := &Proxy{port: port, target: target, links: map[*link]struct{}{}}
	if err := p.Accept(); err != nil {
		port.Release()
		return nil, err
	}
	return p, nil
}

// Addr returns the address that clients dial.
func (p *Proxy) Addr() string { return p.port.Addr() }

// Accepted returns how many connections the proxy has accepted.
func (p *Proxy) Accepted() int { return int(p.accepted.Load()) }

// Open returns how many connections are open. A frozen one counts until it thaws or is cut.
func (p *Proxy) Open() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.links)
}

// Retarget sends new connections to another server. While the target is down,
// connections are accepted, counted and closed.
func (p *Proxy) Retarget(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
}

// Refuse makes dials fail until Accept. Open connections go on.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		_ = p.listener.Close()
		p.listener = nil
	}
}

// Accept undoes Refuse.
func (p *Proxy) Accept() error {
	return serverproc.Poll(p.listen) // A child that is being forked may hold the old socket for a moment.
}

func (p *Proxy) listen() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil || p.closed {
		return nil
	}
	listener, err := net.Listen("tcp", p.Addr())
	if err != nil {
		return err
	}
	p.listener = listener
	p.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.admit(client)
		}
	})
	return nil
}

func (p *Proxy) admit(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		_ = client.Close()
		return
	}
	l := newLink(p, client, uint64(p.accepted.Add(1)))
	target := p.target
	if p.frozen {
		l.freeze()
	}
	p.links[l] = struct{}{}
	p.running.Go(func() {
		l.run(target)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.links, l)
	})
}

// CutAll closes every open connection.
func (p *Proxy) CutAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		l.cut()
	}
	clear(p.links)
}

// CutRandomly cuts each connection, open or new, after about meanBytes more bytes in either direction.
// The exact byte follows from the seed and the connection's number. A meanBytes of 0 turns it off.
func (p *Proxy) CutRandomly(seed uint64, meanBytes int) {
	p.cuts.Store(&cutPlan{seed: seed, meanBytes: meanBytes})
}

// DropNextReply forwards the next request, on whichever connection, and cuts that connection when the
// reply arrives: the server ran the command, and the client cannot know. A handshake is a request too.
func (p *Proxy) DropNextReply() { p.dropReply.Store(true) }

// FreezeExisting makes the open connections go silent both ways until Thaw. New ones work.
func (p *Proxy) FreezeExisting() { p.freeze(false) }

// Freeze makes all connections, open and new, go silent both ways until Thaw.
func (p *Proxy) Freeze() { p.freeze(true) }

func (p *Proxy) freeze(newOnes bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = p.frozen || newOnes
	for l := range p.links {
		l.freeze()
	}
}

// Thaw ends a freeze and delivers what was held back.
func (p *Proxy) Thaw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = false
	for l := range p.links {
		l.thaw()
	}
}

// SetLatency delays bytes by d in each direction, so a round trip takes 2d longer.
// Later bytes do not wait for earlier ones.
func (p *Proxy) SetLatency(d time.Duration) { p.latency.Store(int64(d)) }

// Throttle limits each direction of each connection to a number of bytes a second. 0 lifts the limit.
func (p *Proxy) Throttle(bytesPerSecond int) { p.rate.Store(int64(bytesPerSecond)) }

// Close cuts all connections and waits for the proxy's goroutines to end.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.Refuse()
	p.CutAll()
	p.running.Wait()
	p.port.Release()
}
