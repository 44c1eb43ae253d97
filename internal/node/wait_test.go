package node

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/topology"
)

var _ = Describe("markerKey", func() {
	DescribeTable("starts as its sample does, and lies in any slot that is asked for",
		func(sample, prefix string) {
			for _, slot := range []int{topology.Slot(sample), 0, 1, topology.Slots - 1} {
				key := markerKey(sample, slot)
				Expect(topology.Slot(key)).To(Equal(slot), key)
				Expect(key).To(And(HavePrefix(prefix), ContainSubstring(":redwing-wait")))
			}
		},
		EntryDescription("%[1]q"),
		Entry(nil, "user:1", "user:1"),
		Entry(nil, "user:{1}:name", "user:"),
		Entry(nil, "a{}b", "a"),
		Entry(nil, "a{b", "a"),
		Entry(nil, "a}b", "a}b"),
		Entry(nil, "", ""),
	)

	It("keeps a sample's hash tag in its own slot", func() {
		Expect(markerKey("user:{1}:name", topology.Slot("1"))).To(Equal("user:{1}:name:redwing-wait"))
	})
})
