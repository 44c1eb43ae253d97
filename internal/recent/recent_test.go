package recent_test

import (
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/recent"
)

func TestRecent(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "recent")
}

// held counts the keys from first up to end that m has, with themselves as their values.
func held(m *recent.Map[int, int], first, end int) (n int) {
	for key := first; key < end; key++ {
		if value, ok := m.Get(key); ok && value == key {
			n++
		}
	}
	return n
}

func fill(m *recent.Map[int, int], first, end int) {
	for key := first; key < end; key++ {
		m.Put(key, key)
	}
}

var _ = Describe("a Map", func() {
	var m *recent.Map[int, int]
	BeforeEach(func() { m = new(recent.Map[int, int]) })

	It("starts empty", func() { Expect(held(m, 0, 1)).To(BeZero()) })

	DescribeTable("has the latest writes, and at most twice as many",
		func(writes int) {
			fill(m, 0, writes)
			Expect(held(m, writes-recent.Remembered, writes)).To(Equal(recent.Remembered))
			Expect(held(m, 0, writes)).To(BeNumerically("<=", 2*recent.Remembered))
		},
		EntryDescription("after %d"),
		Entry(nil, recent.Remembered),
		Entry(nil, recent.Remembered+1),
		Entry(nil, 2*recent.Remembered+1),
		Entry(nil, 4*recent.Remembered),
	)

	It("gives a key's latest value while it still has an older one", func() {
		m.Put(0, -1)
		fill(m, 1, recent.Remembered+1)
		m.Put(0, 0)
		Expect(held(m, 0, 1)).To(Equal(1))
	})

	It("loses no concurrent write", func() {
		const each = 500
		var writers sync.WaitGroup
		for i := range 4 {
			writers.Go(func() { fill(m, i*each, (i+1)*each) })
			writers.Go(func() { held(m, 0, each) })
		}
		writers.Wait()
		Expect(held(m, 0, 4*each)).To(Equal(4 * each))
	})
})
