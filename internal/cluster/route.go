package cluster

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/redwing-go/redis/internal/attempt"
	"github.com/redwing-go/redis/internal/cmdinfo"
	"github.com/redwing-go/redis/internal/command"
	"github.com/redwing-go/redis/internal/fault"
	"github.com/redwing-go/redis/internal/shard"
	"github.com/redwing-go/redis/internal/topology"
)

const noSlot = -1

// leeway is what a route may do besides going to the slot's master.
type leeway struct {
	reads     ReadPolicy
	followAsk bool
}

// Pick implements attempt.Picker, for a single command or a transaction.
func (m *slotMap) Pick(j command.Job) (attempt.Server, error) {
	return m.route(&j, leeway{reads: m.router.cfg.Reads, followAsk: true})
}

// A wishedRoute is a slotMap for a call that has a read policy of its own.
type wishedRoute struct {
	slots *slotMap
	reads ReadPolicy
}

// Pick implements attempt.Picker.
func (w wishedRoute) Pick(j command.Job) (attempt.Server, error) {
	return w.slots.route(&j, leeway{reads: w.reads, followAsk: true})
}

// route returns the node for a single command or a transaction.
func (m *slotMap) route(j *command.Job, may leeway) (*shard.Shard, error) {
	first := j.First()
	first.SetAsking(false)
	for _, c := range j.Items() {
		c.EnterCluster()
	}
	if s := shard.BoundTo(first); s != nil {
		return s, nil
	}
	for _, c := range j.Items() {
		if to, ok := redirectOf(c.State); ok && (may.followAsk || !to.asking) {
			first.SetAsking(to.asking) // which lasts from MULTI to EXEC
			return m.follow(to)
		}
	}
	cfg := &m.router.cfg
	if cfg.mayBeStandalone() && first.HasMoreKeys() && !m.together(first.AppendKeys(nil)) {
		return nil, shard.KeysApart(first.State) // a standalone server would not notice
	}
	if j.Kind == command.Transaction {
		return m.shardOf(slotOfJob(j), FromMaster)
	}
	return m.shardOf(slotOfJob(j), may.reads.of(first.State))
}

// A redirect is a MOVED or an ASK that can be followed.
type redirect struct {
	announced string // the node's address, as the one at origin knows it
	origin    string
	asking    bool
}

func redirectOf(c *command.State) (to redirect, ok bool) {
	if c.Err == nil || c.Fate() != command.Answered {
		return to, false
	}
	if addr, ok := fault.Ask(c.Err); ok {
		return redirect{announced: addr, origin: c.Addr(), asking: true}, true
	}
	addr, ok := movedTo(c.Err)
	return redirect{announced: addr, origin: c.Addr()}, ok
}

// movedTo returns the node that a MOVED names, unless it does not know that one's host.
func movedTo(err error) (addr string, ok bool) {
	addr, ok = fault.Moved(err)
	return addr, ok && !strings.HasPrefix(addr, topology.UnknownHost+":")
}

// follow returns the node that a redirect names.
func (m *slotMap) follow(to redirect) (*shard.Shard, error) {
	r := m.router
	s, err := r.shards.Get(m.locate(to.announced, to.origin))
	if err != nil {
		return nil, err
	}
	if !to.asking {
		r.gainer.Store(s)
		m.urgeIfPromoted(s)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.redirected[s] = true
	return s, nil
}

// urgeIfPromoted has the map reloaded at once if a MOVED has named a replica. Its old master is
// often stopped next, which would leave the writes in doubt that were still sent there. It does
// so once for each layout, since the nodes may go on disagreeing.
func (m *slotMap) urgeIfPromoted(gainer *shard.Shard) {
	r := m.router
	if m.isReplica(gainer.Addr) && r.urgedFor.Swap(m.digest) != m.digest {
		r.reloader.Urge()
	}
}

// slotOfJob returns the slot that a single command or a transaction is for, or noSlot.
// A command that works on any node decides only if no other does.
func slotOfJob(j *command.Job) int {
	preferred := noSlot
	for _, c := range j.Items() {
		slot := slotOf(c.State)
		if slot != noSlot && !c.Is(cmdinfo.AnyNode) {
			return slot
		}
		if preferred == noSlot {
			preferred = slot
		}
	}
	return preferred
}

// slotOf returns the slot that the command is for, or noSlot.
func slotOf(c *command.State) int {
	if key, ok := c.RoutingKey(); ok {
		return topology.Slot(key)
	}
	if c.Is(cmdinfo.TakesSlot) {
		if slot, err := strconv.Atoi(c.Arg(2)); err == nil && slot >= 0 && slot < topology.Slots {
			return slot
		}
	}
	return noSlot
}

// shardOf returns the node that a policy has for the slot.
func (m *slotMap) shardOf(slot int, reads ReadPolicy) (*shard.Shard, error) {
	nodes := m.nodesOf(slot)
	switch {
	case len(nodes) == 0 && slot != noSlot && m.router.cfg.mayBeStandalone():
		return nil, fault.Final(fmt.Errorf("redis: ClusterSlots gave no node for slot %d", slot))
	case len(nodes) == 0:
		return shard.AnyOf(m.masters), nil // it knows where the slot is, or that it is nowhere
	case reads == FromMaster || len(nodes) == 1:
		return nodes[0], nil
	}
	if m.readers != nil {
		nodes = m.readers[m.rangeOf[slot]]
	}
	if s := reads.choose(nodes); !s.Failing() {
		return s, nil
	}
	return nodes[0], nil
}

// A pipelineRoute routes one attempt at a pipeline, so that its commands on one
// key stay in order: by one slot map, and to replicas only if none writes.
type pipelineRoute struct {
	slots   *slotMap
	reads   ReadPolicy
	stalled map[int]bool // slots in which a command is waiting for a migration
}

func newPipelineRoute(m *slotMap, j *command.Job, reads ReadPolicy) *pipelineRoute {
	needsMaster := func(c *command.State) bool { return !c.SuitsReplica() }
	if reads != FromMaster && j.Any(needsMaster) {
		reads = FromMaster
	}
	return &pipelineRoute{slots: m, reads: reads}
}

// Pick implements attempt.Picker.
func (p *pipelineRoute) Pick(j command.Job) (attempt.Server, error) {
	c := j.First()
	if c.Err != nil && fault.IsTryAgain(c.Err) {
		if p.stalled == nil {
			p.stalled = map[int]bool{}
		}
		p.stalled[slotOf(c.State)] = true
	}
	// Following an ASK would take the command past one that waits in its slot.
	wouldOvertake := p.stalled != nil && p.stalled[slotOf(c.State)]
	return p.slots.route(&j, leeway{reads: p.reads, followAsk: !wouldOvertake})
}
