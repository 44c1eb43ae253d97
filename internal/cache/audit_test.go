package cache_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/cache"
	"github.com/redwing-go/redis/internal/testkit/bubble"
)

var _ = Describe("the audit of commands that send no invalidation", func() {
	const (
		info   = "info commandstats"
		period = 3 * cache.Heartbeat
	)

	DescribeTableSubtree("when the server has run", func(command string) {
		simulate("drops the entries, once for each change of its count", func(r *rig) {
			for calls := range 2 {
				r.answer(info, commandStats(fmt.Sprintf("cmdstat_%s:calls=%d", command, calls+1)))
				r.load("a")
				r.expectToLast(period, "a")
			}
			r.load("a")
			bubble.Pass(3 * period)
			Expect(r.has("a")).To(BeTrue())
		})
	},
		Entry("SWAPDB", "swapdb"),
		Entry("BITFIELD", "bitfield"),
	)

	simulate("ignores other commands", func(r *rig) {
		r.load("a")
		r.answer(info, commandStats("cmdstat_set:calls=1", "cmdstat_bitfield_ro:calls=1"))
		bubble.Pass(period)
		Expect(r.count(info)).To(Equal(2))
		Expect(r.has("a")).To(BeTrue())
	})

	simulate("asks only once while there are no entries", func(r *rig) {
		bubble.Pass(10 * period)
		Expect(r.count(info)).To(Equal(1))
	})

	simulate("drops the entries each time if the server refuses, and stops asking", func(r *rig) {
		r.answer(info, "-NOPERM no\r\n")
		for range 3 {
			r.load("a")
			r.expectToLast(period, "a")
		}
		Expect(r.count(info)).To(Equal(2))
	})

	DescribeTableSubtree("when the server is", func(reply string) {
		simulate("drops the entries, and asks again", func(r *rig) {
			r.answer(info, reply)
			r.load("a")
			r.expectToLast(period, "a")

			r.answer(info, commandStats())
			r.load("a")
			bubble.Pass(period)
			Expect(r.count(info)).To(Equal(3))
			Expect(r.has("a")).To(BeTrue())
		})
	},
		Entry("busy", "-BUSY a script runs\r\n"),
		Entry("loading", "-LOADING wait\r\n"),
	)
})
