package cluster

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

const (
	// hedgeDelay is how long a node has to give the slot map before another is asked too.
	hedgeDelay = 100 * time.Millisecond
	// failoverPoll is the time between reloads while a node does not work.
	failoverPoll = 500 * time.Millisecond
	// callbackTimeout keeps one stuck call of Config.Slots from ending all reloads.
	callbackTimeout = 10 * time.Second
)

// reload loads the slot map, and tells when to do so again.
func (r *Router) reload(ctx context.Context) (next time.Duration, err error) {
	if err := r.shards.Unusable(); err != nil {
		return 0, err
	}
	isFirst := r.slots.Load() == nil
	err = fault.Guard(func() error { return r.load(ctx) })
	if err != nil && ctx.Err() == nil {
		r.shards.Log().Event(ctx, slog.LevelWarn, "cannot load the cluster's slots", slog.Any("error", err))
	}
	m := r.slots.Load()
	if m == nil {
		return 0, err // the next call asks again
	}
	due := time.Since(r.checked) >= failoverPoll
	if due {
		r.checked = time.Now()
	}
	trouble := r.checkNodes(m, due)
	if asked := r.locateNodes(m, due); isFirst {
		awaitZones(ctx, asked)
	}
	trouble = trouble || r.lacksZones(m)
	next = r.cfg.ReloadInterval
	if trouble && (next <= 0 || next > failoverPoll) {
		next = failoverPoll
	}
	return next, err
}

// checkNodes starts the probes of new nodes, and with due those of the others. It reports
// whether a node that calls go to does not work.
func (r *Router) checkNodes(m *slotMap, due bool) (trouble bool) {
	for i, s := range m.all {
		failing := s.Failing()
		isNew := s.Latency() == 0 && !failing
		needsLatency := r.cfg.Reads == FromNearest && (due || isNew)
		mayBeBack := due && failing
		if needsLatency || mayBeBack {
			s.Probe(s.Measure)
		}
		getsCalls := i < len(m.masters) || m.readers != nil
		if failing && getsCalls {
			trouble = true
		}
	}
	return trouble
}

// An answer is what one source said about the slots.
type answer struct {
	ranges []topology.Range
	origin string // the node's address, or "" for Config.Slots
	err    error
}

// load asks for the slot map, and puts it in force.
func (r *Router) load(ctx context.Context) error {
	ask := r.askAround
	if r.cfg.Slots != nil {
		ask = r.askCallback
	}
	a := ask(ctx)
	if a.err != nil {
		return a.err
	}
	r.installing.Lock()
	defer r.installing.Unlock()
	return r.install(a)
}

// beginReadingReplicas returns the slot map with readers, which all later ones have too.
func (r *Router) beginReadingReplicas() (*slotMap, error) {
	r.installing.Lock()
	defer r.installing.Unlock()
	r.readsReplicas = true
	if m := r.slots.Load(); m != nil && m.readers == nil {
		if err := fault.Guard(func() error { return r.install(m.source) }); err != nil {
			return nil, err
		}
	}
	if m := r.slots.Load(); m != nil {
		return m, nil
	}
	return nil, pool.ErrClosed
}

// install puts the slot map of an answer in force. r.installing is held.
func (r *Router) install(a answer) error {
	ctx := r.shards.Context()
	m, err := r.newSlotMap(a)
	if err != nil {
		return err
	}
	old := r.slots.Swap(m)
	if ctx.Err() != nil {
		r.slots.Store(nil)
		return pool.ErrClosed
	}
	switch {
	case old == nil:
		r.distrustOthers(ctx, a.origin)
	case old.digest != m.digest, len(old.nodes) != len(m.nodes):
		r.changed(ctx, m)
	}
	r.shards.KeepOnly(m.all)
	r.forgetRedirects(m)
	return nil
}

// forgetRedirects drops those to the nodes that m has, and to those that have been closed.
func (r *Router) forgetRedirects(m *slotMap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	open := r.shards.All()
	maps.DeleteFunc(r.redirected, func(s *shard.Shard, _ bool) bool {
		return slices.Contains(m.nodes, s) || !slices.Contains(open, s)
	})
}

// distrustOthers drops the connections that were made before there was a map to
// check them against, but for those to the node that gave it.
func (r *Router) distrustOthers(ctx context.Context, origin string) {
	for _, s := range r.shards.All() {
		gaveMap := s.Addr == origin && !s.IsReader
		if origin != "" && !gaveMap {
			reconnect(ctx, s)
		}
	}
}

// changed runs when a slot has another master, or the number of replicas has changed.
func (r *Router) changed(ctx context.Context, m *slotMap) {
	r.shards.Changed()
	r.shards.Log().Event(ctx, slog.LevelInfo, "cluster topology changed",
		slog.Int("masters", len(m.masters)), slog.Int("replicas", len(m.replicas())))
}

func (r *Router) askCallback(ctx context.Context) answer {
	ctx, cancel := context.WithTimeout(ctx, callbackTimeout)
	defer cancel()
	ranges, err := r.cfg.Slots(ctx)
	return answer{ranges: ranges, err: cmp.Or(err, checkRanges(ranges))}
}

// askAround returns the first slot map that a node gives. It asks one more node
// whenever the last has failed or is slow, so that none can hold it up.
func (r *Router) askAround(ctx context.Context) answer {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sources := r.sources()
	unasked := sources
	answers := make(chan answer, len(sources))
	var failures []answer
	for len(failures) < len(sources) {
		var hedge <-chan time.Time
		if len(unasked) > 0 {
			addr := unasked[0]
			unasked = unasked[1:]
			go func() { answers <- r.askNode(ctx, addr) }()
			hedge = time.After(hedgeDelay)
		}
		select {
		case <-hedge:
		case a := <-answers:
			if a.err == nil {
				return a
			}
			failures = append(failures, a)
		}
	}
	if a, ok := r.rebuilt(failures); ok {
		r.shards.Log().Always(ctx, slog.LevelWarn, "the seeds are all of a new cluster, and the old one is gone: following them", slog.String("addr", a.origin))
		return a
	}
	return mostTelling(failures)
}

// mostTelling prefers the failure of a node that answered, which knows more about the
// cause than one that did not.
func mostTelling(failures []answer) answer {
	for _, a := range slices.Backward(failures) {
		if fault.IsReply(a.err) || errors.Is(a.err, errNoSlots) || errors.As(a.err, new(*strangerError)) {
			return a
		}
	}
	return failures[0]
}

// sources returns the addresses to ask for the slot map, best first and each once.
func (r *Router) sources() (addrs []string) {
	var gainer, working, failing []string
	if s := r.gainer.Swap(nil); s != nil && !s.Failing() {
		gainer = []string{s.Addr}
	}
	if m := r.slots.Load(); m != nil {
		for _, s := range m.nodes {
			if s.Failing() {
				failing = append(failing, s.Addr)
			} else {
				working = append(working, s.Addr)
			}
		}
	}
	seen := map[string]bool{}
	for _, addr := range slices.Concat(gainer, shuffled(working), shuffled(r.seeds), failing) {
		if !seen[addr] {
			seen[addr] = true
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

func shuffled(addrs []string) []string {
	addrs = slices.Clone(addrs)
	rand.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
	return addrs
}

func (r *Router) askNode(ctx context.Context, addr string) answer {
	a := answer{origin: addr}
	a.err = fault.Guard(func() error {
		s, err := r.informant(addr)
		if err != nil {
			return err
		}
		a.ranges, err = s.Slots(ctx)
		err = cmp.Or(err, checkRanges(a.ranges))
		if errors.Is(err, errNoSlots) {
			reconnect(ctx, s) // it has left the cluster, and its name may lead to a member by now
		}
		return err
	})
	return a
}

// informant returns the node to ask at addr: the one in use, which may be a reader.
func (r *Router) informant(addr string) (*shard.Shard, error) {
	if m := r.slots.Load(); m != nil {
		if s := m.nodeAt(addr); s != nil && s.IsReader {
			return r.shards.Reader(addr)
		}
	}
	return r.shards.Get(addr)
}

// reconnect drops the node's connections.
func reconnect(ctx context.Context, s *shard.Shard) {
	if n, err := s.Node(ctx); err == nil {
		n.Pool().Renew()
	}
}
