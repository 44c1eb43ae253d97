package redis

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"
)

// A shard's keys may be served by others only while no process uses the shard itself, and
// the other way round. So a process that cannot reach a shard says so in the ledger, which
// all processes poll, and each change waits until all have had time to see it.

// A phase is where a shard stands.
type phase uint8

const (
	inService    phase = iota
	leaving            // calls for its keys wait, since other processes may still be using it
	outOfService       // the other shards stand in for it
	returning          // calls wait, until nobody uses the stand-ins and it has been cleaned
)

const (
	// maxPollInterval keeps the waits short where heartbeats are far apart.
	maxPollInterval = 500 * time.Millisecond
	abandonPause    = time.Minute
)

// An absence is a shard's state, by name.
type absence struct {
	phase phase
	// since is when the process saw the change that the phase waits out. It is zero
	// while a shard that is leaving is not yet in the ledger.
	since    time.Time
	holders  map[string]bool // the shards that have had a ledger of it
	obstacle error           // why it is not getting on to the next phase
	cleaning bool
	cleaned  time.Time // what was read before that is out of date
}

// A ledgerReport is one poll of a shard.
type ledgerReport struct {
	entries map[string]ledgerEntry
	began   time.Time
}

func (r *ringRouter) pollInterval() time.Duration {
	return min(r.opt.HeartbeatFrequency, maxPollInterval)
}

// settleTime is how long it takes until every process has seen a change in the ledger.
func (r *ringRouter) settleTime() time.Duration { return max(2*r.pollInterval(), 100*time.Millisecond) }

// reportLife is how long a report that a shard is down stands, unless it is repeated.
func (r *ringRouter) reportLife() time.Duration { return 2 * r.settleTime() }

// startPolling begins the polls, if they have not begun.
func (r *ringRouter) startPolling() { r.polling.Do(func() { go r.pollAll() }) }

// pollSoon brings the next poll forward.
func (r *ringRouter) pollSoon() {
	select {
	case r.pollNow <- struct{}{}:
	default:
	}
}

func (r *ringRouter) pollAll() {
	ticker := time.NewTicker(r.pollInterval())
	defer ticker.Stop()
	for {
		if r.view.Load().uninformed { // calls wait for each shard's first poll, but not for long
			time.AfterFunc(maxPollInterval, func() { r.update(func() { r.informed = true }) })
		}
		if all := r.view.Load().all; len(all) > 1 {
			for _, s := range all {
				s.inBackground(&s.polling, r.shards, func(ctx context.Context) { r.poll(ctx, s) })
			}
		}
		select {
		case <-ticker.C:
		case <-r.pollNow:
		case <-r.shards.ctx.Done():
			return
		}
		r.update(func() {})
	}
}

// poll tells s which shards are down, and reads its ledger.
func (r *ringRouter) poll(ctx context.Context, s *shard) {
	began, l := time.Now(), ledgerOf(s)
	down := r.toReport(s)
	reportErr := l.reportDown(ctx, down, r.reportLife())
	var entries map[string]ledgerEntry
	var readErr error
	if len(down) > 0 || !s.ledgerRefused.stands() {
		entries, readErr = l.read(ctx)
	}
	if IsPermissionError(readErr) {
		s.ledgerRefused.note()
	}
	if names := r.toAbandon(s, entries); len(names) > 0 {
		_ = l.abandon(ctx, names) // it is tried again
	}
	r.update(func() {
		h := r.health[s]
		if h == nil {
			return
		}
		h.polled = true
		if readErr == nil {
			h.report = ledgerReport{entries, began}
		}
		for name := range down {
			if a := r.absences[name]; a != nil && a.phase == leaving && serverText(reportErr) != "" {
				a.obstacle = reportErr
			}
		}
	})
}

// toAbandon returns, at most once in abandonPause, the entries on s of shards that the
// Ring does not have and that nobody reports down.
func (r *ringRouter) toAbandon(s *shard, entries map[string]ledgerEntry) (names []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	h := r.health[s]
	if h == nil || time.Since(h.abandonedAt) < abandonPause {
		return nil
	}
	for name, entry := range entries {
		if r.byName[name] == nil && !entry.down {
			names = append(names, name)
			h.abandonedAt = time.Now()
		}
	}
	return names
}

// toReport returns the shards that s is to be told are down, with their holders.
func (r *ringRouter) toReport(s *shard) map[string][]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	down := map[string][]string{}
	for name, other := range r.byName {
		if !slices.Contains(r.view.Load().live, s) || other == s {
			continue
		}
		// A process that was cut off from all shards must not take the rest out for
		// everybody when it reaches the first again.
		stillDown := r.health[other].isDown() && r.health[other].missedAt.After(r.health[s].upSince)
		if a := r.absences[name]; stillDown || r.awaitsHolder(name) {
			down[name] = slices.Collect(maps.Keys(a.holders))
		}
	}
	return down
}

// awaitsHolder reports whether a shard cannot be cleaned, because one that has a ledger
// of it is down. r.mu is held.
func (r *ringRouter) awaitsHolder(name string) bool {
	for holder := range r.absences[name].holders {
		if s := r.byName[holder]; s != nil && r.health[s].isDown() {
			return true
		}
	}
	return false
}

// update makes a change under the lock, and then moves the shards on.
func (r *ringRouter) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.shards.ctx.Err() != nil {
		return
	}
	change()
	unpolled := slices.ContainsFunc(r.view.Load().all, func(s *shard) bool { return !r.health[s].polled })
	r.informed = r.informed || !unpolled
	for name := range r.byName {
		r.advance(name)
	}
	if !r.standing().equal(r.view.Load().standing) {
		r.publish()
	}
}

// sighting returns whether the ledgers list a shard, and whether as down. It notes those
// that do as its holders. r.mu is held.
func (r *ringRouter) sighting(name string) (listed, down bool) {
	a := r.absences[name]
	for holder, s := range r.byName {
		h := r.health[s]
		entry, ok := h.report.entries[name]
		if !ok || h.report.began.Before(a.cleaned) {
			continue
		}
		isRecent := time.Since(h.report.began) < r.reportLife()
		listed, down = true, down || entry.down && isRecent
		a.holders[holder] = true
		for _, other := range entry.holders {
			a.holders[other] = true
		}
	}
	return listed, down
}

// advance takes a shard to the phase that it should be in. r.mu is held.
func (r *ringRouter) advance(name string) {
	a := r.absences[name]
	listed, reported := r.sighting(name)
	down := reported || r.health[r.byName[name]].isDown() || r.awaitsHolder(name)
	settled := !a.since.IsZero() && time.Since(a.since) >= r.settleTime()
	switch {
	case down && (a.phase == inService || a.phase == returning):
		r.enter(name, leaving, time.Time{})
	case down && a.phase == leaving && settled:
		r.enter(name, outOfService, time.Now())
	case down:
	case a.phase == returning && settled && !listed && r.heardFromHolders(name):
		r.readmit(name) // another process has cleaned it
	case a.phase == returning:
		if settled && !a.cleaning {
			a.cleaning = true
			go r.clean(r.planCleaning(name))
		}
	case listed || len(a.holders) > 0:
		r.enter(name, returning, time.Now())
	case a.phase != inService: // it never got into a ledger, so nothing has stood in for it
		r.enter(name, inService, time.Time{})
	}
	if a.phase == leaving && a.since.IsZero() && reported {
		a.since, a.obstacle = time.Now(), nil
	}
}

// heardFromHolders reports whether each of a shard's holders has been polled in its present
// phase. r.mu is held.
func (r *ringRouter) heardFromHolders(name string) bool {
	a := r.absences[name]
	for holder := range a.holders {
		if s := r.byName[holder]; s != nil && !r.health[s].report.began.After(a.since) {
			return false
		}
	}
	return true
}

// readmit puts a shard that has been cleaned back into service. r.mu is held.
func (r *ringRouter) readmit(name string) {
	a := r.absences[name]
	a.cleaned = time.Now()
	clear(a.holders)
	r.enter(name, inService, time.Time{})
}

// enter begins a phase. r.mu is held.
func (r *ringRouter) enter(name string, next phase, since time.Time) {
	a := r.absences[name]
	log, addr := r.shards.opt.log, slog.String("addr", r.byName[name].addr)
	switch {
	case next == inService:
		log.always(r.shards.ctx, slog.LevelInfo, "ring shard is up", addr)
	case a.phase == inService:
		log.always(r.shards.ctx, slog.LevelWarn, "ring shard is down", addr)
	}
	a.phase, a.since, a.obstacle = next, since, nil
}
