package shard

import (
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/proto"
	"github.com/redwing-go/redis/internal/testkit/fakemember"
)

var _ = Describe("merging", func() {
	const null = "_\r\n"
	array, bulks, n := fakemember.Array, fakemember.Bulks, fakemember.Int
	merged := func(line, a, b string) (any, error) {
		return newKeyspace(answering(fakemember.Reply(a), fakemember.Reply(b))).do(line)
	}
	slot := func(slot, keys int) string { return array(n(slot), array("+key-count\r\n", n(keys))) }

	DescribeTable("gives what one server would",
		func(line, a, b, want string) {
			val, err := proto.Decode([]byte(want), proto.Any)
			Expect(err).NotTo(HaveOccurred())
			Expect(merged(line, a, b)).To(Equal(val))
		},
		func(line, _, _, _ string) string { return line },
		Entry(nil, "mget b1 a1 b2 a2", array("+x\r\n", null), bulks("y", "z"), array("+y\r\n", "+x\r\n", "+z\r\n", null)),
		Entry(nil, "keys *", bulks("x"), bulks("y", "z"), bulks("x", "y", "z")),
		Entry(nil, "dbsize", n(2), n(3), n(5)),
		Entry(nil, "mset a1 x b1 y", "+OK\r\n", "+OK\r\n", "+OK\r\n"),
		Entry(nil, "script exists x y z", array(n(1), n(0), n(1)), array(n(1), n(1), n(0)), array(n(1), n(0), n(0))),
		Entry(nil, "wait 1 0", n(2), n(1), n(1)),
		Entry(nil, "waitaof 1 1 0", array(n(1), n(0)), array(n(0), n(2)), array(n(0), n(0))),
		Entry(nil, "pubsub channels", bulks("y", "x"), bulks("z", "x"), bulks("x", "y", "z")),
		Entry(nil, "pubsub numsub x", array("+x\r\n", n(1)), array("+x\r\n", n(2)), array("+x\r\n", n(3))),
		Entry(nil, "randomkey", null, "+x\r\n", "+x\r\n"),
		Entry(nil, "cluster slot-stats slotsrange 0 9", array(slot(9, 5)), array(slot(1, 0)), array(slot(1, 0), slot(9, 5))),
		Entry(nil, "cluster slot-stats ORDERBY key-count LIMIT 2", array(slot(9, 5), slot(3, 1)), array(slot(4, 5)), array(slot(4, 5), slot(9, 5))),
		Entry(nil, "cluster slot-stats orderby key-count ASC", array(slot(1, 5)), array(slot(4, 2)), array(slot(4, 2), slot(1, 5))),
	)

	It("finds no random key only if no node has one", func() {
		Expect(merged("randomkey", null, null)).Error().To(Equal(proto.Nil))
	})

	It("ranks as many slots as a server does by default", func() {
		many := array(slices.Repeat([]string{slot(1, 1)}, defaultRankedSlots)...)
		Expect(merged("cluster slot-stats orderby key-count", many, many)).To(HaveLen(defaultRankedSlots))
	})

	DescribeTable("refuses replies that do not fit",
		func(line, a, b string) {
			_, err := merged(line, a, b)
			Expect(err).To(MatchError(ContainSubstring("cannot merge")))
			Expect(err).NotTo(MatchError(proto.Nil))
		},
		func(line, _, _ string) string { return line },
		Entry(nil, "mget a1 b1 b2", bulks("x"), bulks("y")),
		Entry(nil, "mget a1 b1", bulks("x"), n(1)),
		Entry(nil, "mget a1 b1", bulks("x", "y"), bulks("z")),
		Entry(nil, "script exists x", array(), array(n(1))),
		Entry(nil, "pubsub numsub x", array(), array("+x\r\n", n(1))),
		Entry(nil, "dbsize", n(1), null),
		Entry(nil, "keys *", bulks("x"), n(1)),
		Entry(nil, "pubsub channels", bulks("x"), n(1)),
		Entry(nil, "script exists x y", array(n(1), n(1)), array(n(1))),
		Entry(nil, "pubsub numsub x", array("+x\r\n", n(1)), array()),
		Entry(nil, "pubsub numsub y", array("+y\r\n", n(1)), bulks("y", "many")),
		Entry(nil, "cluster slot-stats slotsrange 0 9", array(slot(1, 1)), bulks("x")),
	)
})
