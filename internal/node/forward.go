package node

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/proto"
)

// forwardDialLimit bounds a dial to a forwarding address, which may be one that only the servers
// can reach.
const forwardDialLimit = 2 * time.Second

// forwarding is where a server has sent a node's new connections, by Valkey's REDIRECT or by a
// notice of maintenance.
type forwarding struct {
	to         atomic.Pointer[forward] // nil if there is none
	wasPrimary atomic.Bool             // the node has found a primary
	isManaged  atomic.Bool             // the client has set its server's role, and so means that very server
	record     record
}

// A forward is immutable.
type forward struct {
	addr  string
	since time.Time // zero unless it is a redirect
	until time.Time // zero for a redirect
}

func (f *forward) isRedirect() bool { return f != nil && f.until.IsZero() }

// current returns nil unless new connections are to go elsewhere.
func (f *forwarding) current() *forward {
	to := f.to.Load()
	if to == nil || to.isRedirect() || time.Now().Before(to.until) {
		return to
	}
	return nil
}

func (f *forwarding) leadsTo(addr string) bool {
	to := f.current()
	return to != nil && to.addr == addr
}

// forward sends the node's new connections to another address.
func (n *Node) forward(to forward) {
	n.forwarding.to.Store(&to)
	n.cfg.Log.Event(context.Background(), slog.LevelInfo, "following the server to another address",
		slog.String("addr", n.cfg.Addr), slog.String("to", to.addr))
}

// followsRedirects reports whether nothing else tells the node where its primary has gone.
func (n *Node) followsRedirects() bool {
	findsItsOwn := n.cfg.SkipsPrimaryWatch || n.cfg.Vet.Check != nil || n.cfg.Vet.MasterIsEmpty != nil
	return !findsItsOwn && !n.forwarding.isManaged.Load() && strings.HasPrefix(n.cfg.Network, "tcp")
}

// wantsRedirects reports whether to ask a Valkey server that has the given role for them. A client
// that has been pointed at a replica does not, or its writes would land on the primary.
func (n *Node) wantsRedirects(role Role) bool {
	if role == Master {
		n.forwarding.wasPrimary.Store(true)
	}
	return n.expectsRedirects()
}

func (n *Node) expectsRedirects() bool { return n.followsRedirects() && n.forwarding.wasPrimary.Load() }

// stayPut is called before the client changes its server's role.
func (n *Node) stayPut() {
	hadAsked := n.expectsRedirects()
	n.forwarding.isManaged.Store(true)
	if hadAsked {
		n.Renew()
	}
}

// followRedirects acts on the commands of j that have met a replica.
func (n *Node) followRedirects(j *command.Job) {
	for _, c := range j.Items() {
		addr, isRedirect := fault.Primary(c.Err)
		isScript := c.Is(cmdinfo.Script)
		switch {
		case isRedirect && !isScript:
			n.follow(addr)
		case isRedirect && !n.confirms(addr, c.State):
			c.ForbidRetry() // the error is the script's own, and it may have written
		case !isRedirect && (isScript || c.HasReceipt()) && c.MetReplica() && n.expectsRedirects():
			n.askInPlaceOf(c.State) // the server gives no redirect to a script without flags
			return
		}
	}
}

func (n *Node) follow(addr string) {
	if n.followsRedirects() && !n.forwarding.leadsTo(addr) {
		n.forward(forward{addr: addr, since: time.Now()})
	}
}

// confirms reports whether the server does redirect to addr, as script's error says.
func (n *Node) confirms(addr string, script *command.State) bool {
	if !n.forwarding.leadsTo(addr) {
		n.askInPlaceOf(script)
	}
	return n.forwarding.leadsTo(addr)
}

// askInPlaceOf follows the redirect of a read on a pooled connection. It takes script's key,
// which the user's ACL allows.
func (n *Node) askInPlaceOf(script *command.State) {
	ctx, cancel := context.WithTimeout(context.Background(), ProbeTimeout)
	defer cancel()
	line, giveBack, err := n.borrow(ctx)
	if err != nil {
		return
	}
	defer giveBack()
	key := script.FirstKey()
	if r := script.Receipt(); r != nil {
		key = r.Anchor
	}
	if addr, ok := line.askPrimary("exists", key); ok {
		n.follow(addr)
	}
}

// askPrimary sends a read, and returns where the server redirects it.
func (l Line) askPrimary(read ...string) (addr string, ok bool) {
	_, err := Ask(l, proto.Any, read...)
	return fault.Primary(err)
}
