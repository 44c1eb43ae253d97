package redis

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

// A primaryWatch keeps Pub/Sub on the primary when an address moves to a new one.
// Writes follow by themselves, because the old primary refuses them. It goes on
// taking messages and subscriptions, and nobody on the new one hears them.
type primaryWatch struct {
	node *node

	refused refusal

	mu        sync.Mutex // guards checkedAt
	checkedAt time.Time  // when a pooled connection was last asked for its role

	turn     chan struct{} // held during locate, and guards the fields below
	probedAt time.Time     // when new connections were last asked
	seen     destination   // by them
	pause    time.Duration
}

// newPrimaryWatch returns nil for a node whose client finds the master itself.
func newPrimaryWatch(n *node) *primaryWatch {
	if n.opt.follows {
		return nil
	}
	return &primaryWatch{node: n, checkedAt: time.Now(), turn: make(chan struct{}, 1)}
}

// canAsk reports whether cn may be asked for its role. A proxy may hang up on ROLE.
func (w *primaryWatch) canAsk(cn *pool.Conn) bool {
	return cn.Peer.TellsRole || !w.node.opt.DisableIdentity && !w.refused.stands()
}

// isPrimary asks cn, and reports false unless the server has said so.
func (w *primaryWatch) isPrimary(ctx context.Context, cn *pool.Conn) (primary, answered bool) {
	if !w.canAsk(cn) {
		return false, false
	}
	defer closeOnDone(ctx, cn)()
	role, err := askRole(cn, w.node.opt)
	if err != nil && !cn.Broken() {
		w.refused.note()
	}
	return role == "master", role != ""
}

// checkPool runs before a message is published. At most once a second it asks the
// next connection for its role, and renews the pool if the primary is elsewhere.
// w may be nil.
func (w *primaryWatch) checkPool(ctx context.Context) {
	if w == nil || !w.claimCheck() {
		return
	}
	cn := w.node.pool.TryGet(true)
	if cn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	primary, answered := w.isPrimary(ctx, cn)
	w.node.pool.Put(cn)
	if answered && !primary && w.leadsToPrimary(ctx) {
		w.node.renew()
	}
}

func (w *primaryWatch) claimCheck() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.checkedAt) < minPrimaryPause {
		return false
	}
	w.checkedAt = time.Now()
	return true
}

// leadsToPrimary reports whether the address now leads to one primary, and to nothing else.
func (w *primaryWatch) leadsToPrimary(ctx context.Context) bool { return w.locate(ctx).primary }

// A destination is what new connections to the address have reached.
type destination struct {
	primary bool
	runID   string // only learned where HELLO is not spoken
}

// locate returns where the address leads, from a recent look if there was one.
func (w *primaryWatch) locate(ctx context.Context) destination {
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
		w.node.opt.log.event(ctx, slog.LevelInfo, "following the address to a new primary", slog.String("addr", w.node.opt.Addr))
	}
	return w.seen
}

// confirm reports whether further connections all reach the same. Behind a balancer
// they do not, and moving would cost subscribers messages for nothing.
func (w *primaryWatch) confirm(ctx context.Context, seen destination) bool {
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

func (w *primaryWatch) probe(ctx context.Context) destination {
	cn, err := w.node.connect(ctx)
	if err != nil {
		return destination{}
	}
	defer cn.Close(ErrClosed)
	return w.identify(ctx, cn)
}

// identify asks what cn leads to.
func (w *primaryWatch) identify(ctx context.Context, cn *pool.Conn) destination {
	primary, _ := w.isPrimary(ctx, cn)
	if !primary || cn.Peer.TellsRole {
		return destination{primary: primary}
	}
	defer closeOnDone(ctx, cn)()
	err := learnProcess(cn, w.node.opt)
	return destination{primary: err == nil, runID: cn.Peer.RunID}
}
