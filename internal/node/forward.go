package node

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

const (
	// forwardDialLimit bounds a dial to a forwarding address, which may be one that only the
	// servers can reach.
	forwardDialLimit = 2 * time.Second
	// redirectLife is how long new connections go by a redirect before it is reviewed. The server
	// that was named may since have gone, or restarted as an empty master.
	redirectLife = time.Second
	// reviewLimit is how long a nearby server has to answer that.
	reviewLimit = 500 * time.Millisecond
)

// forwarding is where a server has sent a node's new connections, by Valkey's REDIRECT or by a
// notice of maintenance.
type forwarding struct {
	to         atomic.Pointer[forward] // nil if there is none
	wasPrimary atomic.Bool             // the node has found a primary
	isManaged  atomic.Bool             // the client has set its server's role, and so means that very server

	reviewing  sync.Mutex // guards the fields below
	reviewedAt time.Time
	reviewed   *forward
	runID      string // of the process that reviewed led to, or ""
}

// A forward is immutable.
type forward struct {
	addr  string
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

// destination returns where a new connection is to go, or nil for the node's own address.
func (n *Node) destination(ctx context.Context) *forward {
	f := n.forwarding
	if !f.current().isRedirect() {
		return f.current()
	}
	f.reviewing.Lock()
	defer f.reviewing.Unlock()
	if to := f.current(); to.isRedirect() && time.Since(f.reviewedAt) >= redirectLife {
		n.review(ctx, to)
		f.reviewedAt = time.Now()
	}
	return f.current()
}

// review keeps a redirect for as long as it leads to the same process. Otherwise the node's own
// address decides, if that leads to a primary or names one.
func (n *Node) review(ctx context.Context, to *forward) {
	f := n.forwarding
	target, answers := n.visit(ctx, to)
	hasRestarted := f.reviewed == to && f.runID != "" && target.runID != f.runID
	if answers {
		f.reviewed = to
		f.runID = target.runID
	}
	if answers && !hasRestarted {
		return
	}

	own, _ := n.visit(ctx, nil)
	var next *forward
	if own.role != Master {
		if own.primary == "" || own.primary == to.addr {
			return
		}
		next = &forward{addr: own.primary}
		// A replica names the server that it follows, which may be a replica too.
		if named, _ := n.visit(ctx, next); named.role != Master {
			return
		}
	}
	if f.to.CompareAndSwap(to, next) {
		n.Renew()
	}
}

// A standing is what a server says of itself. What it will not say is empty.
type standing struct {
	role    Role
	runID   string
	primary string // that it redirects to
}

// visit asks the server that to leads to, or with nil the node's own, on a new connection.
func (n *Node) visit(ctx context.Context, to *forward) (s standing, answers bool) {
	ctx, cancel := context.WithTimeout(ctx, reviewLimit+4*n.connector.distance())
	defer cancel()
	cn, err := n.connector.open(ctx, order{to: to, isBare: true})
	if err != nil {
		return s, false
	}
	defer cn.Close(pool.ErrClosed)
	line := n.Line(cn)
	defer line.CloseOnDone(ctx)()
	// The errors of these questions leave their answers empty, or break the line.
	s.role, _ = line.AskRole()
	_ = line.LearnProcess()
	s.runID = cn.Peer.RunID
	if s.role != Master {
		_, _ = Ask(line, proto.Any, "client", "capa", "redirect")
		s.primary, _ = line.askPrimary("dbsize")
	}
	return s, !line.Broken()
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
		case !isRedirect && isScript && c.MetReplica() && n.expectsRedirects():
			n.askInPlaceOf(c.State) // the server gives no redirect to a script without flags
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
		n.askInPlaceOf(script)
	}
	return n.forwarding.leadsTo(addr)
}

// askInPlaceOf follows the redirect of a read on a pooled connection. It takes script's key,
// which the user's ACL allows.
func (n *Node) askInPlaceOf(script *command.State) {
	ctx, cancel := context.WithTimeout(context.Background(), ProbeTimeout)
	defer cancel()
	cn, err := n.pool.Get(ctx)
	if err != nil {
		return
	}
	defer n.pool.Put(cn)
	line := n.Line(cn)
	defer line.CloseOnDone(ctx)()
	if addr, ok := line.askPrimary("exists", script.FirstKey()); ok {
		n.follow(addr)
	}
}

// askPrimary sends a read, and returns where the server redirects it.
func (l Line) askPrimary(read ...string) (addr string, ok bool) {
	_, err := Ask(l, proto.Any, read...)
	return fault.Primary(err)
}
