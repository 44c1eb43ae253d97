package node

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// An unblocker sends CLIENT UNBLOCK for a node, for any number of callers in one
// round trip. When the node's pool has no idle connection it uses a spare one,
// which no limit on the pool can withhold. It outlives the node until the last
// pop has ended.
type unblocker struct {
	node   *Node
	spare  *pool.ConnPool
	closed chan struct{}

	refused Refusal     // the server will not unblock, or not say who it is
	worked  atomic.Bool // it has agreed to, so a hang-up was a passing fault

	mu      sync.Mutex // guards the fields below
	wishes  []*wish
	working bool
	pops    int   // calls between enter and leave
	cause   error // why the node was closed
}

// A wish asks for one connection to be unblocked.
type wish struct {
	ctx    context.Context // lends its values to a dial
	peer   pool.Peer
	answer unblockAnswer
	done   chan struct{}
}

type unblockAnswer struct {
	freed  bool // the connection was blocked, and no longer is
	failed bool // its server could not be asked
	stray  bool // a request for it was sent, and not answered
}

func newUnblocker(n *Node) *unblocker {
	spare := pool.New(pool.Config{Dial: n.Connect, Size: 1, MaxDials: 1, MaxIdleTime: time.Second})
	return &unblocker{node: n, spare: spare, closed: make(chan struct{})}
}

// prepare finds out whether a connection can be unblocked. That takes its ID, the right to
// CLIENT UNBLOCK, and a way to recognize its server, since any other has a client
// with the same ID.
func (u *unblocker) prepare(ctx context.Context, line Line) error {
	if line.Peer.CanUnblock || line.Peer.IsReserved() || u.refused.Stands() {
		return nil
	}
	defer line.CloseOnDone(ctx)()
	err := tryUnblocking(line)
	if line.Peer.CanUnblock {
		u.worked.Store(true)
		return nil
	}
	proxyHungUp := fault.IsHangUp(err) && u.node.cfg.MayBeProxy && !u.worked.Load()
	serverDeclined := !line.Broken() && !fault.IsRefusal(err)
	if proxyHungUp || serverDeclined {
		u.refused.Note()
	}
	return line.Err()
}

func tryUnblocking(line Line) (err error) {
	peer := &line.Peer
	if peer.ClientID == 0 {
		peer.ClientID, err = Ask(line, proto.Int, "client", "id")
		if err != nil {
			return err
		}
	}
	err = line.askProcess()
	if peer.RunID == "" {
		return err
	}
	_, err = Ask(line, proto.Int, unblockArgs(*peer)...) // it is not blocked, so nothing happens
	peer.CanUnblock = err == nil
	return err
}

func unblockArgs(peer pool.Peer) []string {
	return []string{"client", "unblock", strconv.FormatInt(peer.ClientID, 10), "error"}
}

// unblock asks the server of peer to unblock it. A pop waits for as long as the
// unblocker tries, and any other command no longer than patience.
func (u *unblocker) unblock(ctx context.Context, peer pool.Peer, pops bool, patience time.Duration) unblockAnswer {
	w := &wish{ctx: context.WithoutCancel(ctx), peer: peer, done: make(chan struct{})}
	u.mu.Lock()
	u.wishes = append(u.wishes, w)
	if !u.working {
		u.working = true
		go u.work()
	}
	u.mu.Unlock()

	var impatience <-chan time.Time
	if !pops {
		impatience = time.After(patience)
	}
	select {
	case <-w.done:
		return w.answer
	case <-impatience:
		return unblockAnswer{failed: true, stray: true}
	}
}

func (u *unblocker) work() {
	for {
		u.mu.Lock()
		wishes := u.wishes
		u.wishes = nil
		u.working = len(wishes) > 0
		u.mu.Unlock()
		if len(wishes) == 0 {
			return
		}
		wishes = u.grantOnIdle(wishes)
		wishes = u.grantOnSpare(wishes)
		for _, w := range wishes {
			w.answer.failed = true
			close(w.done)
		}
	}
}

// grantOnIdle spares a dial. It does not wait long, since an idle connection may
// have died unnoticed.
func (u *unblocker) grantOnIdle(wishes []*wish) (left []*wish) {
	cn := u.node.pool.TryGetUnchecked()
	if cn == nil {
		return wishes
	}
	defer u.node.pool.Put(cn)
	ctx, cancel := context.WithTimeout(context.Background(), grace(cn))
	defer cancel()
	return u.grant(ctx, cn, wishes)
}

func (u *unblocker) grantOnSpare(wishes []*wish) (left []*wish) {
	if len(wishes) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(wishes[0].ctx, popPatience)
	defer cancel()
	cn, err := u.spare.Get(ctx)
	if err != nil {
		return wishes
	}
	defer u.spare.Put(cn)
	return u.grant(ctx, cn, wishes)
}

// grant answers the wishes that are for the server at cn, and returns the others.
func (u *unblocker) grant(ctx context.Context, cn *pool.Conn, wishes []*wish) (left []*wish) {
	line := u.node.Line(cn).Untimed()
	defer line.CloseOnDone(ctx)()
	if line.LearnProcess() != nil {
		return wishes
	}
	var due []*wish
	var commands [][]string
	for _, w := range wishes {
		if w.peer.RunID != cn.Peer.RunID {
			left = append(left, w)
			continue
		}
		due = append(due, w)
		commands = append(commands, unblockArgs(w.peer))
	}
	answered := 0
	_ = line.RoundTrip(commands, func(i int) error { // a failure leaves wishes unanswered
		freed, err := proto.Read(line.Reader, proto.Int)
		if broken := line.Reader.Err(); broken != nil {
			return broken
		}
		answered++
		if err != nil {
			left = append(left, due[i])
			return nil
		}
		due[i].answer.freed = freed == 1
		close(due[i].done)
		return nil
	})
	for _, w := range due[answered:] {
		w.answer.stray = true
		left = append(left, w)
	}
	return left
}

// enter keeps the unblocker open until leave, or returns why the node was closed.
func (u *unblocker) enter() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.cause == nil {
		u.pops++
	}
	return u.cause
}

func (u *unblocker) leave() {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.pops--
	u.closeIfDone()
}

func (u *unblocker) close(cause error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.cause == nil {
		u.cause = cause
		u.closeIfDone()
	}
}

// closeIfDone acts once: no pop enters after the node is closed. u.mu is held.
func (u *unblocker) closeIfDone() {
	if u.cause != nil && u.pops == 0 {
		_ = u.spare.Close(u.cause)
		close(u.closed)
	}
}

// awaitClosed waits, after close, until the pops have ended.
func (u *unblocker) awaitClosed() {
	select {
	case <-u.closed:
	case <-time.After(windUpLimit): // Close was called from within a pop
	}
}
