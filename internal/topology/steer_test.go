package topology_test

import (
	"math/rand/v2"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/topology"
)

var _ = It("Steer puts any name that begins with a key into its slot", func() {
	random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
	for range 5000 {
		key := make([]byte, random.IntN(8))
		for i := range key {
			key[i] = "{}ab\x00\xff"[random.IntN(6)]
		}
		slot := topology.Slot(string(key))
		name := topology.Steer(append(key, ":suffix"...), slot)
		Expect(topology.Slot(string(name))).To(Equal(slot), "%q", name)
	}
})
