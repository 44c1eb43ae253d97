package redis

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/topology"
)

const (
	// hedgeDelay is how long a node has to give the slot map before another is asked too.
	hedgeDelay = 100 * time.Millisecond
	// failoverPoll is the time between reloads while a node does not work.
	failoverPoll = 500 * time.Millisecond
	// callbackTimeout keeps one stuck call of ClusterSlots from ending all reloads.
	callbackTimeout = 10 * time.Second
)

// reload loads the slot map, and tells when to do so again.
func (r *clusterRouter) reload(ctx context.Context) (next time.Duration, err error) {
	if err := r.shards.unusable(); err != nil {
		return 0, err
	}
	if err = guarded(func() error { return r.load(ctx) }); err != nil && ctx.Err() == nil {
		r.shards.opt.log.event(ctx, slog.LevelWarn, "cannot load the cluster's slots", slog.Any("error", err))
	}
	m := r.slots.Load()
	if m == nil {
		return 0, err // the next call asks again
	}
	next = r.opt.ClusterStateReloadInterval
	if r.checkNodes(m) && (next <= 0 || next > failoverPoll) {
		next = failoverPoll
	}
	return next, err
}

// checkNodes starts the probes that are due, and reports whether a node that
// calls go to does not work.
func (r *clusterRouter) checkNodes(m *slotMap) (trouble bool) {
	due := time.Since(r.checked) >= failoverPoll
	if due {
		r.checked = time.Now()
	}
	for i, s := range m.nodes {
		failing := s.failing.Load()
		if due && failing || r.opt.RouteByLatency && (due || s.latency.Load() == 0 && !failing) {
			s.probe(r.shards, s.measure)
		}
		trouble = trouble || failing && (i < len(m.masters) || r.opt.ReadOnly)
	}
	return trouble
}

// measure learns whether the node works, and how far away it is.
func (s *shard) measure(ctx context.Context) {
	least := time.Duration(math.MaxInt64)
	for range 3 { // the first may have to dial
		began := time.Now()
		if s.ask(ctx, NewStatusCmd(ctx, "ping")) != nil {
			return
		}
		least = min(least, time.Since(began))
	}
	s.latency.Store(max(int64(least), 1))
}

// An answer is what one source said about the slots.
type answer struct {
	ranges []ClusterSlot
	origin string // the node's address, or "" for ClusterOptions.ClusterSlots
	err    error
}

func (r *clusterRouter) load(ctx context.Context) error {
	ask := r.askAround
	if r.opt.ClusterSlots != nil {
		ask = r.askCallback
	}
	a := ask(ctx)
	if a.err != nil {
		return a.err
	}
	m, err := newSlotMap(a.ranges, func(n ClusterNode) (*shard, error) {
		addr, err := r.shards.cleanAddr(topology.Resolve(n.Addr, a.origin, n.NetworkingMetadata))
		if err != nil {
			return nil, err
		}
		return r.shards.get(addr)
	})
	if err != nil {
		return err
	}
	m.origin = a.origin
	old := r.slots.Swap(m)
	if ctx.Err() != nil {
		r.slots.Store(nil)
		return ErrClosed
	}
	if old == nil {
		r.distrustOthers(ctx, a.origin)
	}
	if old != nil && (old.digest != m.digest || len(old.nodes) != len(m.nodes)) {
		r.changed(ctx, m)
	}
	for _, s := range m.nodes {
		s.tookRedirect.Store(false)
	}
	r.shards.keepOnly(m.nodes)
	return nil
}

// distrustOthers drops the connections that were made before there was a map to
// check them against, but for those to the node that gave it.
func (r *clusterRouter) distrustOthers(ctx context.Context, origin string) {
	for _, s := range r.shards.all() {
		if origin != "" && s.addr != origin {
			s.reconnect(ctx)
		}
	}
}

// changed runs when a slot has another master, or a replica has come or gone.
func (r *clusterRouter) changed(ctx context.Context, m *slotMap) {
	r.shards.changed()
	r.shards.opt.log.event(ctx, slog.LevelInfo, "cluster topology changed",
		slog.Int("masters", len(m.masters)), slog.Int("replicas", len(m.nodes)-len(m.masters)))
}

func (r *clusterRouter) askCallback(ctx context.Context) answer {
	ctx, cancel := context.WithTimeout(ctx, callbackTimeout)
	defer cancel()
	ranges, err := r.opt.ClusterSlots(ctx)
	return answer{ranges: ranges, err: cmp.Or(err, checkSlots(ranges))}
}

// askAround returns the first slot map that a node gives. It asks one more node
// whenever the last has failed or is slow, so that none can hold it up.
func (r *clusterRouter) askAround(ctx context.Context) answer {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sources := r.sources()
	answers := make(chan answer, len(sources))
	var failures []answer
	for asked := 0; len(failures) < len(sources); {
		var hedge <-chan time.Time
		if asked < len(sources) {
			go func(addr string) { answers <- r.askNode(ctx, addr) }(sources[asked])
			asked, hedge = asked+1, time.After(hedgeDelay)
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
		r.shards.opt.log.always(ctx, slog.LevelWarn, "the seeds are all of a new cluster, and the old one is gone: following them", slog.String("addr", a.origin))
		return a
	}
	return mostTelling(failures)
}

// mostTelling prefers the failure of a node that answered, which knows more about the
// cause than one that did not.
func mostTelling(failures []answer) answer {
	for _, a := range slices.Backward(failures) {
		if serverText(a.err) != "" || errors.Is(a.err, errNoSlots) || errors.As(a.err, new(*strangerError)) {
			return a
		}
	}
	return failures[0]
}

// sources returns the addresses to ask for the slot map, best first.
func (r *clusterRouter) sources() []string {
	var working, failing []string
	if m := r.slots.Load(); m != nil {
		for _, s := range m.nodes {
			if s.failing.Load() {
				failing = append(failing, s.addr)
			} else {
				working = append(working, s.addr)
			}
		}
	}
	var gainer []string
	if s := r.gainer.Swap(nil); s != nil && !s.failing.Load() {
		gainer = []string{s.addr}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(gainer, shuffled(working), shuffled(r.seeds), failing), func(addr string) bool {
		defer func() { seen[addr] = true }()
		return seen[addr]
	})
}

func shuffled(addrs []string) []string {
	addrs = slices.Clone(addrs)
	rand.Shuffle(len(addrs), func(i, j int) { addrs[i], addrs[j] = addrs[j], addrs[i] })
	return addrs
}

func (r *clusterRouter) askNode(ctx context.Context, addr string) answer {
	cmd := NewClusterSlotsCmd(ctx, "cluster", "slots")
	err := guarded(func() error {
		s, err := r.shards.get(addr)
		if err != nil {
			return err
		}
		if err = cmp.Or(s.ask(ctx, cmd), checkSlots(cmd.val)); errors.Is(err, errNoSlots) {
			s.reconnect(ctx) // it has left the cluster, and its name may lead to a member by now
		}
		return err
	})
	return answer{ranges: cmd.val, origin: addr, err: err}
}

// reconnect drops the node's connections.
func (s *shard) reconnect(ctx context.Context) {
	if n, err := s.client.backend.current(ctx); err == nil {
		n.pool.Renew()
	}
}
