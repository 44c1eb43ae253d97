package node

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// This file decides how long a redirect holds. Its target may go, or restart as an empty master,
// and so may the server at the node's own address.

const (
	// redirectLife is how long new connections go by a redirect before it is reviewed.
	redirectLife = time.Second
	// reviewLimit is how long a nearby server has to answer a review.
	reviewLimit = 500 * time.Millisecond
	// stallLimit is how long a redirect's target may be silent before it is given up for a server
	// that may be empty. One that runs a script answers after 5 s.
	stallLimit = 10 * time.Second
	// longestGap is the most that the time between two reviews counts as silence: the client may
	// have been idle.
	longestGap = 4 * time.Second
)

// A record is what reviews have found out about a redirect's target.
type record struct {
	silence atomic.Int64 // how long it has not answered for, as a time.Duration

	mu           sync.Mutex // is held for a whole review, and guards the fields below
	of           *forward
	reviewedAt   time.Time
	runID        string // the last that the target gave
	clientID     int64  // likewise
	hasRestarted bool
}

// begin makes r the record of another redirect.
func (r *record) begin(to *forward, target standing) {
	r.silence.Store(0)
	r.of = to
	r.runID = target.runID
	r.clientID = target.clientID
	r.hasRestarted = false
}

// note takes in what the target has said.
func (r *record) note(target standing) {
	switch {
	case target.presence != silent:
		r.silence.Store(0)
	case r.silence.Load() == 0:
		r.silence.Store(int64(reviewLimit))
	default:
		r.silence.Add(int64(min(time.Since(r.reviewedAt), longestGap)))
	}
	r.identify(target)
}

// identify finds out whether the target is still the same process.
func (r *record) identify(target standing) {
	switch {
	case r.runID != "" && target.runID != "":
		r.hasRestarted = r.hasRestarted || target.runID != r.runID
	case target.clientID != 0: // without INFO, the sign is that it counts its clients anew
		r.hasRestarted = r.hasRestarted || target.clientID < r.clientID
	}
	r.runID = cmp.Or(target.runID, r.runID)
	r.clientID = cmp.Or(target.clientID, r.clientID)
}

// prefers reports whether another master is likelier to have the data than the target. Of two
// masters, the one that has started later may be empty.
func (r *record) prefers(other, target standing) bool {
	hasRunThroughout := other.uptime-time.Second >= time.Since(r.of.since) // uptime is rounded
	switch target.presence {
	case answering:
		return r.hasRestarted && (hasRunThroughout || other.outlives(target))
	case silent:
		return hasRunThroughout || time.Duration(r.silence.Load()) >= stallLimit
	default:
		return true
	}
}

// destination returns where a new connection is to go, or nil for the node's own address.
func (n *Node) destination(ctx context.Context) *forward {
	f := n.forwarding
	if to := f.current(); !to.isRedirect() {
		return to
	}
	r := &f.record
	r.mu.Lock()
	defer r.mu.Unlock()
	to := f.current()
	isDue := to != r.of || time.Since(r.reviewedAt) >= redirectLife
	if to.isRedirect() && isDue {
		n.review(ctx, to)
		r.reviewedAt = time.Now()
	}
	return f.current()
}

// review keeps a redirect for as long as it leads to the same process. Otherwise the node's own
// address may lead to a better primary, or name one.
func (n *Node) review(ctx context.Context, to *forward) {
	r := &n.forwarding.record
	if r.of != to {
		r.begin(to, standing{})
	}
	target := n.visit(ctx, to)
	if ctx.Err() != nil {
		return
	}
	r.note(target)
	if target.presence == answering && !r.hasRestarted {
		return
	}

	other := n.visit(ctx, nil)
	var next *forward
	if other.primary != "" && other.primary != to.addr {
		next = &forward{addr: other.primary, since: time.Now()}
		other = n.visit(ctx, next) // a replica may follow another replica
	}
	if other.presence != answering || other.role != Master || !r.prefers(other, target) {
		return
	}
	if target.presence != answering {
		target = n.visit(ctx, to) // the fault may have been a passing one
		r.identify(target)
	}
	if ctx.Err() == nil && r.prefers(other, target) && n.forwarding.to.CompareAndSwap(to, next) {
		r.begin(next, other)
		n.Renew()
	}
}

// A presence is how a server has taken a visit.
type presence int

const (
	silent    presence = iota // it may be stalled, or out of reach
	absent                    // it refused the connection or the login, or hung up
	answering                 // if only that it is full or busy
)

// A standing is what a server says of itself. What it will not say is empty.
type standing struct {
	presence presence
	role     Role
	runID    string
	uptime   time.Duration
	clientID int64
	primary  string // that it redirects to
}

// outlives reports whether s has clearly run for longer than other. Without INFO it goes by how
// many clients they have had.
func (s standing) outlives(other standing) bool {
	if s.runID != "" && other.runID != "" {
		return s.uptime > other.uptime+time.Second
	}
	return other.clientID != 0 && s.clientID > other.clientID
}

// visit asks the server that to leads to, or with nil the node's own, on a new connection.
func (n *Node) visit(ctx context.Context, to *forward) standing {
	ctx, cancel := context.WithTimeout(ctx, reviewLimit+4*n.connector.distance())
	defer cancel()
	s, err := n.interview(ctx, to)
	switch {
	case err == nil, fault.IsMaxClients(err), fault.IsBusy(err):
		s.presence = answering
	case errors.Is(err, syscall.ECONNREFUSED), fault.IsHangUp(err), fault.IsReply(err):
		s.presence = absent
	}
	return s
}

func (n *Node) interview(ctx context.Context, to *forward) (s standing, err error) {
	cn, err := n.connector.open(ctx, order{to: to, isBare: true})
	if err != nil {
		return s, err
	}
	defer cn.Close(pool.ErrClosed)
	line := n.Line(cn)
	defer line.CloseOnDone(ctx)()
	s.clientID = cn.Peer.ClientID
	// The errors of these questions leave their answers empty, or break the line.
	s.role, _ = line.AskRole()
	server, _ := line.askInfo("Server")
	s.runID = server["run_id"]
	s.uptime, _ = time.ParseDuration(server["uptime_in_seconds"] + "s")
	if s.role != Master && to == nil {
		_, _ = Ask(line, proto.Any, "client", "capa", "redirect")
		s.primary, _ = line.askPrimary("dbsize")
	}
	return s, line.Err()
}
