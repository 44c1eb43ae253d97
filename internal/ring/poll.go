package ring

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/shard"
)

const (
	// maxPollInterval keeps the waits short where heartbeats are far apart.
	maxPollInterval = 500 * time.Millisecond
	// abandonPause is the least time between two calls to let a server's entries go.
	abandonPause = time.Minute
)

// A ledgerReport is one poll of a shard.
type ledgerReport struct {
	entries map[string]ledgerEntry
	began   time.Time
}

func (r *Router) pollInterval() time.Duration { return min(r.cfg.HeartbeatFrequency, maxPollInterval) }

// settleTime is how long it takes until every process has seen a change in the ledger.
func (r *Router) settleTime() time.Duration { return max(2*r.pollInterval(), 100*time.Millisecond) }

// reportLife is how long a report that a shard is down stands, unless it is repeated.
func (r *Router) reportLife() time.Duration { return 2 * r.settleTime() }

// startPolling begins the polls, if they have not begun.
func (r *Router) startPolling() { r.polling.Do(func() { go r.pollAll() }) }

// pollSoon brings the next poll forward.
func (r *Router) pollSoon() {
	select {
	case r.pollNow <- struct{}{}:
	default:
	}
}

func (r *Router) pollAll() {
	ticker := time.NewTicker(r.pollInterval())
	defer ticker.Stop()
	for {
		v := r.view.Load()
		if v.uninformed { // calls wait for each shard's first poll, but not for long
			time.AfterFunc(maxPollInterval, func() { r.update(func() { r.informed = true }) })
		}
		if len(v.servers) > 1 {
			for s, seen := range v.servers {
				s.Start(&seen.polling, func(ctx context.Context) { r.poll(ctx, s, seen) })
			}
		}
		select {
		case <-ticker.C:
		case <-r.pollNow:
		case <-r.ctx.Done():
			return
		}
		r.update(func() {}) // time alone ends a phase
	}
}

// poll tells s which shards are down, and reads its ledger.
func (r *Router) poll(ctx context.Context, s *shard.Shard, seen *server) {
	began := time.Now()
	l := ledgerOf(s)
	down := r.toReport(s)
	reportErr := l.reportDown(ctx, down, r.reportLife())
	var entries map[string]ledgerEntry
	var readErr error
	if len(down) > 0 || !seen.ledgerRefused.Stands() {
		entries, readErr = l.read(ctx)
	}
	if fault.IsPermission(readErr) {
		seen.ledgerRefused.Note()
	}
	_ = l.abandon(ctx, r.toAbandon(s, entries)) // it is tried again

	r.update(func() {
		if r.servers[s] != seen { // SetAddrs has removed it
			return
		}
		seen.polled = true
		if readErr == nil {
			seen.report = ledgerReport{entries, began}
		}
		if !fault.IsReply(reportErr) {
			return
		}
		for name := range down {
			if a := r.absences[name]; a != nil && a.phase == leaving {
				a.obstacle = reportErr
			}
		}
	})
}

// toAbandon returns, at most once in abandonPause, the entries on s of shards that the
// Ring does not have and that nobody reports down.
func (r *Router) toAbandon(s *shard.Shard, entries map[string]ledgerEntry) (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.servers[s]
	if seen == nil || time.Since(seen.abandonedAt) < abandonPause {
		return nil
	}
	for name, entry := range entries {
		if r.byName[name] == nil && !entry.down {
			names = append(names, name)
			seen.abandonedAt = time.Now()
		}
	}
	return names
}

// toReport returns the shards that s is to be told are down, with their holders.
func (r *Router) toReport(s *shard.Shard) map[string][]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.view.Load().live, s) {
		return nil
	}
	down := map[string][]string{}
	for name, other := range r.byName {
		if other == s {
			continue
		}
		// A process that was cut off from all shards must not take the rest out for
		// everybody when it reaches the first again.
		theirs := r.servers[other]
		stillDown := theirs.isDown() && theirs.missedAt.After(r.servers[s].upSince)
		if stillDown || r.awaitsHolder(name) {
			down[name] = slices.Collect(maps.Keys(r.absences[name].holders))
		}
	}
	return down
}
