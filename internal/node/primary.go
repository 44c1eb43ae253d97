package node

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

// The pauses between two looks at where an address leads. They grow while it leads
// to a replica, which may be what the user wants.
const (
	minPrimaryPause = time.Second
	maxPrimaryPause = time.Minute
)

// confirmations is how many more connections must reach a new primary before the client moves.
const confirmations = 7

// A PrimaryWatch keeps Pub/Sub on the primary when an address moves to a new one.
// Writes follow by themselves, because the old primary refuses them. It goes on
// taking messages and subscriptions, and nobody on the new one hears them.
type PrimaryWatch struct {
	node    *Node
	refused Refusal // the server will not tell its role

	mu        sync.Mutex // guards checkedAt
	checkedAt time.Time  // when a pooled connection was last asked for its role

	turn     chan struct{} // held during locate, and guards the fields below
	probedAt time.Time     // when new connections were last asked
	seen     destination   // by them
	pause    time.Duration
}

// A destination is what a connection to the address has reached.
type destination struct {
	primary bool
	runID   string // only learned where HELLO is not spoken
}

func newPrimaryWatch(n *Node) *PrimaryWatch {
	return &PrimaryWatch{node: n, checkedAt: time.Now(), turn: make(chan struct{}, 1)}
}

// CanAsk reports whether cn may be asked for its role. A proxy may hang up on ROLE.
func (w *PrimaryWatch) CanAsk(cn *pool.Conn) bool {
	takesRoleCommand := !w.node.cfg.MayBeProxy && !w.refused.Stands()
	return cn.Peer.TellsRole || takesRoleCommand
}

// roleOf returns "" if the server is not to be asked, or does not say.
func (w *PrimaryWatch) roleOf(ctx context.Context, cn *pool.Conn) Role {
	if !w.CanAsk(cn) {
		return ""
	}
	line := w.node.Line(cn)
	defer line.CloseOnDone(ctx)()
	role, err := line.AskRole()
	if err != nil && !cn.Broken() {
		w.refused.Note()
	}
	return role
}

// checkPool runs before a message is published. At most once a second it asks the
// next connection for its role, and renews the pool if the primary is elsewhere.
// w may be nil.
func (w *PrimaryWatch) checkPool(ctx context.Context) {
	if w == nil || !w.claimCheck() {
		return
	}
	if w.node.pool.Stats().Idle == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	cn, err := w.node.pool.Get(ctx)
	if err != nil {
		return
	}
	role := w.roleOf(ctx, cn)
	w.node.pool.Put(cn)
	if role.IsDemoted() && w.LeadsToPrimary(ctx) {
		w.node.Renew()
	}
}

func (w *PrimaryWatch) claimCheck() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.checkedAt) < minPrimaryPause {
		return false
	}
	w.checkedAt = time.Now()
	return true
}

// LeadsToPrimary reports whether the address now leads to one primary, and to nothing else.
func (w *PrimaryWatch) LeadsToPrimary(ctx context.Context) bool { return w.locate(ctx).primary }

// HasLeft reports whether the address now leads to another primary than the process runID.
// It asks on a pooled connection, for a subscriber that cannot on its own.
func (w *PrimaryWatch) HasLeft(ctx context.Context, runID string) bool {
	cn, err := w.node.pool.Get(ctx)
	if err != nil {
		return false
	}
	pooled := w.identify(ctx, cn)
	broken := cn.Broken()
	w.node.pool.Put(cn)
	own := destination{primary: true, runID: runID}
	if broken || pooled == own || w.refused.Stands() {
		return false
	}
	now := w.locate(ctx)
	if now == own {
		w.node.Renew() // it is the pool that has stayed behind
	}
	return now.primary && now != own
}

// locate returns where the address leads, from a recent look if there was one.
func (w *PrimaryWatch) locate(ctx context.Context) destination {
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return destination{}
	}
	if time.Since(w.probedAt) < w.pause {
		return w.seen
	}

	w.seen = w.probe(ctx)
	if w.seen.primary && !w.confirm(ctx, w.seen) {
		w.seen = destination{}
	}
	w.probedAt = time.Now()
	w.pause = min(max(w.pause+w.pause/4, minPrimaryPause), maxPrimaryPause)
	if w.seen.primary {
		w.pause = minPrimaryPause
		w.node.cfg.Log.Event(ctx, slog.LevelInfo, "following the address to a new primary", slog.String("addr", w.node.Addr()))
	}
	return w.seen
}

// confirm reports whether further connections all reach the same. Behind a balancer
// they do not, and moving would cost subscribers messages for nothing.
func (w *PrimaryWatch) confirm(ctx context.Context, seen destination) bool {
	var differs atomic.Bool
	var wg sync.WaitGroup
	for range confirmations {
		wg.Go(func() {
			if w.probe(ctx) != seen {
				differs.Store(true)
			}
		})
	}
	wg.Wait()
	return !differs.Load()
}

// probe asks what a new connection leads to.
func (w *PrimaryWatch) probe(ctx context.Context) destination {
	cn, err := w.node.Connect(ctx)
	if err != nil {
		return destination{}
	}
	defer cn.Close(pool.ErrClosed)
	return w.identify(ctx, cn)
}

// identify asks what cn leads to.
func (w *PrimaryWatch) identify(ctx context.Context, cn *pool.Conn) destination {
	primary := w.roleOf(ctx, cn) == Master
	if !primary || cn.Peer.TellsRole {
		return destination{primary: primary}
	}
	line := w.node.Line(cn)
	defer line.CloseOnDone(ctx)()
	err := line.LearnProcess()
	return destination{primary: err == nil, runID: cn.Peer.RunID}
}
