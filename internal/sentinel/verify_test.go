package sentinel

import (
	"io"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/redwing-go/redis/internal/proto"
)

var _ = Describe("a sentinel of another deployment", func() {
	DescribeTable("is told by having nothing in common with the known ones",
		func(at int, v *view, want bool) {
			g, w := quietGroup()
			defer g.close()
			Expect(g.isForeign(w[at], v)).To(BeFalse(), "before any is known")
			g.held = watching("s1", "old:1", "ours")
			w[0].trusted = g.held
			Expect(g.isForeign(w[at], v)).To(Equal(want))
		},
		Entry("another master", 1, watching("x", "old:1", "theirs"), true),
		Entry("the same master", 1, watching("x", "old:1", "ours"), false),
		Entry("a known sentinel", 1, watching("s1", "new:1", "promoted"), false),
		Entry("a known peer", 1, &view{id: "x", record: instance{"runid": "promoted"}, peers: []instance{{"runid": "s1"}}}, false),
		Entry("the master as a replica", 1, &view{id: "x", record: instance{"runid": "promoted"}, replicas: []instance{{"runid": "ours"}}}, false),
		Entry("hidden servers, at a new address", 1, says("x", "new:1", 0), false),
		Entry("hidden servers, where a known one was", 0, says("x", "new:1", 0), true),
	)

	// replace has foreign sentinels answer at the first two seeds.
	replace := func(g *group, w []*watcher, master string) error {
		g.report(w[0], watching("x1", master, "theirs"), nil)
		return g.report(w[1], watching("x2", master, "theirs"), nil)
	}

	groupIt("is not followed for its higher epoch", func(g *group, w []*watcher) {
		v := watching("x", "new:1", "theirs")
		v.epoch = 99
		Expect(g.report(w[2], v, nil)).To(MatchError(errForeignSentinel))
		Expect(g.servers().master).To(Equal("old:1"))
	})

	groupIt("is followed with most of the seeds, once the master is gone", func(g *group, w []*watcher) {
		Expect(replace(g, w, "new:1")).To(MatchError(errForeignSentinel))
		g.noteReach("old:1", proto.RedisError("WRONGPASS no"))
		Expect(replace(g, w, "new:1")).To(MatchError(errForeignSentinel))
		g.noteReach("old:1", io.EOF)
		Expect(replace(g, w, "new:1")).To(Succeed())
		Expect(g.servers().master).To(Equal("new:1"))
		Expect(g.report(w[2], watching("s3", "old:1", "ours"), nil)).To(MatchError(errForeignSentinel))
	})

	groupIt("is followed at once if most name the master's address", func(g *group, w []*watcher) {
		Expect(replace(g, w, "old:1")).To(Succeed())
	})

	groupIt("is not followed while a known one answers", func(g *group, w []*watcher) {
		g.report(w[2], watching("s3", "old:1", "ours"), nil)
		g.noteReach("old:1", io.EOF)
		Expect(replace(g, w, "new:1")).To(MatchError(errForeignSentinel))
	})

	groupIt("is not followed while the seeds disagree", func(g *group, w []*watcher) {
		g.noteReach("old:1", io.EOF)
		g.report(w[0], watching("x1", "new:1", "theirs"), nil)
		Expect(g.report(w[1], watching("y1", "other:1", "others"), nil)).To(MatchError(errForeignSentinel))
		Expect(g.servers().master).To(Equal("old:1"))
	})
})
