package topology_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
	"github.com/redwing-go/redis/internal/topology"
)

var _ = Describe("ReadRanges", func() {
	array, n := fakemember.Array, fakemember.Int
	read := func(reply string) ([]topology.Range, error) { return proto.Decode([]byte(reply), topology.ReadRanges) }

	DescribeTable("reads a node",
		func(encoded string, want topology.Endpoint) {
			Expect(read(array(array(n(0), n(9), encoded)))).To(Equal([]topology.Range{{End: 9, Nodes: []topology.Endpoint{want}}}))
		},
		Entry("with no ID", array("+a\r\n", n(1)), topology.Endpoint{Addr: "a:1"}),
		Entry("at an IPv6 address", array("+::1\r\n", n(1), "+id\r\n"), topology.Endpoint{ID: "id", Addr: "[::1]:1"}),
		Entry("with a null host", array("$-1\r\n", n(1), "+id\r\n"), topology.Endpoint{ID: "id", Addr: ":1"}),
		Entry("with other names in RESP2", array("+?\r\n", n(1), "+id\r\n", fakemember.Bulks("ip", "10.0.0.1")),
			topology.Endpoint{ID: "id", Addr: "?:1", NetworkingMetadata: map[string]string{"ip": "10.0.0.1"}}),
		Entry("with other names in RESP3, and a field from the future", array("+a\r\n", n(1), "+id\r\n", "%1\r\n+hostname\r\n+h\r\n", n(7)),
			topology.Endpoint{ID: "id", Addr: "a:1", NetworkingMetadata: map[string]string{"hostname": "h"}}),
	)

	It("keeps the order of ranges and of nodes", func() {
		Expect(read(array(array(n(5), n(9), array("+b\r\n", n(1)), array("+a\r\n", n(1))), array(n(0), n(4))))).To(Equal([]topology.Range{
			{Start: 5, End: 9, Nodes: []topology.Endpoint{{Addr: "b:1"}, {Addr: "a:1"}}},
			{Start: 0, End: 4},
		}))
	})

	It("reads a cluster without slots", func() { Expect(read(array())).To(BeEmpty()) })

	DescribeTable("refuses",
		func(reply string) { Expect(read(reply)).Error().To(HaveOccurred()) },
		Entry("an error", "-ERR This instance has cluster support disabled\r\n"),
		Entry("a number", n(1)),
		Entry("a range that is no array", array(n(1))),
		Entry("a range without an end", array(array(n(0)), array(n(1), n(2)))),
		Entry("a slot that is no number", array(fakemember.Bulks("x", "y"))),
		Entry("a node without a port", array(array(n(0), n(9), fakemember.Bulks("a")))),
		Entry("a reply that breaks off", "*1\r\n*3\r\n:0\r\n:9\r\n"),
	)
})
