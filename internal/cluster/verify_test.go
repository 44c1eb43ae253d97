package cluster

import (
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/topology"
)

var _ = Describe("a rebuilt cluster", func() {
	// stranger is the failure of a server at addr that is in a cluster with the node id.
	stranger := func(addr, id string) answer {
		return answer{origin: addr, err: &strangerError{addr: addr, ranges: []topology.Range{span(0, 9, id)}}}
	}
	failed := func(addr string, err error) answer { return answer{origin: addr, err: err} }
	const wrongPassword = proto.RedisError("WRONGPASS invalid username-password pair")
	a, b := stranger("a:1", "new:1"), stranger("b:1", "new:1")

	DescribeTable("is followed only when most seeds lead there, and the old one is gone",
		func(follows bool, failures ...answer) {
			r := scripted(Config{Seeds: []string{"a:1", "b:1", "c:1"}}, serving(nil))
			defer r.Close()
			found, ok := r.rebuilt(failures)
			Expect(ok).To(Equal(follows))
			Expect(listsAny(found.ranges, map[string]bool{"new:1": true})).To(Equal(follows))
		},
		Entry("two of three", true, a, b, failed("c:1", io.EOF)),
		Entry("two against another cluster", true, stranger("c:1", "other:1"), a, b),
		Entry("one of three", false, a, failed("b:1", io.EOF)),
		Entry("two different clusters", false, a, stranger("b:1", "other:1")),
		Entry("a stranger that is no seed", false, a, stranger("old:1", "new:1")),
		Entry("a stranger without slots", false, a, failed("b:1", &strangerError{addr: "b:1"})),
		Entry("an old node that is loading", false, a, b, failed("old:1", proto.RedisError("LOADING wait"))),
		Entry("another password at an old address", true, a, b, failed("old:1", wrongPassword)),
		Entry("another password at a seed", false, a, b, failed("c:1", wrongPassword)),
	)
})
