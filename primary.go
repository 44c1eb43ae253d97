package redis

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/redwing-go/redis/internal/pool"
)

// The pauses between two looks at where an address leads. They grow while it leads
// to a replica, which may be what the user wants.
const (
	minPrimaryPause = time.Second
	maxPrimaryPause = time.Minute
)

// A primaryWatch keeps Pub/Sub on the primary when an address moves to a new one.
// Writes follow by themselves, because the old primary refuses them. It goes on
// taking messages and subscriptions, and nobody on the new one hears them.
type primaryWatch struct {
	node *node

	mu        sync.Mutex // guards the fields below
	checkedAt time.Time  // when a pooled connection was last asked for its role
	probedAt  time.Time  // when a new connection last was
	pause     time.Duration
	moved     bool // that one reached a primary
	refused   refusal
}

// newPrimaryWatch returns nil for a node whose client finds the master itself.
func newPrimaryWatch(n *node) *primaryWatch {
	if n.opt.follows {
		return nil
	}
	return &primaryWatch{node: n, checkedAt: time.Now()}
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

// leadsToPrimary is for a caller whose connection is to a replica. It reports whether
// a new one would be to a primary.
func (w *primaryWatch) leadsToPrimary(ctx context.Context) bool {
	w.mu.Lock()
	due, moved := time.Since(w.probedAt) >= w.pause, w.moved
	if due {
		w.probedAt = time.Now()
		w.pause = min(max(w.pause+w.pause/4, minPrimaryPause), maxPrimaryPause)
	}
	w.mu.Unlock()
	if !due {
		return moved
	}

	moved = w.probe(ctx)
	w.mu.Lock()
	w.moved = moved
	if moved {
		w.pause = minPrimaryPause
	}
	w.mu.Unlock()
	if moved {
		w.node.opt.log.event(ctx, slog.LevelInfo, "following the address to a new primary", slog.String("addr", w.node.opt.Addr))
	}
	return moved
}

func (w *primaryWatch) probe(ctx context.Context) bool {
	cn, err := w.node.connect(ctx)
	if err != nil {
		return false
	}
	defer cn.Close(ErrClosed)
	primary, _ := w.isPrimary(ctx, cn)
	return primary
}
