package node

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("a redirect whose target is silent", func() {
	DescribeTable("is given up for a master that has just started", func(reviews int, gap time.Duration, isGivenUp bool) {
		var r record
		r.begin(&forward{since: time.Now().Add(-time.Hour)}, standing{})
		for range reviews {
			r.reviewedAt = time.Now().Add(-gap)
			r.note(standing{presence: silent})
		}
		Expect(r.prefers(standing{uptime: time.Minute}, standing{presence: silent})).To(Equal(isGivenUp))
	},
		Entry("after a long stall", 11, time.Second, true),
		Entry("but not after two short ones, far apart", 2, time.Minute, false),
	)
})
