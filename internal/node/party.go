package node

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/pool"
)

// Calls with the same quorum travel as a party: their requests and one WAIT go out in one write,
// on a connection that no other call is behind. A goroutine makes the round trip, with its own copy of
// requests and replies, so each caller can leave when it has to.
const (
	maxParty      = 512
	maxPartyBytes = 4 << 20
	// maxPlaces is how many connections may wait for replicas at once.
	maxPlaces = 64
	// partyGap is how long a party gathers for each one that is still waiting. So a replica that
	// stalls for T milliseconds ties up about √T connections, however many callers come.
	partyGap = time.Millisecond
	// waitGrace is how long a WAIT that nobody needs may go on before its connection is closed.
	waitGrace = 250 * time.Millisecond
)

// parties are those of one server.
type parties struct {
	// places has a token for each of their connections.
	places chan struct{}

	mu       sync.Mutex // guards the fields below, and what a party says it guards
	open     map[partyKind]*party
	count    int // of those that have not ended
	inFlight int
	landed   chan struct{} // is closed, and replaced, when none is left in flight
}

// A partyKind is what the calls of a party have in common.
type partyKind struct {
	Timeouts
	replicas int
}

func newParties(maxActive int) *parties {
	places := maxPlaces
	if maxActive > 0 {
		places = min(max(maxActive/4, 1), maxPlaces)
	}
	return &parties{places: make(chan struct{}, places), open: map[partyKind]*party{}, landed: make(chan struct{})}
}

type party struct {
	node *Node
	kind partyKind
	// ctx ends when all its guests have left.
	ctx    context.Context
	cancel context.CancelFunc

	// These are guarded by parties.mu. Once it has left, only present changes.
	guests  []*guest
	size    int // of their requests
	present int
	hasLeft bool

	// replied is closed once conn, waited, err and the guests' replies are final.
	replied chan struct{}
	conn    *pool.Conn
	waited  time.Duration
	err     error
	// receiving counts the guests that have not settled their calls.
	receiving sync.WaitGroup
	// confirmed is closed once verdict is.
	confirmed chan struct{}
	verdict   verdict
}

// A guest is one call in a party.
type guest struct {
	request []byte
	due     int // replies
	demand  demand

	replies []byte
	wasSent bool
	// accepted is the demand of the writes that have succeeded. Its caller sets it.
	accepted demand
}

// mayShareWait reports whether x may travel in a party.
func (n *Node) mayShareWait(x *exchange) bool {
	return n.cfg.BatchBytes > 0 && !x.has(cmdinfo.Solo|cmdinfo.Unknown)
}

// sendApartFromParties is sendInParty for a call that may not share a connection.
func (n *Node) sendApartFromParties(ctx context.Context, x *exchange) {
	free, err := n.takePlace(ctx)
	if err != nil {
		x.settle(err)
		return
	}
	defer free()
	n.sendLeased(ctx, x)
}

// sendInParty runs and settles x, and waits for its replicas.
func (n *Node) sendInParty(ctx context.Context, x *exchange) {
	g := &guest{request: slices.Clone(x.Request), due: x.Replies, demand: n.demandOf(x, hasQuorum)}
	p := n.join(ctx, g)
	defer p.leave()
	p.receive(ctx, g, x)
	if awaitsReplicas(&x.job) {
		vouch(&x.job, p.awaitReplicas(ctx, g))
	}
}

// receive settles x.
func (p *party) receive(ctx context.Context, g *guest, x *exchange) {
	defer p.receiving.Done()
	if err := p.awaitReplies(ctx, g, x); err != nil {
		x.settle(err)
		return
	}
	x.Sent = g.wasSent
	x.Waited = p.waited
	err := x.Decode(p.conn, g.replies)
	if x.Received < x.Replies {
		err = cmp.Or(err, p.err)
	}
	x.settle(err)
	g.accepted = p.node.demandOf(x, (*command.State).AwaitsReplicas)
}

// join adds g to the open party of its kind, or starts one.
func (n *Node) join(ctx context.Context, g *guest) *party {
	all := n.parties
	kind := partyKind{n.cfg.Timeouts, g.demand.Replicas}
	all.mu.Lock()
	defer all.mu.Unlock()
	p := all.open[kind]
	if p == nil || len(p.guests) == maxParty || p.size+len(g.request) > maxPartyBytes {
		p = &party{node: n, kind: kind, replied: make(chan struct{}), confirmed: make(chan struct{})}
		p.ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
		all.open[kind] = p
		go p.run(all.count, all.landed)
		all.count++
	}
	p.guests = append(p.guests, g)
	p.size += len(g.request)
	p.present++
	p.receiving.Add(1)
	return p
}

// close lets no more guests join. parties.mu is held.
func (p *party) close() {
	if open := p.node.parties.open; open[p.kind] == p {
		delete(open, p.kind)
	}
}

func (p *party) leave() {
	all := p.node.parties
	all.mu.Lock()
	defer all.mu.Unlock()
	p.present--
	if p.present == 0 {
		p.close()
		p.cancel()
	}
}

// awaitReplies returns nil once g has all the replies that it is going to get. Otherwise the
// caller's context has ended the call, and x.Sent says whether that was in time.
func (p *party) awaitReplies(ctx context.Context, g *guest, x *exchange) error {
	select {
	case <-p.replied:
		return nil
	case <-ctx.Done():
	}
	if p.withdraw(g) {
		return ctx.Err()
	}
	if p.node.cfg.Interruptible && !isClosed(p.replied) {
		x.Sent = true
		return ctx.Err()
	}
	<-p.replied
	return nil
}

// withdraw takes g out of the party, unless that has left.
func (p *party) withdraw(g *guest) bool {
	all := p.node.parties
	all.mu.Lock()
	defer all.mu.Unlock()
	if p.hasLeft {
		return false
	}
	p.guests = slices.DeleteFunc(p.guests, func(other *guest) bool { return other == g })
	p.size -= len(g.request)
	return true
}

// awaitReplicas returns why g's writes have not met its demand, or nil.
func (p *party) awaitReplicas(ctx context.Context, g *guest) error {
	var expired <-chan time.Time
	if g.demand.Timeout > 0 && !isClosed(p.confirmed) {
		timer := time.NewTimer(g.demand.Timeout)
		defer timer.Stop()
		expired = timer.C
	}
	var shortfall error
	select {
	case <-p.confirmed:
	case <-expired:
		shortfall = shortOf(g.demand.Quorum)
	case <-ctx.Done():
		shortfall = ctx.Err()
	}
	if isClosed(p.confirmed) {
		return p.verdict.on(g.accepted)
	}
	return shortfall
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// takePlace waits until one more connection may wait for replicas.
func (n *Node) takePlace(ctx context.Context) (free func(), err error) {
	places := n.parties.places
	free = func() { <-places }
	select {
	case places <- struct{}{}:
		return free, nil
	default:
	}
	select {
	case places <- struct{}{}:
		return free, nil
	case <-time.After(n.pool.Timeout()):
		return nil, pool.ErrTimeout
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-n.Closing():
		return nil, context.Cause(n.pool.Closing())
	}
}
