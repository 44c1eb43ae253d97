package batch

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// tries returns how many of so many chances b takes, if each try ends in outcome.
func tries(b *backoff, chances int, outcome func()) (taken int) {
	for range chances {
		if b.isDue() {
			taken++
			outcome()
		}
	}
	return taken
}

var _ = Describe("a backoff", func() {
	It("costs no chance for a failure now and then", func() {
		var b backoff
		for range 10 {
			Expect(tries(&b, 1, b.failed)).To(Equal(1))
			Expect(tries(&b, 1, b.succeeded)).To(Equal(1))
		}
	})

	It("makes tries rare while they fail, and recovers", func() {
		var b backoff
		Expect(tries(&b, 10*maxSkips, b.failed)).To(BeNumerically("~", 15, 2))
		Expect(tries(&b, 2*maxSkips, b.succeeded)).To(BeNumerically(">=", maxSkips))
	})
})
