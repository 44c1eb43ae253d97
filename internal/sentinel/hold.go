package sentinel

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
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
	// released is nil unless writes are held. It is written under group.mu.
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

// abort makes a hold that is on fail its writes, because the client is closing. Nothing
// begins or ends the hold afterwards.
func (h *writeHold) abort() {
	h.aborted.Store(true)
	if released := h.released.Load(); released != nil {
		close(*released)
	}
}

// wait is a node.Gate.
func (h *writeHold) wait(ctx context.Context, j command.Job) error {
	released := h.released.Load()
	if released == nil || !j.Any(isForMaster) {
		return nil
	}
	select {
	case <-*released:
		if h.aborted.Load() {
			return fault.Final(pool.ErrClosed)
		}
		return nil
	case <-ctx.Done():
		return fault.Final(ctx.Err())
	case <-time.After(h.limit):
		return fault.Held("the sentinels' failover", h.limit)
	}
}

// isForMaster reports whether c writes, or begins a transaction that is going to.
func isForMaster(c *command.State) bool { return c.IsWrite() || c.Is(cmdinfo.Watch) || c.HasReceipt() }

// An announcement is a sentinel's event that it has begun to replace a master.
type announcement struct {
	master string
	at     time.Time
}

// masterIn returns the address of the named master in an event's text. That reads
// "master NAME IP PORT", or "slave ... @ NAME IP PORT".
func masterIn(payload, name string) (addr string, ok bool) {
	words := strings.Fields(payload)
	at := 1 // where the name is
	if mark := slices.Index(words, "@"); mark >= 0 {
		at = mark + 1
	}
	if len(words) < at+3 || words[at] != name {
		return "", false
	}
	return instance{"ip": words[at+1], "port": words[at+2]}.addr(), true
}

// heard takes in that w's sentinel has begun to replace master or, if that is empty,
// that it may have stopped. Only its next report can end the hold.
func (g *group) heard(w *watcher, master string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	w.announced = announcement{master: master, at: time.Now()}
	if g.isBeingReplaced(g.servers().master) {
		g.hold.begin()
	}
}

// isBeingReplaced reports whether a sentinel is in the middle of a failover away from
// master. g.mu is held.
func (g *group) isBeingReplaced(master string) bool {
	return master != "" && slices.ContainsFunc(g.watchers, func(w *watcher) bool {
		announced := w.announced.master == master && time.Since(w.announced.at) < announcementLife
		return w.view != nil && (announced || w.view.replacing == master)
	})
}

// forgetAnnouncements drops those about earlier masters, which may come back. g.mu is held.
func (g *group) forgetAnnouncements(master string) {
	for _, w := range g.watchers {
		if w.announced.master != master {
			w.announced = announcement{}
		}
	}
}

// release ends the hold once the client has moved to master, unless that one is
// being replaced too.
func (g *group) release(master string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed && master == g.servers().master && !g.isBeingReplaced(master) {
		g.hold.end()
	}
}
