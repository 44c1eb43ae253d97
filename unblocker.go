package redis

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/proto"
)

// An unblocker sends CLIENT UNBLOCK for a node, for any number of callers in one
// round trip. When the node's pool has no idle connection it uses a spare one,
// which no limit on the pool can withhold. It outlives the node until the last
// pop has ended.
type unblocker struct {
	pool, spare *pool.ConnPool
	closed      chan struct{}

	refused refusal     // the server will not unblock, or not say who it is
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

func newUnblocker(n *node, dial func(context.Context) (*pool.Conn, error)) *unblocker {
	spare := pool.New(pool.Config{Dial: dial, Size: 1, MaxDials: 1, MaxIdleTime: time.Second})
	return &unblocker{pool: n.pool, spare: spare, closed: make(chan struct{})}
}

// prepare finds out whether cn can be unblocked. That takes its ID, the right to
// CLIENT UNBLOCK, and a way to recognize its server, since any other has a client
// with the same ID.
func (u *unblocker) prepare(ctx context.Context, cn *pool.Conn, opt *Options) error {
	if cn.Peer.CanUnblock || cn.Peer.InMulti || u.refused.stands() {
		return nil
	}
	defer closeOnDone(ctx, cn)()
	err := tryUnblocking(cn, opt)
	if cn.Peer.CanUnblock {
		u.worked.Store(true)
		return nil
	}
	proxyHungUp := isHangUp(err) && opt.DisableIdentity && !u.worked.Load()
	if proxyHungUp || !cn.Broken() && !isRefusal(serverText(err)) {
		u.refused.note()
	}
	return cn.Err()
}

func tryUnblocking(cn *pool.Conn, opt *Options) (err error) {
	if cn.Peer.ClientID == 0 {
		cn.Peer.ClientID, err = ask(cn, opt, proto.Int, "client", "id")
		if err != nil {
			return err
		}
	}
	if err := askProcess(cn, opt); cn.Peer.RunID == "" {
		return err
	}
	_, err = ask(cn, opt, proto.Int, unblockArgs(cn.Peer)...) // it is not blocked, so nothing happens
	cn.Peer.CanUnblock = err == nil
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
		u.wishes, u.working = nil, len(wishes) > 0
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
	cn := u.pool.TryGet(true)
	if cn == nil {
		return wishes
	}
	defer u.pool.Put(cn)
	ctx, cancel := context.WithTimeout(context.Background(), min(unblockGrace+2*cn.SetUp, popPatience))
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
	defer closeOnDone(ctx, cn)()
	untimed := new(Options) // ctx is the limit
	if learnProcess(cn, untimed) != nil {
		return wishes
	}
	var due []*wish
	var wire []byte
	for _, w := range wishes {
		if w.peer.RunID != cn.Peer.RunID {
			left = append(left, w)
			continue
		}
		due = append(due, w)
		wire = proto.AppendCommand(wire, unblockArgs(w.peer)...)
	}
	_ = cn.Send(wire, 0) // a failure reaches the reader too
	defer cn.Sent()
	cn.Expect(0)
	for i, w := range due {
		freed, err := proto.Read(cn.Reader, proto.Int)
		if cn.Reader.Err() != nil {
			for _, unanswered := range due[i:] {
				unanswered.answer.stray = true
			}
			return slices.Concat(left, due[i:])
		}
		if err != nil {
			left = append(left, w)
			continue
		}
		w.answer.freed = freed == 1
		close(w.done)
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
