package topology_test

import (
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/testkit/bubble"
	"github.com/redwing-go/redis/internal/topology"
)

func TestTopology(t *testing.T) {
	RegisterFailHandler(Fail)
	bubble.RunSpecs(t, "topology")
}

var _ = DescribeTable("HashTag", func(key, tag string) { Expect(topology.HashTag(key)).To(Equal(tag)) },
	Entry(nil, "", ""),
	Entry(nil, "plain", "plain"),
	Entry(nil, "{user}.following", "user"),
	Entry(nil, "a{}{b}", "a{}{b}"),
	Entry(nil, "a{{b}}c", "{b"),
	Entry(nil, "a{b}{c}", "b"),
	Entry(nil, "a}b{c", "a}b{c"),
)

var _ = It("gives the check value of CRC-16/XMODEM as a slot", func() {
	Expect(topology.Slot("123456789")).To(Equal(0x31C3))
})

var _ = DescribeTable("Resolve",
	func(announced, origin string, aliases map[string]string, want string) {
		Expect(topology.Resolve(announced, origin, aliases)).To(Equal(want))
	},
	Entry("an address", "10.0.0.2:7000", "seed:1", nil, "10.0.0.2:7000"),
	Entry("no host", ":7000", "[fd00::1]:1", nil, "[fd00::1]:7000"),
	Entry("an unknown host", "?:7000", "seed:1", nil, "seed:7000"),
	Entry("an unknown host with an alias", "?:7000", "seed:1", map[string]string{"ip": "10.0.0.2"}, "10.0.0.2:7000"),
	Entry("loopback from afar", "127.0.0.1:7000", "seed:1", nil, "seed:7000"),
	Entry("loopback from here", "127.0.0.1:7000", "localhost:1", nil, "127.0.0.1:7000"),
	Entry("no port", "10.0.0.2:0", "seed:6380", nil, "10.0.0.2:6380"),
	Entry("no origin", "127.0.0.1:7000", "", nil, "127.0.0.1:7000"),
)

var _ = It("has a hash tag for every slot", func() {
	for slot := range topology.Slots {
		if got := topology.Slot("x{" + topology.TagOf(slot) + "}"); got != slot {
			Expect(got).To(Equal(slot))
		}
	}
})

var _ = It("reads CLUSTER NODES", func() {
	nodes := topology.ParseNodes(`a 10.0.0.1:7000@17000,a.test,shard-id=1 myself,master - 0 0 1 connected 0-5 7
b ::1:7001@17001 master - 0 0 2 connected [3-<-a]
c 10.0.0.3:7002@17002, slave,fail a 0 0 1 disconnected
too short
`)
	Expect(nodes).To(Equal([]topology.Node{
		{ID: "a", IP: "10.0.0.1", Port: "7000", Hostname: "a.test", Myself: true, Master: true, HasSlots: true, Reachable: true},
		{ID: "b", IP: "::1", Port: "7001", Master: true, Reachable: true},
		{ID: "c", IP: "10.0.0.3", Port: "7002"},
	}))
	Expect([]string{nodes[0].Addr(true), nodes[0].Addr(false), nodes[1].Addr(true)}).To(Equal([]string{"a.test:7000", "10.0.0.1:7000", "[::1]:7001"}))
})
