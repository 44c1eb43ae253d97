package redis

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
)

// secondOpinion is how long the first answer waits for a majority to confirm it,
// since it may come from a sentinel that missed a failover.
const secondOpinion = 300 * time.Millisecond

// A replicaSet is a master and the replicas that are fit to read from.
type replicaSet struct {
	master   string
	replicas []string
}

// A sentinelGroup watches all the sentinels of one master at once, so that no
// one of them can delay or hide a failover.
type sentinelGroup struct {
	name            string
	seeds           []string
	sentinelOpt     Options
	wantReplicas    bool
	useDisconnected bool
	invalid         error
	log             *logger
	// updated is called, without mu, whenever servers may have changed.
	updated func()

	set     atomic.Pointer[replicaSet] // nil until a master is known; written under mu
	hold    writeHold
	verdict atomic.Pointer[processVerdict] // the last

	applying sync.Mutex // held from a call of updated until the hold is in line with it

	mu       sync.Mutex // guards the fields below, and each watcher's report
	closed   bool
	watchers []*sentinelWatcher
	held     *sentinelView
	demoted  bool          // held's master says that it is a replica
	lost     bool          // the last connection to held's master failed, or reached a stranger
	patience *time.Timer   // runs from the first answer for secondOpinion
	reported chan struct{} // closed and replaced at each report
}

// newSentinelGroup returns a group that does not dial until it is started.
// client is the initialized form of opt.
func newSentinelGroup(opt *FailoverOptions, client *Options, wantReplicas bool, updated func()) *sentinelGroup {
	g := &sentinelGroup{
		name:            strings.TrimSpace(opt.MasterName),
		sentinelOpt:     opt.sentinelOptions(),
		wantReplicas:    wantReplicas,
		useDisconnected: opt.UseDisconnectedReplicas,
		log:             client.log,
		updated:         updated,
		reported:        make(chan struct{}),
		hold:            writeHold{limit: client.poolTimeout()},
	}
	g.seeds, g.invalid = opt.seeds()
	if g.name == "" {
		g.invalid = errors.Join(errors.New("redis: MasterName is empty, and must be the name that the sentinels know"), g.invalid)
	}
	g.invalid = errors.Join(g.invalid, client.invalid)
	return g
}

func (g *sentinelGroup) start() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed || g.invalid != nil || g.watchers != nil {
		return
	}
	for _, addr := range g.seeds {
		g.watchers = append(g.watchers, g.watch(addr))
	}
}

// servers returns what is known now: no master before the first await succeeds.
func (g *sentinelGroup) servers() replicaSet {
	if set := g.set.Load(); set != nil {
		return *set
	}
	return replicaSet{}
}

// refresh has every sentinel asked again soon.
func (g *sentinelGroup) refresh() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range g.watchers {
		w.wake()
	}
}

// await returns the servers once they are known, or fails when every sentinel
// has failed since the call.
func (g *sentinelGroup) await(ctx context.Context) (replicaSet, error) {
	since := time.Now()
	if g.set.Load() == nil {
		g.refresh()
		g.start()
	}
	for {
		g.mu.Lock()
		known, reported, err := g.held != nil, g.reported, g.failure(since)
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
func (g *sentinelGroup) failure(since time.Time) error {
	switch {
	case g.closed:
		return ErrClosed
	case g.invalid != nil:
		return finalError{g.invalid}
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
	return &noMasterError{name: g.name, causes: errors.Join(errs...)}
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
func (e *noMasterError) Timeout() bool   { return isTimeout(e.causes) }
func (e *noMasterError) Temporary() bool { return false }

// report takes in what w has just learned, a view or an error. It returns the error
// that stands, since a view may be of another deployment.
func (g *sentinelGroup) report(w *sentinelWatcher, view *sentinelView, err error) error {
	g.mu.Lock()
	w.view, w.foreign, w.err, w.at = view, nil, err, time.Now()
	if view != nil && g.isForeign(w, view) {
		w.view, w.foreign, w.err = nil, view, errForeignSentinel
	} else if view != nil {
		w.trusted = view
	}
	adopted := g.adoptIfRebuilt()
	err = w.err
	g.mu.Unlock()
	if adopted {
		g.log.always(context.Background(), slog.LevelWarn, "the sentinels are all new, and nothing else of the old deployment answers: following them", slog.String("master", g.name))
	}
	g.decide(false)
	return err
}

// decide brings the servers and the watchers in line with the reports. With
// impatient set it needs no second opinion.
func (g *sentinelGroup) decide(impatient bool) {
	g.mu.Lock()
	if g.closed {
		g.mu.Unlock()
		return
	}
	before := g.servers().master
	var views sentinelViews
	for _, w := range g.watchers {
		if w.view != nil {
			views = append(views, w.view)
		}
	}
	if len(views) > 0 {
		g.enlist(views)
		g.elect(views, impatient)
	} else if impatient {
		g.patience = nil
	}
	after := g.servers().master
	if before != "" && before != after {
		g.forgetAnnouncements(after)
	}
	if g.isBeingReplaced(after) {
		g.hold.begin()
	}
	g.announce()
	g.mu.Unlock()

	if after != "" {
		g.apply(after)
	}
	if before != "" && before != after {
		g.log.always(context.Background(), slog.LevelWarn, "failover",
			slog.String("master", g.name), slog.String("from", before), slog.String("to", after))
	}
}

// apply has the client move to master, and only then lets writes go.
func (g *sentinelGroup) apply(master string) {
	g.applying.Lock()
	defer g.applying.Unlock()
	g.updated()
	g.release(master)
}

// forgetAnnouncements drops those about earlier masters, which may come back.
func (g *sentinelGroup) forgetAnnouncements(master string) {
	for _, w := range g.watchers {
		if w.announced.master != master {
			w.announced = announcement{}
		}
	}
}

func (g *sentinelGroup) announce() {
	close(g.reported)
	g.reported = make(chan struct{})
}

func (g *sentinelGroup) elect(views sentinelViews, impatient bool) {
	unheard := func(w *sentinelWatcher) bool { return w.at.IsZero() }
	switch newest := views.newest(); {
	case g.held != nil:
		next := views.elect(g.held, g.demoted)
		if next.master != g.held.master {
			g.demoted, g.lost = false, false
		}
		g.held = next
	case impatient || views.hasMajority(newest) || !slices.ContainsFunc(g.watchers, unheard):
		g.held = newest
	default:
		if g.patience == nil {
			g.patience = time.AfterFunc(secondOpinion, func() { g.decide(true) })
		}
		return
	}
	g.set.Store(&replicaSet{master: g.held.master, replicas: g.held.readable(g.useDisconnected)})
}

// enlist watches the sentinels that the views know to be up, and stops watching
// those that are gone. The seeds stay for ever.
func (g *sentinelGroup) enlist(views sentinelViews) {
	listed := map[string]bool{}
	for _, v := range views {
		for _, peer := range v.peers {
			if !peer.isConnected() {
				continue
			}
			addr := peer.addr()
			listed[addr] = true
			if !slices.ContainsFunc(g.watchers, func(w *sentinelWatcher) bool {
				return w.addr == addr || w.view != nil && w.view.id == peer["runid"]
			}) {
				g.watchers = append(g.watchers, g.watch(addr))
			}
		}
	}
	g.watchers = slices.DeleteFunc(g.watchers, func(w *sentinelWatcher) bool {
		gone := w.err != nil && !listed[w.addr] && !slices.Contains(g.seeds, w.addr)
		if gone {
			w.close()
		}
		return gone
	})
}

func (g *sentinelGroup) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.closed {
		g.hold.abort()
	}
	g.closed = true
	for _, w := range g.watchers {
		w.close()
	}
	if g.watchers = nil; g.patience != nil {
		g.patience.Stop()
	}
	g.announce()
}
