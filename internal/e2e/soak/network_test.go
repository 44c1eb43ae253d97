package soak_test

import (
	"context"
	"math/rand/v2"
	"net"
	"time"

	. "github.com/onsi/ginkgo/v2"

	. "github.com/redwing-go/redis/internal/testkit/clientkit"
	"github.com/redwing-go/redis/internal/testkit/faultproxy"
	"github.com/redwing-go/redis/redistest"
)

// readTimeout is that of the clients. Delays and freezes outlast it.
const readTimeout = 400 * time.Millisecond

// A network has a proxy for the address of each server that holds data.
type network map[string]*faultproxy.Proxy

func startNetwork(servers ...*redistest.Server) network {
	n := network{}
	for _, server := range servers {
		n[server.Addr()] = faultproxy.Start(GinkgoT(), server.Addr())
	}
	return n
}

// dial is a Dialer. It reaches sentinels directly.
func (n network) dial(ctx context.Context, kind, addr string) (net.Conn, error) {
	if proxy, ok := n[addr]; ok {
		addr = proxy.Addr()
	}
	return new(net.Dialer).DialContext(ctx, kind, addr)
}

func (n network) each(do func(*faultproxy.Proxy)) {
	for _, proxy := range n {
		do(proxy)
	}
}

// A glitch troubles a network for less than a second.
type glitch func(network, *rand.Rand)

// loseReplies lets servers run requests, and cuts the connections that the replies would take.
func loseReplies(n network, random *rand.Rand) {
	for range 8 {
		n.each((*faultproxy.Proxy).DropNextReply)
		Elapse(between(random, 5*time.Millisecond, 40*time.Millisecond))
	}
}

// cut ends connections in the middle of requests and replies, and then all at once.
func cut(n network, random *rand.Rand) {
	seed := random.Uint64()
	n.each(func(p *faultproxy.Proxy) { p.CutRandomly(seed, 10_000) })
	Elapse(between(random, 100*time.Millisecond, 300*time.Millisecond))
	n.each(func(p *faultproxy.Proxy) { p.CutRandomly(0, 0) })
	n.each((*faultproxy.Proxy).CutAll)
}

// delay makes replies come after the client has given up on them.
func delay(n network, random *rand.Rand) {
	latency := between(random, readTimeout*2/3, readTimeout*3/2)
	n.each(func(p *faultproxy.Proxy) { p.SetLatency(latency) })
	Elapse(latency)
	n.each(func(p *faultproxy.Proxy) { p.SetLatency(0) })
}

// freeze holds requests back while the client asks about them on new connections, and then
// delivers them late.
func freeze(n network, random *rand.Rand) {
	n.each((*faultproxy.Proxy).FreezeExisting)
	Elapse(between(random, readTimeout*3/2, readTimeout*9/4))
	n.each((*faultproxy.Proxy).Thaw)
}

var (
	allGlitches = []glitch{loseReplies, cut, delay, freeze}
	// promptGlitches deliver a request at once or never.
	promptGlitches = []glitch{loseReplies, cut}
)
