package node

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/topology"
)

// Calls with the same quorum travel as a party: their requests and one WAIT go out in one write,
// on a connection that no other call is behind. A goroutine makes the round trip, with its own copy of
// requests and replies, so each caller can leave when it has to.
const (
	maxParty = 512
	// partyGap is how long a party gathers for each one that is still waiting. So a replica that
	// stalls for T milliseconds ties up about √T connections, however many callers come.
	partyGap = time.Millisecond
	// waitGrace is how long a WAIT that nobody needs may go on before its connection is closed.
	waitGrace = 250 * time.Millisecond
)

// parties are those of one server.
type parties struct {
	// places limits their connections to a part of MaxActiveConns. It is nil without that.
	places chan struct{}

	mu       sync.Mutex // guards the fields below, and what a party says it guards
	open     map[partyKind]*party
	inFlight int
	landed   chan struct{} // is closed, and replaced, when none is left in flight
}

// A partyKind is what the calls of a party have in common.
type partyKind struct {
	Timeouts
	replicas int
}

func newParties(maxActive int) *parties {
	all := &parties{open: map[partyKind]*party{}, landed: make(chan struct{})}
	if maxActive > 0 {
		all.places = make(chan struct{}, max(maxActive/4, 1))
	}
	return all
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
	// confirmed is closed once shortfall is.
	confirmed chan struct{}
	shortfall error
}

// A guest is one call in a party.
type guest struct {
	request []byte
	due     int // replies
	demand  demand

	replies []byte
	wasSent bool
}

// mayShareWait reports whether x may travel in a party.
func (n *Node) mayShareWait(x *exchange) bool {
	return n.cfg.BatchBytes > 0 && !x.has(cmdinfo.Solo|cmdinfo.Unknown)
}

// sendInParty runs and settles x, and waits for its replicas.
func (n *Node) sendInParty(ctx context.Context, x *exchange) {
	g := &guest{request: slices.Clone(x.Request), due: x.Replies, demand: demandOf(x)}
	p := n.join(ctx, g)
	defer p.leave()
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
	if awaitsReplicas(&x.job) {
		vouch(&x.job, p.awaitReplicas(ctx, g))
	}
}

// join adds g to the open party of its kind, or starts one.
func (n *Node) join(ctx context.Context, g *guest) *party {
	all := n.parties
	kind := partyKind{n.cfg.Timeouts, g.demand.Replicas}
	all.mu.Lock()
	defer all.mu.Unlock()
	p := all.open[kind]
	if p == nil || len(p.guests) == maxParty || p.size+len(g.request) > n.cfg.BatchBytes {
		p = &party{node: n, kind: kind, replied: make(chan struct{}), confirmed: make(chan struct{})}
		p.ctx, p.cancel = context.WithCancel(context.WithoutCancel(ctx))
		all.open[kind] = p
		go p.run()
	}
	p.guests = append(p.guests, g)
	p.size += len(g.request)
	p.present++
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
		return p.shortfall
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

// run makes the party's round trip.
func (p *party) run() {
	defer close(p.confirmed)
	p.gather()
	defer p.land()
	began := time.Now()
	giveBack, err := p.connect()
	p.waited = time.Since(began)
	guests := p.depart()
	if err == nil {
		defer giveBack()
	}
	if err != nil || len(guests) == 0 {
		p.err = err
		close(p.replied)
		return
	}
	p.travel(guests)
}

// gather gives other callers time to join, and counts the party as in flight.
func (p *party) gather() {
	all := p.node.parties
	all.mu.Lock()
	ahead := all.inFlight
	landed := all.landed
	all.mu.Unlock()
	if ahead > 0 {
		timer := time.NewTimer(time.Duration(ahead) * partyGap)
		defer timer.Stop()
		select {
		case <-landed:
		case <-timer.C:
		case <-p.ctx.Done():
		case <-p.node.Closing():
		}
	}
	runtime.Gosched() // for the callers that have just been woken
	all.mu.Lock()
	defer all.mu.Unlock()
	all.inFlight++
}

func (p *party) land() {
	all := p.node.parties
	all.mu.Lock()
	defer all.mu.Unlock()
	all.inFlight--
	if all.inFlight == 0 {
		close(all.landed)
		all.landed = make(chan struct{})
	}
}

// connect sets p.conn to a connection that does not count against PoolSize.
func (p *party) connect() (giveBack func(), err error) {
	n := p.node
	free, err := p.takePlace()
	if err != nil {
		return nil, err
	}
	p.conn, err = n.pool.GetExtra(p.ctx)
	if err != nil {
		free()
		return nil, err
	}
	return func() {
		n.pool.Put(p.conn)
		free()
	}, nil
}

func (p *party) takePlace() (free func(), err error) {
	n := p.node
	places := n.parties.places
	if places == nil {
		return func() {}, nil
	}
	select {
	case places <- struct{}{}:
		return func() { <-places }, nil
	case <-time.After(n.pool.Timeout()):
		return nil, pool.ErrTimeout
	case <-p.ctx.Done():
		return nil, p.ctx.Err()
	case <-n.Closing():
		return nil, context.Cause(n.pool.Closing())
	}
}

// depart returns the guests that are sent.
func (p *party) depart() []*guest {
	all := p.node.parties
	all.mu.Lock()
	defer all.mu.Unlock()
	p.close()
	p.hasLeft = true
	return p.guests
}

// travel sends the guests' requests and their WAIT, and reads the replies.
func (p *party) travel(guests []*guest) {
	line := p.node.Line(p.conn)
	defer p.closeWhenDeserted()()
	var wire []byte
	var joint demand
	for _, g := range guests {
		wire = append(wire, g.request...)
		joint.Quorum = joint.Join(g.demand.Quorum)
		joint.sample = cmp.Or(joint.sample, g.demand.sample)
	}
	slot := topology.Slot(joint.sample)
	p.node.batcher.Count(len(guests))
	p.err = line.Send(joint.appendTo(wire, slot), line.Timeouts.Write)
	if p.err == nil {
		p.err = readReplies(line, guests)
	}
	if p.err != nil {
		line.Close(p.err)
	}
	written := line.Sent()
	for _, g := range guests {
		g.wasSent = written > 0
		written -= len(g.request)
	}
	close(p.replied)
	if p.err != nil {
		p.shortfall = connectionLost{p.err}
		return
	}
	p.shortfall = p.node.hearReplicas(line, joint, slot)
}

func readReplies(line Line, guests []*guest) error {
	for _, g := range guests {
		for range g.due {
			line.Expect(line.Timeouts.Read)
			size, isWhole := line.Reader.Frame(0)
			if !isWhole {
				return line.Reader.Err()
			}
			g.replies = append(g.replies, line.Reader.Take(size)...)
		}
	}
	return nil
}

// closeWhenDeserted closes the connection soon after the last guest has left, unless stop is
// called first. A WAIT without a timeout might never end.
func (p *party) closeWhenDeserted() (stop func()) {
	stopped := make(chan struct{})
	ended := make(chan struct{})
	forget := context.AfterFunc(p.ctx, func() {
		defer close(ended)
		select {
		case <-stopped:
		case <-time.After(waitGrace):
			p.conn.Close(p.ctx.Err())
		}
	})
	return func() {
		close(stopped)
		if !forget() {
			<-ended
		}
	}
}
