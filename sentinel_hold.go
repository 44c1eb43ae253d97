package redis

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
)

// announcementLife is how long a sentinel's event holds writes by itself. While a
// failover lasts, the sentinel's record of the master says so too.
const announcementLife = 10 * time.Second

// The events with which a sentinel begins a failover, and those with which it gives
// one up.
var (
	failoverBegins = []string{"+try-failover", "+elected-leader", "+selected-slave"}
	failoverAborts = []string{"-failover-abort-not-elected", "-failover-abort-no-good-slave", "-failover-abort-slave-timeout"}
)

// A writeHold keeps writes back while sentinels replace the master. From the moment
// that they promote a replica, the old master acknowledges writes that are then
// discarded, and they say so only afterwards.
type writeHold struct {
	limit time.Duration
	// released is nil unless writes are held. It is written under sentinelGroup.mu.
	released atomic.Pointer[chan struct{}]
	aborted  atomic.Bool
}

func (h *writeHold) begin() {
	if h.released.Load() == nil {
		released := make(chan struct{})
		h.released.Store(&released)
	}
}

func (h *writeHold) end() {
	if released := h.released.Swap(nil); released != nil {
		close(*released)
	}
}

// abort fails the writes that are held, and any that follow, because the client is closing.
// Nothing begins or ends the hold afterwards.
func (h *writeHold) abort() {
	h.aborted.Store(true)
	if released := h.released.Load(); released != nil {
		close(*released)
	}
}

// isOn is the check that every call makes. h may be nil.
func (h *writeHold) isOn() bool { return h != nil && h.released.Load() != nil }

// wait returns once j may be sent, or with the reason why it will not be.
func (h *writeHold) wait(ctx context.Context, j job) error {
	released := h.released.Load()
	if released == nil || !j.isForMaster() {
		return nil
	}
	select {
	case <-*released:
		if h.aborted.Load() {
			return ErrClosed
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(h.limit):
		return heldError{"the sentinels' failover", h.limit}
	}
}

// isForMaster reports whether j writes, or begins a transaction that is going to.
func (j job) isForMaster() bool {
	for c := range j.all {
		facts := c.lookup()
		if facts.Is(cmdinfo.Watch) || !facts.Is(cmdinfo.ReadOnly) {
			return true
		}
	}
	return false
}

// An announcement is a sentinel's event that it has begun to replace a master.
type announcement struct {
	master string
	at     time.Time
}

// masterIn returns the address of the named master in an event's text. That reads
// "master NAME IP PORT", or "slave ... @ NAME IP PORT".
func masterIn(payload, name string) (addr string, ok bool) {
	words := strings.Fields(payload)
	at := slices.Index(words, "@") + 1
	if at == 0 {
		at = 1
	}
	if len(words) < at+3 || words[at] != name {
		return "", false
	}
	return instance{"ip": words[at+1], "port": words[at+2]}.addr(), true
}

// heard takes in that w's sentinel has begun to replace master or, if that is empty,
// that it may have stopped. Only its next report can end the hold.
func (g *sentinelGroup) heard(w *sentinelWatcher, master string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w.announced = announcement{master: master, at: time.Now()}
	if g.isBeingReplaced(g.servers().master) {
		g.hold.begin()
	}
}

// isBeingReplaced reports whether a sentinel is in the middle of a failover away from
// master. g.mu is held.
func (g *sentinelGroup) isBeingReplaced(master string) bool {
	return master != "" && slices.ContainsFunc(g.watchers, func(w *sentinelWatcher) bool {
		announced := w.announced.master == master && time.Since(w.announced.at) < announcementLife
		return w.view != nil && (announced || w.view.replacing == master)
	})
}

// release ends the hold once the client has moved to master, unless that one is
// being replaced too.
func (g *sentinelGroup) release(master string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed && master == g.servers().master && !g.isBeingReplaced(master) {
		g.hold.end()
	}
}
