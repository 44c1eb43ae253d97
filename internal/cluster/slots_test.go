package cluster

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/topology"
)

var _ = Describe("checkRanges", func() {
	It("takes a map that serves any slot", func() {
		Expect(checkRanges([]topology.Range{span(0, 0), span(16383, 16383, "a:1")})).To(Succeed())
	})

	DescribeTable("refuses",
		func(ranges []topology.Range, cause string) {
			Expect(checkRanges(ranges)).To(MatchError(ContainSubstring(cause)))
		},
		Entry("no ranges", nil, "no slots assigned"),
		Entry("no nodes", []topology.Range{span(0, 9)}, "no slots assigned"),
		Entry("a negative slot", []topology.Range{span(-1, 9, "a:1")}, "-1-9"),
		Entry("a range that runs backward", []topology.Range{span(9, 8, "a:1")}, "9-8"),
		Entry("a slot past the last", []topology.Range{span(0, 16384, "a:1")}, "0-16384"),
		Entry("more ranges than slots", make([]topology.Range, topology.Slots+1), "16385 ranges"),
	)
})

var _ = Describe("a slot map", func() {
	mapOf := func(ranges ...topology.Range) *slotMap { return loaded(Config{}, ranges...).slots.Load() }

	It("lists each node once: the masters by their lowest slot, and then the replicas", func() {
		m := mapOf(span(20, 29, "z:1", "z:2"), span(10, 19, "a:1"), span(0, 9, "z:1", "z:2"))
		Expect(addrsOf(m.masters)).To(Equal([]string{"z:1", "a:1"}))
		Expect(addrsOf(m.nodes)).To(Equal([]string{"z:1", "a:1", "z:2"}))
		Expect(m.isReplica("z:2")).To(BeTrue())
		Expect(m.masterOfReplica("z:2").Addr).To(Equal("z:1"))
		Expect(m.masterOfReplica("z:1")).To(BeNil())
		picked := map[int]bool{}
		for range 50 {
			slot := m.anySlotOf("a:1")
			Expect(slot).To(BeNumerically("~", 14.5, 4.5))
			picked[slot] = true
		}
		Expect(len(picked)).To(BeNumerically(">", 4), "the slot behind a gap is favoured")
	})

	It("includes both ends of a range, and no more", func() {
		m := mapOf(span(10, 19, "a:1"))
		Expect(m.masterOf(9)).To(BeNil())
		Expect(m.masterOf(10).Addr).To(Equal("a:1"))
		Expect(m.masterOf(19).Addr).To(Equal("a:1"))
		Expect(m.masterOf(20)).To(BeNil())
	})

	It("has a digest of the masters' slots alone", func() {
		digest := mapOf(halves...).digest
		Expect(mapOf(span(8192, 16383, "high:1"), span(0, 9, "low:1"), span(10, 8191, "low:1")).digest).To(Equal(digest))
		Expect(mapOf(span(0, 8192, "low:1"), span(8193, 16383, "high:1")).digest).NotTo(Equal(digest))
		Expect(mapOf(span(0, 8191, "low:2"), halves[1]).digest).NotTo(Equal(digest))
	})

	It("puts a node that announces no host at that of the one that was asked", func() {
		m := mapOf(span(0, 9, ":7"), span(10, 19, "127.0.0.1:8"))
		Expect(addrsOf(m.masters)).To(Equal([]string{"low:7", "low:8"}))
		Expect(m.locate(":7", "other:1")).To(Equal("low:7"))
		Expect(m.locate(":9", "other:1")).To(Equal("other:9"))
	})
})
