package ring

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/shard"
)

// missesForDown is how many heartbeats in a row a shard must fail to be taken out.
const missesForDown = 3

// A server is what a process has itself seen of one of the Ring's servers.
type server struct {
	polling       shard.Task // reads its ledger
	ledgerRefused node.Refusal
	// inherited is one of its keys that this client has written on a stand-in. Any process
	// may be the one that moves the value here.
	inherited atomic.Pointer[string]

	// Router.mu guards the rest.
	misses      int       // heartbeats failed in a row
	missedAt    time.Time // when the last that failed began
	upSince     time.Time // when it last came back
	polled      bool
	report      ledgerReport // the last that could be had
	abandonedAt time.Time    // when it was last told to let entries go
}

func (s *server) isDown() bool { return s.misses >= missesForDown }

// heartbeat checks each shard on its own, so that one that hangs delays no other.
func (r *Router) heartbeat() {
	ticker := time.NewTicker(r.cfg.HeartbeatFrequency)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-r.ctx.Done():
			return
		}
		r.startPolling()
		for _, s := range r.view.Load().all {
			s.Probe(func(ctx context.Context) { r.beat(ctx, s) })
		}
	}
}

func (r *Router) beat(ctx context.Context, s *shard.Shard) {
	began := time.Now()
	alive := r.cfg.Heartbeat(ctx, s.Member)
	r.update(func() {
		seen := r.servers[s]
		switch {
		case seen == nil: // SetAddrs has removed it
		case alive:
			if seen.isDown() {
				seen.upSince = time.Now()
			}
			seen.misses = 0
			s.SetFailing(false)
		default:
			seen.misses = min(seen.misses+1, missesForDown)
			seen.missedAt = began
		}
	})
}
