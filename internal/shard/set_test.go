package shard

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/node"
	"github.com/redwing-go/redis/internal/pool"
	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("a Set", func() {
	busy := node.Stats{Pool: pool.Stats{Total: 2, Idle: 1}}

	// it gives a spec in a bubble a set with one node.
	it := func(text string, body func(*Set, *Shard)) {
		bubble.It(text, func() {
			set := scriptedSet(always(fakemember.OK()))
			defer set.Close()
			body(set, get(set, "a:6379"))
		})
	}

	it("has one node for every spelling of an address", func(set *Set, s *Shard) {
		Expect(set.Named(" a ")).To(BeIdenticalTo(s))
		Expect(set.Named(" ")).Error().To(HaveOccurred())
		Expect(set.All()).To(HaveLen(1))
	})

	it("lets the router adapt a new node", func(set *Set, _ *Shard) {
		set.Adapt = func(_ string, m *node.Membership) { m.SendsReadOnly = true }
		made := fake(get(set, "b:1")).Membership
		Expect(made.Shard).To(Equal("b:1"))
		Expect(made.SendsReadOnly).To(BeTrue())
	})

	it("closes an idle node that has left after a pause, and no other", func(set *Set, s *Shard) {
		kept := get(set, "b:1")
		set.KeepOnly([]*Shard{kept})
		bubble.Pass(drainCheck - 1)
		Expect(fake(s).ClosedBy()).To(Succeed())
		bubble.Pass(1)
		Expect(fake(s).ClosedBy()).To(MatchError(node.ErrRetired))
		Expect(set.All()).To(ConsistOf(BeIdenticalTo(kept)))
	})

	it("lets a busy node finish", func(set *Set, s *Shard) {
		fake(s).SetStats(node.Stats{Pool: pool.Stats{Pending: 1}})
		set.KeepOnly(nil)
		bubble.Pass(5 * drainCheck)
		Expect(fake(s).ClosedBy()).To(Succeed())
		fake(s).SetStats(node.Stats{})
		bubble.Pass(drainCheck)
		Expect(fake(s).ClosedBy()).To(MatchError(node.ErrRetired))
	})

	it("limits that wait, however often the node is retired", func(set *Set, s *Shard) {
		fake(s).SetStats(busy)
		set.KeepOnly(nil)
		bubble.Pass(drainLimit - 1)
		set.KeepOnly(nil)
		Expect(fake(s).ClosedBy()).To(Succeed())
		bubble.Pass(1)
		Expect(fake(s).ClosedBy()).To(MatchError(node.ErrRetired))
	})

	it("does not wait for a node that is failing", func(set *Set, s *Shard) {
		later := get(set, "b:1")
		fake(s).SetStats(busy)
		fake(later).SetStats(busy)
		s.SetFailing(true)
		set.KeepOnly(nil)
		Expect(fake(s).ClosedBy()).To(MatchError(node.ErrRetired))
		later.SetFailing(true)
		bubble.Pass(drainCheck)
		Expect(fake(later).ClosedBy()).To(MatchError(node.ErrRetired))
	})

	it("takes a draining node back into use", func(set *Set, s *Shard) {
		set.KeepOnly(nil)
		Expect(get(set, s.Addr)).To(BeIdenticalTo(s))
		bubble.Pass(2 * drainLimit)
		Expect(fake(s).ClosedBy()).To(Succeed())
	})

	it("evicts a node at once, and spares its successor", func(set *Set, s *Shard) {
		set.KeepOnly(nil)
		set.Evict(s.Addr, node.ErrFailedOver)
		Expect(fake(s).ClosedBy()).To(MatchError(node.ErrFailedOver))
		Expect(set.NodesBehind(ctx, []*Shard{s})).Error().To(MatchError(node.ErrRetired))
		next := get(set, s.Addr)
		bubble.Pass(2 * drainLimit)
		Expect(set.All()).To(ConsistOf(BeIdenticalTo(next)))
	})

	it("closes all nodes, and makes no more", func(set *Set, s *Shard) {
		set.Close()
		Expect(fake(s).ClosedBy()).To(MatchError(pool.ErrClosed))
		Expect(set.Unusable()).To(MatchError(pool.ErrClosed))
		Expect(set.Get(s.Addr)).Error().To(MatchError(pool.ErrClosed))
		Expect(set.NodesBehind(ctx, []*Shard{s})).Error().To(MatchError(pool.ErrClosed))
	})

	It("closes a node that was being made at Close", func() {
		var set *Set
		var made *fakemember.Member
		set = NewSet(Config{Shared: fakemember.Shared(), NewMember: func(addr string, m node.Membership) (Member, error) {
			set.Close()
			made = fakemember.New(addr, m, always(fakemember.OK()))
			return made, nil
		}})
		Expect(set.Get("a")).Error().To(MatchError(pool.ErrClosed))
		Expect(made.ClosedBy()).To(MatchError(pool.ErrClosed))
		Expect(set.All()).To(BeEmpty())
	})

	it("keeps a closed node's counters, and not its gauges", func(set *Set, s *Shard) {
		fake(s).SetStats(node.Stats{Pool: pool.Stats{Hits: 3, Total: 2}})
		fake(get(set, "b:1")).SetStats(node.Stats{Pool: pool.Stats{Hits: 4, Total: 5}})
		Expect(set.Stats().Pool).To(Equal(pool.Stats{Hits: 7, Total: 7}))
		set.Evict(s.Addr, node.ErrRetired)
		Expect(set.Stats().Pool).To(Equal(pool.Stats{Hits: 7, Total: 5}))
	})

	it("ends a layout at a change, and at Close", func(set *Set, _ *Shard) {
		first := set.Layout()
		set.Changed()
		second := set.Layout()
		Expect(first.Err()).To(HaveOccurred())
		Expect(second.Err()).To(Succeed())
		set.Close()
		Expect(second.Err()).To(HaveOccurred())
	})
})
