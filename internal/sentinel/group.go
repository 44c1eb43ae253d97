// Package sentinel says which server the sentinels name as master, and notices when they
// replace it. It knows their views, their events, and which deployment they belong to. It
// does not know how a command is sent, or how often.
package sentinel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redwing-go/redis/internal/eventlog"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/topology"
)

// secondOpinion is how long the first answer waits for a majority to confirm it,
// since it may come from a sentinel that missed a failover.
const secondOpinion = 300 * time.Millisecond

// Config says how to find one master.
type Config struct {
	// Invalid, unless it is nil, is why no sentinel is to be asked.
	Invalid    error
	MasterName string
	Seeds      []string
	// Sentinel returns the settings for the sentinel at addr.
	Sentinel func(addr string) node.Config
	// UseDisconnected falls back on replicas that the sentinels have no connection to.
	UseDisconnected bool
	// Zone, unless it is nil, is where a Failover prefers to read.
	Zone *topology.Zone
	// HoldLimit is the longest that a write waits for a failover.
	HoldLimit time.Duration
	Log       *eventlog.Logger
}

// A replicaSet is a master and the replicas that are fit to read from.
type replicaSet struct {
	master   string
	replicas []string
}

// all returns the master, and then the replicas.
func (s replicaSet) all() []string { return append([]string{s.master}, s.replicas...) }

// A group watches all the sentinels of one master at once, so that no
// one of them can delay or hide a failover.
type group struct {
	Config
	// readsReplicas has the sentinels' events about replicas heard. Without it, only polls tell.
	readsReplicas bool
	// updated is called, without mu, whenever servers may have changed.
	updated func()

	set     atomic.Pointer[replicaSet] // nil until a master is known; written under mu
	hold    writeHold
	verdict atomic.Pointer[processVerdict] // the last

	applying sync.Mutex // held from a call of updated until the hold is in line with it

	mu       sync.Mutex // guards the fields below, and each watcher's report
	closed   bool
	watchers []*watcher
	held     *view
	demoted  bool          // held's master says that it is a replica
	lost     bool          // the last connection to held's master failed, or reached a stranger
	patience *time.Timer   // runs from the first answer for secondOpinion
	reported chan struct{} // closed and replaced at each report
}

// newGroup returns a group that does not dial until it is started.
func newGroup(cfg Config, readsReplicas bool, updated func()) *group {
	return &group{
		Config:        cfg,
		readsReplicas: readsReplicas,
		updated:       updated,
		reported:      make(chan struct{}),
		hold:          writeHold{limit: cfg.HoldLimit},
	}
}

func (g *group) start() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed || g.Invalid != nil || g.watchers != nil {
		return
	}
	for _, addr := range g.Seeds {
		g.watchers = append(g.watchers, g.watch(addr))
	}
}

// servers returns what is known now: no master before the first await succeeds.
func (g *group) servers() replicaSet {
	if set := g.set.Load(); set != nil {
		return *set
	}
	return replicaSet{}
}

// refresh has every sentinel asked again soon.
func (g *group) refresh() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range g.watchers {
		w.wake()
	}
}

// await returns the servers once they are known, or fails when every sentinel
// has failed since the call.
func (g *group) await(ctx context.Context) (replicaSet, error) {
	since := time.Now()
	if g.set.Load() == nil {
		g.refresh()
		g.start()
	}
	for {
		g.mu.Lock()
		known := g.held != nil
		reported := g.reported
		err := g.failure(since)
		g.mu.Unlock()
		if known || err != nil {
			return g.servers(), err
		}
		select {
		case <-reported:
		case <-ctx.Done():
			return replicaSet{}, ctx.Err()
		}
	}
}

// failure returns why there is no point in waiting for a master. g.mu is held.
func (g *group) failure(since time.Time) error {
	switch {
	case g.closed:
		return pool.ErrClosed
	case g.Invalid != nil:
		return fault.Final(g.Invalid)
	case g.held != nil:
		return nil
	}
	var errs []error
	for _, w := range g.watchers {
		if w.err == nil || w.at.Before(since) {
			return nil
		}
		errs = append(errs, fmt.Errorf("sentinel %s: %w", w.addr, w.err))
	}
	return &noMasterError{name: g.MasterName, causes: errors.Join(errs...)}
}

// noMasterError is a net.Error so that a timeout stays one under a type assertion.
type noMasterError struct {
	name   string
	causes error
}

func (e *noMasterError) Error() string {
	return fmt.Sprintf("redis: no sentinel gave the address of master %q: %s", e.name, strings.ReplaceAll(e.causes.Error(), "\n", "; "))
}
func (e *noMasterError) Unwrap() error   { return e.causes }
func (e *noMasterError) Timeout() bool   { return fault.IsTimeout(e.causes) }
func (e *noMasterError) Temporary() bool { return false }

// report takes in what w has just learned, a view or an error. It returns the error
// that stands, since a view may be of another deployment.
func (g *group) report(w *watcher, v *view, err error) error {
	g.mu.Lock()
	switch {
	case v == nil:
		w.report = report{err: err}
	case g.isForeign(w, v):
		w.report = report{foreign: v, err: errForeignSentinel}
	default:
		w.report = report{view: v}
		w.trusted = v
	}
	w.at = time.Now()
	adopted := g.adoptIfRebuilt()
	err = w.err
	g.mu.Unlock()
	if adopted {
		g.Log.Always(context.Background(), slog.LevelWarn, "the sentinels are all new, and nothing else of the old deployment answers: following them", slog.String("master", g.MasterName))
	}
	g.decide(false)
	return err
}

// decide brings the servers and the watchers in line with the reports. With
// impatient set it needs no second opinion.
func (g *group) decide(impatient bool) {
	before, after := g.weigh(impatient)
	if after != "" {
		g.apply(after)
	}
	if before != "" && before != after {
		g.Log.Always(context.Background(), slog.LevelWarn, "failover",
			slog.String("master", g.MasterName), slog.String("from", before), slog.String("to", after))
	}
}

// weigh is the part of decide under the lock. It returns the master before and after, or
// neither if the group is closed.
func (g *group) weigh(impatient bool) (before, after string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return "", ""
	}
	before = g.servers().master
	var current views
	for _, w := range g.watchers {
		if w.view != nil {
			current = append(current, w.view)
		}
	}
	switch {
	case len(current) > 0:
		g.enlist(current)
		g.elect(current, impatient)
	case impatient:
		g.patience = nil
	}
	after = g.servers().master
	if before != "" && before != after {
		g.forgetAnnouncements(after)
	}
	if g.isBeingReplaced(after) {
		g.hold.begin()
	}
	g.wakeAwaiters()
	return before, after
}

// apply has the client move to master, and only then lets writes go.
func (g *group) apply(master string) {
	g.applying.Lock()
	defer g.applying.Unlock()
	g.updated()
	g.release(master)
}

// wakeAwaiters is called with g.mu held.
func (g *group) wakeAwaiters() {
	close(g.reported)
	g.reported = make(chan struct{})
}

// elect chooses the view to go by. g.mu is held.
func (g *group) elect(current views, impatient bool) {
	newest := current.newest()
	allHeard := !slices.ContainsFunc(g.watchers, func(w *watcher) bool { return w.at.IsZero() })
	switch {
	case g.held != nil:
		next := current.elect(g.held, g.demoted)
		if next.master != g.held.master {
			g.demoted = false
			g.lost = false
		}
		g.held = next
	case impatient || allHeard || current.hasMajority(newest):
		g.held = newest
	default:
		if g.patience == nil {
			g.patience = time.AfterFunc(secondOpinion, func() { g.decide(true) })
		}
		return
	}
	g.set.Store(&replicaSet{master: g.held.master, replicas: g.held.readable(g.UseDisconnected)})
}

// enlist watches the sentinels that the views know to be up, and stops watching
// those that are gone. The seeds stay for ever. g.mu is held.
func (g *group) enlist(current views) {
	listed := map[string]bool{}
	for _, v := range current {
		for _, peer := range v.peers {
			if !peer.isConnected() {
				continue
			}
			listed[peer.addr()] = true
			if !g.watches(peer) {
				g.watchers = append(g.watchers, g.watch(peer.addr()))
			}
		}
	}
	var kept []*watcher
	for _, w := range g.watchers {
		if isGone := w.err != nil && !listed[w.addr] && !g.isSeed(w); isGone {
			w.close()
		} else {
			kept = append(kept, w)
		}
	}
	g.watchers = kept
}

// watches reports whether there is a watcher of a sentinel, at any of its addresses. g.mu is held.
func (g *group) watches(sentinel instance) bool {
	return slices.ContainsFunc(g.watchers, func(w *watcher) bool {
		hasItsID := w.view != nil && w.view.id == sentinel["runid"]
		return w.addr == sentinel.addr() || hasItsID
	})
}

func (g *group) isSeed(w *watcher) bool { return slices.Contains(g.Seeds, w.addr) }

func (g *group) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return
	}
	g.closed = true
	g.hold.abort()
	for _, w := range g.watchers {
		w.close()
	}
	g.watchers = nil
	if g.patience != nil {
		g.patience.Stop()
	}
	g.wakeAwaiters()
}
