package redis

import (
	"context"
	"time"
)

// missesForDown is how many heartbeats in a row a shard must fail to be taken out.
const missesForDown = 3

// answersPing is the default HeartbeatFn. A shard that is only busy is alive.
func answersPing(ctx context.Context, client *Client) bool {
	err := client.Ping(ctx).Err()
	return err == nil || isBusy(err) || IsPermissionError(err)
}

// shardHealth is what a process has itself seen of a Ring's server.
type shardHealth struct {
	misses   int       // heartbeats failed in a row
	missedAt time.Time // when the last that failed began
	upSince  time.Time // when it last came back

	polled      bool
	report      ledgerReport // the last that could be had
	abandonedAt time.Time    // when it was last told to let entries go
}

func (h *shardHealth) isDown() bool { return h.misses >= missesForDown }

// heartbeat checks each shard on its own, so that one that hangs delays no other.
func (r *ringRouter) heartbeat() {
	ticker := time.NewTicker(r.opt.HeartbeatFrequency)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-r.shards.ctx.Done():
			return
		}
		r.startPolling()
		for _, s := range r.view.Load().all {
			s.probe(r.shards, func(ctx context.Context) { r.beat(ctx, s) })
		}
	}
}

func (r *ringRouter) beat(ctx context.Context, s *shard) {
	began := time.Now()
	alive := r.opt.HeartbeatFn(ctx, s.prober())
	r.update(func() {
		h := r.health[s]
		switch {
		case h == nil: // SetAddrs has removed it
		case alive:
			if h.isDown() {
				h.upSince = time.Now()
			}
			h.misses = 0
			s.failing.Store(false)
		default:
			h.misses, h.missedAt = min(h.misses+1, missesForDown), began
		}
	})
}
