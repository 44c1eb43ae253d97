package node

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/receipt"
)

// ErrNoHandOver is the error of a command with an heir, where there is no connection to give it.
var ErrNoHandOver = errors.New("redis: Monitor cannot run in a pipeline or in OnConnect: call it on the client")

var errStateLost = fault.Unavailable(errors.New("redis: the connection was lost, and with it its WATCH or other state"))

var errCannotAsk = errors.New("redis: the client has to ask the server about this command first, which it cannot after MULTI or ASKING: use the client")

// Pinned is one connection, as a router and as a server. It is taken at the first command,
// and replaced only while it holds no state. Its calls run one at a time.
type Pinned struct {
	backend Backend       // nil if the connection is only lent
	turn    chan struct{} // held during a call
	writes  connWrites    // guarded by turn

	mu          sync.Mutex // guards the fields below
	node        *Node
	conn        *pool.Conn
	busy        bool
	closed      bool
	watching    bool
	changed     bool               // it has state other than a WATCH
	heirs       []command.Heir     // of connections that end with this one
	forgetLogin func() bool        // stops watching conn's Login; may be nil
	endWait     context.CancelFunc // of the last wait for a connection
}

// Pin returns a connection of b's, which must be closed.
func Pin(b Backend) *Pinned { return &Pinned{backend: b, turn: make(chan struct{}, 1)} }

// lend pins a connection that stays its caller's.
func lend(n *Node, cn *pool.Conn) *Pinned {
	return &Pinned{node: n, conn: cn, changed: true, turn: make(chan struct{}, 1)}
}

func (p *Pinned) isLent() bool { return p.backend == nil }

func (p *Pinned) hasState() bool { return p.watching || p.changed }

// View implements attempt.Router.
func (p *Pinned) View(ctx context.Context, j command.Job) (attempt.Picker, error) {
	if p.isLent() {
		return p, nil
	}
	return p, p.backend.Admit(ctx, j)
}

// Pick implements attempt.Picker.
func (p *Pinned) Pick(command.Job) (attempt.Server, error) { return p, nil }

// Closing implements attempt.Router.
func (p *Pinned) Closing() <-chan struct{} {
	if p.isLent() {
		return p.node.Closing()
	}
	return p.backend.Closing()
}

// Heard implements attempt.Router.
func (p *Pinned) Heard(_ attempt.Server, j command.Job) {
	p.mu.Lock()
	n := p.node
	p.mu.Unlock()
	if !p.isLent() && n != nil {
		p.backend.Heard(n, j)
	}
}

// Send implements attempt.Server.
func (p *Pinned) Send(ctx context.Context, j command.Job) {
	if heir := j.Heir(); heir != nil {
		p.sendBeside(ctx, j, heir)
		return
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		j.Reject(ctx.Err())
		return
	}
	started := time.Now()
	isOpen := p.setBusy(true)
	defer p.setBusy(false)
	if !isOpen {
		j.Fail(pool.ErrClosed)
		return
	}
	n, cn, err := p.acquire(ctx, &j)
	if n == nil {
		j.Fail(err)
		return
	}
	if err == nil {
		if refusal := p.refusalOf(&j, cn); refusal != nil {
			j.Reject(refusal)
			return
		}
		defer n.tracker.beginWrite(&j).end()
	}
	if p.exchange(ctx, lease{n, cn, time.Since(started), err}, &j) {
		p.track(&j, cn)
		p.writes.track(&j)
	}
}

// RunPrivately makes one attempt at the client's own reads, which get any error. It refuses
// them if an open MULTI would queue them, or they would use up the ASKING of the next command.
func (p *Pinned) RunPrivately(ctx context.Context, j command.Job) {
	p.mu.Lock()
	isReserved := p.conn != nil && p.conn.Peer.IsReserved()
	p.mu.Unlock()
	if isReserved {
		j.Reject(errCannotAsk)
		return
	}
	loop := attempt.Loop{Router: p}
	_ = loop.Once(ctx, j) // the errors are on the commands
}

// A lease is the connection for one call, or why its node has not given one.
type lease struct {
	node   *Node
	conn   *pool.Conn
	waited time.Duration
	err    error
}

// exchange makes the attempt at j, and reports whether that has used the connection.
func (p *Pinned) exchange(ctx context.Context, on lease, j *command.Job) bool {
	if j.HasReceipts() {
		target := on.node.receiptTarget()
		target.IsPinned = true
		envelope := receipt.Wrap(j, target)
		defer envelope.Open()
		j = &envelope.Job
	}
	x := on.node.newExchange(j)
	if x == nil {
		return false
	}
	defer x.release()
	x.isPinned = true
	x.Waited = on.waited
	if on.err != nil {
		x.settle(on.err) // as an attempt on the node, which may be to blame
		return false
	}
	on.node.sendOn(ctx, on.conn, x)
	return true
}

// refusalOf returns why j cannot run on the connection as that stands, or nil.
func (p *Pinned) refusalOf(j *command.Job, cn *pool.Conn) error {
	for _, c := range j.Items() {
		r := c.Receipt()
		switch {
		case r == nil:
		case p.changed && !r.Waive():
			return receipt.ErrHasState
		case p.watching && j.Kind == command.Transaction:
			r.Waive() // if the server refused the receipt, there would be no second try
		}
	}
	beginsTx := func(c *command.State) bool { return c.Is(cmdinfo.BeginsTx) }
	mayBeQueued := cn.Peer.InMulti || (j.Kind != command.Transaction && j.Any(beginsTx))
	if mayBeQueued && j.Quorum().Replicas > 0 {
		return errQuorumInMulti
	}
	return p.writes.checkWaits(j)
}

// sendBeside sends a job that takes over a connection on another one, which ends with p.
func (p *Pinned) sendBeside(ctx context.Context, j command.Job, heir command.Heir) {
	if p.isLent() {
		j.Reject(ErrNoHandOver)
		return
	}
	p.mu.Lock()
	closed := p.closed
	p.heirs = slices.DeleteFunc(p.heirs, command.Heir.Ended)
	p.heirs = append(p.heirs, heir)
	p.mu.Unlock()
	if closed {
		j.Reject(pool.ErrClosed)
		return
	}
	n, err := p.backend.Current(ctx)
	if err != nil {
		j.Fail(err)
		return
	}
	n.Send(ctx, j)
}

// setBusy marks the start or the end of a call, and reports whether p is open.
// A Close during a call leaves the connection for that call to return.
func (p *Pinned) setBusy(busy bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.busy = busy
	if p.closed {
		p.release()
	}
	return !p.closed
}

// acquire returns the connection for j. If a node has failed to give one, it returns that
// node with the error.
func (p *Pinned) acquire(ctx context.Context, j *command.Job) (*Node, *pool.Conn, error) {
	// While p is busy, no one else writes these fields.
	if p.conn != nil && p.isSound(ctx) {
		return p.node, p.conn, nil
	}
	if p.hasState() {
		return nil, nil, fault.Final(p.whyLost(j))
	}
	p.writes.loseConnection()
	return p.replace(ctx)
}

// replace waits for a new connection, unless p is closed meanwhile.
func (p *Pinned) replace(ctx context.Context) (*Node, *pool.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p.beginWait(cancel)

	var cn *pool.Conn
	n, err := p.backend.Current(ctx)
	if err == nil {
		cn, err = n.pool.Get(ctx)
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if n != nil {
		p.node = n
	}
	if err == nil {
		p.conn = cn
	}
	if p.closed {
		return nil, nil, pool.ErrClosed
	}
	return n, cn, err
}

// beginWait drops the old connection, and lets Close cancel the wait for the next.
func (p *Pinned) beginWait(cancel context.CancelFunc) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn != nil {
		p.conn.Close(errStateLost)
		p.release()
	}
	p.endWait = cancel
	if p.closed {
		cancel()
	}
}

// whyLost returns the error for j, which needs state that has gone with its connection.
func (p *Pinned) whyLost(j *command.Job) error {
	cause := context.Cause(p.node.pool.Closing())
	onlyWatched := j.Kind == command.Transaction && !p.changed
	switch {
	case errors.Is(cause, pool.ErrClosed):
		return pool.ErrClosed
	case errors.Is(cause, ErrFailedOver) && onlyWatched:
		return fault.TxFailed // the watched keys have moved, and its callers try that again
	}
	return errStateLost
}

// track notes what j did to the connection's state, and forbids the retries
// that would run without it.
func (p *Pinned) track(j *command.Job, cn *pool.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	lostState := p.hasState() && cn.Broken()
	usedWatch := p.watching && j.Kind == command.Transaction
	if lostState || usedWatch {
		j.ForbidRetry()
	}
	for i, c := range j.Items() {
		if c.Fate() != command.Unsent && !j.IsFrame(i) {
			p.trackCommand(c.State, cn)
		}
	}
	execRan := j.Kind == command.Transaction && j.First().Err == nil && j.Last().Fate() == command.Answered
	if execRan {
		p.watching = false
	}
	if j.Last().Fate() != command.Unsent {
		cn.Peer.Primed = j.Last().Is(cmdinfo.Primes)
	}
	p.rest(cn)
	if cn.Broken() && j.HasReceipts() && !p.isLent() {
		p.release() // the pool may have no other turn for the question of what became of j
	}
}

// trackCommand notes what a command that was sent did to the connection. p.mu is held.
func (p *Pinned) trackCommand(c *command.State, cn *pool.Conn) {
	succeeded := c.Err == nil
	switch {
	case c.Is(cmdinfo.Watch):
		p.watching = p.watching || succeeded
	case c.Is(cmdinfo.Unwatch):
		p.watching = p.watching && !succeeded
	case c.Is(cmdinfo.Stateful):
		p.changed = true
	}
	if succeeded && logsIn(c) {
		cn.Login = nil // it is the user's from now on
	}
	switch {
	case c.Is(cmdinfo.BeginsTx) && succeeded:
		cn.Peer.InMulti = true
	case c.Is(cmdinfo.EndsTx):
		cn.Peer.InMulti = false
	}
}

// logsIn reports whether c is an AUTH, or a HELLO with one.
func logsIn(c *command.State) bool {
	if !c.Is(cmdinfo.Secret) || !c.Is(cmdinfo.Stateful) {
		return false
	}
	for pos := range c.PeekArgs() {
		if strings.EqualFold(c.Arg(pos), "auth") {
			return true
		}
	}
	return false
}

// Addr returns the address of the node that was last in use, or "".
func (p *Pinned) Addr() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.node == nil {
		return ""
	}
	return p.node.Addr()
}

// IsWatching reports whether a WATCH is in force.
func (p *Pinned) IsWatching() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.watching
}

// release gives up the connection. p.mu is held, and no call is using it.
func (p *Pinned) release() {
	p.stopWatchingLogin()
	switch {
	case p.conn == nil, p.isLent():
	case p.hasState():
		p.node.pool.Discard(p.conn)
	default:
		p.node.pool.Put(p.conn)
	}
	p.conn = nil
}

// Close returns the connection to the pool, or closes it if it has state. It ends a call
// that is under way.
func (p *Pinned) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return pool.ErrClosed
	}
	p.closed = true
	for _, heir := range p.heirs {
		heir.End(pool.ErrClosed)
	}
	switch {
	case !p.busy:
		p.release()
	case p.conn != nil:
		p.conn.Shut(pool.ErrClosed)
	case p.endWait != nil:
		p.endWait()
	}
	return nil
}
