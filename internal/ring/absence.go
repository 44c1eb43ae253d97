package ring

import (
	"log/slog"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/shard"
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

// update makes a change under the lock, and then moves the shards on.
func (r *Router) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return
	}
	change()
	v := r.view.Load()
	anyUnpolled := slices.ContainsFunc(v.all, func(s *shard.Shard) bool { return !r.servers[s].polled })
	r.informed = r.informed || !anyUnpolled
	for name := range r.byName {
		r.advance(name)
	}
	if !v.equal(r.standing()) {
		r.publish()
	}
}

// The rest of this file runs under r.mu.

// advance takes a shard to the phase that it should be in.
func (r *Router) advance(name string) {
	a := r.absences[name]
	listed, reported := r.sighting(name)
	down := reported || r.servers[r.byName[name]].isDown() || r.awaitsHolder(name)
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
	if justReported := a.phase == leaving && a.since.IsZero() && reported; justReported {
		a.since = time.Now()
		a.obstacle = nil
	}
}

// sighting returns whether the ledgers list a shard, and whether as down. It notes those
// that do as its holders.
func (r *Router) sighting(name string) (listed, down bool) {
	a := r.absences[name]
	for holder, s := range r.byName {
		report := r.servers[s].report
		entry, ok := report.entries[name]
		if !ok || report.began.Before(a.cleaned) {
			continue
		}
		listed = true
		if isRecent := time.Since(report.began) < r.reportLife(); isRecent && entry.down {
			down = true
		}
		a.holders[holder] = true
		for _, other := range entry.holders {
			a.holders[other] = true
		}
	}
	return listed, down
}

// awaitsHolder reports whether a shard cannot be cleaned, because one that has a ledger
// of it is down.
func (r *Router) awaitsHolder(name string) bool {
	for holder := range r.absences[name].holders {
		if s := r.byName[holder]; s != nil && r.servers[s].isDown() {
			return true
		}
	}
	return false
}

// heardFromHolders reports whether each of a shard's holders has been polled in its present phase.
func (r *Router) heardFromHolders(name string) bool {
	a := r.absences[name]
	for holder := range a.holders {
		if s := r.byName[holder]; s != nil && !r.servers[s].report.began.After(a.since) {
			return false
		}
	}
	return true
}

// readmit puts a shard that has been cleaned back into service.
func (r *Router) readmit(name string) {
	a := r.absences[name]
	a.cleaned = time.Now()
	clear(a.holders)
	r.enter(name, inService, time.Time{})
}

// enter begins a phase.
func (r *Router) enter(name string, next phase, since time.Time) {
	a := r.absences[name]
	addr := slog.String("addr", r.byName[name].Addr)
	switch {
	case next == inService:
		r.shards.Log().Always(r.ctx, slog.LevelInfo, "ring shard is up", addr)
	case a.phase == inService:
		r.shards.Log().Always(r.ctx, slog.LevelWarn, "ring shard is down", addr)
	}
	a.phase = next
	a.since = since
	a.obstacle = nil
}
