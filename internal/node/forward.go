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
	return !findsItsOwn && strings.HasPrefix(n.cfg.Network, "tcp")
}

// wantsRedirects reports whether to ask a Valkey server that has the given role for them. A client
// that has been pointed at a replica does not, or its writes would land on the primary.
func (n *Node) wantsRedirects(role Role) bool {
	if role == Master {
		n.forwarding.wasPrimary.Store(true)
	}
	return n.followsRedirects() && n.forwarding.wasPrimary.Load() && !n.forwarding.unreachable.Stands()
}

// followRedirects acts on a REDIRECT among j's replies.
func (n *Node) followRedirects(j *command.Job) {
	for _, c := range j.Items() {
		addr, isRedirect := fault.Primary(c.Err)
		switch {
		case !isRedirect:
		case c.Is(cmdinfo.Script) && !n.isRedirecting(addr):
			c.ForbidRetry() // the error is the script's own, and it may have written
		case n.followsRedirects() && !n.forwarding.leadsTo(addr):
			n.forward(forward{addr: addr})
		}
	}
}

// isRedirecting reports whether the server has reason to redirect to addr.
func (n *Node) isRedirecting(addr string) bool {
	// The forward is looked at again, since the role may be that of the server which it leads to.
	return n.forwarding.leadsTo(addr) || n.Health(n.pool.Closing()).Role.IsDemoted() || n.forwarding.leadsTo(addr)
}
