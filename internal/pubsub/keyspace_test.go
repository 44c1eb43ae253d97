package pubsub

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("keyspace notifications", func() {
	DescribeTable("come by some topics, of which the wide ones have other messages too",
		func(kind Kind, name string, hears, wide bool) {
			Expect(Topic{kind, name}.HearsNotifications()).To(Equal(hears))
			Expect(Topic{kind, name}.isWide()).To(Equal(wide))
		},
		Entry(nil, Pattern, "*", true, true),
		Entry(nil, Pattern, "__key*", true, true),
		Entry(nil, Pattern, "[_n]?*", true, true),
		Entry(nil, Pattern, `\_*`, true, true),
		Entry(nil, Pattern, "__keyspace@*", true, false),
		Entry(nil, Pattern, "news.*", false, false),
		Entry(nil, Pattern, "__key", false, false),
		Entry(nil, Channel, "*", false, false),
		Entry(nil, Channel, "__keyevent@0__:del", true, false),
		Entry(nil, ShardChannel, "__keyevent@0__:del", false, false),
	)

	rigIt("come from every node, and a wide pattern's other messages from the relay", func(r *rig) {
		r.start(Pattern, "*", r.a, r.b)
		r.a.push("pmessage * news from-a")
		r.b.push("pmessage * news from-b")
		r.b.push("pmessage * __keyevent@0__:del k")
		Expect(r.events()).To(Equal([]string{"news: from-a", "__keyevent@0__:del: k"}))
		Expect(r.Gaps()).NotTo(Receive())

		r.swap()
		Expect(r.Gaps()).To(Receive())
		r.a.push("pmessage * news from-a")
		r.b.push("pmessage * news from-b")
		Expect(r.events()).To(Equal([]string{"news: from-b"}))
	})
})
