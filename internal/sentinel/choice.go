package sentinel

import (
	"context"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redwing-go/redis/internal/node"
)

// This file keeps a Failover's two seats on the right servers.

// shunFor is how long a server that failed is passed over for reads, if the sentinels see
// nothing wrong with it.
const shunFor = 30 * time.Second

// shun has reads leave a server that has failed, without waiting for the sentinels to notice.
func (f *Failover) shun(n *node.Node) {
	if !f.reader.holds(n) && !f.master.holds(n) {
		return
	}
	f.mu.Lock()
	f.shunned[n.Addr()] = time.Now()
	f.mu.Unlock()
	f.follow()
}

// follow moves to the servers that the client should use now.
func (f *Failover) follow() {
	if reader := f.move(); reader != nil {
		f.template.Log.Event(context.Background(), slog.LevelInfo, "reading from another server", slog.String("addr", reader.Addr()))
	}
}

// move returns the reader's node, if that is a new one.
func (f *Failover) move() *node.Node {
	f.mu.Lock()
	defer f.mu.Unlock()
	set := f.sentinels.servers()
	if f.closed || set.master == "" {
		return nil
	}
	f.zones.cover(set.all())
	before := f.nodes()
	oldReader := f.reader.node.Load()
	oldMaster := f.master.node.Load()
	if f.master.wanted.Load() && f.master.addr() != set.master {
		f.master.node.Store(f.open(set.master, true))
	}
	if f.reader.wanted.Load() && f.zones.isSettled() {
		f.seatReader(set, oldMaster)
	}
	f.retire(before)
	if reader := f.reader.node.Load(); reader != oldReader {
		return reader
	}
	return nil
}

// seatReader is called with f.mu held. It never stays on oldMaster's node after a failover,
// since that must be closed to end the writes on it.
func (f *Failover) seatReader(set replicaSet, oldMaster *node.Node) {
	to := f.choose(set, f.reader.addr())
	masterIsLocal := f.zones.inZone(set.master) && !f.isShunned(set.master)
	f.masterIsCheaper.Store(masterIsLocal && !f.zones.inZone(to))
	switch {
	case to == set.master && !f.replicaOnly:
		f.reader.node.Store(f.master.node.Load())
	case to != f.reader.addr(), f.reader.node.Load() == oldMaster:
		f.reader.node.Store(f.open(to, false))
	}
}

// open returns a node for the server at addr.
func (f *Failover) open(addr string, writes bool) *node.Node {
	cfg := f.template
	cfg.Addr = addr
	cfg.Vet = f.sentinels.vet(addr, writes, nil)
	n := node.New(cfg)
	n.Pool().Warm()
	return n
}

// retire closes those of nodes that have no seat any more. f.mu is held.
func (f *Failover) retire(nodes []*node.Node) {
	for _, n := range nodes {
		if !f.master.holds(n) && !f.reader.holds(n) {
			_ = n.Close(node.ErrFailedOver) // it is open: only Close and retire close nodes
			f.retired.AddCounters(n.Stats())
		}
	}
}

// choose returns the server to read from. It keeps to the replica in use for as long as that
// is fit, unless it is outside the client's zone and another is within. f.mu is held.
func (f *Failover) choose(set replicaSet, inUse string) string {
	all := set.all()
	maps.DeleteFunc(f.shunned, func(addr string, at time.Time) bool {
		return time.Since(at) > shunFor || !slices.Contains(all, addr)
	})
	fit := slices.DeleteFunc(slices.Clone(set.replicas), f.isShunned)
	if slices.ContainsFunc(fit, f.zones.inZone) {
		fit = slices.DeleteFunc(fit, func(addr string) bool { return !f.zones.inZone(addr) })
	}
	switch {
	case slices.Contains(fit, inUse):
		return inUse
	case len(fit) > 0:
		return fit[rand.N(len(fit))]
	}
	// The master or, if that has failed too, the one that did so longest ago.
	return slices.MinFunc(all, func(a, b string) int { return f.shunned[a].Compare(f.shunned[b]) })
}

// isShunned is called with f.mu held.
func (f *Failover) isShunned(addr string) bool { return !f.shunned[addr].IsZero() }
