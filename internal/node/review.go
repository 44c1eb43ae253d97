package node

import (
	"cmp"
	"context"
	"sync"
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
	// stallLimit is how long a redirect's target has before it is given up, unless ReadTimeout is
	// shorter. A server that runs a script answers after 5 s.
	stallLimit = 6 * time.Second
)

// A record is what reviews have found out about a redirect's target.
type record struct {
	mu           sync.Mutex // is held for a whole review, and guards the fields below
	of           *forward
	reviewedAt   time.Time
	runID        string // the last that the target gave
	clientID     int64  // likewise
	hasRestarted bool
}

// begin makes r the record of another redirect.
func (r *record) begin(to *forward, target standing) {
	r.of = to
	r.runID = target.runID
	r.clientID = target.clientID
	r.hasRestarted = false
}

// holds notes what the target has said, and reports whether it is still the same process.
func (r *record) holds(target standing) bool {
	switch {
	case r.runID != "" && target.runID != "":
		r.hasRestarted = r.hasRestarted || target.runID != r.runID
	case target.clientID != 0: // without INFO, the sign is that it counts its clients anew
		r.hasRestarted = r.hasRestarted || target.clientID < r.clientID
	}
	r.runID = cmp.Or(target.runID, r.runID)
	r.clientID = cmp.Or(target.clientID, r.clientID)
	return target.answers && !r.hasRestarted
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
// address decides, if that leads to a primary or names one.
func (n *Node) review(ctx context.Context, to *forward) {
	r := &n.forwarding.record
	if r.of != to {
		r.begin(to, standing{})
	}
	if r.holds(n.visit(ctx, to, reviewLimit)) {
		return
	}

	found := n.visit(ctx, nil, reviewLimit)
	var next *forward
	switch found.primary {
	case "":
	case to.addr:
		r.hasRestarted = r.hasRestarted && !found.isLinked // then it has no other data than the target
		return
	default:
		next = &forward{addr: found.primary}
		found = n.visit(ctx, next, reviewLimit) // a replica may follow another replica
	}
	if found.role != Master {
		return
	}
	wasOnlySlow := !r.hasRestarted && r.holds(n.visit(ctx, to, stallLimit))
	if wasOnlySlow || ctx.Err() != nil {
		return
	}
	if n.forwarding.to.CompareAndSwap(to, next) {
		r.begin(next, found)
		n.Renew()
	}
}

// A standing is what a server says of itself. What it will not say is empty.
type standing struct {
	answers  bool // if only that it is full or busy
	role     Role
	runID    string
	clientID int64
	primary  string // that it redirects to
	isLinked bool   // it is in step with that one
}

// visit asks the server that to leads to, or with nil the node's own, on a new connection.
func (n *Node) visit(ctx context.Context, to *forward, limit time.Duration) standing {
	ctx, cancel := context.WithTimeout(ctx, limit+4*n.connector.distance())
	defer cancel()
	cn, err := n.connector.open(ctx, order{to: to, isBare: true})
	if err != nil {
		return standing{answers: fault.IsMaxClients(err) || fault.IsBusy(err)}
	}
	defer cn.Close(pool.ErrClosed)
	line := n.Line(cn)
	defer line.CloseOnDone(ctx)()
	// The errors of these questions leave their answers empty, or break the line.
	s := standing{clientID: cn.Peer.ClientID}
	s.role, _ = line.AskRole()
	_ = line.LearnProcess()
	s.runID = cn.Peer.RunID
	if s.role != Master && to == nil {
		_, _ = Ask(line, proto.Any, "client", "capa", "redirect")
		s.primary, _ = line.askPrimary("dbsize")
		replication, _ := line.askInfo("Replication")
		s.isLinked = replication["master_link_status"] == "up"
	}
	s.answers = !line.Broken()
	return s
}
