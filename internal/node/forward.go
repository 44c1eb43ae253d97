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

// forwardDialLimit bounds a dial to a forwarding address, which may be one that only the
// servers can reach.
const forwardDialLimit = 2 * time.Second

// forwarding is where a server has sent a node's new connections, by Valkey's REDIRECT or by a
// notice of maintenance. The node's own address stays the one to fall back on.
type forwarding struct {
	to          atomic.Pointer[forward] // nil if there is none
	unreachable Refusal                 // the last address could not be dialled
	wasPrimary  atomic.Bool             // the node has found a primary
	isManaged   atomic.Bool             // the client has set its server's role, and so means that very server
}

// A forward is immutable.
type forward struct {
	addr  string
	until time.Time // zero if it holds for as long as it works
}

// current returns nil unless new connections are to go elsewhere.
func (f *forwarding) current() *forward {
	to := f.to.Load()
	hasLapsed := to != nil && !to.until.IsZero() && time.Now().After(to.until)
	if hasLapsed {
		return nil
	}
	return to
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

// giveUpForward returns the node to its own address, because the other one has failed with err.
func (n *Node) giveUpForward(ctx context.Context, to *forward, err error) {
	if !n.forwarding.to.CompareAndSwap(to, nil) {
		return
	}
	n.forwarding.unreachable.Note()
	n.cfg.Log.Event(ctx, slog.LevelWarn, "cannot reach the address that the server named",
		slog.String("addr", n.cfg.Addr), slog.String("to", to.addr), slog.Any("error", err))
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

func (n *Node) expectsRedirects() bool {
	return n.followsRedirects() && n.forwarding.wasPrimary.Load() && !n.forwarding.unreachable.Stands()
}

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
		case !isRedirect && isScript && c.MetReplica() && n.expectsRedirects():
			n.askRedirect(c.State) // the server gives none to a script without flags
			return
		}
	}
}

func (n *Node) follow(addr string) {
	if n.followsRedirects() && !n.forwarding.leadsTo(addr) {
		n.forward(forward{addr: addr})
	}
}

// confirms reports whether the server does redirect to addr, as script's error says.
func (n *Node) confirms(addr string, script *command.State) bool {
	if !n.forwarding.leadsTo(addr) {
		n.askRedirect(script)
	}
	return n.forwarding.leadsTo(addr)
}

// askRedirect sends a read in script's place, and follows the answer if that is a redirect.
func (n *Node) askRedirect(script *command.State) {
	ctx, cancel := context.WithTimeout(context.Background(), ProbeTimeout)
	defer cancel()
	cn, err := n.pool.Get(ctx)
	if err != nil {
		return
	}
	defer n.pool.Put(cn)
	line := n.Line(cn)
	defer line.CloseOnDone(ctx)()
	_, err = Ask(line, proto.Int, "exists", script.FirstKey()) // a key that the user's ACL allows
	if addr, isRedirect := fault.Primary(err); isRedirect {
		n.follow(addr)
	}
}
